//! The symbol tables, and the hash tables over them.

use hashbrown::HashMap;

use super::{Item, Key, Layout, Role};
use crate::elf::consts::*;
use crate::hash_tables::{GnuHash, hash_table};
use crate::write::{Home, Object, SHN_AMDGPU_LDS};

/// A symbol as the file will have it.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub name: &'a [u8],
    /// The layout's section that `value` counts from.
    pub section: Option<usize>,
    /// `st_shndx` where there is no section.
    pub index: u16,
    pub value: u64,
    pub size: u64,
    pub kind: u8,
    pub binding: u8,
    pub other: u8,
    pub in_static: bool,
    pub in_dynamic: bool,
}

impl<'a> Entry<'a> {
    pub const UNDEFINED: Entry<'static> = Entry {
        name: b"",
        section: None,
        index: SHN_UNDEF,
        value: 0,
        size: 0,
        kind: STT_NOTYPE,
        binding: STB_LOCAL,
        other: 0,
        in_static: true,
        in_dynamic: false,
    };

    /// What a linker makes of the object's symbol. `placed` gives the layout's section for each of the object's.
    pub fn of(object: &'a Object, index: usize, placed: &[Option<usize>], is_linked: bool) -> Entry<'a> {
        let symbol = &object.symbols[index];
        let (section, index) = match symbol.home {
            Home::Section(section) => (placed[section], SHN_UNDEF),
            Home::Undefined | Home::Group(_) => (None, SHN_UNDEF),
            Home::Absolute => (None, SHN_ABS),
            Home::Common => (None, SHN_COMMON),
            Home::Lds => (None, SHN_AMDGPU_LDS),
        };
        let is_hidden = matches!(symbol.other & 3, STV_HIDDEN | STV_INTERNAL);
        let binding = if is_linked && is_hidden { STB_LOCAL } else { symbol.binding };
        let is_homeless = matches!(symbol.home, Home::Section(_)) && section.is_none();
        let in_static = !(is_homeless || (is_linked && symbol.kind == STT_SECTION));
        let (value, size, kind, other) = (symbol.value, symbol.size, symbol.kind, symbol.other);
        let in_dynamic = is_linked && in_static && binding != STB_LOCAL;
        Entry { name: &symbol.name, section, index, value, size, kind, binding, other, in_static, in_dynamic }
    }

    fn with(self, rule: &'a Item) -> Entry<'a> {
        Entry {
            name: rule.real_name.as_deref().unwrap_or(self.name),
            section: rule.get(Key::In).map(|section| section as usize).or(self.section),
            index: rule.or(Key::Index, self.index),
            value: rule.or(Key::Value, self.value),
            size: rule.or(Key::Size, self.size),
            kind: rule.or(Key::Type, self.kind),
            binding: rule.or(Key::Binding, self.binding),
            other: rule.or(Key::Other, self.other),
            in_static: rule.or(Key::Static, u8::from(self.in_static)) == 1,
            in_dynamic: rule.or(Key::Dynamic, u8::from(self.in_dynamic)) == 1,
        }
    }

    pub fn is_undefined(&self) -> bool {
        self.section.is_none() && self.index == SHN_UNDEF
    }
}

/// The symbols of a file. The lists hold indices into `entries`, which starts with the object's symbols.
pub struct Tables<'a> {
    pub entries: Vec<Entry<'a>>,
    pub statics: Vec<usize>,
    /// The dynamic symbols before `.gnu.hash` has sorted them, which is the order of their names.
    pub exported: Vec<usize>,
    pub dynamics: Vec<usize>,
}

impl<'a> Tables<'a> {
    pub fn new(layout: &'a Layout, object: &'a Object, placed: &[Option<usize>], is_kept: &[bool]) -> Tables<'a> {
        let (added, changed): (Vec<_>, Vec<_>) = layout.symbols.iter().partition(|rule| rule.is(Key::Added));
        let rules: HashMap<&[u8], &Item> = changed.into_iter().map(|rule| (&rule.name[..], rule)).collect();
        let own = (0..object.symbols.len()).map(|index| Entry::of(object, index, placed, !layout.is_relocatable()));
        let mut entries: Vec<_> =
            own.map(|entry| rules.get(entry.name).map_or(entry, |rule| entry.with(rule))).collect();
        entries.extend(added.into_iter().map(|rule| Entry { name: &rule.name, ..Entry::UNDEFINED }.with(rule)));

        let table = |role| layout.section_with(role).map(|section| &layout.sections[section]);
        let arrange = |role, mut list: Vec<usize>| {
            list.retain(|&index| entries[index].section.is_none_or(|section| is_kept[section]));
            list.sort_by_key(|&index| entries[index].binding != STB_LOCAL);
            list = table(role).map_or(list.clone(), |table| table.order.apply(&list));
            list.sort_by_key(|&index| entries[index].binding != STB_LOCAL);
            list
        };
        let statics = arrange(Role::Symbols, (0..entries.len()).filter(|&index| entries[index].in_static).collect());
        let only_dynamic = (0..entries.len()).filter(|&index| !entries[index].in_static);
        let exported: Vec<_> =
            statics.iter().copied().chain(only_dynamic).filter(|&index| entries[index].in_dynamic).collect();
        let mut dynamics = arrange(Role::DynamicSymbols, exported.clone());
        if let Some(table) = table(Role::GnuHash) {
            let buckets =
                gnu_shape(table, dynamics.iter().filter(|&&index| is_hashed(&entries[index])).count()).buckets;
            dynamics.sort_by_cached_key(|&index| {
                is_hashed(&entries[index]).then(|| gnu_hash(entries[index].name) % buckets)
            });
        }
        Tables { entries, statics, exported, dynamics }
    }

    /// For each entry, its row in a table, or 0.
    pub fn rows(&self, list: &[usize]) -> Vec<u32> {
        let mut rows = vec![0; self.entries.len()];
        list.iter().zip(1..).for_each(|(&index, row)| rows[index] = row);
        rows
    }

    pub fn first_global(&self, list: &[usize]) -> u32 {
        1 + list.iter().take_while(|&&index| self.entries[index].binding == STB_LOCAL).count() as u32
    }

    fn dynamic_names(&self) -> Vec<&'a [u8]> {
        self.dynamics.iter().map(|&index| self.entries[index].name).collect()
    }

    pub fn hash_table(&self, table: &Item) -> Vec<u8> {
        hash_table(&self.dynamic_names(), table.or(Key::Buckets, self.dynamics.len() + 1))
    }

    pub fn gnu_hash_table(&self, table: &Item) -> Vec<u8> {
        let hashed = self.dynamics.iter().filter(|&&index| is_hashed(&self.entries[index])).count();
        gnu_shape(table, hashed).table(&self.dynamic_names(), self.dynamics.len() - hashed)
    }
}

fn is_hashed(entry: &Entry) -> bool {
    !entry.is_undefined() && entry.binding != STB_LOCAL
}

/// What the layout states, or else what lld chooses for this many symbols.
fn gnu_shape(table: &Item, count: usize) -> GnuHash {
    let usual = GnuHash::for_count(count);
    GnuHash {
        buckets: table.or(Key::Buckets, usual.buckets).max(1),
        mask_words: table.or(Key::MaskWords, usual.mask_words).max(1),
        shift: table.or(Key::Shift, usual.shift),
    }
}
