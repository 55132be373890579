//! From an object and a layout to the file.

use std::borrow::Cow;

use gfxasm_isa::Processor;
use gfxasm_support::Escaped;
use hashbrown::HashMap;
use md5::{Digest, Md5};

use super::symbols::Tables;
use super::{DynamicValue, Item, Key, Layout, LayoutError, Role, Written, strings};
use crate::elf;
use crate::elf::consts::*;
use crate::write::{FileHeader, Group, Object, Row, Section, put};

/// One of the layout's sections, on its way into the file.
pub struct Part<'a> {
    pub item: &'a Item,
    pub role: Role,
    pub source: Option<&'a Section>,
    /// Its index in the section table, or 0 if it is left out.
    pub number: u32,
    pub row: Row,
    /// The alignment that its contents need, whatever its header says.
    pub needed_align: u64,
    pub data: Cow<'a, [u8]>,
}

/// Something that has a name in a string table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Named {
    Section(usize),
    Static(usize),
    Dynamic(usize),
    Tag(usize),
}

/// Which of the layout's stored bytes go into the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stored {
    None,
    Frozen,
    All,
}

pub struct Build<'a> {
    pub layout: &'a Layout,
    pub object: &'a Object,
    pub parts: Vec<Part<'a>>,
    /// The layout's section for each of the object's.
    pub placed: Vec<Option<usize>>,
    pub symbols: Tables<'a>,
    pub static_rows: Vec<u32>,
    pub dynamic_rows: Vec<u32>,
    pub segment_table: u64,
    pub section_table: u64,
    stored: Stored,
    /// The first section of each role.
    firsts: HashMap<Role, usize>,
}

impl Layout {
    /// The file for an object that was assembled from this layout's source.
    pub fn write(&self, object: &Object) -> Result<Written, LayoutError> {
        self.check_processor(object)?;
        let mut build = Build::new(self, object, Stored::Frozen)?;
        let (mut bytes, mut dropped) = (build.finish()?, Vec::new());
        if self.file.get(Key::FileHash).is_some_and(|stated| stated == hash(&bytes)) {
            return Ok(Written { bytes: self.write_unchanged(object)?, dropped });
        }
        let frozen = self.sections.iter().filter(|section| section.is(Key::Frozen));
        if frozen.clone().next().is_some() && self.file.get(Key::CodeHash) != Some(build.code_hash(&bytes)) {
            dropped.extend(frozen.map(|section| section.name.clone()));
            build = Build::new(self, object, Stored::None)?;
            bytes = build.finish()?;
        }
        build.check_distances()?;
        build.check_relocated_symbols()?;
        if self.file.get(Key::FileHash).is_some() {
            build.renew_build_id(&mut bytes);
        }
        Ok(Written { bytes, dropped })
    }

