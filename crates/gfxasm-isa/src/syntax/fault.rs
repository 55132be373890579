//! Why a processor forbids a decoded instruction, in the words that its text would get from the assembler.

use super::{IntegersOnly, ParseError, Spelling};
use crate::{Codec, Instruction};
use alloc::vec::Vec;

impl Codec {
    /// The first rule that the instruction breaks. `scratch` is overwritten; reusing it saves an allocation.
    pub fn fault(&self, instruction: &Instruction, scratch: &mut Vec<u8>) -> Option<ParseError> {
        const MARKER: &[u8] = b" illegal(";
        let mut codec = Codec::strict(self.target());
        codec.dialect = codec.dialect.with_filler(self.dialect.filler());
        scratch.clear();
        if codec.print(instruction, scratch) == Spelling::Plain {
            return None;
        }
        let end = scratch.windows(MARKER.len()).position(|text| text == MARKER)?;
        codec.parse(&scratch[..end], &mut IntegersOnly).err()
    }
}
