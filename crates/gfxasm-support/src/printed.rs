//! The text of instructions that were printed lately. Strict text is read back before it is used, so a line that is
//! found here costs much less than a new one.

use gfxasm_isa::{Codec, Instruction, Spelling};

const TEXT: usize = 50;
const FEWEST_ENTRIES: usize = 1 << 6;
const MOST_ENTRIES: usize = 1 << 16;
/// Over all threads.
const MOST_BYTES: usize = 16 << 20;
const MOST_CODECS: usize = 255;

/// One cache line. Text that is longer goes on in the entry beside it.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Entry {
    words: [u32; 3],
    /// The codec's number from 1, or 0 where no instruction starts.
    codec: u8,
    length: u8,
    text: [u8; TEXT],
}

const EMPTY: Entry = Entry { words: [0; 3], codec: 0, length: 0, text: [0; TEXT] };

#[derive(Default)]
pub(crate) struct Printed {
    entries: Vec<Entry>,
    codecs: Vec<Codec>,
    /// Since the table last grew.
    misses: usize,
}

#[inline]
fn key(instruction: &Instruction) -> [u32; 3] {
    let own = instruction.words();
    [own[0], own[own.len() / 2], own[own.len() - 1]]
}

impl Printed {
    #[inline]
    pub fn print(&mut self, codec: &Codec, instruction: &Instruction, symbol: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        if symbol.is_empty() {
            self.print_numbers(codec, instruction, out);
        } else if instruction.branch_distance().is_some() && self.print_numbers(codec, instruction, out) {
            // Without markers, the offset is the last word of a branch.
            out.truncate(out.iter().rposition(|&byte| byte == b' ').map_or(start, |blank| blank + 1));
            out.extend_from_slice(symbol);
        } else {
            out.truncate(start);
            codec.print_with_symbol(instruction, symbol, out);
        }
    }

    #[inline]
    pub fn prefetch(&self, instruction: &Instruction) {
        let slot = self.slot(key(instruction));
        [slot, slot ^ 1].iter().filter_map(|&slot| self.entries.get(slot)).for_each(crate::memory::prefetch);
    }

    /// Gives whether the text has no markers.
    fn print_numbers(&mut self, codec: &Codec, instruction: &Instruction, out: &mut Vec<u8>) -> bool {
        let own = instruction.words();
        let known = self.codecs.iter().position(|known| known == codec);
        let number = known.unwrap_or(self.codecs.len()) + 1;
        if own.len() > 3 || number > MOST_CODECS {
            return codec.print(instruction, out) == Spelling::Plain;
        }
        self.codecs.extend(known.is_none().then_some(*codec));
        let words = key(instruction);
        let (start, slot) = (out.len(), self.slot(words));
        match self.entries.get(slot).filter(|entry| entry.words == words && usize::from(entry.codec) == number) {
            Some(entry) => {
                out.extend_from_slice(&entry.text);
                if usize::from(entry.length) > TEXT {
                    out.extend_from_slice(&self.entries[slot ^ 1].text);
                }
                out.truncate(start + usize::from(entry.length));
                true
            }
            None => {
                let is_plain = codec.print(instruction, out) == Spelling::Plain;
                if is_plain && out.len() - start <= 2 * TEXT {
                    self.keep(Entry { words, codec: number as u8, ..EMPTY }, &out[start..]);
                }
                is_plain
            }
        }
    }

    #[inline]
    fn slot(&self, words: [u32; 3]) -> usize {
        let bits = u64::from(words[0]) | u64::from(words[1].rotate_left(7) ^ words[2]) << 32;
        (bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize & self.entries.len().wrapping_sub(1)
    }

    fn keep(&mut self, entry: Entry, text: &[u8]) {
        self.misses += 1;
        // The table grows with the code, so that a short listing touches little memory.
        if self.misses > self.entries.len() / 2 {
            let threads = crate::parallel::threads_at_most().next_power_of_two();
            let count = (32 * self.entries.len()).clamp(FEWEST_ENTRIES, MOST_ENTRIES.min(MOST_BYTES / 64 / threads));
            if count > self.entries.len() {
                self.entries = vec![EMPTY; count];
            }
            self.misses = 0;
        }
        let slot = self.slot(entry.words);
        if usize::from(self.entries[slot ^ 1].length) > TEXT || text.len() > TEXT {
            self.entries[slot ^ 1] = EMPTY;
        }
        self.entries[slot] = Entry { length: text.len() as u8, ..entry };
        for (part, slot) in text.chunks(TEXT).zip([slot, slot ^ 1]) {
            self.entries[slot].text[..part.len()].copy_from_slice(part);
        }
    }
}
