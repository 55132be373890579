//! A descriptor against the ABI and the processor's limits.

use gfxasm_code::launch::Launch;
use gfxasm_code::{Place, Program};
use gfxasm_isa::{Feature, Wave};
use gfxasm_object::descriptor::{self, Descriptor, Directive, has_architected_scratch, user_sgpr_limit};

use super::Notes;

const RULE: &str = "descriptor";
const ENTRY_ALIGNMENT: u64 = 256;
/// With `vcc` and its kin, before gfx10.
const MOST_SGPRS: u32 = 112;
const MOST_NAMED_BARRIER_BLOCKS: u32 = 4;

pub(super) fn check(launch: &Launch, program: &Program, notes: &mut Notes) {
    alignment(launch.kernel.descriptor_place, "descriptor", Descriptor::SIZE as u64, program, notes);
    match launch.kernel.entry {
        Some(entry) => alignment(entry, "code", ENTRY_ALIGNMENT, program, notes),
        None => notes.error(
            "entry",
            Some(launch.kernel.descriptor_place),
            "the descriptor's entry offset points at no code; define the kernel's label in .text",
        ),
    }
    user_sgprs(launch, notes);
    registers(launch, notes);
    memory(launch, notes);
    // The fields of version 2 have other rules.
    if Descriptor::of(&launch.kernel).is_some() {
        fields(launch, program, notes);
    }
}

fn user_sgprs(launch: &Launch, notes: &mut Notes) {
    use Directive::*;
    const RULE: &str = "user-sgprs";
    let (processor, here) = (launch.processor, Some(launch.kernel.descriptor_place));
    let (count, needed) = (launch.value(UserSgprCount), launch.descriptor.needed_user_sgprs(processor));
    let (limit, least) = (user_sgpr_limit(processor), descriptor::least_initial_sgprs(processor, launch.wave));
    let system: u32 = [WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ, WorkgroupInfo].map(|it| launch.value(it)).iter().sum();
    if count < needed {
        let cause = format!("the enabled user SGPRs need {needed} registers, but only {count} are loaded");
        notes.error(RULE, here, format_args!("{cause}; set .amdhsa_user_sgpr_count {needed}"));
    } else if count > limit {
        let cause = format!("the descriptor asks for {count} user SGPRs, but {processor} loads at most {limit}");
        notes.error(RULE, here, format_args!("{cause}; enable or preload fewer"));
    } else if count + system < least {
        let (given, padded) = (count + system, least - system);
        let cause =
            format!("a wave of 32 on {processor} may start wrongly with fewer than {least} SGPRs, and has {given}");
        let fix = format!("set .amdhsa_user_sgpr_count {padded}, and read the group's IDs from s{padded} on");
        notes.warning(RULE, here, format_args!("{cause}; {fix}"));
    }
    let end = 4 * u64::from(launch.value(PreloadOffset) + launch.value(PreloadLength));
    if let Some(size) = launch.argument_bytes().filter(|size| launch.value(PreloadLength) > 0 && end - 4 >= *size) {
        let cause = format!("the preloaded arguments end at byte {end}, but the arguments have {size}");
        notes.error("kernarg-size", here, format_args!("{cause}; lower {}", PreloadLength.name()));
    }
}

fn registers(launch: &Launch, notes: &mut Notes) {
    const RULE: &str = "register-count";
    let (processor, descriptor, here) = (launch.processor, &launch.descriptor, Some(launch.kernel.descriptor_place));
    let (vgprs, limit) = (descriptor.vgprs(processor, launch.wave), descriptor::vgpr_limit(processor));
    let shared = 8 * launch.value(Directive::SharedVgprCount);
    if vgprs > limit {
        let cause = format!("the descriptor asks for {vgprs} VGPRs, but {processor} gives at most {limit}");
        notes.error(RULE, here, format_args!("{cause}; lower .amdhsa_next_free_vgpr"));
    } else if shared > 0 && launch.wave == Wave::W32 {
        notes.error(RULE, here, "only waves of 64 share VGPRs; set .amdhsa_shared_vgpr_count 0");
    } else if vgprs + shared > limit {
        let cause =
            format!("the descriptor asks for {vgprs} VGPRs and {shared} shared ones, which is more than {limit}");
        notes.error(RULE, here, format_args!("{cause}; lower .amdhsa_shared_vgpr_count"));
    } else if let Some(offset) = descriptor.accum_offset(processor).filter(|&offset| offset > vgprs) {
        let cause = format!("the accumulation registers start at v{offset}, past the {vgprs} VGPRs of a wave");
        notes.error(RULE, here, format_args!("{cause}; lower .amdhsa_accum_offset"));
    }
    match (descriptor.sgprs(processor), descriptor::fixed_sgprs(processor)) {
        (Some(sgprs), _) if sgprs > MOST_SGPRS => {
            let cause = format!("the descriptor asks for {sgprs} SGPRs, but {processor} gives at most {MOST_SGPRS}");
            notes.error(RULE, here, format_args!("{cause}; let .amdhsa_next_free_sgpr set the count"));
        }
        (Some(sgprs), Some(fixed)) if sgprs != fixed => {
            let cause = format!("{processor} starts waves correctly only with {fixed} SGPRs, not {sgprs}");
            notes.warning(RULE, here, format_args!("{cause}; let .amdhsa_next_free_sgpr set the count"));
        }
        _ => {}
    }
}

