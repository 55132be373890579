//! The rule `missing-wait`: a register is used while a memory operation still holds it.

use gfxasm_isa::{Control, Counter, Family, Feature, Instruction, Pipe, Processor, Queue, Queues};
use gfxasm_isa::{RegisterFile, RegisterRange, Unit, Wait};

use super::Notes;
use super::in_flight::{Code, Fault, Open, Rules, State, Use, common, role};

const RULE: &str = "missing-wait";
/// The variant of an operation that writes its result in no fixed order with any other.
const UNORDERED: u16 = u16::MAX;

pub(super) fn check(code: &Code, notes: &mut Notes) {
    let processor = code.processor();
    code.apply(RULE, &Waits { code, processor, counters: Queue::ALL.map(|queue| queue.counter(processor)) }, notes);
    let first = |wanted: &dyn Fn(&Instruction) -> bool| {
        (0..code.flow.steps.len()).find(|&step| code.instruction(step).is_some_and(wanted))
    };
    let uses_memory =
        |it: &Instruction| matches!(Unit::of(it), Unit::VectorMemory | Unit::ScalarMemory | Unit::DataShare);
    if let Some(step) = first(&uses_memory) {
        notes.not_checked(
            RULE,
            code.flow.place(step),
            "order through memory: stores, loads into LDS, barriers and fences",
        );
    }
    if let Some(step) = (!processor.has(Feature::Gfx9)).then(|| first(&is_flat)).flatten() {
        notes.not_checked(RULE, code.flow.place(step), "lgkmcnt for flat addresses in LDS on gfx7 and gfx8");
    }
}

struct Waits<'a> {
    code: &'a Code<'a>,
    processor: Processor,
    /// Each queue's counter, and its largest value.
    counters: [(Counter, u8); Queue::ALL.len()],
}

fn queue_of(open: &Open) -> Queue {
    Queue::ALL[usize::from(open.kind)]
}

/// Ranges that overlap have a bit of this in common, and most others have none.
fn outline(registers: RegisterRange) -> u64 {
    let bits = u64::MAX >> (64 - registers.count.clamp(1, 64));
    bits.rotate_left(u32::from(registers.first) + 23 * registers.file as u32)
}

