//! Where a section's contents come from.

use crate::elf::consts::*;
use crate::elf::{Elf, Section};
use crate::write::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Source,
    /// Bytes that describe the code's addresses and cannot be updated.
    Frozen,
    Symbols,
    DynamicSymbols,
    Strings,
    DynamicStrings,
    SectionNames,
    Hash,
    GnuHash,
    Dynamic,
    DynamicRelocations,
    /// Those of the source section with the rest of its name.
    Relocations {
        explicit_addends: bool,
    },
    Group,
    /// lld's filler up to the end of the page that becomes read-only.
    PagePadding,
}

const ALLOC: u64 = SHF_ALLOC as u64;
const WRITABLE: u64 = (SHF_ALLOC | SHF_WRITE) as u64;

/// The generated sections: name, type, flags, alignment and entry size. A name that ends in a dot is a prefix.
const GENERATED: [(Role, &str, u32, u64, u64, u64); 13] = [
    (Role::Symbols, ".symtab", SHT_SYMTAB, 0, 8, 24),
    (Role::DynamicSymbols, ".dynsym", SHT_DYNSYM, ALLOC, 8, 24),
    (Role::Strings, ".strtab", SHT_STRTAB, 0, 1, 0),
    (Role::DynamicStrings, ".dynstr", SHT_STRTAB, ALLOC, 1, 0),
    (Role::SectionNames, ".shstrtab", SHT_STRTAB, 0, 1, 0),
    (Role::Hash, ".hash", SHT_HASH, ALLOC, 4, 4),
    (Role::GnuHash, ".gnu.hash", SHT_GNU_HASH, ALLOC, 8, 0),
    (Role::Dynamic, ".dynamic", SHT_DYNAMIC, WRITABLE, 8, 16),
    (Role::DynamicRelocations, ".rela.dyn", SHT_RELA, ALLOC, 8, 24),
    (Role::Group, ".group", SHT_GROUP, 0, 4, 4),
    (Role::PagePadding, ".relro_padding", SHT_NOBITS, WRITABLE, 1, 0),
    (Role::Relocations { explicit_addends: true }, ".rela.", SHT_RELA, SHF_INFO_LINK as u64, 8, 24),
    (Role::Relocations { explicit_addends: false }, ".rel.", SHT_REL, SHF_INFO_LINK as u64, 8, 16),
];

impl Role {
    /// The role that a name implies.
    pub fn of_name(name: &[u8]) -> Role {
        let fits =
            |own: &str| if own.ends_with('.') { name.starts_with(own.as_bytes()) } else { name == own.as_bytes() };
        GENERATED.iter().find(|row| fits(row.1)).map_or(Role::Source, |row| row.0)
    }

    /// A name that implies the role.
    pub fn name(self) -> &'static str {
        GENERATED.iter().find(|row| row.0 == self).map_or("source", |row| row.1)
    }

    /// The header of a section that the source does not supply.
    pub fn header(self) -> Row {
        let (_, _, kind, flags, align, entry_size) =
            GENERATED.into_iter().find(|row| row.0 == self).unwrap_or((self, "", SHT_PROGBITS, 0, 1, 0));
        Row { kind, flags, align, entry_size, ..Row::default() }
    }

    /// The role of a section in an existing file.
    pub fn of(elf: &Elf, section: &Section) -> Role {
        let sections = elf.sections();
        let is_first = || {
            sections.iter().find(|other| other.kind == section.kind).is_some_and(|first| first.index == section.index)
        };
        let is_linked_from =
            |kind| sections.iter().any(|other| other.kind == kind && other.link as usize == section.index);
        match section.kind {
            SHT_SYMTAB if is_first() => Role::Symbols,
            SHT_DYNSYM if is_first() => Role::DynamicSymbols,
            SHT_HASH => Role::Hash,
            SHT_GNU_HASH => Role::GnuHash,
            SHT_DYNAMIC => Role::Dynamic,
            SHT_GROUP => Role::Group,
            SHT_STRTAB if is_linked_from(SHT_SYMTAB) => Role::Strings,
            SHT_STRTAB if is_linked_from(SHT_DYNSYM) => Role::DynamicStrings,
            SHT_STRTAB if section.index == usize::from(elf.header().shstrndx) => Role::SectionNames,
            SHT_RELA if section.is_loaded() && !elf.is_relocatable() => Role::DynamicRelocations,
            SHT_RELA | SHT_REL => match sections.get(section.info as usize) {
                Some(target) if elf.is_relocatable() && holds_source(target) => {
                    Role::Relocations { explicit_addends: section.kind == SHT_RELA }
                }
                _ => Role::Frozen,
            },
            SHT_NOBITS if section.name == b".relro_padding" => Role::PagePadding,
            _ if holds_source(section) => Role::Source,
            _ => Role::Frozen,
        }
    }
}

fn holds_source(section: &Section) -> bool {
    let describes_code = [".debug", ".zdebug", ".eh_frame", ".stack_sizes", ".gdb_index", ".gnu_debuglink"];
    matches!(section.kind, SHT_PROGBITS | SHT_NOBITS | SHT_NOTE | SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY)
        && !describes_code.iter().any(|prefix| section.name.starts_with(prefix.as_bytes()))
}

/// Whether lifted source has this section's contents. A layout generates or holds those of every other.
pub fn comes_from_source(elf: &Elf, section: &Section) -> bool {
    section.index != 0 && Role::of(elf, section) == Role::Source
}
