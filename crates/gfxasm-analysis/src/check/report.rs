//! What the rules found, and what they could not judge.

use std::fmt::{self, Display};

use gfxasm_code::finding::place;
use gfxasm_code::{Finding, Line, Lines, Place, Program, Severity};
use gfxasm_support::text::name_as_text;
use serde::Serialize;

/// Something that a rule could not judge. `Display` gives it as one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unchecked {
    /// The rule that is blind here.
    pub rule: &'static str,
    /// What it cannot see.
    pub reason: &'static str,
    /// How many places that holds for.
    pub count: usize,
    /// The symbol of the first one's kernel or function.
    pub kernel: Option<String>,
    /// The first one's address.
    pub address: Option<u64>,
}

impl Unchecked {
    pub(super) fn is_like(&self, other: &Unchecked) -> bool {
        (self.rule, self.reason) == (other.rule, other.reason)
    }
}

impl Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (place(self.kernel.as_deref(), self.address), self.count) {
            (place, _) if place.is_empty() => write!(f, "{} [{}]", self.reason, self.rule),
            (place, 1) => write!(f, "{}: {place} [{}]", self.reason, self.rule),
            (place, count) => write!(f, "{}: {place}, and {} more [{}]", self.reason, count - 1, self.rule),
        }
    }
}

/// Takes the findings out in order, and frees their room as it goes, so that a great many are never held twice.
pub(super) fn give_up(mut findings: Vec<Finding>) -> impl Iterator<Item = Finding> {
    const SPARE: usize = 4096;
    findings.reverse();
    std::iter::from_fn(move || {
        if findings.capacity() - findings.len() > SPARE {
            findings.shrink_to_fit();
        }
        findings.pop()
    })
}

/// The result of a check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Those of the file, then of the descriptors, then of the code.
    pub findings: Vec<Finding>,
    /// One for each rule and reason.
    pub not_checked: Vec<Unchecked>,
}

impl Report {
    /// Adds another report to this one.
    pub fn append(&mut self, other: Report) {
        self.findings.reserve(other.findings.len());
        self.findings.extend(give_up(other.findings));
        other.not_checked.into_iter().for_each(|gap| self.add_gap(gap));
    }

    fn add_gap(&mut self, gap: Unchecked) {
        match self.not_checked.iter_mut().find(|known| known.is_like(&gap)) {
            Some(known) => known.count += gap.count,
            None => self.not_checked.push(gap),
        }
    }

    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

/// Collects a report on one function, one kernel, or the file as a whole.
pub(super) struct Notes<'n> {
    program: &'n Program<'n>,
    lines: Option<&'n Lines>,
    name: Option<&'n [u8]>,
    pub report: Report,
}

impl<'n> Notes<'n> {
    pub fn new(program: &'n Program<'n>, lines: Option<&'n Lines>, name: Option<&'n [u8]>) -> Notes<'n> {
        Notes { program, lines, name, report: Report::default() }
    }

    pub fn address(&self, (section, offset): Place) -> u64 {
        self.program.object().sections()[section].address.wrapping_add(offset)
    }

    pub fn line(&self, place: Place) -> Option<&'n Line> {
        self.lines?.at(place)
    }

    /// Gives the finding, so that its other facts can be set.
    pub fn add(
        &mut self,
        severity: Severity,
        rule: &'static str,
        place: Option<Place>,
        message: String,
    ) -> &mut Finding {
        debug_assert!(super::RULES.iter().any(|known| known.0 == rule), "{rule} is not among the rules");
        let mut finding = Finding::new(rule, severity, message);
        finding.kernel = self.name.map(name_as_text);
        finding.address = place.map(|place| self.address(place));
        finding.line = place.and_then(|place| self.line(place)).cloned();
        self.report.findings.push_mut(finding)
    }

    pub fn error(&mut self, rule: &'static str, place: Option<Place>, message: impl Display) {
        self.add(Severity::Error, rule, place, message.to_string());
    }

    pub fn warning(&mut self, rule: &'static str, place: Option<Place>, message: impl Display) {
        self.add(Severity::Warning, rule, place, message.to_string());
    }

    pub fn not_checked(&mut self, rule: &'static str, place: Option<Place>, reason: &'static str) {
        let (kernel, address) = (self.name.map(name_as_text), place.map(|place| self.address(place)));
        self.report.add_gap(Unchecked { rule, reason, count: 1, kernel, address });
    }
}
