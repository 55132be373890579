//! Where LLVM is: the paths that a user names, and the places where installers put it.

use std::collections::HashSet;
use std::env::{self, consts::EXE_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;

/// An LLVM of either kind, not yet run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    /// The path of `llvm-mc`.
    Tools(PathBuf),
    Library(PathBuf),
    /// A folder that was named and holds neither.
    Nothing(PathBuf),
}

impl Location {
    pub fn path(&self) -> &Path {
        let (Location::Tools(path) | Location::Library(path) | Location::Nothing(path)) = self;
        path
    }
}

/// What the paths given with `--llvm` stand for.
pub(crate) fn named(paths: &[PathBuf]) -> Result<Vec<Location>, Error> {
    let mut found = Vec::new();
    for given in paths {
        let on_path = || folders_in("PATH").into_iter().map(|folder| folder.join(given)).find(|path| path.is_file());
        let is_bare_name = given.components().count() == 1 && !given.exists();
        let path = is_bare_name.then(on_path).flatten().unwrap_or_else(|| given.clone());
        let metadata = fs::metadata(&path).map_err(|error| Error::io(given, &error))?;
        // Links are kept: a multi-call LLVM chooses its tool by the name that it is run under.
        let path = std::path::absolute(&path).map_err(|error| Error::io(given, &error))?;
        if metadata.is_dir() {
            let inside = installed_under(&path);
            found.extend(if inside.is_empty() { vec![Location::Nothing(path)] } else { inside });
        } else {
            found.push(if is_library(name_of(&path)) { Location::Library(path) } else { Location::Tools(path) });
        }
    }
    Ok(distinct(found))
}

/// Every installation on `PATH`, in ROCm's folders and in AMD's Python packages. No Python is run.
pub(crate) fn everywhere() -> Vec<Location> {
    let path = folders_in("PATH");
    let mut found: Vec<_> = path.iter().flat_map(|folder| tools_in(folder)).collect();
    let mut rocm = [folders_in("ROCM_PATH"), folders_in("HIP_PATH")].concat();
    rocm.extend(entries(Path::new("/opt"), |name| name.starts_with("rocm")));
    found.extend(rocm.iter().flat_map(|root| ["llvm", "lib/llvm"].map(|llvm| root.join(llvm))).flat_map(in_prefix));

    let mut prefixes = [folders_in("VIRTUAL_ENV"), folders_in("CONDA_PREFIX")].concat();
    prefixes.extend(path.iter().filter_map(|folder| folder.parent().map(Path::to_owned)));
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    let pythons = prefixes.iter().flat_map(|prefix| entries(&prefix.join("lib"), |name| name.starts_with("python3")));
    let mut packages = folders_in("PYTHONPATH");
    packages.extend(pythons.flat_map(|python| entries(&python, |name| name.ends_with("-packages"))));
    for packages in packages {
        found.extend(libraries_in(&packages.join("rocm/bindings/llvm")));
        let sdks = entries(&packages, |name| name.starts_with("_rocm_sdk_"));
        found.extend(sdks.into_iter().map(|sdk| sdk.join("lib/llvm")).flat_map(in_prefix));
    }
    distinct(found)
}

/// The tool beside `assembler` that shares its suffix, or else the one beside the file that it links to.
pub(crate) fn sibling(assembler: &Path, tool: &str) -> Option<PathBuf> {
    let beside = |path: &Path| {
        let name = name_of(path);
        let sibling = path.with_file_name(name.replacen("llvm-mc", tool, 1));
        (name.contains("llvm-mc") && sibling.is_file()).then_some(sibling)
    };
    beside(assembler).or_else(|| beside(&fs::canonicalize(assembler).ok()?))
}

/// The folders in which AMD's Python packages keep the compression libraries that their libLLVM needs.
pub(crate) fn companion_folders(library: &Path) -> Vec<PathBuf> {
    let packages = library.ancestors().find(|folder| name_of(folder).ends_with("-packages"));
    let sdks = packages.map(|packages| entries(packages, |name| name.starts_with("_rocm_sdk_"))).unwrap_or_default();
    sdks.into_iter().map(|sdk| sdk.join("lib/rocm_sysdeps/lib")).filter(|folder| folder.is_dir()).collect()
}

fn installed_under(folder: &Path) -> Vec<Location> {
    let prefixes = ["", "llvm", "lib/llvm"].into_iter().map(|inner| in_prefix(folder.join(inner)));
    let mut places = [tools_in(folder), libraries_in(folder)].into_iter().chain(prefixes);
    places.find(|found| !found.is_empty()).unwrap_or_default()
}

/// The tools of an installation, or its library where it has none.
fn in_prefix(prefix: PathBuf) -> Vec<Location> {
    let tools = tools_in(&prefix.join("bin"));
    if tools.is_empty() { libraries_in(&prefix.join("lib")) } else { tools }
}

fn tools_in(folder: &Path) -> Vec<Location> {
    entries(folder, is_assembler).into_iter().filter(|path| path.is_file()).map(Location::Tools).collect()
}

fn libraries_in(folder: &Path) -> Vec<Location> {
    let is_llvm = |name: &str| (name.starts_with("libLLVM.") || name.starts_with("libLLVM-")) && is_library(name);
    entries(folder, is_llvm).into_iter().filter(|path| path.is_file()).map(Location::Library).collect()
}

fn is_assembler(name: &str) -> bool {
    let suffix = name.strip_suffix(EXE_SUFFIX).and_then(|name| name.strip_prefix("llvm-mc"));
    suffix.is_some_and(|suffix| suffix.chars().all(|c| c.is_ascii_digit() || "-.".contains(c)))
}

fn is_library(name: &str) -> bool {
    name.contains(".so.") || [".so", ".dylib", ".dll"].iter().any(|end| name.ends_with(end))
}

/// In reverse order of name, which puts later versions first.
fn entries(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| wanted(name_of(path))).collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

/// Relative entries are left out: the folder that holds an artifact does not get to choose its judge.
fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn distinct(mut found: Vec<Location>) -> Vec<Location> {
    let mut seen = HashSet::new();
    found.retain(|location| seen.insert(fs::canonicalize(location.path()).unwrap_or(location.path().to_owned())));
    found
}
