//! The flags that choose among findings.

use std::path::PathBuf;

use gfxasm_code::triage::{Baseline, Triage, Triaged, Waived};

use crate::cli::failure::{Failure, Outcome};
use crate::cli::files;

/// Use with `#[command(flatten)]`.
#[derive(clap::Args, Clone, Debug)]
pub struct TriageArguments {
    /// Do not report this rule or hazard
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow: Vec<String>,
    /// Exit with 1 for this rule or hazard; `warnings` names all
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    deny: Vec<String>,
    /// Report only the findings that this file does not have
    #[arg(long, value_name = "FILE", conflicts_with = "write_baseline")]
    baseline: Option<PathBuf>,
    /// Record the findings in this file, as known from now on
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
}

impl TriageArguments {
    /// Reads the baseline. `names` are the command's rules and hazards.
    pub fn read(&self, names: &[&str]) -> Outcome<Triage> {
        let triage = Triage::new(self.allow.clone(), self.deny.clone(), names).map_err(Failure::usage)?;
        let read = |path: &PathBuf| Baseline::parse(&files::read(path)?).map_err(|cause| Failure::in_file(path, cause));
        let baseline = self.baseline.as_ref().map(read).transpose()?;
        Ok(Triage { baseline, ..triage })
    }

    /// Whether a baseline is to be written.
    pub fn records(&self) -> bool {
        self.write_baseline.is_some()
    }

    /// Leaves the findings that are to be reported. With `--write-baseline` it records them, and so leaves none.
    pub fn apply<F: Triaged>(&self, triage: &Triage, findings: &mut Vec<F>) -> Outcome<Waived> {
        let mut waived = triage.apply(findings);
        if let Some(path) = &self.write_baseline {
            files::write_with(path, |out| Ok(Baseline::of(&*findings).write(out)?))?;
            waived.known = std::mem::take(findings).len();
        }
        Ok(waived)
    }
}
