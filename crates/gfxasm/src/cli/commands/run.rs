use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use gfxasm_code::triage::Waived;
use gfxasm_exec::{Argument, Grid, Launch, Memory, Module, Report, Rule};
use gfxasm_support::file::is_standard_stream;
use gfxasm_support::text::counted;

use crate::cli::execution::{verdict, write_findings};
use crate::cli::failure::{Failure, Outcome, warn};
use crate::cli::files::{self, shown};
use crate::cli::input::{Found, Input, Selection};
use crate::cli::launching::{LaunchLimits, failure, read_launch, with_kernel};
use crate::cli::progress;
use crate::cli::tracing::TraceArguments;
use crate::cli::triage::TriageArguments;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").required(true)))]
pub struct Arguments {
    /// A code object, a file that holds some, or assembly source
    file: PathBuf,
    /// The launch file: the grid, the arguments, and what to expect
    #[arg(long, value_name = "FILE", group = "what")]
    launch: Option<PathBuf>,
    /// Print a launch file for the kernel, and run nothing
    #[arg(long, group = "what")]
    template: bool,
    /// A launch with no file: the work-items of a group, in one to three dimensions
    #[arg(long, value_name = "X[,Y[,Z]]", group = "what", value_parser = parse_sizes)]
    group_size: Option<Sizes>,
    /// With --group-size: how many groups. The default is one
    #[arg(long, value_name = "X[,Y[,Z]]", conflicts_with_all = ["launch", "template"], value_parser = parse_sizes)]
    groups: Option<Sizes>,
    /// With --group-size: bytes of LDS after the kernel's own
    #[arg(long, value_name = "BYTES", conflicts_with_all = ["launch", "template"])]
    lds: Option<u32>,
    /// With --group-size: the next argument, as u32=1000, f32[64], f32[64]=random, f32[]=1,2,3, file=x.npy or hex=0100
    #[arg(long = "argument", visible_alias = "arg", value_name = "VALUE", conflicts_with_all = ["launch", "template"])]
    arguments: Vec<Argument>,
    /// Also look for missing waits, races and stray stores in LDS, and values that nothing set
    #[arg(long, conflicts_with = "template")]
    sanitize: bool,
    /// Print counts by instruction, loop and line: active lanes, conflicts in LDS and segments of memory
    #[arg(long, conflicts_with = "template")]
    profile: bool,
    /// Print JSON
    #[arg(long, conflicts_with = "template")]
    json: bool,
    #[command(flatten)]
    triage: TriageArguments,
    #[command(flatten)]
    limits: LaunchLimits,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    trace: TraceArguments,
}

#[derive(Clone)]
struct Sizes(Vec<u32>);

fn parse_sizes(text: &str) -> Result<Sizes, &'static str> {
    let sizes: Option<Vec<u32>> = text.split([',', 'x']).map(|size| size.trim().parse().ok()).collect();
    sizes.filter(|sizes| sizes.len() <= 3).map(Sizes).ok_or("expected one to three whole numbers, as in 16,16")
}

pub fn run(mut arguments: Arguments, jobs: Option<NonZeroUsize>) -> Outcome {
    let launch = arguments.launch()?;
    let input = Input::read_with_lines(&arguments.file, &arguments.selection)?;
    with_kernel(&input, &arguments.selection, launch.as_ref(), |found, kernel| match launch.clone() {
        Some(mut launch) => {
            launch.kernel = kernel;
            arguments.run_launch(&launch, found, jobs)
        }
        None => {
            let kernel = Module::load(found.object().bytes(), &mut Memory::default())
                .and_then(|module| module.kernel(kernel.as_deref()));
            let kernel = kernel.map_err(|error| Failure::in_file(&arguments.file, error))?;
            Ok(files::stdout().write_all(gfxasm_exec::template(&kernel).as_bytes())?)
        }
    })
}

