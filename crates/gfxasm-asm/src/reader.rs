//! Splits text into statements, without their comments.

use std::ops::Range;

use memchr::{memchr, memchr2, memchr3};

use crate::scan;
use crate::source::Buffer;

/// Compilers line comments up with long runs of spaces.
const BLANKS: &[u8; 8] = b"        ";

/// One statement of a buffer.
pub(crate) struct Line {
    /// Without blanks at either end.
    pub range: Range<usize>,
    /// Where the next one starts.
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
pub(crate) fn next_line(
    buffer: &Buffer,
    text: &[u8],
    mut at: usize,
    pasted: bool,
    scratch: &mut Vec<u8>,
) -> Option<Line> {
    let after_line = |from: usize| memchr(b'\n', &text[from..]).map_or(text.len(), |end| from + end + 1);
    loop {
        while matches!(text.get(at)?, b' ' | b'\t' | b'\n' | b'\r') {
            at += if text[at..].starts_with(BLANKS) { BLANKS.len() } else { 1 };
        }
        if buffer.is_plain && text[at] != b'#' {
            if text[at] == b';' {
                at = after_line(at);
                continue;
            }
            let mut end = memchr3(b'\n', b';', b'/', &text[at..]).map_or(text.len(), |end| at + end);
            let next = match text[end..] {
                [] => Some(end),
                [b'\n', ..] => Some(end + 1),
                [b';', ..] | [b'/', b'/', ..] if memchr2(b'"', b'\'', &text[at..end]).is_none() => {
                    Some(after_line(end))
                }
                _ => None,
            };
            if let Some(next) = next {
                while end > at && is_blank(text[end - 1]) {
                    end -= if text[at..end].ends_with(BLANKS) { BLANKS.len() } else { 1 };
                }
                if end > at {
                    return Some(Line { range: at..end, next, kind: Kind::InPlace });
                }
                at = next;
                continue;
            }
        }
        let line = clean_line(text, at, pasted, scratch);
        if !line.range.is_empty() {
            return Some(line);
        }
        at = line.next;
    }
}

/// As [`next_line`] for a plain buffer, but only where the statement is short and has no string or block comment.
#[inline(always)]
pub(crate) fn next_short_line(text: &[u8], mut at: usize) -> Option<Line> {
    loop {
        let window = text.get(at..)?.first_chunk()?;
        let marks = scan::marks(window);
        let stop = marks.stops.trailing_zeros() as usize;
        let filled = !marks.blanks & (marks.stops ^ marks.stops.wrapping_sub(1)) >> 1;
        let range = at + filled.trailing_zeros() as usize..at + scan::WINDOW - filled.leading_zeros() as usize;
        let next = match window[stop..] {
            [b'\n', ..] => at + stop + 1,
            [b';', ..] | [b'/', b'/', ..] if filled == 0 || memchr2(b'"', b'\'', &window[..stop]).is_none() => {
                match marks.newlines {
                    0 => at + scan::WINDOW + memchr(b'\n', &text[at + scan::WINDOW..])? + 1,
                    newlines => at + newlines.trailing_zeros() as usize + 1,
                }
            }
            _ => return None,
        };
        if filled != 0 {
            return (text[range.start] != b'#').then_some(Line { range, next, kind: Kind::InPlace });
        }
        at = next;
    }
}

/// Copies one statement byte by byte, minding strings and block comments.
fn clean_line(text: &[u8], start: usize, pasted: bool, scratch: &mut Vec<u8>) -> Line {
    let line_end = |from: usize| memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |end| from + end);
    if text[start] == b'#' {
        return Line { range: start..line_end(start), next: line_end(start), kind: Kind::Hash };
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
    Line { range: start + leading..start + leading + scratch.len(), next: line_end(at), kind: Kind::Cleaned }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Origin, Source};

    #[test]
    fn a_short_line_is_what_the_general_reader_finds() {
        let parts =
            ["s_nop 0", "x", " ", "\t", "                    ", "\n", "\n", ";", "//", "/", "/*", "*/", "\"", "'", "#"];
        let random = &mut fastrand::Rng::with_seed(1);
        let text: String = (0..20_000).map(|_| parts[random.usize(..parts.len()).min(random.usize(..30))]).collect();
        let buffer = Buffer::new(Origin::File { source: Source::new("", text.into_bytes()), included_at: None });
        let (text, mut found) = (buffer.text(), 0);
        for (at, short) in (0..text.len()).filter_map(|at| Some((at, next_short_line(text, at)?))) {
            let general = next_line(&buffer, text, at, true, &mut Vec::new()).unwrap();
            assert!((short.range, short.next, short.kind) == (general.range, general.next, general.kind), "at {at}");
            found += 1;
        }
        assert!(found > 10_000, "{found}");
    }
}
