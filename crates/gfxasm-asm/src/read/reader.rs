//! Splits text into statements, without their comments.

use std::ops::Range;

/// Compilers line comments up with long runs of spaces.
const BLANKS: &[u8; 8] = b"        ";

/// One statement of a buffer.
pub(crate) struct Line {
    /// Without blanks at either end.
    pub range: Range<usize>,
    /// Where the next line starts.
    pub next: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The text is the buffer's own.
    InPlace,
    /// The text is in the scratch space, at the same offsets from its start, with blanks over comments.
    Cleaned,
    /// A comment that starts with `#`.
    Hash,
    /// A `/*` that never ends.
    OpenComment,
}

#[inline]
pub(crate) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// The next statement from `at` on that is not empty. `pasted` reads no-break spaces as blanks.
#[inline]
pub(crate) fn next_line(text: &[u8], mut at: usize, pasted: bool, scratch: &mut Vec<u8>) -> Option<Line> {
    loop {
        while matches!(text.get(at)?, b' ' | b'\t' | b'\n' | b'\r') {
            at += if text[at..].starts_with(BLANKS) { BLANKS.len() } else { 1 };
        }
        if text[at] == b';' || text[at..].starts_with(b"//") {
            at = after_line(text, at);
            continue;
        }
        let last = line_end(text, at);
        let mut end = find_either(b';', b'/', &text[at..last]).map_or(last, |length| at + length);
        if matches!(text[end..last], [] | [b';', ..] | [b'/', b'/', ..]) && text[at] != b'#' && is_plain(&text[at..end])
        {
            while is_blank(text[end - 1]) {
                end -= if text[at..end].ends_with(BLANKS) { BLANKS.len() } else { 1 };
            }
            return Some(Line { range: at..end, next: after_break(text, last), kind: Kind::InPlace });
        }
        let line = clean_line(text, at, pasted, scratch);
        if !line.range.is_empty() {
            return Some(line);
        }
        at = line.next;
    }
}

/// Lines are too short to gain from wider vectors, and in a virtual machine, to ask for those takes 3% of a start.
#[inline]
fn find_either(one: u8, other: u8, text: &[u8]) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if let Some(searcher) = memchr::arch::x86_64::sse2::memchr::Two::new(one, other) {
        return searcher.find(text);
    }
    memchr::memchr2(one, other, text)
}

/// Whether there is no string or no-break space in it.
#[inline]
fn is_plain(text: &[u8]) -> bool {
    find_either(b'"', b'\'', text).is_none() && text.is_ascii()
}

fn line_end(text: &[u8], from: usize) -> usize {
    find_either(b'\n', b'\r', &text[from..]).map_or(text.len(), |length| from + length)
}

/// Where the next line starts.
fn after_line(text: &[u8], from: usize) -> usize {
    after_break(text, line_end(text, from))
}

fn after_break(text: &[u8], end: usize) -> usize {
    text.len().min(end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

/// Copies one statement byte by byte, minding strings and block comments.
fn clean_line(text: &[u8], start: usize, pasted: bool, scratch: &mut Vec<u8>) -> Line {
    if text[start] == b'#' {
        return Line { range: start..line_end(text, start), next: after_line(text, start), kind: Kind::Hash };
    }
    scratch.clear();
    let mut at = start;
    loop {
        let (length, blank) = match text[at..] {
            [] | [b'\n' | b'\r' | b';', ..] | [b'/', b'/', ..] => break,
            [b'/', b'*', ..] => match memchr::memmem::find(&text[at + 2..], b"*/") {
                Some(length) => (length + 4, true),
                None => return Line { range: at..at + 2, next: text.len(), kind: Kind::OpenComment },
            },
            [b'"', ..] => (string_length(&text[at..]), false),
            [b'\'', b'\\', letter, b'\'', ..] if letter != b'\n' => (4, false),
            [b'\'', letter, b'\'', ..] if letter != b'\n' => (3, false),
            [0xc2, 0xa0, ..] if pasted => (2, true),
            [0xe2, 0x80, 0x80..=0x8b | 0xaf, ..] if pasted => (3, true),
            [0xa0, ..] if pasted && scratch.last().is_none_or(u8::is_ascii) => (1, true),
            _ => {
                scratch.push(text[at]);
                at += 1;
                continue;
            }
        };
        if blank {
            scratch.resize(scratch.len() + length, b' ');
        } else {
            scratch.extend_from_slice(&text[at..at + length]);
        }
        at += length;
    }
    let leading = scratch.iter().take_while(|&&byte| is_blank(byte)).count();
    scratch.drain(..leading);
    while scratch.pop_if(|byte| is_blank(*byte)).is_some() {}
    Line { range: start + leading..start + leading + scratch.len(), next: after_line(text, at), kind: Kind::Cleaned }
}

/// The length of the string that `text` starts with, with its quotes. One that is not closed ends with the line.
pub(crate) fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        at += match text[at..] {
            [] | [b'\n' | b'\r', ..] => return at,
            [b'"', ..] => return at + 1,
            [b'\\', b'"' | b'\\', ..] => 2,
            _ => 1,
        };
    }
}
