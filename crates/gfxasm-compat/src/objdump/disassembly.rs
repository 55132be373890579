//! `-d`: each section from symbol to symbol, as llvm-objdump reads it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::Range;

use gfxasm_code::flow::vgpr_msb_set_by;
use gfxasm_isa::{Codec, Control, Feature, Instruction, Operation, Spelling};
use gfxasm_object::CodeObject;
use gfxasm_object::elf::{Relocation, Section, Symbol, consts};
use gfxasm_support::parallel;
use gfxasm_support::text::{Output, put_hex};

use super::lines::{Head, Lines};
use super::source::Source;
use super::{Options, TOOL, descriptor, tables};
use crate::Stop;
use crate::elf_input::{Input, printable, relocation_name};

/// Less code than this is listed before another thread has paid for its start.
const THREADS_FROM: usize = 512 << 10;

/// A symbol that can head a run of lines. The order is LLVM's: of those at one address, the last is shown.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Label<'a> {
    address: u64,
    name: Cow<'a, [u8]>,
    kind: u8,
}

/// The sorted labels of each section. The null section has the absolute symbols, which are many and rarely needed, unsorted.
fn labels_by_section<'a>(input: &Input<'a>) -> Vec<Vec<Label<'a>>> {
    let mut labels = vec![Vec::new(); input.object.sections().len()];
    for symbol in
        input.object.symbols().iter().filter(|symbol| !symbol.name.is_empty() && symbol.kind != consts::STT_SECTION)
    {
        let label = Label { address: tables::address_of(input, symbol), name: symbol.name.into(), kind: symbol.kind };
        labels[symbol.section.unwrap_or(0)].push(label);
    }
    labels.iter_mut().skip(1).for_each(|labels| labels.sort_unstable());
    labels
}

pub fn print(input: &Input, codec: Codec, options: &Options, out: &mut Output) -> Result<(), Stop> {
    let mut labels = labels_by_section(input);
    let code = input.object.sections().iter().filter(|s| s.is_code()).map(|s| s.data.len()).sum();
    let mut lines = None;
    let debug = (options.source_text || options.line_numbers).then(|| gfxasm_code::Lines::from_dwarf(&input.object));
    let debug = debug.map(|lines| {
        lines.inspect_err(|cause| TOOL.report("warning", &format!("'{}': {cause}", input.name))).unwrap_or_default()
    });
    let source = debug.as_ref().map(|lines| Source::new(input, lines, options));
    let mut missing: BTreeSet<&str> = options.symbols.iter().map(String::as_str).collect();
    for section in input
        .object
        .sections()
        .iter()
        .filter(|section| section.size > 0 && section.index > 0 && options.selects(section))
    {
        if !(section.is_code() || options.all_sections || !options.sections.is_empty()) {
            continue;
        }
        let own = &mut labels[section.index];
        if options.labels {
            for (number, address) in unnamed_targets(section, &codec, own).into_iter().enumerate() {
                own.push(Label { address, name: format!("L{number}").into_bytes().into(), kind: consts::STT_NOTYPE });
            }
            own.sort_unstable();
        }
        let first = own.partition_point(|label| label.address < section.address);
        if own.get(first).is_none_or(|label| label.address != section.address) {
            let kind = if section.is_code() { consts::STT_FUNC } else { consts::STT_OBJECT };
            own.insert(first, Label { address: section.address, name: section.name.into(), kind });
        }
        let relocations = if options.relocations { static_relocations(input, section)? } else { Vec::new() };
        let runs = runs(input, options, section, &labels[section.index]);
        if !runs.is_empty() {
            writeln!(out, "\nDisassembly of section {}:", input.text(section.name))?;
        }
        for label in runs.iter().flat_map(|run| &run.shown).filter(|_| !options.symbols.is_empty()) {
            missing.remove(&*input.text(&label.name));
        }
        let print = |runs: &[Run], lines: &mut Lines, out: &mut Output| {
            runs.iter().try_for_each(|run| {
                let relocations = &relocations[..];
                let annotate =
                    |place, out: &mut Output| source.as_ref().map_or(Ok(()), |source| source.put(place, out));
                let annotate = source.is_some().then_some(&annotate as Annotate);
                Printer { input, codec, options, section, labels: &labels, relocations, annotate, lines, out }.run(run)
            })
        };
        let batches = parallel::batches(&runs, |run| (run.addresses.end - run.addresses.start) as usize);
        if section.data.len() < THREADS_FROM || source.is_some() {
            let lines = lines.get_or_insert_with(|| Lines::new(codec, code));
            lines.change_code();
            print(&runs, lines, out)?;
            continue;
        }
        let worker = || {
            let mut lines = Lines::new(codec, code);
            move |runs, out: &mut Output| print(runs, &mut lines, out)
        };
        parallel::stream(batches.into_iter(), out, worker, |written| written)?;
    }
    for name in missing {
        TOOL.report("warning", &format!("'{}': failed to disassemble missing symbol {name}", input.name));
    }
    Ok(())
}

