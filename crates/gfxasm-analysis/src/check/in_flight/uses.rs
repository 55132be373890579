//! The registers that each instruction uses, with the part that each plays.

use gfxasm_isa::{Access, Action, Half, Instruction, RegisterFile, RegisterRange, Unit};

/// The parts that a register can play. One use has several.
pub(in crate::check) mod role {
    pub const READ: u16 = 1 << 0;
    pub const WRITE: u16 = 1 << 1;
    /// Read, and named in the text.
    pub const OPERAND: u16 = 1 << 2;
    /// Written only in part.
    pub const MERGED: u16 = 1 << 3;
    /// What a product is added to.
    pub const SUM: u16 = 1 << 4;
    /// Any other operand that is read.
    pub const FACTOR: u16 = 1 << 5;
    /// What a memory instruction stores.
    pub const DATA: u16 = 1 << 6;
    /// A carry, or a choice for each lane.
    pub const MASK: u16 = 1 << 7;
    pub const SRC0: u16 = 1 << 8;
    pub const SRC1: u16 = 1 << 9;
    /// The positions of a sparse matrix's elements.
    pub const INDEX: u16 = 1 << 12;
    /// An operand that is no mask.
    pub const CONSTANT: u16 = 1 << 11;
    /// Written, and named in the text.
    pub const RESULT: u16 = 1 << 10;
}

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

/// `scc` and the mode are left out, since no rule is about them.
pub(super) fn of(instruction: &Instruction, accesses: &[Access]) -> impl Iterator<Item = Use> {
    let mut reads_result = false;
    let matters = |access: &&Access| !matches!(access.registers.file, RegisterFile::Scc | RegisterFile::Mode);
    accesses.iter().filter(matters).map(move |access| {
        let written = role::WRITE | if access.operand.is_some() { role::RESULT } else { 0 };
        let roles = match access.action {
            Action::Read => role::READ | read_roles(instruction, access, &mut reads_result),
            Action::Write => written,
            _ => written | role::MERGED,
        };
        let halves = access.half.map_or(BOTH_HALVES, |half| if half == Half::Low { 1 } else { 2 });
        Use { registers: access.registers, halves, roles }
    })
}

fn read_roles(instruction: &Instruction, access: &Access, reads_result: &mut bool) -> u16 {
    let Some(operand) = access.operand else {
        return if access.registers.file == RegisterFile::Vcc { role::MASK } else { 0 };
    };
    let is_scalar = matches!(access.registers.file, RegisterFile::Scalar | RegisterFile::Vcc | RegisterFile::Trap);
    if is_scalar && instruction.operand_is_mask(operand) {
        return role::OPERAND | role::MASK;
    }
    role::OPERAND
        | role::CONSTANT
        | match instruction.operand_field(operand).unwrap_or_default() {
            "vdst" => {
                *reads_result = true;
                role::SUM
            }
            // A sparse product adds to its result, and has its indices here.
            "src2" if *reads_result && Unit::of(instruction) == Unit::Matrix => role::FACTOR | role::INDEX,
            "src2" => role::SUM,
            "src0" | "vsrc0" => role::FACTOR | role::SRC0,
            "src1" | "vsrc1" => role::FACTOR | role::SRC1,
            "data" | "data0" | "data1" | "vdata" | "vsrc" | "sdata" => role::FACTOR | role::DATA,
            _ => role::FACTOR,
        }
}
