//! Words and numbers for the printer, without `core::fmt`.

use super::Printer;
use super::digits::{decimal_digits, long_hex_digits};
use crate::tables::Text;

/// The digits of every register number, with their count in the top byte. To work them out is slower.
static SMALL: [u64; 1056] = {
    let mut table = [0; 1056];
    let mut number = 0;
    while number < table.len() {
        let (mut digits, mut count, mut rest) = (0, 0, number as u64);
        while rest > 0 || count == 0 {
            (digits, count, rest) = (digits << 8 | (b'0' as u64 + rest % 10), count + 1, rest / 10);
        }
        table[number] = digits | count << 56;
        number += 1;
    }
    table
};

/// The digits of a small number in memory order, and their count.
#[inline]
fn small(number: u16) -> (u64, usize) {
    let entry = SMALL[usize::from(number).min(SMALL.len() - 1)];
    (entry & 0xffff_ffff, (entry >> 56) as usize)
}

/// Text on its way to the output. Copies of a known size into an array compile to a move or two, where appending to a
/// vector calls `memcpy`.
pub(crate) struct Pending {
    bytes: [u8; 128],
    length: usize,
}

impl Pending {
    pub const EMPTY: Pending = Pending { bytes: [0; 128], length: 0 };
}

impl Drop for Printer<'_> {
    #[inline]
    fn drop(&mut self) {
        self.flush();
    }
}

impl Printer<'_> {
    fn flush(&mut self) {
        self.out.extend_from_slice(&self.pending.bytes[..self.pending.length]);
        self.pending.length = 0;
    }

    /// Copying a fixed size and keeping only some of it is much faster than copying a few bytes.
    #[inline(always)]
    fn first_of(&mut self, bytes: &[u8], count: usize) {
        match self.pending.bytes.get_mut(self.pending.length..).and_then(|free| free.get_mut(..bytes.len())) {
            Some(free) => {
                free.copy_from_slice(bytes);
                self.pending.length += count;
            }
            None => self.overflow(&bytes[..count]),
        }
    }

    #[cold]
    fn overflow(&mut self, bytes: &[u8]) {
        self.flush();
        self.out.extend_from_slice(bytes);
    }

    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.first_of(&[byte], 1);
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.first_of(bytes, bytes.len());
    }

    #[inline(always)]
    pub fn word(&mut self, word: &str) {
        self.bytes(word.as_bytes());
    }

    /// For an operand that turns out to have no text.
    pub fn take_back_blank(&mut self) {
        self.flush();
        self.out.pop();
    }

    #[inline(always)]
    pub fn name(&mut self, name: Text) {
        match name.padded().first_chunk::<32>() {
            Some(bytes) if name.len() <= 32 => self.first_of(bytes, name.len()),
            _ => self.word(name.as_str()),
        }
    }

    /// ` keyword:`
    pub fn keyword(&mut self, keyword: Text) {
        self.byte(b' ');
        self.name(keyword);
        self.byte(b':');
    }

    /// `v7` or `v[4:7]`.
    #[inline(always)]
    pub fn register_range(&mut self, letter: u8, first: u16, count: u8) {
        let (digits, length) = small(first);
        if count == 1 {
            return self.first_of(&(u64::from(letter) | digits << 8).to_le_bytes(), 1 + length);
        }
        let (last, last_length) = small(first + u16::from(count) - 1);
        let head = u64::from(letter) | u64::from(b'[') << 8 | digits << 16 | u64::from(b':') << (16 + 8 * length);
        self.first_of(&head.to_le_bytes(), 3 + length);
        self.first_of(&(last | u64::from(b']') << (8 * last_length)).to_le_bytes(), 1 + last_length);
    }

    #[inline]
    pub fn decimal(&mut self, value: impl Into<i64>) {
        let value = value.into();
        if value < 0 {
            self.byte(b'-');
        }
        self.digits(value.unsigned_abs());
    }

    fn digits(&mut self, value: u64) {
        match decimal_digits(value) {
            Some((digits, count)) => self.first_of(&digits, count),
            None => {
                self.digits(value / 10);
                self.byte(b'0' + (value % 10) as u8);
            }
        }
    }

    pub fn hex(&mut self, value: impl Into<u64>) {
        let (digits, count) = long_hex_digits(value.into());
        self.word("0x");
        self.first_of(&digits, count);
    }

    pub fn signed_hex(&mut self, value: i64) {
        if value < 0 {
            self.byte(b'-');
        }
        self.hex(value.unsigned_abs());
    }

    /// `[1,0,2]`
    pub fn list(&mut self, items: impl Iterator<Item = u32>) {
        for (index, item) in items.enumerate() {
            self.byte(if index == 0 { b'[' } else { b',' });
            self.decimal(item);
        }
        self.byte(b']');
    }
}
