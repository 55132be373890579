//! Reads the operands as tokens, and places them by the plan of the first form that they fit.

use super::{OFFSET, offset_of};
use crate::encoding::{Bits, Words};
use crate::legality::{self, Stop};
use crate::operand::source::{ABS, NEG, SEXT};
use crate::operand::{Slot, Stored, constant, immediate};
use crate::syntax::{Echo, Expressions, ParseError, Parsed, Parser, Value};
use crate::tables::plan::{Plan, Tally, Token};
use crate::tables::sixteen::{same, stops};
use crate::tables::tokens::sort;
use crate::tables::{Choices, Form, Layout};
use crate::{Codec, Filler, Instruction};
use alloc::vec::Vec;

const LONGEST: usize = 128;

/// A statement and whatever follows it, so that sixteen bytes can be read from any place in it.
type Window = [u8; LONGEST + 16];

/// The operands of a statement, placed in a form.
#[derive(Clone, Copy)]
struct Operands {
    form: u16,
    bits: u64,
    literal: Option<u32>,
    /// How many use the constant bus.
    scalars: u8,
    next_free: [u16; 3],
    /// Where the modifiers start, or the text ends.
    end: usize,
}

/// Why a form's plan does not take some operands.
enum Misfit {
    /// The form does not either, so the next one is to be tried.
    Certain,
    /// The general parser may find that the form does, and the first that fits is the one.
    Doubtful,
}

/// A number such as `0x400` that no 32-bit operand has as an inline constant.
#[cold]
#[inline(never)]
fn read_literal(codec: &Codec, text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(b"0x").filter(|digits| (1..=8).contains(&digits.len()))?;
    let value = digits.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))?;
    constant::inline_code(codec, Stored::F32, value.into()).is_none().then_some(value)
}

/// A register with `-`, `|...|` or `sext(...)`.
struct Signed {
    token: Token,
    /// That of the whole text.
    size: usize,
    signs: u64,
}

impl Signed {
    /// The one that starts the first `length` bytes, if the slot has bits for its signs.
    #[cold]
    #[inline(never)]
    fn read(slot: &Slot, text: &[u8], length: usize) -> Option<Signed> {
        let (open, close, signs): (_, &[u8], &[usize]) = match text {
            [b'-', b'|', ..] => (2, b"|", &[NEG, ABS]),
            [b'-', ..] => (1, b"", &[NEG]),
            [b'|', ..] => (1, b"|", &[ABS]),
            [b's', b'e', b'x', b't', b'(', ..] => (5, b")", &[SEXT]),
            _ => return None,
        };
        let bytes: &[u8; 16] = text[open..].first_chunk()?;
        let ends = stops(bytes) | same(bytes, &[b'|'; 16]) | 1 << 15;
        let inner = (ends.trailing_zeros() as usize).min(length.checked_sub(open)?);
        let token = Token::find(bytes, inner).filter(|token| token.facts() & sort::NUMBERED != 0)?;
        let is_stored = |bit: &Bits| bit.exists() && bit.low() < 64;
        let signs =
            signs.iter().try_fold(0, |all, &sign| Some(all | 1 << Some(slot.bit(sign)).filter(is_stored)?.low()))?;
        text[open + inner..length].starts_with(close).then_some(Signed {
            token,
            size: open + inner + close.len(),
            signs,
        })
    }
}

/// What the mnemonic of a statement of this length can mean, and where its operands start.
#[inline(always)]
fn read_mnemonic(codec: &Codec, window: &Window, length: usize) -> Option<(Choices, usize)> {
    let ([first, second, ..], ..=LONGEST) = (window.as_chunks().0, length) else { return None };
    let word = ((stops(first) | stops(second) << 16 | 1 << 31).trailing_zeros() as usize).min(length);
    let choices = Choices::of(codec.class, window.first_chunk()?, word)?;
    let is_blank = |at: usize| at < length && matches!(window[at], b' ' | b'\t');
    let mut start = (is_blank(word) || word == length).then_some(word + 1)?;
    while is_blank(start) {
        start += 1;
    }
    Some((choices, start))
}

impl Operands {
    #[inline(always)]
    fn read(codec: &Codec, mut choices: Choices, window: &Window, start: usize, length: usize) -> Option<Operands> {
        loop {
            let (form, plan) = (Form::at(choices.form), Form::at(choices.form).plan(codec));
            if plan.can_be_all || codec.offers(form.layout(), None) {
                match Operands::place(codec, choices.form, plan, window, start, length) {
                    Err(Misfit::Certain) => {}
                    placed => return placed.ok(),
                }
            }
            choices = choices.next(codec.class)?;
        }
    }

