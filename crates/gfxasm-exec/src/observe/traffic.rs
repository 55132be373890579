//! The bytes of memory that an instruction is about to use.

use std::ops::Range;

use crate::memory::access::{Piece, Transfer};
use crate::memory::address::{Address, LanePart, Space};
use crate::memory::buffer::Descriptor as Buffer;
use crate::memory::copy::LaneCopy;
use crate::memory::scalar::ScalarAccess;
use crate::memory::spot::Spot;
use crate::memory::tensor::Descriptor;
use crate::memory::{PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE};
use crate::step::Surroundings;
use crate::wave::operand::Origin;
use crate::wave::{Wave, lanes_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Load,
    Store,
    Atomic,
}

pub(crate) enum Route {
    /// Between memory and vector registers, byte for byte.
    Registers(Transfer),
    /// The pieces give only the bytes of memory: the registers hold them converted, combined or rearranged.
    Converted(Transfer),
    Scalar(ScalarAccess),
    /// Between global memory and LDS.
    Copy(LaneCopy),
    Tensor([Origin; 4]),
}

/// A copy's direction is that of its access to global memory.
pub(crate) struct Traffic {
    pub route: Route,
    pub direction: Direction,
}

/// One lane's access.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub lane: usize,
    pub spot: Spot,
    /// The part of the instruction's piece that lies at the spot.
    pub piece: Piece,
}

/// Bytes of LDS. They can lie past its end.
pub(super) type Run = Range<u64>;

/// Joins it to the last run where it can.
#[inline(always)]
fn add_run(runs: &mut Vec<Run>, run: Run) {
    match runs.last_mut() {
        Some(last) if last.start <= run.start && run.start <= last.end => last.end = last.end.max(run.end),
        _ => runs.push(run),
    }
}

/// Most accesses give each 16 lanes one place, or places in a row. Gives false, with no run, for any other.
#[inline]
fn add_regular_runs(runs: &mut Vec<Run>, wave: &Wave, addresses: &[u32], offset: u32, size: u64) -> bool {
    const LANES: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let shift = size.trailing_zeros();
    let mut is_regular = wave.exec().count_ones() as usize == wave.lanes() && size.is_power_of_two();
    for part in addresses[..wave.lanes()].as_chunks::<16>().0 {
        let follows = u32::from(part[1] != part[0]).wrapping_neg();
        let departure = |(address, lane): (&u32, u32)| address.wrapping_sub(part[0]) ^ lane << shift & follows;
        is_regular &= part.iter().zip(LANES).map(departure).fold(0, |all, it| all | it) == 0;
        let start = u64::from(part[0].wrapping_add(offset));
        add_run(runs, start..start + if follows == 0 { size } else { 16 * size });
    }
    runs.truncate(if is_regular { usize::MAX } else { 0 });
    is_regular
}

fn add_any_runs(runs: &mut Vec<Run>, wave: &Wave, addresses: &[u32], offset: u32, size: u64) {
    let mut starts = lanes_of(wave.exec()).map(|lane| u64::from(addresses[lane].wrapping_add(offset)));
    let Some(mut run) = starts.next().map(|start| start..start + size) else { return };
    for start in starts {
        if start == run.end {
            run.end += size;
        } else if start + size != run.end {
            add_run(runs, std::mem::replace(&mut run, start..start + size));
        }
    }
    add_run(runs, run);
}

fn visit_lanes(address: &Address, pieces: &[Piece], wave: &Wave, around: &Surroundings, visit: &mut dyn FnMut(Touch)) {
    for lane in lanes_of(wave.exec()) {
        for whole in pieces.iter().filter(|piece| piece.is_on(wave)) {
            let size = if address.splits_words() { whole.size.min(4) } else { whole.size };
            for at in (0..whole.size).step_by(size as usize) {
                let piece =
                    Piece { further: whole.further + at, size, register: whole.register + at as u16 / 4, ..*whole };
                // An address at fault ends the run when the instruction comes to it.
                if let Ok(spot) = address.locate(wave, around, lane, piece.further, size) {
                    visit(Touch { lane, spot, piece });
                }
            }
        }
    }
}

impl Traffic {
    pub(super) fn transfer(&self) -> Option<&Transfer> {
        match &self.route {
            Route::Registers(transfer) | Route::Converted(transfer) => Some(transfer),
            _ => None,
        }
    }

    /// What it does to LDS, if it touches that.
    pub(super) fn direction_in_lds(&self) -> Direction {
        match (&self.route, self.direction) {
            (Route::Copy(_) | Route::Tensor(_), Direction::Load) => Direction::Store,
            (Route::Copy(_) | Route::Tensor(_), _) => Direction::Load,
            (_, direction) => direction,
        }
    }

