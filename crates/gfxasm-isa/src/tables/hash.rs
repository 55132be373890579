//! The hashes of the tables' texts. The table generator uses this file too.
//!
//! Those of mnemonics and tokens are perfect. A hash chooses a group, and the generator has found a factor for each
//! group that gives its texts slots of their own. So a search is one comparison, and a CPU has nothing to guess.

pub(crate) const GROUPS: usize = 1 << 11;
pub(crate) const SLOTS: usize = 1 << 13;

#[inline(always)]
pub(crate) fn group(hash: u64) -> usize {
    (hash >> (64 - GROUPS.ilog2())) as usize
}

#[inline(always)]
pub(crate) fn slot(hash: u64, factor: u16) -> usize {
    (((hash ^ hash >> 32) as u32).wrapping_mul(factor.into()) >> (32 - SLOTS.ilog2())) as usize
}

/// Of a text in pieces of eight bytes. Zeros at its end change nothing, so a short text can be read as a longer one.
#[inline(always)]
pub(crate) fn of_pieces(pieces: impl IntoIterator<Item = u64>) -> u64 {
    const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |sum: u64, (piece, index): (u64, u32)| sum ^ piece.wrapping_mul(FACTOR).rotate_left(21 * index);
    pieces.into_iter().zip(0..).fold(0, mix)
}

#[inline]
pub(crate) fn of_text(text: &[u8]) -> u64 {
    let (whole, rest) = text.as_chunks();
    let last = rest.iter().rev().fold(0, |last, &byte| last << 8 | u64::from(byte));
    of_pieces(whole.iter().map(|piece| u64::from_le_bytes(*piece)).chain([last]))
}

/// One of 256 bits, by which a set of names says at once that it lacks most other words.
#[inline(always)]
pub(crate) fn outline(word: &[u8]) -> (usize, u64) {
    let [first, last] = [word.first(), word.last()].map(|byte| byte.map_or(0, |&byte| usize::from(byte)));
    let bit = (29 * first + 11 * last + 53 * word.len()) % 256;
    (bit / 64, 1 << (bit % 64))
}
