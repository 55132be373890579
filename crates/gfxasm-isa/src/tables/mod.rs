//! The static data that the generator makes from `tables/`. It holds no pointers, so nothing is relocated at start-up.

mod hash;
mod lookup;
mod mnemonic;
pub(crate) mod plan;
pub(crate) mod sixteen;
pub(crate) mod tokens;

use crate::encoding::{Bits, Words};
use crate::model::Typing;
use crate::operand::{Kind, Purpose, Slot, Stored, Width, flag};
use crate::{Codec, Control, Extension, Family, Modifier, Operation, Pipe, Role, Space, Unit, Wave, model};
use lookup::{Bucket, Candidate, Lookup, Opcode};
pub(crate) use lookup::{Length, Prefixes};
use mnemonic::Choice;
pub(crate) use mnemonic::{Choices, Mnemonic};
use plan::{Plan, Step};

/// Numbers of 16 bits, in so many bytes.
struct Halves<const BYTES: usize>([u8; BYTES]);

impl<const BYTES: usize> Halves<BYTES> {
    #[inline(always)]
    fn at(&self, index: usize) -> u16 {
        u16::from_le_bytes(self.0.as_chunks().0[index])
    }

    /// Where these are the factors of a perfect hash.
    #[inline(always)]
    fn slot_of(&self, hash: u64) -> usize {
        hash::slot(hash, self.at(hash::group(hash)))
    }
}

/// The first `length` bytes in pieces of eight, with zeros after them. There are 64 bytes at most.
#[doc(hidden)]
#[inline(always)]
pub fn first_of<const BYTES: usize, const PIECES: usize>(bytes: &[u8; BYTES], length: usize) -> [u64; PIECES] {
    static ONES_THEN_ZEROS: [[u8; 64]; 2] = [[!0; 64], [0; 64]];
    let mask = &ONES_THEN_ZEROS.as_flattened()[64 - length.min(64)..][..BYTES];
    let piece = |bytes: &[u8], index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
    core::array::from_fn(|index| piece(bytes, index) & piece(mask, index))
}

static STRINGS: &str = match str::from_utf8(&STRING_BYTES) {
    Ok(text) => text,
    Err(_) => panic!("the tables are text"),
};

/// A name in `STRINGS`: its start, and its length in the low byte.
#[derive(Clone, Copy)]
pub(crate) struct Text(u32);

impl Text {
    #[inline]
    pub fn len(self) -> usize {
        (self.0 & 0xff) as usize
    }

    pub fn as_str(self) -> &'static str {
        &STRINGS[(self.0 >> 8) as usize..][..self.len()]
    }

    /// The name and whatever follows it, which is at least 64 bytes.
    #[inline]
    pub fn padded(self) -> &'static [u8] {
        &STRING_BYTES[(self.0 >> 8) as usize..]
    }

    #[inline(always)]
    pub fn first_32(self) -> &'static [u8; 32] {
        let start = (self.0 >> 8) as usize;
        STRING_BYTES.get(start..start + 32).and_then(|bytes| bytes.as_array()).expect("every name has padding")
    }

    #[inline(always)]
    pub fn is(self, word: &[u8]) -> bool {
        let (name, ends) = (self.padded(), word.first_chunk::<8>().zip(word.last_chunk::<8>()));
        // Most mnemonics are compared in two or three steps, with no call.
        self.len() == word.len()
            && match ends {
                Some((first, last)) if word.len() <= 24 => {
                    let (middle, end) = ((word.len() - 8) / 2, word.len() - 8);
                    let has = |at: usize, chunk| name[at..].first_chunk() == chunk;
                    has(0, Some(first)) & has(middle, word[middle..].first_chunk()) & has(end, Some(last))
                }
                _ => name.starts_with(word),
            }
    }
}

pub(crate) struct Format {
    pub name: Text,
    pub family: Family,
    pub extension: Option<Extension>,
    pub words: u8,
    /// The field that counts further words.
    pub more: Bits,
    first_field: u16,
    fields: u8,
    known: [Bits; KNOWN_FIELDS],
}

impl Format {
    /// From the lowest bit up.
    pub fn fields(&self) -> &'static [(Text, Bits)] {
        &FIELDS[self.first_field.into()..][..self.fields.into()]
    }

    #[inline]
    pub fn field(&self, name: Known) -> Bits {
        self.known[name as usize]
    }
}

