//! The short ways of what mathematical libraries are made of: roundings, roots, conversions and tests of floats.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::Pick;
use gfxasm_isa::Type::{F32, F64, I32, U32};

use super::floats::flushing;
use super::loops::{double, joined, single, split, word};
use super::plan::{Lowered, Plan};
use super::rows::flag::{DOUBT, MASK};
use super::vector::outcomes;
use crate::semantics::Conditions;
use crate::wave::arithmetic::Arithmetic;

pub(super) fn lower(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    match (flushing(F32, conditions), flushing(F64, conditions)) {
        (Some(flushes), Some(false)) => of_singles(operation, flushes, general)
            .or_else(|general| of_doubles(operation, general))
            .or_else(|general| if flushes { Err(general) } else { between_widths(operation, general) }),
        _ => Err(general),
    }
}

fn of_singles(operation: Operation, flushes: bool, g: Arithmetic) -> Lowered {
    match operation {
        Floor(F32) => single(g, flushes, |[a]| a.floor()),
        Truncate(F32) => single(g, flushes, |[a]| a.trunc()),
        RoundEven(F32) => single(g, flushes, |[a]| a.round_ties_even()),
        // These always flush. Rounding a quotient or a root by way of `f64`, as the general way does, changes nothing.
        Reciprocal(F32) => single(g, true, |[a]| a.recip()),
        SquareRoot(F32) => single(g, true, |[a]| a.sqrt()),
        ReciprocalRoot(F32) => single(g, true, |[a]| f64::from(a).sqrt().recip() as f32),
        Exp2(F32) => single(g, true, |[a]| libm::exp2(a.into()) as f32),
        Log2(F32) => single(g, true, |[a]| libm::log2(a.into()) as f32),
        ConvertByte(byte) => word(g, move |[a]| ((a >> (8 * byte) & 0xff) as i32 as f32).to_bits()),
        Scale(F32) if !flushes => {
            let mut plan = Plan::new(g, 2)?;
            let [first, second] = plan.signs();
            plan.by_lanes::<DOUBT, 2, 1>(move |[a, power], _| {
                let field = second.on_word(power).wrapping_add(127);
                let result = f32::from_bits(first.on_word(a)) * f32::from_bits(field << 23);
                ([result.to_bits()], result.is_nan() | (field.wrapping_sub(1) > 253))
            })
        }
        Classify(F32) | ClassifyToExec(F32) => {
            let mut plan = Plan::new(g, 2)?;
            let [first, second] = plan.signs();
            plan.by_lanes::<MASK, 2, 0>(move |[a, wanted], _| {
                ([], second.on_word(wanted) >> class(first.on_word(a), 0, 23) & 1 != 0)
            })
        }
        _ => Err(g),
    }
}

/// As the general way numbers classes. `high` has so many bits of the fraction, and `low` the rest.
#[inline(always)]
fn class(high: u32, low: u32, fraction_bits: u32) -> u32 {
    let (size, infinity) = (high & 0x7fff_ffff | u32::from(low != 0), 0x7fff_ffff >> fraction_bits << fraction_bits);
    let distance = u32::from(size != 0) + u32::from(size >= 1 << fraction_bits) + u32::from(size == infinity);
    let ordered = if high >> 31 == 0 { 6 + distance } else { 5 - distance };
    if size > infinity { size >> (fraction_bits - 1) & 1 } else { ordered }
}

/// A function of one `f64` that gives a word, and whether it is in doubt.
fn narrowed(general: Arithmetic, function: impl Fn(f64) -> (u32, bool) + Copy + Send + 'static) -> Lowered {
    let mut plan = Plan::new(general, 1)?;
    let [_, signs] = plan.signs();
    plan.by_lanes::<DOUBT, 2, 1>(move |[low, high], _| {
        let (word, is_in_doubt) = function(f64::from_bits(joined(low, signs.on_word(high))));
        ([word], is_in_doubt)
    })
}

