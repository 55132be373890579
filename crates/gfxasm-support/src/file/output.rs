//! Writing a whole file, or leaving what was there untouched.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use super::inputs::Identity;
use super::stream::Stream;
use super::{Draft, end_if_changed, is_input, is_standard_stream, stdout};

const DRAFT_PREFIX: &str = ".gfxasm-";
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Writes a whole file, or leaves what was there untouched.
///
/// A file that is replaced keeps its owner and permissions, but not set-user-ID or set-group-ID.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_with(path, |out| out.write_all(bytes))
}

/// As [`write()`], with the contents from `fill`, which should write large pieces.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    write_any(path, None, |sink| fill(sink.writer()))
}

/// As [`write_with`], for a changed copy of `original`. It gets that file's permissions, and may take its place.
pub fn write_copy(path: &Path, original: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    write_any(path, Some(original).filter(|path| !is_standard_stream(path)), |sink| fill(sink.writer()))
}

/// As [`write_with`], for contents that must be read back first. Even a pipe gets nothing unless `fill` succeeds.
pub fn write_draft(path: &Path, fill: impl FnOnce(&mut Draft) -> io::Result<()>) -> io::Result<()> {
    write_any(path, None, |sink| match sink {
        Sink::Unseen(file) => {
            let draft = &mut Draft::in_file(file, path);
            fill(draft).and_then(|()| draft.flush())
        }
        Sink::Stream(out) => {
            let mut draft = Draft::default();
            fill(&mut draft).and_then(|()| out.write_all(&draft.into_bytes()))
        }
    })
}

enum Sink<'a> {
    /// A file that gets the output's name once it is whole.
    Unseen(&'a mut File),
    Stream(&'a mut dyn Write),
}

impl<'a> Sink<'a> {
    fn writer(self) -> &'a mut dyn Write {
        match self {
            Sink::Unseen(file) => file,
            Sink::Stream(out) => out,
        }
    }
}

fn write_any(path: &Path, original: Option<&Path>, fill: impl FnOnce(Sink) -> io::Result<()>) -> io::Result<()> {
    if is_standard_stream(path) {
        let out = &mut stdout();
        return fill(Sink::Stream(out)).and_then(|()| out.flush());
    }
    let refuse_input =
        |may_replace: Option<&Path>| match is_input(path) && may_replace.and_then(Identity::at) != Identity::at(path) {
            true => Err(io::Error::other("this is an input too; name another output")),
            false => Ok(()),
        };
    match destination(path)? {
        Destination::File(real) => {
            refuse_input(original)?;
            // Filling may read more, as source does that includes a file.
            replace(&real, original, |file| fill(Sink::Unseen(file)).and_then(|()| refuse_input(original)))
        }
        Destination::Stream(open) => {
            refuse_input(None)?;
            let out = &mut Stream { inner: open, is_closed: &AtomicBool::new(false) };
            fill(Sink::Stream(out)).and_then(|()| out.flush())
        }
    }
}

enum Destination {
    /// At the end of any symbolic links.
    File(PathBuf),
    /// A device, a pipe, or a file that somebody holds open. None can be renamed over.
    Stream(Box<dyn Write>),
}

