//! Live registers: those that may hold a value that later code reads.

mod masks;
mod needed;
mod set;
mod written;

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use gfxasm_isa::{Action, Control, Operation, RegisterFile, RegisterRange, Test};

use crate::Program;
use crate::flow::{Destination, Flow, control_of};
use crate::launch::{Launch, Launches};
use needed::Need;
pub use set::Pressure;
pub use set::RegisterSet;
use written::Past;

/// What a call does to its caller's registers.
#[derive(Clone, Copy)]
struct Effect {
    reads: RegisterSet,
    writes: RegisterSet,
    /// Written without being read, so that the caller's value is gone.
    clobbers: RegisterSet,
    results: RegisterSet,
    /// Whether `reads` is only what the calling convention allows.
    is_guess: bool,
}

impl Effect {
    fn of_unknown_callee() -> Effect {
        let reads = RegisterSet::of(&[(RegisterFile::Scalar, 0..33), (RegisterFile::Vector, 0..32)]);
        Effect { reads, writes: reads, clobbers: RegisterSet::EMPTY, results: RegisterSet::EMPTY, is_guess: true }
    }

    /// A subroutine inside the caller, whose reads the backward pass finds.
    fn of_subroutine(writes: RegisterSet) -> Effect {
        Effect { reads: RegisterSet::EMPTY, writes, is_guess: false, ..Effect::of_unknown_callee() }
    }
}

/// Finds the live registers of one program's functions.
pub struct Analyser<'p> {
    program: &'p Program<'p>,
    launches: Launches<'p>,
    /// By region.
    effects: Vec<OnceLock<Box<Effect>>>,
}

impl<'p> Analyser<'p> {
    /// No function is analysed until it is asked for.
    pub fn new(program: &'p Program<'p>) -> Analyser<'p> {
        Analyser { program, launches: Launches::new(program), effects: vec![OnceLock::new(); program.regions().len()] }
    }

    /// How this function is launched, if it is a kernel.
    pub fn launch<'s>(&'s self, flow: &Flow<'s>) -> Option<&'s Launch<'s>> {
        self.launches.of(&flow.region)
    }

    /// A callee's own calls are guessed at, which keeps the work linear and ends recursion.
    pub fn analyse<'f>(&self, flow: &'f Flow<'f>) -> Liveness<'f> {
        Liveness::new(flow, self.launch(flow).map(set_at_launch), &|destination| {
            let index = self.program.function_at(flow.place_of(destination)?)?;
            let effect = self.effects[index].get_or_init(|| {
                let callee = Flow::new(&self.program.regions()[index], Some(self.program));
                Box::new(Liveness::alone(&callee).effect)
            });
            Some(**effect)
        })
    }
}

/// The registers that the hardware fills in before a kernel's first instruction.
fn set_at_launch(launch: &Launch) -> RegisterSet {
    let mut set = RegisterSet::EMPTY;
    launch.initial_registers().into_iter().for_each(|(registers, _)| set.insert_whole(registers));
    set
}

/// One function's live registers.
pub struct Liveness<'f> {
    flow: &'f Flow<'f>,
    /// By step.
    calls: HashMap<usize, Effect>,
    /// At the start of each block.
    pasts: Vec<Past>,
    needs: Vec<Need>,
    /// By step: what a callee, the caller or unknown code reads there.
    handed_over: HashMap<usize, RegisterSet>,
    has_all_lanes: Vec<bool>,
    effect: Effect,
    /// What a kernel reads at a point that no write can reach, though the ABI does not set it.
    pub unset: RegisterSet,
    /// What else a kernel may read before it is written, if every path can be taken.
    pub maybe_unset: RegisterSet,
}

