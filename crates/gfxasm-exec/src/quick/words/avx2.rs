//! Words in AVX2.
// Only `Host` names this type, and only where `is_there`. So every intrinsic here runs on a host that has it.
#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::sync::atomic::AtomicU64;

use super::{Run, Words, by_parts, features, for_lanes, operators, prefetch_after, run_at};
use crate::fault::Outcome;
use crate::step::{Step, Surroundings};
use crate::wave::{Row, Wave};

features!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt");

#[derive(Clone, Copy)]
pub(super) struct Avx2([__m256i; 4]);

macro_rules! each {
    ($($name:ident = $value:expr),* => $body:expr) => {
        // SAFETY: see the top of the file.
        unsafe {
            Avx2([
                { $(let $name = $value.0[0];)* $body },
                { $(let $name = $value.0[1];)* $body },
                { $(let $name = $value.0[2];)* $body },
                { $(let $name = $value.0[3];)* $body },
            ])
        }
    };
}

macro_rules! float {
    ($function:expr, $($word:expr),*) => { _mm256_castps_si256($function($(_mm256_castsi256_ps($word)),*)) };
}

operators! { Avx2:
    Add add |a, b| _mm256_add_epi32(a, b);
    Sub sub |a, b| _mm256_sub_epi32(a, b);
    Mul mul |a, b| _mm256_mullo_epi32(a, b);
    BitAnd bitand |a, b| _mm256_and_si256(a, b);
    BitOr bitor |a, b| _mm256_or_si256(a, b);
    BitXor bitxor |a, b| _mm256_xor_si256(a, b);
}

/// Rust has no atomic load of a vector, and a plain one must not race.
#[inline]
#[target_feature(enable = "avx2")]
fn load(memory: &[AtomicU64], start: usize) -> [__m256i; 2] {
    let (low, high);
    prefetch_after(memory, start);
    // SAFETY: the 64 bytes are in the slice. The host reads each aligned word of them whole.
    unsafe {
        asm!("vmovdqu {0}, [{2}]", "vmovdqu {1}, [{2} + 32]", out(ymm_reg) low, out(ymm_reg) high,
            in(reg) run_at(memory, start), options(nostack, readonly))
    };
    [low, high]
}

#[inline]
#[target_feature(enable = "avx2")]
fn store(memory: &[AtomicU64], start: usize, low: __m256i, high: __m256i) {
    // SAFETY: as above, and atomics may be written through a shared reference.
    unsafe {
        asm!("vmovdqu [{2}], {0}", "vmovdqu [{2} + 32], {1}", in(ymm_reg) low, in(ymm_reg) high,
            in(reg) run_at(memory, start), options(nostack))
    };
}

/// The same words, of which the compiler then knows nothing.
#[inline]
#[target_feature(enable = "avx2")]
fn hidden(mut part: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {0} */", inout(ymm_reg) part, options(pure, nomem, nostack, preserves_flags)) };
    part
}

impl Words for Avx2 {
    fn step(action: impl Fn(&mut Wave, &mut Surroundings, &[Step]) -> Outcome + Send + 'static) -> Step {
        // SAFETY: see the top of the file, as for each block below.
        unsafe { compiled(action) }
    }

    #[inline(always)]
    fn all(word: u32) -> Avx2 {
        each!(=> _mm256_set1_epi32(word as i32))
    }

    #[inline(always)]
    fn of_runs([low, high]: [&Run; 2]) -> Avx2 {
        let [low, high] = [low.as_ptr().cast::<__m256i>(), high.as_ptr().cast()];
        unsafe {
            Avx2([
                low.read_unaligned(),
                low.add(1).read_unaligned(),
                high.read_unaligned(),
                high.add(1).read_unaligned(),
            ])
        }
    }

    #[inline(always)]
    fn row(self) -> Row {
        bytemuck::cast(self.0)
    }

    #[inline(always)]
    fn spread(bits: u32) -> Avx2 {
        let own = Avx2::of(&for_lanes!(|lane| 1 << lane));
        (Avx2::all(bits) & own).equal(own)
    }

    #[inline(always)]
    fn bits(self) -> u32 {
        let mut bits = 0;
        for part in 0..4 {
            bits |= (unsafe { _mm256_movemask_ps(_mm256_castsi256_ps(self.0[part])) } as u32) << (8 * part);
        }
        bits
    }

