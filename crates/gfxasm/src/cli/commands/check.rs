use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gfxasm_analysis::check::{self, Options, Report};
use gfxasm_code::triage::{Facts, Triaged};
use gfxasm_code::{Finding, Severity};
use gfxasm_support::text::counted;
use serde::Serialize;

use crate::cli::failure::{Exit, Failure, Outcome};
use crate::cli::files::{shown, stdout};
use crate::cli::input::{Input, Selection};
use crate::cli::triage::TriageArguments;

#[derive(clap::Args)]
pub struct Arguments {
    /// A code object, a file that holds some, or assembly source
    file: PathBuf,
    #[command(flatten)]
    triage: TriageArguments,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

/// A finding with the number of its object, if a container holds that.
#[derive(Serialize)]
struct Located {
    #[serde(flatten)]
    finding: Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<usize>,
}

impl Triaged for Located {
    fn facts(&self) -> Facts<'_> {
        self.finding.facts()
    }
}

#[derive(Serialize)]
struct Json<'a> {
    findings: &'a [Located],
    not_checked: &'a [check::Unchecked],
}

pub fn run(Arguments { file, triage: flags, json, selection }: Arguments) -> Outcome {
    let triage = flags.read(&check::names())?;
    let (reports, searched) = Input::read_with_lines(&file, &selection)?.map(&selection, |found| {
        // Damaged debug information costs a finding only its line.
        let (program, lines) = (found.program(&selection)?, found.lines().unwrap_or_default());
        let mut options = Options::default();
        (options.filter, options.lines) = (selection.filter(), Some(&*lines));
        (options.bundle_entry, options.target) = (found.embedded.id, selection.target.target);
        Ok((check::check(&program, options), found.in_container.then_some(found.index)))
    });
    if reports.is_empty() || searched.is_err() && flags.records() {
        return searched;
    }
    let (mut findings, mut gaps) = (Vec::new(), Report::default());
    for (mut report, object) in reports {
        findings.extend(report.findings.drain(..).map(|finding| Located { finding, object }));
        gaps.append(report);
    }
    flags.apply(&triage, &mut findings)?;
    let errors = findings.iter().filter(|located| located.finding.severity == Severity::Error).count();
    let out = &mut io::BufWriter::new(stdout());
    if json {
        super::print_json(out, &Json { findings: &findings, not_checked: &gaps.not_checked })?;
    } else {
        findings.iter().try_for_each(|located| writeln!(out, "{}", line(&file, &located.finding, located.object)))?;
        gaps.not_checked.iter().try_for_each(|gap| writeln!(out, "not checked: {gap}"))?;
        writeln!(out, "{}, {}", counted(errors, "error"), counted(findings.len() - errors, "warning"))?;
    }
    out.flush()?;
    searched?;
    if findings.iter().any(|finding| triage.fails(finding)) { Err(Failure::reported(Exit::No)) } else { Ok(()) }
}

/// A finding after its line of source, or else after the file and the object's number in it.
pub fn line(file: &Path, finding: &Finding, object: Option<usize>) -> String {
    match (&finding.line, object) {
        (Some(line), None) => format!("{line}: {finding}"),
        (Some(line), Some(object)) => format!("{line}: {finding} (object {object})"),
        (None, Some(object)) => format!("{}: object {object}: {finding}", shown(file)),
        (None, None) => format!("{}: {finding}", shown(file)),
    }
}
