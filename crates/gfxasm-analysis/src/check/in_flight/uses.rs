//! The registers that each instruction uses, with the part that each plays.

use gfxasm_isa::hazards::role;
use gfxasm_isa::{Access, Action, Half, Instruction, Operation, RegisterFile, RegisterRange, Role};

pub(in crate::check) const BOTH_HALVES: u8 = 3;

#[derive(Clone, Copy)]
pub(in crate::check) struct Use {
    pub registers: RegisterRange,
    /// A bit for each 16-bit half.
    pub halves: u8,
    roles: u16,
}

impl Use {
    pub fn plays(&self, any_of: u16) -> bool {
        self.roles & any_of != 0
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.registers.file, RegisterFile::Vector | RegisterFile::Accumulator)
    }
}

/// The mode is left out, since no rule is about it. So is `scc`, unless an instruction may write it late.
pub(super) fn of(instruction: &Instruction, accesses: &[Access], with_scc: bool) -> impl Iterator<Item = Use> {
    let matters = move |access: &&Access| match access.registers.file {
        RegisterFile::Scc => with_scc,
        file => file != RegisterFile::Mode,
    };
    accesses.iter().filter(matters).map(move |access| {
        let roles = match access.action {
            Action::Read => role::READ | read_roles(instruction, access),
            _ => role::WRITE | if access.operand.is_some() { role::RESULT } else { 0 },
        };
        let halves = access.half.map_or(BOTH_HALVES, |half| if half == Half::Low { 1 } else { 2 });
        Use { registers: access.registers, halves, roles }
    })
}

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
