//! Copies between memory and LDS in which each lane moves one value. They are over at once.

use super::address::Address;
use super::allocation::little_endian;
use crate::fault::{Outcome, in_lane};
use crate::semantics::sign_extended;
use crate::step::Surroundings;
use crate::wave::{Wave, lanes_of, slot};

/// Where a lane's value lies in LDS, before the instruction's offset is added.
#[derive(Clone, Copy)]
pub(crate) enum LdsPlace {
    Register(u16),
    /// In the order of the lanes, from these bits of M0 on. A byte or a short is extended to a word.
    Consecutive {
        mask: u32,
        is_signed: bool,
    },
}

pub(crate) struct LaneCopy {
    pub address: Address,
    pub place: LdsPlace,
    /// 1 to 16 bytes.
    pub size: usize,
}

impl LaneCopy {
    pub fn lds_address(&self, wave: &Wave, lane: usize) -> u32 {
        let start = match self.place {
            LdsPlace::Register(register) => wave.lane(register, lane),
            LdsPlace::Consecutive { mask, .. } => {
                (wave.scalar(slot::M0) & mask) + lane as u32 * if self.size > 4 { 16 } else { 4 }
            }
        };
        start.wrapping_add(self.address.offset as u32)
    }

    pub fn size_in_lds(&self) -> usize {
        if matches!(self.place, LdsPlace::Consecutive { .. }) { self.size.max(4) } else { self.size }
    }

    /// A lane whose place is outside LDS reads nothing. Compilers use that to turn lanes off.
    pub fn to_lds(&self, wave: &Wave, around: &mut Surroundings) -> Outcome {
        for lane in lanes_of(wave.exec()) {
            let (place, mut data, size) = (self.lds_address(wave, lane), [0; 16], self.size);
            if u64::from(place) >= around.lds.size() {
                continue;
            }
            in_lane(lane, self.address.load(wave, around, lane, 0, &mut data[..size]))?;
            if let LdsPlace::Consecutive { is_signed: true, .. } = self.place {
                data = i128::from(sign_extended(little_endian(&data[..size]), 8 * size as u32)).to_le_bytes();
            }
            around.lds.write(place, &data[..self.size_in_lds()]);
        }
        Ok(())
    }

    pub fn to_memory(&self, wave: &mut Wave, around: &mut Surroundings) -> Outcome {
        lanes_of(wave.exec()).try_for_each(|lane| {
            let data = &mut [0; 16][..self.size];
            around.lds.read(self.lds_address(wave, lane), data);
            in_lane(lane, self.address.store(wave, around, lane, 0, data))
        })
    }
}
