//! The metadata against the descriptors, and against the ABI.

mod arguments;
mod limits;
mod notes;

use gfxasm_code::launch::{Launch, Launches, text};
use gfxasm_object::descriptor::Directive;
use gfxasm_object::metadata::{Value, kernel_problems};
use gfxasm_support::Escaped;

use super::Notes;
pub(super) use notes::check_file;

const SYMBOL: &str = "metadata-symbol";

/// `version` is the code object's.
pub(super) fn check_kernel(launch: &Launch, launches: &Launches, version: Option<u8>, notes: &mut Notes) {
    let (name, here) = (Escaped(launch.kernel.name), Some(launch.kernel.descriptor_place));
    let Some(entry) = &launch.metadata else {
        if !launches.notes.is_empty() && launches.notes.iter().all(Result::is_ok) && launches.strays.is_empty() {
            let cause = "the metadata has no entry for this kernel, so HIP and OpenCL cannot launch it";
            notes.warning(SYMBOL, here, format_args!("{cause}; add one with .symbol: {name}.kd"));
        }
        return;
    };
    let symbol = text(entry, ".symbol").unwrap_or_default();
    if symbol.strip_suffix(b".kd") != Some(launch.kernel.name) {
        let cause = format!("the metadata's .symbol is '{}', which is not this kernel's descriptor", Escaped(symbol));
        notes.error(SYMBOL, here, format_args!("{cause}; write {name}.kd"));
    }
    for problem in kernel_problems(entry) {
        notes.warning("metadata", here, format_args!("in the metadata, {}", problem.message));
    }
    let size = launch.value(Directive::KernargSize);
    let pairs = [
        ("wave-size", ".wavefront_size", launch.wave.lanes(), Directive::Wave32),
        (
            "lds-size",
            ".group_segment_fixed_size",
            launch.value(Directive::GroupSegmentSize),
            Directive::GroupSegmentSize,
        ),
        (
            "scratch-size",
            ".private_segment_fixed_size",
            launch.value(Directive::PrivateSegmentSize),
            Directive::PrivateSegmentSize,
        ),
        ("kernarg-size", ".kernarg_segment_size", size, Directive::KernargSize),
    ];
    for (rule, key, described, directive) in pairs {
        let Some(stated) = launch.stated(key).filter(|&stated| stated != u64::from(described)) else { continue };
        let cause = format!("the metadata's {key} is {stated}, but the descriptor says {described}");
        if directive == Directive::KernargSize && described == 0 {
            notes.warning(
                rule,
                here,
                format_args!("{cause}, which leaves it to the metadata; set {} {stated}", directive.name()),
            );
        } else if directive.refusal(launch.processor).is_some() {
            notes.error(
                rule,
                here,
                format_args!("{cause}, the only size on {}; write {key}: {described}", launch.processor),
            );
        } else {
            notes.error(rule, here, format_args!("{cause}; write {key}: {described}, or change {}", directive.name()));
        }
    }
    switches(launch, entry, notes);
    limits::check(launch, entry, notes);
    arguments::check(launch, version.unwrap_or(u8::MAX), notes);
}

/// The hardware goes by the descriptor, and the runtime by the metadata.
fn switches(launch: &Launch, entry: &Value, notes: &mut Notes) {
    let pairs = [
        ("scratch-size", ".uses_dynamic_stack", Directive::DynamicStack),
        ("metadata", ".workgroup_processor_mode", Directive::WorkgroupProcessorMode),
    ];
    for (rule, key, directive) in pairs.into_iter().filter(|pair| pair.2.refusal(launch.processor).is_none()) {
        let stated = match entry.get(key) {
            Some(&Value::Boolean(is_on)) => Some(u64::from(is_on)),
            other => other.and_then(Value::as_u64).filter(|&number| number <= 1),
        };
        let described = launch.value(directive);
        if stated.is_some_and(|stated| stated != u64::from(described)) {
            let cause = format!("the metadata's {key} contradicts {} {described}", directive.name());
            notes.warning(rule, Some(launch.kernel.descriptor_place), format_args!("{cause}; make them agree"));
        }
    }
}
