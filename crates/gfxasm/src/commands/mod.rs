//! The strict commands, one a file. Each has `Arguments` and `run(Arguments) -> Outcome`.

use crate::failure::Outcome;

/// A variant's doc comment is its line in `--help`.
#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> Outcome {
        match self {}
    }
}
