//! The short way of loads and stores whose lanes all lie in one allocation.

use std::cell::Cell;
use std::sync::atomic::Ordering::Acquire;

use gfxasm_isa::Feature;

use super::memory::{follow_each_other, placing};
use super::words::Words;
use crate::memory::Allocation;
use crate::memory::access::Piece;
use crate::memory::address::{Address, LanePart, Space};
use crate::memory::buffer::{Descriptor, Range};
use crate::step::Surroundings;
use crate::wave::{Row, Wave, lanes_of};

pub(super) struct Global {
    address: Address,
    piece: Piece,
    /// The index of the allocation that it used last.
    hint: Cell<usize>,
}

/// A row's accesses. Each lane is at `origin` plus its own part times the scale.
#[derive(Clone, Copy)]
struct Accesses<W> {
    origin: u64,
    own: W,
    scale: u32,
    /// The active lanes, but for those outside a buffer's range.
    lanes: u32,
}

/// The same in one allocation, with offsets in that.
struct Scattered {
    origin: u64,
    own: Row,
    scale: u32,
    lanes: u32,
}

impl Scattered {
    #[inline(always)]
    fn offset(&self, lane: usize) -> u64 {
        self.origin.wrapping_add(u64::from(self.own[lane % 32]) * u64::from(self.scale))
    }
}

impl Global {
    pub fn new(address: Address, piece: Piece) -> Global {
        Global { address, piece, hint: Cell::new(0) }
    }

    #[inline(always)]
    fn accesses<W: Words>(&self, wave: &Wave, row: usize, exec: u32) -> Option<Accesses<W>> {
        let (address, row_of) = (&self.address, |register: u16| &wave.vectors[usize::from(register)].0[row]);
        let scalar = address.scalar_part(wave);
        let base = scalar.wrapping_add_signed(address.offset);
        match (address.space, address.lane_part) {
            (Space::Buffer { descriptor, .. }, LanePart::Narrow { register, .. }) => {
                let (start, room) = plain_buffer(address, descriptor, scalar, wave)?;
                let (given, offset, room) = (W::of(row_of(register)), W::all(address.offset as u32), W::all(room));
                let own = given + offset;
                let (starts, ends) = (own.less(room), !room.less(own + W::all(self.piece.size)));
                let is_split = (starts ^ ends) | W::all(u32::MAX - 16).less(own);
                let has_wrapped = address.processor.has(Feature::Gfx1250) && own.less(offset).bits() & exec != 0;
                let lanes = exec & ends.bits();
                (is_split.bits() & exec == 0 && !has_wrapped && lanes != 0).then_some(Accesses {
                    origin: start,
                    own,
                    scale: 1,
                    lanes,
                })
            }
            (Space::Buffer { .. }, _) => None,
            (_, LanePart::Wide(register)) => {
                let high = row_of(register + 1);
                let first = high[exec.trailing_zeros() as usize % 32];
                let (origin, own) = (base.wrapping_add(u64::from(first) << 32), W::of(row_of(register)));
                (W::of(high).equal(W::all(first)).bits() & exec == exec).then_some(Accesses {
                    origin,
                    own,
                    scale: 1,
                    lanes: exec,
                })
            }
            (_, LanePart::Narrow { register, is_signed, scale }) => {
                // Flipping the sign bit adds 2^31 to a signed word, which the origin takes back.
                let sign = u32::from(is_signed) << 31;
                let origin = base.wrapping_sub(u64::from(sign) * u64::from(scale));
                Some(Accesses { origin, own: W::of(row_of(register)) ^ W::all(sign), scale, lanes: exec })
            }
            _ => None,
        }
    }

