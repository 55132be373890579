//! Code objects.

use gfxasm::analysis::check::{Triage, names};
use gfxasm::analysis::diff::passes;
use gfxasm::object::metadata::Value;
use gfxasm::{Error, File};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::errors::{raised, usage, warn};
use crate::instructions::{Instruction, gather};
use crate::json;
use crate::source::{Contents, Reading};

#[pyclass(frozen, module = "gfxasm._native")]
pub struct Object(gfxasm::Object);

pub type Objects = Vec<Py<Object>>;

pub fn plain(objects: &Objects) -> impl Iterator<Item = &gfxasm::Object> {
    objects.iter().map(|object| &object.get().0)
}

#[pyfunction]
pub fn objects(python: Python, file: Contents, reading: Reading) -> PyResult<Vec<Object>> {
    let mut options = reading.options()?;
    let wanted = reading.target.map(|id| crate::parse_target(&id, None)).transpose()?;
    options.record_instructions = true;
    let read = || {
        let file = match file {
            Contents::Bytes(bytes) => File::from_bytes(bytes.to_vec(), &options),
            Contents::Path(path) => File::open(path, &options),
        }?;
        Ok::<_, Error>((file.objects_for(wanted)?, file.warnings().to_vec()))
    };
    let (objects, warnings) = python.detach(read).map_err(raised)?;
    warn(python, &warnings, &[])?;
    Ok(objects.into_iter().map(Object).collect())
}

#[pyfunction]
pub fn graph(python: Python, objects: Objects, format: &str, functions: Option<&str>) -> PyResult<String> {
    let format = format.parse().map_err(usage)?;
    python.detach(|| gfxasm::graph(plain(&objects), format, functions)).map_err(raised)
}

/// The report as JSON and as text, and whether the second build passes.
#[pyfunction]
pub fn diff(
    python: Python,
    sides: [Objects; 2],
    functions: Option<&str>,
    pairs: Vec<String>,
    fail_if: Vec<String>,
) -> PyResult<(String, String, bool)> {
    let renames = pairs.iter().map(|pair| pair.parse().map_err(usage)).collect::<PyResult<Vec<_>>>()?;
    let measures = fail_if.iter().map(|name| name.parse().map_err(usage)).collect::<PyResult<Vec<_>>>()?;
    let work = || {
        let differences = gfxasm::diff(plain(&sides[0]), plain(&sides[1]), functions, &renames)?;
        Ok((json(&differences), differences.to_string(), passes(&differences, &measures)?))
    };
    python.detach(work).map_err(raised)
}

#[pymethods]
impl Object {
    fn data(&self) -> &[u8] {
        &self.0.bytes
    }

    fn target(&self) -> PyResult<String> {
        self.0.target().map(|target| target.to_string()).map_err(raised)
    }

    fn info_json(&self, python: Python) -> PyResult<String> {
        python.detach(|| self.0.info().map(|info| json(&info))).map_err(raised)
    }

    fn has_target(&self, id: &str) -> PyResult<bool> {
        Ok(self.0.is_for(crate::parse_target(id, None)?))
    }

    fn check_json(&self, python: Python, allow: Vec<String>) -> PyResult<String> {
        let triage = Triage::new(allow, Vec::new(), &names()).map_err(usage)?;
        let mut report = python.detach(|| self.0.check()).map_err(raised)?;
        triage.apply(&mut report.findings);
        Ok(json(&report))
    }

    fn size_json(&self, python: Python, functions: Option<&str>) -> PyResult<String> {
        python.detach(|| self.0.size(functions).map(|sizes| json(&sizes))).map_err(raised)
    }

    fn decode(&self, python: Python, functions: Option<&str>, skip_unknown: bool) -> PyResult<Vec<Instruction>> {
        python.detach(|| gather(self.0.decode(functions).map_err(raised)?, skip_unknown))
    }

    /// The source, and what limits it.
    fn lift(&self, python: Python, portable: bool) -> PyResult<(Vec<u8>, Vec<String>)> {
        let lifted = python.detach(|| if portable { self.0.lift_portable() } else { self.0.lift() }).map_err(raised)?;
        Ok((lifted.source, lifted.warnings))
    }

    fn listing(&self, python: Python, functions: Option<&str>) -> PyResult<String> {
        python.detach(|| self.0.listing(functions)).map_err(raised)
    }

    fn metadata<'py>(&self, python: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        converted(python, &Value::Array(python.detach(|| self.0.metadata()).map_err(raised)?))
    }
}

/// Text that is not UTF-8 stays bytes.
fn converted<'py>(python: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Signed(number) => number.into_bound_py_any(python),
        Value::Unsigned(number) => number.into_bound_py_any(python),
        Value::Boolean(truth) => truth.into_bound_py_any(python),
        Value::Float(number) => number.into_bound_py_any(python),
        Value::String(bytes) => match str::from_utf8(bytes) {
            Ok(text) => text.into_bound_py_any(python),
            Err(_) => bytes.into_bound_py_any(python),
        },
        Value::Binary(bytes) => bytes.into_bound_py_any(python),
        Value::Array(elements) => {
            let elements = elements.iter().map(|element| converted(python, element)).collect::<PyResult<Vec<_>>>()?;
            Ok(PyList::new(python, elements)?.into_any())
        }
        Value::Map(entries) => {
            let map = PyDict::new(python);
            entries
                .iter()
                .try_for_each(|(key, value)| map.set_item(converted(python, key)?, converted(python, value)?))?;
            Ok(map.into_any())
        }
        _ => Ok(python.None().into_bound(python)),
    }
}
