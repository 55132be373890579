//! The texts of instructions that are not plain. They take several times as long to print, and compiled code repeats them.

use gfxasm_isa::{Codec, PlainLine, PlainSize, Spelling};
use gfxasm_support::memory::prefetch;

/// The bytes of text in an entry's first cache line, which holds most texts whole.
const SHORT: usize = 48;
/// What two cache lines hold.
const LONGEST: usize = 118;
const CODE_BYTES_PER_ENTRY: usize = 2048;
/// More would not stay in the CPU's cache.
const MOST_ENTRIES: usize = 1 << 13;

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Entry {
    /// The instruction's bytes. No text is asked for zeros.
    key: u64,
    size: PlainSize,
    text: [u8; LONGEST],
}

impl Entry {
    /// Writes the text and spoils what follows.
    #[inline(always)]
    pub fn copy(&self, line: &mut PlainLine) -> PlainSize {
        line[..SHORT].copy_from_slice(&self.text[..SHORT]);
        if usize::from(self.size.length) > SHORT {
            line[SHORT..LONGEST].copy_from_slice(&self.text[SHORT..]);
        }
        self.size
    }
}

/// Each instruction has one place, and replaces whatever was there.
pub struct Texts {
    codec: Codec,
    entries: Vec<Entry>,
    /// That of an instruction on its way to an entry.
    text: Vec<u8>,
}

impl Texts {
    pub fn new(codec: Codec, code_size: usize) -> Texts {
        let count = (code_size / CODE_BYTES_PER_ENTRY).next_power_of_two().clamp(64, MOST_ENTRIES);
        let entries = vec![Entry { key: 0, size: PlainSize { words: 0, length: 0 }, text: [0; _] }; count];
        Texts { codec, entries, text: Vec::new() }
    }

    #[inline(always)]
    fn key_and_place(&self, bits: u64, words: u8) -> (u64, usize) {
        let key = if words == 2 { bits } else { bits & 0xffff_ffff };
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MOST_ENTRIES.ilog2());
        (key, hash as usize & (self.entries.len() - 1))
    }

    /// Asks for an entry, so that it has arrived from memory when `of` needs it.
    #[inline(always)]
    pub fn fetch(&self, bits: u64, words: u8) {
        prefetch(&self.entries[self.key_and_place(bits, words).1]);
    }

    /// The text of the instruction that starts `code` with these bits, if it has so many words and they alone decide its line.
    #[inline(always)]
    pub fn of(&mut self, bits: u64, words: u8, code: &[u8]) -> Option<&Entry> {
        let (key, place) = self.key_and_place(bits, words);
        if self.entries[place].key != key {
            self.fill(place, key, words, code)?;
        }
        Some(&self.entries[place])
    }

    #[inline(never)]
    fn fill(&mut self, place: usize, key: u64, words: u8, code: &[u8]) -> Option<()> {
        // A scale load is half an instruction before a matrix product.
        let is_whole = key as u32 >> 16 != 0xd3ac;
        let instruction =
            self.codec.decode(code).ok().filter(|it| is_whole && it.words().len() == usize::from(words))?;
        self.text.clear();
        if instruction.branch_distance().is_some() || self.codec.print(&instruction, &mut self.text) != Spelling::Plain
        {
            return None;
        }
        let entry = &mut self.entries[place];
        entry.text.get_mut(..self.text.len())?.copy_from_slice(&self.text);
        (entry.key, entry.size) = (key, PlainSize { words, length: self.text.len() as u8 });
        Some(())
    }
}
