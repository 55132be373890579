//! A function with every address replaced by what it stands for, so that moving it changes nothing.

use gfxasm_isa::Codec;
use gfxasm_object::{Escaped, relocation};

use crate::info;
use crate::landmarks::{Landmarks, with_offset};
use crate::launch::{Launch, Launches};
use crate::listing::Filter;
use crate::text::name_as_text;
use crate::{Form, Program, Region, Relocated, Step, parallel, size, source};

/// What an instruction's branch offset or literal stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// This offset in the same function.
    Local(u64),
    Named(String),
}

/// One function, apart from its file.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(super) size: size::Function,
    pub(super) resources: Vec<(String, String)>,
    pub(super) codec: Codec,
    /// With zeros for the bits that `aims` stands for.
    pub(super) bytes: Vec<u8>,
    /// By the instruction's offset in the function.
    pub(super) aims: Vec<(u64, Aim)>,
}

/// One instruction of a snapshot.
pub(super) struct Line {
    pub offset: u64,
    /// With `label` for a place in the function.
    pub text: String,
    pub target: Option<u64>,
}

pub(super) const LABEL: &str = "label";

impl Snapshot {
    /// Takes the functions that the filter chooses.
    pub fn all(program: &Program, filter: Filter) -> Vec<Snapshot> {
        let (launches, landmarks) = (Launches::new(program), Landmarks::new(program));
        let regions: Vec<_> = program.code().filter(|region| filter.chooses(region)).collect();
        parallel::map(
            &regions,
            |region| region.bytes.len(),
            |region| {
                let launch = launches.at((region.section, region.offset)).filter(|_| region.is_kernel);
                let mut resources = vec![("target".to_owned(), program.target().to_string())];
                resources.extend(launch.map_or(Vec::new(), |launch| launch_resources(launch, region.codec)));
                let (codec, bytes) = (region.codec, region.bytes.to_vec());
                let mut snapshot =
                    Snapshot { size: size::Function::of(region), resources, codec, bytes, aims: Vec::new() };
                snapshot.find_aims(region, program, &landmarks);
                snapshot
            },
        )
    }

    fn find_aims(&mut self, region: &Region, program: &Program, landmarks: &Landmarks) {
        let references = program.references(region);
        let mut found = references.found.iter().peekable();
        let mut relocations = program.relocations_in(region.section, region.offset, region.end()).iter().peekable();
        let at_place =
            |place: crate::Place| match place.0 == region.section && (region.offset..region.end()).contains(&place.1) {
                true => Aim::Local(place.1 - region.offset),
                false => Aim::Named(landmarks.name(place)),
            };
        let mut base = region.offset;
        for step in region.steps() {
            let reference = found.next_if(|reference| reference.site == step.offset);
            let relocated = std::iter::from_fn(|| relocations.next_if(|entry| entry.0.offset < step.end())).last();
            let Ok(instruction) = &step.decoded else { continue };
            let aim = match (reference.filter(|reference| reference.form != Form::Fixed), relocated) {
                (Some(reference), _)
                    if reference.target == region.address + region.bytes.len() as u64
                        && reference.form == Form::Branch =>
                {
                    Some(Aim::Local(region.bytes.len() as u64))
                }
                (Some(reference), _) => program.locate(region.section, reference.target).map(at_place),
                (None, Some(entry)) => Some(relocation_aim(entry, base, program, &at_place)),
                (None, None) => None,
            };
            if relocations.peek().is_some() && matches!(instruction.mnemonic(), "s_getpc_b64" | "s_get_pc_i64") {
                base = step.end();
            }
            let Some(aim) = aim else { continue };
            let start = (step.offset - region.offset) as usize;
            let field = instruction.literal().map_or(0..2, |literal| literal.offset.into()..step.bytes.len());
            if instruction.literal().is_some() || instruction.branch_distance().is_some() {
                self.bytes[start + field.start..start + field.end].fill(0);
                self.aims.push((start as u64, aim));
            }
        }
    }

