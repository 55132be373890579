//! The short way of loads and stores in LDS.
#![allow(clippy::needless_range_loop, reason = "see `words`")]

use super::memory::{follow_each_other, is_plain, placing};
use super::words::Words;
use crate::memory::access::{Piece, Transfer};
use crate::memory::address::{Address, LanePart};
use crate::wave::{Row, Wave, lanes_of};

/// An LDS instruction that moves `N` whole words in each lane.
#[derive(Clone, Copy)]
pub(super) struct LdsWords<const N: usize> {
    address: usize,
    /// Each word's distance from the address in words, and its register.
    words: [(usize, usize); N],
    /// The largest distance.
    reach: usize,
    /// Whether each of its accesses has one word, so that those of lanes in a row cannot overlap.
    is_narrow: bool,
}

impl<const N: usize> LdsWords<N> {
    pub fn new(transfer: &Transfer) -> Option<LdsWords<N>> {
        let (LanePart::Narrow { register, .. }, offset) = (transfer.address.lane_part, transfer.address.offset as u32)
        else {
            return None;
        };
        let mut words = Vec::new();
        for piece in &transfer.pieces {
            if !is_plain(piece) || !(offset | piece.further | piece.size).is_multiple_of(4) {
                return None;
            }
            let first = (offset + piece.further) as usize / 4;
            words.extend((0..piece.size as usize / 4).map(|word| (first + word, usize::from(piece.register) + word)));
        }
        let (reach, is_narrow) =
            (words.iter().map(|word| word.0).max()?, transfer.pieces.iter().all(|it| it.size == 4));
        Some(LdsWords { address: register.into(), reach, words: words.try_into().ok()?, is_narrow })
    }

    /// Each active lane's word of LDS, and 0 for the others, if all are aligned and in range.
    #[inline(always)]
    fn places<W: Words>(&self, addresses: W, size: usize, exec: u32) -> Option<Row> {
        let (addresses, last) = (addresses & W::spread(exec), size.checked_sub(self.reach + 1)? as u32);
        let is_right = (addresses & W::all(3)).equal(W::all(0)) & addresses.less(W::all(4 * last + 1));
        if is_right.bits() == u32::MAX { Some(addresses.right_by(2).row()) } else { None }
    }

    /// The first words of the two runs of 16 lanes, if they are aligned and each run has room for so many more.
    #[inline(always)]
    fn starts(&self, addresses: &Row, size: usize, more: usize) -> Option<[usize; 2]> {
        let (low, high) = (addresses[0] as usize, addresses[16] as usize);
        ((low | high) % 4 == 0 && low.max(high) / 4 + self.reach + more < size).then_some([low / 4, high / 4])
    }

    /// Most accesses give each 16 lanes one word, or 16 in a row, and the host can then move those at once.
    #[inline(always)]
    pub fn load<W: Words>(&self, wave: &mut Wave, lds: &[u32], row: usize, exec: u32) -> bool {
        let own = &wave.vectors[self.address].0[row];
        let (addresses, firsts) = (W::of(own), W::of_two([own[0], own[16]]));
        if addresses.equal(firsts).bits() & exec == exec
            && let Some([low, high]) = self.starts(own, lds.len(), 0)
        {
            for index in 0..N {
                let (distance, register) = self.words[index];
                W::of_two([lds[low + distance], lds[high + distance]]).write(&mut wave.vectors[register].0[row], exec);
            }
        } else if follow_each_other(addresses, firsts) & exec == exec
            && let Some([low, high]) = self.starts(own, lds.len(), 15)
        {
            for index in 0..N {
                let (distance, register) = self.words[index];
                let run = |start: usize| &lds[start + distance..][..16].as_chunks().0[0];
                W::of_runs([run(low), run(high)]).write(&mut wave.vectors[register].0[row], exec);
            }
        } else {
            let Some(places) = self.places(addresses, lds.len(), exec) else { return false };
            for index in 0..N {
                let (distance, register) = self.words[index];
                gather(&lds[distance..], &places, &mut wave.vectors[register].0[row], exec);
            }
        }
        true
    }

    #[inline(always)]
    pub fn store<W: Words>(&self, wave: &Wave, lds: &mut [u32], row: usize, exec: u32) -> bool {
        let own = &wave.vectors[self.address].0[row];
        if self.is_narrow
            && follow_each_other(W::of(own), W::of_two([own[0], own[16]])) & exec == u32::MAX
            && let Some([low, high]) = self.starts(own, lds.len(), 15)
        {
            for index in 0..N {
                let (distance, register) = self.words[index];
                let runs = wave.vectors[register].0[row].as_chunks::<16>().0;
                lds[low + distance..][..16].copy_from_slice(&runs[0]);
                lds[high + distance..][..16].copy_from_slice(&runs[1]);
            }
            return true;
        }
        let Some(places) = self.places(W::of(own), lds.len(), exec) else { return false };
        scatter(&self.words, &places, wave, lds, row, exec);
        true
    }
}

#[inline(never)]
fn gather(lds: &[u32], places: &Row, row: &mut Row, exec: u32) {
    match exec {
        u32::MAX => row.iter_mut().zip(places).for_each(|(word, &place)| *word = lds[place as usize]),
        _ => lanes_of(exec.into()).for_each(|lane| row[lane % 32] = lds[places[lane % 32] as usize]),
    }
}

#[inline(never)]
fn scatter(words: &[(usize, usize)], places: &Row, wave: &Wave, lds: &mut [u32], row: usize, exec: u32) {
    for lane in lanes_of(exec.into()).map(|lane| lane % 32) {
        for &(distance, register) in words {
            lds[places[lane] as usize + distance] = wave.vectors[register].0[row][lane];
        }
    }
}

/// Moves a byte or a short in each lane, if all are aligned.
#[inline(never)]
pub(super) fn narrow(
    address: &Address,
    piece: &Piece,
    wave: &mut Wave,
    lds: &mut [u32],
    row: usize,
    exec: u32,
    stores: bool,
) -> bool {
    let LanePart::Narrow { register, .. } = address.lane_part else { return false };
    let offset = address.offset as u32 + piece.further;
    let places = wave.vectors[usize::from(register)].0[row].map(|own| own.wrapping_add(offset));
    let lanes =
        || lanes_of(exec.into()).map(|lane| (lane % 32, places[lane % 32] as usize / 4, 8 * (places[lane % 32] % 4)));
    if piece.size == 2 && lanes().any(|(.., at)| at % 16 != 0) {
        return false;
    }
    let (data, placed) = (&mut wave.vectors[usize::from(piece.register)].0[row], placing(piece));
    let (first, all) = (piece.half.map_or(0, |(half, _)| half.first), u32::MAX >> (32 - 8 * piece.size));
    for (lane, index, at) in lanes() {
        match (stores, lds.get_mut(index)) {
            (true, Some(word)) => *word = *word & !(all << at) | (data[lane] >> first & all) << at,
            (true, None) => {}
            (false, word) => data[lane] = placed(data[lane], word.map_or(0, |word| *word >> at)),
        }
    }
    true
}
