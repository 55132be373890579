//! Lists a run of instructions, as far as each line follows from the instruction's bytes alone.
//!
//! Code is taken a block at a time, in steps that each have a loop of their own: make the digits of its words, look up
//! the plans of its instructions, and write the lines. In one loop, each line would wait for its lookups.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use gfxasm_code::program::NOP;
use gfxasm_isa::{Codec, PlainLine, PlainPrinter, PlainSize, Planned, hex_digits};
use gfxasm_object::elf::Section;
use gfxasm_support::text::Output;

use super::texts::Texts;

/// The words of code that are prepared at a time.
const BLOCK: usize = 127;
/// Where a line's comment starts, unless its text is longer.
const COMMENT: usize = 60;
const ROOM: usize = size_of::<PlainLine>();
/// The most that is written after a name and tokens, and after any text.
const SPOILT: [usize; 2] = [32, 128];
/// More than the room for a tab, any text whose length has eight bits, and the blanks or the comment after it.
const LINE: usize = 256 + SPOILT[1];
/// The output grows by so many blanks at a time, which are then written over. That is quicker than to append each part.
const STRETCH: usize = 8 << 10;

/// What the lines of some words need.
struct Block {
    /// Where it starts in the code, and how many of its words are followed by another.
    start: usize,
    count: usize,
    words: [[u8; 4]; BLOCK + 1],
    word_digits: [[u8; 8]; BLOCK + 1],
    address_digits: [[u8; 8]; BLOCK + 1],
    /// The words of the instruction that would start at each. A wrong guess only costs time.
    lengths: [u8; BLOCK + 1],
    /// Up to date where an instruction was guessed to start.
    plans: [Planned; BLOCK + 1],
}

impl Block {
    #[inline(always)]
    fn load(&mut self, printer: &PlainPrinter, texts: &Texts, code: &[u8], start: usize, address: u32) {
        let words = code[start..].as_chunks().0;
        let words = &words[..words.len().min(BLOCK + 1)];
        (self.start, self.count) = (start, words.len().saturating_sub(1));
        self.words[..words.len()].copy_from_slice(words);
        // The compiler vectorises all but the last loop.
        let words = self.words.map(u32::from_le_bytes);
        self.lengths.iter_mut().zip(words).for_each(|(length, word)| *length = 1 + u8::from(is_wide(word)));
        put_digits(&words, &mut self.word_digits);
        let addresses = std::array::from_fn(|index| address.wrapping_add(4 * index as u32));
        put_digits(&addresses, &mut self.address_digits);
        let (mut index, count) = (0, self.count.min(BLOCK));
        let (mut others, mut other_count) = ([0; BLOCK + 1], 0);
        while index < count {
            if let Some(planned) = printer.plan(self.bits(index)) {
                (self.plans[index], others[other_count & BLOCK]) = (planned, index as u8);
                other_count += usize::from(!planned.seems_plain());
            }
            index += usize::from(self.lengths[index]);
        }
        for index in others[..other_count].iter().map(|&index| usize::from(index) & BLOCK) {
            texts.fetch(self.plans[index].bits, self.lengths[index]);
        }
    }

    #[inline(always)]
    fn bits(&self, index: usize) -> u64 {
        u64::from_le_bytes(*self.words[index..index + 2].as_flattened().as_array().expect("two words"))
    }

    /// Writes what stands around a text that starts at `line[1]`, but for the newline. Gives where that belongs. The line
    /// was blank, and no more than `BLANKS` bytes after the text have been written to.
    #[inline(always)]
    fn surround<const BLANKS: usize>(
        &self,
        index: usize,
        PlainSize { words, length }: PlainSize,
        line: &mut [u8; LINE],
    ) -> usize {
        let text_end = 1 + usize::from(length);
        line[0] = b'\t';
        line[text_end..][..BLANKS].fill(b' ');
        let start = text_end.max(COMMENT);
        let comment = &mut line[start..][..34];
        comment[..8].copy_from_slice(b"// 0000 ");
        comment[7..15].copy_from_slice(&self.address_digits[index]);
        comment[15] = b':';
        comment[17..25].copy_from_slice(&self.word_digits[index]);
        comment[26..34].copy_from_slice(&self.word_digits[index + 1]);
        start + 16 + 9 * usize::from(words)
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
    printer: PlainPrinter,
    block: Box<Block>,
    texts: Texts,
}

impl Lines {
    pub fn new(codec: Codec, code_size: usize) -> Lines {
        let (words, lengths, word_digits, address_digits) = ([[0; 4]; _], [1; _], [[0; 8]; _], [[0; 8]; _]);
        let printer = PlainPrinter::new(&codec).expect("objdump has an LLVM dialect");
        let plans = [printer.plan(NOP.into()).expect("every processor has s_nop"); _];
        let block = Box::new(Block { start: 0, count: 0, words, lengths, word_digits, address_digits, plans });
        Lines { printer, block, texts: Texts::new(codec, code_size) }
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
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            #[target_feature(enable = "avx2,bmi2")]
            fn print(
                lines: &mut Lines,
                section: &Section,
                range: Range<usize>,
                head: &Head,
                out: &mut Output,
            ) -> io::Result<usize> {
                lines.print_blocks(section, range, head, out)
            }
            // SAFETY: the processor has the features, with which this takes a fifth less time.
            #[allow(unsafe_code)]
            return unsafe { print(self, section, range, head, out) };
        }
        self.print_blocks(section, range, head, out)
    }

