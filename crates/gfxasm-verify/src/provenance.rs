//! What the producer offers beside the artifact, and whether the artifact bears it out.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use gfxasm_analysis::{Pattern, Program};
use gfxasm_isa::Target;
use gfxasm_object::{Escaped, container};
use serde_json::Value;

use crate::case::Case;
use crate::packet::Workspace;
use crate::report::{Attachment, Check, Claim, Provenance, Status};
use crate::select::has_mnemonic;
use crate::{Error, abi, counted, digest, input};

pub(crate) const USER: &str = "the user";
pub(crate) const REPORT: &str = "the report";
const MANIFEST: &str = "the manifest";
pub(crate) const FAMILY: &str = "instruction family";

/// The families that a report counts, each with the starts of the mnemonics that it may be counting.
const COUNTED: [(&str, &[&str]); 4] = [
    ("wmma", &["v_wmma", "v_swmmac"]),
    ("mfma", &["v_mfma", "v_smfmac"]),
    ("swmmac", &["v_swmmac"]),
    ("smfmac", &["v_smfmac"]),
];

/// What the producer offers beside the artifact. Nothing here is ever run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Offer {
    /// The source that was compiled.
    pub witness_sources: Vec<PathBuf>,
    /// The exact command that compiled it.
    pub compile_command: Option<String>,
    /// The compiler's name and version, or the path of its binary.
    pub compiler: Option<String>,
    /// The compiler's manifest. Loom's is checked against the artifact; any other is only kept.
    pub manifest: Option<PathBuf>,
    /// The compiler's report. Loom's is checked against the artifact; any other is only kept.
    pub report: Option<PathBuf>,
    /// A part of the mnemonics that the compiler was expected to select, or a pattern for them.
    pub family: Option<String>,
    /// The result of a run on hardware or on a qualified model.
    pub execution: Option<Outcome>,
    /// The result of controlled timing.
    pub timing: Option<Outcome>,
}

/// A result that the user vouches for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether it passed.
    pub passed: bool,
    /// A file that records it.
    pub log: Option<PathBuf>,
}

impl Outcome {
    /// A result, with the file that records it.
    pub fn new(passed: bool, log: Option<PathBuf>) -> Outcome {
        Outcome { passed, log }
    }
}

/// The part of an offer that can be checked.
pub(crate) struct Claims {
    manifest: Option<Value>,
    report: Option<Value>,
    family: Option<(String, Pattern)>,
    /// How many selected instructions are of the family.
    in_family: usize,
}

fn escaped(text: &str) -> String {
    Escaped(text.as_bytes()).to_string()
}

/// `Null` stands for a file that is not Loom's.
fn document(path: &Path, stem: &str, workspace: &Workspace) -> Result<(Value, Attachment), Error> {
    let bytes = input::read(path)?;
    let attachment = workspace.attach(path, &bytes, &format!("provenance/{stem}"))?;
    let text = input::text_of(&bytes).filter(|text| text.trim_start().starts_with('{')).unwrap_or("null".into());
    let value: Value =
        serde_json::from_str(&text).map_err(|e| Error::file(&attachment.name, format_args!("not valid JSON: {e}")))?;
    let kind = match value["kind"].as_str() {
        Some("loom.artifact_manifest") => "manifest",
        Some("loom.compile_report") => "report",
        None if ["artifact_size", "target_bundle", "entries"].iter().any(|key| value.get(key).is_some()) => "report",
        _ => return Ok((Value::Null, attachment)),
    };
    if kind != stem {
        return Err(Error::file(
            &attachment.name,
            format_args!("this is a {kind}, not a {stem}: give it with --{kind}"),
        ));
    }
    Ok((value, attachment))
}

impl Claims {
    pub fn read(offer: &Offer, workspace: &Workspace) -> Result<(Claims, Provenance), Error> {
        let keep = |path: &Path, stem: &str| workspace.attach(path, &input::read(path)?, &format!("provenance/{stem}"));
        let claim = |outcome: &Option<Outcome>, stem| {
            let Some(outcome) = outcome else { return Ok(None) };
            let log = outcome.log.as_deref().map(|log| keep(log, stem)).transpose()?;
            Ok(Some(Claim { status: Status::of(outcome.passed), log }))
        };
        let read =
            |path: &Option<PathBuf>, stem| path.as_deref().map(|path| document(path, stem, workspace)).transpose();
        let (manifest, manifest_file) = read(&offer.manifest, "manifest")?.unzip();
        let (report, report_file) = read(&offer.report, "report")?.unzip();
        for (name, text) in [("compile-command", &offer.compile_command), ("compiler", &offer.compiler)] {
            if let Some(text) = text {
                workspace.write(&format!("provenance/{name}.txt"), |out| writeln!(out, "{text}"))?;
            }
        }
        let sources = (1..).zip(&offer.witness_sources).map(|(number, path)| keep(path, &format!("source-{number}")));
        let binary = offer.compiler.as_deref().map(Path::new).filter(|path| path.is_file());
        let provenance = Provenance {
            witness_sources: sources.collect::<Result<_, _>>()?,
            compile_command: offer.compile_command.clone(),
            compiler: offer.compiler.clone(),
            compiler_sha256: binary
                .map(|path| digest::of_file(path).map_err(|error| Error::io(path, &error)))
                .transpose()?,
            manifest: manifest_file,
            report: report_file,
            checks: Vec::new(),
            execution: claim(&offer.execution, "execution")?,
            timing: claim(&offer.timing, "timing")?,
        };
        let family = offer.family.as_ref().map(|family| family.to_ascii_lowercase()).map(|family| {
            let pattern = if family.contains(['*', '?']) { family.clone() } else { format!("*{family}*") };
            (family, Pattern::new(&pattern))
        });
        Ok((Claims { manifest, report, family, in_family: 0 }, provenance))
    }

