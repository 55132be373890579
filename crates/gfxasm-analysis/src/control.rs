//! Where execution goes after an instruction.

use gfxasm_isa::Instruction;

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
    pub fn of(instruction: &Instruction) -> Control {
        let Some(name) = instruction.mnemonic().strip_prefix("s_") else { return Control::Next };
        match name {
            "branch" | "setpc_b64" | "set_pc_i64" | "add_pc_i64" => Control::Jump,
            "call_b64" | "call_i64" | "swappc_b64" | "swap_pc_i64" => Control::Call,
            "trap" | "code_end" => Control::Stop,
            _ if name.starts_with("endpgm") || name.starts_with("rfe_") => Control::Stop,
            _ if name.starts_with("cbranch_") || name.starts_with("subvector_loop_") => Control::Branch,
            _ => Control::Next,
        }
    }

    /// Whether the next instruction can run after this one.
    pub fn continues(self) -> bool {
        !matches!(self, Control::Jump | Control::Stop)
    }
}
