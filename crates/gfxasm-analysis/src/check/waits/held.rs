//! Operations that are followed for what they do to memory, and not for a register.

use gfxasm_isa::{Queue, Unit};

use super::lds::arrives_at_barrier;
use super::{Issued, Waits, outlasts_calls, queue_of};
use crate::check::in_flight::{Open, State};

/// Why an [`Open`] with no registers is there. Of each, only the latest in a queue matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Held {
    /// An LDS instruction that writes, which other waves must not run ahead of.
    LdsStore,
    /// One that only reads.
    LdsLoad,
    /// Whatever the caller has left in flight.
    Caller,
    /// A store to global memory, which a barrier may have to wait for.
    GlobalStore,
    /// The write-back of a fence.
    WriteBack,
    /// An atomic or a coherent load, which the invalidation of a fence waits for.
    Acquire,
    /// A copy to or from LDS, or a store that a copy may read, by its number in [`Lds`](super::Lds).
    Copy(u16),
}

const PLAIN: [Held; 6] =
    [Held::LdsStore, Held::LdsLoad, Held::Caller, Held::GlobalStore, Held::WriteBack, Held::Acquire];

impl Held {
    /// How many copies can be told apart.
    pub const MOST_COPIES: usize = u16::MAX as usize - PLAIN.len();

    #[inline]
    pub fn of(open: &Open) -> Option<Held> {
        let copy = || Held::Copy(open.variant - PLAIN.len() as u16);
        (open.registers.count == 0).then(|| PLAIN.get(usize::from(open.variant)).copied().unwrap_or_else(copy))
    }

    pub fn begin(self, queue: Queue, step: usize, state: &mut State) {
        let variant = match self {
            Held::Copy(number) => number + PLAIN.len() as u16,
            plain => PLAIN.iter().take_while(|&&it| it != plain).count() as u16,
        };
        let registers = Open::no_registers();
        state.hold(Open { kind: queue as u8, variant, registers, halves: 0, elapsed: 0, first: step as u32 });
    }
}

impl Waits<'_> {
    pub(super) fn hold_memory(&self, it: Issued, state: &mut State) {
        if let Some(access) = self.lds.access_at(it.index) {
            if access.queue == Queue::Lds {
                if access.writes { Held::LdsStore } else { Held::LdsLoad }.begin(access.queue, it.index, state);
            }
            if let Some(number) = self.lds.copy_at(it.index) {
                Held::Copy(number).begin(access.queue, it.index, state);
            }
        } else if self.callees.is_some() && Unit::of(it.instruction) == Unit::VectorMemory {
            self.hold_for_fences(it, state);
        }
    }

    /// Whether the instruction must wait for it. `is_exit` says that nothing of the function's may stay in flight.
    pub(super) fn meets(&self, held: Held, open: &Open, it: Issued, is_exit: bool) -> bool {
        match held {
            Held::Copy(number)
                if self.callees.is_some() && outlasts_calls(queue_of(open)) && self.code.leaves(it.index) =>
            {
                self.lds.is_neglected(number)
            }
            Held::LdsStore | Held::LdsLoad | Held::Copy(_) if is_exit => true,
            Held::LdsStore | Held::LdsLoad => {
                let is_store = held == Held::LdsStore;
                arrives_at_barrier(it.instruction) && self.lds.must_precede(open.first as usize, is_store, it.index)
            }
            Held::Copy(number) => self.lds.is_needed_at(number, it.index),
            Held::Caller => Unit::of(it.instruction) != Unit::Wait && !self.is_set_up(it),
            Held::GlobalStore | Held::WriteBack | Held::Acquire => self.meets_fence(held, it),
        }
    }
}
