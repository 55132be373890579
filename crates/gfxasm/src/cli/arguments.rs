//! Arguments that several commands share.

use gfxasm_isa::{Target, Wave};

use crate::cli::failure::{Failure, Outcome};

/// `--target` and `--wave`. Use with `#[command(flatten)]`.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct TargetArguments {
    /// The processor, such as gfx942 or gfx90a:xnack-. Defaults to what the file says; in a container, it selects
    #[arg(long, value_name = "ID", value_parser = Target::parse)]
    pub target: Option<Target>,
    /// The wave size. Defaults to what the file says, or else to the processor's
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    pub wave: Option<Wave>,
}

impl TargetArguments {
    /// `--target` with `--wave` applied, if it was given.
    pub fn given(&self) -> Outcome<Option<Target>> {
        self.target.map(|target| self.with_wave(target)).transpose()
    }

    /// As `given`, for input that names no target of its own.
    pub fn required(&self) -> Outcome<Target> {
        self.given()?
            .ok_or_else(|| Failure::usage("this input does not name its processor: give one, as in --target gfx942"))
    }

    /// `target` with `--wave` applied.
    pub fn with_wave(&self, target: Target) -> Outcome<Target> {
        self.wave.map_or(Ok(target), |wave| target.with_wave(wave).map_err(Failure::usage))
    }
}

fn parse_wave(text: &str) -> Result<Wave, &'static str> {
    match text {
        "32" => Ok(Wave::W32),
        "64" => Ok(Wave::W64),
        _ => Err("a wave has 32 or 64 lanes"),
    }
}