    pub(super) fn lines(&self) -> Vec<Line> {
        let mut aims = self.aims.iter().peekable();
        let line = |step: Step| {
            let (Some((_, aim)), Ok(instruction)) = (aims.next_if(|aim| aim.0 == step.offset), &step.decoded) else {
                return Line { offset: step.offset, text: source::text_of(&step, &self.codec), target: None };
            };
            let (symbol, target) = match aim {
                Aim::Local(target) => (LABEL, Some(*target)),
                Aim::Named(name) => (&name[..], None),
            };
            let mut text = Vec::new();
            self.codec.print_with_symbol(instruction, symbol.as_bytes(), &mut text);
            Line { offset: step.offset, text: name_as_text(&text), target }
        };
        Region::loose(&self.bytes, self.codec).steps().map(line).collect()
    }
}

/// What the linker will make a relocation stand for. `base` is where the sum that it belongs to counts from.
fn relocation_aim(
    (entry, symbol): &Relocated,
    base: u64,
    program: &Program,
    at_place: &dyn Fn(crate::Place) -> Aim,
) -> Aim {
    let (kind, addend) = (relocation::name(entry.kind).unwrap_or_default(), entry.addend.unwrap_or(0));
    let name = symbol.map_or(&[][..], |symbol| symbol.name);
    let is_sum = kind.contains("REL") && entry.kind != relocation::REL16;
    let excess = if is_sum { addend.wrapping_sub(entry.offset.wrapping_sub(base) as i64) } else { addend };
    let home = symbol.as_ref().and_then(|symbol| program.object().place(symbol));
    match home {
        _ if kind.contains("GOTPCREL") => Aim::Named(format!("{}@got", Escaped(name))),
        Some((section, offset)) if kind.contains("REL") => {
            at_place((section.index, offset.wrapping_add_signed(excess)))
        }
        _ if is_sum => Aim::Named(with_offset(name, excess)),
        _ => Aim::Named(format!("{}@{}", with_offset(name, excess), relocation::specifier(entry.kind).unwrap_or(kind))),
    }
}

/// Everything about a kernel but its code, as names and values.
fn launch_resources(launch: &Launch, codec: Codec) -> Vec<(String, String)> {
    use gfxasm_object::descriptor::Directive::*;
    let kernel = info::Kernel::of(launch);
    let numbers = [
        ("wave", Some(kernel.wave.into())),
        ("vgprs", Some(kernel.vgprs)),
        ("agprs", Some(kernel.agprs)),
        ("sgprs", kernel.sgprs),
        ("allocated_vgprs", Some(kernel.allocated_vgprs.into())),
        ("allocated_sgprs", kernel.allocated_sgprs.map(u64::from)),
        ("spilled_vgprs", kernel.spilled_vgprs),
        ("spilled_sgprs", kernel.spilled_sgprs),
        ("lds_bytes", Some(kernel.lds_bytes.into())),
        ("scratch_bytes", Some(kernel.scratch_bytes.into())),
        ("occupancy", Some(kernel.occupancy.waves.into())),
        ("max_workgroup_size", kernel.max_workgroup_size),
        ("argument_bytes", Some(kernel.argument_bytes)),
    ];
    let mut all: Vec<_> =
        numbers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_string()))).collect();
    all.extend(
        kernel.required_workgroup_size.map(|sizes| ("required_workgroup_size".to_owned(), format!("{sizes:?}"))),
    );
    for (index, argument) in kernel.arguments.iter().flatten().enumerate() {
        let kind = Escaped(argument.kind.as_deref().unwrap_or("unknown").as_bytes());
        let [size, offset] = [argument.size, argument.offset].map(Option::unwrap_or_default);
        all.push((format!("argument {index}"), format!("{kind} of {size} bytes at {offset}")));
    }
    let (directives, other_bits) = launch.descriptor.directives(codec.target());
    let is_new =
        |directive| !matches!(directive, GroupSegmentSize | PrivateSegmentSize | NextFreeVgpr | NextFreeSgpr | Wave32);
    let directives = directives.into_iter().filter(|&(directive, _)| is_new(directive));
    all.extend(directives.map(|(directive, value)| (directive.name().to_owned(), value.to_string())));
    all.extend(
        other_bits.into_iter().map(|(bits, value)| (format!("descriptor bit {}", bits.first), value.to_string())),
    );
    all
}
