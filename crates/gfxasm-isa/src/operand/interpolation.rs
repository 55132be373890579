//! The attribute and the parameter slot of an interpolation.

use super::Slot;
use crate::legality::Rule;
use crate::syntax::{Parser, Printer, Step};
use crate::tables::NameSet;

const CHANNELS: &[u8; 4] = b"xyzw";

pub(super) fn print_attribute(printer: &mut Printer, slot: &Slot) {
    let words = &printer.instruction.words;
    printer.word("attr");
    printer.decimal(words.get(slot.field));
    printer.byte(b'.');
    printer.byte(CHANNELS[words.get(slot.high) as usize]);
}

pub(super) fn parse_attribute(parser: &mut Parser, slot: &Slot) -> Step {
    let start = parser.at;
    let parts = match parser.word() {
        [b'a', b't', b't', b'r', digits @ .., b'.', channel] => {
            let number = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<u32>().ok());
            number.filter(|&number| number <= slot.field.most()).zip(CHANNELS.iter().position(|known| known == channel))
        }
        _ => None,
    };
    let Some((number, channel)) = parts else { return parser.fail(start, |_| "expected attr0.x to attr32.w".into()) };
    parser.take_word();
    if number > 32 {
        parser.violate(Rule::ReservedValue, start, |_| "the last attribute is attr32".into())?;
    }
    parser.put(slot, number | (channel as u32) << slot.field.width());
    Ok(())
}

pub(super) fn print_slot(printer: &mut Printer, slot: &Slot) {
    printer.name_or_code(NameSet::InterpolationSlot, printer.value(slot), "invalid_param_");
}

pub(super) fn parse_slot(parser: &mut Parser, slot: &Slot) -> Step {
    let value = parser.name_or_code(NameSet::InterpolationSlot, slot)?;
    parser.put(slot, value);
    Ok(())
}
