//! The rule `hazard`: two instructions that the hardware does not interlock stand too close.

mod parts;
mod properties;

use std::cell::RefCell;
use std::collections::HashMap;

use gfxasm_code::flow::Flow;
use gfxasm_isa::hazards::{Counts, Distance, Fix, Hazard, Relation, Side, Source};
use gfxasm_isa::{Counter, Feature, Instruction, RegisterFile, RegisterRange, Role, Target, Wait};

use super::Notes;
use super::in_flight::{BOTH_HALVES, Code, Fault, Mend, Need, Open, Rules, State, Use, common, longest_nop, role};
use parts::{BRIEF, Parts, Rows, Table};

pub(super) const RULE: &str = "hazard";
/// The variant once one instruction of `ends_twice` has passed.
const ENDED_ONCE: u16 = 1;
/// The variant once an instruction of `via` has passed.
const PASSED_VIA: u16 = 1;
/// For `split_sources`: the vector instructions that may stand between the two writes, and after the later one.
const BETWEEN_SPLIT_SOURCES: u8 = 2;
const AFTER_SPLIT_SOURCES: u8 = 4;

fn with_table<T>(code: &Code, work: impl FnOnce(&mut Table) -> T) -> T {
    thread_local! {
        /// Sorting instructions into classes takes longer than checking a small function.
        static TABLES: RefCell<HashMap<Target, Table>> = RefCell::default();
    }
    let target = code.codec().target();
    TABLES.with_borrow_mut(|tables| work(tables.entry(target).or_insert_with(|| Table::new(target))))
}

pub(super) fn check(code: &Code, notes: &mut Notes) {
    with_table(code, |table| {
        code.apply(RULE, &Hazards::new(code, table, false), notes);
        table.gaps.iter().for_each(|gap| notes.not_checked(RULE, None, gap));
    });
}

/// What `check` finds, and what must be over before control leaves the function.
pub(super) fn needs(code: &Code) -> Vec<Need> {
    with_table(code, |table| code.needs(RULE, &Hazards::new(code, table, true)))
}

struct Hazards<'a> {
    code: &'a Code<'a>,
    table: &'a Table,
    /// Each instruction's position in `Table::parts`.
    kinds: Vec<u32>,
    /// The hazards whose second instruction the function has at all.
    possible: Rows,
    /// For each block, those of them that can matter if they begin there.
    wanted: Vec<Rows>,
    /// For each block, those whose second instruction can come soon after its end.
    after: Vec<Rows>,
    /// Those that must be over before a call, a return or a jump that leaves the function.
    closed: Rows,
}

