//! `gfxasm._native`. `python/gfxasm` wraps it, and `_native.pyi` there has its types.

mod errors;
mod instructions;
mod launches;
mod objects;
mod running;
mod source;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;

use gfxasm::{Target, Wave};
use pyo3::prelude::*;

use errors::usage;

fn parse_wave(lanes: Option<u32>) -> PyResult<Option<Wave>> {
    match lanes {
        None => Ok(None),
        Some(32) => Ok(Some(Wave::W32)),
        Some(64) => Ok(Some(Wave::W64)),
        Some(_) => Err(usage("a wave has 32 or 64 lanes")),
    }
}

fn parse_target(id: &str, wave: Option<u32>) -> PyResult<Target> {
    let target = Target::parse(id).map_err(usage)?;
    parse_wave(wave)?.map_or(Ok(target), |wave| target.with_wave(wave).map_err(usage))
}

/// Reports cross as the JSON that the commands print.
fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("a report has only names for keys")
}

#[pyfunction]
fn command(python: Python, words: Vec<OsString>, program: Option<PathBuf>) -> u8 {
    // SAFETY: only the `gfxasm` command calls this, and `run` looks for changes to its files before it gives a verdict.
    unsafe { gfxasm::object::file::map_large_files() };
    python.detach(|| gfxasm::cli::run(words, program))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::command;
    #[pymodule_export]
    use super::instructions::{Instruction, Operand, decode};
    #[pymodule_export]
    use super::launches::{Outcome, diff_run, graph_run, run, run_file};
    #[pymodule_export]
    use super::objects::{Object, diff, graph, objects};
    #[pymodule_export]
    use super::running::evaluate;
    #[pymodule_export]
    use super::source::{assemble, build, compare, disassemble, fix, is_mnemonic};
    #[pymodule_export]
    use super::verify::{replay, verify};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
