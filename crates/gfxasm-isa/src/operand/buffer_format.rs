//! The format of a typed buffer access: a data format and a number format, or from gfx10 on, one code for both.

use super::{Kind, Slot};
use crate::Feature;
use crate::syntax::{Parser, Printer, Step};
use crate::tables::NameSet;
use alloc::format;

const DEFAULT_DATA: u32 = 1;

pub(super) fn print(printer: &mut Printer, slot: &Slot) {
    let format = printer.value(slot);
    if format == slot.default.into() {
        return;
    }
    printer.keyword(slot.keyword);
    let parts = match printer.codec.has(Feature::Gfx10) {
        true if NameSet::BufferFormat.name_of(printer.codec.class, format).is_none() => return printer.decimal(format),
        true => [Some((NameSet::BufferFormat, format)), None],
        false => [
            (format & 15 != DEFAULT_DATA).then_some((NameSet::DataFormat, format & 15)),
            (format >> 4 != 0).then_some((NameSet::NumberFormat, format >> 4)),
        ],
    };
    for (index, (set, value)) in parts.into_iter().flatten().enumerate() {
        printer.byte(if index == 0 { b'[' } else { b',' });
        printer.named(set, value);
    }
    printer.byte(b']');
}

pub(super) fn parse(parser: &mut Parser, slot: &Slot) -> Step {
    if core::mem::replace(&mut parser.attempt.has_format, true) {
        return parser.fail(parser.at, |_| "the format is given twice".into());
    }
    parser.keyword()?;
    let format = if parser.eat(b'[') {
        let format = parser.name_in(NameSet::BufferFormat)?.map_or_else(|| parse_pair(parser), Ok)?;
        parser.expect(b']')?;
        format
    } else {
        parser.integer_up_to("format", slot.most())?
    };
    parser.put(slot, format);
    Ok(())
}

/// A data format, a number format, or both in either order.
fn parse_pair(parser: &mut Parser) -> Step<u32> {
    let (start, class) = (parser.at, parser.codec.class);
    let (mut data, mut number) = (None, None);
    while data.or(number).is_none() || parser.eat(b',') {
        let at = parser.at;
        let is_data = parser.word().starts_with(b"BUF_DATA");
        let (part, set) = if is_data { (&mut data, NameSet::DataFormat) } else { (&mut number, NameSet::NumberFormat) };
        if part.replace(parser.required_name(set)?).is_some() {
            return parser.fail(at, |_| "this part of the format is given twice".into());
        }
    }
    let (data, number) = (data.unwrap_or(DEFAULT_DATA), number.unwrap_or(0));
    if !parser.codec.has(Feature::Gfx10) {
        return Ok(data | number << 4);
    }
    let tail = |set: NameSet, value| set.name_of(class, value).and_then(|it| it.text.as_str().split_once("FORMAT_"));
    let parts = tail(NameSet::DataFormat, data).zip(tail(NameSet::NumberFormat, number));
    let joined = parts.map(|(data, number)| format!("BUF_FMT_{}_{}", data.1, number.1)).unwrap_or_default();
    match NameSet::BufferFormat.find(class, joined.as_bytes()) {
        Some(name) => Ok(name.value.into()),
        None => parser.fail(start, |parser| format!("{} has no format {joined}", parser.processor())),
    }
}

/// The old spelling before the scalar offset: `dfmt:4, nfmt:7,` or from gfx10 on, `format:22,`.
pub(crate) fn parse_early(parser: &mut Parser) -> Step<bool> {
    let slot = parser.instruction.layout().modifiers().iter().find(|slot| slot.kind == Kind::BufferFormat);
    let Some(slot) = slot.filter(|_| !parser.attempt.has_format) else { return Ok(false) };
    let parts: &[(&str, u32, u32)] =
        if parser.codec.has(Feature::Gfx10) { &[("format", 0, 127)] } else { &[("dfmt", 0, 15), ("nfmt", 4, 7)] };
    let (mut format, mut seen) = (DEFAULT_DATA, 0);
    while let Some(&(name, shift, most)) =
        parts.iter().find(|part| seen >> part.1 & 1 == 0 && parser.eat_before(part.0, b':'))
    {
        format = format & !(most << shift) | parser.integer_up_to(name, most)? << shift;
        seen |= 1 << shift;
        parser.eat(b',');
    }
    parser.put(slot, format);
    parser.attempt.has_format = seen != 0;
    Ok(seen != 0)
}
