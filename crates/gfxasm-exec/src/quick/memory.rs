//! The short ways of loads and stores: every active lane is aligned, and in one allocation, in LDS, or at one offset of
//! its scratch.

use super::global;
use super::host::vectorised;
use super::lds::LdsWords;
use super::rows::merge;
use crate::fault::Outcome;
use crate::memory::access::{Piece, Transfer};
use crate::memory::address::{Address, LanePart, Space};
use crate::step::{Step, Surroundings};
use crate::wave::{Wave, slot};

/// The step, or the general way back.
type Lowered = Result<Step, Transfer>;

/// Runs `short` on each row of lanes. Where it gives false it has changed nothing, and the general way takes the row.
fn by_rows(
    transfer: Transfer,
    general: fn(&Transfer, &mut Wave, &mut Surroundings, u64) -> Outcome,
    short: impl Fn(&mut Wave, &mut Surroundings, usize, u32) -> bool + Send + 'static,
) -> Lowered {
    Ok(vectorised(
        #[inline(always)]
        move |wave, around| {
            for row in 0..wave.rows {
                let exec = wave.scalar(slot::EXEC + row as u8);
                if exec != 0 && !short(wave, around, row & 1, exec) {
                    general(&transfer, wave, around, u64::from(exec) << (32 * row))?;
                }
            }
            Ok(())
        },
    ))
}

pub(super) fn is_plain(piece: &Piece) -> bool {
    piece.half.is_none() && piece.switch.is_none()
}

/// Where other threads must see an access of 8 bytes whole, a load of several words is left to the general way.
pub(crate) fn load(transfer: Transfer, is_coherent: bool) -> Lowered {
    let address = transfer.address;
    match (address.space, &transfer.pieces[..]) {
        (Space::Lds { is_limited: false }, _) => match LdsWords::new(&transfer) {
            Some(words) => by_rows(
                transfer,
                Transfer::load,
                #[inline(always)]
                move |wave, around, row, exec| words.load(wave, around, row, exec),
            ),
            None => Err(transfer),
        },
        (Space::Scratch, &[piece]) if is_plain(&piece) => by_rows(
            transfer,
            Transfer::load,
            #[inline(always)]
            move |wave, _, row, exec| private(&address, &piece, wave, row, exec, false),
        ),
        (Space::Global | Space::Flat | Space::Buffer { index: None, .. }, &[piece]) if is_plain(&piece) => by_rows(
            transfer,
            Transfer::load,
            #[inline(always)]
            move |wave, around, row, exec| {
                let may_tear = is_coherent && piece.size > 4 && around.is_shared;
                !may_tear && global::load(&address, &piece, wave, around.memory, row, exec)
            },
        ),
        _ => Err(transfer),
    }
}

pub(crate) fn store(transfer: Transfer) -> Lowered {
    let address = transfer.address;
    match (address.space, &transfer.pieces[..]) {
        (Space::Lds { is_limited: false }, _) => match LdsWords::new(&transfer) {
            Some(words) => by_rows(
                transfer,
                Transfer::store,
                #[inline(always)]
                move |wave, around, row, exec| words.store(wave, around, row, exec),
            ),
            None => Err(transfer),
        },
        (Space::Scratch, &[piece]) if is_plain(&piece) => by_rows(
            transfer,
            Transfer::store,
            #[inline(always)]
            move |wave, _, row, exec| private(&address, &piece, wave, row, exec, true),
        ),
        (Space::Global | Space::Flat | Space::Buffer { index: None, .. }, &[piece]) if is_plain(&piece) => by_rows(
            transfer,
            Transfer::store,
            #[inline(always)]
            move |wave, around, row, exec| global::store(&address, &piece, wave, around, row, exec),
        ),
        _ => Err(transfer),
    }
}

/// Whole words of scratch at an offset that all lanes share, as in a spill. They are a row of the wave's scratch.
#[inline(always)]
fn private(address: &Address, piece: &Piece, wave: &mut Wave, row: usize, exec: u32, writes: bool) -> bool {
    let offset = address.scalar_part(wave).wrapping_add_signed(address.offset) as u32 as usize;
    let (lanes, count) = (wave.lanes(), piece.size as usize / 4);
    let end = (offset / 4 + count) * lanes;
    let is_own = address.scratch_base(wave) == wave.scratch.address && 4 * end as u64 <= wave.scratch.size;
    if address.lane_part != LanePart::None || !offset.is_multiple_of(4) || count == 0 || !is_own {
        return false;
    }
    wave.scratch.reach(end);
    for word in 0..count {
        let stored = &mut wave.scratch.words.as_chunks_mut().0[(offset / 4 + word) * wave.rows + row];
        let register = &mut wave.vectors[usize::from(piece.register) + word].0[row];
        if writes { merge(stored, register, exec) } else { merge(register, stored, exec) }
    }
    true
}
