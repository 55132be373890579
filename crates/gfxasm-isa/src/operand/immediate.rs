//! Operands that are plain numbers or words.

use super::{Kind, Slot, flag, register};
use crate::legality::Rule;
use crate::syntax::{Parser, Printer, Step, Written};
use crate::tables::NameSet;
use crate::{Codec, Feature, Fixup, FixupKind, Reading, Value};
use alloc::format;

pub(super) fn print_keyword(printer: &mut Printer, slot: &Slot) {
    printer.name(slot.keyword);
}

pub(super) fn parse_keyword(parser: &mut Parser, slot: &Slot) -> Step {
    let word = slot.keyword.as_str();
    if parser.eat_word(word) {
        Ok(())
    } else {
        parser.fail(parser.at, |_| format!("invalid operand for instruction: expected {word}"))
    }
}

/// The slot's value with its sign, or what the text gave where that did not fit.
#[inline]
pub(super) fn shown_value(printer: &Printer, slot: &Slot) -> i64 {
    match printer.echoed(slot) {
        Some(Written::Number(written)) => written,
        _ => stored_value(slot, printer.value(slot)),
    }
}

#[inline]
pub(crate) fn stored_value(slot: &Slot, bits: u32) -> i64 {
    let (stored, spare) = (i64::from(bits), 64 - u32::from(slot.field.width()));
    if slot.has(flag::SIGNED) { stored << spare >> spare } else { stored }
}

/// The least and the greatest number that the text may give.
#[inline]
pub(crate) fn range(slot: &Slot) -> (i64, i64) {
    let all = i64::from(slot.most());
    let most = if slot.has(flag::SIGNED) || slot.has(flag::NOT_NEGATIVE) { all / 2 } else { all };
    let may_be_negative = slot.has(flag::SIGNED | flag::EITHER_SIGN) && !slot.has(flag::NOT_NEGATIVE);
    (if may_be_negative { -(all / 2) - 1 } else { 0 }, most)
}

/// Stores a number. One that does not fit is an error, unless `tolerated` says that LLVM cuts it down.
#[inline]
pub(super) fn place(parser: &mut Parser, slot: &Slot, value: i64, tolerated: bool, start: usize) -> Step {
    let (all, (least, most)) = (i64::from(slot.most()), range(slot));
    if value < least || value > most {
        let message = |_: &Parser| format!("{} must be from {least} to {most}, not {value}", slot.keyword.as_str());
        let stored = if slot.has(flag::SIGNED) { -(all / 2) - 1..=all / 2 } else { 0..=all };
        if stored.contains(&value) {
            parser.violate(Rule::OffsetRange, start, message)?;
        } else if tolerated || parser.codec.is_strict() {
            parser.truncate(start, message)?;
        } else {
            return parser.fail(start, message);
        }
    }
    parser.put(slot, value as u32);
    Ok(())
}

/// A number where a register would be a mistake, not a symbol.
pub(super) fn number(parser: &mut Parser) -> Step<i64> {
    refuse_register(parser)?;
    parser.integer()
}

pub(super) fn refuse_register(parser: &mut Parser) -> Step {
    let start = parser.at;
    if parser.peek().is_ascii_digit() || register::parse(parser)?.is_none() {
        return Ok(());
    }
    parser.at = start;
    parser.fail(start, |_| "invalid operand for instruction: expected a number".into())
}

pub(super) fn print(printer: &mut Printer, slot: &Slot) {
    let value = shown_value(printer, slot);
    if slot.has(flag::DECIMAL) {
        if value == 0 {
            printer.take_back_blank();
        } else {
            printer.decimal(value);
        }
    } else if slot.has(flag::SIGNED) {
        printer.signed_hex(value);
    } else if slot.has(flag::HEX) {
        printer.hex(value as u32 & slot.most());
    } else if (-16..=64).contains(&(value as i32)) {
        printer.decimal(value as i32);
    } else {
        printer.hex(value as u32);
    }
}

pub(super) fn parse(parser: &mut Parser, slot: &Slot) -> Step {
    let (start, word) = (parser.at, parser.word());
    let modifiers = parser.instruction.layout().modifiers();
    if slot.has(flag::OPTIONAL) && (parser.at_end() || modifiers.iter().any(|it| super::claims(parser.codec, it, word)))
    {
        return Ok(());
    }
    let value = number(parser)?;
    place(parser, slot, value, !slot.has(flag::CHECKED), start)?;
    if value != parser.instruction.words.get(slot.field).into() {
        parser.echo(slot, Written::Number(value));
    }
    Ok(())
}

/// The name that LLVM 23 gives the one bit of `s_wait_event`, and its place.
fn event(codec: &Codec) -> (&'static str, u32) {
    if codec.has(Feature::Gfx12) { ("export_ready", 1) } else { ("dont_wait_export_ready", 0) }
}

pub(super) fn print_event(printer: &mut Printer, slot: &Slot) {
    let ((name, bit), value) = (event(printer.codec), printer.value(slot));
    if !printer.codec.dialect.is_llvm23() || value & !(1 << bit) != 0 {
        return print(printer, slot);
    }
    ["{ ", name, if value == 0 { ": 0 }" } else { ": 1 }" }].into_iter().for_each(|part| printer.word(part));
}

