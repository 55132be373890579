//! Moves, logic, shifts, fields and counts of bits.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Half, Logic, Type};

use super::{Conditions, Formula, Inputs, fit, integer, low_bits, sign_extended, value};

#[inline]
pub(crate) fn logic(function: Logic, a: u64, b: u64) -> u64 {
    match function {
        Logic::And => a & b,
        Logic::Or => a | b,
        Logic::Xor => a ^ b,
        Logic::AndNot => a & !b,
        Logic::OrNot => a | !b,
        Logic::NotAnd => !a & b,
        Logic::NotOr => !a | b,
        Logic::Nand => !(a & b),
        Logic::Nor => !(a | b),
        Logic::Xnor => !(a ^ b),
    }
}

/// A formula whose result is cut to the type. It is told the type's width.
fn cut(ty: Type, function: impl Fn(Inputs, u32) -> u64 + Send + Sync + 'static) -> Formula {
    let width = ty.element().bits();
    value(move |x| function(x, width) & low_bits(width))
}

/// A count or a place in a value of this type, which is -1 where there is none.
fn counted(ty: Type, function: fn(u64, u32) -> Option<u32>) -> Formula {
    value(move |x| function(x.a & low_bits(ty.bits()), ty.bits()).unwrap_or(u32::MAX).into())
}

/// A shift takes only as many bits of its count as it needs.
fn places(count: u64, width: u32) -> u32 {
    count as u32 & (width - 1)
}

