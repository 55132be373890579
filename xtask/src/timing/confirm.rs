//! `cargo xtask hazards`: compares the rules with what llc inserts into random programs.
//!
//! A row of the table is confirmed when llc's output has no finding, and has one of that row once a single thing
//! that llc inserted is weakened by the smallest step. So llc wants the same distance, no more and no less.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use gfxasm_code::finding::{Finding, Source};
use gfxasm_isa::{Feature, Setting, Target, Wave};

use super::listing::{self, Function, mnemonic};
use super::{output_of, parse_target, programs};
use crate::Outcome;

const TABLE: &str = include_str!("../../../crates/gfxasm-isa/tables/hazards.tbl");
const VECTORS: &str = "crates/gfxasm-analysis/tests/in_flight/llc.cases";

/// What marks the rows that llc inserts nothing for.
const UNPADDED: [&str; 3] = ["source=guide", "source=reports", "mad-overlap"];

const TARGETS: &str = "gfx600 gfx700 gfx803 gfx900 gfx906:xnack- gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 \
                       gfx1100/64 gfx1150 gfx1201 gfx1250";

#[derive(clap::Args)]
pub struct Arguments {
    /// Targets, with /64 for wave64. The default is one of each kind
    targets: Vec<String>,
    /// How many programs each target and rule gets
    #[arg(long, default_value_t = 4000)]
    programs: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print this many of the shortest programs of each disagreement
    #[arg(long, default_value_t = 0)]
    show: usize,
    /// Write the test vectors again: for each row and target, the shortest program that confirms it
    #[arg(long, conflicts_with = "targets")]
    write_vectors: bool,
    #[arg(long, default_value = "llc-22")]
    llc: std::path::PathBuf,
}

#[derive(Default)]
struct Tally {
    programs: usize,
    insertions: usize,
    /// By row, a program with the weakened line marked.
    confirmed: BTreeMap<String, Vec<String>>,
    stricter: Vec<Vec<String>>,
    laxer: Vec<Vec<String>>,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let given: Vec<_> = arguments.targets.iter().map(String::as_str).collect();
    let targets = if given.is_empty() { TARGETS.split_whitespace().collect() } else { given };
    let (mut confirmed, mut disagrees) = (BTreeSet::new(), false);
    let mut vectors = String::from(
        "# Written by `cargo xtask hazards --write-vectors`: target | row | what llc made of a program.\n\
         # In `OLD => NEW`, OLD is what llc inserted, and NEW is one step less.\n",
    );
    println!("target         rule          programs  with a finding  insertions  found when weakened");
    for name in targets {
        for rule in ["missing-wait", "hazard"] {
            let mut tally = Tally::default();
            compare(arguments, parse_target(name)?, rule, "si-insert-waitcnts", &mut tally)?;
            // Waits count as wait states, and hide some hazards.
            if rule == "hazard" {
                compare(arguments, parse_target(name)?, rule, "post-RA-hazard-rec", &mut tally)?;
            }
            let (Tally { programs, insertions, .. }, findings) = (&tally, tally.stricter.len());
            let found = insertions - tally.laxer.len();
            println!("{name:14} {rule:12} {programs:9} {findings:15} {insertions:11} {found:20}");
            for (title, programs) in [("finding", &mut tally.stricter), ("not found", &mut tally.laxer)] {
                programs.sort_by_key(Vec::len);
                programs.iter().take(arguments.show).for_each(|lines| println!("    {title}: {}", lines.join("; ")));
            }
            disagrees |= 50 * findings > tally.programs;
            for (row, lines) in tally.confirmed {
                vectors += &format!("{name} | {row} | {}\n", lines.join("; "));
                confirmed.insert(row);
            }
        }
    }
    if arguments.write_vectors {
        std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(VECTORS), vectors)?;
    }
    if arguments.targets.is_empty() {
        let rows = TABLE
            .lines()
            .filter(|row| row.starts_with(char::is_alphabetic) && !UNPADDED.iter().any(|it| row.contains(it)));
        let names: BTreeSet<_> = rows.map(mnemonic).filter(|&name| !["define", "unchecked"].contains(&name)).collect();
        let missing: Vec<_> = names.iter().filter(|&&name| !confirmed.contains(name)).collect();
        println!("{} of {} hazards confirmed", names.len() - missing.len(), names.len());
        if !missing.is_empty() {
            return Err(format!("no program confirms {missing:?}").into());
        }
    }
    if disagrees { Err("more than 1 in 50 of llc's programs have a finding; see --show".into()) } else { Ok(()) }
}