    pub fn are_of_one_object(&self) -> bool {
        self.manifest.is_some() || self.report.is_some()
    }

    pub fn check(&mut self, case: &Case, program: Option<&Program>, checks: &mut Vec<Check>) -> Result<(), Error> {
        if let Some((_, pattern)) = &self.family {
            self.in_family += case.items.iter().filter(|item| has_mnemonic(case.text(item), pattern)).count();
        }
        for (by, document) in [(MANIFEST, &self.manifest), (REPORT, &self.report)] {
            let Some(document) = document else { continue };
            let program =
                program.ok_or_else(|| Error::Usage(format!("{by} is about a code object, and a listing is none")))?;
            let mut audit = Audit { by, program, checks };
            match document["schema_version"].as_u64() {
                _ if document.is_null() => audit.show("format", "one that is not Loom's", "not checked"),
                Some(version @ 2..) => audit.show("schema_version", version, "not checked; 1 is known"),
                _ if by == MANIFEST => audit.manifest(document),
                _ => audit.report(document),
            }
        }
        Ok(())
    }

    /// Adds the checks of the expected family, once every object has been seen.
    pub fn finish(&self, checks: &mut Vec<Check>) {
        let Some((family, pattern)) = &self.family else { return };
        let found = counted(self.in_family, "such instruction");
        let mut add = |by: &str, claimed, status| {
            checks.push(Check { by: by.into(), subject: FAMILY.into(), claimed, found: found.clone(), status });
        };
        add(USER, escaped(family), Status::of(self.in_family > 0));
        let Some(report) = &self.report else { return };
        let selections = rows(&report["source_low"]["selection_summaries"]["rows"]);
        let names = selections
            .iter()
            .flat_map(|row| ["descriptor_key", "descriptor_semantic_tag"].map(|key| row[key].as_str()));
        let mut chosen = names.flatten().filter(|name| {
            pattern.matches(name.as_bytes()) || name.split('.').any(|part| pattern.matches(part.as_bytes()))
        });
        let key = COUNTED.iter().find(|(name, _)| family.contains(name)).map(|(name, _)| format!("{name}_count"));
        let counts = rows(&report["entries"]["rows"]).iter().map(|row| &row["static_instruction_mix"]);
        let count = counts.filter_map(|mix| mix[key.as_ref()?].as_u64()).reduce(u64::saturating_add);
        match (chosen.next(), key.zip(count)) {
            (Some(name), _) => add(REPORT, escaped(name), Status::Passed),
            (None, Some((key, count))) => {
                add(REPORT, format!("{} ({key} {count})", escaped(family)), Status::of(count > 0))
            }
            (None, None) if selections.is_empty() => add(REPORT, "nothing".into(), Status::Unavailable),
            (None, None) => add(REPORT, format!("nothing of {}", escaped(family)), Status::Failed),
        }
    }
}