fn widened(general: Arithmetic, function: impl Fn(u32) -> f64 + Copy + Send + 'static) -> Lowered {
    let mut plan = Plan::new(general, 1)?;
    let [signs] = plan.signs();
    plan.by_lanes::<DOUBT, 1, 2>(move |[a], _| {
        (split(function(signs.on_word(a)).to_bits()), function(signs.on_word(a)).is_nan())
    })
}

fn between_widths(operation: Operation, g: Arithmetic) -> Lowered {
    match operation {
        Convert(F64, F32) => widened(g, |a| f32::from_bits(a).into()),
        Convert(F32, F64) => narrowed(g, |a| ((a as f32).to_bits(), a.is_nan())),
        _ => Err(g),
    }
}

fn of_doubles(operation: Operation, g: Arithmetic) -> Lowered {
    // Zeros of either sign are equal, so those and NaNs are left to the general way.
    let or_doubt = |a: f64, b: f64, is_clear: bool| if is_clear | (a.to_bits() == b.to_bits()) { b } else { f64::NAN };
    match operation {
        Floor(F64) => double::<1, 2>(g, |[a]| a.floor()),
        Truncate(F64) => double::<1, 2>(g, |[a]| a.trunc()),
        RoundEven(F64) => double::<1, 2>(g, |[a]| a.round_ties_even()),
        Reciprocal(F64) => double::<1, 2>(g, |[a]| a.recip()),
        ReciprocalRoot(F64) => double::<1, 2>(g, |[a]| a.sqrt().recip()),
        Operation::Pick(Pick::Min | Pick::MinNumber | Pick::Minimum, F64) => {
            double::<2, 4>(g, move |[a, b]| if a < b { a } else { or_doubt(a, b, b < a) })
        }
        Operation::Pick(Pick::Max | Pick::MaxNumber | Pick::Maximum, F64) => {
            double::<2, 4>(g, move |[a, b]| if a > b { a } else { or_doubt(a, b, b > a) })
        }
        Convert(F64, I32) => widened(g, |a| (a as i32).into()),
        Convert(F64, U32) => widened(g, |a| a.into()),
        Convert(I32, F64) => narrowed(g, |a| (a as i32 as u32, false)),
        Convert(U32, F64) => narrowed(g, |a| (a as u32, false)),
        Scale(F64) => {
            let mut plan = Plan::new(g, 2)?;
            let [_, first, second] = plan.signs();
            plan.by_lanes::<DOUBT, 3, 2>(move |[low, high, power], _| {
                let field = second.on_word(power).wrapping_add(1023);
                let result = f64::from_bits(joined(low, first.on_word(high))) * f64::from_bits(joined(0, field << 20));
                (split(result.to_bits()), result.is_nan() | (field.wrapping_sub(1) > 2045))
            })
        }
        Classify(F64) | ClassifyToExec(F64) => {
            let mut plan = Plan::new(g, 2)?;
            let [_, first, second] = plan.signs();
            plan.by_lanes::<MASK, 3, 0>(move |[low, high, wanted], _| {
                ([], second.on_word(wanted) >> class(first.on_word(high), low, 20) & 1 != 0)
            })
        }
        Compare(condition, F64) | CompareToExec(condition, F64) => {
            let (mut plan, [less, equal, greater, unordered]) = (Plan::new(g, 2)?, outcomes(condition));
            let [_, first, _, second] = plan.signs();
            plan.by_lanes::<MASK, 4, 0>(move |[a, a_high, b, b_high], _| {
                let (a, b) = (
                    f64::from_bits(joined(a, first.on_word(a_high))),
                    f64::from_bits(joined(b, second.on_word(b_high))),
                );
                ([], (a < b) & less | (a > b) & greater | (a == b) & equal | (a.is_nan() | b.is_nan()) & unordered)
            })
        }
        _ => Err(g),
    }
}
