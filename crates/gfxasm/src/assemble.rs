//! One source to bytes, in one call.

use gfxasm_asm::{Assembly, Diagnostic, Options, Severity, Source};
use gfxasm_isa::{Codec, Expressions, IntegersOnly, ParseError, Target, Value};

use crate::Error;
use crate::batch::Batch;

/// What [`build`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// The bytes of the code sections alone.
    Code,
    /// A relocatable object.
    Object,
    /// A code object that the runtime can load.
    Hsaco,
}

/// What source gave.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Built {
    /// The code or the file.
    pub bytes: Vec<u8>,
    /// In the order in which they were found.
    pub warnings: Vec<Diagnostic>,
    /// What `.print` printed.
    pub printed: Vec<u8>,
}

/// The machine code of some source.
///
/// ```
/// let target = "gfx1170".parse()?;
/// assert_eq!(gfxasm::assemble("s_endpgm", target)?.bytes, [0x00, 0x00, 0xb0, 0xbf]);
///
/// let Err(gfxasm::Error::Source(errors)) = gfxasm::assemble("s_nop 0\nv_mov_b32 v256, 0", target) else { panic!() };
/// assert_eq!(errors[0].place.as_ref().map(|place| (place.line, place.column)), Some((2, 11)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn assemble(source: &str, target: Target) -> Result<Built, Error> {
    // Setting up the source language takes many times as long as one instruction does.
    if let Ok(parsed) = Codec::strict(target).parse(source.trim_ascii().as_bytes(), &mut LoneIntegers)
        && parsed.warnings.is_empty()
        && !source.trim_ascii().contains(['\n', '\r'])
    {
        let bytes = parsed.instruction.words().iter().flat_map(|word| word.to_le_bytes()).collect();
        return Ok(Built { bytes, ..Built::default() });
    }
    let mut options = Options::strict(Some(target));
    options.wave = Some(target.wave()).filter(|&wave| wave != Target::new(target.processor()).wave());
    build(&Source::new("<source>", source.as_bytes().to_vec()), &options, Emit::Code)
}

/// Refuses an integer that an operator follows, since `1 -2` is one operand in source.
struct LoneIntegers;

impl Expressions for LoneIntegers {
    fn evaluate(&mut self, text: &[u8], start: usize, primary: bool) -> Result<(Value, usize), ParseError> {
        let (value, end) = IntegersOnly.evaluate(text, start, primary)?;
        match text[end..].trim_ascii_start().first() {
            None | Some(b',' | b')' | b']' | b':' | b'a'..=b'z') => Ok((value, end)),
            _ => Err(ParseError::new(start..end, "")),
        }
    }
}

/// Assembles one source and links it. Lifted source gives the file that it came from.
///
/// ```
/// use gfxasm::{Emit, Options, Source};
///
/// let mut options = Options::strict(Some("gfx942".parse()?));
/// options.definitions.push(("COUNT".into(), 3));
/// let source = Source::new("nops.s", &b".rept COUNT\ns_nop 0\n.endr"[..]);
/// assert_eq!(gfxasm::build(&source, &options, Emit::Code)?.bytes.len(), 12);
/// assert!(gfxasm::build(&source, &options, Emit::Hsaco)?.bytes.starts_with(b"\x7fELF"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn build(source: &Source, options: &Options, emit: Emit) -> Result<Built, Error> {
    let mut assembly = gfxasm_asm::assemble(source, options);
    let mut batch = Batch::new(Some(emit), 1);
    batch.prepare(&mut assembly);
    let (mut diagnostics, printed) = (take_warnings(&mut assembly)?, std::mem::take(&mut assembly.output));
    batch.add_source(source.name(), assembly);
    let (bytes, more) = batch.finish(&options.link_options());
    diagnostics.extend(more);
    match bytes.filter(|_| diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)) {
        Some(bytes) => Ok(Built { bytes, warnings: diagnostics, printed }),
        None => Err(Error::Source(diagnostics)),
    }
}

pub(crate) fn take_warnings(assembly: &mut Assembly) -> Result<Vec<Diagnostic>, Error> {
    match (assembly.target, assembly.failed(), std::mem::take(&mut assembly.diagnostics)) {
        (None, ..) => Err(Error::NoTarget),
        (_, true, diagnostics) => Err(Error::Source(diagnostics)),
        (_, false, warnings) => Ok(warnings),
    }
}

/// A listing of loose machine code, from which [`assemble`] gives the same bytes back.
///
/// ```
/// let target = "gfx942".parse()?;
/// let listing = gfxasm::disassemble(&[0x02, 0x07, 0x02, 0x02], target);
/// assert!(listing.trim_start().starts_with("v_add_f32_e32 v1, v2, v3"));
/// assert_eq!(gfxasm::assemble(&listing, target)?.bytes, [0x02, 0x07, 0x02, 0x02]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn disassemble(code: &[u8], target: Target) -> String {
    text_of(|out| gfxasm_analysis::listing::loose(code, Codec::strict(target), out))
}

pub(crate) fn text_of(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut text = Vec::new();
    write(&mut text).expect("memory takes everything");
    String::from_utf8_lossy(&text).into_owned()
}

/// Refuses `a; b` as a whole text, where the writer surely meant two instructions and the second is a comment.
pub fn refuse_commented_code(texts: &[impl AsRef<str>]) -> Result<(), Error> {
    let is_instruction =
        |text: &str| text.split_whitespace().next().is_some_and(|word| Codec::is_mnemonic(word.as_bytes()));
    let hides_one = |text: &str| !text.contains('\n') && text.split(';').skip(1).any(is_instruction);
    let cause = "`;` starts a comment, so the instruction after it would not run; give each on a line of its own";
    if texts.iter().any(|text| hides_one(text.as_ref())) { Err(Error::Usage(cause.into())) } else { Ok(()) }
}
