use std::path::{Path, PathBuf};

use gfxasm_analysis::graph::{Format, Writer};
use gfxasm_exec::Rule;

use crate::cli::failure::{Failure, Outcome, warn};
use crate::cli::input::{Found, Input, Selection};
use crate::cli::launching::{LaunchLimits, failure, read_launch, with_kernel};
use crate::cli::{files, progress};
use crate::graph::{NO_CODE, Profiled, Subject, refuse_counts_in};

#[derive(clap::Args)]
pub struct Arguments {
    /// A code object, a file that holds some, or assembly source
    file: PathBuf,
    /// Defaults to what the output's name ends in, or else to dot; with --launch, to html
    #[arg(long, value_name = "dot|html|json")]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// The output file; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Run this launch with the sanitizers, and show its counts and findings
    #[arg(long, value_name = "FILE")]
    launch: Option<PathBuf>,
    #[command(flatten)]
    limits: LaunchLimits,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: Arguments) -> Outcome {
    let Arguments { file, format, json, output, launch, selection, .. } = &arguments;
    let by_name = output.extension().and_then(|ending| ending.to_str()?.parse().ok());
    let usual = if launch.is_some() { Format::Html } else { Format::Dot };
    let format = format.or(json.then_some(Format::Json)).or(by_name).unwrap_or(usual);
    if launch.is_some() {
        refuse_counts_in(format).map_err(Failure::usage)?;
    }
    let input = Input::read_with_lines(file, selection)?;
    files::write_with(output, |sink| {
        let mut writer = Writer::new(format, sink);
        match launch {
            Some(launch) => arguments.draw_run(&mut writer, format, &input, launch)?,
            None => input.for_each(selection, |found| arguments.draw(&mut writer, format, &found))?,
        }
        match writer.finish().map_err(|error| Failure::unwritten(output, error))? {
            0 => Err(Failure::in_file(file, NO_CODE)),
            _ => Ok(()),
        }
    })
}

impl Arguments {
    fn draw(&self, writer: &mut Writer, format: Format, found: &Found) -> Outcome {
        // Damaged debug information costs an instruction only its line.
        let (program, lines) = (found.program(&self.selection)?, found.lines().unwrap_or_default());
        let subject = Subject { lines: &lines, bundle_entry: found.embedded.id, index: found.index };
        let drawn = subject.draw(writer, format, &program, self.selection.filter(), None);
        drawn.map_err(|error| Failure::unwritten(&self.output, error))
    }

    fn draw_run(&self, writer: &mut Writer, format: Format, input: &Input, path: &Path) -> Outcome {
        let mut launch = read_launch(path)?;
        with_kernel(input, &self.selection, Some(&launch.clone()), |found, kernel| {
            launch.kernel = kernel;
            let settings = self.limits.settings();
            let run = || Profiled::new(found.object().bytes(), input.file.lines.as_ref(), &launch, &settings);
            let run = progress::counting("groups", launch.grid.group_count(), || settings.progress.groups(), run);
            let run = run.map_err(|error| failure(error, Some(path), &self.file))?;
            let rules = run.report.findings.iter().map(|finding| finding.rule);
            for rule in rules.filter(|rule| !Rule::SANITIZERS.contains(rule) && *rule != Rule::Mismatch) {
                warn(&self.file, format_args!("the run ended early, so its counts are partial [{}]", rule.name()));
            }
            let drawn = run.draw(writer, format, found.embedded.id, found.index);
            let drawn = drawn.map_err(|cause| Failure::in_file(&self.file, cause))?;
            drawn.map_err(|error| Failure::unwritten(&self.output, error))
        })
    }
}