    #[inline(always)]
    fn has_any(self) -> bool {
        let [a, b, c, d] = self.0;
        unsafe { _mm256_movemask_epi8(_mm256_or_si256(_mm256_or_si256(a, b), _mm256_or_si256(c, d))) != 0 }
    }

    /// If it knew the old words, the compiler would make a masked store of this, which is slow on AMD's processors.
    #[inline(always)]
    fn over(self, old: Avx2, lanes: u32) -> Avx2 {
        let to_top = Avx2::of(&for_lanes!(|lane| 31 - lane));
        Avx2::all(lanes).shift_left(to_top).choose(self, each!(a = old => hidden(a)))
    }

    #[inline(always)]
    fn load_runs(memory: &[AtomicU64], [low, high]: [usize; 2]) -> Avx2 {
        let ([a, b], [c, d]) = unsafe { (load(memory, low), load(memory, high)) };
        Avx2([a, b, c, d])
    }

    #[inline(always)]
    fn store_runs(self, memory: &[AtomicU64], [low, high]: [usize; 2]) {
        unsafe {
            store(memory, low, self.0[0], self.0[1]);
            store(memory, high, self.0[2], self.0[3]);
        }
    }

    #[inline(always)]
    fn choose(self, set: Avx2, clear: Avx2) -> Avx2 {
        each!(mask = self, a = set, b = clear => float!(_mm256_blendv_ps, b, a, mask))
    }

    #[inline(always)]
    fn less(self, other: Avx2) -> Avx2 {
        (self ^ Avx2::all(1 << 31)).less_signed(other ^ Avx2::all(1 << 31))
    }

    by_parts! {
        shift_left |a, count| _mm256_sllv_epi32(a, _mm256_and_si256(count, _mm256_set1_epi32(31)));
        shift_right |a, count| _mm256_srlv_epi32(a, _mm256_and_si256(count, _mm256_set1_epi32(31)));
        shift_right_signed |a, count| _mm256_srav_epi32(a, _mm256_and_si256(count, _mm256_set1_epi32(31)));
        high_product |a, b| _mm256_blend_epi32::<0xaa>(
            _mm256_srli_epi64::<32>(_mm256_mul_epu32(a, b)),
            _mm256_mul_epu32(_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b)),
        );
        equal |a, b| _mm256_cmpeq_epi32(a, b);
        less_signed |a, b| _mm256_cmpgt_epi32(b, a);
        float_add |a, b| float!(_mm256_add_ps, a, b);
        float_multiply |a, b| float!(_mm256_mul_ps, a, b);
        float_fma |a, b, c| float!(_mm256_fmadd_ps, a, b, c);
        float_equal |a, b| float!(_mm256_cmp_ps::<_CMP_EQ_OQ>, a, b);
        float_less |a, b| float!(_mm256_cmp_ps::<_CMP_LT_OQ>, a, b);
        is_nan |a| float!(_mm256_cmp_ps::<_CMP_UNORD_Q>, a, a);
        float_of_signed |a| _mm256_castps_si256(_mm256_cvtepi32_ps(a));
        truncated |a| _mm256_cvttps_epi32(_mm256_castsi256_ps(a));
    }

    #[inline(always)]
    fn double_fma(a: [Avx2; 2], b: [Avx2; 2], c: [Avx2; 2]) -> [Avx2; 2] {
        macro_rules! half {
            ($join:ident) => {
                each!(a0 = a[0], a1 = a[1], b0 = b[0], b1 = b[1], c0 = c[0], c1 = c[1] => _mm256_castpd_si256(_mm256_fmadd_pd(
                    _mm256_castsi256_pd($join(a0, a1)),
                    _mm256_castsi256_pd($join(b0, b1)),
                    _mm256_castsi256_pd($join(c0, c1)),
                )))
            };
        }
        let (first, second) = (half!(_mm256_unpacklo_epi32), half!(_mm256_unpackhi_epi32));
        [
            each!(a = first, b = second => float!(_mm256_shuffle_ps::<0b10_00_10_00>, a, b)),
            each!(a = first, b = second => float!(_mm256_shuffle_ps::<0b11_01_11_01>, a, b)),
        ]
    }
}
