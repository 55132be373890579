//! Lifted source, section by section. A kernel's descriptor follows its code, as in compiler output.

use std::io::{self, Write};

use gfxasm_code::program::NOP;
use gfxasm_code::{Content, Place, Region};
use gfxasm_isa::{Codec, Feature, Wave};
use gfxasm_object::descriptor::Descriptor;
use gfxasm_object::elf::{self, Note, Section, consts};
use gfxasm_object::metadata::{Value, hsa_problems};
use gfxasm_object::{pal, relocation};
use gfxasm_support::text::Output;
use hashbrown::HashMap;

use super::bodies::{Body, Frame};
use super::code::specifier;
use super::links::{Link, Referent};
use super::plan::{Described, KERNEL_ALIGN, Plan};
use super::sections;
use crate::source::labels::Mark;
use crate::source::{self, data, descriptor};

/// How instructions are written.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// For the strict assembler, which has yet to show that no marker is missing.
    Hasty,
    /// Each line is read back, and gets the markers that it needs.
    Careful,
    /// For llvm-mc, whose codec this is.
    Portable(Codec),
}

impl Manner {
    pub fn is_portable(self) -> bool {
        matches!(self, Manner::Portable(_))
    }
}

pub struct Writer<'a, 'o> {
    pub plan: &'a Plan<'a>,
    pub out: &'a mut Output<'o>,
    pub manner: Manner,
    pub warnings: Vec<String>,
    /// By section: the line that selects it.
    directives: Vec<String>,
    /// By section: how far it has been written, once it has been begun.
    written: HashMap<usize, u64>,
    current: Option<usize>,
    /// The place whose alignment has been written with the padding before it.
    aligned: Option<(usize, u64)>,
    wave: Wave,
}

impl<'a, 'o> Writer<'a, 'o> {
    pub fn new(plan: &'a Plan<'a>, out: &'a mut Output<'o>, manner: Manner) -> Writer<'a, 'o> {
        Writer {
            plan,
            out,
            manner,
            warnings: Vec::new(),
            directives: Vec::new(),
            written: HashMap::new(),
            current: None,
            aligned: None,
            wave: Wave::W32,
        }
    }

    fn section(&self, index: usize) -> &'a Section<'a> {
        &self.plan.program.object().sections()[index]
    }

    /// Writes one function's instructions, and gives their warnings.
    pub fn body(plan: &'a Plan<'a>, out: &'a mut Output<'o>, manner: Manner, body: &Body) -> io::Result<Vec<String>> {
        let (mut writer, region) = (Writer::new(plan, out, manner), &plan.program.regions()[body.region]);
        writer.written.insert(region.section, region.offset);
        writer.aligned = body.aligned;
        writer.code(body.region).map(|()| writer.warnings)
    }

    /// Writes the sections without their instructions, and then the symbols that are in none. `out` leads to `frame`.
    pub fn frame(&mut self, frame: &Frame) -> io::Result<Vec<Body>> {
        let (plan, object, mut bodies) = (self.plan, self.plan.program.object(), Vec::<Body>::new());
        self.directives = sections::directives(plan);
        let mut counts = HashMap::new();
        object.sections().iter().for_each(|section| *counts.entry(section.name).or_insert(0) += 1);
        // Sections of one name are told apart by the order in which they are begun.
        let can_follow = |described: &&Described| {
            let home = self.section(described.kernel.descriptor_place.0);
            !home.is_code() && counts[home.name] == 1
        };
        let by_entry: HashMap<_, _> = plan
            .descriptors
            .values()
            .filter(can_follow)
            .map(|d| ((d.kernel.entry, Some(d.kernel.name)), d.kernel))
            .collect();
        let mut regions =
            plan.program.regions().iter().enumerate().filter(|(_, region)| plan.is_source[region.section]).peekable();
        let mut order: Vec<_> = object.sections().iter().filter(|section| plan.is_source[section.index]).collect();
        order.sort_by_key(|section| (!section.is_code(), !section.is_loaded(), section.kind == consts::SHT_NOTE));
        for section in order {
            if !section.is_code() {
                self.data_up_to(section.index, section.size)?;
            }
            while let Some((index, region)) = regions.next_if(|(_, region)| region.section == section.index) {
                if region.content == Content::Code {
                    self.begin_code(index, region)?;
                    let after = bodies.last().map_or(0, |last| last.after.end)..frame.length() + self.out.text.len();
                    bodies.push(Body { region: index, after, warnings: self.warnings.len(), aligned: self.aligned });
                    self.reach(region.section, region.offset, region.end())?;
                } else {
                    self.padding_or_data(region)?;
                }
                let Some(kernel) = by_entry.get(&(Some((region.section, region.offset)), region.function)) else {
                    continue;
                };
                let (home, start) = kernel.descriptor_place;
                if plan
                    .descriptors
                    .range((home, self.written.get(&home).copied().unwrap_or(0))..)
                    .next()
                    .is_some_and(|next| *next.0 == (home, start))
                {
                    self.data_up_to(home, start + kernel.descriptor.len() as u64)?;
                }
            }
            if !self.written.contains_key(&section.index)
                || plan.labels.marks.contains_key(&(section.index, section.size))
            {
                self.finish_section(section)?;
            }
        }
        sections::put_homeless_symbols(self.out, &plan.labels.names).map(|()| bodies)
    }

