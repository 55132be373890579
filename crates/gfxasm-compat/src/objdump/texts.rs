//! The texts of instructions that are not plain. They take several times as long to print, and compiled code repeats them.

use gfxasm_isa::{Codec, Planned, Spelling};
use gfxasm_support::memory::prefetch;

/// The bytes of text in an entry's first cache line, which holds most texts whole.
const SHORT: usize = 48;
const CODE_BYTES_PER_ENTRY: usize = 4096;
/// More would not stay in the CPU's cache.
const MOST_ENTRIES: usize = 1 << 12;

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Entry {
    /// The instruction's bytes. No text is asked for zeros.
    key: u64,
    length: u8,
    /// Whether it is a branch whose offset is its only operand.
    pub is_branch: bool,
    text: [u8; Planned::ROOM],
}

impl Entry {
    /// Writes the text and spoils what follows. Gives its length.
    #[inline(always)]
    pub fn copy(&self, line: &mut [u8; Planned::ROOM]) -> usize {
        line[..SHORT].copy_from_slice(&self.text[..SHORT]);
        if usize::from(self.length) > SHORT {
            line[SHORT..].copy_from_slice(&self.text[SHORT..]);
        }
        self.length.into()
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
        let entries = vec![Entry { key: 0, length: 0, is_branch: false, text: [0; _] }; count];
        Texts { codec, entries, text: Vec::new() }
    }

    #[inline(always)]
    fn key_and_place(&self, planned: &Planned, size: usize) -> (u64, usize) {
        let key = if size == 8 { planned.bits() } else { planned.bits() & 0xffff_ffff };
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MOST_ENTRIES.ilog2());
        (key, hash as usize & (self.entries.len() - 1))
    }

    /// Asks for an entry, so that it has arrived from memory when `of` needs it.
    #[inline(always)]
    pub fn fetch(&self, planned: &Planned, size: usize) {
        let place = std::hint::select_unpredictable(planned.seems_plain(), 0, self.key_and_place(planned, size).1);
        prefetch(&self.entries[place]);
    }

    /// The text of the instruction that starts `code`, if it has this size and its bytes alone decide its line.
    #[inline(always)]
    pub fn of(&mut self, planned: &Planned, size: usize, code: &[u8]) -> Option<&Entry> {
        let (key, place) = self.key_and_place(planned, size);
        if self.entries[place].key != key {
            let is_branch = self.print(planned, size, code)?;
            let entry = &mut self.entries[place];
            entry.text.get_mut(..self.text.len())?.copy_from_slice(&self.text);
            (entry.key, entry.length, entry.is_branch) = (key, self.text.len() as u8, is_branch);
        }
        Some(&self.entries[place])
    }

    /// Gives whether it is a branch.
    #[inline(never)]
    fn print(&mut self, planned: &Planned, size: usize, code: &[u8]) -> Option<bool> {
        let (codec, text) = (&self.codec, &mut self.text);
        text.clear();
        // A scale load is half an instruction before a matrix product.
        if planned.bits() as u32 >> 16 == 0xd3ac {
            return None;
        } else if size == 8 && planned.print_with_modifiers(codec, text).is_some() {
            return Some(false);
        }
        let instruction = codec.decode(code).ok().filter(|instruction| instruction.size() == size)?;
        let is_branch = instruction.branch_distance().is_some();
        let is_plain = codec.print(&instruction, text) == Spelling::Plain;
        (is_plain && !(is_branch && text.contains(&b','))).then_some(is_branch)
    }
}
