//! After the last line: fills in what can be worked out, and turns the rest into relocations and symbols.

use std::sync::Arc;

use gfxasm_isa::Reading;
use gfxasm_object::elf::consts::*;
use gfxasm_object::relocation;
use gfxasm_object::write::{Group, Home, Object, Relocation, Symbol};
use gfxasm_support::Escaped;
use hashbrown::HashMap;

use crate::Assembly;
use crate::assembler::Assembler;
use crate::assembler::sections::{Field, Fixup};
use crate::assembler::symbols::{Definition, Size, SymbolId};
use crate::diagnostic::{Fault, Outcome, suggestion};
use crate::directives::Unsettled;
use crate::expressions::evaluate::{Term, Unknown, Value};
use crate::expressions::expression::{Expression, Operation, Specifier};
use crate::options::rule;
use crate::read::source::{Buffer, Location, Mark};

/// Where an object's symbols and relocations came from, for the linker's errors.
#[derive(Debug, Default)]
pub(crate) struct Origins {
    source: Option<Arc<Buffer>>,
    symbols: Vec<Option<Mark>>,
    /// For each section.
    pub relocations: Vec<Vec<Location>>,
}

impl Origins {
    pub fn of_symbol(&self, index: usize) -> Option<Location> {
        Some(self.symbols.get(index)?.as_ref()?.located(self.source.as_ref()?))
    }
}

/// A relocation whose symbol has no index yet.
struct Pending {
    section: usize,
    offset: u64,
    kind: u32,
    symbol: Option<SymbolId>,
    addend: i64,
    location: Location,
}

