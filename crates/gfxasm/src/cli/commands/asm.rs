//! `gfxasm asm`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use gfxasm_analysis::{check, loose};
use gfxasm_asm::{Assembly, Dependencies, Diagnostic, Options, Severity, Source, parse_definition};
use gfxasm_code::triage::Triage;
use gfxasm_code::{Lines, Program};
use gfxasm_isa::{Filler, Target};
use gfxasm_object::CodeObject;
use gfxasm_object::link::{BuildId, LinkOptions};
use gfxasm_object::write::Object;
use gfxasm_support::parallel;

use crate::batch::Batch;
use crate::cli::arguments::TargetArguments;
use crate::cli::failure::{Exit, Failure, Outcome, to_stderr};
use crate::cli::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// Sources and relocatable objects; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The output file; - is standard output. Defaults to the first input's name with another extension
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write. The default is hsaco, or for lifted source the kind of file that it came from
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    #[command(flatten)]
    reading: SourceArguments,
    /// Write the inputs and what they include as a rule for make or ninja
    #[arg(long, value_name = "FILE", visible_alias = "depfile", alias = "MD")]
    dependency_file: Option<PathBuf>,
    /// Describe the source's lines in DWARF
    #[arg(short = 'g')]
    debug_lines: bool,
    /// Add a note that identifies the contents
    #[arg(long)]
    build_id: bool,
    /// Insert the waits and nops that each source lacks, as `fix` does, and leave the files as they are
    #[arg(long)]
    fix: bool,
    /// Apply the rules of `check` to each input: waits, hazards, descriptors and the rest
    #[arg(long)]
    check: bool,
    /// With --check, fail for its warnings too
    #[arg(long, value_name = "warnings", value_parser = ["warnings"], hide_possible_values = true, requires = "check")]
    deny: Option<String>,
    /// Turn the strict error with this name into a warning. With --fix or --check, also leave this rule or hazard alone
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow: Vec<String>,
}

/// How source is read. Use with `#[command(flatten)]`.
#[derive(clap::Args)]
pub struct SourceArguments {
    #[command(flatten)]
    target: TargetArguments,
    /// A folder for .include and .incbin
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a symbol
    #[arg(short = 'D', long = "defsym", value_name = "NAME=VALUE", value_parser = parse_definition)]
    definitions: Vec<(String, i64)>,
    /// The code object version, unless the source states one
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = clap::value_parser!(u8).range(4..=6))]
    code_object_version: u8,
    /// What unused VOP3 sources hold on gfx10 and later: zero as in LLVM 22, or inline (0x80) as in LLVM 23
    #[arg(long, value_name = "zero|inline", value_parser = parse_filler)]
    filler: Option<Filler>,
    /// Under .altmacro, replace only names after a backslash, as LLVM 14 did
    #[arg(long)]
    old_altmacro: bool,
    /// How many statements macros and repetitions may produce
    #[arg(long, value_name = "N", default_value_t = 50_000_000)]
    max_statements: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// A code object that ROCm can load
    Hsaco,
    /// A relocatable object
    Obj,
    /// The bytes of the code sections, which must not refer to data
    Bin,
    /// Those bytes as 32-bit words, an instruction a line
    Hex,
}

impl Emit {
    fn product(self) -> crate::Emit {
        match self {
            Emit::Hsaco => crate::Emit::Hsaco,
            Emit::Obj => crate::Emit::Object,
            Emit::Bin | Emit::Hex => crate::Emit::Code,
        }
    }
}

fn parse_filler(text: &str) -> Result<Filler, &'static str> {
    match text {
        "zero" => Ok(Filler::Zero),
        "inline" => Ok(Filler::Inline),
        _ => Err("expected zero or inline"),
    }
}

impl SourceArguments {
    /// `allow` has the names of strict errors, and those of `findings` that are to be left alone.
    pub fn options(&self, allow: &[String], findings: &[&str]) -> Outcome<(Options, Triage)> {
        let mut options = Options::strict(self.target.given()?);
        let triage = crate::fix::allow(&mut options, allow, findings).map_err(Failure::usage)?;
        options.wave = self.target.wave;
        options.filler = self.filler;
        options.include_folders.clone_from(&self.include);
        options.definitions.clone_from(&self.definitions);
        options.code_object_version = self.code_object_version;
        options.old_altmacro = self.old_altmacro;
        options.statement_limit = self.max_statements;
        Ok((options, triage))
    }
}

impl Arguments {
    fn options(&self) -> Outcome<(Options, Triage)> {
        let findings = if self.fix || self.check { check::names() } else { Vec::new() };
        let (mut options, triage) = self.reading.options(&self.allow, &findings)?;
        (options.debug_lines, options.record_instructions) = (self.debug_lines, self.check);
        Ok((options, triage))
    }

    fn link_options(&self, options: &Options) -> LinkOptions {
        let mut options = options.link_options();
        options.build_id = self.build_id.then_some(BuildId::Hash(20));
        options
    }

    /// Prints all that there is to say of one source. The outer error ends the command at once.
    fn review(&self, path: &Path, assembly: &Assembly, batch: &Batch) -> Outcome<Outcome> {
        // Standard output may be the output file.
        let _ = io::stderr().write_all(&assembly.output);
        let reported = report(&assembly.diagnostics);
        if assembly.target.is_none() {
            return Err(no_target(path, reported));
        }
        let checked = self.check.then(|| batch.alone(assembly)).flatten();
        Ok(checked.map_or(reported, |bytes| self.check(path, &bytes, Some(assembly))))
    }

