//! From a code object to source that rebuilds it and can be edited.

mod bodies;
mod code;
mod links;
mod plan;
mod remarks;
mod runs;
mod sections;
mod writer;

use std::fmt;
use std::io::{self, Write};

use gfxasm_asm::{Assembly, LAYOUT_VERSION, Options, Severity, Source, assemble};
use gfxasm_code::Program;
use gfxasm_isa::{Codec, Feature, Setting, Target, Wave};
use gfxasm_object::layout::Layout;
use gfxasm_object::link::links_to;
use gfxasm_support::Escaped;
use gfxasm_support::file::Draft;
use gfxasm_support::text::Output;

use crate::source;
use bodies::Frame;
use plan::Plan;
use writer::{Manner, Writer};

/// Source, with what its reader should know.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lifted {
    /// The text.
    pub source: Vec<u8>,
    /// What limits editing, or is missing from portable source.
    pub warnings: Vec<String>,
}

/// Why a file cannot be lifted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LiftError {
    /// The file is built for another target than the one that was asked for.
    OtherTarget {
        /// The file's own.
        built: Target,
        /// The one that was asked for.
        wanted: Target,
    },
    /// No source was found that gives the file back. This holds the cause.
    NotRebuilt(String),
}

impl fmt::Display for LiftError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot lift this file: ")?;
        match self {
            LiftError::OtherTarget { built, wanted } => write!(
                f,
                "it is built for {built}, not {wanted}; to port it, lift it as it is and change the source's .amdgcn_target"
            ),
            LiftError::NotRebuilt(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for LiftError {}

/// A [`LiftError`] travels in the same way as a failure to write.
fn error(cause: impl fmt::Display) -> io::Error {
    io::Error::other(LiftError::NotRebuilt(cause.to_string()))
}

/// Source from which the strict assembler rebuilds the identical file. That has been checked when this returns.
pub fn exact(program: &Program) -> Result<Lifted, LiftError> {
    in_memory(|draft| write_exact(program, draft))
}

/// Source from which llvm-mc 22 makes the same code, data and kernels. The layout and debug sections are lost.
pub fn portable(program: &Program) -> Result<Lifted, LiftError> {
    in_memory(|draft| write_portable(program, draft))
}

fn in_memory(write: impl FnOnce(&mut Draft) -> io::Result<Vec<String>>) -> Result<Lifted, LiftError> {
    let mut draft = Draft::default();
    let warnings = write(&mut draft)
        .map_err(|error| error.downcast().unwrap_or_else(|other| LiftError::NotRebuilt(other.to_string())))?;
    Ok(Lifted { source: draft.into_bytes(), warnings })
}

/// As [`exact`], into an empty draft. Gives the warnings. An error holds a [`LiftError`], unless it is the draft's.
pub fn write_exact(program: &Program, draft: &mut Draft) -> io::Result<Vec<String>> {
    refuse_other_target(program)?;
    let plan = Plan::new(program, false);
    match write_and_rebuild(&plan, Manner::Hasty, draft) {
        Err(error) if error.get_ref().is_some_and(|cause| cause.is::<LiftError>()) => {
            draft.clear()?;
            write_and_rebuild(&plan, Manner::Careful, draft)
        }
        outcome => outcome,
    }
}

fn write_and_rebuild(plan: &Plan, manner: Manner, draft: &mut Draft) -> io::Result<Vec<String>> {
    let warnings = write(plan, manner, draft)?;
    let assembly = assemble(&Source::new("lifted source", draft.read_back()?), &Options::strict(None));
    let Some(object) = &assembly.object else { return Err(error(first_error(&assembly))) };
    let (file, is_pinned) = (plan.program.object(), !plan.pins.is_empty());
    if !is_pinned && links_to(object, file) {
        return Ok(warnings);
    }
    let names: Vec<_> = (0..plan.labels.names.symbols.len()).map(|index| plan.labels.names.name(index)).collect();
    let layout = Layout::text_for(file, object, &names, is_pinned).map_err(error)?;
    drop(assembly);
    writeln!(
        draft,
        "\n// How the producer arranged the file. Without this block, asm links the source in its own way."
    )?;
    writeln!(draft, ".gfxasm_layout {LAYOUT_VERSION}\n{layout}.end_gfxasm_layout")?;
    Ok(warnings)
}

/// The same bytes mean something else on another processor, and the rebuilt file would still name the first.
fn refuse_other_target(program: &Program) -> io::Result<()> {
    let wanted = program.target();
    match program.object().target() {
        Ok(built) if built.to_string() != wanted.to_string() => {
            Err(io::Error::other(LiftError::OtherTarget { built, wanted }))
        }
        _ => Ok(()),
    }
}

fn first_error(assembly: &Assembly) -> String {
    let first = assembly.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error);
    format!("its source does not assemble\n{}", first.map_or(String::new(), |first| first.render(false)).trim_end())
}

/// As [`portable`], in the way of [`write_exact`].
pub fn write_portable(program: &Program, draft: &mut Draft) -> io::Result<Vec<String>> {
    refuse_other_target(program)?;
    let (plan, file, processor) = (Plan::new(program, true), program.object(), program.target().processor());
    let mut warnings = write(&plan, Manner::Portable(Codec::llvm(program.target())), draft)?;
    if !processor.has(Feature::Llvm22) {
        warnings.push(format!("llvm-mc 22 does not know {processor}"));
    }
    if let Some(version @ ..4) = file.version() {
        warnings.push(format!("llvm-mc 22 cannot write code object version {version}, so the source states 4"));
    }
    let debug =
        file.sections().iter().filter(|section| section.name.starts_with(b".debug") || section.name == b".eh_frame");
    let debug: Vec<_> = debug.map(|section| Escaped(section.name).to_string()).collect();
    if !debug.is_empty() {
        warnings.push(format!("portable source leaves out {}", debug.join(", ")));
    }
    Ok(warnings)
}

/// The flags with which llvm-mc reads portable source.
fn llvm_flags(program: &Program) -> String {
    let (target, processor) = (program.target(), program.target().processor());
    let mode = |name: &str, setting| match setting {
        Setting::On => Some(format!("+{name}")),
        Setting::Off => Some(format!("-{name}")),
        _ => None,
    };
    let attributes = [
        mode("sramecc", target.sramecc()),
        mode("xnack", target.xnack()),
        (processor.has(Feature::Wave32) && target.wave() == Wave::W64).then(|| "+wavefrontsize64".to_owned()),
    ];
    let attributes: String = attributes.into_iter().flatten().map(|attribute| format!(" -mattr={attribute}")).collect();
    let triple = source::target_id(program);
    format!("-triple={} -mcpu={processor}{attributes}", triple.split("--").next().unwrap_or_default())
}

/// Gives the warnings.
fn write(plan: &Plan, manner: Manner, draft: &mut Draft) -> io::Result<Vec<String>> {
    let (program, frame) = (plan.program, &Frame::default());
    let mut sink = frame;
    let out = &mut Output::new(&mut sink);
    if manner.is_portable() {
        writeln!(out, "// llvm-mc {} -filetype=obj", llvm_flags(program))?;
    }
    writeln!(out, ".amdgcn_target \"{}\"", source::target_id(program))?;
    if let Some(version) = source::writable_version(program.object()) {
        writeln!(out, ".amdhsa_code_object_version {version}")?;
    }
    if !manner.is_portable() {
        source::put_filler(out, program.codec())?;
    }
    let mut writer = Writer::new(plan, out, manner);
    let pins =
        plan.pins.iter().map(|pin| format!("{}; that address cannot be recovered, so code must keep its place", pin.1));
    writer.warnings.extend(pins);
    if !plan.ties.is_empty() {
        let cause = "the file holds offsets into its code that cannot follow it";
        writer.warnings.push(format!("{cause}, so the code before each .gfxasm_keep must keep its size"));
    }
    let bodies = writer.frame(frame)?;
    let warnings = writer.warnings;
    out.flush()?;
    bodies::fill(plan, manner, frame, &bodies, warnings, &mut Output::new(draft))
}
