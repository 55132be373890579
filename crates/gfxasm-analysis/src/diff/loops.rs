//! Each loop's figures, and which loop of one build is which of the other.

use gfxasm_code::flow::Flow;
use serde::Serialize;

use super::align;
use crate::mix::LoopSize;
use crate::source::labels::Labels;

/// One loop of one build.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Loop {
    /// The label of its first instruction.
    pub label: String,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// With the loops inside it.
    #[serde(flatten)]
    pub size: LoopSize,
}

/// One loop in both builds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoopPair {
    /// `None` if only the second has it.
    pub before: Option<Loop>,
    /// `None` if only the first has it.
    pub after: Option<Loop>,
}

impl LoopPair {
    /// Whether its depth and its figures are the same in both.
    pub fn is_same(&self) -> bool {
        let [before, after] = [&self.before, &self.after].map(|side| side.as_ref().map(|it| (it.depth, &it.size)));
        before == after
    }
}

/// In the order of their addresses.
pub(super) fn of(flow: &Flow, labels: &Labels) -> Vec<Loop> {
    let nest = flow.loops();
    let mut all: Vec<_> = nest.all.iter().zip(LoopSize::of_each(flow, &nest)).collect();
    all.sort_unstable_by_key(|(found, _)| found.header);
    let label = |block: usize| labels.name((flow.region.section, flow.steps[flow.blocks[block].steps.start].offset));
    all.into_iter().map(|(found, size)| Loop { label: label(found.header), depth: found.depth, size }).collect()
}

/// Loops are known by the file's own label, or else by their figures. Those left between them are paired in order.
pub(super) fn paired(before: &[Loop], after: &[Loop]) -> Vec<LoopPair> {
    let key =
        |it: &Loop| if it.label.starts_with(".L") { format!("{} {}", it.depth, it.size.mix) } else { it.label.clone() };
    let keys = [before, after].map(|side| side.iter().map(key).collect::<Vec<_>>());
    let [old, new] = keys.each_ref().map(|side| side.iter().map(String::as_str).collect::<Vec<_>>());
    let (mut pairs, mut done) = (Vec::new(), (0, 0));
    for anchor in align::common(&old, &new).into_iter().chain([(before.len(), after.len())]) {
        let (old, new) = (&before[done.0..anchor.0], &after[done.1..anchor.1]);
        let pair =
            |before: Option<&Loop>, after: Option<&Loop>| LoopPair { before: before.cloned(), after: after.cloned() };
        pairs.extend((0..old.len().max(new.len())).map(|index| pair(old.get(index), new.get(index))));
        pairs.extend(before.get(anchor.0).map(|same| pair(Some(same), after.get(anchor.1))));
        done = (anchor.0 + 1, anchor.1 + 1);
    }
    pairs
}
