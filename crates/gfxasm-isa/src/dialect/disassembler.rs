//! What LLVM's disassembler refuses, and what it complains of.

use crate::operand::register::Register;
use crate::operand::{Kind, Slot, constant, flag, modifier, source};
use crate::tables::{Layout, traits};
use crate::{Codec, Feature, Instruction, Wave};
use alloc::{format, string::String};

impl Codec {
    pub(crate) fn llvm_reads(&self, instruction: &Instruction) -> bool {
        let (form, layout) = (instruction.form(), instruction.layout());
        if layout.has(traits::DUAL_X | traits::SPARSE) {
            return self.llvm_reads_rare_form(instruction);
        }
        let stray = (instruction.words ^ form.base()) & layout.llvm_checks;
        stray.is_zero() && self.llvm_has(layout) && self.llvm_reads_operands(instruction, layout)
    }

    fn llvm_reads_rare_form(&self, instruction: &Instruction) -> bool {
        let (form, layout) = (instruction.form(), instruction.layout());
        let stray = (instruction.words ^ form.base()) & layout.llvm_checks & instruction.unused();
        let has_wave = instruction.second.is_none() || self.target().wave() == Wave::W32 || self.dialect.either_wave;
        let is_in_range = |slot: &Slot| slot.read(&instruction.words) <= modifier::most_in_this_wave(self, slot);
        stray.is_zero()
            && has_wave
            && self.llvm_has(layout)
            && layout.modifiers().iter().all(is_in_range)
            && instruction.forms().all(|form| self.llvm_reads_operands(instruction, form.layout()))
    }

    /// Whether LLVM has the form in this mode.
    #[inline]
    pub(crate) fn llvm_has(&self, layout: &Layout) -> bool {
        !layout.has(traits::NOT_IN_LLVM | traits::HALVES_ONLY | traits::WAVE32_ONLY)
            || layout.has(traits::HALVES_ONLY) && self.dialect.has_halves()
            || layout.has(traits::WAVE32_ONLY) && (self.target().wave() == Wave::W32 || self.dialect.either_wave)
    }

    #[inline]
    fn llvm_reads_operands(&self, instruction: &Instruction, layout: &Layout) -> bool {
        layout.operands().iter().filter(|slot| slot.kind == Kind::Source).all(|slot| {
            match source::code(instruction, slot) {
                0..64 | 128..=208 => true,
                code @ 256.. => !slot.has(flag::WRITE) || !self.is_high_without_halves(slot, code),
                code => self.llvm_reads_scalar(instruction, slot, code),
            }
        })
    }

    fn llvm_reads_scalar(&self, instruction: &Instruction, slot: &Slot, code: u16) -> bool {
        if source::is_literal(self, code) {
            // LLVM has no disassembler for gfx6 and gfx7, and its assembler writes these words for `lit(0)`.
            return instruction.literal().is_some() || !self.has(Feature::Gfx8);
        }
        constant::is_inline(code) || source::read(self, instruction, slot).rounded_down(self).has_name(self)
    }

    #[inline]
    fn is_high_without_halves(&self, slot: &Slot, code: u16) -> bool {
        slot.has(flag::PACKED_HALF) && code & 0x80 != 0 && !self.dialect.has_halves()
    }

    /// Whether LLVM complains that the operand does not take this vector register.
    #[inline]
    pub(crate) fn llvm_faults_vector(&self, slot: &Slot, register: Register) -> bool {
        let is_misaligned = register.count > 1 && register.code % 2 == 1 && self.aligns_vectors();
        is_misaligned && !slot.has(flag::UNALIGNED)
            || !slot.has(flag::VGPR | flag::AGPR)
            || self.is_high_without_halves(slot, register.code)
    }

    /// LLVM's complaint about a register that an operand does not take, which names a class of its own.
    #[cold]
    pub(crate) fn llvm_complaint(&self, slot: &Slot, count: u8) -> String {
        let bits = 32 * u32::from(count);
        let file = match (slot.has(flag::VGPR), slot.has(flag::AGPR), slot.has(flag::SGPR)) {
            (true, _, true) => "VS",
            (true, true, _) => "AV",
            (true, ..) => ["VGPR", "VReg"][usize::from(count > 1)],
            (_, true, _) => ["AGPR", "AReg"][usize::from(count > 1)],
            _ => "SReg",
        };
        let limit = match file {
            "SReg" => "",
            _ if slot.has(flag::PACKED_HALF) => "_Lo128",
            _ if count > 1 && self.aligns_vectors() => "_Align2",
            _ => "",
        };
        format!("/*Invalid register, operand has '{file}_{bits}{limit}' register class*/")
    }

    /// The warnings that llvm-objdump puts after an instruction whose misaligned registers it has rounded down.
    pub fn llvm_remarks(&self, instruction: &Instruction) -> String {
        let sources = instruction.layout().operands().iter().filter(|slot| slot.kind == Kind::Source);
        let registers = sources.map(|slot| source::read(self, instruction, slot));
        let remark = |register: Register| {
            let (file, number) = match register.general(self) {
                Some(_) => ("SGPR", register.code),
                None => ("TTMP", register.code - self.first_trap_register()),
            };
            format!("Warning: {file}_{}: scalar reg isn't aligned {number}", 32 * u32::from(register.count))
        };
        registers.filter(|&register| register.rounded_down(self) != register).map(remark).collect()
    }
}
