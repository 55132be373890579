//! Whole files in and out. The path `-` is standard input or output.

mod draft;
mod inputs;
mod mapping;
mod output;
mod stream;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use crate::Escaped;

pub use draft::Draft;
pub use inputs::{is_input, protect_inputs};
pub use mapping::{end_if_changed, map_large_files};
pub use output::{move_folder, write, write_copy, write_draft, write_with};
pub use stream::{stdout, stdout_is_closed};

/// The bytes of an input file.
#[derive(Debug)]
pub struct Contents(Storage);

#[derive(Debug)]
enum Storage {
    Mapped(mapping::Map),
    Shared(Arc<Vec<u8>>),
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Contents {
        Contents(Storage::Shared(Arc::new(bytes)))
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Mapped(map) => &map.bytes,
            Storage::Shared(bytes) => bytes,
        }
    }
}

/// Whether the path stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// An input's path as diagnostics give it.
pub fn shown(path: &Path) -> Escaped<'_> {
    Escaped(if is_standard_stream(path) { b"<stdin>" } else { path.as_os_str().as_encoded_bytes() })
}

/// An output's path as diagnostics give it.
pub fn shown_output(path: &Path) -> Escaped<'_> {
    if is_standard_stream(path) { Escaped(b"<stdout>") } else { shown(path) }
}

/// Reads a file, a pipe or standard input. The bytes are a copy, unless the program has called [`map_large_files`].
pub fn read(path: &Path) -> io::Result<Contents> {
    let mut bytes = Vec::new();
    if is_standard_stream(path) {
        inputs::note_standard_input();
        io::stdin().lock().read_to_end(&mut bytes)?;
        return Ok(bytes.into());
    }
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    inputs::note(path, &metadata);
    if let Some(map) = mapping::map(path, &file, &metadata)? {
        return Ok(Contents(Storage::Mapped(map)));
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// The system's words for an error, without the `(os error 2)` that Rust appends.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}
