//! `verify` and `replay`.

use std::path::PathBuf;
use std::time::Duration;

use gfxasm::verify::{Limits, Outcome, Pattern, Request, Search};
use pyo3::prelude::*;

use crate::errors::{from_verify, usage};
use crate::running::interruptibly;
use crate::source::Reading;
use crate::{json, parse_target};

/// The attributes of `_Judges` in `_verify.py`.
#[derive(FromPyObject)]
pub struct Judges {
    llvm: Option<Vec<PathBuf>>,
    timeout: Option<f64>,
    command: Option<PathBuf>,
    max_steps: Option<u64>,
    max_memory: Option<u64>,
}

impl Judges {
    fn split(self) -> PyResult<(Search, Limits)> {
        let (mut search, mut limits) = (Search::default(), Limits::default());
        limits.max_steps = self.max_steps.unwrap_or(limits.max_steps);
        limits.max_memory = self.max_memory.unwrap_or(limits.max_memory);
        let duration = |seconds: f64| match seconds > 0.0 && seconds <= u32::MAX.into() {
            true => Ok(Duration::from_secs_f64(seconds)),
            false => Err(usage(format_args!("timeout must be above 0 and under 2^32 seconds, not {seconds}"))),
        };
        search.timeout = self.timeout.map(duration).transpose()?;
        search.skip = self.llvm.as_ref().is_some_and(Vec::is_empty);
        (search.paths, search.library_driver) = (self.llvm.unwrap_or_default(), self.command);
        Ok((search, limits))
    }
}

/// The keys of `_VerifyRequest`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct VerifyRequest {
    file: PathBuf,
    reading: Reading,
    index: Option<usize>,
    kernels: Vec<String>,
    mnemonics: Vec<String>,
    addresses: Vec<(u64, u64)>,
    expect: Option<PathBuf>,
    adjacent: bool,
    any_symbols: Vec<String>,
    allow_unused_bits: bool,
    launches: Vec<PathBuf>,
    packet: Option<PathBuf>,
    sources: Vec<PathBuf>,
    compile_command: Option<String>,
    compiler: Option<String>,
    manifest: Option<PathBuf>,
    report: Option<PathBuf>,
    family: Option<String>,
    execution: Option<(bool, Option<PathBuf>)>,
    timing: Option<(bool, Option<PathBuf>)>,
}

/// The report as JSON and as text, and its warnings.
#[pyfunction]
pub fn verify(python: Python, given: VerifyRequest, judges: Judges) -> PyResult<(String, String, Vec<String>)> {
    let (mut request, options) = (Request::new(given.file), given.reading.options()?);
    let lanes = options.wave.map(|wave| wave.lanes());
    request.target = given.reading.target.map(|id| parse_target(&id, lanes)).transpose()?;
    (request.wave, request.index) = (options.wave, given.index);
    (request.include_folders, request.definitions) = (options.include_folders, options.definitions);
    (request.expect, request.adjacent, request.any_symbols) = (given.expect, given.adjacent, given.any_symbols);
    (request.allow_unused_bits, request.launches, request.packet) =
        (given.allow_unused_bits, given.launches, given.packet);
    (request.search, request.limits) = judges.split()?;

    let selection = &mut request.selection;
    selection.kernels = given.kernels.iter().map(|text| Pattern::new(text)).collect();
    selection.mnemonics = given.mnemonics.iter().map(|text| Pattern::new(&text.to_ascii_lowercase())).collect();
    selection.addresses = given.addresses.into_iter().map(|(start, end)| start..end).collect();

    let offer = &mut request.offer;
    (offer.witness_sources, offer.family) = (given.sources, given.family);
    (offer.compile_command, offer.compiler) = (given.compile_command, given.compiler);
    (offer.manifest, offer.report) = (given.manifest, given.report);
    [offer.execution, offer.timing] =
        [given.execution, given.timing].map(|claim| claim.map(|(passed, log)| Outcome::new(passed, log)));

    let report = interruptibly(python, &request.progress, || gfxasm::verify::verify(&request))?.map_err(from_verify)?;
    let of_source = Some(report.source_warnings.trim_end().to_owned()).filter(|text| !text.is_empty());
    Ok((json(&report), report.to_string(), of_source.into_iter().chain(report.warnings).collect()))
}

/// The result as JSON and as text.
#[pyfunction]
pub fn replay(python: Python, packet: PathBuf, judges: Judges) -> PyResult<(String, String)> {
    let (search, limits) = judges.split()?;
    let replay = python.detach(|| gfxasm::verify::replay_within(&packet, &search, limits)).map_err(from_verify)?;
    Ok((json(&replay), replay.to_string()))
}