    #[inline(always)]
    fn place(
        codec: &Codec,
        form: u16,
        plan: &Plan,
        window: &Window,
        mut at: usize,
        length: usize,
    ) -> Result<Operands, Misfit> {
        let (mut bits, mut literal, mut tally, mut ends) = (0, None, Tally(0), [0; 4]);
        let (mut steps, mut end) = (plan.steps.iter(), length);
        while at < length {
            let (Some(step), Some(bytes)) = (steps.next(), window[at..].first_chunk()) else {
                return Err(Misfit::Doubtful);
            };
            let size = ((stops(bytes) | 1 << 14).trailing_zeros() as usize).min(length - at);
            let (token, size) = match Token::find(bytes, size) {
                Some(token) => (token, size),
                None if bytes[0] == b'0' && literal.is_none() => {
                    literal = Some(read_literal(codec, &bytes[..size]).ok_or(Misfit::Doubtful)?);
                    (Token::LITERAL, size)
                }
                None => {
                    let slot = Form::at(form).layout().operands().get(plan.steps.len() - 1 - steps.len());
                    let signed = slot.and_then(|slot| Signed::read(slot, &window[at..], length - at));
                    let Signed { token, size, signs } = signed.ok_or(Misfit::Doubtful)?;
                    bits |= signs;
                    (token, size)
                }
            };
            tally.add(step, token);
            let Some(own) = step.write(token).filter(|_| !tally.has_misfit()) else {
                return Err(if step.never_takes(token) { Misfit::Certain } else { Misfit::Doubtful });
            };
            let (file, last) = token.register_end();
            (bits, ends[file], at) = (bits | own, last.max(ends[file]), at + size);
            match (length - at, [window[at], window[at + 1]]) {
                (3.., after) if after == *b", " => at += 2,
                (0, _) => break,
                (2.., [b',', b'!'..=u8::MAX]) => at += 1,
                (2.., [b' ', b'a'..=b'z']) => (end, at) = (at + 1, length),
                _ => return Err(Misfit::Doubtful),
            }
        }
        let next_free = [0, 1, 2].map(|file| ends[file] as u16);
        let is_all = plan.steps.len() - steps.len() == plan.operands.into();
        is_all
            .then_some(Operands { form, bits, literal, scalars: tally.scalars(), next_free, end })
            .ok_or(Misfit::Doubtful)
    }

    /// The instruction, unless it has a modifier other than an offset, or breaks a rule.
    #[inline(always)]
    fn alone(&self, codec: &Codec, text: &[u8]) -> Option<Plain> {
        let form = Form::at(self.form);
        let (layout, plan) = (form.layout(), Some(form.plan(codec)).filter(|plan| plan.can_be_all)?);
        let mut early = form.base().early() | self.bits;
        if codec.dialect.filler() == Filler::Inline {
            early |= layout.filler.early();
        }
        if self.end < text.len() {
            early |= offset_bits(layout, &text[self.end - 1..])?;
        }
        let (early, late, length) = match (self.literal, plan.words) {
            (None, words) => (early, 0, words),
            (Some(value), 1) => (early | u64::from(value) << 32, 0, 2),
            (Some(value), _) => (early, value, 3),
        };
        let plain = Plain { early, late, form: self.form, length, next_free: self.next_free, target: 0 };
        (!legality::may_object(codec, layout, self.scalars) || is_legal(codec, plain.instruction())).then_some(plain)
    }

    #[inline(never)]
    fn with_modifiers(self, codec: &Codec, text: &[u8], expressions: &mut dyn Expressions) -> Option<Parsed> {
        let mut parser = Parser::new(codec, text, expressions);
        let layout = parser.begin_form(self.form);
        (parser.instruction.words, parser.at) = (parser.instruction.words | Words::from_early(self.bits), self.end);
        (parser.attempt.operand, parser.attempt.next_free) = (layout.operands().len(), self.next_free);
        parser.attempt.literal = self.literal.map(|value| (value.into(), 1));
        parser.modifiers(layout.modifiers()).ok()?;
        parser.at_end().then(|| parser.end_form(Form::at(self.form)).ok())??;
        // A warning needs the places of the operands.
        Some(parser.finish()).filter(|parsed| parsed.warnings.is_empty())
    }
}

#[inline(never)]
fn is_legal(codec: &Codec, instruction: Instruction) -> bool {
    legality::check(codec, &instruction, &mut |_| Err(Stop)).is_ok()
}

