//! The memory that only one group or one wave can reach.

use crate::wave::UNSET;

/// A group's local data share. Past its end, loads give 0 and stores are dropped, as on hardware.
#[derive(Clone, Default)]
pub(crate) struct Lds {
    pub words: Vec<u32>,
}

impl Lds {
    pub fn reset(&mut self, size: u32, fill: u32) {
        self.words.clear();
        self.words.resize(size as usize / 4, fill);
    }

    pub fn size(&self) -> u64 {
        4 * self.words.len() as u64
    }

    /// The words that an access covers, if it covers only whole ones.
    fn whole_words(&self, address: u32, size: usize) -> Option<std::ops::Range<usize>> {
        let words = address as usize / 4..(address as usize + size) / 4;
        ((address as usize | size).is_multiple_of(4) && words.end <= self.words.len()).then_some(words)
    }

    pub fn read(&self, address: u32, bytes: &mut [u8]) {
        if let Some(words) = self.whole_words(address, bytes.len()) {
            return bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(&self.words[words])
                .for_each(|(it, word)| *it = word.to_le_bytes());
        }
        for (at, byte) in (address as usize..).zip(bytes) {
            *byte = self.words.get(at / 4).map_or(0, |word| word.to_le_bytes()[at % 4]);
        }
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) {
        if let Some(words) = self.whole_words(address, bytes.len()) {
            return self.words[words]
                .iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(word, &it)| *word = u32::from_le_bytes(it));
        }
        for (at, &byte) in (address as usize..).zip(bytes) {
            if let Some(word) = self.words.get_mut(at / 4) {
                set_byte(word, at % 4, byte);
            }
        }
    }
}

fn set_byte(word: &mut u32, index: usize, byte: u8) {
    *word = *word & !(0xff << (8 * index)) | u32::from(byte) << (8 * index);
}

/// A wave's scratch, laid out as in the device's memory: the lanes' words alternate.
#[derive(Clone, Default)]
pub(crate) struct Scratch {
    /// Its global address.
    pub address: u64,
    /// The bytes of all its lanes.
    pub size: u64,
    /// It grows as far as it is written, since few waves use all of a stack.
    pub words: Vec<u32>,
}

impl Scratch {
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        for (at, byte) in (offset..).zip(bytes) {
            *byte = self.words.get(at / 4).unwrap_or(&UNSET).to_le_bytes()[at % 4];
        }
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.reach((offset + bytes.len()).div_ceil(4));
        (offset..).zip(bytes).for_each(|(at, &byte)| set_byte(&mut self.words[at / 4], at % 4, byte));
    }

    /// Makes room for so many words.
    #[inline]
    pub fn reach(&mut self, count: usize) {
        if self.words.len() < count {
            self.words.resize(count.next_multiple_of(64), UNSET);
        }
    }
}
