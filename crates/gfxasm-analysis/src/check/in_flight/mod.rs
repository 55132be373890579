//! What the rules `missing-wait` and `hazard` share: effects of earlier instructions that are not over yet, followed
//! through a function.

mod mend;
mod paths;
mod solve;
mod uses;

use std::cell::OnceCell;
use std::rc::Rc;

use gfxasm_code::finding::{Fix, Other, Severity};
use gfxasm_code::flow::{Destination, Flow, HighBits, control_of};
use gfxasm_isa::{Codec, Control, Instruction, Operation, Processor, RegisterRange, Role};

use super::Notes;
pub(super) use gfxasm_isa::hazards::role;
pub(crate) use mend::Mend;
pub(super) use mend::longest_nop;
use paths::Paths;
use solve::Solution;
pub(super) use solve::{Fault, Open, Rules, State};
pub(super) use uses::{BOTH_HALVES, Files, Use, VECTOR_FILES, file_bit};

/// `s_clause` has six bits for the number of its instructions, less one.
const LONGEST_CLAUSE: usize = 64;
/// A message shows this many of a path's branches.
const BRANCHES_SHOWN: usize = 8;

/// A function, with the registers that each instruction uses.
pub(crate) struct Code<'a> {
    pub flow: &'a Flow<'a>,
    paths: Rc<Paths>,
    /// Fewer paths, which take longer to find. Only a function with faults needs them.
    consistent_paths: OnceCell<Option<Rc<Paths>>>,
    /// Those that a rule can be about.
    files: Files,
    /// The steps that a path reaches and whose registers are not known, each with the reason.
    blind_spots: Vec<(usize, &'static str)>,
}

/// A fault as `fix` sees it.
pub(crate) struct Need {
    /// The step before which the mend goes.
    pub step: usize,
    pub mend: Mend,
    pub rule: &'static str,
    pub hazard: Option<&'static str>,
    /// What it is for, in a word or two.
    pub subject: String,
}

/// The registers that two overlapping ranges have in common.
pub(super) fn common(one: RegisterRange, other: RegisterRange) -> RegisterRange {
    let first = one.first.max(other.first);
    RegisterRange::new(one.file, first, one.end().min(other.end()) - first)
}

#[inline]
fn blind_spot(flow: &Flow, step: usize) -> Option<&'static str> {
    match &flow.steps[step].decoded {
        Err(_) => Some("what is in flight across a word that is no instruction"),
        Ok(instruction) if instruction.indexes_registers() => Some("registers that an index picks at run time"),
        Ok(_) => (flow.high_bits(step) == HighBits::Mixed).then_some("VGPRs whose high bits differ by path"),
    }
}

