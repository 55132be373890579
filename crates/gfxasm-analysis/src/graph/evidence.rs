//! What `check` and a run have found, sorted to the functions and instructions of a graph.

use std::collections::HashMap;

use gfxasm_code::flow::Flow;
use gfxasm_code::{Finding, Line, Lines, Severity};
use gfxasm_support::text::name_as_text;
use serde::Serialize;

/// What a graph shows besides the code.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Evidence<'a> {
    /// Gives instructions their file and line.
    pub lines: Option<&'a Lines>,
    /// From `check`.
    pub findings: &'a [Finding],
}

/// A finding as a graph has it.
#[derive(Serialize)]
pub(super) struct Note {
    /// `check` or `run`.
    by: &'static str,
    rule: &'static str,
    severity: Severity,
    message: String,
    #[serde(flatten)]
    line: Option<Line>,
    /// An index in the function's instructions. `None` for a fault of the descriptor or the file.
    instruction: Option<usize>,
    /// The instruction that it conflicts with.
    other: Option<usize>,
}

pub(super) struct Index<'a> {
    pub evidence: Evidence<'a>,
    /// By the symbol of the function.
    findings: HashMap<Option<&'a str>, Vec<&'a Finding>>,
}

impl<'a> Index<'a> {
    pub fn new(evidence: Evidence<'a>) -> Index<'a> {
        let mut findings = HashMap::<_, Vec<_>>::new();
        evidence.findings.iter().for_each(|it| findings.entry(it.kernel.as_deref()).or_default().push(it));
        Index { evidence, findings }
    }

    /// A fault of the whole file is shown with each function.
    pub fn notes(&self, flow: &Flow) -> Vec<Note> {
        let step_at = |address| flow.steps.binary_search_by_key(&address, |step| step.address).ok();
        let name = flow.region.function.map(name_as_text);
        let unnamed = self.findings.get(&None).into_iter().flatten();
        let unnamed =
            unnamed.filter(|it| it.address.is_none_or(|address| name.is_none() && step_at(address).is_some()));
        let named = self.findings.get(&name.as_deref()).filter(|_| name.is_some()).into_iter().flatten();
        let note = |finding: &&Finding| Note {
            by: "check",
            rule: finding.rule,
            severity: finding.severity,
            message: finding.message.clone(),
            line: finding.line.clone(),
            // Before linking, a descriptor can have the same address as an instruction.
            instruction: finding.address.filter(|_| finding.instruction.is_some()).and_then(step_at),
            other: finding.other.as_ref().and_then(|other| step_at(other.address)),
        };
        unnamed.chain(named).map(note).collect()
    }
}
