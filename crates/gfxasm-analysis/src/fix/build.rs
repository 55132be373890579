//! One version of the source, assembled, and what its instructions need.

use std::collections::{BTreeMap, HashMap};

use gfxasm_asm::{Assembly, Options, Source, SourceInstruction};
use gfxasm_code::flow::Flow;
use gfxasm_code::triage::Triage;
use gfxasm_code::values::{self, Doubt};
use gfxasm_code::{Content, Finding, Line, Lines, Place, Program, section_starts};
use gfxasm_isa::{Operation, Processor, Wave};
use gfxasm_object::CodeObject;
use gfxasm_object::link::link_alone;

use super::Failure;
use crate::check::{self, Mend, Need, Stage};

/// The instructions of the source as it was given are known by their *ordinals*, which are the same in each version.
pub(super) struct Build {
    pub source: Source,
    pub assembly: Assembly,
    pub processor: Processor,
    bytes: Vec<u8>,
    wave: Option<Wave>,
    lines: Lines,
    /// Where each instruction that was given is.
    pub places: Vec<Option<Place>>,
    /// By place, each instruction's ordinal. One that was inserted has that of the next that was not.
    pub ordinals: BTreeMap<Place, usize>,
}

/// What one instruction needs before it.
pub(super) struct Want {
    /// The instruction before which it goes, or why there is no such line.
    pub ordinal: Result<usize, &'static str>,
    pub mend: Mend,
    pub subjects: Vec<String>,
    /// Whether a branch goes there.
    pub is_target: bool,
    pub instruction: String,
    pub line: Option<Line>,
}

fn is_inserted(instruction: &SourceInstruction) -> bool {
    instruction.spots.iter().any(|spot| spot.is_added)
}

impl Build {
    pub fn new(source: Source, options: &Options) -> Result<Build, Failure> {
        let mut assembly = gfxasm_asm::assemble(&source, options);
        let laid_out = assembly.write_with_layout();
        let Some(target) = assembly.target else { return Err(Failure::NoTarget(assembly.diagnostics)) };
        let Some(written) = assembly.object.as_ref().filter(|_| !assembly.failed()) else {
            return Err(Failure::Source(assembly.diagnostics));
        };
        let bytes = laid_out.unwrap_or_else(|| link_alone(written));
        let object = CodeObject::parse(&bytes)?;
        let (mut places, mut ordinals) = (Vec::new(), BTreeMap::new());
        let starts = section_starts(&assembly, &object);
        for instruction in &assembly.instructions {
            let place =
                starts[instruction.section].map(|(section, start)| (section, start.wrapping_add(instruction.offset)));
            ordinals.extend(place.map(|place| (place, places.len())));
            places.extend((!is_inserted(instruction)).then_some(place));
        }
        let lines = Lines::from_assembly(&assembly, &object);
        Ok(Build {
            source,
            assembly,
            processor: target.processor(),
            bytes,
            wave: options.wave,
            lines,
            places,
            ordinals,
        })
    }

    /// Itself, if it has the instructions of the original.
    pub fn of(self, original: &Build) -> Result<Build, Failure> {
        let message = "the source gives other instructions once lines are inserted, since it computes with addresses";
        if self.places.len() == original.places.len() { Ok(self) } else { Err(Failure::of_source(message)) }
    }

    pub fn program(&self) -> Result<Program<'_>, Failure> {
        Ok(Program::new(CodeObject::parse(&self.bytes)?, None, self.wave)?)
    }

    pub fn findings(&self) -> Result<Vec<Finding>, Failure> {
        let options = check::Options { lines: Some(&self.lines), ..Default::default() };
        Ok(check::check(&self.program()?, options).findings)
    }

    pub fn wants(&self, stage: Stage, triage: &Triage) -> Result<Vec<Want>, Failure> {
        let program = self.program()?;
        let regions = program.regions().iter().enumerate().filter(|(_, region)| region.content == Content::Code);
        let (indices, flows): (Vec<_>, Vec<_>) = regions.map(|(at, it)| (at, Flow::new(it, Some(&program)))).unzip();
        let (mut wants, addresses) = (Vec::new(), std::cell::OnceCell::new());
        for ((index, flow), needs) in indices.into_iter().zip(&flows).zip(stage.needs(&flows)) {
            // Such a jump may go to a label plus a multiple of a fixed size.
            let jumps_by_sums = || {
                let doubts = &addresses.get_or_init(|| values::addresses(&program))[index].doubts;
                doubts.values().any(|doubt| matches!(doubt, Doubt::Jump | Doubt::Sum))
            };
            let mut positions = HashMap::new();
            for need in needs.into_iter().filter(|need| !need.mend.is_empty() && !self.allows(flow, need, triage)) {
                let (step, block) = (above_delays(flow, need.step), flow.block_of(need.step));
                let position = *positions.entry(step).or_insert(wants.len());
                if position == wants.len() {
                    let known = flow.place(step).and_then(|place| self.ordinals.get(&place));
                    let ordinal = match known.filter(|&&ordinal| ordinal < self.places.len()) {
                        None => Err("it is written as data"),
                        Some(_) if !flow.blocks[block].is_reachable && jumps_by_sums() => {
                            Err("a computed jump may count on the size of the code there")
                        }
                        Some(&ordinal) => Ok(ordinal),
                    };
                    let is_taken = flow.predecessors(block).iter().any(|&it| flow.blocks[it].taken == Some(block));
                    let is_target = flow.blocks[block].steps.start == step
                        && (is_taken || !flow.blocks[block].is_reachable || flow.entries[1..].contains(&block));
                    let (instruction, line) = (flow.text(need.step), self.line_of(flow, need.step));
                    wants.push(Want {
                        ordinal,
                        mend: Mend::default(),
                        subjects: Vec::new(),
                        is_target,
                        instruction,
                        line,
                    });
                }
                wants[position].mend.add(&need.mend);
                wants[position].subjects.push(need.subject);
            }
        }
        Ok(wants)
    }

    fn line_of(&self, flow: &Flow, step: usize) -> Option<Line> {
        self.lines.at(flow.place(step)?).cloned()
    }

    fn allows(&self, flow: &Flow, need: &Need, triage: &Triage) -> bool {
        let mut finding = Finding::new(need.rule, gfxasm_code::Severity::Warning, String::new());
        (finding.hazard, finding.line) = (need.hazard, self.line_of(flow, need.step));
        triage.allows(&finding)
    }
}

/// `s_delay_alu` is about the instruction just after it, so nothing goes between the two.
fn above_delays(flow: &Flow, step: usize) -> usize {
    let is_delay = |&it: &usize| flow.steps[it].decoded.as_ref().is_ok_and(|it| it.operation() == Operation::Delay);
    (flow.blocks[flow.block_of(step)].steps.start..step).rev().take_while(is_delay).last().unwrap_or(step)
}
