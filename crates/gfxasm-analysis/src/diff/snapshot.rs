//! A function with every address replaced by what it stands for, so that moving it changes nothing.

use gfxasm_code::flow::Flow;
use gfxasm_code::{Form, Place, Program, Reference, References, Region, Relocated, Step, spelling};
use gfxasm_isa::{Codec, Instruction, Operation};
use gfxasm_object::relocation;
use gfxasm_support::Escaped;
use gfxasm_support::text::name_as_text;

use super::data::Data;
use super::facts::Facts;
use super::gate::Measure;
use super::loops::{self, Loop};
use crate::landmarks::{Landmarks, with_offset};
use crate::size;
use crate::source::labels::{Label, Labels};

/// What an instruction's branch offset or literal stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// This offset in the same function.
    Local(u64),
    Named(String),
}

/// One function, apart from its file.
#[derive(Clone, Debug)]
pub(super) struct Snapshot {
    pub(super) size: size::Function,
    pub(super) resources: Facts,
    pub(super) codec: Codec,
    /// With zeros for the bits that `aims` stands for.
    pub(super) bytes: Vec<u8>,
    /// By the instruction's offset in the function.
    pub(super) aims: Vec<(u64, Aim)>,
    /// The pieces of data that it refers to.
    pub(super) reached: Vec<usize>,
    /// What the file's listing calls each local aim, in the order of the instructions.
    labels: Vec<(u64, Label)>,
    pub(super) loops: Vec<Loop>,
    /// What a kernel is judged by, besides its code.
    pub(super) figures: Vec<(Measure, &'static str, u64)>,
}

/// One instruction of a snapshot.
pub(super) struct Line<'s> {
    pub offset: u64,
    pub size: usize,
    pub is_decoded: bool,
    pub aim: Option<&'s Aim>,
}

impl Line<'_> {
    /// The place in the function that it refers to.
    pub fn target(&self) -> Option<u64> {
        if let Some(&Aim::Local(target)) = self.aim { Some(target) } else { None }
    }
}

const LABEL: &str = "label";

impl Snapshot {
    pub(super) fn new(
        region: &Region,
        resources: Facts,
        program: &Program,
        landmarks: &Landmarks,
        data: &Data,
    ) -> Snapshot {
        let mut tally = size::Tally::new(region);
        let mut references = region.references_and(true, |step| tally.count(step));
        references.found.retain(|reference| program.is_settled(region, reference));
        let (size, codec, bytes) = (tally.finish(), region.codec, region.bytes.to_vec());
        let mut snapshot = Snapshot {
            size,
            resources,
            codec,
            bytes,
            aims: Vec::new(),
            reached: Vec::new(),
            labels: Vec::new(),
            loops: Vec::new(),
            figures: Vec::new(),
        };
        let mut unnamed = Vec::new();
        for place in snapshot.find_aims(region, &references, program, landmarks) {
            snapshot.reached.extend(data.index_of(place));
            unnamed.extend(data.unnamed(place));
        }
        // An instruction shows such a place only by its first word.
        unnamed.dedup();
        snapshot.resources.extend((!unnamed.is_empty()).then(|| ("refers to".to_owned(), unnamed.join(", ").into())));
        snapshot
    }

    pub(super) fn add_labels_and_loops(&mut self, region: &Region, program: &Program, labels: &Labels) {
        let mut may_loop = false;
        for (site, aim) in &self.aims {
            if let &Aim::Local(target) = aim {
                self.labels.push((*site, labels.label((region.section, region.offset + target))));
                may_loop |= target <= *site;
            }
        }
        if may_loop {
            self.loops = loops::of(&Flow::new(region, Some(program)), labels);
        }
    }

    pub(super) fn loop_instructions(&self) -> usize {
        self.loops.iter().filter(|it| it.depth == 1).map(|it| it.size.instructions).sum()
    }

