//! A kernel whose arguments are preloaded has two entries. Old firmware starts at the first, and newer firmware loads
//! the registers itself and skips the prologue.

use gfxasm_code::flow::Flow;
use gfxasm_code::initial::Given;
use gfxasm_code::known::Value;
use gfxasm_code::launch::Launch;
use gfxasm_code::program::NOP;
use gfxasm_code::slots::{Slot, Span};
use gfxasm_isa::Unit;
use gfxasm_object::descriptor::Directive;

use super::{Notes, Start, warn_at};

const RULE: &str = "entry";
const LAYOUT: &str =
    "start with loads of the preloaded registers and a branch to the rest, and put .p2align 8 before that";

/// Gives the step of the second entry.
pub(super) fn check(flow: &Flow, launch: &Launch, notes: &mut Notes) -> Option<usize> {
    let prologue = flow.region.prologue;
    if prologue == 0 {
        return None;
    }
    let cause = format_args!("with preloaded arguments the kernel starts {prologue} bytes after its entry");
    let Some(second) = flow.second_entry() else {
        let land = if flow.region.bytes.len() as u64 > prologue { "inside an instruction" } else { "past its end" };
        notes.error(RULE, Some(launch.kernel.descriptor_place), format_args!("{cause}, {land}; {LAYOUT}"));
        return None;
    };
    let end = flow.block_of(second);
    let (mut seen, mut pending, mut exits) = (vec![false; end], vec![0], Vec::new());
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut seen[block], true) {
            for next in flow.blocks[block].successors() {
                if next < end { pending.push(next) } else { exits.push((block, next)) }
            }
        }
    }
    let mut steps = (0..end).filter(|&block| seen[block]).flat_map(|block| flow.blocks[block].steps.clone());
    let is_work = |&step: &usize| {
        let is_setup =
            |unit| matches!(unit, Unit::Scalar | Unit::ScalarMemory | Unit::Branch | Unit::Wait | Unit::Control);
        flow.steps[step].decoded.is_ok_and(|instruction| !is_setup(Unit::of(&instruction)))
    };
    // The second entry may have a short prologue of its own, which moves the preloaded registers to their places.
    let misses_entry = |&&(_, next): &&(usize, usize)| {
        let mut between = second..flow.blocks[next].steps.start;
        let is_nop = |step: usize| flow.steps[step].bytes == NOP.to_le_bytes();
        between.clone().all(is_nop) || between.any(|step| is_work(&step))
    };
    if let Some(&(block, next)) = exits.first().filter(|_| exits.iter().all(|exit| exit.1 != end)).filter(misses_entry)
    {
        let distance = flow.steps[flow.blocks[next].steps.start].offset - flow.region.offset;
        let rest =
            format_args!("ends the prologue at byte {distance}, but {cause}; keep the prologue within that size");
        warn_at(notes, RULE, flow, flow.blocks[block].steps.end - 1, rest);
    } else if let Some(step) = steps.find(is_work) {
        warn_at(notes, RULE, flow, step, format_args!("is skipped, since {cause}; {LAYOUT}"));
    }
    Some(second)
}

/// Holds what the prologue has loaded against what newer firmware would have.
pub(super) fn check_loads(start: &Start, known: &[(Slot, Value)], notes: &mut Notes) {
    let launch = start.launch;
    let is_preloaded = |(_, given): &(_, Given)| *given == Given::Preloaded;
    let Some((home, _)) = known.first().and_then(|_| launch.initial_registers().into_iter().find(is_preloaded)) else {
        return;
    };
    let (span, first) = (Span::of(home), 4 * launch.value(Directive::PreloadOffset) as i32);
    for &(slot, value) in known.iter().filter(|entry| span.slots().contains(&entry.0)) {
        let wanted = first + 4 * i32::from(slot - span.first);
        if let Value::Argument(loaded) = value
            && loaded != wanted
        {
            let cause = format!("the prologue loads byte {loaded} of the arguments into s{slot}");
            let fix = "correct the load, or .amdhsa_user_sgpr_kernarg_preload_offset";
            let here = Some(launch.kernel.descriptor_place);
            return notes.warning(
                RULE,
                here,
                format_args!("{cause}, where the firmware preloads byte {wanted}; {fix}"),
            );
        }
    }
}
