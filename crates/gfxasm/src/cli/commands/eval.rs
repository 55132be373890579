use std::io::{self, Write};
use std::path::Path;

use gfxasm_asm::{Options, Source};
use gfxasm_exec::{Evaluated, Evaluation, Number, RegisterValue};
use gfxasm_isa::{Target, Type};

use crate::cli::arguments::TargetArguments;
use crate::cli::execution::{Limits, verdict, write_findings};
use crate::cli::failure::{Exit, Failure, Outcome};
use crate::cli::files;
use crate::cli::hex::HexArguments;
use crate::{Emit, Error};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("input").required(true)))]
pub struct Arguments {
    /// The instructions. Each word is one line or several; - reads them from standard input
    #[arg(value_name = "SOURCE", group = "input", conflicts_with = "order")]
    source: Vec<String>,
    #[command(flatten)]
    hex: HexArguments,
    /// Set a register first, as in v0=1,2,3, v1=1.5, v2=f16:1.5, s[4:5]=0x10 or mode=0x3c0
    #[arg(long, value_name = "REGISTER=VALUES")]
    set: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    target: TargetArguments,
}

pub fn run(arguments: Arguments) -> Outcome {
    let target = arguments.target.required()?;
    let code =
        if arguments.source.is_empty() { arguments.hex.bytes()?.1 } else { assemble(&arguments.source, target)? };
    let mut evaluation = Evaluation::new(target);
    for setting in &arguments.set {
        evaluation
            .set(setting)
            .map_err(|error| Failure::usage(format_args!("--set {}: {error}", super::escaped(setting))))?;
    }
    let done = evaluation.run(&code, &arguments.limits.settings()).map_err(Failure::usage)?;
    let out = &mut io::BufWriter::new(files::stdout());
    if arguments.json { super::print_json(out, &done) } else { print(out, &done) }?;
    out.flush()?;
    verdict(&done.findings)
}

fn assemble(lines: &[String], target: Target) -> Outcome<Vec<u8>> {
    crate::exec::refuse_commented_code(lines).map_err(Failure::usage)?;
    let source = match lines {
        [dash] if dash == "-" => Source::from_file(Path::new(dash), files::read(Path::new(dash))?),
        _ => Source::new("<argument>", lines.join("\n").into_bytes()),
    };
    let mut options = Options::strict(Some(target));
    options.wave = Some(target.wave());
    match crate::build(&source, &options, Emit::Code) {
        Ok(built) => super::report(&built.warnings).map(|()| built.bytes),
        Err(Error::Source(errors)) => super::report(&errors).and(Err(Failure::reported(Exit::No))),
        Err(error) => Err(Failure::usage(error)),
    }
}

/// A line for each register that was written, and for a VGPR one for each run of lanes with the same value.
fn print(out: &mut dyn Write, done: &Evaluated) -> io::Result<()> {
    let mut registers = done.registers.iter().peekable();
    while let Some(low) = registers.next() {
        let Some((ty, _)) = low.written_as else { continue };
        let is_high = |next: &&RegisterValue| {
            ty.bits() == 64 && next.written_as.is_some_and(|(own, word)| own == ty && word % 2 == 1)
        };
        let (mut name, high) = (low.register, registers.next_if(is_high));
        name.count += u16::from(high.is_some());
        let value =
            |lane: usize| u64::from(low.values[lane]) | high.map_or(0, |high| u64::from(high.values[lane]) << 32);
        let lanes: Vec<_> = (0..low.values.len()).collect();
        for run in lanes.chunk_by(|&a, &b| value(a) == value(b)) {
            let lanes = match run {
                _ if !low.is_vector() => String::new(),
                [only] => format!("lane {only}"),
                _ => format!("lanes {}-{}", run[0], run[run.len() - 1]),
            };
            let (bits, width) = (value(run[0]), 32 * u32::from(name.count));
            let line = format!(
                "{:<9} {lanes:<12} {bits:#0digits$x}  {}",
                name.to_string(),
                as_type(ty, bits, width),
                digits = 2 + width as usize / 4
            );
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    write_findings(out, None, &done.findings)
}

/// Each element of a value, from the lowest up. Bits and masks have no other form.
fn as_type(ty: Type, bits: u64, width: u32) -> String {
    let element = ty.element();
    if !Number::reads(element) || element.bits() > width {
        return String::new();
    }
    let places = (0..width).step_by(element.bits() as usize);
    let values: Vec<_> = places.map(|at| Number::of(element, bits >> at).to_string()).collect();
    format!("{element} {}", values.join(", "))
}
