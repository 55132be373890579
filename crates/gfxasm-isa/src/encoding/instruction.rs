//! An instruction: its raw words, and the form that they are.

use crate::encoding::Words;
use crate::operand::Kind;
use crate::tables::{Encoding, Form, Format, Known, Layout, MNEMONICS};
use crate::{Extension, Family, Processor};

/// Raw words and a form number. Keeping the words makes it lossless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Zero past `length`.
    pub(crate) words: Words,
    pub(crate) form: u16,
    /// The Y half of a dual instruction.
    pub(crate) second: Option<u16>,
    /// In words.
    pub(crate) length: u8,
}

/// The literal that follows an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Literal {
    /// Bytes from the instruction's start.
    pub offset: u8,
    /// 4 or 8.
    pub size: u8,
    /// The bits as they are stored.
    pub value: u64,
}

impl Instruction {
    /// The 32-bit words, in address order.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words.0[..self.length.into()]
    }

    /// In bytes, with literals and extension words.
    #[inline]
    pub fn size(&self) -> usize {
        4 * usize::from(self.length)
    }

    /// As LLVM prints it, without an encoding suffix. For a dual instruction, that of the first half.
    pub fn mnemonic(&self) -> &'static str {
        self.form().name().as_str()
    }

    /// As in AMD's manuals: `VOP3`, `SMEM`, `VOP2_DPP16`.
    pub fn format_name(&self) -> &'static str {
        self.format().name.as_str()
    }

    /// The family of its format. `v_add_f32_e64` is [`Family::Vop3`], and `v_add_f32_dpp` is [`Family::Vop2`].
    #[inline]
    pub fn family(&self) -> Family {
        self.format().family
    }

    /// Whether it runs once for the whole wave, and so names no vector register.
    #[inline]
    pub fn is_scalar(&self) -> bool {
        matches!(self.family(), Family::Sop1 | Family::Sop2 | Family::Sopc | Family::Sopk | Family::Sopp | Family::Smem)
    }

    /// What the words after its format's own are, unless they are a literal.
    #[inline]
    pub fn extension(&self) -> Option<Extension> {
        let format = self.format();
        format.extension.or((self.words.get(format.more) != 0).then_some(Extension::Nsa))
    }

    /// Whether both are one instruction of the tables, whatever their encodings, operands and names.
    pub fn is_same_instruction(&self, other: &Instruction) -> bool {
        self.form().row() == other.form().row()
    }

    /// For an instruction with a 16-bit branch offset, calls among them: the bytes from its start to its target.
    #[inline(always)]
    pub fn branch_distance(&self) -> Option<i64> {
        let slot = self.layout().operands().last().filter(|slot| slot.kind == Kind::Branch)?;
        Some(4 + 4 * i64::from(self.words.get(slot.field) as i16))
    }

    /// The literal that follows the instruction, if it has one.
    #[inline]
    pub fn literal(&self) -> Option<Literal> {
        let (first, format) = (self.format().words, self.format());
        let extra = self.length - first;
        (extra > 0 && !format.more.exists()).then(|| Literal { offset: 4 * first, size: 4 * extra, value: self.tail() })
    }

    /// The bytes of its SDWA or DPP word, or of an image's further address words.
    #[inline]
    pub fn extension_size(&self) -> usize {
        match self.layout().encoding {
            Encoding::Sdwa | Encoding::Dpp | Encoding::E64Dpp => 4,
            Encoding::E32 | Encoding::E64 => 4 * self.words.get(self.format().more) as usize,
        }
    }

    /// What a processor calls this operation, if it has it. For a dual instruction, that of the first half.
    pub fn mnemonic_on(&self, processor: Processor) -> Option<&'static str> {
        let mut forms = MNEMONICS.iter().flat_map(|mnemonic| mnemonic.forms(processor.class())).map(Form::at);
        forms.find(|form| form.row() == self.form().row()).map(|form| form.name().as_str())
    }

    /// The two words after the format's own.
    #[inline]
    pub(crate) fn tail(&self) -> u64 {
        let word =
            |index: u8| self.words.0.get(usize::from(self.format().words + index)).map_or(0, |&word| word.into());
        word(0) | word(1) << 32
    }

    #[inline]
    pub(crate) fn form(&self) -> &'static Form {
        Form::at(self.form)
    }

    #[inline]
    pub(crate) fn layout(&self) -> &'static Layout {
        self.form().layout()
    }

    #[inline]
    pub(crate) fn format(&self) -> &'static Format {
        self.layout().format()
    }

    /// The form, or both halves of a dual instruction.
    #[inline]
    pub(crate) fn forms(&self) -> impl Iterator<Item = &'static Form> + use<> {
        core::iter::once(self.form).chain(self.second).map(Form::at)
    }

    /// A field's value, or zero where the format lacks the field or the form does not use it.
    #[inline]
    pub(crate) fn field(&self, name: Known) -> u32 {
        let (layout, bits) = (self.layout(), self.format().field(name));
        self.words.get(bits) & layout.used.get(bits)
    }

    /// The bits of the format's own words that nothing reads.
    #[inline]
    pub(crate) fn unused(&self) -> Words {
        let own = Words(core::array::from_fn(|index| if index < self.format().words.into() { !0 } else { 0 }));
        self.forms().fold(own, |unused, form| unused & !(form.layout().used | form.layout().key))
    }
}