fn destination(path: &Path) -> io::Result<Destination> {
    let mut real = path.to_owned();
    for _ in 0..MOST_LINKS {
        if is_descriptor(&real) {
            // Our own two share their position with whoever else writes to the same log.
            let is_own = || fs::canonicalize(folder_of(&real)).ok() == fs::canonicalize("/dev/fd").ok();
            return Ok(Destination::Stream(match real.file_name().and_then(|name| name.to_str()) {
                Some("1") if is_own() => Box::new(stdout()),
                Some("2") if is_own() => Box::new(io::stderr()),
                _ => Box::new(File::options().append(true).open(path)?),
            }));
        }
        match fs::symlink_metadata(&real) {
            Ok(metadata) if metadata.is_symlink() => real = folder_of(&real).join(fs::read_link(&real)?),
            Ok(metadata) if !metadata.is_file() => {
                return Ok(Destination::Stream(Box::new(File::options().write(true).open(path)?)));
            }
            _ => return Ok(Destination::File(real)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether the path names an open file by its number, as `/dev/fd/1` does.
fn is_descriptor(path: &Path) -> bool {
    let is_table =
        |folder: PathBuf| folder.ends_with("fd") && (folder.starts_with("/proc") || folder == Path::new("/dev/fd"));
    path.file_name().is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_digit))
        && fs::canonicalize(folder_of(path)).is_ok_and(is_table)
}

fn replace(path: &Path, original: Option<&Path>, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let (folder, existing) = (folder_of(path), fs::metadata(path).ok());
    let original = original.and_then(|path| fs::metadata(path).ok()).filter(Metadata::is_file);
    let finish = |file: &mut File| {
        if let Some(model) = original.as_ref().or(existing.as_ref()) {
            inherit(file, model, existing.as_ref())?;
        }
        let filled = fill(file);
        end_if_changed();
        // A build can be run again, but a library that is edited in place may be the only copy.
        filled.and_then(|()| if original.is_some() && existing.is_some() { file.sync_all() } else { Ok(()) })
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
    draft.persist(path).map_err(|failure| failure.error)
}

/// Gives a draft the permissions of `model`, and as far as the system allows the owner of the file that it replaces.
#[cfg(unix)]
fn inherit(draft: &File, model: &Metadata, replaced: Option<&Metadata>) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    // New contents do not get the privileges that somebody granted to the old.
    let mut mode = model.mode() & 0o777;
    if let Some(old) = replaced
        && fchown(draft, None, Some(old.gid())).is_err()
    {
        // Another group may do no more than everybody could.
        mode &= !0o070 | mode << 3;
    }
    draft.set_permissions(fs::Permissions::from_mode(mode))?;
    // Only a privileged user can give a file away.
    replaced.inspect(|old| _ = fchown(draft, Some(old.uid()), None));
    Ok(())
}

#[cfg(not(unix))]
fn inherit(draft: &File, model: &Metadata, _: Option<&Metadata>) -> io::Result<()> {
    draft.set_permissions(model.permissions())
}

/// Puts a whole folder in the place of `to`, with its owner and permissions, or leaves what was there untouched.
pub fn move_folder(from: &Path, to: &Path) -> io::Result<()> {
    let mut drafts = tempfile::Builder::new();
    #[cfg(unix)]
    drafts.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let draft = drafts.prefix(DRAFT_PREFIX).tempdir_in(to.parent().unwrap_or(to))?;
    let [new, old] = ["new", "old"].map(|name| draft.path().join(name));
    fs::rename(from, &new).or_else(|_| copy_folder(from, &new))?;
    if let Ok(replaced) = fs::metadata(to) {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
            let (mode, group) = (replaced.mode(), Some(replaced.gid()));
            let has_its_group = chown(&new, Some(replaced.uid()), group).or_else(|_| chown(&new, None, group)).is_ok();
            // Another group gets only what everyone had.
            let mode = if has_its_group { mode } else { mode & 0o707 | (mode & 0o007) << 3 };
            fs::set_permissions(&new, fs::Permissions::from_mode(mode))?;
        }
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
        let file = rustix::fs::open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::from(0o666));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_read_survives_a_cut_of_its_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), vec![7; 1 << 20]).unwrap();
        let contents = crate::file::read(file.path()).unwrap();
        file.as_file().set_len(0).unwrap();
        assert!(contents.len() == 1 << 20 && contents.iter().all(|&byte| byte == 7));
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write(&path, b"old").unwrap();
        let failed = write_with(&path, |out| out.write_all(b"new").and(Err(io::Error::other("full"))));
        assert!(failed.is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
