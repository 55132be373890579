//! Where bytes become text. Every reader of a text file goes through here.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// How much of a file decides whether it is text.
const START_BYTES: usize = 4096;

fn decoded(bytes: &[u8], most: usize) -> Vec<u8> {
    let (decoder, mut text) =
        (DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes), Vec::new());
    decoder.take(most as u64).read_to_end(&mut text).expect("memory reads");
    text
}

/// The text in UTF-8, without a byte order mark. Bytes that are not UTF-8 stay as they are, since a string in
/// assembly source may hold any. The result is borrowed only if it is all of `bytes`.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    // The decoder changes a file from its first byte or not at all, and a copy would make `mc` a fifth slower.
    let is_unchanged = decoded(bytes, START_BYTES) == bytes[..bytes.len().min(START_BYTES)];
    if is_unchanged { bytes.into() } else { decoded(bytes, usize::MAX).into() }
}

/// As [`decode`], with U+FFFD for what is not UTF-8.
pub fn decode_to_string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&decode(bytes)).into_owned()
}

/// Text from [`decode`], saved as `original` was: with its byte order mark, and in UTF-16 if that was.
pub fn encode_as(original: &[u8], text: &[u8]) -> Vec<u8> {
    let Some((encoding, length)) = encoding_rs::Encoding::for_bom(original) else { return text.to_vec() };
    let order = if encoding == encoding_rs::UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
    let mut bytes = original[..length].to_vec();
    match encoding == encoding_rs::UTF_8 {
        true => bytes.extend(text),
        false => bytes.extend(String::from_utf8_lossy(text).encode_utf16().flat_map(order)),
    }
    bytes
}

/// Whether a file is text, and so not a code object or a container. Text has no zero near its start.
pub fn is_text(bytes: &[u8]) -> bool {
    !decoded(bytes, START_BYTES).contains(&0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_save_a_file_gives_the_same_text() {
        for text in [String::new(), "s_nop 0 // größe\n".repeat(2000)] {
            let marked = format!("\u{feff}{text}");
            let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<_>>();
            for saved in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
                assert!(matches!(decode(&saved), Cow::Owned(decoded) if decoded == text.as_bytes()));
                assert!(is_text(&saved));
                assert_eq!(encode_as(&saved, text.as_bytes()), saved);
            }
        }
    }

    #[test]
    fn other_bytes_come_through_whole_and_are_not_copied() {
        let source = b".ascii \"caf\xe9 \xff\xfe\"\n".repeat(2000);
        assert!(matches!(decode(&source), Cow::Borrowed(text) if text == source));
        assert_eq!(decode(&[b"\xef\xbb\xbf", &source[..]].concat()), source);
        assert!(!is_text(b"\x7fELF\x02\x01\x01\x40\x04\0"));
    }
}
