//! The scalar loads of a kernel that read its arguments, found by following the pointer that it starts with.

use gfxasm_isa::{Action, Control, Family, Feature, Modifier, Operation, RegisterFile, RegisterRange, Role};
use gfxasm_isa::{Space, Type, Unit, View};

use crate::Step;
use crate::flow::{Destination, Flow, control_of};
use crate::initial::Given;
use crate::launch::Launch;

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

/// A half of the pointer. The low one has an offset added.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Half {
    Low(u64),
    High,
}

/// The SGPRs that hold a half.
#[derive(Clone, Default, PartialEq, Eq)]
struct Holders(Vec<(u16, Half)>);

/// In the order of their steps.
pub fn loads(flow: &Flow, launch: &Launch) -> Vec<ArgumentLoad> {
    let home = launch.initial_registers().into_iter().find(|(_, given)| *given == Given::ArgumentPointer);
    let Some(first) = home.map(|(registers, _)| registers.first) else { return Vec::new() };
    let at_launch = Holders(vec![(first, Half::Low(0)), (first + 1, Half::High)]);
    // A jump that cannot be followed may arrive anywhere but at the start, with anything in the registers.
    let is_lost = |&(step, to): &(usize, Destination)| {
        to == Destination::Unknown && control_of(&flow.steps[step]) != Control::Call
    };
    let follows_edges = !flow.transfers.iter().any(is_lost);
    let (ends, mut arrivals) = (useful_ends(flow), vec![None::<Holders>; flow.blocks.len()]);
    let arriving = |block: usize| {
        let ahead = flow.steps[flow.blocks[block].steps.start].offset - flow.region.offset;
        let is_launched = ahead == 0 || ahead == flow.region.prologue;
        (block, if is_launched { at_launch.clone() } else { Holders::default() })
    };
    let mut pending: Vec<_> = flow.entries.iter().copied().map(arriving).collect();
    let mut found = vec![Vec::new(); flow.blocks.len()];
    while let Some((block, mut holders)) = pending.pop() {
        let Some(end) = ends[block] else { continue };
        if let Some(known) = &arrivals[block] {
            holders.0.retain(|holder| known.0.contains(holder));
            if holders.0.len() == known.0.len() {
                continue;
            }
        }
        arrivals[block] = Some(holders.clone());
        found[block].clear();
        for step in flow.blocks[block].steps.start..end {
            if holders.0.is_empty() {
                break;
            }
            found[block].extend(holders.pass(flow, step));
        }
        let next = flow.blocks[block].successors().filter(|_| follows_edges);
        pending.extend(next.map(|next| (next, holders.clone())));
    }
    found.concat()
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

fn scalars(view: View, role: Role) -> Option<RegisterRange> {
    view.operand(role)?.place.registers().filter(|registers| registers.file == RegisterFile::Scalar)
}

impl Holders {
    fn half(&self, register: u16) -> Option<Half> {
        self.0.iter().find(|holder| holder.0 == register).map(|holder| holder.1)
    }

    /// Applies one step, and gives it if it is a load of arguments.
    fn pass(&mut self, flow: &Flow, step: usize) -> Option<ArgumentLoad> {
        let codec = &flow.region.codec;
        let decoded = flow.steps[step].decoded.as_ref().ok();
        let Some(instruction) = decoded.filter(|it| Control::of(it) != Control::Call && !it.indexes_registers()) else {
            self.0.clear();
            return None;
        };
        // Most instructions cannot write an SGPR, and their family says so quickly.
        match (instruction.family(), instruction.operation()) {
            (_, Operation::ReadLane | Operation::ReadFirstLane) => {}
            (Family::Vop1 | Family::Vop2 | Family::Vop3p | Family::Sopp | Family::Ds | Family::Global, _) => {
                return None;
            }
            _ => {}
        }
        let view = codec.view(instruction);
        let (load, copies) = match instruction.family() {
            Family::Smem => (self.load(view, step, codec.target().processor().has(Feature::Gfx8)), None),
            Family::Sop1 | Family::Sop2 => (None, self.copies(view)),
            _ => (None, None),
        };
        codec.accesses(instruction, &mut |access| {
            if access.action != Action::Read && access.registers.file == RegisterFile::Scalar {
                self.0.retain(|holder| !(access.registers.first..access.registers.end()).contains(&holder.0));
            }
        });
        self.0.extend(copies.into_iter().flatten());
        load
    }

    fn load(&self, view: View, step: usize, counts_bytes: bool) -> Option<ArgumentLoad> {
        let (Operation::Load(ty), Some(Space::Global)) = (view.operation(), view.space()) else { return None };
        let base = scalars(view, Role::Base)?.first;
        let (Half::Low(start), Half::High) = (self.half(base)?, self.half(base + 1)?) else { return None };
        if view.operand(Role::ScalarOffset).is_some_and(|offset| offset.place.registers().is_some()) {
            return None;
        }
        let stated = view.value(Role::Offset).or(view.modifier(Modifier::Offset).map(|offset| offset as u64))?;
        let offset = start.checked_add_signed(stated as i64 * if counts_bytes { 1 } else { 4 })?;
        let registers = view.operand(Role::Result)?.place.registers()?;
        Some(ArgumentLoad { step, offset, size: (ty.bits() / 8).into(), registers })
    }

    /// The halves that a move or the addition of a constant leaves in its result.
    fn copies(&self, view: View) -> Option<Vec<(u16, Half)>> {
        let constant = |index| view.value(Role::Source(index)).filter(|&value| value < 1 << 31);
        let (source, added) = match view.operation() {
            Operation::Move(_) => (0, 0),
            Operation::AddCarry | Operation::AddCarryIn | Operation::Add(Type::U64) => {
                constant(1).map(|added| (0, added)).or(constant(0).map(|added| (1, added)))?
            }
            _ => return None,
        };
        let (from, to) = (scalars(view, Role::Source(source))?, scalars(view, Role::Result)?);
        let is_carry = view.operation() == Operation::AddCarryIn;
        let copy = |index: u16| match self.half(from.first + index)? {
            Half::Low(offset) => (!is_carry).then(|| (to.first + index, Half::Low(offset + added))),
            Half::High => (added == 0 || index == 1).then_some((to.first + index, Half::High)),
        };
        Some((0..to.count).filter_map(copy).collect())
    }
}
