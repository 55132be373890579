//! Prints an instruction that is only a name and tokens.

use super::{OFFSET, offset_of};
use crate::encoding::Words;
use crate::operand::{Stored, constant, immediate};
use crate::syntax::Printer;
use crate::syntax::digits::{decimal_digits, hex_digits};
use crate::tables::plan::{Plan, Step, Tally, Token};
use crate::tables::tokens::fact;
use crate::tables::{Form, Prefixes};
use crate::{Codec, Instruction, Wave};
use alloc::vec::Vec;

const LONGEST_NAME: usize = 32;

/// The room that a plain instruction is written in. What follows its text is spoilt.
#[doc(hidden)]
pub type PlainLine = [u8; Tally::LENGTHS + 16];

/// Writes plain instructions in an LLVM dialect. It has what a loop should not look up again for each.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct PlainPrinter {
    codec: Codec,
    prefixes: Prefixes,
    wave: Wave,
}

impl PlainPrinter {
    /// There is none where text is read back, or has comments on high registers.
    #[inline(always)]
    pub fn new(codec: &Codec) -> Option<PlainPrinter> {
        PlainPrinter::unread(codec).filter(|_| !codec.is_strict())
    }

    /// For a caller who reads strict text back in some other way. The text lacks any marker that it needs.
    #[inline(always)]
    pub fn unread(codec: &Codec) -> Option<PlainPrinter> {
        let (prefixes, wave) = (Prefixes::of(codec.class), codec.target().wave());
        (codec.vgpr_msb == 0).then_some(PlainPrinter { codec: *codec, prefixes, wave })
    }

    /// As [`Self::write`], and quicker where most instructions are tokens alone.
    #[inline(always)]
    pub fn write_any(&self, planned: &Planned, line: &mut PlainLine) -> Option<PlainSize> {
        planned.write_tokens_as(self.codec.is_strict(), line).or_else(|| self.write(planned, line))
    }

    /// Looks up the first two words of an instruction. A loop of these lets a CPU wait for several tables at once.
    #[inline(always)]
    pub fn plan(&self, bits: u64) -> Option<Planned> {
        // No code that asks for an extension word has a token, so the plan will refuse those.
        let form = self.prefixes.find(bits as u32).likely_form(&Words::from_early(bits))?;
        let plan = form.plan_in(self.wave);
        Some(Planned { bits, form, plan, others: plan.other_bits(bits) })
    }

    /// Writes a plain instruction that may have a literal or an offset.
    #[inline(always)]
    pub fn write(&self, planned: &Planned, line: &mut PlainLine) -> Option<PlainSize> {
        match planned.others {
            0 => write_operands(&self.codec, planned.form, planned.bits, line),
            u64::MAX => None,
            others => write_with_offset(&self.codec, planned.form, planned.bits, others, line),
        }
    }

    /// Writes a branch whose only operand is its distance.
    #[inline(always)]
    pub fn write_branch(&self, planned: &Planned, line: &mut PlainLine) -> Option<PlainSize> {
        let Planned { bits, form, plan, .. } = *planned;
        plan.is_branch.then_some(())?;
        let (start, (digits, count)) = (write_name(form, plan, false, line)?, decimal_digits(bits & 0xffff)?);
        line[start..][..8].copy_from_slice(&digits);
        Some(PlainSize { words: 1, length: (start + count) as u8 })
    }
}

/// The first two words of an instruction, with the plan that would print them.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Planned {
    pub bits: u64,
    form: &'static Form,
    plan: &'static Plan,
    others: u64,
}

/// The count of an instruction's words, and the length of its text.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct PlainSize {
    pub words: u8,
    pub length: u8,
}

impl Planned {
    /// If not, [`Self::write_tokens`] will refuse it.
    #[inline(always)]
    pub fn seems_plain(&self) -> bool {
        self.others == 0
    }

    /// Writes an instruction that is tokens alone. It calls nothing, so a loop keeps its values in registers.
    #[inline(always)]
    pub fn write_tokens(&self, line: &mut PlainLine) -> Option<PlainSize> {
        self.write_tokens_as(false, line)
    }

    #[inline(always)]
    fn write_tokens_as(&self, is_strict: bool, line: &mut PlainLine) -> Option<PlainSize> {
        let Planned { bits, form, plan, others: 0 } = *self else { return None };
        // To test for each of the first three would cost more than to copy nothing.
        let (first, later) = plan.steps.split_at(3);
        let mut tally =
            write_steps(first, Tally(write_name(form, plan, is_strict, line)? as u64), bits, line, |_, _| Some(0))?;
        if plan.operands > 3 {
            tally = write_steps(later, tally, bits, line, |_, _| Some(0))?;
        }
        tally.is_finished().then_some(())?;
        Some(PlainSize { words: plan.words, length: text_length(plan, tally) })
    }
}