/// The lines from the labels at one address to the next labels.
struct Run<'a> {
    group: &'a [Label<'a>],
    shown: Vec<&'a Label<'a>>,
    addresses: Range<u64>,
}

/// The runs of a section that the options ask for.
fn runs<'a>(input: &Input, options: &Options, section: &Section, labels: &'a [Label<'a>]) -> Vec<Run<'a>> {
    let (mut groups, mut runs) = (labels.chunk_by(|a, b| a.address == b.address).peekable(), Vec::new());
    while let Some(group) = groups.next() {
        let next = groups.peek().map_or(u64::MAX, |next| next[0].address);
        let (start, end) = (group[0].address, next.min(section.address + section.size).min(options.addresses.end));
        let is_asked =
            |label: &&Label| options.symbols.iter().any(|name| name.as_bytes() == &*input.shown(&label.name));
        let asked: Vec<&Label> = if options.symbols.is_empty() {
            group.last().into_iter().collect()
        } else {
            group.iter().filter(is_asked).collect()
        };
        if !(asked.is_empty() || start < section.address || start >= end || end <= options.addresses.start) {
            let shown = if options.all_symbols { group.iter().collect() } else { asked };
            runs.push(Run { group, shown, addresses: start..end });
        }
    }
    runs
}

type Relocated<'a> = (Relocation, Option<&'a Symbol<'a>>);

fn static_relocations<'a>(input: &'a Input, section: &Section) -> Result<Vec<Relocated<'a>>, Stop> {
    let tables = input.object.tables_naming(section).filter(|table| !table.is_loaded());
    input.object.relocations_from(tables, section).map_err(|cause| input.error(cause))
}

/// The branch targets that have no plain label, found in one pass that ignores symbols.
fn unnamed_targets(section: &Section, codec: &Codec, labels: &[Label]) -> BTreeSet<u64> {
    let region = gfxasm_code::Region::loose(section.data, *codec);
    let distances = region.steps().filter_map(|step| Some((step.offset, step.decoded.ok()?.branch_distance()?)));
    let targets = distances.map(|(offset, distance)| (section.address + offset).wrapping_add_signed(distance));
    targets.filter(|&target| plain_label_at(labels, target).is_none()).collect()
}

fn plain_label_at<'l>(labels: &'l [Label], address: u64) -> Option<&'l Label<'l>> {
    let here = labels[labels.partition_point(|label| label.address < address)..].iter();
    here.take_while(|label| label.address == address).find(|label| label.kind == consts::STT_NOTYPE)
}

/// Prints the lines that go above the instruction at a place.
type Annotate<'a> = &'a dyn Fn(gfxasm_code::Place, &mut Output) -> io::Result<()>;

struct Printer<'a, 'o> {
    input: &'a Input<'a>,
    codec: Codec,
    options: &'a Options,
    section: &'a Section<'a>,
    labels: &'a [Vec<Label<'a>>],
    /// Those that have not been printed yet.
    relocations: &'a [Relocated<'a>],
    annotate: Option<Annotate<'a>>,
    lines: &'a mut Lines,
    out: &'a mut Output<'o>,
}

