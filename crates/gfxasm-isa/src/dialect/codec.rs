//! A target with a dialect, which everything that reads or writes an instruction is asked of.

use crate::{DecodeError, Dialect, Feature, Instruction, Target, Wave};

/// A target with a dialect. It is cheap to build and to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Codec {
    target: Target,
    pub(crate) dialect: Dialect,
    features: u64,
    pub(crate) class: u8,
    pub(crate) vgpr_msb: u8,
}

impl Codec {
    /// Reads and writes the target's instructions in the dialect.
    pub fn new(target: Target, dialect: Dialect) -> Codec {
        let processor = target.processor();
        Codec { target, dialect, features: processor.feature_bits(), class: processor.class(), vgpr_msb: 0 }
    }

    /// With [`Dialect::strict`].
    pub fn strict(target: Target) -> Codec {
        Codec::new(target, Dialect::strict(target.processor()))
    }

    /// With [`Dialect::llvm`].
    pub fn llvm(target: Target) -> Codec {
        Codec::new(target, Dialect::llvm(target.processor()))
    }

    /// Prints a comment with the full number after each vector register that `s_set_vgpr_msb` has moved past v255.
    /// `mode` is the low byte of that instruction's operand.
    pub fn with_vgpr_msb(self, mode: u8) -> Codec {
        Codec { vgpr_msb: mode, ..self }
    }

    pub(crate) fn in_other_wave(mut self) -> Codec {
        let other = if self.target.wave() == Wave::W32 { Wave::W64 } else { Wave::W32 };
        (self.target, self.dialect.either_wave) = (self.target.with_any_wave(other), false);
        self
    }

    /// The target.
    #[inline]
    pub fn target(&self) -> Target {
        self.target
    }

    /// The dialect.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    #[inline]
    pub(crate) fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 != 0
    }

    #[inline]
    pub(crate) fn is_strict(&self) -> bool {
        self.dialect.is_strict()
    }

    /// The instruction at the start of `bytes`. In an LLVM dialect, whatever LLVM would refuse is four unknown bytes.
    #[inline(always)]
    pub fn decode(&self, bytes: &[u8]) -> Result<Instruction, DecodeError> {
        match self.decode_bytes(bytes) {
            // With a copy, the instruction itself can stay in registers.
            Ok(instruction) if self.is_strict() || self.llvm_reads(&{ instruction }) => Ok(instruction),
            Err(error) if self.is_strict() || matches!(error, DecodeError::Truncated { .. }) => Err(error),
            _ => Err(DecodeError::Unknown { size: 4 }),
        }
    }

    /// Each instruction in `bytes` with its offset, or why there is none there. Every byte is covered.
    ///
    /// ```
    /// let codec = gfxasm_isa::Codec::strict("gfx942".parse()?);
    /// let code = [0x00, 0x00, 0x80, 0xbf, 0x00, 0x00, 0x81, 0xbf];
    /// let found: Vec<_> = codec.instructions(&code).map(|(at, decoded)| (at, decoded.map(|it| it.mnemonic()))).collect();
    /// assert_eq!(found, [(0, Ok("s_nop")), (4, Ok("s_endpgm"))]);
    /// # Ok::<(), gfxasm_isa::TargetError>(())
    /// ```
    #[inline]
    pub fn instructions<'a>(
        &self,
        bytes: &'a [u8],
    ) -> impl Iterator<Item = (usize, Result<Instruction, DecodeError>)> + Clone + use<'a> {
        let (codec, mut next) = (*self, 0);
        core::iter::from_fn(move || {
            let (offset, rest) = (next, bytes.get(next..).filter(|rest| !rest.is_empty())?);
            let decoded = codec.decode(rest);
            next += match decoded {
                Ok(instruction) => instruction.size(),
                Err(DecodeError::Unknown { size }) => size,
                Err(DecodeError::Truncated { .. }) => rest.len(),
            };
            Some((offset, decoded))
        })
    }
}
