//! Finds the statements of compiler output many at a time, with vector instructions. The general reader gives the same.

use std::ops::Range;

use crate::assembler::repeats::{Key, Repeats};

const MOST_LINES: usize = 32;
/// With fewer bytes left, looking ahead costs more than it saves.
const FEWEST_BYTES: usize = 256;

/// A statement on a line of under 128 bytes, in ASCII, with no string or block comment.
pub(crate) struct ShortLine {
    pub range: Range<usize>,
    /// Where the next line starts.
    pub next: usize,
    pub key: Key,
}

/// Lines that are found before they are read, so that their slots among the repeats are on their way from memory.
pub(crate) struct ShortLines {
    lines: [ShortLine; MOST_LINES],
    /// How many to look for. It grows for as long as all are used.
    lead: usize,
}

impl ShortLines {
    pub fn new() -> ShortLines {
        ShortLines { lines: [const { ShortLine { range: 0..0, next: 0, key: Key::NONE } }; _], lead: 1 }
    }

    /// The short lines from `at` on. There are none on a processor without AVX2.
    #[inline]
    pub fn find(&mut self, text: &[u8], at: usize, repeats: &Repeats) -> &[ShortLine] {
        if text.len() - at < FEWEST_BYTES {
            return &[];
        }
        let count = vector::fill(&mut self.lines[..self.lead], text, at, repeats);
        self.lead = MOST_LINES.min(2 * self.lead);
        &self.lines[..count]
    }

    /// Call when a statement has sent the reading elsewhere, as a macro call does.
    pub fn abandon(&mut self) {
        self.lead = 1;
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod vector {
    pub fn fill(_: &mut [super::ShortLine], _: &[u8], _: usize, _: &super::Repeats) -> usize {
        0
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod vector {
    use std::arch::x86_64::*;
    use std::ops::Range;

    use gfxasm_support::memory::prefetch;

    use super::{Key, Repeats, ShortLine};

    const WINDOW: usize = 64;
    /// How far ahead text is asked for from memory.
    const AHEAD: usize = 2048;

    pub fn is_supported() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
    }

    /// Gives how many of `lines` it has filled.
    #[inline]
    pub fn fill(lines: &mut [ShortLine], text: &[u8], at: usize, repeats: &Repeats) -> usize {
        // SAFETY: the processor has the features. They halve the time to find a line.
        if is_supported() { unsafe { fill_with_avx2(lines, text, at, repeats) } } else { 0 }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
    fn fill_with_avx2(lines: &mut [ShortLine], text: &[u8], mut at: usize, repeats: &Repeats) -> usize {
        let mut count = 0;
        while count < lines.len()
            && let Some(bytes) = text[at..].first_chunk::<{ 2 * WINDOW }>()
        {
            text.get(at + AHEAD).inspect(|&byte| prefetch(byte));
            let Some((Range { start, end }, newline)) = statement_in(bytes) else { break };
            let next = at + newline + 1;
            if start < end {
                if bytes[start] == b'#' {
                    break;
                }
                let sum = |words: &[u64; _]| words.iter().fold(0, |sum, &word| _mm_crc32_u64(sum, word)) as u32;
                // A directive or a label is never a repeat. With no text, its slot is one that the CPU has at hand.
                let length = std::hint::select_unpredictable(bytes[start] == b'.', 0, end - start);
                let key = Key::hashed(&bytes[start..], length, sum);
                repeats.fetch(&key);
                lines[count] = ShortLine { range: at + start..at + end, next, key };
                count += 1;
            }
            at = next;
        }
        count
    }

    /// That of the first line, which may be empty, and the place of its newline.
    #[inline]
    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
    fn statement_in(bytes: &[u8; 2 * WINDOW]) -> Option<(Range<usize>, usize)> {
        let [first, second] = [0, 1].map(|index| &bytes.as_chunks().0[index]);
        let stops = |window| top_bits(window, |bytes| _mm256_or_si256(bytes, is_among(bytes, b"\n\r;/\"'")));
        let ends = |window| top_bits(window, |bytes| is_among(bytes, b"\n\r"));
        let filled_before = |window, stop| {
            let filled = _bzhi_u64(!top_bits(window, |bytes| is_among(bytes, b" \t")), stop as u32);
            filled.trailing_zeros() as usize..WINDOW - filled.leading_zeros() as usize
        };
        let mut stop = stops(first).trailing_zeros() as usize;
        let mut statement = filled_before(first, stop);
        if bytes[stop] == b'\n' {
            return Some((statement, stop));
        } else if stop == WINDOW {
            stop += stops(second).trailing_zeros() as usize;
            let rest = filled_before(second, stop - WINDOW);
            (!statement.is_empty()).then_some(())?;
            statement.end = if rest.is_empty() { statement.end } else { WINDOW + rest.end };
        }
        let end = match ends(first) {
            0 => WINDOW + ends(second).trailing_zeros() as usize,
            ends => ends.trailing_zeros() as usize,
        };
        let is_short = bytes.get(end) == Some(&b'\n') && matches!(bytes[stop..], [b'\n' | b';', ..] | [b'/', b'/', ..]);
        is_short.then_some((statement, end))
    }

    /// Ones in each byte that is one of `wanted`. Those are ASCII, and differ in their low four bits.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn is_among<const COUNT: usize>(bytes: __m256i, wanted: &[u8; COUNT]) -> __m256i {
        let by_low_bits = wanted.iter().fold(u128::MAX, |all, &byte| all ^ u128::from(!byte) << (8 * (byte & 15)));
        let table = _mm256_broadcastsi128_si256(_mm_set_epi64x((by_low_bits >> 64) as i64, by_low_bits as i64));
        _mm256_cmpeq_epi8(bytes, _mm256_shuffle_epi8(table, bytes))
    }

    /// A bit for each byte whose test has its top bit set, from the lowest bit up.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn top_bits(window: &[u8; WINDOW], test: impl Fn(__m256i) -> __m256i) -> u64 {
        let mut bits = 0;
        for (index, half) in window.as_chunks::<32>().0.iter().enumerate() {
            // SAFETY: the load reads the 32 bytes of `half`.
            let bytes = unsafe { _mm256_loadu_si256(half.as_ptr().cast()) };
            bits |= u64::from(_mm256_movemask_epi8(test(bytes)) as u32) << (32 * index);
        }
        bits
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::read::reader::{Kind, next_line};

    #[test]
    fn short_lines_are_what_the_general_reader_finds() {
        let (blanks, long) = (" ".repeat(20), "y".repeat(50));
        let parts = [
            "s_nop 0", "x", " ", "\t", &blanks, "\n", "\n", ";", "//", "/", "/*", "*/", "\"", "'", "#", &long, "\r",
            "\u{a0}",
        ];
        let random = &mut fastrand::Rng::with_seed(1);
        let text: String = (0..20_000).map(|_| parts[random.usize(..parts.len()).min(random.usize(..30))]).collect();
        let (text, mut lines, mut found) = (text.as_bytes(), ShortLines::new(), 0);
        for mut at in 0..text.len() {
            for short in lines.find(text, at, &Repeats::default()) {
                let general = next_line(text, at, true, &mut Vec::new()).unwrap();
                assert_eq!((&short.range, short.next), (&general.range, general.next), "at {at}");
                assert!(general.kind == Kind::InPlace, "at {at}");
                (at, found) = (short.next, found + 1);
            }
        }
        assert_eq!(found > 10_000, vector::is_supported(), "{found}");
    }
}
