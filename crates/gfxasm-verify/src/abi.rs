//! A code object's headers, symbols, metadata and kernel descriptors, as gfxasm and an oracle each read them.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io;

use gfxasm_isa::Target;
use gfxasm_object::descriptor::{Descriptor, Directive};
use gfxasm_object::elf::consts;
use gfxasm_object::metadata::{Document, Value};
use gfxasm_object::{CodeObject, Escaped, file};

use crate::case::{Case, is_plain_symbol};
use crate::hearing::{Desk, read};
use crate::oracle::process::{Invalid, excerpt};
use crate::oracle::{Configuration, Job, Oracle, llvm_disassembles};
use crate::report::{Check, Status};
use crate::{OracleKind, Selection, counted};

/// What one side reads: values by the name of their place.
type Facts = BTreeMap<String, String>;
/// An oracle's facts, or why it has none.
type Reading = Result<Facts, String>;

const HEADER: [&str; 5] = ["OS/ABI", "ABIVersion", "Type", "Machine", "Flags"];

/// The selected kernels of version 3 or later.
type Kernels = Vec<(String, Descriptor)>;

pub(crate) fn compare(
    oracle: &Oracle,
    by: &str,
    case: &Case,
    file: &str,
    selection: &Selection,
    desk: &Desk,
) -> Result<Vec<Check>, Invalid> {
    let Ok(object) = CodeObject::parse(&case.image) else { return Ok(Vec::new()) };
    let kernels = object.kernels().into_iter().filter(|kernel| selection.takes_function(Some(kernel.name)));
    let kernels = kernels.filter_map(|k| Some((Escaped(k.name).to_string(), Descriptor::of(&k)?)));
    let kernels: Kernels = kernels.collect();
    let notes: Result<Vec<_>, _> = object.metadata_notes().map(Value::from_message_pack).collect();
    let asker = Asker { oracle, desk, size: case.image.len() / 32 };
    let text = asker.text(Job::Headers { object: file }, "headers.txt")?;
    let from_text = |facts: fn(&str) -> Reading| text.as_deref().map_err(String::clone).and_then(facts);
    let (header, metadata, descriptors) = if oracle.identity().kind == OracleKind::Tools {
        (from_text(listed_header), from_text(listed_metadata), asker.disassemble(case.target, file, &kernels)?)
    } else {
        // The C API reads none of these. It can write them from our reading, and must then arrive at the same.
        let configuration = Configuration { target: case.target, halves: true };
        let metadata = asker.rewrite_metadata(configuration, notes.as_deref().unwrap_or_default())?;
        (Err("the C API does not read it".into()), metadata, asker.rewrite_descriptors(configuration, &kernels)?)
    };
    let ours = kernels.iter().flat_map(|(name, descriptor)| descriptor_facts(name, descriptor, case.target)).collect();
    let checks = [
        check(by, "ELF header", header_facts(&object), header, false),
        check(by, "symbols", symbol_facts(&object), from_text(listed_symbols), true),
        match notes {
            // PAL's metadata has numbers for keys, which LLVM prints by name.
            Ok(notes) => check(
                by,
                "metadata",
                metadata_facts(notes.iter().filter(|_| object.version().is_some())),
                metadata,
                true,
            ),
            Err(error) => Some(made(
                by,
                "metadata",
                "nothing".into(),
                format!("a note that cannot be read: {error}"),
                Status::Failed,
            )),
        },
        check(by, "kernel descriptors", ours, descriptors, false),
    ];
    Ok(checks.into_iter().flatten().collect())
}

fn made(by: &str, subject: &str, claimed: String, found: String, status: Status) -> Check {
    Check { by: by.into(), subject: subject.into(), claimed, found, status }
}

/// Unless `whole`, a fact that the oracle does not mention is passed over, as older releases mention fewer.
fn check(by: &str, subject: &str, ours: Facts, theirs: Reading, whole: bool) -> Option<Check> {
    let values = |count| counted(count, "value");
    let theirs = match theirs {
        _ if ours.is_empty() => return None,
        Ok(theirs) if theirs.is_empty() => Err("it shows none".to_owned()),
        theirs => theirs,
    };
    Some(match theirs {
        Err(reason) => made(by, subject, reason, values(ours.len()), Status::Unavailable),
        Ok(theirs) => match ours.iter().find(|&(place, value)| theirs.get(place).map_or(whole, |other| other != value))
        {
            Some((place, value)) => {
                let other = theirs.get(place).map_or("absent".into(), |other| excerpt(other));
                made(by, subject, format!("{} is {other}", excerpt(place)), excerpt(value), Status::Failed)
            }
            None => {
                let shared = ours.keys().filter(|place| theirs.contains_key(*place)).count();
                made(by, subject, values(shared), "the same".into(), Status::Passed)
            }
        },
    })
}

fn header_facts(object: &CodeObject) -> Facts {
    let header = object.header();
    let values =
        [header.os_abi.into(), header.abi_version.into(), header.kind.into(), header.machine.into(), header.flags];
    HEADER.into_iter().zip(values).map(|(name, value)| (name.into(), format!("{value:#x}"))).collect()
}

