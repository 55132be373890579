//! LLVM installations as oracles: their identity, whether they can judge a target, and their command lines.

pub(crate) mod assembly;
pub(crate) mod division;
mod find;
mod library;
pub(crate) mod process;

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use gfxasm_isa::{Feature, Processor, Setting, Target, Wave};
use gfxasm_object::CodeObject;
use gfxasm_support::file::describe;
use gfxasm_support::{Escaped, parallel};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::packet::digest;
use find::Location;
pub use library::{LIBRARY_COMMAND, serve_library};
use process::{Allowance, Finished, Invalid};

pub(crate) const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// Which LLVM installations to use, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Search {
    /// Folders of tools, `llvm-mc` binaries or libLLVM libraries. With none, every installation found is used.
    pub paths: Vec<PathBuf>,
    /// Use no LLVM at all.
    pub skip: bool,
    /// The time that one call may take. The default is 20 s, and a millisecond more for each instruction.
    pub timeout: Option<Duration>,
    /// A program that calls [`serve_library`] when its first argument is [`LIBRARY_COMMAND`], as `gfxasm` does.
    /// Libraries cannot be used without it.
    pub library_driver: Option<PathBuf>,
}

/// How an installation is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OracleKind {
    /// `llvm-mc`, with `llvm-objdump` and `llvm-readobj` where they are beside it.
    Tools,
    /// A libLLVM, through its C API in a child process.
    Library,
}

/// What tells one build of LLVM from another.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// The path that it was found under.
    pub path: String,
    /// How it is driven.
    pub kind: OracleKind,
    /// The line of its version output that names the release.
    pub version: Option<String>,
    /// Its programs, and the libLLVM that they load.
    pub parts: Vec<Part>,
}

/// One file of an installation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// `llvm-mc`, `llvm-objdump`, `llvm-readobj` or `libLLVM`.
    pub role: String,
    /// The path, with links resolved.
    pub path: String,
    /// The hash of the file.
    pub sha256: String,
    /// All that `--version` printed.
    pub version_output: Option<String>,
}

/// An LLVM installation that may be asked for evidence.
#[derive(Clone, Debug)]
pub struct Oracle {
    identity: Identity,
    location: Location,
    disassembler: Option<PathBuf>,
    reader: Option<PathBuf>,
    search: Search,
    /// The `--mcpu=help` list, or why the installation can judge nothing.
    processors: Result<Vec<String>, Invalid>,
}

/// Why an installation's word counts for nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CannotJudge {
    /// The processor is not in its `--mcpu=help` list. A later LLVM may know it.
    UnknownProcessor(Processor),
    /// It cannot be run, is gfxasm itself, or gave a faulty answer. This says which.
    Invalid(String),
}

impl fmt::Display for CannotJudge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CannotJudge::UnknownProcessor(name) => {
                write!(f, "it does not know {name}: the name is not in its --mcpu=help list")
            }
            CannotJudge::Invalid(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for CannotJudge {}

/// The processor and feature set that an oracle is run with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Configuration {
    pub target: Target,
    /// Whether 16-bit operands are spelt as halves. It matters from gfx11 on.
    pub halves: bool,
}

impl Configuration {
    pub fn processor(&self) -> &'static str {
        self.target.processor().name()
    }

    /// For an LLVM that knows every feature.
    pub fn features(&self) -> String {
        let processor = self.target.processor();
        let mut features = Vec::new();
        if processor.has(Feature::Wave32) {
            features.push(match self.target.wave() {
                Wave::W32 => "+wavefrontsize32,-wavefrontsize64".to_owned(),
                Wave::W64 => "-wavefrontsize32,+wavefrontsize64".to_owned(),
            });
        }
        if processor.has(Feature::Gfx11) {
            features.push(if self.halves { "+real-true16" } else { "-real-true16" }.to_owned());
        }
        for (name, setting) in [("sramecc", self.target.sramecc()), ("xnack", self.target.xnack())] {
            if matches!(setting, Setting::On | Setting::Off) {
                features.push(format!("{}{name}", if setting == Setting::On { '+' } else { '-' }));
            }
        }
        features.join(",")
    }
}

