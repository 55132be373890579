//! The target and the four sources of an export.

use super::Slot;
use super::register::{self, FIRST_VECTOR, Register};
use crate::Instruction;
use crate::bits::Bits;
use crate::syntax::{Parser, Printer, Step};
use crate::tables::{Known, NameSet};

pub(super) fn print_target(printer: &mut Printer, slot: &Slot) {
    printer.name_or_code(NameSet::ExportTarget, printer.value(slot), "invalid_target_");
}

pub(super) fn parse_target(parser: &mut Parser, slot: &Slot) -> Step {
    let target = parser.name_or_code(NameSet::ExportTarget, slot)?;
    parser.put(slot, target);
    Ok(())
}

/// With `compr`, the first two fields each serve two sources.
pub(crate) fn source(instruction: &Instruction, slot: &Slot) -> Option<Register> {
    let index = if instruction.field(Known::Compr) != 0 { slot.value / 2 } else { slot.value };
    let number = instruction.words.get(Bits(32 + 8 * index, 8));
    (instruction.field(Known::En) >> slot.value & 1 != 0).then(|| Register::new(FIRST_VECTOR + number as u16, 1))
}

pub(super) fn print_source(printer: &mut Printer, slot: &Slot) {
    match source(printer.instruction, slot) {
        Some(register) => register::print(printer, register),
        None => printer.word("off"),
    }
}

pub(super) fn parse_source(parser: &mut Parser, slot: &Slot) -> Step {
    let start = parser.at;
    if parser.eat_word("off") {
        return Ok(());
    }
    match register::parse(parser)?.map(|spelt| spelt.register) {
        Some(register) if register == Register::new(register.code.max(FIRST_VECTOR), 1) => {
            parser.put(slot, register.code.into());
            let enables = parser.instruction.format().field(Known::En);
            parser.instruction.words.fill(Bits(enables.low() + slot.value, 1));
            Ok(())
        }
        _ => parser.fail(start, |_| "invalid operand for instruction: expected a VGPR or off".into()),
    }
}

/// Moves the third source to the second field, once the text has said `compr`.
pub(super) fn compress(parser: &mut Parser, start: usize) -> Step {
    let (sources, enables) = (parser.instruction.words.0[1].to_le_bytes(), parser.instruction.field(Known::En));
    let [low, high] = [0, 2].map(|first| enables >> first & 1);
    if sources[0] != sources[1] || sources[2] != sources[3] || enables != low * 3 + high * 12 {
        parser
            .truncate(start, |_| "with compr, the second and fourth sources must repeat the first and third".into())?;
    }
    parser.instruction.words.0[1] = u32::from_le_bytes([sources[0], sources[2], 0, 0]);
    parser.instruction.words.set(parser.instruction.format().field(Known::En), low * 3 + high * 12);
    Ok(())
}
