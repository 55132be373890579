//! The short way of loads and stores in LDS.

use super::memory::is_plain;
use super::rows::{departures, merge, spread};
use crate::memory::access::Transfer;
use crate::memory::address::LanePart;
use crate::step::Surroundings;
use crate::wave::{Row, Wave, lanes_of};

/// An LDS instruction that moves whole words.
pub(super) struct LdsWords {
    address: u16,
    /// Each word's distance from the address in words, and its register.
    words: Vec<(usize, usize)>,
    /// The largest distance.
    reach: usize,
    /// Whether each of its accesses has one word, so that those of lanes in a row cannot overlap.
    is_narrow: bool,
}

impl LdsWords {
    pub fn new(transfer: &Transfer) -> Option<LdsWords> {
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
        let is_narrow = transfer.pieces.iter().all(|piece| piece.size == 4);
        Some(LdsWords { address: register, reach: words.iter().map(|word| word.0).max()?, words, is_narrow })
    }

    /// Each active lane's word of LDS, and 0 for the others, if all are aligned and in range.
    #[inline(always)]
    fn places(&self, wave: &Wave, size: usize, row: usize, exec: u32) -> Option<Row> {
        let (addresses, last) =
            (&wave.vectors[usize::from(self.address)].0[row], size.checked_sub(self.reach + 1)? as u32);
        let (mut places, mut wrong, active) = ([0; 32], 0, spread(exec));
        for lane in 0..32 {
            let address = addresses[lane] & active[lane];
            places[lane] = address / 4;
            wrong |= address & 3 | last.wrapping_sub(places[lane]) >> 31;
        }
        (wrong == 0).then_some(places)
    }

    /// Most accesses give each eight lanes one word, or eight in a row, and the host can then move those at once. This
    /// gives the first word of each eight, and whether the others follow it.
    #[inline(always)]
    fn runs(&self, wave: &Wave, size: usize, row: usize, exec: u32) -> Option<([usize; 4], bool)> {
        let addresses = &wave.vectors[usize::from(self.address)].0[row];
        let [unlike_one, unlike_row] = departures(addresses, [0, 4]);
        let starts = [0, 8, 16, 24].map(|lane| addresses[lane] as usize);
        let end = starts.into_iter().fold(0, usize::max) / 4 + self.reach + if unlike_one == 0 { 1 } else { 8 };
        let is_aligned = starts.into_iter().fold(0, |bits, start| bits | start) % 4 == 0;
        (exec == u32::MAX && (unlike_one == 0 || unlike_row == 0) && is_aligned && end <= size)
            .then(|| (starts.map(|start| start / 4), unlike_one != 0))
    }

    #[inline(always)]
    pub fn load(&self, wave: &mut Wave, around: &Surroundings, row: usize, exec: u32) -> bool {
        let lds = &around.lds.words[..];
        if let Some((starts, follow)) = self.runs(wave, lds.len(), row, exec) {
            for &(distance, register) in &self.words {
                let parts: &mut [[u32; 8]] = wave.vectors[register].0[row].as_chunks_mut().0;
                for (part, start) in parts.iter_mut().zip(starts) {
                    match follow {
                        true => part.copy_from_slice(&lds[start + distance..][..8]),
                        false => *part = [lds[start + distance]; 8],
                    }
                }
            }
            return true;
        }
        let Some(places) = self.places(wave, lds.len(), row, exec) else { return false };
        for &(distance, register) in &self.words {
            let (lds, mut values) = (&lds[distance..], [0; 32]);
            (0..32).for_each(|lane| values[lane] = lds[places[lane] as usize]);
            merge(&mut wave.vectors[register].0[row], &values, exec);
        }
        true
    }

    #[inline(always)]
    pub fn store(&self, wave: &Wave, around: &mut Surroundings, row: usize, exec: u32) -> bool {
        if let Some((starts, true)) = self.runs(wave, around.lds.words.len(), row, exec).filter(|_| self.is_narrow) {
            for &(distance, register) in &self.words {
                for (part, start) in wave.vectors[register].0[row].as_chunks::<8>().0.iter().zip(starts) {
                    around.lds.words[start + distance..][..8].copy_from_slice(part);
                }
            }
            return true;
        }
        let Some(places) = self.places(wave, around.lds.words.len(), row, exec) else { return false };
        let lds = &mut around.lds.words[..];
        if let [(distance, register)] = self.words[..] {
            let (lds, values) = (&mut lds[distance..], &wave.vectors[register].0[row]);
            lanes_of(exec.into()).for_each(|lane| lds[places[lane % 32] as usize] = values[lane % 32]);
            return true;
        }
        for lane in lanes_of(exec.into()).map(|lane| lane % 32) {
            for &(distance, register) in &self.words {
                lds[places[lane] as usize + distance] = wave.vectors[register].0[row][lane];
            }
        }
        true
    }
}
