//! The short ways of loads and stores: every active lane is aligned, and in one allocation, in LDS or in scratch.

use std::sync::Arc;

use super::global::Global;
use super::lds::{LdsWords, narrow};
use super::scratch;
use super::words::{Host, Job, Words, for_lanes};
use crate::fault::Outcome;
use crate::memory::access::{Piece, Transfer};
use crate::memory::address::Space;
use crate::step::{Step, Surroundings, go_on, run};
use crate::wave::operand::Rest;
use crate::wave::{Wave, slot};

/// The steps, or the general way back.
type Lowered = Result<Vec<Step>, Transfer>;

pub(crate) struct Access {
    pub transfer: Transfer,
    pub stores: bool,
    /// Whether it asks to see other threads' accesses, so that one of 8 or 16 bytes must be whole.
    pub is_coherent: bool,
    /// As a wave's.
    pub rows: u8,
}

pub(crate) fn lower(host: Host, access: Access) -> Lowered {
    host.run(access)
}

pub(super) fn is_plain(piece: &Piece) -> bool {
    piece.half.is_none() && piece.switch.is_none()
}

/// Gives a register's new word, from its old one and one whose low bytes were loaded.
#[inline(always)]
pub(super) fn placing(piece: &Piece) -> impl Fn(u32, u32) -> u32 + use<> {
    let spare = 32 - 8 * piece.size.min(4);
    let (first, count, rest) = piece.half.map_or((0, 32, Rest::Zeroed), |(half, rest)| (half.first, half.count, rest));
    let own = u32::MAX >> (32 - count) << first;
    let taken = if piece.is_signed { u32::MAX } else { u32::MAX >> spare };
    let kept = if rest == Rest::Kept { !own } else { 0 };
    move |old, loaded| (((loaded << spare) as i32 >> spare) as u32 & taken) << first & own | old & kept
}

/// A bit for each lane whose address is a word after that of the lane before, counted from the first of its 16.
#[inline(always)]
pub(super) fn follow_each_other<W: Words>(addresses: W, firsts: W) -> u32 {
    addresses.equal(firsts + W::of(&for_lanes!(|lane| lane % 16 * 4))).bits()
}

/// A step for each row of lanes. Where its body gives false it has changed nothing, and the general way takes the row.
macro_rules! by_rows {
    ($access:expr, $state:expr, |$own:ident, $wave:ident, $around:ident, $row:ident, $exec:ident| $body:expr) => {{
        let access = Arc::new($access);
        let step = |row: u8| {
            let (access, $own) = (access.clone(), $state);
            W::step(
                #[inline(always)]
                move |$wave, $around, rest| {
                    let ($row, $exec) = (usize::from(row & 1), $wave.scalar(slot::EXEC + (row & 1)));
                    match $exec == 0 || $body {
                        true => run($wave, $around, rest),
                        false => generally(&access, $wave, $around, rest, u64::from($exec) << (32 * $row)),
                    }
                },
            )
        };
        Ok((0..access.rows).map(step).collect())
    }};
}

#[cold]
#[inline(never)]
fn generally(access: &Access, wave: &mut Wave, around: &mut Surroundings, rest: &[Step], lanes: u64) -> Outcome {
    let general = if access.stores { Transfer::store } else { Transfer::load };
    go_on(general(&access.transfer, wave, around, lanes), wave, around, rest)
}

impl Job for Access {
    type Output = Lowered;

    fn with<W: Words>(self) -> Lowered {
        let (address, stores) = (self.transfer.address, self.stores);
        match (address.space, &self.transfer.pieces[..]) {
            (Space::Lds { is_limited: false }, &[piece]) if piece.size < 4 && piece.switch.is_none() => {
                by_rows!(self, piece, |piece, wave, around, row, exec| narrow(
                    &address,
                    &piece,
                    wave,
                    &mut around.lds.words,
                    row,
                    exec,
                    stores
                ))
            }
            (Space::Lds { is_limited: false }, pieces) => match pieces.iter().map(|piece| piece.size).sum() {
                4 => self.in_lds::<W, 1>(),
                8 => self.in_lds::<W, 2>(),
                16u32 => self.in_lds::<W, 4>(),
                _ => Err(self.transfer),
            },
            (Space::Scratch, &[piece]) if piece.switch.is_none() => {
                by_rows!(self, (address, piece), |it, wave, around, row, exec| {
                    scratch::access::<W>(&it, wave, row, exec, stores)
                })
            }
            (Space::Global | Space::Buffer { index: None, .. } | Space::Flat, &[piece]) if piece.switch.is_none() => {
                let may_tear = self.is_coherent && piece.size > 4;
                let in_scratch = (!matches!(address.space, Space::Global)).then_some((address, piece));
                by_rows!(self, (Global::new(address, piece), in_scratch), |it, wave, around, row, exec| {
                    let is_done = match stores {
                        true => it.0.store::<W>(wave, around, row, exec),
                        false => !(may_tear && around.is_shared) && it.0.load::<W>(wave, around, row, exec),
                    };
                    is_done || matches!(&it.1, Some(place) if scratch::access::<W>(place, wave, row, exec, stores))
                })
            }
            _ => Err(self.transfer),
        }
    }
}

impl Access {
    fn in_lds<W: Words, const N: usize>(self) -> Lowered {
        match (LdsWords::<N>::new(&self.transfer), self.stores) {
            (None, _) => Err(self.transfer),
            (Some(words), true) => {
                by_rows!(self, words, |it, wave, around, row, exec| it.store::<W>(
                    wave,
                    &mut around.lds.words,
                    row,
                    exec
                ))
            }
            (Some(words), false) => {
                by_rows!(self, words, |it, wave, around, row, exec| it.load::<W>(wave, &around.lds.words, row, exec))
            }
        }
    }
}
