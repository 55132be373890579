//! Words on any host, one lane at a time.

use std::array::from_fn;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::{Run, Words, by_parts, operators};
use crate::fault::Outcome;
use crate::step::{Step, Surroundings};
use crate::wave::{Row, Wave};

#[derive(Clone, Copy)]
pub(super) struct Plain(Row);

/// One copy of each loop serves every step, which keeps the build short.
#[inline(never)]
fn lanes(each: impl Fn(usize) -> u32) -> Plain {
    Plain(from_fn(each))
}

macro_rules! each {
    ($($name:ident = $value:expr),* => $body:expr) => {
        lanes(|lane| { $(let $name = $value.0[lane];)* $body })
    };
}

fn mask(holds: bool) -> u32 {
    0u32.wrapping_sub(holds.into())
}

fn float(word: u32) -> f32 {
    f32::from_bits(word)
}

operators! { Plain:
    Add add |a, b| a.wrapping_add(b);
    Sub sub |a, b| a.wrapping_sub(b);
    Mul mul |a, b| a.wrapping_mul(b);
    BitAnd bitand |a, b| a & b;
    BitOr bitor |a, b| a | b;
    BitXor bitxor |a, b| a ^ b;
}

impl Words for Plain {
    fn step(action: impl Fn(&mut Wave, &mut Surroundings, &[Step]) -> Outcome + Send + 'static) -> Step {
        Step(Box::new(action))
    }

    fn all(word: u32) -> Plain {
        Plain([word; 32])
    }

    fn of_runs(runs: [&Run; 2]) -> Plain {
        Plain(bytemuck::cast([*runs[0], *runs[1]]))
    }

    fn row(self) -> Row {
        self.0
    }

    fn spread(bits: u32) -> Plain {
        lanes(|lane| mask(bits & 1 << lane != 0))
    }

    #[inline(never)]
    fn bits(self) -> u32 {
        (0..32).fold(0, |bits, lane| bits | self.0[lane] >> 31 << lane)
    }

    fn load_runs(memory: &[AtomicU64], starts: [usize; 2]) -> Plain {
        lanes(|lane| {
            let byte = starts[lane / 16] + 4 * (lane % 16);
            (memory[byte / 8].load(Acquire) >> (8 * (byte % 8))) as u32
        })
    }

    fn store_runs(self, memory: &[AtomicU64], starts: [usize; 2]) {
        for (lane, word) in self.0.into_iter().enumerate() {
            let byte = starts[lane / 16] + 4 * (lane % 16);
            let merged =
                |old: u64| Some(old & !(0xffff_ffff << (8 * (byte % 8))) | u64::from(word) << (8 * (byte % 8)));
            _ = memory[byte / 8].fetch_update(AcqRel, Acquire, merged);
        }
    }

    by_parts! {
        choose |by, set, clear| by & set | !by & clear;
        shift_left |a, count| a.wrapping_shl(count);
        shift_right |a, count| a.wrapping_shr(count);
        shift_right_signed |a, count| (a as i32).wrapping_shr(count) as u32;
        high_product |a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32;
        equal |a, b| mask(a == b);
        less_signed |a, b| mask((a as i32) < b as i32);
        less |a, b| mask(a < b);
        float_add |a, b| (float(a) + float(b)).to_bits();
        float_multiply |a, b| (float(a) * float(b)).to_bits();
        float_fma |a, b, c| float(a).mul_add(float(b), float(c)).to_bits();
        float_equal |a, b| mask(float(a) == float(b));
        float_less |a, b| mask(float(a) < float(b));
        is_nan |a| mask(float(a).is_nan());
        float_of_signed |a| (a as i32 as f32).to_bits();
        truncated |a| float(a) as i32 as u32;
    }

    fn double_fma(a: [Plain; 2], b: [Plain; 2], c: [Plain; 2]) -> [Plain; 2] {
        let results: [u64; 32] = from_fn(|lane| {
            let [a, b, c] =
                [&a, &b, &c].map(|[low, high]| f64::from_bits(u64::from(low.0[lane]) | u64::from(high.0[lane]) << 32));
            a.mul_add(b, c).to_bits()
        });
        [0, 32].map(|first| lanes(|lane| (results[lane] >> first) as u32))
    }
}
