//! The operations on floats that have a short way.

use std::array::from_fn;

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::Pick;
use gfxasm_isa::Type::{self, F32, F32x2, F64, I32, U32};

use super::plan::{Lowered, Plan, Signs};
use super::rows::all_if;
use super::rows::flag::DOUBT;
use super::vector::{joined, split, word};
use crate::semantics::{Conditions, Rounding};
use crate::wave::arithmetic::Arithmetic;

/// Whether a word is a denormal `f32`, or the smallest normal one, which a denormal may have been rounded to.
#[inline(always)]
fn is_tiny(word: u32) -> bool {
    (word & 0x7fff_ffff).wrapping_sub(1) < 0x80_0000
}

/// A function of `N` values of `f32`. The host's result is right unless it is a NaN, or something is flushed.
pub(super) fn single<const N: usize>(
    general: Arithmetic,
    flushes: bool,
    function: impl Fn([f32; N]) -> f32 + Copy + Send + 'static,
) -> Lowered {
    let mut plan = Plan::new(general, N)?;
    let signs: [Signs; N] = plan.signs();
    let compute = move |words: [u32; N]| function(from_fn(|index| f32::from_bits(words[index])));
    if flushes {
        plan.step::<DOUBT, N, 1>(move |words, _| {
            let result = compute(from_fn(|index| signs[index].on(words[index])));
            (
                [result.to_bits()],
                words.iter().fold(result.is_nan() | is_tiny(result.to_bits()), |any, &word| any | is_tiny(word)),
            )
        })
    } else if plan.has_signs() {
        plan.step::<DOUBT, N, 1>(move |words, _| {
            let result = compute(from_fn(|index| signs[index].on(words[index])));
            ([result.to_bits()], result.is_nan())
        })
    } else {
        plan.step::<DOUBT, N, 1>(move |words, _| ([compute(words).to_bits()], compute(words).is_nan()))
    }
}

/// The same function of each element of `N` pairs of `f32`, which have `I` words.
fn packed<const N: usize, const I: usize>(
    general: Arithmetic,
    function: impl Fn([f32; N]) -> f32 + Copy + Send + 'static,
) -> Lowered {
    let mut plan = Plan::new(general, N)?;
    let signs: [Signs; I] = plan.signs();
    plan.step::<DOUBT, I, 2>(move |words, _| {
        let element = |first: usize| {
            function(from_fn(|index| f32::from_bits(words[first + index] ^ signs[first + index].flipped)))
        };
        let (low, high) = (element(0), element(N));
        ([low.to_bits(), high.to_bits()], low.is_nan() | high.is_nan())
    })
}

/// A function of `N` values of `f64`, which have `I` words.
pub(super) fn double<const N: usize, const I: usize>(
    general: Arithmetic,
    function: impl Fn([f64; N]) -> f64 + Copy + Send + 'static,
) -> Lowered {
    let mut plan = Plan::new(general, N)?;
    let signs: [Signs; I] = plan.signs();
    plan.step::<DOUBT, I, 2>(move |words, _| {
        let result =
            function(from_fn(|at| f64::from_bits(joined(words[2 * at], signs[2 * at + 1].on(words[2 * at + 1])))));
        (split(result.to_bits()), result.is_nan())
    })
}

/// Whether the type's denormals are flushed, unless it is rounded in another way than the host's.
pub(super) fn flushing(ty: Type, conditions: &Conditions) -> Option<bool> {
    let float = conditions.mode.float(ty).filter(|float| float.rounding == Rounding::Nearest)?;
    Some(float.flushes_sources || float.flushes_results)
}

pub(super) fn lower(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    let Some(flushes) = flushing(F32, conditions) else { return Err(general) };
    let (g, has_doubles) = (general, flushing(F64, conditions) == Some(false));
    // Zeros of either sign are equal, so those and NaNs are left to the general way.
    let or_doubt = |picked: f32, is_clear: bool| if is_clear { picked } else { f32::NAN };
    match operation {
        Add(F32) => single(g, flushes, |[a, b]| a + b),
        Subtract(F32) => single(g, flushes, |[a, b]| a - b),
        SubtractReversed(F32) => single(g, flushes, |[a, b]| b - a),
        Multiply(F32) => single(g, flushes, |[a, b]| a * b),
        Fma(F32) => single(g, flushes, |[a, b, c]| a.mul_add(b, c)),
        Operation::Pick(Pick::Min | Pick::MinNumber | Pick::Minimum, F32) => {
            single(
                g,
                flushes,
                move |[a, b]| if a < b { a } else { or_doubt(b, (b < a) | (a.to_bits() == b.to_bits())) },
            )
        }
        Operation::Pick(Pick::Max | Pick::MaxNumber | Pick::Maximum, F32) => {
            single(
                g,
                flushes,
                move |[a, b]| if a > b { a } else { or_doubt(b, (b > a) | (a.to_bits() == b.to_bits())) },
            )
        }
        Convert(F32, I32) => word(g, |[a]| (a as i32 as f32).to_bits()),
        Convert(F32, U32) => word(g, |[a]| (a as f32).to_bits()),
        Convert(I32, F32) => truncated(g, |a| a.abs() < 2_147_483_648.0),
        Convert(U32, F32) => truncated(g, |a| (a > -1.0) & (a < 2_147_483_648.0)),
        Add(F32x2) if !flushes => packed::<2, 4>(g, |[a, b]| a + b),
        Multiply(F32x2) if !flushes => packed::<2, 4>(g, |[a, b]| a * b),
        Fma(F32x2) if !flushes => packed::<3, 6>(g, |[a, b, c]| a.mul_add(b, c)),
        Add(F64) if has_doubles => double::<2, 4>(g, |[a, b]| a + b),
        Multiply(F64) if has_doubles => double::<2, 4>(g, |[a, b]| a * b),
        Fma(F64) if has_doubles => double::<3, 6>(g, |[a, b, c]| a.mul_add(b, c)),
        _ => Err(g),
    }
}

/// Rust's own conversion saturates one lane at a time, so this shifts the significand of what `fits`.
fn truncated(general: Arithmetic, fits: impl Fn(f32) -> bool + Copy + Send + 'static) -> Lowered {
    let mut plan = Plan::new(general, 1)?;
    let [signs] = plan.signs();
    plan.step::<DOUBT, 1, 1>(move |[word], _| {
        let word = signs.on(word);
        let (dropped, negative) = (158u32.wrapping_sub(word >> 23 & 0xff), (word as i32 >> 31) as u32);
        let magnitude = (word << 8 | 1 << 31).wrapping_shr(dropped) & all_if(dropped < 32);
        ([(magnitude ^ negative).wrapping_sub(negative)], !fits(f32::from_bits(word)))
    })
}
