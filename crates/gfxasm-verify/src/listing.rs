//! Listings of `text ; WORDS` lines, as an encoder's test suite, llvm-mc or llvm-objdump prints them.

use std::borrow::Cow;
use std::collections::HashMap;

use gfxasm_analysis::loose;
use gfxasm_isa::{Codec, Target};

use crate::case::{Case, Item, decode_whole};
use crate::encoding::Encoding;
use crate::meant::{Statement, encode};
use crate::subject::{Speller, branch_label};
use crate::{Error, Selection};

pub(crate) struct Listing {
    /// What its `.amdgcn_target` line says.
    pub target: Option<Target>,
    rows: Vec<Row>,
    /// The row that each label stands before.
    labels: HashMap<String, usize>,
}

struct Row {
    line: u32,
    text: String,
    words: Encoding,
}

/// Splits a line into its statement and its comment.
fn split(line: &str) -> (&str, &str) {
    let at = [line.find(';'), line.find("//")].into_iter().flatten().min().unwrap_or(line.len());
    let (text, comment) = line.split_at(at);
    if text.trim_start().starts_with('#') {
        ("", "")
    } else {
        (text.trim(), comment.trim_start_matches([';', '/']).trim())
    }
}

/// The part of a comment that holds bytes, well formed or not.
fn words_in(comment: &str) -> Option<&str> {
    if let Some(rest) = comment.strip_prefix("encoding:") {
        return Some(rest);
    }
    let is_address = |text: &str| text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let words = comment.split_once(':').filter(|(address, _)| is_address(address)).map_or(comment, |(_, words)| words);
    let words = words.split(['<', ';', '#', '/']).next().unwrap_or(words);
    let is_number =
        |token: &str| token.chars().filter(|c| !c.is_ascii_hexdigit() && !"xX".contains(*c)).count() * 8 <= token.len();
    let tokens = || words.split(|c: char| c.is_whitespace() || ",[]".contains(c)).filter(|token| !token.is_empty());
    let is_long = tokens().any(|token| token.len() >= 7 && is_number(token));
    (tokens().next().is_some_and(is_number) && (is_long || (tokens().count() >= 4 && tokens().all(is_number))))
        .then_some(words)
}

/// Takes a label off the front of a statement. llvm-objdump's are `0000000000001000 <name>:`.
fn take_label(text: &str) -> (Option<&str>, &str) {
    if let Some((_, name)) = text.strip_suffix(">:").and_then(|head| head.split_once('<')) {
        return (Some(name), "");
    }
    match text.split_once(':') {
        Some((name, rest)) if !name.is_empty() && !name.contains(char::is_whitespace) => (Some(name), rest.trim()),
        _ => (None, text),
    }
}

/// Each line's number, label, statement and comment, without llvm-objdump's headings.
fn lines(text: &str) -> impl Iterator<Item = (u32, Option<&str>, &str, &str)> {
    let is_heading = |line: &str| line.contains("file format elf") || line.starts_with("Disassembly of section");
    (1..).zip(text.lines()).filter(move |(_, line)| !is_heading(line)).map(|(number, line)| {
        let (statement, comment) = split(line);
        let (label, statement) = take_label(statement);
        (number, label, statement, comment)
    })
}

impl Listing {
    /// `None` if the text is assembly source: fewer than half of its instructions have bytes in their comment.
    pub fn parse(name: &str, text: &str) -> Result<Option<Listing>, Error> {
        let comments =
            || lines(text).filter(|(_, _, text, _)| !text.is_empty() && !text.starts_with('.')).map(|line| line.3);
        let with_words = comments().filter(|comment| words_in(comment).is_some()).count();
        if with_words == 0 || with_words * 2 < comments().count() {
            return Ok(None);
        }
        let mut listing = Listing { target: None, rows: Vec::new(), labels: HashMap::new() };
        let mut faults = Vec::new();
        for (line, label, statement, comment) in lines(text) {
            listing.labels.extend(label.map(|label| (label.to_owned(), listing.rows.len())));
            if let Err(cause) = listing.add(line, statement, comment) {
                faults.push(format!("{name}:{line}:1: error: {cause}"));
            }
        }
        if faults.is_empty() { Ok(Some(listing)) } else { Err(Error::File(faults.join("\n"))) }
    }

    fn add(&mut self, line: u32, statement: &str, comment: &str) -> Result<(), String> {
        if let Some(id) = statement.strip_prefix(".amdgcn_target") {
            self.target = Some(Target::parse(id.trim().trim_matches('"')).map_err(|error| error.to_string())?);
            return Ok(());
        }
        let words = match words_in(comment) {
            None if statement.is_empty() || statement.starts_with('.') => return Ok(()),
            None => return Err("this is a listing of `text ; WORDS` lines, and this one has no words".into()),
            Some(_) if statement.is_empty() => return Ok(()),
            Some(_) if statement.starts_with('.') => return Err("a directive cannot say what words mean".into()),
            Some(words) => loose::parse(words, None).map_err(|error| error.message)?,
        };
        let words =
            Encoding::new(&words).filter(|words| !words.is_empty() && words.len() % 4 == 0).ok_or_else(|| {
                format!("an instruction is one to five 32-bit words, and this line has {} bytes", words.len())
            })?;
        let text = statement.split_whitespace().collect::<Vec<_>>().join(" ");
        self.rows.push(Row { line, text, words });
        Ok(())
    }

    pub fn statements(self, target: Target) -> Vec<Statement> {
        let codec = Codec::strict(target);
        let statement = |Row { line, text, words }| {
            let encoded = encode(&codec, &text);
            let is_branch = encoded.as_ref().is_ok_and(|encoded| encoded.open.start == 0 && !encoded.open.is_empty());
            let label = text.rsplit([' ', ',']).next().filter(|_| is_branch);
            let lands_before = label.and_then(|label| self.labels.get(label)).copied();
            Statement { line, text, encoded, words: Some(words), lands_before }
        };
        self.rows.into_iter().map(statement).collect()
    }
}

/// The case of a listing that stands alone: its words, one after another, are the artifact. Also gives each
/// statement's item, if it is selected.
pub(crate) fn case_of(
    target: Target,
    statements: &[Statement],
    selection: &Selection,
) -> (Case<'static>, Vec<Option<usize>>) {
    let (codec, mut speller) = (Codec::strict(target), Speller::default());
    let mut case = Case::new(target, Cow::Owned(Vec::new()));
    let place = |statement: &Statement| {
        let (offset, words) = (case.image.len(), statement.words?);
        case.image.to_mut().extend(&*words);
        let mut item = Item::new(offset as u64, offset, words.len() as u8, target.wave(), 0);
        let is_selected = selection.takes_function(None)
            && selection.takes_bytes(item.address, words.len())
            && selection.takes_text(&statement.text.to_ascii_lowercase());
        is_selected.then(|| {
            let text = decode_whole(&codec, &words).map_or("", |instruction| {
                let label = branch_label(&mut item, &instruction);
                speller.spell(&codec, &instruction, label.as_deref())
            });
            case.push(item, text);
            case.items.len() - 1
        })
    };
    let places = statements.iter().map(place).collect();
    (case, places)
}
