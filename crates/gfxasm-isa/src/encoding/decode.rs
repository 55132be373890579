//! Finds the form and the length of some bytes.

use crate::encoding::{Bits, MOST_WORDS, Words};
use crate::operand::source::{LITERAL, LITERAL64};
use crate::tables::{Length, Prefixes};
use crate::{Codec, Feature, Instruction};
use core::fmt;

/// Why bytes are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecodeError {
    /// The input ends inside an instruction.
    Truncated {
        /// The instruction has at least this many bytes.
        needed: usize,
    },
    /// No format and opcode explain the bytes.
    Unknown {
        /// The format's length in bytes, or 4 if there is no such format.
        size: usize,
    },
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truncated { needed } => write!(f, "the input ends inside an instruction of {needed} bytes"),
            Self::Unknown { .. } => f.write_str("no instruction has this encoding"),
        }
    }
}

impl core::error::Error for DecodeError {}

impl Words {
    /// The first two words.
    #[inline(always)]
    pub(crate) fn early(&self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1]) << 32
    }

    /// With zeros after them.
    #[inline(always)]
    pub(crate) fn from_early(bits: u64) -> Words {
        Words([bits as u32, (bits >> 32) as u32, 0, 0, 0])
    }

    /// As `get`, for bits in the first two words. It is quicker, since the words can stay in a register.
    #[inline]
    pub(crate) fn get_early(&self, bits: Bits) -> u32 {
        (self.early() >> (bits.0 & 63)) as u32 & bits.most()
    }
}

#[inline(always)]
fn load(bytes: &[u8; 4 * MOST_WORDS]) -> Words {
    Words(core::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index])))
}

/// Ones in the first `count` words.
#[inline]
fn first_words(count: u8) -> Words {
    static STEP: [u32; 2 * MOST_WORDS] = [!0, !0, !0, !0, !0, 0, 0, 0, 0, 0];
    let start = MOST_WORDS.saturating_sub(count.into());
    Words(core::array::from_fn(|index| STEP[start + index]))
}

/// What some words are. It fits in a CPU's register, where an instruction would go through memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Identity {
    form: u16,
    second: u16,
    /// In words. Where there is no form, that of what is not understood.
    length: u8,
}

const NO_FORM: u16 = u16::MAX;

impl Identity {
    #[inline(always)]
    fn instruction(self, words: Words) -> Result<Instruction, u8> {
        let Identity { form, second, length } = self;
        let second = (second != NO_FORM).then_some(second);
        if form == NO_FORM {
            Err(length)
        } else {
            Ok(Instruction { words: words & first_words(length), form, second, length })
        }
    }
}

#[cold]
fn pad(bytes: &[u8]) -> [u8; 4 * MOST_WORDS] {
    core::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

impl Codec {
    #[inline(always)]
    pub(crate) fn decode_bytes(&self, bytes: &[u8]) -> Result<Instruction, DecodeError> {
        let padded;
        let whole = match bytes.first_chunk() {
            Some(whole) => whole,
            None => {
                padded = pad(bytes);
                &padded
            }
        };
        let identity = self.identify_by_opcode(&load(whole)).unwrap_or_else(|| self.identify_bytes(whole));
        match 4 * usize::from(identity.length) {
            needed if needed > bytes.len() => Err(DecodeError::Truncated { needed }),
            size => identity.instruction(load(whole)).map_err(|_| DecodeError::Unknown { size }),
        }
    }

    /// The error is the length in words of what is not understood.
    pub(crate) fn decode_words(&self, words: Words) -> Result<Instruction, u8> {
        self.identify(&words).instruction(words)
    }

    /// The length of most instructions is that of their format. Taking it from there lets a processor start on the next
    /// one while the form is still being looked up.
    #[inline(always)]
    fn identify_by_opcode(&self, words: &Words) -> Option<Identity> {
        let lookup = Some(Prefixes::of(self.class).find(words.0[0])).filter(|lookup| !lookup.may_be_longer(words))?;
        Some(Identity { form: lookup.certain_form(words)?, second: NO_FORM, length: lookup.words })
    }

    #[inline(never)]
    fn identify_bytes(&self, bytes: &[u8; 4 * MOST_WORDS]) -> Identity {
        self.identify(&load(bytes))
    }

    #[inline(always)]
    fn identify(&self, words: &Words) -> Identity {
        let lookup = Prefixes::of(self.class).find(words.0[0]);
        let extended = self.asks_for_extension(words, lookup.source);
        let more = words.get_early(lookup.more) as u8;
        let unknown = || {
            let length = lookup.words + more + self.literal_words(words, lookup.source).max(extended.into());
            Identity { form: NO_FORM, second: NO_FORM, length }
        };
        let Some((form, own @ &Length(fixed, _, _, is_dual))) = lookup.form(words, false, extended) else {
            return unknown();
        };
        let (mut extra, mut second) = (self.extra_words(words, own), NO_FORM);
        if is_dual {
            let Some((form, other)) = lookup.form(words, true, extended) else { return unknown() };
            (extra, second) = (extra.max(self.extra_words(words, other)), form);
        }
        Identity { form, second, length: fixed + more + extra }
    }

    #[inline(always)]
    fn asks_for_extension(&self, words: &Words, source: Bits) -> bool {
        match words.get_early(source) {
            _ if source.width() != 9 => false,
            233 | 234 => self.has(Feature::Gfx10),
            249 => self.has(Feature::Gfx8) && !self.has(Feature::Gfx11),
            250 => self.has(Feature::Gfx8),
            _ => false,
        }
    }

    #[inline(always)]
    fn extra_words(&self, words: &Words, &Length(_, constant, sources, _): &Length) -> u8 {
        let sources = sources.iter().take_while(|source| source.exists());
        sources.fold(constant, |most, &source| most.max(self.literal_words(words, source)))
    }

    #[inline(always)]
    fn literal_words(&self, words: &Words, source: Bits) -> u8 {
        let (code, long) = (words.get_early(source), if self.has(Feature::Gfx1250) { 2 } else { 0 });
        u8::from(code == LITERAL.into()) + long * u8::from(code == LITERAL64.into())
    }
}

#[cfg(test)]
mod tests {
    use crate::{Codec, Processor, Target};

    #[test]
    fn the_short_way_agrees_with_the_long_one() {
        let (random, mut found) = (&mut fastrand::Rng::with_seed(1), 0);
        for codec in Processor::all().map(|processor| Codec::strict(Target::new(processor))) {
            for _ in 0..20_000 {
                let bytes: [u8; 20] = core::array::from_fn(|_| random.u8(..) | random.u8(..) & random.u8(..));
                let short = codec.identify_by_opcode(&super::load(&bytes));
                assert!(short.is_none_or(|short| short == codec.identify_bytes(&bytes)), "{bytes:x?}");
                found += usize::from(short.is_some());
            }
        }
        assert!(found > 10_000, "{found}");
    }
}
