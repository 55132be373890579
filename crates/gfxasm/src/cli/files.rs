//! A command's input and output files. `-` is standard input or output.

use std::io::{self, Write};
use std::path::Path;

use gfxasm_support::file;
pub use gfxasm_support::file::{shown, stdout};

use crate::cli::failure::{Failure, Outcome};

/// An input's path as text, which is still to be escaped.
pub fn name(path: &Path) -> String {
    gfxasm_support::text::name_as_text(shown(path).0)
}

pub fn read(path: &Path) -> Outcome<file::Contents> {
    file::read(path).map_err(|error| Failure::unread(path, error))
}

pub fn read_text(path: &Path) -> Outcome<String> {
    Ok(gfxasm_support::input::decode_to_string(&read(path)?))
}

/// Writes the whole file, or leaves an existing one untouched.
pub fn write(path: &Path, bytes: &[u8]) -> Outcome {
    file::write(path, bytes).map_err(|error| Failure::unwritten(path, error))
}

/// As `write`, with the contents from work that can fail.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Outcome) -> Outcome {
    let mut filled = Ok(());
    let written = file::write_with(path, |sink| {
        filled = fill(sink);
        if filled.is_ok() { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
    });
    filled.and(written.map_err(|error| Failure::unwritten(path, error)))
}
