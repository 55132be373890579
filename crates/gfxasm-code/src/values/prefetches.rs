//! The instructions that compute with the program counter only to prefetch. What they do changes no result.

use std::collections::{BTreeMap, BTreeSet};

use gfxasm_isa::{Action, Control, Modifier, Operation, RegisterFile, RegisterRange, Role, Space, Unit};

use crate::flow::{Destination, Flow};
use crate::live::RegisterSet;

/// How many times over a function's instructions may be looked at, for all its reads of the program counter together.
const PASSES: usize = 32;
/// The VGPRs in which the calling convention passes arguments.
const ARGUMENTS: u16 = 32;

/// Their offsets in the section.
pub(super) fn find(flow: &Flow) -> BTreeSet<u64> {
    let (mut found, mut budget) = (BTreeSet::new(), PASSES * flow.steps.len());
    let mut read = RegisterSet::of(&[(RegisterFile::Vector, 0..if flow.region.is_kernel { ARGUMENTS } else { 1024 })]);
    let accesses = (0..flow.steps.len()).flat_map(|step| flow.accesses(step));
    accesses.filter(|access| access.action == Action::Read).for_each(|access| read.insert(access));
    for (step, here) in flow.steps.iter().enumerate() {
        if here.decoded.is_ok_and(|instruction| instruction.operation() == Operation::GetPc) {
            found.extend(users_if_idle(flow, step, &read, &mut budget).into_iter().flatten());
        }
    }
    found
}

/// The instructions that read the low half of one `s_getpc`, or anything that is made from it. `None` unless all
/// that ends in prefetches. `read` has the VGPRs that anything may read.
fn users_if_idle(flow: &Flow, get_pc: usize, read: &RegisterSet, budget: &mut usize) -> Option<Vec<u64>> {
    let (pair, mut low) = (flow.accesses(get_pc).first()?.registers, RegisterSet::EMPTY);
    low.insert_whole(RegisterRange::new(pair.file, pair.first, 1));
    let (mut users, mut prefetches, mut entering) = (Vec::new(), false, BTreeMap::new());
    let mut pending = vec![(flow.block_of(get_pc), get_pc + 1, low)];
    while let Some((index, first, mut tainted)) = pending.pop() {
        let block = &flow.blocks[index];
        for step in first..block.steps.end {
            if tainted.is_empty() {
                break;
            }
            *budget = budget.checked_sub(1)?;
            let instruction = flow.steps[step].decoded.as_ref().ok().filter(|it| !it.indexes_registers())?;
            let leaves = match Control::of(instruction) {
                Control::Next => false,
                Control::Stop => !matches!(instruction.operation(), Operation::End),
                Control::Call => true,
                _ => !matches!(flow.destination(step), Some(Destination::Step(_))),
            };
            if leaves {
                return None;
            }
            let (accesses, view) = (flow.accesses(step), flow.region.codec.view(instruction));
            let holds =
                |range: RegisterRange| (range.first..range.end()).any(|number| tainted.holds(range.file, number));
            let is_user = accesses.iter().any(|access| access.action == Action::Read && holds(access.registers));
            if is_user {
                users.push(flow.steps[step].offset);
                match (view.operation(), Unit::of(instruction)) {
                    (Operation::Prefetch(_) | Operation::Probe, _) => prefetches = true,
                    // Without such an instruction, the lanes load the code ahead and drop it. A constant offset
                    // would point at something in particular.
                    (Operation::Load(_), Unit::VectorMemory)
                        if matches!(view.space(), Some(Space::Global | Space::Buffer))
                            && !view.is_set(Modifier::Offset)
                            && view.operand(Role::Address).is_some_and(|it| it.place.registers().is_some()) =>
                    {
                        prefetches = true;
                    }
                    (_, Unit::Scalar | Unit::Vector) if accesses.iter().any(|it| it.action != Action::Read) => {}
                    _ => return None,
                }
            }
            for access in accesses.iter().filter(|access| access.action != Action::Read) {
                use RegisterFile::{Accumulator, M0, Scalar, Scc, Vcc, Vector};
                match (access.registers.file, is_user) {
                    (Vector, true)
                        if !(access.registers.first..access.registers.end()).any(|it| read.holds(Vector, it)) => {}
                    (Scalar | Vector | Accumulator | Vcc | Scc | M0, true) => tainted.insert(access),
                    (_, true) => return None,
                    // The lanes that are off keep what they had.
                    (Vector | Accumulator, false) => {}
                    (_, false) if access.action == Action::Write => tainted.remove(access),
                    (_, false) => {}
                }
            }
        }
        let runs_off = block.next.is_none() && crate::flow::control_of(&flow.steps[block.steps.end - 1]).continues();
        if runs_off && !tainted.is_empty() {
            return None;
        }
        for next in block.successors() {
            let known = entering.entry(next).or_insert(RegisterSet::EMPTY);
            if !(tainted - *known).is_empty() {
                *known |= tainted;
                pending.push((next, flow.blocks[next].steps.start, *known));
            }
        }
    }
    prefetches.then_some(users)
}
