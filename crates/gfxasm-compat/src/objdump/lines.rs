//! Lists a run of instructions, as far as each line follows from the instruction's bytes alone.
//!
//! Code is taken a block at a time, in steps that each have a loop of their own: make the digits of its words, look up
//! the plans of its instructions, and write the lines. So a CPU works on several lookups at once.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use gfxasm_isa::{Codec, Planned};
use gfxasm_object::elf::Section;
use gfxasm_support::text::{Output, put_hex};

use super::texts::Texts;

/// The words of code that are prepared at a time.
const BLOCK: usize = 255;
/// Where a line's comment starts, unless its text is longer.
const COMMENT: usize = 60;
const LONGEST_TEXT: usize = 1 + Planned::ROOM;
const LINE: usize = LONGEST_TEXT + COMMENT;
/// So much text goes to the output at a time.
const PIECE: usize = 56 << 10;
/// A line may end in the long name of a function.
const SPARE: usize = 4 << 10;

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

/// The name that a branch within a run is told from.
pub struct Head<'a> {
    pub name: Cow<'a, [u8]>,
    pub addresses: Range<u64>,
}

/// What one thread needs to list code.
pub struct Lines {
    codec: Codec,
    block: Box<Block>,
    texts: Texts,
    /// Lines on their way to the output. Stores into an array are quicker than additions to a vector.
    lines: Box<[u8; PIECE + SPARE]>,
    /// The end of a branch's line.
    target: Vec<u8>,
}

impl Lines {
    pub fn new(codec: Codec, code_size: usize) -> Lines {
        let (words, lengths, word_digits, address_digits) = ([0; _], [1; _], [[0; 8]; _], [[0; 8]; _]);
        let plans = [codec.plan(0); _];
        let block = Box::new(Block { start: 0, count: 0, words, lengths, word_digits, address_digits, plans });
        Lines { codec, block, texts: Texts::new(codec, code_size), lines: Box::new([0; _]), target: Vec::new() }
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

    /// Prints the instructions that start in `range`, up to one whose line needs more. Gives where it stopped.
    pub fn print(
        &mut self,
        section: &Section,
        range: Range<usize>,
        head: &Head,
        out: &mut Output,
    ) -> io::Result<usize> {
        let (mut at, mut filled) = (range.start, 0);
        while at < range.end {
            let first = self.index(at).unwrap_or_else(|| {
                self.block.load(self.codec, &self.texts, section.data, at, section.address as u32 + at as u32);
                0
            });
            let last = self.block.count.min((range.end - self.block.start).div_ceil(4));
            let (next, end) = self.write_lines(section, first..last, head, filled);
            (at, filled) = (self.block.start + 4 * next, end);
            if filled >= PIECE {
                out.pass_on(&self.lines[..std::mem::take(&mut filled)])?;
            } else if next < last || next == first {
                break;
            }
        }
        out.put(&self.lines[..filled]);
        out.flush_if_full().map(|()| at)
    }

    /// Gives the place in the block at which it stopped, and how much of `lines` is filled then.
    #[inline(never)]
    fn write_lines(
        &mut self,
        section: &Section,
        places: Range<usize>,
        head: &Head,
        mut filled: usize,
    ) -> (usize, usize) {
        let (codec, block, lines) = (self.codec, &mut *self.block, &mut *self.lines);
        let (mut index, last) = (places.start, places.end.min(BLOCK));
        // A zero may begin a run that is left out.
        while index < last && filled < PIECE && block.words[index] != 0 {
            if block.plans[index].bits() != block.bits(index) {
                block.plans[index] = plan_late(&codec, block.bits(index));
            }
            let (planned, line, mut is_branch) = (&block.plans[index], &mut lines[filled..][..LINE], false);
            let text = line[1..].first_chunk_mut().expect("a line has room for the longest text");
            let (size, length) = match planned.write(&codec, text) {
                Some(written) => written,
                None => {
                    let code = &section.data[block.start + 4 * index..];
                    let size = 4 * usize::from(block.lengths[index]);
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
            let mut end = filled + comment + if size == 4 { 25 } else { 34 };
            if is_branch {
                let next = section.address + (block.start + 4 * index + 4) as u64;
                let target = next.wrapping_add_signed(4 * i64::from(block.words[index] as i16));
                let Some(length) = head.write_target(target, &mut self.target, &mut lines[end..]) else { break };
                end += length;
            }
            lines[end] = b'\n';
            (filled, index) = (end + 1, index + size / 4);
        }
        (index, filled)
    }
}

impl Head<'_> {
    /// Gives the length, if the target lies within the run and `room` has a byte to spare.
    #[inline(never)]
    fn write_target(&self, target: u64, scratch: &mut Vec<u8>, room: &mut [u8]) -> Option<usize> {
        let offset =
            (self.addresses.start < target && target < self.addresses.end).then(|| target - self.addresses.start)?;
        scratch.clear();
        put_target(scratch, &self.name, offset);
        room.get_mut(..=scratch.len())?[..scratch.len()].copy_from_slice(scratch);
        Some(scratch.len())
    }
}

/// ` <name+0x10>`
#[inline]
pub fn put_target(text: &mut Vec<u8>, name: &[u8], offset: u64) {
    text.extend_from_slice(b" <");
    text.extend_from_slice(name);
    if offset != 0 {
        text.extend_from_slice(b"+0x");
        put_hex(text, offset);
    }
    text.push(b'>');
}

/// For an instruction that a wrong guess of a length passed over.
#[cold]
#[inline(never)]
fn plan_late(codec: &Codec, bits: u64) -> Planned {
    codec.plan(bits)
}
