//! The folder that holds a verification's evidence, and its index.

pub(crate) mod digest;
pub(crate) mod replay;
mod reread;
mod rerun;
pub(crate) mod table;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use gfxasm_support::{Escaped, parallel};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::oracle::shown;
use crate::report::Attachment;
use crate::{Error, FolderInUse, Report};

pub(crate) const INDEX: &str = "packet.json";
const FORMAT: &str = "gfxasm-packet";
/// The latest that this release reads.
pub(crate) const FORMAT_VERSION: u64 = 3;
const SEAL_KEY: &[u8] = b"\"seal\": \"";
const BLANK_SEAL: [u8; 64] = [b'0'; 64];

#[derive(Serialize, Deserialize)]
pub(crate) struct Index<R> {
    format: String,
    pub format_version: u64,
    /// The hash of this file with zeros in place of these digits.
    seal: String,
    /// The hash of every other file, by its path.
    pub files: BTreeMap<String, String>,
    pub report: R,
}

/// The earliest format that has all that the packet needs, so that only a release which cannot judge it refuses it.
fn format_version(report: &Report, has_repeats: bool) -> u64 {
    match (has_repeats, &report.execution) {
        (true, _) => 3,
        (false, Some(_)) => 2,
        (false, None) => 1,
    }
}

/// Where a run keeps its files, in the temporary folder, so that a run that is killed leaves none among the user's.
pub(crate) struct Workspace {
    folder: TempDir,
    destination: Option<PathBuf>,
}

impl Workspace {
    pub fn new(packet: Option<&Path>) -> Result<Workspace, Error> {
        let destination = packet.map(free_destination).transpose()?;
        let failed = |error| Error::io(&std::env::temp_dir(), &error);
        let mut folder = tempfile::Builder::new();
        #[cfg(unix)]
        folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let workspace = Workspace { folder: folder.tempdir().map_err(failed)?, destination };
        fs::create_dir(workspace.root()).map_err(failed)?;
        Ok(workspace)
    }

    pub fn root(&self) -> PathBuf {
        self.folder.path().join("packet")
    }

    pub fn is_kept(&self) -> bool {
        self.destination.is_some()
    }

    /// Fails if an input is in the folder that the packet replaces.
    pub fn refuse_replacing(&self, input: &Path) -> Result<(), Error> {
        match self.destination.as_ref().zip(fs::canonicalize(input).ok()) {
            Some((destination, real)) if real.starts_with(destination) => {
                Err(Error::in_use(input, FolderInUse::HoldsAnInput))
            }
            _ => Ok(()),
        }
    }

    pub fn write(&self, name: &str, fill: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> Result<(), Error> {
        let path = self.root().join(name);
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            let mut out = io::BufWriter::new(fs::File::create(&path)?);
            fill(&mut out).and_then(|()| io::Write::flush(&mut out))
        };
        write().map_err(|error| Error::io(&path, &error))
    }

    /// Records a user's file, and copies it if there is to be a packet. Its own name gives only the extension.
    pub fn attach(&self, path: &Path, bytes: &[u8], stem: &str) -> Result<Attachment, Error> {
        let is_plain =
            |text: &&str| (1..=8).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let file = match path.extension().and_then(|extension| extension.to_str()).filter(is_plain) {
            Some(extension) => format!("{stem}.{extension}"),
            None => stem.to_owned(),
        };
        if self.is_kept() {
            self.write(&file, |out| out.write_all(bytes))?;
        }
        Ok(Attachment { name: crate::input::name_of(path), size: bytes.len(), sha256: digest::of_bytes(bytes), file })
    }

    /// Adds the reports and the index, and puts the packet in its place.
    pub fn finish(self, report: &Report, has_repeats: bool) -> Result<(), Error> {
        let Some(destination) = &self.destination else { return Ok(()) };
        let (root, failed) = (self.root(), |error| Error::io(destination, &error));
        self.write("report.txt", |out| write!(out, "{report}"))?;
        self.write("report.html", |out| out.write_all(crate::report::html::page(report).as_bytes()))?;
        let mut names = files_under(&root).map_err(failed)?;
        names.retain(|name| !name.ends_with('/'));
        let hashes = parallel::map_each(&names, |name| digest::of_file(&root.join(name)));
        let files = names.into_iter().zip(hashes).map(|(name, hash)| Ok((name, hash?)));
        let files = files.collect::<io::Result<_>>().map_err(failed)?;
        let seal = String::from_utf8_lossy(&BLANK_SEAL).into_owned();
        let index =
            Index { format: FORMAT.into(), format_version: format_version(report, has_repeats), seal, files, report };
        let mut json = Vec::new();
        gfxasm_support::json::write_pretty(&mut json, &index).map_err(&failed)?;
        json.push(b'\n');
        let seal = digest::of_bytes(&json);
        seal_in(&mut json).into_iter().for_each(|blank| blank.copy_from_slice(seal.as_bytes()));
        self.write(INDEX, |out| out.write_all(&json))?;

        check_is_free(destination, destination)?;
        gfxasm_support::file::move_folder(&root, destination).map_err(failed)
    }
}

