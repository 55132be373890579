//! The legality layer: whether a processor may run an instruction, and if not, which named rule it breaks.
//!
//! The rules across operands are here, and read only the instruction's bits. Those about one operand alone are checked
//! where it is encoded.

mod dual;
mod memory;
mod vector;

use crate::operand::{Kind, Slot, flag, register::Register, source};
use crate::tables::{Layout, traits};
use crate::{Codec, Feature, Instruction};
use alloc::string::String;

/// The form that is being tried does not fit.
pub(crate) struct Stop;
pub(crate) type Step<T = ()> = Result<T, Stop>;

macro_rules! rules {
    ($($rule:ident $name:literal)*) => {
        /// A rule that an instruction can break. docs/syntax.md explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Rule { $(#[doc = concat!("`", $name, "`.")] $rule,)* }

        impl Rule {
            pub(crate) const ALL: &[Rule] = &[$(Rule::$rule,)*];

            /// The name that `--allow` and `illegal(...)` take.
            pub fn name(self) -> &'static str {
                match self { $(Rule::$rule => $name,)* }
            }
        }
    };
}

rules! {
    TruncatedValue "truncated-value"
    ReservedValue "reserved-value"
    OffsetRange "offset-range"
    OperandClass "operand-class"
    RegisterRange "register-range"
    RegisterAlignment "register-alignment"
    RegisterCount "register-count"
    RequiredModifier "required-modifier"
    NeedsGfx1150 "needs-gfx1150"
    WideDpp "wide-dpp"
    ConstantBus "constant-bus"
    Vop3Literal "vop3-literal"
    LdsDirect "lds-direct"
    SdwaAccumulator "sdwa-accumulator"
    PackedScalar "packed-scalar"
    MatrixOverlap "matrix-overlap"
    MatrixConstant "matrix-constant"
    DualWave "dual-wave"
    DualBanks "dual-banks"
    DualResults "dual-results"
    ImageMask "image-dmask"
    ImageDimension "image-dim"
    BufferAddress "buffer-address"
    WaitRegister "wait-register"
    RawOverride "raw-override"
}

impl Rule {
    pub(crate) fn from_name(name: &[u8]) -> Option<Rule> {
        Rule::ALL.iter().copied().find(|rule| rule.name().as_bytes() == name)
    }
}

/// A set of rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rules(u32);

impl Rules {
    pub const NONE: Rules = Rules(0);
    pub const ALL: Rules = Rules(u32::MAX);

    pub fn with(self, rule: Rule) -> Rules {
        Rules(self.0 | 1 << rule as u32)
    }

    pub fn contains(self, rule: Rule) -> bool {
        self.0 >> rule as u32 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Rule> {
        Rule::ALL.iter().copied().filter(move |&rule| self.contains(rule))
    }
}

pub(crate) struct Violation<'a> {
    pub rule: Rule,
    /// Counted over both halves of a dual instruction.
    pub operand: Option<usize>,
    /// States the rule.
    pub message: &'a dyn Fn() -> String,
}

/// An instruction under examination. Reporting a violation may end it.
struct Case<'a> {
    codec: &'a Codec,
    instruction: &'a Instruction,
    report: &'a mut dyn FnMut(Violation) -> Step,
}

impl<'a> Case<'a> {
    fn broken(&mut self, rule: Rule, operand: Option<usize>, message: impl Fn() -> String) -> Step {
        (self.report)(Violation { rule, operand, message: &message })
    }

    /// Each register or constant that is read: its position, its slot and its value.
    fn sources(&self) -> impl Iterator<Item = (usize, &'static Slot, Register)> + use<'a> {
        let (codec, instruction) = (self.codec, self.instruction);
        let slots = instruction.forms().flat_map(|form| form.layout().operands()).enumerate();
        let sources = slots.filter(|(_, slot)| slot.kind == Kind::Source && !slot.has(flag::WRITE));
        sources.map(move |(index, slot)| (index, slot, source::read(codec, instruction, slot)))
    }

    fn operand(&self, index: usize) -> Register {
        source::read(self.codec, self.instruction, &self.instruction.layout().operands()[index])
    }
}

/// Whether [`check`] can find anything in plain operands with no modifiers, so many of which are scalar sources.
#[inline(always)]
pub(crate) fn may_object(codec: &Codec, layout: &Layout, scalars: u8) -> bool {
    let is_bus_free = !layout.has(traits::READS_VCC | traits::READS_M0) & !codec.has(Feature::Gfx1250);
    layout.has(traits::MATRIX | traits::IMAGE | traits::NULL_ONLY)
        | layout.has(traits::VALU) & (scalars > u8::from(is_bus_free))
}

#[inline]
pub(crate) fn check(codec: &Codec, instruction: &Instruction, report: &mut dyn FnMut(Violation) -> Step) -> Step {
    let (layout, mut case) = (instruction.layout(), Case { codec, instruction, report });
    if layout.has(traits::VALU) {
        vector::check(&mut case)?;
    } else {
        memory::check(&mut case)?;
    }
    if layout.has(traits::DUAL_X) { dual::check(&mut case) } else { Ok(()) }
}