pub(super) fn parse_event(parser: &mut Parser, slot: &Slot) -> Step {
    let (name, bit) = event(parser.codec);
    if parser.codec.dialect.is_llvm22() || !parser.eat(b'{') {
        return parse(parser, slot);
    }
    if !parser.eat_before(name, b':') {
        return parser.fail(parser.at, |_| format!("expected {name}:"));
    }
    let value = parser.integer_up_to(name, 1)?;
    parser.put(slot, value << bit);
    parser.expect(b'}')
}

pub(super) fn print_branch(printer: &mut Printer, slot: &Slot) {
    if printer.symbol.is_empty() {
        printer.decimal(shown_value(printer, slot));
    } else {
        printer.bytes(printer.symbol);
    }
}

pub(super) fn parse_branch(parser: &mut Parser, slot: &Slot) -> Step {
    let start = parser.at;
    refuse_register(parser)?;
    match parser.expression(false)? {
        Value::Symbolic(expression) => {
            let (kind, reading) = (FixupKind::Branch, Reading::Whole);
            parser.attempt.fixup = Some(Fixup { kind, reading, offset: 0, expression, at: start });
        }
        Value::Float(_) => return parser.fail(start, |_| "expected a label or an integer, not a float".into()),
        Value::Absolute(words) => return place_branch(parser, slot, words, start),
    }
    Ok(())
}

fn place_branch(parser: &mut Parser, slot: &Slot, words: i64, start: usize) -> Step {
    if !(-0x8000..=0xffff).contains(&words) {
        return parser.fail(start, |_| format!("a branch reaches 32,768 words back and 32,767 on, not {words}"));
    }
    parser.put(slot, words as u32);
    parser.echo(slot, Written::Number(words));
    Ok(())
}

const VERSION_FLAGS: [u32; 3] = [0x2000, 0x4000, 0x8000];

pub(super) fn print_version(printer: &mut Printer, slot: &Slot) {
    let value = printer.value(slot);
    if value & 0x1f00 != 0 || printer.echo.is_some() && printer.codec.dialect.is_llvm22() || printer.codec.is_strict() {
        return printer.hex(value);
    }
    let flags = || VERSION_FLAGS.into_iter().filter(|flag| value & flag != 0);
    flags().skip(1).for_each(|_| printer.byte(b'('));
    if !printer.named(NameSet::Version, value & 0xff) {
        printer.decimal(value & 0xff);
    }
    for (index, flag) in flags().enumerate() {
        printer.word(if index == 0 { "|" } else { ")|" });
        printer.named(NameSet::Version, flag);
    }
}

pub(super) fn parse_version(parser: &mut Parser, slot: &Slot) -> Step {
    let (start, value) = (parser.at, number(parser)?);
    place(parser, slot, value, false, start)
}

pub(super) fn print_index_mode(printer: &mut Printer, slot: &Slot) {
    let modes = printer.value(slot);
    if modes > 15 {
        return printer.hex(modes);
    }
    printer.word("gpr_idx(");
    for (index, mode) in (0..4).filter(|mode| modes >> mode & 1 != 0).enumerate() {
        printer.word(if index == 0 { "" } else { "," });
        printer.named(NameSet::IndexMode, mode);
    }
    printer.byte(b')');
}

pub(super) fn parse_index_mode(parser: &mut Parser, slot: &Slot) -> Step {
    let (start, mut modes) = (parser.at, 0);
    if !parser.eat_before("gpr_idx", b'(') {
        let modes = parser.integer()?;
        return place_index_mode(parser, slot, modes, start);
    } else if !parser.eat(b')') {
        while modes == 0 || parser.eat(b',') {
            let (at, mode) = (parser.at, 1 << parser.required_name(NameSet::IndexMode)?);
            if modes & mode != 0 {
                return parser.fail(at, |_| "this mode is given twice".into());
            }
            modes |= mode;
        }
        parser.expect(b')')?;
    }
    parser.put(slot, modes);
    Ok(())
}

fn place_index_mode(parser: &mut Parser, slot: &Slot, modes: i64, start: usize) -> Step {
    if parser.within("the mode", modes, 0, slot.most().into(), start)? > 15 {
        parser.violate(Rule::ReservedValue, start, |_| "the mode has four bits".into())?;
    }
    parser.put(slot, modes as u32);
    Ok(())
}

/// A whole field given as a number, in place of its symbolic spelling.
pub(super) fn parse_whole(parser: &mut Parser, slot: &Slot) -> Step {
    let (start, value) = (parser.at, number(parser)?);
    place_whole(parser, slot, value, start)
}

fn place_whole(parser: &mut Parser, slot: &Slot, value: i64, start: usize) -> Step {
    let value = if slot.kind != Kind::Hwreg && (-0x8000..0).contains(&value) { value & 0xffff } else { value };
    place(parser, slot, value, matches!(slot.kind, Kind::Counters | Kind::Delay), start)
}

/// An integer for any operand that is one field.
pub(super) fn encode(parser: &mut Parser, slot: &Slot, value: i64) -> Step {
    let start = parser.at;
    match slot.kind {
        Kind::Immediate | Kind::Event => place(parser, slot, value, !slot.has(flag::CHECKED), start),
        Kind::Branch => place_branch(parser, slot, value, start),
        Kind::Version => place(parser, slot, value, false, start),
        Kind::IndexMode => place_index_mode(parser, slot, value, start),
        Kind::Counters | Kind::Dependencies | Kind::Delay | Kind::Hwreg => place_whole(parser, slot, value, start),
        Kind::Message => super::message::place_number(parser, slot, value, start),
        _ => super::refuse(parser, slot),
    }
}