impl Assembler<'_> {
    pub fn finish(mut self) -> Assembly {
        let mut origins = Origins { source: Some(self.source.clone()), ..Origins::default() };
        let mut object = None;
        if !self.is_cut_short {
            self.check_numbered_labels();
            self.check_frame_closed();
            self.check_block_closed();
            self.finish_notes();
            if self.options.listing.is_none() && self.lay_out() {
                self.check_kept();
                object = self.object(&mut origins);
            }
        }
        let errors = self.diagnostics.iter().filter(|each| each.severity == crate::Severity::Error).count();
        let partial = object.take_if(|_| errors > 0).filter(|_| errors == self.refused_instructions);
        let instructions = std::mem::take(&mut self.instructions).into_iter();
        let placed =
            |(position, instruction)| crate::SourceInstruction { offset: self.address(position), ..instruction };
        Assembly {
            instructions: instructions.map(placed).collect(),
            labels: if self.options.record_instructions && object.is_some() {
                self.temporary_labels()
            } else {
                Vec::new()
            },
            descriptors: self.kernels.recorded,
            object,
            partial,
            target: self.codec.map(|codec| codec.target()),
            diagnostics: self.diagnostics,
            output: self.output,
            included: self.included,
            origins,
            layout: self.lifted.layout,
        }
    }

    fn temporary_labels(&self) -> Vec<(Vec<u8>, usize, u64)> {
        let named = self.symbols.ids().filter(|&id| self.symbols[id].is_temporary && !self.symbols.name(id).is_empty());
        let label = |id| match self.symbols[id].definition {
            Definition::Label(at) => Some((self.symbols.name(id).to_vec(), self.section_of(at), self.address(at))),
            _ => None,
        };
        named.filter_map(label).collect()
    }

    fn check_numbered_labels(&mut self) {
        let mut awaited: Vec<SymbolId> = self.symbols.numbered.values().filter_map(|labels| labels.next).collect();
        awaited.sort_by_key(|id| id.index());
        for id in awaited {
            if let Some(location) = self.location_of(id) {
                self.error_at(&location, Fault::at(0, "directional label undefined"));
            }
            // So that its uses are not reported too.
            self.symbols[id].definition = Definition::Label(self.position());
        }
    }

    fn object(&mut self, origins: &mut Origins) -> Option<Object> {
        self.write_dwarf().unwrap_or_else(|fault| self.error_nowhere(fault.0.message));
        self.join_parts().then_some(())?;
        self.finish_kernels();
        let mut pending = Vec::new();
        for fixup in std::mem::take(&mut self.fixups) {
            self.resolve(&fixup, &mut pending)
                .unwrap_or_else(|fault| self.error_at(&self.location_of_fixup(&fixup), fault));
        }
        for raw in std::mem::take(&mut self.raw_relocations) {
            match self.resolve_raw(&raw) {
                Ok(relocation) => pending.push(relocation),
                Err(fault) => self.error_at(&raw.location, fault),
            }
        }
        self.finish_blocks(|this| {
            let branches = pending.iter().filter(|each| each.kind == relocation::REL16);
            Unsettled {
                branches: branches.map(|each| (each.section, each.offset)).collect(),
                undefined: pending.iter().filter_map(|each| each.symbol).find(|&id| !this.symbols[id].is_defined()),
            }
        });

        let mut needed = vec![false; self.symbols.len()];
        let signatures = self.sections.iter().filter_map(|section| Some(section.group?.0));
        pending.iter().filter_map(|each| each.symbol).chain(signatures).for_each(|id| needed[id.index()] = true);
        let mut object = self.empty_object();
        let indices = self.export_symbols(&needed, &mut object, origins);
        object.address_significant =
            self.address_significant.as_ref().map(|list| list.iter().filter_map(|id| indices[id.index()]).collect());
        for index in 0..self.sections.len() {
            let link = self.sections[index].linked_to.and_then(|id| match self.symbols[id].definition {
                Definition::Label(position) => Some(self.section_of(position)),
                _ => None,
            });
            let section = &mut self.sections[index];
            section.header.link = link;
            section.header.group =
                section.group.and_then(|(id, comdat)| Some(Group { signature: indices[id.index()]?, comdat }));
            object.sections.push(std::mem::take(&mut section.header));
        }
        origins.relocations.resize_with(object.sections.len(), Vec::new);
        for Pending { section, offset, kind, symbol, addend, location } in pending {
            let symbol = symbol.and_then(|id| indices[id.index()]);
            object.sections[section].relocations.push(Relocation { offset, kind, symbol, addend });
            origins.relocations[section].push(location);
        }
        Some(object)
    }

    pub fn is_local(&self, id: SymbolId) -> bool {
        self.symbols[id].binding.is_none_or(|binding| binding == STB_LOCAL)
    }

    fn location_of_fixup(&self, fixup: &Fixup) -> Location {
        fixup.mark.located(&self.source)
    }

    fn shown(&self, id: SymbolId) -> Escaped<'_> {
        Escaped(self.symbols.name(id))
    }

    fn undefined(&self, id: SymbolId, message: String) -> Fault {
        let labels = self.symbols.ids().filter(|&id| matches!(self.symbols[id].definition, Definition::Label(_)));
        let hint = || suggestion(self.symbols.name(id), labels.map(|id| self.symbols.name(id)));
        Fault::at(0, message).hint(self.gives_hints().then(hint).flatten())
    }

    fn relocatable(&mut self, expression: Expression) -> Outcome<Value> {
        self.evaluate(expression)
            .map_err(|_| Fault::at(0, "expected relocatable expression").hint(self.why_no_number(expression)))
    }

    fn resolve(&mut self, fixup: &Fixup, pending: &mut Vec<Pending>) -> Outcome {
        let (section, offset) = (self.section_of(fixup.position), self.address(fixup.position));
        if self.sections[section].header.kind == SHT_NOBITS {
            return Err(Fault::at(0, "a section without contents cannot hold this value"));
        }
        if let (Field::Data { size: 8 }, &[Operation::Symbol(id, None)]) =
            (fixup.field, self.operations_of(fixup.value))
            && let Definition::Constant(bits) = self.symbols[id].definition
        {
            // Even a float is whole here.
            return self.store(fixup, section, offset, bits);
        }
        // Nearly every fixup is this, which the rest would work out more slowly.
        if let (Field::Branch, &[Operation::Symbol(id, None)]) = (fixup.field, self.operations_of(fixup.value))
            && let Definition::Label(target) = self.symbols[id].definition
            && let Some(distance) = self.distance(fixup.position, target).filter(|_| self.is_local(id))
        {
            return self.store(fixup, section, offset, distance);
        }
        let mut value = self.relocatable(fixup.value)?;
        let mut relative = match fixup.field {
            Field::Data { .. } => false,
            Field::Literal { .. } => self.is_pc_relative(fixup.value),
            Field::Branch => true,
        };
        if let Some(Term { symbol, position, .. }) = value.minus {
            let from = position.ok_or_else(|| {
                Fault::at(
                    0,
                    format!("symbol '{}' can not be undefined in a subtraction expression", self.shown(symbol)),
                )
            })?;
            let distance = self.distance(from, fixup.position).filter(|_| !relative);
            let distance = distance.ok_or_else(|| Fault::at(0, "Cannot represent a difference across sections"))?;
            (value.constant, value.minus, relative) = (value.constant.wrapping_add(distance), None, true);
        }
        let known = match (value.plus, value.specifier) {
            (None, _) if fixup.field == Field::Branch && self.strict => {
                Some(value.constant.wrapping_mul(4).wrapping_add(4))
            }
            (None, _) if !relative || self.strict => Some(value.constant),
            (Some(term), None) if relative && self.is_local(term.symbol) => term
                .position
                .and_then(|to| self.distance(fixup.position, to))
                .map(|distance| distance.wrapping_add(value.constant)),
            (Some(term), Some(specifier)) if term.position.is_none() => {
                self.half_of_number(term.symbol, specifier, value.constant)
            }
            _ => None,
        };
        if let Some(number) = known {
            if value.plus.is_none() && !value.uses_layout && self.strict {
                self.check_late_number(fixup, number);
            }
            return self.store(fixup, section, offset, number);
        }
        let kind = self.relocation_kind(fixup, &value, relative)?;
        let (symbol, addend) = self.relocation_target(&value)?;
        if symbol.is_none() {
            let hint = "define the symbol before this line".to_owned();
            let fault = Fault::at(0, "this number is defined later, so it is encoded as an address relative to here")
                .hint(hint);
            self.report(crate::Severity::Warning, &self.location_of_fixup(fixup), fault);
        }
        pending.push(Pending { section, offset, kind, symbol, addend, location: self.location_of_fixup(fixup) });
        self.store(fixup, section, offset, if self.is_hsa() { 0 } else { addend })
    }

    /// A number that is defined after its instruction is always a literal, which may not mean the same there.
    fn check_late_number(&mut self, fixup: &Fixup, number: i64) {
        let Field::Literal { size, reading } = fixup.field else { return };
        let cause = match reading {
            _ if !crate::directives::fits(number, size) => return,
            Reading::Half if !crate::directives::fits(number, 2) => "this operand takes only its low 16 bits",
            Reading::ZeroExtended if number < 0 => "a literal is not sign-extended to 64 bits",
            Reading::Double if size == 4 && number != 0 && (-16..=64).contains(&number) => {
                "a literal is the high half of a double"
            }
            Reading::Double if size == 8 && !(-16..=64).contains(&number) && crate::directives::fits(number, 4) => {
                "a long literal is a whole double, not its high half"
            }
            _ => return,
        };
        let fault = Fault::at(0, format!("{number} is defined after this line, so it takes a literal, and {cause}"));
        self.breach(
            rule::VALUE_RANGE,
            &self.location_of_fixup(fixup),
            fault.hint("define the symbol before this line".to_owned()),
        );
    }

    /// `number@abs32@lo` and its kin need no relocation, though LLVM leaves one for a global symbol.
    fn half_of_number(&mut self, id: SymbolId, specifier: Specifier, addend: i64) -> Option<i64> {
        let expression = self.compose(&[Operation::Symbol(id, None)]);
        let number = self.number_now(expression).filter(|_| self.strict || self.is_local(id))?.wrapping_add(addend);
        match specifier.relocation() {
            relocation::ABS32_LO => Some(number & 0xffff_ffff),
            relocation::ABS32_HI => Some((number as u64 >> 32) as i64),
            relocation::ABS64 => Some(number),
            _ => None,
        }
    }

    fn relocation_kind(&self, fixup: &Fixup, value: &Value, relative: bool) -> Outcome<u32> {
        let name = value.plus.map(|term| self.symbols.name(term.symbol));
        Ok(match (fixup.field, value.specifier) {
            (Field::Branch, _) => match value.plus {
                Some(Term { position: Some(_), .. }) => relocation::REL16,
                Some(_) if self.options.is_excerpt => relocation::REL16,
                Some(term) => {
                    return Err(self.undefined(term.symbol, format!("undefined label '{}'", self.shown(term.symbol))));
                }
                None => return Err(Fault::at(0, "a branch needs a label, or a number that is defined before it")),
            },
            (Field::Data { size: size @ ..4 }, _) => {
                let hint = value
                    .plus
                    .filter(|term| term.position.is_none())
                    .map(|term| format!("'{}' is never defined", self.shown(term.symbol)));
                return Err(Fault::at(0, format!("no relocation fills in {} bits", 8 * size)).hint(hint));
            }
            // Mesa's loader fills these two in with the scratch buffer's address.
            _ if matches!(name, Some(b"SCRATCH_RSRC_DWORD0" | b"SCRATCH_RSRC_DWORD1")) => relocation::ABS32_LO,
            (_, Some(specifier)) => specifier.relocation(),
            (Field::Data { size } | Field::Literal { size, .. }, None) => match (size, relative) {
                (4, true) => relocation::REL32,
                (4, false) => relocation::ABS32,
                (_, true) => relocation::REL64,
                (_, false) => relocation::ABS64,
            },
        })
    }

    /// A local label is referred to through its section, but for an offset from one that the linker may merge.
    fn relocation_target(&self, value: &Value) -> Outcome<(Option<SymbolId>, i64)> {
        let Some(term) = value.plus else { return Ok((None, value.constant)) };
        if let Some(position) = term.position.filter(|_| self.is_local(term.symbol)) {
            let section = &self.sections[self.section_of(position)];
            // LLVM would ask for the table entry of the section, which holds another address.
            let needs_entry =
                self.strict && value.specifier.is_some_and(|specifier| specifier.name().starts_with("got"));
            if (section.header.flags & u64::from(SHF_MERGE) == 0 || value.constant == 0) && !needs_entry {
                return Ok((Some(section.symbol), value.constant.wrapping_add(self.address(position) as i64)));
            }
        } else if self.symbols[term.symbol].is_temporary
            && !self.symbols[term.symbol].is_defined()
            && !self.options.is_excerpt
        {
            return Err(self.undefined(term.symbol, format!("Undefined temporary symbol {}", self.shown(term.symbol))));
        }
        Ok((Some(term.symbol), value.constant))
    }

    fn store(&mut self, fixup: &Fixup, section: usize, offset: u64, mut number: i64) -> Outcome {
        let size = match fixup.field {
            Field::Data { size } | Field::Literal { size, .. } => size,
            Field::Branch => {
                let bytes = number.wrapping_sub(4);
                number = bytes / 4;
                if i16::try_from(number).is_err() {
                    let hint = format!("the target is {number} words away, and a branch reaches from -32768 to 32767");
                    return Err(Fault::at(0, "branch size exceeds simm16").hint(hint));
                } else if bytes % 4 != 0 {
                    let fault =
                        Fault::at(0, format!("the target is {bytes} bytes away, which is no whole number of words"));
                    self.breach(rule::VALUE_RANGE, &self.location_of_fixup(fixup), fault);
                }
                2
            }
        };
        if !crate::directives::fits(number, size) {
            self.breach(
                rule::VALUE_RANGE,
                &self.location_of_fixup(fixup),
                Fault::at(0, format!("{number} does not fit in {} bits", 8 * size)),
            );
        }
        let field = &mut self.sections[section].header.data[offset as usize..][..size.into()];
        field.copy_from_slice(&number.to_le_bytes()[..size.into()]);
        Ok(())
    }

    fn resolve_raw(&mut self, raw: &crate::directives::RawRelocation) -> Outcome<Pending> {
        let place = self.relocatable(raw.offset)?;
        let (section, offset) = match (place.number(), place.plus.and_then(|term| term.position), place.minus) {
            (Some(offset), ..) => (self.section_of(raw.position), offset as u64),
            (_, Some(position), None) => {
                (self.section_of(position), self.address(position).wrapping_add(place.constant as u64))
            }
            _ => return Err(Fault::at(0, ".reloc offset is not relocatable")),
        };
        let value = self.relocatable(raw.value)?;
        if value.minus.is_some() {
            let fault = Fault::at(0, "a relocation cannot subtract a symbol, so that is left out");
            self.breach(rule::VALUE_RANGE, &raw.location, fault);
        }
        let (symbol, addend) = (value.plus.map(|term| term.symbol), value.constant);
        Ok(Pending { section, offset, kind: raw.kind, symbol, addend, location: raw.location.clone() })
    }

    /// Fills the object's symbol table, and gives each symbol's index there.
    fn export_symbols(&mut self, needed: &[bool], object: &mut Object, origins: &mut Origins) -> Vec<Option<usize>> {
        let wanted = |id: &SymbolId| {
            let symbol = &self.symbols[*id];
            needed[id.index()] || symbol.rank > 0 && !symbol.is_temporary && symbol.kind != STT_SECTION
        };
        let mut ids: Vec<SymbolId> = self.symbols.ids().filter(wanted).collect();
        ids.sort_by_key(|&id| self.symbols[id].rank);
        let mut indices = vec![None; self.symbols.len()];
        object.symbols.reserve(ids.len());
        origins.symbols.reserve(ids.len());
        // Each signature with the first section of its group.
        let groups = self.sections.iter().enumerate().rev().filter_map(|(index, it)| Some((it.group?.0, index)));
        let groups: HashMap<_, _> = groups.collect();
        for id in ids {
            match self.exported(id, &groups) {
                Ok(None) => {}
                Ok(Some(symbol)) => {
                    indices[id.index()] = Some(object.symbols.len());
                    object.symbols.push(symbol);
                    origins.symbols.push(self.symbols[id].mark.take());
                }
                Err(fault) => {
                    match self.location_of(id) {
                        Some(location) => self.error_at(&location, fault),
                        None => self.error_nowhere(fault.0.message),
                    }
                    // So that the symbols which depend on it are not reported too. Each time, all are worked out again.
                    if self.strict && self.gives_hints() {
                        self.symbols[id].definition = Definition::Constant(1);
                        self.evaluator.forget();
                    }
                }
            }
        }
        indices
    }

    /// `None` for another name of an undefined symbol.
    fn exported(&mut self, id: SymbolId, groups: &HashMap<SymbolId, usize>) -> Outcome<Option<Symbol>> {
        let mut base = id;
        let (home, value) = match self.symbols[id].definition {
            Definition::Undefined => {
                (groups.get(&id).copied().filter(|_| self.is_local(id)).map_or(Home::Undefined, Home::Group), 0)
            }
            Definition::Label(position) => (Home::Section(self.section_of(position)), self.address(position)),
            Definition::Constant(number) => (Home::Absolute, number as u64),
            Definition::Common { align, lds } => (if lds { Home::Lds } else { Home::Common }, align),
            Definition::Variable(_) if self.symbols[id].is_weak_alias => return Ok(None),
            Definition::Variable(expression) => match self.evaluate(expression) {
                Err(Unknown::Cycle(_)) => {
                    return Err(Fault::at(0, format!("cyclic dependency detected for symbol '{}'", self.shown(id))));
                }
                Err(_) => {
                    return Err(Fault::at(0, "expression could not be evaluated").hint(self.why_no_number(expression)));
                }
                Ok(Value { minus: Some(term), .. }) => {
                    let name = self.shown(term.symbol);
                    return Err(Fault::at(
                        0,
                        format!("symbol '{name}' could not be evaluated in a subtraction expression"),
                    ));
                }
                Ok(Value { plus: None, constant, .. }) => (Home::Absolute, constant as u64),
                Ok(Value { plus: Some(term), constant, .. }) => {
                    let Some(position) = term.position else { return Ok(None) };
                    base = term.base;
                    (Home::Section(self.section_of(position)), self.address(position).wrapping_add(constant as u64))
                }
            },
        };
        let size = match self.symbols[id].size.or(self.symbols[base].size) {
            None => 0,
            Some(Size::Known(size)) => size,
            Some(Size::Computed(expression)) => {
                let size = self.number_now(expression).ok_or_else(|| {
                    Fault::at(0, format!("the size of '{}' is not a number", self.shown(id)))
                        .hint(self.why_no_number(expression))
                })?;
                if size < 0
                    && let Some(location) = self.location_of(id)
                {
                    let fault = Fault::at(0, format!("the size of '{}' is negative: {size}", self.shown(id)));
                    self.breach(rule::VALUE_RANGE, &location, fault);
                }
                size as u64
            }
        };
        let (symbol, base) = (&self.symbols[id], &self.symbols[base]);
        let name = if symbol.kind == STT_SECTION { &[] } else { self.symbols.name(id) };
        let mut exported = Symbol::new(name, home, value);
        let is_elsewhere = matches!(home, Home::Undefined | Home::Common | Home::Lds);
        let outside = if symbol.is_weakly_named && symbol.rank == 0 { STB_WEAK } else { STB_GLOBAL };
        exported.binding = symbol.binding.unwrap_or(if is_elsewhere { outside } else { STB_LOCAL });
        exported.kind = if symbol.kind == STT_NOTYPE && base.kind != STT_SECTION { base.kind } else { symbol.kind };
        (exported.size, exported.other) = (size, symbol.visibility);
        Ok(Some(exported))
    }
}
