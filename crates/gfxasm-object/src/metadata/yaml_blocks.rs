//! A short way to read YAML in the layout that compilers and `lift` print: indented blocks of one-line scalars.
//!
//! It gives up on anything else, errors included, and a test holds it equal to the general way.

use gfxasm_support::all_are;

use super::Value;

/// Both are far below the general way's limits.
const DEEPEST_COLUMN: usize = 64;
const LONGEST_KEY: usize = 128;
/// Each key is compared with those before it.
const MOST_KEYS: usize = 64;

struct Reader<'a> {
    /// What is left of the current line. It is empty only at the document's end.
    line: &'a [u8],
    /// Where that starts.
    column: usize,
    later: &'a [u8],
}

/// The map that is the whole document.
pub(super) fn read(text: &str) -> Option<Value> {
    let mut reader = Reader { line: &[], column: 0, later: text.as_bytes() };
    reader.next_line();
    if (reader.line, reader.column) == (b"---", 0) {
        reader.next_line();
    }
    let root = reader.map()?;
    reader.line.is_empty().then_some(root)
}

impl Reader<'_> {
    /// Passes over empty lines.
    fn next_line(&mut self) {
        (self.line, self.column) = (&[], 0);
        while self.line.is_empty() && !self.later.is_empty() {
            let end = memchr::memchr(b'\n', self.later).unwrap_or(self.later.len());
            self.column = blanks(&self.later[..end]);
            (self.line, self.later) = (&self.later[self.column..end], self.later.get(end + 1..).unwrap_or_default());
        }
        if (self.line, self.column) == (b"...", 0) && self.later.iter().all(|byte| b" \n".contains(byte)) {
            (self.line, self.later) = (&[], &[]);
        }
    }

    fn goes_on_at(&self, column: usize) -> bool {
        !self.line.is_empty() && self.column == column
    }

    /// A block ends only where a line starts further left.
    fn has_left(&self, column: usize) -> bool {
        self.line.is_empty() || self.column < column
    }

    fn node(&mut self) -> Option<Value> {
        match self.line {
            _ if self.column > DEEPEST_COLUMN => None,
            [b'-', b' ', ..] => self.sequence(),
            line if key_of(line).is_some() => self.map(),
            line => scalar(line).inspect(|_| self.next_line()),
        }
    }

    fn sequence(&mut self) -> Option<Value> {
        let (column, mut elements) = (self.column, Vec::new());
        while self.goes_on_at(column) {
            (self.line, self.column) = (self.line.strip_prefix(b"- ")?, column + 2);
            elements.push(self.node()?);
        }
        self.has_left(column).then_some(Value::Array(elements))
    }

    fn map(&mut self) -> Option<Value> {
        let (column, mut entries) = (self.column, Vec::<(Value, Value)>::new());
        while self.goes_on_at(column) {
            let name = key_of(self.line)?;
            let (key, rest) = (Value::from_scalar(name), &self.line[name.len() + 1..]);
            if key.as_bytes().is_none() || entries.len() == MOST_KEYS || entries.iter().any(|entry| entry.0 == key) {
                return None;
            }
            self.next_line();
            let value = match &rest[blanks(rest)..] {
                [] if self.has_left(column + 1) => None,
                [] => self.node(),
                text => scalar(text),
            };
            entries.push((key, value?));
        }
        (self.has_left(column) && !entries.is_empty()).then_some(Value::Map(entries))
    }
}

fn blanks(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte == b' ').count()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | matches!(byte, b'_' | b'.')
}

fn key_of(line: &[u8]) -> Option<&[u8]> {
    let length = line.iter().take(LONGEST_KEY).position(|&byte| !is_word_byte(byte))?;
    (length > 0 && matches!(line[length..], [b':'] | [b':', b' ', ..])).then(|| &line[..length])
}

/// A value that takes the rest of its line.
fn scalar(text: &[u8]) -> Option<Value> {
    match text.strip_prefix(b"!str ") {
        Some(text) => unquoted(text).map(|text| Value::String(text.into())),
        None if text == b"[]" => Some(Value::Array(Vec::new())),
        None => unquoted(text).map(Value::from_scalar),
    }
}

fn unquoted(text: &[u8]) -> Option<&[u8]> {
    match *text {
        [b'\'', ref inner @ .., b'\''] => {
            all_are(inner, |byte| matches!(byte, b' '..=b'~') & (byte != b'\'')).then_some(inner)
        }
        [] | [.., b' '] | [b'.', b'.', ..] => None,
        [first, ..] => {
            let is_inner = |byte| is_word_byte(byte) | matches!(byte, b'-' | b' ');
            (is_word_byte(first) && all_are(text, is_inner)).then_some(text)
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::Document;
    use super::*;

    const WORDS: [&str; 14] =
        ["a", ".name", "n", "true", "12", "0x1f", "1.5", "OpenCL C", "float*", "a--b:c-", "", "...", "~", "it's"];
    const DAMAGE: [&str; 23] = [
        " ", "  ", "\n", "\n\n", "- ", "-", ":", ": ", "'", "#", " #", "\t", "\r", "a", "a: ", "...\n", "---\n",
        "!str ", "[]", "\n  ", " ---", " ...", " -",
    ];

    fn tree(random: &mut Rng, depth: usize) -> Value {
        let word = |random: &mut Rng, most: usize| Value::String(WORDS[random.usize(..most)].into());
        match random.usize(if depth == 0 { 0..1 } else { 0..3 + depth }) {
            0 => Value::Map((0..random.usize(1..3)).map(|_| (word(random, 4), tree(random, depth + 1))).collect()),
            1 => Value::Array((0..random.usize(..4)).map(|_| tree(random, depth + 1)).collect()),
            2 => Value::Unsigned(random.u64(..100)),
            _ => word(random, WORDS.len()),
        }
    }

    #[test]
    fn the_short_way_agrees_with_the_general_one() {
        let (random, mut taken) = (&mut Rng::with_seed(1), [0; 3]);
        for _ in 0..60_000 {
            let (mut text, edits) = (String::from_utf8(tree(random, 0).to_yaml()).unwrap(), random.usize(..3));
            for _ in 0..edits {
                let at = random.usize(..text.len());
                let end = text.len().min(at + random.usize(..2) * random.usize(..6));
                text.replace_range(at..end, if random.bool() { DAMAGE[random.usize(..DAMAGE.len())] } else { "" });
                text.extend(text.is_empty().then_some('\n'));
            }
            if let Some(value) = read(&text) {
                assert_eq!(Document::parse_exactly(&text).map(|document| document.value), Ok(value), "{text}");
                taken[edits] += 1;
            }
        }
        assert!(taken.iter().all(|&count| count > 1000), "{taken:?}");
    }
}
