//! How a vector memory instruction forms each lane's address.

use gfxasm_isa::{Feature, Processor};

use super::buffer::{Descriptor, Range};
use super::device::bytes;
use super::spot::Spot;
use super::{PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE};
use crate::fault::{Outcome, Rule, lacks, stop};
use crate::step::Surroundings;
use crate::wave::operand::Origin;
use crate::wave::{Wave, slot};

/// What each lane adds to an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LanePart {
    None,
    /// 64 bits in a pair of registers.
    Wide(u16),
    /// 32 bits, times a scale.
    Narrow {
        register: u16,
        is_signed: bool,
        scale: u32,
    },
    /// The lane's number times this.
    Number(u32),
}

impl LanePart {
    #[inline]
    fn read(self, wave: &Wave, lane: usize) -> u64 {
        match self {
            LanePart::None => 0,
            LanePart::Wide(register) => wave.lane_pair(register, lane),
            LanePart::Narrow { register, is_signed, scale } => {
                let word = wave.lane(register, lane);
                (if is_signed { word as i32 as u64 } else { word.into() }).wrapping_mul(scale.into())
            }
            LanePart::Number(scale) => lane as u64 * u64::from(scale),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Global,
    Flat,
    Scratch,
    /// Before gfx9, M0 is a limit of its own.
    Lds {
        is_limited: bool,
    },
    Buffer {
        descriptor: u8,
        index: Option<u16>,
    },
}

/// The sum of a scalar part, a part for each lane and an offset.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub space: Space,
    pub scalar: Origin,
    /// The bits of the scalar part that count.
    pub scalar_bits: u32,
    pub lane_part: LanePart,
    pub offset: i64,
    pub processor: Processor,
}

impl Address {
    #[inline]
    pub fn scalar_part(&self, wave: &Wave) -> u64 {
        self.scalar.read(wave, 0, self.scalar_bits > 32) & crate::semantics::low_bits(self.scalar_bits)
    }

    /// Whether each word of a wider access has its own range check or place.
    pub fn splits_words(&self) -> bool {
        matches!(self.space, Space::Buffer { .. } | Space::Lds { is_limited: true })
    }

    /// Where a lane's `size` bytes are, `further` bytes after its address.
    pub fn locate(&self, wave: &Wave, around: &Surroundings, lane: usize, further: u32, size: u32) -> Outcome<Spot> {
        let (scalar, own) = (self.scalar_part(wave), self.lane_part.read(wave, lane));
        let offset = (self.offset + i64::from(further)) as u64;
        let sum = scalar.wrapping_add(own).wrapping_add(offset);
        Ok(match self.space {
            Space::Global => Spot::Global(sum),
            Space::Flat => return self.through_apertures(wave, around, lane, sum, size),
            Space::Scratch => self.private(wave, lane, sum as u32),
            Space::Lds { is_limited: false } => Spot::Lds(sum as u32),
            // These processors ignore the low bits that an aligned address would not have.
            Space::Lds { is_limited: true } => match sum as u32 & !(size.min(4) - 1) {
                address if address < wave.scalar(slot::M0) => Spot::Lds(address),
                _ => Spot::Nowhere,
            },
            Space::Buffer { descriptor, index } => {
                let mut buffer = Descriptor::read(wave, descriptor, self.processor, index.is_some());
                let index = index.map_or(0, |register| wave.lane(register, lane).into());
                let index = index + if buffer.adds_lane { lane as u64 } else { 0 };
                match self.lane_part {
                    LanePart::Wide(_) => {
                        (buffer.base, buffer.range) = (buffer.base.wrapping_add(own), Range::Always);
                        buffer.locate(index, offset, scalar, size)
                    }
                    _ if self.processor.has(Feature::Gfx1250) => {
                        buffer.locate(index, own.wrapping_add(offset), scalar, size)
                    }
                    _ => {
                        let offset = own.wrapping_add(offset) as u32;
                        // The manuals ask for whole words here, but from gfx9 on compilers reach scratch at any byte.
                        let is_scratch = buffer.swizzle == Some((4, wave.lanes() as u64));
                        match (buffer.locate(index, offset.into(), scalar, size), offset % 4) {
                            (Spot::Global(address), byte @ 1..) if is_scratch && self.processor.has(Feature::Gfx9) => {
                                Spot::Private { base: address.wrapping_sub(byte.into()), offset: byte }
                            }
                            (spot, _) => spot,
                        }
                    }
                }
            }
        })
    }

    fn through_apertures(
        &self,
        wave: &Wave,
        around: &Surroundings,
        lane: usize,
        address: u64,
        size: u32,
    ) -> Outcome<Spot> {
        if address >> 32 == SHARED_APERTURE >> 32 {
            let excess = (u64::from(address as u32) + u64::from(size)).saturating_sub(around.lds.size());
            if excess > 0 {
                let (excess, whole) = (bytes(excess), bytes(around.lds.size()));
                return stop(
                    Rule::OutOfBounds,
                    format_args!("a flat access ends {excess} past the end of LDS, which has {whole}"),
                );
            }
            return Ok(Spot::Lds(address as u32));
        }
        if self.processor.has(Feature::Gfx1250) && address >> 58 == PRIVATE_APERTURE >> 58 {
            // Here a flat address names the lane, and can name any wave's scratch.
            let (lane, offset) =
                (address >> 52 & 31, (address & !(31 << 52)).wrapping_sub(wave.pair(slot::SCRATCH_BASE)));
            return match u32::try_from(offset) {
                Ok(offset) => Ok(self.private(wave, lane as usize, offset)),
                Err(_) => lacks("access to another wave's scratch"),
            };
        }
        Ok(if address >> 32 == PRIVATE_APERTURE >> 32 {
            self.private(wave, lane, address as u32)
        } else {
            Spot::Global(address)
        })
    }

    fn private(&self, wave: &Wave, lane: usize, offset: u32) -> Spot {
        Spot::Private { base: self.scratch_base(wave).wrapping_add(4 * lane as u64), offset }
    }

    /// The global address that the wave's FLAT_SCRATCH names.
    #[inline]
    pub fn scratch_base(&self, wave: &Wave) -> u64 {
        match self.processor.has(Feature::Gfx9) {
            true => wave.pair(slot::FLAT_SCRATCH),
            false => SCRATCH_WINDOW.start + 256 * u64::from(wave.scalar(slot::FLAT_SCRATCH + 1)),
        }
    }
}
