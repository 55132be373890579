//! Why a run ended early.

use std::fmt::{self, Display};

use gfxasm_code::finding::Fix;

/// What a run can find.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The run has come to the place at which it was asked to stop. No report has this among its findings.
    Stopped,
    /// A register or a byte of LDS is used while an access to it may be in flight.
    MissingWait,
    /// Two waves use a byte of LDS with nothing to order them, and one writes it.
    LdsRace,
    /// A store goes past the group's LDS.
    LdsOutOfBounds,
    /// A value that nothing set decides a branch or an address, or reaches global memory.
    Uninitialised,
}

impl Rule {
    /// The rules that [`Settings::sanitizes`](crate::Settings::sanitizes) adds. A run goes on after their faults.
    pub const SANITIZERS: [Rule; 4] = [Rule::MissingWait, Rule::LdsRace, Rule::LdsOutOfBounds, Rule::Uninitialised];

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
            Rule::Stopped => "stopped",
            Rule::MissingWait => "missing-wait",
            Rule::LdsRace => "lds-race",
            Rule::LdsOutOfBounds => "lds-out-of-bounds",
            Rule::Uninitialised => "uninitialised",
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

/// What ended a run early, or what a sanitizer has noticed.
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
    /// How often a wave made it. The other fields are those of the first time.
    pub count: u64,
    pub(crate) sequel: Option<Box<Sequel>>,
}

/// The other instruction of a sanitizer's fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Sequel {
    /// The words before its place.
    pub lead: &'static str,
    pub other: Position,
    pub fix: Option<Fix>,
}

impl Fault {
    pub(crate) fn new(rule: Rule, message: String, waves: Vec<Position>) -> Fault {
        Fault { rule, message, waves, lane: None, count: 1, sequel: None }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", self.message, self.rule.name())
    }
}

impl std::error::Error for Fault {}
