//! AMD GPU targets, and one instruction in five directions: decode, print, parse, encode, and say what it means.
//!
//! ```
//! use gfxasm_isa::{Codec, IntegersOnly, Target};
//!
//! let codec = Codec::strict(Target::parse("gfx1170")?);
//! let instruction = codec.parse(b"v_cvt_pk_f32_fp8 v[6:7], v4.l", &mut IntegersOnly)?.instruction;
//! assert_eq!(instruction.words(), [0x7E0CDD04]);
//!
//! let mut text = Vec::new();
//! codec.print(&codec.decode(&[0x04, 0xdd, 0x0c, 0x7e])?, &mut text);
//! assert_eq!(text, b"v_cvt_pk_f32_fp8_e32 v[6:7], v4.l");
//! # Ok::<(), Box<dyn core::error::Error>>(())
//! ```
#![no_std]
#![recursion_limit = "256"]
extern crate alloc;

mod dialect;
mod encoding;
pub mod hazards;
mod legality;
mod model;
mod operand;
mod syntax;
mod tables;
mod target;
mod values;

pub use dialect::{Codec, Dialect, Filler};
pub use encoding::{DecodeError, FieldValue, Instruction, Literal};
pub use legality::Rule;
pub use model::{
    Access, Action, Atomic, Cache, Condition, Control, Counter, Cube, ExportTarget, Extension, Family, Half,
    HardwareBits, ImageOptions, LdsAccess, Logic, MatrixShape, Message, Modifier, Operation, Pick, Pipe, Place, Queue,
    Queues, RegisterFile, RegisterRange, Role, Shuffle, Space, Special, Test, Type, TypedOperand, Unit, View, Wait,
    WaveSync,
};
pub use operand::value::{Operand, OperandValue, UnusedBits};
pub use syntax::{
    ErrorKind, Expressions, Fixup, FixupKind, IntegersOnly, ModifierSynopsis, OperandSynopsis, ParseError, Parsed,
    Plain, PlainLine, PlainPrinter, PlainSize, Planned, Reading, Spelling, Synopsis, Value, hex_digits, hex_word,
    long_hex_digits,
};
pub use tables::first_of;
pub use target::{Feature, Processor, Setting, Target, TargetError, Wave};
pub use values::Builder;
