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

/// 0 for an instruction that no entry can hold.
#[inline]
fn bits_of(instruction: &Instruction) -> u64 {
    // Lengths cannot be predicted, so there is no branch on them.
    let words = instruction.words();
    let high = u64::from(words[words.len() - 1]) * (words.len() as u64 - 1);
    if words.len() <= 2 { high << 32 | u64::from(words[0]) } else { 0 }
}

impl Legal {
    pub fn new(program: &Program) -> Legal {
        let bytes: usize = program.code().map(|region| region.bytes.len()).sum();
        let count = (bytes / CODE_BYTES_PER_ENTRY).next_power_of_two().min(MOST_ENTRIES);
        Legal { codec: program.codec(), entries: (0..count).map(|_| AtomicU64::new(0)).collect() }
    }

    #[inline]
    fn entry(&self, bits: u64) -> &AtomicU64 {
        let hash = (bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 46) as usize;
        &self.entries[hash & (self.entries.len() - 1)]
    }

    /// Says that this one will soon be judged, so that the judge need not wait for memory then.
    #[inline]
    pub fn expect(&self, instruction: &Instruction) {
        gfxasm_support::memory::prefetch(self.entry(bits_of(instruction)));
    }

    /// Does what `Codec::fault` does, for the instructions of one function.
    pub fn judge(&self, codec: Codec) -> impl FnMut(&Instruction) -> Option<ParseError> {
        let (is_own, mut text) = (codec == self.codec, Vec::new());
        move |instruction| {
            let bits = if is_own { bits_of(instruction) } else { 0 };
            let entry = self.entry(bits);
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
