//! What `check` and a run have found, sorted to the functions and instructions of a graph.

use std::collections::HashMap;

use gfxasm_code::flow::Flow;
use gfxasm_code::{Finding, Line, Lines, Region, Severity};
use gfxasm_exec::{Counts, InstructionCounts, LoopCounts, Report};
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
    /// A run of the same linked file, with its profile. The graph then has the functions that ran, the kernel first.
    pub run: Option<&'a Report>,
}

/// A finding as a graph has it.
#[derive(Serialize)]
pub(super) struct Note {
    /// `check` or `run`.
    by: &'static str,
    rule: &'static str,
    severity: Severity,
    message: String,
    /// How often a run made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    #[serde(flatten)]
    line: Option<Line>,
    /// An index in the function's instructions. `None` for a fault of the descriptor, the file or the results.
    instruction: Option<usize>,
    /// The instruction that it conflicts with.
    other: Option<usize>,
}

/// What holds for a whole run.
#[derive(Serialize)]
pub(super) struct Totals {
    counts: Counts,
    lds_banks: u32,
    segment_bytes: u32,
}

pub(super) struct Index<'a> {
    pub evidence: Evidence<'a>,
    /// By the symbol of the function.
    findings: HashMap<Option<&'a str>, Vec<&'a Finding>>,
}

fn step_at(flow: &Flow, address: u64) -> Option<usize> {
    flow.steps.binary_search_by_key(&address, |step| step.address).ok()
}

impl<'a> Index<'a> {
    pub fn new(evidence: Evidence<'a>) -> Index<'a> {
        let mut findings = HashMap::<_, Vec<_>>::new();
        evidence.findings.iter().for_each(|it| findings.entry(it.kernel.as_deref()).or_default().push(it));
        Index { evidence, findings }
    }

    pub fn is_launched(&self, region: &Region) -> bool {
        self.evidence.run.is_some_and(|run| region.function == Some(run.kernel.as_bytes()))
    }

    /// Without a run, every function is shown.
    pub fn shows(&self, region: &Region) -> bool {
        let has_run =
            || self.ran_from(region.address).is_some_and(|it| it.address - region.address < region.bytes.len() as u64);
        self.evidence.run.is_none() || self.is_launched(region) || has_run()
    }

    /// The first instruction that ran, at this address or after it.
    fn ran_from(&self, address: u64) -> Option<&'a InstructionCounts> {
        let all = &self.evidence.run?.profile.as_ref()?.instructions;
        all.get(all.partition_point(|it| it.address < address))
    }

    pub fn counts(&self, address: u64) -> Option<Counts> {
        self.ran_from(address).filter(|it| it.address == address).map(|it| it.counts)
    }

    pub fn loop_counts(&self, header: u64) -> Option<&'a LoopCounts> {
        let all = &self.evidence.run?.profile.as_ref()?.loops;
        all.binary_search_by_key(&header, |it| it.address).ok().map(|index| &all[index])
    }

    pub fn totals(&self) -> Option<Totals> {
        let profile = self.evidence.run?.profile.as_ref()?;
        Some(Totals { counts: profile.total, lds_banks: profile.lds_banks, segment_bytes: profile.segment_bytes })
    }

    pub fn notes(&self, flow: &Flow) -> Vec<Note> {
        let from_run = self.evidence.run.iter().flat_map(|run| &run.findings);
        from_run.filter_map(|finding| self.of_run(finding, flow)).chain(self.of_check(flow)).collect()
    }

    /// A finding that has no instruction belongs to the kernel.
    fn of_run(&self, finding: &gfxasm_exec::Finding, flow: &Flow) -> Option<Note> {
        let place = finding.places.first();
        let instruction = match place.and_then(|place| place.address) {
            Some(address) if self.counts(address).is_some() => Some(step_at(flow, address)?),
            address => Some(address.and_then(|address| step_at(flow, address)))
                .filter(|it| it.is_some() || self.is_launched(&flow.region))?,
        };
        Some(Note {
            by: "run",
            rule: finding.rule.name(),
            severity: Severity::Error,
            message: finding.message.clone(),
            count: Some(finding.count),
            line: finding.line().cloned(),
            instruction,
            other: finding.other.as_ref().and_then(|other| step_at(flow, other.address?)),
        })
    }

    /// A fault of the whole file is shown with each function.
    fn of_check(&self, flow: &Flow) -> Vec<Note> {
        let name = flow.region.function.map(name_as_text);
        let is_linked = flow.region.address != flow.region.offset;
        let is_here = |address| name.is_none() && step_at(flow, address).is_some();
        let unnamed = self.findings.get(&None).into_iter().flatten().filter(|it| it.address.is_none_or(is_here));
        let named = self.findings.get(&name.as_deref()).filter(|_| name.is_some()).into_iter().flatten();
        let note = |finding: &&Finding| Note {
            by: "check",
            rule: finding.rule,
            severity: finding.severity,
            message: finding.message.clone(),
            count: None,
            line: finding.line.clone(),
            // Before linking, a descriptor can have the same address as an instruction.
            instruction: finding
                .address
                .filter(|_| is_linked || finding.instruction.is_some())
                .and_then(|it| step_at(flow, it)),
            other: finding.other.as_ref().and_then(|other| step_at(flow, other.address)),
        };
        unnamed.chain(named).map(note).collect()
    }
}
