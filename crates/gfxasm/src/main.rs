//! The `gfxasm` command.

mod arguments;
mod commands;
mod failure;
mod files;
mod input;
mod progress;
mod search;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use gfxasm_compat::Tool;

/// Assemble, disassemble, inspect and rebuild AMD GPU machine code
#[derive(Parser)]
#[command(name = "gfxasm", version, arg_required_else_help = true)]
struct CommandLine {
    #[command(subcommand)]
    command: commands::Command,
    /// How many threads may work on large input. Defaults to one for each core, up to 8
    #[arg(long, global = true, value_name = "N", display_order = 900)]
    jobs: Option<NonZeroUsize>,
}

fn main() -> ExitCode {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    // The stand-ins come first: builds run them thousands of times, and they have no use for clap.
    if let Some(tool) = words.first().and_then(|program| Tool::from_link(Path::new(program))) {
        return tool.run(words.split_off(1)).into();
    }
    if let Some(tool) = words.get(1).and_then(|command| Tool::from_command(command)) {
        return tool.run(words.split_off(2)).into();
    }
    if words.get(1).is_some_and(|command| command == gfxasm_verify::LIBRARY_COMMAND) {
        return gfxasm_verify::serve_library(&words[2..]);
    }
    let stand_ins = Tool::all().map(|tool| clap::Command::new(tool.name()).about(tool.summary()));
    let matches = CommandLine::command().subcommands(stand_ins).get_matches_from(words);
    let line = CommandLine::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let Some(jobs) = line.jobs {
        gfxasm_analysis::parallel::set_jobs(jobs);
    }
    match line.command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
