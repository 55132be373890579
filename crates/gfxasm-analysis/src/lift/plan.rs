//! Everything that lifted source refers to, found before its first line is written.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gfxasm_object::descriptor::{Descriptor, Directive};
use gfxasm_object::elf::{Symbol, consts};
use gfxasm_object::layout::comes_from_source;
use gfxasm_object::{Kernel, relocation};

use crate::source;
use crate::source::labels::Labels;
use crate::{Content, Control, Form, Place, Program, Reference, References, Region, Relocated};

/// Kernels start at a multiple of 256 bytes, and so does the code after a prologue that preloading skips.
pub const KERNEL_ALIGN: u32 = 8;
const DESCRIPTOR_ALIGN: u32 = 6;

/// What a relocation refers to.
#[derive(Clone, Copy, Debug)]
pub enum Referent {
    Symbol(usize),
    Label(Place),
    Nothing,
}

/// A relocation in the terms of source.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub kind: u32,
    pub referent: Referent,
    /// Without the distance from `base` to the field.
    pub addend: i64,
    /// The offset that the program counter had when the sum began.
    pub base: Option<u64>,
}

/// A kernel descriptor and how it is written.
#[derive(Clone, Copy, Debug)]
pub struct Described<'a> {
    pub kernel: Kernel<'a>,
    /// The symbol that an `.amdhsa_kernel` block names. Without one, the descriptor is written as numbers.
    pub function: Option<usize>,
}