    /// Gives the places outside the function that it refers to.
    fn find_aims(
        &mut self,
        region: &Region,
        references: &References,
        program: &Program,
        landmarks: &Landmarks,
    ) -> Vec<Place> {
        let (mut found, mut outside) = (references.found.iter().peekable(), Vec::new());
        let mut at_place = |place: Place| {
            if place.0 == region.section && (region.offset..region.end()).contains(&place.1) {
                return Aim::Local(place.1 - region.offset);
            }
            outside.push(place);
            Aim::Named(landmarks.name(place))
        };
        let mut relocations = program.relocations_in(region.section, region.offset, region.end()).iter().peekable();
        let mut base = region.offset;
        // Without relocations, only the instructions that have a reference need to be decoded again.
        let step_at = |it: &Reference| region.part(it.site, region.end(), region.content).steps().next();
        let steps: Vec<_> = match relocations.peek() {
            Some(_) => region.steps().collect(),
            None => references.found.iter().filter_map(step_at).collect(),
        };
        for step in steps {
            let reference =
                found.next_if(|reference| reference.site == step.offset).filter(|it| it.form != Form::Fixed);
            let field = step.decoded.ok().and_then(|instruction| match instruction.literal() {
                Some(literal) => Some(literal.offset.into()..step.bytes.len()),
                None => instruction.branch_distance().map(|_| 0..2),
            });
            let mut aim = reference.and_then(|reference| {
                let is_end = reference.target == region.address + region.bytes.len() as u64;
                let aim = match is_end && reference.form == Form::Branch {
                    true => Aim::Local(region.bytes.len() as u64),
                    false => at_place(program.locate(region.section, reference.target)?),
                };
                Some(aim)
            });
            while let Some(entry) = relocations.next_if(|entry| entry.0.offset < step.end()) {
                let target = relocation_aim(entry, base, program, &mut at_place);
                let is_operand = aim.is_none()
                    && field.as_ref().is_some_and(|field| step.offset + field.start as u64 == entry.0.offset);
                if !is_operand || !step.decoded.is_ok_and(|instruction| is_usual(entry.0.kind, &instruction)) {
                    let shown = match &target {
                        Aim::Local(offset) => with_offset(b"this function", *offset as i64),
                        Aim::Named(name) => name.clone(),
                    };
                    let kind = relocation::name(entry.0.kind).map_or_else(|| entry.0.kind.to_string(), str::to_owned);
                    let name = format!("relocation at +{:#x}", entry.0.offset - region.offset);
                    self.resources.push((name, format!("{kind} {shown}").into()));
                }
                aim = if is_operand { Some(target) } else { aim };
            }
            if step.decoded.is_ok_and(|instruction| instruction.operation() == Operation::GetPc) {
                base = step.end();
            }
            if let Some((aim, field)) = aim.zip(field) {
                let start = (step.offset - region.offset) as usize;
                self.bytes[start + field.start..start + field.end].fill(0);
                self.aims.push((start as u64, aim));
            }
        }
        outside
    }

    pub(super) fn lines(&self) -> Vec<Line<'_>> {
        let (mut aims, mut lines) = (self.aims.iter().peekable(), Vec::with_capacity(self.size.instructions));
        for Step { offset, bytes, decoded, .. } in Region::loose(&self.bytes, self.codec).steps() {
            let aim = aims.next_if(|aim| aim.0 == offset).filter(|_| decoded.is_ok()).map(|aim| &aim.1);
            lines.push(Line { offset, size: bytes.len(), is_decoded: decoded.is_ok(), aim });
        }
        lines
    }

    /// As the file's listing has it.
    pub(super) fn shown(&self, line: &Line) -> String {
        match self.labels.binary_search_by_key(&line.offset, |label| label.0) {
            Ok(at) if line.target().is_some() => self.text(line).replacen(LABEL, &self.labels[at].1.to_string(), 1),
            _ => self.text(line),
        }
    }

    /// With `label` for a place in the function.
    pub(super) fn text(&self, line: &Line) -> String {
        let Some(step) = Region::loose(&self.bytes[line.offset as usize..], self.codec).steps().next() else {
            return String::new();
        };
        let (Some(aim), Ok(instruction)) = (line.aim, &step.decoded) else {
            return spelling::text_of(&step, &self.codec);
        };
        let (mut text, symbol) = (Vec::new(), if let Aim::Named(name) = aim { name } else { LABEL });
        self.codec.print_with_symbol(instruction, symbol.as_bytes(), &mut text);
        name_as_text(&text)
    }
}

/// Whether the instruction and its aim leave no doubt about the relocation's type.
fn is_usual(kind: u32, instruction: &Instruction) -> bool {
    use relocation::*;
    let adds_carry = instruction.is_scalar() && instruction.operation() == Operation::AddCarryIn;
    match kind {
        REL32_HI | GOTPCREL32_HI => adds_carry,
        REL32_LO | GOTPCREL32_LO | REL32 | GOTPCREL | REL64 => !adds_carry,
        _ => name(kind).is_some(),
    }
}

/// What the linker will make a relocation stand for. `base` is where the sum that it belongs to counts from.
fn relocation_aim(
    (entry, symbol): &Relocated,
    base: u64,
    program: &Program,
    at_place: &mut dyn FnMut(Place) -> Aim,
) -> Aim {
    let (kind, addend) = (relocation::name(entry.kind).unwrap_or_default(), entry.addend.unwrap_or(0));
    let name = symbol.map_or(&[][..], |symbol| symbol.name);
    let is_sum = kind.contains("REL") && entry.kind != relocation::REL16;
    let excess = if is_sum { addend.wrapping_sub(entry.offset.wrapping_sub(base) as i64) } else { addend };
    let home = symbol.as_ref().and_then(|symbol| program.object().place(symbol));
    let aim = home.map(|(section, offset)| at_place((section.index, offset.wrapping_add_signed(excess))));
    let specifier = relocation::specifier(entry.kind).unwrap_or(kind);
    match aim {
        _ if kind.contains("GOTPCREL") => Aim::Named(format!("{}@got{}", Escaped(name), with_offset(b"", excess))),
        Some(aim) if kind.contains("REL") => aim,
        Some(Aim::Named(place)) => Aim::Named(format!("{place}@{specifier}")),
        _ if is_sum => Aim::Named(with_offset(name, excess)),
        _ => Aim::Named(format!("{}@{specifier}", with_offset(name, excess))),
    }
}
