//! The text of instructions that were printed lately. Compiled code repeats itself: most lines are found here.

use gfxasm_isa::Instruction;
use gfxasm_object::memory::prefetch;

const MOST_ENTRIES: usize = 1 << 16;
/// Over all threads.
const MOST_BYTES: usize = 16 << 20;
/// The words of code that are prepared at a time.
const BLOCK: usize = 128;
/// The text that fits in one cache line with the rest of an entry, and in two.
const SHORT: usize = 54;
const LONG: usize = 118;
/// Where a line's comment starts, unless its text is longer.
const COMMENT: usize = 60;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Entry<const TEXT: usize> {
    /// Filled up with blanks.
    text: [u8; TEXT],
    /// That of the text. It is 0 in an unused entry.
    length: u8,
    /// Whether it is a branch, whose offset is its only operand.
    is_branch: bool,
    /// The instruction's bytes.
    key: u64,
}

impl<const TEXT: usize> Entry<TEXT> {
    const EMPTY: Self = Entry { text: [b' '; TEXT], length: 0, is_branch: false, key: 0 };

    fn new(key: u64, text: &[u8], is_branch: bool) -> Self {
        let mut entry = Entry { length: text.len() as u8, is_branch, key, ..Self::EMPTY };
        entry.text[..text.len()].copy_from_slice(text);
        entry
    }
}

/// What the lines of some words need, worked out for all of them in loops that the compiler can vectorise.
struct Block {
    /// Where it starts in the code, and how many of its words are followed by another.
    start: usize,
    count: usize,
    words: [u32; BLOCK + 1],
    /// The words of the instruction that would start at each. A wrong guess only keeps it out of the cache.
    lengths: [u8; BLOCK],
    word_digits: [[u8; 8]; BLOCK + 1],
    address_digits: [[u8; 8]; BLOCK],
}

impl Block {
    fn load(&mut self, code: &[u8], start: usize, address: u32) {
        let words = code[start..].as_chunks().0;
        (self.start, self.count) = (start, words.len().saturating_sub(1).min(BLOCK));
        self.words.iter_mut().zip(words).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        self.lengths.iter_mut().zip(&self.words).for_each(|(length, &word)| *length = 1 + u8::from(is_wide(word)));
        put_digits(&self.words, &mut self.word_digits);
        let addresses = std::array::from_fn(|index| address.wrapping_add(4 * index as u32));
        put_digits(&addresses, &mut self.address_digits);
    }

    #[inline(always)]
    fn key(&self, index: usize) -> u64 {
        let second = self.words[index + 1] & u32::from(self.lengths[index] - 1).wrapping_neg();
        u64::from(self.words[index]) | u64::from(second) << 32
    }

    /// The line's comment, whose last nine bytes a one-word instruction leaves out.
    #[inline(always)]
    fn comment(&self, index: usize, line: &mut [u8]) -> usize {
        line[..8].copy_from_slice(b"// 0000 ");
        line[7..15].copy_from_slice(&self.address_digits[index]);
        line[15..17].copy_from_slice(b": ");
        line[17..25].copy_from_slice(&self.word_digits[index]);
        line[25] = b' ';
        line[26..34].copy_from_slice(&self.word_digits[index + 1]);
        16 + 9 * usize::from(self.lengths[index] & 3)
    }
}

/// A 64-bit format, or a source that asks for a literal, SDWA or DPP.
#[inline(always)]
fn is_wide(word: u32) -> bool {
    let is_scalar = (0x8000_0000..0xb000_0000).contains(&word) | (0xbe80_0000..0xbf80_0000).contains(&word);
    let has_literal = (word & 0xff == 0xff) | (word & 0xff00 == 0xff00);
    (word >= 0xc000_0000) | (0xf9..=0xff).contains(&(word & 0x8000_01ff)) | is_scalar & has_literal
}

#[inline(always)]
fn put_digits<const COUNT: usize>(words: &[u32; COUNT], digits: &mut [[u8; 8]; COUNT]) {
    let digit = |nibble: u8| nibble + if nibble > 9 { b'A' - 10 } else { b'0' };
    let bytes = words.map(u32::to_be_bytes);
    for (pair, byte) in digits.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(bytes.as_flattened()) {
        *pair = [digit(byte >> 4), digit(byte & 15)];
    }
}

#[inline(always)]
fn slot<T>(entries: &[T], key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize & (entries.len() - 1)
}

/// Why [`Recent::print`] stopped.
pub enum Halt {
    /// The instruction is not in the cache, or lies past the end.
    Unknown,
    /// Enough has been printed for now.
    Pause,
    /// It is a branch with this distance to its target, which `put_branch` prints.
    Branch(i64),
}

