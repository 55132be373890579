//! The short ways of the steps around a division, for `f32` and `f64` whose denormals are kept.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::Type::{F32, F64};

use super::floats::flushing;
use super::loops::{joined, split};
use super::plan::{Lowered, Plan};
use super::rows::flag::{DOUBT, MASK};
use crate::semantics::Conditions;
use crate::wave::arithmetic::Arithmetic;

/// `$value` and `$words` go between a number and its `$count` words. The three numbers are those of the general way.
macro_rules! steps {
    ($name:ident, $float:ident, $bits:ident, $count:literal, $value:expr, $words:expr, $step:literal, $far:literal, $tiny:literal) => {
        fn $name(operation: Operation, quiets: bool, general: Arithmetic) -> Lowered {
            const FRACTION: i32 = $float::MANTISSA_DIGITS as i32 - 1;
            const BIAS: i32 = $float::MAX_EXP - 1;
            let field = |number: $float| (number.abs().to_bits() >> FRACTION) as i32;
            let quiet = $bits::from(quiets) << (FRACTION - 1);
            let invalid = $float::from_bits($float::NEG_INFINITY.to_bits() | 1 << (FRACTION - 1));
            let mut plan = Plan::new(general, 3)?;
            let signs = plan.signs::<{ 3 * $count }>();
            let read = move |words: [u32; 3 * $count]| {
                let word = |at: usize| signs[at].on_word(words[at]);
                let number = |first: usize| $value(word(first), word(first + $count - 1));
                (number(0), number($count), number(2 * $count))
            };
            match operation {
                DivideScale(_) => plan.by_lanes::<MASK, { 3 * $count }, $count>(move |words, _| {
                    let (a, denominator, numerator): ($float, $float, $float) = read(words);
                    let (below, above) = (field(denominator), field(numerator));
                    let (is_large, is_small, is_huge) =
                        (above - below >= $far, below - above >= $far, below >= 2 * BIAS - 1);
                    let is_chosen =
                        !(is_large | is_small) | (a == if is_small & !is_huge { numerator } else { denominator });
                    let goes_down = is_huge & !is_large;
                    let is_scaled = is_chosen & (is_large | is_small | is_huge | (below == 0) | (above <= $tiny));
                    let power = if goes_down { -$step } else { $step } * i32::from(is_scaled);
                    let scaled = a * $float::from_bits(((BIAS + power) as $bits) << FRACTION);
                    let result = if a.is_nan() { $float::from_bits(a.to_bits() | quiet) } else { scaled };
                    let is_invalid = (denominator == 0.0) | (numerator == 0.0);
                    ($words(if is_invalid { invalid } else { result }), is_large | is_small)
                }),
                DivideFma(_) => plan.by_lanes::<DOUBT, { 3 * $count }, $count>(move |words, is_scaled| {
                    let (a, b, c): ($float, $float, $float) = read(words);
                    let result = a.mul_add(b, c);
                    ($words(result), is_scaled | result.is_nan())
                }),
                _ => plan.by_lanes::<DOUBT, { 3 * $count }, $count>(move |words, _| {
                    let (quotient, denominator, numerator): ($float, $float, $float) = read(words);
                    let sign = $float::from_bits(denominator.to_bits() ^ numerator.to_bits());
                    let is_lost = quotient.is_nan() | (field(numerator) - field(denominator) < -BIAS - FRACTION);
                    let is_odd = !denominator.is_finite() | !numerator.is_finite() | (denominator == 0.0);
                    let size = if numerator == 0.0 { 0.0 } else { quotient };
                    ($words(size.copysign(sign)), is_odd | is_lost & (numerator != 0.0))
                }),
            }
        }
    };
}

steps!(single, f32, u32, 1, |word, _| f32::from_bits(word), |it: f32| [it.to_bits()], 64, 96, 24);
steps!(double, f64, u64, 2, |low, high| f64::from_bits(joined(low, high)), |it: f64| split(it.to_bits()), 128, 768, 53);

pub(super) fn lower(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    let (DivideScale(ty) | DivideFma(ty) | DivideFixup(ty)) = operation else { return Err(general) };
    let quiets = conditions.mode.float(ty).is_some_and(|float| float.quiets);
    match (ty, flushing(ty, conditions)) {
        (F32, Some(false)) => single(operation, quiets, general),
        (F64, Some(false)) => double(operation, quiets, general),
        _ => Err(general),
    }
}
