//! clang-offload-bundler, for binary bundles.

use std::io::Write;
use std::path::{Path, PathBuf};

use gfxasm_isa::Processor;
use gfxasm_object::CodeObject;
use gfxasm_object::container::compressed::{self, Compression, Method};
use gfxasm_object::container::{self, Package, bundle, sections};
use gfxasm_support::{Escaped, file};

use crate::elf_input::for_terminal;
use crate::flags::{Arguments, Flag};
use crate::{Family, Stop, Tool, read_file, write_file};

const ALIGN_LIMIT: usize = 1 << 24;

pub(crate) static TOOL: Tool = Tool {
    name: "bundler",
    links: &["clang-offload-bundler"],
    family: Family::Llvm,
    summary: "Stand in for clang-offload-bundler",
    usage: "--type=o [--unbundle | --list] --targets=ID,... --input=FILE... --output=FILE...",
    flags: &[
        Flag::value("type", "The kind of file: o, bc, gch or ast"),
        Flag::value("targets", "The entries' IDs, such as hipv4-amdgcn-amd-amdhsa--gfx942"),
        Flag::value("input", "An input file: one for each target, or the bundle"),
        Flag::value("output", "An output file: the bundle, or one for each target"),
        Flag::value("inputs", "Input files, between commas"),
        Flag::value("outputs", "Output files, between commas"),
        Flag::switch("unbundle", "Take entries out of a bundle"),
        Flag::switch("list", "Print a bundle's IDs"),
        Flag::switch("allow-missing-bundles", "Write an empty file for a target that the bundle lacks"),
        Flag::switch("hip-openmp-compatible", "Let HIP and OpenMP entries stand for each other"),
        Flag::value("bundle-align", "The alignment of each entry"),
        Flag::switch("compress", "Compress the bundle with zstd"),
        Flag::value("compression-level", "zstd's level"),
        Flag::switch("verbose", ""),
    ],
    run,
};

/// A bundle entry ID in its parts.
#[derive(PartialEq, Eq)]
struct Id {
    kind: String,
    /// Architecture, vendor, system and environment.
    triple: [String; 4],
    /// The target ID, with its features.
    target: String,
}

impl Id {
    /// `None` unless it has a kind and all four fields of a triple.
    fn parse(text: &str) -> Option<Id> {
        let mut parts = text.splitn(6, '-').map(str::to_owned);
        let (kind, mut triple) = (parts.next()?, [parts.next()?, parts.next()?, parts.next()?, parts.next()?]);
        if triple[3] == "unknown" {
            triple[3].clear();
        }
        Some(Id { kind, triple, target: parts.next().unwrap_or_default() })
    }

    /// Also reads the three-field triples that older releases wrote.
    fn parse_stored(text: &[u8]) -> Option<Id> {
        let text = String::from_utf8_lossy(text);
        Id::parse(&text.replacen("-amdhsa-gfx", "-amdhsa--gfx", 1)).or_else(|| Id::parse(&format!("{text}-")))
    }

    fn text(&self) -> String {
        format!("{}-{}-{}", self.kind, self.triple.join("-"), self.target)
    }

    fn processor(&self) -> &str {
        let named = self.target.split(':').next().filter(|name| !name.is_empty());
        named.or_else(|| Some(Processor::from_architecture(&self.triple[0])?.name())).unwrap_or_default()
    }

    /// Whether its architecture is one of the names for its processor's: `amdgcn`, `amdgpu9.42` and their kin.
    fn is_amd(&self) -> bool {
        Processor::from_name(self.processor()).is_ok_and(|processor| processor.fits_architecture(&self.triple[0]))
    }

    fn features(&self) -> impl Iterator<Item = &str> {
        self.target.split(':').skip(1)
    }

