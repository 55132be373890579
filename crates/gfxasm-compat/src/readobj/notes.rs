//! What a note says, in LLVM's words.

use gfxasm_object::elf::{self, Note, Section};
use gfxasm_object::metadata::Value;

use super::Dump;
use crate::elf_input::{for_terminal, lookup};

impl<'a> Dump<'a, '_> {
    /// The notes that LLVM can read: it takes their padding from the section's alignment.
    pub(super) fn notes_in(&self, section: &Section<'a>) -> Vec<Note<'a>> {
        let warn = |cause| {
            self.warn(format_args!(
                "unable to read notes from the SHT_NOTE section with index {}: {cause}",
                section.index
            ))
        };
        elf::notes(section.data, if section.align == 8 { 8 } else { 4 })
            .filter_map(|note| note.map_err(warn).ok())
            .collect()
    }
}

/// The note's type, if it has a name.
pub fn kind_name(note: &Note) -> Option<&'static str> {
    let names: &[(u32, &str)] = match note.owner {
        b"AMD" => &[
            (1, "NT_AMD_HSA_CODE_OBJECT_VERSION (AMD HSA Code Object Version)"),
            (2, "NT_AMD_HSA_HSAIL (AMD HSA HSAIL Properties)"),
            (3, "NT_AMD_HSA_ISA_VERSION (AMD HSA ISA Version)"),
            (10, "NT_AMD_HSA_METADATA (AMD HSA Metadata)"),
            (11, "NT_AMD_HSA_ISA_NAME (AMD HSA ISA Name)"),
            (12, "NT_AMD_PAL_METADATA (AMD PAL Metadata)"),
        ],
        b"AMDGPU" => &[(32, "NT_AMDGPU_METADATA (AMDGPU Metadata)")],
        b"GNU" => &[(3, "NT_GNU_BUILD_ID (unique build ID bitstring)")],
        _ => &[(1, "NT_VERSION (version)"), (2, "NT_ARCH (architecture)")],
    };
    lookup(names, note.kind)
}

/// A title and the payload as text, if the payload is understood.
pub fn describe(note: &Note) -> Option<(&'static str, Vec<u8>)> {
    let data = note.data;
    let words: Vec<u32> = data.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    let text = match (note.owner, note.kind, &words[..]) {
        (b"GNU", 3, _) => {
            return Some(("Build ID", data.iter().flat_map(|byte| format!("{byte:02x}").into_bytes()).collect()));
        }
        (b"AMDGPU", 32, _) => metadata(data)?,
        (b"AMD", 1, [major, minor]) => format!("[Major: {major}, Minor: {minor}]").into_bytes(),
        (b"AMD", 2, [major, minor, _]) => {
            let (profile, model, rounding) = (data[8], data[9], data[10]);
            format!("[HSAIL Major: {major}, HSAIL Minor: {minor}, Profile: {profile}, Machine Model: {model}, Default Float Round: {rounding}]").into_bytes()
        }
        (b"AMD", 3, [_, major, minor, stepping, ..]) => {
            let mut names = data[16..].split(|&byte| byte == 0).map(String::from_utf8_lossy);
            let (vendor, architecture) = (names.next()?, names.next()?);
            format!(
                "[Vendor: {vendor}, Architecture: {architecture}, Major: {major}, Minor: {minor}, Stepping: {stepping}]"
            )
            .into_bytes()
        }
        (b"AMD", 10, _) => data.split_last()?.1.to_vec(),
        (b"AMD", 11, _) => data.to_vec(),
        (b"AMD", 12, _) => {
            words.as_chunks().0.iter().flat_map(|[key, value]| format!("[{key}: {value}]").into_bytes()).collect()
        }
        _ => return None,
    };
    let title = kind_name(note)?.split_once('(')?.1.trim_end_matches(')');
    Some((title, for_terminal(text.into()).into_owned()))
}

fn metadata(data: &[u8]) -> Option<Vec<u8>> {
    let mut value =
        Value::from_message_pack(data).ok().filter(|value| matches!(value, Value::Map(_) | Value::Array(_)))?;
    value.sort_keys();
    Some(value.to_yaml())
}
