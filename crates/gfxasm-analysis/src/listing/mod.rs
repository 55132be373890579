//! Disassembly for people, with addresses and bytes beside each instruction.

mod json;
mod operands;
mod targets;

use std::collections::HashMap;
use std::io::{self, Write};

use gfxasm_code::flow::{Flow, HighBits};
use gfxasm_code::launch::{Key, Launch, key_of};
use gfxasm_code::live::{Analyser, Liveness, RegisterSet};
use gfxasm_code::{Content, Excerpts, Form, Lines, Place, Program, Reference, Region, Relocated, Step, spelling};
use gfxasm_isa::{Codec, Feature, Wave};
use gfxasm_object::descriptor::Descriptor;
use gfxasm_object::elf::consts;
use gfxasm_object::{Kernel, relocation};
use gfxasm_support::text::Output;
use gfxasm_support::{Escaped, Pattern, parallel};

use crate::landmarks::with_offset;
use crate::source::labels::{Labels, Mark};
use crate::source::{self, data, descriptor, names};
pub use json::{Extras, loose_json};
pub use operands::{operand_value, parts, place_name};
use targets::Targets;

/// Past an instruction of two words.
const LIVE_COLUMN: usize = 95;
/// So many unknown words of loose bytes are tried on the other processors.
const WORDS_WITH_HINTS: usize = 100;

/// Which functions to list.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Filter<'a> {
    /// Only those with a name that fits.
    pub name: Option<&'a Pattern>,
    /// Only those that run with this wave size.
    pub wave: Option<Wave>,
}

impl Filter<'_> {
    pub(crate) fn chooses(&self, region: &Region) -> bool {
        self.name.is_none_or(|pattern| region.function.is_some_and(|name| pattern.matches_symbol(name)))
            && self.wave.is_none_or(|wave| region.codec.target().wave() == wave)
    }

    pub(crate) fn chooses_kernel(&self, launch: &Launch) -> bool {
        self.name.is_none_or(|pattern| pattern.matches_symbol(launch.kernel.name))
            && self.wave.is_none_or(|wave| launch.wave == wave)
    }
}

/// The chosen parts of a program, ready to be written.
pub struct Listing<'a> {
    program: &'a Program<'a>,
    regions: Vec<&'a Region<'a>>,
    labels: Labels<'a>,
    kernels: HashMap<Key<'a>, Kernel<'a>>,
    /// The symbols of the kernels that have no code.
    empty_kernels: HashMap<Key<'a>, usize>,
    /// The kernels of version 2, by the places of their headers.
    headers: HashMap<Place, Kernel<'a>>,
    /// By section. Only a listing as text fills them in.
    targets: Vec<Targets>,
    /// The symbols that an address can be told from, in order.
    landmarks: Vec<(Place, usize)>,
    analyser: Option<Analyser<'a>>,
    excerpts: Option<Excerpts<'a>>,
    shows_operands: bool,
}

/// So many steps are decoded at a time, so that their texts come from memory together.
const STEPS_AHEAD: usize = 32;

/// Calls `visit` for each step, with the codec that shows it rightly, its reference, and whether its high bits are unknown.
fn for_each_step(
    out: &mut Output,
    region: &Region,
    program: Option<&Program>,
    mut visit: impl FnMut(&mut Output, &Step, &Codec, Option<&Reference>, bool) -> io::Result<()>,
) -> io::Result<()> {
    let high_bits = HighBits::of_steps(region);
    // Branches are too many to keep.
    let mut sums = region.find_references(false).found.into_iter().peekable();
    let (mut steps, mut batch, mut high_bits) = (region.steps(), Vec::with_capacity(STEPS_AHEAD), high_bits.iter());
    loop {
        batch.clear();
        batch.extend(steps.by_ref().take(STEPS_AHEAD));
        batch.iter().flat_map(|step| &step.decoded).for_each(|instruction| out.expect_instruction(instruction));
        for step in &batch {
            let bits = high_bits.next().copied().unwrap_or(HighBits::Known(0));
            let reference = sums.next_if(|sum| sum.site == step.offset).or_else(|| step.branch());
            let reference = reference.filter(|found| program.is_none_or(|program| program.is_settled(region, found)));
            let codec = if bits == HighBits::Known(0) { &region.codec } else { &bits.apply(region.codec) };
            visit(out, step, codec, reference.as_ref(), bits == HighBits::Mixed)?;
        }
        if batch.len() < STEPS_AHEAD {
            return Ok(());
        }
    }
}

