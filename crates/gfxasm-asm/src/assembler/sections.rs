//! Sections while they grow.
//!
//! A section's bytes are one vector. Whatever has no known size yet is a [`Gap`] beside it, so that a position is an
//! offset in those bytes and the number of gaps before it.

use std::collections::TryReserveError;

use gfxasm_object::elf::consts::*;
use gfxasm_object::write::Section;
use gfxasm_support::memory::fallibly;

use crate::assembler::Assembler;
use crate::assembler::symbols::{Definition, SymbolId};
use crate::diagnostic::{Fault, Outcome};
use crate::expressions::expression::{Expression, Operand};
use crate::read::source::{Location, Mark};

pub(crate) const SECTION_LIMIT: u64 = 2 << 30;
/// A longer fill is only noted until the end, so that a source that is refused has not taken the memory.
const LONGEST_WRITTEN_FILL: u64 = 256;
pub(crate) const NO_MEMORY: &str = "there is not enough memory for this section; the limit for one is 2 GiB";
pub(crate) const S_NOP: u32 = 0xbf80_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub part: u32,
    pub gaps: u32,
    pub offset: u64,
}

/// Repeated bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub value: u64,
    pub size: u8,
}

impl Pattern {
    pub const ZERO: Pattern = Pattern { value: 0, size: 1 };
    pub const NOPS: Pattern = Pattern { value: S_NOP as u64, size: 4 };

