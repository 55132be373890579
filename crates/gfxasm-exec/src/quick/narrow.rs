//! The short ways of operations on bits, bytes and 16-bit values, which quantised kernels are full of.

use std::array::from_fn;

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::Type::{B16, B32, F16, F32, I16, I32, U16, U32};
use gfxasm_isa::{Feature, Logic, Pick};

use super::floats::flushing;
use super::loops::{all_if, word};
use super::plan::{Lowered, Plan};
use super::rows::flag::{DOUBT, MASK, UNUSED};
use super::vector::outcomes;
use crate::semantics::Conditions;
use crate::wave::arithmetic::Arithmetic;

pub(super) fn lower(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    let keeps =
        |ty| flushing(ty, conditions) == Some(false) && conditions.mode.float(ty).is_some_and(|it| !it.saturates);
    let lowered = of_bytes(operation, conditions, general).or_else(|general| of_integers(operation, general));
    lowered.or_else(
        |general| if keeps(F16) && keeps(F32) { of_floats(operation, conditions, general) } else { Err(general) },
    )
}

fn of_bytes(operation: Operation, conditions: &Conditions, g: Arithmetic) -> Lowered {
    let [first, second, _] = conditions.sources;
    match operation {
        CountOnesAdd => word(g, |[a, b]| a.count_ones().wrapping_add(b)),
        FirstOne(B32) => word(g, |[a]| a.trailing_zeros() | all_if(a == 0)),
        LeadingZeros(U32) => word(g, |[a]| a.leading_zeros() | all_if(a == 0)),
        PermuteBytes => word(g, |[a, b, selectors]| {
            let chosen = |selector: u32| {
                let (byte, sign) = (if selector & 4 == 0 { b } else { a }, if selector & 2 == 0 { b } else { a });
                let special = if selector < 12 { sign >> (15 + 16 * (selector & 1)) & 1 != 0 } else { selector != 12 };
                0xff & if selector < 8 { byte >> (8 * (selector & 3)) } else { all_if(special) }
            };
            (0..4).fold(0, |all, at| all | chosen(selectors >> (8 * at) & 0xff) << (8 * at))
        }),
        Dot(I32 | U32, ..) if first.bits() == 8 => {
            // Flipping a signed byte's top bit adds 128 to it.
            let [x, y] = [first, second].map(|ty| 0x80 & all_if(ty.is_signed()));
            let byte = |word: u32, at: u32, top: u32| (word >> (8 * at) & 0xff ^ top).wrapping_sub(top);
            word(g, move |[a, b, c]| {
                (0..4).fold(c, |sum, at| sum.wrapping_add(byte(a, at, x).wrapping_mul(byte(b, at, y))))
            })
        }
        _ => Err(g),
    }
}

/// The bits above the sources' halves are ignored, and those above the result's are 0.
fn half<const I: usize>(general: Arithmetic, function: impl Fn([u32; I]) -> u32 + Copy + Send + 'static) -> Lowered {
    word(general, move |words| function(words) & 0xffff)
}

/// The operation of a pair is that of each element.
fn of_integers(operation: Operation, g: Arithmetic) -> Lowered {
    let is_half = |ty: gfxasm_isa::Type| matches!(ty.element(), B16 | U16 | I16);
    match operation {
        Move(B16) => half(g, |[a]| a),
        Add(ty) if is_half(ty) => half(g, |[a, b]| a.wrapping_add(b)),
        Subtract(ty) if is_half(ty) => half(g, |[a, b]| a.wrapping_sub(b)),
        Multiply(ty) if is_half(ty) => half(g, |[a, b]| a.wrapping_mul(b)),
        Operation::Logic(Logic::And, B16) => half(g, |[a, b]| a & b),
        Operation::Logic(Logic::Or, B16) => half(g, |[a, b]| a | b),
        Operation::Logic(Logic::Xor, B16) => half(g, |[a, b]| a ^ b),
        MultiplyAdd(ty) if is_half(ty) => half(g, |[a, b, c]| a.wrapping_mul(b).wrapping_add(c)),
        Operation::Pick(pick @ (Pick::Min | Pick::Max), ty) if is_half(ty) => {
            // With these bits flipped, the one that is wanted is the smaller.
            let flipped = 0x8000 & all_if(ty.is_signed()) ^ 0xffff & all_if(pick == Pick::Max);
            half(g, move |[a, b]| (a & 0xffff ^ flipped).min(b & 0xffff ^ flipped) ^ flipped)
        }
        ShiftLeftReversed(ty) if is_half(ty) => half(g, |[a, b]| b << (a & 15)),
        ShiftRightReversed(ty) if is_half(ty) => {
            let top = 0x8000 & all_if(ty.is_signed());
            half(g, move |[a, b]| (b & 0xffff ^ top).wrapping_sub(top) >> (a & 15))
        }
        Select(B16) => {
            Plan::new(g, 2)?.by_lanes::<UNUSED, 2, 1>(|[a, b], is_set| ([0xffff & if is_set { b } else { a }], false))
        }
        Compare(condition, ty @ (U16 | I16)) | CompareToExec(condition, ty @ (U16 | I16)) => {
            let ([less, equal, greater, _], top) = (outcomes(condition), 0x8000 & all_if(ty.is_signed()));
            Plan::new(g, 2)?.by_lanes::<MASK, 2, 0>(move |[a, b], _| {
                let (a, b) = ((a & 0xffff ^ top) as i32, (b & 0xffff ^ top) as i32);
                ([], (a < b) & less | (a > b) & greater | (a == b) & equal)
            })
        }
        _ => Err(g),
    }
}

