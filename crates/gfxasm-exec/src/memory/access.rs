//! The general way to run a vector memory instruction: one lane at a time, from the lowest up.

use super::address::Address;
use super::allocation::little_endian;
use super::device::Purpose;
use super::spot::Spot;
use crate::fault::{Outcome, in_lane};
use crate::semantics::atomic::Update;
use crate::semantics::sign_extended;
use crate::step::Surroundings;
use crate::wave::operand::{Destination, Field, Origin, Rest};
use crate::wave::{Wave, lanes_of, slot};

/// Bytes that go between memory and consecutive registers.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    /// From the instruction's address.
    pub further: u32,
    /// 1 to 16 bytes.
    pub size: u32,
    pub register: u16,
    /// Whether a byte or a short that is loaded is extended by its sign.
    pub is_signed: bool,
    /// The half that is stored, or that is loaded into.
    pub half: Option<(Field, Rest)>,
    /// The bit of M0 that must be set, if there is one.
    pub switch: Option<u32>,
}

impl Piece {
    pub fn whole(further: u32, size: u32, register: u16) -> Piece {
        Piece { further, size, register, is_signed: false, half: None, switch: None }
    }

    pub fn is_on(&self, wave: &Wave) -> bool {
        self.switch.is_none_or(|bit| wave.scalar(slot::M0) >> bit & 1 != 0)
    }

    fn put(&self, wave: &mut Wave, lane: usize, data: &[u8]) {
        for (register, bytes) in (self.register..).zip(data.chunks(4)) {
            let bits = little_endian(bytes);
            let value = if self.is_signed { sign_extended(bits, 8 * bytes.len() as u32) as u64 } else { bits };
            Destination { field: self.half, ..Destination::plain(Origin::Vector(register), false) }
                .write(wave, lane, value);
        }
    }

    fn get(&self, wave: &Wave, lane: usize, data: &mut [u8]) {
        for (register, bytes) in (self.register..).zip(data.chunks_mut(4)) {
            let word = wave.lane(register, lane) >> self.half.map_or(0, |(field, _)| field.first);
            bytes.copy_from_slice(&word.to_le_bytes()[..bytes.len()]);
        }
    }
}

/// One instruction's loads or stores.
pub(crate) struct Transfer {
    pub address: Address,
    /// At most 32 words in all.
    pub pieces: Vec<Piece>,
}

impl Transfer {
    /// A lane's address is read before any of its registers is written.
    pub fn load(&self, wave: &mut Wave, around: &mut Surroundings, lanes: u64) -> Outcome {
        for lane in lanes_of(lanes) {
            let (mut data, mut at) = ([0; 128], 0);
            for piece in &self.pieces {
                if piece.is_on(wave) {
                    let bytes = &mut data[at..][..piece.size as usize];
                    in_lane(lane, self.address.load(wave, around, lane, piece.further, bytes))?;
                }
                at += piece.size as usize;
            }
            at = 0;
            for piece in &self.pieces {
                if piece.is_on(wave) {
                    piece.put(wave, lane, &data[at..][..piece.size as usize]);
                }
                at += piece.size as usize;
            }
        }
        Ok(())
    }

    pub fn store(&self, wave: &mut Wave, around: &mut Surroundings, lanes: u64) -> Outcome {
        for piece in &self.pieces {
            for lane in lanes_of(if piece.is_on(wave) { lanes } else { 0 }) {
                let data = &mut [0; 16][..piece.size as usize];
                piece.get(wave, lane, data);
                in_lane(lane, self.address.store(wave, around, lane, piece.further, data))?;
            }
        }
        Ok(())
    }
}

impl Address {
    /// The parts of one lane's access that lie together. It stays whole where it can, so that no thread sees half of
    /// an aligned store of 8 bytes.
    fn part_size(&self, wave: &Wave, around: &Surroundings, lane: usize, further: u32, size: u32) -> Outcome<usize> {
        if size <= 4 || !self.splits_words() {
            return Ok(size as usize);
        }
        let ends =
            (self.locate(wave, around, lane, further, size)?, self.locate(wave, around, lane, further + size - 4, 4)?);
        Ok(match ends {
            (Spot::Global(first), Spot::Global(last)) if last.wrapping_sub(first) == u64::from(size - 4) => {
                size as usize
            }
            _ => 4,
        })
    }

    pub fn load(&self, wave: &Wave, around: &Surroundings, lane: usize, further: u32, data: &mut [u8]) -> Outcome {
        let size = self.part_size(wave, around, lane, further, data.len() as u32)?;
        (further..).step_by(size).zip(data.chunks_mut(size)).try_for_each(|(further, part)| {
            self.locate(wave, around, lane, further, size as u32)?.load(wave, around, Purpose::Load, part)
        })
    }

    pub fn store(&self, wave: &mut Wave, around: &mut Surroundings, lane: usize, further: u32, data: &[u8]) -> Outcome {
        let size = self.part_size(wave, around, lane, further, data.len() as u32)?;
        (further..).step_by(size).zip(data.chunks(size)).try_for_each(|(further, part)| {
            self.locate(wave, around, lane, further, size as u32)?.store(wave, around, part)
        })
    }
}

/// One value that an atomic instruction changes in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub further: u32,
    pub data: [Origin; 2],
    pub result: Option<Destination>,
}

pub(crate) struct Atomic {
    pub address: Address,
    pub size: u32,
    /// One, or the two of an exchange of a pair.
    pub targets: Vec<Target>,
    /// Memory and LDS differ in how they treat denormals.
    pub in_memory: Update,
    pub in_lds: Update,
}

impl Atomic {
    pub fn run(&self, wave: &mut Wave, around: &mut Surroundings) -> Outcome {
        for lane in lanes_of(wave.exec()) {
            let mut olds = [0; 2];
            for (target, old) in self.targets.iter().zip(&mut olds) {
                let [a, b] = target.data.map(|origin| origin.read(wave, lane, self.size == 8));
                let spot = in_lane(lane, self.address.locate(wave, around, lane, target.further, self.size))?;
                let update = if matches!(spot, Spot::Lds(_)) { &self.in_lds } else { &self.in_memory };
                *old = in_lane(lane, spot.update(wave, around, self.size, |old| update(old, a, b)))?;
            }
            for (target, old) in self.targets.iter().zip(olds) {
                target.result.inspect(|result| result.write(wave, lane, old));
            }
        }
        Ok(())
    }
}