impl<'a> Code<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Code<'a> {
        let files = uses::files_on(flow.region.codec.target().processor());
        let blind_spots = flow.reachable_steps().filter_map(|step| Some((step, blind_spot(flow, step)?))).collect();
        Code { flow, paths: Paths::all(flow).into(), consistent_paths: OnceCell::new(), files, blind_spots }
    }

    pub fn codec(&self) -> &Codec {
        &self.flow.region.codec
    }

    pub fn processor(&self) -> Processor {
        self.codec().target().processor()
    }

    /// `None` for a word that is no instruction.
    #[inline]
    pub fn instruction(&self, step: usize) -> Option<&Instruction> {
        self.flow.steps[step].decoded.as_ref().ok()
    }

    /// Few steps are asked for all of them, so they are worked out each time.
    #[inline(always)]
    pub(super) fn uses(&self, step: usize) -> impl Iterator<Item = Use> + Clone {
        self.uses_in(step, !0, !0)
    }

    /// Those that are in some files and play one of some roles. They may lack their other roles.
    #[inline(always)]
    pub(super) fn uses_in(&self, step: usize, files: Files, roles: u16) -> impl Iterator<Item = Use> + Clone {
        let unknown = if self.flow.high_bits(step) == HighBits::Mixed { VECTOR_FILES } else { 0 };
        let (files, instruction) = (files & self.files & !unknown, self.instruction(step));
        let chosen = self.flow.accesses(step).iter().filter(move |access| files & file_bit(access.registers.file) != 0);
        chosen.filter_map(
            #[inline(always)]
            move |access| Some(Use::of(instruction?, access, roles)).filter(|used| used.plays(roles)),
        )
    }

    /// Whether it returns to a caller, as a kernel does not.
    pub fn is_called(&self) -> bool {
        !self.flow.region.is_kernel && self.flow.transfers.iter().any(|&(_, to)| to == Destination::Return)
    }

    /// The steps that the `s_clause` at this step holds together.
    #[inline]
    pub(super) fn clause_members(&self, step: usize) -> std::ops::Range<usize> {
        let clause = self.instruction(step).filter(|it| matches!(it.operation(), Operation::Clause));
        let count = clause.and_then(|it| self.codec().view(it).value(Role::Source(0)));
        let end = |count| {
            (step + 2 + count as usize % LONGEST_CLAUSE).min(self.flow.blocks[self.flow.block_of(step)].steps.end)
        };
        step + 1..count.map_or(step + 1, end)
    }

    /// Where something goes that must come between two steps. No wait may stand in a clause.
    pub(super) fn place_between(&self, first: usize, second: usize) -> usize {
        let clause =
            (second.saturating_sub(LONGEST_CLAUSE)..second).rfind(|&it| self.clause_members(it).contains(&second));
        clause.filter(|&clause| !(clause..second).contains(&first)).unwrap_or(second)
    }

    fn solve(&self, rules: &dyn Rules) -> Solution {
        let solve = |paths: &Rc<Paths>| solve::solve(self.flow, paths.clone(), rules);
        let solution = solve(&self.paths);
        if solution.faults.is_empty() || !solution.is_complete {
            return solution;
        }
        let fewer = self.consistent_paths.get_or_init(|| Paths::consistent(self.flow).map(Rc::new));
        fewer.as_ref().map(solve).filter(|it| it.is_complete).unwrap_or(solution)
    }

    /// What one rule finds, in the order of the steps.
    pub(super) fn needs(&self, rule: &'static str, rules: &dyn Rules) -> Vec<Need> {
        let need = |(_, fault): (usize, Fault)| {
            let (hazard, subject) = (rules.hazard_of(&fault).map(|it| it.0), rules.subject(&fault));
            Need { step: fault.before, mend: fault.mend, rule, hazard, subject }
        };
        self.solve(rules).faults.into_iter().map(need).collect()
    }

    /// Reports what one rule finds, and where it is blind.
    pub(super) fn apply(&self, rule: &'static str, rules: &dyn Rules, notes: &mut Notes) {
        let solution = self.solve(rules);
        if !solution.is_complete {
            notes.not_checked(rule, self.flow.place(0), "functions with too much in flight to follow");
        }
        for (node, fault) in &solution.faults {
            let (first, cause) = (fault.open.first as usize, rules.cause(fault));
            let [earlier, later, own] = [first, fault.second, fault.before].map(|step| self.flow.text(step));
            let fix = (!fault.mend.is_empty()).then(|| Fix::Insert(fault.mend.lines(self.processor())));
            let clause =
                if fault.before == fault.second { String::new() } else { format!("`{own}` starts a clause in which ") };
            let message = fix.as_ref().map_or_else(
                || format!("`{later}` {cause}"),
                |fix| {
                    let path = self.route(solution.path(self.flow, *node, fault), notes);
                    format!("{clause}`{later}` {cause} `{earlier}` at {}, {path}; {fix}", self.position(first, notes))
                },
            );
            let line = self.flow.place(first).and_then(|place| notes.line(place)).cloned();
            let finding = notes.add(Severity::Warning, rule, self.flow.place(fault.before), message);
            (finding.hazard, finding.source) = rules.hazard_of(fault).unzip();
            finding.other = fix.is_some().then(|| Other::new(self.flow.steps[first].address, earlier, line));
            (finding.instruction, finding.registers, finding.fix) = (Some(own), fault.registers, fix);
        }
        self.note_blind_spots(rule, notes);
    }

    /// Whether a step calls, returns or jumps to code that is not in this function's graph.
    pub(super) fn leaves(&self, step: usize) -> bool {
        match control_of(&self.flow.steps[step]) {
            Control::Call => true,
            Control::Branch | Control::Jump => !matches!(self.flow.destination(step), Some(Destination::Step(_))),
            _ => false,
        }
    }

    fn position(&self, step: usize, notes: &Notes) -> String {
        let line = self.flow.place(step).and_then(|place| notes.line(place));
        let address = self.flow.steps[step].address;
        line.map_or_else(|| format!("{address:#x}"), |line| format!("{address:#x} ({line})"))
    }

    /// Names the branches that a path takes.
    fn route(&self, path: Option<Vec<usize>>, notes: &Notes) -> String {
        let Some(path) = path else { return "by a path of many branches".into() };
        let blocks = &self.flow.blocks;
        let taken: Vec<_> = path.windows(2).filter(|pair| blocks[pair[0]].next != Some(pair[1])).collect();
        let source = |pair: &&[usize]| self.position(blocks[pair[0]].steps.end - 1, notes);
        let shown = taken.iter().take(BRANCHES_SHOWN).map(source).collect::<Vec<_>>().join(", then ");
        match taken.len() {
            0 => "with no branch taken".into(),
            1..=BRANCHES_SHOWN => format!("through the branch at {shown}"),
            all => format!("through the branch at {shown}, and {} more", all - BRANCHES_SHOWN),
        }
    }

    fn note_blind_spots(&self, rule: &'static str, notes: &mut Notes) {
        let mut note = |step, reason| notes.not_checked(rule, self.flow.place(step), reason);
        for &(step, destination) in &self.flow.transfers {
            match destination {
                _ if control_of(&self.flow.steps[step]) == Control::Call => {
                    note(step, "what is in flight across a call")
                }
                Destination::Step(_) => {}
                Destination::Return => note(step, "what is in flight across a call"),
                _ => note(step, "what is in flight across a jump to a computed address or out of the function"),
            }
        }
        self.blind_spots.iter().for_each(|&(step, reason)| note(step, reason));
    }
}
