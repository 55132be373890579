//! Reads the operands as tokens, and places them by the plan of the first form that they fit.

use super::{OFFSET, offset_of};
use crate::encoding::{Bits, Words};
use crate::legality::{self, Stop};
use crate::operand::source::{ABS, NEG, SEXT};
use crate::operand::{Stored, constant, immediate};
use crate::syntax::{Echo, Expressions, ParseError, Parsed, Parser, Value};
use crate::tables::plan::{Plan, Step, Tally, Token};
use crate::tables::sixteen::{same, stops};
use crate::tables::tokens::sort;
use crate::tables::{Choices, Form, Layout};
use crate::{Codec, Filler, Instruction};
use alloc::vec::Vec;
use core::hint::cold_path;

const LONGEST: usize = 128;

/// A statement and whatever follows it, so that sixteen bytes can be read from any place in it.
type Window = [u8; LONGEST + 16];

#[derive(Clone, Copy)]
struct Statement<'a> {
    codec: &'a Codec,
    window: &'a Window,
    length: usize,
}

impl<'a> Statement<'a> {
    /// The first `length` bytes of `text`. Where too little follows them, they are copied to `padded`.
    #[inline(always)]
    fn new(codec: &'a Codec, text: &'a [u8], length: usize, padded: &'a mut Option<Window>) -> Option<Statement<'a>> {
        (length <= LONGEST).then_some(())?;
        let window = text.first_chunk().unwrap_or_else(|| {
            let padded = padded.insert([0; _]);
            padded[..length].copy_from_slice(&text[..length]);
            padded
        });
        Some(Statement { codec, window, length })
    }

    #[inline(always)]
    fn sixteen_at(&self, at: usize) -> Option<&'a [u8; 16]> {
        (at < self.length).then(|| self.window[at..].first_chunk())?
    }

