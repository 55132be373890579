//! Tools for those who work on gfxasm. They use LLVM as a black box.

#[cfg(target_os = "linux")]
mod bench;
mod grades;
mod llvm;
mod probe;
mod rows;
mod samples;
mod sweep;
mod timing;
mod vectors;

use clap::Parser;
use gfxasm_isa::Target;
use llvm::LlvmMc;
use std::{error::Error, path::PathBuf, process::ExitCode};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Parser)]
struct Arguments {
    /// The llvm-mc to ask
    #[arg(long, global = true, default_value = "llvm-mc-22")]
    llvm_mc: PathBuf,
    #[command(subcommand)]
    task: Task,
}

#[derive(clap::Subcommand)]
enum Task {
    /// List the instructions that LLVM decodes and the tables lack or name otherwise
    Opcodes {
        /// The tables to compare
        target: Target,
        /// What to tell LLVM, for a processor that has no tables yet
        #[arg(long)]
        mcpu: Option<String>,
    },
    /// Flip each bit of an instruction, and show what LLVM and the tables make of it
    Flip { target: Target, instruction: String },
    /// Write the test vectors again, keeping those that LLVM confirms
    Vectors,
    /// Decode all 2^32 first words, and take each one-word instruction to text and back
    Sweep {
        target: Target,
        /// Take only one in so many instructions through text
        #[arg(long, value_name = "N", default_value = "1")]
        one_in: std::num::NonZeroU32,
    },
    /// Measure speed, memory and scaling, on generated input
    #[cfg(target_os = "linux")]
    Bench(bench::Arguments),
    /// Delete every wait and nop from compiler output, have `fix` put them back, and run the result
    Fixes(timing::fixes::Arguments),
    /// Derive the grade of each of the executor's operations from runs
    Grades(grades::Arguments),
    /// Compare the rules on waits and hazards with what llc inserts into random programs
    Hazards(timing::confirm::Arguments),
    /// Delete one wait or nop at a time from compiler output, and count what `check` finds
    Mutations(timing::mutations::Arguments),
    /// Delete each wait and barrier of compiled kernels in turn, and count what `check` and the sanitizers find
    Deletions(timing::deletions::Arguments),
}

fn main() -> ExitCode {
    let Arguments { llvm_mc, task } = Arguments::parse();
    let llvm = |target: Target| LlvmMc { program: llvm_mc.clone(), processor: target.processor().name().into() };
    let outcome = match task {
        Task::Opcodes { target, mcpu: None } => probe::opcodes(target, &llvm(target)),
        Task::Opcodes { target, mcpu: Some(processor) } => {
            probe::opcodes(target, &LlvmMc { processor, ..llvm(target) })
        }
        Task::Flip { target, instruction } => probe::flip(target, &instruction, &llvm(target)),
        Task::Sweep { target, one_in } => sweep::first_words(target, one_in.get()),
        #[cfg(target_os = "linux")]
        Task::Bench(arguments) => bench::run(arguments, &llvm_mc),
        Task::Fixes(arguments) => timing::fixes::run(&arguments),
        Task::Grades(arguments) => grades::run(&arguments),
        Task::Vectors => vectors::write_all(llvm),
        Task::Hazards(arguments) => timing::confirm::run(&arguments),
        Task::Deletions(arguments) => timing::deletions::run(&arguments),
        Task::Mutations(arguments) => timing::mutations::run(&arguments),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
