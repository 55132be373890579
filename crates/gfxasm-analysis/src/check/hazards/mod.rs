//! The rule `hazard`: two instructions that the hardware does not interlock stand too close.

mod fix;
mod parts;
mod properties;

use std::cell::RefCell;
use std::collections::HashMap;

use gfxasm_isa::hazards::{Distance, Fix, Hazard, Relation, Side, Source};
use gfxasm_isa::{Control, Feature, Instruction, Operation, RegisterFile, RegisterRange, Role, Target};

use super::Notes;
use super::in_flight::{BOTH_HALVES, Code, Fault, Open, Rules, State, Use, common, role};
use parts::{Parts, Table};

const RULE: &str = "hazard";
/// Stands for the registers of a hazard that is about none.
const NO_FILE: RegisterFile = RegisterFile::Mode;
/// The variant once one instruction of `ends_twice` has passed.
const ENDED_ONCE: u16 = 1;

pub(super) fn check(code: &Code, notes: &mut Notes) {
    thread_local! {
        /// Sorting instructions into classes takes longer than checking a small function.
        static TABLES: RefCell<HashMap<Target, Table>> = RefCell::default();
    }
    let target = code.codec().target();
    TABLES.with_borrow_mut(|tables| {
        let table = tables.entry(target).or_insert_with(|| Table::new(target));
        code.apply(RULE, &Hazards::new(code, table), notes);
        table.gaps.iter().for_each(|gap| notes.not_checked(RULE, None, gap));
    });
}

struct Hazards<'a> {
    code: &'a Code<'a>,
    table: &'a Table,
    /// Each instruction's position in `Table::parts`.
    kinds: Vec<u32>,
    /// The hazards whose second instruction the function has at all.
    possible: u64,
}

fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        bit
    })
}

/// The bits of `State::primed` for the pairs that hold these registers.
fn pairs(registers: RegisterRange) -> u128 {
    let (first, end) = match registers.file {
        RegisterFile::Scalar => (registers.first & !1, registers.end().next_multiple_of(2).min(126)),
        RegisterFile::Vcc => (126, 128),
        NO_FILE => return !0,
        _ => return 0,
    };
    (first..end).fold(0, |all, bit| all | 1 << bit)
}

impl<'a> Hazards<'a> {
    fn new(code: &'a Code<'a>, table: &'a mut Table) -> Hazards<'a> {
        let mut classify = |index, instruction: &Instruction| {
            table.classify(instruction, properties::kind_of(code, index, instruction))
        };
        let kind = |index| code.instruction(index).map_or(0, |instruction| classify(index, instruction));
        let kinds: Vec<_> = (0..code.flow.steps.len()).map(kind).collect();
        let possible = kinds.iter().fold(0, |all, &kind| all | table.parts[kind as usize].second);
        Hazards { code, table, kinds, possible }
    }

    fn hazard(&self, open: &Open) -> &Hazard {
        &self.table.hazards[usize::from(open.kind)]
    }

    fn distance(&self, open: &Open) -> Option<u8> {
        match self.hazard(open).distance {
            Distance::Fixed(distance) => Some(distance),
            Distance::Passes(more) => Some((open.variant as u8).saturating_add_signed(more)),
            Distance::Any => None,
        }
    }

    fn uses(&self, index: usize, hazard: &'a Hazard, side: &'a Side) -> impl Iterator<Item = &'a Use> {
        let counts = |used: &&Use| used.plays(side.roles) && hazard.files >> used.registers.file as u8 & 1 != 0;
        self.code.uses(index).iter().filter(counts)
    }

    /// The registers through which an instruction takes part, and their halves.
    fn registers(&self, index: usize, hazard: &'a Hazard, side: &'a Side) -> impl Iterator<Item = (RegisterRange, u8)> {
        let none = (side.roles == 0).then(|| (RegisterRange::new(NO_FILE, 0, 0), BOTH_HALVES));
        self.uses(index, hazard, side).map(|used| (used.registers, used.halves)).chain(none)
    }

