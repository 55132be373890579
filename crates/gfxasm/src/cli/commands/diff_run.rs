//! `diff --run`.

use std::io::{self, Write};
use std::path::Path;

use gfxasm_exec::{Rival, RunDifferences};
use gfxasm_support::text::counted;

use crate::cli::execution::{verdict, write_findings};
use crate::cli::failure::{Exit, Failure, Outcome};
use crate::cli::files::stdout;
use crate::cli::input::{Found, Input, Selection};
use crate::cli::launching::{LaunchLimits, failure, read_launch, with_kernel};
use crate::cli::progress;

pub fn run(files: [&Path; 2], path: &Path, limits: &LaunchLimits, selection: &Selection, json: bool) -> Outcome {
    let launch = read_launch(path)?;
    let [a, b] = [Input::read_with_lines(files[0], selection)?, Input::read_with_lines(files[1], selection)?];
    with_kernel(&a, selection, Some(&launch), |a, first| {
        with_kernel(&b, selection, Some(&launch), |b, second| {
            let (rivals, settings) = ([rival(a, &first), rival(b, &second)], limits.settings());
            let compared = progress::during("running both", || launch.compare(rivals, &settings));
            let differences = compared.map_err(|(side, error)| failure(error, Some(path), files[side]))?;
            let out = &mut io::BufWriter::new(stdout());
            if json { super::print_json(out, &differences) } else { print(out, files, &differences) }?;
            out.flush()?;
            verdict(&differences.findings.concat())?;
            if differences.same { Ok(()) } else { Err(Failure::reported(Exit::No)) }
        })
    })
}

fn rival<'a>(found: &'a Found, kernel: &'a Option<String>) -> Rival<'a> {
    Rival { object: found.object().bytes(), lines: found.input.file.lines.as_ref(), kernel: kernel.as_deref() }
}

fn print(out: &mut dyn Write, files: [&Path; 2], differences: &RunDifferences) -> io::Result<()> {
    (0..2).try_for_each(|side| write_findings(out, Some(files[side]), &differences.findings[side]))?;
    differences.buffers.iter().try_for_each(|buffer| writeln!(out, "{buffer}"))?;
    let outcome = match differences.buffers.len() {
        _ if differences.same => "every buffer is the same".into(),
        0 => "no buffer was compared, since a run did not end".into(),
        1 => "1 buffer differs".into(),
        count => format!("{count} buffers differ"),
    };
    let [a, b] = differences.instructions;
    writeln!(out, "{outcome}; A ran {}, and B {b}", counted(a as usize, "wave instruction"))
}
