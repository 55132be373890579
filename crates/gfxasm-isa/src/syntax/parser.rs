//! Parses and encodes an instruction by walking the slots of each form that its mnemonic can mean.
//!
//! Most forms that fail are only the wrong encoding for valid text, so failing builds no message. When every form has
//! failed, the one that came furthest runs again with `explaining` set.

use super::{Expressions, Fixup, ParseError, Parsed, mnemonic};
use crate::encoding::{Bits, Words};
use crate::legality::{self, Rule, Rules, Step, Stop};
use crate::operand::{self, Kind, Slot, flag, image, source};
use crate::tables::{Encoding, Form, Layout, Mnemonic, traits};
use crate::{Codec, Filler, Instruction, Processor};
use alloc::{format, string::String, vec::Vec};

/// What the text said of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Written {
    Number(i64),
    /// `lit(...)`, or with `true`, `lit64(...)`.
    Literal(i64, bool),
}

/// LLVM lists what was written, even where the bits hold less. Slots are told apart by their fields.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Echo {
    operands: [Option<(Bits, Written)>; 2],
    /// Whether the 16-bit operands were halves or whole registers, once one has been read.
    pub halves: Option<bool>,
    /// Whether the text was read in the wave size that is not the target's.
    pub in_other_wave: bool,
}

impl Echo {
    pub fn has_literal(&self) -> bool {
        self.operands.iter().flatten().any(|(_, written)| matches!(written, Written::Literal(..)))
    }

    #[inline]
    pub fn find(&self, slot: &Slot) -> Option<Written> {
        self.operands.iter().flatten().find(|(field, _)| *field == slot.field).map(|&(_, written)| written)
    }
}

const MOST_OPERANDS: usize = 10;

/// What is known of the form that is being tried.
#[derive(Default)]
pub(crate) struct Attempt {
    /// The bits that several operands share, once one has set them.
    pub shared: Words,
    /// The value of the literal, and its size in words.
    pub literal: Option<(u64, u8)>,
    pub fixup: Option<Fixup>,
    pub next_free: [u16; 3],
    /// The registers of each part of an image's address.
    pub address: image::Parts,
    /// How many operands have been read, over both halves of a dual instruction.
    pub operand: usize,
    pub starts: [u32; MOST_OPERANDS],
    /// The registers that the text gave, where modifiers decide how many there must be.
    pub counts: [u8; MOST_OPERANDS],
    pub has_open_counts: bool,
    /// Whether temporal hint 3 was called a bypass, and where.
    pub bypass: Option<(bool, usize)>,
    /// Whether a buffer's format came before its offset.
    pub has_format: bool,
    /// The rules that were broken and waived.
    pub broken: Rules,
    pub echo: Echo,
    /// The operands fitted, and a rule across them failed, so no other form is tried.
    is_final: bool,
    /// A named rule says more than an operand that does not fit.
    broke_rule: bool,
}

pub(crate) struct Parser<'a> {
    pub codec: &'a Codec,
    pub text: &'a [u8],
    pub at: usize,
    pub expressions: &'a mut dyn Expressions,
    pub instruction: Instruction,
    pub attempt: Attempt,
    pub waived: Rules,
    /// The only format to try, if a marker names one.
    pub format: Option<&'a [u8]>,
    /// The bits of `op_sel` and `op_sel_hi`, where values are encoded and there is no text to find them in.
    pub known_selections: Option<[i64; 2]>,
    warnings: Vec<ParseError>,
    pub explaining: bool,
    pub error: Option<ParseError>,
    /// The form that came furthest, and where its operands start.
    pub best: Option<(u16, usize)>,
}

impl Codec {
    /// Whether the dialect has this form, and the suffix allows it.
    #[inline]
    pub(super) fn offers(&self, layout: &Layout, suffix: Option<Encoding>) -> bool {
        suffix.is_none_or(|suffix| suffix == layout.encoding) && (self.is_strict() || self.llvm_has(layout))
    }

    /// A form with no operand and no modifier yet.
    #[inline(always)]
    pub(super) fn blank(&self, index: u16) -> Instruction {
        let (form, layout) = (Form::at(index), Form::at(index).layout());
        // A modifier can be part of the key, as `gds` is where it is not optional. The text must then give it.
        let demanded = layout.key & layout.used;
        let mut words = form.base() & !demanded;
        if self.dialect.filler() == Filler::Inline {
            words = words | layout.filler;
        }
        Instruction { words, form: index, second: None, length: layout.format().words }
    }
}

