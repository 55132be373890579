//! Follows what is made from an unset register, to tell a fault from a value that does not matter.
//!
//! Compilers read unset registers freely where the program leaves a value undefined: for the unused half of an operand,
//! the lanes of a mask that are off, or a variable that only another path sets. Such a value is soon mixed with sound
//! ones. A read is harmless if that happens, and if nothing that is garbage on every path gets to memory or a branch.

use std::collections::BTreeMap;

use gfxasm_code::flow::{Block, Flow};
use gfxasm_code::known::{AbsentId, Seen};
use gfxasm_code::slots::{EXEC, Holdings, Slots, Span};
use gfxasm_isa::{Access, Action, Instruction, Operation, RegisterFile, RegisterRange, Role, Space, Unit};

use super::Start;

/// Why an instruction's result is garbage.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Unset(RegisterRange),
    AbsentId(AbsentId),
}

/// A step, and the position of a read among its accesses.
type Origin = (u32, u8);

#[derive(Clone)]
struct State {
    /// The registers that hold something other than garbage on at least one path.
    sound: Slots,
    /// Where the garbage in others comes from. A register that is in neither has not been written.
    garbage: Holdings<Origin>,
}

impl State {
    fn join(&mut self, other: &State) -> bool {
        let has_grown = self.sound.include(&other.sound);
        let State { sound, garbage } = self;
        garbage.retain(|slot, _| !sound.has(slot));
        let before = garbage.all().len();
        let news: Vec<_> = other.garbage.without(garbage).filter(|entry| !sound.has(entry.0)).collect();
        for (slot, origin) in news {
            if garbage.get(slot).is_none() {
                garbage.set(slot, origin);
            }
        }
        has_grown || garbage.all().len() > before
    }
}

/// What one block does.
struct Summary {
    writes: Slots,
    /// What it reads before it writes it.
    needs: Slots,
}

impl Summary {
    fn of(flow: &Flow, block: &Block) -> Summary {
        let (mut writes, mut needs) = (Slots::NONE, Slots::NONE);
        for step in block.steps.clone() {
            if flow.plain(step).is_none() {
                return Summary { writes: Slots::ALL, needs };
            }
            let accesses = flow.accesses(step);
            for access in
                accesses.iter().filter(|it| it.action == Action::Read && it.registers.file != RegisterFile::Exec)
            {
                let span = Span::of(access.registers);
                let missing = span.all() & !writes.among(span);
                if missing != 0 {
                    needs.insert_some(span, missing);
                }
            }
            for access in accesses.iter().filter(|access| access.action != Action::Read) {
                writes.insert(Span::of(access.registers));
            }
        }
        Summary { writes, needs }
    }
}

#[derive(Clone, Copy)]
enum Event {
    Made(Cause),
    Mixed,
    Used,
}

/// What an instruction does with garbage in one of its operands.
enum Fate {
    PassedOn,
    Mixed,
    Used,
}

