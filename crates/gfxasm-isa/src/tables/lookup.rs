//! The decoder's tables: from the top of the first word to a format, and from its opcode to forms.

use super::{BUCKETS, CANDIDATES, FORMS, Form, LOOKUPS, PREFIXES};
use crate::encoding::{Bits, Words};

/// The lookups of one class.
#[derive(Clone, Copy)]
pub(crate) struct Prefixes(&'static [u16; 512]);

impl Prefixes {
    #[inline(always)]
    pub fn of(class: u8) -> Prefixes {
        Prefixes(&PREFIXES[usize::from(class)])
    }

    #[inline(always)]
    pub fn find(self, first_word: u32) -> &'static Lookup {
        &LOOKUPS[usize::from(self.0[(first_word >> 23) as usize])]
    }
}

/// What the top nine bits of a first word select. It repeats a little of its format, to spare the decoder a load.
pub(crate) struct Lookup {
    pub words: u8,
    /// The source that can ask for a literal or an extension word.
    pub source: Bits,
    /// The field that counts further words.
    pub more: Bits,
    /// The second is that of a dual instruction's second half.
    pub(super) opcodes: [Opcode; 2],
    /// Unless one of these has only ones in the first two words, no field asks for a further word.
    pub(super) alarms: [u64; 3],
}

/// Where an opcode is in the first two words, and the bucket of its value 0.
#[derive(Clone, Copy)]
pub(crate) struct Opcode {
    pub low: u8,
    pub mask: u16,
    pub first_bucket: u32,
}

impl Lookup {
    /// For bits that no format has. Its only bucket is empty.
    pub(super) const NONE: Lookup = Lookup {
        words: 1,
        source: Bits(0, 0),
        more: Bits(0, 0),
        opcodes: [Opcode { low: 0, mask: 0, first_bucket: 0 }; 2],
        alarms: [0; 3],
    };

    /// Whether a field may ask for a further word. Real code has few such instructions.
    #[inline(always)]
    pub fn may_be_longer(&self, words: &Words) -> bool {
        let zeros = !words.early();
        self.alarms.iter().any(|alarm| alarm & zeros == 0)
    }

    #[inline(always)]
    fn bucket(&self, words: &Words, half: usize) -> &'static Bucket {
        let Opcode { low, mask, first_bucket } = self.opcodes[half];
        &BUCKETS[first_bucket as usize + usize::from(words.early().wrapping_shr(low.into()) as u16 & mask)]
    }

    /// The form of words that are no longer than their format, where the opcode alone decides it.
    #[inline(always)]
    pub fn certain_form(&self, words: &Words) -> Option<u16> {
        Some(self.bucket(words, 0).1).filter(|&form| form != u16::MAX)
    }

    #[inline(always)]
    fn candidates(&self, words: &Words, second_half: bool, extended: bool) -> &'static [Candidate] {
        let bucket = self.bucket(words, second_half.into()).0;
        let (first, skipped) = (bucket >> 10, if extended { 0 } else { bucket >> 5 & 31 });
        &CANDIDATES[(first + skipped) as usize..(first + (bucket & 31)) as usize]
    }

    /// The first form with this opcode that the words fit, with or without trying those that have an extension word.
    #[inline(always)]
    pub fn form(&self, words: &Words, second_half: bool, extended: bool) -> Option<(u16, &'static Length)> {
        let mut candidates = self.candidates(words, second_half, extended).iter();
        candidates.find(|candidate| candidate.accepts::<3>(words)).map(|candidate| (candidate.2, &candidate.3))
    }

    /// The first form without an extension word that the first two words fit.
    #[inline(always)]
    pub fn likely_form(&self, words: &Words) -> Option<&'static Form> {
        FORMS.get(usize::from(self.bucket(words, 0).1)).or_else(|| {
            let mut candidates = self.candidates(words, false, false).iter();
            candidates.find(|candidate| candidate.accepts::<2>(words)).map(|candidate| Form::at(candidate.2))
        })
    }
}

/// What an opcode selects. First come the first candidate, how many have an extension word, and how many there are, in
/// 22, 5 and 5 bits. Then comes the certain form, or else all ones.
pub(crate) struct Bucket(pub(super) u32, pub(super) u16);

impl Bucket {
    pub(super) const EMPTY: Bucket = Bucket(0, u16::MAX);
}

/// A mask of the first three words, their value under it, and the form that they then are.
pub(crate) struct Candidate(pub(super) [u32; 3], pub(super) [u32; 3], pub(super) u16, pub(super) Length);

impl Candidate {
    #[inline]
    fn accepts<const WORDS: usize>(&self, words: &Words) -> bool {
        (0..WORDS).fold(0, |wrong, index| wrong | (words.0[index] & self.0[index]) ^ self.1[index]) == 0
    }
}

/// What a form's length depends on: its format's words, those of a constant that it always has, the fields that can
/// ask for a literal, and whether a second half follows.
pub(crate) struct Length(pub u8, pub u8, pub [Bits; 3], pub bool);
