//! Words in AVX-512.
// Only `Host` names this type, and only where `is_there`. So every intrinsic here runs on a host that has it.
#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::sync::atomic::AtomicU64;

use super::{Run, Words, by_parts, features, operators, prefetch_after, run_at};
use crate::fault::Outcome;
use crate::step::{Step, Surroundings};
use crate::wave::{Row, Wave};

features!("avx512f" "avx512vl" "avx512bw" "avx512dq" "bmi1" "bmi2" "lzcnt" "popcnt");

#[derive(Clone, Copy)]
pub(super) struct Avx512([__m512i; 2]);

macro_rules! each {
    ($($name:ident = $value:expr),* => $body:expr) => {
        // SAFETY: see the top of the file.
        unsafe { Avx512([{ $(let $name = $value.0[0];)* $body }, { $(let $name = $value.0[1];)* $body }]) }
    };
}

/// An operation on floats, and one that gives a mask.
macro_rules! float {
    (if $function:expr, $($word:expr),*) => { _mm512_movm_epi32($function($(_mm512_castsi512_ps($word)),*)) };
    ($function:expr, $($word:expr),*) => { _mm512_castps_si512($function($(_mm512_castsi512_ps($word)),*)) };
}

operators! { Avx512:
    Add add |a, b| _mm512_add_epi32(a, b);
    Sub sub |a, b| _mm512_sub_epi32(a, b);
    Mul mul |a, b| _mm512_mullo_epi32(a, b);
    BitAnd bitand |a, b| _mm512_and_epi32(a, b);
    BitOr bitor |a, b| _mm512_or_epi32(a, b);
    BitXor bitxor |a, b| _mm512_xor_epi32(a, b);
}

/// Rust has no atomic load of a vector, and a plain one must not race.
#[inline]
#[target_feature(enable = "avx512f")]
fn load(memory: &[AtomicU64], start: usize) -> __m512i {
    let words;
    prefetch_after(memory, start);
    // SAFETY: the 64 bytes are in the slice. The host reads each aligned word of them whole.
    unsafe {
        asm!("vmovdqu64 {}, [{}]", out(zmm_reg) words, in(reg) run_at(memory, start), options(nostack, readonly))
    };
    words
}

#[inline]
#[target_feature(enable = "avx512f")]
fn store(memory: &[AtomicU64], start: usize, words: __m512i) {
    // SAFETY: as above, and atomics may be written through a shared reference.
    unsafe { asm!("vmovdqu64 [{}], {}", in(reg) run_at(memory, start), in(zmm_reg) words, options(nostack)) };
}

impl Words for Avx512 {
    fn step(action: impl Fn(&mut Wave, &mut Surroundings, &[Step]) -> Outcome + Send + 'static) -> Step {
        // SAFETY: see the top of the file, as for each block below.
        unsafe { compiled(action) }
    }

    #[inline(always)]
    fn all(word: u32) -> Avx512 {
        each!(=> _mm512_set1_epi32(word as i32))
    }

    #[inline(always)]
    fn of_runs([low, high]: [&Run; 2]) -> Avx512 {
        unsafe { Avx512([_mm512_loadu_epi32(low.as_ptr().cast()), _mm512_loadu_epi32(high.as_ptr().cast())]) }
    }

    #[inline(always)]
    fn row(self) -> Row {
        unsafe { std::mem::transmute(self.0) }
    }

    #[inline(always)]
    fn spread(bits: u32) -> Avx512 {
        unsafe { Avx512([_mm512_movm_epi32(bits as u16), _mm512_movm_epi32((bits >> 16) as u16)]) }
    }

    #[inline(always)]
    fn bits(self) -> u32 {
        unsafe { u32::from(_mm512_movepi32_mask(self.0[0])) | u32::from(_mm512_movepi32_mask(self.0[1])) << 16 }
    }

    #[inline(always)]
    fn load_runs(memory: &[AtomicU64], [low, high]: [usize; 2]) -> Avx512 {
        unsafe { Avx512([load(memory, low), load(memory, high)]) }
    }

    #[inline(always)]
    fn store_runs(self, memory: &[AtomicU64], [low, high]: [usize; 2]) {
        unsafe {
            store(memory, low, self.0[0]);
            store(memory, high, self.0[1]);
        }
    }

    #[inline(always)]
    fn choose(self, set: Avx512, clear: Avx512) -> Avx512 {
        each!(mask = self, a = set, b = clear => _mm512_mask_blend_epi32(_mm512_movepi32_mask(mask), b, a))
    }

    by_parts! {
        shift_left |a, count| _mm512_sllv_epi32(a, _mm512_and_epi32(count, _mm512_set1_epi32(31)));
        shift_right |a, count| _mm512_srlv_epi32(a, _mm512_and_epi32(count, _mm512_set1_epi32(31)));
        shift_right_signed |a, count| _mm512_srav_epi32(a, _mm512_and_epi32(count, _mm512_set1_epi32(31)));
        high_product |a, b| _mm512_mask_blend_epi32(
            0xaaaa,
            _mm512_srli_epi64::<32>(_mm512_mul_epu32(a, b)),
            _mm512_mul_epu32(_mm512_srli_epi64::<32>(a), _mm512_srli_epi64::<32>(b)),
        );
        equal |a, b| _mm512_movm_epi32(_mm512_cmpeq_epi32_mask(a, b));
        less_signed |a, b| _mm512_movm_epi32(_mm512_cmplt_epi32_mask(a, b));
        less |a, b| _mm512_movm_epi32(_mm512_cmplt_epu32_mask(a, b));
        float_add |a, b| float!(_mm512_add_ps, a, b);
        float_multiply |a, b| float!(_mm512_mul_ps, a, b);
        float_fma |a, b, c| float!(_mm512_fmadd_ps, a, b, c);
        float_equal |a, b| float!(if _mm512_cmp_ps_mask::<_CMP_EQ_OQ>, a, b);
        float_less |a, b| float!(if _mm512_cmp_ps_mask::<_CMP_LT_OQ>, a, b);
        is_nan |a| float!(if _mm512_cmp_ps_mask::<_CMP_UNORD_Q>, a, a);
        float_of_signed |a| _mm512_castps_si512(_mm512_cvtepi32_ps(a));
        truncated |a| _mm512_cvttps_epi32(_mm512_castsi512_ps(a));
    }

    #[inline(always)]
    fn double_fma(a: [Avx512; 2], b: [Avx512; 2], c: [Avx512; 2]) -> [Avx512; 2] {
        macro_rules! half {
            ($join:ident) => {
                each!(a0 = a[0], a1 = a[1], b0 = b[0], b1 = b[1], c0 = c[0], c1 = c[1] => _mm512_castpd_si512(_mm512_fmadd_pd(
                    _mm512_castsi512_pd($join(a0, a1)),
                    _mm512_castsi512_pd($join(b0, b1)),
                    _mm512_castsi512_pd($join(c0, c1)),
                )))
            };
        }
        let (first, second) = (half!(_mm512_unpacklo_epi32), half!(_mm512_unpackhi_epi32));
        [
            each!(a = first, b = second => float!(_mm512_shuffle_ps::<0b10_00_10_00>, a, b)),
            each!(a = first, b = second => float!(_mm512_shuffle_ps::<0b11_01_11_01>, a, b)),
        ]
    }
}
