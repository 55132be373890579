use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use gfxasm_exec::{Argument, Grid, Launch, LaunchError, Memory, Module, Report};
use gfxasm_support::Pattern;
use gfxasm_support::text::counted;

use crate::cli::execution::{Limits, verdict, write_findings};
use crate::cli::failure::{Exit, Failure, Outcome, to_stderr};
use crate::cli::files::{self, shown};
use crate::cli::input::{Found, Input, Selection};
use crate::cli::progress;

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
    /// Chooses the values of `fill = "random"`. Any but 0 also varies the order and the lengths of the waves' turns
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The most gibibytes of buffers
    #[arg(long, value_name = "GIB", default_value_t = 16)]
    max_memory: u32,
    /// Print JSON
    #[arg(long, conflicts_with = "template")]
    json: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone)]
struct Sizes(Vec<u32>);

fn parse_sizes(text: &str) -> Result<Sizes, &'static str> {
    let sizes: Option<Vec<u32>> = text.split([',', 'x']).map(|size| size.trim().parse().ok()).collect();
    sizes.filter(|sizes| sizes.len() <= 3).map(Sizes).ok_or("expected one to three whole numbers, as in 16,16")
}

pub fn run(mut arguments: Arguments, jobs: Option<NonZeroUsize>) -> Outcome {
    let launch = arguments.launch()?;
    // The launch's kernel also chooses among a container's objects.
    let named = launch.as_ref().and_then(|launch| launch.kernel.as_deref()).map(Pattern::new);
    let input = Input::read_with_lines(&arguments.file, &arguments.selection)?;
    let has_kernel = |found: &Found| {
        let names = found.object().kernels();
        (
            named.as_ref().is_none_or(|named| names.iter().any(|kernel| named.matches_symbol(kernel.name))),
            !names.is_empty(),
        )
    };
    input.with_only(&arguments.selection, has_kernel, |found| {
        arguments.refuse_other_target(&found)?;
        let kernel = chosen_kernel(&found, arguments.selection.kernel.as_ref().or(named.as_ref()))?;
        match launch {
            Some(mut launch) => {
                launch.kernel = kernel.or(launch.kernel);
                arguments.run_launch(&launch, &found, jobs)
            }
            None => {
                let kernel = Module::load(found.object().bytes(), &mut Memory::default())
                    .and_then(|module| module.kernel(kernel.as_deref()));
                let kernel = kernel.map_err(|error| Failure::in_file(&arguments.file, error))?;
                Ok(files::stdout().write_all(gfxasm_exec::template(&kernel).as_bytes())?)
            }
        }
    })
}

/// The symbol of the one kernel that a pattern fits, if any does.
fn chosen_kernel(found: &Found, pattern: Option<&Pattern>) -> Outcome<Option<String>> {
    let Some(pattern) = pattern else { return Ok(None) };
    let names =
        found.object().kernels().into_iter().map(|kernel| kernel.name).filter(|name| pattern.matches_symbol(name));
    let names: Vec<_> = names.map(|name| String::from_utf8_lossy(name).into_owned()).collect();
    let exact = Some(pattern.to_string()).filter(|text| names.len() != 1 && (names.is_empty() || names.contains(text)));
    match (exact, &names[..]) {
        (Some(name), _) => Ok(Some(name)),
        (None, [only]) => Ok(Some(only.clone())),
        _ => Err(Failure::in_file(
            &found.input.path,
            format_args!("{} kernels fit '{pattern}'; name one by its symbol", names.len()),
        )),
    }
}

impl Arguments {
    fn launch(&mut self) -> Outcome<Option<Launch>> {
        if let Some(path) = &self.launch {
            return Launch::read(path).map(Some).map_err(|error| self.failure(error));
        }
        Ok(self.group_size.take().map(|size| {
            let mut grid = Grid::new(self.groups.as_ref().map_or(&[], |groups| &groups.0), &size.0);
            grid.lds = self.lds.unwrap_or(0);
            Launch::new(grid, std::mem::take(&mut self.arguments))
        }))
    }

    fn failure(&self, error: LaunchError) -> Failure {
        match (&error, &self.launch) {
            (LaunchError::Entry { line: Some(line), .. }, Some(path)) => {
                to_stderr(format_args!("{}:{line}: error: {error}", shown(path)));
                Failure::reported(Exit::BadInput)
            }
            (LaunchError::Entry { .. }, Some(path)) => Failure::in_file(path, error),
            (LaunchError::Entry { .. }, None) => Failure::usage(error),
            _ => Failure::in_file(&self.file, error),
        }
    }

    /// Code runs only as the hardware would run it, so the flags cannot override what the file says.
    fn refuse_other_target(&self, found: &Found) -> Outcome {
        let (given, object) = (self.selection.target, found.object());
        let fits = given
            .target
            .zip(object.target().ok())
            .is_none_or(|(wanted, built)| gfxasm_object::container::fits(built, wanted));
        match given.wave.filter(|&wave| object.kernels().iter().all(|kernel| kernel.wave != wave)) {
            _ if !fits => Err(Failure::in_file(
                &self.file,
                format_args!("it is built for {}, and --target names another", found.target_name()),
            )),
            Some(wave) => {
                Err(Failure::in_file(&self.file, format_args!("it has no kernel with waves of {} lanes", wave.lanes())))
            }
            None => Ok(()),
        }
    }

    fn run_launch(&self, launch: &Launch, found: &Found, jobs: Option<NonZeroUsize>) -> Outcome {
        let mut settings = self.limits.settings();
        (settings.seed, settings.max_memory) = (self.seed, u64::from(self.max_memory) << 30);
        settings.jobs = jobs.unwrap_or(NonZeroUsize::MIN);
        let run = || launch.run(found.object().bytes(), found.input.file.lines.as_ref(), &settings);
        let report = progress::counting("groups", launch.grid.group_count(), || settings.progress.groups(), run);
        let (report, out) = (report.map_err(|error| self.failure(error))?, &mut io::BufWriter::new(files::stdout()));
        if self.json { super::print_json(out, &report) } else { print(out, &self.file, launch, &report) }?;
        out.flush()?;
        verdict(&report.findings)
    }
}

fn print(out: &mut dyn Write, file: &Path, launch: &Launch, report: &Report) -> io::Result<()> {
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
    writeln!(out, "{kernel}: {instructions}, {}", counted(report.findings.len(), "finding"))
}
