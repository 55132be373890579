//! The texts of the instructions that one thread has printed lately, by their bytes.

use gfxasm_isa::{Codec, Planned, Spelling};
use gfxasm_support::memory::prefetch;

/// The bytes of text in an entry's first cache line, which holds most texts whole.
const SHORT: usize = 54;
/// A tab, and the room that the codec prints into.
pub const LONGEST: usize = 1 + Planned::ROOM;

const CODE_BYTES_PER_ENTRY: usize = 512;
/// More would not stay in the CPU's cache.
const MOST_ENTRIES: usize = 1 << 13;

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Entry {
    /// The instruction's bytes. No text is kept for zeros.
    key: u64,
    pub length: u8,
    /// Whether it is a branch whose offset is its only operand.
    pub is_branch: bool,
    text: [u8; LONGEST],
}

impl Entry {
    /// Writes the text to `line`, and spoils what follows.
    #[inline(always)]
    pub fn copy(&self, line: &mut [u8]) {
        line[..SHORT].copy_from_slice(&self.text[..SHORT]);
        if usize::from(self.length) > SHORT {
            line[SHORT..LONGEST].copy_from_slice(&self.text[SHORT..]);
        }
    }
}

/// Each instruction has one place, and replaces whatever was there.
pub struct Texts {
    codec: Codec,
    entries: Vec<Entry>,
    /// That of an instruction that is not plain, on its way to an entry.
    text: Vec<u8>,
}

impl Texts {
    pub fn new(codec: Codec, code_size: usize) -> Texts {
        let count = (code_size / CODE_BYTES_PER_ENTRY).next_power_of_two().clamp(256, MOST_ENTRIES);
        let entries = vec![Entry { key: 0, length: 0, is_branch: false, text: [b'\t'; LONGEST] }; count];
        Texts { codec, entries, text: Vec::new() }
    }

    #[inline(always)]
    fn place(&self, key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MOST_ENTRIES.ilog2())) as usize & (self.entries.len() - 1)
    }

    /// Asks for an entry, so that it has arrived from memory when `find` needs it.
    #[inline(always)]
    pub fn fetch(&self, key: u64) {
        prefetch(&self.entries[self.place(key)]);
    }

    #[inline(always)]
    pub fn find(&self, key: u64) -> Option<&Entry> {
        Some(&self.entries[self.place(key)]).filter(|entry| (entry.key == key) & (key != 0))
    }

    #[inline(always)]
    pub fn plan(&self, key: u64) -> Planned {
        self.codec.plan(key)
    }

    /// Keeps the text of a plain instruction, whose size must be `size`. Says whether it was one.
    #[inline(always)]
    pub fn learn_plain(&mut self, key: u64, size: usize, planned: &Planned) -> bool {
        let place = self.place(key);
        let Entry { key: kept, length, is_branch, text: [_, room @ ..] } = &mut self.entries[place];
        // A zero may begin a run that is left out.
        let written = planned.write(&self.codec, room).filter(|written| written.0 == size && key as u32 != 0);
        (*kept, *length, *is_branch) = written.map_or((0, 0, false), |written| (key, 1 + written.1 as u8, false));
        written.is_some()
    }

    /// Keeps the text of the instruction that starts `code`, if `key` is all its bytes and they alone decide its line.
    #[inline(never)]
    pub fn learn(&mut self, key: u64, size: usize, planned: &Planned, code: &[u8]) -> Option<()> {
        let (codec, place, mut is_branch) = (&self.codec, self.place(key), false);
        self.text.clear();
        // A scale load is half an instruction before a matrix product.
        if key as u32 == 0 || key as u32 >> 16 == 0xd3ac {
            return None;
        } else if size != 8 || planned.print_with_modifiers(codec, &mut self.text).is_none() {
            let instruction = codec.decode(code).ok().filter(|instruction| instruction.size() == size)?;
            is_branch = instruction.branch_distance().is_some();
            if codec.print(&instruction, &mut self.text) != Spelling::Plain || is_branch && self.text.contains(&b',') {
                return None;
            }
        }
        let entry = &mut self.entries[place];
        entry.text[1..].get_mut(..self.text.len())?.copy_from_slice(&self.text);
        (entry.key, entry.length, entry.is_branch) = (key, 1 + self.text.len() as u8, is_branch);
        Some(())
    }
}
