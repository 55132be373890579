//! Writes `crates/gfxasm-isa/tests/vectors`: random instructions on whose bytes and text LLVM agrees.

use crate::llvm::LlvmMc;
use crate::{Outcome, samples};
use gfxasm_isa::{Codec, Instruction, Spelling, Target};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

const PROCESSORS: [&str; 12] = [
    "gfx600", "gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200",
    "gfx1250",
];
const FOR_EACH_FORMAT: usize = 12;
const MUTATIONS: usize = 12;

pub fn write_all(llvm: impl Fn(Target) -> LlvmMc) -> Outcome {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/gfxasm-isa/tests/vectors");
    for name in PROCESSORS {
        let target = Target::parse(name)?;
        let (codec, chosen) = (Codec::strict(target), choose(target));
        let lines: Vec<_> = chosen.iter().map(|instruction| samples::text(&codec, instruction)).collect();
        let mut file = String::from("# Written by `cargo xtask vectors`. LLVM 22 assembles each line to its words.\n");
        for ((instruction, line), answer) in chosen.iter().zip(&lines).zip(llvm(target).assemble(&lines)?) {
            match answer {
                Some((_, bytes)) if bytes == samples::bytes(instruction) => {
                    writeln!(file, "{line} ; {}", samples::words(&bytes))?
                }
                _ => eprintln!("{name}: LLVM does not confirm {line}"),
            }
        }
        std::fs::write(folder.join(name).with_extension("txt"), file)?;
    }
    Ok(())
}

/// Some instructions of each format, with random operands.
fn choose(target: Target) -> Vec<Instruction> {
    let (codec, mut random) = (Codec::strict(target), fastrand::Rng::with_seed(1));
    let plain = |code: &[u8]| {
        let instruction = codec.canonical(&codec.decode(code).ok()?);
        (codec.print(&instruction, &mut Vec::new()) == Spelling::Plain).then_some(instruction)
    };
    let mut operations = BTreeMap::new();
    for code in samples::every_opcode() {
        for instruction in extended(&code).iter().filter_map(|code| plain(code)) {
            operations.entry((instruction.format_name(), instruction.mnemonic())).or_insert(instruction);
        }
    }
    let all: Vec<_> = operations.into_values().collect();
    let formats = all.chunk_by(|a, b| a.format_name() == b.format_name());
    let mut chosen: Vec<_> =
        formats.flat_map(|all| random.choose_multiple(all.iter().copied(), FOR_EACH_FORMAT)).collect();
    for instruction in &mut chosen {
        for _ in 0..MUTATIONS * instruction.words().len() {
            let mut code = samples::bytes(instruction);
            let bit = random.usize(..8 * code.len());
            code[bit / 8] ^= 1 << (bit % 8);
            code.extend(random.u64(..).to_le_bytes());
            let is_alike = |other: &Instruction| other.mnemonic() == instruction.mnemonic();
            *instruction = plain(&code).filter(is_alike).unwrap_or(*instruction);
        }
    }
    chosen
}

/// The code itself, and with a first source that asks for each kind of extension word.
fn extended(code: &[u8]) -> Vec<Vec<u8>> {
    let mut all = vec![code.to_vec()];
    let source = if code[3] >= 0xc0 { 4 } else { 0 };
    for selector in [233, 249, 250].into_iter().filter(|_| code[3] < 0x80 || matches!(code[3], 0xcc | 0xd4..=0xd7)) {
        let mut code = code.to_vec();
        (code[source], code[source + 1]) = (selector, code[source + 1] & !1);
        all.push(code);
    }
    all
}
