//! Relocations in the terms of source, with labels in place of offsets into code.

use std::collections::{HashMap, HashSet};

use gfxasm_code::flow::control_of;
use gfxasm_code::{Place, Relocated};
use gfxasm_object::elf::{Symbol, consts};
use gfxasm_object::relocation;
use gfxasm_object::relocation::*;

use super::plan::Plan;

/// What a relocation refers to.
#[derive(Clone, Copy, Debug)]
pub enum Referent {
    Symbol(usize),
    /// A place in code, as its distance from a symbol that the relocation has to name.
    Inside {
        symbol: usize,
        start: Place,
        place: Place,
    },
    Label(Place),
    Nothing,
}

impl Referent {
    pub fn place(self) -> Option<Place> {
        match self {
            Referent::Inside { place, .. } | Referent::Label(place) => Some(place),
            _ => None,
        }
    }
}

/// A relocation in the terms of source.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub kind: u32,
    pub referent: Referent,
    /// Without the distance from `base` to the field.
    pub addend: i64,
    /// The offset that the value counts from, if that is not the field's: the program counter's, or a table's.
    pub base: Option<u64>,
}

impl Plan<'_> {
    /// `bases` has, for each literal that is added to the program counter, where that sum begins.
    pub(super) fn follow_relocations(&mut self, mut bases: HashMap<Place, u64>) {
        let sections: Vec<_> = (0..self.is_source.len()).filter(|&section| self.is_source[section]).collect();
        let entries =
            |&section: &usize| self.program.relocations_in(section, 0, u64::MAX).iter().map(move |it| (section, it));
        let entries: Vec<_> = sections.iter().flat_map(entries).collect();
        let is_offset = |(section, entry): &(usize, &Relocated)| {
            matches!(entry.0.kind, REL32 | REL64)
                && !bases.contains_key(&(*section, entry.0.offset))
                && self.place_in_code(entry).is_some()
        };
        let (offsets, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_offset);
        others.iter().for_each(|&(section, entry)| self.add_link(section, entry, &bases));
        self.find_table_bases(&offsets, &mut bases);
        offsets.iter().for_each(|&(section, entry)| self.add_link(section, entry, &bases));
    }

    /// The symbol plus the addend, if the symbol is in code. That may be outside its section.
    fn place_in_code(&self, entry: &Relocated) -> Option<Place> {
        self.program.pointee(entry).filter(|place| self.program.object().sections()[place.0].is_code())
    }

    /// `label - table` and `other_label - .` can give the same relocation. A table is read in the way in which all its
    /// entries lead to the start of a block. Where that does not decide, the code between the readings keeps its size.
    fn find_table_bases(&mut self, offsets: &[(usize, &Relocated)], bases: &mut HashMap<Place, u64>) {
        if offsets.is_empty() {
            return;
        }
        self.mark_inner_targets();
        let mut block_starts: HashSet<Place> = self.labels.marks.keys().copied().collect();
        for region in self.program.code() {
            let ends = region.steps().filter(|step| !control_of(step).continues() && step.end() < region.end());
            block_starts.extend(ends.map(|step| (region.section, step.end())));
        }
        let adjoins = |a: &(usize, &Relocated), b: &(usize, &Relocated)| {
            let next = (a.0, a.1.0.offset + relocation::size(a.1.0.kind).unwrap_or(0) as u64);
            next == (b.0, b.1.0.offset) && !self.labels.marks.contains_key(&next)
        };
        for table in offsets.chunk_by(adjoins).collect::<Vec<_>>() {
            let (section, first) = (table[0].0, table[0].1.0.offset);
            let label = self.labels.marks.range((section, 0)..=(section, first)).next_back().map(|(place, _)| place.1);
            let target = |entry: &Relocated, base: Option<u64>| {
                let (code, offset) = self.place_in_code(entry).unwrap_or_default();
                (code, offset.wrapping_sub(base.map_or(0, |base| entry.0.offset - base)))
            };
            let mut readings = vec![None, Some(first).filter(|_| table.len() > 1), label.filter(|&at| at < first)];
            readings.dedup();
            let fits = |&base: &Option<u64>| {
                table.iter().all(|(_, entry)| {
                    readings.iter().all(|&other| target(entry, other) == target(entry, base))
                        || block_starts.contains(&target(entry, base))
                })
            };
            let mut fitting: Vec<_> = readings.iter().copied().filter(fits).collect();
            fitting.sort_unstable();
            fitting.dedup();
            if let [base] = fitting[..] {
                bases.extend(table.iter().filter_map(|(_, entry)| Some(((section, entry.0.offset), base?))));
                continue;
            }
            let size = |code: usize| self.program.object().sections()[code].size;
            let mut spans = Vec::new();
            for (_, entry) in table {
                let places = readings.iter().map(|&base| target(entry, base)).filter(|place| place.1 <= size(place.0));
                spans.extend(places.clone().min().zip(places.max()).filter(|(low, high)| low != high));
            }
            spans.into_iter().for_each(|(low, high)| self.tie(low, high));
        }
    }

    fn add_link(&mut self, section: usize, entry: &Relocated, bases: &HashMap<Place, u64>) {
        let place = (section, entry.0.offset);
        let link = self.link(entry, bases.get(&place).copied());
        if let Referent::Inside { start, .. } = link.referent {
            self.labels.at(start).is_target = true;
        }
        if let Some(target) = link.referent.place() {
            self.labels.at(target).is_target = true;
            if link.addend != 0 && self.program.object().sections()[target.0].is_code() {
                self.pins.push((place, "a relocation leads outside the section of its code".to_owned()));
            }
        }
        if let Some(base) = link.base.filter(|&base| !self.bases.contains(&(section, base))) {
            self.labels.at((section, base)).is_target = true;
        }
        self.links.entry(place).or_default().push(link);
    }

    fn link(&self, (entry, symbol): &Relocated, base: Option<u64>) -> Link {
        let object = self.program.object();
        let is_in_table = matches!(entry.kind, GOTPCREL | GOTPCREL32_LO | GOTPCREL32_HI);
        let base = base.filter(|_| is_in_table || matches!(entry.kind, REL32 | REL32_LO | REL32_HI | REL64));
        let addend =
            entry.addend.unwrap_or(0).wrapping_sub(base.map_or(0, |base| entry.offset.wrapping_sub(base) as i64));
        let link = |referent, addend| Link { kind: entry.kind, referent, addend, base };
        let named = symbol.and_then(|symbol| self.labels.names.index_of(&symbol));
        let is_code = |symbol: &Symbol| symbol.section.is_some_and(|index| object.sections()[index].is_code());
        let home = symbol.as_ref().and_then(|symbol| object.place(symbol));
        let place = match symbol {
            None if entry.kind == RELATIVE64 => self.program.locate(0, addend as u64).map(|place| (place, 0)),
            // An offset from a function is a place like any other, and must follow its code.
            Some(symbol) if named.is_none() || (addend != 0 && is_code(symbol) && !is_in_table) => {
                home.map(|(section, start)| match start.checked_add_signed(addend).filter(|&at| at <= section.size) {
                    Some(at) => ((section.index, at), 0),
                    None => ((section.index, start), addend),
                })
            }
            _ => None,
        };
        let is_global = symbol.is_some_and(|symbol| symbol.binding != consts::STB_LOCAL);
        match (place.filter(|(place, _)| self.is_source[place.0]), named, home) {
            (Some((place, rest)), Some(symbol), Some((_, start))) if is_global => {
                link(Referent::Inside { symbol, start: (place.0, start), place }, rest)
            }
            (Some((place, rest)), ..) => link(Referent::Label(place), rest),
            (None, Some(index), _) => link(Referent::Symbol(index), addend),
            (None, None, _) => link(Referent::Nothing, addend),
        }
    }
}
