//! Which registers an operation holds, and which uses of them must wait.

use gfxasm_isa::{Counter, Family, Feature, Pipe, Queue, RegisterFile, RegisterRange, Type};

use super::{Issued, Waits, queue_of};
use crate::check::in_flight::{BOTH_HALVES, Open, State, Use, role};

/// The variant of an operation that writes its result in no fixed order with any other.
const UNORDERED: u16 = u16::MAX;
/// The variant of a queue that holds sources is a position here: a wait for that counter ends the whole operation.
const FINISHING: [Counter; 6] =
    [Counter::Loadcnt, Counter::Storecnt, Counter::Dscnt, Counter::Kmcnt, Counter::Samplecnt, Counter::Asynccnt];
/// The variant of arithmetic is its pipe, with these bits.
const ON_DOUBLES: u16 = 1 << 8;
pub(super) const AS_SOURCE: u16 = 1 << 9;

/// An operation that is over has read its sources, and has had its addresses translated.
#[inline]
pub(super) fn finishing_counter(open: &Open) -> Option<Counter> {
    is_early_part(queue_of(open)).then(|| FINISHING.get(usize::from(open.variant)).copied())?
}

#[inline]
pub(super) fn is_early_part(queue: Queue) -> bool {
    matches!(queue, Queue::VectorAddress | Queue::ScalarAddress | Queue::MemorySources | Queue::LdsSources)
}

/// Whether `other` is arithmetic of another kind than `one`, so that a count cannot tell which of them is over.
pub(super) fn may_overtake(one: &Open, other: &Open) -> bool {
    one.kind == other.kind && queue_of(one) == Queue::Arithmetic && (one.variant ^ other.variant) & !AS_SOURCE != 0
}

/// Vector instructions wait for each other, so a later write of a register stands in for all that came before.
fn supersede(written: RegisterRange, state: &mut State) {
    let mut upper_parts = Vec::new();
    state.open.retain_mut(|open| {
        let old = open.registers;
        if queue_of(open) != Queue::Arithmetic || !old.overlaps(written) {
            return true;
        }
        let upper = RegisterRange::new(old.file, written.end(), old.end().saturating_sub(written.end()));
        upper_parts.extend((upper.count > 0).then_some(Open { registers: upper, ..*open }));
        open.registers.count = written.first.saturating_sub(old.first);
        open.registers.count > 0
    });
    state.open.append(&mut upper_parts);
}

fn holds(queue: Queue, used: &Use) -> bool {
    match queue {
        Queue::GdsData => used.plays(role::READ) && used.registers.file != RegisterFile::M0,
        Queue::StoreData => used.plays(role::DATA),
        Queue::Arithmetic => used.is_vector(),
        Queue::MemorySources | Queue::LdsSources => used.plays(role::READ) && used.is_vector(),
        _ => used.plays(if queue.holds_sources() { role::READ } else { role::WRITE }),
    }
}