    #[inline(always)]
    fn print_blocks(
        &mut self,
        section: &Section,
        range: Range<usize>,
        head: &Head,
        out: &mut Output,
    ) -> io::Result<usize> {
        let (mut at, mut filled) = (range.start, out.text.len());
        while at < range.end {
            let first = self.index(at).unwrap_or_else(|| {
                self.block.load(&self.printer, &self.texts, section.data, at, section.address as u32 + at as u32);
                0
            });
            let last = self.block.count.min((range.end - self.block.start).div_ceil(4));
            let limit = filled + STRETCH;
            out.text.resize(limit + LINE + head.name.len(), b' ');
            let (next, end) = self.write_lines(section, first..last, head, &mut out.text, filled..limit);
            (at, filled) = (self.block.start + 4 * next, end);
            if filled < limit && (next < last || next == first) {
                break;
            } else if Output::is_full_at(filled) {
                out.text.truncate(filled);
                out.flush_if_full()?;
                filled = out.text.len();
            }
        }
        out.text.truncate(filled);
        Ok(at)
    }

    /// Gives the place in the block at which it stopped, and how much of `lines` is filled then. No line starts past the limit.
    #[inline(always)]
    fn write_lines(
        &mut self,
        section: &Section,
        places: Range<usize>,
        head: &Head,
        lines: &mut [u8],
        Range { start: mut filled, end: limit }: Range<usize>,
    ) -> (usize, usize) {
        let (printer, block) = (&self.printer, &mut *self.block);
        let (mut index, last) = (places.start, places.end.min(BLOCK));
        // A zero may begin a run that is left out.
        while index < last && filled < limit && block.words[index] != [0; 4] {
            if block.plans[index].bits != block.bits(index) {
                let Some(planned) = plan_late(printer, block.bits(index)) else { break };
                block.plans[index] = planned;
            }
            let line = first_part::<LINE>(&mut lines[filled..]);
            let (words, end) = match block.plans[index].write_tokens(first_part(&mut line[1..])) {
                Some(size) => (size.words, block.surround::<{ SPOILT[0] }>(index, size, line)),
                None => {
                    std::hint::cold_path();
                    let other = Other { printer, block, index, section, head };
                    let Some(written) = other.write(&mut self.texts, &mut lines[filled..]) else { break };
                    written
                }
            };
            lines[filled + end] = b'\n';
            (filled, index) = (filled + end + 1, index + usize::from(words));
        }
        (index, filled)
    }
}

#[inline(always)]
fn first_part<const LENGTH: usize>(room: &mut [u8]) -> &mut [u8; LENGTH] {
    room.first_chunk_mut().expect("there is room for a whole line")
}

/// An instruction that is not tokens alone.
struct Other<'a> {
    printer: &'a PlainPrinter,
    block: &'a Block,
    index: usize,
    section: &'a Section<'a>,
    head: &'a Head<'a>,
}

impl Other<'_> {
    /// Gives the count of its words, and the length of its line without the newline.
    #[inline(always)]
    fn write(&self, texts: &mut Texts, room: &mut [u8]) -> Option<(u8, usize)> {
        let Other { printer, block, index, section, head } = *self;
        let (planned, at) = (&block.plans[index], block.start + 4 * index);
        let text = first_part::<ROOM>(&mut room[1..]);
        if let Some(size) = printer.write_branch(planned, text) {
            let end = block.surround::<{ SPOILT[0] }>(index, size, first_part(room));
            let target = (section.address + at as u64 + 4).wrapping_add_signed(4 * i64::from(planned.bits as i16));
            return Some((size.words, end + head.write_target(target, &mut room[end..])?));
        }
        let size = match printer.write(planned, text) {
            Some(size) => size,
            None => texts.of(planned.bits, block.lengths[index], &section.data[at..])?.copy(text),
        };
        Some((size.words, block.surround::<{ SPOILT[1] }>(index, size, first_part(room))))
    }
}

/// For an instruction that a wrong guess of a length passed over.
#[cold]
#[inline(never)]
fn plan_late(printer: &PlainPrinter, bits: u64) -> Option<Planned> {
    printer.plan(bits)
}

impl Head<'_> {
    /// Gives the length, if the target lies within the run and `room` has a byte to spare.
    #[inline(never)]
    fn write_target(&self, target: u64, room: &mut [u8]) -> Option<usize> {
        let is_within = self.addresses.start < target && target < self.addresses.end;
        let (digits, count) = hex_digits(is_within.then(|| (target - self.addresses.start).try_into().ok())??);
        let (before, after) = room.split_at_mut_checked(2 + self.name.len())?;
        let after = after.first_chunk_mut::<13>()?;
        before[..2].copy_from_slice(b" <");
        before[2..].copy_from_slice(&self.name);
        after[..3].copy_from_slice(b"+0x");
        after[3..11].copy_from_slice(&digits);
        after[3 + count] = b'>';
        Some(before.len() + 4 + count)
    }
}
