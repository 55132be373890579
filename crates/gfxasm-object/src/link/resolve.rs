//! Decides which definition each name stands for.

use gfxasm_support::Escaped;
use hashbrown::HashMap;

use super::{Link, Problem, Site};
use crate::elf::consts::*;
use crate::write::{Home, Symbol};

/// A name that all objects share.
pub(super) struct Global<'a> {
    /// The definition that won, or else the first reference.
    pub symbol: &'a Symbol,
    pub object: usize,
    pub index: usize,
    pub is_defined: bool,
    pub binding: u8,
    /// The strictest that any object asks for.
    pub visibility: u8,
    /// For a common symbol: the largest size and alignment, and its offset in `.bss`.
    pub common: (u64, u64, u64),
}

impl Global<'_> {
    pub fn is_hidden(&self) -> bool {
        matches!(self.visibility, STV_HIDDEN | STV_INTERNAL)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Reference {
    Global(usize),
    Local { object: usize, index: usize },
}

#[derive(Default)]
pub(super) struct Symbols<'a> {
    pub globals: Vec<Global<'a>>,
    /// For each object and symbol.
    pub references: Vec<Vec<Reference>>,
}

impl<'a> Link<'a> {
    pub fn resolve_symbols(&mut self) {
        let mut by_name: HashMap<&[u8], usize> = HashMap::new();
        for (object, each) in self.objects.iter().enumerate() {
            let mut references = Vec::with_capacity(each.symbols.len());
            for (index, symbol) in each.symbols.iter().enumerate() {
                if symbol.home == Home::Lds {
                    let message =
                        format!("'{}' is in LDS, which only a Mesa or PAL loader lays out", Escaped(&symbol.name));
                    self.problems.push(Problem::new(Site::Symbol { object, symbol: index }, message));
                }
                if symbol.binding == STB_LOCAL {
                    references.push(Reference::Local { object, index });
                    continue;
                }
                let globals = &mut self.symbols.globals;
                let global = *by_name.entry(&symbol.name).or_insert(globals.len());
                if global == globals.len() {
                    let binding = symbol.binding;
                    globals.push(Global {
                        symbol,
                        object,
                        index,
                        is_defined: false,
                        binding,
                        visibility: STV_DEFAULT,
                        common: (0, 1, 0),
                    });
                }
                self.merge(global, object, index);
                references.push(Reference::Global(global));
            }
            self.symbols.references.push(references);
        }
    }

    fn merge(&mut self, global: usize, object: usize, index: usize) {
        let (global, symbol) = (&mut self.symbols.globals[global], &self.objects[object].symbols[index]);
        if let visibility @ 1.. = symbol.other & 3 {
            global.visibility =
                if global.visibility == STV_DEFAULT { visibility } else { visibility.min(global.visibility) };
        }
        let is_defined = match symbol.home {
            Home::Undefined | Home::Group(_) => false,
            Home::Section(section) => !self.dropped[object][section],
            _ => true,
        };
        if !is_defined {
            if !global.is_defined && symbol.binding != STB_WEAK {
                global.binding = symbol.binding;
            }
            return;
        } else if symbol.home == Home::Common {
            global.common = (global.common.0.max(symbol.size), global.common.1.max(symbol.value), 0);
        }
        let strength = |symbol: &Symbol| match (symbol.binding, symbol.home) {
            (STB_WEAK, _) => 0,
            (_, Home::Common) => 1,
            _ => 2,
        };
        let is_same_number =
            (symbol.home, global.symbol.home, symbol.value) == (Home::Absolute, Home::Absolute, global.symbol.value);
        if !global.is_defined || strength(symbol) > strength(global.symbol) {
            (global.symbol, global.object, global.index) = (symbol, object, index);
            (global.is_defined, global.binding) = (true, symbol.binding);
        } else if strength(symbol) == 2 && !is_same_number {
            self.problems.push(Problem {
                earlier: Some(Site::Symbol { object: global.object, symbol: global.index }),
                ..Problem::new(
                    Site::Symbol { object, symbol: index },
                    format!("duplicate symbol: {}", Escaped(&symbol.name)),
                )
            });
        }
    }

    /// The symbol, its object, and whether it is defined in something that is kept.
    pub fn definition(&self, reference: Reference) -> (&'a Symbol, usize, bool) {
        match reference {
            Reference::Global(global) => {
                let global = &self.symbols.globals[global];
                (global.symbol, global.object, global.is_defined)
            }
            Reference::Local { object, index } => {
                let symbol = &self.objects[object].symbols[index];
                let is_kept = matches!(symbol.home, Home::Section(section) if !self.dropped[object][section]);
                (symbol, object, is_kept || symbol.home == Home::Absolute)
            }
        }
    }

    /// Whether the loader has the last word on the symbol's address.
    pub fn is_preemptible(&self, reference: Reference) -> bool {
        let Reference::Global(global) = reference else { return false };
        let global = &self.symbols.globals[global];
        let is_untyped = global.symbol.kind == STT_NOTYPE;
        let is_bound = self.options.binds_all_references || self.options.binds_untyped_symbols && is_untyped;
        global.visibility == STV_DEFAULT && !(global.is_defined && is_bound)
    }

    /// The output section and the address of `reference + addend`. An undefined symbol is at 0.
    pub fn address(&self, reference: Reference, addend: i64) -> (Option<usize>, u64) {
        let (symbol, object, is_defined) = self.definition(reference);
        let (output, offset) = match (symbol.home, reference) {
            _ if !is_defined => (None, 0),
            (Home::Section(section), _) => {
                let Some(placement) = &self.placements[object][section] else { return (None, 0) };
                // Among merged strings, the addend of a section's symbol says which string is meant.
                let within = if symbol.kind == STT_SECTION && placement.is_merged() { addend as u64 } else { 0 };
                (Some(placement.output), placement.offset_of(symbol.value.wrapping_add(within)).wrapping_sub(within))
            }
            (Home::Common, Reference::Global(global)) => (self.bss, self.symbols.globals[global].common.2),
            _ => (None, symbol.value),
        };
        (
            output,
            output
                .map_or(0, |output| self.outputs[output].row.address)
                .wrapping_add(offset)
                .wrapping_add(addend as u64),
        )
    }
}
