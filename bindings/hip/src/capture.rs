//! Chooses the launches to save, and names their folders.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use gfxasm_exec::{Capture, Memory};
use gfxasm_support::file;
use gfxasm_support::text::demangle;

use crate::launch::{Function, Launch};
use crate::options::Options;
use crate::report;

/// One kernel's share of the captures.
#[derive(Default)]
pub struct Count {
    is_chosen: OnceLock<bool>,
    taken: AtomicU64,
}

pub struct Begun {
    capture: Capture,
    folder: PathBuf,
}

pub fn begin(launch: &Launch, number: u64, memory: &Memory, options: &Options) -> Option<Begun> {
    let (root, Function { module, kernel, captures, .. }) = (options.capture.as_ref()?, &*launch.function);
    let is_chosen = || options.captured_kernels.as_ref().is_none_or(|it| it.matches_symbol(kernel.name.as_bytes()));
    let has_room = || options.most_captures.is_none_or(|most| captures.taken.fetch_add(1, Ordering::Relaxed) < most);
    if !(*captures.is_chosen.get_or_init(is_chosen) && has_room()) {
        return None;
    }
    let begin = || {
        let folder = new_folder(root, &format!("{number:06}-{}", plain_name(&kernel.name)))?;
        // Half a launch would only be in the way.
        let capture = Capture::begin(&folder, (module, kernel), memory, &launch.grid, &launch.arguments);
        Ok(Begun { capture: capture.inspect_err(|_| _ = fs::remove_dir_all(&folder))?, folder })
    };
    begin().map_err(|error| unsaved(root, &error)).ok()
}

impl Begun {
    /// A launch that did not reach its end keeps its input, and expects nothing.
    pub fn end(self, has_ended: bool) -> PathBuf {
        if has_ended && let Err(error) = self.capture.finish() {
            unsaved(&self.folder, &error);
        }
        self.folder
    }
}

fn unsaved(folder: &Path, error: &io::Error) {
    report::failure(format_args!("a launch was not captured in {}: {}", file::shown(folder), file::describe(error)));
}

/// Another process, or an earlier run, may have taken the name.
fn new_folder(root: &Path, name: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(root)?;
    let (mut folder, mut tries) = (root.join(name), 1);
    while let Err(error) = fs::create_dir(&folder) {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return Err(error);
        }
        tries += 1;
        folder = root.join(format!("{name}.{tries}"));
    }
    Ok(folder)
}

/// The kernel's name without its namespaces and templates, in ASCII letters, digits and `_`.
fn plain_name(symbol: &str) -> String {
    let full = demangle(symbol.as_bytes()).map(|name| name.replace("(anonymous namespace)", ""));
    let bare = full.as_deref().and_then(|name| name.split(['(', '<']).next()?.rsplit([' ', ':']).next());
    bare.unwrap_or(symbol).chars().take(80).map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect()
}
