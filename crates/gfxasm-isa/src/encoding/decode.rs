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

impl Codec {
    #[inline(always)]
    pub(crate) fn decode_bytes(&self, bytes: &[u8]) -> Result<Instruction, DecodeError> {
        // The length of most instructions is that of their format. Taking it from there lets a processor start on the
        // next one while the form is still being looked up.
        if let Some(words) = bytes.first_chunk().map(load)
            && let lookup = Prefixes::of(self.class).find(words.0[0])
            && !lookup.may_be_longer(&words)
            && let Some(form) = lookup.certain_form(&words)
        {
            let length = lookup.words;
            return Ok(Instruction { words: words & first_words(length), form, second: None, length });
        }
        self.decode_any(bytes)
    }

    #[inline(never)]
    fn decode_any(&self, bytes: &[u8]) -> Result<Instruction, DecodeError> {
        let padded = || core::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0));
        let decoded = self.decode_words(load(&bytes.first_chunk().copied().unwrap_or_else(padded)));
        let needed = decoded.map_or_else(|words| 4 * usize::from(words), |instruction| instruction.size());
        match decoded {
            _ if needed > bytes.len() => Err(DecodeError::Truncated { needed }),
            Ok(instruction) => Ok(instruction),
            Err(_) => Err(DecodeError::Unknown { size: needed }),
        }
    }

    /// The error is the length in words of what is not understood.
    #[inline]
    pub(crate) fn decode_words(&self, words: Words) -> Result<Instruction, u8> {
        let lookup = Prefixes::of(self.class).find(words.0[0]);
        let extended = self.asks_for_extension(&words, lookup.source);
        let more = words.get_early(lookup.more) as u8;
        let unknown = || lookup.words + more + self.literal_words(&words, lookup.source).max(extended.into());
        let Some((form, own @ &Length(fixed, _, _, is_dual))) = lookup.form(&words, false, extended) else {
            return Err(unknown());
        };
        let (mut extra, mut second) = (self.extra_words(&words, own), None);
        if is_dual {
            let Some((form, other)) = lookup.form(&words, true, extended) else { return Err(unknown()) };
            (extra, second) = (extra.max(self.extra_words(&words, other)), Some(form));
        }
        let length = fixed + more + extra;
        Ok(Instruction { words: words & first_words(length), form, second, length })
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
    fn extra_words(&self, words: &Words, &Length(_, constant, [a, b, c], _): &Length) -> u8 {
        let literal = |source| self.literal_words(words, source);
        constant.max(literal(a)).max(literal(b).max(literal(c)))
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
        let random = &mut fastrand::Rng::with_seed(1);
        for codec in Processor::all().map(|processor| Codec::strict(Target::new(processor))) {
            for _ in 0..20_000 {
                let bytes: [u8; 20] = core::array::from_fn(|_| random.u8(..) | random.u8(..) & random.u8(..));
                assert_eq!(codec.decode_bytes(&bytes), codec.decode_any(&bytes), "{bytes:x?}");
            }
        }
    }
}