impl<'a> Parser<'a> {
    #[inline]
    pub fn new(codec: &'a Codec, text: &'a [u8], expressions: &'a mut dyn Expressions) -> Self {
        Self {
            codec,
            text,
            at: 0,
            expressions,
            instruction: Instruction { words: Words::default(), form: 0, second: None, length: 0 },
            attempt: Attempt::default(),
            waived: Rules::NONE,
            format: None,
            known_selections: None,
            warnings: Vec::new(),
            explaining: false,
            error: None,
            best: None,
        }
    }

    pub fn processor(&self) -> Processor {
        self.codec.target().processor()
    }

    #[inline]
    pub fn finish(self) -> Parsed {
        let Attempt { fixup, next_free, echo, .. } = self.attempt;
        Parsed { instruction: self.instruction, fixup, warnings: self.warnings, next_free, echo }
    }

    #[inline]
    pub(super) fn offers(&self, layout: &Layout, suffix: Option<Encoding>) -> bool {
        self.codec.offers(layout, suffix) && self.format.is_none_or(|name| layout.format().name.is(name))
    }

    pub fn statement(&mut self) -> Step {
        self.advance(0);
        let (name, suffix) = self.mnemonic().ok_or(Stop)?;
        self.first_form_that_fits(name, suffix, Parser::form)
    }

    /// `encode` tries one form, and leaves the cursor as far as it came.
    #[inline(always)]
    pub fn first_form_that_fits(
        &mut self,
        name: &Mnemonic,
        suffix: Option<Encoding>,
        mut encode: impl FnMut(&mut Self, u16) -> Step,
    ) -> Step {
        let (start, mut furthest) = (self.at, (0, 0, false));
        for form in name.forms(self.codec.class) {
            let layout = Form::at(form).layout();
            if !self.offers(layout, suffix) || layout.has(traits::DUAL_Y) {
                continue;
            }
            if self.best.is_some() {
                self.restart(start);
            }
            if encode(self, form).is_ok() {
                return Ok(());
            }
            let progress = (self.at, self.attempt.operand, self.attempt.broke_rule);
            if progress > furthest || self.best.is_none() {
                (self.best, furthest) = (Some((form, start)), progress);
            }
            if self.attempt.is_final && !layout.has(traits::DUAL_X) {
                break;
            }
        }
        Err(Stop)
    }

    /// A mnemonic nearly always ends at the first blank, which is quicker to find than the end of a word.
    #[inline]
    fn mnemonic(&mut self) -> Option<(&'static Mnemonic, Option<Encoding>)> {
        let word = mnemonic::up_to_blank(&self.text[self.at..]);
        let found = mnemonic::exact(word).inspect(|_| self.advance(word.len()));
        found.or_else(|| mnemonic::find(self.take_word()))
    }

    pub(super) fn restart(&mut self, at: usize) {
        (self.at, self.attempt) = (at, Attempt::default());
        self.warnings.clear();
    }

    pub(super) fn form(&mut self, index: u16) -> Step {
        let layout = self.begin_form(index);
        self.slots(layout)?;
        if layout.has(traits::DUAL_X) {
            self.second_half(layout)?;
        }
        if !self.at_end() {
            return self.fail(self.at, |_| "expected the end of the instruction".into());
        }
        self.end_form(Form::at(index))
    }

