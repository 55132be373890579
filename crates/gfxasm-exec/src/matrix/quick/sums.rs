//! Each summation for one row of A and 16 columns of B.
#![allow(unsafe_code)]

use super::strips::{EXPONENT, Strip};
use super::{Across, WIDTH, across};
use crate::matrix::summation::{KEPT, KEPT_OF_SUM, Summation, sum_and_error};
use crate::semantics::Float;

pub(super) struct Terms<'a, Met> {
    pub a: &'a Strip,
    pub b: &'a Strip,
    pub row: usize,
    /// The element of B that an element of A meets. Only sums of integers and exact ones can be sparse.
    pub met: Met,
}

/// For a power of 2.
#[inline(always)]
fn inverse(power: f64) -> f64 {
    f64::from_bits((2046u64 << 52).wrapping_sub(power.to_bits()))
}

/// For floats that are not negative. `f32::max` would spend time on NaNs.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Stops the compiler from vectorising along a loop. That takes gathers, and four times as long as going across.
#[inline(always)]
fn keep_in_order() {
    std::hint::black_box(());
}

#[inline(always)]
fn times(factor: f32, values: Across<f32>) -> Across<f32> {
    across(|column| factor * values[column])
}

impl<Met: Fn(usize) -> usize> Terms<'_, Met> {
    /// `f32` holds any sum of 64 products of bytes exactly.
    #[inline(always)]
    pub fn integers(&self, saturates: bool, addends: Across<u32>) -> Across<u32> {
        let mut sums = [0.0; WIDTH];
        for (k, a) in self.a.values.iter().enumerate() {
            let b = &self.b.values[(self.met)(k)];
            sums = across(|column| sums[column] + a[self.row] * b[column]);
        }
        across(|column| match (addends[column] as i32, sums[column] as i32) {
            (addend, sum) if saturates => addend.saturating_add(sum) as u32,
            (addend, sum) => addend.wrapping_add(sum) as u32,
        })
    }

    /// The bits of the results, and a word for each that is not 0 if it may be wrong.
    #[inline(always)]
    pub fn floats(&self, summation: Summation, float: Float, addends: Across<u32>) -> (Across<u32>, Across<u32>) {
        let (mut sums, mut is_doubtful) = (across(|column| f32::from_bits(addends[column])), [0; WIDTH]);
        if float.format.fraction_bits < 23 {
            return self.narrow(float, sums);
        }
        let depth = self.a.values.len();
        match summation {
            Summation::Exact(group) => {
                for first in (0..depth).step_by(group) {
                    let (low, high) = self.bounds(first, group, sums);
                    sums = across(|column| low[column] as f32);
                    is_doubtful =
                        across(|column| is_doubtful[column] | sums[column].to_bits() ^ (high[column] as f32).to_bits());
                }
            }
            Summation::Pairwise(2) => {
                for first in (0..depth).step_by(2) {
                    let pair = self.pair(first);
                    sums = across(|column| sums[column] + pair[column]);
                }
            }
            Summation::Pairwise(_) => {
                for first in (0..depth).step_by(4) {
                    let pairs = [self.pair(first), self.pair(first + 2)];
                    sums = across(|column| sums[column] + (pairs[0][column] + pairs[1][column]));
                }
            }
            Summation::Aligned(group) => {
                for first in (0..depth).step_by(group) {
                    let (products, tops) = self.cut_sums::<1>(first, group);
                    sums = joined(products, tops, sums);
                }
            }
            Summation::Interleaved => {
                for first in (0..depth).step_by(16) {
                    sums = self.interleaved(first, sums);
                }
            }
            _ => {
                for (a, b) in self.a.values.iter().zip(&self.b.values) {
                    sums = across(|column| a[self.row].mul_add(b[column], sums[column]));
                }
            }
        }
        let is_special = |bits: u32| u32::from(bits & EXPONENT == EXPONENT);
        let bits = across(|column| sums[column].to_bits());
        (bits, across(|column| is_doubtful[column] | is_special(bits[column]) | is_special(addends[column])))
    }

    /// Results of 16 bits, which are always exact sums.
    #[inline(always)]
    fn narrow(&self, float: Float, addends: Across<f32>) -> (Across<u32>, Across<u32>) {
        let (low, high) = self.bounds(0, self.a.values.len(), addends);
        let bits = across(|column| float.write(low[column]) as u32);
        let differs = |column: usize| low[column] != high[column] && float.write(high[column]) as u32 != bits[column];
        (bits, across(|column| u32::from(!addends[column].is_finite() || differs(column))))
    }

    /// Two numbers between which the exact sum lies. They are the same where `f64` has lost nothing.
    #[inline(always)]
    fn bounds(&self, first: usize, count: usize, addends: Across<f32>) -> (Across<f64>, Across<f64>) {
        // No more than 129 terms are each rounded by 2^-53 of the sum of their sizes.
        const ERROR: f64 = 1.0 / (1u64 << 44) as f64;
        let mut sums = [-0.0; WIDTH];
        for (k, a) in (first..).zip(&self.a.doubles[first..][..count]) {
            let b = &self.b.doubles[(self.met)(k)];
            sums = across(|column| sums[column] + a[self.row] * b[column]);
        }
        let (largest, spread) = (self.a.largest[self.row] * count as f64, self.a.spread[self.row] * count as f64);
        let (mut low, mut high) = ([0.0; WIDTH], [0.0; WIDTH]);
        for column in 0..WIDTH {
            let addend = f64::from(addends[column]);
            let (sum, error) = sum_and_error(sums[column], addend);
            let is_exact = (error == 0.0) & (spread * self.b.spread[column] < (1u64 << 52) as f64);
            let slack = if is_exact { 0.0 } else { (largest * self.b.largest[column] + addend.abs()) * ERROR };
            // Adding 0 would lose the sign of a zero.
            (low[column], high[column]) = (sum - slack, if is_exact { sum } else { sum + slack });
        }
        (low, high)
    }

    #[inline(always)]
    fn pair(&self, first: usize) -> Across<f32> {
        let (a, b) = (&self.a.values[first..][..2], &self.b.values[first..][..2]);
        let (first, second) = (times(a[0][self.row], b[0]), times(a[1][self.row], b[1]));
        across(|column| first[column] + second[column])
    }

    /// The sum of `count` products, `STEP` apart, that are cut towards zero, and the largest of their powers.
    #[inline(always)]
    fn cut_sums<const STEP: usize>(&self, first: usize, count: usize) -> (Across<f64>, Across<f32>) {
        const LEAST_TOP: u32 = (127 - 100) << 23;
        let span = first..first + (count - 1) * STEP + 1;
        let mut tops = [f32::MIN_POSITIVE; WIDTH];
        let (a, b) = (&self.a.powers[span.clone()], &self.b.powers[span.clone()]);
        for k in 0..count {
            keep_in_order();
            let powers = times(a[k * STEP][self.row], b[k * STEP]);
            tops = across(|column| larger(tops[column], powers[column]));
        }
        // 2^24 over the top.
        let scales = across(|column| f32::from_bits(((254 + 24) << 23) - tops[column].to_bits().max(LEAST_TOP)));
        let mut counts = [0i32; WIDTH];
        let (a, b) = (&self.a.values[span.clone()], &self.b.values[span]);
        for k in 0..count {
            keep_in_order();
            let products = times(a[k * STEP][self.row], b[k * STEP]);
            counts = across(|column| {
                let scaled = products[column] * scales[column];
                // SAFETY: a strip holds only finite numbers, each less than twice its power, so this is less than 2^26.
                // `as` checks each lane by itself, which makes a loop like this one four times slower.
                counts[column] + unsafe { scaled.to_int_unchecked::<i32>() }
            });
        }
        (across(|column| f64::from(counts[column]) * (f64::from(tops[column]) / KEPT)), tops)
    }

    #[inline(always)]
    fn interleaved(&self, first: usize, addends: Across<f32>) -> Across<f32> {
        let ((even, even_tops), (odd, odd_tops)) = (self.cut_sums::<2>(first, 8), self.cut_sums::<2>(first + 1, 8));
        let tops = across(|column| larger(even_tops[column], odd_tops[column]));
        let units = across(|column| f64::from(tops[column]) / KEPT);
        let sums = across(|column| {
            let scale = inverse(units[column]);
            ((even[column] * scale).floor() + (odd[column] * scale).floor()) * units[column]
        });
        let is_dropped = |column: usize| f64::from(addends[column].abs()) < units[column] / 2.0;
        joined(sums, tops, across(|column| if is_dropped(column) { 0.0 } else { addends[column] }))
    }
}

#[inline(always)]
fn joined(sums: Across<f64>, tops: Across<f32>, addends: Across<f32>) -> Across<f32> {
    across(|column| {
        let top = f64::from(larger(tops[column], f32::from_bits(addends[column].to_bits() & EXPONENT)));
        let sum = (sums[column] * inverse(top) * KEPT_OF_SUM).floor();
        let addend = (f64::from(addends[column]) * inverse(top) * KEPT).floor();
        ((sum + addend * (KEPT_OF_SUM / KEPT)) * (top / KEPT_OF_SUM)) as f32
    })
}
