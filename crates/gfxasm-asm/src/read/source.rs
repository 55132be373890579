//! Text that is being assembled, and positions in it.

use std::borrow::Cow;
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use gfxasm_support::{Escaped, file, input};

use super::waivers;
use crate::{Place, Spot};

type Bytes = Arc<dyn Deref<Target = [u8]> + Send + Sync>;

/// One file of source text.
#[derive(Clone)]
pub struct Source {
    pub(crate) name: Arc<str>,
    pub(crate) path: Option<PathBuf>,
    bytes: Bytes,
    /// The lines that `fix` has added, in order and counted from 0.
    added: Arc<[usize]>,
}

impl Source {
    /// Text with the name that diagnostics give it. A byte order mark says how it is encoded.
    pub fn new(name: &str, bytes: impl Deref<Target = [u8]> + Send + Sync + 'static) -> Source {
        let bytes: Bytes = match input::decode(&bytes) {
            Cow::Owned(decoded) => Arc::new(decoded),
            Cow::Borrowed(_) => Arc::new(bytes),
        };
        Source { name: Escaped(name.as_bytes()).to_string().into(), path: None, bytes, added: Arc::new([]) }
    }

    /// The contents of the file at `path`, which `.include` may look beside. `-` is standard input.
    pub fn from_file(path: &Path, bytes: impl Deref<Target = [u8]> + Send + Sync + 'static) -> Source {
        if file::is_standard_stream(path) {
            return Source::new("<stdin>", bytes);
        }
        Source { path: Some(path.to_owned()), ..Source::new(&path.to_string_lossy(), bytes) }
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> io::Result<Source> {
        Ok(Source::from_file(path, file::read(path)?))
    }

    /// The same file with more lines. They are not counted, so the others keep their numbers.
    #[doc(hidden)]
    pub fn with_lines_added(&self, text: Vec<u8>, added: Vec<usize>) -> Source {
        Source { bytes: Arc::new(text), added: added.into(), ..self.clone() }
    }

    /// A line's index without the lines that were added.
    fn counted(&self, line: usize) -> usize {
        line - self.added.partition_point(|&added| added < line)
    }

    /// The name that diagnostics give it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, without a byte order mark.
    pub fn text(&self) -> &[u8] {
        &self.bytes
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}

#[derive(Debug)]
pub(crate) enum Origin {
    File {
        source: Source,
        included_at: Option<Location>,
    },
    /// The lines of a macro or repetition, which match those of its `body` one for one.
    Expansion {
        text: Vec<u8>,
        call: Location,
        body: Location,
        /// How many lines the body has. The text may hold several passes over it.
        lines: usize,
        /// A parameter that `.altmacro` replaced though it had no backslash, with the offset of each such place.
        bare_names: Vec<(usize, Arc<[u8]>)>,
    },
}

/// A file or an expansion.
#[derive(Debug)]
pub(crate) struct Buffer {
    pub origin: Origin,
    newlines: OnceLock<Vec<usize>>,
    /// The preprocessor's `# 12 "name"` lines: the offset of the next line, its number and its file.
    markers: Mutex<Vec<(usize, usize, Arc<str>)>>,
}

impl Buffer {
    pub fn new(origin: Origin) -> Arc<Buffer> {
        Arc::new(Buffer { origin, newlines: OnceLock::new(), markers: Mutex::default() })
    }

    pub fn text(&self) -> &[u8] {
        match &self.origin {
            Origin::File { source, .. } => source.text(),
            Origin::Expansion { text, .. } => text,
        }
    }

    pub fn mark_line(&self, offset: usize, line: usize, file: &[u8]) {
        if let Ok(mut markers) = self.markers.lock() {
            markers.push((offset, line, Escaped(file).to_string().into()));
        }
    }

    /// The line's index, and where it starts and ends.
    fn line_around(&self, offset: usize) -> (usize, usize, usize) {
        let text = self.text();
        let newlines = self.newlines.get_or_init(|| {
            let ends = memchr::memchr2_iter(b'\n', b'\r', text);
            ends.filter(|&at| text[at] == b'\n' || text.get(at + 1) != Some(&b'\n')).collect()
        });
        let index = newlines.partition_point(|&newline| newline < offset);
        let start = index.checked_sub(1).map_or(0, |before| newlines[before] + 1);
        (index, start, newlines.get(index).copied().unwrap_or(text.len()))
    }
}

/// A location as each symbol and fixup keeps it. To share a buffer is an atomic write, which waits for all others. So
/// the source's own buffer is left out.
#[derive(Clone, Debug)]
pub(crate) enum Mark {
    InSource(usize),
    Elsewhere(Box<Location>),
}

impl Mark {
    pub fn located(&self, source: &Arc<Buffer>) -> Location {
        match self {
            &Mark::InSource(offset) => Location { buffer: source.clone(), offset },
            Mark::Elsewhere(location) => (**location).clone(),
        }
    }
}

impl From<Location> for Mark {
    fn from(location: Location) -> Mark {
        Mark::Elsewhere(Box::new(location))
    }
}

/// A byte of a buffer.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub buffer: Arc<Buffer>,
    pub offset: usize,
}

impl Location {
    /// The macro call or `.include` that led here.
    pub fn parent(&self) -> Option<&Location> {
        match &self.buffer.origin {
            Origin::File { included_at, .. } => included_at.as_ref(),
            Origin::Expansion { call, .. } => Some(call),
        }
    }

