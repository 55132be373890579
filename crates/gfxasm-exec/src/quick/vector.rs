//! The vector operations on integers, and the comparisons, that have a short way.

use std::array::from_fn;

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::Type::{B32, B64, F32, I24, I32, I64, U24, U32, U64};
use gfxasm_isa::{Condition, Logic, Pick};

use super::plan::{Lowered, Plan};
use super::rows::all_if;
use super::rows::flag::{MASK, UNUSED};
use super::{division, floats, functions, narrow, staged};
use crate::semantics::{Conditions, formula};
use crate::wave::arithmetic::Arithmetic;

pub(crate) fn lower(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    plain(operation, conditions, general).or_else(|general| {
        let rewired =
            |wiring| plain(operation, conditions, Arithmetic { formula: formula(operation, conditions)?, wiring }).ok();
        staged::lower(&general.wiring, rewired).ok_or(general)
    })
}

fn plain(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    words(operation, conditions, general)
        .or_else(|general| pairs(operation, general))
        .or_else(|general| with_masks(operation, general))
        .or_else(|general| floats::lower(operation, conditions, general))
        .or_else(|general| comparison(operation, conditions, general))
        .or_else(|general| division::lower(operation, conditions, general))
        .or_else(|general| functions::lower(operation, conditions, general))
        .or_else(|general| narrow::lower(operation, conditions, general))
}

/// A function of `I` words that gives one.
pub(super) fn word<const I: usize>(
    general: Arithmetic,
    function: impl Fn([u32; I]) -> u32 + Copy + Send + 'static,
) -> Lowered {
    Plan::new(general, I)?.step::<UNUSED, I, 1>(move |words, _| ([function(words)], false))
}

#[inline(always)]
fn low24(word: u32) -> u32 {
    word & 0xff_ffff
}

#[inline(always)]
fn signed24(word: u32) -> u32 {
    ((word << 8) as i32 >> 8) as u32
}

fn words(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    let mut g = general;
    match operation {
        Move(B32) => word(g, |[a]| a),
        Not(B32) => word(g, |[a]| !a),
        Add(U32 | I32) => word(g, |[a, b]| a.wrapping_add(b)),
        Subtract(U32 | I32) => word(g, |[a, b]| a.wrapping_sub(b)),
        SubtractReversed(U32) => word(g, |[a, b]| b.wrapping_sub(a)),
        Add3 => word(g, |[a, b, c]| a.wrapping_add(b).wrapping_add(c)),
        XorAdd => word(g, |[a, b, c]| (a ^ b).wrapping_add(c)),
        Multiply(U32) => word(g, |[a, b]| a.wrapping_mul(b)),
        Multiply(U24) => word(g, |[a, b]| low24(a).wrapping_mul(low24(b))),
        Multiply(I24) => word(g, |[a, b]| signed24(a).wrapping_mul(signed24(b))),
        MultiplyHigh(U32) => word(g, |[a, b]| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        MultiplyHigh(I32) => word(g, |[a, b]| ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32),
        MultiplyAdd(U32) => word(g, |[a, b, c]| a.wrapping_mul(b).wrapping_add(c)),
        MultiplyAdd(U24) => word(g, |[a, b, c]| low24(a).wrapping_mul(low24(b)).wrapping_add(c)),
        MultiplyAdd(I24) => word(g, |[a, b, c]| signed24(a).wrapping_mul(signed24(b)).wrapping_add(c)),
        Operation::Pick(Pick::Min, U32) => word(g, |[a, b]| a.min(b)),
        Operation::Pick(Pick::Max, U32) => word(g, |[a, b]| a.max(b)),
        Operation::Pick(Pick::Min, I32) => word(g, |[a, b]| (a as i32).min(b as i32) as u32),
        Operation::Pick(Pick::Max, I32) => word(g, |[a, b]| (a as i32).max(b as i32) as u32),
        Operation::Logic(Logic::And, B32) => word(g, |[a, b]| a & b),
        Operation::Logic(Logic::Or, B32) => word(g, |[a, b]| a | b),
        Operation::Logic(Logic::Xor, B32) => word(g, |[a, b]| a ^ b),
        Logic3(Logic::And, Logic::Or) => word(g, |[a, b, c]| a & b | c),
        Logic3(Logic::Or, Logic::Or) => word(g, |[a, b, c]| a | b | c),
        Logic3(Logic::Xor, Logic::Xor) => word(g, |[a, b, c]| a ^ b ^ c),
        TruthTable(B32) => {
            let rows: [u32; 8] = from_fn(|row| all_if(conditions.truth_table >> row & 1 != 0));
            let choose = |by: u32, set: u32, clear: u32| by & set | !by & clear;
            word(g, move |[a, b, c]| {
                let by_c = |row: usize| choose(c, rows[row + 1], rows[row]);
                choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)))
            })
        }
        ShiftLeftReversed(B32) => word(g, |[a, b]| b.wrapping_shl(a)),
        ShiftRightReversed(U32) => word(g, |[a, b]| b.wrapping_shr(a)),
        ShiftRightReversed(I32) => word(g, |[a, b]| (b as i32).wrapping_shr(a) as u32),
        ShiftLeftAdd(U32) => word(g, |[a, b, c]| a.wrapping_shl(b).wrapping_add(c)),
        ShiftLeftOr => word(g, |[a, b, c]| a.wrapping_shl(b) | c),
        AddShiftLeft => word(g, |[a, b, c]| a.wrapping_add(b).wrapping_shl(c)),
        AlignBits => {
            // From gfx11 on the count is half a register, and only its low bits matter.
            g.wiring.sources[2].field.take_if(|field| field.first == 0);
            word(g, |[a, b, c]| b.wrapping_shr(c) | (a << 1).wrapping_shl(!c))
        }
        ExtractField(U32) => word(g, |[a, b, c]| a.wrapping_shr(b) & 1u32.wrapping_shl(c).wrapping_sub(1)),
        ExtractField(I32) => word(g, |[a, b, c]| {
            let spare = c.wrapping_neg();
            (a as i32).wrapping_shr(b).wrapping_shl(spare).wrapping_shr(spare) as u32 & all_if(c & 31 != 0)
        }),
        InsertField => word(g, |[a, b, c]| a & b | !a & c),
        _ => Err(g),
    }
}

