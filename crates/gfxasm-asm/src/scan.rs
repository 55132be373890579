//! Sorts many bytes of text into classes at once, with few branches for a processor to guess.

/// How many bytes are looked at.
pub(crate) const WINDOW: usize = 64;

/// A bit for each byte of a window, from the lowest bit up.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    pub newlines: u64,
    /// Spaces and tabs.
    pub blanks: u64,
    /// Newlines, and `;` and `/`, which may begin a comment.
    pub stops: u64,
}

#[cfg(any(test, not(target_arch = "x86_64")))]
fn portable_marks(window: &[u8; WINDOW]) -> Marks {
    let bits = |wanted: &[u8]| window.iter().rfold(0, |bits, byte| bits << 1 | u64::from(wanted.contains(byte)));
    Marks { newlines: bits(b"\n"), blanks: bits(b" \t"), stops: bits(b"\n;/") }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn marks(window: &[u8; WINDOW]) -> Marks {
    portable_marks(window)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn marks(window: &[u8; WINDOW]) -> Marks {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_or_si128, _mm_set1_epi8};
    let mut marks = Marks::default();
    for (index, part) in window.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 processor has SSE2, and the load reads the 16 bytes of `part`.
        unsafe {
            let bytes = _mm_loadu_si128(part.as_ptr().cast());
            let is = |byte: u8| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8));
            let bits = |lanes| (_mm_movemask_epi8(lanes) as u64) << (16 * index);
            marks.newlines |= bits(is(b'\n'));
            marks.blanks |= bits(_mm_or_si128(is(b' '), is(b'\t')));
            marks.stops |= bits(_mm_or_si128(is(b'\n'), _mm_or_si128(is(b';'), is(b'/'))));
        }
    }
    marks
}

/// How many of the first bytes can continue a name.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn word_bytes(part: &[u8; 16]) -> usize {
    use std::arch::x86_64::*;
    // SAFETY: as in `marks`.
    let words = unsafe {
        let (bytes, all) = (_mm_loadu_si128(part.as_ptr().cast()), |byte: u8| _mm_set1_epi8(byte as i8));
        let within = |bytes, first: u8, last: u8| {
            _mm_and_si128(_mm_cmpgt_epi8(bytes, all(first - 1)), _mm_cmplt_epi8(bytes, all(last + 1)))
        };
        let classes = [within(bytes, b'?', b'Z'), within(bytes, b'a', b'z'), within(bytes, b'0', b'9')];
        let classes = classes.into_iter().chain(b"_.$".map(|byte| _mm_cmpeq_epi8(bytes, all(byte))));
        _mm_movemask_epi8(classes.fold(_mm_setzero_si128(), |any, class| _mm_or_si128(any, class)))
    };
    words.trailing_ones() as usize
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn word_bytes(part: &[u8; 16]) -> usize {
    part.iter().take_while(|&&byte| crate::cursor::is_word(byte)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_marked_as_the_plain_loop_marks_it() {
        for first in 0..=255u8 {
            let window = std::array::from_fn(|index| first.wrapping_add(index as u8));
            assert_eq!(marks(&window), portable_marks(&window));
            let mut name = [b'a'; 16];
            name[5] = first;
            assert_eq!(word_bytes(&name), if crate::cursor::is_word(first) { 16 } else { 5 });
        }
    }
}