fn number(text: &str) -> Option<u64> {
    let text = text.trim();
    text.strip_prefix("0x").map_or(text.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

/// From lines such as `Type: SharedObject (0x3)`, `ABIVersion: 4` and `Flags [ (0x5D)`.
fn listed_header(text: &str) -> Reading {
    let lines = text.lines().skip_while(|line| *line != "ElfHeader {").take_while(|line| *line != "}");
    let fact = |line: &str| {
        let (name, rest) = line.trim().split_once([':', ' ']).filter(|(name, _)| HEADER.contains(name))?;
        Some((name.to_owned(), format!("{:#x}", number(rest.rsplit('(').next()?.trim_end_matches(')'))?)))
    };
    Ok(lines.filter_map(fact).collect())
}

/// A name may stand for several local symbols, so the value is a part of the key.
fn symbol_fact(name: &str, value: u64, size: u64) -> (String, String) {
    (format!("the size of {name} at {value:#x}"), size.to_string())
}

fn symbol_facts(object: &CodeObject) -> Facts {
    let named = object.symbols().iter().filter(|symbol| symbol.section.is_some() && symbol.kind != consts::STT_SECTION);
    let named = named.filter(|symbol| is_plain_symbol(symbol.name));
    named.map(|symbol| symbol_fact(&String::from_utf8_lossy(symbol.name), symbol.value, symbol.size)).collect()
}

fn listed_symbols(text: &str) -> Reading {
    let fact = |entry: &str| {
        let mut values = entry.lines().map(|line| line.split_once(": ").map_or("", |(_, value)| value));
        let name = values.next()?.split([' ', '@']).next()?;
        Some(symbol_fact(name, number(values.next()?)?, number(values.next()?)?))
    };
    Ok(text.split("  Symbol {\n").skip(1).filter_map(fact).collect())
}

fn metadata_facts<'a>(notes: impl Iterator<Item = &'a Value>) -> Facts {
    fn flatten(value: &Value, place: &mut String, facts: &mut Facts) {
        let mut descend = |step: &dyn std::fmt::Display, inner| {
            let length = place.len();
            let _ = write!(place, "/{step}");
            flatten(inner, place, facts);
            place.truncate(length);
        };
        match value {
            Value::Map(entries) => entries.iter().for_each(|(key, inner)| descend(&scalar(key), inner)),
            Value::Array(elements) => elements.iter().enumerate().for_each(|(index, inner)| descend(&index, inner)),
            // YAML does not keep a float's precision.
            Value::Float(_) => {}
            _ => _ = facts.insert(place.clone(), scalar(value)),
        }
    }
    let mut facts = Facts::new();
    notes.enumerate().for_each(|(index, note)| flatten(note, &mut format!("note {index}"), &mut facts));
    facts
}

fn scalar(value: &Value) -> String {
    match (value.as_bytes(), value.as_u64()) {
        (Some(text), _) => String::from_utf8_lossy(text).into_owned(),
        (_, Some(number)) => number.to_string(),
        _ => format!("{value:?}"),
    }
}

fn listed_metadata(text: &str) -> Reading {
    let documents = text.split("AMDGPU Metadata: ").skip(1).map(|rest| {
        let document = rest.split_once("\n...\n").filter(|_| rest.starts_with("---")).ok_or_else(|| excerpt(rest))?.0;
        Document::parse(document).map(|document| document.value).map_err(|error| excerpt(&error.message))
    });
    Ok(metadata_facts(documents.collect::<Result<Vec<_>, _>>()?.iter()))
}

/// The fields that a directive gives as they are stored.
fn descriptor_facts(kernel: &str, descriptor: &Descriptor, target: Target) -> Facts {
    let processor = target.processor();
    let directives = Directive::all().filter(|directive| directive.refusal(processor).is_none());
    let fact = |directive: Directive| {
        Some((format!("{} of {kernel}", directive.name()), descriptor.get(directive.bits(processor)?).to_string()))
    };
    directives.filter_map(fact).collect()
}

struct Asker<'a> {
    oracle: &'a Oracle,
    desk: &'a Desk<'a>,
    size: usize,
}

