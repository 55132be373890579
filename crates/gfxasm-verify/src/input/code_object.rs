//! Turns a code object's instructions into the text that an oracle is asked to assemble.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use gfxasm_code::{Content, Form, Program, Reference, Region, Relocated, Step};
use gfxasm_isa::{Codec, Dialect, Instruction, Spelling, Wave};
use gfxasm_object::elf::consts;
use gfxasm_object::relocation;
use gfxasm_support::text::Output;
use gfxasm_support::{Escaped, parallel};
use memchr::{memchr, memmem};

use crate::Selection;
use crate::input::code::{Code, Item, Relocation, is_one_instruction, is_plain_symbol};
use crate::input::encoding::Encoding;
use crate::input::reach::Reach;

/// The bytes of a branch that hold its distance.
pub(crate) const BRANCH_HOLE: Range<u8> = 0..2;

/// Spells instructions in LLVM's syntax.
#[derive(Default)]
pub(crate) struct Speller {
    text: Vec<u8>,
}

impl Speller {
    /// `operand` takes the place of the branch offset or the literal.
    pub fn spell(&mut self, codec: &Codec, instruction: &Instruction, operand: Option<&str>) -> &str {
        let mut print = |codec: &Codec, instruction: &Instruction| {
            self.text.clear();
            match operand {
                Some(operand) => codec.print_with_symbol(instruction, operand.as_bytes(), &mut self.text),
                None => codec.print(instruction, &mut self.text),
            }
        };
        // The strict spelling keeps literals that LLVM's own would shrink. Its markers are for gfxasm alone: without
        // them the text says what the instruction means, and the comparison names the bits that it does not say.
        if print(codec, instruction) == Spelling::Marked
            && print(codec, &codec.canonical(instruction)) == Spelling::Marked
        {
            let dialect = Dialect::llvm(codec.target().processor()).with_halves(true);
            print(&Codec::new(codec.target(), dialect), instruction);
        }
        while let Some(start) = memchr(b'/', &self.text)
            && let Some(length) = memmem::find(&self.text[start..], b"*/")
        {
            self.text.drain(self.text[..start].trim_ascii_end().len()..start + length + 2);
        }
        std::str::from_utf8(&self.text).ok().filter(|text| is_one_instruction(text)).unwrap_or_default()
    }
}

/// The operand that makes LLVM write this relocation record, if its syntax has one.
fn relocate(item: &mut Item, at: u64, instruction: &Instruction, (record, symbol): &Relocated) -> Option<String> {
    let variant = match record.kind {
        relocation::REL32 | relocation::REL16 => String::new(),
        kind => format!("@{}", relocation::specifier(kind)?),
    };
    let is_branch = record.kind == relocation::REL16;
    let hole = if is_branch { instruction.branch_distance().map(|_| BRANCH_HOLE) } else { literal_hole(instruction) };
    let hole = hole.filter(|hole| u64::from(hole.start) == at)?;
    let name = symbol.as_ref()?.name;
    let is_keyword = Codec::is_register_name(name) || matches!(name, b"abs" | b"neg" | b"sext" | b"lit" | b"lit64");
    let symbol = match is_plain_symbol(name) && !is_keyword {
        true => Escaped(name).to_string(),
        false => format!("symbol.{}", record.symbol),
    };
    let addend = record.addend?;
    let operand = if addend == 0 { format!("{symbol}{variant}") } else { format!("{symbol}{variant}{addend:+}") };
    (item.hole, item.relocation) = (hole, Some(Box::new(Relocation { kind: record.kind, symbol, addend })));
    Some(operand)
}

pub(crate) fn literal_hole(instruction: &Instruction) -> Option<Range<u8>> {
    instruction.literal().map(|literal| literal.offset..literal.offset + literal.size)
}

/// The label of a branch's target.
pub(crate) fn branch_label(item: &mut Item, instruction: &Instruction) -> Option<String> {
    let target = item.address.wrapping_add_signed(instruction.branch_distance()?);
    item.hole = BRANCH_HOLE;
    Some(format!(".L{target:x}"))
}

/// The difference of two labels, for a literal that is added to the program counter.
fn label_difference(item: &mut Item, step: &Step, instruction: &Instruction, reference: &Reference) -> Option<String> {
    let hole = literal_hole(instruction)?;
    let (target, base) = (reference.target, (step.address - step.offset).wrapping_add(reference.base));
    let part = match reference.form {
        Form::Low { bias: 0 } => format!("(.L{target:x}-.L{base:x})"),
        Form::Low { bias } => format!("(.L{target:x}-.L{base:x}{:+})", bias.wrapping_neg()),
        Form::High => format!("((.L{target:x}-.L{base:x})>>32)"),
        Form::NegatedLow => format!("(.L{base:x}-.L{target:x})"),
        Form::NegatedHigh => format!("((.L{base:x}-.L{target:x})>>32)"),
        _ => return None,
    };
    let operand = if hole.len() == 4 { part + "&0xffffffff" } else { part };
    item.hole = hole;
    Some(operand)
}

