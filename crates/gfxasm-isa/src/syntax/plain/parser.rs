//! Reads the operands as tokens first, and then chooses the form that they fit.

use crate::encoding::{Bits, Words};
use crate::legality::{self, Stop};
use crate::operand::{Stored, constant, source::LITERAL};
use crate::syntax::{Echo, Expressions, Parsed, Parser, mnemonic};
use crate::tables::plan::{Plan, Token, register_end};
use crate::tables::tokens::{STEPS, sort};
use crate::tables::{Form, traits};
use crate::{Codec, Instruction};
use alloc::vec::Vec;

/// These reach the lanes over the constant bus.
const SCALAR: u16 = sort::SGPR | sort::VCC | sort::EXEC | sort::LITERAL;

#[derive(Default)]
struct Operands {
    numbers: [u16; STEPS],
    count: usize,
    literal: Option<u32>,
    next_free: [u16; 3],
    /// Where the modifiers start, or the text ends.
    end: usize,
}

/// The bytes from `at` in a text of eight or more, and the length of the token there.
#[inline(always)]
fn token(text: &[u8], at: usize) -> (u128, usize) {
    let eight = |at: usize| {
        let from = at.min(text.len() - 8);
        let bytes = text[from..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
        bytes.unbounded_shr(8 * (at - from) as u32)
    };
    let low = eight(at);
    let high = if length_within(low) == 8 { eight(at + 8) } else { 0 };
    (u128::from(low) | u128::from(high) << 64, if high == 0 { length_within(low) } else { 8 + length_within(high) })
}

/// How many bytes come before the first that is a comma, or lower as blanks are.
#[inline(always)]
fn length_within(bytes: u64) -> usize {
    const ONES: u64 = u64::MAX / 255;
    (bytes.wrapping_sub(ONES * (b',' as u64 + 1)) & !bytes & (ONES * 0x80)).trailing_zeros() as usize / 8
}

/// A number such as `0x400` that no 32-bit operand has as an inline constant.
fn literal(codec: &Codec, text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(b"0x").filter(|digits| (1..=8).contains(&digits.len()))?;
    let value = digits.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))?;
    constant::inline_code(codec, Stored::F32, value.into()).is_none().then_some(value)
}

impl Operands {
    #[inline(always)]
    fn read(&mut self, codec: &Codec, text: &[u8], mut at: usize) -> Option<()> {
        while at < text.len() {
            let (bytes, length) = (text.len() >= 8).then(|| token(text, at)).filter(|it| it.1 <= Token::LONGEST)?;
            let number = match Token::find(bytes, length) {
                Some(number) => number,
                None => self.literal.replace(literal(codec, &text[at..at + length])?).is_none().then_some(LITERAL)?,
            };
            let (file, end) = register_end(number);
            *self.numbers.get_mut(self.count)? = number;
            (self.count, self.next_free[file], at) = (self.count + 1, end.max(self.next_free[file]), at + length);
            match text[at..] {
                [b',', b' ', _, ..] => at += 2,
                [] => break,
                [b' ', b'a'..=b'z', ..] => {
                    at += 1;
                    break;
                }
                [b',', b'!'..=u8::MAX, ..] => at += 1,
                _ => return None,
            }
        }
        self.end = at;
        Some(())
    }

    /// Their bits and how many of them use the constant bus, if the plan takes them.
    #[inline(always)]
    fn place(&self, plan: &Plan) -> Option<(u64, u8)> {
        let (mut bits, mut scalars, mut left) = (0, 0, 0);
        for (step, &number) in plan.steps.iter().zip(&self.numbers).take(self.count) {
            let (own, wrong) = step.write(number);
            scalars += u8::from(step.is_source & (Token::at(number.into()).sort() & SCALAR != 0));
            (bits, left) = (bits | own, left | wrong);
        }
        (left == 0 && self.count == plan.operands.into()).then_some((bits, scalars))
    }

    fn rule_out(&self, plan: &Plan) -> bool {
        let mut pairs = plan.steps.iter().zip(&self.numbers).take(self.count);
        pairs.any(|(step, &number)| step.never_takes(Token::at(number.into())))
    }
}

/// What the general parser gives, if the statement is valid, needs no warning and has plain operands.
#[inline(always)]
pub(in crate::syntax) fn parse(codec: &Codec, text: &[u8], expressions: &mut dyn Expressions) -> Option<Parsed> {
    let (word, mut operands) = (mnemonic::up_to_blank(text), Operands::default());
    let blanks = text[word.len()..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    operands.read(codec, text, word.len() + blanks)?;
    let (name, suffix) = mnemonic::exact(word)?;
    let mut forms = name.forms(codec.class);
    let (index, layout, (bits, scalars)) = loop {
        let index = forms.next()?;
        let (layout, plan) = (Form::at(index).layout(), Form::at(index).plan(codec));
        if codec.offers(layout, suffix) {
            match operands.place(plan) {
                Some(placed) => break (index, layout, placed),
                None if operands.rule_out(plan) => {}
                // The general parser may find that this form fits, and the first that fits is the one.
                None => return None,
            }
        }
    };
    let mut instruction = codec.blank(index);
    instruction.words = instruction.words | Words([bits as u32, (bits >> 32) as u32, 0, 0, 0]);
    if operands.end < text.len() || !layout.has(traits::QUIET) {
        return with_modifiers(Parser::new(codec, text, expressions), instruction, &operands);
    }
    if let Some(value) = operands.literal {
        instruction.words.set(Bits(32 * instruction.length, 32), value);
        instruction.length += 1;
    }
    if legality::may_object(codec, layout, scalars) {
        legality::check(codec, &instruction, &mut |_| Err(Stop)).ok()?;
    }
    let next_free = operands.next_free;
    Some(Parsed { instruction, fixup: None, warnings: Vec::new(), next_free, echo: Echo::default() })
}

#[inline(always)]
fn with_modifiers(mut parser: Parser, instruction: Instruction, operands: &Operands) -> Option<Parsed> {
    (parser.instruction, parser.at) = (instruction, operands.end);
    (parser.attempt.operand, parser.attempt.next_free) = (operands.count, operands.next_free);
    parser.attempt.literal = operands.literal.map(|value| (value.into(), 1));
    parser.modifiers(instruction.layout().modifiers()).ok()?;
    parser.at_end().then(|| parser.end_form(instruction.form()).ok())??;
    // A warning needs the places of the operands.
    Some(parser.finish()).filter(|parsed| parsed.warnings.is_empty())
}