impl Asker<'_> {
    /// The inner error is the oracle's refusal, which costs only this part of its evidence.
    fn answer(&self, job: Job, output: &str) -> Result<Result<file::Contents, String>, Invalid> {
        if self.oracle.call(job).is_none() {
            return Ok(Err("the tool that reads it is not beside llvm-mc".into()));
        }
        let output = self.desk.name(output);
        let finished = self.oracle.ask(job, self.desk.root, &output, self.size)?;
        Ok(finished.cleanly().and_then(|()| read(self.desk.root, &output)))
    }

    fn text(&self, job: Job, output: &str) -> Result<Result<String, String>, Invalid> {
        Ok(self.answer(job, output)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<String, Invalid> {
        let name = self.desk.name(name);
        std::fs::write(self.desk.root.join(&name), contents).map(|()| name).map_err(|error| file::describe(&error))
    }

    fn disassemble(&self, target: Target, object: &str, kernels: &Kernels) -> Result<Reading, Invalid> {
        let plain = kernels.iter().filter(|(name, _)| is_plain_symbol(name.as_bytes()));
        let flags: String = plain.map(|(name, _)| format!("--disassemble-symbols={name}.kd\n")).collect();
        if flags.is_empty() || !llvm_disassembles(target) {
            return Ok(Ok(Facts::new()));
        }
        let names = &self.write("descriptors.flags", flags)?;
        let facts = |text: String| {
            let (mut facts, mut kernel) = (Facts::new(), "");
            for (name, value) in text.lines().filter_map(|line| line.trim().split_once(' ')) {
                match name {
                    ".amdhsa_kernel" => kernel = value,
                    _ if name.starts_with(".amdhsa_") => _ = facts.insert(format!("{name} of {kernel}"), value.into()),
                    _ => {}
                }
            }
            facts
        };
        Ok(self.text(Job::Descriptors { object, names }, "descriptors.txt")?.map(facts))
    }

    fn assemble(
        &self,
        configuration: Configuration,
        stem: &str,
        source: &[u8],
        facts: impl Fn(&CodeObject) -> Facts,
    ) -> Result<Reading, Invalid> {
        let source = &self.write(&format!("{stem}.s"), source)?;
        let output = format!("{stem}.o");
        let object = self.answer(Job::Object { configuration, source, object: &self.desk.name(&output) }, &output)?;
        Ok(object.and_then(|bytes| {
            CodeObject::parse(&bytes).map(|object| facts(&object)).map_err(|error| error.to_string())
        }))
    }

    fn rewrite_metadata(&self, configuration: Configuration, notes: &[Value]) -> Result<Reading, Invalid> {
        let [note] = notes else { return Ok(Err("one source holds only one note".into())) };
        let yaml = note.to_yaml();
        if [".end_amdgpu_metadata", ";", "//", "/*", "#"]
            .iter()
            .any(|mark| memchr::memmem::find(&yaml, mark.as_bytes()).is_some())
        {
            return Ok(Err("it holds text that assembly cannot".into()));
        }
        let source = [b".amdgpu_metadata\n", &*yaml, b"\n.end_amdgpu_metadata\n"].concat();
        self.assemble(configuration, "metadata", &source, |object| {
            // The module that holds the assembly gets a note of its own, after ours.
            metadata_facts(object.metadata_notes().next().and_then(|note| Value::from_message_pack(note).ok()).iter())
        })
    }

    fn rewrite_descriptors(&self, configuration: Configuration, kernels: &Kernels) -> Result<Reading, Invalid> {
        let (target, mut source) = (configuration.target, String::new());
        for (number, (_, descriptor)) in kernels.iter().enumerate() {
            let _ = writeln!(source, ".text\nkernel{number}:\n.rodata\n.p2align 6\n.amdhsa_kernel kernel{number}");
            let (directives, _) = descriptor.directives(target);
            directives.iter().for_each(|(directive, value)| _ = writeln!(source, "\t{} {value}", directive.name()));
            source += ".end_amdhsa_kernel\n";
        }
        self.assemble(configuration, "descriptors", source.as_bytes(), |object| {
            let written = object.kernels().into_iter().filter_map(|kernel| Descriptor::of(&kernel));
            kernels
                .iter()
                .zip(written)
                .flat_map(|((name, _), written)| descriptor_facts(name, &written, target))
                .collect()
        })
    }
}

/// The `.reqd_workgroup_size` in a kernel's metadata.
pub(crate) fn workgroup_size(object: &CodeObject, kernel: &str) -> Option<Vec<u64>> {
    object.metadata_notes().filter_map(|note| Value::from_message_pack(note).ok()).find_map(|note| {
        let is_it = |entry: &&Value| entry.get(".name").and_then(Value::as_bytes) == Some(kernel.as_bytes());
        let entry = note.get("amdhsa.kernels")?.elements().iter().find(is_it)?;
        entry.get(".reqd_workgroup_size")?.elements().iter().map(Value::as_u64).collect()
    })
}

/// Writes our side for a packet: a place and its value on each line.
pub(crate) fn write_reading(object: &CodeObject, target: Target, out: &mut dyn io::Write) -> io::Result<()> {
    let notes: Vec<_> = object.metadata_notes().filter_map(|note| Value::from_message_pack(note).ok()).collect();
    let mut descriptors = Facts::new();
    for kernel in object.kernels() {
        let descriptor = Descriptor::of(&kernel);
        descriptors
            .extend(descriptor.iter().flat_map(|d| descriptor_facts(&String::from_utf8_lossy(kernel.name), d, target)));
    }
    let parts = [header_facts(object), symbol_facts(object), metadata_facts(notes.iter()), descriptors];
    for (title, facts) in ["ELF header", "Symbols", "Metadata", "Kernel descriptors"].into_iter().zip(parts) {
        writeln!(out, "{title}")?;
        for (place, value) in facts {
            writeln!(out, "  {}: {}", Escaped(place.as_bytes()), Escaped(value.as_bytes()))?;
        }
    }
    Ok(())
}
