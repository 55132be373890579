//! Short ways for plain instructions, whose operands are all tokens of the tables. Most of real code is plain.
//!
//! They follow the form's plan, and so seldom branch on what an operand is. Whatever they leave goes the general way,
//! and a property test holds the two equal.

mod parser;
mod printer;
#[cfg(test)]
mod tests;

pub use parser::Plain;
pub(super) use parser::{parse, reads_back};
pub(super) use printer::print;
pub use printer::{PlainLine, PlainPrinter, PlainSize, Planned};

use crate::Modifier;
use crate::operand::{Kind, Slot, flag};
use crate::tables::Layout;

const OFFSET: &[u8; 8] = b" offset:";

/// The commonest modifier by far, where it is a decimal number and nothing more.
#[inline]
fn offset_of(layout: &Layout) -> Option<&'static Slot> {
    let slot = layout.modifiers().iter().find(|slot| slot.is(Modifier::Offset))?;
    let is_special = slot.flags & !(flag::SIGNED | flag::NOT_NEGATIVE | flag::ANY_ORDER) != 0 || slot.high.exists();
    (slot.kind == Kind::Number && slot.field.exists() && !is_special).then_some(slot)
}
