//! The library's errors and warnings as Python's.

use std::path::Path;

use gfxasm::asm::Severity;
use gfxasm::exec::{LaunchError, LoadError};
use gfxasm::{Diagnostic, Error};
use gfxasm_support::file;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

pyo3::import_exception!(gfxasm._errors, AssemblyError);
pyo3::import_exception!(gfxasm._errors, FormatError);
pyo3::import_exception!(gfxasm._errors, UsageError);

/// The arguments of `Diagnostic` in `_errors.py`.
type Fields = (&'static str, String, Option<String>, Option<usize>, Option<usize>, Option<String>);

fn fields(diagnostic: &Diagnostic) -> Fields {
    let severity = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
    let place = diagnostic.place.as_ref();
    let (file, line, column) =
        (place.map(|at| at.file.to_string()), place.map(|at| at.line), place.map(|at| at.column));
    (severity, diagnostic.message.clone(), file, line, column, diagnostic.hint.clone())
}

pub fn usage(cause: impl ToString) -> PyErr {
    UsageError::new_err(cause.to_string())
}

pub fn raised(error: Error) -> PyErr {
    let text = error.to_string();
    match error {
        Error::Source(diagnostics) => {
            AssemblyError::new_err((text, diagnostics.iter().map(fields).collect::<Vec<_>>()))
        }
        // With a number, Python picks the subclass, such as FileNotFoundError.
        Error::Io(path, cause) => {
            PyOSError::new_err((cause.raw_os_error(), file::describe(&cause), path.into_os_string()))
        }
        Error::NoTarget | Error::Usage(_) => usage(text),
        Error::Launch(error) => from_launch(error, None),
        _ => FormatError::new_err(text),
    }
}

/// `path` is the launch's file, if it has one.
pub fn from_launch(error: LaunchError, path: Option<&Path>) -> PyErr {
    match (&error, path.map(file::shown)) {
        (LaunchError::Entry { line: Some(line), .. }, Some(path)) => usage(format_args!("{path}:{line}: {error}")),
        (LaunchError::Entry { .. }, Some(path)) => usage(format_args!("{path}: {error}")),
        (LaunchError::Load(LoadError::Format(_) | LoadError::Undefined(_)), _) => {
            FormatError::new_err(error.to_string())
        }
        _ => usage(error),
    }
}

pub fn from_verify(error: gfxasm::verify::Error) -> PyErr {
    match error {
        gfxasm::verify::Error::Usage(cause) => usage(cause),
        gfxasm::verify::Error::Source(_) => AssemblyError::new_err((error.to_string(), Vec::<Fields>::new())),
        _ => FormatError::new_err(error.to_string()),
    }
}

/// Passes on what assembling had to say, though it succeeded.
pub fn warn(python: Python, warnings: &[Diagnostic], printed: &[u8]) -> PyResult<()> {
    let printed = (!printed.is_empty()).then(|| String::from_utf8_lossy(printed).into_owned());
    for text in printed.into_iter().chain(warnings.iter().map(|warning| warning.render(false))) {
        python.import("gfxasm._errors")?.call_method1("warn", (text.trim_end(),))?;
    }
    Ok(())
}
