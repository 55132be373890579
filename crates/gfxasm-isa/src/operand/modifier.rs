//! The common kinds of modifier: flags, numbers, names and lists of bits.

use super::{Slot, export, flag, immediate};
use crate::syntax::{Parser, Printer, Step, Written};
use crate::tables::Known;
use crate::{Codec, Wave};
use alloc::format;

#[inline]
pub(super) fn print_flag(printer: &mut Printer, slot: &Slot) {
    if printer.value(slot) != 0 || printer.echoed(slot).is_some() {
        printer.byte(b' ');
        printer.name(slot.keyword);
    }
}

pub(super) fn parse_flag(parser: &mut Parser, slot: &Slot) -> Step {
    let (start, is_on) = (parser.at, slot.keyword.is(parser.take_word()));
    if is_on && parser.llvm_drops(slot) {
        parser.echo(slot, Written::Number(1));
        parser.warn(start, "LLVM does not encode this modifier on this instruction".into());
        return Ok(());
    }
    parser.put(slot, is_on.into());
    if is_on && !slot.field.exists() {
        parser.echo(slot, Written::Number(1));
        return parser.truncate(start, |parser| format!("{} has no bit for this", parser.processor()));
    }
    if is_on && slot.field == parser.instruction.format().field(Known::Compr) {
        return export::compress(parser, start);
    }
    Ok(())
}

#[inline]
pub(super) fn print_number(printer: &mut Printer, slot: &Slot) {
    let value = if slot.has(flag::IMPLIED) { slot.value.into() } else { immediate::shown_value(printer, slot) };
    if value != 0 || slot.has(flag::ALWAYS | flag::REQUIRED) {
        printer.keyword(slot.keyword);
        if slot.has(flag::HEX) { printer.signed_hex(value) } else { printer.decimal(value) }
    }
}

/// A wave32 lane holds a larger part of a sparse matrix's indices, so there are fewer parts to choose from.
#[inline]
pub(crate) fn most_in_this_wave(codec: &Codec, slot: &Slot) -> u32 {
    let in_wave32 = codec.target().wave() == Wave::W32;
    match slot.flags & (flag::ONE_BIT | flag::WAVE32_ONE_BIT | flag::WAVE32_NONE) {
        flag::WAVE32_NONE => (!in_wave32).into(),
        flag::WAVE32_ONE_BIT if in_wave32 => 1,
        flag::ONE_BIT => 1,
        _ => slot.most(),
    }
}

pub(super) fn parse_number(parser: &mut Parser, slot: &Slot) -> Step {
    let start = parser.at;
    parser.keyword()?;
    let value = parser.integer()?;
    if slot.has(flag::IMPLIED) {
        if value != 0 && value != 1 {
            parser.truncate(start, |_| format!("{} must be 0 or 1", slot.keyword.as_str()))?;
        }
        return if (value != 0) == (slot.value != 0) {
            Ok(())
        } else {
            parser.fail(start, |_| "expected 0 or 1".into())
        };
    }
    let most = most_in_this_wave(parser.codec, slot);
    if value > most.into() && value <= slot.most().into() {
        let message = |_: &Parser| format!("{} must be at most {most} here", slot.keyword.as_str());
        parser.violate(crate::legality::Rule::ReservedValue, start, message)?;
    }
    // LLVM checks some numbers against a wider field than they have.
    let is_cut_down = slot.value != 0 && value >> slot.value == 0;
    immediate::place(parser, slot, value, is_cut_down || slot.has(flag::WRAPS), start)?;
    if is_cut_down && value > slot.most().into() {
        parser.echo(slot, Written::Number(value));
    }
    Ok(())
}

/// A modifier that the form implies must be in the text.
pub(crate) fn check_implied(parser: &mut Parser, slots: &[Slot], seen: u32) -> Step {
    match slots
        .iter()
        .enumerate()
        .find(|(index, slot)| slot.has(flag::IMPLIED) && slot.value != 0 && seen >> index & 1 == 0)
    {
        Some((_, slot)) => parser.fail(parser.at, |_| format!("expected {}:1", slot.keyword.as_str())),
        None => Ok(()),
    }
}

pub(super) fn print_named(printer: &mut Printer, slot: &Slot) {
    let value = printer.value(slot);
    if value != 0 || slot.has(flag::ALWAYS) {
        printer.keyword(slot.keyword);
        printer.name_or_code(slot.set, value, "");
    }
}

