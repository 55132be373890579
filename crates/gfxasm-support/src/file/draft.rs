//! Output that its maker can read back, and take back, before anybody else sees it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use super::{Contents, Storage, mapping};

/// The system takes whole blocks of this size into large pages, which are quicker to fill, map and free.
const BLOCK: usize = 128 << 10;

/// What [`write_draft`](super::write_draft) fills. The default is one in memory.
#[derive(Default)]
pub struct Draft<'a> {
    /// The file that will become the output, and the name that it will get.
    file: Option<(&'a mut File, &'a Path)>,
    /// What the file does not have yet.
    pending: Arc<Vec<u8>>,
}

impl<'a> Draft<'a> {
    pub(super) fn in_file(file: &'a mut File, path: &'a Path) -> Draft<'a> {
        Draft { file: Some((file, path)), pending: Arc::default() }
    }

    /// All that has been written. Drop it before the draft changes.
    pub fn read_back(&mut self) -> io::Result<Contents> {
        self.flush()?;
        let Some((file, path)) = &mut self.file else { return Ok(Contents(Storage::Shared(self.pending.clone()))) };
        // Elsewhere a file is known by its name alone, and the map would be taken for that of the older file.
        if cfg!(unix)
            && let Some(map) = mapping::map(path, file, &file.metadata()?)?
        {
            return Ok(Contents(Storage::Mapped(map)));
        }
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
        Ok(bytes.into())
    }

    /// Takes back all that has been written.
    pub fn clear(&mut self) -> io::Result<()> {
        Arc::make_mut(&mut self.pending).clear();
        self.file.as_mut().map_or(Ok(()), |(file, _)| file.set_len(0).and_then(|()| file.rewind()))
    }

    /// The contents of a draft in memory.
    pub fn into_bytes(self) -> Vec<u8> {
        Arc::unwrap_or_clone(self.pending)
    }
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() == BLOCK {
            self.flush()?;
        }
        let room = if self.file.is_some() { BLOCK - self.pending.len() } else { bytes.len() };
        Arc::make_mut(&mut self.pending).write(&bytes[..room.min(bytes.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some((file, _)) = &mut self.file else { return Ok(()) };
        file.write_all(&self.pending).map(|()| Arc::make_mut(&mut self.pending).clear())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::write_draft;

    fn revise(draft: &mut Draft) -> io::Result<Vec<u8>> {
        let text: Vec<u8> = (0..3 * BLOCK + 5).map(|at| (at % 251) as u8).collect();
        draft.write_all(&[1; 4 * BLOCK])?;
        draft.clear()?;
        text.chunks(BLOCK / 3).try_for_each(|part| draft.write_all(part))?;
        assert!(*draft.read_back()? == text);
        draft.write_all(b"end").map(|()| [&text, &b"end"[..]].concat())
    }

    #[test]
    fn a_draft_is_read_back_and_revised_alike_in_memory_and_in_a_file() {
        let mut draft = Draft::default();
        let expected = revise(&mut draft).unwrap();
        assert!(draft.into_bytes() == expected);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write_draft(&path, |draft| revise(draft).map(|_| assert!(!path.exists()))).unwrap();
        assert!(std::fs::read(&path).unwrap() == expected);
    }
}
