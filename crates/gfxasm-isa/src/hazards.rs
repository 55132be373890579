//! The dependencies that the hardware does not interlock, compiled from `tables/hazards.tbl`.

pub use crate::model::Property;
use crate::{Counter, Feature, Instruction, RegisterFile, Setting, Target, Wave};
use alloc::vec::Vec;

/// The parts that a register can play in an instruction, as bits. One use has several.
pub mod role {
    /// It is read.
    pub const READ: u16 = 1 << 0;
    /// It is written.
    pub const WRITE: u16 = 1 << 1;
    /// Either of those.
    pub const ANY: u16 = READ | WRITE;
    /// Read, and named in the text.
    pub const OPERAND: u16 = 1 << 2;
    /// Written, and named in the text.
    pub const RESULT: u16 = 1 << 3;
    /// What a product is added to.
    pub const SUM: u16 = 1 << 4;
    /// Any other operand that is read.
    pub const FACTOR: u16 = 1 << 5;
    /// What a memory instruction stores.
    pub const DATA: u16 = 1 << 6;
    /// A carry, or a choice for each lane.
    pub const MASK: u16 = 1 << 7;
    /// An operand that is no mask.
    pub const CONSTANT: u16 = 1 << 8;
    /// The first source.
    pub const SRC0: u16 = 1 << 9;
    /// The second source.
    pub const SRC1: u16 = 1 << 10;
    /// The positions of a sparse matrix's elements.
    pub const INDEX: u16 = 1 << 11;
}

/// All that a [`Class`] asks of an instruction: its form, and its properties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    form: u16,
    properties: u64,
}

const _: () = assert!(Property::ALL.len() <= u64::BITS as usize);

impl Kind {
    /// With no property yet. Some depend on the code around the instruction, so the caller finds them.
    #[inline]
    pub fn new(instruction: &Instruction) -> Kind {
        Kind { form: instruction.form, properties: 0 }
    }

    /// The number of its form, which is small enough to index a table.
    #[inline]
    pub fn form(self) -> usize {
        self.form.into()
    }

    /// Adds the property if it holds.
    #[inline]
    pub fn set(&mut self, property: Property, holds: bool) {
        self.properties |= u64::from(holds) << property as u8;
    }

    /// Whether it has the property.
    pub fn has(self, property: Property) -> bool {
        self.properties >> property as u8 & 1 != 0
    }
}

/// A condition on an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(u8);

impl Class {
    /// Whether instructions of this kind are in it.
    pub fn holds(self, kind: Kind) -> bool {
        compiled::holds(self.0, kind)
    }
}

/// One side of a hazard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    /// The instructions.
    pub class: Class,
    /// Each [`role`] in which they can use the registers. With none, any instruction of the class counts.
    pub roles: u16,
}

/// What must hold between the two instructions beyond their classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// Nothing.
    Always,
    /// They use exactly the same registers.
    SameRange,
    /// Their registers overlap, but are not the same.
    OtherRange,
    /// They name the same hardware register.
    SameHwreg,
    /// They are different instructions.
    OtherOperation,
    /// They are one and the same instruction.
    SameInstruction,
    /// The second has a field that waits for vector instructions, and that lets the first stay unfinished.
    WaitsTooLittle,
    /// The second also reads a register that was written just after the `via` instruction, and not long ago.
    SplitSources,
}

/// What counts towards a distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counts {
    /// Each instruction, and the cycles of `s_nop`.
    WaitStates,
    /// Vector instructions.
    Valu,
    /// Arithmetic instructions that write a scalar register.
    SgprWrites,
}

/// How far apart the two instructions must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// This many wait states.
    Fixed(u8),
    /// The first instruction's passes, and this many more.
    Passes(i8),
    /// Only an instruction of `ends` helps.
    Any,
}

/// Who asks for the distance, from the least certain up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// Users who saw wrong results on a GPU, though neither AMD's guide nor LLVM asks for it.
    Reports,
    /// AMD's guide, though LLVM inserts nothing.
    Guide,
    /// LLVM, though the guide's table asks for nothing.
    Llvm,
    /// No source says otherwise.
    Undisputed,
}

/// What to insert before the second instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fix {
    /// `s_nop`, for the wait states that are missing.
    Nops,
    /// A `v_nop` for each vector instruction that is missing.
    VectorNops,
    /// A vector move that changes nothing.
    VectorMove,
    /// A scalar move that changes nothing.
    ScalarMove,
    /// A copy of VCC to itself.
    VccMove,
    /// A wait until these counters are 0.
    Wait(&'static [Counter]),
    /// Nothing that is inserted helps: the result needs registers of its own.
    OtherRegisters,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hazard {
    /// What findings call it.
    pub name: &'static str,
    /// The instruction that starts it.
    pub first: Side,
    /// The instruction that must not come too soon.
    pub second: Side,
    /// A bit for each [`RegisterFile`] that it is about.
    pub files: u16,
    /// How far apart the two must be.
    pub distance: Distance,
    /// What else must hold between them.
    pub relation: Relation,
    /// What counts towards the distance.
    pub counts: Counts,
    /// It is a hazard only once one of these stands between the two.
    pub via: Option<Class>,
    /// These end it by writing all its registers again.
    pub rewrite_ends: Option<Class>,
    /// One of these ends it.
    pub ends: Option<Class>,
    /// Two of these end it.
    pub ends_twice: Option<Class>,
    /// These end it by using any register that `after` has touched.
    pub use_ends: Option<Side>,
    /// It is not followed for more instructions than this.
    pub within: Option<u8>,
    /// An instruction that must have come before the first.
    pub after: Option<Side>,
    /// What undoes that.
    pub after_ends: Option<Class>,
    /// What mends it.
    pub fix: Fix,
    /// Who asks for it.
    pub source: Source,
}

impl Hazard {
    /// The rows that apply to a target.
    pub fn on(target: Target) -> Vec<Hazard> {
        let mut all = Vec::new();
        compiled::add_rows(target, &mut all);
        all
    }

    /// What is known to have no row on a target, in words.
    pub fn gaps_on(target: Target) -> Vec<&'static str> {
        let mut all = Vec::new();
        compiled::add_gaps(target, &mut all);
        all
    }

    /// A row with no name and no options.
    fn plain(first: Side, second: Side, files: u16, distance: Distance) -> Hazard {
        Hazard {
            name: "",
            first,
            second,
            files,
            distance,
            relation: Relation::Always,
            counts: Counts::WaitStates,
            via: None,
            rewrite_ends: None,
            ends: None,
            ends_twice: None,
            use_ends: None,
            within: None,
            after: None,
            after_ends: None,
            fix: Fix::Nops,
            source: Source::Undisputed,
        }
    }
}

fn file_bits(files: &[RegisterFile]) -> u16 {
    files.iter().map(|&file| 1 << file as u8).sum()
}

fn replays(target: Target) -> bool {
    target.processor().has(Feature::Xnack) && target.xnack() != Setting::Off
}

fn in_wave64(target: Target) -> bool {
    target.wave() == Wave::W64
}

// The generator puts each term in parentheses, and simplifies nothing.
#[allow(unused_parens, clippy::nonminimal_bool, clippy::double_parens, clippy::overly_complex_bool_expr)]
mod compiled {
    use super::*;
    use crate::tables::Form;
    use crate::{Operation, model};

    include!(concat!(env!("OUT_DIR"), "/hazards.rs"));
}
