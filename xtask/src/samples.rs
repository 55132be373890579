//! Words that are likely to be instructions, made without knowing any opcode.

use gfxasm_isa::{Codec, Instruction};

/// Every value of the bits in which some format has its opcode, each with a few plain operands.
pub fn every_opcode() -> Vec<Vec<u8>> {
    let short = (0..256).flat_map(|op| [op << 25 & 0x7fff_ffff, 0x7e00_0000 | op << 9, 0x7c00_0000 | op << 17]);
    let scalar =
        (0..256).flat_map(|op| [0x8000_0000 | op << 23 & 0x3fff_ffff, 0xbe80_0000 | op << 8, 0xbf00_0000 | op << 16]);
    let short = short.chain(scalar).flat_map(|word: u32| [word, word | 4, word | 0x104].map(u128::from));
    let operands: [u128; 5] = [0, 0x7c, 0x7c << 48, 0x0402_0100 << 32, 0x0002_0100 << 32];
    let long = (0xc000_0000 >> 13..1 << 19).flat_map(|top: u128| operands.map(|rest| top << 13 | rest));
    short.chain(long).map(|words| words.to_le_bytes().to_vec()).collect()
}

pub fn bytes(instruction: &Instruction) -> Vec<u8> {
    instruction.words().iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn words(bytes: &[u8]) -> String {
    let words = bytes.as_chunks().0.iter().map(|word| format!("{:08X}", u32::from_le_bytes(*word)));
    words.collect::<Vec<_>>().join(" ")
}

pub fn text(codec: &Codec, instruction: &Instruction) -> String {
    let mut text = Vec::new();
    codec.print(instruction, &mut text);
    String::from_utf8_lossy(&text).into()
}
