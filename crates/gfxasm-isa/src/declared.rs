//! The interface of the instruction core, declared ahead of its implementation.
#![allow(missing_docs, unused_variables, dead_code)]
use alloc::{string::String, vec::Vec};
use core::{fmt, ops::Range};

use crate::{Processor, Target};

/// What an unused VOP3 source holds on gfx10 and later: 0 (LLVM 22) or 0x80 (LLVM 23).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filler {
    Zero,
    Inline,
}

/// How instructions are spelt, and what is refused or dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect(u8);
impl Dialect {
    /// Ours: strict and lossless.
    pub fn strict(processor: Processor) -> Dialect {
        todo!()
    }
    /// LLVM 22's, or 23's for the processors that only 23 knows, with LLVM's default for 16-bit halves.
    pub fn llvm(processor: Processor) -> Dialect {
        todo!()
    }
    /// `real-true16` on or off. The strict dialect always has halves.
    pub fn with_halves(self, halves: bool) -> Dialect {
        todo!()
    }
    pub fn with_filler(self, filler: Filler) -> Dialect {
        todo!()
    }
    pub fn filler(self) -> Filler {
        todo!()
    }
    pub fn is_strict(self) -> bool {
        todo!()
    }
    /// Turns the strict error with this name into a warning. `None` if no instruction rule has the name.
    pub fn allow(self, rule: &str) -> Option<Dialect> {
        todo!()
    }
}

