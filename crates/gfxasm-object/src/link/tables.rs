//! The sections that the linker makes up: symbols, their hash tables, and what the loader reads.

use super::resolve::Reference;
use super::sections::Output;
use super::{BuildId, Link};
use crate::elf::consts::*;
use crate::hash_tables::{GnuHash, hash_table};
use crate::relocation::{ABS64, RELATIVE64};
use crate::write::{Home, Row, add_name, put};

const LOADED: u64 = SHF_ALLOC as u64;
const WRITABLE: u64 = (SHF_ALLOC | SHF_WRITE) as u64;

/// Name, type, flags, alignment, entry size and linked section, in the order in which they stand among their like.
const MADE: [(&str, u32, u64, u64, u64, &str); 12] = [
    (".note.gnu.build-id", SHT_NOTE, LOADED, 4, 0, ""),
    (".dynsym", SHT_DYNSYM, LOADED, 8, 24, ".dynstr"),
    (".gnu.hash", SHT_GNU_HASH, LOADED, 8, 0, ".dynsym"),
    (".hash", SHT_HASH, LOADED, 4, 4, ".dynsym"),
    (".dynamic", SHT_DYNAMIC, WRITABLE, 8, 16, ".dynstr"),
    (".dynstr", SHT_STRTAB, LOADED, 1, 0, ""),
    (".rela.dyn", SHT_RELA, LOADED, 8, 24, ".dynsym"),
    (".got", SHT_PROGBITS, WRITABLE, 8, 0, ""),
    (".relro_padding", SHT_NOBITS, WRITABLE, 1, 0, ""),
    (".symtab", SHT_SYMTAB, 0, 8, 24, ".strtab"),
    (".shstrtab", SHT_STRTAB, 0, 1, 0, ""),
    (".strtab", SHT_STRTAB, 0, 1, 0, ""),
];

/// The rows of a symbol table, each with its name's offset. `None` is `_DYNAMIC`.
struct SymbolList {
    rows: Vec<(Option<Reference>, u32)>,
    names: Vec<u8>,
}

/// Which symbols each table has. It does not depend on addresses.
pub(super) struct Tables {
    exported: SymbolList,
    all: SymbolList,
    soname: Option<u32>,
    hashes: [Vec<u8>; 2],
}