    /// Whether an entry with this ID can be given to someone who asks for `wanted`.
    fn serves(&self, wanted: &Id, openmp_is_hip: bool) -> bool {
        let is_hip = |id: &Id| id.kind.starts_with("hip") || (openmp_is_hip && id.kind == "openmp");
        (self.kind == wanted.kind || (is_hip(self) && is_hip(wanted)))
            && (self.triple[0] == wanted.triple[0] || self.is_amd() && wanted.is_amd())
            && self.triple[1..] == wanted.triple[1..]
            && self.processor() == wanted.processor()
            && self.features().all(|feature| wanted.features().any(|other| other == feature))
    }

    /// One processor's entries must all state a feature, or all leave it open.
    fn conflicts_with(&self, other: &Id) -> bool {
        let lacks_one = |a: &Id, b: &Id| {
            let name = |feature: &str| feature.trim_end_matches(['+', '-']).to_owned();
            a.features().any(|feature| b.features().all(|other| name(other) != name(feature)))
        };
        self.processor() == other.processor() && (lacks_one(self, other) || lacks_one(other, self))
    }
}

fn error<T>(message: impl Into<String>) -> Result<T, Stop> {
    Err(Stop::Error(message.into()))
}

fn number<T: std::str::FromStr>(arguments: &Arguments, flag: &str) -> Result<Option<T>, Stop> {
    let parse = |text: String| text.parse().or_else(|_| error(format!("--{flag}: {text:?} is not a valid number")));
    arguments.text(flag).map(parse).transpose()
}

fn targets(arguments: &Arguments) -> Result<Vec<Id>, Stop> {
    let mut ids: Vec<Id> = Vec::new();
    for text in arguments.list("targets") {
        let shown = Escaped(text.as_bytes());
        let Some(id) = Id::parse(&text) else {
            return error(format!(
                "invalid target '{shown}': the form is <kind>-<arch>-<vendor>-<os>-<env>[-<target id>]"
            ));
        };
        if !["host", "hip", "hipv4", "openmp", "sycl"].contains(&id.kind.as_str()) {
            return error(format!(
                "invalid target '{shown}', unknown offloading kind '{}'",
                Escaped(id.kind.as_bytes())
            ));
        }
        if ids.contains(&id) {
            return error("Duplicate targets are not allowed");
        }
        ids.push(id);
    }
    if ids.is_empty() { error("--targets must be specified at least once") } else { Ok(ids) }
}

fn run(arguments: &Arguments) -> Result<(), Stop> {
    match arguments.text("type").as_deref() {
        Some("o" | "bc" | "gch" | "ast") => {}
        Some(other) => return error(format!("files of type {other:?} are not supported: only o, bc, gch and ast are")),
        None => return error("--type must be specified"),
    }
    if let Some(stray) = arguments.inputs().first() {
        return Err(Stop::in_file(stray, "files are given with --input and --output"));
    }
    let paths = |one, several| -> Vec<PathBuf> {
        arguments.values(one).map(PathBuf::from).chain(arguments.list(several).into_iter().map(PathBuf::from)).collect()
    };
    let (inputs, outputs) = (paths("input", "inputs"), paths("output", "outputs"));
    if !arguments.has("list") && !arguments.has("unbundle") {
        return pack(arguments, &inputs, &outputs);
    }
    let [input] = &inputs[..] else { return error("only one input file supported in unbundling mode") };
    let bytes = read_file(input)?;
    if bytes.starts_with(b"!<") {
        return Err(Stop::in_file(input, "this is an archive, which is not supported; `gfxasm extract` reads it"));
    }
    let is_bundle = bytes.starts_with(bundle::MAGIC) || bytes.starts_with(compressed::MAGIC);
    let package = is_bundle.then(|| container::packages(&bytes).next()).flatten().transpose();
    let package = package.map_err(|damage| Stop::in_file(input, damage))?;
    let entries: Result<Vec<_>, _> = package.iter().flat_map(Package::entries).collect();
    let mut entries = entries.map_err(|damage| Stop::in_file(input, damage))?;
    let in_sections = sections::entries(&bytes);
    entries.extend(in_sections.iter().map(|(id, contents)| (*id, &contents[..])));
    if arguments.has("list") {
        let lines: Vec<u8> = entries.iter().flat_map(|(id, _)| [id, &b"\n"[..]].concat()).collect();
        return Ok(file::stdout().write_all(&for_terminal(lines.into()))?);
    }
    unpack(arguments, &entries, if is_bundle { &[] } else { &bytes }, &outputs)
}

