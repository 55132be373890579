//! What the host offers: vector instructions, and floating-point settings that must not matter.
#![allow(unsafe_code)]

use crate::fault::Outcome;
use crate::step::{Step, Surroundings, go_on};
use crate::wave::{Register, Row, Wave};

/// A step that is compiled for the widest vectors of the host. `action` must be marked `#[inline(always)]`.
pub(crate) fn vectorised(action: impl Fn(&mut Wave, &mut Surroundings) -> Outcome + Send + 'static) -> Step {
    chained(
        #[inline(always)]
        move |wave, around, rest| go_on(action(wave, around), wave, around, rest),
    )
}

/// As [`vectorised`], for an action that runs the following steps itself.
///
/// The choice is made once, here. The crates that do this make it on every call, and a step takes only a few cycles.
pub(super) fn chained(action: impl Fn(&mut Wave, &mut Surroundings, &[Step]) -> Outcome + Send + 'static) -> Step {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! with_features {
            ($($feature:tt)*) => {
                if $(is_x86_feature_detected!($feature))&&* {
                    // A closure gets the features of the function that it is written in.
                    $(#[target_feature(enable = $feature)])*
                    fn compiled(
                        action: impl Fn(&mut Wave, &mut Surroundings, &[Step]) -> Outcome + Send + 'static,
                    ) -> Step {
                        Step(Box::new(move |wave, around, rest| action(wave, around, rest)))
                    }
                    // SAFETY: the host has just been seen to have these features.
                    return unsafe { compiled(action) };
                }
            };
        }
        with_features!("avx512f" "avx512vl" "avx512bw" "avx512dq" "bmi1" "bmi2" "lzcnt" "popcnt");
        with_features!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt");
    }
    Step(Box::new(action))
}

/// The rows of all registers, so that a step finds one with a single index.
#[inline(always)]
pub(super) fn rows_of(registers: &mut [Register]) -> &mut [Row] {
    // SAFETY: a register is two rows and nothing else.
    unsafe { std::slice::from_raw_parts_mut(registers.as_mut_ptr().cast(), 2 * registers.len()) }
}

/// A bit for each word, which is all ones or 0. The compiler does not find these instructions by itself.
#[inline(always)]
pub(super) fn bits_of(words: &Row) -> u32 {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m128i, _mm_movemask_epi8, _mm_packs_epi16, _mm_packs_epi32};
        let [low, high]: [[__m128i; 4]; 2] = bytemuck::cast(*words);
        // SAFETY: every x86-64 has SSE2.
        let half = |[a, b, c, d]: [__m128i; 4]| unsafe {
            _mm_movemask_epi8(_mm_packs_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d))) as u32
        };
        half(low) | half(high) << 16
    }
    #[cfg(not(target_arch = "x86_64"))]
    (0..32).fold(0, |bits, lane| bits | words[lane] & 1 << lane)
}

/// Runs `work` with the host rounding to nearest and keeping denormals. A program that was built for fast arithmetic
/// has other settings, and can call this library.
pub(crate) fn with_standard_floats<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            exchange_float_settings(self.0);
        }
    }
    let _restore = Restore(exchange_float_settings(if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 }));
    std::hint::black_box(work)()
}

pub(crate) fn exchange_float_settings(new: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both read and write only the control register and these two variables. Inside the work, the settings are
    // those that Rust assumes.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) new, options(nostack));
    }
    old
}
