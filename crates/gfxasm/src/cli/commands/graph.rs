use std::path::{Path, PathBuf};

use gfxasm_analysis::check;
use gfxasm_analysis::graph::{Evidence, Format, Writer};
use gfxasm_analysis::listing::Filter;
use gfxasm_code::triage::Triage;
use gfxasm_code::{Finding, Lines, Program};
use gfxasm_exec::{Report, Rule};
use gfxasm_object::{CodeObject, write};

use crate::cli::failure::{Failure, Outcome, warn};
use crate::cli::input::{Found, Input, Selection};
use crate::cli::launching::{LaunchLimits, failure, read_launch, with_kernel};
use crate::cli::{files, progress};
use gfxasm_object::link::link_alone;

#[derive(clap::Args)]
pub struct Arguments {
    /// A code object, a file that holds some, or assembly source
    file: PathBuf,
    /// Defaults to what the output's name ends in, or else to dot; with --launch, to html
    #[arg(long, value_name = "dot|html|json", value_parser = parse_format)]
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

fn parse_format(text: &str) -> Result<Format, &'static str> {
    match text {
        "dot" => Ok(Format::Dot),
        "html" => Ok(Format::Html),
        "json" => Ok(Format::Json),
        _ => Err("the formats are dot, html and json"),
    }
}

pub fn run(arguments: Arguments) -> Outcome {
    let Arguments { file, format, json, output, launch, selection, .. } = &arguments;
    let by_name = output.extension().and_then(|ending| parse_format(ending.to_str()?).ok());
    let usual = if launch.is_some() { Format::Html } else { Format::Dot };
    let format = format.or(json.then_some(Format::Json)).or(by_name).unwrap_or(usual);
    if format == Format::Dot && launch.is_some() {
        return Err(Failure::usage("DOT has no place for a run's counts; use --format html or json"));
    }
    let input = Input::read_with_lines(file, selection)?;
    files::write_with(output, |sink| {
        let mut writer = Writer::new(format, sink);
        match launch {
            Some(launch) => arguments.draw_run(&mut writer, &input, launch)?,
            None => input.for_each(selection, |found| arguments.draw(&mut writer, format, &found))?,
        }
        match writer.finish().map_err(|error| Failure::unwritten(output, error))? {
            0 => Err(Failure::in_file(file, "it has no code to draw")),
            _ => Ok(()),
        }
    })
}

/// What `check` finds, but for what comments allow.
fn findings(program: &Program, filter: Filter, lines: &Lines, found: &Found) -> Vec<Finding> {
    let mut options = check::Options::default();
    (options.filter, options.lines, options.bundle_entry) = (filter, Some(lines), found.embedded.id);
    let mut findings = check::check(program, options).findings;
    Triage::default().apply(&mut findings);
    findings
}

impl Arguments {
    fn draw(&self, writer: &mut Writer, format: Format, found: &Found) -> Outcome {
        // Damaged debug information costs an instruction only its line.
        let (program, lines) = (found.program(&self.selection)?, found.lines().unwrap_or_default());
        let filter = self.selection.filter();
        let findings = if format == Format::Dot { Vec::new() } else { findings(&program, filter, &lines, found) };
        let mut evidence = Evidence::default();
        (evidence.lines, evidence.findings) = (Some(&*lines), &findings);
        writer.add(&program, filter, found.index, evidence).map_err(|error| Failure::unwritten(&self.output, error))
    }

    fn draw_run(&self, writer: &mut Writer, input: &Input, path: &Path) -> Outcome {
        let mut launch = read_launch(path)?;
        launch.save_nothing();
        with_kernel(input, &self.selection, Some(&launch.clone()), |found, kernel| {
            // A run counts by the addresses of the linked file, so that is what is drawn.
            let (unreadable, given) = (|cause| Failure::in_file(&self.file, cause), found.object().bytes());
            let unlinked = found.object().is_relocatable().then(|| write::Object::parse(given));
            let linked = unlinked.transpose().map_err(unreadable)?.map(|object| link_alone(&object));
            let object = CodeObject::parse(linked.as_deref().unwrap_or(given)).map_err(unreadable)?;
            let lines = input.file.lines.clone().unwrap_or_else(|| Lines::from_dwarf(&object).unwrap_or_default());
            launch.kernel = kernel;
            let report = self.profiled(&launch, path, object.bytes(), &lines)?;
            let program = Program::new(object, None, None).map_err(unreadable)?;
            let findings = findings(&program, Filter::default(), &lines, found);
            let mut evidence = Evidence::default();
            (evidence.lines, evidence.findings, evidence.run) = (Some(&lines), &findings, Some(&report));
            let added = writer.add(&program, Filter::default(), found.index, evidence);
            added.map_err(|error| Failure::unwritten(&self.output, error))
        })
    }

    fn profiled(&self, launch: &gfxasm_exec::Launch, path: &Path, object: &[u8], lines: &Lines) -> Outcome<Report> {
        let mut settings = self.limits.settings();
        (settings.sanitizes, settings.profiles) = (true, true);
        let run = || launch.run(object, Some(lines), &settings);
        let report = progress::counting("groups", launch.grid.group_count(), || settings.progress.groups(), run);
        let mut report = report.map_err(|error| failure(error, Some(path), &self.file))?;
        report.findings.retain(|it| !(Rule::SANITIZERS.contains(&it.rule) && Triage::default().allows(it)));
        for fault in
            report.findings.iter().filter(|it| !Rule::SANITIZERS.contains(&it.rule) && it.rule != Rule::Mismatch)
        {
            warn(&self.file, format_args!("the run ended early, so its counts are partial [{}]", fault.rule.name()));
        }
        Ok(report)
    }
}
