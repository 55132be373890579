//! The symbol table.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use gfxasm_object::elf::consts::STT_NOTYPE;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use crate::assembler::sections::Position;
use crate::expressions::expression::Expression;
use crate::expressions::number::NumberKind;
use crate::read::source::Mark;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SymbolId(u32);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Definition {
    Undefined,
    Label(Position),
    Constant(i64),
    /// An assignment that was no plain number when it was read.
    Variable(Expression),
    Common {
        align: u64,
        lds: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Size {
    Known(u64),
    Computed(Expression),
}

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    name: (usize, usize),
    pub definition: Definition,
    /// What the bits of a constant stand for.
    pub number_kind: NumberKind,
    /// Where it was defined, or else first used.
    pub mark: Option<Mark>,
    pub size: Option<Size>,
    /// Its turn in the object's table, from 1. It is 0 until a statement declares or emits the symbol.
    pub rank: u32,
    pub binding: Option<u8>,
    pub kind: u8,
    pub visibility: u8,
    /// Stays out of the object unless a relocation needs it.
    pub is_temporary: bool,
    pub is_redefinable: bool,
    /// An expression holds this very definition, so a new one must not overwrite it.
    pub is_referenced: bool,
    /// Instructions raise its value.
    pub counts_registers: bool,
    /// Made by `.weakref`.
    pub is_weak_alias: bool,
    /// The target of a `.weakref`.
    pub is_weakly_named: bool,
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        self.definition != Definition::Undefined
    }
}

/// The state of one number's labels, such as `1:`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Numbered {
    pub last: Option<SymbolId>,
    pub next: Option<SymbolId>,
}

#[derive(Default)]
pub(crate) struct Symbols {
    all: Vec<Symbol>,
    names: Vec<u8>,
    /// With each name's hash, so that growing the table reads no names.
    by_name: HashTable<(u32, SymbolId)>,
    hasher: DefaultHashBuilder,
    ranks: u32,
    unnamed: usize,
    pub numbered: HashMap<u64, Numbered>,
}

fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Symbols {
    /// Makes room for the symbols that compiler output of this size has, which spares the copies of growing.
    pub fn reserve_for(&mut self, source_bytes: usize) {
        let count = source_bytes.min(16 << 20) / 256;
        self.all.reserve(count);
        self.names.reserve(32 * count);
        self.by_name.reserve(count, |entry| widened(entry.0));
    }

    pub fn name(&self, id: SymbolId) -> &[u8] {
        let (start, end) = self[id].name;
        &self.names[start..end]
    }

    pub fn ids(&self) -> impl Iterator<Item = SymbolId> + Clone + use<> {
        (0..self.all.len() as u32).map(SymbolId)
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Compilers number their labels, so names that differ only in the last byte get slots in the same cache lines.
    #[inline]
    fn hash(&self, name: &[u8]) -> u32 {
        let Some((&last, stem)) = name.split_last() else { return 0 };
        // The table takes its tags from the top seven bits.
        (self.hasher.hash_one(stem) as u32).wrapping_add(u32::from(last).wrapping_mul(1 << 25 | 1))
    }

    #[inline(always)]
    fn find_hashed(&self, hash: u32, name: &[u8]) -> Option<SymbolId> {
        self.by_name.find(widened(hash), |&(other, id)| other == hash && self.name(id) == name).map(|entry| entry.1)
    }

    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        self.find_hashed(self.hash(name), name)
    }

    /// The symbol with this name, which is made if there is none.
    pub fn named(&mut self, name: &[u8]) -> SymbolId {
        let hash = self.hash(name);
        self.find_hashed(hash, name).unwrap_or_else(|| {
            let id = self.unlisted(name);
            self.by_name.insert_unique(widened(hash), (hash, id), |entry| widened(entry.0));
            id
        })
    }

    /// A symbol that no name finds.
    pub fn unlisted(&mut self, name: &[u8]) -> SymbolId {
        self.names.extend_from_slice(name);
        self.all.push(Symbol {
            name: (self.names.len() - name.len(), self.names.len()),
            definition: Definition::Undefined,
            number_kind: NumberKind::Signed,
            mark: None,
            size: None,
            rank: 0,
            binding: None,
            kind: STT_NOTYPE,
            visibility: 0,
            is_temporary: name.starts_with(b".L"),
            is_redefinable: false,
            is_referenced: false,
            counts_registers: false,
            is_weak_alias: false,
            is_weakly_named: false,
        });
        SymbolId(self.all.len() as u32 - 1)
    }

    pub fn temporary(&mut self) -> SymbolId {
        self.unnamed += 1;
        self.unlisted(format!(".Ltmp{}", self.unnamed - 1).as_bytes())
    }

    /// Readies a symbol for another definition. Expressions that were read before keep the old one.
    pub fn renewed(&mut self, old: SymbolId) -> SymbolId {
        if !self[old].is_referenced {
            self[old].rank = 0;
            return old;
        }
        let new = SymbolId(self.all.len() as u32);
        self.all.push(Symbol { rank: 0, is_referenced: false, ..self[old].clone() });
        (self[old].is_temporary, self[old].binding) = (true, None);
        let hash = widened(self.hash(self.name(old)));
        if let Some(entry) = self.by_name.find_mut(hash, |entry| entry.1 == old) {
            entry.1 = new;
        }
        new
    }

    /// Gives the symbol its turn in the object's table.
    pub fn declare(&mut self, id: SymbolId) -> &mut Symbol {
        if self[id].rank == 0 {
            self.ranks = self.ranks.saturating_add(1);
            self[id].rank = self.ranks;
        }
        &mut self[id]
    }
}

impl SymbolId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Index<SymbolId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.all[id.index()]
    }
}

impl IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.all[id.index()]
    }
}
