//! What a code object's code means: listings, source that rebuilds it, and answers about its kernels.

pub mod check;
pub mod diff;
pub mod explain;
pub mod fix;
pub mod graph;
pub mod info;
mod landmarks;
pub mod lift;
pub mod listing;
pub mod loose;
pub mod mix;
mod occupancy;
pub mod size;
mod source;
pub mod starter;