    /// Whether it can touch nothing but global memory.
    pub(super) fn is_global(&self, wave: &Wave) -> bool {
        let Some(Transfer { address, .. }) = self.transfer() else { return matches!(self.route, Route::Scalar(_)) };
        match (address.space, address.lane_part) {
            (Space::Global, _) => true,
            (Space::Buffer { descriptor, .. }, _) => {
                !SCRATCH_WINDOW.contains(&Buffer::read(wave, descriptor, address.processor, false).base)
            }
            (Space::Flat, LanePart::Wide(low)) => {
                lanes_of(wave.exec()).all(|lane| wave.lane_pair(low, lane) < SHARED_APERTURE.min(PRIVATE_APERTURE))
            }
            _ => false,
        }
    }

    /// Visits each access at the instruction's own address. For a copy, that is its side in global memory.
    pub(super) fn visit(&self, wave: &Wave, around: &Surroundings, visit: &mut dyn FnMut(Touch)) {
        let mut whole = |spot, size| visit(Touch { lane: 0, spot, piece: Piece::whole(0, size as u32, 0) });
        match &self.route {
            Route::Registers(it) | Route::Converted(it) => visit_lanes(&it.address, &it.pieces, wave, around, visit),
            Route::Copy(copy) => {
                visit_lanes(&copy.address, &[Piece::whole(0, copy.size as u32, 0)], wave, around, visit)
            }
            Route::Scalar(access) => {
                let (spot, size) = access.locate(wave);
                whole(spot, size)
            }
            &Route::Tensor(groups) => {
                let rows = Descriptor::read(wave, groups).rows(self.direction == Direction::Load);
                rows.into_iter().flatten().for_each(|row| whole(row.spot, row.present));
            }
        }
    }

    /// Visits the bytes of LDS that each lane uses.
    pub(super) fn visit_lds(&self, wave: &Wave, around: &Surroundings, visit: &mut dyn FnMut(usize, Run)) {
        let loads = self.direction == Direction::Load;
        match &self.route {
            Route::Copy(copy) => lanes_of(wave.exec()).for_each(|lane| {
                let start = u64::from(copy.lds_address(wave, lane));
                visit(lane, start..start + copy.size_in_lds() as u64)
            }),
            &Route::Tensor(groups) => {
                let rows = Descriptor::read(wave, groups).rows(loads);
                rows.into_iter().flatten().flat_map(|row| row.runs()).for_each(|run| visit(0, run));
            }
            _ if self.is_global(wave) || self.transfer().is_some_and(|it| it.address.space == Space::Scratch) => {}
            _ => self.visit(wave, around, &mut |Touch { lane, spot, piece }| {
                if let Spot::Lds(start) = spot {
                    visit(lane, start.into()..u64::from(start) + u64::from(piece.size))
                }
            }),
        }
    }

    /// The bytes of LDS that all its lanes use.
    pub(super) fn lds_runs(&self, wave: &Wave, around: &Surroundings, runs: &mut Vec<Run>) {
        runs.clear();
        let Some(Transfer {
            address:
                Address {
                    space: Space::Lds { is_limited: false },
                    lane_part: LanePart::Narrow { register, .. },
                    offset,
                    ..
                },
            pieces,
        }) = self.transfer()
        else {
            return self.visit_lds(wave, around, &mut |_, run| add_run(runs, run));
        };
        // The pieces have one size, so the runs of the first give those of the others.
        let (addresses, size) = (wave.vectors[usize::from(*register)].lanes(), u64::from(pieces[0].size));
        if !add_regular_runs(runs, wave, addresses, *offset as u32, size) {
            add_any_runs(runs, wave, addresses, *offset as u32, size);
        }
        let count = runs.len();
        let moved = |run: &Run, piece: &Piece| {
            let start = u64::from((run.start as u32).wrapping_add(piece.further));
            start..start + (run.end - run.start)
        };
        for piece in &pieces[1..] {
            (0..count).for_each(|at| runs.push(moved(&runs[at], piece)));
        }
        runs[..count].iter_mut().for_each(|run| *run = moved(run, &pieces[0]));
    }

    /// The address of global memory that all its lanes use, if they use one. A flag is read and written so.
    pub(super) fn only_address(&self, wave: &Wave, around: &Surroundings) -> Option<u64> {
        let (address, exec) = (&self.transfer()?.address, wave.exec());
        let ends = [lanes_of(exec).next()?, exec.ilog2() as usize];
        match ends.map(|lane| address.locate(wave, around, lane, 0, 4).ok()) {
            [Some(Spot::Global(first)), Some(Spot::Global(last))] if first == last => Some(first),
            _ => None,
        }
    }
}
