//! A bundle that a host object holds as one section for each entry, as clang makes it for `-fgpu-rdc`.

use std::borrow::Cow;

use super::bundle;
use crate::elf::Elf;

/// Where an ELF header has the offset of the section table.
const TABLE_FIELD: usize = 0x28;
const HEADER_SIZE: usize = 64;

/// An entry's ID and bytes.
pub type Entry<'a> = (&'a [u8], Cow<'a, [u8]>);

/// Empty if the file is no such object. The host's entry is the object itself, with those sections made inactive.
pub fn entries(file: &[u8]) -> Vec<Entry<'_>> {
    let Some((elf, table)) = Elf::parse(file).ok().zip(super::u64_at(file, TABLE_FIELD)) else { return Vec::new() };
    let own = || elf.sections().iter().filter_map(|section| Some((section.name.strip_prefix(bundle::MAGIC)?, section)));
    let host = || {
        let mut host = file.to_vec();
        own().for_each(|(_, section)| host[table as usize + HEADER_SIZE * section.index..][..HEADER_SIZE].fill(0));
        host
    };
    let mut has_host = false;
    let entry = |(id, section): (_, &crate::elf::Section<'_>)| {
        let is_host = section.data == [0] && !std::mem::replace(&mut has_host, true);
        let start = section.offset as usize;
        (
            id,
            if is_host {
                host().into()
            } else {
                file.get(start..start + section.data.len()).unwrap_or_default().into()
            },
        )
    };
    own().map(entry).collect()
}
