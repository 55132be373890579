//! A launch as the hardware makes it: loading, the waves' initial state, barriers and fair turns.

pub(crate) mod barriers;
pub(crate) mod group;
mod hostcalls;
mod kernel;
mod module;
mod packet;
mod printf;
pub(crate) mod schedule;
mod start;
mod stuck;
mod watch;
pub(crate) mod worker;

pub use hostcalls::{Printer, Stream};
pub use kernel::{Grid, GridError, Kernel, Parameter, ParameterKind, Resources};
pub use module::{LoadError, Module, Variable};
pub use schedule::{Ending, Progress, Settings};
