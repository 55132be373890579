//! Findings for a person: repeats in groups, and first what is most likely a real fault.

use std::collections::HashMap;
use std::io::{self, Write};

use gfxasm_code::finding::{Source, place};
use gfxasm_code::triage::Triage;
use gfxasm_code::{Finding, Severity};
use gfxasm_support::parallel;
use gfxasm_support::text::counted;

use super::{Located, Review};

/// Fewer findings of one kind than this are each shown in full.
const LEAST_GROUP: usize = 3;
/// How many other places a group names.
const PLACES_SHOWN: usize = 6;

/// How much of the findings the text shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Only how many each rule has.
    Summary,
    /// The first of each kind, and where the others are.
    Grouped,
    /// Each on a line of its own.
    All,
}

/// Lower for the warnings that sound kernels have more rarely.
fn doubt(finding: &Finding) -> u8 {
    match (finding.rule, finding.source) {
        ("barrier" | "entry" | "scratch-size" | "unset-register" | "symbol", _) => 0,
        ("kernarg-size", _) if finding.instruction.is_some() => 0,
        ("missing-wait", _) => 1,
        (_, Some(Source::Undisputed)) => 2,
        ("runs-off-end" | "unused-load" | "user-sgprs" | "descriptor", _) => 3,
        (_, Some(_)) => 4,
        _ => 5,
    }
}

/// What the findings of a group share. Each error has a fix of its own, so only the same message joins two.
fn kind(Located { item: finding, .. }: &Located<Finding>) -> (&'static str, Option<&'static str>, String) {
    fn mnemonic(text: &str) -> &str {
        text.split(' ').next().unwrap_or(text)
    }
    let shape = match (&finding.instruction, &finding.other) {
        _ if finding.severity == Severity::Error => finding.message.clone(),
        (Some(own), Some(other)) => format!("{} {}", mnemonic(own), mnemonic(&other.instruction)),
        (own, _) => {
            let (own, message) = (own.as_deref().unwrap_or_default(), &finding.message);
            let rest = message.strip_prefix('`').and_then(|rest| rest.strip_prefix(own)).unwrap_or(message);
            rest.chars().filter(|letter| !letter.is_ascii_digit()).collect()
        }
    };
    (finding.rule, finding.hazard, shape)
}

/// Where a finding is, without what it has in common with the one before it.
fn position(found: &Located<Finding>, previous: &Located<Finding>) -> String {
    let (finding, is_same_object) = (&found.item, found.origin == previous.origin);
    if let Some(line) = finding.line.as_ref().filter(|&line| Some(line) != previous.item.line.as_ref()) {
        return line.to_string();
    }
    let kernel = finding.kernel.as_deref().filter(|_| !is_same_object || finding.kernel != previous.item.kernel);
    match (is_same_object, finding.address) {
        // The names of compiled kernels fill many lines.
        (true, Some(address)) if kernel.is_none_or(|name| name.len() > 40) => format!("{address:#x}"),
        (true, address) => place(kernel, address),
        (false, Some(address)) => format!("{} at {address:#x}", found.origin),
        (false, None) => found.origin.to_string(),
    }
}

impl Review {
    /// What fails the command comes first. Of equally likely faults the rarer comes first, since what a kernel does
    /// many times is more often meant.
    fn groups(&self, triage: &Triage) -> Vec<Vec<&Located<Finding>>> {
        let (mut groups, mut indices) = (Vec::<Vec<_>>::new(), HashMap::new());
        let with_kind = |found| (found, kind(found));
        parallel::gather(
            &self.findings,
            |found| found.item.message.len(),
            with_kind,
            |(found, kind)| {
                let index = *indices.entry(kind).or_insert(groups.len());
                groups.resize_with(groups.len().max(index + 1), Vec::new);
                groups[index].push(found);
            },
        );
        groups.sort_by_key(|group| {
            let (first, is_warning) = (group[0], group[0].item.severity != Severity::Error);
            (is_warning, !triage.fails(first), is_warning.then(|| (doubt(&first.item), group.len())))
        });
        groups
    }

    /// Writes the findings, what was not checked, and the counts.
    pub fn write_text(&self, out: &mut dyn Write, triage: &Triage, detail: Detail) -> io::Result<()> {
        if detail != Detail::Summary {
            for group in self.groups(triage) {
                write_group(out, &group, detail == Detail::All)?;
            }
            for gap in &self.not_checked {
                let file = if self.files > 1 { format!("{}: ", gap.origin) } else { String::new() };
                writeln!(out, "{file}not checked: {}", gap.item)?;
            }
        }
        let summary = self.summary();
        if summary.len() > 1 || detail == Detail::Summary {
            for tally in &summary {
                let severity = if tally.severity == Severity::Error { "error" } else { "warning" };
                let hazard = tally.hazard.map_or(String::new(), |name| format!(" {name}"));
                writeln!(out, "{:7}  {severity:7}  {}{hazard}", tally.count, tally.rule)?;
            }
        }
        let errors = self.findings.iter().filter(|found| found.item.severity == Severity::Error).count();
        write!(out, "{}, {}", counted(errors, "error"), counted(self.findings.len() - errors, "warning"))?;
        if self.files > 1 {
            write!(out, " in {}", counted(self.files, "file"))?;
        }
        for (count, how) in [(self.waived.allowed, "allowed"), (self.waived.known, "in the baseline")] {
            if count > 0 {
                write!(out, "; {count} {how}")?;
            }
        }
        writeln!(out)
    }
}

fn write_group(out: &mut dyn Write, group: &[&Located<Finding>], shows_all: bool) -> io::Result<()> {
    if shows_all || group.len() < LEAST_GROUP {
        return group.iter().try_for_each(|found| writeln!(out, "{found}"));
    }
    let places: Vec<_> = group.windows(2).take(PLACES_SHOWN).map(|pair| position(pair[1], pair[0])).collect();
    let rest = if group.len() > 1 + PLACES_SHOWN { ", ... (--all shows each)" } else { "" };
    writeln!(out, "{}\n    and {} more like it: {}{rest}", group[0], group.len() - 1, places.join(", "))
}