/// The reads that matter, in order.
pub(super) fn harmful(start: &Start, seen: &Seen) -> Vec<(usize, Cause)> {
    let flow = start.flow;
    let summaries: Vec<_> = flow.blocks.iter().map(|block| Summary::of(flow, block)).collect();
    let mut outcomes = vec![(Vec::new(), Holdings::NONE); flow.blocks.len()];
    let through = |block: usize, state: &mut State| {
        let (steps, summary) = (flow.blocks[block].steps.clone(), &summaries[block]);
        let ids = &seen.absent_ids[seen.absent_ids.partition_point(|id| id.step < steps.start)..];
        let mut walk = Walk { start, seen, ids, state, events: Vec::new() };
        if walk.state.sound.includes(&summary.needs) && ids.first().is_none_or(|id| id.step >= steps.end) {
            walk.overwrite(&summary.writes);
        } else {
            steps.for_each(|step| walk.step(step));
        }
        outcomes[block] = (walk.events, state.garbage.clone());
    };
    let mut given = Slots::NONE;
    start.registers.iter().for_each(|&(registers, _)| given.insert(Span::of(registers)));
    let roots = start.side_doors().map(|block| (block, Slots::ALL)).chain([(start.block, given)]);
    let roots = roots.map(|(block, sound)| (block, State { sound, garbage: Holdings::NONE }));
    let entering = flow.follow(roots, through, State::join);
    let (mut causes, mut verdicts) = (BTreeMap::new(), BTreeMap::new());
    for (block, (events, leaving)) in flow.blocks.iter().zip(&outcomes) {
        let later = block.successors().filter_map(|next| entering[next].as_ref());
        let lost = later.flat_map(|kept| leaving.without(&kept.garbage));
        for (origin, event) in events.iter().copied().chain(lost.map(|entry| (entry.1, Event::Mixed))) {
            match event {
                Event::Made(cause) => drop(causes.insert(origin, cause)),
                Event::Mixed => drop(verdicts.entry(origin).or_insert(false)),
                Event::Used => drop(verdicts.insert(origin, true)),
            }
        }
    }
    // Many kernels take all three IDs apart, and use only x.
    let by_default = |cause: &Cause| !matches!(cause, Cause::AbsentId(id) if !id.is_required);
    causes.retain(|origin, cause| verdicts.get(origin).copied().unwrap_or(by_default(cause)));
    causes.into_iter().map(|(origin, cause)| (origin.0 as usize, cause)).collect()
}

struct Walk<'a> {
    start: &'a Start<'a>,
    seen: &'a Seen,
    /// Those that are still to come.
    ids: &'a [AbsentId],
    state: &'a mut State,
    events: Vec<(Origin, Event)>,
}

