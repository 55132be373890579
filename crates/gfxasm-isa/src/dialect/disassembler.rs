//! What LLVM's disassembler refuses, and the bytes that it lists in place of its input.

use crate::bits::Words;
use crate::operand::{Kind, Slot, Type, constant, flag, register::Register, source};
use crate::tables::traits;
use crate::{Codec, Feature, Filler, Instruction, Wave};
use alloc::{format, string::String};

impl Codec {
    #[inline]
    pub(crate) fn llvm_reads(&self, instruction: &Instruction) -> bool {
        let (form, layout) = (instruction.form(), instruction.layout());
        let stray = match instruction.second {
            None => (instruction.words ^ form.base()) & (instruction.unused() & !layout.llvm_ignores | layout.key),
            Some(_) if self.target().wave() == Wave::W64 && !self.dialect.either_wave => return false,
            Some(_) => instruction.words & instruction.unused() & !layout.llvm_ignores,
        };
        let readable = |slot: &Slot| slot.kind != Kind::Source || self.llvm_reads_source(instruction, slot);
        stray.is_zero()
            && self.llvm_has(layout)
            && instruction.forms().all(|form| form.layout().operands().iter().all(readable))
    }

    #[inline]
    pub(crate) fn llvm_has(&self, layout: &crate::tables::Layout) -> bool {
        !layout.has(traits::NOT_IN_LLVM | if self.dialect.has_halves() { 0 } else { traits::HALVES_ONLY })
    }

    #[inline]
    fn llvm_reads_source(&self, instruction: &Instruction, slot: &Slot) -> bool {
        let code = source::code(instruction, slot);
        if code >= 256 {
            return !slot.has(flag::WRITE) || !self.is_high_without_halves(slot, code);
        }
        if constant::is_inline(code) {
            return true;
        }
        if source::is_literal(self, code) {
            // LLVM has no disassembler for gfx6 and gfx7, and its assembler writes these words for `lit(0)`.
            return instruction.literal().is_some() || !self.has(Feature::Gfx8);
        }
        let register = source::read(self, instruction, slot).rounded_down(self);
        register.has_name(self)
    }

    #[inline]
    fn is_high_without_halves(&self, slot: &Slot, code: u16) -> bool {
        slot.has(flag::PACKED_HALF) && code & 0x80 != 0 && !self.dialect.has_halves()
    }

    /// LLVM's name for the registers that an operand takes, if it complains that this is not one of them.
    #[inline]
    pub(crate) fn llvm_class_if_violated(&self, slot: &Slot, register: Register) -> Option<&'static str> {
        let class = if slot.field.width() == 9 { "VS_32_Lo128" } else { "VGPR_32_Lo128" };
        self.is_high_without_halves(slot, register.code).then_some(class)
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

    /// The instruction with its unused bits at this dialect's defaults. In an LLVM dialect these are the bytes that
    /// `llvm-mc -disassemble -show-encoding` lists, which encodes again what it understood of its input.
    pub fn canonical(&self, instruction: &Instruction) -> Instruction {
        let unused = instruction.unused();
        let filler =
            if self.dialect.filler() == Filler::Inline { instruction.layout().filler } else { Words::default() };
        let mut copy = *instruction;
        copy.words = copy.words & !unused | (instruction.form().base() | filler) & unused;
        if self.is_strict() {
            return copy;
        }
        for slot in
            instruction.forms().flat_map(|form| form.layout().operands()).filter(|slot| slot.kind == Kind::Source)
        {
            self.encode_again(instruction, slot, &mut copy);
        }
        self.decode_words(copy.words).unwrap_or(*instruction)
    }

    fn encode_again(&self, instruction: &Instruction, slot: &Slot, copy: &mut Instruction) {
        let register = source::read(self, instruction, slot);
        let literal = usize::from(instruction.format().words);
        let code = match register.code {
            256.. => return,
            source::LITERAL if slot.ty == Type::F64 && self.dialect.is_llvm22() => {
                constant::inline_code(self, slot.ty, instruction.tail() << 32).unwrap_or(source::LITERAL)
            }
            code @ 240..=248
                if slot.type_for(self) == Type::I16
                    && self.dialect.is_llvm22()
                    && instruction.layout().sources[0].exists() =>
            {
                copy.words.0[literal] = constant::inline_bits(Type::F16, code) as u32;
                source::LITERAL
            }
            _ => Register::rounded_down(register, self).code,
        };
        if code != register.code {
            copy.words.set(slot.field, u32::from(code >> slot.shift));
        }
    }
}
