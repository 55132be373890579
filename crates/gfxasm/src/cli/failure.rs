//! How a command ends early, and with which exit code.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use gfxasm_support::file;

use crate::cli::files::shown;

/// The exit codes of the strict commands, besides 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The answer is no: errors in the source, or a mismatch.
    No = 1,
    /// Wrong usage, or a file that cannot be read as what it should be.
    BadInput = 2,
    /// An oracle that was asked for cannot judge, or the model lacks something.
    CannotJudge = 3,
    /// Ctrl-C, as shells report it.
    Interrupted = 130,
}

/// An exit code, with the message that is still to be printed.
#[derive(Debug)]
pub struct Failure {
    exit: u8,
    message: Option<String>,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    /// Prints `gfxasm: error: cause`.
    pub fn new(exit: Exit, cause: impl Display) -> Failure {
        Failure { exit: exit as u8, message: Some(format!("gfxasm: error: {cause}")) }
    }

    /// The command has already said why.
    pub fn reported(exit: Exit) -> Failure {
        Failure { exit: exit as u8, message: None }
    }

    /// The exit code of another program or of an earlier failure, which has had its say.
    pub fn passed_on(exit: u8) -> Failure {
        Failure { exit, message: None }
    }

    pub fn usage(cause: impl Display) -> Failure {
        Failure::new(Exit::BadInput, cause)
    }

    /// Prints `file: error: cause`, for a file that cannot be read as what it should be.
    pub fn in_file(path: &Path, cause: impl Display) -> Failure {
        Failure { exit: Exit::BadInput as u8, message: Some(format!("{}: error: {cause}", shown(path))) }
    }

    pub fn unread(path: &Path, error: io::Error) -> Failure {
        Failure::in_file(path, file::describe(&error))
    }

    pub fn unwritten(path: &Path, error: io::Error) -> Failure {
        let message = format!("{}: error: {}", file::shown_output(path), file::describe(&error));
        Failure { exit: Exit::BadInput as u8, message: Some(message) }
    }

    pub fn report(self) -> u8 {
        if let Some(message) = self.message {
            to_stderr(message);
        }
        self.exit
    }
}

/// For writes to standard output.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::unwritten(Path::new("-"), error)
    }
}

/// Prints `file: warning: cause`.
pub fn warn(path: &Path, cause: impl Display) {
    to_stderr(format_args!("{}: warning: {cause}", shown(path)));
}

/// Prints a line. Unlike `eprintln!`, it does not panic when standard error is closed.
pub fn to_stderr(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
