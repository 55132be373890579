//! Runs of a kernel, on the caller's arrays or as a launch file describes them.

use std::path::{Path, PathBuf};
use std::slice;

use gfxasm::Error;
use gfxasm::analysis::check::Triage;
use gfxasm::exec::{
    Argument, Grid, HostArgument, HostLaunch, Launch, LaunchError, Number, Printer, Report, Rule, Settings, find_kernel,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::errors::{from_launch, raised, usage};
use crate::json;
use crate::objects::{Objects, plain};
use crate::running::{GivenSettings, briefly, described, interruptibly};

/// With more bytes of arrays than this, a launch is too long to be tried twice.
const BRIEF_BYTES: usize = 1 << 18;

/// What `_arguments.py` makes of one argument.
#[derive(FromPyObject)]
pub enum GivenArgument {
    /// An array's address, its size, and whether it is writable. The caller keeps the array until the call returns.
    Memory(usize, usize, bool),
    Value(PyBackedBytes),
    Lds {
        lds_bytes: u32,
    },
    Pointer(i128),
}

/// The attributes of `Grid` in `_launch.py`.
#[derive(FromPyObject)]
pub struct GivenGrid {
    groups: Vec<u32>,
    group_size: Vec<u32>,
    lds: u32,
    stack: Option<u32>,
    padding: u32,
}

/// What a run has left. Python asks only for the parts that are wanted.
#[pyclass(frozen, module = "gfxasm._native")]
pub struct Outcome {
    report: Report,
    #[pyo3(get)]
    printed: String,
}

#[pymethods]
impl Outcome {
    fn instructions(&self) -> u64 {
        self.report.instructions
    }

    fn findings(&self) -> Vec<(String, String)> {
        described(&self.report.findings)
    }

    fn json(&self) -> String {
        json(&self.report)
    }

    fn buffer<'py>(&self, python: Python<'py>, index: usize) -> PyResult<Bound<'py, PyBytes>> {
        let buffer = self.report.arguments.get(index).and_then(|argument| argument.buffer.as_ref());
        let buffer = buffer.ok_or_else(|| usage(format_args!("the launch has no buffer at index {index}")))?;
        PyBytes::new_with(python, buffer.size() as usize, |bytes| {
            buffer.read(0, bytes);
            Ok(())
        })
    }
}

/// One run, with what it prints.
fn outcome(
    object: &gfxasm::Object,
    launch: &Launch,
    settings: &Settings,
    triage: &Triage,
) -> Result<Outcome, LaunchError> {
    let (mut settings, (printer, printed)) = (settings.clone(), Printer::gathering());
    settings.printer = printer;
    let mut report = object.run(launch, &settings)?;
    report.waive(|findings| triage.apply(findings));
    Ok(Outcome { report, printed: printed() })
}

fn triage(allow: Vec<String>) -> PyResult<Triage> {
    Triage::new(allow, Vec::new(), &Rule::SANITIZERS.map(Rule::name)).map_err(usage)
}

impl GivenArgument {
    fn borrowed(&self) -> HostArgument<'_> {
        match *self {
            GivenArgument::Memory(_, 0, _) => HostArgument::ReadOnly(&[]),
            GivenArgument::Memory(address, size, is_writable) => {
                // SAFETY: these are the bytes of an array that the caller keeps, and they are copied under the GIL.
                let bytes = unsafe { slice::from_raw_parts(std::ptr::with_exposed_provenance(address), size) };
                if is_writable { HostArgument::Writable(bytes) } else { HostArgument::ReadOnly(bytes) }
            }
            GivenArgument::Value(ref bytes) => HostArgument::Other(Argument::Bytes(bytes.to_vec())),
            GivenArgument::Lds { lds_bytes } => HostArgument::Other(Argument::Lds(lds_bytes)),
            GivenArgument::Pointer(whole) => HostArgument::Other(Argument::Number(None, Number::Integer(whole))),
        }
    }

    fn array_size(&self) -> usize {
        if let GivenArgument::Memory(_, size, _) = *self { size } else { 0 }
    }
}

