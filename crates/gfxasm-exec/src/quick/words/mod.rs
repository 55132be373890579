//! 32 lanes of a register as one value, in each kind of host's own vectors.
//!
//! The compiler's vectoriser gave up on the loops over lanes after small changes elsewhere, and they then ran three
//! times as long. So the short ways say which vector instructions they want.
//!
//! A closure that is passed to an iterator or to `map` is compiled without the host's features, and is then not inlined.
//! So code on these values loops over indices.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod plain;

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Sub};
use std::sync::atomic::AtomicU64;

use crate::fault::Outcome;
use crate::step::{Step, Surroundings};
use crate::wave::{Row, Wave};

/// Half a row.
pub(super) type Run = [u32; 16];

/// The operators wrap. A *mask* has all ones or 0 in each lane, and a shift takes the low five bits of its count.
pub(super) trait Words:
    Copy
    + 'static
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
{
    /// A step that is compiled for this host. `action` must be marked `#[inline(always)]`, and runs the later steps.
    fn step(action: impl Fn(&mut Wave, &mut Surroundings, &[Step]) -> Outcome + Send + 'static) -> Step;

    fn all(word: u32) -> Self;
    fn of_runs(runs: [&Run; 2]) -> Self;
    fn row(self) -> Row;
    /// The mask with a lane for each bit.
    fn spread(bits: u32) -> Self;
    /// Each lane's top bit.
    fn bits(self) -> u32;

    /// Two runs of 16 words, each from a byte of memory that is a multiple of 4. Other threads may store meanwhile.
    fn load_runs(memory: &[AtomicU64], starts: [usize; 2]) -> Self;
    fn store_runs(self, memory: &[AtomicU64], starts: [usize; 2]);

    fn shift_left(self, count: Self) -> Self;
    fn shift_right(self, count: Self) -> Self;
    fn shift_right_signed(self, count: Self) -> Self;
    fn high_product(self, other: Self) -> Self;
    fn equal(self, other: Self) -> Self;
    fn less_signed(self, other: Self) -> Self;
    fn less(self, other: Self) -> Self;

    fn float_add(self, other: Self) -> Self;
    fn float_multiply(self, other: Self) -> Self;
    fn float_fma(self, factor: Self, addend: Self) -> Self;
    fn float_equal(self, other: Self) -> Self;
    fn float_less(self, other: Self) -> Self;
    fn is_nan(self) -> Self;
    fn float_of_signed(self) -> Self;
    /// Any value, where the float does not fit in an `i32`.
    fn truncated(self) -> Self;
    /// On `f64`s, whose low words come first.
    fn double_fma(a: [Self; 2], b: [Self; 2], c: [Self; 2]) -> [Self; 2];

    #[inline(always)]
    fn of(row: &Row) -> Self {
        let runs = row.as_chunks().0;
        Self::of_runs([&runs[0], &runs[1]])
    }

    /// The first word in the first 16 lanes, and the second in the others.
    #[inline(always)]
    fn of_two(words: [u32; 2]) -> Self {
        Self::spread(0xffff).choose(Self::all(words[0]), Self::all(words[1]))
    }

    /// By this mask.
    #[inline(always)]
    fn choose(self, set: Self, clear: Self) -> Self {
        self & set | !self & clear
    }

    #[inline(always)]
    fn left_by(self, count: u32) -> Self {
        self.shift_left(Self::all(count))
    }

    #[inline(always)]
    fn right_by(self, count: u32) -> Self {
        self.shift_right(Self::all(count))
    }

    /// The mask of the lanes whose top bit is set.
    #[inline(always)]
    fn is_negative(self) -> Self {
        self.less_signed(Self::all(0))
    }

    /// Whether this mask has any lane.
    #[inline(always)]
    fn has_any(self) -> bool {
        self.bits() != 0
    }

    /// These words in the lanes that `lanes` has a bit for, and the old ones in the others.
    #[inline(always)]
    fn over(self, old: Self, lanes: u32) -> Self {
        Self::spread(lanes).choose(self, old)
    }

    /// Writes the lanes that `lanes` has a bit for.
    #[inline(always)]
    fn write(self, row: &mut Row, lanes: u32) {
        *row = if lanes == u32::MAX { self } else { self.over(Self::of(row), lanes) }.row();
    }
}

/// Work that is written once for every kind of host.
pub(super) trait Job {
    type Output;

    fn with<W: Words>(self) -> Self::Output;
}

/// Vector instructions that this host has. Nothing else can name the types that use them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Host(Kind);

#[derive(Clone, Copy, Debug)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Plain,
}

