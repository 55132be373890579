//! Tests of sixteen bytes at once. Each gives a bit for each byte, from the lowest up.

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use one_by_one::{same, stops};
#[cfg(target_arch = "x86_64")]
pub(crate) use sse2::{same, stops};

#[cfg(any(test, not(target_arch = "x86_64")))]
mod one_by_one {
    #[inline(always)]
    fn places(holds: impl Fn(usize) -> bool) -> u32 {
        (0..16).fold(0, |places, index| places | u32::from(holds(index)) << index)
    }

    /// What ends a word: a comma, anything lower as blanks are, and what is not ASCII.
    #[inline(always)]
    pub fn stops(bytes: &[u8; 16]) -> u32 {
        places(|index| bytes[index] as i8 <= b',' as i8)
    }

    #[inline(always)]
    pub fn same(one: &[u8; 16], other: &[u8; 16]) -> u32 {
        places(|index| one[index] == other[index])
    }
}

// SAFETY: every x86-64 processor has SSE2, and each load reads the 16 bytes of its array.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "the compiler does not find these instructions, and a parse is mostly these tests")]
mod sse2 {
    use core::arch::x86_64::*;

    #[inline(always)]
    fn load(bytes: &[u8; 16]) -> __m128i {
        unsafe { _mm_loadu_si128(bytes.as_ptr().cast()) }
    }

    #[inline(always)]
    pub fn stops(bytes: &[u8; 16]) -> u32 {
        unsafe { _mm_movemask_epi8(_mm_cmplt_epi8(load(bytes), _mm_set1_epi8(b',' as i8 + 1))) as u32 }
    }

    #[inline(always)]
    pub fn same(one: &[u8; 16], other: &[u8; 16]) -> u32 {
        unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(load(one), load(other))) as u32 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_in_every_place_is_judged_alike() {
        for (place, byte) in (0..16).flat_map(|place| (0..=255).map(move |byte| (place, byte))) {
            let bytes = core::array::from_fn(|index| if index == place { byte } else { b'a' });
            assert_eq!(stops(&bytes), one_by_one::stops(&bytes), "{bytes:?}");
            assert_eq!(same(&bytes, &[b'a'; 16]), one_by_one::same(&bytes, &[b'a'; 16]), "{bytes:?}");
        }
    }
}
