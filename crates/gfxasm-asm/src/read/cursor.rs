//! The words, numbers and strings of one statement.

use crate::diagnostic::{Fault, Outcome};
use crate::read::reader::{is_blank, string_length};
use crate::read::words::{is_word, word_length};

/// A position in a statement. Every method that reads skips blanks first.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Cursor<'a> {
        Cursor { text, at: 0 }
    }

    /// Where the next token starts.
    #[inline]
    pub fn start(&mut self) -> usize {
        while self.text.get(self.at).is_some_and(|&byte| is_blank(byte)) {
            self.at += 1;
        }
        self.at
    }

    #[inline]
    pub fn rest(&mut self) -> &'a [u8] {
        &self.text[self.start()..]
    }

    pub fn take_rest(&mut self) -> &'a [u8] {
        let rest = self.rest();
        self.at = self.text.len();
        rest
    }

    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.text.get(self.start()).copied()
    }

    #[inline]
    pub fn is_done(&mut self) -> bool {
        self.peek().is_none()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// An error at the next token.
    #[cold]
    pub fn fault(&mut self, message: impl Into<String>) -> Fault {
        let length = self.rest().iter().take_while(|&&byte| is_word(byte)).count();
        Fault::over(self.at..self.at + length, message)
    }

    pub fn comma(&mut self) -> Outcome {
        if self.eat(b',') { Ok(()) } else { Err(self.fault("expected comma")) }
    }

    pub fn end(&mut self) -> Outcome {
        if self.is_done() { Ok(()) } else { Err(self.fault("expected newline")) }
    }

    /// A name without quotes.
    #[inline(always)]
    pub fn word(&mut self) -> Option<&'a [u8]> {
        let rest = self.rest();
        match *rest {
            [b'.', b'0'..=b'9', ..] if float_length(rest) >= word_length(rest) => return None,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.', ..] => {}
            [b'$' | b'@', next, ..] if is_word(next) => {}
            _ => return None,
        }
        let length = word_length(rest);
        self.at += length;
        Some(&rest[..length])
    }

    /// A name, which may be in quotes.
    #[inline]
    pub fn name(&mut self) -> Option<&'a [u8]> {
        self.word().or_else(|| self.quoted())
    }

    pub fn expect_name(&mut self) -> Outcome<&'a [u8]> {
        let start = self.start();
        match self.name() {
            Some(name) if self.text[start] != b'"' || !name.is_empty() && !name.contains(&0) => Ok(name),
            _ => Err(Fault::at(start, "expected identifier")),
        }
    }

    /// What stands between double quotes, with its escapes as they are.
    pub fn quoted(&mut self) -> Option<&'a [u8]> {
        let rest = Some(self.rest()).filter(|rest| rest.starts_with(b"\""))?;
        let inner = rest[1..string_length(rest)].strip_suffix(b"\"")?;
        let escaped_quote = inner.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        self.at += if escaped_quote { return None } else { inner.len() + 2 };
        Some(inner)
    }

    /// A string's bytes.
    pub fn string(&mut self) -> Outcome<Vec<u8>> {
        self.string_and_loss().map(|(bytes, _)| bytes)
    }

    /// A string's bytes, and whether a `\x` had more digits than its byte holds.
    pub fn string_and_loss(&mut self) -> Outcome<(Vec<u8>, bool)> {
        let (start, mut has_lost) = (self.start(), false);
        let Some(mut rest) = self.quoted() else {
            let opened = self.peek() == Some(b'"');
            return Err(self.fault(if opened { "unterminated string constant" } else { "expected string" }));
        };
        let mut bytes = Vec::with_capacity(rest.len());
        while let Some(backslash) = memchr::memchr(b'\\', rest) {
            bytes.extend_from_slice(&rest[..backslash]);
            rest = &rest[backslash + 1..];
            let digits = |text: &[u8], radix: u32, most: usize| {
                let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
                digits.fold((0, 0u32), |(count, value), digit| (count + 1, value.wrapping_mul(radix) + digit))
            };
            let (length, byte) = match rest[0] {
                b'x' | b'X' => match digits(&rest[1..], 16, usize::MAX) {
                    (0, _) => return Err(Fault::at(start, "invalid hexadecimal escape sequence")),
                    (count, value) => {
                        has_lost |= rest[1..=count].iter().rev().skip(2).any(|&digit| digit != b'0');
                        (count + 1, value as u8)
                    }
                },
                b'0'..=b'7' => match digits(rest, 8, 3) {
                    (_, 256..) => return Err(Fault::at(start, "invalid octal escape sequence (out of range)")),
                    (count, value) => (count, value as u8),
                },
                letter @ (b'b' | b'f' | b'n' | b'r' | b't' | b'"' | b'\\') => (1, unescaped(letter)),
                _ => return Err(Fault::at(start, "invalid escape sequence (unrecognized character)")),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        bytes.extend_from_slice(rest);
        Ok((bytes, has_lost))
    }

    /// An integer in any base, with C's suffixes.
    #[inline]
    pub fn integer(&mut self) -> Outcome<u128> {
        let rest = self.rest();
        let (radix, prefix, name) = match *rest {
            [b'0', b'x' | b'X', ..] => (16, 2, "hexadecimal"),
            [b'0', b'b' | b'B', b'0'..=b'9', ..] => (2, 2, "binary"),
            [b'0', ..] => (8, 0, "octal"),
            _ => (10, 0, "decimal"),
        };
        let (mut value, mut length) = (0u128, prefix);
        while let Some(digit) = rest.get(length).and_then(|&byte| char::from(byte).to_digit(radix)) {
            if value >> 124 != 0 {
                return Err(self.fault("literal value out of range for directive"));
            }
            value = value * u128::from(radix) + u128::from(digit);
            length += 1;
        }
        if length == prefix || rest.get(length).is_some_and(u8::is_ascii_digit) {
            return Err(self.fault(format!("invalid {name} number")));
        }
        for suffix in *b"ull" {
            length += usize::from(rest.get(length).is_some_and(|byte| byte | 0x20 == suffix));
        }
        self.at += length;
        Ok(value)
    }

    /// The text of a number with a fraction or an exponent, if one is next.
    #[inline]
    pub fn float(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let length = Some(float_length(rest)).filter(|&length| length > 0)?;
        self.at += length;
        std::str::from_utf8(&rest[..length]).ok()
    }

    /// A character between single quotes.
    pub fn character(&mut self) -> Outcome<u8> {
        let (length, byte) = match *self.rest() {
            [b'\'', b'\\', letter, b'\'', ..] => (4, unescaped(letter)),
            [b'\'', letter, b'\'', ..] => (3, letter),
            _ => return Err(self.fault("single quote way too long")),
        };
        self.at += length;
        Ok(byte)
    }
}

fn unescaped(letter: u8) -> u8 {
    match letter {
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        other => other,
    }
}

/// 0 where no float starts.
#[inline]
fn float_length(text: &[u8]) -> usize {
    let hex = matches!(text, [b'0', b'x' | b'X', ..]);
    let digits = |from: usize, hex: bool| {
        from + text[from..]
            .iter()
            .take_while(|byte| if hex { byte.is_ascii_hexdigit() } else { byte.is_ascii_digit() })
            .count()
    };
    let whole = digits(if hex { 2 } else { 0 }, hex);
    let mut end = if text.get(whole) == Some(&b'.') { digits(whole + 1, hex) } else { whole };
    if whole == 0 && end <= 1 {
        return 0;
    }
    if text.get(end).is_some_and(|byte| byte | 0x20 == if hex { b'p' } else { b'e' }) {
        end = digits(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))), false);
    }
    if end == whole { 0 } else { end }
}

/// The value of what [`Cursor::float`] gave.
pub(crate) fn float_value(text: &str) -> Option<f64> {
    let Some(hex) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) else {
        return text.trim_end_matches(['e', 'E', '+', '-']).parse().ok();
    };
    let (digits, exponent) = hex.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.clamp(-2000, 2000) - 4 * fraction.len().min(64) as i32;
    // In two steps, since the whole power may be out of range where the product is not.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// Whether the text of a float has become infinity or zero, though it is neither.
pub(crate) fn is_out_of_range(text: &str, value: f64) -> bool {
    let exponent = if text.contains(['x', 'X']) { ['p', 'P'] } else { ['e', 'E'] };
    let digits = text.split(exponent).next().unwrap_or_default();
    value.is_infinite() && !text.starts_with(['i', 'I'])
        || value == 0.0 && digits.bytes().any(|digit| digit != b'0' && digit.is_ascii_hexdigit())
}
