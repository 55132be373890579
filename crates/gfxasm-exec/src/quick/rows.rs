//! The loop that the short ways of vector arithmetic share: one function of words, on 32 lanes. A wave of 64 takes a
//! step for each half.

use std::array::from_fn;
use std::sync::Arc;

use super::host::{bits_of, chained, rows_of};
use crate::fault::Outcome;
use crate::step::{Step, Surroundings, go_on, run};
use crate::wave::arithmetic::Arithmetic;
use crate::wave::operand::Origin;
use crate::wave::{Row, Wave, slot, spare};

/// For each byte of a mask, its eight lanes as all ones or 0.
static SPREAD_BYTES: [[u32; 8]; 256] = {
    let (mut all, mut at) = ([[0; 8]; 256], 0);
    while at < 256 * 8 {
        all[at / 8][at % 8] = all_if((at / 8) >> (at % 8) & 1 != 0);
        at += 1;
    }
    all
};

/// Each lane's bit as a whole word. A table is quicker than shifts, and keeps the compiler from making masked stores,
/// which are very slow on some hosts.
#[inline(always)]
pub(super) fn spread(mask: u32) -> Row {
    bytemuck::cast(mask.to_le_bytes().map(|byte| SPREAD_BYTES[usize::from(byte)]))
}

/// Writes the lanes that `mask` has.
#[inline(always)]
pub(super) fn merge(row: &mut Row, values: &Row, mask: u32) {
    if mask == u32::MAX {
        *row = *values;
    } else {
        let written = spread(mask);
        (0..32).for_each(|lane| row[lane] ^= (row[lane] ^ values[lane]) & written[lane]);
    }
}

#[inline(always)]
pub(super) const fn all_if(holds: bool) -> u32 {
    0u32.wrapping_sub(holds as u32)
}

/// For each stride, 0 if each eight lanes step by it from their first.
#[inline(always)]
pub(super) fn departures<const N: usize>(addresses: &Row, strides: [u32; N]) -> [u32; N] {
    // Where the compiler knows that both are one row, it compares them lane by lane.
    let firsts = std::hint::black_box(addresses);
    let mut distances = [0; 32];
    for part in 0..4 {
        let first = firsts[8 * part];
        (8 * part..8 * part + 8).for_each(|lane| distances[lane] = addresses[lane].wrapping_sub(first));
    }
    let mut found = [0; N];
    for index in 0..N {
        (0..32).for_each(|lane| found[index] |= distances[lane] ^ (lane as u32 % 8 * strides[index]));
    }
    found
}

/// One word of a source.
#[derive(Clone, Copy)]
pub(super) struct Word {
    /// Among all rows of the wave's registers.
    row: u16,
    /// A value that all lanes share is first spread over that row, which is a spare one.
    is_uniform: bool,
    slot: u8,
    constant: u32,
}

impl Word {
    /// `index` counts the instruction's words.
    pub fn new(origin: Origin, index: usize, row: u8) -> Option<Word> {
        let uniform =
            Word { row: 2 * (spare::UNIFORM + index as u16), is_uniform: true, slot: slot::ZERO, constant: 0 };
        match origin {
            Origin::Vector(register) => Some(Word { row: 2 * register + u16::from(row), is_uniform: false, ..uniform }),
            Origin::Scalar(slot) => Some(Word { slot, ..uniform }),
            Origin::Constant(bits) => Some(Word { constant: bits as u32, ..uniform }),
            Origin::IsZero(_) => None,
        }
    }
}

/// What a function's flag is for.
pub(super) mod flag {
    pub const UNUSED: u8 = 0;
    /// It is the lane's bit of a mask.
    pub const MASK: u8 = 1;
    /// It says that the host's result may not be the hardware's, so the general way must compute this lane.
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
    /// `function` is given the words and the lane's bit of the mask that is read.
    pub fn step<const FLAG: u8>(
        self,
        general: &Arc<Arithmetic>,
        function: impl Fn([u32; I], bool) -> ([u32; O], bool) + Send + 'static,
    ) -> Step {
        let general = general.clone();
        let has_uniform = self.words.iter().any(|word| word.is_uniform);
        chained(
            #[inline(always)]
            move |wave, around, rest| {
                let (exec, mask) = (wave.scalar(self.exec), spread(wave.scalar(self.mask_source)));
                let rows = rows_of(&mut wave.vectors);
                if has_uniform {
                    for word in self.words.iter().filter(|word| word.is_uniform) {
                        rows[usize::from(word.row)] = [wave.scalars[usize::from(word.slot)] | word.constant; 32];
                    }
                }
                let mut sources = [&mask; I];
                for (source, word) in sources.iter_mut().zip(&self.words) {
                    *source = &rows[usize::from(word.row)];
                }
                let (mut values, mut flags, mut any_flag) = ([[0; 32]; O], [0; 32], false);
                for lane in 0..32 {
                    let (words, flag) = function(from_fn(|index| sources[index][lane]), (mask[lane] as i32) < 0);
                    (0..O).for_each(|index| values[index][lane] = words[index]);
                    (flags[lane], any_flag) = (all_if(flag), any_flag | flag);
                }
                let doubted = if FLAG == flag::DOUBT && any_flag { bits_of(&flags) & exec } else { 0 };
                for (row, values) in self.results.iter().zip(&values) {
                    merge(&mut rows[usize::from(*row)], values, exec & !doubted);
                }
                if FLAG == flag::MASK {
                    let bits = bits_of(&flags) & exec;
                    self.mask_results.iter().for_each(|&slot| wave.set_scalar(slot, bits));
                }
                if doubted != 0 {
                    return settle(&general, wave, around, rest, u64::from(doubted) << (32 * (self.exec % 2)));
                }
                run(wave, around, rest)
            },
        )
    }
}

#[cold]
#[inline(never)]
fn settle(general: &Arithmetic, wave: &mut Wave, around: &mut Surroundings, rest: &[Step], lanes: u64) -> Outcome {
    go_on(general.run(wave, lanes), wave, around, rest)
}
