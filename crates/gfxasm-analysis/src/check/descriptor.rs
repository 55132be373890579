//! A descriptor against the ABI and the processor's limits.

use gfxasm_code::launch::Launch;
use gfxasm_code::{Place, Program};
use gfxasm_object::descriptor::{Descriptor, Directive, has_architected_scratch, user_sgpr_limit};

use super::Notes;

const ENTRY_ALIGNMENT: u64 = 256;

pub(super) fn check(launch: &Launch, program: &Program, notes: &mut Notes) {
    let (processor, here) = (launch.processor, Some(launch.kernel.descriptor_place));
    alignment(launch.kernel.descriptor_place, "descriptor", Descriptor::SIZE as u64, program, notes);
    match launch.kernel.entry {
        Some(entry) => alignment(entry, "code", ENTRY_ALIGNMENT, program, notes),
        None => notes.error(
            "entry",
            here,
            "the descriptor's entry offset points at no code; define the kernel's label in .text",
        ),
    }
    let (count, needed) = (launch.value(Directive::UserSgprCount), launch.descriptor.needed_user_sgprs(processor));
    let limit = user_sgpr_limit(processor);
    if count < needed {
        let cause = format!("the enabled user SGPRs need {needed} registers, but only {count} are loaded");
        notes.error("user-sgprs", here, format_args!("{cause}; set .amdhsa_user_sgpr_count {needed}"));
    } else if count > limit {
        let cause = format!("the descriptor asks for {count} user SGPRs, but {processor} loads at most {limit}");
        notes.error("user-sgprs", here, format_args!("{cause}; enable or preload fewer"));
    }
    let (size, limit) =
        (launch.value(Directive::GroupSegmentSize), gfxasm_object::descriptor::lds_limit(launch.processor));
    if size > limit {
        let cause = format!("a work-group asks for {size} bytes of LDS, but {processor} gives at most {limit}");
        notes.error("lds-size", here, format_args!("{cause}; lower .amdhsa_group_segment_fixed_size"));
    }
    let is_enabled = launch.value(Directive::PrivateSegment) | launch.value(Directive::PrivateSegmentOffset) != 0;
    let size = launch.value(Directive::PrivateSegmentSize);
    if size > 0 && !is_enabled && has_architected_scratch(processor) {
        let cause = format!("the descriptor asks for {size} bytes of scratch, but does not turn scratch on");
        notes.warning("scratch-size", here, format_args!("{cause}; set .amdhsa_enable_private_segment 1"));
    }
}

fn alignment(place: Place, what: &str, wanted: u64, program: &Program, notes: &mut Notes) {
    let object = program.object();
    // Where a section will lie is still open in a relocatable object, so its own alignment must see to it.
    let is_loose = object.is_relocatable() && object.sections()[place.0].align < wanted;
    if is_loose || !notes.address(place).is_multiple_of(wanted) {
        let power = wanted.ilog2();
        let message = format!("the kernel's {what} is not aligned to {wanted} bytes; put .p2align {power} before it");
        notes.error("alignment", Some(place), message);
    }
}