    fn finish_section(&mut self, section: &Section) -> io::Result<()> {
        let mark = self.plan.labels.marks.get(&(section.index, section.size));
        if !self.written.contains_key(&section.index)
            || mark.is_some_and(|mark| !mark.starts.is_empty() || mark.is_target || mark.is_pinned)
        {
            self.select(section.index)?;
        }
        self.marks(section.index, section.size, section.size + 1)
    }

    fn select(&mut self, index: usize) -> io::Result<()> {
        if self.current.replace(index) != Some(index) {
            writeln!(self.out, "\n{}", self.directives[index])?;
        }
        if !self.written.contains_key(&index) {
            if !self.plan.pins.is_empty() {
                writeln!(self.out, ".Lstart{index}:")?;
            }
            // Linking pads the file to this, so a larger claim is left to the layout.
            let own = self.section(index).align.clamp(1, 1 << 16).ilog2();
            let align = own.max(self.plan.labels.marks.get(&(index, 0)).map_or(0, |mark| mark.align));
            self.written.insert(index, 0);
            self.aligned = Some((index, 0));
            if align > 0 {
                writeln!(self.out, ".p2align {align}")?;
            }
        }
        Ok(())
    }

    fn begin_code(&mut self, index: usize, region: &Region) -> io::Result<()> {
        self.select(region.section)?;
        let target = region.codec.target();
        if !self.manner.is_portable() && target.processor().has(Feature::Wave32) && self.wave != target.wave() {
            self.wave = target.wave();
            writeln!(self.out, ".gfxasm_wave {}", self.wave.lanes())?;
        }
        self.plan.empty_kernels.get(&index).map_or(Ok(()), |&symbol| self.empty_kernel(region, symbol))
    }

    fn padding_or_data(&mut self, region: &Region) -> io::Result<()> {
        let mut links = self.plan.links.range((region.section, region.offset)..(region.section, region.end()));
        if region.content != Content::Padding || links.next().is_some() {
            return self.data_up_to(region.section, region.end());
        }
        self.select(region.section)?;
        self.padding(region)?;
        self.reach(region.section, region.offset, region.end())
    }

    /// Stands apart from the code that shares its address, so that either can be edited.
    fn empty_kernel(&mut self, region: &Region, symbol: usize) -> io::Result<()> {
        if self.aligned.take() != Some((region.section, region.offset))
            && region.offset.is_multiple_of(1 << KERNEL_ALIGN)
        {
            writeln!(self.out, ".p2align {KERNEL_ALIGN}")?;
        }
        self.declare(symbol)?;
        self.plan.labels.put_symbol(self.out, symbol, 0)?;
        writeln!(self.out, ".size {0}, .-{0}", self.plan.labels.names.spelt(symbol))
    }

