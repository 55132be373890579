//! Prints metadata as YAML, in the layout of llvm-readobj and llvm-mc.

use std::borrow::Cow;
use std::io::Write;

use gfxasm_support::all_are;

use super::Value;

impl Value {
    /// A document from `---` to `...`. Call [`sort_keys`](Self::sort_keys) first for LLVM's order.
    pub fn to_yaml(&self) -> Vec<u8> {
        self.document(false)
    }

    /// As [`to_yaml`](Self::to_yaml), with integers in hexadecimal, as PAL's metadata is shown.
    pub fn to_yaml_in_hex(&self) -> Vec<u8> {
        self.document(true)
    }

    fn document(&self, hex: bool) -> Vec<u8> {
        let mut printer = Printer { out: b"---\n".to_vec(), hex };
        printer.node(self, 0);
        printer.out.extend_from_slice(b"...\n");
        printer.out
    }

    fn is_block(&self) -> bool {
        matches!(self, Value::Map(entries) if !entries.is_empty()) || !self.elements().is_empty()
    }
}

struct Printer {
    out: Vec<u8>,
    hex: bool,
}

impl Printer {
    /// Starts where the line has reached `indent`, and ends after a newline.
    fn node(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Array(elements) if value.is_block() => {
                for (index, element) in elements.iter().enumerate() {
                    self.blanks(if index == 0 { 0 } else { indent });
                    self.out.extend_from_slice(b"- ");
                    self.node(element, indent + 2);
                }
            }
            Value::Map(entries) if value.is_block() => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    self.blanks(if index == 0 { 0 } else { indent });
                    let key = self.text(key);
                    self.quoted(&key, false);
                    self.out.push(b':');
                    if value.is_block() {
                        self.out.push(b'\n');
                        self.blanks(indent + 2);
                    } else {
                        self.blanks(16usize.saturating_sub(key.len()).max(1));
                    }
                    self.node(value, indent + 2);
                }
            }
            Value::String(text) => {
                if !matches!(Value::from_scalar(text), Value::String(_)) {
                    self.out.extend_from_slice(b"!str ");
                }
                self.quoted(text, resembles_another_type(text));
                self.out.push(b'\n');
            }
            Value::Nil => self.out.extend_from_slice(b"!nil ''\n"),
            _ => {
                let text = self.text(value);
                self.out.extend_from_slice(&text);
                self.out.push(b'\n');
            }
        }
    }

    fn blanks(&mut self, count: usize) {
        self.out.resize(self.out.len() + count, b' ');
    }

    fn text<'v>(&self, value: &'v Value) -> Cow<'v, [u8]> {
        match value {
            Value::String(text) => return text.into(),
            Value::Unsigned(number @ 1..) if self.hex => format!("{number:#x}"),
            Value::Unsigned(number) => number.to_string(),
            Value::Signed(number) => number.to_string(),
            Value::Boolean(value) => value.to_string(),
            Value::Float(number) if number.is_nan() => "nan".to_owned(),
            Value::Float(number) => match format!("{number:.6e}").split_once('e') {
                Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse().unwrap_or(0)),
                None => number.to_string().to_uppercase(),
            },
            Value::Binary(bytes) => {
                format!("!hex '{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
            }
            Value::Nil => String::new(),
            Value::Array(_) => "[]".to_owned(),
            Value::Map(_) => "{}".to_owned(),
        }
        .into_bytes()
        .into()
    }

    fn quoted(&mut self, text: &[u8], always: bool) {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() | matches!(byte, b'_' | b'^' | b','..=b'.' | b' ' | b'\t');
        if !always && all_are(text, plain) && text.trim_ascii() == text && !matches!(text, [] | [b'-' | b',', ..]) {
            return self.out.extend_from_slice(text);
        }
        if !all_are(text, |byte| matches!(byte, b'\t' | b' '..=b'~')) {
            return self.double_quoted(text);
        }
        self.out.push(b'\'');
        text.iter().for_each(|&byte| self.out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'\''))));
        self.out.push(b'\'');
    }

    fn double_quoted(&mut self, text: &[u8]) {
        const NAMED: [(char, char); 15] = [
            ('\\', '\\'),
            ('"', '"'),
            ('\0', '0'),
            ('\x07', 'a'),
            ('\x08', 'b'),
            ('\t', 't'),
            ('\n', 'n'),
            ('\x0b', 'v'),
            ('\x0c', 'f'),
            ('\r', 'r'),
            ('\x1b', 'e'),
            ('\u{85}', 'N'),
            ('\u{a0}', '_'),
            ('\u{2028}', 'L'),
            ('\u{2029}', 'P'),
        ];
        self.out.push(b'"');
        for letter in String::from_utf8_lossy(text).chars() {
            let _ = match NAMED.iter().find(|named| named.0 == letter) {
                Some((_, name)) => write!(self.out, "\\{name}"),
                None if letter.is_control() => write!(self.out, "\\x{:02X}", letter as u32),
                None => write!(self.out, "{letter}"),
            };
        }
        self.out.push(b'"');
    }
}

/// Whether YAML's core schema would read the bare text as a null, a boolean or a number.
fn resembles_another_type(text: &[u8]) -> bool {
    let Ok(text) = std::str::from_utf8(text) else { return false };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let in_radix = |prefix, radix| {
        text.strip_prefix(prefix).is_some_and(|rest: &str| !rest.is_empty() && rest.chars().all(|c| c.is_digit(radix)))
    };
    matches!(text, "null" | "Null" | "NULL" | "~" | "true" | "True" | "TRUE" | "false" | "False" | "FALSE")
        || matches!(text, ".nan" | ".NaN" | ".NAN")
        || matches!(unsigned, ".inf" | ".Inf" | ".INF")
        || in_radix("0x", 16)
        || in_radix("0o", 8)
        || unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') && text.parse::<f64>().is_ok()
}
