//! Says why text is not an instruction of the processor, and what would be.

use super::{ErrorKind, ParseError, Parser, Step, advice, mnemonic};
use crate::operand::{self, Slot};
use crate::tables::{Encoding, Form, MNEMONICS, Mnemonic, traits};
use crate::target::suggest;
use crate::{Codec, Processor, Target};
use alloc::{format, string::String, vec::Vec};

impl Parser<'_> {
    /// The error of a statement that has failed.
    #[cold]
    pub(super) fn explain(self) -> ParseError {
        self.explain_with(Parser::form)
    }

    /// `encode` tries one form again.
    #[cold]
    pub fn explain_with(mut self, encode: impl FnOnce(&mut Self, u16) -> Step) -> ParseError {
        self.explaining = true;
        if let Some((form, start)) = self.best {
            self.restart(start);
            _ = encode(&mut self, form);
        }
        self.error.take().unwrap_or_else(|| self.mnemonic_error())
    }

    fn mnemonic_error(&mut self) -> ParseError {
        self.at = 0;
        self.advance(0);
        let (word, processor, class) = (self.word(), self.processor(), self.codec.class);
        let (span, shown) = (self.at..self.at + word.len().max(1), word.escape_ascii());
        let Some((name, _)) = mnemonic::find(word) else {
            let own = MNEMONICS.iter().filter(|name| name.forms(class).next().is_some()).map(Mnemonic::name);
            let typed = str::from_utf8(mnemonic::split_suffix(word).0).unwrap_or_default();
            let nearest = self.expressions.wants_hints().then(|| suggest::nearest(typed, own)).flatten();
            let hint = nearest.map(|nearest| format!("the nearest is {nearest}"));
            return ParseError::new(span, format!("invalid instruction '{shown}'"))
                .with_hint(hint)
                .with_kind(ErrorKind::UnknownInstruction);
        };
        let layouts: Vec<_> = name.forms(class).map(|form| Form::at(form).layout()).collect();
        let usable = || layouts.iter().filter(|layout| self.offers(layout, None));
        let (message, hint) = if usable().next().is_none() {
            (
                format!("instruction not supported on this GPU ({processor}): {shown}"),
                self.expressions.wants_hints().then(|| self.replacement(name)),
            )
        } else if usable().all(|layout| layout.has(traits::DUAL_Y)) {
            (format!("{shown} can only be the second half of a dual instruction"), None)
        } else {
            let mut suffixes: Vec<_> = usable().map(|layout| layout.encoding.suffix()).collect();
            suffixes.dedup();
            let is_sdwa = mnemonic::find(word).is_some_and(|found| found.1 == Some(Encoding::Sdwa));
            let instead = if is_sdwa { format!("; {}", advice::NO_SDWA) } else { String::new() };
            (
                format!("{} has no such encoding on {processor}", name.name()),
                Some(format!("it has {}{instead}", suffixes.join(", "))),
            )
        };
        ParseError::new(span, message).with_hint(hint).with_kind(ErrorKind::Unsupported)
    }

    /// This processor's name for the same operation, or else the processors that have the mnemonic and what to write.
    fn replacement(&self, name: &Mnemonic) -> String {
        let rows: Vec<_> = name.choices().iter().map(|choice| Form::at(choice.form()).row()).collect();
        let mut own = MNEMONICS.iter().flat_map(|other| other.forms(self.codec.class)).map(Form::at);
        match own.find(|form| rows.contains(&form.row())) {
            Some(form) if self.offers(form.layout(), None) => format!("here it is called {}", form.name().as_str()),
            Some(form) if form.layout().has(traits::HALVES_ONLY) => "it needs -mattr=+real-true16".into(),
            Some(_) => "LLVM does not know it, but `gfxasm asm` does".into(),
            None => {
                let others = Processor::runs(|processor| name.forms(processor.class()).next().is_some());
                let instead = self.codec.instead_of_instruction(name).map(|advice| format!("; here, {advice}"));
                format!("it exists on {others}{}", instead.unwrap_or_default())
            }
        }
    }

    #[cold]
    pub fn unknown_modifier(&mut self, slots: &[Slot]) -> Step {
        let (word, mut hint) = (self.word(), None);
        let stop = self.fail(self.at, |parser| {
            let (shown, processor, row) = (word.escape_ascii(), parser.processor(), parser.instruction.form().row());
            let name = Mnemonic::find(parser.instruction.mnemonic().as_bytes());
            let takes_it = |other: Processor| {
                let codec = Codec::strict(Target::new(other));
                let forms = name.iter().flat_map(|name| name.forms(other.class())).map(Form::at);
                let mut slots = forms.filter(|form| form.row() == row).flat_map(|form| form.layout().modifiers());
                slots.any(|slot| operand::claims(&codec, slot, word))
            };
            let own: Vec<_> = slots.iter().map(Slot::modifier_name).collect();
            if takes_it(processor) {
                format!("{shown} does not go with this encoding or these operands")
            } else if Processor::all().any(takes_it) {
                hint = str::from_utf8(word).ok().and_then(|word| advice::instead_of_modifier(word, slots));
                format!("{shown} is not supported here on {processor}; it is on {}", Processor::runs(takes_it))
            } else if word.first().is_none_or(u8::is_ascii_digit) || Codec::is_register_name(word) || word.len() == 1 {
                "too many operands".into()
            } else if own.is_empty() {
                format!("unexpected '{shown}': this form has no modifiers")
            } else {
                format!("unexpected '{shown}': this form's modifiers are {}", own.join(", "))
            }
        });
        self.error = self.error.take().map(|error| error.with_hint(hint));
        stop
    }
}
