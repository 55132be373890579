//! What the rules `missing-wait` and `hazard` share: effects of earlier instructions that are not over yet, followed
//! through a function.

mod solve;
mod uses;

use gfxasm_code::finding::{Fix, Other, Severity};
use gfxasm_code::flow::{Destination, Flow, HighBits, control_of};
use gfxasm_isa::{Codec, Control, Instruction, Processor, RegisterRange};

use super::Notes;
pub(super) use gfxasm_isa::hazards::role;
pub(super) use solve::{Fault, Open, Rules, State};
pub(super) use uses::{BOTH_HALVES, Use};

/// A message shows this many of a path's branches.
const BRANCHES_SHOWN: usize = 8;

/// A function, with the registers that each instruction uses.
pub(super) struct Code<'a> {
    pub flow: &'a Flow<'a>,
    uses: Vec<Use>,
    /// Where each step's uses start.
    starts: Vec<usize>,
}

/// The registers that two overlapping ranges have in common.
pub(super) fn common(one: RegisterRange, other: RegisterRange) -> RegisterRange {
    let first = one.first.max(other.first);
    RegisterRange::new(one.file, first, one.end().min(other.end()) - first)
}

impl<'a> Code<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Code<'a> {
        let (mut all, mut starts) = (Vec::with_capacity(4 * flow.steps.len()), vec![0]);
        for (index, step) in flow.steps.iter().enumerate() {
            if let Ok(instruction) = &step.decoded {
                let knows_vgprs = flow.high_bits(index) != HighBits::Mixed;
                let known = uses::of(instruction, flow.accesses(index));
                all.extend(known.filter(|used| knows_vgprs || !used.is_vector()));
            }
            starts.push(all.len());
        }
        Code { flow, uses: all, starts }
    }

    pub fn codec(&self) -> &Codec {
        &self.flow.region.codec
    }

    pub fn processor(&self) -> Processor {
        self.codec().target().processor()
    }

    /// `None` for a word that is no instruction.
    pub fn instruction(&self, step: usize) -> Option<&Instruction> {
        self.flow.steps[step].decoded.as_ref().ok()
    }

    pub fn uses(&self, step: usize) -> &[Use] {
        &self.uses[self.starts[step]..self.starts[step + 1]]
    }

    /// Whether it returns to a caller, as a kernel does not.
    pub fn is_called(&self) -> bool {
        !self.flow.region.is_kernel && self.flow.transfers.iter().any(|&(_, to)| to == Destination::Return)
    }

    /// Reports what one rule finds, and where it is blind.
    pub fn apply(&self, rule: &'static str, rules: &dyn Rules, notes: &mut Notes) {
        let solution = solve::solve(self.flow, rules);
        if !solution.is_complete {
            notes.not_checked(rule, self.flow.place(0), "functions with too much in flight to follow");
        }
        for fault in &solution.faults {
            let (first, cause) = (fault.open.first as usize, rules.cause(fault));
            let [earlier, later] = [first, fault.second].map(|step| self.flow.text(step));
            let (at, path) = (self.position(first, notes), self.route(solution.path(self.flow, fault), notes));
            let fix = Fix::Insert(fault.fix.clone());
            let message = format!("`{later}` {cause} `{earlier}` at {at}, {path}; {fix}");
            let line = self.flow.place(first).and_then(|place| notes.line(place)).cloned();
            let finding = notes.add(Severity::Warning, rule, self.flow.place(fault.second), message);
            (finding.hazard, finding.source) = rules.hazard_of(fault).unzip();
            finding.other = Some(Other::new(self.flow.steps[first].address, earlier, line));
            (finding.instruction, finding.registers, finding.fix) = (Some(later), fault.registers, Some(fix));
        }
        self.note_blind_spots(rule, notes);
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
        for step in self.flow.reachable_steps() {
            match self.instruction(step) {
                None => note(step, "what is in flight across a word that is no instruction"),
                Some(instruction) if instruction.indexes_registers() => {
                    note(step, "registers that an index picks at run time")
                }
                Some(_) if self.flow.high_bits(step) == HighBits::Mixed => {
                    note(step, "VGPRs whose high bits differ by path")
                }
                Some(_) => {}
            }
        }
    }
}
