use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gfxasm_analysis::diff::{self, Build, Change, Differences, Fact, Function, LoopPair, Measure, Rename, Shift};
use gfxasm_support::text::counted;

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
    if let (Some(pattern), true) = (&selection.kernel, before.iter().chain(&after).all(Build::is_empty)) {
        return Err(Failure::usage(format_args!("nothing in either file matches --kernel '{pattern}'")));
    }
    let mut differences = diff::compare(&before, &after, &pair).map_err(Failure::usage)?;
    if brief {
        differences.functions.iter_mut().for_each(|function| function.hunks.clear());
    }
    let out = &mut io::BufWriter::new(stdout());
    if json { super::print_json(out, &differences) } else { print(out, &differences) }?;
    out.flush()?;
    let passes = if fail_if.is_empty() { differences.is_empty() } else { passes_gate(&differences, &fail_if, &b)? };
    if passes { Ok(()) } else { Err(Failure::reported(Exit::No)) }
}

/// Says on standard error what fails, and what could not be judged.
fn passes_gate(differences: &Differences, measures: &[Measure], second: &Path) -> Outcome<bool> {
    if differences.paired() == 0 {
        return Err(Failure::usage("the builds have no function in common, so --fail-if judges nothing; use --pair"));
    }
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
    Ok(differences.worse_in(measures).map(report).count() == 0)
}

fn print(out: &mut dyn Write, differences: &Differences) -> io::Result<()> {
    differences.functions.iter().try_for_each(|function| print_function(out, function))?;
    if !differences.file.is_empty() {
        writeln!(out, "changed outside the functions")?;
        print_changes(out, &differences.file)?;
        writeln!(out)?;
    }
    let outside = match differences.file.len() {
        0 => String::new(),
        count => format!("; {} outside them", counted(count, "difference")),
    };
    let with = |status| differences.functions.iter().filter(|function| function.status == status).count();
    let [changed, removed, added] = ["changed", "removed", "added"].map(with);
    writeln!(
        out,
        "{} the same, {changed} changed, {removed} removed, {added} added{outside}",
        counted(differences.same, "function")
    )
}

fn print_changes(out: &mut dyn Write, changes: &[Change<Option<Fact>>]) -> io::Result<()> {
    changes.iter().try_for_each(|change| {
        let [before, after] =
            [&change.before, &change.after].map(|value| value.as_ref().map_or("none".to_owned(), Fact::to_string));
        writeln!(out, "  {:<18} {before} -> {after}", change.name)
    })
}

fn print_function(out: &mut dyn Write, function: &Function) -> io::Result<()> {
    writeln!(out, "{} ({}): {}", function.status, function.processor, super::title(function.name.as_deref()))?;
    if let Some(name) = &function.name_before {
        writeln!(out, "  {:<18} {}", "paired with", super::title(Some(name)))?;
    }
    if let Some(verdict) = function.judgement.verdict {
        let sides = [("worse", &function.judgement.worse), ("better", &function.judgement.better)].into_iter();
        let sides = sides.filter(|side| !side.1.is_empty()).map(|(word, shifts)| {
            let mut measures: Vec<_> = shifts.iter().map(|shift| shift.measure.to_string()).collect();
            measures.dedup();
            format!("{word} in {}", measures.join(", "))
        });
        writeln!(out, "  {:<18} {verdict} ({})", "verdict", sides.collect::<Vec<_>>().join("; "))?;
    }
    print_changes(out, &function.resources)?;
    let mix = function.mix.iter().filter(|_| function.status == "changed");
    for change in function.size.iter().chain(mix) {
        let growth = change.after as i64 - change.before as i64;
        writeln!(out, "  {:<18} {} -> {} ({growth:+})", change.name, change.before, change.after)?;
    }
    let changed_loops = function.loops.iter().filter(|pair| function.status == "changed" && !pair.is_same());
    changed_loops.into_iter().try_for_each(|pair| print_loop(out, pair))?;
    for hunk in &function.hunks {
        writeln!(out, "@@")?;
        hunk.rows.iter().try_for_each(|row| writeln!(out, "{} {:>8x}  {}", row.change, row.address, row.text))?;
    }
    writeln!(out)
}

fn print_loop(out: &mut dyn Write, pair: &LoopPair) -> io::Result<()> {
    match (&pair.before, &pair.after) {
        (Some(before), Some(after)) => {
            let from = if before.label == after.label { String::new() } else { format!("{} -> ", before.label) };
            let [old, new] = [before, after].map(|it| it.size.mix.by_name());
            let units: std::collections::BTreeSet<_> = old.keys().chain(new.keys()).collect();
            let changed = units.into_iter().filter_map(|unit| {
                let [old, new] = [&old, &new].map(|mix| mix.get(unit).copied().unwrap_or(0));
                (old != new).then(|| format!(", {unit} {old} -> {new}"))
            });
            let (old, new, changed) = (before.size.instructions, after.size.instructions, changed.collect::<String>());
            writeln!(out, "  loop {from}{}, depth {}: instructions {old} -> {new}{changed}", after.label, after.depth)
        }
        (before, after) => before.iter().chain(after).try_for_each(|it| {
            let (status, count) = (if after.is_some() { "added" } else { "removed" }, it.size.instructions);
            writeln!(
                out,
                "  loop {}, depth {}: {status}, {} ({})",
                it.label,
                it.depth,
                counted(count, "instruction"),
                it.size.mix
            )
        }),
    }
}
