//! One run of device memory.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::words::Words;
use crate::semantics::low_bits;

/// A copy of more bytes than this goes by whole words.
const LONG: usize = 16;

/// The host has no room for an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is not enough memory for {0} bytes")]
pub struct NoMemory(pub u64);

/// Bytes of device memory. Any thread may read and write them: they are atomic words, so a kernel that races gets one
/// of the values that were stored, and nothing worse.
pub struct Allocation {
    /// What a finding calls it, such as `argument 2 (x)`.
    pub(crate) name: String,
    pub(crate) address: u64,
    pub(crate) size: u64,
    pub(crate) words: Words,
    /// The offsets that a kernel may write, and those that it may run.
    pub(crate) writable: Range<u64>,
    pub(crate) code: Vec<Range<u64>>,
    /// How far past its end a scalar load may read.
    pub(crate) slack: u64,
    /// It stands for a service of the runtime that the model lacks, and has no bytes.
    pub(crate) is_lacking: bool,
}

impl Allocation {
    pub(crate) fn zeroed(name: String, address: u64, size: u64) -> Result<Allocation, NoMemory> {
        Ok(Allocation::new(name, address, size, Words::zeroed(size).ok_or(NoMemory(size))?))
    }

    pub(super) fn new(name: String, address: u64, size: u64, words: Words) -> Allocation {
        Allocation { name, address, size, words, writable: 0..size, code: Vec::new(), slack: 0, is_lacking: false }
    }

    pub(crate) fn end(&self) -> u64 {
        self.address + self.size
    }

    /// The offsets that a vector access may have.
    #[inline(always)]
    pub(crate) fn allowed(&self, writes: bool) -> Range<u64> {
        if writes { self.writable.clone() } else { 0..self.size }
    }

    /// Its first address on the device.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Copies bytes out, from `offset` on. Those past the end read as 0.
    pub fn read(&self, mut offset: u64, mut bytes: &mut [u8]) {
        if bytes.len() == 16 && offset.is_multiple_of(16) && offset.saturating_add(16) <= self.size {
            return bytes.copy_from_slice(self.words.load_pair(offset).map(u64::to_le_bytes).as_flattened());
        }
        while !bytes.is_empty() {
            let skipped = offset as usize % 8;
            if skipped == 0 && bytes.len() > LONG && offset + bytes.len() as u64 <= self.size {
                let (whole, rest) = bytes.as_chunks_mut();
                let words = &self.words[(offset / 8) as usize..];
                whole.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.load(Acquire).to_le_bytes());
                (offset, bytes) = (offset + 8 * whole.len() as u64, rest);
                continue;
            }
            let (piece, rest) = bytes.split_at_mut(bytes.len().min(8 - skipped));
            let word = self.words.get((offset / 8) as usize).map_or(0, |word| word.load(Acquire));
            piece.copy_from_slice(&word.to_le_bytes()[skipped..][..piece.len()]);
            (offset, bytes) = (offset + piece.len() as u64, rest);
        }
    }

    pub(crate) fn contents(&self, offset: u64, size: u64) -> Vec<u8> {
        let mut bytes = vec![0; size as usize];
        self.read(offset, &mut bytes);
        bytes
    }

    /// Copies bytes in, from `offset` on.
    ///
    /// # Panics
    /// If they do not fit.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        assert!(offset.checked_add(bytes.len() as u64).is_some_and(|end| end <= self.size), "a write past the end");
        self.write_as(offset, bytes, true);
    }

    pub(crate) fn write_as(&self, mut offset: u64, mut bytes: &[u8], is_shared: bool) {
        if bytes.len() == 16 && offset.is_multiple_of(16) {
            return self.words.store_pair(offset, [little_endian(bytes), little_endian(&bytes[8..])]);
        }
        while !bytes.is_empty() {
            if offset.is_multiple_of(8) && bytes.len() > LONG {
                let (whole, rest) = bytes.as_chunks();
                let words = &self.words[(offset / 8) as usize..][..whole.len()];
                whole.iter().zip(words).for_each(|(&bytes, word)| word.store(u64::from_le_bytes(bytes), Release));
                (offset, bytes) = (offset + 8 * whole.len() as u64, rest);
                continue;
            }
            let (piece, rest) = bytes.split_at(bytes.len().min(8 - offset as usize % 8));
            self.store(offset, piece.len() as u32, little_endian(piece), is_shared);
            (offset, bytes) = (offset + piece.len() as u64, rest);
        }
    }

    /// Stores `size` bytes that lie in one word. Where other threads run, it must not undo their stores beside it.
    #[inline(always)]
    pub(crate) fn store(&self, offset: u64, size: u32, value: u64, is_shared: bool) {
        let (word, first) = (&self.words[(offset / 8) as usize], 8 * (offset % 8));
        let merged = |old: u64| old & !(low_bits(8 * size) << first) | (value & low_bits(8 * size)) << first;
        if is_shared && size < 8 {
            _ = word.fetch_update(AcqRel, Acquire, |old| Some(merged(old)));
        } else {
            word.store(merged(word.load(Acquire)), Release);
        }
    }

    /// Changes `size` bytes that lie in one word in one step, and gives their old value.
    pub(crate) fn update(&self, offset: u64, size: u32, change: impl Fn(u64) -> u64) -> u64 {
        let (first, all) = (8 * (offset % 8), low_bits(8 * size));
        let changed = |word: u64| Some(word & !(all << first) | (change(word >> first & all) & all) << first);
        let (Ok(old) | Err(old)) = self.words[(offset / 8) as usize].fetch_update(AcqRel, Acquire, changed);
        old >> first & all
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} bytes at {:#x}", self.name, self.size, self.address)
    }
}

/// The number that up to eight bytes are.
#[inline]
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(&all) => u64::from_le_bytes(all),
        None => bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}
