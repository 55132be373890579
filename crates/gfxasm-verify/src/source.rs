//! Assembly source, as an artifact or as what is expected in one.

use std::path::Path;

use gfxasm_isa::{Target, Wave};

use crate::Error;
use crate::meant::Statement;

pub(crate) struct Assembled {
    pub object: Vec<u8>,
    pub target: Target,
    /// In the order of their bytes.
    pub statements: Vec<Statement>,
    /// Where each statement's bytes are in `object`.
    pub offsets: Vec<usize>,
}

pub(crate) fn assemble(path: &Path, _: &[u8], _: Option<Target>, _: Option<Wave>) -> Result<Assembled, Error> {
    Err(Error::file(crate::input::name_of(path), "assembly source cannot be verified yet"))
}
