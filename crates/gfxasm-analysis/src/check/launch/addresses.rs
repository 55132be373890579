//! Accesses through what the launch gave: past the end of the arguments, or through something that is no pointer.

use gfxasm_code::initial::Given;
use gfxasm_code::known::{Access, Value};
use gfxasm_code::slots::Span;
use gfxasm_isa::Action;

use super::{Notes, Start, unset, unused, warn_at};

const RULE: &str = "kernarg-size";
/// The arguments start at a multiple of this, so a load that is widened up to the next cannot fault.
const ARGUMENT_ALIGNMENT: u64 = 16;
const DISPATCH_PACKET_BYTES: i64 = 64;

pub(super) fn check(start: &Start, accesses: &[Access], notes: &mut Notes) {
    let mut has_reported = false;
    for access in accesses {
        match access.base {
            Some(Value::Pointer(Given::ArgumentPointer, at)) => {
                arguments(start, access, i64::from(at) + access.offset, notes);
            }
            Some(Value::Pointer(Given::DispatchPointer, at))
                if i64::from(at) + access.offset >= DISPATCH_PACKET_BYTES =>
            {
                let cause = format_args!("reads past the {DISPATCH_PACKET_BYTES} bytes of the dispatch packet");
                warn_at(notes, unset::RULE, start.flow, access.step, format_args!("{cause}; {}", unset::listed(start)));
            }
            Some(Value::Word(given, word)) if !std::mem::replace(&mut has_reported, true) => {
                let part = if word > 0 { "a part of " } else { "" };
                let cause = format_args!("takes {part}{given} for an address");
                warn_at(notes, unset::RULE, start.flow, access.step, format_args!("{cause}; {}", unset::listed(start)));
            }
            _ => {}
        }
    }
}

fn arguments(start: &Start, access: &Access, first: i64, notes: &mut Notes) {
    let Some(size) = start.launch.argument_bytes().map(|size| size.min(u32::MAX.into())) else {
        return notes.not_checked(RULE, start.flow.place(access.step), "loads of arguments whose size nothing states");
    };
    let end = first + i64::from(access.bytes);
    let is_outside = match access.is_exact {
        true if first < 0 || first >= size as i64 => true,
        true => {
            end > size.next_multiple_of(ARGUMENT_ALIGNMENT) as i64 || uses_excess(start, access, size - first as u64)
        }
        false => {
            notes.not_checked(RULE, start.flow.place(access.step), "loads of arguments at a computed offset");
            first >= size as i64
        }
    };
    if is_outside {
        let cause = format_args!("reaches bytes {first} to {} of the arguments, which have {size}", end - 1);
        let fix = if first < 0 { "" } else { ", or raise .kernarg_segment_size and .amdhsa_kernarg_size" };
        warn_at(notes, RULE, start.flow, access.step, format_args!("{cause}; correct the offset{fix}"));
    }
}

/// Whether the code reads a register that the load has filled from past its first `sound` bytes.
fn uses_excess(start: &Start, access: &Access, sound: u64) -> bool {
    let (flow, skipped) = (start.flow, sound.div_ceil(4));
    if skipped >= u64::from(access.bytes / 4) {
        return false;
    }
    let Some(result) = flow.accesses(access.step).iter().find(|it| it.action != Action::Read) else { return true };
    let whole = Span::of(result.registers);
    let excess = Span { first: whole.first + skipped as u16, count: whole.count.saturating_sub(skipped as u16) };
    unused::is_read_after(flow, access.step, excess)
}