impl Waits<'_> {
    /// Operations of one queue with the same variant write their results in order.
    fn variant(&self, it: Issued, queue: Queue) -> u16 {
        let (view, pipe) = (|| self.code.codec().view(it.instruction), Pipe::of(it.instruction) as u16);
        let finished_by = |queues: &[Queue]| {
            let counter = queues.iter().find(|&&own| it.entered.has(own)).map(|&own| self.counters[own as usize].0);
            FINISHING.iter().position(|&known| Some(known) == counter).map_or(UNORDERED, |at| at as u16)
        };
        match queue {
            Queue::Export => view().export_target().map_or(0, |target| target.kind().into()),
            Queue::VectorAddress | Queue::MemorySources => {
                finished_by(&[Queue::Load, Queue::Store, Queue::Sample, Queue::CopyIn, Queue::CopyOut])
            }
            Queue::ScalarAddress | Queue::LdsSources => finished_by(&[Queue::Scalar, Queue::Lds]),
            Queue::Arithmetic => {
                let on_doubles =
                    view().halves().flat_map(|half| half.operands()).any(|operand| operand.ty == Type::F64);
                pipe | if on_doubles { ON_DOUBLES } else { 0 }
            }
            _ if queue.holds_sources() => 0,
            Queue::Scalar | Queue::FlatLds => UNORDERED,
            Queue::Load | Queue::Sample | Queue::Ray if self.has(Feature::Gfx12) => UNORDERED,
            Queue::Load | Queue::FlatMemory => pipe,
            _ => 0,
        }
    }

    /// Whether an instruction that enters the queue of `open` leaves it after that.
    #[inline]
    pub(super) fn stays_behind(&self, open: &Open, it: Issued) -> bool {
        match queue_of(open) {
            Queue::Export if open.registers.count != 0 => open.variant == self.variant(it, Queue::Export),
            // The results of a slow pipe are overtaken by the others'.
            Queue::Arithmetic => {
                let pipe = open.variant & !ON_DOUBLES;
                let is_slow = [Pipe::Transcendental as u16, Pipe::Xdl as u16].contains(&pipe);
                !is_slow || pipe == Pipe::of(it.instruction) as u16
            }
            _ => true,
        }
    }

    pub(super) fn conflict(&self, open: &Open, it: Issued, used: &Use) -> bool {
        if !open.registers.overlaps(used.registers) || open.halves & used.halves == 0 {
            return false;
        }
        let queue = queue_of(open);
        if queue == Queue::Arithmetic {
            let is_memory = it.entered.has(Queue::MemorySources)
                || it.entered.has(Queue::LdsSources)
                || it.entered.has(Queue::Export);
            return is_memory && (open.variant & AS_SOURCE == 0 || used.plays(role::WRITE));
        } else if queue.holds_sources() {
            return used.plays(role::WRITE);
        }
        // The two halves of a flat load race each other's predecessors.
        let follows_in_order = || {
            it.entered.has(if queue == Queue::FlatMemory { Queue::Load } else { queue })
                && !(it.instruction.family() == Family::Flat && self.has(Feature::Gfx9))
                && open.variant != UNORDERED
                && open.variant == self.variant(it, queue)
        };
        used.plays(role::READ) || !follows_in_order()
    }

    pub(super) fn hold_registers(&self, it: Issued, state: &mut State) {
        for queue in it.entered.iter() {
            let (kind, variant, first) = (queue as u8, self.variant(it, queue), it.index as u32);
            let held = self.code.uses(it.index).filter(|used| holds(queue, used));
            if queue == Queue::Arithmetic {
                let written = held.clone().filter(|used| used.plays(role::WRITE) && used.halves == BOTH_HALVES);
                written.for_each(|used| supersede(used.registers, state));
            }
            for used in held {
                let variant =
                    variant | if queue == Queue::Arithmetic && used.plays(role::READ) { AS_SOURCE } else { 0 };
                state.hold(Open { kind, variant, registers: used.registers, halves: used.halves, elapsed: 0, first });
            }
        }
    }

    /// gfx125x translates addresses in order, and those of one kind of memory before it starts on the other. So a
    /// load that overwrites an earlier address does so after that has been read.
    pub(super) fn finish_translations(&self, it: Issued, state: &mut State) {
        if it.entered.has(Queue::ScalarAddress) {
            state.open.retain(|open| queue_of(open) != Queue::VectorAddress);
        } else if it.entered.has(Queue::VectorAddress) {
            state.open.retain(|open| queue_of(open) != Queue::ScalarAddress);
            let results = || self.code.uses(it.index).filter(|used| used.plays(role::WRITE));
            let addresses = state.open.iter().filter(|open| queue_of(open) == Queue::VectorAddress);
            let overwritten = addresses.filter(|open| results().any(|used| used.registers.overlaps(open.registers)));
            if let Some(later) = overwritten.map(|open| open.elapsed).min() {
                self.wait(state, Counter::Xcnt, later.into());
            }
        }
    }
}