    #[inline(always)]
    pub fn begin_form(&mut self, index: u16) -> &'static Layout {
        self.instruction = self.codec.blank(index);
        self.instruction.layout()
    }

    #[inline(always)]
    pub fn end_form(&mut self, form: &Form) -> Step {
        self.demanded_modifiers(form)?;
        self.append_literal();
        if self.attempt.has_open_counts {
            operand::width::check_counts(self)?;
        }
        self.attempt.is_final = true;
        self.rules()
    }

    fn slots(&mut self, layout: &'static Layout) -> Step {
        for slot in layout.operands() {
            self.attempt.starts[self.attempt.operand] = self.at as u32;
            if self.at_end() && !slot.has(flag::OPTIONAL) {
                return self.too_few_operands(slot);
            }
            if slot.kind == Kind::Source {
                source::parse(self, slot)?
            } else {
                operand::parse(self, slot)?
            }
            self.attempt.operand += 1;
            self.eat(b',');
        }
        if self.at_end() && layout.has(traits::QUIET) { Ok(()) } else { self.modifiers(layout.modifiers()) }
    }

    #[cold]
    pub fn too_few_operands(&mut self, slot: &Slot) -> Step {
        self.fail(self.at, |_| format!("too few operands: expected {}", slot.description()))
    }

    pub(super) fn modifiers(&mut self, slots: &'static [Slot]) -> Step {
        let (mut seen, mut next) = (0u32, 0);
        while !self.at_end() && self.peek() != b':' {
            let (start, word) = (self.at, self.word());
            let mut order = (next..slots.len()).chain(0..next);
            let Some(index) = order.find(|&index| operand::claims(self.codec, &slots[index], word)) else {
                return self.unknown_modifier(slots);
            };
            let interchangeable = next > 0 && slots[index].has(flag::ANY_ORDER) && slots[next - 1].has(flag::ANY_ORDER);
            if seen >> index & 1 != 0 {
                return self.fail(start, |_| format!("{} is given twice", word.escape_ascii()));
            }
            if index < next && !interchangeable && !self.codec.is_strict() {
                let later = slots[next - 1].keyword.as_str();
                return self.fail(start, |_| format!("{} must come before {later}", word.escape_ascii()));
            }
            operand::parse(self, &slots[index])?;
            (seen, next) = (seen | 1 << index, next.max(index + 1));
            self.eat(b',');
        }
        self.end_modifiers(slots, seen)
    }

    /// `seen` has a bit for each slot that was given.
    #[inline]
    pub fn end_modifiers(&mut self, slots: &[Slot], seen: u32) -> Step {
        operand::cache::check_bypass(self)?;
        let is_needed = |slot: &Slot| slot.has(flag::REQUIRED) || slot.kind == Kind::Dimension;
        match slots.iter().enumerate().find(|(index, slot)| is_needed(slot) && seen >> index & 1 == 0) {
            Some((_, slot)) => self.fail(self.at, |_| format!("expected {}", slot.description())),
            None => operand::modifier::check_implied(self, slots, seen),
        }
    }

    fn second_half(&mut self, first: &Layout) -> Step {
        if !(self.ahead(1) == b':' && self.eat(b':') && self.eat(b':')) {
            return self.fail(self.at, |_| "expected '::' and the second half of a dual instruction".into());
        }
        let (start, word) = (self.at, self.take_word());
        let layout = self.begin_second_half(first, word, start)?;
        self.slots(layout)
    }

    pub fn begin_second_half(&mut self, first: &Layout, word: &[u8], start: usize) -> Step<&'static Layout> {
        let fits = |&form: &u16| {
            let layout = Form::at(form).layout();
            layout.has(traits::DUAL_Y) && core::ptr::eq(layout.format(), first.format())
        };
        let name = mnemonic::find(word).filter(|(_, suffix)| suffix.is_none_or(|it| it == Encoding::E32));
        let Some(index) = name.and_then(|(name, _)| name.forms(self.codec.class).find(fits)) else {
            self.at = start;
            return self.fail(start, |_| "expected a v_dual_ instruction that can be the second half".into());
        };
        self.instruction.second = Some(index);
        self.instruction.words = self.instruction.words | Form::at(index).base();
        Ok(Form::at(index).layout())
    }

    #[inline(always)]
    pub fn demanded_modifiers(&mut self, form: &Form) -> Step {
        let demanded = form.layout().key & form.layout().used;
        if ((self.instruction.words ^ form.base()) & demanded).is_zero() { Ok(()) } else { self.wrong_modifier(form) }
    }

    fn wrong_modifier(&mut self, form: &Form) -> Step {
        let (layout, base) = (form.layout(), form.base());
        let wrong = (self.instruction.words ^ base) & layout.key;
        let Some(slot) = layout.slots().iter().find(|slot| wrong.get(slot.field) != 0) else { return Ok(()) };
        let wanted = (base & wrong).get(slot.field) != 0;
        if slot.kind == Kind::TemporalHint && !wanted && !self.codec.is_strict() {
            return Ok(());
        }
        self.violate(Rule::RequiredModifier, self.at, |_| {
            let name = if slot.kind == Kind::TemporalHint { "th:TH_ATOMIC_RETURN" } else { slot.keyword.as_str() };
            format!("with these operands, the instruction must {} {name}", if wanted { "have" } else { "not have" })
        })
    }

    #[inline]
    fn append_literal(&mut self) {
        let has_room = |form: &Form| form.layout().sources[0].exists() || form.layout().constant_words > 0;
        let Some((value, size)) = self.attempt.literal.filter(|_| self.instruction.forms().any(has_room)) else {
            return;
        };
        for word in [value as u32, (value >> 32) as u32].into_iter().take(size.into()) {
            self.instruction.words.set(Bits(32 * self.instruction.length, 32), word);
            self.instruction.length += 1;
        }
    }

    #[inline]
    pub fn rules(&mut self) -> Step {
        let (codec, instruction) = (self.codec, self.instruction);
        legality::check(codec, &instruction, &mut |violation| {
            self.at = self.at.max(self.text.len());
            if !codec.is_strict() && self.llvm_overlooks(&violation) {
                self.warn(0, (violation.message)());
                return Ok(());
            }
            let start = violation.operand.map_or(0, |operand| self.attempt.starts[operand] as usize);
            self.violate(violation.rule, start, |_| (violation.message)())
        })
    }

    /// Sets bits that another operand may have set already. Gives false if it set them otherwise.
    pub fn share(&mut self, bits: Bits, value: u32) -> bool {
        let agrees = self.attempt.shared.get(bits) == 0 || self.instruction.words.get(bits) == value;
        self.attempt.shared.fill(bits);
        self.instruction.words.set(bits, value);
        agrees
    }

    #[inline]
    pub fn put(&mut self, slot: &Slot, value: u32) {
        slot.write(&mut self.instruction.words, value);
    }

    pub fn echo(&mut self, slot: &Slot, written: Written) {
        if let Some(free) = self.attempt.echo.operands.iter_mut().find(|entry| entry.is_none()) {
            *free = Some((slot.field, written));
        }
    }

    /// From `start` to the cursor, or the token at `start` if the cursor has not passed it.
    fn located(&self, start: usize, message: String) -> ParseError {
        let rest = &self.text[start.min(self.text.len())..];
        let is_rule = self.attempt.is_final || self.at >= self.text.len();
        let token = rest.iter().position(|byte| b" \t,".contains(byte)).unwrap_or(rest.len());
        let read = rest[..self.at.saturating_sub(start).min(rest.len())].trim_ascii_end().len();
        ParseError::new(start..start + if is_rule || read == 0 { token } else { read }, message)
    }

    #[inline]
    pub fn fail<T>(&mut self, start: usize, message: impl FnOnce(&Self) -> String) -> Step<T> {
        if self.explaining {
            self.error = Some(self.located(start, message(self)));
        }
        Err(Stop)
    }

    pub fn stop_with(&mut self, error: ParseError) -> Stop {
        self.error = self.explaining.then_some(error);
        Stop
    }

    /// A broken rule is an error, unless the dialect allows it or a marker waives it.
    #[cold]
    pub fn violate(&mut self, rule: Rule, start: usize, message: impl FnOnce(&Self) -> String) -> Step {
        if self.waived.contains(rule) {
            self.attempt.broken = self.attempt.broken.with(rule);
        } else if self.codec.dialect.allowed.contains(rule) {
            self.warnings.push(self.located(start, message(self)).with_rule(rule));
        } else {
            self.attempt.broke_rule = true;
            self.error = self.explaining.then(|| self.located(start, message(self)).with_rule(rule));
            return Err(Stop);
        }
        Ok(())
    }

    /// A value that LLVM cuts down without a word: a warning in its dialects, and an error in ours.
    #[cold]
    pub fn truncate(&mut self, start: usize, message: impl FnOnce(&Self) -> String) -> Step {
        if self.codec.is_strict() {
            return self.violate(Rule::TruncatedValue, start, message);
        }
        self.warn(start, message(self));
        Ok(())
    }

    pub fn warn(&mut self, start: usize, message: String) {
        self.warnings.push(self.located(start, message));
    }
}
