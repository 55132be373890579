//! Our spelling for bits that LLVM's syntax cannot express and for forms that the processor forbids.
//!
//! The printer reads its own text back, and states whatever did not survive. So no operand kind can lose a bit.

use super::{Expressions, IntegersOnly, ParseError, Parsed, Parser, Printer, Step, mnemonic, plain};
use crate::encoding::{Bits, MOST_WORDS, Words};
use crate::legality::{Rule, Rules};
use crate::tables::{Form, Format};
use crate::{Codec, Instruction};
use alloc::{format, vec::Vec};

/// Whether printed text needed our markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// LLVM's syntax.
    Plain,
    /// With `raw(...)`, `illegal(...)`, `format(...)`, `code(...)` or `encoded(...)`.
    /// In an LLVM dialect: with operands that [`Codec::llvm_remarks`] warns of.
    Marked,
}

pub(crate) fn print_lossless(codec: &Codec, instruction: &Instruction, symbol: &[u8], out: &mut Vec<u8>) -> Spelling {
    let start = out.len();
    if symbol.is_empty() && plain::print(codec, instruction, out) {
        if plain::reads_back(codec, instruction, out, start) {
            return Spelling::Plain;
        }
        out.truncate(start);
    }
    let mut printer = Printer::new(codec, instruction, out);
    printer.print();
    let (has_codes, has_comments) = (printer.marked, printer.has_comments);
    drop(printer);
    let Some(Reading { instruction: reread, broken, names_format }) = read_back(codec, &out[start..], instruction)
    else {
        out.truncate(start);
        print_encoded(&mut Printer::new(codec, instruction, out));
        return Spelling::Marked;
    };
    let mut lost = reread.words ^ instruction.words;
    if has_comments || !symbol.is_empty() {
        out.truncate(start);
        Printer::new(codec, instruction, out).with_symbol(symbol).with_comments().print();
        if let Some(literal) = instruction.literal().filter(|_| !symbol.is_empty()) {
            lost.0[usize::from(literal.offset / 4)..].fill(0);
        }
    }
    if broken == Rules::NONE && lost.is_zero() && !has_codes && !names_format {
        return Spelling::Plain;
    }
    let mut printer = Printer::new(codec, instruction, out);
    print_marker(
        &mut printer,
        "format",
        names_format.then(|| instruction.format_name()).into_iter(),
        |printer, name| printer.word(name),
    );
    print_marker(&mut printer, "illegal", broken.iter(), |printer, rule| printer.word(rule.name()));
    print_marker(&mut printer, "raw", lost_fields(reread.format(), lost), |printer, (name, bits)| {
        match name {
            Some(name) => printer.word(name),
            None => {
                printer.word("bit");
                printer.decimal(bits.low());
            }
        }
        printer.byte(b'=');
        match instruction.words.get(bits) {
            small @ 0..10 => printer.decimal(small),
            value => printer.hex(value),
        }
    });
    Spelling::Marked
}

/// What printed text means.
struct Reading {
    instruction: Instruction,
    /// The rules that must be waived.
    broken: Rules,
    /// Whether the format must be named, because the text alone fits another.
    names_format: bool,
}

fn read_back(codec: &Codec, text: &[u8], original: &Instruction) -> Option<Reading> {
    let mut codec = *codec;
    codec.dialect.allowed = Rules::NONE;
    let attempt = |waived: Rules, names_format: bool| {
        let mut numbers = IntegersOnly;
        let mut parser = Parser::new(&codec, text, &mut numbers);
        (parser.waived, parser.format) = (waived, names_format.then(|| original.format_name().as_bytes()));
        parser.statement().ok()?;
        let reading = Reading { instruction: parser.instruction, broken: parser.attempt.broken, names_format };
        (reading.instruction.form().row() == original.form().row()).then_some(reading)
    };
    // Waiving only the rules that were broken refuses the same forms or more, so it arrives at the same one.
    [(Rules::NONE, false), (Rules::NONE, true), (Rules::ALL, false), (Rules::ALL, true)]
        .into_iter()
        .find_map(|(waived, names_format)| attempt(waived, names_format))
}

