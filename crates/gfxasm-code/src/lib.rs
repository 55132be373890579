//! A code object as a program: its functions and their extents, source lines, control flow, known values and liveness.

pub mod arguments;
mod excerpts;
pub mod finding;
pub mod flow;
pub mod hardware;
pub mod initial;
pub mod known;
pub mod launch;
mod lines;
pub mod live;
pub mod outline;
pub mod program;
pub mod references;
pub mod slots;
pub mod spelling;
pub mod triage;
pub mod usage;
pub mod values;

pub use excerpts::Excerpts;
pub use finding::{Finding, Severity};
pub use lines::{Line, Lines, section_starts};
pub use program::{Content, Place, Program, Region, Relocated, Step};
pub use references::{Form, Reference, References};
