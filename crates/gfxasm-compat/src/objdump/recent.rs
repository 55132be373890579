//! The text of instructions that were printed lately. Compiled code repeats itself: most lines are found here.

use gfxasm_isa::Instruction;

const TEXT: usize = 55;
const MOST_ENTRIES: usize = 1 << 16;

/// One cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Entry {
    key: u64,
    /// The instruction's size in bytes, or 0 in an unused entry.
    pub size: u8,
    /// Filled up with blanks.
    pub text: [u8; TEXT],
}

/// The bytes that identify an instruction: its first word, and the next if that may belong to it.
#[derive(Clone, Copy)]
pub struct Key {
    bits: u64,
    size: usize,
}

impl Key {
    /// A wrong guess at the size only keeps the instruction out of the cache.
    #[inline]
    pub fn of(bytes: &[u8]) -> Option<Key> {
        let pair = u64::from_le_bytes(*bytes.first_chunk()?);
        let first = pair as u32;
        // A 64-bit format, or a first source that asks for a literal, SDWA or DPP.
        let is_wide = first >= 0xc000_0000 || first as u8 >= 0xf9 || (first >> 31 == 1 && (first >> 8) as u8 == 0xff);
        Some(if is_wide { Key { bits: pair, size: 8 } } else { Key { bits: first.into(), size: 4 } })
    }
}

pub struct Recent(Vec<Entry>);

impl Recent {
    /// A cache for this many bytes of code, all read by one codec.
    pub fn for_code(size: usize) -> Recent {
        Recent(vec![Entry { key: 0, size: 0, text: [0; TEXT] }; (size / 64).next_power_of_two().min(MOST_ENTRIES)])
    }

    #[inline]
    fn slot(&self, key: Key) -> usize {
        (key.bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize & (self.0.len() - 1)
    }

    /// Brings the entries for the next instructions into the processor's cache, and says how many bytes they cover.
    ///
    /// Loads that follow each other directly wait for memory together, not in turn.
    pub fn warm(&self, code: &[u8]) -> usize {
        let (mut at, mut sizes) = (0, 0);
        while let Some(key) = code.get(at..).filter(|_| at < 512).and_then(Key::of) {
            sizes |= self.0[self.slot(key)].size;
            at += key.size;
        }
        std::hint::black_box(sizes);
        at
    }

    #[inline]
    pub fn find(&self, key: Key) -> Option<&Entry> {
        Some(&self.0[self.slot(key)]).filter(|entry| entry.key == key.bits && entry.size != 0)
    }

    #[inline]
    pub fn keep(&mut self, key: Key, instruction: &Instruction, text: &[u8]) {
        // A scale load is an instruction alone, but half of one before a matrix product.
        let may_be_prefix = key.size == 8 && key.bits as u32 >> 16 == 0xd3ac;
        if instruction.size() <= key.size && text.len() <= TEXT && !may_be_prefix {
            let slot = self.slot(key);
            let entry = &mut self.0[slot];
            *entry = Entry { key: key.bits, size: instruction.size() as u8, text: [b' '; TEXT] };
            entry.text[..text.len()].copy_from_slice(text);
        }
    }
}
