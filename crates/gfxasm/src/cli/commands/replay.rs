//! `gfxasm replay`.

use std::path::PathBuf;

use super::oracle::{OracleArguments, deliver};
use crate::cli::failure::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// A packet that `verify --packet` wrote
    #[arg(value_name = "DIR")]
    packet: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    oracles: OracleArguments,
}

pub fn run(arguments: Arguments) -> Outcome {
    let replay = gfxasm_verify::replay(&arguments.packet, &arguments.oracles.search())?;
    deliver(&replay, arguments.json, replay.verdict)
}
