//! What code is made of: its instructions by unit, in a whole function or in each of its loops.

use std::collections::BTreeMap;
use std::fmt;

use gfxasm_code::Step;
use gfxasm_code::flow::{Flow, Loops};
use gfxasm_isa::Unit;
use serde::{Serialize, Serializer};

/// How many instructions there are of each unit. `Display` gives the commonest first, and JSON an object by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mix([usize; Unit::ALL.len()]);

impl Mix {
    #[inline]
    pub(crate) fn add(&mut self, unit: Unit, count: usize) {
        self.0[unit as usize] += count;
    }

    fn counts(&self) -> impl Iterator<Item = (Unit, usize)> {
        Unit::ALL.into_iter().zip(self.0).filter(|&(_, count)| count > 0)
    }

    /// The units that occur, by their names.
    pub fn by_name(&self) -> BTreeMap<&'static str, usize> {
        self.counts().map(|(unit, count)| (unit.name(), count)).collect()
    }
}

impl Serialize for Mix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.by_name().serialize(serializer)
    }
}

impl fmt::Display for Mix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut counts: Vec<_> = self.counts().collect();
        counts.sort_by_key(|count| std::cmp::Reverse(count.1));
        let separators = std::iter::once("").chain(std::iter::repeat(", "));
        counts
            .iter()
            .zip(separators)
            .try_for_each(|((unit, count), before)| write!(f, "{before}{count} {}", unit.name()))
    }
}

/// One loop, with the loops inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LoopSize {
    /// A word that is no instruction counts as one.
    pub instructions: usize,
    /// With literals and extension words.
    pub code_bytes: usize,
    /// Its instructions by unit.
    pub mix: Mix,
}

impl LoopSize {
    /// One for each of `loops.all`.
    pub(crate) fn of_each(flow: &Flow, loops: &Loops) -> Vec<LoopSize> {
        let mut sizes = vec![LoopSize::default(); loops.all.len()];
        for (block, innermost) in flow.blocks.iter().zip(&loops.of_block) {
            if let Some(index) = *innermost {
                flow.steps[block.steps.clone()].iter().for_each(|step| sizes[index].count(step));
            }
        }
        for (index, inner) in loops.all.iter().enumerate().rev() {
            let (outer, rest) = sizes.split_at_mut(index);
            inner.parent.into_iter().for_each(|parent| outer[parent].include(&rest[0]));
        }
        sizes
    }

    fn count(&mut self, step: &Step) {
        self.instructions += 1;
        self.code_bytes += step.bytes.len();
        step.decoded.iter().for_each(|instruction| self.mix.add(Unit::of(instruction), 1));
    }

    fn include(&mut self, inner: &LoopSize) {
        self.instructions += inner.instructions;
        self.code_bytes += inner.code_bytes;
        inner.mix.counts().for_each(|(unit, count)| self.mix.add(unit, count));
    }
}