/// One line, without its end. `label` stands for a branch's offset.
fn put_step(out: &mut Output, step: &Step, codec: &Codec, label: Option<&str>, is_mixed: bool) -> io::Result<()> {
    let start = out.text.len();
    out.put("\t");
    match &step.decoded {
        Ok(instruction) => out.put_instruction(codec, instruction, label.unwrap_or_default().as_bytes()),
        Err(_) => spelling::put_undecoded(out, step)?,
    }
    out.put(" ");
    out.put_encoding(start, step.address, step.bytes);
    match step.decoded {
        Err(error) => write!(out.text, " <{error}>"),
        Ok(instruction) if is_mixed && !instruction.is_scalar() => {
            write!(out.text, " <high VGPR bits differ by path>")
        }
        Ok(_) => Ok(()),
    }
}

/// Ends a line with the counts and the names of the live registers.
fn put_live(out: &mut Output, live: &RegisterSet) -> io::Result<()> {
    let start = out.text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    out.text.resize(out.text.len().max(start + LIVE_COLUMN), b' ');
    let pressure = live.pressure();
    let agprs = if pressure.agprs > 0 { format!(" {}a", pressure.agprs) } else { String::new() };
    write!(out.text, " live {}v{agprs} {}s: {live}", pressure.vgprs, pressure.sgprs)
}

fn is_labelled(step: &Step, codec: &Codec, reference: &Reference) -> bool {
    reference.form == Form::Branch
        && step.decoded.is_ok_and(|instruction| source::takes_label(&instruction, codec.target().processor()))
}

/// Lists bytes that come with no file. Assembling the listing gives them back.
pub fn loose(bytes: &[u8], codec: Codec, sink: &mut dyn Write) -> io::Result<()> {
    list_loose(bytes, codec, None, sink)
}

/// As [`loose`], with the registers that are live before each instruction.
pub fn loose_live(bytes: &[u8], codec: Codec, sink: &mut dyn Write) -> io::Result<()> {
    let flow = Flow::new(&Region::loose(bytes, codec), None);
    list_loose(bytes, codec, Some(&Liveness::alone(&flow)), sink)
}

fn list_loose(bytes: &[u8], codec: Codec, liveness: Option<&Liveness>, sink: &mut dyn Write) -> io::Result<()> {
    let (region, mut out) = (Region::loose(bytes, codec), Output::new(sink));
    let mut live = liveness.map(Liveness::sets);
    let mut hints = 0..WORDS_WITH_HINTS;
    let (wanted, starts) = (Targets::within(bytes.len()), Targets::within(bytes.len()));
    for step in region.steps() {
        starts.add(step.offset);
        step.branch().filter(|found| found.target < bytes.len() as u64).inspect(|found| wanted.add(found.target));
    }
    for_each_step(&mut out, &region, None, |out, step, codec, reference, is_mixed| {
        if wanted.has(step.offset) {
            writeln!(out, ".L{:x}:", step.offset)?;
        }
        let target = reference.filter(|found| is_labelled(step, codec, found) && starts.has(found.target));
        put_step(out, step, codec, target.map(|found| format!(".L{:x}", found.target)).as_deref(), is_mixed)?;
        if step.decoded.is_err() && hints.next().is_some() {
            let elsewhere = crate::explain::elsewhere(&bytes[step.offset as usize..], codec, 1);
            elsewhere.into_iter().try_for_each(|reading| write!(out.text, " <{reading}>"))?;
        }
        live.as_mut().and_then(Iterator::next).map_or(Ok(()), |live| put_live(out, &live))?;
        out.end_line()
    })?;
    out.flush()
}