pub struct Recent {
    short: Vec<Entry<SHORT>>,
    long: Vec<Entry<LONG>>,
    block: Block,
    /// Lines on their way to the output. Stores into an array need no test of its room.
    lines: Box<[u8; (BLOCK + 1) * (LONG + 40)]>,
}

impl Recent {
    /// A cache for this many bytes of code, all read by one codec.
    pub fn for_code(size: usize) -> Recent {
        let threads = gfxasm_analysis::parallel::threads_at_most();
        let most = MOST_ENTRIES.min(MOST_BYTES / size_of::<Entry<SHORT>>() / threads.next_power_of_two());
        let count = (size / 64).next_power_of_two().clamp(16, most);
        let (words, lengths, word_digits, address_digits) = ([0; _], [1; _], [[0; 8]; _], [[0; 8]; _]);
        Recent {
            short: vec![Entry::EMPTY; count],
            long: vec![Entry::EMPTY; count / 16],
            block: Block { start: 0, count: 0, words, lengths, word_digits, address_digits },
            lines: Box::new([0; _]),
        }
    }

    /// Call before the code of another section.
    pub fn change_code(&mut self) {
        self.block.count = 0;
    }

    /// The place in the block of the instruction at `at`, if it is there.
    #[inline]
    fn index(&self, at: usize) -> Option<usize> {
        let offset = at.checked_sub(self.block.start).filter(|offset| offset.is_multiple_of(4))?;
        Some(offset / 4).filter(|&index| index < self.block.count)
    }

    /// Appends the lines of instructions that start from `at` up to `end`, and moves `at` past them.
    pub fn print(&mut self, code: &[u8], base: u32, at: &mut usize, end: usize, out: &mut Vec<u8>) -> Halt {
        let mut index = self.index(*at).unwrap_or_else(|| {
            self.block.load(code, *at, base + *at as u32);
            // Entries that are asked for together wait for memory together.
            let mut index = 0;
            while index < self.block.count.min(BLOCK) {
                prefetch(&self.short[slot(&self.short, self.block.key(index))]);
                index += usize::from(self.block.lengths[index]);
            }
            0
        });
        let (block, short, mut filled) = (&self.block, &self.short[..], 0);
        let last = block.count.min(end.saturating_sub(block.start).div_ceil(4)).min(BLOCK);
        let mut stop = if index < last { Halt::Pause } else { Halt::Unknown };
        while index < last {
            let key = block.key(index);
            let (entry, line) = (&short[slot(short, key)], &mut self.lines[filled..][..LONG + 40]);
            let comment = if (entry.key == key) & (entry.length != 0) {
                if entry.is_branch {
                    stop = Halt::Branch(4 + 4 * i64::from(key as i16));
                    break;
                }
                line[..SHORT].copy_from_slice(&entry.text);
                line[SHORT..SHORT + 8].copy_from_slice(&[b' '; 8]);
                COMMENT
            } else {
                let entry = &self.long[slot(&self.long, key)];
                if entry.key != key || entry.length == 0 {
                    stop = Halt::Unknown;
                    break;
                }
                line[..LONG].copy_from_slice(&entry.text);
                usize::from(entry.length).clamp(COMMENT, LONG)
            };
            let length = comment + block.comment(index, &mut line[comment..]);
            line[length] = b'\n';
            filled += length + 1;
            index += usize::from(block.lengths[index]);
        }
        out.extend_from_slice(&self.lines[..filled]);
        *at = block.start + 4 * index;
        stop
    }

    /// Appends the branch at which `print` stopped, without the end of its line, and moves `at` past it.
    pub fn put_branch(&self, at: &mut usize, out: &mut Vec<u8>) {
        let (index, mut line) = ((*at - self.block.start) / 4, [b' '; COMMENT + 34]);
        line[..SHORT].copy_from_slice(&self.short[slot(&self.short, self.block.key(index))].text);
        let length = COMMENT + self.block.comment(index, &mut line[COMMENT..]);
        out.extend_from_slice(&line[..length]);
        *at += 4;
    }

    /// Remembers the text of the instruction at which `print` stopped.
    pub fn keep(&mut self, at: usize, instruction: &Instruction, text: &[u8], is_branch: bool) {
        let Some(index) = self.index(at) else { return };
        let (key, words) = (self.block.key(index), instruction.words());
        // A zero may begin a run that is left out. A scale load is half an instruction before a matrix product.
        if words.len() != usize::from(self.block.lengths[index]) || words[0] == 0 || words[0] >> 16 == 0xd3ac {
            return;
        }
        if text.len() <= SHORT {
            let slot = slot(&self.short, key);
            self.short[slot] = Entry::new(key, text, is_branch);
        } else if text.len() <= LONG && !is_branch {
            let slot = slot(&self.long, key);
            self.long[slot] = Entry::new(key, text, false);
        }
    }
}