#[inline(always)]
fn text_length(plan: &Plan, tally: Tally) -> u8 {
    Tally(tally.0 - u64::from(plan.excess)).length() as u8
}

/// With its suffix and a blank. Gives their length.
#[inline(always)]
fn write_name(form: &Form, plan: &Plan, is_strict: bool, line: &mut PlainLine) -> Option<usize> {
    let blank = form.name().len() + usize::from(plan.suffixes[usize::from(is_strict)]);
    line[..LONGEST_NAME].copy_from_slice(form.name().first_32());
    *line[..LONGEST_NAME + 1].get_mut(blank)? = b' ';
    Some(blank + 1)
}

/// `finish` sees each token where it was written, and gives the bytes that it has added.
#[inline(always)]
fn write_steps(
    steps: &[Step],
    mut tally: Tally,
    bits: u64,
    line: &mut PlainLine,
    mut finish: impl FnMut(Token, &mut [u8; 16]) -> Option<usize>,
) -> Option<Tally> {
    for step in steps {
        let (token, place) = (step.read(bits), line[tally.length()..].first_chunk_mut()?);
        tally.add(step, token);
        *place = *token.padded();
        tally.0 += finish(token, place)? as u64;
    }
    Some(tally)
}

#[inline(never)]
fn write_operands(codec: &Codec, form: &Form, bits: u64, line: &mut PlainLine) -> Option<PlainSize> {
    let plan = form.plan(codec);
    let finish = |token: Token, place: &mut [u8; 16]| match token.facts() & fact::UNFINISHED {
        0 => Some(0),
        _ => write_literal(codec, (bits >> 32) as u32, place).filter(|_| plan.words == 1),
    };
    let (steps, start) = (plan.steps.get(..plan.operands.into())?, write_name(form, plan, codec.is_strict(), line)?);
    let tally = write_steps(steps, Tally(start as u64), bits, line, finish).filter(|tally| !tally.has_misfit())?;
    Some(PlainSize { words: plan.words + u8::from(!tally.is_finished()), length: text_length(plan, tally) })
}

/// Fills in a literal's token, which is only its comma, unless an inline constant has the value. Gives the bytes added.
#[inline(never)]
fn write_literal(codec: &Codec, value: u32, place: &mut [u8; 16]) -> Option<usize> {
    let (digits, count) = hex_digits(value);
    place[..2].copy_from_slice(b"0x");
    place[2..10].copy_from_slice(&digits);
    place[2 + count..][..2].copy_from_slice(b", ");
    constant::inline_code(codec, Stored::F32, value.into()).is_none().then_some(2 + count)
}

/// As `write_operands`, where the `others` are all in the offset.
#[inline(never)]
fn write_with_offset(codec: &Codec, form: &Form, bits: u64, others: u64, line: &mut PlainLine) -> Option<PlainSize> {
    let slot =
        offset_of(form.layout()).filter(|slot| others & !(u64::from(slot.field.most()) << slot.field.low()) == 0)?;
    let value = immediate::stored_value(slot, Words::from_early(bits).get_early(slot.field));
    let PlainSize { words, length } = write_operands(codec, form, bits, line)?;
    let ((digits, count), sign) = (decimal_digits(value.unsigned_abs())?, usize::from(value < 0));
    let place = line[length.into()..].first_chunk_mut::<{ OFFSET.len() + 9 }>()?;
    place[..OFFSET.len()].copy_from_slice(OFFSET);
    place[OFFSET.len()] = b'-';
    place[OFFSET.len() + sign..][..8].copy_from_slice(&digits);
    Some(PlainSize { words, length: length + (OFFSET.len() + sign + count) as u8 })
}

/// Appends the text and gives true, if the operands are plain.
pub(in crate::syntax) fn print(codec: &Codec, instruction: &Instruction, out: &mut Vec<u8>) -> bool {
    let (form, layout, bits, start) = (instruction.form(), instruction.layout(), instruction.words.early(), out.len());
    let others = form.plan(codec).other_bits(bits);
    if codec.vgpr_msb != 0 || !form.plan(codec).can_be_all || others & !layout.modifier_bits.early() != 0 {
        return false;
    }
    out.extend_from_slice(&[0; size_of::<PlainLine>()]);
    let written = out.last_chunk_mut().and_then(|line| write_operands(codec, form, bits, line));
    let Some(PlainSize { length, .. }) = written.filter(|written| written.words == instruction.length) else {
        out.truncate(start);
        return false;
    };
    out.truncate(start + usize::from(length));
    if others != 0 {
        let mut printer = Printer::new(codec, instruction, out);
        printer.modifiers(layout);
        if printer.marked {
            drop(printer);
            out.truncate(start);
            return false;
        }
    }
    true
}
