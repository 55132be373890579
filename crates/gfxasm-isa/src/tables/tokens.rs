//! How the texts of common operands are numbered and sorted. The table generator uses this file too.

/// A row has every operand of one size: the 512 source codes, and again with AGPRs in place of the VGPRs.
pub(crate) const ROW: u16 = 1024;
pub(crate) const VECTOR: u16 = 256;
pub(crate) const TOKEN_COUNT: usize = 8 * ROW as usize;
/// A form with more operands has no plan.
pub(crate) const STEPS: usize = 5;

/// What a token is. An operand takes some of these.
pub(crate) mod sort {
    /// A VGPR or an AGPR, by the number of its first register.
    pub const EVEN: u16 = 1 << 0;
    pub const ODD: u16 = 1 << 1;
    /// Aligned, and among those that every processor has.
    pub const SGPR: u16 = 1 << 2;
    pub const VCC: u16 = 1 << 3;
    pub const EXEC: u16 = 1 << 4;
    pub const INTEGER: u16 = 1 << 5;
    pub const FLOAT: u16 = 1 << 6;
    pub const LITERAL: u16 = 1 << 7;

    pub const NUMBERED: u16 = EVEN | ODD | SGPR;
    /// These are in every row, with the same text.
    pub const CONSTANT: u16 = INTEGER | FLOAT | LITERAL;
}

pub(crate) const TOKEN_BUCKETS: usize = 1 << 14;

/// The bucket at which the search for a text starts. Zeros follow the text.
#[inline]
pub(crate) fn token_bucket(text: u128) -> usize {
    let folded = text as u64 ^ ((text >> 64) as u64).rotate_left(44);
    (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TOKEN_BUCKETS.ilog2())) as usize
}