#[pyfunction]
pub fn run(
    python: Python,
    objects: Objects,
    kernel: Option<&str>,
    given: GivenGrid,
    arguments: Vec<GivenArgument>,
    settings: GivenSettings,
    allow: Vec<String>,
) -> PyResult<Outcome> {
    let (settings, triage) = (Settings::from(settings), triage(allow)?);
    let (object, symbol) = find_kernel(plain(&objects), kernel).map_err(raised)?;
    let mut grid = Grid::new(&given.groups, &given.group_size);
    (grid.lds, grid.stack) = (given.lds, given.stack);
    let borrowed: Vec<_> = arguments.iter().map(GivenArgument::borrowed).collect();
    let mut host = HostLaunch::new(grid, &borrowed, &settings).map_err(|error| from_launch(error, None))?;
    drop(borrowed);
    (host.launch.kernel, host.launch.padding) = (symbol, given.padding);

    let work = |settings: &Settings| outcome(object, &host.launch, settings, &triage);
    let is_small = arguments.iter().map(GivenArgument::array_size).sum::<usize>() <= BRIEF_BYTES;
    let tried = (is_small && settings.trace.file.is_none())
        .then(|| briefly(python, &settings, work, |done| done.as_ref().map_or(&[], |it| &it.report.findings)));
    let done = match tried.flatten() {
        Some(done) => done,
        None => interruptibly(python, &settings.progress, || work(&settings))?,
    };
    let done = done.map_err(|error| with_advice(error, &host.launch))?;
    for update in host.updates(&done.report).map_err(|error| from_launch(error, None))? {
        if let GivenArgument::Memory(address, size, _) = arguments[update.argument] {
            // SAFETY: only a writable array has an update. The caller keeps it, and nothing else here borrows it now.
            update.apply(unsafe { slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(address), size) });
        }
    }
    Ok(done)
}

fn with_advice(mut error: LaunchError, launch: &Launch) -> PyErr {
    if let LaunchError::Entry { entry, cause, .. } = &mut error {
        let index = (0..launch.arguments.len()).find(|&index| launch.entry_name(index) == *entry);
        if let Some(Argument::Number(None, number)) = index.map(|index| &launch.arguments[index]) {
            *cause += &format!(". A Python int serves only as a pointer; else write a type, as in np.int32({number})");
        }
    }
    from_launch(error, None)
}

/// The launch, for the object that has its kernel.
fn read<'a>(path: &Path, objects: &'a Objects, kernel: Option<&str>) -> PyResult<(Launch, &'a gfxasm::Object)> {
    let mut launch = Launch::read(path).map_err(|error| from_launch(error, Some(path)))?;
    let (object, symbol) = find_kernel(plain(objects), kernel.or(launch.kernel.as_deref())).map_err(raised)?;
    launch.kernel = symbol;
    Ok((launch, object))
}

#[pyfunction]
pub fn run_file(
    python: Python,
    objects: Objects,
    kernel: Option<&str>,
    path: PathBuf,
    settings: GivenSettings,
    allow: Vec<String>,
) -> PyResult<Outcome> {
    let (settings, triage, (launch, object)) =
        (Settings::from(settings), triage(allow)?, read(&path, &objects, kernel)?);
    let done = interruptibly(python, &settings.progress, || outcome(object, &launch, &settings, &triage))?;
    done.map_err(|error| from_launch(error, Some(&path)))
}

/// Each finding as JSON and as text.
type Findings = Vec<(String, String)>;

/// The report, each buffer that differs in words, and the findings of both runs.
#[pyfunction]
pub fn diff_run(
    python: Python,
    sides: [Objects; 2],
    kernel: Option<&str>,
    path: PathBuf,
    settings: GivenSettings,
) -> PyResult<(String, Vec<String>, [Findings; 2])> {
    let (settings, (launch, before)) = (Settings::from(settings), read(&path, &sides[0], kernel)?);
    let (renamed, after) = read(&path, &sides[1], kernel)?;
    let rivals = [before.as_rival(launch.kernel.as_deref()), after.as_rival(renamed.kernel.as_deref())];
    let compared = interruptibly(python, &settings.progress, || launch.compare(rivals, &settings))?;
    let differences = compared.map_err(|(_, error)| from_launch(error, Some(&path)))?;
    let buffers = differences.buffers.iter().map(ToString::to_string).collect();
    Ok((json(&differences), buffers, differences.findings.each_ref().map(|findings| described(findings))))
}

#[pyfunction]
pub fn graph_run(
    python: Python,
    objects: Objects,
    kernel: Option<&str>,
    path: PathBuf,
    settings: GivenSettings,
    format: &str,
) -> PyResult<String> {
    let (settings, (launch, object)) = (Settings::from(settings), read(&path, &objects, kernel)?);
    let format = format.parse().map_err(usage)?;
    match interruptibly(python, &settings.progress, || object.graph_run(&launch, &settings, format))? {
        Ok((document, _)) => Ok(document),
        Err(Error::Launch(error)) => Err(from_launch(error, Some(&path))),
        Err(error) => Err(raised(error)),
    }
}
