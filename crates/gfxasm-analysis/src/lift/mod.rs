//! From a code object to source that rebuilds it and can be edited.

mod bodies;
mod code;
mod links;
mod plan;
mod remarks;
mod sections;
mod writer;

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use gfxasm_asm::{Assembly, LAYOUT_VERSION, Options, Severity, Source, assemble};
use gfxasm_code::Program;
use gfxasm_isa::{Codec, Feature, Setting, Target, Wave};
use gfxasm_object::CodeObject;
use gfxasm_object::layout::Layout;
use gfxasm_object::link::{LinkOptions, link};
use gfxasm_object::write::Object;
use gfxasm_support::Escaped;
use gfxasm_support::text::Output;

use crate::source;
use bodies::Frame;
use plan::Plan;
use writer::Writer;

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

fn error(cause: impl fmt::Display) -> LiftError {
    LiftError::NotRebuilt(cause.to_string())
}

/// Source from which the strict assembler rebuilds the identical file. That has been checked when this returns.
pub fn exact(program: &Program) -> Result<Lifted, LiftError> {
    refuse_other_target(program)?;
    let (plan, file) = (Plan::new(program, false), program.object());
    let Lifted { source, warnings } = write(&plan, None).map_err(error)?;
    let source = Arc::new(source);
    let assembly = assemble(&Source::new("lifted source", Shared(source.clone())), &Options::strict(None));
    let Some(object) = &assembly.object else { return Err(error(first_error(&assembly))) };
    let is_pinned = !plan.pins.is_empty();
    let mut block = String::new();
    if is_pinned || !links_identically(object, file) {
        let names: Vec<_> = (0..plan.labels.names.symbols.len()).map(|index| plan.labels.names.name(index)).collect();
        let text = Layout::describe(file, object, &names, is_pinned).map_err(error)?.to_string();
        let reread = Layout::parse(&text).map_err(|fault| error(fault.message))?;
        if reread.write(object).map_err(error)?.bytes != file.bytes() {
            return Err(error("its layout is not one that can be stated"));
        }
        block = format!(
            "\n// How the producer arranged the file. Without this block, asm links the source in its own way.\n\
             .gfxasm_layout {LAYOUT_VERSION}\n{text}.end_gfxasm_layout\n"
        );
    }
    drop(assembly);
    let mut source = Arc::unwrap_or_clone(source);
    source.extend(block.bytes());
    Ok(Lifted { source, warnings })
}

/// The same bytes mean something else on another processor, and the rebuilt file would still name the first.
fn refuse_other_target(program: &Program) -> Result<(), LiftError> {
    let wanted = program.target();
    match program.object().target() {
        Ok(built) if built.to_string() != wanted.to_string() => Err(LiftError::OtherTarget { built, wanted }),
        _ => Ok(()),
    }
}

/// Lets the assembler read the text without a copy.
struct Shared(Arc<Vec<u8>>);

impl std::ops::Deref for Shared {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

fn first_error(assembly: &Assembly) -> String {
    let first = assembly.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error);
    format!("its source does not assemble\n{}", first.map_or(String::new(), |first| first.render(false)).trim_end())
}

/// Whether `asm` needs no layout to give the file.
fn links_identically(object: &Object, file: &CodeObject) -> bool {
    !file.is_relocatable()
        && link(std::slice::from_ref(object), &LinkOptions::strict()).0.is_some_and(|bytes| bytes == file.bytes())
}

/// Source from which llvm-mc 22 makes the same code, data and kernels. The layout and debug sections are lost.
pub fn portable(program: &Program) -> Result<Lifted, LiftError> {
    refuse_other_target(program)?;
    let (plan, file, processor) = (Plan::new(program, true), program.object(), program.target().processor());
    let mut lifted = write(&plan, Some(Codec::llvm(program.target()))).map_err(error)?;
    if !processor.has(Feature::Llvm22) {
        lifted.warnings.push(format!("llvm-mc 22 does not know {processor}"));
    }
    if let Some(version @ ..4) = file.version() {
        lifted.warnings.push(format!("llvm-mc 22 cannot write code object version {version}, so the source states 4"));
    }
    let debug =
        file.sections().iter().filter(|section| section.name.starts_with(b".debug") || section.name == b".eh_frame");
    let debug: Vec<_> = debug.map(|section| Escaped(section.name).to_string()).collect();
    if !debug.is_empty() {
        lifted.warnings.push(format!("portable source leaves out {}", debug.join(", ")));
    }
    Ok(lifted)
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

fn write(plan: &Plan, portable: Option<Codec>) -> io::Result<Lifted> {
    let (program, frame) = (plan.program, &Frame::default());
    let mut sink = frame;
    let out = &mut Output::new(&mut sink);
    if portable.is_some() {
        writeln!(out, "// llvm-mc {} -filetype=obj", llvm_flags(program))?;
    }
    writeln!(out, ".amdgcn_target \"{}\"", source::target_id(program))?;
    if let Some(version) = source::writable_version(program.object()) {
        writeln!(out, ".amdhsa_code_object_version {version}")?;
    }
    if portable.is_none() {
        source::put_filler(out, program.codec())?;
    }
    let mut writer = Writer::new(plan, out, portable);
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
    bodies::fill(plan, portable, frame, &bodies, warnings)
}
