//! Scalar loads, stores and atomics.

use gfxasm_isa::Processor;

use super::allocation::little_endian;
use super::buffer::Descriptor;
use super::device::Purpose;
use super::spot::Spot;
use crate::fault::Outcome;
use crate::semantics::atomic::Update;
use crate::semantics::sign_extended;
use crate::step::Surroundings;
use crate::wave::operand::{Destination, Origin};
use crate::wave::{Wave, slot};

#[derive(Clone, Copy)]
pub(crate) enum Base {
    Address(Origin),
    Buffer(u8, Processor),
    /// An offset from the wave's scratch.
    Scratch(Origin),
}

#[derive(Clone, Copy)]
pub(crate) struct ScalarAccess {
    pub base: Base,
    /// A register's value counts `scale` bytes.
    pub register: Origin,
    pub scale: u64,
    pub offset: i64,
    /// 1 to 64 bytes.
    pub size: u32,
    /// The first register of the data.
    pub slot: u8,
}

impl ScalarAccess {
    /// Where it starts, and how many of its bytes are in range. Low bits that would misalign it are ignored.
    pub fn locate(&self, wave: &Wave) -> (Spot, usize) {
        let aligned = |address: u64| address & !u64::from(self.size.min(4) - 1);
        let offset = (self.register.read(wave, 0, false) * self.scale).wrapping_add_signed(self.offset);
        let (base, room) = match self.base {
            Base::Address(base) => (base.read(wave, 0, true), u64::MAX),
            Base::Scratch(base) => (wave.pair(slot::FLAT_SCRATCH).wrapping_add(base.read(wave, 0, true)), u64::MAX),
            Base::Buffer(first, processor) => {
                let Descriptor { base, stride, records, .. } = Descriptor::read(wave, first, processor, false);
                (aligned(base), aligned(stride.max(1).saturating_mul(records)).saturating_sub(aligned(offset)))
            }
        };
        let size = room.min(self.size.into()) as usize;
        (if size == 0 { Spot::Nowhere } else { Spot::Global(aligned(base.wrapping_add(offset))) }, size)
    }

    pub fn load(&self, wave: &mut Wave, around: &Surroundings, is_signed: bool) -> Outcome {
        let (mut data, (spot, size)) = ([0; 64], self.locate(wave));
        spot.load(wave, around, Purpose::ScalarLoad, &mut data[..size])?;
        for (slot, bytes) in (self.slot..).zip(data[..self.size as usize].chunks(4)) {
            let bits = little_endian(bytes);
            wave.set_scalar(
                slot,
                if is_signed { sign_extended(bits, 8 * bytes.len() as u32) as u32 } else { bits as u32 },
            );
        }
        Ok(())
    }

    pub fn store(&self, wave: &mut Wave, around: &mut Surroundings) -> Outcome {
        let (spot, size) = self.locate(wave);
        let words: [[u8; 4]; 4] = std::array::from_fn(|index| wave.scalar(self.slot + index as u8).to_le_bytes());
        spot.store(wave, around, &words.as_flattened()[..size])
    }

    pub fn update(&self, wave: &mut Wave, around: &mut Surroundings, update: &Update, returns: bool) -> Outcome {
        let (data, is_wide) = (Origin::Scalar(self.slot), self.size == 8);
        let [a, b] = [0, self.size as u16 / 4].map(|word| data.word(word).read(wave, 0, is_wide));
        let (spot, size) = self.locate(wave);
        let spot = if size == self.size as usize { spot } else { Spot::Nowhere };
        let old = spot.update(wave, around, self.size, |old| update(old, a, b))?;
        if returns {
            Destination::plain(data, is_wide).write(wave, 0, old);
        }
        Ok(())
    }
}
