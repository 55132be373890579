//! `comparison.tsv`: a row for every selected instruction, with the artifact's bytes and each witness's.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, BufWriter, Write};

use gfxasm_isa::{Target, Wave};

use crate::compare::agreement::{self, Outcome, Outcomes, WitnessResults};
use crate::input::code::{Code, Item, Relocation, is_one_instruction, is_plain_symbol};
use crate::input::encoding::{Encoding, address_order, word_order};
use crate::oracle::assembly::{OracleSource, mode_name};
use crate::oracle::division::Likeness;
use crate::report::{Agreement, Role, Witness};

const COLUMNS: [&str; 12] = [
    "address",
    "offset",
    "function",
    "mode",
    "source",
    "meant",
    "text",
    "symbolic",
    "relocation",
    "bytes",
    "words",
    "result",
];
/// The columns of each witness: its result, bytes, words and note.
const WITNESS_COLUMNS: usize = 4;

impl Agreement {
    /// The word that files use for it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Agreement::Rejected => "rejected",
            Agreement::Differs => "differs",
            Agreement::UnusedBits => "unused-bits",
            Agreement::Unknown => "unknown",
            Agreement::Identical => "identical",
        }
    }
}

pub(crate) fn write(
    code: &Code,
    oracle_sources: &[OracleSource],
    all_results: &[WitnessResults],
    out: impl Write,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write!(out, "{}", COLUMNS.join("\t"))?;
    for WitnessResults { name, .. } in all_results {
        write!(out, "\t{name}\t{name} bytes\t{name} words\t{name} note")?;
    }
    let mut places = vec![None; code.items.len()];
    for OracleSource { stem, members, lines, repeats, .. } in oracle_sources {
        for (index, member) in members.iter().copied().zip(0..).chain(repeats.iter().copied()) {
            places[index] = Some((stem, lines[member]));
        }
    }
    let mut function = 0;
    for (index, item) in code.items.iter().enumerate() {
        // C++ names run to kilobytes, so each is written where it starts.
        let is_new = std::mem::replace(&mut function, item.function) != item.function;
        let name = if is_new || function == 0 { &code.functions[function as usize] } else { "^" };
        write!(out, "\n{:#x}\t{:#x}\t{name}\t{}\t", item.address, item.offset, mode_name(item))?;
        if let Some((stem, line)) = places[index] {
            write!(out, "{stem}.s:{line}")?;
        }
        match item.expected_line {
            0 => write!(out, "\t\t{}\t", code.text(item))?,
            line => write!(out, "\t{line}\t{}\t", code.text(item))?,
        }
        if !item.hole.is_empty() {
            write!(out, "{:?}", item.hole)?;
        }
        out.write_all(b"\t")?;
        if let Some(Relocation { kind, symbol, addend }) = item.relocation.as_deref() {
            write!(out, "{kind} {symbol} {addend}")?;
        }
        let both_orders = |bytes| format!("{}\t{}", address_order(bytes), word_order(bytes));
        let original = both_orders(code.bytes(item));
        write!(out, "\t{original}\t{}", agreement::agreement(all_results, index, item).name())?;
        for results in all_results {
            match (results.on(index, item), results.outcomes.get(&index)) {
                (None, _) => out.write_all(b"\t\t\t\t")?,
                (_, None) => write!(out, "\tidentical\t{original}\t")?,
                (_, Some(Outcome { agreement, bytes, note })) => {
                    write!(
                        out,
                        "\t{}\t{}\t{note}",
                        agreement.name(),
                        bytes.as_deref().map_or("\t".into(), both_orders)
                    )?;
                }
            }
        }
    }
    writeln!(out).and_then(|()| out.flush())
}

/// What a replay needs of the file.
pub(crate) struct Table<'a> {
    pub code: Code<'a>,
    pub oracle_sources: Vec<OracleSource>,
    /// Those of gfxasm and the listing. An oracle's is rebuilt from its own answers.
    pub all_results: Vec<WitnessResults>,
    /// The address of the first row whose words are not the artifact's. No row after it is read.
    pub misquoted: Option<u64>,
}

