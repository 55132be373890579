//! Code objects.

use std::path::PathBuf;

use gfxasm::object::metadata::Value;
use gfxasm::{Error, File, Options};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyDict, PyList};

use crate::errors::{raised, usage, warn};

#[pyclass(frozen, module = "gfxasm._native")]
pub struct Object(gfxasm::Object);

#[derive(FromPyObject)]
pub enum Contents {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

#[pyfunction]
pub fn objects(python: Python, file: Contents, target: Option<&str>) -> PyResult<Vec<Object>> {
    let wanted = target.map(|id| crate::parse_target(id, None)).transpose()?;
    let mut options = Options::strict(wanted);
    options.record_instructions = true;
    let read = || {
        let file = match file {
            Contents::Bytes(bytes) => File::from_bytes(bytes.to_vec(), &options),
            Contents::Path(path) => File::open(path, &options),
        }?;
        let fits = |object: &gfxasm::Object| wanted.is_none_or(|wanted| object.is_for(wanted));
        let chosen = file.objects().filter(|object| object.as_ref().map_or(true, fits));
        Ok::<_, Error>((
            chosen.map(|object| object.map(Object)).collect::<Result<Vec<_>, _>>()?,
            file.warnings().to_vec(),
        ))
    };
    let (objects, warnings) = python.detach(read).map_err(raised)?;
    warn(python, &warnings, &[])?;
    match target.filter(|_| objects.is_empty()) {
        Some(target) => Err(usage(format_args!("the file holds no code object for {target}"))),
        None => Ok(objects),
    }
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
        python.detach(|| self.0.info().map(|info| serde_json::json!(info).to_string())).map_err(raised)
    }

    fn check_json(&self, python: Python) -> PyResult<String> {
        python.detach(|| self.0.check().map(|report| serde_json::json!(report).to_string())).map_err(raised)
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