pub struct Plan<'a> {
    pub program: &'a Program<'a>,
    pub labels: Labels<'a>,
    /// By section: whether source has its contents.
    pub is_source: Vec<bool>,
    /// By region.
    pub references: Vec<References>,
    /// The ends of the `s_getpc` instructions that sums count from.
    pub bases: BTreeSet<Place>,
    pub links: BTreeMap<Place, Vec<Link>>,
    pub descriptors: BTreeMap<Place, Described<'a>>,
    /// The instructions whose address could not be recovered, each with its region.
    pub unresolved: Vec<(usize, u64)>,
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Program<'a>, is_portable: bool) -> Plan<'a> {
        let object = program.object();
        let mut plan = Plan {
            program,
            labels: Labels::new(object),
            is_source: object.sections().iter().map(|section| comes_from_source(object, section)).collect(),
            references: Vec::new(),
            bases: BTreeSet::new(),
            links: BTreeMap::new(),
            descriptors: BTreeMap::new(),
            unresolved: Vec::new(),
        };
        let bases = plan.follow_references();
        plan.follow_relocations(&bases);
        if is_portable {
            plan.bases.iter().for_each(|&place| plan.labels.at(place).is_target = true);
        }
        plan.find_descriptors(is_portable);
        plan.mark_ends();
        plan.pin();
        plan
    }

    /// The place that a reference reaches, if source can put a label there.
    pub fn target_of(&self, region: &Region, reference: &Reference) -> Option<Place> {
        let own = &self.program.object().sections()[region.section];
        let near = reference
            .target
            .checked_sub(own.address)
            .filter(|&offset| offset <= own.size)
            .map(|offset| (own.index, offset));
        let far = || self.program.locate(own.index, reference.target).filter(|place| self.is_source[place.0]);
        match reference.form {
            Form::Low { .. } | Form::High => near.filter(|place| place.1 < own.size).or_else(far).or(near),
            _ => near,
        }
    }

    /// Labels what code refers to. Gives, for each literal that a relocation fills in, where its sum begins.
    fn follow_references(&mut self) -> HashMap<Place, u64> {
        let (program, mut bases) = (self.program, HashMap::new());
        for (index, region) in program.regions().iter().enumerate() {
            let is_code = region.content == Content::Code && self.is_source[region.section];
            let mut references = if is_code { program.references(region) } else { References::default() };
            if is_code && !program.relocations_in(region.section, region.offset, region.end()).is_empty() {
                let sums = region.references().found.into_iter().filter(|found| found.form != Form::Branch);
                bases.extend(sums.map(|found| ((region.section, found.site + 4), found.base)));
            }
            self.unresolved.extend(references.unresolved.iter().map(|&site| (index, site)));
            references.found.retain(|reference| {
                let Some(place) = self.target_of(region, reference) else {
                    self.unresolved.push((index, reference.site));
                    return false;
                };
                self.labels.at(place).is_target = true;
                if reference.form != Form::Branch {
                    self.bases.insert((region.section, reference.base));
                }
                true
            });
            self.references.push(references);
        }
        bases
    }

    fn follow_relocations(&mut self, bases: &HashMap<Place, u64>) {
        for section in (0..self.is_source.len()).filter(|&section| self.is_source[section]).collect::<Vec<_>>() {
            for entry in self.program.relocations_in(section, 0, u64::MAX) {
                let place = (section, entry.0.offset);
                let link = self.link(entry, bases.get(&place).copied());
                if let Referent::Label(target) = link.referent {
                    self.labels.at(target).is_target = true;
                }
                if let Some(base) = link.base {
                    self.bases.insert((section, base));
                }
                self.links.entry(place).or_default().push(link);
            }
        }
    }

    fn link(&self, (entry, symbol): &Relocated, base: Option<u64>) -> Link {
        use relocation::{GOTPCREL32_HI, GOTPCREL32_LO, REL32_HI, REL32_LO, RELATIVE64};
        let object = self.program.object();
        let base = base.filter(|_| matches!(entry.kind, REL32_LO | REL32_HI | GOTPCREL32_LO | GOTPCREL32_HI));
        let addend =
            entry.addend.unwrap_or(0).wrapping_sub(base.map_or(0, |base| entry.offset.wrapping_sub(base) as i64));
        let link = |referent, addend| Link { kind: entry.kind, referent, addend, base };
        let named = symbol.and_then(|symbol| self.labels.names.index_of(&symbol));
        let is_code = |symbol: &Symbol| symbol.section.is_some_and(|index| object.sections()[index].is_code());
        let place = match symbol {
            None if entry.kind == RELATIVE64 => self.program.locate(0, addend as u64).map(|place| (place, 0)),
            // An offset from a local function is a place like any other, and must follow its code.
            Some(symbol)
                if named.is_none() || (addend != 0 && symbol.binding == consts::STB_LOCAL && is_code(symbol)) =>
            {
                object.place(symbol).map(|(section, start)| {
                    match start.checked_add_signed(addend).filter(|&at| at <= section.size) {
                        Some(at) => ((section.index, at), 0),
                        None => ((section.index, start), addend),
                    }
                })
            }
            _ => None,
        };
        match (place.filter(|(place, _)| self.is_source[place.0]), named) {
            (Some((place, rest)), _) => link(Referent::Label(place), rest),
            (None, Some(index)) => link(Referent::Symbol(index), addend),
            (None, None) => link(Referent::Nothing, addend),
        }
    }

    fn find_descriptors(&mut self, is_portable: bool) {
        let (program, mut free_from) = (self.program, (0, 0));
        for kernel in program.object().kernels() {
            let (place, size) = (kernel.descriptor_place, kernel.descriptor.len() as u64);
            let (end, entry_field) = ((place.0, place.1 + size), (place.0, place.1 + 16));
            let entry = kernel.entry.filter(|entry| self.is_source[entry.0]);
            let is_alone = place >= free_from && self.links.range(place..end).all(|(at, _)| *at == entry_field);
            let Some(entry) = entry.filter(|_| is_alone && self.is_source[place.0]) else { continue };
            free_from = end;
            self.links.remove(&entry_field);
            let bytes = Descriptor::of(&kernel);
            let preloads = bytes
                .zip(Directive::PreloadLength.bits(program.target().processor()))
                .is_some_and(|(bytes, bits)| bytes.get(bits) > 0);
            let has_prologue = preloads && entry.1 + 256 < program.object().sections()[entry.0].size;
            self.keep_aligned(entry, KERNEL_ALIGN);
            self.keep_aligned((entry.0, entry.1 + if has_prologue { 256 } else { 0 }), KERNEL_ALIGN);
            self.keep_aligned(place, if bytes.is_some() { DESCRIPTOR_ALIGN } else { KERNEL_ALIGN });
            let is_expressible =
                bytes.is_some_and(|bytes| !is_portable || bytes.directives(program.target()).1.is_empty());
            let is_block =
                is_expressible && place.1.is_multiple_of(size) && source::writable_version(program.object()).is_some();
            let function = is_block.then(|| self.function_of(&kernel, entry)).flatten();
            self.labels.at(entry).is_target |= function.is_none();
            self.labels.at(place).is_target |= function.is_none();
            self.descriptors.insert(place, Described { kernel, function });
        }
    }

    fn keep_aligned(&mut self, place: Place, align: u32) {
        if place.1.is_multiple_of(1 << align) {
            self.labels.at(place).align = align;
        }
    }

    /// The symbol whose `.amdhsa_kernel` block defines the descriptor's own. It is added if the file lacks it.
    fn function_of(&mut self, kernel: &Kernel<'a>, entry: Place) -> Option<usize> {
        let labels = &mut self.labels;
        let find = |place, name: &[u8]| {
            labels.marks.get(&place)?.starts.iter().copied().find(|&index| labels.names.name(index) == Some(name))
        };
        let own = find(kernel.descriptor_place, &[kernel.name, b".kd"].concat())?;
        let function = find(entry, kernel.name).or_else(|| {
            let mut symbol = labels.names.symbols[own];
            (symbol.name, symbol.kind, symbol.size) = (kernel.name, consts::STT_FUNC, 0);
            labels.names.add(symbol).inspect(|&index| labels.at(entry).starts.push(index))
        })?;
        labels.at(kernel.descriptor_place).starts.retain(|&index| index != own);
        // The block gives the descriptor the function's visibility, and then makes a default one protected.
        let visibility = labels.names.symbols[own].other;
        if visibility == consts::STV_DEFAULT && labels.names.symbols[function].other == consts::STV_PROTECTED {
            labels.names.symbols[function].other = visibility;
        }
        Some(function)
    }

    fn mark_ends(&mut self) {
        let sections = self.program.object().sections();
        let mut ends = Vec::new();
        for (&(section, start), mark) in &self.labels.marks {
            let sized = mark
                .starts
                .iter()
                .map(|&index| (index, self.labels.names.symbols[index].size))
                .filter(|&(_, size)| size > 0);
            ends.extend(
                sized.map(|(index, size)| ((section, start.saturating_add(size).min(sections[section].size)), index)),
            );
        }
        ends.into_iter().for_each(|(place, index)| self.labels.at(place).ends.push(index));
    }

    /// An unknown address could be that of any function, or of any block of the function that computes it.
    fn pin(&mut self) {
        let regions = self.program.regions();
        let mut places: Vec<Place> =
            self.unresolved.iter().map(|&(region, site)| (regions[region].section, site)).collect();
        if places.is_empty() {
            return;
        }
        places.extend(self.program.code().map(|region| (region.section, region.offset)));
        for sites in self.unresolved.chunk_by(|a, b| a.0 == b.0) {
            let region = &regions[sites[0].0];
            let ends = region
                .steps()
                .filter(|step| step.decoded.is_ok_and(|instruction| Control::of(&instruction) != Control::Next));
            places.extend(ends.map(|step| step.end()).chain([region.end()]).map(|offset| (region.section, offset)));
            let marks = self.labels.marks.range((region.section, region.offset)..(region.section, region.end()));
            places.extend(marks.map(|(&place, _)| place));
        }
        for place in places.into_iter().filter(|place| self.is_source[place.0]) {
            self.labels.at(place).is_pinned = true;
            self.labels.at((place.0, 0)).is_target = true;
        }
    }
}
