//! What a code object's code means: listings, and source that rebuilds it.

mod control;
pub mod loose;
mod pattern;
mod program;
mod references;
pub mod text;

pub use control::Control;
pub use pattern::Pattern;
pub use program::{Content, Place, Program, Region, Relocated, Step};
pub use references::{Form, Reference, References};
