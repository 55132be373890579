//! Accesses to scratch, against the scratch that the descriptor asks for.

use gfxasm_code::Severity;
use gfxasm_code::flow::Flow;
use gfxasm_code::initial::Given;
use gfxasm_code::known::Access;
use gfxasm_code::launch::Launch;
use gfxasm_code::usage::Usage;
use gfxasm_isa::{Action, Feature, Operation, Place, RegisterFile, Space, Special, View};
use gfxasm_object::descriptor::{Directive, has_architected_scratch};

use super::{Notes, Start, warn_at};

const RULE: &str = "scratch-size";
const RAISE: &str = "raise .amdhsa_private_segment_fixed_size and the metadata's .private_segment_fixed_size";
/// `HW_REG_FLAT_SCR_LO` on gfx10.
const FLAT_SCRATCH_REGISTER: u8 = 20;

pub(super) fn check(start: &Start, accesses: &[Access], notes: &mut Notes) {
    let (flow, launch) = (start.flow, start.launch);
    let mut accesses: Vec<_> = accesses.iter().filter(|access| access.base.is_none()).collect();
    let size = i64::from(launch.value(Directive::PrivateSegmentSize));
    let is_dynamic = launch.value(Directive::DynamicStack) != 0;
    if size == 0 && !accesses.is_empty() && tests_flat_pointers(start) {
        accesses.retain(|access| !access.varies_by_lane);
    }
    let Some(first) = accesses.first().map(|access| access.step) else { return };
    let switch = scratch_switch(launch);
    let is_on = launch.value(switch) != 0;
    let is_flat = |access: &&&Access| view(flow, access.step).is_some_and(|it| it.space() == Some(Space::Scratch));
    let past_end = |access: &&&Access| access.is_exact && access.offset + i64::from(access.bytes) > size;
    let (step, severity, rest) = if size == 0 && !is_dynamic {
        let also = if is_on { String::new() } else { format!(", and set {} 1", switch.name()) };
        (first, Severity::Error, format!("uses scratch, but the descriptor asks for none; {RAISE}{also}"))
    } else if !is_on && !has_architected_scratch(launch.processor) {
        (first, Severity::Warning, format!("uses scratch, which is not turned on; set {} 1", switch.name()))
    } else if let Some(access) = accesses.iter().find(is_flat).filter(|_| !has_flat_scratch(start)) {
        let source = match start.home_of(Given::FlatScratchInit) {
            Some(home) => format!("add the wave's offset to {home}"),
            None => "set .amdhsa_user_sgpr_flat_scratch_init 1, add the wave's offset to that pair".into(),
        };
        (
            access.step,
            Severity::Warning,
            format!("needs flat_scratch, which nothing has set; {source}, and put it there"),
        )
    } else if let Some(access) =
        accesses.iter().filter(|it| is_exact_in_bytes(flow, it)).find(past_end).filter(|_| !is_dynamic)
    {
        let last = access.offset + i64::from(access.bytes) - 1;
        (access.step, Severity::Warning, format!("reaches byte {last} of scratch, which has {size}; {RAISE}"))
    } else {
        return;
    };
    warn_at(notes, RULE, flow, step, rest).severity = severity;
}

/// `usage` includes that of the functions that the kernel calls.
pub(in crate::check) fn check_callees(launch: &Launch, usage: &Usage, notes: &mut Notes) {
    let has_none = launch.value(Directive::PrivateSegmentSize) | launch.value(Directive::DynamicStack) == 0;
    if has_none && usage.stack.is_some() {
        let cause = "a function that the kernel calls uses scratch, but the descriptor asks for none";
        notes.warning(RULE, usage.stack, format_args!("{cause}; {RAISE}"));
    }
}

fn scratch_switch(launch: &Launch) -> Directive {
    if has_architected_scratch(launch.processor) { Directive::PrivateSegment } else { Directive::PrivateSegmentOffset }
}

fn view<'f>(flow: &'f Flow, step: usize) -> Option<View<'f>> {
    flow.steps[step].decoded.as_ref().ok().map(|instruction| flow.region.codec.view(instruction))
}

/// The scalar offset of a buffer counts the bytes of a whole wave.
fn is_exact_in_bytes(flow: &Flow, access: &Access) -> bool {
    let offset = view(flow, access.step).and_then(|view| view.operand(gfxasm_isa::Role::ScalarOffset));
    offset.is_none_or(|offset| matches!(offset.place, Place::Inline(0) | Place::Special(Special::Null)))
}

/// Compilers give some flat accesses a second path, for a pointer into scratch. A kernel with no scratch never takes it.
fn tests_flat_pointers(start: &Start) -> bool {
    let is_aperture = |place| matches!(place, Place::Special(Special::PrivateBase | Special::ScratchBaseHigh));
    let mut views = (0..start.flow.steps.len()).filter_map(|step| view(start.flow, step));
    // Before gfx9 the aperture is loaded from memory.
    !start.launch.processor.has(Feature::Gfx9) || views.any(|view| view.operands().any(|it| is_aperture(it.place)))
}

fn has_flat_scratch(start: &Start) -> bool {
    let flow = start.flow;
    let sets_it = |step| {
        let by_number = |view: View| {
            view.operation() == Operation::SetHardwareRegister
                && view.hardware_bits().is_some_and(|bits| bits.id == FLAT_SCRATCH_REGISTER)
        };
        let mut written = flow.accesses(step).iter().filter(|access| access.action != Action::Read);
        written.any(|access| access.registers.file == RegisterFile::FlatScratch)
            || view(flow, step).is_some_and(by_number)
    };
    has_architected_scratch(start.launch.processor) || (0..flow.steps.len()).any(sets_it)
}