/// `image` supplies the bytes, so that the comparison is again with the artifact itself.
pub(crate) fn read<'a>(
    text: &str,
    target: Target,
    image: &'a [u8],
    witnesses: &[Witness],
) -> Result<Table<'a>, String> {
    let mut lines = text.lines();
    let header: Vec<_> = lines.next().unwrap_or_default().split('\t').collect();
    if !header.starts_with(&COLUMNS) {
        return Err("line 1 does not name the columns".into());
    }
    let mut table = Table {
        code: Code::new(target, Cow::Borrowed(image)),
        oracle_sources: Vec::new(),
        all_results: Vec::new(),
        misquoted: None,
    };
    let mut columns = HashMap::new();
    for witness in witnesses.iter().filter(|witness| witness.role != Role::Llvm) {
        let column = (COLUMNS.len()..header.len()).step_by(WITNESS_COLUMNS).find(|&at| header[at] == witness.name);
        columns.insert(witness.name.clone(), column.ok_or("line 1 lacks a witness")?);
        table.all_results.push(WitnessResults {
            name: witness.name.clone(),
            role: witness.role,
            outcomes: Outcomes::new(),
        });
    }
    for (number, line) in (2..).zip(lines) {
        let cells: Vec<_> = line.split('\t').collect();
        table
            .add(&cells, &columns)
            .ok_or_else(|| format!("line {number} does not describe an instruction of the artifact"))?;
        if table.misquoted.is_some() {
            break;
        }
    }
    Ok(table)
}

impl Table<'_> {
    fn add(&mut self, cells: &[&str], columns: &HashMap<String, usize>) -> Option<()> {
        let &[address, offset, function, mode, source, expected, text, symbolic, relocation, _, words, ..] = cells
        else {
            return None;
        };
        let hex = |cell: &str| u64::from_str_radix(cell.strip_prefix("0x")?, 16).ok();
        let (code, words) = (&mut self.code, Encoding::parse_words(words)?);
        if !matches!(function, "" | "^") {
            code.functions.push(function.replace(char::is_control, "?"));
        }
        let function = if function.is_empty() { 0 } else { code.functions.len() as u32 - 1 };
        let wave = if mode.starts_with("wave32") { Wave::W32 } else { Wave::W64 };
        let mut item = Item::new(hex(address)?, hex(offset)?.try_into().ok()?, words.len() as u8, wave, function);
        item.halves = !mode.ends_with("no-halves");
        item.expected_line = if expected.is_empty() { 0 } else { expected.parse().ok()? };
        if let Some((start, end)) = symbolic.split_once("..") {
            item.hole = start.parse().ok()?..end.parse().ok()?;
        }
        if let [kind, symbol, addend] = relocation.split(' ').collect::<Vec<_>>()[..] {
            let symbol = is_plain_symbol(symbol.as_bytes()).then(|| symbol.to_owned())?;
            item.relocation =
                Some(Box::new(Relocation { kind: kind.parse().ok()?, symbol, addend: addend.parse().ok()? }));
        }
        if !code.image.get(item.offset..).is_some_and(|rest| rest.starts_with(&words)) {
            self.misquoted = Some(item.address);
            return Some(());
        }
        if words.get(item.hole()).is_none()
            || !(text.is_empty() || is_one_instruction(text))
            || text.is_empty() != source.is_empty()
        {
            return None;
        }
        let index = code.items.len();
        for results in &mut self.all_results {
            let &[result, _, words, note] = cells.get(columns[&results.name]..)?.first_chunk()?;
            let note = note.replace(char::is_control, "?");
            let outcome = match result {
                "" | "identical" => continue,
                "rejected" => Outcome::noted(Agreement::Rejected, note),
                "unknown" => Outcome::noted(Agreement::Unknown, note),
                "differs" if words.is_empty() => Outcome::noted(Agreement::Differs, note),
                _ => Outcome::of(code, &item, Encoding::parse_words(words)?),
            };
            results.outcomes.insert(index, outcome);
        }
        code.push(item, text);
        if source.is_empty() { Some(()) } else { self.place(index, source) }
    }

    /// Notes the line that an item was assembled from. That of an earlier item will do only if the two are alike.
    fn place(&mut self, index: usize, source: &str) -> Option<()> {
        let (code, (stem, line)) = (&self.code, source.split_once(".s:")?);
        let (item, line) = (&code.items[index], line.parse().ok()?);
        let oracle_source = match self.oracle_sources.iter().position(|oracle_source| oracle_source.stem == stem) {
            Some(known) => &mut self.oracle_sources[known],
            None => self.oracle_sources.push_mut(OracleSource::new(stem.into(), code.configuration(item))),
        };
        if oracle_source.lines.last().is_none_or(|&last| last < line) {
            oracle_source.members.push(index);
            oracle_source.lines.push(line);
            return Some(());
        }
        let member = oracle_source.lines.binary_search(&line).ok()?;
        let is_alike = Likeness::of(code, item)? == Likeness::of(code, &code.items[oracle_source.members[member]])?;
        is_alike.then(|| oracle_source.repeats.push((index, member)))
    }
}
