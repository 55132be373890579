//! Stand-ins for LLVM's tools: their flags and output layouts, on AMDGPU input.

mod bundler;
mod cc;
mod elf_input;
mod flags;
mod ld;
mod mc;
mod mc_bytes;
mod objcopy;
mod objdump;
mod readobj;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;

use gfxasm_support::{Escaped, file};

use flags::{Arguments, Flag};

/// The release whose behaviour the stand-ins have.
const LLVM_RELEASE: &str = "22.1.8";

/// Whose manners a tool has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Family {
    Clang,
    Lld,
    Llvm,
}

/// One stand-in.
#[derive(Debug)]
pub struct Tool {
    /// The subcommand.
    name: &'static str,
    /// The names of links that select it, the tool that it stands in for first.
    links: &'static [&'static str],
    family: Family,
    summary: &'static str,
    /// What follows the name in the usage line.
    usage: &'static str,
    flags: &'static [Flag],
    run: fn(&Arguments) -> Result<(), Stop>,
}

static TOOLS: &[&Tool] = &[
    &mc::TOOL,
    &cc::TOOL,
    &ld::TOOL,
    &objdump::TOOL,
    &readobj::READOBJ,
    &readobj::READELF,
    &objcopy::TOOL,
    &bundler::TOOL,
];

/// Why a stand-in ends early.
#[derive(Debug)]
enum Stop {
    /// Prints `tool: error: message` and exits 1.
    Error(String),
    /// Exits 1. The errors have been printed.
    Reported,
}

impl Stop {
    /// An error about one file, in LLVM's layout.
    fn in_file(path: &Path, cause: impl std::fmt::Display) -> Stop {
        Stop::Error(format!("'{}': {cause}", Escaped(path.as_os_str().as_encoded_bytes())))
    }

    fn unwritten(path: &Path, error: io::Error) -> Stop {
        Stop::Error(format!("'{}': {}", file::shown_output(path), file::describe(&error)))
    }
}

/// For writes to standard output.
impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Stop {
        Stop::unwritten(Path::new("-"), error)
    }
}

fn read_file(path: &Path) -> Result<file::Contents, Stop> {
    file::read(path).map_err(|error| Stop::in_file(path, file::describe(&error)))
}

fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Stop> {
    file::write(path, bytes).map_err(|error| Stop::unwritten(path, error))
}

impl Tool {
    /// Every stand-in.
    pub fn all() -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().copied()
    }

    /// The stand-in with this subcommand.
    pub fn from_command(name: &OsStr) -> Option<&'static Tool> {
        Tool::all().find(|tool| name == tool.name)
    }

    /// The stand-in that a link selects, such as `llvm-mc`, `llvm-objdump-22` or `amdgcn-amd-amdhsa-readelf`.
    pub fn from_link(program: &Path) -> Option<&'static Tool> {
        let name = program.file_name()?.to_str()?;
        let name = name.strip_suffix(".exe").unwrap_or(name);
        let name = match name.rsplit_once('-') {
            Some((stem, version)) if version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => stem,
            _ => name,
        };
        let matches = |link: &&str| name.strip_suffix(*link).is_some_and(|rest| rest.is_empty() || rest.ends_with('-'));
        Tool::all().find(|tool| tool.links.iter().chain([&tool.name]).any(matches))
    }

    /// The subcommand.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// One line for a list of commands.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// Runs with the arguments after the tool's name, and gives the exit code.
    pub fn run(&self, arguments: Vec<OsString>) -> u8 {
        match self.parse_and_run(arguments).and_then(|()| Ok(file::stdout().flush()?)) {
            Ok(()) => 0,
            Err(Stop::Reported) => 1,
            Err(Stop::Error(message)) => {
                self.report("error", &message);
                1
            }
        }
    }

    /// It has the words that build scripts look for in the original's.
    fn version(&self) -> String {
        let second = match self.family {
            Family::Clang => "Target: amdgcn-amd-amdhsa".to_owned(),
            Family::Lld => format!("LLD {LLVM_RELEASE} (compatible with GNU linkers)"),
            Family::Llvm => format!("LLVM version {LLVM_RELEASE}"),
        };
        let (own, original) = (env!("CARGO_PKG_VERSION"), self.links[0]);
        format!("gfxasm {own}, standing in for {original} version {LLVM_RELEASE}\n{second}\n")
    }

    /// Prints `tool: severity: message`.
    fn report(&self, severity: &str, message: &str) {
        // With standard error gone there is nobody left to tell.
        let _ = writeln!(io::stderr(), "gfxasm {}: {severity}: {message}", self.name);
    }

    fn parse_and_run(&self, arguments: Vec<OsString>) -> Result<(), Stop> {
        let arguments = flags::parse(self, arguments).map_err(Stop::Error)?;
        if let Some(jobs) = arguments.text("jobs") {
            let refusal = |_| Stop::Error(format!("'{}' is no value for --jobs; use 1 or more", jobs.escape_debug()));
            gfxasm_support::parallel::set_jobs(jobs.parse().map_err(refusal)?);
        }
        if arguments.has("help") {
            let (name, usage, summary, flags) = (self.name, self.usage, self.summary, flags::help(self.flags));
            Ok(write!(file::stdout(), "{summary}\n\nUsage: gfxasm {name} {usage}\n\nOptions:\n{flags}")?)
        } else if arguments.has("version") {
            Ok(file::stdout().write_all(self.version().as_bytes())?)
        } else {
            (self.run)(&arguments)
        }
    }
}