/// The suffix that asks for a form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    E32,
    E64,
    Sdwa,
    Dpp,
    E64Dpp,
}

impl Encoding {
    pub fn suffix(self) -> &'static str {
        match self {
            Encoding::E32 => "_e32",
            Encoding::E64 => "_e64",
            Encoding::Sdwa => "_sdwa",
            Encoding::Dpp => "_dpp",
            Encoding::E64Dpp => "_e64_dpp",
        }
    }
}

/// Whether the suffix is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Suffix {
    Never,
    /// LLVM leaves it out, though the text then means another form.
    Strict,
    Always,
}

/// What the rules need to know of a form. The tables give these as `+name`.
pub(crate) mod traits {
    pub const VALU: u32 = 1 << 0;
    pub const READS_VCC: u32 = 1 << 1;
    pub const READS_M0: u32 = 1 << 2;
    /// Reads one scalar value, even where other instructions may read two.
    pub const ONE_SCALAR: u32 = 1 << 3;
    /// Swaps its first two sources.
    pub const REVERSED: u32 = 1 << 4;
    pub const LANE_WRITE: u32 = 1 << 5;
    /// Reads its result register too.
    pub const ACCUMULATES: u32 = 1 << 6;
    pub const MATRIX: u32 = 1 << 7;
    pub const DUAL_X: u32 = 1 << 8;
    pub const DUAL_Y: u32 = 1 << 9;
    pub const IMAGE: u32 = 1 << 10;
    pub const GATHER: u32 = 1 << 11;
    pub const MULTISAMPLE: u32 = 1 << 12;
    pub const ATOMIC: u32 = 1 << 13;
    pub const SWAP: u32 = 1 << 14;
    pub const NULL_ONLY: u32 = 1 << 15;
    /// Its whole key must match, not only the format and opcode.
    pub const EXACT: u32 = 1 << 16;
    /// Prints no modifier while all of them have their defaults.
    pub const QUIET: u32 = 1 << 17;
    /// LLVM has it only with `real-true16`.
    pub const HALVES_ONLY: u32 = 1 << 18;
    /// Only AMD's documents have it.
    pub const NOT_IN_LLVM: u32 = 1 << 19;
    /// Another operation's encoding under a name that LLVM lists as it was written.
    pub const SPELLING: u32 = 1 << 20;
    /// LLVM refuses it even when it is told to give gfx125x a wave64.
    pub const WAVE32_ONLY: u32 = 1 << 21;
    /// A sparse matrix instruction, whose `index_key` depends on the wave size.
    pub const SPARSE: u32 = 1 << 22;
}

/// Everything about a form but its name and opcode.
pub(crate) struct Layout {
    format: u16,
    first_slot: u32,
    operands: u8,
    slots: u8,
    pub encoding: Encoding,
    pub suffix: Suffix,
    traits: u32,
    /// The words of a constant that the form always has.
    pub constant_words: u8,
    /// The fields that can ask for a literal.
    pub sources: [Bits; 3],
    /// The bits that choose the form.
    pub key: Words,
    /// The bits of operands and modifiers.
    pub used: Words,
    pub modifier_bits: Words,
    /// What LLVM 23 puts in unused sources.
    pub filler: Words,
    /// The bits that LLVM's disassembler wants as they are in the base words.
    pub llvm_checks: Words,
}

impl Layout {
    #[inline]
    pub fn format(&self) -> &'static Format {
        &FORMATS[usize::from(self.format)]
    }

    #[inline]
    pub fn slots(&self) -> &'static [Slot] {
        &SLOTS[self.first_slot as usize..][..self.slots.into()]
    }

    #[inline]
    pub fn operands(&self) -> &'static [Slot] {
        &SLOTS[self.first_slot as usize..][..self.operands.into()]
    }

    #[inline]
    pub fn modifiers(&self) -> &'static [Slot] {
        &self.slots()[self.operands.into()..]
    }

    #[inline]
    pub fn has(&self, any_of: u32) -> bool {
        self.traits & any_of != 0
    }
}

