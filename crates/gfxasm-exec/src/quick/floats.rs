//! The operations on floats that have a short way.
#![allow(clippy::needless_range_loop, reason = "see `words`")]

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::Pick;
use gfxasm_isa::Type::{self, F32, F32x2, F64, I32, U32};

use super::plan::{Lowered, Plan, Signs};
use super::rows::flag::{DOUBT, UNUSED};
use super::vector::{inlined, word};
use super::words::Words;
use crate::semantics::{Conditions, Rounding};
use crate::wave::arithmetic::Arithmetic;

const SIGN: u32 = 1 << 31;

/// Whether a word is a denormal `f32`, or the smallest normal one, which a denormal may have been rounded to.
#[inline(always)]
fn is_tiny<W: Words>(word: W) -> W {
    ((word & W::all(!SIGN)) - W::all(1)).less(W::all(0x80_0000))
}

#[inline(always)]
fn signed<W: Words, const N: usize>(mut words: [W; N], signs: &[Signs; N]) -> [W; N] {
    for index in 0..N {
        words[index] = signs[index].on(words[index]);
    }
    words
}

/// A function of `N` values of `f32`. The host's result is right unless it is a NaN, or something is flushed.
fn single<W: Words, const N: usize>(
    general: Arithmetic,
    flushes: bool,
    function: impl Fn([W; N]) -> W + Copy + Send + 'static,
) -> Lowered {
    let mut plan = Plan::new(general, N)?;
    let signs: [Signs; N] = plan.signs();
    if flushes {
        plan.step::<W, DOUBT, N, 1>(inlined!(|words: [W; N], _| {
            let result = function(signed(words, &signs));
            let mut doubt = result.is_nan() | is_tiny(result);
            for index in 0..N {
                doubt = doubt | is_tiny(words[index]);
            }
            ([result], doubt)
        }))
    } else if plan.has_signs() {
        plan.step::<W, DOUBT, N, 1>(inlined!(|words, _| {
            let result = function(signed(words, &signs));
            ([result], result.is_nan())
        }))
    } else {
        plan.step::<W, DOUBT, N, 1>(inlined!(|words, _| {
            let result = function(words);
            ([result], result.is_nan())
        }))
    }
}

/// The same function of each element of `N` pairs of `f32`, which have `I` words.
fn packed<W: Words, const N: usize, const I: usize>(
    general: Arithmetic,
    function: impl Fn([W; N]) -> W + Copy + Send + 'static,
) -> Lowered {
    let mut plan = Plan::new(general, N)?;
    let (signs, has_signs) = (plan.signs::<I>(), plan.has_signs());
    plan.step::<W, DOUBT, I, 2>(inlined!(|words: [W; I], _| {
        let words = if has_signs { signed(words, &signs) } else { words };
        let elements = words.as_chunks::<N>().0;
        let (low, high) = (function(elements[0]), function(elements[1]));
        ([low, high], low.is_nan() | high.is_nan())
    }))
}

/// `arguments` makes those of a fused multiply-add from the `I` words of `count` values of `f64`.
fn double<W: Words, const I: usize>(
    general: Arithmetic,
    arguments: impl Fn([W; I]) -> [[W; 2]; 3] + Copy + Send + 'static,
) -> Lowered {
    const EXPONENT: u32 = 0x7ff0_0000;
    let mut plan = Plan::new(general, I / 2)?;
    let signs: [Signs; I] = plan.signs();
    plan.step::<W, DOUBT, I, 2>(inlined!(|words, _| {
        let [a, b, c] = arguments(signed(words, &signs));
        let result = W::double_fma(a, b, c);
        (result, (result[1] & W::all(EXPONENT)).equal(W::all(EXPONENT)))
    }))
}

/// Whether the type's denormals are flushed, unless it is rounded in another way than the host's.
pub(super) fn flushing(ty: Type, conditions: &Conditions) -> Option<bool> {
    let float = conditions.mode.float(ty).filter(|float| float.rounding == Rounding::Nearest)?;
    Some(float.flushes_sources || float.flushes_results)
}

