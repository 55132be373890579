//! Which accesses to LDS depend on each other.
//!
//! Addresses are seldom known, and fast kernels read one buffer while they fill the next. So an access counts as
//! dependent only where the code gives a reason to think so. `docs/hazards.md` lists those reasons.

mod addresses;
mod barriers;
mod copies;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use gfxasm_code::flow::Loops;
use gfxasm_isa::{Counter, Instruction, LdsAccess, Queue, Unit, Wait};

use crate::check::in_flight::Code;
use addresses::Span;
use barriers::Beyond;
pub(super) use barriers::arrives_at_barrier;
use copies::Copies;

/// How many instructions the searches may pass for each one of the function. Real code stays far below.
const WORK_PER_INSTRUCTION: usize = 500;
const WORK_FOR_ANY_FUNCTION: usize = 1_000_000;

/// Calls `visit` with each counter that the instruction waits for, or with `None` for all.
fn each_wait(code: &Code, instruction: &Instruction, mut visit: impl FnMut(Option<Counter>, u32)) {
    if Unit::of(instruction) == Unit::Wait {
        code.codec().waits(instruction, &mut |wait| match wait {
            Wait::Until(counter, count) => visit(Some(counter), count),
            Wait::Everything => visit(None, 0),
        });
    }
}

/// A bit for each counter that the instruction waits for.
fn waited_by(code: &Code, instruction: &Instruction) -> u32 {
    let mut counters = 0;
    each_wait(code, instruction, |counter, count| {
        let limits = Queue::ALL.iter().map(|queue| queue.counter(code.processor()));
        let waits = |counter| limits.clone().any(|(own, most)| own == counter && count < most.into());
        counters |= counter.map_or(!0, |counter| u32::from(waits(counter)) << counter as u8);
    });
    counters
}

pub(super) struct Lds<'a> {
    code: &'a Code<'a>,
    /// Whether an access that may be to LDS counts as one.
    is_cautious: bool,
    /// By step, in order.
    accesses: Vec<(usize, LdsAccess)>,
    copies: Option<Copies>,
    beyond: RefCell<HashMap<usize, Rc<Beyond>>>,
    /// For each block, whether a read of LDS can follow its end, and whether a write can.
    followed_by: OnceCell<Vec<[bool; 2]>>,
    loops: OnceCell<Loops>,
    spans: OnceCell<Vec<Option<Span>>>,
    work_left: Cell<usize>,
}

impl<'a> Lds<'a> {
    pub fn new(code: &'a Code<'a>, is_cautious: bool) -> Lds<'a> {
        let access = |step| {
            let is_memory = |it: &&Instruction| matches!(Unit::of(it), Unit::DataShare | Unit::VectorMemory);
            Some((step, code.codec().lds_access(code.instruction(step).filter(is_memory)?)?))
        };
        let steps = code.flow.steps.len();
        let mut lds = Lds {
            code,
            is_cautious,
            accesses: (0..steps).filter_map(access).collect(),
            copies: None,
            beyond: RefCell::default(),
            followed_by: OnceCell::new(),
            loops: OnceCell::new(),
            spans: OnceCell::new(),
            work_left: Cell::new(WORK_FOR_ANY_FUNCTION + WORK_PER_INSTRUCTION * steps),
        };
        lds.copies = Copies::of(&lds);
        lds
    }

    fn position(&self, step: usize) -> Option<usize> {
        self.accesses.binary_search_by_key(&step, |access| access.0).ok()
    }

    pub fn access_at(&self, step: usize) -> Option<LdsAccess> {
        self.position(step).map(|at| self.accesses[at].1)
    }

    pub fn has_copies(&self) -> bool {
        self.copies.is_some()
    }

    /// The number of the copy at this step, or of the store if a copy may read it.
    pub fn copy_at(&self, step: usize) -> Option<u16> {
        let copies = self.copies.as_ref()?;
        copies.number(self.position(step)?)
    }

    /// Whether the code has no wait for this copy where it should have one.
    pub fn is_neglected(&self, copy: u16) -> bool {
        self.copies.as_ref().is_some_and(|copies| copies.is_neglected(copy))
    }

    /// Whether the copy must be over by this step: for the step's own access, or for one that other waves make once
    /// they have passed the barrier there.
    pub fn is_needed_at(&self, copy: u16, step: usize) -> bool {
        let (Some(copies), Some(instruction)) = (&self.copies, self.code.instruction(step)) else { return false };
        let depends = |&(position, waited): &(usize, u32)| copies.depends(self, copy, position, step, waited);
        match arrives_at_barrier(instruction) {
            true => self.beyond(step).accesses.iter().any(depends),
            false => self.position(step).is_some_and(|position| depends(&(position, 0))),
        }
    }

    fn loops(&self) -> &Loops {
        self.loops.get_or_init(|| self.code.flow.loops())
    }

    /// The bytes that an access touches, by its position.
    fn span(&self, position: usize) -> Option<Span> {
        self.spans.get_or_init(|| addresses::of_accesses(self))[position]
    }

    pub fn first_copy(&self) -> Option<usize> {
        let copies = self.accesses.iter().find(|access| access.1.queue != Queue::Lds);
        copies.map(|access| access.0)
    }

    /// False if a search was cut short.
    pub fn is_complete(&self) -> bool {
        self.work_left.get() > 0
    }

    fn may_work(&self, steps: usize) -> bool {
        self.work_left.set(self.work_left.get().saturating_sub(steps));
        self.is_complete()
    }

    fn in_steps(&self, steps: std::ops::Range<usize>) -> &[(usize, LdsAccess)] {
        let [start, end] = [steps.start, steps.end].map(|step| self.accesses.partition_point(|access| access.0 < step));
        &self.accesses[start..end]
    }

    /// Whether any path from after this step has a write of LDS, or else a read.
    fn can_follow(&self, step: usize, writes: bool) -> bool {
        let flow = self.code.flow;
        let has = |steps, writes| self.in_steps(steps).iter().any(|it| if writes { it.1.writes } else { it.1.reads });
        let followed_by = self.followed_by.get_or_init(|| {
            let mut all = vec![[false; 2]; flow.blocks.len()];
            for writes in [false, true] {
                let mut pending: Vec<_> =
                    (0..all.len()).filter(|&it| has(flow.blocks[it].steps.clone(), writes)).collect();
                while let Some(block) = pending.pop() {
                    let is_new = |&&earlier: &&usize| !std::mem::replace(&mut all[earlier][usize::from(writes)], true);
                    pending.extend(flow.predecessors(block).iter().filter(is_new));
                }
            }
            all
        });
        let block = flow.block_of(step);
        followed_by[block][usize::from(writes)] || has(step + 1..flow.blocks[block].steps.end, writes)
    }
}
