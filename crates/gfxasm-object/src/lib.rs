//! AMD GPU code objects and the files that hold them.

mod code_object;
pub mod container;
pub mod elf;
mod error;
pub mod file;
mod name;

pub use code_object::{CodeObject, Function, Kernel};
pub use error::ReadError;
pub use name::Escaped;
