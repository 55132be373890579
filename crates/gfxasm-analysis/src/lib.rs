//! What a code object's code means: listings, and source that rebuilds it.

pub mod check;
mod flow;
mod launch;
pub mod lift;
mod lines;
pub mod listing;
pub mod loose;
mod occupancy;
pub mod parallel;
mod pattern;
mod printed;
mod program;
mod references;
mod source;
pub mod text;
mod usage;

pub use flow::vgpr_msb_set_by;
pub use gfxasm_isa::Control;
pub use lines::{Line, Lines};
pub use pattern::Pattern;
pub use program::{Content, Place, Program, Region, Relocated, Step};
pub use references::{Form, Reference, References};
