use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gfxasm_analysis::diff::{self, Build, Change, Differences, Function};
use gfxasm_support::text::counted;

use crate::cli::failure::{Exit, Failure, Outcome};
use crate::cli::files::stdout;
use crate::cli::input::{Found, Input, Selection};
use crate::cli::launching::LaunchLimits;

#[derive(clap::Args)]
pub struct Arguments {
    /// The first build: a code object, a file that holds some, or assembly source
    a: PathBuf,
    /// The second build
    b: PathBuf,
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

pub fn run(Arguments { a, b, brief, run, limits, json, selection }: Arguments) -> Outcome {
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
    let mut differences = diff::compare(&before, &after);
    if brief {
        differences.functions.iter_mut().for_each(|function| function.hunks.clear());
    }
    let out = &mut io::BufWriter::new(stdout());
    if json { super::print_json(out, &differences) } else { print(out, &differences) }?;
    out.flush()?;
    if differences.is_empty() { Ok(()) } else { Err(Failure::reported(Exit::No)) }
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

fn print_changes(out: &mut dyn Write, changes: &[Change<Option<String>>]) -> io::Result<()> {
    changes.iter().try_for_each(|change| {
        let [before, after] = [&change.before, &change.after].map(|value| value.as_deref().unwrap_or("none"));
        writeln!(out, "  {:<18} {before} -> {after}", change.name)
    })
}

fn print_function(out: &mut dyn Write, function: &Function) -> io::Result<()> {
    writeln!(out, "{} ({}): {}", function.status, function.processor, super::title(function.name.as_deref()))?;
    print_changes(out, &function.resources)?;
    let mix = function.mix.iter().filter(|_| function.status == "changed");
    for change in function.size.iter().chain(mix) {
        let growth = change.after as i64 - change.before as i64;
        writeln!(out, "  {:<18} {} -> {} ({growth:+})", change.name, change.before, change.after)?;
    }
    for hunk in &function.hunks {
        writeln!(out, "@@")?;
        hunk.rows.iter().try_for_each(|row| writeln!(out, "{} {:>8x}  {}", row.change, row.address, row.text))?;
    }
    writeln!(out)
}
