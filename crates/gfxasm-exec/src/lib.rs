//! Runs AMD GPU machine code on the CPU. It is a model of results, never of time.
//!
//! | To | Use |
//! |---|---|
//! | Run a kernel as a launch file describes it | [`Launch`] |
//! | See what a few instructions do to some values | [`Evaluation`] |
//! | See what an operation's meaning rests on | [`Grading`] |
//! | Keep a device's memory across launches | [`Memory`], [`Module`] and [`Kernel::dispatch`] |

mod dispatch;
mod evaluation;
mod fault;
mod finding;
mod grade;
mod lanes;
mod launch;
mod locator;
mod lower;
mod matrix;
mod memory;
mod number;
mod observe;
mod quick;
mod semantics;
mod step;
mod wave;

pub use dispatch::{
    Ending, Grid, GridError, Kernel, LoadError, Module, Parameter, ParameterKind, Printer, Progress, Resources,
    Settings, Stream, Variable,
};
pub use evaluation::{Evaluated, Evaluation, RegisterValue, SettingError};
pub use fault::{Fault, Position, Rule};
pub use finding::{Finding, Whereabouts};
pub use grade::{Grade, GradeTotals, Grading, lacking, model_version};
pub use launch::{
    Argument, ArgumentReport, Buffer, BufferDifference, Capture, Comparison, Data, Difference, Expect, Fill,
    HostArgument, HostLaunch, InstructionCounts, Launch, LaunchError, LineCounts, LoopCounts, Placement, Profile,
    Report, Rival, RunDifferences, Store, Tolerance, Trace, Update, check_target, kernel_matching, template,
};
pub use memory::{Allocation, Component, Memory, NoMemory, buffer_descriptor};
pub use number::Number;
pub use observe::counts::Counts;
pub use observe::snapshot::Snapshot;
pub use observe::trace::Choice;
