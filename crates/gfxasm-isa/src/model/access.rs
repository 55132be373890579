//! The registers that an instruction reads and writes, whether or not its text names them.

use crate::model::usage::{Usage, is_short, reads_result};
use crate::operand::register::Register;
use crate::operand::{Kind, Purpose, Slot, export, flag, image, source};
use crate::tables::{Form, Known, effect, traits};
use crate::{Codec, Half, HardwareBits, Instruction, Operation, RegisterFile, RegisterRange, Role, Unit, View};

/// The codes of inline constants, and others that stand for no register.
const NO_REGISTERS: core::ops::RangeInclusive<u16> = 128..=248;

/// What is done to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// It is read.
    Read,
    /// It is overwritten: a vector register in the lanes that `exec` enables.
    Write,
    /// It is written, but some of its old value can remain, as after `v_writelane` or `s_cmov`.
    Merge,
}

/// One use of a range of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The registers. [`Codec::with_vgpr_msb`] gives gfx1250's their full numbers.
    pub registers: RegisterRange,
    /// What is done to them.
    pub action: Action,
    /// The half, where the other one is left alone.
    pub half: Option<Half>,
    /// The operand's position in the text, from 0, and on through a dual instruction. `None` if it is implicit.
    pub operand: Option<u8>,
}

impl Instruction {
    /// The name of the field that holds an operand, such as `src0` or `vdata`. `None` where no field does.
    pub fn operand_field(&self, operand: u8) -> Option<&'static str> {
        let slot = self.forms().flat_map(|form| form.layout().operands()).nth(operand.into())?;
        slot.field.exists().then(|| slot.keyword.as_str())
    }

    /// The part that an operand plays, by its position as an [`Access`] gives it.
    #[inline(always)]
    pub fn operand_role(&self, operand: u8) -> Option<Role> {
        let (own, operand) = (self.layout().operands(), usize::from(operand));
        match own.get(operand).or_else(|| Form::at(self.second?).layout().operands().get(operand - own.len()))?.purpose
        {
            Purpose::Operand(role) => Some(role),
            Purpose::Modifier(_) => None,
        }
    }

    /// Whether it picks registers by an index at run time, or turns that on, so that its accesses are not the truth.
    #[inline]
    pub fn indexes_registers(&self) -> bool {
        let effects = self.form().effects();
        (effects.reads | effects.writes) & effect::INDEXED != 0
    }
}

impl Codec {
    /// Calls `visit` for each range of general registers that the operands name. Before gfx10, the bits of an image
    /// instruction do not say how long its address is, so that range is the shortest possible.
    pub fn registers(&self, instruction: &Instruction, visit: &mut dyn FnMut(RegisterRange)) {
        let mut found = |register: Register| register.general(self).into_iter().for_each(&mut *visit);
        for slot in instruction.forms().flat_map(|form| form.layout().operands()) {
            match slot.kind {
                Kind::Source => found(source::read(self, instruction, slot)),
                Kind::ImageAddress => image::address(self, instruction, slot).for_each(&mut found),
                Kind::ExportSource => export::source(instruction, slot).into_iter().for_each(&mut found),
                _ => {}
            }
        }
    }

    /// Calls `visit` for each read and write: those of the operands in their order, then the implicit ones. All reads
    /// take place before any write. The image address of [`Codec::registers`] has the same limit here. Use a
    /// strict codec: LLVM's dialects do not always see halves.
    ///
    /// ```
    /// use gfxasm_isa::{Action, Codec};
    ///
    /// let codec = Codec::strict("gfx942".parse()?);
    /// let instruction = codec.decode(&[0x6a, 0x20, 0x86, 0xbe])?; // s_and_saveexec_b64 s[6:7], vcc
    /// let mut written = Vec::new();
    /// codec.accesses(&instruction, &mut |access| {
    ///     if access.action == Action::Write {
    ///         written.push(access.registers.to_string());
    ///     }
    /// });
    /// assert_eq!(written, ["s[6:7]", "exec", "scc"]);
    /// # Ok::<(), Box<dyn core::error::Error>>(())
    /// ```
    pub fn accesses(&self, instruction: &Instruction, visit: &mut dyn FnMut(Access)) {
        self.each_access(instruction, visit);
    }

