//! A command's input and output files. `-` is standard input or output.

use std::path::Path;

use gfxasm_object::{Escaped, file};

use crate::failure::{Failure, Outcome};

pub fn read(path: &Path) -> Outcome<file::Contents> {
    file::read(path).map_err(|error| Failure::io(path, error))
}

/// Writes the whole file, or leaves an existing one untouched.
pub fn write(path: &Path, bytes: &[u8]) -> Outcome {
    file::write(path, bytes).map_err(|error| Failure::io(path, error))
}

/// An input's path as diagnostics give it.
pub fn shown(path: &Path) -> Escaped<'_> {
    Escaped(if file::is_standard_stream(path) { b"<stdin>" } else { path.as_os_str().as_encoded_bytes() })
}
