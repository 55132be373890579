//! The rule `missing-wait`: a register or a part of LDS is used while an earlier operation still holds it.

mod advice;
mod held;
mod lds;
mod registers;
mod unseen;

use std::collections::BTreeMap;

use gfxasm_code::outline::Outline;
use gfxasm_code::slots::Span;
use gfxasm_isa::{Control, Counter, Family, Feature, HardwareBits, Instruction, Operation, Processor, Queue, Queues};
use gfxasm_isa::{RegisterFile, Role, Unit, Wait};

use super::Notes;
use super::in_flight::{Code, Fault, Mend, Need, Open, Rules, State, Use, common, role};
use held::Held;
use lds::Lds;
pub(crate) use unseen::{Callees, waits_at_entry};

pub(super) const RULE: &str = "missing-wait";
/// The low bits of the scheduling mode that turn the interlocks off.
const EXPERT_MODE: u64 = 2;
/// So many times `needs` starts again from what it found last. From then on it only adds.
const FRESH_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 8;

pub(super) fn check(code: &Code, notes: &mut Notes) {
    let waits = Waits::new(code, None);
    code.apply(RULE, &waits, notes);
    let (mut note, is_early) =
        (|step, why| notes.not_checked(RULE, code.flow.place(step), why), !waits.has(Feature::Gfx9));
    let first = |wanted: &dyn Fn(&Instruction) -> bool| {
        (0..code.flow.steps.len()).find(|&step| code.instruction(step).is_some_and(wanted))
    };
    if let Some(step) = first(&|it| {
        matches!(it.operation(), Operation::Invalidate(_) | Operation::WriteBack(_) | Operation::WriteBackInvalidate(_))
    }) {
        note(step, "order through global memory: the waits that belong to a fence");
    }
    if let Some(step) = waits.lds.first_copy() {
        note(step, "whether each access to LDS waits for the right copy; `run --sanitize` follows the addresses");
    }
    if let Some(step) = is_early.then(|| first(&|it| it.family() == Family::Flat)).flatten() {
        note(step, "lgkmcnt for flat addresses in LDS on gfx7 and gfx8");
    }
    if let Some(step) =
        waits.has(Feature::Gfx12).then(|| first(&|it| waits.scheduling_set_by(it) == Some(None))).flatten()
    {
        note(step, "a scheduling mode that comes from a register");
    }
    if !waits.lds.is_complete() {
        note(0, "order through LDS in a function with too many ways between its accesses");
    }
}

/// The waits that `check` asks for, and those that a compiler puts at fences and where control leaves the function.
///
/// A wait that a loop's back edge calls for can make a later one needless. So the search starts again with the waits
/// that it has found in place, until it finds the same ones.
pub(super) fn needs(code: &Code, callees: &Callees) -> Vec<Need> {
    let mut waits = Waits::new(code, Some(callees));
    let mut kept = BTreeMap::<usize, Need>::new();
    for round in 0..MOST_ROUNDS {
        let found = code.needs(RULE, &waits);
        let is_covered = found.iter().all(|need| waits.planned.get(&need.step).is_some_and(|it| it.covers(&need.mend)));
        if round < FRESH_ROUNDS {
            kept.clear();
        }
        for need in found {
            let mend = need.mend.clone();
            kept.entry(need.step).or_insert(need).mend.join(&mend);
        }
        let planned = kept.iter().map(|(&step, need)| (step, need.mend.clone())).collect();
        if std::mem::replace(&mut waits.planned, planned) == waits.planned && is_covered {
            break;
        }
    }
    kept.into_values().collect()
}

struct Waits<'a> {
    code: &'a Code<'a>,
    processor: Processor,
    /// Each queue's counter, and its largest value.
    counters: [(Counter, u8); Queue::ALL.len()],
    /// For each counter, a bit for each queue whose operations a wait for it can end.
    ended_by: [u64; u32::BITS as usize],
    lds: Lds<'a>,
    /// Only `fix` has these, and only it waits for what `check` cannot see the need of.
    callees: Option<&'a Callees>,
    /// Whether `fix` takes the flat accesses of gfx7 and gfx8 to count twice, as later ones always do.
    flat_may_be_lds: bool,
    /// Waits that are taken to stand before these steps.
    planned: BTreeMap<usize, Mend>,
}

/// An instruction, with the queues that it enters.
#[derive(Clone, Copy)]
struct Issued<'a> {
    index: usize,
    instruction: &'a Instruction,
    entered: Queues,
}

fn queue_of(open: &Open) -> Queue {
    Queue::ALL[usize::from(open.kind)]
}

/// Asynchronous and tensor copies are the caller's to wait for.
fn outlasts_calls(queue: Queue) -> bool {
    matches!(queue, Queue::CopyIn | Queue::CopyOut | Queue::Tensor)
}

fn is_address(queue: Queue) -> bool {
    matches!(queue, Queue::VectorAddress | Queue::ScalarAddress)
}

