//! Reads of a register that neither the launch nor any path through the kernel has set.

use gfxasm_code::flow::control_of;
use gfxasm_code::initial::{AXES, Given};
use gfxasm_code::known::{AbsentId, Seen};
use gfxasm_code::slots::{Slots, Span};
use gfxasm_isa::{Action, Control, Feature, Operation, RegisterFile, RegisterRange, Unit};
use gfxasm_object::descriptor::Directive;

use super::garbage::{self, Cause};
use super::{Notes, Start, warn_at};

pub(super) const RULE: &str = "unset-register";

pub(super) fn check(start: &Start, seen: &Seen, notes: &mut Notes) {
    let flow = start.flow;
    let mut reported = Slots::NONE;
    for (step, cause) in garbage::harmful(start, seen) {
        match cause {
            Cause::Unset(_) if prepares_absent_scratch(start, step) => {}
            Cause::Unset(registers) if reported.among(Span::of(registers)) == 0 => {
                reported.insert(Span::of(registers));
                let rest = format_args!("reads {registers}, which nothing has set; {}", advice(start, step, registers));
                warn_at(notes, RULE, flow, step, rest).registers = Some(registers);
            }
            Cause::Unset(_) => {}
            Cause::AbsentId(AbsentId { of_group, axis, .. }) => {
                let name = AXES[usize::from(axis)];
                let (owner, fix) = match of_group {
                    true => ("group", format!(".amdhsa_system_sgpr_workgroup_id_{name} 1")),
                    false => ("work-item", format!(".amdhsa_system_vgpr_workitem_id {axis}")),
                };
                let rest = format_args!("takes the {owner}'s {name}, which is not enabled and so always 0; set {fix}");
                warn_at(notes, RULE, flow, step, rest);
            }
        }
    }
}

/// Before a call, compilers add the wave's offset to the address of scratch even if the kernel has neither.
fn prepares_absent_scratch(start: &Start, step: usize) -> bool {
    let homes = [Given::ScratchBuffer, Given::FlatScratchInit].map(|given| start.home_of(given));
    let is_home =
        |registers| homes.iter().flatten().any(|home| RegisterRange::new(home.file, home.first, 1) == registers);
    let is_sum = |operation| matches!(operation, Operation::AddCarry | Operation::AddOverflow);
    start.launch.value(Directive::PrivateSegmentSize) | start.launch.value(Directive::DynamicStack) == 0
        && start.flow.steps[step].decoded.is_ok_and(|instruction| is_sum(instruction.operation()))
        && start.flow.accesses(step).iter().any(|access| access.action == Action::Read && is_home(access.registers))
        && start.flow.transfers.iter().any(|&(from, _)| control_of(&start.flow.steps[from]) == Control::Call)
}

fn advice(start: &Start, step: usize, registers: RegisterRange) -> String {
    let (launch, number) = (start.launch, u32::from(registers.first));
    let (processor, user_sgprs) = (launch.processor, launch.value(Directive::UserSgprCount));
    let is_preloaded = |(home, given): &(RegisterRange, Given)| *given == Given::Preloaded && home.overlaps(registers);
    let is_lds = start.flow.steps[step].decoded.is_ok_and(|instruction| Unit::of(&instruction) == Unit::DataShare);
    match registers.file {
        _ if launch.initial_registers().iter().any(is_preloaded) => {
            "firmware that does not preload arguments starts at the first instruction, so load it in the prologue"
                .into()
        }
        RegisterFile::M0 if is_lds && !processor.has(Feature::Gfx9) => {
            "before gfx9 it limits the addresses of LDS, so start with `s_mov_b32 m0, -1`".into()
        }
        RegisterFile::Scalar if processor.has(Feature::Gfx12) && (user_sgprs..user_sgprs + 3).contains(&number) => {
            "from gfx12 on, the group's x is in ttmp9, and its y and z are the halves of ttmp7".into()
        }
        RegisterFile::Trap if processor.has(Feature::Gfx12) && number == 7 => {
            "for the group's y and z, set .amdhsa_system_sgpr_workgroup_id_y 1 and .amdhsa_system_sgpr_workgroup_id_z 1"
                .into()
        }
        RegisterFile::Vector if matches!(number, 1 | 2) && registers.count == 1 => {
            let (axis, first) = (AXES[number as usize], 10 * number);
            match launch.packs_item_ids() {
                true => format!("on {processor}, the work-item's {axis} is in bits {first} to {} of v0", first + 9),
                false => format!("for the work-item's {axis}, set .amdhsa_system_vgpr_workitem_id {number}"),
            }
        }
        RegisterFile::Scalar | RegisterFile::Trap => format!("write it first, or enable it: {}", listed(start)),
        _ => "write it first".into(),
    }
}

/// What the launch puts into scalar registers.
pub(super) fn listed(start: &Start) -> String {
    let named =
        start.registers.iter().filter(|(home, given)| home.file != RegisterFile::Vector && *given != Given::Other);
    let parts: Vec<_> = named.map(|(home, given)| format!("{given} in {home}")).collect();
    match parts.is_empty() {
        true => "the launch sets no SGPR".into(),
        false => format!("the launch gives {}", parts.join(", ")),
    }
}
