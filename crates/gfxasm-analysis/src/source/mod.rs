//! What listings and lifted source have in common: names, labels, and the lines for code and data.

pub mod data;
pub mod descriptor;
pub mod findings;
pub mod labels;
pub mod names;

use std::io::{self, Write};

use gfxasm_code::Program;
use gfxasm_isa::{Codec, Family, Filler, Instruction, Processor};
use gfxasm_object::CodeObject;
use gfxasm_support::text::Output;

/// On gfx101x, assemblers put an `s_nop` after a branch to a label that is 0x3f words away, so it must stay a number.
pub fn takes_label(instruction: &Instruction, processor: Processor) -> bool {
    !(matches!(processor.version(), (10, 1, _))
        && instruction.branch_distance() == Some(0x100)
        && instruction.family() == Family::Sopp)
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