impl Arguments {
    fn launch(&mut self) -> Outcome<Option<Launch>> {
        if let Some(path) = &self.launch {
            return read_launch(path).map(Some);
        }
        Ok(self.group_size.take().map(|size| {
            let mut grid = Grid::new(self.groups.as_ref().map_or(&[], |groups| &groups.0), &size.0);
            grid.lds = self.lds.unwrap_or(0);
            Launch::new(grid, std::mem::take(&mut self.arguments))
        }))
    }

    fn run_launch(&self, launch: &Launch, found: &Found, jobs: Option<NonZeroUsize>) -> Outcome {
        let (mut settings, triage) = (self.limits.settings(), self.triage.read(&Rule::SANITIZERS.map(Rule::name))?);
        (settings.sanitizes, settings.profiles, settings.trace) = (self.sanitize, self.profile, self.trace.trace());
        settings.jobs = jobs.unwrap_or(NonZeroUsize::MIN);
        if self.triage.records() && !self.sanitize {
            return Err(Failure::usage("a baseline records the sanitizers' findings; add --sanitize"));
        }
        if self.json && settings.trace.file.as_deref().is_some_and(is_standard_stream) {
            return Err(Failure::usage("--json needs standard output for itself; give --trace a file"));
        }
        let run = || launch.run(found.object().bytes(), found.input.file.lines.as_ref(), &settings);
        let report = progress::counting("groups", launch.grid.group_count(), || settings.progress.groups(), run);
        let mut report = report.map_err(|error| failure(error, self.launch.as_deref(), &self.file))?;
        let waived = report.waive(|findings| self.triage.apply(&triage, findings))?;
        if report.trace_is_cut {
            warn(&self.file, format_args!("the trace stops at its limit of {} bytes", settings.trace.most_bytes));
        }
        if let (Some(place), None) = (&settings.trace.stop, &report.stopped) {
            warn(
                &self.file,
                format_args!("the run did not stop at '{}': too few waves came there", place.escape_debug()),
            );
        }
        let out = &mut io::BufWriter::new(files::stdout());
        match self.json {
            true => super::print_json(out, &Json { report: &report, waived })?,
            false => print(out, &self.file, launch, &report, waived)?,
        }
        out.flush()?;
        verdict(&report.findings)
    }
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(flatten)]
    waived: Waived,
}

fn print(out: &mut dyn Write, file: &Path, launch: &Launch, report: &Report, waived: Waived) -> io::Result<()> {
    report.profile.iter().try_for_each(|profile| writeln!(out, "{profile}"))?;
    report.stopped.iter().try_for_each(|snapshot| write!(out, "{snapshot}"))?;
    for (index, argument) in report.arguments.iter().enumerate() {
        let (Some(bytes), Some(ty)) = (argument.bytes, argument.type_name) else { continue };
        let name = argument.name.as_ref().map(|name| format!(" ({})", super::escaped(name))).unwrap_or_default();
        let values: Vec<_> = argument.values.iter().map(ToString::to_string).collect();
        let more = if argument.count.is_some_and(|count| count > values.len() as u64) { ", ..." } else { "" };
        writeln!(out, "{}{name}, {bytes} bytes of {ty}: {}{more}", launch.entry_name(index), values.join(", "))?;
        argument.expect.iter().filter(|it| it.wrong == 0).try_for_each(|comparison| writeln!(out, "  {comparison}"))?;
        argument.saved.iter().try_for_each(|path| writeln!(out, "  saved in {}", shown(path)))?;
    }
    write_findings(out, Some(file), &report.findings)?;
    let (kernel, instructions) =
        (super::title(Some(&report.kernel)), counted(report.instructions as usize, "wave instruction"));
    write!(out, "{kernel}: {instructions}, {}", counted(report.findings.len(), "finding"))?;
    let parts = [(waived.allowed, "allowed"), (waived.known, "in the baseline")];
    parts.iter().filter(|part| part.0 > 0).try_for_each(|(count, how)| write!(out, ", {count} more {how}"))?;
    writeln!(
        out,
        "{}",
        if report.stopped.is_some() { "; it was stopped, so no buffer was compared or saved" } else { "" }
    )
}