fn print_marker<T>(printer: &mut Printer, name: &str, items: impl Iterator<Item = T>, print: impl Fn(&mut Printer, T)) {
    let mut items = items.peekable();
    if items.peek().is_some() {
        printer.byte(b' ');
        printer.word(name);
        for (index, item) in items.enumerate() {
            printer.word(if index == 0 { "(" } else { ", " });
            print(printer, item);
        }
        printer.byte(b')');
    }
}

fn print_encoded(printer: &mut Printer) {
    let instruction = printer.instruction;
    printer.mnemonic(instruction.form());
    print_marker(printer, "encoded", instruction.words().iter(), |printer, &word| printer.hex(word));
}

/// The named fields of a format, then the two words that may follow it.
fn named_fields(format: &'static Format) -> impl Iterator<Item = (&'static str, Bits)> {
    let literals =
        ["literal", "literal_high"].into_iter().zip(format.words..).map(|(name, word)| (name, Bits(32 * word, 32)));
    let own = format.fields().iter().map(|&(name, bits)| (name.as_str(), bits));
    own.chain(literals.filter(|_| !format.more.exists()))
}

/// The fields that hold any of the bits, then each of the bits that is in no field.
fn lost_fields(format: &'static Format, lost: Words) -> impl Iterator<Item = (Option<&'static str>, Bits)> {
    let mut unnamed = lost;
    named_fields(format).for_each(|(_, bits)| unnamed.set(bits, 0));
    let fields =
        named_fields(format).filter(move |&(_, bits)| lost.get(bits) != 0).map(|(name, bits)| (Some(name), bits));
    let bits = (0..32 * MOST_WORDS as u8).map(|bit| Bits(bit, 1)).filter(move |&bit| unnamed.get(bit) != 0);
    fields.chain(bits.map(|bit| (None, bit)))
}

/// Where the first marker starts.
pub(super) fn find(text: &[u8]) -> Option<usize> {
    let is_marker =
        |rest: &[u8]| [&b"raw("[..], b"illegal(", b"format(", b"encoded("].iter().any(|name| rest.starts_with(name));
    (1..text.len()).find(|&at| text[at - 1].is_ascii_whitespace() && is_marker(&text[at..]))
}

/// What the markers of a statement say.
#[derive(Default)]
struct Markers<'a> {
    waived: Rules,
    /// Where each name starts, the name, and the value.
    fields: Vec<(usize, &'a [u8], u32)>,
    words: Vec<u32>,
    format: Option<&'a [u8]>,
}

pub(super) fn parse(
    codec: &Codec,
    text: &[u8],
    start: usize,
    expressions: &mut dyn Expressions,
) -> Result<Parsed, ParseError> {
    let mut parser = Parser::new(codec, text, expressions);
    (parser.at, parser.explaining) = (start, true);
    let Ok(markers) = read_markers(&mut parser) else { return Err(parser.explain()) };
    (parser.text, parser.at) = (text[..start].trim_ascii_end(), 0);
    (parser.explaining, parser.waived, parser.format) = (false, markers.waived, markers.format);
    let mut words = Words::default();
    let mut rows = Vec::new();
    if markers.words.is_empty() {
        if parser.statement().is_err() {
            return Err(parser.explain());
        }
        words = parser.instruction.words;
        rows.push(parser.instruction.form().row());
        for &(at, name, value) in &markers.fields {
            words.set(place(parser.instruction.format(), at, name, value)?, value);
        }
    } else {
        words.0.iter_mut().zip(&markers.words).for_each(|(word, given)| *word = *given);
        let forms = mnemonic::find(parser.text.trim_ascii()).into_iter().flat_map(|(name, _)| name.forms(codec.class));
        rows.extend(forms.map(|form| Form::at(form).row()));
    }
    let is_whole = |it: &Instruction| it.words == words && [0, it.words().len()].contains(&markers.words.len());
    let decoded = codec.decode_words(words).ok().filter(|it| rows.contains(&it.form().row()) && is_whole(it));
    let message = "with this marker, the words are no longer one instruction with this mnemonic";
    let written = parser.instruction.words;
    parser.instruction = decoded.ok_or_else(|| ParseError::new(start..text.len(), message))?;
    if markers.words.is_empty() && overrides_text(codec, written, &parser.instruction) {
        (parser.text, parser.at, parser.explaining) = (text, text.len(), true);
        let message = "raw(...) undoes what the text says; after an edit, correct the marker or remove it";
        if parser.violate(Rule::RawOverride, start, |_| message.into()).is_err() {
            return Err(parser.error.take().unwrap_or_else(|| ParseError::new(start..text.len(), message)));
        }
    }
    Ok(parser.finish())
}