pub(super) fn formula(operation: Operation, conditions: &Conditions) -> Option<Formula> {
    let (word, table) = (Type::B32, conditions.truth_table);
    let shift_of = |half| if half == Half::High { 16 } else { 0 };
    Some(match operation {
        Move(ty) | MoveFromIndexed(ty) | MoveToIndexed(ty) => cut(ty, |x, _| x.a),
        MoveIndexed | MoveIndexedApart => cut(word, |x, _| x.a),
        MovePair => value(|x| u64::from(x.a as u32) | x.b << 32),
        Select(ty) => cut(ty, |x, _| if x.flag { x.b } else { x.a }),
        // The second source of a conditional move is its result.
        SelectReversed(ty) | MoveIf(ty) => cut(ty, |x, _| if x.flag { x.a } else { x.b }),
        Pack(low, high) => cut(word, move |x, _| x.a >> shift_of(low) & 0xffff | x.b >> shift_of(high) << 16),

        Not(ty) => cut(ty, |x, _| !x.a),
        Operation::Logic(function, ty) => cut(ty, move |x, _| logic(function, x.a, x.b)),
        Logic3(first, second) => cut(word, move |x, _| logic(second, logic(first, x.a, x.b), x.c)),
        TruthTable(ty) => cut(ty, move |x, _| {
            let is = |bits: u64, set: u8| if set == 0 { !bits } else { bits };
            let rows = (0..8).filter(|row| table >> row & 1 != 0);
            rows.fold(0, |result, row| result | is(x.a, row & 4) & is(x.b, row & 2) & is(x.c, row & 1))
        }),

        ShiftLeft(ty) => cut(ty, |x, width| x.a << places(x.b, width)),
        ShiftLeftReversed(ty) => cut(ty, |x, width| x.b << places(x.a, width)),
        ShiftRight(ty) => cut(ty, move |x, width| (integer(ty, x.a) >> places(x.b, width)) as u64),
        ShiftRightReversed(ty) => cut(ty, move |x, width| (integer(ty, x.b) >> places(x.a, width)) as u64),
        // The 64-bit form shifts by at most 4, and takes a larger count for 0.
        ShiftLeftAdd(Type::U64) => value(|x| (x.a << if x.b & 7 > 4 { 0 } else { x.b & 7 }).wrapping_add(x.c)),
        ShiftLeftAdd(ty) => cut(ty, |x, width| (x.a << places(x.b, width)).wrapping_add(x.c)),
        ShiftLeftOr => cut(word, |x, width| x.a << places(x.b, width) | x.c),
        AddShiftLeft => cut(word, |x, width| x.a.wrapping_add(x.b) << places(x.c, width)),
        AlignBits => cut(word, |x, width| pair(x) >> places(x.c, width)),
        AlignBytes => cut(word, |x, _| pair(x) >> (8 * (x.c & 3))),
        PermuteBytes => value(|x| (0..32).step_by(8).map(|at| chosen_byte(pair(x), (x.c >> at) as u8) << at).sum()),

        FieldMask(ty) => cut(ty, |x, width| low_bits(places(x.a, width)) << places(x.b, width)),
        ExtractField(ty) => cut(ty, move |x, width| field(ty, x.a, places(x.b, width), places(x.c, width))),
        ExtractFieldPacked(ty) => cut(ty, move |x, width| field(ty, x.a, places(x.b, width), places(x.b >> 16, 128))),
        InsertField => cut(word, |x, _| x.a & x.b | !x.a & x.c),
        SetBit(ty) => cut(ty, |x, width| x.b | 1 << places(x.a, width)),
        ClearBit(ty) => cut(ty, |x, width| x.b & !(1 << places(x.a, width))),
        TestBit(wanted, ty) => value(move |x| (x.a >> places(x.b, ty.bits()) & 1 == u64::from(wanted)).into()),
        ReverseBits(ty) => cut(ty, |x, width| x.a.reverse_bits() >> (64 - width)),
        DoubleBits => value(|x| (0..32).map(|at| (3 * (x.a >> at & 1)) << (2 * at)).sum()),

        CountOnes(ty) => counted(ty, |bits, _| Some(bits.count_ones())),
        CountZeros(ty) => counted(ty, |bits, width| Some(width - bits.count_ones())),
        CountOnesAdd => cut(word, |x, _| x.b.wrapping_add((x.a as u32).count_ones().into())),
        CountLanesBelow(half) => cut(word, move |x, _| {
            let below = (low_bits(x.lane) >> (2 * shift_of(half))) as u32;
            x.b.wrapping_add((x.a as u32 & below).count_ones().into())
        }),
        FirstOne(ty) => counted(ty, |bits, _| (bits != 0).then(|| bits.trailing_zeros())),
        FirstZero(ty) => counted(ty, |bits, width| Some(bits.trailing_ones()).filter(|&place| place < width)),
        LeadingZeros(ty) => counted(ty, |bits, width| bits.checked_ilog2().map(|top| width - 1 - top)),
        LeadingSigns(ty) => counted(ty, |bits, width| {
            let number = sign_extended(bits, width);
            (number ^ number >> 63).checked_ilog2().map(|top| width - 1 - top)
        }),
        WholeQuads(ty) => value(move |x| used_quads(ty, x.a).map(|quad| 15 << (4 * quad)).sum()),
        QuadMask(ty) => value(move |x| used_quads(ty, x.a).map(|quad| 1 << quad).sum()),
        NextRandom => cut(word, |x, _| next_random(x.a as u32).into()),
        ShuffleAddress => cut(word, |x, _| {
            let within = x.b.wrapping_sub(1);
            ((x.a & 63 & within) + (u64::from(x.lane) & !within)) << 2
        }),
        PackShifted(ty) => value(move |x| {
            let narrowed = |bits| fit(ty, integer(Type::I32, bits) >> places(x.c, 32), true);
            narrowed(x.a) | narrowed(x.b) << 8
        }),
        _ => return None,
    })
}

/// a above b.
fn pair(x: Inputs) -> u64 {
    x.a << 32 | x.b & low_bits(32)
}

fn chosen_byte(bytes: u64, selector: u8) -> u64 {
    match selector {
        0..8 => bytes >> (8 * selector) & 0xff,
        8..12 => 0xff * (bytes >> (16 * (selector - 8) + 15) & 1),
        12 => 0,
        _ => 0xff,
    }
}

fn field(ty: Type, bits: u64, first: u32, count: u32) -> u64 {
    let field = (integer(ty, bits) >> first) as u64 & low_bits(count);
    if ty.is_signed() && count > 0 { sign_extended(field, count.min(64)) as u64 } else { field }
}

fn used_quads(ty: Type, bits: u64) -> impl Iterator<Item = u32> {
    (0..ty.bits() / 4).filter(move |quad| bits >> (4 * quad) & 15 != 0)
}

/// The next state of the shift register that makes random numbers.
pub(super) fn next_random(state: u32) -> u32 {
    state << 1 ^ (197 * (state >> 31))
}
