//! A stand-in for `libamdhip64.so`, whose one device is gfxasm's model.
//!
//! `api/` has the exported functions, which only translate their arguments. The other files are the device.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod api;
mod capture;
mod code;
mod device;
mod error;
mod foreign;
mod graphs;
mod handles;
mod heap;
mod image;
mod launch;
mod options;
mod properties;
mod queue;
mod recording;
mod report;
mod streams;
mod transfer;
mod work;