impl<'a> Waits<'a> {
    fn new(code: &'a Code<'a>, callees: Option<&'a Callees>) -> Waits<'a> {
        let (processor, lds) = (code.processor(), Lds::new(code, callees.is_some()));
        let counters = Queue::ALL.map(|queue| queue.counter(processor));
        let early_parts = Queue::ALL.into_iter().map(|queue| u64::from(registers::is_early_part(queue)) << queue as u8);
        let mut ended_by = [early_parts.sum(); _];
        counters.iter().enumerate().for_each(|(queue, &(counter, _))| ended_by[counter as usize] |= 1 << queue);
        let flat_may_be_lds = callees.is_some() && !processor.has(Feature::Gfx9) && unseen::may_point_into_lds(code);
        Waits { code, processor, counters, ended_by, lds, callees, flat_may_be_lds, planned: BTreeMap::new() }
    }

    fn has(&self, feature: Feature) -> bool {
        self.processor.has(feature)
    }

    fn counter(&self, open: &Open) -> (Counter, u8) {
        self.counters[usize::from(open.kind)]
    }

    fn issued(&self, index: usize, state: &State) -> Option<Issued<'a>> {
        let (instruction, codec) = (self.code.instruction(index)?, self.code.codec());
        let entered = if state.is_expert { codec.expert_queues(instruction) } else { codec.queues(instruction) };
        let is_unplaced = self.flat_may_be_lds && instruction.family() == Family::Flat;
        let flat = || Queues::default().with(Queue::FlatMemory, true).with(Queue::FlatLds, true);
        Some(Issued { index, instruction, entered: if is_unplaced { flat() } else { entered } })
    }

    /// An operation is over when its counter is no higher than the number of later ones in its queue.
    fn wait(&self, state: &mut State, counter: Counter, count: u32) {
        if state.summary.kinds & self.ended_by[counter as usize] == 0 {
            return;
        }
        state.retain(|open| {
            let (own, most) = self.counter(open);
            // gfx12's dependency counters stop at their most, so a wait for that many says nothing.
            let is_void = own >= Counter::DepctrHoldCnt && count >= most.into();
            let counts = own == counter && !is_void || registers::finishing_counter(open) == Some(counter);
            !counts || u32::from(open.elapsed) < count
        });
    }

    fn apply(&self, mend: &Mend, state: &mut State) {
        mend.counts().iter().for_each(|&(counter, count)| self.wait(state, counter, count.into()));
    }

    /// Whether it turns expert scheduling on or off, if it sets the mode. `Some(None)` if a register says which.
    fn scheduling_set_by(&self, instruction: &Instruction) -> Option<Option<bool>> {
        let view = matches!(instruction.operation(), Operation::SetHardwareRegister)
            .then(|| self.code.codec().view(instruction))?;
        let bits = view.hardware_bits().filter(|bits| bits.id == HardwareBits::SCHEDULING && bits.offset < 2)?;
        let is_expert = |value: u64| value << bits.offset & u64::from(bits.mask()) & 3 == EXPERT_MODE;
        self.has(Feature::Gfx12).then(|| view.value(Role::Source(1)).map(is_expert))
    }

    /// Takes out what the instruction itself waits for.
    fn finish(&self, it: Issued, state: &mut State) {
        let codec = self.code.codec();
        codec.waits(it.instruction, &mut |wait| match wait {
            Wait::Until(counter, count) => self.wait(state, counter, count),
            Wait::Everything => state.open.clear(),
        });
        if matches!(it.instruction.operation(), Operation::BarrierWait) {
            // A barrier that has opened has answered who came first.
            let number = |instruction| codec.view(instruction).value(Role::Source(0)).map(|number| number as u16);
            let is_answered =
                |open: &Open| self.code.instruction(open.first as usize).map(number) == Some(number(it.instruction));
            state.open.retain(|open| open.registers.file != RegisterFile::Scc || !is_answered(open));
        }
        if self.has(Feature::Gfx1250) {
            self.finish_translations(it, state);
        }
    }

    /// What stands in the way of one instruction: each effect, and the use of a register that meets it.
    fn obstacles(&self, it: Issued, state: &State, found: &mut impl FnMut(&Open, Option<Use>)) {
        let uses = || self.code.uses_in(it.index, !0, role::READ | role::WRITE);
        let touched = self.code.flow.touched(it.index);
        let is_exit = self.callees.is_some_and(|callees| self.must_be_idle(it, callees));
        let needs_translations = self.callees.is_some() && unseen::must_not_replay(it.instruction);
        let may_meet_memory = self.callees.is_some()
            || lds::arrives_at_barrier(it.instruction)
            || self.lds.has_copies() && !matches!(Unit::of(it.instruction), Unit::Vector | Unit::Matrix | Unit::Scalar);
        let may_be_held = |used: Use| {
            let span = Span::of(used.registers);
            span.count != used.registers.count || state.summary.slots.among(span) != 0
        };
        if !(may_meet_memory || touched.may_meet(state.summary.registers) && uses().any(may_be_held)) {
            return;
        }
        for open in &state.open {
            match Held::of(open) {
                Some(held) if may_meet_memory && self.meets(held, open, it, is_exit) => found(open, None),
                Some(_) => {}
                None if needs_translations && queue_of(open) == Queue::VectorAddress => found(open, None),
                None if is_exit && !is_address(queue_of(open)) => found(open, None),
                None if !touched.may_meet(Outline::of(open.registers)) => {}
                None => uses()
                    .find(|used| self.conflict(open, it, used))
                    .into_iter()
                    .for_each(|used| found(open, Some(used))),
            }
        }
    }

