//! Prepares some words of code for their lines, in steps that each have a loop of their own: make the digits of the
//! words, and look up the plans of the instructions. In the loop that writes, each line would wait for its lookups.

use gfxasm_code::program::NOP;
use gfxasm_isa::{PlainPrinter, PlainSize, Planned};

use super::texts::Texts;

/// The words of code that are prepared at a time.
pub const BLOCK: usize = 127;
/// Where a line's comment starts, unless its text is longer.
const COMMENT: usize = 60;
/// The most bytes that are written after a name and tokens, and after any text.
pub const SPOILT_BY_TOKENS: usize = 32;
pub const SPOILT_BY_ANY: usize = 128;
/// The room for a tab, any text whose length has eight bits, and the blanks or the comment after it.
pub const LINE: usize = 256 + SPOILT_BY_ANY;

/// What the lines of some words need.
pub struct Block {
    /// Where it starts in the code, and how many of its words are followed by another.
    pub start: usize,
    pub count: usize,
    pub words: [[u8; 4]; BLOCK + 1],
    word_digits: [[u8; 8]; BLOCK + 1],
    address_digits: [[u8; 8]; BLOCK + 1],
    /// The words of the instruction that would start at each. A wrong guess only costs time.
    pub lengths: [u8; BLOCK + 1],
    /// Up to date where an instruction was guessed to start.
    pub plans: [Planned; BLOCK + 1],
}

impl Block {
    pub fn new(printer: &PlainPrinter) -> Block {
        let (words, lengths, word_digits, address_digits) = ([[0; 4]; _], [1; _], [[0; 8]; _], [[0; 8]; _]);
        let plans = [printer.plan(NOP.into()).expect("every processor has s_nop"); _];
        Block { start: 0, count: 0, words, lengths, word_digits, address_digits, plans }
    }

    /// The place here of the instruction at `at` in the code, if it has one.
    #[inline]
    pub fn index(&self, at: usize) -> Option<usize> {
        let offset = at.checked_sub(self.start).filter(|offset| offset.is_multiple_of(4))?;
        Some(offset / 4).filter(|&index| index < self.count)
    }

    #[inline(always)]
    pub fn load(&mut self, printer: &PlainPrinter, texts: &Texts, code: &[u8], start: usize, address: u32) {
        let words = code[start..].as_chunks().0;
        let words = &words[..words.len().min(BLOCK + 1)];
        (self.start, self.count) = (start, words.len().saturating_sub(1));
        self.words[..words.len()].copy_from_slice(words);
        // The compiler vectorises the loops over all words.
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
    pub fn bits(&self, index: usize) -> u64 {
        u64::from_le_bytes(*self.words[index..index + 2].as_flattened().as_array().expect("two words"))
    }

    /// Writes what stands around a text that starts at `line[1]`, but for the newline. Gives where that belongs. The
    /// line was blank, and no more than `BLANKS` bytes after the text have been written to.
    #[inline(always)]
    pub fn surround<const BLANKS: usize>(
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
