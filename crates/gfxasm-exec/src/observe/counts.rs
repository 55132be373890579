//! The observer behind a profile: how often each instruction ran, and how its lanes used memory.

use gfxasm_isa::{Feature, Processor};
use serde::Serialize;

use super::Event;
use super::site::Reach;
use super::traffic::{Touch, Traffic};
use crate::memory::SCRATCH_WINDOW;
use crate::memory::spot::Spot;
use crate::step::Surroundings;

/// What one instruction did, or several. Each counts once for each wave that ran it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Wave instructions.
    pub executed: u64,
    /// The lanes that were active in those that have lanes.
    pub active_lanes: u64,
    /// All their lanes, active or not.
    pub lanes: u64,
    /// Those in which a lane used LDS.
    pub lds_accesses: u64,
    /// The extra passes that those needed because lanes wanted different words of one bank.
    pub bank_conflicts: u64,
    /// Those in which a lane used global memory or scratch.
    pub memory_accesses: u64,
    /// The aligned segments that each of those touched, summed.
    pub segments: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.executed += other.executed;
        self.active_lanes += other.active_lanes;
        self.lanes += other.lanes;
        self.lds_accesses += other.lds_accesses;
        self.bank_conflicts += other.bank_conflicts;
        self.memory_accesses += other.memory_accesses;
        self.segments += other.segments;
    }
}

/// Each holds 4 bytes of every row of LDS.
pub(crate) fn lds_banks(processor: Processor) -> u32 {
    if processor.has(Feature::Gfx950) || processor.has(Feature::Gfx1250) { 64 } else { 32 }
}

/// A line of the cache that vector memory goes through.
pub(crate) fn segment_bytes(processor: Processor) -> u32 {
    if processor.has(Feature::Gfx940) || processor.has(Feature::Gfx10) { 128 } else { 64 }
}

#[derive(Default)]
pub(super) struct Counter {
    /// By the number of the site.
    pub all: Vec<Counts>,
    /// The pass, the bank and the number of each word of LDS.
    words: Vec<[u32; 3]>,
    segments: Vec<u64>,
}

impl Counter {
    pub fn count(&mut self, event: &Event, around: &Surroundings) {
        let mut counts = Counts { executed: 1, ..Counts::default() };
        if matches!(event.site.reach, Reach::Own | Reach::Any) {
            (counts.active_lanes, counts.lanes) = (event.wave.exec().count_ones().into(), event.wave.lanes() as u64);
        }
        if let Some(traffic) = &event.site.traffic {
            self.locate(traffic, event, around);
            (counts.lds_accesses, counts.bank_conflicts) =
                ((!self.words.is_empty()).into(), conflicts(&mut self.words));
            self.segments.sort_unstable();
            self.segments.dedup();
            (counts.memory_accesses, counts.segments) =
                ((!self.segments.is_empty()).into(), self.segments.len() as u64);
        }
        self.all.resize(self.all.len().max(event.id as usize + 1), Counts::default());
        self.all[event.id as usize] += counts;
    }

    fn locate(&mut self, traffic: &Traffic, event: &Event, around: &Surroundings) {
        let (banks, shift) = (lds_banks(event.processor()), segment_bytes(event.processor()).ilog2());
        let (words, segments) = (&mut self.words, &mut self.segments);
        words.clear();
        segments.clear();
        let size = traffic.transfer().map_or(4, |transfer| transfer.pieces[0].size);
        // One pass serves as many lanes as fill the banks once, and each of an instruction's two addresses apart.
        let lanes_in_a_pass = banks / size.div_ceil(4).next_power_of_two();
        traffic.visit(event.wave, around, &mut |Touch { lane, spot, piece }| {
            let last = u64::from(piece.size.max(1) - 1);
            let mut add = |first: u64, last: u64| segments.extend(first >> shift..=last >> shift);
            match spot {
                Spot::Lds(start) => {
                    let pass = piece.further / size * 64 + lane as u32 / lanes_in_a_pass;
                    let all = start / 4..=start.saturating_add(last as u32) / 4;
                    words.extend(all.map(|word| [pass, word % banks, word]));
                }
                Spot::Global(start) => add(start, start.saturating_add(last)),
                Spot::Private { base, offset } => (u64::from(offset) / 4..=(u64::from(offset) + last) / 4)
                    .map(|word| base.wrapping_add(4 * word * event.wave.lanes() as u64).max(SCRATCH_WINDOW.start))
                    .for_each(|address| add(address, address)),
                Spot::Nowhere => {}
            }
        });
    }
}

/// Lanes that want the same word share it. A pass is repeated for each further word of its busiest bank.
fn conflicts(words: &mut Vec<[u32; 3]>) -> u64 {
    words.sort_unstable();
    words.dedup();
    let busiest = |pass: &[[u32; 3]]| pass.chunk_by(|a, b| a[1] == b[1]).map(<[_]>::len).max().unwrap_or(1);
    words.chunk_by(|a, b| a[0] == b[0]).map(|pass| busiest(pass) as u64 - 1).sum()
}
