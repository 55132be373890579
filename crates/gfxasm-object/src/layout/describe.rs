//! From a file, and the object that its lifted source assembles to, to the layout.

use gfxasm_support::Escaped;
use hashbrown::{HashMap, HashSet};

use super::build::{Build, Named, Stored, hash};
use super::place::{self, Chunk, Cursor, SEGMENT_ROW};
use super::symbols::Entry;
use super::{DynamicValue, Item, Key, Layout, LayoutError, Order, Role, strings};
use crate::elf::consts::*;
use crate::elf::{self, Names, Section, Symbol};
use crate::hash_tables::GnuHash;
use crate::write::{HEADER_SIZE, Object};
use crate::{CodeObject, relocation};

/// Every symbol of a file once, without the null ones, each with its rows in `.symtab` and `.dynsym`.
pub fn symbols_of<'a>(file: &CodeObject<'a>) -> Vec<(Symbol<'a>, Option<usize>, Option<usize>)> {
    let statics = file.static_symbols().iter().enumerate().skip(1);
    let mut all: Vec<_> = statics.map(|(row, symbol)| (*symbol, Some(row), None)).collect();
    let identity = |symbol: &Symbol<'a>| (symbol.name, symbol.value, symbol.shndx, symbol.binding);
    let mut known: HashMap<_, _> = all.iter().enumerate().map(|(index, entry)| (identity(&entry.0), index)).collect();
    for (row, symbol) in file.dynamic_symbols().iter().enumerate().skip(1) {
        match known.remove(&identity(symbol)) {
            Some(index) => all[index].2 = Some(row),
            None => all.push((*symbol, None, Some(row))),
        }
    }
    all
}

/// The rows in the file's two symbol tables of each of a build's entries.
type Rows = Vec<(Option<usize>, Option<usize>)>;

struct Describer<'a> {
    file: &'a CodeObject<'a>,
    object: &'a Object,
    /// The file's, without the null one, so that they line up with the layout's.
    sections: &'a [Section<'a>],
    layout: Layout,
}

impl Layout {
    /// The text of the layout under which `object` becomes `file`. That has been checked when this returns.
    ///
    /// `source_names` has, for each of [`symbols_of`] the file, its name in the source, if it is there. With `pinned`,
    /// the sections must keep their distances.
    pub fn text_for(
        file: &CodeObject,
        object: &Object,
        source_names: &[Option<&[u8]>],
        pinned: bool,
    ) -> Result<String, LayoutError> {
        // A section without contents can claim any offset, and the file would be built up to there.
        if let Some(section) = file.sections().iter().skip(1).find(|it| it.offset > file.bytes().len() as u64) {
            return Err(LayoutError(format!("section {} starts past the end of the file", section.index)));
        }
        let sections = file.sections().get(1..).unwrap_or_default();
        let mut describer = Describer { file, object, sections, layout: Layout::default() };
        describer.header();
        describer.sections()?;
        let rows = describer.symbols(source_names)?;
        describer.hash_tables();
        describer.symbol_orders(&rows)?;
        describer.segments();
        describer.dynamic();
        describer.string_orders(&rows)?;
        describer.offsets()?;
        describer.addresses(pinned)?;
        // Most files follow the rules to the last byte, and then need to be built only once.
        let has_bytes = describer.layout.sections.iter().any(|item| item.bytes.is_some());
        if !has_bytes
            && !describer.has_build_id()
            && let Ok(text) = describer.checked_text()
        {
            return Ok(text);
        }
        describer.remainder()?;
        describer.checked_text()
    }
}