    fn declare(&mut self, index: usize) -> io::Result<()> {
        let labels = &self.plan.labels;
        let symbol = &labels.names.symbols[index];
        if symbol.kind != consts::STT_NOTYPE || symbol.binding != consts::STB_LOCAL {
            self.out.end_line()?;
        }
        labels.put_comment(self.out, index)?;
        sections::put_attributes(self.out, &labels.names, index)
    }

    /// Notes that a piece has been written, and gives their sizes to the symbols that end with it.
    fn reach(&mut self, section: usize, start: u64, end: u64) -> io::Result<()> {
        self.written.insert(section, end);
        let mark = self.plan.labels.marks.get(&(section, end)).filter(|_| start < end);
        mark.map_or(Ok(()), |mark| self.sizes(mark, end, 0))
    }

    /// Writes the sizes of the symbols that end at `offset`, which is `ahead` bytes from here.
    fn sizes(&mut self, mark: &Mark, offset: u64, ahead: u64) -> io::Result<()> {
        let (object, labels) = (self.plan.program.object(), &self.plan.labels);
        for &index in &mark.ends {
            let (symbol, name) = (&labels.names.symbols[index], labels.names.spelt(index));
            let start = object.place(symbol).map_or(0, |(_, start)| start);
            match symbol.size.wrapping_sub(offset - start).wrapping_add(ahead) {
                0 => writeln!(self.out, ".size {name}, .-{name}")?,
                more => writeln!(self.out, ".size {name}, .-{name}+{more}")?,
            }
        }
        Ok(())
    }

    /// The offset of the first mark from `from` on, or else the section's size.
    pub fn next_mark(&self, section: usize, from: u64) -> u64 {
        let next = self.plan.labels.marks.range((section, from)..(section + 1, 0)).next();
        next.map_or(self.section(section).size, |(place, _)| place.1)
    }

    /// Writes what stands from `start` up to `end`, before a line that gives all those bytes.
    pub fn marks(&mut self, section: usize, start: u64, end: u64) -> io::Result<()> {
        let mut marks = self.plan.labels.marks.range((section, start)..(section, end));
        marks.try_for_each(|(&place, mark)| self.mark(place, mark, start))
    }

    /// Writes what stands at a place, before the line that gives the bytes from `start` on.
    pub fn mark(&mut self, place: Place, mark: &Mark, start: u64) -> io::Result<()> {
        let (labels, section, ahead) = (&self.plan.labels, place.0, place.1 - start);
        if self.written.get(&section) != Some(&place.1) {
            self.sizes(mark, place.1, ahead)?;
        }
        if mark.align > 0 && ahead == 0 && self.aligned != Some(place) {
            writeln!(self.out, ".p2align {}", mark.align)?;
        }
        // The label goes first, so that a line added after a symbol is reached by all who refer to it.
        mark.starts.first().map_or(Ok(()), |&index| self.declare(index))?;
        labels.put_label(self.out, place, mark, ahead)?;
        for (number, &index) in mark.starts.iter().enumerate() {
            if number > 0 {
                self.declare(index)?;
            }
            labels.put_symbol(self.out, index, ahead)?;
        }
        if self.plan.loop_heads.contains(&place) {
            source::labels::put_definition(self.out, self.plan.loop_label(place), ahead)?;
        }
        if mark.is_pinned {
            self.keep(&format!(".-.Lstart{section}"), start as i64)?;
        }
        for (_, earlier) in self.plan.ties.range((place, (0, 0))..(place, place)) {
            self.keep(&format!("{}-{}", labels.name(place), labels.name(*earlier)), (place.1 - earlier.1) as i64)?;
        }
        Ok(())
    }

    /// Makes it an error for a distance to change.
    pub fn keep(&mut self, distance: &str, value: i64) -> io::Result<()> {
        writeln!(self.out, "{}.gfxasm_keep {distance}, {value}", if self.manner.is_portable() { "// " } else { "" })
    }

