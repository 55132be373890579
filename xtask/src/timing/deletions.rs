//! `cargo xtask deletions`: deletes each wait and each barrier of compiled kernels in turn, and counts what `check` and
//! the sanitizers find.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gfxasm_exec::Rule;
use gfxasm_isa::Target;

use super::launched::{Built, compile};
use super::listing::mnemonic;
use super::parse_target;
use crate::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to compile the project's kernels for; `/64` after a name asks for waves of 64
    #[arg(long, value_delimiter = ',')]
    #[arg(default_value = "gfx700,gfx803,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1100/64,gfx1201,gfx1250")]
    targets: Vec<String>,
    /// The levels of optimisation
    #[arg(long, value_delimiter = ',', default_value = "0,2")]
    levels: Vec<String>,
    /// Print each deletion that only one of the two finds
    #[arg(long)]
    show: bool,
    #[arg(long, default_value = "clang-22")]
    clang: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Kind {
    Waits,
    Barriers,
}

fn kind_of(line: &str) -> Option<Kind> {
    match mnemonic(line) {
        "s_barrier" | "s_barrier_wait" => Some(Kind::Barriers),
        // These are for hazards, which the sanitizers do not look for.
        "s_waitcnt_depctr" | "s_wait_alu" => None,
        name => name.starts_with("s_wait").then_some(Kind::Waits),
    }
}

/// For each kind, the deletions by whether `check` and the sanitizers find them.
type Tally = BTreeMap<(Kind, [bool; 2]), usize>;

pub fn run(arguments: &Arguments) -> Outcome {
    let (mut by_both, mut by_check) = (0, 0);
    println!("target      kind        both  only check  only sanitizers  neither");
    for name in &arguments.targets {
        let (target, mut tally) = (parse_target(name)?, Tally::new());
        for level in &arguments.levels {
            for (kernel, source) in compile(&arguments.clang, target, &format!("-O{level}"))? {
                let title = format!("{name} -O{level} {kernel}");
                study(&source, target, arguments.show.then_some(&title), &mut tally)
                    .map_err(|error| format!("{title}: {error}"))?;
            }
        }
        for kind in [Kind::Waits, Kind::Barriers] {
            let count = |finders| tally.get(&(kind, finders)).copied().unwrap_or(0);
            let [both, check, sanitizers, neither] = [[true; 2], [true, false], [false, true], [false; 2]].map(count);
            println!("{name:11} {:9} {both:6} {check:11} {sanitizers:16} {neither:8}", format!("{kind:?}"));
            (by_both, by_check) = (by_both + both, by_check + both + check);
        }
    }
    println!("the sanitizers find {by_both} of the {by_check} that check finds on a path that the launch takes");
    if by_check > 0 && 100 * by_both >= 95 * by_check { Ok(()) } else { Err("that is fewer than 95%".into()) }
}

fn study(source: &str, target: Target, title: Option<&str>, tally: &mut Tally) -> Outcome {
    let (lines, sound) = (Vec::from_iter(source.lines()), Built::new(source, target)?);
    let (report, known) = (sound.run(true)?, sound.check()?.len());
    if let Some(finding) = report.findings.first() {
        return Err(format!("before any deletion: {finding}").into());
    }
    let ran: BTreeSet<_> = report.profile.iter().flat_map(|it| &it.lines).map(|it| it.line.number).collect();
    for (index, kind) in ran.iter().filter_map(|&line| Some((line as usize - 1, kind_of(lines[line as usize - 1])?))) {
        // An empty line keeps the numbers of the others.
        let mut edited = lines.clone();
        edited[index] = "";
        let edited = Built::new(&edited.join("\n"), target)?;
        let (checked, sanitized) = (edited.check()?, edited.run(false)?.findings);
        let has_run = |line: Option<&gfxasm_code::Line>| line.is_none_or(|line| ran.contains(&line.number));
        let on_the_path = checked.iter().find(|it| {
            it.rule == "missing-wait"
                && has_run(it.line.as_ref())
                && has_run(it.other.as_ref().and_then(|it| it.line.as_ref()))
        });
        let by_check = on_the_path.filter(|_| checked.len() > known).map(ToString::to_string);
        let by_sanitizers = sanitized.iter().find(|it| Rule::SANITIZERS.contains(&it.rule)).map(ToString::to_string);
        *tally.entry((kind, [by_check.is_some(), by_sanitizers.is_some()])).or_default() += 1;
        if let (Some(title), Some(finding)) = (title, by_check.clone().xor(by_sanitizers)) {
            let finder = if by_check.is_some() { "check" } else { "the sanitizers" };
            println!("  {title}, line {}, `{}`: only {finder}: {finding}", index + 1, lines[index].trim());
        }
    }
    Ok(())
}
