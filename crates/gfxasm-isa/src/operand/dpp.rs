//! The modifiers that say which lane a DPP instruction reads.

use super::value::Argument;
use super::{Slot, flag};
use crate::legality::Rule;
use crate::syntax::{Parser, Printer, Step};
use crate::{Codec, Feature};
use alloc::{format, string::String};

const BROADCASTS: core::ops::RangeInclusive<u32> = 0x150..=0x15f;

/// A control's name, its first code, and the arguments of its first and last codes.
struct Control(&'static str, u32, Option<(u32, u32)>, fn(&Codec) -> bool);

static CONTROLS: [Control; 14] = [
    Control("row_shl", 0x101, Some((1, 15)), |_| true),
    Control("row_shr", 0x111, Some((1, 15)), |_| true),
    Control("row_ror", 0x121, Some((1, 15)), |_| true),
    Control("wave_shl", 0x130, Some((1, 1)), spans_rows),
    Control("wave_rol", 0x134, Some((1, 1)), spans_rows),
    Control("wave_shr", 0x138, Some((1, 1)), spans_rows),
    Control("wave_ror", 0x13c, Some((1, 1)), spans_rows),
    Control("row_mirror", 0x140, None, |_| true),
    Control("row_half_mirror", 0x141, None, |_| true),
    Control("row_bcast", 0x142, Some((15, 15)), spans_rows),
    Control("row_bcast", 0x143, Some((31, 31)), spans_rows),
    Control("row_newbcast", 0x150, Some((0, 15)), |codec| codec.has(Feature::Gfx90a)),
    Control("row_share", 0x150, Some((0, 15)), |codec| codec.has(Feature::Gfx10)),
    Control("row_xmask", 0x160, Some((0, 15)), |codec| codec.has(Feature::Gfx10)),
];

fn spans_rows(codec: &Codec) -> bool {
    !codec.has(Feature::Gfx10)
}

impl Control {
    fn has_code(&self, code: u32) -> bool {
        let (first, last) = self.2.unwrap_or_default();
        (self.1..=self.1 + last - first).contains(&code)
    }
}

/// Each control that the slot takes, with the range of its argument.
pub(crate) fn spellings(codec: &Codec, slot: &Slot) -> impl Iterator<Item = String> {
    let takes = |code: u32| !slot.has(flag::BROADCAST_ONLY) || BROADCASTS.contains(&code);
    let named = CONTROLS.iter().filter(move |control| control.3(codec) && takes(control.1)).map(|it| match it.2 {
        Some((first, last)) if first == last => format!("{}:{first}", it.0),
        Some((first, last)) => format!("{}:{first}..{last}", it.0),
        None => it.0.into(),
    });
    takes(0).then(|| "quad_perm:[0..3,...]".into()).into_iter().chain(named)
}

fn named(codec: &Codec, word: &[u8]) -> impl Iterator<Item = &'static Control> + Clone {
    CONTROLS.iter().filter(move |control| control.0.as_bytes() == word && control.3(codec))
}

pub(super) fn claims(codec: &Codec, word: &[u8]) -> bool {
    word == b"quad_perm" || named(codec, word).next().is_some() || word == b"dpp_ctrl" && codec.is_strict()
}

pub(super) fn print_control(printer: &mut Printer, slot: &Slot) {
    let (codec, code) = (printer.codec, printer.value(slot));
    printer.byte(b' ');
    if slot.has(flag::BROADCAST_ONLY) && !BROADCASTS.contains(&code) && !codec.is_strict() {
        printer.word(" /* DP ALU dpp only supports ");
        return printer.word(if codec.has(Feature::Gfx12) { "row_share */" } else { "row_newbcast */" });
    }
    if code <= 0xff {
        printer.word("quad_perm:");
        return printer.list((0..4).map(|lane| code >> (2 * lane) & 3));
    }
    let mut known = CONTROLS.iter().filter(|control| control.has_code(code));
    match known.clone().find(|control| control.3(codec)) {
        Some(&Control(name, first_code, arguments, _)) => {
            printer.word(name);
            if let Some((first, _)) = arguments {
                printer.byte(b':');
                printer.decimal(first + code - first_code);
            }
        }
        None if codec.is_strict() => {
            printer.word("dpp_ctrl:");
            printer.code(code);
        }
        None => print_llvm_complaint(printer, known.next_back()),
    }
}

fn print_llvm_complaint(printer: &mut Printer, control: Option<&Control>) {
    let (before, name, after) = match control.map(|control| control.0) {
        None => ("/* ", "Invalid dpp_ctrl value", " */"),
        Some("row_share") => {
            (" /* ", "row_newbcast/row_share", " is not supported on ASICs earlier than GFX90A/GFX10 */")
        }
        Some(name @ "row_xmask") => ("/* ", name, " is not supported on ASICs earlier than GFX10 */"),
        Some(name) => ("/* ", name, " is not supported starting from GFX10 */"),
    };
    [before, name, after].into_iter().for_each(|part| printer.word(part));
}