    /// Stated flags would keep the old processor in the header of a source that was ported.
    fn check_processor(&self, object: &Object) -> Result<(), LayoutError> {
        let [stated, own] = [self.file.or(Key::Flags, object.flags), object.flags].map(|flags| flags as u8);
        match Processor::from_elf_machine(stated).filter(|_| stated != own) {
            Some(processor) => Err(LayoutError(format!(
                "the layout's flags name {processor}, and the source another processor; delete flags= from the `file` line"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn write_unchanged(&self, object: &Object) -> Result<Vec<u8>, LayoutError> {
        let mut bytes = Build::new(self, object, Stored::All)?.finish()?;
        for (offset, patch) in &self.patches {
            let Some(start) = usize::try_from(*offset).ok().filter(|&start| start <= bytes.len()) else {
                return Err(LayoutError(format!("the patch at {offset:#x} is past the end of the file")));
            };
            bytes.splice(start..bytes.len().min(start + patch.len()), patch.iter().copied());
        }
        Ok(bytes)
    }
}

pub fn hash(bytes: &[u8]) -> u64 {
    first_word(&Md5::digest(bytes))
}

fn first_word(digest: &[u8]) -> u64 {
    digest[..8].iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl<'a> Build<'a> {
    /// Pairs the layout's sections with the object's: the first of a name with the first, and so on.
    pub fn new(layout: &'a Layout, object: &'a Object, stored: Stored) -> Result<Build<'a>, LayoutError> {
        let mut unclaimed: HashMap<&[u8], Vec<usize>> = HashMap::new();
        object
            .sections
            .iter()
            .enumerate()
            .rev()
            .for_each(|(index, section)| unclaimed.entry(&section.name).or_default().push(index));
        let (mut parts, mut placed, mut count) = (Vec::new(), vec![None; object.sections.len()], 0);
        for item in &layout.sections {
            let role = item.role();
            let claimed = (role == Role::Source).then(|| unclaimed.get_mut(&item.name[..])?.pop()).flatten();
            claimed.inspect(|&index| placed[index] = Some(parts.len()));
            let source = claimed.map(|index| &object.sections[index]);
            let usual = source.map_or(role.header(), |source| {
                let Section { kind, flags, align, entry_size, reserved: size, .. } = *source;
                Row { kind, flags, align, entry_size, size, ..Row::default() }
            });
            let is_kept =
                if role == Role::Frozen { stored != Stored::None } else { role != Role::Source || source.is_some() };
            count += u32::from(is_kept);
            let row = Row {
                kind: item.or(Key::Type, usual.kind),
                flags: item.or(Key::Flags, usual.flags),
                align: item.or(Key::Align, usual.align),
                entry_size: item.or(Key::EntrySize, usual.entry_size),
                size: item.or(Key::Size, usual.size),
                ..usual
            };
            let data = source.map(|source| &source.data[..]).or(item.bytes.as_deref().filter(|_| role == Role::Frozen));
            let (number, needed_align) = (if is_kept { count } else { 0 }, usual.align.max(row.align));
            parts.push(Part { item, role, source, number, row, needed_align, data: data.unwrap_or_default().into() });
        }
        if count >= SHN_LORESERVE.into() || layout.segments.len() >= usize::from(PN_XNUM) {
            return Err(LayoutError(format!("a layout has room for {} sections or segments", SHN_LORESERVE - 1)));
        }
        if let Some((stray, _)) =
            object.sections.iter().zip(&placed).find(|(section, place)| place.is_none() && section.size() > 0)
        {
            let name = Escaped(&stray.name);
            return Err(LayoutError(format!(
                "the layout has no section {name}: add a line for it, or delete the .gfxasm_layout block"
            )));
        }
        let symbols =
            Tables::new(layout, object, &placed, &parts.iter().map(|part| part.number != 0).collect::<Vec<_>>());
        let (static_rows, dynamic_rows) = (symbols.rows(&symbols.statics), symbols.rows(&symbols.dynamics));
        let firsts = parts.iter().enumerate().rev().map(|(index, part)| (part.role, index)).collect();
        Ok(Build {
            firsts,
            layout,
            object,
            parts,
            placed,
            symbols,
            static_rows,
            dynamic_rows,
            segment_table: 0,
            section_table: 0,
            stored,
        })
    }

    pub fn first_with(&self, role: Role) -> Option<usize> {
        self.firsts.get(&role).copied()
    }

    pub fn section_count(&self) -> u64 {
        1 + self.parts.iter().filter(|part| part.number != 0).count() as u64
    }

    /// The string table that has the names of this kind. `.strtab` stands in for the others.
    pub fn table_for(&self, named: Named) -> Option<usize> {
        let own = match named {
            Named::Section(_) => Role::SectionNames,
            Named::Static(_) => Role::Strings,
            Named::Dynamic(_) | Named::Tag(_) => Role::DynamicStrings,
        };
        self.first_with(own).or_else(|| self.first_with(Role::Strings))
    }

    /// What a string table names, in the default order.
    pub fn names_in(&self, table: usize) -> Vec<(Named, &'a [u8])> {
        let mut names = Vec::new();
        let has = |named, role| self.table_for(named) == Some(table) && self.first_with(role).is_some();
        if self.table_for(Named::Section(0)) == Some(table) {
            let kept = self.parts.iter().enumerate().filter(|(_, part)| part.number != 0);
            names.extend(kept.map(|(index, part)| (Named::Section(index), &part.item.name[..])));
        }
        if has(Named::Static(0), Role::Symbols) {
            names.extend(
                self.symbols.statics.iter().map(|&index| (Named::Static(index), self.symbols.entries[index].name)),
            );
        }
        if has(Named::Dynamic(0), Role::DynamicSymbols) {
            names.extend(
                self.symbols.exported.iter().map(|&index| (Named::Dynamic(index), self.symbols.entries[index].name)),
            );
            for (index, (_, value)) in self.layout.dynamic.iter().enumerate() {
                if let Some(DynamicValue::Text(text)) = value {
                    names.push((Named::Tag(index), text));
                }
            }
        }
        names.retain(|(_, name)| !name.is_empty());
        names
    }

    /// For a relocation table, the section that it is for: the last before it with the rest of its name, or else the first.
    fn relocated_by(&self, table: usize) -> Option<usize> {
        let item = self.parts[table].item;
        let name = item.name.strip_prefix(b".rela").or(item.name.strip_prefix(b".rel")).unwrap_or_default();
        let by_name =
            || (0..table).rev().chain(table..self.parts.len()).find(|&index| self.parts[index].item.name == name);
        item.get(Key::In).map(|index| index as usize).or_else(by_name)
    }

    /// The section that a table's `sh_link` names if its line says nothing.
    pub fn default_link(&self, index: usize) -> Option<usize> {
        match self.parts[index].role {
            Role::Symbols => self.table_for(Named::Static(0)),
            Role::DynamicSymbols | Role::Dynamic => self.table_for(Named::Dynamic(0)),
            Role::Hash | Role::GnuHash | Role::DynamicRelocations => self.first_with(Role::DynamicSymbols),
            Role::Relocations { .. } | Role::Group => self.first_with(Role::Symbols),
            _ => self.parts[index].source.and_then(|source| self.placed[source.link?]),
        }
    }

    /// The value of a dynamic entry that follows from the file.
    pub fn dynamic_value(&self, tag: u64) -> Option<u64> {
        let with_kind =
            |kind| self.parts.iter().find(|part| part.number != 0 && part.row.kind == kind && part.is_loaded());
        let strings = || self.table_for(Named::Dynamic(0)).map(|index| &self.parts[index]);
        Some(match u32::try_from(tag).ok()? {
            DT_NULL => 0,
            DT_SYMENT | DT_RELAENT => 24,
            DT_STRTAB => strings()?.row.address,
            DT_STRSZ => strings()?.row.size,
            DT_RELACOUNT => self.dynamic_relocations().1,
            DT_RELASZ => with_kind(SHT_RELA)?.row.size,
            DT_INIT_ARRAYSZ => with_kind(SHT_INIT_ARRAY)?.row.size,
            DT_FINI_ARRAYSZ => with_kind(SHT_FINI_ARRAY)?.row.size,
            tag => {
                let tags =
                    [DT_SYMTAB, DT_HASH, DT_GNU_HASH, DT_RELA, DT_INIT_ARRAY, DT_FINI_ARRAY, DT_VERSYM, DT_VERDEF];
                let kinds = [
                    SHT_DYNSYM,
                    SHT_HASH,
                    SHT_GNU_HASH,
                    SHT_RELA,
                    SHT_INIT_ARRAY,
                    SHT_FINI_ARRAY,
                    SHT_GNU_VERSYM,
                    SHT_GNU_VERDEF,
                ];
                with_kind(kinds[tags.iter().position(|&own| own == tag)?])?.row.address
            }
        })
    }

    /// Builds the string tables, and gives each name's offset.
    fn make_strings(&mut self) -> HashMap<Named, u32> {
        let mut offsets = HashMap::new();
        for index in 0..self.parts.len() {
            if matches!(self.parts[index].role, Role::Strings | Role::DynamicStrings | Role::SectionNames) {
                let (owners, names): (Vec<_>, Vec<_>) = self.names_in(index).into_iter().unzip();
                let (table, places) = strings::build(&names, &self.parts[index].item.order);
                offsets.extend(owners.into_iter().zip(places));
                self.parts[index].data = table.into();
            }
        }
        offsets
    }

    /// Generates the other tables and every header's links. Their sizes do not depend on addresses.
    fn make_tables(&mut self, names: &HashMap<Named, u32>) {
        let offsets = |named: fn(usize) -> Named| -> Vec<u32> {
            (0..self.symbols.entries.len()).map(|index| names.get(&named(index)).copied().unwrap_or(0)).collect()
        };
        let (static_names, dynamic_names) = (offsets(Named::Static), offsets(Named::Dynamic));
        let mut groups = self.groups().into_iter();
        for index in 0..self.parts.len() {
            let (item, symbols) = (self.parts[index].item, &self.symbols);
            let (data, info) = match self.parts[index].role {
                Role::Symbols => {
                    (Some(self.symbol_table(&symbols.statics, &static_names)), symbols.first_global(&symbols.statics))
                }
                Role::DynamicSymbols => (
                    Some(self.symbol_table(&symbols.dynamics, &dynamic_names)),
                    symbols.first_global(&symbols.dynamics),
                ),
                Role::Hash => (Some(symbols.hash_table(item)), 0),
                Role::GnuHash => (Some(symbols.gnu_hash_table(item)), 0),
                Role::DynamicRelocations => (Some(self.dynamic_relocations().0), 0),
                Role::Dynamic => (Some(self.dynamic_table(names)), 0),
                Role::Relocations { explicit_addends } => self.relocated_by(index).map_or((None, 0), |section| {
                    (Some(self.relocation_table(section, explicit_addends)), self.parts[section].number)
                }),
                Role::Group => groups
                    .next()
                    .map_or((None, 0), |(group, members)| (Some(members), self.static_rows[group.signature])),
                _ => (None, 0),
            };
            let link = item.get(Key::Link).map(|link| link as usize).or(self.default_link(index));
            let link = link.map_or(0, |link| self.parts[link].number);
            let part = &mut self.parts[index];
            match (&item.bytes, data) {
                (Some(bytes), _) if self.stored == Stored::All => part.data = bytes.into(),
                (_, Some(data)) => part.data = data.into(),
                _ => {}
            }
            let size = if part.row.kind == SHT_NOBITS { part.row.size } else { part.data.len() as u64 };
            let name = names.get(&Named::Section(index)).copied().unwrap_or(0);
            part.row = Row { name, link, info: item.or(Key::Info, info), size, ..part.row };
        }
    }

    /// Each group with the contents of its section, in the order of their first members.
    fn groups(&self) -> Vec<(Group, Vec<u8>)> {
        let (mut groups, mut positions) = (Vec::new(), HashMap::new());
        for (index, part) in self.parts.iter().enumerate() {
            let member =
                if matches!(part.role, Role::Relocations { .. }) { self.relocated_by(index) } else { Some(index) };
            let Some(group) = member.and_then(|member| self.parts[member].source?.group) else { continue };
            let position = *positions.entry(group).or_insert_with(|| {
                groups.push((group, u32::from(group.comdat).to_le_bytes().to_vec()));
                groups.len() - 1
            });
            put!(groups[position].1, part.number);
        }
        groups
    }

    fn dynamic_table(&self, names: &HashMap<Named, u32>) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (index, (tag, value)) in self.layout.dynamic.iter().enumerate() {
            let value = match value {
                Some(DynamicValue::Number(number)) => Some(*number),
                Some(DynamicValue::Text(_)) => Some(names.get(&Named::Tag(index)).map_or(0, |&offset| offset.into())),
                None => self.dynamic_value(*tag),
            };
            value.inspect(|value| put!(bytes, tag, value));
        }
        bytes
    }

    /// Gives the tables their contents and sizes, as far as they can be known without addresses.
    pub fn measure(&mut self) -> HashMap<Named, u32> {
        let names = self.make_strings();
        self.make_tables(&names);
        names
    }

    fn check_relocation_tables(&self) -> Result<(), LayoutError> {
        let tables = (0..self.parts.len()).filter(|&index| matches!(self.parts[index].role, Role::Relocations { .. }));
        let covered: std::collections::HashSet<_> = tables.filter_map(|table| self.relocated_by(table)).collect();
        let needs_table =
            |index: &usize| self.parts[*index].source.is_some_and(|source| !source.relocations.is_empty());
        (0..self.parts.len()).filter(needs_table).find(|index| !covered.contains(index)).map_or(Ok(()), |index| {
            let name = Escaped(&self.parts[index].item.name);
            Err(LayoutError(format!("{name} has relocations: add the line `section .rela{name}` to the layout")))
        })
    }

    /// The whole file.
    pub fn finish(&mut self) -> Result<Vec<u8>, LayoutError> {
        let names = self.measure();
        let mut file = Vec::new();
        gfxasm_support::memory::grow_to(&mut file, self.assign_offsets()?).map_err(LayoutError)?;
        self.assign_addresses()?;
        self.make_tables(&names);

        let mut copy = |offset: u64, bytes: &[u8]| file[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        let (mut section_rows, mut segment_rows, mut header) = (vec![0; 64], Vec::new(), Vec::new());
        for part in self.parts.iter().filter(|part| part.number != 0) {
            copy(part.row.offset, &part.data[..part.file_size() as usize]);
            part.row.put(&mut section_rows);
        }
        for segment in self.kept_segments().map(|item| self.segment(item)) {
            put!(segment_rows, segment.kind, segment.flags, segment.offset, segment.address, segment.physical_address);
            put!(segment_rows, segment.file_size, segment.memory_size, segment.align);
        }
        let (item, object) = (&self.layout.file, self.object);
        let entry_base = item.get(Key::In).map_or(0, |section| self.parts[section as usize].row.address);
        let (os_abi, abi_version) = (item.or(Key::OsAbi, object.os_abi), item.or(Key::AbiVersion, object.abi_version));
        FileHeader {
            kind: item.or(Key::Type, ET_DYN),
            entry: entry_base.wrapping_add(item.or(Key::Entry, 0)),
            segments: self.kept_segments().count() as u16,
            section_table: self.section_table,
            sections: self.section_count() as u16,
            names: self.table_for(Named::Section(0)).map_or(0, |table| self.parts[table].number as u16),
        }
        .put(
            &Object { os_abi, abi_version, flags: item.or(Key::Flags, object.flags), ..Object::default() },
            &mut header,
        );
        if !segment_rows.is_empty() {
            header[32..40].copy_from_slice(&self.segment_table.to_le_bytes());
        }
        copy(0, &header);
        copy(self.segment_table, &segment_rows);
        copy(self.section_table, &section_rows);
        if self.layout.is_relocatable() {
            self.check_relocation_tables()?
        } else {
            self.apply_relocations(&mut file)?
        }
        Ok(file)
    }

    /// A digest of everything that the frozen sections describe.
    pub fn code_hash(&self, file: &[u8]) -> u64 {
        let mut digest = Md5::new();
        for part in
            self.parts.iter().filter(|part| part.source.is_some() && part.is_loaded() && part.row.kind != SHT_NOTE)
        {
            digest.update([part.row.address.to_le_bytes(), part.row.size.to_le_bytes()].as_flattened());
            if part.row.flags & u64::from(SHF_EXECINSTR) != 0 {
                digest.update(&file[part.row.offset as usize..][..part.file_size() as usize]);
            }
        }
        // A section that links to a symbol table refers to symbols by their rows.
        if self.parts.iter().any(|part| part.role == Role::Frozen && part.row.link != 0) {
            for entry in
                self.symbols.statics.iter().chain(&self.symbols.dynamics).map(|&index| &self.symbols.entries[index])
            {
                digest.update([entry.name, b"\0", &entry.value.to_le_bytes()].concat());
            }
        }
        first_word(&digest.finalize())
    }

    /// Tools cache by build ID, so a changed file must not keep the old one.
    fn renew_build_id(&self, file: &mut [u8]) {
        let digest = Md5::digest(&*file);
        for part in self.parts.iter().filter(|part| part.row.kind == SHT_NOTE && part.number != 0) {
            for note in elf::notes(&part.data, 4).flatten().filter(elf::Note::is_build_id) {
                let id = &mut file[part.row.offset as usize + note.offset + 16..][..note.data.len()];
                id.iter_mut().zip(digest.iter().cycle()).for_each(|(byte, new)| *byte = *new);
            }
        }
    }
}