    /// Where each 16 lanes start in their allocation, if they move 16 words in a row.
    #[inline(always)]
    fn runs<'a, W: Words>(
        &self,
        it: Accesses<W>,
        around: &Surroundings<'a>,
        writes: bool,
    ) -> Option<(&'a Allocation, [usize; 2])> {
        let own = it.own.row();
        let (firsts, is_plain) = ([own[0], own[16]], self.piece.size == 4 && it.scale == 1 && it.lanes == u32::MAX);
        if !is_plain
            || follow_each_other(it.own, W::of_two(firsts)) != u32::MAX
            || firsts[0].max(firsts[1]) > u32::MAX - 64
        {
            return None;
        }
        let allocation = around.memory.hinted(it.origin.wrapping_add(firsts[0].into()), &self.hint)?;
        let (origin, allowed) = (it.origin.wrapping_sub(allocation.address), allocation.allowed(writes));
        let (low, high) = (origin.wrapping_add(firsts[0].into()), origin.wrapping_add(firsts[1].into()));
        let fits =
            (low | high) % 4 == 0 && low.min(high) >= allowed.start && low.max(high) < allowed.end.saturating_sub(63);
        fits.then_some((allocation, [low as usize, high as usize]))
    }

    /// The allocation that holds all accesses, if they are aligned.
    #[inline(always)]
    fn scattered<'a, W: Words>(
        &self,
        it: Accesses<W>,
        around: &Surroundings<'a>,
        writes: bool,
    ) -> Option<(&'a Allocation, Scattered)> {
        let (own, size) = (it.own.row(), self.piece.size);
        let first = own[it.lanes.trailing_zeros() as usize % 32];
        let address = it.origin.wrapping_add(u64::from(first) * u64::from(it.scale));
        let allocation = around.memory.hinted(address, &self.hint)?;
        let (allowed, offset) = (allocation.allowed(writes), address - allocation.address);
        // How far the other lanes' parts may be from the first lane's. The scale is at most 16.
        let shift = it.scale.next_power_of_two().ilog2();
        let (below, above) = (offset.checked_sub(allowed.start)?, allowed.end.checked_sub(offset + u64::from(size))?);
        let lowest = u64::from(first).saturating_sub(below >> shift) as u32;
        let highest = (u64::from(first) + (above >> shift)).min(u32::MAX.into()) as u32;
        let origin = it.origin.wrapping_sub(allocation.address);
        let is_aligned =
            ((it.own * W::all(it.scale) + W::all(origin as u32)) & W::all(size.min(4) - 1)).equal(W::all(0));
        let is_right = is_aligned & !(it.own.less(W::all(lowest)) | W::all(highest).less(it.own));
        (is_right.bits() & it.lanes == it.lanes)
            .then_some((allocation, Scattered { origin, own, scale: it.scale, lanes: it.lanes }))
    }

    #[inline(always)]
    pub fn load<W: Words>(&self, wave: &mut Wave, around: &Surroundings, row: usize, exec: u32) -> bool {
        let Some(accesses) = self.accesses::<W>(wave, row, exec) else { return false };
        if let Some((allocation, starts)) = self.runs(accesses, around, false) {
            wave.vectors[usize::from(self.piece.register)].0[row] = W::load_runs(&allocation.words, starts).row();
            return true;
        }
        let Some((allocation, lanes)) = self.scattered(accesses, around, false) else { return false };
        gather(allocation, &lanes, &self.piece, wave, row, exec);
        true
    }

    #[inline(always)]
    pub fn store<W: Words>(&self, wave: &Wave, around: &Surroundings, row: usize, exec: u32) -> bool {
        let Some(accesses) = self.accesses::<W>(wave, row, exec) else { return false };
        if let Some((allocation, starts)) = self.runs(accesses, around, true) {
            W::of(&wave.vectors[usize::from(self.piece.register)].0[row]).store_runs(&allocation.words, starts);
            return true;
        }
        let Some((allocation, lanes)) = self.scattered(accesses, around, true) else { return false };
        scatter(allocation, &lanes, &self.piece, wave, row, around.is_shared);
        true
    }
}

/// Where the offsets of a buffer of plain bytes start, and where they must end.
#[inline]
fn plain_buffer(address: &Address, descriptor: u8, scalar: u64, wave: &Wave) -> Option<(u64, u32)> {
    let buffer = Descriptor::read(wave, descriptor, address.processor, false);
    let Range::Bytes { counts_scalar_offset, within_stride: false, .. } = buffer.range else { return None };
    let room = buffer.records.saturating_sub(if counts_scalar_offset { scalar } else { 0 });
    let is_plain = buffer.swizzle.is_none() && !buffer.adds_lane && address.offset >= 0;
    is_plain.then_some((buffer.base.wrapping_add(scalar), room.min(u32::MAX.into()) as u32))
}

#[inline(never)]
fn gather(allocation: &Allocation, lanes: &Scattered, piece: &Piece, wave: &mut Wave, row: usize, exec: u32) {
    let (words, placed) = (&allocation.words[..], placing(piece));
    for word in 0..piece.size.div_ceil(4) {
        let values = &mut wave.vectors[usize::from(piece.register) + word as usize].0[row];
        let load = |lane: usize| {
            let offset = lanes.offset(lane) + 4 * u64::from(word);
            (words[(offset / 8) as usize].load(Acquire) >> (8 * (offset % 8))) as u32
        };
        if lanes.lanes == u32::MAX && piece.size >= 4 {
            values.iter_mut().enumerate().for_each(|(lane, value)| *value = load(lane));
            continue;
        }
        lanes_of(lanes.lanes.into()).for_each(|lane| values[lane % 32] = placed(values[lane % 32], load(lane)));
        lanes_of((exec & !lanes.lanes).into()).for_each(|lane| values[lane % 32] = placed(values[lane % 32], 0));
    }
}

#[inline(never)]
fn scatter(allocation: &Allocation, lanes: &Scattered, piece: &Piece, wave: &Wave, row: usize, is_shared: bool) {
    let (data, first) = (&wave.vectors[usize::from(piece.register)..], piece.half.map_or(0, |(half, _)| half.first));
    for lane in lanes_of(lanes.lanes.into()).map(|lane| lane % 32) {
        let (mut offset, mut word) = (lanes.offset(lane), 0);
        while 4 * word < piece.size {
            let value = |word: u32| u64::from(data[word as usize].0[row][lane]);
            if offset.is_multiple_of(16) && piece.size == 16 && word == 0 {
                allocation.words.store_pair(offset, [value(0) | value(1) << 32, value(2) | value(3) << 32]);
                break;
            } else if offset.is_multiple_of(8) && piece.size - 4 * word >= 8 {
                allocation.store(offset, 8, value(word) | value(word + 1) << 32, is_shared);
                (offset, word) = (offset + 8, word + 2);
            } else {
                allocation.store(offset, piece.size.min(4), value(word) >> first, is_shared);
                (offset, word) = (offset + 4, word + 1);
            }
        }
    }
}