    pub fn is_expanded(&self) -> bool {
        matches!(self.buffer.origin, Origin::Expansion { .. })
    }

    /// The nearest location on the way here that is in a file.
    pub fn outermost_call(&self) -> &Location {
        std::iter::successors(Some(self), |at| at.parent()).find(|at| !at.is_expanded()).unwrap_or(self)
    }

    /// The file where the text was written, a place in it at or before the text, and the index of the text's line.
    /// For an expansion that is in the macro's body.
    fn written_at(&self) -> (&Source, &Location, usize) {
        let (mut at, mut lines) = (self, 0);
        loop {
            let index = at.buffer.line_around(at.offset).0;
            match &at.buffer.origin {
                Origin::File { source, .. } => return (source, at, lines + index),
                Origin::Expansion { body, lines: count, .. } => {
                    (at, lines) = (body, lines + index.checked_rem(*count).unwrap_or(index));
                }
            }
        }
    }

    /// The file and line where the text was written: for an expansion, in the macro's body.
    pub fn file_and_line(&self) -> (Arc<str>, usize) {
        let (source, at, index) = self.written_at();
        let marker = at
            .buffer
            .markers
            .lock()
            .ok()
            .and_then(|markers| markers[..markers.partition_point(|marker| marker.0 <= at.offset)].last().cloned());
        match marker {
            Some((offset, line, file)) => {
                let marked = source.counted(at.buffer.line_around(offset).0);
                (file, line.saturating_add(source.counted(index) - marked))
            }
            None => (source.name.clone(), source.counted(index) + 1),
        }
    }

    /// Where the statement that starts here is written.
    pub fn spot(&self, expansion: u64) -> Spot {
        let (source, at, index) = self.written_at();
        let before = &self.buffer.text()[self.buffer.line_around(self.offset).1..self.offset];
        let before = if before.trim_ascii().is_empty() { Vec::new() } else { before.to_vec() };
        let line = at.parent().is_none().then(|| source.counted(index));
        Spot { line, is_added: source.added.binary_search(&index).is_ok(), before, expansion }
    }

    /// The comments that stand directly above this line, the line itself, and the others up to the offset `last`.
    fn commented_lines(&self, last: usize) -> impl Iterator<Item = &[u8]> {
        let (text, (_, mut start, end)) = (self.buffer.text(), self.buffer.line_around(self.offset));
        while let Some((_, above, _)) = start.checked_sub(1).map(|before| self.buffer.line_around(before))
            && waivers::is_comment(&text[above..start])
        {
            start = above;
        }
        let end = if last > end { self.buffer.line_around(last).2 } else { end };
        text[start..end].split(|byte| matches!(byte, b'\n' | b'\r'))
    }

    /// The findings that comments waive from here to `last`, and at the calls of macros that led here.
    pub fn allowed(&self, last: &Location) -> Option<Arc<str>> {
        let last = if Arc::ptr_eq(&self.buffer, &last.buffer) { last.offset } else { 0 };
        let calls = std::iter::successors(Some(self), |at| at.parent().filter(|_| at.is_expanded())).skip(1);
        waivers::allowed_by(self.commented_lines(last).chain(calls.flat_map(|call| call.commented_lines(0))))
    }

    pub fn place(&self, length: usize) -> Place {
        let (index, start, end) = self.buffer.line_around(self.offset);
        let (file, line) = self.file_and_line();
        let text = &self.buffer.text()[start..end];
        let mut place = Place::in_line(file, line, text, self.offset - start, length);
        place.expansion_line = self.is_expanded().then_some(index + 1);
        place
    }

    /// A parameter that `.altmacro` replaced on this line without a backslash.
    pub fn bare_name(&self) -> Option<&[u8]> {
        let Origin::Expansion { bare_names, .. } = &self.buffer.origin else { return None };
        let (_, start, end) = self.buffer.line_around(self.offset);
        bare_names.iter().find(|(offset, _)| (start..=end).contains(offset)).map(|(_, name)| &**name)
    }
}