fn compare(arguments: &Arguments, target: Target, rule: &str, first_pass: &str, tally: &mut Tally) -> Outcome {
    let module = programs::module(target, arguments.programs, &mut Rng::with_seed(arguments.seed));
    let mut llc = Command::new(&arguments.llc);
    llc.args(["-x", "mir", "-mtriple=amdgcn", "-amdgpu-enable-vopd=0", "-o", "-"]);
    llc.args([format!("-mcpu={}", target.processor()), format!("-start-before={first_pass}")]);
    llc.args((target.xnack() == Setting::Off).then_some("-mattr=-xnack"));
    llc.args(
        (target.wave() == Wave::W64 && target.processor().has(Feature::Gfx10)).then_some("-mattr=+wavefrontsize64"),
    );
    let findings = |function: &Function| -> Outcome<Vec<String>> {
        let found = function.check(target)?.into_iter().filter(|found| found.rule == rule);
        let is_unpadded = |found: &Finding| matches!(found.source, Some(Source::Guide | Source::Reports));
        // These programs do not tell llc which memory an instruction touches.
        let is_about_lds = |found: &Finding| found.hazard.is_none() && found.registers.is_none();
        Ok(found.filter(|found| !is_unpadded(found) && !is_about_lds(found)).map(|found| found.message).collect())
    };
    for function in listing::functions(&output_of(&mut llc, &module)?) {
        // Random registers can break a rule of the assembler's, such as that on a sum that overlaps the result.
        let Ok(found) = findings(&function) else { continue };
        tally.programs += 1;
        if let Some(message) = found.first() {
            tally.stricter.push(function.lines.iter().chain([message]).cloned().collect());
            continue;
        }
        // Without its waits, llc also pads between a load and the use of its result.
        if rule == "hazard" && function.check(target)?.iter().any(|found| found.rule == "missing-wait") {
            continue;
        }
        for (index, line) in function.lines.iter().enumerate().filter(|(_, line)| was_inserted(line, rule)) {
            let weaker = weakened(line);
            let marked =
                function.with(index, Some(format!("{line} => {}", weaker.as_deref().unwrap_or_default()))).lines;
            tally.insertions += 1;
            match findings(&function.with(index, weaker))?.first() {
                None => tally.laxer.push(marked),
                Some(message) => {
                    let shortest = tally.confirmed.entry(row_of(message, line, rule)).or_insert_with(|| marked.clone());
                    if marked.len() < shortest.len() {
                        *shortest = marked;
                    }
                }
            }
        }
    }
    Ok(())
}

/// The programs hold none of these themselves. In a direct load, llc fills in a field that waits.
fn was_inserted(line: &str, rule: &str) -> bool {
    let copies_itself =
        line.strip_prefix("v_mov_b32_e32 ").and_then(|rest| rest.split_once(", ")).is_some_and(|(to, from)| to == from);
    match mnemonic(line) {
        "s_nop" | "v_nop" | "s_waitcnt_depctr" | "s_wait_alu" | "s_waitcnt_vscnt" => rule == "hazard",
        "lds_direct_load" | "ds_direct_load" => rule == "hazard" && !line.contains("vdst:15"),
        name if name.starts_with("s_wait") => rule == "missing-wait",
        _ => rule == "hazard" && (copies_itself || ["s_mov_b32 null, 0", "s_mov_b64 vcc, vcc"].contains(&line)),
    }
}

/// One wait state less, or one more outstanding operation. `None` leaves the line out.
fn weakened(line: &str) -> Option<String> {
    let (name, operand) = line.split_once(' ')?;
    match name {
        "s_nop" => operand.parse::<u32>().ok()?.checked_sub(1).map(|count| format!("s_nop {count}")),
        "lds_direct_load" | "ds_direct_load" => {
            let (before, after) = line.split_once("vdst:")?;
            Some(format!("{before}vdst:15{}", after.trim_start_matches(|digit: char| digit.is_ascii_digit())))
        }
        "s_waitcnt" => {
            let (counter, count) = operand.strip_suffix(')')?.split_once('(')?;
            count.parse::<u32>().ok().map(|count| format!("s_waitcnt {counter}({})", count + 1))
        }
        _ if name.ends_with("cnt") && name.matches("cnt").count() == 1 => {
            u32::from_str_radix(operand.strip_prefix("0x")?, 16).ok().map(|count| format!("{name} {:#x}", count + 1))
        }
        _ => None,
    }
}

/// The hazard that a message names, or the counters of a wait.
fn row_of(message: &str, line: &str, rule: &str) -> String {
    match message.split_once(" (").and_then(|(_, rest)| rest.split_once([')', ','])).filter(|_| rule == "hazard") {
        Some((name, _)) => name.into(),
        None => line
            .split(['_', ' ', '('])
            .filter(|word| word.ends_with("cnt") && *word != "waitcnt")
            .collect::<Vec<_>>()
            .join("+"),
    }
}
