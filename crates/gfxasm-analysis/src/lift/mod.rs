#![allow(dead_code)]
//! From a code object to source that rebuilds it and can be edited.

mod code;
mod plan;
mod sections;
mod writer;
