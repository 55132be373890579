//! The layout of a kernel's arguments, and what each kind of argument must be like.

use gfxasm_code::launch::{Launch, text};
use gfxasm_object::metadata::Value;
use gfxasm_support::Escaped;

use super::Notes;

const RULE: &str = "argument-layout";

/// The kinds whose size the ABI fixes: the start of the name, the bytes, and the first code object version with them.
const KINDS: [(&str, u64, u8); 21] = [
    ("global_buffer", 8, 3),
    ("dynamic_shared_pointer", 4, 3),
    ("sampler", 8, 3),
    ("image", 8, 3),
    ("pipe", 8, 3),
    ("queue", 8, 3),
    ("hidden_global_offset_", 8, 3),
    ("hidden_printf_buffer", 8, 3),
    ("hidden_hostcall_buffer", 8, 3),
    ("hidden_default_queue", 8, 3),
    ("hidden_completion_action", 8, 3),
    ("hidden_multigrid_sync_arg", 8, 3),
    ("hidden_block_count_", 4, 5),
    ("hidden_group_size_", 2, 5),
    ("hidden_remainder_", 2, 5),
    ("hidden_grid_dims", 2, 5),
    ("hidden_heap_v1", 8, 5),
    ("hidden_dynamic_lds_size", 4, 5),
    ("hidden_private_base", 4, 5),
    ("hidden_shared_base", 4, 5),
    ("hidden_queue_ptr", 8, 5),
];

/// `version` is the code object's.
pub(super) fn check(launch: &Launch, version: u8, notes: &mut Notes) {
    let here = Some(launch.kernel.descriptor_place);
    if let Some(align) = launch.stated(".kernarg_segment_align").filter(|align| !align.is_power_of_two()) {
        notes.error(RULE, here, format_args!(".kernarg_segment_align is {align}; write a power of two, such as 8"));
    }
    let placed = |(index, argument): (usize, &Value)| {
        let (offset, size) = (argument.get(".offset")?.as_u64()?, argument.get(".size")?.as_u64()?);
        Some((offset, offset.saturating_add(size), index))
    };
    let mut spans: Vec<_> = launch.arguments().iter().enumerate().filter_map(placed).collect();
    spans.sort_unstable();
    let mut furthest: Option<(u64, usize)> = None;
    for (start, end, index) in spans {
        match furthest.filter(|&(reach, _)| start < reach && start < end) {
            Some((reach, other)) => {
                let cause = format!("{} starts at byte {start}, inside {}", name(launch, index), name(launch, other));
                notes.error(RULE, here, format_args!("{cause}; give it an .offset of {reach} or more"));
            }
            None => one(launch, index, (start, end - start), version, notes),
        }
        furthest = furthest.max(Some((end, index)));
    }
    if let Some(((reach, index), size)) = furthest.zip(launch.stated(".kernarg_segment_size"))
        && reach > size
    {
        let cause = format!("{} ends at byte {reach}, but .kernarg_segment_size is {size}", name(launch, index));
        notes.error(RULE, here, format_args!("{cause}; raise that to {reach}, or correct the .offset"));
    }
    let has = |kind: &[u8]| launch.arguments().iter().any(|argument| text(argument, ".value_kind") == Some(kind));
    if version < 5 && has(b"hidden_printf_buffer") && has(b"hidden_hostcall_buffer") {
        let cause = "before code object version 5, hidden_printf_buffer and hidden_hostcall_buffer exclude each other";
        notes.warning("metadata", here, format_args!("{cause}; remove one"));
    }
}

fn name(launch: &Launch, index: usize) -> String {
    match text(&launch.arguments()[index], ".name") {
        Some(name) => format!("argument {index} ('{}')", Escaped(name)),
        None => format!("argument {index}"),
    }
}

fn one(launch: &Launch, index: usize, (offset, size): (u64, u64), version: u8, notes: &mut Notes) {
    let (argument, here) = (&launch.arguments()[index], Some(launch.kernel.descriptor_place));
    let (kind, name) = (text(argument, ".value_kind").unwrap_or_default(), || name(launch, index));
    if let Some(align) = argument.get(".pointee_align").and_then(Value::as_u64).filter(|it| !it.is_power_of_two()) {
        notes.error(RULE, here, format_args!("{} has a .pointee_align of {align}; write a power of two", name()));
    }
    let wrong_spaces: &[&[u8]] = match kind {
        b"global_buffer" => &[b"private", b"local", b"region"],
        b"dynamic_shared_pointer" => &[b"private", b"global", b"constant"],
        _ => &[],
    };
    if let Some(space) = text(argument, ".address_space").filter(|space| wrong_spaces.contains(space)) {
        let cause = format!("{} is a {} with the .address_space {}", name(), Escaped(kind), Escaped(space));
        notes.warning("metadata", here, format_args!("{cause}; correct one of the two"));
    }
    let Some(&(_, bytes, since)) = KINDS.iter().find(|row| kind.starts_with(row.0.as_bytes())) else { return };
    let what = || format!("{} is a {}", name(), Escaped(kind));
    if size != bytes {
        notes.warning(RULE, here, format_args!("{} of {size} bytes; give it a .size of {bytes}", what()));
    } else if !offset.is_multiple_of(bytes) {
        let fix = format!("give it an .offset that is a multiple of {bytes}");
        notes.error(RULE, here, format_args!("{} at byte {offset}; {fix}", what()));
    } else if version < since {
        let cause = format!("{}, which needs code object version {since}", what());
        notes.warning("metadata", here, format_args!("{cause}; raise .amdhsa_code_object_version"));
    }
}