/// A question for an oracle. Paths are relative to the folder that it is asked in.
#[derive(Clone, Copy)]
pub(crate) enum Job<'a> {
    Encodings {
        configuration: Configuration,
        source: &'a str,
    },
    Object {
        configuration: Configuration,
        source: &'a str,
        object: &'a str,
    },
    Disassembly {
        configuration: Configuration,
        object: &'a str,
    },
    /// Headers, symbols and notes. A library reads only symbols.
    Headers {
        object: &'a str,
    },
    /// The descriptors whose symbols are named in a response file.
    Descriptors {
        object: &'a str,
        names: &'a str,
    },
}

/// A program with its arguments.
pub(crate) struct Call {
    name: &'static str,
    program: PathBuf,
    arguments: Vec<OsString>,
}

impl Call {
    /// For the record only: nothing ever runs these words.
    pub fn words(&self) -> Vec<String> {
        let words = std::iter::once(self.program.as_os_str()).chain(self.arguments.iter().map(OsString::as_os_str));
        words.map(|word| word.to_string_lossy().into_owned()).collect()
    }
}

impl Oracle {
    /// Finds the installations and records their identity. Fails only if a path that was named does not exist.
    pub fn find(search: &Search) -> Result<Vec<Oracle>, Error> {
        let locations = match (search.skip, search.paths.is_empty()) {
            (true, _) => Vec::new(),
            (false, true) => find::everywhere(),
            (false, false) => find::named(&search.paths)?,
        };
        Ok(parallel::map_each(&locations, |location| Oracle::identify(location, search)))
    }

    /// Its paths, hashes and version.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The processors that both it and gfxasm know, or why it can judge none.
    pub fn processors(&self) -> Result<Vec<Processor>, CannotJudge> {
        let listed = self.processors.as_ref().map_err(|reason| CannotJudge::Invalid(reason.clone()))?;
        Ok(Processor::all().filter(|processor| listed.iter().any(|name| name == processor.name())).collect())
    }

    /// The features that it is run with. Before LLVM 17 there are no halves, and no feature for them.
    pub(crate) fn features(&self, configuration: Configuration) -> String {
        let release = self.identity.version.as_deref().and_then(|line| line.split_once("LLVM version "));
        let major = release.and_then(|(_, number)| number.split('.').next()?.parse::<u32>().ok());
        let is_known = |feature: &&str| !feature.ends_with("real-true16") || major.is_none_or(|major| major >= 17);
        configuration.features().split(',').filter(is_known).collect::<Vec<_>>().join(",")
    }

    /// Whether it can judge code for the target.
    pub fn qualify(&self, target: Target) -> Result<(), CannotJudge> {
        if !self.processors()?.contains(&target.processor()) {
            return Err(CannotJudge::UnknownProcessor(target.processor()));
        }
        self.probe(target).map_err(CannotJudge::Invalid)
    }

    /// Has it assemble one instruction, to see that it does not fall back to another processor.
    fn probe(&self, target: Target) -> Result<(), Invalid> {
        let unwritable = |error| format!("no temporary file can be written: {}", describe(&error));
        let folder = tempfile::tempdir().map_err(unwritable)?;
        fs::write(folder.path().join("probe.s"), "\ts_endpgm\n").map_err(unwritable)?;
        let job =
            Job::Object { configuration: Configuration { target, halves: true }, source: "probe.s", object: "probe.o" };
        self.ask(job, folder.path(), "probe.o", 0)?.cleanly()?;
        check_object(&fs::read(folder.path().join("probe.o")).map_err(unwritable)?, target.processor()).map(drop)
    }