    /// What the mnemonic can mean, and where the operands start.
    #[inline(always)]
    fn read_mnemonic(&self) -> Option<(Choices, usize)> {
        let Statement { codec, window, length } = *self;
        let [first, second] = [0, 1].map(|index| &window.as_chunks().0[index]);
        let word = ((stops(first) | stops(second) << 16 | 1 << 31).trailing_zeros() as usize).min(length);
        let choices = Choices::of(codec.class, window.first_chunk()?, word)?;
        let is_blank = |at: usize| at < length && matches!(window[at], b' ' | b'\t');
        let mut start = (is_blank(word) || word == length).then_some(word + 1)?;
        while is_blank(start) {
            start += 1;
        }
        Some((choices, start))
    }
}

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
    /// The one that starts the first `length` bytes, if the form has bits for the signs of the operand with this index.
    #[cold]
    #[inline(never)]
    fn read(form: u16, index: usize, text: &[u8], length: usize) -> Option<Signed> {
        let slot = Form::at(form).layout().operands().get(index)?;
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

/// The length of the word that the bytes start with, or one that no token has.
#[inline(always)]
fn word_size(bytes: &[u8; 16]) -> usize {
    (stops(bytes) | 1 << 14).trailing_zeros() as usize
}

/// What the operands so far add up to.
struct Sum {
    bits: u64,
    literal: Option<u32>,
    tally: Tally,
    /// One past the last register of each file.
    ends: [u32; 4],
}

impl Sum {
    #[inline(always)]
    fn add(&mut self, step: &Step, token: Token) -> Result<(), Misfit> {
        self.tally.add(step, token);
        let Some(own) = step.write(token).filter(|_| !self.tally.has_misfit()) else {
            return Err(if step.never_takes(token) { Misfit::Certain } else { Misfit::Doubtful });
        };
        let (file, last) = token.register_end();
        (self.bits, self.ends[file]) = (self.bits | own, last.max(self.ends[file]));
        Ok(())
    }

    /// Adds the operand with this index, which is at `at`, and gives where it ends.
    #[inline(always)]
    fn add_any(
        &mut self,
        statement: &Statement,
        form: u16,
        index: usize,
        step: &Step,
        at: usize,
    ) -> Result<usize, Misfit> {
        let Statement { codec, window, length } = *statement;
        let bytes = statement.sixteen_at(at).ok_or(Misfit::Doubtful)?;
        let size = word_size(bytes).min(length - at);
        let (token, size) = match Token::find(bytes, size) {
            Some(token) => (token, size),
            None if bytes[0] == b'0' && self.literal.is_none() => {
                self.literal = Some(read_literal(codec, &bytes[..size]).ok_or(Misfit::Doubtful)?);
                (Token::LITERAL, size)
            }
            None => {
                let signed = Signed::read(form, index, &window[at..], length - at);
                let Signed { token, size, signs } = signed.ok_or(Misfit::Doubtful)?;
                self.bits |= signs;
                (token, size)
            }
        };
        self.add(step, token).map(|()| at + size)
    }
}

impl Operands {
    /// With the plan of their form.
    #[inline(always)]
    fn read(statement: &Statement, mut choices: Choices, start: usize) -> Option<(Operands, &'static Plan)> {
        let codec = statement.codec;
        loop {
            let (form, plan) = (Form::at(choices.form), Form::at(choices.form).plan(codec));
            if plan.can_be_all || codec.offers(form.layout(), None) {
                match Operands::place(statement, choices.form, plan, start) {
                    Err(Misfit::Certain) => {}
                    placed => return Some((placed.ok()?, plan)),
                }
            }
            choices = choices.next(codec.class)?;
        }
    }

    #[inline(always)]
    fn place(statement: &Statement, form: u16, plan: &Plan, mut at: usize) -> Result<Operands, Misfit> {
        let Statement { window, length, .. } = *statement;
        let mut sum = Sum { bits: 0, literal: None, tally: Tally(0), ends: [0; 4] };
        let mut end = length;
        if let [earlier @ .., last] = plan.steps.get(..plan.operands.into()).ok_or(Misfit::Doubtful)? {
            for (index, step) in earlier.iter().enumerate() {
                let bytes = statement.sixteen_at(at).ok_or(Misfit::Doubtful)?;
                let size = word_size(bytes);
                if let Some(token) = Token::find_with_comma(bytes, size).filter(|_| at + size + 2 < length) {
                    sum.add(step, token)?;
                    at += size + 2;
                    continue;
                }
                cold_path();
                at = sum.add_any(statement, form, index, step, at)?;
                at += match window[at..length] {
                    [b',', b' ', ..] => 2,
                    [b',', ..] => 1,
                    _ => return Err(Misfit::Doubtful),
                };
            }
            at = sum.add_any(statement, form, earlier.len(), last, at)?;
            match window[at..length] {
                [] => {}
                [b' ', b'a'..=b'z', ..] => end = at + 1,
                _ => return Err(Misfit::Doubtful),
            }
        } else if at < length {
            return Err(Misfit::Doubtful);
        }
        let (Sum { bits, literal, tally, ends }, files) = (sum, [0, 1, 2]);
        Ok(Operands { form, bits, literal, scalars: tally.scalars(), next_free: files.map(|it| ends[it] as u16), end })
    }

    /// The instruction, unless it has a modifier other than an offset, or breaks a rule.
    #[inline(always)]
    fn alone(&self, codec: &Codec, plan: &Plan, text: &[u8]) -> Option<Plain> {
        let form = Some(Form::at(self.form)).filter(|_| plan.can_be_all)?;
        let (layout, mut early) = (form.layout(), form.base().early() | self.bits);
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

/// What the general parser gives, if the statement is valid, needs no warning and has plain operands.
#[inline(never)]
pub(in crate::syntax) fn parse(codec: &Codec, text: &[u8], expressions: &mut dyn Expressions) -> Option<Parsed> {
    let mut padded = None;
    let statement = Statement::new(codec, text, text.len(), &mut padded)?;
    let (choices, start) = statement.read_mnemonic()?;
    let (operands, plan) = Operands::read(&statement, choices, start)?;
    let Some(plain) = operands.alone(codec, plan, text) else {
        return operands.with_modifiers(codec, text, expressions);
    };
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
        let statement = Statement::new(self, text, length, &mut padded)?;
        let (choices @ Choices { form, .. }, start) = statement.read_mnemonic()?;
        if Form::at(form).plan(self).is_branch && start < length {
            let early = Form::at(form).base().early();
            return Some(Plain { early, late: 0, form, length: 1, next_free: [0; 3], target: start as u8 });
        }
        let (operands, plan) = Operands::read(&statement, choices, start)?;
        if let Some(plain) = operands.alone(self, plan, &text[..length]) {
            return Some(plain);
        }
        let Parsed { instruction, next_free, .. } =
            operands.with_modifiers(self, &text[..length], &mut NoExpressions)?;
        let Instruction { words, form, length: length @ ..=3, .. } = instruction else { return None };
        Some(Plain { early: words.early(), late: words.0[2], form, length, next_free, target: 0 })
    }
}