    fn variant(&self, hazard: &Hazard, instruction: &Instruction) -> u16 {
        let codec = self.code.codec();
        match (hazard.relation, hazard.distance) {
            (_, Distance::Passes(_)) => codec.passes(instruction).into(),
            (Relation::SameHwreg, _) => codec.view(instruction).hardware_bits().map_or(0, |bits| bits.id.into()),
            (Relation::OtherOperation, _) => codec.view(instruction).row(),
            _ => 0,
        }
    }

    fn fault(&self, open: &Open, index: usize, instruction: &Instruction) -> Option<Fault> {
        let hazard = &self.table.hazards[usize::from(open.kind)];
        let is_related = |registers: RegisterRange| match hazard.relation {
            Relation::Always => true,
            Relation::SameRange => registers == open.registers,
            Relation::OtherRange => registers != open.registers,
            Relation::SameHwreg => open.variant == self.variant(hazard, instruction),
            Relation::OtherOperation => open.variant != self.variant(hazard, instruction),
        };
        let (registers, overwrites) = if hazard.second.roles == 0 {
            is_related(open.registers).then_some((Some(open.registers).filter(|them| them.count != 0), false))?
        } else {
            let meets = |used: &&Use| {
                used.registers.overlaps(open.registers) && used.halves & open.halves != 0 && is_related(used.registers)
            };
            let used = self.uses(index, hazard, &hazard.second).find(meets)?;
            (Some(common(open.registers, used.registers)), used.plays(role::WRITE))
        };
        Some(Fault { open: *open, second: index, registers, overwrites, fix: Vec::new() })
    }

    fn missing(&self, open: &Open) -> u8 {
        self.distance(open).map_or(1, |distance| distance - open.elapsed)
    }

