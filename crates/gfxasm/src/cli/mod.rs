//! The `gfxasm` command, for a program that is to be it.

mod arguments;
mod commands;
mod execution;
mod failure;
mod files;
mod folders;
mod hex;
#[cfg(target_os = "linux")]
mod hosting;
mod input;
mod launching;
mod progress;
mod search;
mod tracing;
mod triage;

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::{CommandFactory, FromArgMatches, Parser};
use gfxasm_compat::Tool;
use gfxasm_support::file;

/// Assemble, disassemble, inspect and rebuild AMD GPU machine code
#[derive(Parser)]
#[command(name = "gfxasm", version, arg_required_else_help = true)]
struct CommandLine {
    #[command(subcommand)]
    command: commands::Command,
    /// How many threads may work on large input. Defaults to one for each core, up to 8; `run` uses one, and `hip` all
    #[arg(long, global = true, value_name = "N", display_order = 900)]
    jobs: Option<NonZeroUsize>,
}

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// The program that runs this command line again, as a child.
pub(crate) fn own_program() -> Option<PathBuf> {
    PROGRAM.get().cloned().or_else(|| std::env::current_exe().ok())
}

/// Every command and argument.
pub(crate) fn definition() -> clap::Command {
    let stand_ins = Tool::all().map(|tool| clap::Command::new(tool.name()).about(tool.summary()));
    CommandLine::command().subcommands(stand_ins)
}

/// Runs a command line, which starts with the program's name, and gives the exit code. Wrong usage ends the process.
///
/// `program` is how to start the command again, where that is not the running executable, as for a script.
///
/// ```
/// assert_eq!(gfxasm::cli::run(["gfxasm", "check", "../../examples/saxpy.s"].map(Into::into).into(), None), 0);
/// ```
pub fn run(words: Vec<OsString>, program: Option<PathBuf>) -> u8 {
    file::protect_inputs();
    let code = dispatch(words, program);
    file::end_if_changed();
    code
}

fn dispatch(mut words: Vec<OsString>, program: Option<PathBuf>) -> u8 {
    // The stand-ins come first: builds run them thousands of times, and they have no use for clap.
    if let Some(tool) = words.first().and_then(|program| Tool::from_link(Path::new(program))) {
        return tool.run(words.split_off(1));
    }
    if let Some(tool) = words.get(1).and_then(|command| Tool::from_command(command)) {
        return tool.run(words.split_off(2));
    }
    if words.get(1).is_some_and(|command| command == gfxasm_verify::LIBRARY_COMMAND) {
        return (gfxasm_verify::serve_library(&words[2..]) != ExitCode::SUCCESS).into();
    }
    if let Some(program) = program {
        PROGRAM.get_or_init(|| program);
    }
    let line =
        CommandLine::from_arg_matches(&definition().get_matches_from(words)).unwrap_or_else(|error| error.exit());
    if let Some(jobs) = line.jobs {
        gfxasm_support::parallel::set_jobs(jobs);
    }
    // Text with no newline at its end is still waiting, and may be what does not fit.
    line.command
        .run(line.jobs)
        .and_then(|()| Ok(file::stdout().flush()?))
        .map_or_else(|failure| failure.report(), |()| 0)
}