impl Host {
    /// From the widest down.
    pub fn all() -> impl Iterator<Item = Host> {
        #[cfg(target_arch = "x86_64")]
        let wide = [(Kind::Avx512, avx512::is_there()), (Kind::Avx2, avx2::is_there())];
        #[cfg(not(target_arch = "x86_64"))]
        let wide: [(Kind, bool); 0] = [];
        wide.into_iter().filter(|kind| kind.1).map(|kind| Host(kind.0)).chain([Host(Kind::Plain)])
    }

    pub(super) fn run<J: Job>(self, job: J) -> J::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => job.with::<avx512::Avx512>(),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => job.with::<avx2::Avx2>(),
            Kind::Plain => job.with::<plain::Plain>(),
        }
    }

    /// Runs a job that is compiled for only one kind of host, to keep the build short. It comes back on any other.
    pub(super) fn run_commonly<J: Job>(job: J) -> Result<J::Output, J> {
        #[cfg(target_arch = "x86_64")]
        return if avx2::is_there() { Ok(job.with::<avx2::Avx2>()) } else { Err(job) };
        #[cfg(not(target_arch = "x86_64"))]
        Ok(job.with::<plain::Plain>())
    }

    /// A step whose loops the compiler may vectorise for this host. `action` must be marked `#[inline(always)]`.
    pub fn vectorised(self, action: impl Fn(&mut Wave) + Send + 'static) -> Step {
        struct Compile<F>(F);
        impl<F: Fn(&mut Wave) + Send + 'static> Job for Compile<F> {
            type Output = Step;

            fn with<W: Words>(self) -> Step {
                W::step(
                    #[inline(always)]
                    move |wave, around, rest| {
                        self.0(wave);
                        crate::step::run(wave, around, rest)
                    },
                )
            }
        }
        self.run(Compile(action))
    }
}

/// A constant row, with a word for each lane's number.
macro_rules! for_lanes {
    (|$lane:ident| $word:expr) => {
        const {
            let (mut row, mut $lane) = ([0u32; 32], 0u32);
            while $lane < 32 {
                (row[$lane as usize], $lane) = ($word, $lane + 1);
            }
            row
        }
    };
}

pub(super) use for_lanes;

/// The operators of a type that has the macro `each!`.
macro_rules! operators {
    ($name:ident: $($operator:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {
        $(impl std::ops::$operator for $name {
            type Output = $name;

            #[inline(always)]
            fn $method(self, other: $name) -> $name {
                each!($a = self, $b = other => $body)
            }
        })*

        impl std::ops::Not for $name {
            type Output = $name;

            #[inline(always)]
            fn not(self) -> $name {
                self ^ $name::all(u32::MAX)
            }
        }
    };
}

/// Methods of [`Words`] that work on each part apart.
macro_rules! by_parts {
    ($($method:ident |$a:ident $(, $other:ident)*| $body:expr;)*) => {
        $(#[inline(always)]
        fn $method(self $(, $other: Self)*) -> Self {
            each!($a = self $(, $other = $other)* => $body)
        })*
    };
}

/// `is_there`, and the body of [`Words::step`].
#[cfg(target_arch = "x86_64")]
macro_rules! features {
    ($($feature:tt)*) => {
        pub(super) fn is_there() -> bool {
            $(is_x86_feature_detected!($feature))&&*
        }

        /// A closure gets the features of the function that it is written in.
        $(#[target_feature(enable = $feature)])*
        fn compiled(action: impl Fn(&mut Wave, &mut Surroundings, &[Step]) -> Outcome + Send + 'static) -> Step {
            Step(Box::new(move |wave, around, rest| action(wave, around, rest)))
        }
    };
}

#[cfg(target_arch = "x86_64")]
use features;
use {by_parts, operators};

/// The next wave or the next pass most often wants the bytes that follow, and its steps are too far off for the host to
/// start on them by itself.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_after(memory: &[AtomicU64], start: usize) {
    memory.get(start / 8 + 32).into_iter().for_each(gfxasm_support::memory::prefetch);
}

/// The address of a run of 16 words in memory.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn run_at(memory: &[AtomicU64], start: usize) -> *mut u8 {
    memory[start / 8..(start + 64).div_ceil(8)].as_ptr().cast::<u8>().cast_mut().wrapping_add(start % 8)
}