    /// `None` if the installation lacks the tool for the job.
    pub(crate) fn call(&self, job: Job) -> Option<Call> {
        let strings = |words: &[&str]| words.iter().map(OsString::from).collect::<Vec<_>>();
        if let Location::Library(_) = self.location {
            let (job, configuration, file) = match job {
                Job::Encodings { configuration, source } => ("encodings", configuration, source),
                Job::Object { configuration, source, .. } => ("object", configuration, source),
                Job::Disassembly { configuration, object } => ("disassembly", configuration, object),
                Job::Headers { object } => return self.library_call(&["symbols", object]).ok(),
                Job::Descriptors { .. } => return None,
            };
            return self.library_call(&[job, configuration.processor(), &self.features(configuration), file]).ok();
        }
        let for_target = |configuration: Configuration, words: &[&str]| {
            let mut arguments = vec![format!("--triple={TRIPLE}"), format!("--mcpu={}", configuration.processor())];
            arguments.extend(
                Some(self.features(configuration)).filter(|list| !list.is_empty()).map(|l| format!("--mattr={l}")),
            );
            arguments.into_iter().map(OsString::from).chain(strings(words)).collect()
        };
        let assembler = ("llvm-mc", Some(self.location.path().to_owned()));
        let disassembler = ("llvm-objdump", self.disassembler.clone());
        let ((name, program), arguments) = match job {
            Job::Encodings { configuration, source } => {
                (assembler, for_target(configuration, &["--show-encoding", source]))
            }
            Job::Object { configuration, source, object } => {
                (assembler, for_target(configuration, &["--filetype=obj", source, "-o", object]))
            }
            Job::Disassembly { configuration, object } => {
                (disassembler, for_target(configuration, &["--disassemble", "--disassemble-zeroes", "--reloc", object]))
            }
            Job::Descriptors { object, names } => (disassembler, strings(&["-D", &format!("@{names}"), object])),
            Job::Headers { object } => (
                ("llvm-readobj", self.reader.clone()),
                strings(&["--file-headers", "--symbols", "--dyn-symbols", "--notes", object]),
            ),
        };
        Some(Call { name, program: program?, arguments })
    }

    /// Runs a job in `folder`, with its answer going to the file `output`. `size` counts instructions or like work.
    pub(crate) fn ask(&self, job: Job, folder: &Path, output: &str, size: usize) -> Result<Finished, Invalid> {
        let call = self.call(job).ok_or("the tool for this job is missing")?;
        let file = match (job, self.identity.kind) {
            (Job::Object { .. }, OracleKind::Tools) => {
                fs::write(folder.join(output), b"").and_then(|()| tempfile::tempfile())
            }
            _ => File::create(folder.join(output)),
        };
        let output = file.map_err(|error| format!("{output}: {}", describe(&error)))?;
        process::run(call.name, self.command(&call).current_dir(folder), &output, self.allowance(size))
    }

    fn allowance(&self, size: usize) -> Allowance {
        let time = self.search.timeout.unwrap_or(Duration::from_millis(20_000 + size as u64));
        Allowance { time, bytes: (4 << 20) + 2048 * size as u64 }
    }

    fn command(&self, call: &Call) -> Command {
        let mut command = Command::new(&call.program);
        command.args(&call.arguments);
        let mut folders = find::companion_folders(self.location.path());
        if self.identity.kind == OracleKind::Library && !folders.is_empty() {
            folders.extend(std::env::var_os("LD_LIBRARY_PATH").iter().flat_map(std::env::split_paths));
            command.envs(std::env::join_paths(folders).map(|folders| ("LD_LIBRARY_PATH", folders)));
        }
        command
    }

    fn library_call(&self, words: &[&str]) -> Result<Call, Invalid> {
        let program = self.search.library_driver.clone().ok_or("no program was given to drive a library with")?;
        let mut arguments = vec![LIBRARY_COMMAND.into(), self.location.path().into()];
        arguments.extend(words.iter().map(OsString::from));
        Ok(Call { name: "libLLVM", program, arguments })
    }

    fn capture(&self, call: &Call) -> Result<(String, Finished), Invalid> {
        process::capture(call.name, &mut self.command(call), self.allowance(0))
    }

    fn identify(location: &Location, search: &Search) -> Oracle {
        let kind = if matches!(location, Location::Library(_)) { OracleKind::Library } else { OracleKind::Tools };
        let mut oracle = Oracle {
            identity: Identity { path: shown(location.path()), kind, version: None, parts: Vec::new() },
            location: location.clone(),
            disassembler: None,
            reader: None,
            search: search.clone(),
            processors: Ok(Vec::new()),
        };
        oracle.processors = oracle.record_parts().and_then(|help| oracle.list_processors(&help));
        oracle
    }

