//! The rule `hazard`: two instructions that the hardware does not interlock stand too close.

mod class;
mod table;

use std::cell::RefCell;
use std::collections::HashMap;

use gfxasm_isa::{Control, Feature, Instruction, RegisterFile, RegisterRange, Target};

use super::Notes;
use super::in_flight::{BOTH_HALVES, Code, Fault, Open, Rules, State, Use, common, role};
use class::{Class, Properties, hardware_register};
use table::{Distance, Hazard, Relation, Side, Source};

const RULE: &str = "hazard";
/// Stands for the registers of a hazard that is about none.
const NO_REGISTERS: (RegisterFile, u16, u16) = (RegisterFile::Mode, 0, 0);
/// In `Open::halves`, which hazards have no other use for: one instruction of `ends_twice` has passed.
const ENDED_ONCE: u8 = 1;

/// The part that one kind of instruction can play in each hazard, as a bit for each.
#[derive(Clone, Copy, Default)]
struct Parts {
    first: u64,
    second: u64,
    ends: u64,
    ends_twice: u64,
    use_ends: u64,
    primes: u64,
    unprimes: u64,
    is_valu: bool,
    /// The same for all instructions with one mnemonic.
    operation: u16,
}

/// The hazards of one target, and what has been learnt of its instructions.
struct Table {
    hazards: Vec<Hazard>,
    gaps: Vec<&'static str>,
    /// Each hazard's place in `State::primed`.
    slots: Vec<usize>,
    parts: Vec<Parts>,
    known: HashMap<(usize, Properties), u32>,
    operations: HashMap<&'static str, u16>,
}

impl Table {
    fn new(target: Target) -> Result<Table, String> {
        let (hazards, gaps) = table::read(target)?;
        let earliest = |hazard: &Hazard| hazard.after.as_ref().map(|after| after.0);
        let mut kinds: Vec<_> = hazards.iter().filter_map(earliest).collect();
        kinds.dedup();
        if hazards.len() > 64 || kinds.len() > State::default().primed.len() {
            return Err(format!("hazards.tbl has too many rows for {}", target.processor()));
        }
        let slot = |hazard| kinds.iter().position(|&kind| Some(kind) == earliest(hazard)).unwrap_or(0);
        let slots = hazards.iter().map(slot).collect();
        Ok(Table {
            hazards,
            gaps,
            slots,
            parts: vec![Parts::default()],
            known: HashMap::new(),
            operations: HashMap::new(),
        })
    }

    /// The position in `parts`.
    fn classify(&mut self, mnemonic: &'static str, properties: Properties) -> u32 {
        let Table { hazards, parts, known, operations, .. } = self;
        *known.entry((mnemonic.as_ptr().addr() << 8 | mnemonic.len(), properties)).or_insert_with(|| {
            let those = |class: fn(&Hazard) -> Option<&Class>| {
                let holds = |hazard| class(hazard).is_some_and(|class| class.holds(mnemonic, properties));
                hazards.iter().enumerate().map(|(bit, hazard)| u64::from(holds(hazard)) << bit).sum()
            };
            let count = operations.len() as u16;
            parts.push(Parts {
                first: those(|hazard| Some(&hazard.first.class)),
                second: those(|hazard| Some(&hazard.second.class)),
                ends: those(|hazard| hazard.ends.as_ref()),
                ends_twice: those(|hazard| hazard.ends_twice.as_ref()),
                use_ends: those(|hazard| hazard.use_ends.as_ref().map(|side| &side.class)),
                primes: those(|hazard| hazard.after.as_ref().map(|after| &after.1.class)),
                unprimes: those(|hazard| hazard.after_ends.as_ref()),
                is_valu: properties.is_valu(),
                operation: *operations.entry(mnemonic).or_insert(count),
            });
            parts.len() as u32 - 1
        })
    }
}

