//! The numbers in a kernel's metadata, against the ABI's limits and the processor's.

use gfxasm_code::launch::{Launch, text};
use gfxasm_isa::Feature;
use gfxasm_object::descriptor::vgpr_limit;
use gfxasm_object::metadata::Value;
use gfxasm_support::Escaped;

use super::Notes;
use crate::occupancy::{LARGEST_GROUP, room_in_group};

const RULE: &str = "metadata";
const GROUP: &str = "group-size";
const LARGEST_CLUSTER: u64 = 16;

pub(super) fn check(launch: &Launch, entry: &Value, notes: &mut Notes) {
    let (processor, here) = (launch.processor, Some(launch.kernel.descriptor_place));
    for map in std::iter::once(entry).chain(launch.arguments()) {
        let Value::Map(pairs) = map else { continue };
        for (key, _) in pairs.iter().filter(|(_, value)| is_negative(value) || value.elements().iter().any(is_negative))
        {
            // Other vendors' keys have rules of their own.
            if let Some(key) = key.as_bytes().filter(|key| key.starts_with(b".")) {
                notes.warning(RULE, here, format_args!("in the metadata, {} must not be negative", Escaped(key)));
            }
        }
    }
    group_size(launch, notes);
    let most_sgprs = if processor.has(Feature::Gfx10) { 128 } else { 112 };
    let most_agprs = if processor.has(Feature::Mai) { 256 } else { 0 };
    for (key, most) in
        [(".sgpr_count", most_sgprs), (".vgpr_count", vgpr_limit(processor)), (".agpr_count", most_agprs)]
    {
        if let Some(stated) = launch.stated(key).filter(|&stated| stated > most.into()) {
            let cause = format!("the metadata's {key} is {stated}, but {processor} has at most {most}");
            notes.warning("register-count", here, format_args!("{cause}; write the count that the code uses"));
        }
    }
    for key in [".uniform_work_group_size", ".workgroup_processor_mode"] {
        if launch.stated(key).is_some_and(|stated| stated > 1) {
            notes.warning(RULE, here, format_args!("in the metadata, {key} must be 0 or 1"));
        }
    }
    // The ABI's document and LLVM spell these in two ways.
    let counts = [".max_num_work_groups_x", ".max_num_work_groups_y", ".max_num_work_groups_z"];
    for key in counts.into_iter().chain([".max_num_workgroups_x", ".max_num_workgroups_y", ".max_num_workgroups_z"]) {
        if entry.get(key).is_some_and(|value| value.as_u64().map_or(!is_negative(value), |count| count == 0)) {
            notes.warning(RULE, here, format_args!("in the metadata, {key} must be an integer of 1 or more"));
        }
    }
    if entry.get(".kind").is_some() && !matches!(text(entry, ".kind"), Some(b"normal" | b"init" | b"fini")) {
        notes.warning(RULE, here, "in the metadata, .kind must be one of normal, init, fini");
    }
    if let Some(sizes) = entry.get(".cluster_dims") {
        cluster(launch, sizes, notes);
    }
}

fn is_negative(value: &Value) -> bool {
    matches!(value, Value::Signed(..0))
}

fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

fn group_size(launch: &Launch, notes: &mut Notes) {
    let (here, largest) = (Some(launch.kernel.descriptor_place), launch.stated(".max_flat_workgroup_size"));
    let required = launch.required_group_size().map(|sizes| product(&sizes));
    let (room, vgprs) = (room_in_group(launch), launch.descriptor.vgprs(launch.processor, launch.wave));
    let crowded = |size| format!("with {vgprs} VGPRs a group has room for {room} work-items, not the {size}");
    match (largest, required) {
        (Some(size), _) if !(1..=LARGEST_GROUP).contains(&size) => {
            notes.error(GROUP, here, format_args!(".max_flat_workgroup_size is {size}; write 1 to {LARGEST_GROUP}"));
        }
        (_, Some(0)) => notes.error(GROUP, here, ".reqd_workgroup_size has a 0; write 1 for an axis that is not used"),
        (Some(largest), Some(size)) if size > largest => {
            let cause =
                format!(".reqd_workgroup_size has {size} work-items, but .max_flat_workgroup_size is {largest}");
            notes.error(GROUP, here, format_args!("{cause}; make them agree, at {LARGEST_GROUP} or less"));
        }
        // That no wave fits is the descriptor's fault, and is reported there.
        _ if vgprs > vgpr_limit(launch.processor) => {}
        (_, Some(size)) if size > room => {
            let fix = "use fewer VGPRs, or a smaller group";
            notes.error(GROUP, here, format_args!("{} of .reqd_workgroup_size; {fix}", crowded(size)));
        }
        (Some(size), None) if size > room => {
            notes.warning(GROUP, here, format_args!("{} of .max_flat_workgroup_size; write {room}", crowded(size)));
        }
        _ => {}
    }
}

fn cluster(launch: &Launch, sizes: &Value, notes: &mut Notes) {
    let (processor, here) = (launch.processor, Some(launch.kernel.descriptor_place));
    let sizes: Option<Vec<_>> = sizes.elements().iter().map(Value::as_u64).collect();
    let Some(sizes) = sizes.filter(|sizes| sizes.len() == 3) else {
        return notes.warning(RULE, here, "in the metadata, .cluster_dims must be a sequence of 3 integers");
    };
    let (groups, most) = (product(&sizes), if processor.has(Feature::Gfx1250) { LARGEST_CLUSTER } else { 1 });
    if groups > most {
        let cause = format!(".cluster_dims has {groups} groups, but a cluster on {processor} has at most {most}");
        notes.error(GROUP, here, format_args!("{cause}; lower it"));
    } else if groups == 0 && sizes != [0; 3] {
        notes.error(GROUP, here, ".cluster_dims has a 0; write 1 for an axis that is not used");
    }
}