fn number_in(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn rows(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Checks one document. A field that is missing or `null` claims nothing.
struct Audit<'a> {
    by: &'static str,
    program: &'a Program<'a>,
    checks: &'a mut Vec<Check>,
}

impl Audit<'_> {
    fn add(&mut self, subject: &str, claimed: impl Display, found: impl Display, status: Status) {
        let (subject, claimed, found) = (escaped(subject), escaped(&claimed.to_string()), escaped(&found.to_string()));
        self.checks.push(Check { by: self.by.into(), subject, claimed, found, status });
    }

    fn show(&mut self, subject: &str, claimed: impl Display, found: impl Display) {
        self.add(subject, claimed, found, Status::Unavailable);
    }

    fn number(&mut self, subject: &str, claimed: &Value, found: u64) {
        match number_in(claimed) {
            Some(number) => self.add(subject, claimed, found, Status::of(number == found as f64)),
            None if claimed.is_null() => {}
            None => self.show(subject, claimed, found),
        }
    }

    /// One of the names must be the artifact's target. Names that are no target IDs are only shown.
    fn target(&mut self, names: &[&str]) {
        let built = self.program.target();
        let targets: Vec<_> = names.iter().filter_map(|name| Target::parse(name).ok()).collect();
        let is_like_one = names.iter().any(|name| name.starts_with("gfx") && !name.contains([' ', '_', '.']));
        match targets.iter().any(|&target| container::fits(built, target)) {
            _ if names.is_empty() => {}
            false if targets.is_empty() && !is_like_one => self.show("target", names.join(", "), built),
            fits => self.add("target", names.join(", "), built, Status::of(fits)),
        }
    }

    /// Checks that the function is there, and tells whether it is.
    fn export(&mut self, name: &str) -> bool {
        let is_there = self.program.code().any(|region| region.function == Some(name.as_bytes()));
        self.add("export", name, if is_there { "that function" } else { "no such function" }, Status::of(is_there));
        is_there
    }

    fn manifest(&mut self, manifest: &Value) {
        let object = self.program.object();
        self.number("artifact size", &manifest["artifact"]["byte_length"], object.bytes().len() as u64);
        let targets = rows(&manifest["targets"]);
        let name = |target| {
            ["code_object_target", "processor", "name"].iter().find_map(|key| Value::get(target, key)?.as_str())
        };
        self.target(&targets.iter().filter_map(name).collect::<Vec<_>>());
        for triple in targets.iter().filter_map(|target| target["triple"].as_str()) {
            let abi = if object.version().is_some() { "the HSA ABI" } else { "another ABI" };
            self.add("triple", triple, abi, Status::of(triple.contains("amdhsa") == object.version().is_some()));
        }
        for features in targets.iter().map(|target| &target["features"]).filter(|features| !rows(features).is_empty()) {
            self.show("features", features, self.program.target());
        }
        let kernels = object.kernels();
        for function in rows(&manifest["functions"]) {
            let Some(name) = function["name"].as_str().filter(|name| self.export(name)) else { continue };
            let Some(kernel) = kernels.iter().find(|kernel| kernel.name == name.as_bytes()) else { continue };
            let execution = &function["execution"];
            self.number(&format!("wave size of {name}"), &execution["subgroup_size"], kernel.wave.lanes().into());
            let claimed: Option<Vec<_>> = rows(&execution["workgroup_size"]).iter().map(Value::as_u64).collect();
            if let Some((claimed, found)) =
                claimed.filter(|size| !size.is_empty()).zip(abi::workgroup_size(object, name))
            {
                let subject = format!("workgroup size of {name}");
                self.add(
                    &subject,
                    format_args!("{claimed:?}"),
                    format_args!("{found:?}"),
                    Status::of(claimed == found),
                );
            }
        }
    }

    fn report(&mut self, report: &Value) {
        let object = self.program.object();
        self.number("artifact size", &report["artifact_size"], object.bytes().len() as u64);
        self.target(&["target_key", "target_bundle"].iter().filter_map(|key| report[key].as_str()).collect::<Vec<_>>());
        let kernels = object.kernels();
        for row in rows(&report["entries"]["rows"]) {
            let name = row["target_export_symbol"].as_str().or(row["function"].as_str());
            let Some(name) = name.filter(|name| self.export(name)) else { continue };
            let code = || self.program.code().filter(|region| region.function == Some(name.as_bytes()));
            let size = code().map(|region| region.bytes.len() as u64).sum();
            let steps = code().flat_map(|region| region.steps());
            let mnemonics: Vec<_> = steps.filter_map(|step| Some(step.decoded.ok()?.mnemonic())).collect();
            self.number(&format!("code bytes of {name}"), &row["code_byte_count"], size);
            if !row["instruction_count"].is_null() {
                // Loom counts something other than machine instructions.
                self.show(&format!("instructions of {name}"), &row["instruction_count"], mnemonics.len());
            }
            for (family, starts) in COUNTED {
                let claimed = &row["static_instruction_mix"][format!("{family}_count")];
                let count = |starts: &[&str]| {
                    mnemonics.iter().filter(|name| starts.iter().any(|s| name.starts_with(s))).count() as u64
                };
                // Whether sparse instructions are counted with the dense ones is not stated, so either is accepted.
                let found =
                    if number_in(claimed) == Some(count(starts) as f64) { count(starts) } else { count(&starts[..1]) };
                if found > 0 || number_in(claimed) != Some(0.0) {
                    self.number(&format!("{family} count of {name}"), claimed, found);
                }
            }
            let descriptor =
                kernels.iter().find(|kernel| kernel.name == name.as_bytes()).map(|kernel| kernel.descriptor);
            if let Some([group, private, ..]) =
                descriptor.filter(|bytes| bytes.len() == 64).map(|bytes| bytes.as_chunks().0)
            {
                self.number(
                    &format!("LDS bytes of {name}"),
                    &row["local_memory_bytes"],
                    u32::from_le_bytes(*group).into(),
                );
                self.number(
                    &format!("scratch bytes of {name}"),
                    &row["private_memory_bytes"],
                    u32::from_le_bytes(*private).into(),
                );
            }
        }
    }
}