/// The `f16` in a word's low half.
#[inline(always)]
fn value(word: u32) -> f32 {
    let (size, sign) = ((word & 0x7fff) << 13, (word & 0x8000) << 16);
    let (normal, smallest) = (size + (112 << 23), f32::from_bits(113 << 23));
    let denormal = (f32::from_bits(normal + (1 << 23)) - smallest).to_bits();
    f32::from_bits(sign | if size < 1 << 23 { denormal } else { normal | 0x7f80_0000 & all_if(size >= 31 << 23) })
}

/// The nearest `f16` to a number that is no NaN.
#[inline(always)]
fn rounded(number: f32) -> u32 {
    let size = number.abs().to_bits();
    // Adding a half leaves just the bits that a denormal has.
    let denormal = (number.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = size.wrapping_sub(112 << 23).wrapping_add(0xfff + (size >> 13 & 1)) >> 13;
    number.to_bits() >> 16 & 0x8000 | if size < 113 << 23 { denormal } else { normal.min(0x7c00) }
}

/// `function` gives an `f32`, which is a NaN if it is in doubt. That is rounded to `f16` if `IS_NARROW`.
fn computed<const I: usize, const IS_NARROW: bool>(
    general: Arithmetic,
    function: impl Fn([u32; I]) -> f32 + Copy + Send + 'static,
) -> Lowered {
    let mut plan = Plan::new(general, I)?;
    let signs = plan.signs::<I>();
    plan.by_lanes::<DOUBT, I, 1>(move |words, _| {
        let result = function(from_fn(|index| signs[index].on_word(words[index])));
        ([if IS_NARROW { rounded(result) } else { result.to_bits() }], result.is_nan())
    })
}

/// The sum, or a NaN unless it is exact.
#[inline(always)]
fn exact_sum(a: f64, b: f64) -> f64 {
    let sum = a + b;
    if (sum - a == b) & (sum - b == a) { sum } else { f64::NAN }
}

/// An `f32` has over twice the bits of an `f16`, so rounding a sum or a product twice changes nothing.
fn of_floats(operation: Operation, conditions: &Conditions, g: Arithmetic) -> Lowered {
    let is_wide = conditions.sources.map(|ty| ty == F32);
    let mixed = move |words: [u32; 3]| {
        let source = |index: usize| if is_wide[index] { f32::from_bits(words[index]) } else { value(words[index]) };
        source(0).mul_add(source(1), source(2))
    };
    let has = |feature| conditions.mode.processor.has(feature);
    match operation {
        Convert(F32, F16) => computed::<1, false>(g, |[a]| value(a)),
        Convert(F16, F32) => computed::<1, true>(g, |[a]| f32::from_bits(a)),
        Add(ty) if ty.element() == F16 => computed::<2, true>(g, |[a, b]| value(a) + value(b)),
        Multiply(ty) if ty.element() == F16 => computed::<2, true>(g, |[a, b]| value(a) * value(b)),
        Fma(ty) if ty.element() == F16 => computed::<3, true>(g, |[a, b, c]| {
            let (product, addend) = (value(a) * value(b), value(c));
            let sum = product + addend;
            // The second rounding can go wrong only where the first has made a tie.
            if (sum.to_bits() & 0xfff != 0) | (sum - product == addend) & (sum - addend == product) {
                sum
            } else {
                f32::NAN
            }
        }),
        FmaMixed(ty, _) if conditions.sources.iter().all(|source| matches!(source, F16 | F32)) => match ty {
            F32 => computed::<3, false>(g, mixed),
            F16 => computed::<3, true>(g, mixed),
            _ => Err(g),
        },
        Dot(F32, ..) if conditions.sources[0] == F16 && (!has(Feature::Mai) || has(Feature::Gfx940)) => {
            computed::<3, false>(g, |[a, b, c]| {
                let (low, high) = (value(a) * value(b), value(a >> 16) * value(b >> 16));
                exact_sum(exact_sum(low.into(), high.into()), f32::from_bits(c).into()) as f32
            })
        }
        _ => Err(g),
    }
}