    /// Writes padding, the last of it as an alignment where it ends at one.
    fn padding(&mut self, region: &Region) -> io::Result<()> {
        let (section, mut at) = (self.section(region.section), region.offset);
        while at < region.end() {
            self.marks(section.index, at, at + 1)?;
            let end = self.next_mark(section.index, at + 1).min(region.end());
            let bytes = &section.data[at as usize..end as usize];
            let words = if at.is_multiple_of(4) && end.is_multiple_of(4) { bytes.as_chunks::<4>().0 } else { &[] };
            let run = 4 * words.iter().rev().take_while(|word| Some(*word) == words.last()).count() as u64;
            let needed = self.plan.labels.marks.get(&(section.index, end)).map_or(0, |mark| mark.align);
            let likely = (run + 1).next_power_of_two();
            let is_likely = end < section.size && end.is_multiple_of(likely) && likely <= section.align;
            let align = if needed > 0 || !is_likely { needed } else { likely.ilog2() };
            let left = (run % (1 << align)) as usize;
            data::put_padding(self.out, &bytes[..bytes.len() - left], at)?;
            if let Some(word) = words.last().filter(|_| left > 0) {
                match u32::from_le_bytes(*word) {
                    NOP => writeln!(self.out, ".p2align {align}")?,
                    word => writeln!(self.out, ".p2alignl {align}, {word:#x}")?,
                }
                self.aligned = Some((section.index, end));
            }
            at = end;
        }
        Ok(())
    }

    /// Writes a section's data from where it was left.
    fn data_up_to(&mut self, index: usize, end: u64) -> io::Result<()> {
        let (plan, section) = (self.plan, self.section(index));
        let is_first_notes = section.kind == consts::SHT_NOTE
            && plan.program.object().section_named(b".note").is_some_and(|own| own.index == index);
        let notes: Vec<_> = if is_first_notes {
            elf::notes(section.data, 4).flatten().filter(Note::is_metadata).collect()
        } else {
            Vec::new()
        };
        while let Some(at) = Some(self.written.get(&index).copied().unwrap_or(0)).filter(|&at| at < end) {
            self.select(index)?;
            let note = notes.get(notes.partition_point(|note| (note.offset as u64) < at));
            let described =
                plan.descriptors.range((index, at)..(index, end)).next().map(|(place, described)| (place.1, described));
            let fits = |described: &Described| at + described.kernel.descriptor.len() as u64 <= end;
            let next = if let Some((_, described)) =
                described.filter(|&(start, described)| start == at && fits(described))
            {
                self.descriptor(described)?
            } else if let Some(next) = note
                .filter(|note| note.offset as u64 == at)
                .map(|note| self.metadata(index, note))
                .transpose()?
                .flatten()
            {
                next.min(end)
            } else {
                let later_note =
                    notes.get(notes.partition_point(|note| note.offset as u64 <= at)).map(|note| note.offset as u64);
                self.plain_data(
                    section,
                    at,
                    [Some(end), later_note, described.map(|d| d.0).filter(|&start| start > at)]
                        .into_iter()
                        .flatten()
                        .min()
                        .unwrap_or(end),
                )?
            };
            self.reach(index, at, next)?;
        }
        Ok(())
    }

    /// The size and the expression of the data that gives a relocation. Unlike `.reloc`, that reaches a label through
    /// its section, as the file does.
    pub fn as_data(&self, section: usize, link: &Link) -> Option<(u64, String)> {
        let size = relocation::size(link.kind)?;
        let value = match (link.kind, link.referent) {
            (_, Referent::Nothing) => return None,
            (relocation::ABS64 | relocation::RELATIVE64, _) | (relocation::ABS32, Referent::Label(_)) => {
                self.link_text(link, "")
            }
            (relocation::REL32 | relocation::REL64, Referent::Label(place)) if place.0 != section => {
                let base = link.base.map_or(".".to_owned(), |base| self.base_label(section, base));
                format!("{}-{base}", self.link_text(link, ""))
            }
            (_, Referent::Label(_)) if link.base.is_none() => self.link_text(link, &specifier(link.kind, size as u8)?),
            _ => return None,
        };
        Some((size as u64, value))
    }

