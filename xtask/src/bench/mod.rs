//! The measurements of `docs/performance.md`.

mod decoding;
mod execution;
mod input;
mod matrix;
mod process;
mod scaling;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use gfxasm_object::{CodeObject, container};
use gfxasm_support::file;

use crate::Outcome;
use input::Shape;
use process::{Runner, on_one_core};

const GFX942: &str = "-triple=amdgcn-amd-amdhsa -mcpu=gfx942";

#[derive(clap::Args)]
pub struct Arguments {
    /// The measurements to take. The default is all of them
    #[arg(value_enum)]
    parts: Vec<Part>,
    /// A code object to use in place of the large generated one
    #[arg(long)]
    file: Option<PathBuf>,
    /// The binary to measure. The default is a release build of this tree
    #[arg(long)]
    gfxasm: Option<PathBuf>,
    /// The llvm-objdump to compare with
    #[arg(long, default_value = "llvm-objdump-22")]
    llvm_objdump: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// The stand-ins and the decoder beside LLVM, on one core
    Llvm,
    /// Decoding with the whole typed view
    View,
    /// The executor beside native code
    Run,
    /// Two jobs beside one
    Cores,
    /// The heap of long listings
    Heap,
    /// The time and memory of each command on the large object
    Commands,
    /// Every command at ten times its input
    Scaling,
}

struct Bench {
    runner: Runner,
    missed: usize,
}

pub fn run(arguments: Arguments, llvm_mc: &Path) -> Outcome {
    let gfxasm = arguments.gfxasm.map_or_else(build, |path| Ok(std::path::absolute(path)?))?;
    let programs = [("gfxasm", gfxasm), ("llvm-mc", llvm_mc.into()), ("llvm-objdump", arguments.llvm_objdump)];
    let mut bench = Bench { runner: Runner { folder: tempfile::tempdir()?, programs: programs.into() }, missed: 0 };
    match &arguments.file {
        Some(path) => drop(fs::copy(path, bench.path("big.co")).map_err(|it| format!("{}: {it}", path.display()))?),
        None => {
            input::kernels(&bench.path("big.s"), Shape::of(1200, 2000), 0)?;
            bench.runner.once("gfxasm asm big.s -o big.co")?;
        }
    }
    let is_wanted = |part: &Part| arguments.parts.is_empty() || arguments.parts.contains(part);
    // A child starts with its parent's peak memory, so the parts that decode in this process are last.
    for part in [Part::Run, Part::Scaling, Part::Cores, Part::Heap, Part::Commands, Part::Llvm, Part::View]
        .into_iter()
        .filter(is_wanted)
    {
        match part {
            Part::Scaling => on_one_core(|| bench.scaling())?,
            Part::Run => bench.executor()?,
            Part::View => bench.typed_view()?,
            Part::Cores => bench.cores()?,
            Part::Heap => bench.heap()?,
            Part::Commands => bench.commands()?,
            Part::Llvm => on_one_core(|| bench.beside_llvm())?,
        }
    }
    if bench.missed == 0 { Ok(()) } else { Err(format!("{} figures miss their targets", bench.missed).into()) }
}

/// Builds the binary, which cargo puts beside this one.
fn build() -> Outcome<PathBuf> {
    let cargo = std::env::var_os("CARGO").unwrap_or("cargo".into());
    if cfg!(debug_assertions) || !Command::new(cargo).args(["build", "--quiet", "--release"]).status()?.success() {
        return Err("there is no release build to measure; run this as `cargo xtask bench`".into());
    }
    Ok(std::env::current_exe()?.with_file_name("gfxasm"))
}

/// A bundle of so many copies of an object.
fn bundle(path: &Path, object: &Path, count: usize) -> Outcome {
    let (object, ids) = (fs::read(object)?, (0..count).map(|it| format!("hipv4-amdgcn-amd-amdhsa--gfx942-{it}")));
    let ids: Vec<_> = ids.collect();
    let entries: Vec<_> = ids.iter().map(|id| (id.as_bytes(), &object[..])).collect();
    Ok(fs::write(path, container::bundle::write(&entries, 8))?)
}

