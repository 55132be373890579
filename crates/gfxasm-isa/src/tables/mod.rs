//! The static data that the generator makes from `tables/`. It holds no pointers, so nothing is relocated at start-up.

mod hash;
pub(crate) mod plan;
pub(crate) mod tokens;

use crate::encoding::{Bits, Words};
use crate::model::Typing;
use crate::operand::{Kind, Purpose, Slot, Stored, Width, flag};
use crate::{Codec, Control, Extension, Family, Modifier, Operation, Pipe, Role, Space, Unit, model};
use plan::{Plan, Step};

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
        &STRINGS.as_bytes()[(self.0 >> 8) as usize..]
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
        &PLANS[usize::from(self.6[codec.target().wave() as usize])]
    }
}

/// What the top nine bits of a first word select. It repeats a little of its format, to spare the decoder a load.
pub(crate) struct Lookup {
    pub words: u8,
    /// The source that can ask for a literal or an extension word.
    pub source: Bits,
    /// The field that counts further words.
    pub more: Bits,
    /// The opcode and its first bucket, then those of a dual instruction's second half.
    opcodes: [Bits; 2],
    buckets: [u32; 2],
    /// Unless one of these has only ones in the first two words, no field asks for a further word.
    alarms: [u64; 3],
}

impl Lookup {
    const NONE: Lookup = Lookup {
        words: 0,
        source: Bits(0, 0),
        more: Bits(0, 0),
        opcodes: [Bits(0, 0); 2],
        buckets: [0; 2],
        alarms: [0; 3],
    };

    #[inline]
    pub fn find(class: u8, first_word: u32) -> Option<&'static Lookup> {
        let index = PREFIXES[usize::from(class)][(first_word >> 23) as usize];
        (index != 0).then(|| &LOOKUPS[usize::from(index)])
    }

    /// Whether a field may ask for a further word. Real code has few such instructions.
    #[inline(always)]
    pub fn may_be_longer(&self, words: &Words) -> bool {
        let zeros = !words.early();
        self.alarms.iter().any(|alarm| alarm & zeros == 0)
    }

    /// The low half has the first candidate, how many have an extension word, and how many there are, in 22, 5 and 5
    /// bits. The high half has one more than the certain form.
    #[inline(always)]
    fn bucket(&self, words: &Words, half: usize) -> u64 {
        BUCKETS[(self.buckets[half] + words.get_early(self.opcodes[half])) as usize]
    }

    /// The form of words that are no longer than their format, where the opcode alone decides it.
    #[inline(always)]
    pub fn certain_form(&self, words: &Words) -> Option<u16> {
        ((self.bucket(words, 0) >> 32) as u16).checked_sub(1)
    }

    #[inline(always)]
    fn candidates(&self, words: &Words, second_half: bool, extended: bool) -> &'static [Candidate] {
        let bucket = self.bucket(words, second_half.into()) as u32;
        let (first, skipped) = (bucket >> 10, if extended { 0 } else { bucket >> 5 & 31 });
        &CANDIDATES[(first + skipped) as usize..(first + (bucket & 31)) as usize]
    }

    /// The first form with this opcode that the words fit, with or without trying those that have an extension word.
    #[inline(always)]
    pub fn form(&self, words: &Words, second_half: bool, extended: bool) -> Option<(u16, &'static Length)> {
        let mut candidates = self.candidates(words, second_half, extended).iter();
        candidates.find(|candidate| candidate.accepts::<3>(words)).map(|candidate| (candidate.2, &candidate.3))
    }

    /// The first form without an extension word that the first two words fit.
    #[inline(always)]
    pub fn likely_form(&self, words: &Words) -> Option<u16> {
        let search = || self.candidates(words, false, false).iter().find(|candidate| candidate.accepts::<2>(words));
        self.certain_form(words).or_else(|| search().map(|candidate| candidate.2))
    }
}

/// A mask of the first three words, their value under it, and the form that they then are.
pub(crate) struct Candidate([u32; 3], [u32; 3], u16, Length);

impl Candidate {
    #[inline]
    fn accepts<const WORDS: usize>(&self, words: &Words) -> bool {
        (0..WORDS).fold(0, |wrong, index| wrong | (words.0[index] & self.0[index]) ^ self.1[index]) == 0
    }
}

/// What a form's length depends on: its format's words, those of a constant that it always has, the fields that can
/// ask for a literal, and whether a second half follows.
pub(crate) struct Length(pub u8, pub u8, pub [Bits; 3], pub bool);

/// A name, and the first and the count of its entries in `MEANINGS`.
pub(crate) struct Mnemonic(Text, u32, u16);

impl Mnemonic {
    #[inline(always)]
    pub fn find(name: &[u8]) -> Option<&'static Mnemonic> {
        let mut bucket = hash::bucket(name);
        loop {
            let entry = MNEMONICS.get(usize::from(MNEMONIC_BUCKETS[bucket]))?;
            if entry.0.is(name) {
                return Some(entry);
            }
            bucket = (bucket + 1) % hash::BUCKETS;
        }
    }

    pub fn name(&self) -> &'static str {
        self.0.as_str()
    }

    /// Each form with the set of classes on which the name can mean it.
    #[inline]
    pub fn meanings(&self) -> &'static [(u64, u16)] {
        &MEANINGS[self.1 as usize..][..self.2.into()]
    }

    /// In the order in which the parser tries them.
    #[inline]
    pub fn forms(&self, class: u8) -> impl Iterator<Item = u16> + use<> {
        self.meanings().iter().filter(move |(classes, _)| classes >> class & 1 != 0).map(|&(_, form)| form)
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
        let (first, end) = NAME_SETS[self as usize];
        &NAMES[first.into()..end.into()]
    }

    pub fn names(self, class: u8) -> impl Iterator<Item = &'static Name> {
        self.all().iter().filter(move |name| name.named >> class & 1 != 0)
    }

    pub fn name_of(self, class: u8, value: u32) -> Option<&'static Name> {
        self.names(class).find(|name| u32::from(name.value) == value)
    }

    pub fn find(self, class: u8, word: &[u8]) -> Option<&'static Name> {
        self.names(class).find(|name| name.text.is(word))
    }

    /// Whether any processor has the name.
    pub fn knows(self, word: &[u8]) -> bool {
        self.all().iter().any(|name| name.text.is(word))
    }
}

include!(concat!(env!("OUT_DIR"), "/tables.rs"));
