//! The registers that a kernel and its callees use, against those that its descriptor gives it.

use gfxasm_code::Program;
use gfxasm_code::launch::Launch;
use gfxasm_code::usage::{Highest, Usage};
use gfxasm_isa::{Feature, Setting, Wave};
use gfxasm_object::descriptor::{Directive, extra_sgprs};
use gfxasm_support::Escaped;

use super::Notes;

const RULE: &str = "register-count";

pub(super) fn check(launch: &Launch, usage: &Usage, program: &Program, notes: &mut Notes) {
    let (processor, descriptor) = (launch.processor, &launch.descriptor);
    let beyond = |notes: &mut Notes, highest: Highest, prefix: char, has: u32, fix: String| {
        let region = program.region_index(highest.place).filter(|&region| Some(region) != launch.region);
        let callee = region.and_then(|region| program.regions()[region].function);
        let user = callee.map_or("the code".to_owned(), |name| format!("its callee {}", Escaped(name)));
        let given =
            if has == 0 { "none of those".to_owned() } else { format!("only {prefix}0 to {prefix}{}", has - 1) };
        let cause = format!("{user} uses {prefix}{}, but the descriptor gives {given}", highest.count - 1);
        notes.error(RULE, Some(highest.place), format_args!("{cause}; {fix}"));
    };
    let (vgprs, agprs) = (usage.vgprs.count, usage.agprs.count);
    let shared = if launch.wave == Wave::W64 { 8 * launch.value(Directive::SharedVgprCount) } else { 0 };
    let given = descriptor.vgprs(processor, launch.wave) + shared;
    let raise = |count: u32| format!("set .amdhsa_next_free_vgpr to {count} or more");
    let mut fits = false;
    match descriptor.accum_offset(processor) {
        _ if usage.allocates => {}
        // Kernels that ship do this. The registers are theirs, and no accumulation register is there to be hit.
        Some(offset) if vgprs > offset && vgprs <= given && agprs == 0 => {
            let cause = format!("the code uses v{}, but the accumulation registers start at v{offset}", vgprs - 1);
            let fix = format!("set .amdhsa_accum_offset to {}", vgprs.next_multiple_of(4));
            notes.warning(RULE, Some(usage.vgprs.place), format_args!("{cause}; {fix}"));
        }
        Some(offset) if vgprs > offset => {
            let offset_needed = vgprs.next_multiple_of(4);
            let total = if agprs > 0 { offset_needed + agprs } else { vgprs };
            let also = if total > given { format!(", and {}", raise(total)) } else { String::new() };
            beyond(
                notes,
                usage.vgprs,
                'v',
                offset.min(given),
                format!("set .amdhsa_accum_offset to {offset_needed}{also}"),
            );
        }
        _ if vgprs > given => beyond(notes, usage.vgprs, 'v', given, raise(vgprs)),
        offset if agprs > given.saturating_sub(offset.unwrap_or(0)) => {
            let offset = offset.unwrap_or(0);
            beyond(notes, usage.agprs, 'a', given.saturating_sub(offset), raise(offset + agprs));
        }
        _ => fits = true,
    }
    let extra = extra_sgprs(processor, usage.vcc, usage.flat_scratch, program.target().xnack() == Setting::On);
    // gfx9 hands them out in sixteens, though the descriptor counts in eights.
    let unit = if processor.has(Feature::Gfx9) { 16 } else { 8 };
    if let Some(given) = descriptor.sgprs(processor).map(|all| all.next_multiple_of(unit).saturating_sub(extra))
        && usage.sgprs.count > given
    {
        fits = false;
        beyond(notes, usage.sgprs, 's', given, format!("set .amdhsa_next_free_sgpr to {} or more", usage.sgprs.count));
    }
    if usage.allocates && !descriptor.has_dynamic_vgprs(processor) {
        let cause = "the code has s_alloc_vgpr, but the descriptor does not turn dynamic VGPRs on";
        notes.warning(
            RULE,
            Some(launch.kernel.descriptor_place),
            format_args!("{cause}; set ENABLE_DYNAMIC_VGPR there"),
        );
    }
    if usage.allocates {
        notes.not_checked(RULE, launch.kernel.entry, "VGPRs that s_alloc_vgpr asks for at run time");
    }
    if fits {
        stated_counts(launch, usage, notes);
    }
}

fn stated_counts(launch: &Launch, usage: &Usage, notes: &mut Notes) {
    for (key, prefix, highest) in
        [(".vgpr_count", 'v', usage.vgprs), (".agpr_count", 'a', usage.agprs), (".sgpr_count", 's', usage.sgprs)]
    {
        let Some(stated) = launch.stated(key).filter(|&stated| stated < highest.count.into()) else { continue };
        let cause = format!("the code uses {prefix}{}, but the metadata's {key} is {stated}", highest.count - 1);
        let effect = "which misleads the runtime about how many waves fit";
        notes.warning(RULE, Some(highest.place), format_args!("{cause}, {effect}; write {}", highest.count));
    }
}
