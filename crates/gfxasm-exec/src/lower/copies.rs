//! Lowers the accesses that rearrange or convert their data, or that move it between memory and LDS.

use gfxasm_isa::Operation::*;
use gfxasm_isa::{Feature, Modifier, Role, Space, Type};

use super::Lowering;
use crate::fault::{Outcome, lacks};
use crate::memory::copy::{LaneCopy, LdsPlace};
use crate::memory::formatted::Formatted;
use crate::memory::tensor::Descriptor;
use crate::memory::transposed::{self, TransposedLoad};
use crate::step::{Step, step};
use crate::wave::operand::{Destination, Field, Origin, Rest, Source};

impl Lowering<'_> {
    pub(super) fn copy(&self) -> Outcome<Option<Step>> {
        let goes_to_lds = self.view.is_set(Modifier::Lds);
        Ok(Some(match self.view.operation() {
            Load(ty) if goes_to_lds => self.lane_copy(ty, true)?,
            LoadToLds(ty) | CopyToLds(ty) | CopyMulticastToLds(ty) => self.lane_copy(ty, true)?,
            LoadByLaneToLds => self.lane_copy(Type::B32, true)?,
            CopyFromLds(ty) => self.lane_copy(ty, false)?,
            LoadTransposed(element, whole) => self.transposed(element, whole)?,
            operation @ (TensorToLds | TensorFromLds) => self.tensor(operation == TensorToLds)?,
            LoadFormatted(..) if goes_to_lds => self.formatted_to_lds()?,
            LoadFormattedToLds(..) => self.formatted_to_lds()?,
            LoadFormatted(count, ty) => self.formatted_load(count, ty, 0)?,
            LoadFormattedHigh => self.formatted_load(1, Type::B16, 16)?,
            StoreFormatted(count, ty) => self.formatted_store(count, ty, 0)?,
            StoreFormattedHigh => self.formatted_store(1, Type::B16, 16)?,
            _ => return Ok(None),
        }))
    }

    pub(super) fn lane_copy_of(&self, ty: Type) -> Outcome<LaneCopy> {
        let place = match self.view.operand(Role::LdsAddress) {
            Some(_) => LdsPlace::Register(self.vector(Role::LdsAddress)?),
            None => {
                let mask = if self.has(Feature::Gfx950) { 0x3_fffc } else { 0xfffc };
                LdsPlace::Consecutive { mask, is_signed: ty.is_signed() }
            }
        };
        Ok(LaneCopy { address: self.address(ty.bits() / 8)?, place, size: ty.bits() as usize / 8 })
    }

    /// A launch has no clusters, so a copy for several groups is one for the wave's own.
    fn lane_copy(&self, ty: Type, loads: bool) -> Outcome<Step> {
        let copy = self.lane_copy_of(ty)?;
        Ok(step(move |wave, around| if loads { copy.to_lds(wave, around) } else { copy.to_memory(wave, around) }))
    }

    fn transposed(&self, element: Type, whole: Type) -> Outcome<Step> {
        let is_cdna = self.has(Feature::Gfx950);
        let Some(pattern) = transposed::pattern(element.bits(), is_cdna) else {
            return lacks(format_args!(
                "the order in which {} transposes elements of {} bits",
                self.processor,
                element.bits()
            ));
        };
        let load = TransposedLoad {
            address: self.address(whole.bits() / 8)?,
            pattern,
            element_bits: element.bits(),
            words: whole.bits() as usize / 32,
            loading_lanes: if is_cdna { 64 } else { 32 },
            ignores_exec: !is_cdna && self.view.space() == Some(Space::Lds),
            result: self.vector(Role::Result)?,
        };
        Ok(step(move |wave, around| load.run(wave, around)))
    }

    pub(super) fn tensor_groups(&self) -> Outcome<[Origin; 4]> {
        let mut groups = [Origin::Constant(0); 4];
        for (group, operand) in groups.iter_mut().zip(self.view.operands()) {
            *group = self.origin(&operand)?;
        }
        Ok(groups)
    }

    fn tensor(&self, loads: bool) -> Outcome<Step> {
        let groups = self.tensor_groups()?;
        Ok(step(move |wave, around| Descriptor::read(wave, groups).copy(wave, around, loads)))
    }

    fn formatted(&self, ty: Type) -> Outcome<Formatted> {
        let format = self.view.modifier(Modifier::Format).map(|code| code as u32);
        Ok(Formatted { address: self.address(1)?, descriptor: self.slot(Role::Resource)?, format, width: ty.bits() })
    }

    /// The register of each component, and its half if it has only that.
    fn components(&self, role: Role, count: u8, ty: Type, first: u32) -> Outcome<Vec<(Origin, Option<Field>)>> {
        let (register, is_packed) = (self.vector(role)?, ty == Type::B16 && !self.has(Feature::SpreadD16));
        let component = |index: u16| match is_packed {
            true => (
                Origin::Vector(register + index / 2),
                Some(Field { first: first + 16 * u32::from(index % 2), count: 16 }),
            ),
            false => (Origin::Vector(register + index), None),
        };
        Ok((0..count.into()).map(component).collect())
    }

    fn formatted_load(&self, count: u8, ty: Type, first: u32) -> Outcome<Step> {
        let (access, components) = (self.formatted(ty)?, self.components(Role::Result, count, ty, first)?);
        // The low half of a pair is written first, so it may clear the other one.
        let rest = |field: Field| if field.first == first { self.rest_of_loaded_half() } else { Rest::Kept };
        let results: Vec<_> = components
            .into_iter()
            .map(|(origin, field)| Destination {
                field: field.map(|it| (it, rest(it))),
                ..Destination::plain(origin, false)
            })
            .collect();
        Ok(step(move |wave, around| {
            access.load(wave, around, results.len(), |wave, _, lane, values| {
                results.iter().zip(values).for_each(|(result, value)| result.write(wave, lane, value));
            })
        }))
    }

    fn formatted_to_lds(&self) -> Outcome<Step> {
        let (access, copy) = (self.formatted(Type::B32)?, self.lane_copy_of(Type::B32)?);
        Ok(step(move |wave, around| {
            access.load(wave, around, 1, |wave, around, lane, [value, ..]| {
                around.lds.write(copy.lds_address(wave, lane), &(value as u32).to_le_bytes());
            })
        }))
    }

    fn formatted_store(&self, count: u8, ty: Type, first: u32) -> Outcome<Step> {
        let (access, components) = (self.formatted(ty)?, self.components(Role::Data, count, ty, first)?);
        let sources: Vec<_> =
            components.into_iter().map(|(origin, field)| Source { field, ..Source::plain(origin, false) }).collect();
        Ok(step(move |wave, around| access.store(wave, around, &sources)))
    }
}
