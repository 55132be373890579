//! Where an instruction is, in terms that an edit elsewhere leaves alone.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Program, Step};

/// How many instructions on each side count as the surroundings.
const REACH: usize = 4;

/// An instruction's place in its function. One edit changes only one of the two distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// In instructions.
    pub(super) from_start: u64,
    pub(super) from_end: u64,
    /// A hash of the instructions around it. Baselines store it, so its recipe is part of their format.
    pub(super) around: u32,
}

impl Site {
    /// Of one among all the steps of a function.
    pub fn new(steps: &[Step], index: usize) -> Site {
        let near = &steps[index.saturating_sub(REACH)..steps.len().min(index + REACH + 1)];
        // Literals and the distances of branches change when code moves.
        let words = near.iter().flat_map(|step| {
            let is_branch = step.decoded.is_ok_and(|instruction| instruction.branch_distance().is_some());
            step.bytes.iter().copied().take(4).skip(if is_branch { 2 } else { 0 })
        });
        let around = xxh3_64(&words.collect::<Vec<_>>()) as u32;
        Site { from_start: index as u64, from_end: (steps.len() - 1 - index) as u64, around }
    }

    /// Of the instruction at an address of a linked program. It decodes the whole function.
    pub fn at(program: &Program, address: u64) -> Option<Site> {
        let region = program.region_index(program.locate(0, address)?)?;
        let steps: Vec<_> = program.regions()[region].steps().collect();
        Some(Site::new(&steps, steps.binary_search_by_key(&address, |step| step.address).ok()?))
    }
}
