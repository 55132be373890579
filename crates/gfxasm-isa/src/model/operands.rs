//! Reads the operands of the typed view: plain registers by a short way, and anything by a general one.

use super::usage::{self, Usage};
use super::{Action, Place, RegisterFile, RegisterRange, Role, Type, TypedOperand, View, place};
use crate::operand::register::{FIRST_VECTOR, Register};
use crate::operand::source::{self, ABS, NEG, SEXT};
use crate::operand::{Kind, Purpose, Slot, Stored, export, flag, image, immediate};
use crate::tables::{Form, Known};
use crate::{Codec, Instruction};

impl View<'_> {
    #[inline(always)]
    pub(super) fn read(&self, position: u8, slot: &Slot) -> Option<TypedOperand> {
        self.read_plain(position, slot).or_else(|| read_any(self.codec, self.instruction, self.form, position, slot))
    }

    /// Most operands of real code are whole, numbered registers with nothing around them. Their kinds cannot be
    /// predicted, so the tests are joined without branches.
    #[inline(always)]
    pub(super) fn plain_registers(&self, slot: &Slot, code: u16) -> Option<RegisterRange> {
        let register = Register::new(code, slot.registers[self.codec.target().wave() as usize]);
        let is_whole = self.is_plain & !slot.has(flag::MIXED) & !usage::is_short(slot);
        let is_vector = register.is_vector();
        if !(is_whole & (is_vector & slot.has(flag::VGPR) | register.is_low_scalar())) {
            return None;
        }
        let file = if is_vector { RegisterFile::Vector } else { RegisterFile::Scalar };
        let first = code % FIRST_VECTOR + 256 * source::high_bits(self.codec, slot) * u16::from(is_vector);
        Some(RegisterRange::new(file, first, register.count.into()))
    }

    #[inline(always)]
    fn read_plain(&self, position: u8, slot: &Slot) -> Option<TypedOperand> {
        let (Purpose::Operand(role), code) = (slot.purpose, source::simple_code(&self.instruction.words, slot)?) else {
            return None;
        };
        let registers = self.plain_registers(slot, code)?;
        Some(TypedOperand {
            position,
            role,
            ty: slot.typing.with(self.form.meaning()),
            place: Place::Registers(registers),
            half: None,
            neg: false,
            abs: false,
            sext: false,
            is_read: !slot.has(flag::WRITE) | usage::reads_result(self.form, slot),
            write: slot.has(flag::WRITE).then_some(Action::Write),
        })
    }
}

#[inline(never)]
fn read_any(codec: &Codec, instruction: &Instruction, form: &Form, position: u8, slot: &Slot) -> Option<TypedOperand> {
    let words = &instruction.words;
    let Purpose::Operand(role) = slot.purpose else { return None };
    let is_long_address = role == Role::Address && instruction.field(Known::Addr64) != 0;
    let mut operand = TypedOperand {
        position,
        role,
        ty: if is_long_address { Type::U64 } else { slot.typing.with(form.meaning()) },
        place: Place::Off,
        half: None,
        neg: false,
        abs: false,
        sext: false,
        is_read: !slot.has(flag::WRITE),
        write: slot.has(flag::WRITE).then_some(Action::Write),
    };
    let vector = |register| place::of_vector(codec, slot, register);
    operand.place = match slot.kind {
        Kind::Source => {
            let register = source::read(codec, instruction, slot);
            let usage = Usage::of(codec, instruction, form, slot, register);
            (operand.is_read, operand.write) = (usage.is_read, usage.write.map(|(action, _)| action));
            operand.half = usage.half;
            [operand.neg, operand.abs, operand.sext] = [NEG, ABS, SEXT].map(|bit| words.get(slot.bit(bit)) != 0);
            if slot.has(flag::MIXED) && usage.half.is_none() {
                operand.ty = Type::F32;
            }
            match register.is_vector() {
                true => vector(register),
                false => place::of_scalar(codec, instruction, slot, operand.ty, register),
            }
        }
        Kind::Vcc => Place::Registers(RegisterRange::new(RegisterFile::Vcc, 0, codec.mask_registers())),
        Kind::Constant => place::literal(instruction, slot, operand.ty, slot.ty == Stored::F64),
        Kind::Keyword => Place::Off,
        Kind::ImageAddress => {
            let mut parts = image::address(codec, instruction, slot);
            parts.next().filter(|_| parts.next().is_none()).map_or(Place::Scattered, vector)
        }
        Kind::ExportSource => export::source(instruction, slot).map_or(Place::Off, vector),
        _ if slot.kind == Kind::Branch || slot.has(flag::EXTENDED) => Place::Number((slot.read(words) as i16).into()),
        _ => Place::Number(immediate::stored_value(slot, slot.read(words))),
    };
    Some(operand)
}

pub(super) struct Operands<'a> {
    view: View<'a>,
    position: u8,
    slots: core::slice::Iter<'static, Slot>,
}

impl Operands<'_> {
    #[inline(always)]
    pub fn of(view: View) -> Operands {
        Operands { view, position: view.first, slots: view.form.layout().operands().iter() }
    }
}

impl Iterator for Operands<'_> {
    type Item = TypedOperand;

    #[inline(always)]
    fn next(&mut self) -> Option<TypedOperand> {
        let slot = self.slots.next()?;
        self.position += 1;
        self.view.read(self.position - 1, slot)
    }

    /// Where the two ways to read an operand meet, it is copied through memory. Here they need not meet.
    #[inline(always)]
    fn fold<T, F: FnMut(T, TypedOperand) -> T>(self, mut all: T, mut add: F) -> T {
        let View { codec, instruction, form, .. } = self.view;
        for (position, slot) in (self.position..).zip(self.slots) {
            if let Some(operand) = self.view.read_plain(position, slot) {
                all = add(all, operand);
            } else if let Some(operand) = read_any(codec, instruction, form, position, slot) {
                all = add(all, operand);
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use crate::model::samples::for_each_varied;

    #[test]
    fn the_short_way_agrees_with_the_long_one() {
        for_each_varied(|codec, instruction| {
            for view in codec.view(instruction).halves() {
                for slot in view.form.layout().operands() {
                    let long = super::read_any(codec, instruction, view.form, 0, slot);
                    assert_eq!(view.read(0, slot), long, "{instruction:x?}");
                }
            }
        });
    }
}
