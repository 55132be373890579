//! The short way of aligned loads and stores in the wave's own scratch, however the instruction reaches it.

use gfxasm_isa::Feature;

use super::memory::placing;
use super::words::Words;
use crate::memory::PRIVATE_APERTURE;
use crate::memory::access::Piece;
use crate::memory::address::{Address, LanePart, Space};
use crate::memory::buffer::{Descriptor, Range};
use crate::wave::{Row, Wave, lanes_of};

/// Where each lane's access starts in its own scratch.
#[inline(always)]
fn offsets<W: Words>(address: &Address, wave: &Wave, row: usize, exec: u32) -> Option<W> {
    let (scalar, offset) = (address.scalar_part(wave), W::all(address.offset as u32));
    let row_of = |register: u16| W::of(&wave.vectors[usize::from(register)].0[row]);
    let own = match (address.space, address.lane_part) {
        (Space::Scratch | Space::Buffer { .. }, LanePart::None) => W::all(0),
        (Space::Scratch | Space::Buffer { .. }, LanePart::Narrow { register, scale: 1, .. }) => row_of(register),
        (Space::Flat, LanePart::Wide(register)) if scalar == 0 => {
            let is_private = row_of(register + 1).equal(W::all((PRIVATE_APERTURE >> 32) as u32));
            // From so high up, the offset could leave the aperture.
            (exec & !(is_private & !row_of(register).is_negative()).bits() == 0).then(|| row_of(register))?
        }
        _ => return None,
    };
    match address.space {
        Space::Flat | Space::Buffer { .. } if address.processor.has(Feature::Gfx1250) => None,
        Space::Buffer { descriptor, index: None } => {
            let start = start_in_buffer(address, descriptor, scalar, wave)?;
            ((own + offset).is_negative().bits() & exec == 0).then(|| own + offset + W::all(start))
        }
        Space::Buffer { .. } => None,
        _ => (address.scratch_base(wave) == wave.scratch.address).then(|| own + offset + W::all(scalar as u32)),
    }
}

/// The offset in each lane's scratch at which a buffer starts, if it is laid out as scratch is.
#[inline]
fn start_in_buffer(address: &Address, descriptor: u8, scalar: u64, wave: &Wave) -> Option<u32> {
    let (buffer, lanes) = (Descriptor::read(wave, descriptor, address.processor, false), wave.lanes() as u64);
    let start = buffer.base.wrapping_add(scalar).wrapping_sub(wave.scratch.address);
    let is_scratch = buffer.swizzle == Some((4, lanes)) && buffer.adds_lane && buffer.range == Range::Always;
    (is_scratch && start < wave.scratch.size && start & (4 * lanes - 1) == 0).then(|| (start >> lanes.ilog2()) as u32)
}

/// Gives false, and changes nothing, unless all the row's accesses are such.
#[inline(always)]
pub(super) fn access<W: Words>(
    (address, piece): &(Address, Piece),
    wave: &mut Wave,
    row: usize,
    exec: u32,
    writes: bool,
) -> bool {
    let lane_size = (wave.scratch.size >> wave.lanes().ilog2()) as u32 & !3;
    let last = lane_size.checked_sub(piece.size);
    let Some((offsets, last)) = offsets::<W>(address, wave, row, exec).zip(last) else { return false };
    let is_aligned = (offsets & W::all(piece.size.min(4) - 1)).equal(W::all(0));
    if (is_aligned & !W::all(last).less(offsets)).bits() & exec != exec {
        return false;
    }
    let first = offsets.row()[exec.trailing_zeros() as usize % 32];
    if piece.size < 4 || offsets.equal(W::all(first)).bits() & exec != exec {
        by_lanes(&offsets.row(), piece, wave, row, exec, writes);
        return true;
    }
    // At an offset that all lanes share, as in a spill, each word is a row of the wave's scratch.
    let (first, count) = (first as usize / 4, piece.size as usize / 4);
    wave.scratch.reach((first + count) * wave.lanes());
    for word in 0..count {
        let stored = &mut wave.scratch.words.as_chunks_mut().0[(first + word) * wave.rows + row];
        let register = &mut wave.vectors[usize::from(piece.register) + word].0[row];
        if writes { W::of(register).write(stored, exec) } else { W::of(stored).write(register, exec) }
    }
    true
}

#[inline(never)]
fn by_lanes(offsets: &Row, piece: &Piece, wave: &mut Wave, row: usize, exec: u32, writes: bool) {
    let (lanes, placed, size) = (wave.lanes(), placing(piece), 8 * piece.size.min(4));
    let half = piece.half.map_or(0, |(half, _)| half.first);
    for lane in lanes_of(exec.into()).map(|lane| lane % 32) {
        let (first, shift) = (offsets[lane] as usize / 4, 8 * (offsets[lane] % 4));
        for word in 0..piece.size.div_ceil(4) as usize {
            let at = (first + word) * lanes + 32 * row + lane;
            wave.scratch.reach(at + 1);
            let (stored, register) =
                (&mut wave.scratch.words[at], &mut wave.vectors[usize::from(piece.register) + word].0[row][lane]);
            if writes {
                let own = u32::MAX >> (32 - size) << shift;
                *stored = *stored & !own | *register >> half << shift & own;
            } else {
                *register = placed(*register, *stored >> shift);
            }
        }
    }
}
