//! The encoding layer: which format and opcode some bytes are, and how long. It knows nothing of LLVM.

use crate::bits::{Bits, MOST_WORDS, Words};
use crate::operand::source::{LITERAL, LITERAL64};
use crate::tables::{Form, Lookup, traits};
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

/// The words at the start of `bytes`, with zeros past its end.
#[inline]
fn load(bytes: &[u8]) -> Words {
    let mut padded = [0; 4 * MOST_WORDS];
    match bytes.first_chunk() {
        Some(chunk) => padded = *chunk,
        None => padded[..bytes.len()].copy_from_slice(bytes),
    }
    Words(core::array::from_fn(|index| u32::from_le_bytes(padded.as_chunks().0[index])))
}

impl Codec {
    #[inline]
    pub(crate) fn decode_bytes(&self, bytes: &[u8]) -> Result<Instruction, DecodeError> {
        let decoded = self.decode_words(load(bytes));
        let needed = decoded.map_or_else(|words| 4 * usize::from(words), |instruction| instruction.size());
        match decoded {
            _ if needed > bytes.len() => Err(DecodeError::Truncated { needed }),
            Ok(instruction) => Ok(instruction),
            Err(_) => Err(DecodeError::Unknown { size: needed }),
        }
    }

    /// The error is the length in words of what is not understood.
    #[inline]
    pub(crate) fn decode_words(&self, mut words: Words) -> Result<Instruction, u8> {
        let lookup = Lookup::find(self.class, words.0[0]).ok_or(1)?;
        let format = lookup.format();
        let extended = format.source.width() == 9 && self.asks_for_extension(words.get(format.source));
        let find = |second| lookup.candidates(&words, second, extended).iter().find_map(|form| form.accept(&words));
        let unknown = || {
            let literal = self.literal_words(&words, &[format.source]);
            format.words + words.get(format.more) as u8 + literal.max(extended.into())
        };
        let form = find(false).ok_or_else(unknown)?;
        let layout = Form::at(form).layout();
        let mut extra = layout.constant_words.max(self.literal_words(&words, &layout.sources));
        let mut second = None;
        if layout.has(traits::DUAL_X) {
            let other = Form::at(*second.insert(find(true).ok_or_else(unknown)?)).layout();
            extra = extra.max(other.constant_words).max(self.literal_words(&words, &other.sources));
        }
        let length = layout.format().words + words.get(format.more) as u8 + extra;
        for (index, word) in words.0.iter_mut().enumerate() {
            *word = if index < length.into() { *word } else { 0 };
        }
        Ok(Instruction { words, form, second, length })
    }

    #[inline]
    fn asks_for_extension(&self, source: u32) -> bool {
        match source {
            233 | 234 => self.has(Feature::Gfx10),
            249 => self.has(Feature::Gfx8) && !self.has(Feature::Gfx11),
            250 => self.has(Feature::Gfx8),
            _ => false,
        }
    }

    #[inline]
    fn literal_words(&self, words: &Words, sources: &[Bits]) -> u8 {
        let long = if self.has(Feature::Gfx1250) { 2 } else { 0 };
        let size = |code: u32| u8::from(code == LITERAL.into()) + long * u8::from(code == LITERAL64.into());
        sources.iter().fold(0, |most, &source| most.max(size(words.get(source))))
    }
}