/// Whether `raw(...)` has changed a bit of the `written` words that text can state. The printer never writes that, so
/// somebody has edited an operand, and the edit would be lost.
fn overrides_text(codec: &Codec, written: Words, result: &Instruction) -> bool {
    let (changed, mut text) = (written ^ result.words, Vec::new());
    if changed.is_zero() {
        return false;
    }
    Printer::new(codec, result, &mut text).print();
    read_back(codec, &text, result).is_some_and(|it| !(changed & !(it.instruction.words ^ result.words)).is_zero())
}

fn place(format: &'static Format, at: usize, name: &[u8], value: u32) -> Result<Bits, ParseError> {
    let number = name.strip_prefix(b"bit").and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
    let bit = number.filter(|&bit: &u8| usize::from(bit) < 32 * MOST_WORDS).map(|bit| Bits(bit, 1));
    let (span, shown) = (at..at + name.len(), name.escape_ascii());
    match named_fields(format).find(|field| field.0.as_bytes() == name).map(|field| field.1).or(bit) {
        Some(bits) if value <= bits.most() => Ok(bits),
        Some(bits) => Err(ParseError::new(span, format!("{shown} holds 0 to {}, not {value}", bits.most()))),
        None => {
            let names: Vec<_> = named_fields(format).map(|field| field.0).collect();
            let error = ParseError::new(span, format!("{} has no field '{shown}'", format.name.as_str()));
            Err(error.with_hint(Some(format!("it has {}, and bit0 and up", names.join(", ")))))
        }
    }
}

fn read_markers<'a>(parser: &mut Parser<'a>) -> Step<Markers<'a>> {
    let mut markers = Markers::default();
    while !parser.at_end() {
        let (start, marker) = (parser.at, parser.take_word());
        if !matches!(marker, b"illegal" | b"raw" | b"format" | b"encoded") {
            return parser.fail(start, |_| "only raw(...), illegal(...) and format(...) can follow a marker".into());
        }
        parser.expect(b'(')?;
        loop {
            match marker {
                b"illegal" => markers.waived = markers.waived.with(read_rule(parser)?),
                b"format" => markers.format = Some(parser.take_word()),
                b"encoded" => markers.words.push(parser.integer_up_to("a word", u32::MAX)?),
                _ => {
                    let (at, name) = (parser.at, parser.take_word());
                    parser.expect(b'=')?;
                    markers.fields.push((at, name, parser.integer_up_to("a field", u32::MAX)?));
                }
            }
            if !parser.eat(b',') {
                break;
            }
        }
        parser.expect(b')')?;
    }
    Ok(markers)
}

fn read_rule(parser: &mut Parser) -> Step<Rule> {
    let rest = &parser.text[parser.at..];
    let name = &rest[..rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'-').count()];
    let Some(rule) = Rule::from_name(name) else {
        let names: Vec<_> = crate::Dialect::rule_names().collect();
        return parser.fail(parser.at, |_| format!("expected one of the rules {}", names.join(", ")));
    };
    parser.advance(name.len());
    Ok(rule)
}
