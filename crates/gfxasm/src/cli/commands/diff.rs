use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gfxasm_analysis::diff::{Build, Differences, Function, Measure, Rename, Shift};

use crate::cli::failure::{Exit, Failure, Outcome, to_stderr, warn};
use crate::cli::files::stdout;
use crate::cli::input::{Found, Input, Selection};
use crate::cli::launching::LaunchLimits;

#[derive(clap::Args)]
pub struct Arguments {
    /// The first build: a code object, a file that holds some, or assembly source
    a: PathBuf,
    /// The second build
    b: PathBuf,
    /// Compare these two functions, though their names differ. May be repeated
    #[arg(long, value_name = "NAME=NAME", conflicts_with = "run")]
    pair: Vec<Rename>,
    /// Exit with 1 only if B is worse in one of these: scratch, spills, vgprs, occupancy, size, loops
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',', conflicts_with = "run")]
    fail_if: Vec<Measure>,
    /// Leave out the instructions
    #[arg(long)]
    brief: bool,
    /// Run this launch on both, and compare every buffer instead of the code
    #[arg(long, value_name = "LAUNCH", conflicts_with_all = ["brief"])]
    run: Option<PathBuf>,
    #[command(flatten)]
    limits: LaunchLimits,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(Arguments { a, b, pair, fail_if, brief, run, limits, json, selection }: Arguments) -> Outcome {
    if let Some(launch) = run {
        return super::diff_run::run([&a, &b], &launch, &limits, &selection, json);
    }
    // A kernel that only one side has is a difference, so its name must not be what chooses the objects.
    let any_kernel = Selection { kernel: None, ..selection.clone() };
    let read = |path: &Path| {
        let snapshots = |found: Found| Ok(Build::new(&found.program(&selection)?, selection.filter()));
        let (objects, outcome) = Input::read_or_assemble(path, &selection)?.map(&any_kernel, snapshots);
        outcome.map(|()| objects)
    };
    let (before, after) = (read(&a)?, read(&b)?);
    let compared = crate::diff::compare_builds(&before, &after, selection.kernel.as_ref(), &pair);
    let mut differences = compared.map_err(Failure::usage)?;
    if brief {
        differences.functions.iter_mut().for_each(|function| function.hunks.clear());
    }
    let out = &mut io::BufWriter::new(stdout());
    if json { super::print_json(out, &differences) } else { write!(out, "{differences}") }?;
    out.flush()?;
    let passes = crate::diff::passes(&differences, &fail_if).map_err(Failure::usage)?;
    if !fail_if.is_empty() {
        explain_gate(&differences, &fail_if, &b);
    }
    if passes { Ok(()) } else { Err(Failure::reported(Exit::No)) }
}

/// Says on standard error what fails, and what could not be judged.
fn explain_gate(differences: &Differences, measures: &[Measure], second: &Path) {
    for function in differences.functions.iter().filter(|function| function.status == "added") {
        let name = super::title(function.name.as_deref());
        warn(
            second,
            format_args!("{name} is not judged, since the first build lacks it; --pair can give it a partner"),
        );
    }
    let report = |(function, shift): (&Function, &Shift)| {
        let name = super::title(function.name.as_deref());
        to_stderr(format_args!("worse in {} ({}): {name}: {shift}", shift.measure, function.processor));
    };
    differences.worse_in(measures).for_each(report);
}