impl Waits<'_> {
    fn counter(&self, open: &Open) -> (Counter, u8) {
        self.counters[usize::from(open.kind)]
    }

    /// An operation is over when its counter is no higher than the number of later ones in its queue.
    fn wait(&self, state: &mut State, counter: Counter, count: u32) {
        let waited = self.counters.map(|(name, _)| name == counter);
        let [loads, stores, scalars] =
            [Counter::Loadcnt, Counter::Storecnt, Counter::Kmcnt].map(|name| name == counter);
        state.open.retain(|open| {
            // An operation that is over has had its addresses translated.
            let is_implied = match queue_of(open) {
                Queue::ScalarAddress => scalars,
                Queue::VectorAddress => [loads, stores][usize::from(open.variant)],
                _ => false,
            };
            !(waited[usize::from(open.kind)] || is_implied) || u32::from(open.elapsed) < count
        });
    }

    /// Operations of one queue with the same variant write their results in order.
    fn variant(&self, index: usize, instruction: &Instruction, queue: Queue) -> u16 {
        match queue {
            Queue::Export => self.code.codec().view(instruction).export_target().map_or(0, |it| it.kind().into()),
            // Loads are 0, and stores 1.
            Queue::VectorAddress => u16::from(!self.code.uses(index).iter().any(|used| used.plays(role::WRITE))),
            _ if queue.holds_sources() => 0,
            Queue::Scalar | Queue::FlatLds => UNORDERED,
            Queue::Load | Queue::Sample | Queue::Ray if self.processor.has(Feature::Gfx12) => UNORDERED,
            Queue::Load | Queue::FlatMemory => Pipe::of(instruction) as u16,
            _ => 0,
        }
    }

    fn conflict(&self, open: &Open, index: usize, instruction: &Instruction, entered: Queues, used: &Use) -> bool {
        if !open.registers.overlaps(used.registers) {
            return false;
        }
        let queue = queue_of(open);
        if queue.holds_sources() {
            return used.plays(role::WRITE);
        }
        // The two halves of a flat load race each other's predecessors.
        let follows_in_order = || {
            entered.has(if queue == Queue::FlatMemory { Queue::Load } else { queue })
                && !(is_flat(instruction) && self.processor.has(Feature::Gfx9))
                && open.variant != UNORDERED
                && open.variant == self.variant(index, instruction, queue)
        };
        open.halves & used.halves != 0 && (used.plays(role::READ) || !follows_in_order())
    }

    fn check(&self, index: usize, instruction: &Instruction, entered: Queues, state: &mut State) -> Option<Fault> {
        let mut counts: Vec<(Counter, u8)> = Vec::new();
        let mut latest: Option<(Open, Use)> = None;
        let uses = self.code.uses(index);
        let touched = uses.iter().fold(0, |all, used| all | outline(used.registers));
        for open in state.open.iter().filter(|open| outline(open.registers) & touched != 0) {
            let Some(used) = uses.iter().find(|used| self.conflict(open, index, instruction, entered, used)) else {
                continue;
            };
            // The largest value of a counter is how `s_waitcnt` says that it does not wait for it.
            let (name, most) = self.counter(open);
            let count = open.elapsed.min(most - 1);
            match counts.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known)) => *known = count.min(*known),
                None => counts.push((name, count)),
            }
            if latest.is_none_or(|(known, _)| open.elapsed < known.elapsed) {
                latest = Some((*open, *used));
            }
        }
        let (open, used) = latest?;
        counts.iter().for_each(|&(name, count)| self.wait(state, name, count.into()));
        let (registers, overwrites) = (Some(common(open.registers, used.registers)), used.plays(role::WRITE));
        Some(Fault { open, second: index, registers, overwrites, fix: self.fix(counts) })
    }

    fn fix(&self, mut counts: Vec<(Counter, u8)>) -> Vec<String> {
        counts.sort_by_key(|&(name, _)| {
            [Counter::Vmcnt, Counter::Loadcnt, Counter::Expcnt, Counter::Dscnt]
                .iter()
                .position(|&early| early == name)
                .unwrap_or(4)
        });
        if !self.processor.has(Feature::Gfx12) {
            let counts: String = counts.iter().map(|(name, count)| format!(" {name}({count})")).collect();
            return vec![format!("s_waitcnt{counts}")];
        }
        match counts[..] {
            [(Counter::Loadcnt, loads), (Counter::Dscnt, shared)] => {
                vec![format!("s_wait_loadcnt_dscnt {:#x}", u16::from_be_bytes([loads, shared]))]
            }
            _ => counts.iter().map(|(name, count)| format!("s_wait_{name} {count:#x}")).collect(),
        }
    }

    /// gfx125x translates addresses in order, and those of one kind of memory before it starts on the other. So a
    /// load that overwrites an earlier address does so after that has been read.
    fn finish_translations(&self, index: usize, entered: Queues, state: &mut State) {
        if entered.has(Queue::ScalarAddress) {
            state.open.retain(|open| queue_of(open) != Queue::VectorAddress);
        } else if entered.has(Queue::VectorAddress) {
            state.open.retain(|open| queue_of(open) != Queue::ScalarAddress);
            let results = || self.code.uses(index).iter().filter(|used| used.plays(role::WRITE));
            let addresses = state.open.iter().filter(|open| queue_of(open) == Queue::VectorAddress);
            let overwritten = addresses.filter(|open| results().any(|used| used.registers.overlaps(open.registers)));
            if let Some(later) = overwritten.map(|open| open.elapsed).min() {
                self.wait(state, Counter::Xcnt, later.into());
            }
        }
    }

    fn issue(&self, index: usize, instruction: &Instruction, entered: Queues, state: &mut State) {
        state.open.retain_mut(|open| {
            let (queue, most) = (queue_of(open), self.counter(open).1);
            let is_other_export =
                queue == Queue::Export && entered.has(queue) && open.variant != self.variant(index, instruction, queue);
            if entered.has(queue) && queue.is_ordered() && !is_other_export {
                open.elapsed = most.min(open.elapsed + 1);
            }
            // gfx12's guide promises a stall where a counter would overflow. Elsewhere the count just stays at its most.
            open.elapsed < most || !self.processor.has(Feature::Gfx12)
        });
        for queue in entered.iter() {
            let (kind, variant, first) = (queue as u8, self.variant(index, instruction, queue), index as u32);
            for used in self.code.uses(index).iter().filter(|used| holds(queue, used)) {
                state.begin(Open { kind, variant, registers: used.registers, halves: used.halves, elapsed: 0, first });
            }
        }
    }
}

fn is_flat(instruction: &Instruction) -> bool {
    instruction.family() == Family::Flat
}

fn holds(queue: Queue, used: &Use) -> bool {
    match queue {
        Queue::GdsData => used.plays(role::READ) && used.registers.file != RegisterFile::M0,
        Queue::StoreData => used.plays(role::DATA),
        _ => used.plays(if queue.holds_sources() { role::READ } else { role::WRITE }),
    }
}

impl Rules for Waits<'_> {
    fn cause(&self, fault: &Fault) -> String {
        let action = if fault.overwrites { "overwrites" } else { "reads" };
        let state = if queue_of(&fault.open).holds_sources() {
            "may not have been read by"
        } else {
            "is still being loaded by"
        };
        format!("{action} {}, which {state}", fault.registers.unwrap_or(fault.open.registers))
    }

    fn step(&self, index: usize, state: &mut State, faults: &mut Vec<Fault>) {
        let Some(instruction) = self.code.instruction(index) else { return state.open.clear() };
        let entered = self.code.codec().queues(instruction);
        if !state.open.is_empty() {
            self.code.codec().waits(instruction, &mut |wait| match wait {
                Wait::Until(counter, count) => self.wait(state, counter, count),
                Wait::Everything => state.open.clear(),
            });
            if self.processor.has(Feature::Gfx1250) {
                self.finish_translations(index, entered, state);
            }
            faults.extend(self.check(index, instruction, entered, state));
        }
        if !entered.is_empty() {
            self.issue(index, instruction, entered, state);
        }
        // A function waits for everything at its entry, and for its results before it returns.
        if Control::of(instruction) == Control::Call {
            state.open.clear();
        }
    }
}
