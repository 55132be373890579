//! The bytes of instructions that were read before. In real code, three lines in four repeat an earlier one exactly.

use gfxasm_isa::first_of;
use gfxasm_support::memory::prefetch;

/// A shorter source is over before the table would pay for its pages.
const SOURCE_BYTES_PER_ENTRY: usize = 256;
const FEWEST_ENTRIES: usize = 1 << 8;
const MOST_ENTRIES: usize = 1 << 14;
const ENTRIES_FOR_EXPANSIONS: usize = 1 << 11;
const TEXT: usize = 48;
const CODE: usize = 8;

/// A line's text, filled up with zeros, so that it is hashed and compared with no loop.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    text: [u64; TEXT / 8],
    /// Zero for a line that is not kept.
    length: u8,
    hash: u32,
}

impl Key {
    pub const NONE: Key = Key { text: [0; TEXT / 8], length: 0, hash: 0 };

    /// The key of the first `length` bytes. It is quicker where the text goes on after them.
    #[inline(always)]
    pub fn of(text: &[u8], length: usize) -> Key {
        Key::hashed(text, length, |words| {
            let mix = |index: usize, salt: u64| {
                let product = u128::from(words[index] ^ salt) * u128::from(words[index + 1] ^ salt.rotate_left(29));
                product as u64 ^ (product >> 64) as u64
            };
            let sum = mix(0, 0x9e37_79b9_7f4a_7c15) ^ mix(2, 0xbf58_476d_1ce4_e5b9) ^ mix(4, 0x94d0_49bb_1331_11eb);
            (sum ^ sum >> 32) as u32
        })
    }

    /// With any hash. A line whose keys have two hashes only takes two slots.
    #[inline(always)]
    pub fn hashed(text: &[u8], length: usize, hash: impl FnOnce(&[u64; TEXT / 8]) -> u32) -> Key {
        let mut padded;
        let bytes: &[u8; TEXT] = match text.first_chunk() {
            _ if length > TEXT => return Key::NONE,
            Some(bytes) => bytes,
            None => {
                padded = [0; TEXT];
                padded[..length].copy_from_slice(&text[..length]);
                &padded
            }
        };
        let text = first_of(bytes, length);
        Key { text, length: length as u8, hash: hash(&text) }
    }
}

/// One line, in one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Repeat {
    text: [u64; TEXT / 8],
    text_length: u8,
    pub size: u8,
    pub next_free: [u16; 3],
    pub code: [u8; CODE],
}

/// No key is so long.
const UNUSED: Repeat = Repeat { text: [0; _], text_length: u8::MAX, size: 0, next_free: [0; _], code: [0; _] };

/// Each text has one slot, and replaces whatever was there.
#[derive(Default)]
pub(crate) struct Repeats {
    slots: Vec<Repeat>,
    is_used: bool,
    /// Whether the source was too short for a table, which expansions may yet need.
    is_put_off: bool,
}

impl Repeats {
    pub fn for_source(length: usize) -> Repeats {
        let count = (length / SOURCE_BYTES_PER_ENTRY).next_power_of_two().min(MOST_ENTRIES);
        let slots = vec![UNUSED; if count < FEWEST_ENTRIES { 0 } else { count }];
        Repeats { is_put_off: slots.is_empty(), slots, ..Repeats::default() }
    }

    #[inline]
    pub fn start_for_expansions(&mut self) {
        if std::mem::take(&mut self.is_put_off) {
            self.slots = vec![UNUSED; ENTRIES_FOR_EXPANSIONS];
        }
    }

    /// Call when the same text could come to mean something else.
    pub fn forget(&mut self) {
        // A source that keeps switching would spend its time here, so the table halves each time.
        if std::mem::take(&mut self.is_used) {
            self.slots.truncate(self.slots.len() / 2);
            self.slots.fill(UNUSED);
        }
    }

    /// Past the end of an empty table.
    #[inline(always)]
    fn slot(&self, key: &Key) -> usize {
        key.hash as usize & self.slots.len().wrapping_sub(1)
    }

    /// Asks for a slot, so that it has arrived from memory when `find` needs it.
    #[inline(always)]
    pub fn fetch(&self, key: &Key) {
        if let Some(repeat) = self.slots.get(self.slot(key)) {
            prefetch(repeat);
        }
    }

    #[inline(always)]
    pub fn find(&self, key: &Key) -> Option<&Repeat> {
        let repeat = self.slots.get(self.slot(key))?;
        // A comparison of the arrays would be a call.
        let differences = repeat.text.iter().zip(&key.text).fold(0, |all, (one, other)| all | one ^ other);
        (differences == 0 && repeat.text_length == key.length).then_some(repeat)
    }

    /// For a statement whose bytes follow from its text alone, if `length` is all of it.
    #[inline(always)]
    pub fn keep(&mut self, key: &Key, length: usize, code: u64, size: usize, next_free: [u16; 3]) {
        let (slot, Key { text, length: text_length, .. }) = (self.slot(key), *key);
        let fits = usize::from(text_length) == length && size <= CODE;
        let Some(repeat) = self.slots.get_mut(slot).filter(|_| fits) else { return };
        *repeat = Repeat { text, text_length, size: size as u8, next_free, code: code.to_le_bytes() };
        self.is_used = true;
    }
}