    /// As [`Codec::accesses`], compiled together with `visit`, for a loop over much code.
    #[doc(hidden)]
    #[inline]
    pub fn each_access(&self, instruction: &Instruction, visit: impl FnMut(Access)) {
        let mut walk = Walk { codec: self, instruction, form: instruction.form(), operand: 0, visit };
        let (mut reads, mut writes) = (0, 0);
        for view in self.view(instruction).halves() {
            let (form, names_vcc) = (view.form, walk.operands(view));
            let implied = |of, effect| if form.layout().has(of) { effect } else { 0 };
            reads |= form.effects().reads | implied(traits::READS_M0, effect::M0);
            reads |= if names_vcc { 0 } else { implied(traits::READS_VCC, effect::VCC) };
            writes |= form.effects().writes;
        }
        reads |= if instruction.field(Known::Gds) != 0 { effect::M0 } else { 0 };
        // This message has no payload.
        if reads & effect::M0 != 0 && self.view(instruction).message().is_some_and(|it| it.frees_registers) {
            reads &= !effect::M0;
        }
        walk.implicit(reads, Action::Read);
        walk.implicit(writes, Action::Write);
    }
}

struct Walk<'a, V> {
    codec: &'a Codec,
    instruction: &'a Instruction,
    form: &'static Form,
    operand: u8,
    visit: V,
}

