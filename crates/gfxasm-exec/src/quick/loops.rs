//! Short ways that are written for one lane, and left to the compiler to vectorise. That is less sure than
//! [`Words`], and serves the rarer operations.

use std::array::from_fn;

use super::plan::{Lowered, Plan, Signs};
use super::rows::flag::{DOUBT, UNUSED};
use super::words::{Host, Job, Words};
use crate::wave::Row;
use crate::wave::arithmetic::Arithmetic;

#[inline(always)]
pub(super) fn all_if(holds: bool) -> u32 {
    0u32.wrapping_sub(holds.into())
}

#[inline(always)]
pub(super) fn joined(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
pub(super) fn split(pair: u64) -> [u32; 2] {
    [pair as u32, (pair >> 32) as u32]
}

struct Loop<F, const FLAG: u8, const I: usize, const O: usize>(Plan, F);

impl<F, const FLAG: u8, const I: usize, const O: usize> Job for Loop<F, FLAG, I, O>
where
    F: Fn([u32; I], bool) -> ([u32; O], bool) + Copy + Send + 'static,
{
    type Output = Lowered;

    #[allow(clippy::needless_range_loop, reason = "see `words`")]
    fn with<W: Words>(self) -> Lowered {
        let Loop(plan, function) = self;
        plan.step::<W, FLAG, I, O>(
            #[inline(always)]
            move |words, mask| {
                let (mut sources, mask, mut values, mut flags) = ([[0; 32]; I], mask.row(), [[0; 32]; O], [0; 32]);
                for index in 0..I {
                    sources[index] = words[index].row();
                }
                // With a count that it knows, the compiler unrolls the loop before it thinks of vectors.
                for lane in 0..std::hint::black_box(4).min(4) * 8 {
                    let (words, flag) = function(from_fn(|index| sources[index][lane]), mask[lane] != 0);
                    for index in 0..O {
                        values[index][lane] = words[index];
                    }
                    flags[lane] = all_if(flag);
                }
                let mut results = [W::all(0); O];
                for index in 0..O {
                    results[index] = W::of(&values[index]);
                }
                (results, W::of(&flags as &Row))
            },
        )
    }
}

impl Plan {
    /// `function` is given one lane's words, and its bit of the mask that is read.
    pub fn by_lanes<const FLAG: u8, const I: usize, const O: usize>(
        self,
        function: impl Fn([u32; I], bool) -> ([u32; O], bool) + Copy + Send + 'static,
    ) -> Lowered {
        Host::run_commonly(Loop::<_, FLAG, I, O>(self, function)).unwrap_or_else(|job| Err(job.0.general))
    }
}

/// A function of `I` words that gives one.
pub(super) fn word<const I: usize>(
    general: Arithmetic,
    function: impl Fn([u32; I]) -> u32 + Copy + Send + 'static,
) -> Lowered {
    Plan::new(general, I)?.by_lanes::<UNUSED, I, 1>(move |words, _| ([function(words)], false))
}

/// A function of one `f32`. The host's result is right unless it is a NaN, or something is flushed.
pub(super) fn single(
    general: Arithmetic,
    flushes: bool,
    function: impl Fn([f32; 1]) -> f32 + Copy + Send + 'static,
) -> Lowered {
    let mut plan = Plan::new(general, 1)?;
    let [signs] = plan.signs();
    // A denormal may have been rounded to the smallest normal number.
    let is_tiny = |word: u32| (word & 0x7fff_ffff).wrapping_sub(1) < 0x80_0000;
    plan.by_lanes::<DOUBT, 1, 1>(move |[word], _| {
        let result = function([f32::from_bits(signs.on_word(word))]);
        ([result.to_bits()], result.is_nan() | flushes & (is_tiny(word) | is_tiny(result.to_bits())))
    })
}

/// A function of `N` values of `f64`, which have `I` words.
pub(super) fn double<const N: usize, const I: usize>(
    general: Arithmetic,
    function: impl Fn([f64; N]) -> f64 + Copy + Send + 'static,
) -> Lowered {
    let mut plan = Plan::new(general, N)?;
    let signs: [Signs; I] = plan.signs();
    plan.by_lanes::<DOUBT, I, 2>(move |words, _| {
        let number = |at: usize| f64::from_bits(joined(words[2 * at], signs[2 * at + 1].on_word(words[2 * at + 1])));
        let result = function(from_fn(number));
        (split(result.to_bits()), result.is_nan())
    })
}
