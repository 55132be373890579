//! The part of a report that is about one code object or listing.

use serde::{Deserialize, Serialize};

use super::Check;

/// How a witness's bytes stand to the artifact's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Agreement {
    /// The text that was meant is no valid instruction of the target.
    Rejected,
    /// They differ in a field, in size or in their relocation.
    Differs,
    /// They differ only in bits that the instruction does not use.
    UnusedBits,
    /// The witness cannot assemble the instruction.
    Unknown,
    /// They are the same.
    Identical,
}

/// How many instructions have each [`Agreement`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// [`Agreement::Identical`].
    pub identical: usize,
    /// [`Agreement::UnusedBits`].
    pub unused_bits: usize,
    /// [`Agreement::Differs`].
    pub differs: usize,
    /// [`Agreement::Unknown`].
    pub unknown: usize,
    /// [`Agreement::Rejected`].
    pub rejected: usize,
}

impl Counts {
    /// The number of instructions.
    pub fn total(&self) -> usize {
        self.identical + self.unused_bits + self.differs + self.unknown + self.rejected
    }

    pub(crate) fn fails(&self, allow_unused_bits: bool) -> bool {
        self.differs + self.rejected > 0 || (self.unused_bits > 0 && !allow_unused_bits)
    }
}

impl FromIterator<Agreement> for Counts {
    fn from_iter<I: IntoIterator<Item = Agreement>>(agreements: I) -> Counts {
        let mut counts = Counts::default();
        for agreement in agreements {
            *match agreement {
                Agreement::Identical => &mut counts.identical,
                Agreement::UnusedBits => &mut counts.unused_bits,
                Agreement::Differs => &mut counts.differs,
                Agreement::Unknown => &mut counts.unknown,
                Agreement::Rejected => &mut counts.rejected,
            } += 1;
        }
        counts
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Counts>>(all: I) -> Counts {
        all.fold(Counts::default(), |a, b| Counts {
            identical: a.identical + b.identical,
            unused_bits: a.unused_bits + b.unused_bits,
            differs: a.differs + b.differs,
            unknown: a.unknown + b.unknown,
            rejected: a.rejected + b.rejected,
        })
    }
}

/// The result for one code object or listing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ObjectReport {
    /// Its name in a container, or else the artifact's.
    pub name: String,
    /// Its target ID.
    pub target: String,
    /// The file in a packet that holds the bytes that were compared.
    pub code: String,
    /// The file in a packet that names every selected instruction.
    pub comparison: String,
    /// What all the witnesses say together.
    pub counts: Counts,
    /// What the LLVM oracles say together.
    pub llvm_counts: Counts,
    /// How many of the selected words no format and opcode explain.
    pub undecoded: usize,
    /// How many selected instructions cross each boundary.
    pub boundaries: Boundaries,
    /// The oracles, valid or not, then gfxasm's own encoder and the listing.
    pub witnesses: Vec<Witness>,
    /// gfxasm's own check of the descriptors' bytes, if no oracle compared them.
    #[serde(default)]
    pub abi: Vec<Check>,
    /// The selected instructions in their order, or some of them if there are many. The comparison file has them all.
    #[serde(default)]
    pub instructions: Vec<SelectedInstruction>,
    /// The instructions that are not identical, worst first.
    pub differences: Vec<Difference>,
    /// How many more there are. The comparison file has them all.
    pub differences_omitted: usize,
}

impl ObjectReport {
    /// Every witness's checks of the headers, symbols, notes and descriptors.
    pub(crate) fn abi_checks(&self) -> impl Iterator<Item = &Check> {
        self.witnesses.iter().flat_map(|witness| &witness.abi).chain(&self.abi)
    }
}

/// A selected instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SelectedInstruction {
    /// Its address, or its offset in a listing or in an unlinked section.
    pub address: u64,
    /// The text that the witnesses were given.
    pub text: String,
    /// The artifact's bytes.
    pub artifact: Bytes,
    /// What the witnesses say together.
    pub agreement: Agreement,
}

