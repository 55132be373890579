//! An object for a processor that the tables lack. Only what does not depend on the processor can be told.

use gfxasm_code::launch::text;
use gfxasm_object::CodeObject;
use gfxasm_object::metadata::Value;
use gfxasm_support::Pattern;
use gfxasm_support::text::{demangle, name_as_text};
use serde::Serialize;

use super::Argument;

/// As [`Object`](super::Object), from the header and the metadata alone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UnknownObject {
    /// Always `unknown`.
    pub target: &'static str,
    /// The processor's number in the ELF flags.
    pub elf_machine: u8,
    /// The target ID as the metadata gives it.
    pub stated_target: Option<String>,
    /// 2 to 6. `None` outside the HSA ABI.
    pub code_object_version: Option<u8>,
    /// Whether it still has to be linked.
    pub relocatable: bool,
    /// The file's size.
    pub bytes: usize,
    /// How many functions it has that are no kernels.
    pub functions: usize,
    /// Why each unreadable metadata note is so.
    pub damage: Vec<String>,
    /// In the order of their descriptors.
    pub kernels: Vec<StatedKernel>,
}

/// What the metadata states of a kernel. The members are those of [`Kernel`](super::Kernel).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct StatedKernel {
    pub name: String,
    pub demangled: Option<String>,
    pub wave: Option<u64>,
    pub vgprs: Option<u64>,
    pub sgprs: Option<u64>,
    pub lds_bytes: Option<u64>,
    pub scratch_bytes: Option<u64>,
    pub argument_bytes: Option<u64>,
    pub arguments: Option<Vec<Argument>>,
}

impl UnknownObject {
    /// Describes the kernels whose names fit.
    pub fn of(object: &CodeObject, names: Option<&Pattern>) -> UnknownObject {
        let notes: Vec<_> = object.metadata_notes().map(Value::from_message_pack).collect();
        let entries = notes.iter().flatten().filter_map(|note| note.get("amdhsa.kernels")).flat_map(Value::elements);
        let entries: std::collections::HashMap<_, _> =
            entries.filter_map(|entry| Some((text(entry, ".symbol")?.strip_suffix(b".kd")?, entry))).collect();
        let kernel = |name: &[u8]| {
            let entry = entries.get(name);
            let number = |key| entry?.get(key)?.as_u64();
            let arguments =
                |entry: &&Value| entry.get(".args").iter().flat_map(|it| it.elements()).map(Argument::of).collect();
            StatedKernel {
                name: name_as_text(name),
                demangled: demangle(name),
                wave: number(".wavefront_size"),
                vgprs: number(".vgpr_count"),
                sgprs: number(".sgpr_count"),
                lds_bytes: number(".group_segment_fixed_size"),
                scratch_bytes: number(".private_segment_fixed_size"),
                argument_bytes: number(".kernarg_segment_size"),
                arguments: entry.map(arguments),
            }
        };
        let chosen = object.kernels().into_iter().filter(|it| names.is_none_or(|names| names.matches_symbol(it.name)));
        UnknownObject {
            target: "unknown",
            elf_machine: object.header().flags as u8,
            stated_target: notes.iter().flatten().find_map(|note| text(note, "amdhsa.target")).map(name_as_text),
            code_object_version: object.version(),
            relocatable: object.is_relocatable(),
            bytes: object.bytes().len(),
            functions: object.functions().iter().filter(|function| function.wave.is_none()).count(),
            damage: notes.iter().filter_map(|note| Some(note.as_ref().err()?.to_string())).collect(),
            kernels: chosen.map(|it| kernel(it.name)).collect(),
        }
    }
}
