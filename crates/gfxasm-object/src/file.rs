//! Whole files in and out. The path `-` is standard input or output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::Path;

use crate::Escaped;

/// Below this size, reading is quicker than mapping.
const MAP_FROM: u64 = 256 << 10;

const DRAFT_PREFIX: &str = ".gfxasm-";

/// The bytes of an input file. A large file is mapped, so only the parts that are used are read.
#[derive(Debug)]
pub struct Contents(Storage);

#[derive(Debug)]
enum Storage {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Contents {
        Contents(Storage::Owned(bytes))
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Mapped(map) => map,
            Storage::Owned(bytes) => bytes,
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

/// Reads a file, a pipe or standard input.
pub fn read(path: &Path) -> io::Result<Contents> {
    let mut bytes = Vec::new();
    if is_standard_stream(path) {
        io::stdin().lock().read_to_end(&mut bytes)?;
        return Ok(Contents(Storage::Owned(bytes)));
    }
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() >= MAP_FROM {
        // SAFETY: the map is read-only, and `write` replaces files instead of changing them in place.
        #[allow(unsafe_code)]
        return Ok(Contents(Storage::Mapped(unsafe { memmap2::Mmap::map(&file) }?)));
    }
    file.read_to_end(&mut bytes)?;
    Ok(Contents(Storage::Owned(bytes)))
}

/// Writes a whole file, or leaves what was there untouched.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_with(path, None, |out| out.write_all(bytes))
}

/// As [`write()`], with the contents from `fill`, which should write large pieces.
///
/// The file gets `permissions` if they are given, and otherwise keeps those of the file that it replaces.
pub fn write_with(
    path: &Path,
    permissions: Option<fs::Permissions>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if is_standard_stream(path) {
        let mut out = io::stdout().lock();
        return fill(&mut out).and_then(|()| out.flush());
    }
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A device or a pipe cannot be renamed over.
        return fill(&mut File::options().write(true).open(path)?);
    }
    // Through a symbolic link, it is the link's target that is replaced.
    let path = if existing.is_some() { fs::canonicalize(path)? } else { path.to_owned() };
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let permissions = permissions.or(existing.map(|metadata| metadata.permissions()));
    let finish = |file: &mut File| {
        fill(file)?;
        permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))
    };
    let mut drafts = tempfile::Builder::new();
    drafts.prefix(DRAFT_PREFIX);
    let draft = match nameless::create(folder) {
        Some(mut file) => {
            finish(&mut file)?;
            drafts.make_in(folder, |name| nameless::link(&file, name))?.into_temp_path()
        }
        None => {
            let mut draft = drafts.make_in(folder, |name| File::create_new(name))?;
            finish(draft.as_file_mut())?;
            draft.into_temp_path()
        }
    };
    draft.persist(&path).map_err(|failure| failure.error)
}

/// Puts a whole folder in the place of `to`, or leaves what was there untouched.
#[doc(hidden)]
pub fn move_folder(from: &Path, to: &Path) -> io::Result<()> {
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(to.parent().unwrap_or(to))?;
    let [new, old] = ["new", "old"].map(|name| draft.path().join(name));
    fs::rename(from, &new).or_else(|_| copy_folder(from, &new))?;
    if to.exists() {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            if renameat_with(CWD, &new, CWD, to, RenameFlags::EXCHANGE).is_ok() {
                return Ok(());
            }
        }
        fs::rename(to, &old)?;
    }
    fs::rename(&new, to).inspect_err(|_| _ = fs::rename(&old, to))
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() { copy_folder(&from, &to) } else { fs::copy(from, to).map(drop) }
    })
}

/// A draft that has no name until it is whole, so that a process that is killed leaves nothing behind.
#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;
    use std::{fs::File, io, path::Path};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    fn alias(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    /// `None` on a file system that has no such files, or without `/proc`.
    pub fn create(folder: &Path) -> Option<File> {
        let file = rustix::fs::open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(0o666));
        file.ok().map(File::from).filter(|file| Path::new(&alias(file)).exists())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, alias(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::{fs::File, io, path::Path};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// The system's words for an error, without the `(os error 2)` that Rust appends.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write(&path, b"old").unwrap();
        let failed = write_with(&path, None, |out| out.write_all(b"new").and(Err(io::Error::other("full"))));
        assert!(failed.is_err());
        assert_eq!(&*read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
