//! Instructions that were found to be legal. Finding that out prints and parses one, and most occur many times.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gfxasm_code::Program;
use gfxasm_isa::{Codec, Instruction, ParseError};

const MOST_ENTRIES: usize = 1 << 18;
const CODE_BYTES_PER_ENTRY: usize = 16;

/// All threads share it. An entry is a whole instruction of up to 8 bytes, or 0.
pub(super) struct Legal {
    codec: Codec,
    entries: Vec<AtomicU64>,
}

impl Legal {
    pub fn new(program: &Program) -> Legal {
        let bytes: usize = program.code().map(|region| region.bytes.len()).sum();
        let count = (bytes / CODE_BYTES_PER_ENTRY).next_power_of_two().min(MOST_ENTRIES);
        Legal { codec: program.codec(), entries: (0..count).map(|_| AtomicU64::new(0)).collect() }
    }

    /// Does what `Codec::fault` does, for the instructions of one function.
    pub fn judge(&self, codec: Codec) -> impl FnMut(&Instruction) -> Option<ParseError> {
        let (is_own, mut text) = (codec == self.codec, Vec::new());
        move |instruction| {
            let bits = match *instruction.words() {
                [word] if is_own => word.into(),
                [low, high] if is_own => u64::from(high) << 32 | u64::from(low),
                _ => 0,
            };
            let hash = (bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 46) as usize;
            let entry = &self.entries[hash & (self.entries.len() - 1)];
            if bits != 0 && entry.load(Relaxed) == bits {
                return None;
            }
            let fault = codec.fault(instruction, &mut text);
            if fault.is_none() {
                entry.store(bits, Relaxed);
            }
            fault
        }
    }
}
