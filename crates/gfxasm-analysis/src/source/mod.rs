//! What listings and lifted source have in common: names, labels, and the lines for code and data.

pub mod data;
pub mod descriptor;
pub mod labels;
pub mod names;

use std::io::{self, Write};

use gfxasm_isa::{Codec, DecodeError, Filler, Instruction, Processor};
use gfxasm_object::CodeObject;

use crate::text::Output;
use crate::{Program, Step};

/// Appends the directive for bytes that are no instruction.
pub fn put_undecoded(out: &mut Output, step: &Step) -> io::Result<()> {
    let (words, rest) = step.bytes.as_chunks();
    let is_truncated = matches!(step.decoded, Err(DecodeError::Truncated { .. }));
    let (directive, values): (_, Vec<_>) = match is_truncated || !rest.is_empty() {
        true => (".byte", step.bytes.iter().map(|byte| format!("{byte:#04x}")).collect()),
        false => (".long", words.iter().map(|word| format!("{:#010x}", u32::from_le_bytes(*word))).collect()),
    };
    write!(out.text, "{directive} {}", values.join(", "))
}

/// On gfx101x, assemblers put an `s_nop` after a branch to a label that is 0x3f words away, so it must stay a number.
pub fn takes_label(instruction: &Instruction, processor: Processor) -> bool {
    !(matches!(processor.version(), (10, 1, _))
        && instruction.branch_distance() == Some(0x100)
        && instruction.format_name() == "SOPP")
}

/// The triple and target ID, as `.amdgcn_target` takes them. Only for HSA does it take modes.
pub fn target_id(program: &Program) -> String {
    let system = match program.object().header().os_abi {
        64 => return format!("amdgcn-amd-amdhsa--{}", program.target()),
        65 => "amd-amdpal",
        66 => "mesa-mesa3d",
        _ => "unknown-unknown",
    };
    format!("amdgcn-{system}--{}", program.target().processor())
}

/// The nearest code object version that assemblers still write.
pub fn writable_version(object: &CodeObject) -> Option<u8> {
    object.version().map(|version| version.clamp(4, 6))
}

/// `.gfxasm_filler`, if the codec's is not the processor's own.
pub fn put_filler(out: &mut Output, codec: Codec) -> io::Result<()> {
    match codec.dialect().filler() {
        usual if usual == Codec::strict(codec.target()).dialect().filler() => Ok(()),
        Filler::Zero => writeln!(out, ".gfxasm_filler zero"),
        Filler::Inline => writeln!(out, ".gfxasm_filler inline"),
    }
}

/// An instruction's text, or the directive for bytes that are none.
pub fn text_of(step: &Step, codec: &Codec) -> String {
    let mut sink = io::sink();
    let mut out = Output::new(&mut sink);
    match &step.decoded {
        Ok(instruction) => drop(codec.print(instruction, &mut out.text)),
        Err(_) => put_undecoded(&mut out, step).expect("the sink takes everything"),
    }
    String::from_utf8_lossy(&out.text).into_owned()
}
