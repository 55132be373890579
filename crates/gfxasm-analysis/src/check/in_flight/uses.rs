//! The registers that each instruction uses, with the part that each plays.

use gfxasm_isa::hazards::role;
use gfxasm_isa::{Access, Action, Feature, Half, Instruction, Operation, Processor, RegisterFile, RegisterRange, Role};

pub(in crate::check) const BOTH_HALVES: u8 = 3;

/// A bit for each register file.
pub(in crate::check) type Files = u16;

pub(in crate::check) const fn file_bit(file: RegisterFile) -> Files {
    1 << file as u8
}

pub(in crate::check) const VECTOR_FILES: Files = file_bit(RegisterFile::Vector) | file_bit(RegisterFile::Accumulator);

/// The mode is left out, since no rule is about it. So is `scc`, unless an instruction may write it late.
pub(super) fn files_on(processor: Processor) -> Files {
    !file_bit(RegisterFile::Mode) & if processor.has(Feature::Gfx12) { !0 } else { !file_bit(RegisterFile::Scc) }
}

#[derive(Clone, Copy)]
pub(in crate::check) struct Use {
    pub registers: RegisterRange,
    /// A bit for each 16-bit half.
    pub halves: u8,
    roles: u16,
}

impl Use {
    #[inline]
    pub fn plays(&self, any_of: u16) -> bool {
        self.roles & any_of != 0
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.registers.file, RegisterFile::Vector | RegisterFile::Accumulator)
    }

    /// Roles that are not `wanted` may be left out.
    #[inline(always)]
    pub(super) fn of(instruction: &Instruction, access: &Access, wanted: u16) -> Use {
        let roles = match access.action {
            Action::Read if wanted & !(role::READ | role::WRITE | role::RESULT) == 0 => role::READ,
            Action::Read => role::READ | read_roles(instruction, access),
            _ => role::WRITE | if access.operand.is_some() { role::RESULT } else { 0 },
        };
        let halves = access.half.map_or(BOTH_HALVES, |half| if half == Half::Low { 1 } else { 2 });
        Use { registers: access.registers, halves, roles }
    }
}

#[inline(always)]
fn read_roles(instruction: &Instruction, access: &Access) -> u16 {
    let Some(part) = access.operand.and_then(|operand| instruction.operand_role(operand)) else {
        return if access.registers.file == RegisterFile::Vcc { role::MASK } else { 0 };
    };
    let is_scalar = matches!(access.registers.file, RegisterFile::Scalar | RegisterFile::Vcc | RegisterFile::Trap);
    let roles = match part {
        Role::Mask if is_scalar => return role::OPERAND | role::MASK,
        // A sparse product adds to its result, and has its indices here.
        Role::Source(2) if matches!(instruction.operation(), Operation::SparseMatrix(..)) => role::FACTOR | role::INDEX,
        Role::Result | Role::Source(2) => role::SUM,
        Role::Source(0) => role::FACTOR | role::SRC0,
        Role::Source(1) => role::FACTOR | role::SRC1,
        Role::Data | Role::SecondData => role::FACTOR | role::DATA,
        _ => role::FACTOR,
    };
    role::OPERAND | role::CONSTANT | roles
}