    /// Gives the call that lists the processors.
    fn record_parts(&mut self) -> Result<Call, Invalid> {
        let tool = |name, program: &Path, words: &[&str]| Call {
            name,
            program: program.to_owned(),
            arguments: words.iter().map(OsString::from).collect(),
        };
        let assembler = match self.location.clone() {
            Location::Nothing(_) => return Err("the folder holds neither llvm-mc nor a libLLVM".into()),
            Location::Library(path) => {
                self.record_program(&path, &self.library_call(&["version"])?)?;
                return self.library_call(&["processors"]);
            }
            Location::Tools(assembler) => assembler,
        };
        self.disassembler = find::sibling(&assembler, "llvm-objdump");
        self.reader = find::sibling(&assembler, "llvm-readobj");
        let programs = [Some(assembler.clone()), self.disassembler.clone(), self.reader.clone()];
        for (name, path) in ["llvm-mc", "llvm-objdump", "llvm-readobj"].into_iter().zip(programs) {
            let Some(path) = path else { continue };
            let call = tool(name, &path, &["--version"]);
            self.record_program(&path, &call)?;
            self.record_loaded_library(&call)?;
        }
        Ok(tool("llvm-mc", &assembler, &[&format!("--triple={TRIPLE}"), "--mcpu=help"]))
    }

    fn record_program(&mut self, path: &Path, version: &Call) -> Result<(), Invalid> {
        let is_ours = || format!("this {} is gfxasm, which cannot be its own witness", version.name);
        let part = part(version.name, path)?;
        if std::env::current_exe().and_then(fs::canonicalize).is_ok_and(|own| shown(&own) == part.path) {
            self.identity.parts.push(part);
            return Err(is_ours());
        }
        let answer = self.capture(version);
        self.identity.parts.push(Part { version_output: answer.as_ref().ok().map(|(text, _)| text.clone()), ..part });
        let (output, finished) = answer?;
        if output.contains("gfxasm") {
            return Err(is_ours());
        }
        finished.cleanly()?;
        let release = output.lines().find(|line| line.contains("LLVM version"));
        let release = release.ok_or_else(|| format!("{} --version names no LLVM version", version.name))?;
        self.identity.version.get_or_insert(process::excerpt(release));
        Ok(())
    }

    /// Asks the dynamic loader, which alone knows which libLLVM a program gets.
    fn record_loaded_library(&mut self, call: &Call) -> Result<(), Invalid> {
        let mut command = self.command(call);
        let (trace, _) = process::capture(call.name, command.env("LD_TRACE_LOADED_OBJECTS", "1"), self.allowance(0))?;
        for line in trace.lines().filter(|line| line.trim_start().starts_with("libLLVM")) {
            let path = line.split_once(" => ").and_then(|(_, rest)| rest.rsplit_once(" (")).map(|(path, _)| path);
            let Some(path) = path.and_then(|path| fs::canonicalize(path).ok()) else { continue };
            if !self.identity.parts.iter().any(|known| known.path == shown(&path)) {
                self.identity.parts.push(part("libLLVM", &path)?);
            }
        }
        Ok(())
    }

    fn list_processors(&self, help: &Call) -> Result<Vec<String>, Invalid> {
        let (output, finished) = self.capture(help)?;
        let text = output + &finished.errors;
        let entries = text.lines().filter(|line| line.contains("- Select the "));
        let names: Vec<_> = entries.filter_map(|line| line.split_whitespace().next().map(str::to_owned)).collect();
        if names.is_empty() {
            finished.cleanly()?;
            return Err(format!("{} lists no AMDGPU processor", help.name));
        }
        Ok(names)
    }
}

/// No LLVM disassembles gfx6 or gfx7, and some crash when they are asked to.
pub(crate) fn llvm_disassembles(target: Target) -> bool {
    target.processor().has(Feature::Gfx8)
}

/// Reads an oracle's object, and makes sure that it did not fall back to another processor.
pub(crate) fn check_object(bytes: &[u8], processor: Processor) -> Result<CodeObject<'_>, Invalid> {
    let object = CodeObject::parse(bytes).map_err(|error| format!("its object cannot be read: {error}"))?;
    match object.header().flags as u8 {
        machine if machine == processor.elf_machine() => Ok(object),
        machine => Err(format!("asked for {processor}, it wrote an object for ELF machine {machine:#04x}")),
    }
}

fn part(role: &str, path: &Path) -> Result<Part, Invalid> {
    let unreadable = |error| format!("{role} cannot be read: {}", describe(&error));
    let path = fs::canonicalize(path).map_err(unreadable)?;
    if !path.is_file() {
        return Err(format!("{role} is not a regular file"));
    }
    let sha256 = digest::of_file(&path).map_err(unreadable)?;
    Ok(Part { role: role.to_owned(), path: shown(&path), sha256, version_output: None })
}

pub(crate) fn shown(path: &Path) -> String {
    Escaped(path.as_os_str().as_encoded_bytes()).to_string()
}
