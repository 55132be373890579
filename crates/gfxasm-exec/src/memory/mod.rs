//! Global memory, LDS and scratch, and how instructions reach them.

pub(crate) mod access;
pub(crate) mod address;
mod allocation;
pub(crate) mod buffer;
pub(crate) mod copy;
mod device;
pub(crate) mod formatted;
mod host;
mod local;
pub(crate) mod scalar;
pub(crate) mod spot;
pub(crate) mod tensor;
mod texture;
pub(crate) mod transposed;
mod words;

pub(crate) use allocation::little_endian;
pub use allocation::{Allocation, NoMemory};
pub use device::Memory;
pub(crate) use local::{Lds, Scratch};
pub use texture::{Component, buffer_descriptor};

/// The flat addresses of LDS and of scratch start here.
pub(crate) const SHARED_APERTURE: u64 = 0x1000 << 48;
pub(crate) const PRIVATE_APERTURE: u64 = 0x2000 << 48;

/// The global addresses of scratch. Each wave has a part of it, and no allocation lies here.
pub(crate) const SCRATCH_WINDOW: std::ops::Range<u64> = 0x80_0000_0000..0x90_0000_0000;
