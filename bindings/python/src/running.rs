//! What all that runs code shares: its settings, Ctrl-C and findings. And `eval`.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use gfxasm::exec::{Evaluation, Finding, Progress, Rule, Settings, refuse_commented_code};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::{raised, usage};
use crate::source::delivered;
use crate::{json, parse_target};

/// So many wave instructions are over before a person would press Ctrl-C.
const BRIEF_STEPS: u64 = 1 << 12;

/// The attributes of `Settings` in `_launch.py`.
#[derive(FromPyObject)]
pub struct GivenSettings {
    seed: u64,
    max_steps: Option<u64>,
    max_memory: Option<u64>,
    jobs: NonZeroUsize,
    sanitize: bool,
    profile: bool,
    trace: Option<GivenTrace>,
}

/// The attributes of `Trace`.
#[derive(FromPyObject)]
struct GivenTrace {
    file: Option<PathBuf>,
    json: bool,
    at: Vec<String>,
    groups: Vec<[u32; 3]>,
    waves: Vec<u32>,
    lanes: Vec<u32>,
    stop_at: Option<String>,
    stop_count: NonZeroU64,
}

impl From<GivenSettings> for Settings {
    fn from(given: GivenSettings) -> Settings {
        let mut settings = Settings::default();
        (settings.seed, settings.jobs) = (given.seed, given.jobs);
        (settings.sanitizes, settings.profiles) = (given.sanitize, given.profile);
        settings.max_steps = given.max_steps.unwrap_or(settings.max_steps);
        settings.max_memory = given.max_memory.unwrap_or(settings.max_memory);
        if let (Some(given), trace) = (given.trace, &mut settings.trace) {
            (trace.file, trace.is_json, trace.places) = (given.file, given.json, given.at);
            (trace.choice.groups, trace.choice.waves, trace.choice.lanes) = (given.groups, given.waves, given.lanes);
            (trace.stop, trace.arrival) = (given.stop_at, given.stop_count);
        }
        settings
    }
}

/// Does `work` while Python's signal handlers can run. If one raises, that interrupts the run and is the error.
pub fn interruptibly<T: Send>(python: Python, progress: &Progress, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    let mut signals = Ok(());
    let should_stop = || {
        signals = Python::attach(|python| python.check_signals());
        signals.is_err()
    };
    let done = python.detach(|| progress.watch(work, should_stop));
    signals.map(|()| done)
}

/// The thread of [`interruptibly`] takes longer to start than a small kernel takes to run. So work that leaves no mark
/// is first tried here, for a few steps. If this gives a result, it is the one that the whole limit would give.
pub fn briefly<T: Send>(
    python: Python,
    settings: &Settings,
    work: impl FnOnce(&Settings) -> T + Send,
    findings: impl FnOnce(&T) -> &[Finding],
) -> Option<T> {
    let mut brief = settings.clone();
    brief.max_steps = settings.max_steps.min(BRIEF_STEPS);
    let done = python.detach(|| work(&brief));
    findings(&done).iter().all(|finding| finding.rule != Rule::StepLimit).then_some(done)
}

/// Each finding as JSON and as text.
pub fn described(findings: &[Finding]) -> Vec<(String, String)> {
    findings.iter().map(|finding| (json(finding), finding.with_line())).collect()
}

#[derive(FromPyObject)]
pub enum Code {
    Bytes(PyBackedBytes),
    Source(String),
}

/// The report, and its findings.
#[pyfunction]
pub fn evaluate(
    python: Python,
    code: Code,
    target: &str,
    wave: Option<u32>,
    registers: Vec<(String, String)>,
    settings: GivenSettings,
) -> PyResult<(String, Vec<(String, String)>)> {
    let (target, settings) = (parse_target(target, wave)?, Settings::from(settings));
    let code = match code {
        Code::Bytes(bytes) => bytes.to_vec(),
        Code::Source(text) => {
            refuse_commented_code(&[&text]).map_err(raised)?;
            delivered(python, python.detach(|| gfxasm::assemble(&text, target)))?
        }
    };
    let mut evaluation = Evaluation::new(target);
    for (name, values) in registers {
        evaluation.set(&format!("{name}={values}")).map_err(|cause| usage(format_args!("{name}: {cause}")))?;
    }
    let work = |settings: &Settings| evaluation.run(&code, settings);
    let done = match briefly(python, &settings, work, |done| done.as_ref().map_or(&[], |it| &it.findings)) {
        Some(done) => done,
        None => interruptibly(python, &settings.progress, || work(&settings))?,
    };
    let done = done.map_err(usage)?;
    Ok((json(&done), described(&done.findings)))
}
