//! Plans, which lead from a form's bits to the texts of its operands and back with no test of what each operand is.

use super::sixteen::same;
use super::tokens::{ROW, STEPS, TOKEN_BYTES, fact, sort};
use super::{TOKEN_FACTORS, TOKEN_NUMBERS, TOKENS, first_of, hash};
use crate::operand::source::LITERAL;

const ROW_BYTES: u32 = ROW as u32 * TOKEN_BYTES;

/// A place in `TOKENS`. That has an operand's text with `, ` after it in 12 bytes, then the word that describes it.
#[derive(Clone, Copy)]
pub(crate) struct Token(u32);

impl Token {
    pub const LITERAL: Token = Token(LITERAL as u32 * TOKEN_BYTES);

    /// The one that is the first `length` of these bytes.
    #[inline(always)]
    pub fn find(bytes: &[u8; 16], length: usize) -> Option<Token> {
        let (token, common) = Token::nearest(bytes, length);
        (common >= length && (token.facts() & fact::LENGTH) as usize == length + 2).then_some(token)
    }

    /// As [`Self::find`], where the first `length` bytes are a whole word and `, ` must follow it.
    #[inline(always)]
    pub fn find_with_comma(bytes: &[u8; 16], length: usize) -> Option<Token> {
        let (token, common) = Token::nearest(bytes, length);
        (common >= length + 2 && bytes[length] == b',').then_some(token)
    }

    /// The only one that they can be, and how many of all the bytes agree with it.
    #[inline(always)]
    fn nearest(bytes: &[u8; 16], length: usize) -> (Token, usize) {
        let slot = TOKEN_FACTORS.slot_of(hash::of_pieces(first_of::<16, 2>(bytes, length)));
        let token = Token(u32::from(TOKEN_NUMBERS.at(slot)) * TOKEN_BYTES % TOKENS.len() as u32);
        (token, same(bytes, token.padded()).trailing_ones() as usize)
    }

    /// The text, and other bytes after it.
    #[inline(always)]
    pub fn padded(self) -> &'static [u8; 16] {
        &TOKENS.as_chunks().0[self.0 as usize % TOKENS.len() / 16]
    }

    #[inline(always)]
    pub fn facts(self) -> u32 {
        u32::from_le_bytes(self.padded().as_chunks().0[3])
    }

    /// Which of the scalar, vector and accumulation registers it names, and one past the last. Others give 0 there.
    #[inline(always)]
    pub fn register_end(self) -> (usize, u32) {
        ((self.facts() >> fact::FILE) as usize % 4, (self.facts() >> fact::END) % 512)
    }
}

/// The sum of what the steps keep of their tokens' words.
#[derive(Clone, Copy)]
pub(crate) struct Tally(pub u64);

impl Tally {
    /// No text of a plan is so long.
    pub const LENGTHS: usize = 256;

    #[inline(always)]
    pub fn add(&mut self, step: &Step, token: Token) {
        self.0 += u64::from(token.facts() & step.keeps);
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.0 as usize % Tally::LENGTHS
    }

    #[inline(always)]
    pub fn scalars(self) -> u8 {
        (self.0 / u64::from(fact::SCALAR)) as u8 % 8
    }

    #[inline(always)]
    pub fn has_misfit(self) -> bool {
        self.0 >> sort::ANY.trailing_zeros() != 0
    }

    /// With no misfit and no literal.
    #[inline(always)]
    pub fn is_finished(self) -> bool {
        self.0 < fact::UNFINISHED.into()
    }
}

/// One operand. Its token is `first`, plus what `mask` keeps of the first two words, rotated.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub mask: u32,
    pub first: u32,
    /// What it adds to the tally: the length, whether a source is scalar, and the sorts that need more thought here,
    /// though they may be legal.
    pub keeps: u32,
    pub rotation: u8,
    /// Whether registers of another size never stand here, and likewise whether none does, or the word `off`.
    pub has_size: bool,
    pub refuses_registers: bool,
    pub refuses_off: bool,
}

impl Step {
    #[inline(always)]
    pub fn read(&self, bits: u64) -> Token {
        Token(self.first + (bits.rotate_right(self.rotation.into()) as u32 & self.mask))
    }

    /// The bits that stand for a token, if its field can hold them.
    #[inline(always)]
    pub fn write(&self, token: Token) -> Option<u64> {
        let is_constant = token.facts() & sort::CONSTANT != 0;
        let first = core::hint::select_unpredictable(is_constant, self.first % ROW_BYTES, self.first);
        let field = token.0.wrapping_sub(first);
        (field & !self.mask == 0).then(|| u64::from(field).rotate_left(self.rotation.into()))
    }

    /// Whether no dialect and no waiver lets the token stand here.
    pub fn never_takes(&self, token: Token) -> bool {
        let has_other_size = self.has_size && self.first / ROW_BYTES != token.0 / ROW_BYTES;
        match token.facts() & (sort::NUMBERED | sort::OFF) {
            0 => false,
            sort::OFF => self.refuses_off,
            _ => self.refuses_registers || has_other_size,
        }
    }
}

/// The operands of one layout in one wave size.
pub(crate) struct Plan {
    pub steps: [Step; STEPS],
    /// For the text to be tokens alone, these bits must be as expected. Those of `neg` and of the modifiers are among
    /// them, and those of the format and the opcode are not.
    pub fixed: u64,
    pub expected: u64,
    /// Whether the text can be that, in every dialect.
    pub can_be_all: bool,
    /// The length of the suffix, in LLVM's dialects and in ours.
    pub suffixes: [u8; 2],
    pub operands: u8,
    /// The bytes of the blank or the comma that the text ends in.
    pub excess: u8,
    /// Those of the instruction, without a literal.
    pub words: u8,
    /// Whether it is one word, whose low half is a distance and its only operand.
    pub is_branch: bool,
}

impl Plan {
    /// The bits that keep the text from being tokens alone. They are all ones if it never is.
    #[inline(always)]
    pub fn other_bits(&self, bits: u64) -> u64 {
        bits & self.fixed ^ self.expected
    }
}
