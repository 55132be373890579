//! AMD GPU targets, and one instruction in four directions: decode, print, parse and encode.
#![no_std]
extern crate alloc;

mod declared;
mod processor;
mod suggest;
mod target;

pub use declared::*;
pub use processor::{Feature, Processor};
pub use target::{Setting, Target, TargetError, Wave};
