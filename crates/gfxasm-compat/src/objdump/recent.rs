//! Lines from the text of instructions that were printed lately. Compiled code repeats itself, so most are found here.
//!
//! Code is taken a block at a time, in steps that each have a loop of their own: ask memory for its slots, find what the
//! table lacks, print that into it, and copy the lines together. So a processor waits for many slots at once, and need
//! not guess which lines are new.

use std::ops::Range;

use gfxasm_isa::{Codec, Planned};

use super::texts::{LONGEST, Texts};

/// The words of code that are prepared at a time.
const BLOCK: usize = 255;
/// Where a line's comment starts, unless its text is longer.
const COMMENT: usize = 60;
const LINE: usize = LONGEST + COMMENT;

/// What the lines of some words need, worked out for all of them in loops that the compiler can vectorise.
struct Block {
    /// Where it starts in the code, and how many of its words are followed by another.
    start: usize,
    count: usize,
    words: [u32; BLOCK + 1],
    /// The words of the instruction that would start at each. A wrong guess only keeps it out of the table.
    lengths: [u8; BLOCK + 1],
    word_digits: [[u8; 8]; BLOCK + 1],
    address_digits: [[u8; 8]; BLOCK + 1],
}

impl Block {
    fn load(&mut self, code: &[u8], start: usize, address: u32) {
        let words = code[start..].as_chunks().0;
        (self.start, self.count) = (start, words.len().saturating_sub(1).min(BLOCK));
        self.words.iter_mut().zip(words).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn prepare(block: &mut Block, address: u32) {
                block.prepare(address);
            }
            // SAFETY: the processor has the feature, with which this takes half the time.
            #[allow(unsafe_code)]
            return unsafe { prepare(self, address) };
        }
        self.prepare(address);
    }

    #[inline(always)]
    fn prepare(&mut self, address: u32) {
        self.lengths.iter_mut().zip(&self.words).for_each(|(length, &word)| *length = 1 + u8::from(is_wide(word)));
        put_digits(&self.words, &mut self.word_digits);
        let addresses = std::array::from_fn(|index| address.wrapping_add(4 * index as u32));
        put_digits(&addresses, &mut self.address_digits);
    }

    #[inline(always)]
    fn key(&self, index: usize) -> u64 {
        let mask = u64::MAX >> (32 * (self.lengths[index] & 1));
        (u64::from(self.words[index]) | u64::from(self.words[index + 1]) << 32) & mask
    }

    #[inline(always)]
    fn size(&self, index: usize) -> usize {
        4 * usize::from(self.lengths[index])
    }

    #[inline(always)]
    fn teach(&self, texts: &mut Texts, code: &[u8], index: usize, planned: &Planned) -> bool {
        texts.learn(self.key(index), self.size(index), planned, &code[self.start + 4 * index..]).is_some()
    }

    /// For an instruction that a wrong length passed over, or whose entry another has taken. Says whether it is kept.
    #[cold]
    fn teach_again(&self, texts: &mut Texts, code: &[u8], index: usize) -> bool {
        let planned = texts.plan(self.key(index));
        texts.learn_plain(self.key(index), self.size(index), &planned) || self.teach(texts, code, index, &planned)
    }

    /// The line's comment, whose last nine bytes a one-word instruction leaves out.
    #[inline(always)]
    fn comment(&self, index: usize, line: &mut [u8]) -> usize {
        let line = &mut line[..34];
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

/// Places in a block.
struct Places {
    all: [u8; BLOCK + 1],
    count: u8,
}

impl Places {
    const NONE: Places = Places { all: [0; _], count: 0 };

    /// With no branch, which the CPU would often guess wrong.
    #[inline(always)]
    fn add_if(&mut self, is_wanted: bool, index: usize) {
        self.all[usize::from(self.count)] = index as u8;
        self.count += u8::from(is_wanted);
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = usize> {
        self.all[..self.count.into()].iter().map(|&index| index.into())
    }
}

/// Why [`Recent::print`] stopped.
pub enum Halt {
    /// The instruction is not in the table, or lies past the end.
    Unknown,
    /// Enough has been printed for now.
    Pause,
    /// It is a branch with this distance to its target, which `put_branch` prints.
    Branch(i64),
}

/// What one thread needs to list code.
pub struct Recent {
    texts: Texts,
    block: Box<Block>,
    /// Those of the block's instructions that the table lacks.
    plans: Box<[Planned; BLOCK + 1]>,
    /// Lines on their way to the output. Stores into an array need no test of its room.
    lines: Box<[u8; (BLOCK + 1) * LINE]>,
    /// Where `lines` has the branch at which `print` stopped.
    branch: Range<usize>,
}

impl Recent {
    pub fn new(codec: Codec, code_size: usize) -> Recent {
        let (words, lengths, word_digits, address_digits) = ([0; _], [1; _], [[0; 8]; _], [[0; 8]; _]);
        let block = Box::new(Block { start: 0, count: 0, words, lengths, word_digits, address_digits });
        let plans = Box::new([codec.plan(0); _]);
        Recent { texts: Texts::new(codec, code_size), block, plans, lines: Box::new([0; _]), branch: 0..0 }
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

    #[inline(never)]
    fn load(&mut self, code: &[u8], base: u32, at: usize) {
        self.block.load(code, at, base + at as u32);
        let (block, texts, plans) = (&*self.block, &mut self.texts, &mut *self.plans);
        let (mut starts, mut lacking, mut plain, mut others) = (Places::NONE, Places::NONE, Places::NONE, Places::NONE);
        let mut index = 0;
        while index < block.count.min(BLOCK) {
            texts.fetch(block.key(index));
            starts.add_if(true, index);
            index += usize::from(block.lengths[index]);
        }
        for index in starts.iter() {
            lacking.add_if(texts.find(block.key(index)).is_none(), index);
        }
        for index in lacking.iter() {
            plans[index] = texts.plan(block.key(index));
            plain.add_if(plans[index].seems_plain(), index);
            others.add_if(!plans[index].seems_plain(), index);
        }
        for index in plain.iter() {
            others.add_if(!texts.learn_plain(block.key(index), block.size(index), &plans[index]), index);
        }
        for index in others.iter() {
            // The block may have had it twice.
            _ = texts.find(block.key(index)).is_some() || block.teach(texts, code, index, &plans[index]);
        }
    }

    /// Appends the lines of instructions that start from `at` up to `end`, and moves `at` past them.
    #[inline(never)]
    pub fn print(&mut self, code: &[u8], base: u32, at: &mut usize, end: usize, out: &mut Vec<u8>) -> Halt {
        let mut index = self.index(*at).unwrap_or_else(|| {
            self.load(code, base, *at);
            0
        });
        let (block, texts, lines, mut filled) = (&*self.block, &mut self.texts, &mut *self.lines, 0);
        let last = block.count.min(end.saturating_sub(block.start).div_ceil(4)).min(BLOCK);
        let mut stop = if index < last { Halt::Pause } else { Halt::Unknown };
        while index < last {
            let (key, line) = (block.key(index), &mut lines[filled..][..LINE]);
            let Some(entry) = texts.find(key) else {
                if block.teach_again(texts, code, index) {
                    continue;
                }
                stop = Halt::Unknown;
                break;
            };
            let text_end = usize::from(entry.length).min(LONGEST);
            let comment = text_end.max(COMMENT);
            entry.copy(line);
            line[text_end..][..COMMENT].fill(b' ');
            let length = comment + block.comment(index, &mut line[comment..]);
            if entry.is_branch {
                (stop, self.branch) = (Halt::Branch(4 + 4 * i64::from(key as i16)), filled..filled + length);
                break;
            }
            line[length] = b'\n';
            filled += length + 1;
            index += usize::from(block.lengths[index]);
        }
        out.extend_from_slice(&lines[..filled]);
        *at = block.start + 4 * index;
        stop
    }

    /// Appends the branch at which `print` stopped, without the end of its line, and moves `at` past it.
    pub fn put_branch(&self, at: &mut usize, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.lines[self.branch.clone()]);
        *at += 4;
    }
}
