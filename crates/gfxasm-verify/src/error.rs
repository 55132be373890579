use std::fmt;
use std::io;
use std::path::Path;

use gfxasm_object::file::describe;

use crate::oracle::shown;

/// Why no verdict was reached.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The options cannot be met, as when a selection matches nothing.
    Usage(String),
    /// A file cannot be read as what it should be, or cannot be written. This holds a line for each fault.
    File(String),
    /// Assembly source has errors. This holds them all, rendered.
    Source(String),
}

impl Error {
    pub(crate) fn file(place: impl fmt::Display, cause: impl fmt::Display) -> Error {
        Error::File(format!("{place}: error: {cause}"))
    }

    pub(crate) fn no_target(name: &str) -> Error {
        Error::file(name, "this input does not name its processor: give one, as in --target gfx942")
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Error {
        Error::file(shown(path), describe(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Usage(cause) => write!(f, "gfxasm: error: {cause}"),
            Error::File(diagnostics) | Error::Source(diagnostics) => f.write_str(diagnostics.trim_end()),
        }
    }
}

impl std::error::Error for Error {}