/// What the tables give as `reads=` and `writes=`. docs/tables.md explains each.
pub(crate) mod effect {
    pub const EXEC: u16 = 1 << 0;
    pub const VCC: u16 = 1 << 1;
    pub const SCC: u16 = 1 << 2;
    pub const M0: u16 = 1 << 3;
    pub const MODE: u16 = 1 << 4;
    pub const FLAT_SCRATCH: u16 = 1 << 5;
    pub const HWREG: u16 = 1 << 6;
    pub const INDEXED: u16 = 1 << 7;
    pub const RESULT: u16 = 1 << 8;
    pub const SOURCE: u16 = 1 << 9;
    pub const PART: u16 = 1 << 10;
    pub const LOW: u16 = 1 << 11;
    pub const HIGH: u16 = 1 << 12;
    pub const RETURNED: u16 = 1 << 13;
    pub const RETURNED_HALF: u16 = 1 << 14;
}

/// What a form does that its operands do not show.
pub(crate) struct Effects {
    pub unit: Unit,
    pub space: Option<Space>,
    pub control: Control,
    pub reads: u16,
    pub writes: u16,
    pub pipe: Pipe,
    pub passes: u8,
}

/// An operation with the types of its operands.
pub(crate) struct Meaning {
    pub operation: Operation,
    /// The result, then the sources. Those past the count are `b32`.
    pub types: [model::Type; 6],
    pub source_count: u8,
}

/// One encoding of one instruction: its name, row, layout, base words, effects, meaning, and plans for each wave size.
/// The encoding's suffix follows the name in `STRINGS`.
pub(crate) struct Form(Text, u16, u16, Words, u8, u16, [u16; 2]);

impl Form {
    #[inline]
    pub fn at(index: u16) -> &'static Form {
        &FORMS[usize::from(index)]
    }

    #[inline]
    pub fn name(&self) -> Text {
        self.0
    }

    /// The same for all forms of an operation, on all processors.
    pub fn row(&self) -> u16 {
        self.1
    }

    #[inline]
    pub fn layout(&self) -> &'static Layout {
        &LAYOUTS[usize::from(self.2)]
    }

    /// The key, and the defaults of all other bits.
    #[inline]
    pub fn base(&self) -> Words {
        self.3
    }

    #[inline]
    pub fn effects(&self) -> &'static Effects {
        &EFFECTS[usize::from(self.4)]
    }

    #[inline]
    pub fn meaning(&self) -> &'static Meaning {
        &OPERATIONS[usize::from(self.5)]
    }

    #[inline(always)]
    pub fn plan(&self, codec: &Codec) -> &'static Plan {
        self.plan_in(codec.target().wave())
    }

    #[inline(always)]
    pub fn plan_in(&self, wave: Wave) -> &'static Plan {
        &PLANS[usize::from(self.6[wave as usize])]
    }
}

pub(crate) struct Name {
    pub text: Text,
    pub value: u16,
    named: u64,
    usable: u64,
}

impl Name {
    pub fn is_usable(&self, class: u8) -> bool {
        self.usable >> class & 1 != 0
    }
}

impl NameSet {
    /// The names of all processors.
    pub fn all(self) -> &'static [Name] {
        let (first, end, _) = NAME_SETS[self as usize];
        &NAMES[first.into()..end.into()]
    }

    pub fn names(self, class: u8) -> impl Iterator<Item = &'static Name> {
        self.all().iter().filter(move |name| name.named >> class & 1 != 0)
    }

    pub fn name_of(self, class: u8, value: u32) -> Option<&'static Name> {
        self.names(class).find(|name| u32::from(name.value) == value)
    }

    pub fn find(self, class: u8, word: &[u8]) -> Option<&'static Name> {
        self.spelt(word).find(|name| name.named >> class & 1 != 0)
    }

    /// Whether any processor has the name.
    pub fn knows(self, word: &[u8]) -> bool {
        self.spelt(word).next().is_some()
    }

    #[inline(always)]
    fn spelt(self, word: &[u8]) -> impl Iterator<Item = &'static Name> {
        let (part, bit) = hash::outline(word);
        let candidates = if NAME_SETS[self as usize].2[part] & bit != 0 { self.all() } else { &[] };
        candidates.iter().filter(|name| name.text.is(word))
    }
}

include!(concat!(env!("OUT_DIR"), "/tables.rs"));