/// Gathers the selected instructions. Where source states an instruction at a file offset, `stated` gives the wave
/// size that it was read with, and it counts even if it looks like padding.
pub(crate) fn selected_code<'a>(
    program: &Program<'a>,
    selection: &Selection,
    stated: impl Fn(usize) -> Option<Wave> + Sync,
) -> Code<'a> {
    let (new, reach) = (|| Code::new(program.target(), Cow::Borrowed(program.object().bytes())), Reach::of(program));
    let regions: Vec<_> = program.regions().iter().enumerate().collect();
    let gather = |batch: &[(usize, &Region)], _: &mut Output| {
        let mut part = new();
        batch.iter().for_each(|&(index, _)| add_region(&mut part, program, index, &reach, selection, &stated));
        part
    };
    let (mut code, batches) = (new(), parallel::batches(&regions, |(_, region)| region.bytes.len()));
    let keep = |part| {
        code.append(part);
        io::Result::Ok(())
    };
    parallel::stream(batches.into_iter(), &mut Output::new(&mut io::sink()), || gather, keep)
        .expect("the sink takes everything");
    let object = program.object();
    let functions = object.symbols().iter().filter(|symbol| symbol.kind == consts::STT_FUNC);
    for symbol in functions.filter(|symbol| object.place(symbol).is_some_and(|(section, _)| !section.is_code())) {
        if selection.takes_function(Some(symbol.name)) {
            code.unproven.add("Each function in a section that is not executable", Escaped(symbol.name));
        }
    }
    code
}

fn add_region(
    code: &mut Code,
    program: &Program,
    index: usize,
    reach: &Reach,
    selection: &Selection,
    stated: impl Fn(usize) -> Option<Wave>,
) {
    let (region, is_code, owner) = (&program.regions()[index], reach.is_code[index], reach.owners[index]);
    if !selection.takes_function(owner) || !selection.takes_bytes(region.address, region.bytes.len()) {
        return;
    }
    if !is_code && (0..region.bytes.len()).all(|at| stated(region.file_offset as usize + at).is_none()) {
        if region.content == Content::Data && !region.bytes.is_empty() && selection.mnemonics.is_empty() {
            let what = "The data among the code, which no direct branch reaches, at";
            code.unproven.add(what, format_args!("{:#x}", region.address));
        }
        return;
    }
    let is_found_by_flow = region.content != Content::Code || !selection.takes_function(region.function);
    let function = owner.map_or(0, |name| {
        code.functions.push(Escaped(name).to_string());
        code.functions.len() as u32 - 1
    });
    let (references, mut speller) = (program.references(region), Speller::default());
    for step in region.steps().filter(|step| selection.takes_step(step)) {
        let (offset, size) = (file_offset(region, &step), step.bytes.len().min(Encoding::LONGEST) as u8);
        let Some(wave) = stated(offset).or(is_code.then(|| region.codec.target().wave())) else { continue };
        let mut item = Item::new(step.address, offset, size, wave, function);
        (item.section, item.is_found_by_flow) = (region.section as u32, is_found_by_flow);
        let is_usual = wave == region.codec.target().wave();
        let codec = if is_usual { region.codec } else { code.codec(&item) };
        let decoded = if is_usual { step.decoded } else { codec.decode(step.bytes) };
        let text = decoded.ok().and_then(|instruction| {
            let operand = match program.relocations_in(region.section, step.offset, step.end()) {
                [] => branch_label(&mut item, &instruction)
                    .or_else(|| label_difference(&mut item, &step, &instruction, references.at(step.offset)?)),
                [one] => Some(relocate(&mut item, one.0.offset - step.offset, &instruction, one)?),
                _ => return None,
            };
            Some(speller.spell(&codec, &instruction, operand.as_deref()))
        });
        let text = text.unwrap_or_default();
        let name = if text.is_empty() { decoded.map_or("", |instruction| instruction.mnemonic()) } else { text };
        if !selection.takes_text(name) {
            continue;
        }
        let distance = decoded.ok().and_then(|branch| branch.branch_distance()).filter(|_| item.relocation.is_none());
        if distance.is_some_and(|by| !reach.is_start(program, region.section, step.offset.wrapping_add_signed(by))) {
            let what = "What runs after a branch into an instruction or out of the section, at";
            code.unproven.add(what, format_args!("{:#x}", step.address));
        }
        code.push(item, text);
    }
}

fn file_offset(region: &Region, step: &Step) -> usize {
    (region.file_offset + (step.offset - region.offset)) as usize
}