impl<'f> Liveness<'f> {
    /// With no descriptor, and no knowledge of what it calls.
    pub fn alone(flow: &'f Flow<'f>) -> Liveness<'f> {
        Liveness::new(flow, None, &|_| None)
    }

    fn new(
        flow: &'f Flow<'f>,
        launch: Option<RegisterSet>,
        callee: &dyn Fn(Destination) -> Option<Effect>,
    ) -> Liveness<'f> {
        let (mut named, mut writes) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
        for access in (0..flow.steps.len()).flat_map(|step| flow.accesses(step)) {
            if access.action == Action::Read { &mut named } else { &mut writes }.insert(access);
        }
        let mut calls = HashMap::new();
        for &(step, destination) in &flow.transfers {
            match (control_of(&flow.steps[step]), destination) {
                (Control::Call, Destination::Step(_)) => calls.insert(step, Effect::of_subroutine(writes)),
                (Control::Call, _) | (_, Destination::Elsewhere { .. } | Destination::External(_)) => {
                    calls.insert(step, callee(destination).unwrap_or_else(Effect::of_unknown_callee))
                }
                _ => None,
            };
        }
        named = calls.values().filter(|call| !call.is_guess).fold(named | writes, |named, call| named | call.reads);
        writes = calls.values().fold(writes, |writes, call| writes | call.writes);
        let mut liveness = Liveness {
            flow,
            pasts: written::at_blocks(flow, launch.unwrap_or(named), named, &calls),
            calls,
            needs: vec![Need::NOTHING; flow.blocks.len()],
            handed_over: HashMap::new(),
            has_all_lanes: Vec::with_capacity(flow.steps.len()),
            effect: Effect::of_subroutine(writes),
            unset: RegisterSet::EMPTY,
            maybe_unset: RegisterSet::EMPTY,
        };
        liveness.look_forward();
        liveness.look_back();
        let reads = liveness.needs.first().map_or(RegisterSet::EMPTY, Need::in_any_lane);
        (liveness.effect.reads, liveness.effect.clobbers) =
            (reads, if liveness.calls.is_empty() { writes - reads } else { RegisterSet::EMPTY });
        liveness.maybe_unset = launch.map_or(RegisterSet::EMPTY, |set| reads - set - liveness.unset);
        liveness
    }

    fn call_at(&self, step: usize) -> Option<&Effect> {
        (control_of(&self.flow.steps[step]) != Control::Next).then(|| self.calls.get(&step)).flatten()
    }

    /// Notes what the backward pass needs to know of the past.
    fn look_forward(&mut self) {
        let flow = self.flow;
        for (index, block) in flow.blocks.iter().enumerate() {
            let mut past = self.pasts[index];
            for step in block.steps.clone() {
                self.has_all_lanes.push(past.has_all_lanes());
                for access in
                    flow.accesses(step).iter().filter(|access| access.action == Action::Read && block.is_reachable)
                {
                    let RegisterRange { file, first, .. } = access.registers;
                    let missing = (first..access.registers.end()).filter(|&number| !past.written.holds(file, number));
                    missing.for_each(|number| self.unset.insert_whole(RegisterRange::new(file, number, 1)));
                }
                let call = self.call_at(step).copied();
                let is_transfer = control_of(&flow.steps[step]) != Control::Next;
                let read = match (call, is_transfer.then(|| flow.destination(step)).flatten()) {
                    (Some(call), _) => Some(call.reads & if call.is_guess { past.unread } else { past.written }),
                    (_, Some(Destination::Return)) => {
                        self.effect.results |= past.results() & RegisterSet::of(&[(RegisterFile::Vector, 0..32)]);
                        Some(past.results())
                    }
                    (_, Some(Destination::Unknown | Destination::Within(_))) => Some(past.written),
                    _ => None,
                };
                self.handed_over.extend(read.map(|read| (step, read)));
                past.advance(flow, step, call.as_ref());
            }
        }
    }

    fn look_back(&mut self) {
        let (flow, positions) = (self.flow, self.flow.positions());
        let mut callers: HashMap<usize, Vec<usize>> = HashMap::new();
        for &step in self.calls.keys() {
            if let Some(Destination::Step(callee)) = flow.destination(step) {
                callers.entry(flow.block_of(callee)).or_default().push(flow.block_of(step));
            }
        }
        let mut pending: BTreeSet<_> = (0..flow.blocks.len()).collect();
        while let Some(position) = pending.pop_last() {
            let block = flow.order[position];
            let mut need = self.needs[block].clone();
            need.include(&self.through_block(block, &mut |_| ()), true);
            if need != self.needs[block] {
                self.needs[block] = need;
                let earlier = flow.predecessors(block).iter().chain(callers.get(&block).into_iter().flatten());
                pending.extend(earlier.map(|&block| positions[block]));
            }
        }
    }

    /// Walks a block from its end, and shows `visit` what is needed before each step.
    fn through_block(&self, index: usize, visit: &mut dyn FnMut(&Need)) -> Need {
        let (flow, block, mut need) = (self.flow, &self.flow.blocks[index], Need::NOTHING);
        let last = flow.steps[block.steps.end - 1].decoded.ok().map(|instruction| instruction.operation());
        for (next, without_lanes) in [(block.next, Test::ExecNotZero), (block.taken, Test::ExecZero)] {
            next.into_iter()
                .for_each(|next| need.include(&self.needs[next], last != Some(Operation::Branch(without_lanes))));
        }
        for step in block.steps.clone().rev() {
            if control_of(&flow.steps[step]) != Control::Next {
                need.active -= self.call_at(step).map_or(RegisterSet::EMPTY, |call| call.clobbers);
                need.active |= self.handed_over.get(&step).copied().unwrap_or(RegisterSet::EMPTY);
                if let (Some(_), Some(Destination::Step(callee))) = (self.call_at(step), flow.destination(step)) {
                    need.include(&self.needs[flow.block_of(callee)], true);
                }
            }
            need.retreat(flow, step, self.has_all_lanes[step]);
            visit(&need);
        }
        need
    }

    /// The live registers before each step, in order.
    pub fn sets(&self) -> impl Iterator<Item = RegisterSet> {
        self.flow.blocks.iter().enumerate().flat_map(move |(index, block)| {
            // Only the changes are kept, since one block can have a million steps.
            let (mut needed, mut changes, mut ends) = (RegisterSet::EMPTY, Vec::new(), Vec::new());
            self.through_block(index, &mut |need| {
                let before = need.in_any_lane();
                ends.push(changes.len());
                changes.extend(before.changes_from(&needed));
                needed = before;
            });
            let mut past = self.pasts[index];
            block.steps.clone().map(move |step| {
                let live = needed & (past.written | self.unset);
                changes.drain(ends.pop().unwrap_or(0)..).for_each(|bit| needed.toggle(bit));
                past.advance(self.flow, step, self.call_at(step));
                live
            })
        })
    }
}
