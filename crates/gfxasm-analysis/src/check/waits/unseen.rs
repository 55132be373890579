//! The waits that only `fix` asks for, as a compiler would put them: at fences, and around code that is out of sight.

use std::collections::HashSet;

use gfxasm_code::Place;
use gfxasm_code::flow::{Destination, control_of};
use gfxasm_isa::{Cache, Control, Family, Feature, Instruction, Modifier, Operation, Queue, RegisterFile, Space, Unit};

use super::lds::arrives_at_barrier;
use super::{Held, Issued, Waits};
use crate::check::in_flight::{Code, State, role};

/// Where the functions start that wait at their entry.
pub(crate) type Callees = HashSet<Place>;

/// Whether it is a function that returns, or that hands its return on to another. Its callers need not wait then.
pub(crate) fn waits_at_entry(code: &Code) -> bool {
    let flow = code.flow;
    let is_tail_call = |&(step, to): &(usize, Destination)| {
        let is_jump = control_of(&flow.steps[step]) == Control::Jump && !flow.is_short_branch(step);
        is_jump && matches!(to, Destination::External(_) | Destination::Elsewhere { .. } | Destination::End)
    };
    code.is_called() || !flow.region.is_kernel && flow.transfers.iter().any(is_tail_call)
}

/// Before gfx9, a kernel that uses LDS sets `m0`. Any other function can be given a pointer to LDS, or give one back.
pub(super) fn may_point_into_lds(code: &Code) -> bool {
    let sets_m0 = |step| code.uses(step).any(|it| it.registers.file == RegisterFile::M0 && it.plays(role::WRITE));
    code.is_called() || (0..code.flow.steps.len()).any(|step| sets_m0(step) || code.leaves(step))
}

/// On gfx125x, a page fault of an earlier access would run this atomic again.
pub(super) fn must_not_replay(instruction: &Instruction) -> bool {
    matches!((instruction.operation(), instruction.family()), (Operation::Atomic(..), Family::Flat | Family::Global))
}

fn invalidates(instruction: &Instruction) -> bool {
    let drops = matches!(instruction.operation(), Operation::Invalidate(_) | Operation::WriteBackInvalidate(Cache::L1));
    drops && Unit::of(instruction) == Unit::VectorMemory
}

impl Waits<'_> {
    /// Whether control goes to code that takes nothing to be in flight.
    pub(super) fn must_be_idle(&self, it: Issued, callees: &Callees) -> bool {
        let flow = self.code.flow;
        let callee = || flow.destination(it.index).filter(|_| !flow.is_short_branch(it.index));
        let waits_itself = |to| match to {
            Destination::Step(step) => flow.place(step),
            _ => flow.place_of(to),
        };
        self.code.leaves(it.index) && !callee().and_then(waits_itself).is_some_and(|place| callees.contains(&place))
    }

    pub(super) fn hold_for_caller(&self, state: &mut State) {
        let has_graphics = !self.has(Feature::Gfx1250);
        let queues = [Queue::Load, Queue::Lds, Queue::Scalar].into_iter();
        let graphics = [Queue::Sample, Queue::Ray, Queue::Export].into_iter().filter(|_| has_graphics);
        queues.chain(graphics).for_each(|queue| Held::Caller.begin(queue, 0, state));
        state.open.sort_by_key(|open| open.kind);
    }

    /// Whether it is one of the instructions that compilers put before the waits at a function's entry.
    pub(super) fn is_set_up(&self, it: Issued) -> bool {
        self.code.uses(it.index).next().is_none() && it.instruction.operation() == Operation::SetHardwareRegister
    }

    pub(super) fn hold_for_fences(&self, it: Issued, state: &mut State) {
        let (view, operation) = (self.code.codec().view(it.instruction), it.instruction.operation());
        let is_atomic = matches!(operation, Operation::Atomic(..) | Operation::ImageAtomic(..));
        let is_coherent =
            [Modifier::Glc, Modifier::Sc0, Modifier::Sc1, Modifier::Scope].iter().any(|&it| view.is_set(it));
        let is_load = matches!(operation, Operation::Load(_) | Operation::LoadHalf(..));
        for queue in it.entered.iter() {
            let held = match queue {
                Queue::Lds | Queue::FlatLds if is_load => Held::LdsLoad,
                Queue::Lds | Queue::FlatLds => Held::LdsStore,
                Queue::Load | Queue::Store | Queue::FlatMemory if view.space() != Some(Space::Scratch) => {
                    match operation {
                        Operation::WriteBack(_) => Held::WriteBack,
                        _ if is_atomic || is_load && is_coherent => Held::Acquire,
                        _ => continue,
                    }
                }
                _ => continue,
            };
            held.begin(queue, it.index, state);
        }
        if it.entered.has(Queue::Store) && it.instruction.family() != Family::Scratch {
            Held::GlobalStore.begin(Queue::Store, it.index, state);
        }
    }

    pub(super) fn meets_fence(&self, held: Held, it: Issued) -> bool {
        let is_barrier = arrives_at_barrier(it.instruction);
        match held {
            Held::Acquire => invalidates(it.instruction),
            Held::GlobalStore => is_barrier && self.is_followed_by_invalidation(it.index),
            _ => {
                is_barrier
                    || matches!(it.instruction.operation(), Operation::Store(_) | Operation::Atomic(..))
                        && Unit::of(it.instruction) == Unit::VectorMemory
            }
        }
    }

    /// That shows that a barrier is there for global memory too.
    fn is_followed_by_invalidation(&self, barrier: usize) -> bool {
        let end = self.code.flow.blocks[self.code.flow.block_of(barrier)].steps.end;
        let mut later = (barrier + 1..end).filter_map(|step| self.code.instruction(step));
        later.find(|it| Unit::of(it) == Unit::VectorMemory || arrives_at_barrier(it)).is_some_and(invalidates)
    }
}
