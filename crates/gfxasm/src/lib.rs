//! The machine-code toolkit for AMD GPUs. Each module is a crate that can also be used alone.

pub use gfxasm_analysis as analysis;
pub use gfxasm_asm as asm;
pub use gfxasm_isa as isa;
pub use gfxasm_object as object;
pub use gfxasm_verify as verify;