impl Bench {
    fn path(&self, name: &str) -> PathBuf {
        self.runner.folder.path().join(name)
    }

    fn report(&mut self, what: &str, figures: &str, is_met: bool, target: &str) {
        println!("  {what:<62} {figures}{}", if is_met { String::new() } else { format!("  MISSES {target}") });
        self.missed += usize::from(!is_met);
    }

    /// Builds NAME-other.co from NAME.s, with an instruction added after every 500th.
    fn edited(&self, name: &str) -> Outcome {
        let (mut out, mut count) = (BufWriter::new(File::create(self.path("other.s"))?), 0);
        for line in BufReader::new(File::open(self.path(&format!("{name}.s")))?).lines() {
            let line = line?;
            count += usize::from(line.starts_with("\tv_"));
            writeln!(out, "{line}{}", if line.starts_with("\tv_") && count % 500 == 1 { "\n\ts_nop 2" } else { "" })?;
        }
        out.flush()?;
        self.runner.once(&format!("gfxasm asm other.s -o {name}-other.co")).map(drop)
    }

    fn beside_llvm(&mut self) -> Outcome {
        println!("\nBeside LLVM, on one core");
        input::bare(&self.path("bare.s"), 500_000)?;
        input::kernels(&self.path("compiled.s"), Shape::of(100, 2000), 0)?;
        input::distinct(&self.path("distinct.s"), 240_000)?;
        self.runner.once(&format!("gfxasm mc {GFX942} -filetype=obj distinct.s -o distinct.o"))?;
        fs::write(self.path("one.s"), "v_add_f32_e32 v1, v2, v3\n")?;
        let mut listing_seconds = 0.0;
        for (job, flags, runs, target) in [
            ("assemble bare instructions", format!("mc {GFX942} -filetype=obj bare.s -o out"), 5, 25.0),
            ("assemble compiler output", format!("mc {GFX942} -filetype=obj compiled.s -o out"), 5, 20.0),
            ("start up", format!("mc {GFX942} -show-encoding one.s"), 41, 8.0),
            ("assemble distinct lines", format!("mc {GFX942} -filetype=obj distinct.s -o out"), 5, 20.0),
            ("disassemble distinct lines", "objdump -d distinct.o".to_owned(), 7, 20.0),
            ("disassemble", "objdump -d big.co".to_owned(), 3, 40.0),
        ] {
            let lines = [format!("llvm-{flags}"), format!("gfxasm {flags}")];
            // Objects order their strings differently, so their listings are compared.
            let result = |line: &str| match flags.ends_with("-o out") {
                true => self
                    .runner
                    .once(line)
                    .and_then(|_| self.runner.output("gfxasm objdump -drst -j .text -j .rodata -j .note out")),
                false => self.runner.output(line),
            };
            if result(&lines[0])? != result(&lines[1])? {
                return Err(format!("`{}` and `{}` give different results", lines[0], lines[1]).into());
            }
            let turns = self.runner.turns([&lines[0], &lines[1]], runs)?;
            let [theirs, ours] = turns.medians();
            let [before, after] =
                [theirs, ours].map(|it| format!("{:.1} ms, {:.0} MB", it.seconds * 1e3, it.megabytes));
            let ratio = turns.median_of(|[theirs, ours]| theirs.seconds / ours.seconds);
            let is_met = ratio >= target && ours.megabytes < theirs.megabytes;
            self.report(
                job,
                &format!("{ratio:5.1}x: {after} against {before}"),
                is_met,
                &format!("{target}x in less memory"),
            );
            listing_seconds = theirs.seconds;
        }
        let (count, seconds) = decoding::time(&file::read(&self.path("big.co"))?, decoding::keep)?;
        let (ratio, rate) = (listing_seconds / seconds, count as f64 / seconds / 1e6);
        let figures = format!("{ratio:5.1}x: {rate:.0} million of {count} instructions a second");
        self.report("decode alone, against llvm-objdump", &figures, ratio >= 100.0, "100x");
        Ok(())
    }

