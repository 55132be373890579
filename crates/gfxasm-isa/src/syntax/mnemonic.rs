//! Finds a mnemonic, with or without its encoding suffix.

use crate::tables::{Encoding, Mnemonic};

#[inline]
pub(crate) fn find(word: &[u8]) -> Option<(&'static Mnemonic, Option<Encoding>)> {
    exact(word).or_else(|| word.iter().any(u8::is_ascii_uppercase).then(|| exact(&word.to_ascii_lowercase()))?)
}

#[inline]
fn exact(word: &[u8]) -> Option<(&'static Mnemonic, Option<Encoding>)> {
    let (name, encoding) = split_suffix(word);
    Some((Mnemonic::find(name)?, encoding))
}

#[inline]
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