    /// Prints what `check` finds in one input's object. `assembly` is what made it, if the input was source.
    fn check(&self, path: &Path, bytes: &[u8], assembly: Option<&Assembly>) -> Outcome {
        let unreadable = |error| Failure::in_file(path, error);
        let object = CodeObject::parse(bytes).map_err(unreadable)?;
        let lines = match assembly {
            Some(assembly) => Lines::from_assembly(assembly, &object),
            None => Lines::from_dwarf(&object).unwrap_or_default(),
        };
        let mut options = check::Options::default();
        options.lines = Some(&lines);
        let mut report =
            check::check(&Program::new(object, None, self.reading.target.wave).map_err(unreadable)?, options);
        let triage =
            Triage { allow: self.allow.clone(), deny: self.deny.iter().cloned().collect(), ..Triage::default() };
        triage.apply(&mut report.findings);
        report.findings.iter().for_each(|finding| to_stderr(super::check::line(path, finding)));
        report.not_checked.iter().for_each(|gap| to_stderr(format_args!("{}: not checked: {gap}", files::shown(path))));
        let fails = report.findings.iter().any(|finding| triage.fails(finding));
        if fails { Err(Failure::reported(Exit::No)) } else { Ok(()) }
    }

    fn write(&self, emit: Emit, bytes: &[u8], included: Vec<PathBuf>) -> Outcome {
        let stem = self.inputs[0].file_name().filter(|name| *name != "-").map_or(Path::new("a"), Path::new);
        let path = self.output.clone().unwrap_or_else(|| match emit {
            Emit::Hsaco => stem.with_extension("hsaco"),
            Emit::Obj => stem.with_extension("o"),
            Emit::Bin => stem.with_extension("bin"),
            Emit::Hex => "-".into(),
        });
        if let Some(file) = &self.dependency_file {
            let mut rule = Dependencies::default();
            (rule.inputs, rule.included, rule.has_empty_rules) = (self.inputs.clone(), included, true);
            rule.targets.push(Dependencies::quoted(&path).map_err(Failure::usage)?);
            files::write(file, &rule.text().map_err(Failure::usage)?)?;
        }
        files::write(&path, bytes)
    }
}

/// What an input holds.
enum Read {
    Object(Object),
    /// With the name that diagnostics give it.
    Source(String, Box<Assembly>),
}

fn read(path: &Path, arguments: &Arguments, options: &Options, triage: &Triage) -> Outcome<Read> {
    let contents = files::read(path)?;
    if contents.starts_with(b"\x7fELF") {
        return Object::parse(&contents).map(Read::Object).map_err(|error| Failure::in_file(path, error));
    }
    gfxasm_support::memory::prepare_for_source(contents.len());
    let mut source = Source::from_file(path, contents);
    if arguments.fix {
        let fixed = super::fix::mend(path, &source, options, triage)?;
        if !fixed.is_whole() {
            super::fix::tell_what_is_left(path, &fixed)?;
        }
        source = fixed.source;
    }
    Ok(Read::Source(source.name().to_owned(), gfxasm_asm::assemble(&source, options).into()))
}

pub fn run(arguments: Arguments) -> Outcome {
    let ((options, triage), count) = (arguments.options()?, arguments.inputs.len());
    if arguments.emit == Some(Emit::Obj) && count > 1 {
        return Err(Failure::usage("--emit obj takes one input"));
    }
    let (mut batch, mut outcome, mut included) = (Batch::new(arguments.emit.map(Emit::product), count), Ok(()), vec![]);
    let size = |path: &PathBuf| path.metadata().map_or(0, |metadata| metadata.len() as usize);
    let inputs = parallel::map(&arguments.inputs, size, |path| read(path, &arguments, &options, &triage));
    for (path, read) in arguments.inputs.iter().zip(inputs) {
        match read? {
            Read::Object(object) => {
                outcome =
                    outcome.and(if arguments.check { arguments.check(path, &object.to_bytes(), None) } else { Ok(()) });
                batch.add_object(&path.to_string_lossy(), object);
            }
            Read::Source(name, mut assembly) => {
                included.append(&mut assembly.included);
                batch.prepare(&mut assembly);
                outcome = outcome.and(arguments.review(path, &assembly, &batch)?);
                batch.add_source(&name, *assembly);
            }
        }
    }
    if outcome.is_err() {
        return report(&batch.later_errors(&arguments.link_options(&options))).and(outcome);
    }
    let emit = arguments.emit.unwrap_or(if batch.emit() == crate::Emit::Object { Emit::Obj } else { Emit::Hsaco });
    let (processor, (bytes, diagnostics)) = (batch.processor(), batch.finish(&arguments.link_options(&options)));
    report(&diagnostics)?;
    let bytes = bytes.ok_or(Failure::reported(Exit::No))?;
    match processor.filter(|_| emit == Emit::Hex) {
        Some(processor) => arguments.write(emit, loose::words(&bytes, Target::new(processor)).as_bytes(), included),
        None if emit == Emit::Hex => Err(Failure::in_file(&arguments.inputs[0], "it names no processor")),
        None => arguments.write(emit, &bytes, included),
    }
}

/// The failure for source that names no processor. `reported` is what printing its diagnostics gave.
pub fn no_target(path: &Path, reported: Outcome) -> Failure {
    match reported {
        Ok(()) => Failure::in_file(path, "it names no processor; give one, as in --target gfx942"),
        Err(_) => Failure::reported(Exit::BadInput),
    }
}

/// Prints diagnostics, and fails if any is an error.
pub fn report(diagnostics: &[Diagnostic]) -> Outcome {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let text: String = diagnostics.iter().map(|diagnostic| diagnostic.render(colour)).collect();
    let _ = io::stderr().write_all(text.as_bytes());
    let failed = diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
    if failed { Err(Failure::reported(Exit::No)) } else { Ok(()) }
}
