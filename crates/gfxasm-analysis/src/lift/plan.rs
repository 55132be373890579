//! Everything that lifted source refers to, found before its first line is written.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gfxasm_code::flow::{Flow, control_of};
use gfxasm_code::launch::Launches;
use gfxasm_code::{Content, Form, Place, Program, Reference, Region, Step, values};
use gfxasm_isa::Control;
use gfxasm_object::Kernel;
use gfxasm_object::descriptor::Descriptor;
use gfxasm_object::elf::consts;
use gfxasm_object::layout::comes_from_source;
use gfxasm_support::Escaped;

use super::links::Link;
use super::remarks::Remarks;
use crate::source;
use crate::source::labels::Labels;

/// Kernels start at a multiple of 256 bytes, and so does the code after a prologue that preloading skips.
pub const KERNEL_ALIGN: u32 = 8;
const DESCRIPTOR_ALIGN: u32 = 6;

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
    pub references: Vec<Vec<Reference>>,
    /// By region.
    pub remarks: Vec<Remarks>,
    /// By region, in order: the offsets inside it that only its own code refers to. They are most of the labels,
    /// and need no mark.
    pub inner_targets: Vec<Vec<u64>>,
    /// By region: the offsets of the instructions that execution does not run on from.
    pub dead_ends: Vec<Vec<u64>>,
    /// The sums that are right only while their target stays on one side, each with whether that is behind them.
    pub one_sided: BTreeMap<Place, bool>,
    /// The ends of the `s_getpc` instructions that sums count from.
    pub bases: BTreeSet<Place>,
    pub links: BTreeMap<Place, Vec<Link>>,
    pub descriptors: BTreeMap<Place, Described<'a>>,
    /// The addresses that could not be recovered: where each is, and what a warning says of it.
    pub pins: Vec<(Place, String)>,
    /// Pairs of places that must keep their distance, the later one first.
    pub ties: BTreeSet<(Place, Place)>,
    /// The symbols that a branch of their own function goes back to.
    pub loop_heads: BTreeSet<Place>,
    /// By region: the symbol of a kernel that has no code.
    pub empty_kernels: HashMap<usize, usize>,
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Program<'a>, is_portable: bool) -> Plan<'a> {
        let object = program.object();
        let mut plan = Plan {
            program,
            labels: Labels::new(object),
            is_source: object.sections().iter().map(|section| comes_from_source(object, section)).collect(),
            references: Vec::new(),
            remarks: Vec::new(),
            inner_targets: vec![Vec::new(); program.regions().len()],
            dead_ends: Vec::new(),
            bases: BTreeSet::new(),
            links: BTreeMap::new(),
            descriptors: BTreeMap::new(),
            one_sided: BTreeMap::new(),
            pins: Vec::new(),
            ties: BTreeSet::new(),
            loop_heads: BTreeSet::new(),
            empty_kernels: HashMap::new(),
        };
        let bases = plan.follow_references();
        plan.follow_relocations(bases);
        let entry = object.header().entry;
        if let Some(place) =
            program.locate(0, entry).filter(|place| entry != 0 && place.1 > 0 && plan.is_source[place.0])
        {
            plan.tie((place.0, 0), place);
        }
        if is_portable {
            plan.bases.iter().for_each(|&place| plan.labels.at(place).is_target = true);
        }
        plan.find_descriptors(is_portable);
        let regions = program.regions().iter().enumerate();
        plan.empty_kernels =
            regions.filter_map(|(index, region)| Some((index, plan.labels.detach_empty(region)?))).collect();
        plan.mark_ends();
        plan.pin();
        plan.merge_marked_targets();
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
        let launches = Launches::new(program);
        let (addresses, seen) = values::addresses_and(program, |flow: &Flow| {
            let branches: Vec<_> = flow.transfers.iter().filter_map(|&(step, _)| flow.steps[step].branch()).collect();
            let last_steps = flow.blocks.iter().map(|block| &flow.steps[block.steps.end - 1]);
            let dead_ends = last_steps.filter(|step| !control_of(step).continues()).map(|step| step.offset).collect();
            (branches, dead_ends, Remarks::of(flow, launches.of(&flow.region), program))
        });
        for (((index, region), mut addresses), seen) in program.regions().iter().enumerate().zip(addresses).zip(seen) {
            let (mut references, dead_ends, remarks) = seen;
            self.dead_ends.push(dead_ends);
            self.remarks.push(remarks);
            if region.content != Content::Code || !self.is_source[region.section] {
                self.references.push(Vec::new());
                continue;
            }
            let place = |offset| (region.section, offset);
            bases.extend(addresses.sums.iter().map(|sum| (place(sum.site + 4), sum.base)));
            self.bases.extend(addresses.sums.iter().map(|sum| place(sum.base)));
            self.one_sided.extend(addresses.one_sided.iter().map(|(&site, &side)| (place(site), side)));
            references.extend(addresses.sums);
            references.retain(|reference| program.is_settled(region, reference));
            references.sort_by_key(|reference| reference.site);
            references.retain(|reference| {
                let target = self.target_of(region, reference);
                match target {
                    Some(inner) if place(region.offset) < inner && inner < place(region.end()) => {
                        self.inner_targets[index].push(inner.1)
                    }
                    Some(target) => self.labels.at(target).is_target = true,
                    None => drop(addresses.doubts.insert(reference.site, values::Doubt::Sum)),
                }
                target.is_some()
            });
            self.inner_targets[index].sort_unstable();
            self.inner_targets[index].dedup();
            let is_back_at_start = |step: Step| {
                control_of(&step) != Control::Call
                    && step.branch().is_some_and(|branch| branch.target == region.address)
            };
            if self.labels.marks.get(&place(region.offset)).is_some_and(|mark| !mark.starts.is_empty())
                && references.iter().any(|reference| reference.target == region.address)
                && region.steps().any(is_back_at_start)
            {
                self.loop_heads.insert(place(region.offset));
            }
            self.references.push(references);
            // What follows from a function's first fault would only repeat it.
            if let Some((&site, doubt)) = addresses.doubts.first_key_value() {
                let name = Escaped(region.function.unwrap_or(b"unnamed code"));
                let address = region.address + (site - region.offset);
                self.pins.push((place(site), format!("{name} {doubt} at {address:#x}")));
            }
        }
        bases
    }

    /// For the rare work that asks the marks for every label.
    pub(super) fn mark_inner_targets(&mut self) {
        for (region, targets) in self.program.regions().iter().zip(&mut self.inner_targets) {
            targets.drain(..).for_each(|offset| self.labels.at((region.section, offset)).is_target = true);
        }
    }

    /// Leaves an inner target to the mark that its place has for another reason.
    fn merge_marked_targets(&mut self) {
        for (region, targets) in self.program.regions().iter().zip(&mut self.inner_targets) {
            let mut marks = self.labels.marks.range_mut((region.section, region.offset)..).peekable();
            targets.retain(|&offset| {
                while marks.next_if(|mark| *mark.0 < (region.section, offset)).is_some() {}
                let mark = marks.next_if(|mark| *mark.0 == (region.section, offset));
                mark.map(|(_, mark)| mark.is_target = true).is_none()
            });
        }
    }

    /// The label of a loop that starts with its function. A line added after the symbol runs once, before the loop.
    pub fn loop_label(&self, place: Place) -> String {
        format!(".Lloop{}_{:x}", place.0, place.1)
    }

    pub(super) fn tie(&mut self, earlier: Place, later: Place) {
        self.labels.at(earlier).is_target = true;
        self.labels.at(later).is_target = true;
        self.ties.insert((later, earlier));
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
            let preloads = bytes.is_some_and(|bytes| bytes.preload_prologue(program.target().processor()) > 0);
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

    /// An unknown address could be that of any instruction of the function that computes it, of any block of another,
    /// or of any data.
    fn pin(&mut self) {
        if self.pins.is_empty() {
            return;
        }
        self.mark_inner_targets();
        let (program, sections) = (self.program, self.program.object().sections());
        let suspects: BTreeSet<_> = self.pins.iter().filter_map(|pin| program.region_index(pin.0)).collect();
        let mut places: Vec<Place> = self.labels.marks.keys().copied().collect();
        for (index, region) in program.regions().iter().enumerate().filter(|(_, it)| it.content == Content::Code) {
            let is_suspect = suspects.contains(&index);
            let ends = region.steps().filter(|step| is_suspect || control_of(step) != Control::Next);
            let offsets = ends.map(|step| step.end()).chain([region.offset, region.end()]);
            places.extend(offsets.map(|offset| (region.section, offset)));
        }
        let can_be_reached =
            |section: usize| sections[section].is_loaded() && sections[section].kind != consts::SHT_NOTE;
        for place in places.into_iter().filter(|place| self.is_source[place.0] && can_be_reached(place.0)) {
            self.labels.at(place).is_pinned = true;
        }
    }
}