    /// The fault of one instruction, whose fix goes at the step `before`. The state is then as if the fix were there.
    fn check(&self, it: Issued, before: usize, state: &mut State) -> Option<Fault> {
        let mut found = Vec::new();
        self.obstacles(it, state, &mut |open, used| {
            // The members of a clause have their addresses translated in order.
            if before == it.index || used.is_none() || !is_address(queue_of(open)) {
                found.push((*open, used));
            }
        });
        let &(open, used) =
            found.iter().min_by_key(|(open, used)| (queue_of(open).holds_sources(), used.is_none(), open.elapsed))?;
        let mend = self.weakest_wait(found.into_iter().map(|it| it.0).collect(), state);
        self.apply(&mend, state);
        let registers = used.map(|used| common(open.registers, used.registers));
        let overwrites = used.is_some_and(|used| used.plays(role::WRITE));
        Some(Fault { open, second: it.index, registers, overwrites, mend, before })
    }

    /// No wait may stand in a clause, so what its members need goes before it.
    fn check_with_clause(&self, first: Issued, state: &mut State) -> Option<Fault> {
        let (clause, mut all) = (first.index, self.check(first, first.index, state));
        for member in self.code.clause_members(clause) {
            let Some(it) = self.issued(member, state).filter(|it| Unit::of(it.instruction) != Unit::Wait) else {
                break;
            };
            if let Some(fault) = self.check(it, clause, state) {
                let mend = fault.mend.clone();
                all.get_or_insert(fault).mend.join(&mend);
            }
        }
        all
    }

    fn issue(&self, it: Issued, state: &mut State) {
        let stalls = self.has(Feature::Gfx12);
        // A product with scales is two instructions in one.
        let amount = 1 + u8::from(matches!(it.instruction.operation(), Operation::ScaledMatrix(..)));
        state.open.retain_mut(|open| {
            let queue = queue_of(open);
            if !it.entered.has(queue) || !queue.is_ordered() || !self.stays_behind(open, it) {
                return true;
            }
            let (counter, most) = self.counter(open);
            open.elapsed = most.min(open.elapsed + amount);
            // gfx12's guide promises a stall where a counter of memory would overflow. Others just stay at their most.
            open.elapsed < most || !stalls || counter >= Counter::DepctrHoldCnt
        });
        self.hold_registers(it, state);
        self.hold_memory(it, state);
    }

    fn step(&self, index: usize, state: &mut State, faults: &mut Vec<Fault>) {
        let Some(it) = self.issued(index, state) else { return state.open.clear() };
        if !state.open.is_empty() {
            self.finish(it, state);
            faults.extend(self.check_with_clause(it, state));
            if let Some(mend) = self.planned.get(&index) {
                self.apply(mend, state);
            }
        }
        if !it.entered.is_empty() {
            self.issue(it, state);
        } else if let Some(is_expert) = self.scheduling_set_by(it.instruction) {
            state.is_expert = is_expert == Some(true);
        } else if Control::of(it.instruction) == Control::Call {
            // A function waits for everything at its entry, and for its results before it returns.
            state.open.retain(|open| outlasts_calls(queue_of(open)));
        }
    }
}

impl Rules for Waits<'_> {
    fn at_entry(&self) -> State {
        let mut state = State::default();
        if self.callees.is_some() && waits_at_entry(self.code) {
            self.hold_for_caller(&mut state);
        }
        state
    }

    fn cause(&self, fault: &Fault) -> String {
        advice::cause(self, fault)
    }

    fn subject(&self, fault: &Fault) -> String {
        advice::subject(fault)
    }

    fn run(&self, block: usize, state: &mut State, faults: &mut Vec<Fault>) -> usize {
        let (flow, mut work) = (self.code.flow, 0);
        for index in flow.blocks[block].steps.clone() {
            // Most instructions compute with registers that nothing holds. Only `fix` may have a wait for those.
            let is_free =
                flow.computes_without(index, state.summary.registers) & !state.is_expert & self.callees.is_none();
            if !is_free {
                self.step(index, state, faults);
            }
            work += 1 + state.open.len();
        }
        work
    }
}
