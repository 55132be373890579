//! The files that a user names.

use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use gfxasm_object::file;

use crate::Error;

pub(crate) fn name_of(path: &Path) -> String {
    file::shown(path).to_string()
}

pub(crate) fn read(path: &Path) -> Result<file::Contents, Error> {
    file::read(path).map_err(|error| Error::file(name_of(path), file::describe(&error)))
}

/// `None` if the bytes are not text.
pub(crate) fn text_of(bytes: &[u8]) -> Option<String> {
    let is_binary = |part: &[u8]| part.contains(&0);
    let mut decoded = Vec::new();
    let mut decoder = DecodeReaderBytes::new(bytes);
    decoder.by_ref().take(4096).read_to_end(&mut decoded).ok().filter(|_| !is_binary(&decoded))?;
    decoder.read_to_end(&mut decoded).ok()?;
    Some(String::from_utf8_lossy(&decoded).into_owned())
}
