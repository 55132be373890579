//! Why a run ended early.

use std::fmt::{self, Display};

/// The rules that every run keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// A buffer is not what `expect` says.
    Mismatch,
    /// An access outside every allocation.
    OutOfBounds,
    /// Bytes that are no instruction, a jump out of the code, or a register past the allocation.
    IllegalInstruction,
    /// `s_trap`.
    Trap,
    /// No wave can go on.
    Deadlock,
    /// The run took more instructions than it may.
    StepLimit,
    /// The caller stopped the run.
    Interrupted,
    /// The model lacks something, so the run says nothing of the kernel.
    Unsupported,
}

impl Rule {
    /// The name in reports, such as `out-of-bounds`.
    pub fn name(self) -> &'static str {
        match self {
            Rule::Mismatch => "mismatch",
            Rule::OutOfBounds => "out-of-bounds",
            Rule::IllegalInstruction => "illegal-instruction",
            Rule::Trap => "trap",
            Rule::Deadlock => "deadlock",
            Rule::StepLimit => "step-limit",
            Rule::Interrupted => "interrupted",
            Rule::Unsupported => "unsupported",
        }
    }
}

/// What an instruction knows of its own fault. It is boxed, so that success comes back in a register.
pub(crate) struct Stop {
    pub rule: Rule,
    pub lane: Option<u32>,
    pub message: String,
    /// How many steps were to follow the one that failed.
    pub steps_left: usize,
}

pub(crate) type Outcome<T = ()> = Result<T, Box<Stop>>;

#[cold]
pub(crate) fn stop<T>(rule: Rule, message: impl Display) -> Outcome<T> {
    Err(Box::new(Stop { rule, lane: None, message: message.to_string(), steps_left: 0 }))
}

/// `what` completes "the model lacks".
#[cold]
pub(crate) fn lacks<T>(what: impl Display) -> Outcome<T> {
    stop(Rule::Unsupported, format_args!("the model lacks {what}"))
}

#[cold]
pub(crate) fn illegal<T>(cause: impl Display) -> Outcome<T> {
    stop(Rule::IllegalInstruction, cause)
}

/// Adds the lane to a fault.
pub(crate) fn in_lane<T>(lane: usize, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|stop| Box::new(Stop { lane: Some(lane as u32), ..*stop }))
}

/// Where one wave is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// Its group.
    pub group: [u32; 3],
    /// Its number in the group.
    pub wave: u32,
    /// The address of its instruction, in the device's memory.
    pub address: u64,
    /// That instruction as text, if there is one.
    pub instruction: Option<String>,
    /// Whether it waits at a barrier.
    pub is_waiting: bool,
}

/// What ended a run early.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The rule that was broken.
    pub rule: Rule,
    /// What happened.
    pub message: String,
    /// The wave at fault. For a deadlock and for a run that was cut short, every wave that had started and not ended.
    pub waves: Vec<Position>,
    /// The first lane at fault, where the fault is one lane's.
    pub lane: Option<u32>,
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", self.message, self.rule.name())
    }
}

impl std::error::Error for Fault {}
