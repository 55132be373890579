//! The step that the short ways of vector arithmetic share: one function of words, on 32 lanes. A wave of 64 takes a
//! step for each half.

use std::sync::Arc;

use super::words::Words;
use crate::fault::Outcome;
use crate::step::{Step, Surroundings, go_on, run};
use crate::wave::arithmetic::Arithmetic;
use crate::wave::operand::Origin;
use crate::wave::{Wave, slot};

/// One word of a source.
#[derive(Clone, Copy)]
pub(super) struct Word {
    /// Among all rows of the wave's registers. Every wave has fewer than `UNIFORM`, so one test serves for both.
    row: u16,
    slot: u8,
    constant: u32,
}

const UNIFORM: u16 = u16::MAX;

impl Word {
    pub fn new(origin: Origin, row: u8) -> Option<Word> {
        let uniform = Word { row: UNIFORM, slot: slot::ZERO, constant: 0 };
        match origin {
            Origin::Vector(register) => Some(Word { row: 2 * register + u16::from(row), ..uniform }),
            Origin::Scalar(slot) => Some(Word { slot, ..uniform }),
            Origin::Constant(bits) => Some(Word { constant: bits as u32, ..uniform }),
            Origin::IsZero(_) => None,
        }
    }

    #[inline(always)]
    fn read<W: Words>(&self, wave: &Wave) -> W {
        match wave.all_rows().get(usize::from(self.row)) {
            Some(row) => W::of(row),
            None => W::all(wave.scalar(self.slot) | self.constant),
        }
    }
}

/// What a function's flag is for.
pub(super) mod flag {
    pub const UNUSED: u8 = 0;
    /// It is the mask that the instruction writes.
    pub const MASK: u8 = 1;
    /// It has the lanes in which the host's result may not be the hardware's. The general way computes those.
    pub const DOUBT: u8 = 2;
}

/// 32 lanes of an instruction that reads `I` words in each lane and writes `O`.
#[derive(Clone, Copy)]
pub(super) struct Lanes<const I: usize, const O: usize> {
    pub words: [Word; I],
    /// Rows, as a word's are.
    pub results: [u16; O],
    /// The slots of these lanes' part of EXEC and of the masks.
    pub exec: u8,
    pub mask_source: u8,
    pub mask_results: [u8; 2],
}

impl<const I: usize, const O: usize> Lanes<I, O> {
    /// `function` is given the words and the mask that is read.
    #[allow(clippy::needless_range_loop, reason = "see `words`")]
    pub fn step<W: Words, const FLAG: u8>(
        self,
        general: &Arc<Arithmetic>,
        function: impl Fn([W; I], W) -> ([W; O], W) + Send + 'static,
    ) -> Step {
        let general = general.clone();
        W::step(
            #[inline(always)]
            move |wave, around, rest| {
                let (exec, mut sources) = (wave.scalar(self.exec), [W::all(0); I]);
                for index in 0..I {
                    sources[index] = self.words[index].read(wave);
                }
                let (values, flags) = function(sources, W::spread(wave.scalar(self.mask_source)));
                let has_flags = FLAG == flag::MASK || FLAG == flag::DOUBT && flags.has_any();
                let flags = if has_flags { flags.bits() & exec } else { 0 };
                if FLAG == flag::DOUBT && flags != 0 {
                    for index in 0..O {
                        self.write(index, values[index], exec & !flags, wave);
                    }
                    return settle(&general, wave, around, rest, u64::from(flags) << (32 * (self.exec % 2)));
                }
                for index in 0..O {
                    self.write(index, values[index], exec, wave);
                }
                if FLAG == flag::MASK {
                    wave.set_scalar(self.mask_results[0], flags);
                    wave.set_scalar(self.mask_results[1], flags);
                }
                run(wave, around, rest)
            },
        )
    }

    /// The row is always there. A panic for the other case would give every step a frame on the stack.
    #[inline(always)]
    fn write<W: Words>(&self, index: usize, values: W, lanes: u32, wave: &mut Wave) {
        if let Some(row) = wave.all_rows_mut().get_mut(usize::from(self.results[index])) {
            values.write(row, lanes);
        }
    }
}

#[cold]
#[inline(never)]
fn settle(general: &Arithmetic, wave: &mut Wave, around: &mut Surroundings, rest: &[Step], lanes: u64) -> Outcome {
    go_on(general.run(wave, lanes), wave, around, rest)
}
