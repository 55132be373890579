//! The strict commands, one a file. Each has `Arguments` and `run(Arguments) -> Outcome`.

mod asm;
mod check;
mod diff;
mod diff_run;
mod disasm;
mod eval;
mod explain;
mod extract;
mod fix;
mod graph;
#[cfg(target_os = "linux")]
mod hip;
mod info;
mod lift;
mod manual;
mod new;
mod oracle;
mod replace;
mod replay;
mod run;
mod size;
mod targets;
mod verify;

use std::io::{self, Write};
use std::num::NonZeroUsize;

use gfxasm_support::Escaped;
use gfxasm_support::text::title;

use crate::cli::failure::Outcome;
use crate::cli::input::Question;
pub use asm::report;

/// A variant's doc comment is its line in `--help`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a first kernel for a processor, and a launch that runs it
    New(new::Arguments),
    /// Assemble sources and link them into a code object
    Asm(Box<asm::Arguments>),
    /// List the instructions of a code object, or of loose bytes
    Disasm(disasm::Arguments),
    /// Show one instruction's bit fields, its registers, and its encoding on each processor
    Explain(explain::Arguments),
    /// Show each kernel's arguments, registers, LDS, scratch and occupancy
    Info(Question),
    /// Count each function's bytes and instructions
    Size(Question),
    /// Draw control flow, loops and register pressure
    Graph(graph::Arguments),
    /// Compare two builds, kernel by kernel
    Diff(diff::Arguments),
    /// Turn a code object into source that can be edited, and that rebuilds it exactly
    Lift(lift::Arguments),
    /// Write out the code objects that a container holds
    Extract(extract::Arguments),
    /// Put an edited code object back into its bundle or host library
    Replace(replace::Arguments),
    /// Find contradictions between code, descriptor, metadata and ABI, missing waits, and hazards
    Check(check::Arguments),
    /// Give source the waits and nops that it lacks
    Fix(Box<fix::Arguments>),
    /// Run a kernel on the CPU, and compare its buffers with what is expected
    Run(Box<run::Arguments>),
    /// Show what a few instructions do to the values of one wave
    Eval(eval::Arguments),
    /// Run an unmodified HIP program, with its kernels on the CPU
    #[cfg(target_os = "linux")]
    Hip(Box<hip::Arguments>),
    /// Prove that LLVM emits the bytes that are in an artifact
    Verify(Box<verify::Arguments>),
    /// Say which LLVM installations can judge a target, and why the others cannot
    Oracle(oracle::Arguments),
    /// Check a packet's hashes and repeat its comparison
    Replay(replay::Arguments),
    /// List the processors, their features and their ELF numbers
    Targets(targets::Arguments),
    /// Print completions for a shell
    Completions(manual::CompletionArguments),
    /// Print the manual page
    Man(manual::PageArguments),
}

impl Command {
    pub fn run(self, jobs: Option<NonZeroUsize>) -> Outcome {
        match self {
            Command::New(arguments) => new::run(arguments),
            Command::Asm(arguments) => asm::run(*arguments),
            Command::Disasm(arguments) => disasm::run(arguments),
            Command::Explain(arguments) => explain::run(arguments),
            Command::Info(arguments) => info::run(arguments),
            Command::Size(arguments) => size::run(arguments),
            Command::Graph(arguments) => graph::run(arguments),
            Command::Diff(arguments) => diff::run(arguments),
            Command::Completions(arguments) => manual::completions(arguments),
            Command::Man(arguments) => manual::page(arguments),
            Command::Lift(arguments) => lift::run(arguments),
            Command::Extract(arguments) => extract::run(arguments),
            Command::Replace(arguments) => replace::run(arguments),
            Command::Check(arguments) => check::run(arguments),
            Command::Fix(arguments) => fix::run(*arguments),
            Command::Run(arguments) => run::run(*arguments, jobs),
            Command::Eval(arguments) => eval::run(arguments),
            #[cfg(target_os = "linux")]
            Command::Hip(arguments) => hip::run(*arguments, jobs),
            Command::Verify(arguments) => verify::run(*arguments),
            Command::Oracle(arguments) => oracle::run(arguments),
            Command::Targets(arguments) => targets::run(arguments),
            Command::Replay(arguments) => replay::run(arguments),
        }
    }
}

/// A name from a file, safe for a terminal.
fn escaped(name: &str) -> Escaped<'_> {
    Escaped(name.as_bytes())
}

fn print_json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    gfxasm_support::json::write_pretty(out, value)?;
    writeln!(out)
}