    fn typed_view(&mut self) -> Outcome {
        println!("\nThe library");
        let (count, seconds) = decoding::time(&file::read(&self.path("big.co"))?, decoding::read_whole_view)?;
        let rate = count as f64 / seconds / 1e6;
        let figures = format!("{rate:.1} million of {count} instructions a second");
        self.report("decode with the whole typed view", &figures, rate >= 10.0, "10 million");
        Ok(())
    }

    fn cores(&mut self) -> Outcome {
        println!("\nTwo jobs beside one");
        let sources: Vec<_> = (1..=16).map(|seed| format!("part{seed}.s")).collect();
        for (source, seed) in sources.iter().zip(1..) {
            input::kernels(&self.path(source), Shape::of(50, 2000), seed)?;
        }
        input::kernels(&self.path("member.s"), Shape::of(10, 2000), 0)?;
        self.runner.once("gfxasm asm member.s -o member.co")?;
        bundle(&self.path("bundle"), &self.path("member.co"), 50)?;
        let on_object =
            ["objdump -d", "disasm", "disasm --json", "disasm --live", "check"].map(|it| format!("{it} big.co"));
        let others = ["disasm bundle".to_owned(), "check bundle".to_owned(), format!("asm -o - {}", sources.join(" "))];
        for command in on_object.into_iter().chain(others) {
            let lines = [1, 2].map(|jobs| format!("gfxasm {command} --jobs {jobs}"));
            if self.runner.output(&lines[0])? != self.runner.output(&lines[1])? {
                return Err(format!("the output of `{command}` depends on --jobs").into());
            }
            // Short runs vary the most, and cost the least to repeat.
            let count = (10.0 / self.runner.once(&lines[0])?.seconds).clamp(5.0, 61.0) as usize;
            let turns = self.runner.turns([&lines[0], &lines[1]], count)?;
            let ratio = turns.median_of(|[one, two]| one.seconds / two.seconds);
            let [one, two] = turns.medians().map(|cost| cost.seconds * 1e3);
            let figures = format!("{ratio:4.2}x: {two:.0} ms against {one:.0} ms");
            self.report(&format!("{command:.40}"), &figures, ratio >= 1.6, "1.6x");
        }
        Ok(())
    }

    fn heap(&mut self) -> Outcome {
        println!("\nThe heap of listings");
        input::bare(&self.path("long.s"), 2_000_000)?;
        self.runner.once("gfxasm asm long.s --target gfx942 --emit bin -o long.bin")?;
        let others = [format!("mc -show-encoding long.s {GFX942}"), "disasm --raw long.bin --target gfx942".to_owned()];
        let on_object = ["objdump -d", "disasm", "disasm --json", "disasm --live"].map(|it| format!("{it} big.co"));
        for command in on_object.into_iter().chain(others) {
            let line = format!("gfxasm {command}");
            let (heap, printed) = (self.runner.heap(&line)?, self.runner.output(&line)?.0 / 1_000_000);
            self.report(
                &format!("{command:.40}"),
                &format!("{heap:.0} MB for {printed} MB of text"),
                heap < 64.0,
                "64 MB",
            );
        }
        Ok(())
    }

    fn commands(&self) -> Outcome {
        let bytes = file::read(&self.path("big.co"))?;
        let functions = CodeObject::parse(&bytes)?.functions();
        let largest = functions.iter().max_by_key(|function| function.code.len()).ok_or("the object has no code")?;
        println!("\nCommands on an object of {} MB with {} functions", bytes.len() / 1_000_000, functions.len());
        self.runner.once("gfxasm lift big.co -o big.s")?;
        let other = if self.edited("big").is_ok() { "big-other.co" } else { "big.co" };
        let name = String::from_utf8_lossy(largest.name).replace(char::is_whitespace, "?");
        let on_object = ["info", "size", "check", "disasm", "lift -o out"].map(|command| format!("{command} big.co"));
        for command in
            on_object.into_iter().chain([format!("diff big.co {other}"), format!("graph big.co --kernel {name}")])
        {
            let [cost] = self.runner.turns([&format!("gfxasm {command}")], 3)?.medians();
            println!("  {:<62} {:.0} ms, {:.0} MB", format!("{command:.40}"), cost.seconds * 1e3, cost.megabytes);
        }
        Ok(())
    }
}