impl<'a> Printer<'a, '_> {
    fn run(&mut self, run: &Run) -> io::Result<()> {
        let (section, options, start) = (self.section, self.options, run.addresses.start);
        self.out.end_line()?;
        for label in &run.shown {
            if options.leading_addresses {
                write!(self.out, "{start:016x} ")?;
            }
            [b"<", &*self.input.shown(&label.name), b">:\n"].iter().for_each(|part| self.out.put(part));
        }
        if !section.has_contents() {
            return writeln!(self.out, "...");
        }
        let range = (start - section.address) as usize..(run.addresses.end - section.address) as usize;
        let after_descriptor = range.start + self.descriptor(run.group, range.clone())?;
        let range = after_descriptor.max(options.addresses.start.saturating_sub(section.address) as usize)..range.end;
        let is_data = run.shown.iter().all(|label| matches!(label.kind, consts::STT_OBJECT | consts::STT_COMMON));
        if is_data && section.is_code() && !options.all_sections {
            return self.data(range);
        }
        let name = self.input.shown(&run.group[run.group.len() - 1].name);
        self.instructions(range, &Head { name, addresses: run.addresses.clone() })
    }

    /// Prints the kernel descriptor that one of the labels names, if one does, and gives its size.
    fn descriptor(&mut self, group: &[Label], range: Range<usize>) -> io::Result<usize> {
        let bytes = &self.section.data[range];
        for label in group {
            let (size, decoded) = match label.name.strip_suffix(b".kd") {
                _ if label.kind == CodeObject::STT_HSA_KERNEL => {
                    (256, Err("code object v2 is not supported".to_owned()))
                }
                Some(kernel) if label.kind == consts::STT_OBJECT => {
                    let processor = self.codec.target().processor();
                    (
                        64,
                        descriptor::directives(
                            &self.input.text(kernel),
                            bytes,
                            label.address,
                            processor,
                            self.input.object.version(),
                        ),
                    )
                }
                _ => continue,
            };
            match decoded {
                Ok(text) => self.out.put(text),
                Err(cause) => {
                    writeln!(
                        self.out,
                        "; error decoding {}: {cause}\n; decoding failed region as bytes",
                        self.input.text(&label.name)
                    )?;
                    // LLVM prints the bytes at the section's start, wherever the descriptor is.
                    self.section
                        .data
                        .iter()
                        .take(size)
                        .try_for_each(|byte| writeln!(self.out, "\t.byte\t 0x{byte:X}"))?;
                }
            }
            return Ok(size);
        }
        Ok(0)
    }

    fn data(&mut self, range: Range<usize>) -> io::Result<()> {
        for (row, bytes) in self.section.data.get(range.clone()).unwrap_or_default().chunks(8).enumerate() {
            let hex: String = bytes.iter().map(|byte| format!(" {byte:02x}")).collect();
            let address = self.section.address + (range.start + 8 * row) as u64;
            writeln!(self.out, "{address:8x}:{hex:<24}         {}", printable(bytes))?;
        }
        Ok(())
    }

    fn instructions(&mut self, range: Range<usize>, head: &Head) -> io::Result<()> {
        let (data, mut at, mut codec) = (self.section.data, range.start, self.codec);
        // With high register bits, the same bytes do not always have the same text.
        let has_high_registers = codec.target().processor().has(Feature::Gfx1250);
        let has_short_way = !has_high_registers
            && self.annotate.is_none()
            && self.section.address + self.section.size <= u32::MAX.into();
        self.relocations = &self.relocations[self.relocations.partition_point(|entry| entry.0.offset < at as u64)..];
        while at < range.end {
            let limit =
                self.relocations.first().map_or(range.end, |entry| range.end.min(entry.0.offset as usize).max(at));
            if has_short_way {
                at = self.lines.print(self.section, at..limit, head, self.out)?;
            }
            let rest = &data[at..];
            let zeros = if self.options.zeros { 0 } else { leading_zeros(data.get(at..limit).unwrap_or_default()) };
            if at >= range.end || self.relocations.first().is_some_and(|entry| entry.0.offset < at as u64) {
                self.relocations_before(at as u64)?;
                continue;
            } else if zeros >= 8 {
                self.out.put("\t\t...\n");
                at += zeros & !3;
                continue;
            }
            self.annotate.map_or(Ok(()), |annotate| annotate((self.section.index, at as u64), self.out))?;
            let (start, address) = (self.out.text.len(), self.section.address + at as u64);
            if let Ok(instruction) = &codec.decode(rest) {
                self.out.text.push(b'\t');
                let bytes = &rest[..instruction.size()];
                if let Some(distance) = instruction.branch_distance() {
                    self.branch(instruction, start, address, bytes, address.wrapping_add_signed(distance));
                } else {
                    let is_plain = codec.print(instruction, &mut self.out.text) == Spelling::Plain;
                    self.out.put_encoding(start, address, bytes);
                    if !is_plain {
                        self.out.put(" ; ");
                        self.out.put(codec.llvm_remarks(instruction));
                    }
                }
                at += bytes.len();
                if has_high_registers {
                    codec =
                        vgpr_msb_after(&self.codec, instruction).map_or(codec, |bits| self.codec.with_vgpr_msb(bits));
                }
            } else {
                at += self.undecoded(start, address, rest)?;
                codec = self.codec;
            }
            self.out.end_line()?;
            if !self.relocations.is_empty() {
                self.relocations_before(at as u64)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn undecoded(&mut self, start: usize, address: u64, rest: &[u8]) -> io::Result<usize> {
        let bytes = &rest[..rest.len().min(4)];
        match bytes.first_chunk() {
            Some(word) => write!(self.out.text, "\t.long {:#010x}", u32::from_le_bytes(*word))?,
            None => write!(
                self.out.text,
                "\t.byte {}",
                bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(", ")
            )?,
        }
        self.out.put_encoding(start, address, bytes);
        Ok(bytes.len())
    }

    fn branch(&mut self, instruction: &Instruction, start: usize, address: u64, bytes: &[u8], target: u64) {
        let label = plain_label_at(&self.labels[self.section.index], target);
        match label {
            Some(label) => self.codec.print_with_symbol(instruction, &quoted(&label.name), &mut self.out.text),
            None => self.codec.print(instruction, &mut self.out.text),
        };
        // LLVM finds the target only where the offset is the sole operand.
        let is_sole = label.is_none() && !self.out.text[start..].contains(&b',');
        self.out.put_encoding(start, address, bytes);
        if let Some(nearest) = is_sole.then(|| self.nearest_label(target)).flatten() {
            self.out.put(" <");
            self.out.put(self.input.shown(&nearest.name));
            if target != nearest.address {
                self.out.put("+0x");
                put_hex(&mut self.out.text, target - nearest.address);
            }
            self.out.put(">");
        }
    }

    /// The last label at or before an address: in the section that holds it, or else among the absolute symbols.
    fn nearest_label(&self, target: u64) -> Option<&'a Label<'a>> {
        let (labels, own) = (self.labels, self.section);
        let last_in =
            |index: usize| labels[index][..labels[index].partition_point(|label| label.address <= target)].last();
        let found = if self.input.object.is_relocatable() || (own.address..own.address + own.size).contains(&target) {
            last_in(own.index)
        } else {
            let sections = self.input.object.sections().iter().skip(1).filter(|section| section.address <= target);
            let highest = sections.clone().map(|section| section.address).max();
            sections.rev().filter(|section| Some(section.address) == highest).find_map(|section| last_in(section.index))
        };
        found.or_else(|| labels[0].iter().filter(|label| label.address <= target).max())
    }

    fn relocations_before(&mut self, end: u64) -> io::Result<()> {
        while let Some(((relocation, symbol), rest)) =
            self.relocations.split_first().filter(|(first, _)| first.0.offset < end)
        {
            self.relocations = rest;
            self.out.put("\t\t");
            if self.options.leading_addresses {
                write!(self.out, "{:016x}:  ", self.section.address + relocation.offset)?;
            }
            writeln!(
                self.out,
                "{}\t{}",
                relocation_name(relocation.kind),
                tables::relocation_value(self.input, relocation, *symbol)
            )?;
        }
        Ok(())
    }
}

fn leading_zeros(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| byte == 0).count()
}

/// LLVM forgets the high bits of VGPR numbers wherever a basic block ends.
fn vgpr_msb_after(codec: &Codec, instruction: &Instruction) -> Option<u8> {
    let ends_block = match Control::of(instruction) {
        Control::Branch | Control::Jump => true,
        Control::Stop => {
            matches!(instruction.operation(), Operation::End | Operation::EndSaved | Operation::EndOrdered)
        }
        _ => false,
    };
    vgpr_msb_set_by(codec.view(instruction)).or(ends_block.then_some(0))
}

/// A symbol as an operand.
fn quoted(name: &[u8]) -> Cow<'_, [u8]> {
    if name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$@".contains(byte)) {
        return name.into();
    }
    let text = String::from_utf8_lossy(name).replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    crate::elf_input::for_terminal(format!("\"{text}\"").into_bytes().into())
}
