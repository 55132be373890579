//! Assembly source, as an artifact or as what is expected in one.

use std::path::Path;

use gfxasm_asm::{Assembly, Options, Source, SourceInstruction};
use gfxasm_isa::{Codec, Target, Wave};
use gfxasm_object::write::Object;
use gfxasm_object::{CodeObject, Escaped};

use crate::case::decode_whole;
use crate::encoding::Encoding;
use crate::meant::{Encoded, Statement};
use crate::subject::{BRANCH_HOLE, literal_hole};
use crate::{Error, input};

pub(crate) struct Assembled {
    pub object: Vec<u8>,
    pub target: Target,
    /// In the order of their bytes.
    pub statements: Vec<Statement>,
    /// Where each statement's bytes are in `object`, and the wave size that it was read with.
    pub places: Vec<(usize, Wave)>,
    pub warnings: String,
}

pub(crate) fn assemble(path: &Path, bytes: &[u8], mut options: Options) -> Result<Assembled, Error> {
    options.record_instructions = true;
    describe(path, gfxasm_asm::assemble(&Source::from_file(path, bytes.to_vec()), &options))
}

fn describe(path: &Path, mut assembly: Assembly) -> Result<Assembled, Error> {
    let name = input::name_of(path);
    let diagnostics: String = assembly.diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect();
    let target = assembly.target.ok_or_else(|| Error::no_target(&name))?;
    let Some(written) = &assembly.object else { return Err(Error::Source(diagnostics)) };
    let object = written.to_bytes();
    let starts = section_starts(written, &CodeObject::parse(&object).map_err(|error| Error::file(&name, error))?);
    let instructions = &mut assembly.instructions;
    instructions.sort_by_key(|instruction| (instruction.section, instruction.offset));
    let mut places = Vec::with_capacity(instructions.len());
    for SourceInstruction { section, offset, file, line, target, .. } in instructions.iter() {
        let start = starts[*section].ok_or_else(|| {
            let section = Escaped(&written.sections[*section].name);
            Error::Source(format!("{file}:{line}:1: error: this instruction is in {section}, which holds no code"))
        })?;
        places.push((start + *offset as usize, target.wave()));
    }
    let relocated = |(section, own): (usize, &gfxasm_object::write::Section)| {
        let start = starts[section];
        own.relocations
            .iter()
            .filter_map(move |relocation| Some(start? + relocation.offset as usize))
            .collect::<Vec<_>>()
    };
    let mut relocated: Vec<_> = written.sections.iter().enumerate().flat_map(relocated).collect();
    relocated.sort_unstable();
    let end = places.last().zip(instructions.last()).map_or(0, |(place, last)| place.0 + last.size);
    let statement = |(instruction, &(at, _)): (SourceInstruction, &(usize, Wave))| {
        let bytes = Encoding::new(&object[at..at + instruction.size]).unwrap_or_default();
        let decoded = decode_whole(&Codec::strict(instruction.target), &bytes).filter(|_| instruction.uses_symbols);
        let next_relocation = relocated.get(relocated.partition_point(|&place| place < at));
        let is_relocated = next_relocation.is_some_and(|&place| place < at + bytes.len());
        let lands = decoded.and_then(|branch| at.checked_add_signed(branch.branch_distance()? as isize));
        let lands = lands.filter(|lands| !is_relocated && (places[0].0..=end).contains(lands));
        let open = match decoded {
            Some(decoded) if is_relocated => literal_hole(&decoded).unwrap_or(BRANCH_HOLE),
            _ => lands.map_or(0..0, |_| BRANCH_HOLE),
        };
        Statement {
            line: instruction.line as u32,
            text: instruction.text.split_whitespace().collect::<Vec<_>>().join(" "),
            encoded: Ok(Encoded { bytes, open }),
            words: None,
            lands_before: lands.map(|lands| places.partition_point(|place| place.0 < lands)),
        }
    };
    let statements = std::mem::take(instructions).into_iter().zip(&places).map(statement).collect();
    Ok(Assembled { object, target, statements, places, warnings: diagnostics })
}

/// Where each of the assembler's sections is in the file, if it holds code. The file keeps their order.
fn section_starts(written: &Object, file: &CodeObject) -> Vec<Option<usize>> {
    let mut rest = file.sections().iter();
    let start = |own: &gfxasm_object::write::Section| {
        let section = rest.find(|section| section.name == own.name && section.kind == own.kind)?;
        section.is_code().then_some(section.offset as usize)
    };
    written.sections.iter().map(start).collect()
}
