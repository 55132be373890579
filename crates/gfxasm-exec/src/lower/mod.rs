//! Turns the typed view of an instruction into steps, once for each instruction that is reached.
//!
//! Code is lowered for one value of MODE, so no step has to test the rounding, the denormals or the high bits of
//! register numbers.

mod arithmetic;
pub(crate) mod block;
mod control;
mod copies;
mod elements;
mod executed;
mod lanes;
mod matrix;
mod memory;
mod observed;
pub(crate) mod registers;
mod splits;

use gfxasm_isa::{Codec, Feature, Instruction, Modifier, Processor, Unit, View};

use crate::fault::{Outcome, lacks};
use crate::quick::words::Host;
use crate::semantics::Mode;
use crate::step::Step;
use crate::wave::hardware::HIGH_REGISTERS;
pub(crate) use control::is_barrier;
use registers::Allotment;

/// What all the code of one kernel is lowered for.
#[derive(Clone, Copy)]
pub(crate) struct Machine {
    pub codec: Codec,
    pub registers: Allotment,
    /// What the short ways run on. `None` only to test that they equal the general one.
    pub host: Option<Host>,
    /// The address after loose instructions, at which their wave ends.
    pub end: Option<u64>,
    pub lists_executed: bool,
    pub observed: Observed,
}

/// When the observers are shown an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Observed {
    Not,
    /// The sanitizers alone let most instructions pass after one look at their registers.
    InDoubt,
    Always,
}

impl Machine {
    pub fn new(codec: Codec, registers: Allotment) -> Machine {
        Machine {
            codec,
            registers,
            host: Host::all().next(),
            end: None,
            lists_executed: false,
            observed: Observed::Not,
        }
    }

    /// The codec that gives registers their full numbers in this mode.
    pub fn codec_in(&self, mode: u32) -> Codec {
        // MODE has the result's bits first, and `s_set_vgpr_msb` last.
        let bits = ((mode >> HIGH_REGISTERS) as u8).rotate_right(2);
        self.codec.with_vgpr_msb(if self.codec.target().processor().has(Feature::Gfx1250) { bits } else { 0 })
    }

    /// Appends an instruction's steps. One that changes no result, such as a wait, has none.
    pub fn lower(&self, instruction: &Instruction, next: u64, mode: u32, steps: &mut Vec<Step>) -> Outcome<Flow> {
        let (codec, processor) = (self.codec_in(mode), self.codec.target().processor());
        let view = codec.view(instruction);
        let lowering =
            Lowering { machine: self, processor, mode: Mode { bits: mode, processor }, instruction, view, next };
        let first = steps.len();
        let flow = lowering.steps(steps)?;
        if self.observed != Observed::Not {
            let count = steps.len() - first;
            let site = lowering.site(flow, count > 0).inspect_err(|_| steps.truncate(first))?;
            steps.splice(first..first, crate::observe::watcher(site, count, self.observed));
        }
        Ok(flow)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    GoesOn,
    /// The instruction can change the wave's PC, MODE or state, so it is the last of its block.
    Turns,
}

/// One instruction, or one half of a dual one, that is being lowered.
#[derive(Clone, Copy)]
struct Lowering<'a> {
    machine: &'a Machine,
    processor: Processor,
    mode: Mode,
    instruction: &'a Instruction,
    view: View<'a>,
    /// The address after the instruction.
    next: u64,
}

impl Lowering<'_> {
    fn steps(&self, steps: &mut Vec<Step>) -> Outcome<Flow> {
        let is_vector = matches!(
            Unit::of(self.instruction),
            Unit::Vector | Unit::Matrix | Unit::VectorMemory | Unit::DataShare | Unit::Export
        );
        let is_skipped = is_vector && self.mode.bits & Mode::SKIPS_VECTORS != 0 && !self.has(Feature::Gfx10);
        if is_skipped || control::changes_nothing(self.view.operation()) {
            return Ok(Flow::GoesOn);
        }
        if let Some((step, flow)) = self.control()? {
            steps.push(step);
            return Ok(flow);
        }
        if let Some(step) = self.matrix()? {
            steps.push(step);
            return Ok(Flow::GoesOn);
        }
        match self.across_lanes()? {
            Some(step) => steps.push(step),
            None if matches!(Unit::of(self.instruction), Unit::Scalar | Unit::Vector) => self.arithmetic(steps)?,
            None => self.memory(steps)?,
        }
        Ok(Flow::GoesOn)
    }

    fn has(&self, feature: Feature) -> bool {
        self.processor.has(feature)
    }

    /// As a wave's.
    fn rows(&self) -> u8 {
        (self.machine.codec.target().wave().lanes() / 32) as u8
    }

    /// 0 where the encoding lacks it.
    fn modifier(&self, modifier: Modifier) -> i64 {
        self.view.modifier(modifier).unwrap_or(0)
    }

    fn lacks_operation<T>(&self) -> Outcome<T> {
        lacks(format_args!("the operation {}", self.view.operation()))
    }
}