/// The absolute path of a packet, once it is known that one can be put there.
fn free_destination(given: &Path) -> Result<PathBuf, Error> {
    if gfxasm_support::file::is_standard_stream(given) {
        return Err(Error::Usage(
            "a packet is a folder, and cannot go to standard output; --json prints its report".into(),
        ));
    }
    let failed = |error| Error::io(given, &error);
    let destination = fs::canonicalize(given).or_else(|_| std::path::absolute(given)).map_err(failed)?;
    check_is_free(&destination, given)?;
    if std::env::current_dir().is_ok_and(|here| here.starts_with(&destination)) {
        return Err(Error::in_use(given, FolderInUse::WorkingFolder));
    }
    let parent = destination.parent().unwrap_or(&destination);
    fs::create_dir_all(parent).and_then(|()| tempfile::tempfile_in(parent)).map_err(failed)?;
    Ok(destination)
}

fn seal_in(json: &mut [u8]) -> Option<&mut [u8]> {
    let start = memchr::memmem::find(json, SEAL_KEY)? + SEAL_KEY.len();
    json.get_mut(start..start + BLANK_SEAL.len())
}

/// A packet may take the place of nothing, of an empty folder, or of an earlier packet that is still as written.
fn check_is_free(folder: &Path, given: &Path) -> Result<(), Error> {
    if fs::symlink_metadata(folder).is_err() {
        return Ok(());
    }
    if !folder.is_dir() {
        return Err(Error::in_use(given, FolderInUse::NotAFolder));
    }
    let present = files_under(folder).map_err(|error| Error::io(given, &error))?;
    let earlier = open(folder).ok().and_then(Result::ok);
    let is_of_an_invalid_oracle = |name: &str| {
        name.strip_suffix('/').and_then(|name| name.rsplit('/').next()).is_some_and(|n| n.starts_with("llvm-"))
    };
    let is_its_own = |name: &String| {
        earlier
            .as_ref()
            .is_some_and(|index| name == INDEX || index.is_intact(folder, name) || is_of_an_invalid_oracle(name))
    };
    match present.iter().find(|name| !is_its_own(name)) {
        Some(name) => Err(Error::in_use(given, FolderInUse::Holds(Escaped(name.as_bytes()).to_string()))),
        None => Ok(()),
    }
}

/// Each file and empty folder, by its path with forward slashes. A folder's ends in one. Links are never followed.
pub(crate) fn files_under(root: &Path) -> io::Result<Vec<String>> {
    let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        let mut entries = fs::read_dir(root.join(&folder))?.peekable();
        if entries.peek().is_none() && !folder.is_empty() {
            files.push(folder.clone());
        }
        for entry in entries {
            let entry = entry?;
            let name = format!("{folder}{}", entry.file_name().to_string_lossy());
            if entry.file_type()?.is_dir() { folders.push(name + "/") } else { files.push(name) }
        }
    }
    files.sort();
    Ok(files)
}

/// Whether the name leads, through no link, to a regular file inside the folder.
fn is_inside(folder: &Path, name: &str) -> bool {
    let mut path = folder.to_owned();
    let step = |part: Component| {
        path.push(part);
        matches!(part, Component::Normal(_)) && fs::symlink_metadata(&path).is_ok_and(|entry| !entry.is_symlink())
    };
    Path::new(name).components().all(step) && path.is_file()
}

impl Index<Report> {
    pub fn is_intact(&self, folder: &Path, name: &str) -> bool {
        let matches = |hash: &String| digest::of_file(&folder.join(name)).is_ok_and(|found| found == *hash);
        is_inside(folder, name) && self.files.get(name).is_some_and(matches)
    }
}

/// The index has been changed since it was written.
pub(crate) struct BrokenSeal;

pub(crate) fn open(folder: &Path) -> Result<Result<Index<Report>, BrokenSeal>, Error> {
    let path = folder.join(INDEX);
    fs::metadata(folder).map_err(|error| Error::io(folder, &error))?;
    if !is_inside(folder, INDEX) {
        return Err(Error::NotAPacket { file: shown(folder) });
    }
    let unreadable = |cause: &dyn std::fmt::Display| Error::file(shown(&path), Escaped(cause.to_string().as_bytes()));
    let mut json = fs::read(&path).map_err(|error| Error::io(&path, &error))?;
    let value = serde_json::from_slice::<serde_json::Value>(&json);
    if let Some(version) = value.as_ref().ok().and_then(|value| value["format_version"].as_u64())
        && version > FORMAT_VERSION
    {
        return Err(Error::LaterFormat { file: shown(&path), version });
    }
    let seal = seal_in(&mut json).map(|seal| (seal.to_vec(), seal.copy_from_slice(&BLANK_SEAL)).0);
    let is_ours = seal.is_some() || memchr::memmem::find(&json, FORMAT.as_bytes()).is_some();
    if !is_ours {
        return Err(unreadable(&"not the index of a gfxasm packet"));
    }
    if seal.is_none_or(|seal| seal != digest::of_bytes(&json).as_bytes()) {
        return Ok(Err(BrokenSeal));
    }
    value.and_then(serde_json::from_value).map(Ok).map_err(|error| unreadable(&error))
}
