//! What the metadata says of the file as a whole.

use gfxasm_code::Program;
use gfxasm_code::launch::{Launches, text};
use gfxasm_object::metadata::{Value, hsa_problems};
use gfxasm_support::Escaped;

use super::{Notes, SYMBOL};

const RULE: &str = "metadata";

pub(in crate::check) fn check_file(program: &Program, launches: &Launches, notes: &mut Notes) {
    let version = program.object().version().filter(|&version| version >= 3);
    for note in &launches.notes {
        match (note, version) {
            (Ok(note), Some(version)) => check_note(note, version, notes),
            (Ok(_), None) => {}
            (Err(cause), _) => {
                notes.error(
                    RULE,
                    None,
                    format_args!("a metadata note cannot be read: {cause}; assemble the file again"),
                );
            }
        }
    }
    for entry in &launches.strays {
        let [name, symbol] = [".name", ".symbol"].map(|key| Escaped(text(entry, key).unwrap_or_default()));
        let cause =
            format!("the metadata of '{name}' has .symbol '{symbol}', which is no descriptor, or another entry's");
        notes.error(SYMBOL, None, format_args!("{cause}; name the kernel's own .kd symbol, or remove the entry"));
    }
    if launches.all.is_empty() {
        notes.not_checked("register-count", None, "the file has no kernel descriptor to compare the code with");
    } else if launches.notes.is_empty() {
        // Another object may bring the metadata of a relocatable one.
        if version.is_some() && !program.object().is_relocatable() {
            let cause = "the file has no metadata, so HIP and OpenCL refuse it";
            notes.warning(RULE, None, format_args!("{cause}; add an .amdgpu_metadata block, or use .kernel"));
        }
        notes.not_checked(RULE, None, "the file has no metadata of version 3 or later to compare with its descriptors");
    }
}

/// The note no longer has its kernels.
fn check_note(note: &Value, version: u8, notes: &mut Notes) {
    for problem in hsa_problems(note) {
        notes.warning(RULE, None, problem.message);
    }
    let wanted = u64::from(version.min(5) - 3);
    if let Some([major, minor]) = note.get("amdhsa.version").map(Value::elements)
        && let Some((major, minor)) = major.as_u64().zip(minor.as_u64())
    {
        // Many kernels that ship have an older note, whose keys mean the same.
        if major != 1 || minor > wanted {
            let cause = format!("amdhsa.version is [{major}, {minor}], but the code object has version {version}");
            notes.warning(RULE, None, format_args!("{cause}; write [1, {wanted}]"));
        } else if minor > 0 && text(note, "amdhsa.target").is_none() {
            notes.warning(
                RULE,
                None,
                "the metadata has no amdhsa.target, which it needs from amdhsa.version [1, 1] on",
            );
        }
    }
    let formats = note.get("amdhsa.printf").map_or(&[][..], Value::elements).iter().filter_map(Value::as_bytes);
    for format in formats.filter(|format| !is_printf_entry(format)) {
        let cause = format!("amdhsa.printf has '{}'", Escaped(format));
        notes.warning(RULE, None, format_args!("{cause}; write ID:N:SIZE:...:FORMAT, with N sizes"));
    }
}

fn is_printf_entry(entry: &[u8]) -> bool {
    let mut parts = entry.split(|&byte| byte == b':');
    let mut number = || std::str::from_utf8(parts.next()?).ok()?.parse::<u32>().ok();
    let has_sizes = number().and(number()).is_some_and(|count| (0..count).all(|_| number().is_some()));
    has_sizes && parts.next().is_some()
}
