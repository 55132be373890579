//! Kernel metadata: a tree of values that is YAML in source and MessagePack in a note.

mod message_pack;
mod schema;
mod yaml_blocks;
mod yaml_in;
mod yaml_out;

use std::cmp::Ordering;

pub use schema::{Problem, Step, hsa_problems, kernel_problems};
pub use yaml_in::{Document, YamlError};

/// How deep sequences and maps may nest.
pub const MAX_DEPTH: usize = 256;

/// One node of metadata.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A negative integer, or one that MessagePack stored as signed.
    Signed(i64),
    /// Any other integer.
    Unsigned(u64),
    /// No value.
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// A number with a fraction or an exponent.
    Float(f64),
    /// Text, which need not be valid UTF-8.
    String(Vec<u8>),
    /// Bytes that are no text, as PAL stores some. Our YAML has them as `!hex`.
    Binary(Vec<u8>),
    /// A sequence.
    Array(Vec<Value>),
    /// Keys and values, in the order in which they were read.
    Map(Vec<(Value, Value)>),
}

impl Value {
    /// The value of a key, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let Value::Map(entries) = self else { return None };
        entries.iter().find(|(name, _)| name.as_bytes() == Some(key.as_bytes())).map(|(_, value)| value)
    }

    /// As [`get`](Self::get), to change it.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let Value::Map(entries) = self else { return None };
        entries.iter_mut().find(|(name, _)| name.as_bytes() == Some(key.as_bytes())).map(|(_, value)| value)
    }

    /// The elements of a sequence. Any other value has none.
    pub fn elements(&self) -> &[Value] {
        if let Value::Array(elements) = self { elements } else { &[] }
    }

    /// The bytes of a string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Value::String(bytes) = self { Some(bytes) } else { None }
    }

    /// An integer that is not negative.
    pub fn as_u64(&self) -> Option<u64> {
        match *self {
            Value::Unsigned(number) => Some(number),
            Value::Signed(number) => number.try_into().ok(),
            _ => None,
        }
    }

    /// Whether it has a [`Value::Binary`] anywhere, which LLVM's YAML cannot express.
    pub fn holds_binary(&self) -> bool {
        match self {
            Value::Map(entries) => entries.iter().any(|(key, value)| key.holds_binary() || value.holds_binary()),
            other => matches!(other, Value::Binary(_)) || other.elements().iter().any(Value::holds_binary),
        }
    }

    /// Puts the keys of every map in the order in which LLVM writes and prints them.
    pub fn sort_keys(&mut self) {
        match self {
            Value::Array(elements) => elements.iter_mut().for_each(Value::sort_keys),
            Value::Map(entries) => {
                entries.sort_by(|left, right| left.0.compare_as_key(&right.0));
                entries.iter_mut().for_each(|(_, value)| value.sort_keys());
            }
            _ => {}
        }
    }

    /// Whether [`sort_keys`](Self::sort_keys) would change nothing.
    pub fn has_sorted_keys(&self) -> bool {
        match self {
            Value::Map(entries) => {
                entries.is_sorted_by(|left, right| left.0.compare_as_key(&right.0).is_le())
                    && entries.iter().all(|(_, value)| value.has_sorted_keys())
            }
            other => other.elements().iter().all(Value::has_sorted_keys),
        }
    }

    fn compare_as_key(&self, other: &Value) -> Ordering {
        let rank = |value: &Value| match value {
            Value::Signed(_) => 0,
            Value::Unsigned(_) => 1,
            Value::Nil => 2,
            Value::Boolean(_) => 3,
            Value::Float(_) => 4,
            Value::String(_) => 5,
            Value::Binary(_) | Value::Array(_) | Value::Map(_) => 6,
        };
        match (self, other) {
            (Value::Signed(left), Value::Signed(right)) => left.cmp(right),
            (Value::Unsigned(left), Value::Unsigned(right)) => left.cmp(right),
            (Value::Boolean(left), Value::Boolean(right)) => left.cmp(right),
            (Value::Float(left), Value::Float(right)) => left.total_cmp(right),
            (Value::String(left), Value::String(right)) => left.cmp(right),
            _ => rank(self).cmp(&rank(other)),
        }
    }

    /// What an untagged YAML scalar means. As in LLVM, quotes make no difference.
    fn from_scalar(text: &[u8]) -> Value {
        // Most names can be told from a number, `true`, `false`, `inf` and `nan` by how they start.
        let is_name = matches!(text, [b'.', b'a'..=b'z', ..] | [b'_' | b'a'..=b'e' | b'g' | b'h', ..]);
        let typed = (!is_name)
            .then(|| std::str::from_utf8(text).ok())
            .flatten()
            .and_then(|text| integer(text).or_else(|| text.parse().ok().map(Value::Boolean)).or_else(|| float(text)));
        typed.unwrap_or_else(|| Value::String(text.to_vec()))
    }
}

fn integer(text: &str) -> Option<Value> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (radix, bare) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', b'o', ..] => (8, &digits[2..]),
        [b'0', _, ..] => (8, digits),
        _ => (10, digits),
    };
    let magnitude = u64::from_str_radix(bare, radix).ok().filter(|_| !bare.starts_with('+'))?;
    if digits.len() == text.len() {
        return Some(Value::Unsigned(magnitude));
    }
    0i64.checked_sub_unsigned(magnitude).map(Value::Signed)
}

fn float(text: &str) -> Option<Value> {
    if text.is_empty() { Some(0.0) } else { text.trim_ascii_start().parse().ok() }.map(Value::Float)
}

#[cfg(test)]
mod tests {
    use super::*;

    const YAML: &str = "---\nb:               !str '1'\na:\n  - x:               -3\n    y:               'p: q'\n  - - true\n    - {}\n...\n";

    #[test]
    fn yaml_and_message_pack_hold_the_same_tree() {
        let value = Document::parse(YAML).unwrap().value;
        let packed = value.to_message_pack();
        assert_eq!(packed, b"\x82\xa1b\xa11\xa1a\x92\x82\xa1x\xfd\xa1y\xa4p: q\x92\xc3\x80");
        assert_eq!(Value::from_message_pack(&packed).unwrap().to_yaml(), YAML.as_bytes());
    }

    #[test]
    fn a_binary_value_survives_both_ways() {
        let packed = b"\x81\xa1a\xc4\x02\x01\xfe";
        let yaml = String::from_utf8(Value::from_message_pack(packed).unwrap().to_yaml()).unwrap();
        assert!(yaml.contains("!hex '01fe'"), "{yaml}");
        assert_eq!(Document::parse(&yaml).unwrap().value.to_message_pack(), packed);
        assert!(Document::parse("a: !hex '+1'").is_err());
    }

    #[test]
    fn deep_or_oversized_input_is_refused() {
        assert!(Value::from_message_pack(&[0x91; 300]).unwrap_err().to_string().contains("256"));
        assert!(Value::from_message_pack(b"\xdd\xff\xff\xff\xff").is_err());
        assert!(Document::parse(&"- ".repeat(300)).unwrap_err().message.contains("256"));
    }
}
