//! The part that an instruction plays: what runs it, and where execution goes after it.

use crate::Instruction;

/// How an instruction affects the flow of control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// Execution goes on with the next instruction.
    Next,
    /// It goes to the target or to the next instruction.
    Branch,
    /// It goes to the target, which may be in a register.
    Jump,
    /// It goes to a function, and comes back.
    Call,
    /// The wave ends, traps, or returns from a trap.
    Stop,
}

impl Control {
    /// Classifies one instruction.
    #[inline]
    pub fn of(instruction: &Instruction) -> Control {
        instruction.form().effects().control
    }

    /// Whether the next instruction can run after this one.
    pub fn continues(self) -> bool {
        !matches!(self, Control::Jump | Control::Stop)
    }
}

/// The kind of work that an instruction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Vector arithmetic.
    Vector,
    /// MFMA, WMMA and their sparse kin.
    Matrix,
    /// Scalar arithmetic.
    Scalar,
    /// Buffer, image, flat, global and scratch memory.
    VectorMemory,
    /// Scalar memory.
    ScalarMemory,
    /// The local and the global data share.
    DataShare,
    /// Exports.
    Export,
    /// Branches, jumps and calls.
    Branch,
    /// Waits for counters, `s_nop` and `s_delay_alu`.
    Wait,
    /// Barriers, messages, modes, the program's end and the like.
    Control,
}

impl Unit {
    /// Every unit, by its number.
    pub const ALL: [Unit; 10] = {
        use Unit::*;
        [Vector, Matrix, Scalar, VectorMemory, ScalarMemory, DataShare, Export, Branch, Wait, Control]
    };

    /// Classifies one instruction.
    #[inline]
    pub fn of(instruction: &Instruction) -> Unit {
        instruction.form().effects().unit
    }

    /// A short name in lower case, such as `vector-memory`.
    pub fn name(self) -> &'static str {
        match self {
            Unit::Vector => "vector",
            Unit::Matrix => "matrix",
            Unit::Scalar => "scalar",
            Unit::VectorMemory => "vector-memory",
            Unit::ScalarMemory => "scalar-memory",
            Unit::DataShare => "data-share",
            Unit::Export => "export",
            Unit::Branch => "branch",
            Unit::Wait => "wait",
            Unit::Control => "control",
        }
    }
}
