//! The offset of `ds_swizzle_b32`, which is a pattern of lanes.

use super::Slot;
use crate::Feature;
use crate::syntax::{Parser, Printer, Step};
use alloc::format;

const QUADS: u32 = 0x8000;
const ROTATE: u32 = 0xc000;
const FFT: u32 = 0xe000;

/// A lane reads lane `(own & and | or) ^ xor`.
fn masks(and: u32, or: u32, xor: u32) -> u32 {
    and | or << 5 | xor << 10
}

fn print_call(printer: &mut Printer, name: &str, arguments: &[u32]) {
    printer.word("swizzle(");
    printer.word(name);
    for &argument in arguments {
        printer.byte(b',');
        printer.decimal(argument);
    }
    printer.byte(b')');
}

pub(super) fn print(printer: &mut Printer, slot: &Slot) {
    let (pattern, strict) = (printer.value(slot), printer.codec.is_strict());
    if pattern == 0 {
        return;
    }
    printer.keyword(slot.keyword);
    let has_rotation = printer.codec.has(Feature::Gfx9);
    match pattern {
        FFT.. if has_rotation && (!strict || pattern & !31 == FFT) => print_call(printer, "FFT", &[pattern & 31]),
        ROTATE..FFT if has_rotation && (!strict || pattern & !0x7e0 == ROTATE) => {
            print_call(printer, "ROTATE", &[pattern >> 10 & 1, pattern >> 5 & 31]);
        }
        QUADS..0x8100 => print_call(printer, "QUAD_PERM", &[0, 2, 4, 6].map(|shift| pattern >> shift & 3)),
        0x8100.. => printer.decimal(pattern),
        _ => print_masks(printer, pattern),
    }
}

fn print_masks(printer: &mut Printer, pattern: u32) {
    let (and, or, xor) = (pattern & 31, pattern >> 5 & 31, pattern >> 10);
    let group = 32 - and;
    if (and, or) == (31, 0) && xor.is_power_of_two() {
        print_call(printer, "SWAP", &[xor]);
    } else if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() {
        print_call(printer, "REVERSE", &[xor + 1]);
    } else if group > 1 && group.is_power_of_two() && or < group && xor == 0 {
        print_call(printer, "BROADCAST", &[group, or]);
    } else if printer.codec.is_strict() && (or & and != 0 || xor & !and != 0) {
        // The letters would stand for the same lanes, but for other bits.
        printer.hex(pattern);
    } else {
        printer.word("swizzle(BITMASK_PERM,\"");
        for bit in (0..5).rev() {
            let [from_zero, from_one] = [or ^ xor, (and | or) ^ xor].map(|lanes| lanes >> bit & 1);
            printer.byte(b"0pi1"[(2 * from_zero + from_one) as usize]);
        }
        printer.word("\")");
    }
}

pub(super) fn parse(parser: &mut Parser, slot: &Slot) -> Step {
    parser.keyword()?;
    let pattern = if parser.eat_before("swizzle", b'(') {
        let pattern = parse_call(parser)?;
        parser.expect(b')')?;
        pattern
    } else {
        parser.integer_up_to("offset", 0xffff)?
    };
    parser.put(slot, pattern);
    Ok(())
}

fn argument(parser: &mut Parser, what: &str, most: u32) -> Step<u32> {
    parser.expect(b',')?;
    parser.integer_up_to(what, most)
}

fn group_size(parser: &mut Parser, least: u32, most: u32) -> Step<u32> {
    parser.expect(b',')?;
    let (start, size) = (parser.at, parser.integer_in("a group's size", least.into(), most.into())? as u32);
    if size.is_power_of_two() {
        Ok(size)
    } else {
        parser.fail(start, |_| "a group's size must be a power of two".into())
    }
}

fn parse_call(parser: &mut Parser) -> Step<u32> {
    let (start, name) = (parser.at, parser.take_word());
    Ok(match name {
        b"QUAD_PERM" => (0..4).try_fold(QUADS, |all, lane| Ok(all | argument(parser, "a lane", 3)? << (2 * lane)))?,
        b"BITMASK_PERM" => parse_letters(parser)?,
        b"SWAP" => masks(31, 0, group_size(parser, 1, 16)?),
        b"REVERSE" => masks(31, 0, group_size(parser, 2, 32)? - 1),
        b"BROADCAST" => {
            let group = group_size(parser, 2, 32)?;
            masks(32 - group, argument(parser, "a lane", group - 1)?, 0)
        }
        b"FFT" | b"ROTATE" if !parser.codec.has(Feature::Gfx9) => {
            return parser.fail(start, |_| format!("{} needs gfx9 or later", name.escape_ascii()));
        }
        b"FFT" => FFT | argument(parser, "the pattern", 31)?,
        b"ROTATE" => ROTATE | argument(parser, "the direction", 1)? << 10 | argument(parser, "the distance", 31)? << 5,
        _ => {
            return parser
                .fail(start, |_| "expected QUAD_PERM, BITMASK_PERM, SWAP, REVERSE, BROADCAST, FFT or ROTATE".into());
        }
    })
}

/// A letter for each bit of the lane's number: 0, 1, preserve or invert.
fn parse_letters(parser: &mut Parser) -> Step<u32> {
    parser.expect(b',')?;
    let letter = |pattern: u32, letter: &u8| {
        let choices = [(b'0', 0), (b'1', masks(0, 1, 0)), (b'p', masks(1, 0, 0)), (b'i', masks(1, 0, 1))];
        choices.iter().find(|choice| choice.0 == *letter).map(|choice| pattern << 1 | choice.1)
    };
    let pattern = match parser.text[parser.at..].first_chunk::<7>() {
        Some([b'"', letters @ .., b'"']) => letters.iter().try_fold(0, letter),
        _ => None,
    };
    let Some(pattern) = pattern else {
        return parser.fail(parser.at, |_| "expected five of 0, 1, p and i, in quotes".into());
    };
    parser.advance(7);
    Ok(pattern)
}