pub(super) fn parse_named(parser: &mut Parser, slot: &Slot) -> Step {
    parser.keyword()?;
    let value = match parser.code(slot)? {
        Some(code) => code,
        None if slot.has(flag::NUMERIC) && !parser.peek().is_ascii_alphabetic() => {
            let most = slot.set.all().len() as u32 - 1;
            parser.integer_up_to(slot.keyword.as_str(), most)?
        }
        None => parser.required_name(slot.set)?,
    };
    parser.put(slot, value);
    Ok(())
}

pub(super) fn print_list(printer: &mut Printer, slot: &Slot) {
    let words = &printer.instruction.words;
    let items = || (0..usize::from(slot.value)).map(|index| words.get(slot.bit(index)));
    let is_default = items().enumerate().all(|(index, item)| item == u32::from(slot.default >> index & 1));
    let is_known = !slot.has(flag::WITH_HALVES) || printer.codec.dialect.has_halves();
    let is_unwritten = slot.has(flag::AS_WRITTEN) && printer.echo.is_some() && printer.echoed(slot).is_none();
    if is_known && !is_unwritten && (!is_default || slot.has(flag::ALWAYS)) {
        printer.keyword(slot.keyword);
        printer.list(items());
    }
}

pub(super) fn parse_list(parser: &mut Parser, slot: &Slot) -> Step {
    let (start, name) = (parser.at, slot.keyword.as_str());
    if slot.has(flag::WITH_HALVES) && !parser.attempt.echo.halves.unwrap_or(parser.codec.dialect.has_halves()) {
        return parser
            .fail(start, |_| format!("this instruction has {name} only with .l and .h operands and real-true16"));
    }
    parser.keyword()?;
    parser.expect(b'[')?;
    if slot.has(flag::AS_WRITTEN) {
        parser.echo(slot, Written::Number(1));
    }
    let mut is_open = true;
    for index in 0..4 {
        let (at, bit) = (parser.at, slot.bit(index));
        let item = if is_open { parser.integer_up_to("each item", 1)? } else { 0 };
        is_open = is_open && index < 3 && parser.eat(b',');
        if item != 0 && slot.bits[index] == Slot::FORBIDDEN_BIT {
            return parser.fail(at, |_| format!("this item of {name} must be 0"));
        } else if item != 0 && !bit.exists() {
            parser.truncate(at, |_| format!("this item of {name} has no bit, so it must be 0"))?;
        } else if !parser.share(bit, item) {
            return parser.fail(start, |_| format!("{name} contradicts the .l or .h of an operand"));
        }
    }
    parser.expect(b']')
}

pub(super) fn print_output(printer: &mut Printer, slot: &Slot) {
    printer.word(["", " mul:2", " mul:4", " div:2"][printer.value(slot) as usize]);
}

pub(super) fn parse_output(parser: &mut Parser, slot: &Slot) -> Step {
    let start = parser.at;
    let value = match (parser.keyword()?, parser.integer()?) {
        (_, 1) => 0,
        (b"mul", 2) => 1,
        (b"mul", 4) => 2,
        (b"div", 2) => 3,
        _ => return parser.fail(start, |_| "expected mul:2, mul:4 or div:2".into()),
    };
    parser.put(slot, value);
    Ok(())
}

pub(super) fn print_truth_table(printer: &mut Printer, slot: &Slot) {
    let spread = |name, shift: u32| if slot.has(flag::SPREAD) { printer.instruction.field(name) << shift } else { 0 };
    let table = printer.value(slot) | spread(Known::Abs, 3) | spread(Known::Omod, 6);
    if table != 0 {
        printer.keyword(slot.keyword);
        if table <= 10 { printer.decimal(table) } else { printer.hex(table) }
    }
}

pub(super) fn parse_truth_table(parser: &mut Parser, slot: &Slot) -> Step {
    parser.keyword()?;
    let table = parser.integer_in("a truth table", -128, 255)? as u32;
    parser.put(slot, table);
    if slot.has(flag::SPREAD) {
        let format = parser.instruction.format();
        parser.instruction.words.set(format.field(Known::Abs), table >> 3);
        parser.instruction.words.set(format.field(Known::Omod), table >> 6);
    }
    Ok(())
}
