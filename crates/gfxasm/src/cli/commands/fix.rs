//! `gfxasm fix`.

use std::path::{Path, PathBuf};

use gfxasm_analysis::check;
use gfxasm_analysis::fix::{self, Fixed};
use gfxasm_asm::{Options, Source};
use gfxasm_code::finding::Fix;
use gfxasm_code::triage::Triage;
use gfxasm_support::text::counted;
use gfxasm_support::{file, input};

use super::asm::{SourceArguments, report};
use crate::cli::failure::{Exit, Failure, Outcome, to_stderr};
use crate::cli::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly source; - is standard input
    source: PathBuf,
    /// The new source, which may be SOURCE itself; - is standard output
    #[arg(short, long, value_name = "OUT.s", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    reading: SourceArguments,
    /// Leave this rule or hazard as it is, or turn the strict error with this name into a warning
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow: Vec<String>,
    /// Print what was inserted and what is left, as JSON. The source then needs -o
    #[arg(long, requires = "output")]
    json: bool,
}

pub fn run(Arguments { source: path, output, reading, allow, json }: Arguments) -> Outcome {
    if json && file::is_standard_stream(&output) {
        return Err(Failure::usage("--json takes standard output; name a file with -o"));
    }
    let (options, triage) = reading.options(&allow, &check::names())?;
    let contents = files::read(&path)?;
    if !input::is_text(&contents) {
        return Err(Failure::in_file(&path, crate::fix::NOT_SOURCE));
    }
    let fixed = mend(&path, &Source::from_file(&path, contents.to_vec()), &options, &triage)?;
    report(&fixed.warnings)?;
    let text = input::encode_as(&contents, fixed.source.text());
    file::write_copy(&output, &path, |out| out.write_all(&text)).map_err(|error| Failure::unwritten(&output, error))?;
    if json {
        super::print_json(&mut files::stdout(), &fixed)?;
        return if fixed.is_whole() { Ok(()) } else { Err(Failure::reported(Exit::No)) };
    }
    let shown = files::shown(&path);
    for insertion in fixed.inserted.iter().filter(|insertion| insertion.is_more_than_some_need) {
        to_stderr(format_args!(
            "{shown}:{}: note: some uses of this line need less than what is now before it",
            insertion.line
        ));
    }
    let count = |fix: &Fix| if let Fix::Insert(lines) = fix { lines.len() } else { 0 };
    let count = fixed.inserted.iter().map(|insertion| count(&insertion.fix)).sum();
    to_stderr(format_args!("{shown}: inserted {}", counted(count, "instruction")));
    tell_what_is_left(&path, &fixed)
}

pub fn mend(path: &Path, source: &Source, options: &Options, triage: &Triage) -> Outcome<Fixed> {
    fix::fix(source, options, triage).map_err(|failure| match failure {
        fix::Failure::NoTarget(diagnostics) => super::asm::no_target(path, report(&diagnostics)),
        fix::Failure::Source(diagnostics) => report(&diagnostics).err().unwrap_or(Failure::reported(Exit::No)),
        fix::Failure::Format(cause) => Failure::in_file(path, cause),
    })
}

/// Prints the findings of the result, and fails unless it is whole.
pub fn tell_what_is_left(path: &Path, fixed: &Fixed) -> Outcome {
    fixed.findings.iter().for_each(|finding| to_stderr(super::check::line(path, finding)));
    for refusal in &fixed.refused {
        let place = refusal.line.as_ref().map_or_else(|| files::shown(path).to_string(), ToString::to_string);
        to_stderr(format_args!("{place}: error: {refusal}"));
    }
    if fixed.is_whole() { Ok(()) } else { Err(Failure::reported(Exit::No)) }
}
