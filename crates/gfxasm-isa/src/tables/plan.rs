//! Plans, which lead from a form's bits to the texts of its operands and back with no test of what each operand is.

use super::tokens::{ROW, STEPS, TOKEN_BUCKETS, TOKEN_COUNT, VECTOR, sort, token_bucket};
use super::{TOKEN_NUMBERS, TOKENS};

/// The text of an operand with `, ` after it in 12 bytes, then that length, the number of registers and the sort.
#[derive(Clone, Copy)]
pub(crate) struct Token(&'static [u8; 16]);

impl Token {
    pub const LONGEST: usize = 10;

    #[inline(always)]
    pub fn at(number: usize) -> Token {
        Token(&TOKENS.as_chunks().0[number % TOKEN_COUNT])
    }

    /// The number of the token that is the first `length` of these bytes.
    #[inline(always)]
    pub fn find(bytes: u128, length: usize) -> Option<u16> {
        static ONES_THEN_ZEROS: [[u8; 16]; 2] = [[!0; 16], [0; 16]];
        let mask = u128::from_le_bytes(*ONES_THEN_ZEROS.as_flattened()[16 - length % 16..].first_chunk()?);
        let mut bucket = token_bucket(bytes & mask);
        loop {
            let number = TOKEN_NUMBERS[bucket].checked_sub(1)?;
            let token = Token::at(number.into());
            if (u128::from_le_bytes(*token.0) ^ bytes) & mask == 0 && token.length() == length + 2 {
                return Some(number);
            }
            bucket = (bucket + 1) % TOKEN_BUCKETS;
        }
    }

    /// The text, and other bytes after it.
    #[inline(always)]
    pub fn padded(self) -> &'static [u8] {
        self.0
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        usize::from(self.0[12] % 16)
    }

    #[inline(always)]
    pub fn registers(self) -> u8 {
        self.0[13]
    }

    #[inline(always)]
    pub fn sort(self) -> u16 {
        u16::from_le_bytes([self.0[14], self.0[15]])
    }
}

/// Which of the scalar, vector and accumulation registers a token names, and one past the last. Others give 0 there.
#[inline(always)]
pub(crate) fn register_end(number: u16) -> (usize, u16) {
    let (token, quarter) = (Token::at(number.into()), number % ROW / VECTOR);
    let end = if token.sort() & sort::NUMBERED != 0 { number % VECTOR + u16::from(token.registers()) } else { 0 };
    (quarter.min(2).into(), end)
}

/// One operand. The number of its token is `first`, plus what `mask` keeps of the first two words, rotated.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub rotation: u8,
    /// The number of registers that the operand must have, or 0.
    pub registers: u8,
    pub mask: u16,
    pub first: u16,
    /// The sorts that need more thought here, though they may be legal.
    pub leaves: u16,
    /// The sorts that no dialect and no waiver lets stand here.
    pub refuses: u16,
    pub is_source: bool,
}

impl Step {
    #[inline(always)]
    pub fn read(&self, bits: u64) -> Token {
        Token::at(usize::from(self.first) + usize::from(bits.rotate_right(self.rotation.into()) as u16 & self.mask))
    }

    /// The bits that stand for a token, and a number that is 0 if they do so.
    #[inline(always)]
    pub fn write(&self, number: u16) -> (u64, u16) {
        let sort = Token::at(number.into()).sort();
        let row = if sort & sort::CONSTANT != 0 { self.first & !(ROW - 1) } else { 0 };
        let field = (number | row).wrapping_sub(self.first);
        (u64::from(field).rotate_left(self.rotation.into()), field & !self.mask | sort & self.leaves)
    }

    pub fn never_takes(&self, token: Token) -> bool {
        let has_other_size = self.registers != 0 && self.registers != token.registers();
        token.sort() & self.refuses != 0 || token.sort() & sort::NUMBERED != 0 && has_other_size
    }
}

/// The operands of one layout in one wave size.
pub(crate) struct Plan {
    pub steps: [Step; STEPS],
    /// Whether the text can be the steps' tokens alone, in every dialect.
    pub can_be_all: bool,
    /// For that, these bits must be as in the form's base. Those of `neg` and of the modifiers are among them.
    pub fixed: u64,
    /// The tokens of the suffix and a blank, in LLVM's dialects and in ours.
    pub suffixes: [u16; 2],
    pub operands: u8,
    /// The bytes of the blank or the comma that the last token ends in.
    pub excess: u8,
    /// That of the instruction, in bytes.
    pub size: u8,
}