fn pack(arguments: &Arguments, inputs: &[PathBuf], outputs: &[PathBuf]) -> Result<(), Stop> {
    let ids = targets(arguments)?;
    let [output] = outputs else { return error("only one output file supported in bundling mode") };
    if inputs.len() != ids.len() {
        return error("number of input files and targets should match in bundling mode");
    }
    let hosts = ids.iter().filter(|id| id.kind == "host").count();
    if hosts > 1 || (hosts == 0 && !ids.iter().all(|id| id.kind.starts_with("hip"))) {
        return error(format!("expecting exactly one host target but got {hosts}"));
    }
    if let Some((a, b)) = ids.iter().find_map(|a| Some((a, ids.iter().find(|b| a.conflicts_with(b))?))) {
        return error(format!("Cannot bundle inputs with conflicting targets: {:?} and {:?}", a.text(), b.text()));
    }
    let align = number(arguments, "bundle-align")?.unwrap_or(1);
    if align > ALIGN_LIMIT {
        return error(format!("--bundle-align: the limit is {ALIGN_LIMIT}"));
    }
    let contents = inputs.iter().map(|path| read_file(path)).collect::<Result<Vec<_>, _>>()?;
    let is_host_object = |at: &usize| contents[*at].starts_with(b"\x7fELF") && !CodeObject::has_magic(&contents[*at]);
    if let Some(host) = ids.iter().position(|id| id.kind == "host").filter(is_host_object) {
        return Err(Stop::in_file(&inputs[host], "bundling into the sections of a host object is not supported"));
    }
    let names: Vec<_> = ids.iter().map(Id::text).collect();
    let entries: Vec<_> = names.iter().zip(&contents).map(|(name, bytes)| (name.as_bytes(), &bytes[..])).collect();
    let mut bytes = bundle::write(&entries, align);
    if arguments.has("compress") {
        bytes = compress(&bytes, number(arguments, "compression-level")?, output)?;
    }
    write_file(output, &bytes)
}

fn compress(bundle: &[u8], level: Option<i32>, output: &Path) -> Result<Vec<u8>, Stop> {
    let version = std::env::var("COMPRESSED_BUNDLE_FORMAT_VERSION").map_or(Some(3), |text| text.parse().ok());
    match version.filter(|&version| version > 1).and_then(|version| Compression::new(version, Method::Zstd)) {
        Some(compression) => compression.compress(bundle, level).map_err(|cause| Stop::unwritten(output, cause)),
        None => error("COMPRESSED_BUNDLE_FORMAT_VERSION must be 2 or 3"),
    }
}

/// `unbundled` is the input if it is no bundle: it then stands for the host's entry.
fn unpack(
    arguments: &Arguments,
    entries: &[(&[u8], &[u8])],
    unbundled: &[u8],
    outputs: &[PathBuf],
) -> Result<(), Stop> {
    let ids = targets(arguments)?;
    if outputs.len() != ids.len() {
        return error("number of output files and targets should match in unbundling mode");
    }
    let openmp_is_hip = arguments.has("hip-openmp-compatible");
    let find =
        |wanted| entries.iter().find(|(id, _)| Id::parse_stored(id).is_some_and(|id| id.serves(wanted, openmp_is_hip)));
    let mut missing: Vec<_> = ids.iter().filter(|id| find(id).is_none()).map(Id::text).collect();
    if !missing.is_empty() && !arguments.has("allow-missing-bundles") {
        missing.sort();
        return error(format!("Can't find bundles for {}", Escaped(missing.join(" and ").as_bytes())));
    }
    let absent = |id: &Id| if id.kind == "host" { unbundled } else { &[] };
    ids.iter().zip(outputs).try_for_each(|(id, path)| write_file(path, find(id).map_or(absent(id), |entry| entry.1)))
}
