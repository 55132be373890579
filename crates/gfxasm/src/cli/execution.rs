//! What the commands that run code share.

use std::io::{self, Write};
use std::path::Path;

use gfxasm_exec::{Finding, Printer, Rule, Settings};
use gfxasm_support::Escaped;

use crate::cli::failure::{Exit, Failure, Outcome};
use crate::cli::files::shown;

/// Use with `#[command(flatten)]`.
#[derive(clap::Args)]
pub struct Limits {
    /// Stop with a finding after this many wave instructions
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_steps)]
    max_steps: u64,
}

impl Limits {
    /// From here on, Ctrl-C ends the run with a finding that says where the waves are, and a second ends the program.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.max_steps = self.max_steps;
        // Standard output is the report's.
        settings.printer = Printer::new(|_, text| {
            let lines = text.split(|&byte| byte == b'\n').map(|line| Escaped(line).to_string().replace("\\x09", "\t"));
            _ = io::stderr().write_all(lines.collect::<Vec<_>>().join("\n").as_bytes());
        });
        let (progress, mut is_first) = (settings.progress.clone(), true);
        // It fails only where the program that embeds this one has a handler of its own.
        _ = ctrlc::set_handler(move || match std::mem::take(&mut is_first) {
            true => progress.interrupt(),
            false => std::process::exit(Exit::Interrupted as i32),
        });
        settings
    }
}

/// Each finding after its line of source, or else after the file. One missing barrier in unrolled code has a finding for
/// each pair of instructions, so the later ones of a sanitizer are only counted.
pub fn write_findings(out: &mut dyn Write, file: Option<&Path>, findings: &[Finding]) -> io::Result<()> {
    const SHOWN: usize = 5;
    let mut counts = Rule::SANITIZERS.map(|rule| (rule, 0));
    for finding in findings {
        counts.iter_mut().for_each(|(rule, count)| *count += usize::from(*rule == finding.rule));
        match (finding.line(), file) {
            _ if counts.iter().any(|&(rule, count)| rule == finding.rule && count > SHOWN) => {}
            (None, Some(file)) => writeln!(out, "{}: {finding}", shown(file))?,
            _ => writeln!(out, "{}", finding.with_line())?,
        }
    }
    counts.iter().filter(|count| count.1 > SHOWN).try_for_each(|(rule, count)| {
        writeln!(out, "    and {} more of {}, which --json lists", count - SHOWN, rule.name())
    })
}

pub fn verdict(findings: &[Finding]) -> Outcome {
    let has = |rule| findings.iter().any(|finding| finding.rule == rule);
    match findings {
        [] => Ok(()),
        _ if has(Rule::Interrupted) => Err(Failure::reported(Exit::Interrupted)),
        _ if has(Rule::Unsupported) => Err(Failure::reported(Exit::CannotJudge)),
        _ => Err(Failure::reported(Exit::No)),
    }
}
