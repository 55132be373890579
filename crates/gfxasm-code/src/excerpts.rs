//! The text of the source lines that a listing shows.

use std::collections::HashMap;
use std::path::Path;

use gfxasm_asm::Source;
use gfxasm_support::{Escaped, file};

use crate::{Line, Lines};

/// The paths come from the code object, so only what looks like source is ever opened.
const ENDINGS: &str = "asm c cc cl cpp cu cuh cxx f f90 h hh hip hpp hxx inc inl ll mlir py rs s tcc";
const LARGEST_FILE: u64 = 64 << 20;

/// The source files that some [`Lines`] name.
pub struct Excerpts<'a> {
    /// What names them.
    pub lines: &'a Lines,
    /// Each file's text, and where its lines start.
    files: HashMap<&'a str, (Source, Vec<usize>)>,
}

fn read(name: &str) -> Option<(Source, Vec<usize>)> {
    let path = Path::new(name).canonicalize().ok()?;
    let ending = path.extension()?.to_str()?;
    let is_source = ENDINGS.split(' ').any(|known| known.eq_ignore_ascii_case(ending));
    path.metadata().ok().filter(|found| is_source && found.is_file() && found.len() <= LARGEST_FILE)?;
    let source = Source::from_file(&path, file::read(&path).ok()?);
    let ends = source.text().iter().enumerate().filter(|(_, byte)| **byte == b'\n');
    let starts = std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect();
    Some((source, starts))
}

impl<'a> Excerpts<'a> {
    /// Reads the files.
    pub fn new(lines: &'a Lines) -> Excerpts<'a> {
        let files = lines.files().into_iter().filter_map(|name| Some((name, read(name)?))).collect();
        Excerpts { lines, files }
    }

    /// A line without its end, if its file can be read.
    pub fn text(&self, line: &Line) -> Option<&[u8]> {
        let (source, starts) = self.files.get(&*line.file)?;
        let start = *starts.get(usize::try_from(line.number).ok()?.checked_sub(1)?)?;
        source.text()[start..].split(|&byte| byte == b'\n' || byte == b'\r').next()
    }

    /// `file:line`, and the line's text where its file can be read.
    pub fn shown(&self, line: &Line) -> String {
        let Some(text) = self.text(line).map(<[u8]>::trim_ascii) else { return line.to_string() };
        let spaced: Vec<u8> = text.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect();
        format!("{line}: {}", Escaped(&spaced))
    }
}
