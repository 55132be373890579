//! The accesses to LDS that must be over before their wave arrives at a barrier.

use std::collections::HashSet;
use std::rc::Rc;

use gfxasm_isa::{Family, Instruction, LdsAccess, Operation, Queue, Unit};

use super::{Lds, waited_by};

/// Accesses whose first work-item's addresses are this far apart are taken to be in different buffers. It is a word
/// for each work-item of the largest group.
const APART: u32 = 4096;

pub(in crate::check::waits) fn arrives_at_barrier(instruction: &Instruction) -> bool {
    matches!(instruction.operation(), Operation::Barrier | Operation::BarrierSignal | Operation::BarrierSignalFirst)
}

fn passes_barrier(instruction: &Instruction) -> bool {
    matches!(instruction.operation(), Operation::Barrier | Operation::BarrierWait)
}

/// What waves do once a barrier opens, and before they pass the next.
#[derive(Default)]
pub(super) struct Beyond {
    /// The position of each access to LDS, with a bit for each counter that has been waited for on the way.
    pub accesses: Vec<(usize, u32)>,
    /// Whether a flat access, or code out of sight, may touch LDS there too.
    may_hide_more: bool,
    has_later_barrier: bool,
}

impl Lds<'_> {
    /// Whether the LDS instruction at `latest`, which is still under way, must be over at this barrier.
    pub fn must_precede(&self, latest: usize, is_store: bool, barrier: usize) -> bool {
        let beyond = self.beyond(barrier);
        let conflicts = |access: LdsAccess| if is_store { access.reads } else { access.writes };
        let later = beyond.accesses.iter().map(|it| it.0).filter(|&position| conflicts(self.accesses[position].1));
        let is_hidden = beyond.may_hide_more && self.is_cautious;
        if later.clone().next().is_none() && !is_hidden {
            // If this wave never reads again, the readers are on another path.
            return is_store && !self.can_follow(barrier, false);
        }
        let (code, own) = (self.code, self.position(latest).and_then(|position| self.span(position)));
        let counter = 1 << Queue::Lds.counter(code.processor()).0 as u8;
        let waits = |step: usize| code.instruction(step).is_some_and(|it| waited_by(code, it) & counter != 0);
        let before = code.flow.blocks[code.flow.block_of(barrier)].steps.start..barrier;
        let is_wait = |&step: &usize| code.instruction(step).is_some_and(|it| Unit::of(it) == Unit::Wait);
        // A count just before the barrier says which accesses are meant to go on until the next one.
        if beyond.has_later_barrier && before.clone().rev().take_while(is_wait).any(waits) {
            return later.filter_map(|position| self.span(position).zip(own)).any(|(one, other)| one.overlaps(other));
        }
        let recent = self.in_steps(before.clone().rfind(|&step| waits(step)).unwrap_or(before.start)..barrier);
        let recent = recent.iter().filter(|it| it.1.queue == Queue::Lds && it.1.writes == is_store);
        let mut spans = recent.map(|it| self.span(self.position(it.0)?)).chain([own]);
        let is_apart = |span: Option<super::Span>| {
            let mut pairs = later.clone().map(|position| self.span(position).zip(span));
            pairs.all(|pair| {
                pair.is_some_and(|(a, b)| {
                    a.base == b.base && (a.start.wrapping_sub(b.start) as i32).unsigned_abs() >= APART
                })
            })
        };
        self.is_cautious || !spans.all(|span| self.may_work(beyond.accesses.len()) && is_apart(span))
    }

    pub(super) fn beyond(&self, barrier: usize) -> Rc<Beyond> {
        self.beyond.borrow_mut().entry(barrier).or_insert_with(|| Rc::new(self.search_beyond(barrier))).clone()
    }

    fn search_beyond(&self, barrier: usize) -> Beyond {
        let (code, flow, mut found) = (self.code, self.code.flow, Beyond::default());
        // From gfx12 on, a wave arrives at a barrier and waits for it in two steps.
        let start = (flow.block_of(barrier), barrier + 1, code.instruction(barrier).is_some_and(passes_barrier), 0u32);
        let (mut pending, mut seen) = (vec![start], HashSet::new());
        'paths: while let Some((block, start, mut is_open, mut waited)) = pending.pop() {
            for step in start..flow.blocks[block].steps.end {
                let Some(instruction) = code.instruction(step).filter(|_| self.may_work(1)) else { continue 'paths };
                if passes_barrier(instruction) && std::mem::replace(&mut is_open, true) {
                    found.has_later_barrier = true;
                    continue 'paths;
                }
                waited |= waited_by(code, instruction);
                found.may_hide_more |= is_open && (instruction.family() == Family::Flat || code.leaves(step));
                found.accesses.extend(self.position(step).filter(|_| is_open).map(|position| (position, waited)));
            }
            let next =
                flow.blocks[block].successors().map(|next| (next, flow.blocks[next].steps.start, is_open, waited));
            pending.extend(next.filter(|&next| seen.insert(next)));
        }
        found
    }
}
