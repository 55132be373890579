//! Carries what is in flight over branches and loops, until nothing changes.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::rc::Rc;

use gfxasm_code::flow::Flow;
use gfxasm_code::outline::Outline;
use gfxasm_code::slots::{Slots, Span};
use gfxasm_isa::hazards::Source;
use gfxasm_isa::{RegisterFile, RegisterRange};

use super::Mend;
use super::paths::Paths;

/// How many [`Open`] values the blocks of one function may hold together.
const MOST_STORED: usize = 12_000_000;
/// How many of them may be looked at for each instruction, on average. Real code stays far below.
const WORK_PER_INSTRUCTION: usize = 4000;
const WORK_FOR_ANY_FUNCTION: usize = 100_000_000;
/// How many blocks are searched for the path of one fault.
const PATH_SEARCH: usize = 256;

/// An effect of an earlier instruction that is not over yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::check) struct Open {
    /// The queue or the hazard.
    pub kind: u8,
    /// What else a rule needs to tell two of one kind apart.
    pub variant: u16,
    pub registers: RegisterRange,
    pub halves: u8,
    /// How far it has come towards its end. Where paths meet, the least counts.
    pub elapsed: u8,
    /// The instruction that began it.
    pub first: u32,
}

impl Open {
    /// The registers of an effect that is about none.
    pub fn no_registers() -> RegisterRange {
        RegisterRange::new(RegisterFile::Mode, 0, 0)
    }

    #[inline]
    fn key(&self) -> u64 {
        let RegisterRange { file, first, count, .. } = self.registers;
        let place = (file as u64) << 20 | u64::from(first) << 8 | u64::from(count);
        u64::from(self.kind) << 56 | u64::from(self.variant) << 40 | u64::from(self.halves) << 32 | place
    }
}

#[derive(Clone, Default)]
pub(in crate::check) struct State {
    pub open: Vec<Open>,
    /// At least what `open` has, if each effect began with [`State::hold`].
    pub summary: Summary,
    /// For hazards of three instructions: the scalar registers that the earliest has touched.
    pub primed: [u128; 2],
    /// Whether the wave may be in gfx12's expert scheduling mode.
    pub is_expert: bool,
}

/// What some effects are about, so that an instruction which meets none need not go through them.
#[derive(Clone, Copy, Default)]
pub(in crate::check) struct Summary {
    pub registers: Outline,
    /// The same exactly, for when there are so many that the outline is full.
    pub slots: Slots,
    /// A bit for each kind, modulo 64.
    pub kinds: u64,
}

impl Summary {
    #[inline]
    fn add(&mut self, open: &Open) {
        self.registers |= Outline::of(open.registers);
        self.slots.insert(Span::of(open.registers));
        self.kinds |= 1 << (open.kind % 64);
    }

    fn include(&mut self, other: &Summary) {
        self.registers |= other.registers;
        self.slots.include(&other.slots);
        self.kinds |= other.kinds;
    }
}

impl State {
    /// Ends the effects that are not to be kept, and takes them out of the summary.
    #[inline]
    pub fn retain(&mut self, keep: impl Fn(&Open) -> bool) {
        let before = self.open.len();
        self.open.retain(keep);
        if self.open.len() < before {
            self.summary = Summary::default();
            self.open.iter().for_each(|open| self.summary.add(open));
        }
    }

    /// As [`State::begin`], for a rule that has many effects open and looks at their summary.
    #[inline]
    pub fn hold(&mut self, new: Open) {
        self.summary.add(&new);
        self.begin(new);
    }

    /// Replaces an older effect of the same kind on the same registers.
    #[inline]
    pub fn begin(&mut self, new: Open) {
        match self.open.iter_mut().find(|old| old.registers.first == new.registers.first && old.key() == new.key()) {
            Some(old) => *old = new,
            None => self.open.push(new),
        }
    }

    /// Puts the effects in order. All but those that the last block began are so already.
    fn sort(&mut self) -> &State {
        let rank = |open: &Open| (open.key(), open.elapsed);
        let mut last = None;
        let sorted = self.open.iter().map(Open::key).take_while(|&key| last.replace(key) < Some(key)).count();
        if sorted == self.open.len() {
            return self;
        }
        let mut has_twins = false;
        for index in sorted..self.open.len() {
            let new = self.open[index];
            let place =
                self.open[..index].iter().rposition(|old| rank(old) <= rank(&new)).map_or(0, |before| before + 1);
            self.open.copy_within(place..index, place + 1);
            self.open[place] = new;
            let neighbours = &self.open[place.saturating_sub(1)..=index.min(place + 1)];
            has_twins |= neighbours.iter().filter(|open| open.key() == new.key()).count() > 1;
        }
        // A rule that changes an effect can make it the twin of another, and a loop would add one on each pass.
        if has_twins {
            self.open.dedup_by_key(|open| open.key());
        }
        self
    }

