//! `fix`: source with the waits and nops that it lacks.
//!
//! Each round assembles the source, asks the rules of `check` what its instructions need, and gives that to the lines
//! that they come from. Waits are settled first, since they count as wait states.

mod build;
mod distances;
mod sites;
mod text;

use gfxasm_asm::{Diagnostic, Options, Source};
use gfxasm_code::finding::Fix;
use gfxasm_code::triage::Triage;
use gfxasm_code::{Finding, Line};
use serde::Serialize;

use crate::check::Stage;
use build::Build;
use distances::Distances;
use sites::Sites;

/// Real code settles in three rounds. Each branch that forbids an insertion takes one more.
const MOST_ROUNDS: usize = 40;

/// What [`fix`] has made of a source.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fixed {
    /// The source with its new lines. Diagnostics and findings number its lines as they were without them.
    #[serde(skip)]
    pub source: Source,
    /// What has been inserted, in the order of the lines.
    pub inserted: Vec<Insertion>,
    /// What is needed, and could not be inserted.
    pub refused: Vec<Refusal>,
    /// What `check` finds in the result.
    pub findings: Vec<Finding>,
    /// The assembler's warnings about the result.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

/// The instructions that now stand before one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Insertion {
    /// The line, counted from 1 in the source as it was given.
    pub line: usize,
    /// The instructions.
    pub fix: Fix,
    /// What they are for: registers, `LDS`, the names of hazards and the like.
    pub subjects: Vec<String>,
    /// Whether the line is in a macro or a repetition, and some of its uses need less.
    pub is_more_than_some_need: bool,
}

/// A change that an instruction needs, and that has no place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// The instruction's line.
    #[serde(flatten)]
    pub line: Option<Line>,
    /// The instruction, as text.
    pub instruction: String,
    /// What it needs.
    pub fix: Fix,
    /// Why that is not there.
    pub reason: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`: cannot {}, since {}", self.instruction, self.fix, self.reason)
    }
}

impl Fixed {
    /// Whether no wait is missing, no hazard is left, and `check` finds no error.
    pub fn is_whole(&self) -> bool {
        let is_left = |finding: &Finding| Stage::ALL.iter().any(|stage| stage.rule() == finding.rule);
        let is_error = |finding: &Finding| finding.severity == gfxasm_code::Severity::Error;
        self.refused.is_empty() && !self.findings.iter().any(|finding| is_left(finding) || is_error(finding))
    }
}

/// Why there is no result.
#[derive(Debug)]
pub enum Failure {
    /// Neither the options nor the source name a processor. These are the errors up to there.
    NoTarget(Vec<Diagnostic>),
    /// The source has errors, or would have them with the new lines.
    Source(Vec<Diagnostic>),
    /// What the source gives cannot be read as a program.
    Format(gfxasm_object::ReadError),
}

impl Failure {
    fn of_source(message: impl Into<String>) -> Failure {
        Failure::Source(vec![Diagnostic::new(gfxasm_asm::Severity::Error, message, None)])
    }
}

impl From<gfxasm_object::ReadError> for Failure {
    fn from(cause: gfxasm_object::ReadError) -> Failure {
        Failure::Format(cause)
    }
}

/// Inserts the weakest waits and the fewest nops that the source needs. What `triage` allows is left as it is.
pub fn fix(source: &Source, options: &Options, triage: &Triage) -> Result<Fixed, Failure> {
    let mut options = options.clone();
    (options.record_instructions, options.record_spots, options.listing) = (true, true, None);
    let original = Build::new(source.clone(), &options)?;
    let (mut sites, distances) = (Sites::new(&original), Distances::of(&original)?);
    let (mut latest, mut refused) = (None::<Build>, Vec::new());
    for round in 1.. {
        let build = latest.as_ref().unwrap_or(&original);
        refused.clear();
        let mut is_changed = distances.forbid_what_breaks(build, &mut sites)?;
        for stage in Stage::ALL {
            is_changed = is_changed || sites.place(stage, build.wants(stage, triage)?, &mut refused);
        }
        if !is_changed {
            break;
        } else if round == MOST_ROUNDS {
            return Err(Failure::of_source(format!("what this source needs has not settled in {MOST_ROUNDS} rounds")));
        }
        let addends = distances.addends(&mut sites);
        latest = Some(Build::new(sites.render(&addends), &options)?.of(&original)?);
    }
    let last = latest.as_ref().unwrap_or(&original);
    let mut findings = last.findings()?;
    triage.apply(&mut findings);
    let (source, warnings) = (last.source.clone(), last.assembly.diagnostics.clone());
    Ok(Fixed { source, inserted: sites.insertions(), refused, findings, warnings })
}
