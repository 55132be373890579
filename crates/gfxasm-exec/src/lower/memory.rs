//! Lowers loads, stores and atomics.

use gfxasm_isa::Operation::*;
use gfxasm_isa::{Feature, Half, Modifier, Place, Role, Setting, Space as Named, Type, Unit};

use super::Lowering;
use super::arithmetic::half_field;
use crate::fault::{Outcome, in_lane, lacks};
use crate::memory::access::{self, Piece, Target, Transfer};
use crate::memory::address::{Address, LanePart, Space};
use crate::memory::little_endian;
use crate::memory::scalar::{Base, ScalarAccess};
use crate::quick;
use crate::semantics::atomic::{self, Update};
use crate::semantics::{Float, Format, Rounding, sign_extended};
use crate::step::{Step, step};
use crate::wave::operand::{Destination, Origin, Rest};
use crate::wave::{lanes_of, slot};

fn size_of(ty: Type) -> u32 {
    ty.bits() / 8
}

impl Lowering<'_> {
    pub(super) fn memory(&self, steps: &mut Vec<Step>) -> Outcome {
        let single = match self.view.space() {
            Some(Named::Gds) => return lacks("the global data share"),
            Some(Named::Image) => return lacks("images"),
            _ if self.view.is_set(Modifier::Tfe) => return lacks("the status word of tfe"),
            _ if Unit::of(self.instruction) == Unit::ScalarMemory => Some(self.scalar_memory()?),
            _ => self.copy()?,
        };
        if single.is_none()
            && let Some((transfer, stores)) = self.transfer()?
        {
            steps.extend(self.moving(transfer, stores));
        } else {
            steps.push(single.map_or_else(|| self.updating(), Ok)?);
        }
        Ok(())
    }

    fn updating(&self) -> Outcome<Step> {
        match self.view.operation() {
            Atomic(kind, ty) => self.atomic(kind, ty, None),
            SwapPair(ty, stride) => self.atomic(gfxasm_isa::Atomic::Swap, ty, Some(self.pair_offsets(ty, stride))),
            AtomicFromLds(kind, ty) => self.atomic_from_lds(kind, ty),
            BarrierArrive | BarrierArriveAsync => self.barrier_arrival(),
            operation @ (Append | Consume) => self.counter(operation == Append),
            _ => self.lacks_operation(),
        }
    }

    /// What a plain load or store moves, and whether it is a store.
    pub(super) fn transfer(&self) -> Outcome<Option<(Transfer, bool)>> {
        let (result, data) = (|| self.vector(Role::Result), || self.vector(Role::Data));
        let block = |register: u16| {
            let piece = |word| Piece { switch: Some(word), ..Piece::whole(4 * word, 4, register + word as u16) };
            (0..32).map(piece).collect()
        };
        let loaded =
            |ty: Type| Outcome::Ok(Piece { is_signed: ty.is_signed(), ..Piece::whole(0, size_of(ty), result()?) });
        let stored = |ty: Type| Outcome::Ok(Piece::whole(0, size_of(ty), data()?));
        let pair = |ty, stride, registers: [u16; 2]| {
            let pieces = self.pair_offsets(ty, stride).into_iter().zip(registers);
            pieces.map(|(further, register)| Piece::whole(further, size_of(ty), register)).collect()
        };
        let (size, pieces, stores) = match self.view.operation() {
            Load(ty) | LoadMonitored(ty) | LoadMulticast(ty) => (size_of(ty), vec![loaded(ty)?], false),
            LoadHalf(ty, half) => {
                let half = Some((half_field(half), self.rest_of_loaded_half()));
                (size_of(ty), vec![Piece { half, ..loaded(ty)? }], false)
            }
            LoadPair(ty, stride) => {
                (size_of(ty), pair(ty, stride, [result()?, result()? + size_of(ty) as u16 / 4]), false)
            }
            LoadByLane => (4, vec![loaded(Type::B32)?], false),
            LoadBlock => (128, block(result()?), false),
            Store(ty) => (size_of(ty), vec![stored(ty)?], true),
            StoreHigh(ty) => {
                let half = Some((half_field(Half::High), Rest::Kept));
                (size_of(ty), vec![Piece { half, ..stored(ty)? }], true)
            }
            StorePair(ty, stride) => (size_of(ty), pair(ty, stride, [data()?, self.vector(Role::SecondData)?]), true),
            StoreByLane => (4, vec![stored(Type::B32)?], true),
            StoreBlock => (128, block(data()?), true),
            _ => return Ok(None),
        };
        Ok(Some((Transfer { address: self.address(size)?, pieces }, stores)))
    }

    /// With ECC on its registers, CDNA cannot write half of one.
    pub(super) fn rest_of_loaded_half(&self) -> Rest {
        let has_ecc = self.has(Feature::Sramecc) && self.machine.codec.target().sramecc() != Setting::Off;
        if has_ecc && !self.has(Feature::Gfx10) { Rest::Zeroed } else { Rest::Kept }
    }

    pub(super) fn pair_offsets(&self, ty: Type, stride: u8) -> [u32; 2] {
        [Modifier::Offset0, Modifier::Offset1]
            .map(|offset| self.modifier(offset) as u32 * u32::from(stride) * size_of(ty))
    }

    /// Whether the instruction asks to see other threads' accesses, as an atomic load or store does.
    fn is_coherent(&self) -> bool {
        [Modifier::Glc, Modifier::Sc0, Modifier::Sc1, Modifier::Scc, Modifier::Scope]
            .into_iter()
            .any(|it| self.view.is_set(it))
    }

    fn moving(&self, transfer: Transfer, stores: bool) -> Vec<Step> {
        let (is_coherent, rows) = (self.is_coherent(), self.rows());
        let quick = match self.machine.host {
            Some(host) => quick::memory::lower(host, quick::memory::Access { transfer, stores, is_coherent, rows }),
            None => Err(transfer),
        };
        let general = if stores { Transfer::store } else { Transfer::load };
        quick.unwrap_or_else(|transfer| vec![step(move |wave, around| general(&transfer, wave, around, wave.exec()))])
    }

    /// `size` is what `scale_offset` multiplies by.
    pub(super) fn address(&self, size: u32) -> Outcome<Address> {
        let lane = self.view.operand(Role::Address).filter(|operand| operand.place != Place::Off);
        let register = lane.map(|_| self.vector(Role::Address)).transpose()?;
        let scale = if self.view.is_set(Modifier::ScaleOffset) { size } else { 1 };
        let narrow = |register, is_signed| LanePart::Narrow { register, is_signed, scale };
        let is_by_lane = matches!(self.view.operation(), LoadByLane | StoreByLane | LoadByLaneToLds);
        let mut lane_part = match register {
            Some(register) if lane.is_some_and(|lane| lane.ty == Type::U64) => LanePart::Wide(register),
            Some(register) => narrow(register, self.has(Feature::Gfx1250)),
            None if is_by_lane => LanePart::Number(4),
            None => LanePart::None,
        };
        let (space, scalar, scalar_bits) = match self.view.space() {
            Some(Named::Global) => (Space::Global, self.uniform(Role::Base)?, 64),
            Some(Named::Flat) => (Space::Flat, self.uniform(Role::Base)?, 64),
            Some(Named::Scratch) => (Space::Scratch, self.uniform(Role::Base)?, 32),
            Some(Named::Lds) => {
                let is_limited = !self.has(Feature::Gfx9) && register.is_some();
                (
                    Space::Lds { is_limited },
                    if register.is_none() { Origin::Scalar(slot::M0) } else { Origin::Constant(0) },
                    16,
                )
            }
            Some(Named::Buffer) => {
                let [has_index, has_offset, is_wide] =
                    [Modifier::Idxen, Modifier::Offen, Modifier::Addr64].map(|it| self.view.is_set(it));
                if !is_wide {
                    let offset = register.filter(|_| has_offset).map(|register| register + u16::from(has_index));
                    lane_part = offset.map_or(LanePart::None, |register| narrow(register, false));
                }
                let index = register.filter(|_| has_index && !is_wide);
                (Space::Buffer { descriptor: self.slot(Role::Resource)?, index }, self.uniform(Role::ScalarOffset)?, 32)
            }
            _ => return self.lacks_operation(),
        };
        Ok(Address {
            space,
            scalar,
            scalar_bits,
            lane_part,
            offset: self.modifier(Modifier::Offset),
            processor: self.processor,
        })
    }

    /// A float atomic always rounds to nearest. LDS flushes as MODE says, but never a sum of `f64`.
    fn update(&self, kind: gfxasm_isa::Atomic, ty: Type, is_in_lds: bool) -> Outcome<Update> {
        let is_sum = kind == gfxasm_isa::Atomic::Add;
        let float = match self.mode.float(ty) {
            Some(float) if is_in_lds && !(is_sum && ty == Type::F64) => {
                Some(Float { rounding: Rounding::Nearest, saturates: false, quiets: true, ..float })
            }
            // Only the first two CDNAs flush, and only a sum of `f32`.
            _ => Format::of(ty).map(|format| {
                format
                    .plain()
                    .flushing(is_sum && ty == Type::F32 && self.has(Feature::Mai) && !self.has(Feature::Gfx940))
            }),
        };
        atomic::update(kind, ty, float).map_or_else(|| self.lacks_operation(), Ok)
    }

    fn atomic(&self, kind: gfxasm_isa::Atomic, ty: Type, pair: Option<[u32; 2]>) -> Outcome<Step> {
        let (size, data) = (size_of(ty), self.operand(Role::Data)?);
        let (first, words) = (self.origin(&data)?, size as u16 / 4);
        let second = match self.view.operand(Role::SecondData) {
            Some(second) => self.origin(&second)?,
            None if data.place.registers().is_some_and(|range| range.count > words) => first.word(words),
            None => first,
        };
        let result =
            self.view.operand(Role::Result).or(data.write.map(|_| data)).map(|it| self.origin(&it)).transpose()?;
        let target = |further, data, word| Target {
            further,
            data,
            result: result.map(|it| Destination::plain(it.word(word), size == 8)),
        };
        let atomic = access::Atomic {
            address: self.address(size)?,
            size,
            targets: match pair {
                Some([low, high]) => vec![target(low, [first; 2], 0), target(high, [second; 2], words)],
                None => vec![target(0, [first, second], 0)],
            },
            in_memory: self.update(kind, ty, false)?,
            in_lds: self.update(kind, ty, true)?,
        };
        Ok(step(move |wave, around| atomic.run(wave, around)))
    }

    fn barrier_arrival(&self) -> Outcome<Step> {
        let named = |role| self.view.operand(role).map(|it| self.origin(&it)).transpose();
        let (arrivals, result) = (named(Role::Data)?.unwrap_or(Origin::Constant(1)), named(Role::Result)?);
        let target = Target { further: 0, data: [arrivals; 2], result: result.map(|it| Destination::plain(it, true)) };
        let update = || -> Update { Box::new(|old, arrivals, _| atomic::arrival(old, arrivals)) };
        let (address, targets) = (self.address(8)?, vec![target]);
        let atomic = access::Atomic { address, size: 8, targets, in_memory: update(), in_lds: update() };
        Ok(step(move |wave, around| atomic.run(wave, around)))
    }

    /// The data lies a signed count of words after the value. The offset has that count, or with its top bit set, the
    /// top 15 bits of the address have.
    fn atomic_from_lds(&self, kind: gfxasm_isa::Atomic, ty: Type) -> Outcome<Step> {
        let (update, size) = (self.update(kind, ty, true)?, size_of(ty));
        let (address, register, offset) =
            (self.address(size)?, self.vector(Role::Address)?, self.modifier(Modifier::Offset) as u32);
        Ok(step(move |wave, around| {
            lanes_of(wave.exec()).try_for_each(|lane| {
                let bits = wave.lane(register, lane);
                let (own, count) = if offset >> 15 == 0 { (bits, offset) } else { (bits & 0x1_ffff, bits >> 17) };
                let at = |offset| Address { lane_part: LanePart::None, offset, ..address };
                let data = &mut [0; 8][..size as usize];
                at(i64::from(own) + 4 * sign_extended(count.into(), 15)).load(wave, around, lane, 0, data)?;
                let spot = at(own.into()).locate(wave, around, lane, 0, size)?;
                spot.update(wave, around, size, |old| update(old, little_endian(data), 0)).map(drop)
            })
        }))
    }

    fn counter(&self, goes_up: bool) -> Outcome<Step> {
        let (address, result) = (self.address(4)?, self.vector(Role::Result)?);
        Ok(step(move |wave, around| {
            let (exec, spot) = (wave.exec(), address.locate(wave, around, 0, 0, 4)?);
            let change = i64::from(exec.count_ones()) * if goes_up { 1 } else { -1 };
            let old = in_lane(0, spot.update(wave, around, 4, |old| old.wrapping_add_signed(change) & 0xffff_ffff))?;
            lanes_of(exec).for_each(|lane| wave.set_lane(result, lane, old as u32));
            Ok(())
        }))
    }

    pub(super) fn scalar_access(&self) -> Outcome<ScalarAccess> {
        let operation = self.view.operation();
        let (Load(ty) | Store(ty) | Atomic(_, ty)) = operation else { return self.lacks_operation() };
        let role = if matches!(operation, Load(_)) { Role::Result } else { Role::Data };
        // Before gfx8, an offset in the instruction counts words.
        let stated = self.view.value(Role::Offset).map_or(self.modifier(Modifier::Offset), |offset| offset as i64);
        let (base, scale) = match self.view.space() {
            Some(Named::Buffer) => (Base::Buffer(self.slot(Role::Resource)?, self.processor), 1),
            Some(Named::Scratch) => (Base::Scratch(self.uniform(Role::Base)?), 64),
            _ if self.view.is_set(Modifier::ScaleOffset) => (Base::Address(self.uniform(Role::Base)?), size_of(ty)),
            _ => (Base::Address(self.uniform(Role::Base)?), 1),
        };
        Ok(ScalarAccess {
            base,
            register: self.uniform(Role::ScalarOffset)?,
            scale: scale.into(),
            offset: if self.has(Feature::Gfx8) { stated } else { 4 * stated },
            size: size_of(ty),
            slot: self.slot(role)?,
        })
    }

    fn scalar_memory(&self) -> Outcome<Step> {
        let access = self.scalar_access()?;
        Ok(match self.view.operation() {
            Atomic(kind, ty) => {
                let (update, returns) = (self.update(kind, ty, false)?, self.operand(Role::Data)?.write.is_some());
                step(move |wave, around| access.update(wave, around, &update, returns))
            }
            Load(ty) => step(move |wave, around| access.load(wave, around, ty.is_signed())),
            _ => step(move |wave, around| access.store(wave, around)),
        })
    }
}
