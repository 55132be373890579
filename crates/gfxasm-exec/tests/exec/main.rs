//! The executor, through its public API.

mod cases;
mod copies;
mod device;
mod launch;
mod matrix;
mod observers;
mod races;
mod rules;
mod samples;
mod sanitizers;
mod support;
mod turns;
