use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use gfxasm_analysis::check::{self, Detail, Located, Options, Origin, Review};
use gfxasm_code::Finding;

use crate::cli::failure::{Exit, Failure, Outcome};
use crate::cli::files::{self, stdout};
use crate::cli::folders;
use crate::cli::input::{Input, Selection};
use crate::cli::triage::TriageArguments;

#[derive(clap::Args)]
pub struct Arguments {
    /// Code objects, files that hold some, assembly sources, or folders with any of those
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    triage: TriageArguments,
    /// Print JSON
    #[arg(long, group = "form")]
    json: bool,
    /// Print SARIF, for code review tools
    #[arg(long, group = "form")]
    sarif: bool,
    /// Print each finding in full, and group no repeats
    #[arg(long, group = "form")]
    all: bool,
    /// Print only how many findings each rule has
    #[arg(long, group = "form")]
    summary: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(Arguments { files, triage: flags, json, sarif, all, summary, selection }: Arguments) -> Outcome {
    gfxasm_support::memory::keep_freed_pages();
    // The process is about to end, and to free each finding first would keep one core busy.
    let (triage, mut review) = (flags.read(&check::names())?, ManuallyDrop::new(Review::default()));
    let read = folders::for_each_input(&files, &selection, |input| add(input, &selection, &mut review));
    if review.is_empty() || read.is_err() && flags.records() {
        return read;
    }
    (review.waived, review.is_incomplete) = (flags.apply(&triage, &mut review.findings)?, read.is_err());
    let out = &mut io::BufWriter::new(stdout());
    match () {
        _ if json => review.write_json(out),
        _ if sarif => review.write_sarif(out, &triage),
        _ if all => review.write_text(out, &triage, Detail::All),
        _ if summary => review.write_text(out, &triage, Detail::Summary),
        _ => review.write_text(out, &triage, Detail::Grouped),
    }?;
    out.flush()?;
    read?;
    if review.fails(&triage) { Err(Failure::reported(Exit::No)) } else { Ok(()) }
}

fn add(input: &Input, selection: &Selection, review: &mut Review) -> Outcome {
    let (reports, searched) = input.map(selection, |found| {
        // Damaged debug information costs a finding only its line.
        let (program, lines) = (found.program(selection)?, found.lines().unwrap_or_default());
        let mut options = Options::default();
        (options.filter, options.lines) = (selection.filter(), Some(&*lines));
        (options.bundle_entry, options.target) = (found.embedded.id, selection.target.target);
        Ok((check::check(&program, options), found.in_container.then_some(found.index)))
    });
    review.add_file(&files::name(&input.path), reports);
    searched
}

/// A finding after its line of source, or else after the file.
pub fn line(file: &Path, finding: &Finding) -> String {
    Located { item: finding.clone(), origin: Origin { input: files::name(file).into(), object: None } }.to_string()
}