impl<V: FnMut(Access)> Walk<'_, V> {
    /// Returns whether one of them is `vcc` as a source.
    #[inline(always)]
    fn operands(&mut self, view: View) -> bool {
        let mut names_vcc = false;
        self.form = view.form;
        for slot in view.form.layout().operands() {
            if !self.plain_operand(view, slot) {
                self.any_operand(slot);
                names_vcc |= slot.kind == Kind::Vcc && !slot.has(flag::WRITE);
            }
            self.operand += 1;
        }
        names_vcc
    }

    /// The short way, for constants and plain registers. Returns whether the operand was one.
    #[inline(always)]
    fn plain_operand(&mut self, view: View, slot: &Slot) -> bool {
        let Some(code) = source::simple_code(&self.instruction.words, slot) else { return false };
        let Some(registers) = view.plain_registers(slot, code).filter(|_| !slot.plays(Role::Data)) else {
            return NO_REGISTERS.contains(&code);
        };
        let action = if slot.has(flag::WRITE) { Action::Write } else { Action::Read };
        let access = Access { registers, action, half: None, operand: Some(self.operand) };
        if slot.has(flag::WRITE) & reads_result(view.form, slot) {
            (self.visit)(Access { action: Action::Read, ..access });
        }
        (self.visit)(access);
        true
    }

    #[inline(never)]
    fn any_operand(&mut self, slot: &Slot) {
        match slot.kind {
            Kind::Source => self.register_operand(slot),
            Kind::Vcc => {
                let action = if slot.has(flag::WRITE) { Action::Write } else { Action::Read };
                let registers = RegisterRange::new(RegisterFile::Vcc, 0, self.codec.mask_registers());
                (self.visit)(Access { registers, action, half: None, operand: Some(self.operand) });
            }
            Kind::ImageAddress => {
                for part in image::address(self.codec, self.instruction, slot) {
                    self.report(slot, part, Action::Read, None);
                }
            }
            Kind::ExportSource => {
                if let Some(register) = export::source(self.instruction, slot) {
                    self.report(slot, register, Action::Read, None);
                }
            }
            _ => {}
        }
    }

    fn register_operand(&mut self, slot: &Slot) {
        let register = source::read(self.codec, self.instruction, slot);
        let usage = Usage::of(self.codec, self.instruction, self.form, slot, register);
        if usage.is_read {
            let is_whole_result = slot.has(flag::WRITE) && usage.half.is_none() && is_short(slot);
            let half = if is_whole_result { Some(Half::Low) } else { usage.half.or_else(|| self.stored_half(slot)) };
            self.report(slot, register, Action::Read, half);
        }
        if let Some((action, count)) = usage.write {
            self.report(slot, Register { count, ..register }, action, usage.half);
        }
    }

    /// The half that holds the data of a store of 8 or 16 bits.
    #[inline]
    fn stored_half(&self, slot: &Slot) -> Option<Half> {
        match slot.plays(Role::Data).then(|| self.form.meaning().operation)? {
            Operation::StoreHigh(_) | Operation::StoreFormattedHigh => Some(Half::High),
            Operation::Store(ty) | Operation::StoreFormatted(1, ty) if ty.bits() <= 16 => Some(Half::Low),
            _ => None,
        }
    }

    #[inline(always)]
    fn report(&mut self, slot: &Slot, register: Register, action: Action, half: Option<Half>) {
        let operand = Some(self.operand);
        if !register.is_vector() {
            let visit = |registers| (self.visit)(Access { registers, action, half: None, operand });
            return register.scalar_ranges(self.codec, visit);
        }
        if let Some(mut registers) = register.general(self.codec) {
            if self.codec.vgpr_msb != 0 {
                registers.first += 256 * source::high_bits(self.codec, slot);
            }
            (self.visit)(Access { registers, action, half, operand });
        }
    }

    #[inline(always)]
    fn implicit(&mut self, mut effects: u16, action: Action) {
        if effects & effect::HWREG != 0
            && self.codec.view(self.instruction).hardware_bits().is_some_and(|bits| bits.id == HardwareBits::MODE)
        {
            effects |= effect::MODE;
        }
        effects &= effect::EXEC | effect::VCC | effect::SCC | effect::M0 | effect::MODE | effect::FLAT_SCRATCH;
        while effects != 0 {
            let lowest = effects & effects.wrapping_neg();
            let (file, count) = match lowest {
                effect::EXEC => (RegisterFile::Exec, self.exec_registers()),
                effect::VCC => (RegisterFile::Vcc, self.codec.mask_registers()),
                effect::SCC => (RegisterFile::Scc, 1),
                effect::M0 => (RegisterFile::M0, 1),
                effect::MODE => (RegisterFile::Mode, 1),
                _ => (RegisterFile::FlatScratch, 2),
            };
            let action = if lowest == effect::MODE && action == Action::Write { Action::Merge } else { action };
            (self.visit)(Access { registers: RegisterRange::new(file, 0, count), action, half: None, operand: None });
            effects ^= lowest;
        }
    }

    /// `s_and_saveexec_b32` and its kin work on as much of `exec` as their result holds.
    #[inline(always)]
    fn exec_registers(&self) -> u16 {
        match self.form.layout().operands().first() {
            Some(result) if self.form.effects().unit == Unit::Scalar => result.registers[0].into(),
            _ => self.codec.mask_registers(),
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::Walk;
    use crate::model::samples::for_each_varied;

    #[test]
    fn the_short_way_agrees_with_the_long_one() {
        for_each_varied(|codec, instruction| {
            let (mut short, mut long) = (Vec::new(), Vec::new());
            for view in codec.view(instruction).halves() {
                let form = view.form;
                Walk { codec, instruction, form, operand: 0, visit: |access| short.push(access) }.operands(view);
                for (operand, slot) in (0..).zip(form.layout().operands()) {
                    Walk { codec, instruction, form, operand, visit: |access| long.push(access) }.any_operand(slot);
                }
            }
            assert_eq!(short, long, "{instruction:x?}");
        });
    }
}
