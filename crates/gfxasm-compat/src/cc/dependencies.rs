//! `-MD` and its kin.

use std::path::{Path, PathBuf};

use gfxasm_asm::Dependencies;

use crate::flags::Arguments;
use crate::{Stop, write_file};

/// Writes the rule for `output`, if the flags ask for one.
pub fn write(arguments: &Arguments, output: &Path, inputs: Vec<PathBuf>, included: Vec<PathBuf>) -> Result<(), Stop> {
    // Some builds write `-Wp,-MD,FILE`.
    let passed =
        arguments.text("Wp,").and_then(|text| Some(text.strip_prefix("-MD,").or(text.strip_prefix("-MMD,"))?.into()));
    if !arguments.has("MD") && passed.is_none() {
        return Ok(());
    }
    let mut rule = Dependencies::default();
    (rule.inputs, rule.included, rule.has_empty_rules) = (inputs, included, arguments.has("MP"));
    for (flag, value) in &arguments.ordered {
        match *flag {
            "MT" => rule.targets.push(value.as_encoded_bytes().to_vec()),
            "MQ" => rule.targets.push(Dependencies::quoted(Path::new(value)).map_err(Stop::Error)?),
            _ => {}
        }
    }
    if rule.targets.is_empty() {
        rule.targets.push(Dependencies::quoted(output).map_err(Stop::Error)?);
    }
    let path = arguments.value("MF").map(PathBuf::from).or(passed).unwrap_or_else(|| output.with_extension("d"));
    write_file(&path, &rule.text().map_err(Stop::Error)?)
}
