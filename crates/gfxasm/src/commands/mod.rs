//! The strict commands, one a file. Each has `Arguments` and `run(Arguments) -> Outcome`.

mod extract;
mod replace;

use crate::failure::Outcome;

/// A variant's doc comment is its line in `--help`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Write out the code objects that a container holds
    Extract(extract::Arguments),
    /// Put an edited code object back into its bundle or host library
    Replace(replace::Arguments),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Command::Extract(arguments) => extract::run(arguments),
            Command::Replace(arguments) => replace::run(arguments),
        }
    }
}
