//! The scalar loads of a kernel that read its arguments, found by following the pointer that it starts with.

use gfxasm_isa::{Control, Family, Instruction, Operation, RegisterFile, RegisterRange, Role, Space, Unit};

use crate::Step;
use crate::flow::{Destination, Flow, control_of};
use crate::initial::Given;
use crate::known::{self, Access, Known, Value};
use crate::launch::Launch;
use crate::outline::Outline;
use crate::slots::Span;

/// A load that reads the same bytes of the arguments on every path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgumentLoad {
    /// An index in [`Flow::steps`].
    pub step: usize,
    /// Where it starts, in bytes from the first argument.
    pub offset: u64,
    /// How many bytes it reads.
    pub size: u64,
    /// The registers that get them.
    pub registers: RegisterRange,
}

/// In the order of their steps.
pub fn loads(flow: &Flow, launch: &Launch) -> Vec<ArgumentLoad> {
    let home = launch.initial_registers().into_iter().find(|(_, given)| *given == Given::ArgumentPointer);
    let Some(first) = home.map(|(registers, _)| Span::of(registers).first) else { return Vec::new() };
    let mut at_launch = Known::NONE;
    at_launch.set(first, Value::Pointer(Given::ArgumentPointer, 0));
    at_launch.set(first + 1, Value::HighWord);
    let arriving = |&block: &usize| {
        let ahead = flow.steps[flow.blocks[block].steps.start].offset - flow.region.offset;
        (block, if ahead == 0 || ahead == flow.region.prologue { at_launch.clone() } else { Known::NONE })
    };
    // A jump that cannot be followed may arrive anywhere but at the start, with anything in the registers.
    let is_lost = |&(step, to): &(usize, Destination)| {
        to == Destination::Unknown && control_of(&flow.steps[step]) != Control::Call
    };
    let (follows_edges, ends) = (!flow.transfers.iter().any(is_lost), useful_ends(flow));
    let steps_of = |block: usize, known: &mut Known| {
        // Once the last copy of the pointer is gone, nothing brings it back.
        let has_pointer = known.all().iter().any(|entry| matches!(entry.1, Value::Pointer(..)));
        let end = ends[block].filter(|_| has_pointer);
        if end.is_none() {
            *known = Known::NONE;
        }
        let end = end.filter(|_| follows_edges || flow.entries.binary_search(&block).is_ok());
        end.map_or(0..0, |end| flow.blocks[block].steps.start..end)
    };
    let roots = flow.entries.iter().map(arriving).collect();
    let seen = known::follow_from(flow, launch, roots, steps_of, |step, held| may_overwrite(&flow.steps[step], held));
    seen.accesses.iter().filter_map(|access| as_load(flow, access)).collect()
}

/// Most instructions write only VGPRs and `vcc`, and their family says so quickly. Copies into those are of no interest.
#[inline]
fn may_overwrite(step: &Step, held: Outline) -> bool {
    let spares_sgprs = |instruction: &Instruction| {
        matches!(instruction.family(), Family::Vop1 | Family::Vop2 | Family::Vop3p | Family::Ds | Family::Global)
            && !matches!(instruction.operation(), Operation::ReadLane | Operation::ReadFirstLane)
    };
    let is_test_or_control = |instruction: &Instruction| match instruction.family() {
        Family::Sopc | Family::Sopp => true,
        family => family == Family::Vopc && instruction.extension().is_none(),
    };
    let holds = |file, count| held.may_meet(Outline::of(RegisterRange::new(file, 0, count)));
    let is_spared = |instruction| {
        spares_sgprs(instruction)
            || is_test_or_control(instruction) && !holds(RegisterFile::Exec, 2) && !holds(RegisterFile::M0, 1)
    };
    held.has_vectors() || holds(RegisterFile::Vcc, 2) || !step.decoded.as_ref().is_ok_and(is_spared)
}

fn as_load(flow: &Flow, access: &Access) -> Option<ArgumentLoad> {
    let Some(Value::Pointer(Given::ArgumentPointer, start)) = access.base else { return None };
    let instruction = flow.plain(access.step).filter(|it| Unit::of(it) == Unit::ScalarMemory)?;
    let view = flow.region.codec.view(instruction);
    let registers = |role| view.operand(role)?.place.registers();
    let is_load = matches!((view.operation(), view.space()), (Operation::Load(_), Some(Space::Global)));
    let is_fixed = access.has_high_word && access.is_exact && registers(Role::ScalarOffset).is_none();
    let offset = u64::try_from(i64::from(start) + access.offset).ok().filter(|_| is_load && is_fixed)?;
    Some(ArgumentLoad { step: access.step, offset, size: access.bytes.into(), registers: registers(Role::Result)? })
}

/// For each block, the step from which no path leads to a scalar load. `None` if that is its first.
fn useful_ends(flow: &Flow) -> Vec<Option<usize>> {
    let is_load = |step: &Step| step.decoded.as_ref().is_ok_and(|it| Unit::of(it) == Unit::ScalarMemory);
    let last_load = |steps: std::ops::Range<usize>| steps.rev().find(|&step| is_load(&flow.steps[step]));
    let mut ends: Vec<_> = flow.blocks.iter().map(|block| Some(last_load(block.steps.clone())? + 1)).collect();
    let mut pending: Vec<_> = (0..ends.len()).filter(|&block| ends[block].is_some()).collect();
    while let Some(block) = pending.pop() {
        for &earlier in flow.predecessors(block) {
            pending.extend(ends[earlier].replace(flow.blocks[earlier].steps.end).is_none().then_some(earlier));
        }
    }
    ends
}