pub(super) fn is_control(codec: &Codec, code: u32) -> bool {
    code <= 0xff || CONTROLS.iter().any(|control| control.has_code(code) && control.3(codec))
}

pub(super) fn parse_control(parser: &mut Parser, slot: &Slot) -> Step {
    let (start, word) = (parser.at, parser.take_word());
    let code = match named(parser.codec, word).next() {
        Some(&Control(_, code, None, _)) => code,
        Some(_) => {
            parser.expect(b':')?;
            let argument = parser.integer()?;
            code_with_argument(parser, word, argument, start)?
        }
        None => {
            parser.expect(b':')?;
            parser.code(slot)?.map_or_else(|| parse_lane_list(parser, 4, 2), Ok)?
        }
    };
    place_control(parser, slot, code, start)
}

pub(super) fn encode_control(parser: &mut Parser, slot: &Slot, word: &[u8], argument: &Argument) -> Step {
    let start = parser.at;
    let code = match (named(parser.codec, word).next(), argument) {
        (Some(&Control(_, code, None, _)), Argument::None) => code,
        (Some(Control(_, _, Some(_), _)), &Argument::Number(number)) => {
            code_with_argument(parser, word, number, start)?
        }
        (None, Argument::List(lanes)) => lane_bits(parser, lanes, 4, 2)?,
        _ => return parser.fail(start, |_| format!("{} does not take this kind of value", word.escape_ascii())),
    };
    place_control(parser, slot, code, start)
}

fn code_with_argument(parser: &mut Parser, word: &[u8], argument: i64, start: usize) -> Step<u32> {
    let controls = named(parser.codec, word).filter_map(|control| Some((control.1, control.2?)));
    let holds = |&(_, (least, most)): &(u32, (u32, u32))| (i64::from(least)..=most.into()).contains(&argument);
    if let Some((first_code, (least, _))) = controls.clone().find(holds) {
        return Ok(first_code + argument as u32 - least);
    }
    let (least, most) = controls.fold((u32::MAX, 0), |all, (_, own)| (all.0.min(own.0), all.1.max(own.1)));
    let joint = if word == b"row_bcast" { "or" } else { "to" };
    parser.fail(start, |_| format!("{} takes {least} {joint} {most}", word.escape_ascii()))
}

pub(super) fn place_control(parser: &mut Parser, slot: &Slot, code: u32, start: usize) -> Step {
    if slot.has(flag::BROADCAST_ONLY) && !BROADCASTS.contains(&code) {
        let name = if parser.codec.has(Feature::Gfx10) { "row_share" } else { "row_newbcast" };
        parser.violate(Rule::WideDpp, start, |_| format!("with 64-bit operands, DPP has only {name}"))?;
    }
    parser.put(slot, code);
    Ok(())
}

fn parse_lane_list(parser: &mut Parser, lanes: u32, bits: u32) -> Step<u32> {
    let mut selects = 0;
    for lane in 0..lanes {
        parser.expect(if lane == 0 { b'[' } else { b',' })?;
        selects |= parser.integer_up_to("a lane", lanes - 1)? << (bits * lane);
    }
    parser.expect(b']').map(|()| selects)
}

fn lane_bits(parser: &mut Parser, given: &[u8], lanes: u32, bits: u32) -> Step<u32> {
    if given.len() != lanes as usize {
        return parser.fail(parser.at, |_| format!("expected {lanes} lanes, not {}", given.len()));
    }
    given.iter().try_rfold(0, |selects, &lane| Ok(selects << bits | parser.up_to("a lane", lane.into(), lanes - 1)?))
}

pub(super) fn encode_lanes(parser: &mut Parser, slot: &Slot, lanes: &[u8]) -> Step {
    lane_bits(parser, lanes, 8, 3).map(|selects| parser.put(slot, selects))
}

pub(super) fn print_lanes(printer: &mut Printer, slot: &Slot) {
    let selects = printer.value(slot);
    printer.keyword(slot.keyword);
    printer.list((0..8).map(|lane| selects >> (3 * lane) & 7));
}

pub(super) fn parse_lanes(parser: &mut Parser, slot: &Slot) -> Step {
    parser.keyword()?;
    let selects = parse_lane_list(parser, 8, 3)?;
    parser.put(slot, selects);
    Ok(())
}

pub(super) fn print_bound_control(printer: &mut Printer, slot: &Slot) {
    printer.word(if printer.value(slot) != 0 { " bound_ctrl:1" } else { "" });
}

pub(super) fn parse_bound_control(parser: &mut Parser, slot: &Slot) -> Step {
    parser.keyword()?;
    let (start, value) = (parser.at, parser.integer()?);
    place_bound_control(parser, slot, value, start)
}

/// Before gfx11, `bound_ctrl:0` sets the bit too: it is AMD's spelling for "lanes out of bounds read zero".
pub(super) fn place_bound_control(parser: &mut Parser, slot: &Slot, value: i64, start: usize) -> Step {
    let value = parser.within("bound_ctrl", value, 0, 1, start)? as u32;
    parser.put(slot, value | u32::from(!parser.codec.has(Feature::Gfx11)));
    Ok(())
}
