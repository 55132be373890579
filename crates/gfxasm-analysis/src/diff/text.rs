//! The differences as `gfxasm diff` prints them.

use std::fmt::{self, Display, Formatter};

use gfxasm_support::text::{counted, title};

use super::{Change, Differences, Fact, Function, LoopPair};

impl Display for Differences {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        print(out, self)
    }
}

fn print(out: &mut Formatter, differences: &Differences) -> fmt::Result {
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

fn print_changes(out: &mut Formatter, changes: &[Change<Option<Fact>>]) -> fmt::Result {
    changes.iter().try_for_each(|change| {
        let [before, after] =
            [&change.before, &change.after].map(|value| value.as_ref().map_or("none".to_owned(), Fact::to_string));
        writeln!(out, "  {:<18} {before} -> {after}", change.name)
    })
}

fn print_function(out: &mut Formatter, function: &Function) -> fmt::Result {
    writeln!(out, "{} ({}): {}", function.status, function.processor, title(function.name.as_deref()))?;
    if let Some(name) = &function.name_before {
        writeln!(out, "  {:<18} {}", "paired with", title(Some(name)))?;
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

fn print_loop(out: &mut Formatter, pair: &LoopPair) -> fmt::Result {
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