    /// Reports the hazard that lacks most, applies its fix, and looks again.
    fn check(
        &self,
        index: usize,
        instruction: &Instruction,
        parts: &Parts,
        state: &mut State,
        faults: &mut Vec<Fault>,
    ) {
        loop {
            let candidates = state.open.iter().filter(|open| parts.second >> open.kind & 1 != 0);
            let found = candidates.filter_map(|open| self.fault(open, index, instruction));
            let rank = |it: &Fault| (self.hazard(&it.open).source, self.missing(&it.open), it.registers.is_some());
            let Some(fault) = found.max_by_key(rank) else { return };
            let (fix, missing) = (self.hazard(&fault.open).fix, self.missing(&fault.open));
            let is_padding = matches!(fix, Fix::Nops | Fix::VectorNops);
            let is_valu = matches!(fix, Fix::VectorNops | Fix::VectorMove);
            state.open.retain_mut(|open| {
                let is_mended = self.hazard(open).fix == fix && !(is_padding && self.distance(open).is_some());
                !is_mended && self.survives(open, if is_padding { missing } else { 1 }, is_valu)
            });
            faults.push(Fault { fix: fix::instructions(fix, missing, self.code.processor()), ..fault });
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.code.processor().has(feature)
    }

    /// Lets some instructions pass.
    fn survives(&self, open: &mut Open, count: u8, are_valu: bool) -> bool {
        let Some(distance) = self.distance(open).or(self.hazard(open).within) else { return true };
        if are_valu || !self.hazard(open).counts_valu {
            open.elapsed = open.elapsed.saturating_add(count);
        }
        open.elapsed < distance
    }

    fn pass(&self, index: usize, instruction: &Instruction, parts: &Parts, state: &mut State) {
        let is_nop = instruction.operation() == Operation::Nop;
        let count = is_nop.then(|| self.code.codec().view(instruction).value(Role::Source(0))).flatten();
        let more = count.map_or(0, |count| count as u8 % fix::longest_nop(self.code.processor()));
        let Table { hazards, slots, .. } = self.table;
        let ends_by_use = |&kind: &usize| {
            let mut uses = hazards[kind].use_ends.iter().flat_map(|side| self.uses(index, &hazards[kind], side));
            uses.any(|used| pairs(used.registers) & state.primed[slots[kind]] != 0)
        };
        let ended = bits(parts.use_ends).filter(ends_by_use).fold(parts.ends, |ended, kind| ended | 1 << kind);
        state.open.retain_mut(|open| {
            let is_second_end = parts.ends_twice >> open.kind & 1 != 0
                && std::mem::replace(&mut open.variant, ENDED_ONCE) == ENDED_ONCE;
            ended >> open.kind & 1 == 0 && !is_second_end && self.survives(open, 1 + more, parts.is_valu)
        });
    }

    fn begin(&self, index: usize, instruction: &Instruction, parts: &Parts, state: &mut State) {
        let Table { hazards, slots, .. } = self.table;
        bits(parts.unprimes).for_each(|kind| state.primed[slots[kind]] = 0);
        for kind in bits(parts.primes & self.possible) {
            let Some(side) = &hazards[kind].after else { continue };
            self.registers(index, &hazards[kind], side).for_each(|(them, _)| state.primed[slots[kind]] |= pairs(them));
        }
        for kind in bits(parts.first & self.possible) {
            let hazard = &hazards[kind];
            for (registers, halves) in self.registers(index, hazard, &hazard.first) {
                let variant = self.variant(hazard, instruction);
                // Before gfx11, the halves of a register are not forwarded apart.
                let halves = if self.has(Feature::Gfx11) { halves } else { BOTH_HALVES };
                let open = Open { kind: kind as u8, variant, registers, halves, elapsed: 0, first: index as u32 };
                let is_primed = hazard.after.is_none() || state.primed[slots[kind]] & pairs(registers) != 0;
                if is_primed && self.distance(&open) != Some(0) {
                    state.begin(open);
                }
            }
        }
    }

    /// Code that is not in sight may have read any register.
    fn after_unseen_code(&self) -> State {
        let may_have_read = |hazard: &Hazard| hazard.after.is_some() && hazard.after_ends.is_none();
        let mut state = State::default();
        for (_, &slot) in self.table.hazards.iter().zip(&self.table.slots).filter(|(hazard, _)| may_have_read(hazard)) {
            state.primed[slot] = !0;
        }
        state
    }
}

impl Rules for Hazards<'_> {
    fn at_entry(&self) -> State {
        if self.code.is_called() { self.after_unseen_code() } else { State::default() }
    }

    fn cause(&self, fault: &Fault) -> String {
        let hazard = self.hazard(&fault.open);
        let action = match fault.registers {
            Some(registers) => format!("{} {registers}", if fault.overwrites { "overwrites" } else { "reads" }),
            None => "runs".into(),
        };
        let unit = if hazard.counts_valu { "vector instructions" } else { "wait states" };
        let source = match hazard.source {
            Source::Guide => ", by AMD's guide alone",
            Source::Llvm => ", by LLVM alone",
            Source::Undisputed => "",
        };
        match self.distance(&fault.open) {
            Some(needed) => {
                format!("{action} with {} of {needed} {unit} ({}{source}) after", fault.open.elapsed, hazard.name)
            }
            None => format!("{action} too soon ({}{source}) after", hazard.name),
        }
    }

    fn hazard_of(&self, fault: &Fault) -> Option<(&'static str, Source)> {
        let hazard = self.hazard(&fault.open);
        Some((hazard.name, hazard.source))
    }

    fn step(&self, index: usize, state: &mut State, faults: &mut Vec<Fault>) {
        let Some(instruction) = self.code.instruction(index) else { return state.open.clear() };
        let parts = &self.table.parts[self.kinds[index] as usize];
        if !state.open.is_empty() {
            self.check(index, instruction, parts, state, faults);
            self.pass(index, instruction, parts, state);
        }
        self.begin(index, instruction, parts, state);
        if Control::of(instruction) == Control::Call {
            *state = self.after_unseen_code();
        }
    }
}
