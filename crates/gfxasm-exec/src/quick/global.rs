//! The short way of loads and stores whose lanes all lie in one allocation.

use std::sync::atomic::Ordering::Acquire;

use gfxasm_isa::Feature;

use super::host::bits_of;
use super::rows::{all_if, departures, merge, spread};
use super::vector::{joined, split};
use crate::memory::access::Piece;
use crate::memory::address::{Address, LanePart, Space};
use crate::memory::buffer::{Descriptor, Range};
use crate::memory::{Allocation, Memory};
use crate::step::Surroundings;
use crate::wave::{Row, Wave, lanes_of};

/// A row's accesses. Each lane is at `origin` plus its own part times the scale.
struct Accesses {
    origin: u64,
    own: Row,
    scale: u32,
    /// The active lanes, but for those outside a buffer's range.
    lanes: u32,
}

impl Accesses {
    #[inline(always)]
    fn of(address: &Address, size: u32, wave: &Wave, row: usize, exec: u32) -> Option<Accesses> {
        let row_of = |register: u16| &wave.vectors[usize::from(register)].0[row];
        let (scalar, mut own) = (address.scalar_part(wave), [0; 32]);
        let base = scalar.wrapping_add_signed(address.offset);
        match (address.space, address.lane_part) {
            (Space::Buffer { descriptor, .. }, LanePart::Narrow { register, .. }) => {
                let buffer = Descriptor::read(wave, descriptor, address.processor, false);
                let Range::Bytes { counts_scalar_offset, within_stride: false, .. } = buffer.range else { return None };
                let offset =
                    u32::try_from(address.offset).ok().filter(|_| buffer.swizzle.is_none() && !buffer.adds_lane)?;
                let room = buffer.records.saturating_sub(if counts_scalar_offset { scalar } else { 0 });
                let (room, wraps) = (room.min(u32::MAX.into()) as u32, !address.processor.has(Feature::Gfx1250));
                let (given, mut inside, mut is_split) = (row_of(register), [0; 32], false);
                for lane in 0..32 {
                    own[lane] = given[lane].wrapping_add(offset);
                    let (starts, ends) = (own[lane] < room, own[lane].wrapping_add(size) <= room);
                    is_split |= (starts != ends) | (own[lane] > u32::MAX - 16) | !wraps & (own[lane] < offset);
                    inside[lane] = all_if(ends);
                }
                let lanes = exec & bits_of(&inside);
                (!is_split && lanes != 0).then(|| Accesses {
                    origin: buffer.base.wrapping_add(scalar),
                    own,
                    scale: 1,
                    lanes,
                })
            }
            (Space::Buffer { .. }, _) => None,
            (_, LanePart::Wide(register)) => {
                let (high, active) = (row_of(register + 1), spread(exec));
                let first = high[exec.trailing_zeros() as usize % 32];
                let unlike = (0..32).fold(0, |unlike, lane| unlike | (high[lane] ^ first) & active[lane]);
                let origin = base.wrapping_add(joined(0, first));
                (unlike == 0).then(|| Accesses { origin, own: *row_of(register), scale: 1, lanes: exec })
            }
            (_, LanePart::Narrow { register, is_signed, scale }) => {
                // Flipping the sign bit adds 2^31 to a signed word, which the origin takes back.
                let (given, sign) = (row_of(register), if is_signed { 1 << 31 } else { 0 });
                (0..32).for_each(|lane| own[lane] = given[lane] ^ sign);
                Some(Accesses {
                    origin: base.wrapping_sub(u64::from(sign) * u64::from(scale)),
                    own,
                    scale,
                    lanes: exec,
                })
            }
            _ => None,
        }
    }

