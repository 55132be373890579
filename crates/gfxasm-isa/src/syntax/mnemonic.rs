//! Finds a mnemonic, with or without its encoding suffix.

use crate::tables::{Encoding, Mnemonic};

#[inline]
pub(crate) fn find(word: &[u8]) -> Option<(&'static Mnemonic, Option<Encoding>)> {
    exact(word).or_else(|| word.iter().any(u8::is_ascii_uppercase).then(|| exact(&word.to_ascii_lowercase()))?)
}

/// The text before the first blank. Eight bytes are tested at once.
#[inline]
pub(super) fn up_to_blank(text: &[u8]) -> &[u8] {
    const ONES: u64 = u64::MAX / 255;
    let (chunks, rest) = text.as_chunks();
    for (index, chunk) in chunks.iter().enumerate() {
        let bytes = u64::from_le_bytes(*chunk);
        let blanks = bytes.wrapping_sub(ONES * 0x21) & !bytes & (ONES * 0x80);
        if blanks != 0 {
            return &text[..8 * index + blanks.trailing_zeros() as usize / 8];
        }
    }
    &text[..8 * chunks.len() + rest.iter().position(|&byte| byte <= b' ').unwrap_or(rest.len())]
}

#[inline(always)]
pub(super) fn exact(word: &[u8]) -> Option<(&'static Mnemonic, Option<Encoding>)> {
    let (name, encoding) = split_suffix(word);
    Some((Mnemonic::find(name)?, encoding))
}

#[inline(always)]
pub(super) fn split_suffix(word: &[u8]) -> (&[u8], Option<Encoding>) {
    match word {
        [name @ .., b'_', b'e', b'3', b'2'] => (name, Some(Encoding::E32)),
        [name @ .., b'_', b'e', b'6', b'4'] => (name, Some(Encoding::E64)),
        [name @ .., b'_', b'e', b'6', b'4', b'_', b'd', b'p', b'p'] => (name, Some(Encoding::E64Dpp)),
        [name @ .., b'_', b'd', b'p', b'p'] => (name, Some(Encoding::Dpp)),
        [name @ .., b'_', b's', b'd', b'w', b'a'] => (name, Some(Encoding::Sdwa)),
        _ => (word, None),
    }
}
