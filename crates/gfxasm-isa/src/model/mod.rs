//! What an instruction means: its operation, its operands and modifiers as typed values, the registers that it
//! uses, and what it waits for.

mod access;
mod controls;
mod operands;
mod operation;
mod place;
mod queues;
mod registers;
mod samples;
mod timing;
mod types;
mod unit;
pub(crate) mod usage;
mod view;
pub(crate) mod write;

pub use access::{Access, Action};
pub use controls::{ExportTarget, HardwareBits, Message};
pub use operation::*;
pub use place::{Place, Special};
pub use queues::{LdsAccess, Queue, Queues};
pub use registers::{RegisterFile, RegisterRange};
pub use timing::{Pipe, Wait};
pub(crate) use types::Typing;
pub use unit::{Control, Unit};
pub use view::{Role, Space, TypedOperand, View};
