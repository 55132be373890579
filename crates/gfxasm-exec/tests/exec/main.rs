//! The executor, through its public API.

mod cases;
mod copies;
mod device;
mod launch;
mod matrix;
mod rules;
mod samples;
mod support;
mod turns;