/// What the selection covers beyond single instructions.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Boundaries {
    /// Instructions with a literal.
    pub literals: usize,
    /// Unbroken sequences of selected instructions.
    pub sequences: usize,
    /// Branches and addresses that were assembled from labels.
    pub labels: usize,
    /// Relocation records that were compared.
    pub relocations: usize,
}

/// Whose bytes the artifact's are set against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// An LLVM oracle.
    Llvm,
    /// gfxasm's encoder on every instruction, because no LLVM can judge.
    Encoder,
    /// gfxasm's encoder on the text that was meant.
    #[serde(rename = "meant-text")]
    ExpectedText,
    /// The words that an expected listing gives.
    ListedWords,
}

/// One witness's part in the result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Witness {
    /// `llvm-1` for the first of [`Report::oracles`](crate::Report::oracles) and so on, `gfxasm` or `listing`.
    pub name: String,
    /// What kind of witness it is.
    pub role: Role,
    /// Why its word counts for nothing.
    pub invalid: Option<String>,
    /// What it says of the instructions that were put to it.
    pub counts: Counts,
    /// An oracle's answers, one for each source file.
    pub answers: Vec<Answers>,
    /// An oracle's reading of the headers, symbols, notes and descriptors.
    pub abi: Vec<Check>,
    /// The file in a packet that holds an oracle's own listing of the artifact.
    pub listing: Option<String>,
}

/// What an oracle was asked, and the files in a packet that hold its answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answers {
    /// The file of assembly that it was given.
    pub source: String,
    /// The target triple.
    pub triple: String,
    /// Its `-mcpu`.
    pub processor: String,
    /// Its `-mattr`.
    pub features: String,
    /// The argument lists that were run in the packet's folder.
    pub commands: Vec<Vec<String>>,
    /// The file with the bytes of each line.
    pub encodings: String,
    /// The relocatable object that it made.
    pub object: String,
    /// Absent for gfx6 and gfx7, and where there is no `llvm-objdump`.
    pub disassembly: Option<String>,
    /// The oracle's errors, if it refused some lines.
    pub refusals: Option<String>,
}

/// An instruction that is not identical.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// What the witnesses say together.
    pub agreement: Agreement,
    /// Its address, or its offset in a listing or in an unlinked section.
    pub address: u64,
    /// The function that holds it.
    pub function: Option<String>,
    /// The text that the witnesses were given.
    pub text: String,
    /// The line of the source or listing that says what was meant.
    pub line: Option<u32>,
    /// What the artifact's bytes decode to.
    pub decoded: Option<String>,
    /// The artifact's bytes.
    pub artifact: Bytes,
    /// Each witness's answer.
    pub answers: Vec<Answer>,
}

/// Bytes in both orders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bytes {
    /// In address order: `[0x04,0xdd,0x0c,0x7e]`.
    pub bytes: String,
    /// As little-endian words: `7E0CDD04`.
    pub words: String,
}

/// What one witness says of one instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// The witness's name.
    pub witness: String,
    /// How its bytes stand to the artifact's.
    pub agreement: Agreement,
    /// Its bytes, if it gave any.
    pub encoding: Option<Bytes>,
    /// The fields that differ.
    pub fields: Vec<Field>,
    /// Its reason for giving no bytes, or what differs besides them.
    pub note: Option<String>,
    /// Every field, for the picture.
    #[serde(skip)]
    pub(crate) layout: Vec<Field>,
}

/// One field in two encodings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// AMD's name for it.
    pub name: String,
    /// Its lowest bit, counted from the instruction's start.
    pub low_bit: u8,
    /// Its number of bits.
    pub width: u8,
    /// Its value in the artifact, unless that instruction ends sooner.
    pub artifact: Option<u32>,
    /// Its value in the witness's bytes, unless those end sooner.
    pub witness: Option<u32>,
    /// The bits of the value that the instruction does not use.
    pub unused: u32,
}
