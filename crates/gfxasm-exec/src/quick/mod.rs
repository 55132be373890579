//! Short ways for the commonest instructions, in the host's vector instructions.
//!
//! Each hands whatever is unusual, such as a NaN or an address outside one allocation, to the general way. A property
//! test holds the two equal.

#![allow(clippy::result_large_err, reason = "the general way is handed back whole, once for each instruction")]

mod division;
mod floats;
mod functions;
mod global;
pub(crate) mod host;
mod lds;
mod loops;
pub(crate) mod memory;
mod narrow;
mod plan;
mod rows;
pub(crate) mod scalar;
mod scratch;
mod staged;
pub(crate) mod vector;
pub(crate) mod words;

#[cfg(test)]
mod tests;
