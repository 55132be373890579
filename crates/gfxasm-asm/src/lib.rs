//! The assembly language of AMD GPUs, as llvm-mc reads it: expressions, macros, directives and layout.
//!
//! [`assemble`] turns one [`Source`] into a relocatable object, and a [`Linker`] joins those into a code object.

mod assembler;
mod dependencies;
mod diagnostic;
mod directives;
mod dwarf;
mod expressions;
mod options;
mod output;
mod read;

use gfxasm_isa::Target;
use gfxasm_object::write::Object;

pub use dependencies::Dependencies;
pub use diagnostic::{Diagnostic, Place, Severity};
pub use directives::LAYOUT_VERSION;
pub use options::{Listing, Options, System, Triple, parse_definition};
pub use output::linking::Linker;
pub use output::listing::list_instruction;
pub use read::source::Source;

/// What one source gave.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Assembly {
    /// The object. There is none after an error, or when a listing was asked for.
    pub object: Option<Object>,
    /// The target, unless neither the options nor the source named one.
    pub target: Option<Target>,
    /// Errors and warnings, in the order in which they were found.
    pub diagnostics: Vec<Diagnostic>,
    /// Each instruction, if [`Options::record_instructions`] is set.
    pub instructions: Vec<SourceInstruction>,
    /// Each `.amdhsa_kernel` block, under the same condition.
    #[doc(hidden)]
    pub descriptors: Vec<SourceDescriptor>,
    /// Each label that stays out of the object, with its section and offset, under the same condition.
    #[doc(hidden)]
    pub labels: Vec<(Vec<u8>, usize, u64)>,
    /// The text that [`Options::listing`] asks for, and what `.print` printed.
    pub output: Vec<u8>,
    /// The files that `.include` and `.incbin` read, in order.
    pub included: Vec<std::path::PathBuf>,
    /// The object without its refused instructions, if those were the only errors.
    partial: Option<Object>,
    origins: output::finish::Origins,
    layout: Option<(gfxasm_object::layout::Layout, Place)>,
}

/// One instruction statement, and where its bytes are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceInstruction {
    /// An index in the object's sections.
    pub section: usize,
    /// Bytes from the section's start.
    pub offset: u64,
    /// In bytes.
    pub size: usize,
    /// The file that holds it, or the outermost macro call that produced it.
    pub file: std::sync::Arc<str>,
    /// The line there, counted from 1.
    pub line: usize,
    /// The findings that its `; gfxasm: allow` comments name, with spaces between them.
    pub allowed: Option<std::sync::Arc<str>>,
    /// The text after macro expansion, without label or comment.
    pub text: String,
    /// Whether the text names a symbol, so that it cannot be assembled alone.
    pub uses_symbols: bool,
    /// The target with the wave size that held at this line.
    pub target: Target,
    /// Its own statement, and then each call, repetition and `.include` that led to it, if the options ask for them.
    #[doc(hidden)]
    pub spots: Vec<Spot>,
}

/// Where a statement is written.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Spot {
    /// Its line in the source itself, counted from 0. `None` in an included file.
    pub line: Option<usize>,
    /// Whether [`Source::with_lines_added`] has added that line.
    pub is_added: bool,
    /// The labels and comments before it in its line, after macro expansion.
    pub before: Vec<u8>,
    /// Tells apart the times that its macro or file is read.
    pub expansion: u64,
}

/// One `.amdhsa_kernel` block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceDescriptor {
    /// Its symbol, which ends with `.kd`.
    pub symbol: Vec<u8>,
    /// The file that holds it, or the outermost macro call that produced it.
    pub file: std::sync::Arc<str>,
    /// Its first line there, counted from 1.
    pub line: usize,
    /// The findings that its `; gfxasm: allow` comments name, with spaces between them.
    pub allowed: Option<std::sync::Arc<str>>,
}

impl Assembly {
    /// Whether any diagnostic is an error.
    pub fn failed(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

/// Assembles one source.
///
/// ```no_run
/// use gfxasm_asm::{Options, Source, assemble};
///
/// let source = Source::new("end.s", b"s_endpgm".to_vec());
/// let assembly = assemble(&source, &Options::strict(Some("gfx942".parse()?)));
/// assert_eq!(assembly.object.unwrap().sections[0].data, [0x00, 0x00, 0x81, 0xbf]);
/// # Ok::<(), gfxasm_isa::TargetError>(())
/// ```
pub fn assemble(source: &Source, options: &Options) -> Assembly {
    let mut assembly = in_one_pass_or_two(source, options);
    let has_target = assembly.target.is_some();
    if let Some(error) =
        options.is_strict().then(|| read::dialects::explain(source, &assembly.diagnostics, has_target)).flatten()
    {
        (assembly.diagnostics, assembly.partial) = (vec![error], None);
    }
    assembly
}

fn in_one_pass_or_two(source: &Source, options: &Options) -> Assembly {
    let mut first = assembler::Assembler::new(options, assembler::target::Waves::default());
    first.read(source);
    // A descriptor states its kernel's wave size only after the code, so a surprise there takes a second pass.
    let Some(waves) = first.waves_to_retry_with() else { return first.finish() };
    let mut second = assembler::Assembler::new(options, waves);
    second.read(source);
    second.finish()
}

/// As [`assemble`] in LLVM's manner, but the text of [`Options::listing`] goes to `out` as it is made.
pub fn list(source: &Source, options: &Options, out: &mut dyn std::io::Write) -> std::io::Result<Assembly> {
    let mut written = Ok(());
    let mut outlet = |text: &[u8]| {
        written = out.write_all(text);
        written.is_ok()
    };
    let mut assembler = assembler::Assembler::new(options, assembler::target::Waves::default());
    assembler.outlet = Some(&mut outlet);
    assembler.read(source);
    let mut assembly = assembler.finish();
    written?;
    out.write_all(&std::mem::take(&mut assembly.output))?;
    Ok(assembly)
}