impl<'a> Listing<'a> {
    /// Chooses the regions. With a name to look for, padding and data are left out.
    pub fn new(program: &'a Program<'a>, filter: Filter) -> Listing<'a> {
        let regions: Vec<_> = program.regions().iter().filter(|region| filter.chooses(region)).collect();
        let mut labels = Labels::new(program.object());
        let empty_kernels =
            program.code().filter_map(|region| Some((key_of(region), labels.detach_empty(region)?))).collect();
        let starts =
            labels.marks.iter().flat_map(|(&place, mark)| mark.starts.iter().map(move |&index| (place, index)));
        let landmarks = starts.collect();
        let all = program.object().kernels();
        let kernels: HashMap<_, _> = all
            .iter()
            .filter(|kernel| kernel.entry.is_some())
            .map(|&kernel| ((kernel.entry, Some(kernel.name)), kernel))
            .collect();
        let headers = kernels.values().map(|&kernel| (kernel.descriptor_place, kernel)).collect();
        let targets = Vec::new();
        Listing {
            program,
            regions,
            labels,
            kernels,
            empty_kernels,
            headers,
            targets,
            landmarks,
            analyser: None,
            excerpts: None,
            shows_operands: false,
        }
    }

    /// Shows the registers that are live before each instruction.
    pub fn with_live_registers(self) -> Listing<'a> {
        Listing { analyser: Some(Analyser::new(self.program)), ..self }
    }

    /// Gives each instruction its operation, operands and modifiers, in JSON.
    pub fn with_operands(self) -> Listing<'a> {
        Listing { shows_operands: true, ..self }
    }

    /// Shows each instruction's line of source. This reads the source files that `lines` names.
    pub fn with_source(self, lines: &'a Lines) -> Listing<'a> {
        Listing { excerpts: Some(Excerpts::new(lines)), ..self }
    }

    /// Gives `write` the region's live registers, if they are asked for.
    fn with_liveness<R>(&self, region: &Region, write: impl FnOnce(Option<&Liveness>) -> R) -> R {
        let flow = self.analyser.as_ref().map(|_| Flow::new(region, Some(self.program)));
        write(self.analyser.as_ref().zip(flow.as_ref()).map(|(analyser, flow)| analyser.analyse(flow)).as_ref())
    }

    /// The place of a branch's target, if it is in the same section.
    fn branch_target(&self, region: &Region, reference: &Reference) -> Option<Place> {
        let section = &self.program.object().sections()[region.section];
        let offset = reference.target.checked_sub(section.address).filter(|&offset| offset < section.size)?;
        (reference.form == Form::Branch).then_some((region.section, offset))
    }

    /// `symbol+0x10`, from the nearest symbol before an address.
    fn describe(&self, from: usize, address: u64) -> String {
        let Some(place) = self.program.locate(from, address) else { return format!("{address:#x}") };
        let nearest = self.landmarks[..self.landmarks.partition_point(|landmark| landmark.0 <= place)].last();
        let (name, offset) = match nearest.filter(|landmark| landmark.0.0 == place.0) {
            Some(&((_, start), index)) => (self.labels.names.symbols[index].name, place.1 - start),
            None => (self.program.object().sections()[place.0].name, place.1),
        };
        with_offset(name, offset as i64)
    }

    fn relocation_target(&self, (relocation, symbol): &Relocated) -> String {
        let name =
            symbol.map_or(&[][..], |symbol| match symbol.section.filter(|_| symbol.kind == consts::STT_SECTION) {
                Some(section) => self.program.object().sections()[section].name,
                None => symbol.name,
            });
        with_offset(name, relocation.addend.unwrap_or(0))
    }

    /// Writes the listing as text.
    pub fn write(self, sink: &mut dyn Write) -> io::Result<()> {
        let out = &mut Output::new(sink);
        self.put(out).and_then(|()| out.flush())
    }

    fn find_targets(&mut self) {
        let sections = self.program.object().sections().iter();
        self.targets = sections.map(|it| Targets::within(if it.is_code() { it.data.len() } else { 0 })).collect();
        let mark = |region: &&Region| {
            let branches = region.steps().filter_map(|step| step.branch());
            for branch in branches.filter(|branch| self.program.is_settled(region, branch)) {
                self.branch_target(region, &branch).inspect(|place| self.targets[place.0].add(place.1));
            }
        };
        let code: Vec<_> = self.regions.iter().copied().filter(|region| region.content == Content::Code).collect();
        parallel::map(&code, |region| region.bytes.len(), mark);
    }

    /// As [`write`](Self::write), to an output that several listings share.
    pub fn put(mut self, out: &mut Output) -> io::Result<()> {
        let program = self.program;
        self.find_targets();
        writeln!(out, ".amdgcn_target \"{}\"", source::target_id(program))?;
        match program.object().version() {
            Some(version @ ..4) => writeln!(out, "// code object version {version}")?,
            Some(version) => writeln!(out, ".amdhsa_code_object_version {version}")?,
            None => {}
        }
        source::put_filler(out, program.codec())?;
        let (mut section, mut wave) = (None, Wave::W32);
        let with_changes = self.regions.iter().map(|&region| {
            let target = region.codec.target();
            let has_new_wave = region.content == Content::Code
                && target.processor().has(Feature::Wave32)
                && std::mem::replace(&mut wave, target.wave()) != wave;
            (region, section.replace(region.section) != Some(region.section), has_new_wave)
        });
        let write = |&(region, has_new_section, has_new_wave): &(&Region, bool, bool), out: &mut Output| {
            if has_new_section {
                writeln!(out, "\n// section {}", Escaped(program.object().sections()[region.section].name))?;
            }
            if has_new_wave {
                writeln!(out, "\n.gfxasm_wave {}", region.codec.target().wave().lanes())?;
            }
            match region.content {
                Content::Code => self.with_liveness(region, |liveness| self.code(out, region, liveness)),
                _ => self.other(out, region),
            }
        };
        parallel::write(&with_changes.collect::<Vec<_>>(), |part| part.0.bytes.len(), out, write)
    }

    /// Defines the symbols and labels from `start` up to `end`, where no line ends between them.
    fn marks(&self, out: &mut Output, section: usize, start: u64, end: u64) -> io::Result<()> {
        let (mut from, unmarked) = (start, Mark::default());
        while let Some(offset) = self.first_mark(section, from, end) {
            let mark = self.labels.marks.get(&(section, offset)).unwrap_or(&unmarked);
            for &index in &mark.starts {
                if self.labels.names.symbols[index].kind != consts::STT_NOTYPE {
                    out.end_line()?;
                }
                self.labels.put_comment(out, index)?;
                self.labels.put_symbol(out, index, offset - start)?;
            }
            if self.targets[section].has(offset) {
                self.labels.put_target(out, (section, offset), mark, offset - start)?;
            }
            from = offset + 1;
        }
        Ok(())
    }

    /// The first symbol or branch target from `start` up to `end`.
    fn first_mark(&self, section: usize, start: u64, end: u64) -> Option<u64> {
        let symbol =
            self.labels.marks.range((section, start.min(end))..(section, end)).next().map(|(place, _)| place.1);
        self.targets[section].first(start, symbol.unwrap_or(end)).or(symbol)
    }

    fn next_mark(&self, region: &Region, from: u64) -> u64 {
        self.first_mark(region.section, from, region.end()).unwrap_or(region.end())
    }

    fn code(&self, out: &mut Output, region: &Region, liveness: Option<&Liveness>) -> io::Result<()> {
        let kernel = self.kernels.get(&key_of(region));
        if let Some(&symbol) = self.empty_kernels.get(&key_of(region)) {
            out.end_line()?;
            self.labels.put_comment(out, symbol)?;
            self.labels.put_symbol(out, symbol, 0)?;
        }
        let mut next_mark = self.next_mark(region, region.offset);
        if let Some(kernel) = kernel.filter(|kernel| next_mark != region.offset && Descriptor::of(kernel).is_some()) {
            writeln!(out, "\n// {}", Escaped(kernel.name))?;
        }
        let mut relocations =
            self.program.relocations_in(region.section, region.offset, region.end()).iter().peekable();
        let (mut live, mut shown_line) = (liveness.map(Liveness::sets), None);
        let mut unset = liveness.map(|liveness| liveness.unset).filter(|unset| !unset.is_empty());
        for_each_step(out, region, Some(self.program), |out, step, codec, reference, is_mixed| {
            if next_mark < step.end() {
                self.marks(out, region.section, step.offset, step.end())?;
                next_mark = self.next_mark(region, step.end());
            }
            if let Some(unset) = unset.take() {
                writeln!(out, "\t// read, but set by neither the ABI nor the code: {unset}")?;
            }
            if let Some(excerpts) = &self.excerpts
                && let Some(line) = excerpts.lines.at((region.section, step.offset))
                && shown_line.replace(line) != Some(line)
            {
                writeln!(out, "// {}", excerpts.shown(line))?;
            }
            let place = reference
                .filter(|found| is_labelled(step, codec, found))
                .and_then(|found| self.branch_target(region, found));
            put_step(out, step, codec, place.map(|place| self.labels.name(place)).as_deref(), is_mixed)?;
            if let Some(reference) =
                reference.filter(|found| place.is_none() && !matches!(found.form, Form::High | Form::NegatedHigh))
            {
                write!(out.text, " <{}>", self.describe(region.section, reference.target))?;
            }
            while let Some(entry) = relocations.next_if(|entry| entry.0.offset < step.end()) {
                write!(
                    out.text,
                    " <{} {}>",
                    relocation::name(entry.0.kind).unwrap_or("relocation"),
                    self.relocation_target(entry)
                )?;
            }
            live.as_mut().and_then(Iterator::next).map_or(Ok(()), |live| put_live(out, &live))?;
            out.end_line()
        })?;
        if let Some((kernel, bytes)) = kernel.and_then(|kernel| Some((kernel, Descriptor::of(kernel)?))) {
            let name = if names::is_spellable(kernel.name) {
                names::spelt(kernel.name)
            } else {
                format!("\"{}\"", Escaped(kernel.name))
            };
            out.end_line()?;
            descriptor::put_block(out, &name, &bytes, region.codec.target())?;
        }
        Ok(())
    }

    /// Padding, data, or the header of a version 2 kernel.
    fn other(&self, out: &mut Output, region: &Region) -> io::Result<()> {
        let header = self.headers.get(&(region.section, region.offset));
        if let Some(kernel) =
            header.filter(|kernel| region.content == Content::Data && kernel.descriptor == region.bytes)
        {
            self.marks(out, region.section, region.offset, region.end())?;
            return descriptor::put_fields(out, kernel, None);
        }
        let mut at = region.offset;
        while at < region.end() {
            self.marks(out, region.section, at, at + 1)?;
            let part = region.part(at, self.next_mark(region, at + 1), region.content);
            let is_padding = region.content == Content::Padding;
            writeln!(out, "\t// {:012X}: {}", part.address, if is_padding { "padding" } else { "data" })?;
            if is_padding {
                data::put_padding(out, part.bytes, at)?
            } else {
                data::put_bytes(out, part.bytes, at)?
            }
            at = part.end();
        }
        Ok(())
    }
}