    /// Appends `length` bytes. What the pattern does not divide comes first, as zeros.
    pub fn fill(self, out: &mut Vec<u8>, length: u64) {
        let (size, end) = (usize::from(self.size.max(1)), out.len() + length as usize);
        out.resize(end, 0);
        if self.value != 0 {
            let bytes = self.value.to_le_bytes();
            out[end - length as usize..].rchunks_exact_mut(size).for_each(|unit| unit.copy_from_slice(&bytes[..size]));
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum GapKind {
    /// No padding at all where more than `most` bytes would be needed.
    Align {
        to: u64,
        most: u64,
        pattern: Pattern,
    },
    Origin {
        target: Operand,
        pattern: Pattern,
    },
    Repeat {
        count: Expression,
        pattern: Pattern,
    },
    Leb {
        value: Expression,
        signed: bool,
    },
    /// gfx101x mishandles a branch of 0x3f words, so an `s_nop` after it makes it one longer.
    AfterBranch {
        target: Expression,
    },
}

#[derive(Debug)]
pub(crate) struct Gap {
    pub offset: u64,
    pub kind: GapKind,
    pub size: u64,
    /// The size of this gap and all before it in the part.
    pub total: u64,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Data { size: u8 },
    Literal { size: u8, reading: gfxasm_isa::Reading },
    Branch,
}

/// Bytes that get their value at the end.
#[derive(Debug)]
pub(crate) struct Fixup {
    pub position: Position,
    pub field: Field,
    pub value: Expression,
    pub mark: Mark,
}

/// One subsection. Nearly every section has only number 0.
#[derive(Debug, Default)]
pub(crate) struct Part {
    pub section: usize,
    pub number: u32,
    pub bytes: Vec<u8>,
    /// The length of the fills, and of the zeros that a `SHT_NOBITS` section counts but does not keep.
    pub reserved: u64,
    /// Long fills: where each belongs among the bytes, its pattern and its length.
    fills: Vec<(usize, Pattern, u64)>,
    pub gaps: Vec<Gap>,
    /// Where it starts in its section.
    pub start: u64,
}

impl Part {
    /// Without the gaps.
    pub fn length(&self) -> u64 {
        self.bytes.len() as u64 + self.reserved
    }

    /// Keeps only the length.
    pub fn discard_bytes(&mut self) {
        self.reserved += self.bytes.len() as u64;
        self.bytes.clear();
        self.fills.clear();
    }

    /// Whether every byte is zero.
    pub fn is_zero(&self) -> bool {
        self.bytes.iter().all(|&byte| byte == 0) && self.fills.iter().all(|fill| fill.1.value == 0)
    }

    /// Takes the bytes out, with the fills among them.
    pub fn take_contents(&mut self) -> Result<Vec<u8>, TryReserveError> {
        let bytes = std::mem::take(&mut self.bytes);
        self.reserved += bytes.len() as u64;
        if self.fills.is_empty() {
            return Ok(bytes);
        }
        let (mut all, mut done) = (Vec::new(), 0);
        fallibly(|| all.try_reserve_exact(self.reserved as usize))?;
        for (at, pattern, length) in self.fills.drain(..) {
            all.extend_from_slice(&bytes[std::mem::replace(&mut done, at)..at]);
            pattern.fill(&mut all, length);
        }
        all.extend_from_slice(&bytes[done..]);
        Ok(all)
    }
}

/// What tells two sections apart: name, group, linked symbol and `unique` number.
pub(crate) type SectionKey = (Vec<u8>, Option<SymbolId>, Option<SymbolId>, Option<u32>);

#[derive(Debug)]
pub(crate) struct OpenSection {
    pub header: Section,
    pub symbol: SymbolId,
    /// The signature, and whether it is a COMDAT group.
    pub group: Option<(SymbolId, bool)>,
    pub linked_to: Option<SymbolId>,
    pub unique: Option<u32>,
    /// In the order of their numbers.
    pub parts: Vec<usize>,
}

impl Assembler<'_> {
    #[inline]
    pub fn position(&self) -> Position {
        let part = &self.parts[self.part];
        Position { part: self.part as u32, gaps: part.gaps.len() as u32, offset: part.length() }
    }

    pub fn section_of(&self, position: Position) -> usize {
        self.parts[position.part as usize].section
    }

    pub fn current_section(&mut self) -> &mut Section {
        &mut self.sections[self.parts[self.part].section].header
    }

    /// Bytes from the section's start. Final only after layout.
    pub fn address(&self, position: Position) -> u64 {
        let part = &self.parts[position.part as usize];
        let gaps = position.gaps.checked_sub(1).map_or(0, |last| part.gaps[last as usize].total);
        position.offset.wrapping_add(part.start + gaps)
    }

    /// The section and the address.
    pub fn place_of(&self, position: Position) -> (usize, u64) {
        (self.section_of(position), self.address(position))
    }

    /// Where the section ends. Final only after layout.
    pub fn section_size(&self, section: usize) -> u64 {
        let last = self.sections[section].parts.last().map(|&part| &self.parts[part]);
        last.map_or(0, |part| part.start + part.length() + part.gaps.last().map_or(0, |gap| gap.total))
    }

    /// `None` across sections, and across gaps before layout.
    pub fn distance(&self, from: Position, to: Position) -> Option<i64> {
        let known = match self.is_laid_out {
            true => self.section_of(from) == self.section_of(to),
            false => (from.part, from.gaps) == (to.part, to.gaps),
        };
        known.then(|| self.address(to).wrapping_sub(self.address(from)) as i64)
    }

    /// The section with this key, which is made from `header` if there is none.
    pub fn find_section(&mut self, key: SectionKey, header: impl FnOnce(&[u8]) -> Section) -> usize {
        if let Some(&index) = self.section_keys.get(&key) {
            return index;
        }
        let (index, name) = (self.sections.len(), &key.0);
        // The section's name is a symbol for its start, unless it already means something else.
        let named = self.symbols.named(name);
        let symbol = if self.symbols[named].is_defined() { self.symbols.unlisted(name) } else { named };
        let entry = self.symbols.declare(symbol);
        entry.definition = Definition::Label(Position { part: self.parts.len() as u32, gaps: 0, offset: 0 });
        (entry.kind, entry.binding) = (STT_SECTION, Some(STB_LOCAL));
        self.evaluator.forget_if_read(symbol);
        let (group, parts) = (key.1.map(|signature| (signature, false)), vec![self.parts.len()]);
        self.sections.push(OpenSection { header: header(name), symbol, group, linked_to: key.2, unique: key.3, parts });
        self.parts.push(Part { section: index, ..Part::default() });
        self.section_keys.insert(key, index);
        index
    }

    /// The section with this name and no group, with the type and flags that the name implies.
    pub fn plain_section(&mut self, name: &str) -> usize {
        self.find_section((name.into(), None, None, None), crate::directives::implied_header)
    }

    pub fn part_of(&mut self, section: usize, number: u32) -> usize {
        let parts = &mut self.sections[section].parts;
        let index = parts.binary_search_by_key(&number, |&part| self.parts[part].number).unwrap_or_else(|index| {
            parts.insert(index, self.parts.len());
            self.parts.push(Part { section, number, ..Part::default() });
            index
        });
        parts[index]
    }

    /// Emits into another section for a moment.
    pub fn within<T>(&mut self, section: usize, emit: impl FnOnce(&mut Self) -> T) -> T {
        let part = self.part_of(section, 0);
        let before = std::mem::replace(&mut self.part, part);
        let result = emit(self);
        self.part = before;
        result
    }

    #[inline]
    pub fn out(&mut self) -> &mut Vec<u8> {
        &mut self.parts[self.part].bytes
    }

    pub fn section_limit(&self) -> u64 {
        self.options.section_limit.min(SECTION_LIMIT)
    }

    /// `section` is its name, or `the section`.
    pub fn too_large(&self, section: &str) -> Fault {
        let limit = match self.section_limit() {
            SECTION_LIMIT => "2 GiB".to_owned(),
            bytes => format!("{bytes} bytes"),
        };
        Fault::at(0, format!("{section} would be larger than {limit}"))
    }

    fn check_room(&mut self, length: u64) -> Outcome {
        if self.parts[self.part].length().saturating_add(length) > self.section_limit() {
            Err(self.fatal(self.too_large("the section")))
        } else {
            Ok(())
        }
    }

    fn make_room(&mut self, length: usize) -> Outcome {
        self.check_room(length as u64)?;
        fallibly(|| self.out().try_reserve(length)).map_err(|_| self.fatal(Fault::at(0, NO_MEMORY)))
    }

    pub fn emit(&mut self, bytes: &[u8]) -> Outcome {
        self.make_room(bytes.len())?;
        self.place_row();
        self.out().extend_from_slice(bytes);
        Ok(())
    }

    pub fn emit_pattern(&mut self, pattern: Pattern, length: u64) -> Outcome {
        self.check_room(length)?;
        let is_unkept = pattern.value == 0 && self.current_section().kind == SHT_NOBITS;
        if !is_unkept && length <= LONGEST_WRITTEN_FILL {
            self.make_room(length as usize)?;
            pattern.fill(self.out(), length);
            return Ok(());
        }
        let part = &mut self.parts[self.part];
        part.fills.extend((!is_unkept).then_some((part.bytes.len(), pattern, length)));
        part.reserved += length;
        Ok(())
    }

    /// Zeros that become the expression's value. `at` is where it stands in the statement.
    pub fn emit_later(&mut self, value: Expression, size: u8, at: usize) {
        self.place_row();
        self.add_fixup(self.position(), Field::Data { size }, value, at);
        self.out().extend_from_slice(&[0; 8][..size.into()]);
    }

    // A copy of the position through memory would wait for every earlier write.
    #[inline(always)]
    pub fn add_fixup(&mut self, position: Position, field: Field, value: Expression, at: usize) {
        self.declare_symbols(value);
        self.fixups.push(Fixup { position, field, value, mark: self.mark(at) });
    }

    pub fn add_gap(&mut self, kind: GapKind, at: usize) {
        let location = self.location(at);
        let part = &mut self.parts[self.part];
        part.gaps.push(Gap { offset: part.length(), kind, size: 0, total: 0, location });
    }

    /// The offset in the section, if nothing before it can still change size.
    pub fn settled_offset(&self) -> Option<u64> {
        let part = &self.parts[self.part];
        (part.gaps.is_empty() && part.number == 0).then(|| part.length())
    }

    pub fn align(&mut self, to: u64, most: u64, pattern: Pattern) -> Outcome {
        let section = self.current_section();
        section.align = section.align.max(to);
        match self.settled_offset() {
            Some(offset) => self.emit_pattern(pattern, padding(offset, to, most)),
            None => {
                self.add_gap(GapKind::Align { to, most, pattern }, 0);
                Ok(())
            }
        }
    }
}

pub(crate) fn padding(offset: u64, to: u64, most: u64) -> u64 {
    Some(offset.wrapping_neg() & (to - 1)).filter(|&needed| needed <= most).unwrap_or(0)
}