/// A target with a dialect: the entry to all four directions. Cheap to build and copy.
#[derive(Clone, Copy, Debug)]
pub struct Codec(u8);
impl Codec {
    pub fn new(target: Target, dialect: Dialect) -> Codec {
        todo!()
    }
    pub fn strict(target: Target) -> Codec {
        todo!()
    }
    pub fn llvm(target: Target) -> Codec {
        todo!()
    }
    /// Applies a comma-separated `-mattr` list, in any letter case. Also gives the entries that were not recognised.
    /// Names that do not affect instructions (`cumode`, `tgsplit`) are recognised and ignored.
    pub fn with_llvm_attributes<'a>(self, list: &'a str) -> (Codec, Vec<&'a str>) {
        todo!()
    }
    /// The names that `with_llvm_attributes` recognises.
    pub fn llvm_attribute_names() -> impl Iterator<Item = &'static str> {
        core::iter::empty()
    }
    pub fn target(&self) -> Target {
        todo!()
    }
    pub fn dialect(&self) -> Dialect {
        todo!()
    }

    /// The instruction at the start of `bytes`. In an LLVM dialect, what LLVM would refuse is `Unknown { size: 4 }`.
    pub fn decode(&self, bytes: &[u8]) -> Result<Instruction, DecodeError> {
        todo!()
    }
    /// Appends the text, with no tab or newline. Strict text always parses back to the same bytes: where LLVM's
    /// syntax cannot say it, it has markers (`raw(clmp=1)`, `illegal(constant-bus)`, `code(0xd1)`).
    pub fn print(&self, instruction: &Instruction, out: &mut Vec<u8>) -> Spelling {
        todo!()
    }
    /// As `print`, with `symbol` in place of the branch offset, or else of the literal.
    pub fn print_with_symbol(&self, instruction: &Instruction, symbol: &[u8], out: &mut Vec<u8>) -> Spelling {
        todo!()
    }
    /// The bytes that the instruction's unmarked text means: unused bits take this dialect's defaults.
    /// `llvm-mc -disassemble -show-encoding` lists these.
    pub fn canonical(&self, instruction: &Instruction) -> Instruction {
        todo!()
    }
    /// One statement, from its mnemonic to its end, without label, comment or newline. Offsets in errors count from
    /// the start of `text`.
    pub fn parse(&self, text: &[u8], expressions: &mut dyn Expressions) -> Result<Parsed, ParseError> {
        todo!()
    }
    /// The line that `llvm-mc -show-encoding` lists for parsed text. `symbol` is the text of the fixup's expression.
    pub fn print_parsed(&self, parsed: &Parsed, symbol: &[u8], out: &mut Vec<u8>) {
        todo!()
    }
    /// Whether any processor has this mnemonic, in any letter case, with or without an encoding suffix.
    pub fn is_mnemonic(name: &[u8]) -> bool {
        todo!()
    }
    /// Whether this word would be read as a register, so that a symbol of the name cannot be an operand.
    pub fn is_register_name(name: &[u8]) -> bool {
        todo!()
    }
    /// Calls `visit` for each general register range that the operands name.
    pub fn registers(&self, instruction: &Instruction, visit: &mut dyn FnMut(RegisterRange)) {
        todo!()
    }
    /// Each field of the instruction, from bit 0 up. Every bit is in exactly one.
    pub fn fields(&self, instruction: &Instruction) -> Vec<FieldValue> {
        todo!()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Plain,
    Marked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecodeError {
    /// The input ends inside an instruction of at least `needed` bytes.
    Truncated { needed: usize },
    /// No format and opcode explain these `size` bytes.
    Unknown { size: usize },
}
impl core::error::Error for DecodeError {}

/// Raw words and a form number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction([u32; 5]);
impl Instruction {
    pub fn words(&self) -> &[u32] {
        todo!()
    }
    /// In bytes, with literals and extension words.
    pub fn size(&self) -> usize {
        todo!()
    }
    /// As LLVM prints it, without an encoding suffix. For VOPD, that of the first half.
    pub fn mnemonic(&self) -> &'static str {
        todo!()
    }
    /// As in AMD's manuals: `VOP3`, `SMEM`, `VOP2_DPP16`.
    pub fn format_name(&self) -> &'static str {
        todo!()
    }
    /// For instructions with a 16-bit branch offset (`s_call_b64` too): bytes from this one's start to the target.
    pub fn branch_distance(&self) -> Option<i64> {
        todo!()
    }
    /// The literal that follows the instruction, if it has one.
    pub fn literal(&self) -> Option<Literal> {
        todo!()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Literal {
    /** Bytes from the instruction's start. */
    pub offset: u8,
    /** 4 or 8. */
    pub size: u8,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegisterFile {
    Scalar,
    Vector,
    Accumulator,
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterRange {
    pub file: RegisterFile,
    pub first: u16,
    pub count: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldValue {
    /// AMD's name, `literal`, or `reserved` for bits that the format does not name.
    pub name: &'static str,
    pub low_bit: u8,
    pub width: u8,
    pub value: u32,
    /// The bits of `value` that this instruction does not use.
    pub unused: u32,
}

/// The source language's expressions. The instruction parser reads floats and lone integers itself.
pub trait Expressions {
    /// Reads the longest expression at `text[start..]` and gives its value and where it ends, before any blanks.
    /// With `primary`, only a primary expression with its unary operators is read, as between the bars of `|x|`.
    /// The parser may ask for the same place again, when it tries another encoding.
    fn evaluate(&mut self, text: &[u8], start: usize, primary: bool) -> Result<(Value, usize), ParseError>;
}
/// Expressions that are integers with an optional sign, and nothing else.
pub struct IntegersOnly;
impl Expressions for IntegersOnly {
    fn evaluate(&mut self, text: &[u8], start: usize, primary: bool) -> Result<(Value, usize), ParseError> {
        todo!()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Absolute(i64),
    /// Not known yet. The number is the caller's handle, and comes back in a [`Fixup`].
    Symbolic(u32),
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parsed {
    /// The bits of a fixup are zero.
    pub instruction: Instruction,
    pub fixup: Option<Fixup>,
    /// Values that LLVM truncates silently, and strict errors that were allowed.
    pub warnings: Vec<ParseError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fixup {
    pub kind: FixupKind,
    /** Bytes from the instruction's start. */
    pub offset: u8,
    pub expression: u32,
    /** Where the expression starts in the text. */
    pub at: usize,
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FixupKind {
    /** A signed 16-bit count of words from the next instruction. */
    Branch,
    Literal32,
    Literal64,
}

/// One pointer wide. `Display` gives the message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(alloc::boxed::Box<u8>);
impl ParseError {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> ParseError {
        todo!()
    }
    pub fn span(&self) -> Range<usize> {
        todo!()
    }
    pub fn message(&self) -> &str {
        todo!()
    }
    pub fn hint(&self) -> Option<&str> {
        todo!()
    }
    /// The name of the broken rule, for `--allow` and `illegal(...)`.
    pub fn rule(&self) -> Option<&'static str> {
        todo!()
    }
}
impl core::error::Error for ParseError {}

macro_rules! display { ($($t:ty),*) => { $(impl fmt::Display for $t { fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { todo!() } })* } }
display!(DecodeError, ParseError);