    /// One that is stored already if that is the same, or else a copy.
    fn shared_with(&self, stored: &Rc<State>) -> Rc<State> {
        if self.is_like(stored) { stored.clone() } else { Rc::new(self.clone()) }
    }

    #[inline]
    fn is_like(&self, other: &State) -> bool {
        (&self.open, self.primed, self.is_expert) == (&other.open, other.primed, other.is_expert)
    }

    /// Gives whether the worse of two sorted states is other than `known`, and if so becomes that.
    fn join(&mut self, known: &State, other: &State) -> bool {
        self.primed = [0, 1].map(|slot| known.primed[slot] | other.primed[slot]);
        self.is_expert = known.is_expert || other.is_expert;
        let mut grew = self.primed != known.primed || self.is_expert != known.is_expert;
        let (open, mut own) = (&mut self.open, &known.open[..]);
        // Paths that have just parted differ in little.
        let alike = own.iter().zip(&other.open).take_while(|(old, new)| old == new).count();
        open.clear();
        open.extend_from_slice(&own[..alike]);
        own = &own[alike..];
        for new in &other.open[alike..] {
            let key = new.key();
            let (before, rest) = own.split_at(own.iter().take_while(|old| old.key() < key).count());
            before.iter().for_each(|old| open.push(*old));
            own = rest;
            let twin = own.first().filter(|old| old.key() == key);
            let kept = twin.filter(|old| old.elapsed <= new.elapsed);
            own = &own[usize::from(twin.is_some())..];
            grew |= kept.is_none();
            open.extend_from_slice(std::slice::from_ref(kept.unwrap_or(new)));
        }
        open.extend_from_slice(own);
        if grew {
            self.summary = known.summary;
            self.summary.include(&other.summary);
        }
        grew
    }
}

/// An instruction that comes too early.
pub(in crate::check) struct Fault {
    /// What it did not wait for.
    pub open: Open,
    pub second: usize,
    /// The registers that the two have in common, if the rule is about any.
    pub registers: Option<RegisterRange>,
    pub overwrites: bool,
    pub mend: Mend,
    /// The step before which that goes: `second`, or the start of its clause.
    pub before: usize,
}

pub(in crate::check) trait Rules {
    fn at_entry(&self) -> State {
        State::default()
    }

    /// Runs one block, and gives its work: for each instruction, one more than the effects that it leaves open.
    ///
    /// After a fault, the state is as if its fix stood there, so that one fix has one finding.
    fn run(&self, block: usize, state: &mut State, faults: &mut Vec<Fault>) -> usize;

    /// The words between the second instruction and the first in a message.
    fn cause(&self, fault: &Fault) -> String;

    /// What the fix is for, in a word or two.
    fn subject(&self, fault: &Fault) -> String;

    /// The hazard's name, and who asks for it.
    fn hazard_of(&self, _: &Fault) -> Option<(&'static str, Source)> {
        None
    }
}

pub(super) struct Solution {
    paths: Rc<Paths>,
    exits: Vec<Option<Rc<State>>>,
    predecessors: OnceCell<Vec<Vec<usize>>>,
    /// In the order of their steps, each with the node at which it was found.
    pub faults: Vec<(usize, Fault)>,
    /// False for a function past the limits above, which may have more faults.
    pub is_complete: bool,
}

