//! AMD GPU targets, and one instruction in four directions: decode, print, parse and encode.
#![no_std]
extern crate alloc;

mod declared;
pub use declared::*;