    /// The allocation that holds all accesses, if they are aligned. Afterwards the origin is an offset in it, and a lane
    /// that takes no part has the place of one that does.
    #[inline(always)]
    fn locate<'a>(&mut self, size: u32, memory: &'a Memory, writes: bool) -> Option<&'a Allocation> {
        if self.lanes != u32::MAX {
            let other = self.own[self.lanes.trailing_zeros() as usize % 32];
            merge(&mut self.own, &[other; 32], !self.lanes);
        }
        let (mut lowest, mut highest, mut bits) = (u32::MAX, 0, 0);
        for own in self.own {
            (lowest, highest, bits) = (lowest.min(own), highest.max(own), bits | own.wrapping_mul(self.scale));
        }
        let allocation = memory.before(self.place(lowest))?;
        let allowed = if writes { allocation.writable.clone() } else { 0..allocation.size };
        self.origin = self.origin.wrapping_sub(allocation.address);
        let (first, span) = (self.place(lowest), u64::from(highest - lowest) * u64::from(self.scale));
        let is_aligned = (bits | self.origin as u32) & (size.min(4) - 1) == 0;
        let fits = first >= allowed.start && first.checked_add(span + u64::from(size))? <= allowed.end;
        (is_aligned && fits).then_some(allocation)
    }

    #[inline(always)]
    fn place(&self, own: u32) -> u64 {
        self.origin.wrapping_add(u64::from(own) * u64::from(self.scale))
    }

    /// Where each eight lanes start, if they move eight words in a row.
    #[inline(always)]
    fn runs(&self, size: u32) -> Option<[u64; 4]> {
        let firsts = [0, 8, 16, 24].map(|lane| self.own[lane]);
        let is_plain = size == 4 && self.scale == 1 && self.lanes == u32::MAX;
        (is_plain && departures(&self.own, [4]) == [0] && firsts.iter().all(|&first| first < u32::MAX - 32))
            .then(|| firsts.map(|first| self.place(first)))
    }
}

#[inline(always)]
pub(super) fn load(address: &Address, piece: &Piece, wave: &mut Wave, memory: &Memory, row: usize, exec: u32) -> bool {
    let Some(mut accesses) = Accesses::of(address, piece.size, wave, row, exec) else { return false };
    let Some(allocation) = accesses.locate(piece.size, memory, false) else { return false };
    let (words, spare) = (&allocation.words[..], 32 - 8 * piece.size.min(4));
    if let Some(starts) = accesses.runs(piece.size) {
        let parts = wave.vectors[usize::from(piece.register)].0[row].as_chunks_mut::<8>().0;
        for (part, start) in parts.iter_mut().zip(starts) {
            let (pairs, words) = (part.as_chunks_mut::<2>().0, &words[(start / 8) as usize..]);
            if start % 8 == 0 {
                pairs.iter_mut().zip(&words[..4]).for_each(|(pair, word)| *pair = split(word.load(Acquire)));
            } else {
                let words: [u64; 5] = std::array::from_fn(|at| words[..5][at].load(Acquire));
                (0..4).for_each(|at| pairs[at] = split(words[at] >> 32 | words[at + 1] << 32));
            }
        }
        return true;
    }
    for word in 0..piece.size.div_ceil(4) {
        let mut values = [0; 32];
        for lane in 0..32 {
            let offset = accesses.place(accesses.own[lane]) + 4 * u64::from(word);
            values[lane] = (words[(offset / 8) as usize].load(Acquire) >> (8 * (offset % 8))) as u32;
        }
        if spare > 0 || accesses.lanes != exec {
            let (kept, inside) = (if piece.is_signed { u32::MAX } else { u32::MAX >> spare }, spread(accesses.lanes));
            for lane in 0..32 {
                values[lane] = ((values[lane] << spare) as i32 >> spare) as u32 & kept & inside[lane];
            }
        }
        merge(&mut wave.vectors[usize::from(piece.register) + word as usize].0[row], &values, exec);
    }
    true
}

#[inline(always)]
pub(super) fn store(
    address: &Address,
    piece: &Piece,
    wave: &Wave,
    around: &Surroundings,
    row: usize,
    exec: u32,
) -> bool {
    let Some(mut accesses) = Accesses::of(address, piece.size, wave, row, exec) else { return false };
    let Some(allocation) = accesses.locate(piece.size, around.memory, true) else { return false };
    let data = &wave.vectors[usize::from(piece.register)..];
    if let Some(starts) = accesses.runs(piece.size).filter(|starts| starts.iter().all(|start| start % 8 == 0)) {
        for (at, &[low, high]) in data[0].0[row].as_chunks().0.iter().enumerate() {
            allocation.store(starts[at / 4] + 8 * (at as u64 % 4), 8, joined(low, high), around.is_shared);
        }
        return true;
    }
    for lane in lanes_of(accesses.lanes.into()).map(|lane| lane % 32) {
        let (mut offset, mut word) = (accesses.place(accesses.own[lane]), 0);
        while 4 * word < piece.size {
            let value = |word: u32| data[word as usize].0[row][lane];
            if offset.is_multiple_of(8) && piece.size - 4 * word >= 8 {
                allocation.store(offset, 8, joined(value(word), value(word + 1)), around.is_shared);
                (offset, word) = (offset + 8, word + 2);
            } else {
                allocation.store(offset, piece.size.min(4), value(word).into(), around.is_shared);
                (offset, word) = (offset + 4, word + 1);
            }
        }
    }
    true
}
