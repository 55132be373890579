//! The wait that a fault needs, and the words for it.

use gfxasm_isa::Queue;

use super::lds::arrives_at_barrier;
use super::registers::{AS_SOURCE, finishing_counter, may_overtake};
use super::{Held, Waits, queue_of};
use crate::check::in_flight::{Fault, Mend, Open, State};

impl Waits<'_> {
    /// The weakest wait that ends all these effects.
    pub(super) fn weakest_wait(&self, mut obstacles: Vec<Open>, state: &State) -> Mend {
        // One access can span several copies, and an address tells only of the first.
        if obstacles.iter().any(|open| matches!(Held::of(open), Some(Held::Copy(_)))) {
            let is_neglected =
                |open: &&Open| matches!(Held::of(open), Some(Held::Copy(it)) if self.lds.is_neglected(it));
            obstacles.extend(state.open.iter().filter(is_neglected));
        }
        // A wait for a result may end the hold on a source too.
        obstacles.sort_by_key(|open| finishing_counter(open).is_some());
        let mut mend = Mend::default();
        for open in &obstacles {
            let is_implied = |&(name, count): &(_, u8)| finishing_counter(open) == Some(name) && count <= open.elapsed;
            if !mend.counts().iter().any(is_implied) {
                // The largest value of a counter is how a wait says that it does not wait for it.
                let (name, most) = self.counter(open);
                let is_unordered = state.open.iter().any(|other| may_overtake(open, other));
                mend.wait(name, if is_unordered { 0 } else { open.elapsed.min(most - 1) });
            }
        }
        mend
    }
}

/// The words between the second instruction and the first in a message.
pub(super) fn cause(waits: &Waits, fault: &Fault) -> String {
    let (open, code) = (&fault.open, waits.code);
    if Held::of(open).is_none() {
        let state = match queue_of(open) {
            Queue::Arithmetic if open.variant & AS_SOURCE == 0 => {
                "in expert scheduling mode may not have been written by"
            }
            Queue::Arithmetic | Queue::MemorySources | Queue::LdsSources => {
                "in expert scheduling mode may not have been read by"
            }
            queue if queue.holds_sources() => "may not have been read by",
            _ => "is still being loaded by",
        };
        let action = if fault.overwrites { "overwrites" } else { "reads" };
        return format!("{action} {}, which {state}", fault.registers.unwrap_or(open.registers));
    }
    let is_writing = waits.lds.access_at(open.first as usize).is_none_or(|access| access.writes);
    let (action, state) = if is_writing { ("read", "written") } else { ("overwrite", "read") };
    let is_barrier = code.instruction(fault.second).is_some_and(arrives_at_barrier);
    format!("{} {action} LDS that is still being {state} by", if is_barrier { "lets other waves" } else { "may" })
}

/// What a wait is for, in a word or two.
pub(super) fn subject(fault: &Fault) -> String {
    match Held::of(&fault.open) {
        None => fault.registers.unwrap_or(fault.open.registers).to_string(),
        Some(Held::LdsStore | Held::LdsLoad | Held::Copy(_)) => "LDS".into(),
        Some(Held::Caller) => "the caller's loads".into(),
        Some(Held::GlobalStore | Held::WriteBack | Held::Acquire) => "a fence".into(),
    }
}
