//! What a code object's code means: listings, and source that rebuilds it.

mod high_registers;
pub mod lift;
pub mod listing;
pub mod loose;
pub mod parallel;
mod pattern;
mod program;
mod references;
mod source;
pub mod text;

pub use gfxasm_isa::Control;
pub use high_registers::vgpr_msb_set_by;
pub use pattern::Pattern;
pub use program::{Content, Place, Program, Region, Relocated, Step};
pub use references::{Form, Reference, References};
