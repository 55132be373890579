//! Lists a run of instructions, as far as each line follows from the instruction's bytes alone.
//!
//! Code is taken a block at a time, in steps that each have a loop of their own: make the digits of its words, look up
//! the plans of its instructions, and write the lines. So a CPU works on several lookups at once.

use std::ops::Range;

use gfxasm_isa::{Codec, Planned};

use super::texts::Texts;

/// The words of code that are prepared at a time.
const BLOCK: usize = 255;
/// Where a line's comment starts, unless its text is longer.
const COMMENT: usize = 60;
const LONGEST_TEXT: usize = 1 + Planned::ROOM;
const LINE: usize = LONGEST_TEXT + COMMENT;

/// What the lines of some words need.
struct Block {
    /// Where it starts in the code, and how many of its words are followed by another.
    start: usize,
    count: usize,
    words: [u32; BLOCK + 1],
    /// The words of the instruction that would start at each. A wrong guess only costs time.
    lengths: [u8; BLOCK + 1],
    word_digits: [[u8; 8]; BLOCK + 1],
    address_digits: [[u8; 8]; BLOCK + 1],
    /// Up to date where an instruction was guessed to start.
    plans: [Planned; BLOCK + 1],
}

impl Block {
    #[inline(never)]
    fn load(&mut self, codec: Codec, texts: &Texts, code: &[u8], start: usize, address: u32) {
        let words = code[start..].as_chunks().0;
        (self.start, self.count) = (start, words.len().saturating_sub(1).min(BLOCK));
        self.words.iter_mut().zip(words).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        self.prepare_quickly(address);
        let (mut index, count) = (0, self.count.min(BLOCK));
        while index < count {
            self.plans[index] = codec.plan(self.bits(index));
            texts.fetch(&self.plans[index], 4 * usize::from(self.lengths[index]));
            index += usize::from(self.lengths[index]);
        }
    }

    fn prepare_quickly(&mut self, address: u32) {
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

    /// The compiler vectorises these loops.
    #[inline(always)]
    fn prepare(&mut self, address: u32) {
        self.lengths.iter_mut().zip(&self.words).for_each(|(length, &word)| *length = 1 + u8::from(is_wide(word)));
        put_digits(&self.words, &mut self.word_digits);
        let addresses = std::array::from_fn(|index| address.wrapping_add(4 * index as u32));
        put_digits(&addresses, &mut self.address_digits);
    }

    #[inline(always)]
    fn bits(&self, index: usize) -> u64 {
        u64::from(self.words[index]) | u64::from(self.words[index + 1]) << 32
    }

    /// The line's comment, whose last nine bytes a one-word instruction leaves out.
    #[inline(always)]
    fn comment(&self, index: usize, line: &mut [u8]) {
        let line = &mut line[..34];
        line[..8].copy_from_slice(b"// 0000 ");
        line[7..15].copy_from_slice(&self.address_digits[index]);
        line[15..17].copy_from_slice(b": ");
        line[17..25].copy_from_slice(&self.word_digits[index]);
        line[25] = b' ';
        line[26..34].copy_from_slice(&self.word_digits[index + 1]);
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

/// Why [`Lines::print`] stopped.
pub enum Halt {
    /// The instruction's line needs more than its bytes, or it lies past the end.
    Unknown,
    /// Enough has been printed for now.
    Pause,
    /// It is a branch with this distance to its target, which `put_branch` prints.
    Branch(i64),
}

/// What one thread needs to list code.
pub struct Lines {
    codec: Codec,
    block: Box<Block>,
    texts: Texts,
    /// Lines on their way to the output. Stores into an array need no test of its room.
    lines: Box<[u8; (BLOCK + 1) * LINE]>,
    /// Where `lines` has the branch at which `print` stopped.
    branch: Range<usize>,
}

impl Lines {
    pub fn new(codec: Codec, code_size: usize) -> Lines {
        let (words, lengths, word_digits, address_digits) = ([0; _], [1; _], [[0; 8]; _], [[0; 8]; _]);
        let plans = [codec.plan(0); _];
        let block = Box::new(Block { start: 0, count: 0, words, lengths, word_digits, address_digits, plans });
        Lines { codec, block, texts: Texts::new(codec, code_size), lines: Box::new([0; _]), branch: 0..0 }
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
    #[inline(never)]
    pub fn print(&mut self, code: &[u8], base: u32, at: &mut usize, end: usize, out: &mut Vec<u8>) -> Halt {
        let mut index = self.index(*at).unwrap_or_else(|| {
            self.block.load(self.codec, &self.texts, code, *at, base + *at as u32);
            0
        });
        let (codec, block, lines, mut filled) = (self.codec, &mut *self.block, &mut *self.lines, 0);
        let last = block.count.min(end.saturating_sub(block.start).div_ceil(4)).min(BLOCK);
        let mut stop = Halt::Unknown;
        // A zero may begin a run that is left out.
        while index < last && block.words[index] != 0 {
            if block.plans[index].bits() != block.bits(index) {
                block.plans[index] = plan_late(&codec, block.bits(index));
            }
            let (planned, line, mut is_branch) = (&block.plans[index], &mut lines[filled..][..LINE], false);
            let text = line[1..].first_chunk_mut().expect("a line has room for the longest text");
            let (size, length) = match planned.write(&codec, text) {
                Some(written) => written,
                None => {
                    let (size, code) = (4 * usize::from(block.lengths[index]), &code[block.start + 4 * index..]);
                    let Some(kept) = self.texts.of(planned, size, code) else { break };
                    is_branch = kept.is_branch;
                    (size, kept.copy(text))
                }
            };
            let text_end = (1 + length).min(LONGEST_TEXT);
            let comment = text_end.max(COMMENT);
            line[0] = b'\t';
            line[text_end..][..COMMENT].fill(b' ');
            block.comment(index, &mut line[comment..]);
            let length = comment + if size == 4 { 25 } else { 34 };
            if is_branch {
                let distance = 4 + 4 * i64::from(block.words[index] as i16);
                (stop, self.branch) = (Halt::Branch(distance), filled..filled + length);
                break;
            }
            line[length] = b'\n';
            (filled, index) = (filled + length + 1, index + size / 4);
        }
        out.extend_from_slice(&lines[..filled]);
        *at = block.start + 4 * index;
        if filled > 0 && index >= last { Halt::Pause } else { stop }
    }

    /// Appends the branch at which `print` stopped, without the end of its line, and moves `at` past it.
    pub fn put_branch(&self, at: &mut usize, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.lines[self.branch.clone()]);
        *at += 4;
    }
}

/// For an instruction that a wrong guess of a length passed over.
#[cold]
#[inline(never)]
fn plan_late(codec: &Codec, bits: u64) -> Planned {
    codec.plan(bits)
}