pub(super) fn check(code: &Code, notes: &mut Notes) {
    thread_local! {
        /// Reading the table takes longer than checking a small function.
        static TABLES: RefCell<HashMap<Target, Table>> = RefCell::default();
    }
    let target = code.codec().target();
    TABLES.with_borrow_mut(|tables| {
        let table =
            tables.entry(target).or_insert_with(|| Table::new(target).expect("a test reads it for each target"));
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
        RegisterFile::Mode => return !0,
        _ => return 0,
    };
    (first..end).fold(0, |all, bit| all | 1 << bit)
}

impl<'a> Hazards<'a> {
    fn new(code: &'a Code<'a>, table: &'a mut Table) -> Hazards<'a> {
        let mut classify = |index, instruction: &Instruction| {
            table.classify(instruction.mnemonic(), Properties::of(code, index, instruction))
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

    /// The registers through which an instruction takes part.
    fn registers(&self, index: usize, hazard: &'a Hazard, side: &'a Side) -> impl Iterator<Item = RegisterRange> {
        let (file, first, count) = NO_REGISTERS;
        let none = (side.roles == 0).then(|| RegisterRange::new(file, first, count));
        self.uses(index, hazard, side).map(|used| used.registers).chain(none)
    }

    fn variant(&self, hazard: &Hazard, instruction: &Instruction, parts: &Parts) -> u16 {
        match (hazard.relation, hazard.distance) {
            (_, Distance::Passes(_)) => self.code.codec().passes(instruction).into(),
            (Relation::SameHwreg, _) => hardware_register(instruction),
            (Relation::OtherOperation, _) => parts.operation,
            _ => 0,
        }
    }

    fn fault(&self, open: &Open, index: usize, instruction: &Instruction, parts: &Parts) -> Option<Fault> {
        let hazard = &self.table.hazards[usize::from(open.kind)];
        let is_related = |registers: RegisterRange| match hazard.relation {
            Relation::Always => true,
            Relation::SameRange => registers == open.registers,
            Relation::OtherRange => registers != open.registers,
            Relation::SameHwreg => open.variant == hardware_register(instruction),
            Relation::OtherOperation => open.variant != parts.operation,
        };
        let (registers, overwrites) = if hazard.second.roles == 0 {
            is_related(open.registers).then_some((Some(open.registers).filter(|them| them.count != 0), false))?
        } else {
            let meets = |used: &&Use| used.registers.overlaps(open.registers) && is_related(used.registers);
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
            let found = candidates.filter_map(|open| self.fault(open, index, instruction, parts));
            let rank = |it: &Fault| (self.hazard(&it.open).source, self.missing(&it.open), it.registers.is_some());
            let Some(fault) = found.max_by_key(rank) else { return };
            let (fix, missing) = (self.hazard(&fault.open).fix, self.missing(&fault.open));
            let is_padding = matches!(fix, "s_nop" | "v_nop");
            state.open.retain_mut(|open| {
                let is_mended = self.hazard(open).fix == fix && !(is_padding && self.distance(open).is_some());
                !is_mended && self.survives(open, if is_padding { missing } else { 1 }, fix.starts_with("v_"))
            });
            faults.push(Fault { fix: self.fix(fix, missing), ..fault });
        }
    }

    fn fix(&self, fix: &str, missing: u8) -> Vec<String> {
        let depctr = if self.has(Feature::Gfx12) { "s_wait_alu" } else { "s_waitcnt_depctr" };
        match fix {
            "s_nop" => {
                let longest = self.longest_nop();
                let counts = (0..missing).step_by(longest.into()).map(|done| longest.min(missing - done));
                counts.map(|count| format!("s_nop {}", count - 1)).collect()
            }
            "v_nop" => vec![fix.into(); missing.into()],
            "v_mov_b32" => vec!["v_mov_b32 v0, v0".into()],
            "s_mov_b32" => vec!["s_mov_b32 null, 0".into()],
            "s_waitcnt_vscnt" => vec!["s_waitcnt_vscnt null, 0".into()],
            counter => vec![format!("{depctr} {counter}(0)")],
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.code.processor().has(feature)
    }

    /// `s_nop` ignores the higher bits of its count.
    fn longest_nop(&self) -> u8 {
        match (self.has(Feature::Gfx8), self.has(Feature::Gfx12)) {
            (false, _) => 8,
            (true, false) => 16,
            (true, true) => 128,
        }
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
        let more =
            if instruction.mnemonic() == "s_nop" { instruction.words()[0] as u8 % self.longest_nop() } else { 0 };
        let Table { hazards, slots, .. } = self.table;
        let ends_by_use = |&kind: &usize| {
            let mut uses = hazards[kind].use_ends.iter().flat_map(|side| self.uses(index, &hazards[kind], side));
            uses.any(|used| pairs(used.registers) & state.primed[slots[kind]] != 0)
        };
        let ended = bits(parts.use_ends).filter(ends_by_use).fold(parts.ends, |ended, kind| ended | 1 << kind);
        state.open.retain_mut(|open| {
            let is_second_end =
                parts.ends_twice >> open.kind & 1 != 0 && std::mem::replace(&mut open.halves, ENDED_ONCE) == ENDED_ONCE;
            ended >> open.kind & 1 == 0 && !is_second_end && self.survives(open, 1 + more, parts.is_valu)
        });
    }

    fn begin(&self, index: usize, instruction: &Instruction, parts: &Parts, state: &mut State) {
        let Table { hazards, slots, .. } = self.table;
        bits(parts.unprimes).for_each(|kind| state.primed[slots[kind]] = 0);
        for kind in bits(parts.primes & self.possible) {
            let Some((_, side)) = &hazards[kind].after else { continue };
            self.registers(index, &hazards[kind], side).for_each(|them| state.primed[slots[kind]] |= pairs(them));
        }
        for kind in bits(parts.first & self.possible) {
            let hazard = &hazards[kind];
            for registers in self.registers(index, hazard, &hazard.first) {
                let variant = self.variant(hazard, instruction, parts);
                let open =
                    Open { kind: kind as u8, variant, registers, halves: BOTH_HALVES, elapsed: 0, first: index as u32 };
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

    fn is_doubtful(&self, fault: &Fault) -> bool {
        self.hazard(&fault.open).source == Source::Llvm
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
