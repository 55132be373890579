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
mod lower;
mod matrix;
mod memory;
mod number;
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
    Argument, ArgumentReport, Buffer, Capture, Comparison, Data, Difference, Expect, Fill, Launch, LaunchError,
    Placement, Report, Tolerance, template,
};
pub use memory::{Allocation, Memory, NoMemory};
pub use number::Number;
