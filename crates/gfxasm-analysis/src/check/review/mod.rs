//! The findings of one run, over any number of files, and the forms in which they are shown.

mod sarif;
mod text;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::Arc;

use gfxasm_code::triage::{Facts, Triage, Triaged, Waived};
use gfxasm_code::{Finding, Severity};
use gfxasm_support::{Escaped, json};
use serde::Serialize;

use super::report::give_up;
use super::{Report, Unchecked};
pub use text::Detail;

/// Where a code object is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Origin {
    /// The path of the file that was checked.
    pub input: Arc<str>,
    /// The object's number in that file, if it is a container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<usize>,
}

/// `file`, or `file: object 3`.
impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(self.input.as_bytes()).fmt(f)?;
        self.object.map_or(Ok(()), |object| write!(f, ": object {object}"))
    }
}

/// A finding, or a thing that was not checked, with its code object.
#[derive(Clone, Debug, Serialize)]
pub struct Located<T> {
    /// What was found.
    #[serde(flatten)]
    pub item: T,
    /// Where.
    #[serde(flatten)]
    pub origin: Origin,
}

impl Triaged for Located<Finding> {
    fn facts(&self) -> Facts<'_> {
        self.item.facts()
    }
}

/// The finding after its line of source, or else after its file.
impl Display for Located<Finding> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.item.line, self.origin.object) {
            (Some(line), None) => write!(f, "{line}: {}", self.item),
            (Some(line), Some(object)) => write!(f, "{line}: {} (object {object})", self.item),
            (None, _) => write!(f, "{}: {}", self.origin, self.item),
        }
    }
}

/// All that a run has found.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// In the order of the files and their objects.
    pub findings: Vec<Located<Finding>>,
    /// How many findings triage has taken away.
    pub waived: Waived,
    /// Whether a file or a part of one could not be read.
    pub is_incomplete: bool,
    not_checked: Vec<Located<Unchecked>>,
    files: usize,
}

/// The findings of one rule, hazard and severity.
#[derive(Serialize)]
struct Tally {
    rule: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    hazard: Option<&'static str>,
    severity: Severity,
    count: usize,
}

impl Review {
    /// Adds the reports on one file's objects, each with its number if the file is a container.
    pub fn add_file(&mut self, input: &str, reports: Vec<(Report, Option<usize>)>) {
        let input = Arc::<str>::from(input);
        self.files += usize::from(!reports.is_empty());
        for (report, object) in reports {
            let origin = || Origin { input: input.clone(), object };
            self.findings.reserve(report.findings.len());
            self.findings.extend(give_up(report.findings).map(|item| Located { item, origin: origin() }));
            for gap in report.not_checked {
                match self.not_checked.iter_mut().find(|known| known.item.is_like(&gap)) {
                    Some(known) => known.item.count += gap.count,
                    None => self.not_checked.push(Located { item: gap, origin: origin() }),
                }
            }
        }
    }

    /// Whether no code object was checked.
    pub fn is_empty(&self) -> bool {
        self.files == 0
    }

    /// Whether a finding fails the command.
    pub fn fails(&self, triage: &Triage) -> bool {
        self.findings.iter().any(|finding| triage.fails(finding))
    }

    /// Errors first, and then the most frequent.
    fn summary(&self) -> Vec<Tally> {
        let mut tallies = BTreeMap::new();
        for Located { item: Finding { rule, hazard, severity, .. }, .. } in &self.findings {
            let none = Tally { rule, hazard: *hazard, severity: *severity, count: 0 };
            tallies.entry((*rule, *hazard, *severity == Severity::Error)).or_insert(none).count += 1;
        }
        let mut tallies: Vec<_> = tallies.into_values().collect();
        tallies.sort_by_key(|tally| (tally.severity != Severity::Error, std::cmp::Reverse(tally.count)));
        tallies
    }

    /// Writes every finding with all its facts.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Json<'a> {
            findings: &'a [Located<Finding>],
            not_checked: &'a [Located<Unchecked>],
            summary: Vec<Tally>,
            waived: Waived,
        }
        let (findings, not_checked) = (&self.findings, &self.not_checked);
        json::write_pretty(out, &Json { findings, not_checked, summary: self.summary(), waived: self.waived })?;
        writeln!(out)
    }
}