#[inline(always)]
pub(super) fn joined(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
pub(super) fn split(pair: u64) -> [u32; 2] {
    [pair as u32, (pair >> 32) as u32]
}

/// A function of `count` sources with `I` words in all, which gives 64 bits.
fn pair<const I: usize>(
    general: Arithmetic,
    count: usize,
    function: impl Fn([u32; I]) -> [u32; 2] + Copy + Send + 'static,
) -> Lowered {
    Plan::new(general, count)?.step::<UNUSED, I, 2>(move |words, _| (function(words), false))
}

/// The 64-bit operations work on words where they can, since twice as many of those fit in a host's register.
#[inline(always)]
fn sum([a, a_high]: [u32; 2], [b, b_high]: [u32; 2]) -> [u32; 2] {
    let low = a.wrapping_add(b);
    [low, a_high.wrapping_add(b_high).wrapping_add((low < a).into())]
}

/// `count` is under 32.
#[inline(always)]
fn shifted_left([low, high]: [u32; 2], count: u32) -> [u32; 2] {
    [low.wrapping_shl(count), high.wrapping_shl(count) | (low >> 1).wrapping_shr(!count)]
}

fn pairs(operation: Operation, general: Arithmetic) -> Lowered {
    let g = general;
    match operation {
        Move(B64) => pair(g, 1, |words| words),
        MovePair => pair(g, 2, |words| words),
        Add(U64) => pair(g, 2, |[a, a_high, b, b_high]| sum([a, a_high], [b, b_high])),
        ShiftLeftAdd(U64) => pair(g, 3, |[a, a_high, b, c, c_high]| {
            sum(shifted_left([a, a_high], b & 7 & all_if(b & 7 <= 4)), [c, c_high])
        }),
        ShiftLeftReversed(B64) => pair(g, 2, |[a, b, b_high]| {
            let [low, high] = shifted_left([b, b_high], a);
            if a & 32 == 0 { [low, high] } else { [0, low] }
        }),
        ShiftRightReversed(U64) => pair(g, 2, |[a, b, b_high]| split(joined(b, b_high).wrapping_shr(a))),
        ShiftRightReversed(I64) => {
            pair(g, 2, |[a, b, b_high]| split((joined(b, b_high) as i64).wrapping_shr(a) as u64))
        }
        MultiplyAddWide(U64, U32) => carrying(Plan::new(g, 3)?, |[a, b, c, c_high], _| {
            let high = ((u64::from(a) * u64::from(b)) >> 32) as u32;
            // A product's high word is never all ones, so a carry into it cannot overflow.
            let result = sum([a.wrapping_mul(b), high], [c, c_high]);
            (result, result[1] < c_high)
        }),
        _ => Err(g),
    }
}

/// Compilers often send the carry to `null`, and it costs more than the sum.
fn carrying<const I: usize, const O: usize>(
    plan: Plan,
    function: impl Fn([u32; I], bool) -> ([u32; O], bool) + Copy + Send + 'static,
) -> Lowered {
    if plan.keeps_mask() { plan.step::<MASK, I, O>(function) } else { plan.step::<UNUSED, I, O>(function) }
}

fn with_masks(operation: Operation, general: Arithmetic) -> Lowered {
    #[inline(always)]
    fn borrowing(a: u32, b: u32, borrow: bool) -> ([u32; 1], bool) {
        ([a.wrapping_sub(b).wrapping_sub(borrow.into())], (a < b) | borrow & (a == b))
    }
    let plan = |general| Plan::new(general, 2);
    match operation {
        AddCarry => plan(general)?.step::<MASK, 2, 1>(|[a, b], _| ([a.wrapping_add(b)], a.wrapping_add(b) < a)),
        AddCarryIn => carrying(plan(general)?, |[a, b], carry| {
            let sum = a.wrapping_add(b).wrapping_add(carry.into());
            ([sum], (sum < a) | carry & (sum == a))
        }),
        SubtractBorrow | SubtractBorrowIn => {
            plan(general)?.step::<MASK, 2, 1>(|[a, b], borrow| borrowing(a, b, borrow))
        }
        SubtractBorrowReversed | SubtractBorrowInReversed => {
            plan(general)?.step::<MASK, 2, 1>(|[a, b], borrow| borrowing(b, a, borrow))
        }
        Select(B32) => {
            let mut plan = plan(general)?;
            let [first, second] = plan.signs();
            plan.step::<UNUSED, 2, 1>(move |[a, b], is_set| ([if is_set { second.on(b) } else { first.on(a) }], false))
        }
        _ => Err(general),
    }
}

/// Whether it holds for less, equal, greater and unordered. The conditions count through the sets of those.
pub(super) fn outcomes(condition: Condition) -> [bool; 4] {
    let number = Condition::ALL.iter().position(|&known| known == condition).unwrap_or(0);
    [1, 2, 4, 8].map(|bit| number & bit != 0)
}

/// Every condition is a choice among four outcomes, so one loop serves all those of a type.
fn comparison(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    let (Compare(condition, ty) | CompareToExec(condition, ty)) = operation else { return Err(general) };
    let [less, equal, greater, unordered] = outcomes(condition);
    let holds =
        move |is_less: bool, is_greater: bool| is_less & less | is_greater & greater | !(is_less | is_greater) & equal;
    let sign = if ty.is_signed() { 0 } else { 1 << 31 };
    match ty {
        I32 | U32 => Plan::new(general, 2)?.step::<MASK, 2, 0>(move |[a, b], _| {
            let (a, b) = ((a ^ sign) as i32, (b ^ sign) as i32);
            ([], holds(a < b, a > b))
        }),
        I64 | U64 => Plan::new(general, 2)?.step::<MASK, 4, 0>(move |[a, a_high, b, b_high], _| {
            let (x, y) = ((a_high ^ sign) as i32, (b_high ^ sign) as i32);
            ([], holds((x < y) | (x == y) & (a < b), (x > y) | (x == y) & (a > b)))
        }),
        F32 if conditions.mode.float(F32).is_some_and(|float| !float.flushes_sources) => {
            let mut plan = Plan::new(general, 2)?;
            let [first, second] = plan.signs();
            plan.step::<MASK, 2, 0>(move |[a, b], _| {
                let (a, b) = (f32::from_bits(first.on(a)), f32::from_bits(second.on(b)));
                ([], (a < b) & less | (a > b) & greater | (a == b) & equal | (a.is_nan() | b.is_nan()) & unordered)
            })
        }
        _ => Err(general),
    }
}
