//! How many registers an operand has, where other fields decide that.

use super::{Kind, Slot, image};
use crate::legality::Rule;
use crate::syntax::{Parser, Step};
use crate::tables::Known;
use crate::{Codec, Feature, Instruction};
use alloc::{format, string::String};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    Fixed,
    /// An index, an offset, both, a 64-bit address, or nothing.
    BufferAddress,
    /// One more with `tfe`.
    PlusStatus,
    /// The components of `dmask`.
    ImageData,
    /// Four components, whatever `dmask` says.
    Gathered,
    /// Scaled down from 8-bit elements to those of 6 or 4 bits.
    ElementFormat,
}

#[inline]
pub(crate) fn count(codec: &Codec, instruction: &Instruction, slot: &Slot) -> u8 {
    let stated = slot.registers[codec.target().wave() as usize];
    if slot.width == Width::Fixed { stated } else { derived(codec, instruction, slot, stated.into()) as u8 }
}

fn derived(codec: &Codec, instruction: &Instruction, slot: &Slot, stated: u32) -> u32 {
    let field = |name| instruction.field(name);
    let image = |components: u32| {
        let packed = field(Known::D16) != 0 && !codec.has(Feature::SpreadD16);
        components.div_ceil(if packed { 2 } else { 1 }) + field(Known::Tfe)
    };
    match slot.width {
        Width::Fixed => stated,
        Width::BufferAddress if field(Known::Addr64) != 0 => 2,
        Width::BufferAddress => field(Known::Offen) + field(Known::Idxen),
        Width::PlusStatus => stated + field(Known::Tfe),
        Width::ImageData => image(field(Known::Dmask).count_ones().max(1)),
        Width::Gathered => image(4),
        Width::ElementFormat => {
            match instruction.words.get(slot.by) | instruction.words.get(slot.high) << slot.by.width() {
                2 | 3 => stated * 3 / 4,
                4 => stated / 2,
                _ => stated,
            }
        }
    }
}

pub(super) fn registers(count: u8) -> String {
    if count == 1 { "one register".into() } else { format!("{count} registers") }
}

/// Compares what the text gave with what its modifiers ask for.
pub(crate) fn check_counts(parser: &mut Parser) -> Step {
    for (index, slot) in parser.instruction.layout().operands().iter().enumerate() {
        let (given, start) = (parser.attempt.counts[index], parser.attempt.starts[index] as usize);
        if slot.kind == Kind::ImageAddress {
            image::check_address(parser, slot, start)?;
        }
        let wanted = count(parser.codec, &parser.instruction, slot);
        if slot.width == Width::Fixed || given == wanted || given == super::source::ANY_COUNT {
            continue;
        }
        let reason = match slot.width {
            Width::BufferAddress => "idxen and offen each take one, and addr64 takes two",
            Width::PlusStatus => "tfe adds one",
            Width::ElementFormat => "the format of its elements decides that",
            Width::Gathered => "four components, which d16 packs in pairs, and one more for tfe",
            _ => "a component for each bit of dmask, which d16 packs in pairs, and one more for tfe",
        };
        let wanted = if wanted == 0 { "off".into() } else { registers(wanted) };
        parser.violate(Rule::RegisterCount, start, |_| format!("expected {wanted}: {reason}"))?;
    }
    Ok(())
}