fn bits(mut set: Rows) -> impl Iterator<Item = usize> {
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

/// Adds to each block's rows those of every block that can start within [`BRIEF`] instructions of its end.
fn with_those_nearby(flow: &Flow, own: &[Rows]) -> Vec<Rows> {
    let mut all = own.to_vec();
    // A block has at least one instruction, so this many rounds go far enough.
    for _ in 0..BRIEF {
        let mut has_grown = false;
        for (index, block) in flow.blocks.iter().enumerate().rev() {
            let of = |next: usize| if flow.blocks[next].steps.len() < BRIEF { all[next] } else { own[next] };
            let rows = all[index] | block.next.map_or(0, of) | block.taken.map_or(0, of);
            has_grown |= std::mem::replace(&mut all[index], rows) != rows;
        }
        if !has_grown {
            break;
        }
    }
    all
}

impl<'a> Hazards<'a> {
    fn new(code: &'a Code<'a>, table: &'a mut Table, closes_exits: bool) -> Hazards<'a> {
        let kinds: Vec<_> = (0..code.flow.steps.len()).map(|step| table.position_of(code, step)).collect();
        let closed = if closes_exits { table.lasting } else { 0 };
        let seconds = |kinds: &[u32]| kinds.iter().fold(closed, |all, &kind| all | table.parts[kind as usize].second);
        let by_block: Vec<_> = code.flow.blocks.iter().map(|block| seconds(&kinds[block.steps.clone()])).collect();
        let possible = by_block.iter().fold(closed, |all, rows| all | rows);
        let mut wanted = with_those_nearby(code.flow, &by_block);
        let firsts = |block: usize| {
            let steps = &code.flow.blocks[block].steps;
            kinds[steps.clone()].get(..BRIEF).map_or(wanted[block], seconds)
        };
        let after = code.flow.blocks.iter().map(|it| it.successors().fold(0, |all, next| all | firsts(next))).collect();
        wanted.iter_mut().for_each(|rows| *rows |= possible & !table.brief);
        Hazards { code, table, kinds, possible, wanted, after, closed }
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

    #[inline(always)]
    fn uses(&self, index: usize, hazard: &'a Hazard, side: &'a Side) -> impl Iterator<Item = Use> {
        self.code.uses_in(index, hazard.files, side.roles)
    }

    /// The registers through which an instruction takes part, and their halves.
    #[inline(always)]
    fn registers(&self, index: usize, hazard: &'a Hazard, side: &'a Side) -> impl Iterator<Item = (RegisterRange, u8)> {
        let none = (side.roles == 0).then(|| (Open::no_registers(), BOTH_HALVES));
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

    /// Whether the instruction also reads what was written just after the `via` instruction that `open` has passed.
    fn splits_sources(&self, open: &Open, index: usize, state: &State) -> bool {
        let hazard = &self.table.hazards[usize::from(open.kind)];
        let ages = open.elapsed.saturating_sub(BETWEEN_SPLIT_SOURCES + 1)..open.elapsed.min(AFTER_SPLIT_SOURCES + 1);
        let is_later = |it: &&Open| it.kind == open.kind && it.variant != PASSED_VIA && ages.contains(&it.elapsed);
        let is_read =
            |it: &Open| self.uses(index, hazard, &hazard.second).any(|used| used.registers.overlaps(it.registers));
        state.open.iter().filter(is_later).any(is_read)
    }

    /// How many vector instructions an instruction's own field lets stay unfinished.
    fn unfinished_after(&self, instruction: &Instruction) -> u32 {
        let mut most = u32::MAX;
        self.code.codec().waits(instruction, &mut |wait| {
            if let Wait::Until(Counter::DepctrVaVdst, count) = wait {
                most = count;
            }
        });
        most
    }

    fn fault(&self, open: &Open, index: usize, instruction: &Instruction, state: &State) -> Option<Fault> {
        let hazard = &self.table.hazards[usize::from(open.kind)];
        let is_related = |registers: RegisterRange| match hazard.relation {
            Relation::Always | Relation::SameInstruction => true,
            Relation::SameRange => registers == open.registers,
            Relation::OtherRange => registers != open.registers,
            Relation::SameHwreg => open.variant == self.variant(hazard, instruction),
            Relation::OtherOperation => open.variant != self.variant(hazard, instruction),
            Relation::WaitsTooLittle => self.unfinished_after(instruction) > open.elapsed.into(),
            Relation::SplitSources => self.splits_sources(open, index, state),
        };
        let (registers, overwrites) = if hazard.via.is_some() && open.variant != PASSED_VIA {
            return None;
        } else if hazard.second.roles == 0 {
            is_related(open.registers).then_some((Some(open.registers).filter(|them| them.count != 0), false))?
        } else {
            let meets = |used: &Use| {
                used.registers.overlaps(open.registers) && used.halves & open.halves != 0 && is_related(used.registers)
            };
            let used = self.uses(index, hazard, &hazard.second).find(meets)?;
            (Some(common(open.registers, used.registers)), used.plays(role::WRITE))
        };
        Some(Fault { open: *open, second: index, registers, overwrites, mend: Mend::default(), before: index })
    }

    fn missing(&self, open: &Open) -> u8 {
        self.distance(open).map_or(1, |distance| distance - open.elapsed)
    }

    fn mend(&self, fix: Fix, missing: u8) -> Mend {
        let mut mend = Mend::default();
        match fix {
            Fix::Nops => mend.nops = missing,
            Fix::VectorNops => mend.vector_nops = missing,
            Fix::VectorMove => mend.moves_vector = true,
            Fix::ScalarMove => mend.moves_scalar = true,
            Fix::VccMove => mend.moves_vcc = true,
            Fix::Wait(counters) => counters.iter().for_each(|&counter| mend.wait(counter, 0)),
            Fix::OtherRegisters => {}
        }
        mend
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
        let closed = if self.closed != 0 && self.code.leaves(index) { self.closed } else { 0 };
        loop {
            let candidates = state.open.iter().filter(|open| (parts.second | closed) >> open.kind & 1 != 0);
            let found = candidates.filter_map(|open| match closed >> open.kind & 1 {
                0 => self.fault(open, index, instruction, state),
                _ => Some(Fault {
                    open: *open,
                    second: index,
                    registers: None,
                    overwrites: false,
                    mend: Mend::default(),
                    before: index,
                }),
            });
            let rank = |it: &Fault| (self.hazard(&it.open).source, self.missing(&it.open), it.registers.is_some());
            let Some(fault) = found.max_by_key(rank) else { return };
            let (fix, missing) = (self.hazard(&fault.open).fix, self.missing(&fault.open));
            let is_padding = matches!(fix, Fix::Nops | Fix::VectorNops);
            let is_valu = matches!(fix, Fix::VectorNops | Fix::VectorMove);
            let mut mend = self.mend(fix, missing);
            // A scalar load that is still under way would spoil the flag again.
            if fix == Fix::VccMove && !self.has(Feature::Gfx8) {
                mend.wait(Counter::Lgkmcnt, 0);
            }
            state.open.retain_mut(|open| {
                let is_mended = self.hazard(open).fix == fix && !(is_padding && self.distance(open).is_some());
                !is_mended && self.survives(open, if is_padding { missing } else { 1 }, is_valu, false)
            });
            faults.push(Fault { mend, before: self.code.place_between(fault.open.first as usize, index), ..fault });
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.code.processor().has(feature)
    }

    /// Lets some instructions pass.
    fn survives(&self, open: &mut Open, count: u8, are_valu: bool, write_sgprs: bool) -> bool {
        let Some(distance) = self.distance(open).or(self.hazard(open).within) else { return true };
        let counts = match self.hazard(open).counts {
            Counts::WaitStates => true,
            Counts::Valu => are_valu,
            Counts::SgprWrites => write_sgprs,
        };
        if counts {
            open.elapsed = open.elapsed.saturating_add(count);
        }
        open.elapsed < distance
    }

    fn pass(&self, index: usize, instruction: &Instruction, parts: &Parts, state: &mut State) {
        let count = parts.is_nop.then(|| self.code.codec().view(instruction).value(Role::Source(0))).flatten();
        let more = count.map_or(0, |count| count as u8 % longest_nop(self.code.processor()));
        let Table { hazards, slots, .. } = self.table;
        let ends_by_use = |&kind: &usize| {
            let mut uses = hazards[kind].use_ends.iter().flat_map(|side| self.uses(index, &hazards[kind], side));
            uses.any(|used| pairs(used.registers) & state.primed[slots[kind]] != 0)
        };
        let ended = bits(parts.use_ends).filter(ends_by_use).fold(parts.ends, |ended, kind| ended | 1 << kind);
        let is_rewritten = |open: &Open| {
            let covers =
                |it: RegisterRange| it.overlaps(open.registers) && common(it, open.registers) == open.registers;
            self.code.uses_in(index, !0, role::WRITE).any(|used| covers(used.registers))
        };
        state.open.retain_mut(|open| {
            if parts.rewrite_ends >> open.kind & 1 != 0 && is_rewritten(open) {
                return false;
            } else if parts.via >> open.kind & 1 != 0 {
                open.variant = PASSED_VIA;
            }
            let is_second_end = parts.ends_twice >> open.kind & 1 != 0
                && std::mem::replace(&mut open.variant, ENDED_ONCE) == ENDED_ONCE;
            ended >> open.kind & 1 == 0
                && !is_second_end
                && self.survives(open, 1 + more, parts.is_valu, parts.writes_sgpr)
        });
    }

    fn prime(&self, index: usize, parts: &Parts, state: &mut State) {
        let Table { hazards, slots, .. } = self.table;
        bits(parts.unprimes).for_each(|kind| state.primed[slots[kind]] = 0);
        for kind in bits(parts.primes & self.possible) {
            let Some(side) = &hazards[kind].after else { continue };
            self.registers(index, &hazards[kind], side).for_each(|(them, _)| state.primed[slots[kind]] |= pairs(them));
        }
    }

    fn begin(&self, index: usize, instruction: &Instruction, rows: Rows, state: &mut State, faults: &mut Vec<Fault>) {
        let Table { hazards, slots, .. } = self.table;
        for kind in bits(rows) {
            let hazard = &hazards[kind];
            self.registers(index, hazard, &hazard.first).for_each(|(registers, halves)| {
                let variant = self.variant(hazard, instruction);
                // Before gfx11, the halves of a register are not forwarded apart.
                let halves = if self.has(Feature::Gfx11) { halves } else { BOTH_HALVES };
                let open = Open { kind: kind as u8, variant, registers, halves, elapsed: 0, first: index as u32 };
                let is_primed = hazard.after.is_none() || state.primed[slots[kind]] & pairs(registers) != 0;
                if hazard.relation == Relation::SameInstruction {
                    faults.extend(self.fault(&open, index, instruction, state));
                } else if is_primed && self.distance(&open) != Some(0) {
                    state.begin(open);
                }
            });
        }
    }

    /// The hazards that can matter if they begin at this step of a block.
    #[inline]
    fn within_reach(&self, index: usize, block: usize) -> Rows {
        let end = self.code.flow.blocks[block].steps.end;
        let seconds = |all, &kind: &u32| all | self.table.parts[kind as usize].second;
        let next = &self.kinds[index + 1..end];
        let later = if next.len() < BRIEF { self.after[block] } else { 0 };
        next.iter().take(BRIEF).fold(later | self.closed | !self.table.brief, seconds)
    }

    #[inline]
    fn step(&self, index: usize, block: usize, state: &mut State, faults: &mut Vec<Fault>) {
        let Some(instruction) = self.code.instruction(index) else { return state.open.clear() };
        let parts = &self.table.parts[self.kinds[index] as usize];
        if !state.open.is_empty() {
            self.check(index, instruction, parts, state, faults);
            self.pass(index, instruction, parts, state);
        }
        if parts.primes | parts.unprimes != 0 {
            self.prime(index, parts, state);
        }
        let begun = parts.first & self.wanted[block] & self.table.startable(self.code.flow.touched(index));
        if begun != 0 {
            let begun = begun & self.within_reach(index, block);
            if begun != 0 {
                self.begin(index, instruction, begun, state, faults);
            }
        }
        if parts.is_call {
            *state = self.after_unseen_code();
        }
    }

    /// Code that is not in sight may have read any register.
    fn after_unseen_code(&self) -> State {
        let mut state = State::default();
        for (_, &slot) in
            self.table.hazards.iter().zip(&self.table.slots).filter(|(hazard, _)| parts::outlives_calls(hazard))
        {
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
        let unit = match hazard.counts {
            Counts::WaitStates => "wait states",
            Counts::Valu => "vector instructions",
            Counts::SgprWrites => "writes of scalar registers",
        };
        let source = match hazard.source {
            Source::Reports => ", by reports from GPUs alone",
            Source::Guide => ", by AMD's guide alone",
            Source::Llvm => ", by LLVM alone",
            Source::Undisputed => "",
        };
        match self.distance(&fault.open) {
            _ if hazard.relation == Relation::SameInstruction => {
                format!("{action}, which it also writes ({}{source}); give the result other registers", hazard.name)
            }
            _ if hazard.relation == Relation::WaitsTooLittle => {
                format!("{action} too soon ({}{source}) after", hazard.name)
            }
            Some(needed) => {
                format!("{action} with {} of {needed} {unit} ({}{source}) after", fault.open.elapsed, hazard.name)
            }
            None => format!("{action} too soon ({}{source}) after", hazard.name),
        }
    }

    fn subject(&self, fault: &Fault) -> String {
        self.hazard(&fault.open).name.into()
    }

    fn hazard_of(&self, fault: &Fault) -> Option<(&'static str, Source)> {
        let hazard = self.hazard(&fault.open);
        Some((hazard.name, hazard.source))
    }

    fn run(&self, block: usize, state: &mut State, faults: &mut Vec<Fault>) -> usize {
        let step = |index| {
            self.step(index, block, state, faults);
            1 + state.open.len()
        };
        self.code.flow.blocks[block].steps.clone().map(step).sum()
    }
}