impl Link<'_> {
    pub fn add_tables(&mut self) {
        for (name, kind, flags, align, entry_size, _) in MADE {
            let is_needed = match name {
                ".note.gnu.build-id" => self.options.build_id.is_some(),
                ".rela.dyn" => !self.loader_relocations().is_empty(),
                ".got" => !self.dynamic.table.is_empty(),
                ".symtab" | ".strtab" => !self.options.strips_symbols,
                _ => true,
            };
            if is_needed {
                self.outputs.push(Output {
                    name: name.into(),
                    row: Row { kind, flags, align, entry_size, ..Row::default() },
                    data: Vec::new(),
                    padding_left: 0,
                });
            }
        }
    }

    /// A section that the linker made, even if an input has one of the same name.
    pub fn made(&self, name: &str) -> Option<usize> {
        self.outputs.iter().rposition(|output| output.name == name.as_bytes()).filter(|&index| index >= self.first_made)
    }

    fn is_local(&self, reference: Option<Reference>) -> bool {
        !matches!(reference, Some(Reference::Global(global)) if !self.symbols.globals[global].is_hidden())
    }

    pub fn choose_symbols(&self) -> Tables {
        let name =
            |reference: Option<Reference>| reference.map_or(&b"_DYNAMIC"[..], |each| &self.definition(each).0.name);
        let list = |references: Vec<Option<Reference>>| {
            let mut names = vec![0];
            SymbolList {
                rows: references.into_iter().map(|each| (each, add_name(&mut names, name(each)))).collect(),
                names,
            }
        };
        // A hidden symbol goes with its section.
        let is_gone =
            |it: &super::resolve::Global| self.options.drops_unreached_sections && it.is_hidden() && !it.is_defined;
        let globals = (0..self.symbols.globals.len())
            .filter(|&global| !is_gone(&self.symbols.globals[global]))
            .map(|global| Some(Reference::Global(global)));

        let mut exported = list(globals.clone().filter(|&global| !self.is_local(global)).collect());
        let soname = self.options.soname.as_ref().map(|soname| add_name(&mut exported.names, soname));
        let is_hashed = |row: &(Option<Reference>, u32)| row.0.is_some_and(|reference| self.definition(reference).2);
        let shape = GnuHash::for_count(exported.rows.iter().filter(|row| is_hashed(row)).count());
        exported.rows.sort_by_cached_key(|row| is_hashed(row).then(|| gnu_hash(name(row.0)) % shape.buckets));
        let names: Vec<&[u8]> = exported.rows.iter().map(|row| name(row.0)).collect();
        let unhashed = exported.rows.partition_point(|row| !is_hashed(row));
        let hashes = [shape.table(&names, unhashed), hash_table(&names, names.len() + 1)];

        let locals = self.symbols.references.iter().flatten().copied().filter(|&reference| {
            let (symbol, object, is_defined) = self.definition(reference);
            let is_merged = matches!(symbol.home, Home::Section(at) if self.objects[object].sections[at].flags & u64::from(SHF_MERGE) != 0);
            let is_scaffolding = symbol.kind == STT_SECTION || is_merged && symbol.name.starts_with(b".L");
            matches!(reference, Reference::Local { .. }) && is_defined && !is_scaffolding
        });
        let mut all = list(locals.map(Some).chain(globals).chain([None]).collect());
        // Local symbols come first, with those of one object together.
        let mut turns = std::collections::HashMap::new();
        all.rows.sort_by_cached_key(|row| {
            let (object, next) = (row.0.map(|reference| self.definition(reference).1), turns.len());
            if self.is_local(row.0) { *turns.entry(object).or_insert(next) } else { usize::MAX }
        });
        Tables { exported, all, soname, hashes }
    }

    /// Writes the made sections with the addresses as they stand. Their sizes do not depend on those.
    pub fn fill_tables(&mut self, tables: &Tables, numbers: &[u32]) {
        let mut relocations = self.loader_relocations();
        let mut rows = vec![0u32; self.symbols.globals.len()];
        for (row, entry) in (1..).zip(&tables.exported.rows) {
            if let Some(Reference::Global(global)) = entry.0 {
                rows[global] = row;
            }
        }
        relocations.sort_by_key(|each| (each.global.map(|global| rows[global]), each.address));
        let relative = relocations.partition_point(|each| each.global.is_none());
        let dynamic = MADE.iter().filter(|made| made.0 == ".dynamic");
        for &(name, .., link) in MADE.iter().filter(|made| made.0 != ".dynamic").chain(dynamic) {
            let Some(index) = self.made(name) else { continue };
            let mut data = Vec::new();
            match name {
                ".note.gnu.build-id" => data = self.build_id_note(),
                ".dynsym" => data = self.symbol_table(&tables.exported, numbers),
                ".symtab" => data = self.symbol_table(&tables.all, numbers),
                ".dynstr" => data.clone_from(&tables.exported.names),
                ".strtab" => data.clone_from(&tables.all.names),
                ".gnu.hash" => data.clone_from(&tables.hashes[0]),
                ".hash" => data.clone_from(&tables.hashes[1]),
                ".got" => data = self.offset_table(),
                ".dynamic" => data = self.dynamic_section(tables, relative as u64),
                ".rela.dyn" => relocations.iter().for_each(|each| {
                    let (kind, row) = each.global.map_or((RELATIVE64, 0), |global| (ABS64, rows[global]));
                    put!(data, each.address, kind, row, each.addend);
                }),
                _ => continue,
            }
            let first_global = |list: &SymbolList| 1 + list.rows.partition_point(|row| self.is_local(row.0)) as u32;
            let info = match name {
                ".dynsym" => first_global(&tables.exported),
                ".symtab" => first_global(&tables.all),
                _ => 0,
            };
            let (link, output) = (self.made(link).map_or(0, |link| numbers[link]), &mut self.outputs[index]);
            (output.row.link, output.row.info, output.row.size, output.data) = (link, info, data.len() as u64, data);
        }
    }

    /// With zeros for a hash, which is taken last.
    fn build_id_note(&self) -> Vec<u8> {
        let id = match &self.options.build_id {
            Some(BuildId::Given(bytes)) => bytes.clone(),
            Some(BuildId::Hash(size)) => vec![0; (*size).min(32)],
            None => Vec::new(),
        };
        let mut note = Vec::new();
        put!(note, 4u32, id.len() as u32, NT_GNU_BUILD_ID, u32::from_le_bytes(*b"GNU\0"));
        note.extend(id);
        note.resize(note.len().next_multiple_of(4), 0);
        note
    }

    fn symbol_table(&self, list: &SymbolList, numbers: &[u32]) -> Vec<u8> {
        let mut bytes = vec![0; 24];
        for &(reference, name) in &list.rows {
            let Some(reference) = reference else {
                let dynamic = self.made(".dynamic").unwrap_or_default();
                put!(bytes, name, 0u8, STV_HIDDEN, numbers[dynamic] as u16, self.outputs[dynamic].row.address, 0u64);
                continue;
            };
            let ((symbol, _, is_defined), (output, value)) = (self.definition(reference), self.address(reference, 0));
            let (mut binding, mut other, mut size) =
                (STB_LOCAL, symbol.other, if is_defined { symbol.size } else { 0 });
            if let Reference::Global(global) = reference {
                let global = &self.symbols.globals[global];
                (binding, other) =
                    (if global.is_hidden() { STB_LOCAL } else { global.binding }, other & !3 | global.visibility);
                size = if symbol.home == Home::Common { global.common.0 } else { size };
            }
            let section = output.map_or(if is_defined { SHN_ABS } else { SHN_UNDEF }, |output| numbers[output] as u16);
            put!(bytes, name, binding << 4 | symbol.kind, other, section, value, size);
        }
        bytes
    }

    fn dynamic_section(&self, tables: &Tables, relative: u64) -> Vec<u8> {
        let row = |index: Option<usize>| index.map(|index| self.outputs[index].row);
        let [relocations, symbols, names, gnu_hash, hash] =
            [".rela.dyn", ".dynsym", ".dynstr", ".gnu.hash", ".hash"].map(|name| row(self.made(name)));
        let [constructors, destructors] = [".init_array", ".fini_array"].map(|name| row(self.find_output(name)));
        let (address, size) =
            (|row: Option<Row>| row.map(|row| row.address), |row: Option<Row>| row.map(|row| row.size));
        let flags = [(self.options.binds_all_references, DF_SYMBOLIC), (self.options.binds_at_load, DF_BIND_NOW)];
        let flags: u32 = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).sum();
        let entries = [
            (DT_SONAME, tables.soname.map(u64::from)),
            (DT_FLAGS, Some(u64::from(flags)).filter(|&flags| flags != 0)),
            (DT_FLAGS_1, self.options.binds_at_load.then_some(DF_1_NOW.into())),
            (DT_RELA, address(relocations)),
            (DT_RELASZ, size(relocations)),
            (DT_RELAENT, relocations.map(|_| 24)),
            (DT_RELACOUNT, (relative > 0).then_some(relative)),
            (DT_SYMTAB, address(symbols)),
            (DT_SYMENT, Some(24)),
            (DT_STRTAB, address(names)),
            (DT_STRSZ, size(names)),
            (DT_GNU_HASH, address(gnu_hash)),
            (DT_HASH, address(hash)),
            (DT_INIT_ARRAY, address(constructors)),
            (DT_INIT_ARRAYSZ, size(constructors)),
            (DT_FINI_ARRAY, address(destructors)),
            (DT_FINI_ARRAYSZ, size(destructors)),
            (DT_NULL, Some(0)),
        ];
        entries
            .into_iter()
            .filter_map(|(tag, value)| Some([tag.into(), value?]))
            .flatten()
            .flat_map(u64::to_le_bytes)
            .collect()
    }
}
