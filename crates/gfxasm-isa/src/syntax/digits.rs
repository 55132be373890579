//! The digits of numbers, eight at once.

const ONES: u64 = u64::MAX / 255;

/// Eight upper-case digits.
#[doc(hidden)]
#[inline]
pub fn hex_word(word: u32) -> [u8; 8] {
    let spread = [(16, 0x0000_ffff_0000_ffff), (8, 0x00ff_00ff_00ff_00ff), (4, ONES * 15)];
    let nibbles = spread.iter().fold(u64::from(word), |parts, (shift, mask)| (parts | parts << shift) & mask);
    let letters = (nibbles + ONES * 6) >> 4 & ONES;
    (nibbles + ONES * b'0' as u64 + letters * (b'A' - b'0' - 10) as u64).to_be_bytes()
}

/// Lower-case digits with no leading zeros, and their count.
#[doc(hidden)]
#[inline]
pub fn hex_digits(word: u32) -> ([u8; 8], usize) {
    let zeros = (word | 1).leading_zeros() as usize / 4;
    (((u64::from_be_bytes(hex_word(word)) | (ONES * 0x20)) << (8 * zeros)).to_be_bytes(), 8 - zeros)
}

/// As [`hex_digits`], for 64 bits.
#[doc(hidden)]
#[inline]
pub fn long_hex_digits(number: u64) -> ([u8; 16], usize) {
    let zeros = (number | 1).leading_zeros() as usize / 4;
    let [high, low] = [number >> 32, number].map(|word| u64::from_be_bytes(hex_word(word as u32)) | (ONES * 0x20));
    (((u128::from(high) << 64 | u128::from(low)) << (8 * zeros)).to_be_bytes(), 16 - zeros)
}

/// The digits with no leading zeros and their count, if there are at most eight.
#[inline(always)]
pub(super) fn decimal_digits(number: u64) -> Option<([u8; 8], usize)> {
    let number = Some(number).filter(|&number| number < 100_000_000)?;
    // Each step halves the parts, and divides all of them with one product.
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    let digits = tens | (twos - 10 * tens) << 8;
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    Some((((digits + ONES * b'0' as u64) >> (8 * zeros)).to_le_bytes(), 8 - zeros))
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::format;

    #[test]
    fn digits_agree_with_the_standard_library() {
        let random = &mut fastrand::Rng::with_seed(1);
        for number in (0..20_000).chain((0..20_000).map(|_| random.u32(..) >> random.u32(..32))) {
            assert_eq!(hex_word(number), format!("{number:08X}").as_bytes());
            let (digits, count) = hex_digits(number);
            assert_eq!(digits[..count], *format!("{number:x}").as_bytes());
            let long = u64::from(number) << (number % 33);
            let (digits, count) = long_hex_digits(long);
            assert_eq!(digits[..count], *format!("{long:x}").as_bytes());
            let decimal = decimal_digits(number.into()).map(|(digits, count)| digits[..count].to_vec());
            assert_eq!(decimal, (number < 100_000_000).then(|| format!("{number}").into_bytes()));
        }
    }
}