pub(super) fn solve(flow: &Flow, paths: Rc<Paths>, rules: &dyn Rules) -> Solution {
    let count = paths.blocks.len();
    let (mut entries, mut exits) = (vec![None::<Rc<State>>; count], vec![None; count]);
    let mut faults: Vec<Vec<Fault>> = std::iter::repeat_with(Vec::new).take(count).collect();
    let (mut first_sweep, mut queue, mut is_queued) = (0..count, BinaryHeap::new(), vec![true; count]);
    let (mut stored, mut work, mut state) = (0, 0, State::default());
    let empty = Rc::new(State::default());
    let most_work = WORK_FOR_ANY_FUNCTION + WORK_PER_INSTRUCTION * flow.steps.len();
    if let Some(entry) = entries.first_mut() {
        *entry = Some(Rc::new(rules.at_entry()));
    }
    // Whole sweeps in order: going back to a loop's head at once would repeat the work for each of its back edges.
    while let Some(Reverse((sweep, node))) = first_sweep.next().map(|node| Reverse((0, node))).or_else(|| queue.pop()) {
        is_queued[node] = false;
        let entry = entries[node].clone().unwrap_or_else(|| empty.clone());
        state.open.clone_from(&entry.open);
        state.summary = entry.summary;
        (state.primed, state.is_expert) = (entry.primed, entry.is_expert);
        faults[node].clear();
        work += rules.run(paths.blocks[node], &mut state, &mut faults[node]);
        let exit = match state.is_like(&entry) {
            true => entry,
            false if state.open.is_empty() => state.shared_with(&empty),
            false => state.sort().shared_with(&entry),
        };
        let exit = keep(&mut exits[node], exit, &mut stored).clone();
        for successor in paths.successors[node].into_iter().flatten() {
            let joined = match &entries[successor] {
                None => Some(exit.clone()),
                Some(known) if Rc::ptr_eq(known, &exit) => None,
                Some(known) => state.join(known, &exit).then(|| state.shared_with(&exit)),
            };
            let Some(joined) = joined else { continue };
            keep(&mut entries[successor], joined, &mut stored);
            if !std::mem::replace(&mut is_queued[successor], true) {
                queue.push(Reverse((sweep + usize::from(successor <= node), successor)));
            }
        }
        if stored > MOST_STORED || work > most_work {
            break;
        }
    }
    let is_complete = first_sweep.is_empty() && queue.is_empty();
    Solution { paths, exits, predecessors: OnceCell::new(), faults: merged(faults), is_complete }
}

/// Where several nodes have a fault at one step, one fault stands for all, with a fix that serves each.
fn merged(by_node: Vec<Vec<Fault>>) -> Vec<(usize, Fault)> {
    let mut all = Vec::new();
    for (node, faults) in by_node.into_iter().enumerate() {
        let mut position = (usize::MAX, 0);
        for fault in faults {
            position = (fault.before, if fault.before == position.0 { position.1 + 1 } else { 0 });
            all.push((position, node, fault));
        }
    }
    all.sort_by_key(|it| it.0);
    all.dedup_by(|later, kept| {
        if later.0 == kept.0 && !kept.2.mend.covers(&later.2.mend) {
            std::mem::swap(later, kept);
            kept.2.mend.join(&later.2.mend);
        }
        later.0 == kept.0
    });
    all.into_iter().map(|(_, node, fault)| (node, fault)).collect()
}

/// Stores a state. `stored` counts a shared one once.
fn keep<'p>(place: &'p mut Option<Rc<State>>, state: Rc<State>, stored: &mut usize) -> &'p Rc<State> {
    let unshared = |state: &Rc<State>| if Rc::strong_count(state) == 1 { state.open.len() } else { 0 };
    *stored = (*stored + unshared(&state)).saturating_sub(place.as_ref().map_or(0, unshared));
    place.insert(state)
}

impl Solution {
    fn predecessors(&self, node: usize) -> &[usize] {
        &self.predecessors.get_or_init(|| {
            let mut all = vec![Vec::new(); self.exits.len()];
            for (from, successors) in self.paths.successors.iter().enumerate() {
                successors.iter().flatten().for_each(|&to| all[to].push(from));
            }
            all
        })[node]
    }

    /// The blocks from the first instruction's to the second's, along which the effect stays open. `None` if that
    /// is a long way.
    pub fn path(&self, flow: &Flow, last: usize, fault: &Fault) -> Option<Vec<usize>> {
        let (first, blocks) = (flow.block_of(fault.open.first as usize), &self.paths.blocks);
        if first == blocks[last] && (fault.open.first as usize) < fault.second {
            return Some(vec![first]);
        }
        let carries = |node: usize| {
            let open = self.exits[node].as_ref().map_or(&[][..], |exit| &exit.open);
            open.binary_search_by_key(&fault.open.key(), Open::key).is_ok()
        };
        // Each node with the position of the one that follows it.
        let (mut reached, mut queue) = (vec![(last, 0)], VecDeque::from([0]));
        while let Some(next) = queue.pop_front().filter(|_| reached.len() < PATH_SEARCH) {
            let earlier = self.predecessors(reached[next].0).iter().copied().take(PATH_SEARCH);
            for node in earlier.filter(|&node| carries(node)) {
                if blocks[node] == first {
                    let later = std::iter::successors(Some(next), |&at| (at != 0).then(|| reached[at].1));
                    return Some(std::iter::once(first).chain(later.map(|at| blocks[reached[at].0])).collect());
                }
                if reached.iter().all(|&(seen, _)| seen != node) {
                    queue.push_back(reached.len());
                    reached.push((node, next));
                }
            }
        }
        None
    }
}