impl Walk<'_> {
    /// For code that reads no garbage, or that is not followed.
    fn overwrite(&mut self, written: &Slots) {
        let lost = self.state.garbage.all().iter().filter(|entry| written.has(entry.0));
        self.events.extend(lost.map(|entry| (entry.1, Event::Mixed)));
        self.state.garbage.retain(|slot, _| !written.has(slot));
        self.state.sound.include(written);
    }

    fn step(&mut self, step: usize) {
        let flow = self.start.flow;
        let Some(instruction) = flow.plain(step) else { return self.overwrite(&Slots::ALL) };
        // Each half of a dual instruction has a result of its own.
        let (accesses, mut results) = (flow.accesses(step), [None; 2]);
        let half_of = |access: &Access| {
            let second = flow.region.codec.view(instruction).second();
            let first_of_second = second.and_then(|view| view.operands().next()).map(|operand| operand.position);
            usize::from(first_of_second.is_some() && access.operand >= first_of_second)
        };
        while let [id, rest @ ..] = self.ids
            && id.step <= step
        {
            self.ids = rest;
            if id.step == step {
                results[usize::from(id.half)] = Some((step as u32, u8::MAX));
                self.events.push(((step as u32, u8::MAX), Event::Made(Cause::AbsentId(*id))));
            }
        }
        for (position, access) in accesses.iter().enumerate().filter(|(_, access)| access.action == Action::Read) {
            let Some((origin, is_whole)) = self.read((step as u32, position as u8), access) else { continue };
            let result = &mut results[half_of(access)];
            match self.fate(step, instruction, access, is_whole) {
                Fate::PassedOn if result.is_none_or(|known| known == origin) => *result = Some(origin),
                Fate::PassedOn | Fate::Mixed => self.events.push((origin, Event::Mixed)),
                Fate::Used => self.events.push((origin, Event::Used)),
            }
        }
        for access in accesses.iter().filter(|access| access.action != Action::Read) {
            let span = Span::of(access.registers);
            let result = if results == [None; 2] { None } else { results[half_of(access)] };
            let is_partial = access.action == Action::Merge || access.half.is_some();
            if self.state.sound.among(span) != span.all() {
                if is_partial || self.may_keep_lanes(access) {
                    self.events.extend(self.state.garbage.within(span).iter().map(|entry| (entry.1, Event::Mixed)));
                }
                self.state.garbage.remove(span);
                self.state.sound.insert(span);
            }
            match result {
                Some(origin) if is_partial || access.registers.file == RegisterFile::Exec => {
                    self.events.push((origin, Event::Mixed))
                }
                Some(origin) => {
                    span.slots().for_each(|slot| self.state.garbage.set(slot, origin));
                    self.state.sound.remove(span);
                }
                None => {}
            }
        }
    }

    fn may_keep_lanes(&self, access: &Access) -> bool {
        matches!(access.registers.file, RegisterFile::Vector | RegisterFile::Accumulator) && self.state.sound.has(EXEC)
    }

    /// Where the garbage in an operand comes from, and whether it is all garbage.
    fn read(&mut self, here: Origin, access: &Access) -> Option<(Origin, bool)> {
        let (registers, span) = (access.registers, Span::of(access.registers));
        let unsound = span.all() & !self.state.sound.among(span);
        if unsound == 0 || registers.file == RegisterFile::Exec {
            return None;
        }
        // In a loop, garbage can come back to the read that made it.
        let held = self.state.garbage.within(span).iter().filter(|entry| entry.1 != here);
        let unset = held.clone().fold(unsound, |unset, entry| unset & !(1 << (entry.0 - span.first)));
        let origin = if unset != 0 { here } else { held.clone().next()?.1 };
        self.events.extend(held.filter(|entry| entry.1 != origin).map(|entry| (entry.1, Event::Mixed)));
        if unset != 0 {
            let skipped = unset.trailing_zeros();
            let count = (unset >> skipped).trailing_ones() as u16;
            let missing = RegisterRange::new(registers.file, registers.first + skipped as u16, count);
            self.events.push((here, Event::Made(Cause::Unset(missing))));
        }
        Some((origin, unsound == span.all()))
    }

    fn fate(&self, step: usize, instruction: &Instruction, access: &Access, is_whole: bool) -> Fate {
        let flow = self.start.flow;
        let whole = flow.region.codec.view(instruction);
        let owner = |position| whole.halves().find(|half| half.operands().any(|it| it.position == position));
        let view = access.operand.and_then(owner).unwrap_or(whole);
        let role = access.operand.and_then(|position| instruction.operand_role(position));
        let is_value = matches!(role, Some(Role::Source(_)));
        let passed_on_if = |holds: bool| if holds { Fate::PassedOn } else { Fate::Mixed };
        match (Unit::of(instruction), view.operation()) {
            (Unit::VectorMemory | Unit::ScalarMemory | Unit::DataShare, _) => match role {
                Some(Role::Data | Role::SecondData) if view.space().is_none() => Fate::PassedOn,
                Some(Role::Data | Role::SecondData) if !is_whole || self.seen.is_in_scratch(step) => Fate::Mixed,
                Some(Role::Result) => Fate::Mixed,
                _ if view.space() == Some(Space::Image) && !is_whole => Fate::Mixed,
                _ => Fate::Used,
            },
            (Unit::Branch | Unit::Control | Unit::Export | Unit::Wait, _) => Fate::Used,
            (Unit::Matrix, _) => Fate::PassedOn,
            (_, Operation::Select(_) | Operation::SelectReversed(_) | Operation::MoveIf(_)) => passed_on_if(!is_value),
            (_, Operation::WriteLane | Operation::InsertField | Operation::PermuteBytes) => Fate::Mixed,
            (Unit::Scalar, Operation::Logic(..)) => {
                let reads = flow.accesses(step).iter().filter(|other| other.action == Action::Read);
                passed_on_if(is_whole && reads.count() == 1)
            }
            _ => passed_on_if(is_whole),
        }
    }
}
