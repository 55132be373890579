//! `cargo xtask fixes`: deletes every wait and nop from compiler output, and sees what `fix` makes of it.

use std::path::{Path, PathBuf};

use gfxasm_analysis::fix::{Fixed, fix};
use gfxasm_asm::{Options, Source};
use gfxasm_code::triage::Triage;
use gfxasm_exec::{Launch, Settings};
use gfxasm_object::link::link_alone;

use super::listing::mnemonic;
use super::{compile, parse_target};
use crate::Outcome;

const PROGRAMS: &str = include_str!("../../data/programs.c");
const TARGETS: &str = "gfx700,gfx803,gfx900,gfx908,gfx90a,gfx942,gfx950,gfx1010,gfx1030,gfx1100,gfx1100/64,gfx1151,\
                       gfx1201,gfx1201/64,gfx1250";
/// The most waits and nops that `fix` may have for each of the compiler's.
const BOUND: f64 = 1.25;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to compile for, with /64 for wave64
    #[arg(long, value_delimiter = ',', default_value = TARGETS)]
    targets: Vec<String>,
    /// The levels of optimisation
    #[arg(long, value_delimiter = ',', default_value = "0,2")]
    levels: Vec<u8>,
    /// Write the compiler's source and the fixed one to this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    #[arg(long, default_value = "clang-22")]
    clang: PathBuf,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let (scratch, mut failures) = (tempfile::tempdir()?, 0);
    println!("target      level  kernels  compiler's    fix's   ratio");
    for name in &arguments.targets {
        for level in &arguments.levels {
            // In later versions, clang 22 reads the apertures of gfx7 and gfx8 through a null pointer.
            let flags = ["-x", "c", "-ffreestanding", "-mcode-object-version=4", &format!("-O{level}")];
            let compiled = compile(&arguments.clang, parse_target(name)?, &flags, PROGRAMS)?;
            let stripped: String = compiled.split_inclusive('\n').filter(|line| !is_padding(line)).collect();
            let fixed = mend(&stripped)?;
            let text = str::from_utf8(fixed.source.text())?;
            if let Some(folder) = &arguments.keep {
                let stem = format!("{}-O{level}", name.replace('/', "-"));
                std::fs::write(folder.join(format!("{stem}.s")), &compiled)?;
                std::fs::write(folder.join(format!("{stem}-fixed.s")), text)?;
            }
            let kernels: Vec<_> = compiled.lines().filter_map(|it| it.trim().strip_prefix(".amdhsa_kernel ")).collect();
            let mut faults = faults_of(&fixed, [&compiled, text], &kernels, scratch.path())?;
            let [theirs, ours] = [&compiled, text].map(|source| source.lines().filter(|it| is_padding(it)).count());
            let ratio = ours as f64 / theirs as f64;
            faults.extend((ratio > BOUND).then(|| format!("more than {BOUND} times the compiler's waits and nops")));
            println!("{name:11} {level:5} {:8} {theirs:11} {ours:8} {ratio:7.2}", kernels.len());
            faults.iter().for_each(|fault| println!("    {fault}"));
            failures += faults.len();
        }
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} faults").into()) }
}

fn is_padding(line: &str) -> bool {
    matches!(mnemonic(line), "s_nop" | "v_nop") || mnemonic(line).starts_with("s_wait")
}

fn source(text: &str) -> Source {
    Source::new("programs.s", text.as_bytes().to_vec())
}

fn mend(text: &str) -> Outcome<Fixed> {
    fix(&source(text), &Options::strict(None), &Triage::default()).map_err(|failure| format!("{failure:?}").into())
}

/// `sources` are the compiler's and the fixed one.
fn faults_of(fixed: &Fixed, sources: [&str; 2], kernels: &[&str], scratch: &Path) -> Outcome<Vec<String>> {
    let left = fixed.findings.iter().filter(|finding| ["missing-wait", "hazard"].contains(&finding.rule));
    let mut faults: Vec<_> =
        left.map(ToString::to_string).chain(fixed.refused.iter().map(ToString::to_string)).collect();
    if mend(sources[1])?.source.text() != sources[1].as_bytes() {
        faults.push("a second run changes it".into());
    }
    let [theirs, ours] = sources.map(|text| gfxasm_asm::assemble(&source(text), &Options::strict(None)).object);
    let objects = [theirs, ours].map(|object| object.as_ref().map(link_alone).unwrap_or_default());
    for kernel in kernels {
        let (wanted, got) = (buffer(&objects[0], kernel, scratch)?, buffer(&objects[1], kernel, scratch)?);
        match (wanted, got) {
            (Err(finding), _) => faults.push(format!("{kernel}, as the compiler made it: {finding}")),
            (_, Err(finding)) => faults.push(format!("{kernel}: {finding}")),
            (wanted, got) => faults.extend((wanted != got).then(|| format!("{kernel}: its buffer differs"))),
        }
    }
    Ok(faults)
}

/// What a kernel leaves in its buffer, or the first finding of a run with the sanitizers.
fn buffer(object: &[u8], kernel: &str, scratch: &Path) -> Outcome<Result<Vec<u8>, String>> {
    let launch = format!(
        "kernel = '{kernel}'\ngroups = [2]\ngroup_size = [128]\n\
         [[argument]]\ntype = 'u32'\ncount = 4096\nfill = 'random'\nsave = 'saved.bin'\n\
         [[argument]]\ntype = 'u32'\nvalue = 5\n"
    );
    let mut settings = Settings::default();
    settings.sanitizes = true;
    Ok(match Launch::parse(&launch, scratch)?.run(object, None, &settings)?.findings.first() {
        Some(finding) => Err(finding.to_string()),
        None => Ok(std::fs::read(scratch.join("saved.bin"))?),
    })
}
