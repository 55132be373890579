use std::path::PathBuf;

use gfxasm_analysis::check;
use gfxasm_analysis::graph::{Evidence, Format, Writer};
use gfxasm_code::triage::Triage;

use crate::cli::failure::{Failure, Outcome};
use crate::cli::files;
use crate::cli::input::{Input, Selection};

#[derive(clap::Args)]
pub struct Arguments {
    /// A code object, a file that holds some, or assembly source
    file: PathBuf,
    /// Defaults to what the output's name ends in, or else to dot
    #[arg(long, value_name = "dot|html|json", value_parser = parse_format)]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// The output file; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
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

pub fn run(Arguments { file, format, json, output, selection }: Arguments) -> Outcome {
    let by_name = output.extension().and_then(|ending| parse_format(ending.to_str()?).ok());
    let format = format.or(json.then_some(Format::Json)).or(by_name).unwrap_or(Format::Dot);
    let input = Input::read_with_lines(&file, &selection)?;
    files::write_with(&output, |sink| {
        let (mut writer, unwritten) = (Writer::new(format, sink), |error| Failure::unwritten(&output, error));
        input.for_each(&selection, |found| {
            // Damaged debug information costs an instruction only its line.
            let (program, lines) = (found.program(&selection)?, found.lines().unwrap_or_default());
            let mut options = check::Options::default();
            (options.filter, options.lines, options.bundle_entry) =
                (selection.filter(), Some(&*lines), found.embedded.id);
            let mut findings =
                if format == Format::Dot { Vec::new() } else { check::check(&program, options).findings };
            Triage::default().apply(&mut findings);
            let mut evidence = Evidence::default();
            (evidence.lines, evidence.findings) = (Some(&*lines), &findings);
            writer.add(&program, selection.filter(), found.index, evidence).map_err(unwritten)
        })?;
        match writer.finish().map_err(unwritten)? {
            0 => Err(Failure::in_file(&file, "it has no code to draw")),
            _ => Ok(()),
        }
    })
}
