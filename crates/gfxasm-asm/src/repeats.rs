//! The bytes of instructions that were read before. In real code, three lines in four repeat an earlier one exactly.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

/// A shorter source is over before the table would pay for its pages.
const SOURCE_BYTES_PER_ENTRY: usize = 256;
const FEWEST_ENTRIES: usize = 1 << 8;
const MOST_ENTRIES: usize = 1 << 14;
const TEXT: usize = 44;
const CODE: usize = 12;

/// One line, in one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Repeat {
    text: [u8; TEXT],
    text_length: u8,
    pub size: u8,
    pub next_free: [u16; 3],
    pub code: [u8; CODE],
}

const EMPTY: Repeat = Repeat { text: [0; TEXT], text_length: 0, size: 0, next_free: [0; 3], code: [0; CODE] };

/// Each text has one slot, and replaces whatever was there.
#[derive(Default)]
pub(crate) struct Repeats {
    slots: Vec<Repeat>,
    is_used: bool,
    hasher: DefaultHashBuilder,
}

impl Repeats {
    pub fn for_source(length: usize) -> Repeats {
        let count = (length / SOURCE_BYTES_PER_ENTRY).next_power_of_two().min(MOST_ENTRIES);
        Repeats { slots: vec![EMPTY; if count < FEWEST_ENTRIES { 0 } else { count }], ..Repeats::default() }
    }

    /// Call when the same text could come to mean something else.
    pub fn forget(&mut self) {
        // A source that keeps switching would spend its time here, so the table halves each time.
        if std::mem::take(&mut self.is_used) {
            self.slots.truncate(self.slots.len() / 2);
            self.slots.fill(EMPTY);
        }
    }

    #[inline]
    fn slot(&self, text: &[u8]) -> Option<usize> {
        let mask = self.slots.len().checked_sub(1).filter(|_| text.len() <= TEXT)?;
        Some(self.hasher.hash_one(text) as usize & mask)
    }

    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<&Repeat> {
        let repeat = &self.slots[self.slot(text)?];
        (usize::from(repeat.text_length) == text.len() && repeat.text[..text.len()] == *text).then_some(repeat)
    }

    /// For a line whose bytes follow from its text alone.
    #[inline]
    pub fn keep(&mut self, text: &[u8], words: &[u32], next_free: [u16; 3]) {
        let Some(slot) = self.slot(text).filter(|_| 4 * words.len() <= CODE) else { return };
        let repeat = &mut self.slots[slot];
        repeat.text[..text.len()].copy_from_slice(text);
        (repeat.text_length, repeat.size, repeat.next_free) = (text.len() as u8, 4 * words.len() as u8, next_free);
        repeat.code.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        self.is_used = true;
    }
}