fn memory(launch: &Launch, notes: &mut Notes) {
    let (processor, here) = (launch.processor, Some(launch.kernel.descriptor_place));
    let (size, limit) = (launch.value(Directive::GroupSegmentSize), descriptor::lds_limit(processor));
    if size > limit {
        let cause = format!("a work-group asks for {size} bytes of LDS, but {processor} gives at most {limit}");
        notes.error("lds-size", here, format_args!("{cause}; lower .amdhsa_group_segment_fixed_size"));
    } else if size > 0 && launch.value(Directive::ThreadGroupSplit) != 0 {
        let cause = "a work-group asks for LDS, but its waves may run on several compute units, which share none";
        notes.error("lds-size", here, format_args!("{cause}; set .amdhsa_tg_split 0"));
    }
    let (size, limit) =
        (launch.value(Directive::PrivateSegmentSize), descriptor::scratch_limit(processor, launch.wave));
    let has_scratch = size > 0 || launch.value(Directive::DynamicStack) != 0;
    if size > limit {
        let cause = format!("a work-item asks for {size} bytes of scratch, but {processor} gives at most {limit}");
        notes.error("scratch-size", here, format_args!("{cause}; lower .amdhsa_private_segment_fixed_size"));
    } else if has_scratch && launch.value(Directive::PrivateSegment) == 0 && has_architected_scratch(processor) {
        let what = if size > 0 { format!("{size} bytes of scratch") } else { "a dynamic stack".into() };
        let cause = format!("the descriptor asks for {what}, but does not turn scratch on");
        notes.warning("scratch-size", here, format_args!("{cause}; set .amdhsa_enable_private_segment 1"));
    }
}

fn fields(launch: &Launch, program: &Program, notes: &mut Notes) {
    let (processor, here) = (launch.processor, Some(launch.kernel.descriptor_place));
    for field in launch.descriptor.reserved_in_use(processor) {
        let (first, width, value) = (field.bits.first, field.bits.width, field.value);
        let last = first + u16::from(width) - 1;
        let bits = if width == 1 { format!("bit {first}") } else { format!("bits {first} to {last}") };
        let what = field.name.map_or(format!("reserved {bits}"), |name| format!("{name} ({bits})"));
        let cause = format!("the descriptor has {value:#x} in {what}, which must be 0 on {processor}");
        notes.warning(RULE, here, format_args!("{cause}; clear that, as with .amdhsa_bits {first}, {width}, 0"));
    }
    if launch.value(Directive::WorkitemId) > 2 {
        notes.error(RULE, here, ".amdhsa_system_vgpr_workitem_id is 3, which means nothing; for x, y and z, write 2");
    }
    let blocks = launch.value(Directive::NamedBarrierCount);
    if blocks > MOST_NAMED_BARRIER_BLOCKS {
        let cause = format!("the descriptor asks for {blocks} blocks of four named barriers");
        notes.error(
            RULE,
            here,
            format_args!("{cause}; lower .amdhsa_named_barrier_count to {MOST_NAMED_BARRIER_BLOCKS}"),
        );
    }
    if launch.kernel.wave == Wave::W64 && !processor.has(Feature::Wave64) {
        let cause = format!("the descriptor asks for waves of 64, which {processor} lacks");
        notes.error("wave-size", here, format_args!("{cause}; set .amdhsa_wavefront_size32 1"));
    }
    if launch.value(Directive::DynamicStack) != 0 && program.object().version().is_some_and(|version| version < 5) {
        let cause = "the descriptor asks for a dynamic stack, which needs code object version 5";
        notes.warning(
            RULE,
            here,
            format_args!("{cause}; raise .amdhsa_code_object_version, or give scratch a fixed size"),
        );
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
