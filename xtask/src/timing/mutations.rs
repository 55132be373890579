//! `cargo xtask mutations`: deletes one wait or nop at a time from compiler output, and counts what `check` finds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gfxasm_code::Finding;
use gfxasm_isa::{Processor, Target};

use super::listing::{self, Function, is_label, mnemonic};
use super::{compile, parse_target};
use crate::Outcome;

const KERNELS: &str = include_str!("../../data/kernels.cl");

#[derive(clap::Args)]
pub struct Arguments {
    /// More output of clang or llc, each with its .amdgcn_target
    sources: Vec<PathBuf>,
    /// What to compile the project's kernels for
    #[arg(long, value_delimiter = ',', default_value = "gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201,gfx1250")]
    targets: Vec<String>,
    /// Delete only one in so many, for large sources
    #[arg(long, value_name = "N", default_value = "1")]
    one_in: std::num::NonZeroU32,
    /// Print this many deletions of each kind that were not found
    #[arg(long, default_value_t = 0)]
    show: usize,
    #[arg(long, default_value = "clang-22")]
    clang: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Kind {
    /// Counter waits that are neither of the next two.
    Waits,
    /// Those just before a barrier.
    Barriers,
    /// Those for the counter of the function's copies to or from LDS.
    Copies,
    Nops,
    /// `s_waitcnt_depctr` and `s_wait_alu`.
    Dependencies,
}

#[derive(Default)]
struct Tally {
    left_out: usize,
    found: usize,
    missed: Vec<String>,
}

impl Tally {
    fn deleted(&self) -> usize {
        self.found + self.missed.len()
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    let mut sources = Vec::new();
    for target in &arguments.targets {
        let flags = ["-x", "cl", "-cl-std=CL2.0", "-O3"];
        sources.push((
            format!("kernels.cl for {target}"),
            compile(&arguments.clang, parse_target(target)?, &flags, KERNELS)?,
        ));
    }
    for path in &arguments.sources {
        let text = std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        sources.push((path.display().to_string(), text));
    }
    let (mut tallies, mut unchanged_findings) = (BTreeMap::<_, Tally>::new(), 0);
    let mut random = fastrand::Rng::with_seed(1);
    for (name, source) in &sources {
        let target = target_of(source).map_err(|error| format!("{name}: {error}"))?;
        for function in listing::functions(source) {
            let check = |function: &Function| function.check(target).map_err(|error| format!("{name}: {error}"));
            let before = check(&function)?;
            before.iter().for_each(|found| println!("{name}, unchanged {}: {}", function.name, found.message));
            unchanged_findings += before.len();
            for (index, kind) in function.lines.iter().enumerate().filter_map(|(at, line)| Some((at, kind_of(line)?))) {
                let kind = if kind == Kind::Waits { kind_of_wait(&function.lines, index) } else { kind };
                let tally = tallies.entry((kind, target.processor())).or_default();
                if random.u32(..arguments.one_in.get()) != 0 {
                    continue;
                }
                if is_left_out(&function.lines, index, kind) {
                    tally.left_out += 1;
                    continue;
                }
                let rule = if kind < Kind::Nops { "missing-wait" } else { "hazard" };
                let count = |findings: &[Finding]| findings.iter().filter(|found| found.rule == rule).count();
                if count(&check(&function.with(index, None))?) > count(&before) {
                    tally.found += 1;
                } else {
                    let near = &function.lines[index.saturating_sub(3)..function.lines.len().min(index + 3)];
                    tally.missed.push(format!("{}: {}", function.name, near.join("; ")));
                }
            }
        }
    }
    println!("{unchanged_findings} findings before any deletion");
    println!("kind          processor  left out  deleted    found");
    for ((kind, processor), tally) in &tallies {
        let (share, name) = (100.0 * tally.found as f64 / tally.deleted().max(1) as f64, format!("{kind:?}"));
        println!("{name:13} {processor:9} {:9} {:8} {:8} {share:6.1}%", tally.left_out, tally.deleted(), tally.found);
        let stride = tally.missed.len().div_ceil(arguments.show.max(1)).max(1);
        tally.missed.iter().step_by(stride).take(arguments.show).for_each(|near| println!("    {near}"));
    }
    judge(&tallies)
}

/// At least 95% must be found: of counter waits on each processor, and of nops over all.
fn judge(tallies: &BTreeMap<(Kind, Processor), Tally>) -> Outcome {
    let mut sums = BTreeMap::<_, (usize, usize)>::new();
    for (&(kind, processor), tally) in tallies.iter().filter(|it| it.0.0 <= Kind::Nops) {
        let sum = sums.entry((kind < Kind::Nops).then_some(processor)).or_default();
        *sum = (sum.0 + tally.found, sum.1 + tally.deleted());
    }
    for (processor, (found, all)) in &sums {
        println!("{}: {found} of {all} found", processor.map_or("nops over all".into(), |it| format!("waits on {it}")));
    }
    if sums.iter().all(|(processor, sum)| processor.is_none() || sum.1 == 0) {
        return Err("the sources hold no wait to delete".into());
    }
    if sums.values().all(|(found, all)| 100 * found >= 95 * all) {
        Ok(())
    } else {
        Err("fewer than 95% were found".into())
    }
}

fn target_of(source: &str) -> Outcome<Target> {
    let stated =
        source.lines().find_map(|line| line.trim().strip_prefix(".amdgcn_target")).ok_or("no .amdgcn_target")?;
    let wave = if source.contains(".amdhsa_wavefront_size32 0") { "/64" } else { "" };
    parse_target(&format!("{}{wave}", stated.trim().trim_matches('"')))
}

fn kind_of(line: &str) -> Option<Kind> {
    match mnemonic(line) {
        "s_nop" | "v_nop" => Some(Kind::Nops),
        "s_waitcnt_depctr" | "s_wait_alu" => Some(Kind::Dependencies),
        name => name.starts_with("s_wait").then_some(Kind::Waits),
    }
}

fn is_work(line: &&String) -> bool {
    !is_label(line) && kind_of(line).is_none() && !["s_delay_alu", "s_clause"].contains(&mnemonic(line))
}

fn kind_of_wait(lines: &[String], index: usize) -> Kind {
    let loads_into_lds = lines.iter().any(|line| line.ends_with(" lds") || line.contains("_load_lds_"));
    let names = |counter| lines[index].contains(counter);
    match lines[index..].iter().find(is_work) {
        _ if names("asynccnt") || names("tensorcnt") || loads_into_lds && names("vmcnt") => Kind::Copies,
        Some(next) if next.starts_with("s_barrier") => Kind::Barriers,
        _ => Kind::Waits,
    }
}

/// Judges by the instructions before and after the line alone.
fn is_left_out(lines: &[String], index: usize, kind: Kind) -> bool {
    let (previous, next) = (lines[..index].iter().rfind(is_work), lines[index..].iter().find(is_work));
    // At a function's entry, or padding after its end.
    let (Some(previous), Some(next)) = (previous, next) else { return true };
    let leaves = ["s_swappc", "s_swap_pc", "s_setpc", "s_set_pc", "s_call", "s_endpgm"];
    let leaves = leaves.iter().any(|name| next.starts_with(name));
    match kind {
        Kind::Nops => false,
        Kind::Dependencies => leaves,
        Kind::Waits | Kind::Barriers | Kind::Copies => {
            let counts_stores = ["s_waitcnt_vscnt", "s_wait_storecnt"].contains(&mnemonic(&lines[index]));
            leaves || counts_stores || is_fence(previous) || is_fence(next)
        }
    }
}

/// An atomic's release and acquire fences may be no more than a wait before it and a wait after it.
fn is_fence(line: &str) -> bool {
    let name = mnemonic(line);
    let is_atomic = name.contains("_atomic_") || name.starts_with("ds_") && name.contains("_rtn_");
    is_atomic
        || ["buffer_wb", "buffer_inv", "buffer_gl", "global_wb", "global_inv"].iter().any(|it| name.starts_with(it))
}