/// Those of a text such as ` offset:16`, if the number fits.
#[inline(never)]
fn offset_bits(layout: &Layout, text: &[u8]) -> Option<u64> {
    let (sign, digits) = match text.strip_prefix(OFFSET)? {
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    };
    // A leading zero would make it octal.
    let digits = Some(digits).filter(|digits| matches!(digits, [b'1'..=b'9', ..]) && digits.len() <= 8)?;
    let size =
        digits.iter().try_fold(0, |size, digit| digit.is_ascii_digit().then(|| 10 * size + i64::from(digit & 15)))?;
    let slot = offset_of(layout)?;
    let ((least, most), value) = (immediate::range(slot), sign * size);
    (least..=most).contains(&value).then(|| u64::from(value as u32 & slot.field.most()) << slot.field.low())
}

/// A parsed instruction of up to three words. Unlike [`Parsed`], it can stay in a CPU's registers.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Plain {
    early: u64,
    late: u32,
    form: u16,
    length: u8,
    pub next_free: [u16; 3],
    target: u8,
}

impl Plain {
    #[inline(always)]
    pub fn instruction(&self) -> Instruction {
        let mut words = Words::from_early(self.early);
        words.0[2] = self.late;
        Instruction { words, form: self.form, second: None, length: self.length }
    }

    /// For a branch: where its only operand starts, which has not been read. Its distance is zero.
    #[inline(always)]
    pub fn target(&self) -> Option<usize> {
        (self.target != 0).then_some(self.target.into())
    }

    /// Its bytes with zeros after them, and their count.
    #[inline(always)]
    pub fn bytes(&self) -> (u128, usize) {
        (u128::from(self.early) | u128::from(self.late) << 64, 4 * usize::from(self.length))
    }
}

/// Leaves the statement to a parse that has the source's symbols.
struct NoExpressions;

impl Expressions for NoExpressions {
    fn evaluate(&mut self, _: &[u8], start: usize, _: bool) -> Result<(Value, usize), ParseError> {
        Err(ParseError::new(start..start, ""))
    }
}

#[inline(always)]
fn window<'a>(text: &'a [u8], length: usize, padded: &'a mut Option<Window>) -> Option<&'a Window> {
    text.first_chunk().or_else(|| {
        let padded = padded.insert([0; _]);
        padded.get_mut(..length)?.copy_from_slice(&text[..length]);
        Some(padded)
    })
}

/// What the general parser gives, if the statement is valid, needs no warning and has plain operands.
#[inline(never)]
pub(in crate::syntax) fn parse(codec: &Codec, text: &[u8], expressions: &mut dyn Expressions) -> Option<Parsed> {
    let mut padded = None;
    let window = window(text, text.len(), &mut padded)?;
    let (choices, start) = read_mnemonic(codec, window, text.len())?;
    let operands = Operands::read(codec, choices, window, start, text.len())?;
    let Some(plain) = operands.alone(codec, text) else { return operands.with_modifiers(codec, text, expressions) };
    let (instruction, next_free) = (plain.instruction(), plain.next_free);
    Some(Parsed { instruction, fixup: None, warnings: Vec::new(), next_free, echo: Echo::default() })
}

/// Whether the text from `start` on is plain, and gives the instruction.
pub(in crate::syntax) fn reads_back(
    codec: &Codec,
    instruction: &Instruction,
    text: &mut Vec<u8>,
    start: usize,
) -> bool {
    let end = text.len();
    // To pad the text where it is spares a copy.
    text.extend_from_slice(&[0; size_of::<Window>()]);
    let read = codec.parse_plain(&text[start..], end - start);
    text.truncate(end);
    read.is_some_and(|plain| plain.target().is_none() && plain.instruction() == *instruction)
}

impl Codec {
    /// As [`Self::parse`] of the first `length` bytes, if they have plain operands and no expression. It is quickest
    /// where the text goes on after them.
    #[doc(hidden)]
    #[inline(always)]
    pub fn parse_plain(&self, text: &[u8], length: usize) -> Option<Plain> {
        let mut padded = None;
        let window = window(text, length, &mut padded)?;
        let (choices @ Choices { form, .. }, start) = read_mnemonic(self, window, length)?;
        if Form::at(form).plan(self).is_branch && start < length {
            let early = Form::at(form).base().early();
            return Some(Plain { early, late: 0, form, length: 1, next_free: [0; 3], target: start as u8 });
        }
        let operands = Operands::read(self, choices, window, start, length)?;
        if let Some(plain) = operands.alone(self, &text[..length]) {
            return Some(plain);
        }
        let Parsed { instruction, next_free, .. } =
            operands.with_modifiers(self, &text[..length], &mut NoExpressions)?;
        let Instruction { words, form, length: length @ ..=3, .. } = instruction else { return None };
        Some(Plain { early: words.early(), late: words.0[2], form, length, next_free, target: 0 })
    }
}
