//! Prints an instruction by walking its form's slots.

use super::Echo;
use super::output::Pending;
use crate::operand::{self, Kind, Slot};
use crate::tables::{Encoding, Form, Layout, NameSet, Suffix, traits};
use crate::{Codec, Instruction};
use alloc::vec::Vec;

/// The text reaches the output when the printer is dropped.
pub(crate) struct Printer<'a> {
    pub codec: &'a Codec,
    pub instruction: &'a Instruction,
    pub(super) out: &'a mut Vec<u8>,
    pub(super) pending: Pending,
    /// Stands for the branch offset or the literal, unless it is empty.
    pub symbol: &'a [u8],
    /// Present when the instruction came from text.
    pub echo: Option<&'a Echo>,
    pub comments: bool,
    /// Whether to add LLVM's complaints about operands of the wrong class.
    pub complains: bool,
    /// Whether `code(...)` was needed, or LLVM would remark on the text.
    pub marked: bool,
    /// Whether a comment was left out.
    pub has_comments: bool,
}

impl<'a> Printer<'a> {
    #[inline]
    pub fn new(codec: &'a Codec, instruction: &'a Instruction, out: &'a mut Vec<u8>) -> Self {
        Self {
            codec,
            instruction,
            out,
            pending: Pending::EMPTY,
            symbol: &[],
            echo: None,
            comments: false,
            complains: false,
            marked: false,
            has_comments: false,
        }
    }

    #[inline]
    pub fn with_symbol(&mut self, symbol: &'a [u8]) -> &mut Self {
        self.symbol = symbol;
        self
    }

    pub fn with_echo(&mut self, echo: &'a Echo) -> &mut Self {
        self.echo = Some(echo);
        self
    }

    #[inline]
    pub fn with_comments(&mut self) -> &mut Self {
        (self.comments, self.complains) = (true, !self.codec.is_strict());
        self
    }

    #[inline]
    pub fn print(&mut self) {
        self.form(self.instruction.form());
        if let Some(second) = self.instruction.second {
            self.word(" :: ");
            self.form(Form::at(second));
        }
    }

    pub fn mnemonic(&mut self, form: &Form) {
        let layout = form.layout();
        self.name(form.name());
        if layout.suffix == Suffix::Always || layout.suffix == Suffix::Strict && self.codec.is_strict() {
            match layout.encoding {
                Encoding::E32 => self.word("_e32"),
                Encoding::E64 => self.word("_e64"),
                Encoding::Sdwa => self.word("_sdwa"),
                Encoding::Dpp => self.word("_dpp"),
                Encoding::E64Dpp => self.word("_e64_dpp"),
            }
        }
    }

    fn form(&mut self, form: &Form) {
        self.mnemonic(form);
        let layout = form.layout();
        let mut comma = false;
        for slot in layout.operands() {
            if comma {
                self.word(", ");
            } else {
                self.byte(b' ');
            }
            comma = slot.kind != Kind::ExportTarget || self.codec.dialect.is_llvm23();
            operand::print(self, slot);
        }
        let has_defaults = ((self.instruction.words ^ form.base()) & layout.modifier_bits).is_zero();
        if !(has_defaults && layout.has(traits::QUIET)) || self.echo.is_some() {
            self.modifiers(layout);
        }
    }

    pub(super) fn modifiers(&mut self, layout: &Layout) {
        layout.modifiers().iter().for_each(|slot| operand::print(self, slot));
    }

    /// The slot's value: its field, and above that its high part.
    #[inline]
    pub fn value(&self, slot: &Slot) -> u32 {
        slot.read(&self.instruction.words)
    }

    /// What the text gave for this slot, where the bits cannot tell.
    #[inline]
    pub fn echoed(&self, slot: &Slot) -> Option<super::Written> {
        self.echo?.find(slot)
    }

    /// The name of a value, if it has one.
    pub fn named(&mut self, set: NameSet, value: u32) -> bool {
        set.name_of(self.codec.class, value).map(|name| self.name(name.text)).is_some()
    }

    /// The name of a value. Without one, LLVM's spelling is the number after `prefix`.
    pub fn name_or_code(&mut self, set: NameSet, value: u32, prefix: &str) {
        if self.named(set, value) {
        } else if self.codec.is_strict() {
            self.code(value);
        } else {
            self.word(prefix);
            self.decimal(value);
        }
    }

    /// A value that has no spelling.
    pub fn code(&mut self, value: u32) {
        self.marked = true;
        self.word("code(");
        self.hex(value);
        self.byte(b')');
    }

    /// Whether to print a comment here.
    pub fn wants_comment(&mut self) -> bool {
        self.has_comments = true;
        self.comments
    }
}
