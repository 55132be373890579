//! The machine-code toolkit for AMD GPUs, with no LLVM inside.
//!
//! | To | Use |
//! |---|---|
//! | Decode, and read operands and registers | [`Codec::instructions`], [`Codec::operands`], [`Codec::accesses`] |
//! | Read what an instruction means, and change one part | [`Codec::view`] |
//! | Build an instruction from values | [`Builder`] |
//! | Assemble and disassemble | [`assemble()`], [`build`], [`disassemble`] |
//! | Give source the waits and nops that it lacks | [`fix()`] |
//! | Test an encoder | [`compare()`] |
//! | Open a code object or a container, and check it | [`File`] |
//! | Measure, draw, compare and lift code objects | [`Object::size`], [`graph()`], [`diff()`], [`Object::lift`] |
//! | Run a kernel, or a few instructions | [`exec::Launch`], [`exec::HostLaunch`], [`exec::Evaluation`] |
//! | Prove bytes against LLVM | [`verify::verify`] |
//!
//! ```
//! use gfxasm::{Builder, Codec, Operand, Target};
//!
//! let target = Target::parse("gfx942")?;
//! let codec = Codec::strict(target);
//! let code = gfxasm::assemble("v_mov_b32 v1, 7\nv_add_f32 v2, v1, v1", target)?.bytes;
//! for (_, decoded) in codec.instructions(&code) {
//!     let instruction = decoded?;
//!     let mut operands = codec.operands(&instruction);
//!     operands[0] = Operand::vgprs(9, 1);
//!     let changed = Builder::new(instruction.mnemonic()).operands(operands).build(&codec)?;
//!     assert_eq!(changed.words()[0] >> 17 & 0xff, 9);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The list from [`Codec::operands`] has an instruction's modifiers after its operands, so `changed` keeps them.
//!
//! The default feature `cli` holds the command line.

mod assemble;
mod batch;
mod compare;
mod decode;
mod diff;
mod error;
mod file;
mod fix;
mod graph;
mod kernel;

/// What the questions about an [`Object`] take and give.
pub mod analysis {
    pub use gfxasm_code::{Content, Line, Program, Region, Step};

    /// What `gfxasm check` finds.
    pub mod check {
        pub use gfxasm_analysis::check::{Report, Unchecked, names};
        pub use gfxasm_code::finding::{Finding, Fix, Other, Severity, Source};
        pub use gfxasm_code::triage::{Triage, Waived};
    }

    /// What [`diff`](crate::diff()) takes and gives.
    pub mod diff {
        pub use crate::diff::passes;
        pub use gfxasm_analysis::diff::{
            Change, Differences, Fact, Function, Hunk, Judgement, Loop, LoopPair, Measure, Rename, Row, Shift,
        };
    }

    /// What [`fix`](crate::fix()) gives.
    pub mod fix {
        pub use gfxasm_analysis::fix::{Fixed, Insertion, Refusal};
    }

    /// What [`graph`](crate::graph()) takes.
    pub mod graph {
        pub use gfxasm_analysis::graph::Format;
    }

    /// What [`Object::lift`](crate::Object::lift) gives.
    pub mod lift {
        pub use gfxasm_analysis::lift::{LiftError, Lifted};
    }

    /// A typed operand as `gfxasm disasm --json --operands` shows it.
    pub mod operands {
        pub use gfxasm_analysis::listing::{operand_value, parts, place_name};
    }

    /// What [`Object::size`](crate::Object::size) gives.
    pub mod size {
        pub use gfxasm_analysis::size::{Function, Prefetch};
    }

    /// What `gfxasm info` shows.
    pub mod info {
        pub use gfxasm_analysis::info::{Argument, Kernel, NextStep, Object, Occupancy, Reduction, Registers, Used};
    }
}

/// Several sources as one code object. Give each to [`asm::assemble`], and the results to a [`asm::Linker`].
pub mod asm {
    pub use gfxasm_asm::{
        Assembly, Diagnostic, Linker, Listing, Options, Place, Severity, Source, SourceInstruction, System, Triple,
        assemble,
    };
}

/// Runs machine code on the CPU. Start at [`exec::Launch`] for a kernel, or [`exec::Evaluation`] for a few instructions.
pub mod exec {
    pub use crate::assemble::refuse_commented_code;
    pub use crate::kernel::find_kernel;
    pub use gfxasm_code::Lines;
    pub use gfxasm_exec::{
        Allocation, Argument, ArgumentReport, Buffer, BufferDifference, Choice, Comparison, Counts, Data, Difference,
        Evaluated, Evaluation, Expect, Fill, Finding, Grid, HostArgument, HostLaunch, InstructionCounts, Launch,
        LaunchError, LineCounts, LoadError, LoopCounts, NoMemory, Number, Placement, Printer, Profile, Progress,
        RegisterValue, Report, Rival, Rule, RunDifferences, SettingError, Settings, Snapshot, Store, Stream, Tolerance,
        Trace, Update, Whereabouts,
    };
}

/// Targets and single instructions. The crate `gfxasm-isa` has these alone, without `std`.
pub mod isa {
    pub use gfxasm_isa::{
        Access, Action, Atomic, Builder, Cache, Codec, Condition, Control, Counter, Cube, DecodeError, Dialect,
        ErrorKind, ExportTarget, Expressions, Extension, Family, Feature, FieldValue, Filler, Fixup, FixupKind, Half,
        HardwareBits, ImageOptions, Instruction, IntegersOnly, Literal, Logic, MatrixShape, Message, Modifier,
        ModifierSynopsis, Operand, OperandSynopsis, OperandValue, Operation, ParseError, Parsed, Pick, Pipe, Place,
        Processor, Reading, RegisterFile, RegisterRange, Role, Rule, Setting, Shuffle, Space, Special, Spelling,
        Synopsis, Target, TargetError, Test, Type, TypedOperand, Unit, UnusedBits, Value, View, Wait, Wave, WaveSync,
    };
}

/// Code objects as files.
pub mod object {
    pub use gfxasm_object::{ReadError, ReadErrorKind};

    /// How input files are read.
    pub mod file {
        pub use gfxasm_support::file::{end_if_changed, map_large_files};
    }

    /// What a [`Linker`](crate::asm::Linker) is told.
    pub mod link {
        pub use gfxasm_object::link::{BuildId, LinkOptions, Undefined};
    }

    /// What [`Object::metadata`](crate::Object::metadata) gives.
    pub mod metadata {
        pub use gfxasm_object::metadata::Value;
    }

    /// The relocatable object in an [`Assembly`](crate::asm::Assembly).
    pub mod write {
        pub use gfxasm_object::write::{Group, Home, Object, Relocation, Section, Symbol};
    }
}

/// The comparison of an artifact's bytes with LLVM's. Start at [`verify::verify`].
pub mod verify {
    pub use gfxasm_support::Pattern;
    pub use gfxasm_verify::{
        Error, FolderInUse, Identity, Limits, Offer, OracleKind, Outcome, Part, Replay, Report, Request, Search,
        Selection, Verdict, replay_within, report, verify,
    };
}

pub use asm::{Diagnostic, Options, Source};
pub use assemble::{Built, Emit, assemble, build, disassemble};
pub use compare::{Mismatch, compare};
pub use decode::decode;
pub use diff::diff;
pub use error::Error;
pub use file::{File, Object};
pub use fix::{fix, fix_allowing};
pub use graph::graph;
pub use isa::{Builder, Codec, Instruction, Operand, OperandValue, Target, Wave};

#[cfg(feature = "cli")]
pub mod cli;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/libraries.md")]
struct Manual;
