//! Why a call of the library failed.

use std::path::PathBuf;
use std::{fmt, io};

use gfxasm_analysis::lift::LiftError;
use gfxasm_asm::Diagnostic;
use gfxasm_exec::LaunchError;
use gfxasm_object::ReadError;
use gfxasm_support::file;

/// `Display` gives the text that the command would print.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// Source has errors. This holds them all, with its warnings.
    Source(Vec<Diagnostic>),
    /// Source names no processor, and none was given.
    NoTarget,
    /// Bytes are not what they should be.
    Format(ReadError),
    /// A file cannot be read.
    Io(PathBuf, io::Error),
    /// What was asked for cannot be met. It holds what to say.
    Usage(String),
    /// A launch cannot start.
    Launch(LaunchError),
    /// A code object cannot be lifted.
    Lift(LiftError),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Source(diagnostics) => f.write_str(
                diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect::<String>().trim_end(),
            ),
            Error::NoTarget => f.write_str("the source names no processor; give a target, such as gfx942"),
            Error::Format(cause) => cause.fmt(f),
            Error::Usage(cause) => f.write_str(cause),
            Error::Launch(cause) => cause.fmt(f),
            Error::Lift(cause) => cause.fmt(f),
            Error::Io(path, error) => write!(f, "{}: {}", file::shown(path), file::describe(error)),
        }
    }
}

impl std::error::Error for Error {}

impl From<ReadError> for Error {
    fn from(cause: ReadError) -> Error {
        Error::Format(cause)
    }
}

impl From<LaunchError> for Error {
    fn from(cause: LaunchError) -> Error {
        Error::Launch(cause)
    }
}