impl Describer<'_> {
    fn build(&self) -> Result<Build<'_>, LayoutError> {
        Build::new(&self.layout, self.object, Stored::All)
    }

    fn checked_text(&self) -> Result<String, LayoutError> {
        let text = self.layout.to_string();
        let reread = Layout::parse(&text).map_err(|fault| LayoutError(fault.message))?;
        let is_identical = reread.write(self.object)?.bytes == self.file.bytes();
        is_identical.then_some(text).ok_or_else(|| LayoutError("its layout is not one that can be stated".to_owned()))
    }

    fn has_build_id(&self) -> bool {
        self.file.notes().flatten().any(|note| note.is_build_id())
    }

    fn header(&mut self) {
        let (header, item) = (self.file.header(), &mut self.layout.file);
        item.state(Key::Type, header.kind, ET_DYN);
        item.state(Key::OsAbi, header.os_abi, self.object.os_abi);
        item.state(Key::AbiVersion, header.abi_version, self.object.abi_version);
        item.state(Key::Flags, header.flags, self.object.flags);
        let home = self.file.section_at(header.entry).filter(|_| header.entry != 0);
        home.inspect(|home| item.set(Key::In, home.index as u64 - 1));
        item.state(Key::Entry, header.entry - home.map_or(0, |home| home.address), 0);
    }

    fn sections(&mut self) -> Result<(), LayoutError> {
        for section in self.sections {
            let (role, mut item) = (Role::of(self.file, section), Item::named(section.name));
            if role == Role::Frozen {
                item.set(Key::Frozen, true);
                item.bytes = Some(section.data.to_vec());
            } else if Role::of_name(section.name) != role {
                item.real_name = Some(role.name().into());
            }
            self.layout.sections.push(item);
        }
        let mut build = self.build()?;
        build.measure();
        let mut items = self.layout.sections.clone();
        for ((item, section), (index, part)) in items.iter_mut().zip(self.sections).zip(build.parts.iter().enumerate())
        {
            item.state(Key::Type, section.kind, part.row.kind);
            item.state(Key::Flags, section.flags, part.row.flags);
            item.state(Key::Align, section.align, part.row.align);
            item.state(Key::EntrySize, section.entry_size, part.row.entry_size);
            let in_range =
                |number: u32| u64::from(number).checked_sub(1).filter(|&index| index < self.sections.len() as u64);
            if let Some(link) = in_range(section.link).filter(|&link| Some(link as usize) != build.default_link(index))
            {
                item.set(Key::Link, link);
            }
            match (part.role, in_range(section.info)) {
                (Role::Relocations { .. }, Some(target)) if section.info != part.row.info => item.set(Key::In, target),
                (Role::Source | Role::Frozen | Role::DynamicRelocations, _) => item.state(Key::Info, section.info, 0),
                _ => {}
            }
        }
        self.layout.sections = items;
        Ok(())
    }

    fn symbols(&mut self, source_names: &[Option<&[u8]>]) -> Result<Rows, LayoutError> {
        let (is_linked, placed) = (!self.file.is_relocatable(), self.build()?.placed);
        let entries: Vec<_> =
            (0..self.object.symbols.len()).map(|index| Entry::of(self.object, index, &placed, is_linked)).collect();
        let by_name: HashMap<_, _> = entries.iter().enumerate().map(|(index, entry)| (entry.name, index)).collect();
        let own_symbols = entries.iter().enumerate().filter(|(_, entry)| entry.kind == STT_SECTION && entry.in_static);
        let mut by_section: HashMap<_, _> = own_symbols.map(|(index, entry)| (entry.section, index)).collect();
        let has_statics = self.layout.section_with(Role::Symbols).is_some();
        let (mut rows, mut rules): (Rows, _) = (vec![(None, None); entries.len()], Vec::new());
        for ((symbol, static_row, dynamic_row), source_name) in symbols_of(self.file).into_iter().zip(source_names) {
            let section = symbol.section.map(|index| index - 1);
            let is_plain_section = symbol.kind == STT_SECTION && symbol.name.is_empty();
            let own = if is_plain_section {
                by_section.remove(&section)
            } else {
                source_name.and_then(|name| by_name.get(name).copied())
            };
            let usual = own.map_or(Entry { name: symbol.name, ..Entry::UNDEFINED }, |index| entries[index]);
            let mut rule = Item::named(usual.name);
            let base = section.filter(|_| is_linked).map_or(0, |index| self.sections[index].address);
            if let Some(index) = own {
                rows[index] = (static_row, dynamic_row);
            } else {
                rows.push((static_row, dynamic_row));
                rule.set(Key::Added, true);
            }
            match section {
                Some(index) if section != usual.section => rule.set(Key::In, index as u64),
                Some(_) => {}
                None => rule.state(Key::Index, symbol.shndx, usual.index),
            }
            rule.real_name = (symbol.name != usual.name).then(|| symbol.name.to_vec());
            rule.state(Key::Value, symbol.value.wrapping_sub(base), usual.value);
            rule.state(Key::Size, symbol.size, usual.size);
            rule.state(Key::Type, symbol.kind, usual.kind);
            rule.state(Key::Binding, symbol.binding, usual.binding);
            rule.state(Key::Other, symbol.other, usual.other);
            rule.state(Key::Static, static_row.is_some() || !has_statics, usual.in_static);
            rule.state(Key::Dynamic, dynamic_row.is_some(), usual.in_dynamic);
            if (!rule.numbers.is_empty() || rule.real_name.is_some()) && (own.is_none() || !is_plain_section) {
                rules.push(rule);
            }
        }
        // The source may need names that the file never had, such as that of a kernel whose symbol was stripped.
        for (entry, _) in
            entries.iter().zip(&rows).filter(|(entry, rows)| **rows == (None, None) && !entry.name.is_empty())
        {
            let mut rule = Item::named(entry.name);
            rule.state(Key::Static, false, entry.in_static);
            rule.state(Key::Dynamic, false, entry.in_dynamic);
            rules.push(rule);
        }
        self.layout.symbols = rules;
        Ok(rows)
    }

    fn hash_tables(&mut self) {
        let dynamics = self.file.dynamic_symbols();
        for (item, section) in self.layout.sections.iter_mut().zip(self.sections) {
            let words = section.data.as_chunks().0.iter().take(4).map(|word| u32::from_le_bytes(*word));
            // A table with more buckets than it has words is damaged, and is kept as bytes.
            let fits = |count: u32| count as usize <= section.data.len() / 4;
            match (item.role(), &words.collect::<Vec<_>>()[..]) {
                (Role::Hash, &[buckets, ..]) if fits(buckets) => {
                    item.state(Key::Buckets, buckets, dynamics.len() as u32)
                }
                (Role::GnuHash, &[buckets, first, mask_words, shift]) if fits(buckets) && fits(mask_words) => {
                    let usual = GnuHash::for_count(dynamics.len().saturating_sub(first as usize));
                    item.state(Key::Buckets, buckets, usual.buckets);
                    item.state(Key::MaskWords, mask_words, usual.mask_words);
                    item.state(Key::Shift, shift, usual.shift);
                }
                _ => {}
            }
        }
    }

    fn symbol_orders(&mut self, rows: &Rows) -> Result<(), LayoutError> {
        let order_of = |list: &[usize], row: &dyn Fn(usize) -> Option<usize>| {
            let mut positions: Vec<_> = (0..list.len()).collect();
            positions.sort_by_key(|&position| row(list[position]).unwrap_or(usize::MAX));
            Order::new(positions, list.len())
        };
        if let Some(table) = self.layout.section_with(Role::Symbols) {
            self.layout.sections[table].order = order_of(&self.build()?.symbols.statics, &|index| rows[index].0);
        }
        let symbols = self.build()?.symbols;
        if !symbols.dynamics.is_sorted_by_key(|&index| rows[index].1) {
            let mut unsorted = symbols.exported;
            unsorted.sort_by_key(|&index| symbols.entries[index].binding != STB_LOCAL);
            if let Some(table) = self.layout.section_with(Role::DynamicSymbols) {
                self.layout.sections[table].order = order_of(&unsorted, &|index| rows[index].1);
            }
        }
        Ok(())
    }

    fn segments(&mut self) {
        for segment in self.file.segments() {
            let name = Names::SEGMENTS.name(segment.kind);
            let mut item = Item::named(name.unwrap_or("OTHER"));
            item.state(Key::Type, segment.kind, if name.is_some() { segment.kind } else { 0 });
            // An empty section that ends a segment still belongs to it, if it is of the same kind.
            let inside =
                |section: &&Section| segment.holds(section) && (section.is_loaded() || segment.kind != PT_LOAD);
            let members: Vec<_> = self.sections.iter().filter(inside).map(|section| section.index as u64 - 1).collect();
            let has_headers = segment.offset == 0 && segment.file_size > 0;
            item.state(Key::Headers, has_headers, false);
            if let (Some(&first), Some(&last)) = (members.first(), members.last()) {
                item.state(Key::First, first, if has_headers { 0 } else { u64::MAX });
                item.state(Key::Last, last, item.or(Key::First, u64::MAX));
            }
            if segment.kind == PT_LOAD {
                item.state(Key::Align, segment.align, place::PAGE);
            }
            self.layout.segments.push(item);
        }
    }

    fn dynamic_entries(&self) -> Vec<(u64, u64)> {
        self.layout.section_with(Role::Dynamic).map_or(Vec::new(), |table| elf::dynamic_entries(&self.sections[table]))
    }

    /// Lists the entries with their values. Those that follow from the file lose them once it has its addresses.
    fn dynamic(&mut self) {
        let strings = self.layout.section_with(Role::DynamicStrings).map_or(&[][..], |table| self.sections[table].data);
        let with_value = |(tag, value): (u64, u64)| {
            let text = u32::try_from(value)
                .ok()
                .filter(|_| elf::is_string_tag(tag))
                .and_then(|at| elf::string_at(strings, at));
            (tag, Some(text.map_or(DynamicValue::Number(value), |text| DynamicValue::Text(text.to_vec()))))
        };
        self.layout.dynamic = self.dynamic_entries().into_iter().map(with_value).collect();
    }

    fn string_orders(&mut self, rows: &Rows) -> Result<(), LayoutError> {
        let (build, tags) = (self.build()?, self.dynamic_entries());
        let offset = |(named, _)| match named {
            Named::Section(index) => Some(self.sections[index].name_offset),
            Named::Static(index) => Some(self.file.static_symbols()[rows[index].0?].name_offset),
            Named::Dynamic(index) => Some(self.file.dynamic_symbols()[rows[index].1?].name_offset),
            Named::Tag(index) => Some(tags[index].1 as u32),
        };
        let tables =
            [Role::Strings, Role::DynamicStrings, Role::SectionNames].map(|role| self.layout.section_with(role));
        let order = |table: usize| {
            strings::order_in(
                self.sections[table].data,
                &build.names_in(table).into_iter().map(offset).collect::<Vec<_>>(),
            )
        };
        for (table, order) in tables.into_iter().flatten().map(|table| (table, order(table))).collect::<Vec<_>>() {
            self.layout.sections[table].order = order;
        }
        let mut build = self.build()?;
        build.measure();
        let sizes: Vec<_> = build.parts.iter().map(|part| (part.role, part.data.len())).collect();
        for ((item, section), (role, size)) in self.layout.sections.iter_mut().zip(self.sections).zip(sizes) {
            if size != section.data.len() {
                if role == Role::Source && section.kind != SHT_NOTE {
                    let (name, wanted) = (Escaped(section.name), section.data.len());
                    return Err(LayoutError(format!("{name} assembles to {size} bytes, and has {wanted}")));
                }
                item.bytes = Some(section.data.to_vec());
            }
        }
        Ok(())
    }

    fn offsets(&mut self) -> Result<(), LayoutError> {
        let (header, needs) =
            (self.file.header(), self.build()?.parts.iter().map(|part| part.needed_align).collect::<Vec<_>>());
        let extent = |chunk: &Chunk| match *chunk {
            Chunk::SegmentTable if self.file.segments().is_empty() => (HEADER_SIZE, 0),
            Chunk::SegmentTable => (header.phoff, SEGMENT_ROW * self.file.segments().len() as u64),
            Chunk::Section(index) => (self.sections[index].offset, self.sections[index].data.len() as u64),
            Chunk::SectionTable => (header.shoff, 64 * self.file.sections().len() as u64),
        };
        let chunks = place::chunks(self.sections.len());
        let mut positions: Vec<_> = (0..chunks.len()).collect();
        positions.sort_by_key(|&position| (extent(&chunks[position]).0, extent(&chunks[position]).1 > 0));
        let mut end = HEADER_SIZE;
        for chunk in positions.iter().map(|&position| chunks[position]) {
            let (offset, size) = extent(&chunk);
            if offset < end && size > 0 {
                return Err(LayoutError(format!("parts of the file overlap at offset {offset:#x}")));
            }
            match chunk {
                Chunk::SegmentTable => {}
                Chunk::Section(index) => {
                    explain_offset(&mut self.layout.sections[index], end, offset.max(end), needs[index])
                }
                Chunk::SectionTable => explain_offset(&mut self.layout.file, end, offset.max(end), 8),
            }
            end = end.max(offset.saturating_add(size));
        }
        self.layout.file.order = Order::new(positions, chunks.len());
        Ok(())
    }

    fn addresses(&mut self, pinned: bool) -> Result<(), LayoutError> {
        let (mut build, mut layout, mut cursor) = (self.build()?, self.layout.clone(), Cursor::default());
        build.measure();
        build.assign_offsets()?;
        let is_pinned = |section: &Section| {
            pinned && section.is_loaded() && section.kind != SHT_NOTE && super::comes_from_source(self.file, section)
        };
        let origin = self.sections.iter().find(|section| is_pinned(section)).map_or(0, |section| section.address);
        for (index, (item, section)) in layout.sections.iter_mut().zip(self.sections).enumerate() {
            let usual = build.default_address(index, &cursor);
            match section.address.checked_sub(usual) {
                Some(0) => {}
                _ if section.is_loaded() && section.address == build.packed_address(index, &cursor) => {
                    item.set(Key::Packed, true)
                }
                Some(skip) if usual != 0 => item.set(Key::Skip, skip),
                _ => item.set(Key::Address, section.address),
            }
            build.parts[index].row.address = section.address;
            build.advance(index, &mut cursor);
            if section.kind == SHT_NOBITS {
                item.state(Key::Size, section.size, build.parts[index].row.size);
                cursor.end = section.address + section.size;
            }
            if is_pinned(section) {
                item.set(Key::Distance, section.address.wrapping_sub(origin));
            }
        }
        for (item, segment) in layout.segments.iter_mut().zip(self.file.segments()) {
            let usual = build.segment(item);
            item.state(Key::Flags, segment.flags, usual.flags);
            item.state(Key::Align, segment.align, usual.align);
            item.state(Key::Address, segment.physical_address, usual.physical_address);
            item.state(
                Key::ToPage,
                segment.memory_size > usual.memory_size
                    && segment.address.wrapping_add(segment.memory_size) % place::PAGE == 0,
                false,
            );
        }
        for (tag, value) in &mut layout.dynamic {
            value.take_if(|value| build.dynamic_value(*tag).map(DynamicValue::Number).as_ref() == Some(value));
        }
        self.layout = layout;
        Ok(())
    }

    /// Keeps what no rule explains as patches, which must never hide a difference in code or data.
    fn remainder(&mut self) -> Result<(), LayoutError> {
        let (wanted, built) = (self.file.bytes(), self.layout.write_unchanged(self.object)?);
        if built.len() > wanted.len() {
            return Err(LayoutError("the file has no section table".to_owned()));
        }
        let mut patches: Vec<(u64, Vec<u8>)> = Vec::new();
        let fields = if built == wanted { HashSet::new() } else { self.relocated_bytes() };
        for at in (0..if built == wanted { 0 } else { wanted.len() }).filter(|&at| built.get(at) != Some(&wanted[at])) {
            let holds = |section: &&Section| {
                (section.offset..section.offset + section.data.len() as u64).contains(&(at as u64))
            };
            let home = self
                .sections
                .iter()
                .find(holds)
                .filter(|section| section.kind != SHT_NOTE && !fields.contains(&(at as u64)));
            if let Some(section) = home.filter(|section| super::comes_from_source(self.file, section)) {
                let (name, offset) = (Escaped(section.name), at as u64 - section.offset);
                return Err(LayoutError(format!("{name} assembles to other bytes at offset {offset:#x}")));
            }
            match patches.last_mut() {
                Some((start, bytes)) if at <= *start as usize + bytes.len() + 8 => {
                    bytes.extend(&wanted[*start as usize + bytes.len()..=at])
                }
                _ => patches.push((at as u64, vec![wanted[at]])),
            }
        }
        let is_frozen = |item: &Item| item.is(Key::Frozen);
        let has_tables = self.layout.sections.iter().any(|item| item.bytes.is_some() && !is_frozen(item));
        let has_frozen = self.layout.sections.iter().any(is_frozen);
        let needs_file_hash = has_tables || !patches.is_empty() || self.has_build_id();
        if has_frozen || needs_file_hash {
            let mut build = Build::new(&self.layout, self.object, Stored::Frozen)?;
            let generated = build.finish()?;
            let hashes = [
                (Key::CodeHash, has_frozen.then(|| build.code_hash(&generated))),
                (Key::FileHash, needs_file_hash.then(|| hash(&generated))),
            ];
            self.layout.file.numbers.extend(hashes.into_iter().filter_map(|(key, value)| Some((key, value?))));
        }
        self.layout.patches = patches;
        Ok(())
    }

    /// The file offsets of the bytes that a later relocation overwrites, so that their values do not matter.
    fn relocated_bytes(&self) -> HashSet<u64> {
        let mut bytes = HashSet::new();
        for (section, entries) in
            self.file.sections().iter().zip(self.file.relocations_by_section().unwrap_or_default())
        {
            for (entry, _) in entries {
                let start = section.offset.saturating_add(entry.offset);
                bytes.extend((start..).take(relocation::size(entry.kind).unwrap_or(0)));
            }
        }
        bytes
    }
}

/// States why something starts at `offset` when what is before it ends at `end`: an alignment, or else a gap.
fn explain_offset(item: &mut Item, end: u64, offset: u64, align: u64) {
    let align = align.max(1);
    let explains = |align: &u64| end.checked_next_multiple_of(*align) == Some(offset);
    if explains(&align) {
        return;
    }
    if let Some(wider) = [8, 16, 256, place::PAGE, 1 << 16].into_iter().filter(|&wider| wider > align).find(explains) {
        return item.set(Key::FileAlign, wider);
    }
    item.state(Key::FileAlign, if offset.is_multiple_of(align) { align } else { 1 }, align);
    item.state(Key::Gap, offset - end, 0);
}