/// `a` where it is the one to pick, and else `b`. Zeros of either sign are equal, so those and NaNs give a NaN, which
/// leaves them to the general way.
#[inline(always)]
fn picked<W: Words>([a, b]: [W; 2], is_first: W, is_second: W) -> W {
    is_first.choose(a, b | !(is_second | a.equal(b)))
}

pub(super) fn lower<W: Words>(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    const ONE: u32 = 0x3ff0_0000;
    let Some(flushes) = flushing(F32, conditions) else { return Err(general) };
    let (g, has_doubles) = (general, flushing(F64, conditions) == Some(false));
    let add = inlined!(|[a, b]: [W; 2]| a.float_add(b));
    let multiply = inlined!(|[a, b]: [W; 2]| a.float_multiply(b));
    let fma = inlined!(|[a, b, c]: [W; 3]| a.float_fma(b, c));
    match operation {
        Add(F32) => single(g, flushes, add),
        Subtract(F32) => single(g, flushes, inlined!(|[a, b]: [W; 2]| a.float_add(b ^ W::all(SIGN)))),
        SubtractReversed(F32) => single(g, flushes, inlined!(|[a, b]: [W; 2]| b.float_add(a ^ W::all(SIGN)))),
        Multiply(F32) => single(g, flushes, multiply),
        Fma(F32) => single(g, flushes, fma),
        Operation::Pick(Pick::Min | Pick::MinNumber | Pick::Minimum, F32) => {
            single(g, flushes, inlined!(|[a, b]: [W; 2]| picked([a, b], a.float_less(b), b.float_less(a))))
        }
        Operation::Pick(Pick::Max | Pick::MaxNumber | Pick::Maximum, F32) => {
            single(g, flushes, inlined!(|[a, b]: [W; 2]| picked([a, b], b.float_less(a), a.float_less(b))))
        }
        Convert(F32, I32) => word!(g, |[a]| a.float_of_signed()),
        // Both halves are exact, so the sum is rounded once.
        Convert(F32, U32) => word!(g, |[a]| {
            a.right_by(16)
                .float_of_signed()
                .float_fma(W::all(65536f32.to_bits()), (a & W::all(0xffff)).float_of_signed())
        }),
        Convert(I32, F32) => truncated::<W>(g, -2_147_483_648.0),
        Convert(U32, F32) => truncated::<W>(g, -1.0),
        Add(F32x2) if !flushes => packed::<W, 2, 4>(g, add),
        Multiply(F32x2) if !flushes => packed::<W, 2, 4>(g, multiply),
        Fma(F32x2) if !flushes => packed::<W, 3, 6>(g, fma),
        Add(F64) if has_doubles => {
            double(g, inlined!(|[a, b, c, d]: [W; 4]| [[a, b], [W::all(0), W::all(ONE)], [c, d]]))
        }
        // Adding -0 changes nothing, not even the sign of a zero.
        Multiply(F64) if has_doubles => {
            double(g, inlined!(|[a, b, c, d]: [W; 4]| [[a, b], [c, d], [W::all(0), W::all(SIGN)]]))
        }
        Fma(F64) if has_doubles => double(g, inlined!(|[a, b, c, d, e, f]: [W; 6]| [[a, b], [c, d], [e, f]])),
        _ => Err(g),
    }
}

/// For floats above `floor` that fit in an `i32`.
fn truncated<W: Words>(general: Arithmetic, floor: f32) -> Lowered {
    let mut plan = Plan::new(general, 1)?;
    let [signs] = plan.signs();
    plan.step::<W, DOUBT, 1, 1>(inlined!(|[word]: [W; 1], _| {
        let (word, ceiling) = (signs.on(word), W::all(2_147_483_648f32.to_bits()));
        ([word.truncated()], !(W::all(floor.to_bits()).float_less(word) & word.float_less(ceiling)))
    }))
}