    /// Writes bytes up to the next thing that needs a line, and says where that is.
    fn plain_data(&mut self, section: &Section, at: u64, limit: u64) -> io::Result<u64> {
        let (plan, index) = (self.plan, section.index);
        let next_link = plan.links.range((index, at + 1)..(index + 1, 0)).next().map_or(u64::MAX, |(place, _)| place.1);
        let links = plan.links.get(&(index, at)).map_or(&[][..], Vec::as_slice);
        if let [link] = links
            && let Some((size, value)) = self.as_data(index, link)
            && at + size <= limit.min(next_link)
        {
            self.marks(index, at, at + size)?;
            writeln!(self.out, "\t{} {value}", if size == 8 { ".quad" } else { ".long" })?;
            return Ok(at + size);
        }
        self.marks(index, at, at + 1)?;
        for link in links {
            let gap = link.base.map_or(String::new(), |base| format!("+(.-{})", self.base_label(index, base)));
            self.raw_relocation(link, 0, &gap)?;
        }
        let end = self.next_mark(index, at + 1).min(next_link).min(limit);
        let align = plan.labels.marks.get(&(index, end)).map_or(0, |mark| mark.align);
        let has_owner = plan.labels.marks.get(&(index, end)).is_some_and(|mark| !mark.ends.is_empty());
        match section.data.get(at as usize..end as usize) {
            None => writeln!(self.out, "\t.zero {}", end - at)?,
            Some(bytes)
                if !section.is_code() && !has_owner && end - at < 1 << align && bytes.iter().all(|&byte| byte == 0) => {
            }
            Some(bytes) => data::put_bytes(self.out, bytes, at)?,
        }
        Ok(end)
    }

    fn descriptor(&mut self, described: &Described) -> io::Result<u64> {
        let (kernel, labels) = (&described.kernel, &self.plan.labels);
        let (section, start) = kernel.descriptor_place;
        let end = start + kernel.descriptor.len() as u64;
        self.marks(section, start, end)?;
        match described.function.zip(Descriptor::of(kernel)) {
            Some((function, bytes)) => {
                descriptor::put_block(self.out, &labels.names.spelt(function), &bytes, self.plan.program.target())?
            }
            None => {
                let entry = kernel
                    .entry
                    .map(|entry| format!("{}-{}", labels.name(entry), labels.name(kernel.descriptor_place)));
                descriptor::put_fields(self.out, kernel, entry.as_deref())?;
            }
        }
        Ok(end)
    }

    /// Writes a metadata note as YAML and says where it ends, unless an assembler would not take that.
    fn metadata(&mut self, section: usize, note: &Note) -> io::Result<Option<u64>> {
        let (start, end) = (note.offset as u64, (note.offset + 20 + note.data.len()).next_multiple_of(4) as u64);
        let is_hsa = source::writable_version(self.plan.program.object()).is_some();
        let value = Value::from_message_pack(note.data).ok();
        if self.manner.is_portable() && value.as_ref().is_some_and(Value::holds_binary) {
            return Ok(None);
        }
        let value = value.filter(|it| if is_hsa { hsa_problems(it).is_empty() } else { pal::pipeline(it).is_some() });
        let Some(((yaml, is_sorted), value)) = value.and_then(|value| Some((sections::faithful_yaml(&value)?, value)))
        else {
            let kind = if is_hsa { "HSA" } else { "PAL" };
            self.warnings.push(format!(
                "the metadata at offset {start:#x} of .note is not valid {kind} metadata, so it is kept as bytes"
            ));
            return Ok(None);
        };
        // Assemblers add a map of registers to PAL's note, and write that note last.
        let has_registers = pal::pipeline(&value).is_some_and(|pipeline| pipeline.get(".registers").is_some());
        let is_usual = is_sorted && (is_hsa || has_registers && end >= self.section(section).size);
        let name = if is_hsa { "amdgpu_metadata" } else { "amdgpu_pal_metadata" };
        self.marks(section, start, end)?;
        writeln!(self.out, ".{name}{}", if is_usual || self.manner.is_portable() { "" } else { " unsorted" })?;
        self.out.put(yaml);
        writeln!(self.out, ".end_{name}")?;
        Ok(Some(end))
    }
}
