//! What each symbol is called in source, where names must be unique and cannot hold every byte.

use std::borrow::Cow;

use gfxasm_isa::Codec;
use gfxasm_object::CodeObject;
use gfxasm_object::elf::{Symbol, consts};
use gfxasm_object::layout::{comes_from_source, symbols_of};
use gfxasm_support::all_are;
use hashbrown::HashMap;

/// A file's symbols, in the order of [`symbols_of`], with their names in source.
pub struct Names<'a> {
    pub symbols: Vec<Symbol<'a>>,
    /// `None` for those that source does not state, such as a linker's own.
    names: Vec<Option<Cow<'a, [u8]>>>,
    /// The symbol that has each name.
    taken: HashMap<Cow<'a, [u8]>, usize>,
    by_identity: HashMap<(&'a [u8], u16, u64), usize>,
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | matches!(byte, b'_' | b'.' | b'$')
}

/// Whether source can have the name, in quotes if need be. A leading dot could meet a section or a built-in symbol.
pub fn is_spellable(name: &[u8]) -> bool {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & !matches!(byte, b'"' | b'\\' | b'@');
    name.first().is_some_and(|&first| first != b'.') && all_are(name, is_plain)
}

/// A spellable name as source has it.
pub fn spelt(name: &[u8]) -> String {
    let text = str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Cow::Borrowed);
    let starts_well = name.first().is_some_and(|&first| first.is_ascii_alphabetic() || b"_.".contains(&first));
    let is_bare = starts_well && all_are(name, is_identifier_byte) && !Codec::is_register_name(name);
    if is_bare { text.into_owned() } else { format!("\"{text}\"") }
}

impl<'a> Names<'a> {
    pub fn new(object: &CodeObject<'a>) -> Names<'a> {
        let symbols: Vec<_> = symbols_of(object).into_iter().map(|entry| entry.0).collect();
        let is_source: Vec<_> = object.sections().iter().map(|section| comes_from_source(object, section)).collect();
        let is_stated = |symbol: &Symbol| match symbol.section {
            _ if symbol.name.is_empty() || matches!(symbol.kind, consts::STT_SECTION | consts::STT_FILE) => false,
            Some(section) => is_source[section] && object.place(symbol).is_some(),
            None if symbol.shndx == consts::SHN_UNDEF => symbol.binding != consts::STB_LOCAL,
            None => symbol.shndx == consts::SHN_ABS || (object.is_relocatable() && symbol.value.is_power_of_two()),
        };
        let (mut names, mut taken) = (vec![None; symbols.len()], HashMap::new());
        // Of several with one name, a global keeps it. Globals are last in the table.
        for (index, (symbol, name)) in symbols.iter().zip(&mut names).enumerate().rev() {
            if is_stated(symbol)
                && is_spellable(symbol.name)
                && *taken.entry(Cow::Borrowed(symbol.name)).or_insert(index) == index
            {
                *name = Some(Cow::Borrowed(symbol.name));
            }
        }
        for (index, (symbol, name)) in symbols.iter().zip(&mut names).enumerate() {
            if name.is_none() && is_stated(symbol) {
                let plain = symbol.name.iter().map(|&byte| if is_identifier_byte(byte) { byte } else { b'_' });
                let mut new: Vec<u8> = plain.chain(format!(".{index}").bytes()).collect();
                while !new[0].is_ascii_alphabetic() && new[0] != b'_' || taken.contains_key(&new[..]) {
                    new.insert(0, b'_');
                }
                taken.insert(new.clone().into(), index);
                *name = Some(new.into());
            }
        }
        let by_identity =
            symbols.iter().zip(0..).map(|(symbol, index)| ((symbol.name, symbol.shndx, symbol.value), index)).collect();
        Names { symbols, names, taken, by_identity }
    }

    /// The name in source, without quotes.
    pub fn name(&self, index: usize) -> Option<&[u8]> {
        self.names[index].as_deref()
    }

    /// The name as source spells it. Empty if source does not state the symbol.
    pub fn spelt(&self, index: usize) -> String {
        self.name(index).map(spelt).unwrap_or_default()
    }

    /// The index of an entry of either symbol table, if source states it.
    pub fn index_of(&self, symbol: &Symbol) -> Option<usize> {
        self.by_identity
            .get(&(symbol.name, symbol.shndx, symbol.value))
            .copied()
            .filter(|&index| self.names[index].is_some())
    }

    /// The symbol that has this name in source.
    pub fn index_of_name(&self, name: &[u8]) -> Option<usize> {
        self.taken.get(name).copied()
    }

    /// Adds a symbol that source needs and the file lacks, unless its name is in use.
    pub fn add(&mut self, symbol: Symbol<'a>) -> Option<usize> {
        (is_spellable(symbol.name) && !self.taken.contains_key(symbol.name)).then(|| {
            self.taken.insert(symbol.name.into(), self.symbols.len());
            self.names.push(Some(symbol.name.into()));
            self.symbols.push(symbol);
            self.symbols.len() - 1
        })
    }
}
