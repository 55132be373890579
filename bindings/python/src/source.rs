//! Between text and bytes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gfxasm::{Built, Codec, Emit, Error, Options, Source};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::{raised, warn};
use crate::{json, parse_target, parse_wave};

/// Letting other threads run costs more than assembling this many bytes does.
const SHORT_SOURCE: usize = 256;

#[derive(FromPyObject)]
pub enum Contents {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

/// The attributes of `Reading` in `_inputs.py`.
#[derive(FromPyObject)]
pub struct Reading {
    pub target: Option<String>,
    wave: Option<u32>,
    include: Vec<PathBuf>,
    defines: BTreeMap<String, i64>,
}

impl Reading {
    pub fn options(&self) -> PyResult<Options> {
        let mut options = Options::strict(self.target.as_ref().map(|id| parse_target(id, self.wave)).transpose()?);
        (options.wave, options.include_folders) = (parse_wave(self.wave)?, self.include.clone());
        options.definitions = self.defines.clone().into_iter().collect();
        Ok(options)
    }
}

pub fn delivered(python: Python, built: Result<Built, Error>) -> PyResult<Vec<u8>> {
    let built = built.map_err(raised)?;
    warn(python, &built.warnings, &built.printed)?;
    Ok(built.bytes)
}

/// The machine code of some source, as bytes.
#[pyfunction]
#[pyo3(signature = (source, target, *, wave=None))]
pub fn assemble(python: Python, source: &str, target: &str, wave: Option<u32>) -> PyResult<Vec<u8>> {
    let target = parse_target(target, wave)?;
    let work = || gfxasm::assemble(source, target);
    // Only a directive can make short source take long.
    let is_quick = source.len() <= SHORT_SOURCE && !source.contains('\n') && !source.trim_start().starts_with('.');
    delivered(python, if is_quick { work() } else { python.detach(work) })
}

#[pyfunction]
pub fn build(python: Python, source: PyBackedBytes, reading: Reading) -> PyResult<Vec<u8>> {
    let options = reading.options()?;
    delivered(python, python.detach(|| gfxasm::build(&Source::new("<source>", source.to_vec()), &options, Emit::Hsaco)))
}

#[pyfunction]
pub fn disassemble(python: Python, code: PyBackedBytes, target: &str, wave: Option<u32>) -> PyResult<String> {
    let target = parse_target(target, wave)?;
    Ok(python.detach(|| gfxasm::disassemble(&code, target)))
}

/// The fields of `Mismatch`.
#[pyfunction]
pub fn compare(
    python: Python,
    code: PyBackedBytes,
    text: &str,
    target: &str,
    wave: Option<u32>,
) -> PyResult<Option<(usize, bool, String)>> {
    let target = parse_target(target, wave)?;
    let mismatch = python.detach(|| gfxasm::compare(&code, text, target)).map_err(raised)?;
    Ok(mismatch.map(|it| (it.offset, it.only_unused_bits, it.to_string())))
}

/// The new source, whether it is whole, and the report.
#[pyfunction]
pub fn fix(
    python: Python,
    source: Contents,
    reading: Reading,
    allow: Vec<String>,
) -> PyResult<(Vec<u8>, bool, String)> {
    let options = reading.options()?;
    let work = || {
        let source = match source {
            Contents::Bytes(bytes) => Source::new("<source>", bytes.to_vec()),
            Contents::Path(path) => Source::read(&path).map_err(|error| Error::Io(path, error))?,
        };
        gfxasm::fix_allowing(&source, &options, &allow)
    };
    let fixed = python.detach(work).map_err(raised)?;
    warn(python, &fixed.warnings, &[])?;
    Ok((fixed.source.text().to_vec(), fixed.is_whole(), json(&fixed)))
}

#[pyfunction]
pub fn is_mnemonic(word: PyBackedBytes) -> bool {
    Codec::is_mnemonic(&word)
}
