use std::fmt::{self, Write};

/// Whether every byte of a name passes the test. C++ names run to kilobytes, and with no early exit this takes many
/// bytes at once.
#[inline]
pub fn all_are(name: &[u8], test: impl Fn(u8) -> bool) -> bool {
    name.iter().fold(true, |all, &byte| all & test(byte))
}

/// Displays a name from a file on one line, with nothing that a terminal would act on.
///
/// Backslashes are doubled, and bytes that are not printable UTF-8 become `\xNN`.
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = all_are(self.0, |byte| matches!(byte, b' '..=b'~') & (byte != b'\\'));
        if is_plain && let Ok(text) = str::from_utf8(self.0) {
            return f.write_str(text);
        }
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                let reorders_text = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
                if character == '\\' {
                    f.write_str("\\\\")?;
                } else if character.is_control() || reorders_text {
                    character.encode_utf8(&mut [0; 4]).bytes().try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
                } else {
                    f.write_char(character)?;
                }
            }
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Escaped;

    #[test]
    fn control_characters_and_stray_bytes_are_spelt_out() {
        assert_eq!(Escaped(b"a\x1b[2J\n\\\xff\xc3\xa9\xc2\x9b").to_string(), r"a\x1b[2J\x0a\\\xffé\xc2\x9b");
    }
}
