//! gfx12's temporal hint, whose names depend on the kind of access and on the scope.

use super::{Slot, flag};
use crate::syntax::{Parser, Printer, Step};
use crate::tables::{Known, NameSet};
use crate::{Codec, Instruction};
use alloc::format;

const BYPASS: u32 = 3;
const CASCADE: u32 = 4;
const DEVICE_SCOPE: u32 = 2;
const SYSTEM_SCOPE: u32 = 3;

fn names(slot: &Slot) -> NameSet {
    match slot.flags & (flag::LOAD | flag::STORE | flag::ATOMIC) {
        flag::LOAD => NameSet::LoadHint,
        flag::STORE => NameSet::StoreHint,
        _ => NameSet::AtomicHint,
    }
}

/// The names of the hints that the slot can hold.
pub(crate) fn hints(codec: &Codec, slot: &Slot) -> impl Iterator<Item = &'static str> {
    names(slot).names(codec.class).filter(|name| u32::from(name.value) <= slot.most()).map(|name| name.text.as_str())
}

fn bypasses(instruction: &Instruction, slot: &Slot) -> bool {
    !slot.has(flag::ATOMIC)
        && slot.read(&instruction.words) == BYPASS
        && instruction.field(Known::Scope) == SYSTEM_SCOPE
}

pub(super) fn print(printer: &mut Printer, slot: &Slot) {
    let (hint, strict) = (printer.value(slot), printer.codec.is_strict());
    if hint == 0 {
        return;
    }
    printer.keyword(slot.keyword);
    if bypasses(printer.instruction, slot) {
        printer.word(if slot.has(flag::LOAD) { "TH_LOAD_BYPASS" } else { "TH_STORE_BYPASS" });
    } else if slot.has(flag::ATOMIC) && hint & CASCADE != 0 && !strict {
        if printer.instruction.field(Known::Scope) >= DEVICE_SCOPE {
            printer.named(NameSet::AtomicHint, hint & !1);
        } else {
            printer.word("TH_ATOMIC_");
            printer.hex(hint);
        }
    } else if printer.named(names(slot), hint) {
    } else if strict {
        printer.code(hint);
    } else {
        printer.hex(hint);
    }
}

pub(super) fn parse(parser: &mut Parser, slot: &Slot) -> Step {
    parser.keyword()?;
    parse_hint(parser, slot)
}

pub(super) fn is_hint(codec: &Codec, slot: &Slot, hint: u32) -> bool {
    hint == 0 || names(slot).name_of(codec.class, hint).is_some()
}

pub(super) fn parse_hint(parser: &mut Parser, slot: &Slot) -> Step {
    let (start, word) = (parser.at, parser.word());
    let is_default = word == b"TH_DEFAULT" || matches!(word, b"TH_LOAD_RT" | b"TH_STORE_RT" | b"TH_ATOMIC_RT");
    if is_default {
        parser.take_word();
        return Ok(());
    }
    let hint = parser.name_or_code(names(slot), slot)?;
    if hint > slot.most() {
        return parser.fail(start, |_| "a scalar load has only the hints RT, NT, HT, LU and BYPASS".into());
    }
    parser.put(slot, hint);
    if hint != BYPASS || slot.has(flag::ATOMIC) || word == b"code" {
        return Ok(());
    }
    parser.attempt.bypass = Some((word.ends_with(b"BYPASS"), start));
    Ok(())
}

/// Once the scope is known too: hint 3 must have the name that it has in that scope.
pub(crate) fn check_bypass(parser: &mut Parser) -> Step {
    match parser.attempt.bypass {
        Some((named, start)) if named != (parser.instruction.field(Known::Scope) == SYSTEM_SCOPE) => {
            let rule = if named { "needs" } else { "is a bypass with" };
            parser.fail(start, |_| format!("this hint {rule} scope:SCOPE_SYS"))
        }
        _ => Ok(()),
    }
}
