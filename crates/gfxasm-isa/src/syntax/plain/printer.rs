//! Prints an instruction that is only a name and tokens.

use crate::encoding::Words;
use crate::operand::{Stored, constant};
use crate::syntax::Printer;
use crate::syntax::output::hex_digits;
use crate::tables::plan::{Plan, Token};
use crate::tables::tokens::{STEPS, sort};
use crate::tables::{Form, Lookup, Text};
use crate::{Codec, Instruction};
use alloc::vec::Vec;

const LONGEST_NAME: usize = 32;

/// The first two words of an instruction, with the plan that would print them.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Planned {
    bits: u64,
    plan: &'static Plan,
    name: Text,
    form: u16,
    /// The bits that keep the text from being tokens alone.
    others: u64,
}

impl Codec {
    /// Looks up the first two words of an instruction. It has few branches, so that a CPU can work on several at once.
    #[doc(hidden)]
    #[inline(always)]
    pub fn plan(&self, bits: u64) -> Planned {
        let words = Words([bits as u32, (bits >> 32) as u32, 0, 0, 0]);
        // No code that asks for an extension word has a token, so the plan will refuse those.
        let form = Lookup::find(self.class, words.0[0]).and_then(|lookup| lookup.likely_form(&words));
        let planned = Planned::new(self, form.unwrap_or(0), bits);
        if form.is_some() { planned } else { Planned { others: u64::MAX, ..planned } }
    }
}

impl Planned {
    /// The room that [`Self::write`] needs.
    pub const ROOM: usize = LONGEST_NAME + (Token::LONGEST + 2) * STEPS + 16;

    #[inline(always)]
    fn new(codec: &Codec, index: u16, bits: u64) -> Planned {
        let form = Form::at(index);
        let plan = form.plan(codec);
        let is_possible = plan.can_be_all & (form.name().len() <= LONGEST_NAME) & (codec.vgpr_msb == 0);
        let others = (bits ^ form.base().early()) & plan.fixed | u64::from(is_possible).wrapping_sub(1);
        Planned { bits, plan, name: form.name(), form: index, others }
    }

    /// The words that were looked up.
    #[inline(always)]
    pub fn bits(&self) -> u64 {
        self.bits
    }

    /// If not, [`Self::write`] will refuse it.
    #[inline(always)]
    pub fn seems_plain(&self) -> bool {
        self.others == 0
    }

    /// Writes a plain instruction in an LLVM dialect, and spoils the rest of the line. Gives the instruction's size and
    /// the length of its text.
    #[inline(always)]
    pub fn write(&self, codec: &Codec, line: &mut [u8; Planned::ROOM]) -> Option<(usize, usize)> {
        (self.seems_plain() && !codec.is_strict()).then(|| self.write_operands(codec, line))?
    }

    /// As [`Self::write`], in any dialect. Strict text is not read back, so it lacks any marker that it needs.
    #[inline(always)]
    pub fn write_unread(&self, codec: &Codec, line: &mut [u8; Planned::ROOM]) -> Option<(usize, usize)> {
        self.seems_plain().then(|| self.write_operands(codec, line))?
    }

    /// Appends an instruction that only its modifiers keep from being plain, in an LLVM dialect. Gives its size.
    pub fn print_with_modifiers(&self, codec: &Codec, out: &mut Vec<u8>) -> Option<usize> {
        let words = Words([self.bits as u32, (self.bits >> 32) as u32, 0, 0, 0]);
        let instruction = Instruction { words, form: self.form, second: None, length: 2 };
        (self.plan.size == 8 && !codec.is_strict() && self.print(codec, &instruction, out)).then_some(8)
    }

    fn print(&self, codec: &Codec, instruction: &Instruction, out: &mut Vec<u8>) -> bool {
        let (layout, start) = (instruction.layout(), out.len());
        if self.others & !layout.modifier_bits.early() != 0 {
            return false;
        }
        out.extend_from_slice(&[0; Planned::ROOM]);
        let written = out.last_chunk_mut().and_then(|line| self.write_operands(codec, line));
        let Some((_, length)) = written.filter(|&(size, _)| size == instruction.size()) else {
            out.truncate(start);
            return false;
        };
        out.truncate(start + length);
        if self.others != 0 {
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

    #[inline(always)]
    fn write_operands(&self, codec: &Codec, line: &mut [u8; Planned::ROOM]) -> Option<(usize, usize)> {
        let Planned { bits, plan, name, .. } = *self;
        let suffix = Token::at(plan.suffixes[usize::from(codec.is_strict())].into());
        line[..LONGEST_NAME].copy_from_slice(name.padded().get(..LONGEST_NAME)?);
        line.get_mut(name.len()..name.len() + 16)?.copy_from_slice(suffix.padded());
        let (mut size, mut length, mut left) = (usize::from(plan.size), name.len() + suffix.length(), 0);
        for (index, step) in plan.steps.iter().enumerate() {
            // Few forms have the last. To test for each of the others would cost more than to copy nothing.
            if index == STEPS - 1 && usize::from(plan.operands) < STEPS {
                break;
            }
            let (token, place) = (step.read(bits), line.get_mut(length..length + 16)?);
            left |= token.sort() & step.leaves;
            place.copy_from_slice(token.padded());
            length += token.length();
            if token.sort() == sort::LITERAL {
                length += write_literal(codec, (bits >> 32) as u32, place).filter(|_| plan.size == 4)?;
                size = 8;
            }
        }
        (left == 0).then(|| (size, length - usize::from(plan.excess)))
    }
}

/// Fills in a literal's token, which is only its comma, unless an inline constant has the value. Gives the bytes added.
#[inline(never)]
fn write_literal(codec: &Codec, value: u32, place: &mut [u8]) -> Option<usize> {
    let (digits, count) = hex_digits(value);
    place[..2].copy_from_slice(b"0x");
    place[2..10].copy_from_slice(&digits);
    place[2 + count..][..2].copy_from_slice(b", ");
    constant::inline_code(codec, Stored::F32, value.into()).is_none().then_some(2 + count)
}

/// Appends the text and gives true, if the operands are plain.
#[inline]
pub(in crate::syntax) fn print(codec: &Codec, instruction: &Instruction, out: &mut Vec<u8>) -> bool {
    Planned::new(codec, instruction.form, instruction.words.early()).print(codec, instruction, out)
}
