//! Where branches, jumps and calls land, and paths that never end.

use gfxasm_code::flow::{Destination, Flow, control_of};
use gfxasm_code::{Content, Place, Program};
use gfxasm_isa::{Control, Operation};

use super::Notes;

const RULE: &str = "branch-target";
const RUNS_OFF: &str = "runs-off-end";

pub(super) fn check(flow: &Flow, program: &Program, notes: &mut Notes) {
    for &(step, destination) in &flow.transfers {
        if flow.blocks[flow.block_of(step)].is_reachable {
            transfer(flow, step, destination, program, notes);
        }
    }
    let Some(last) = flow.blocks.last() else {
        let place = Some((flow.region.section, flow.region.offset));
        return notes.warning(RUNS_OFF, place, format_args!("there are no instructions; add {}", ending(flow)));
    };
    for block in flow.blocks.iter().filter(|block| block.is_reachable) {
        let index = block.steps.end - 1;
        let step = &flow.steps[index];
        let is_padding = step.decoded.is_ok_and(|instruction| matches!(instruction.operation(), Operation::CodeEnd));
        if is_padding || block.steps == last.steps && control_of(step).continues() {
            let cause =
                if is_padding { "a path runs into s_code_end" } else { "a path runs past the last instruction" };
            notes.warning(RUNS_OFF, flow.place(index), format_args!("{cause}; end it with {}", ending(flow)));
        }
    }
}

fn ending(flow: &Flow) -> &'static str {
    if flow.region.function.is_some() && !flow.region.is_kernel { "a return" } else { "s_endpgm" }
}

fn transfer(flow: &Flow, step: usize, destination: Destination, program: &Program, notes: &mut Notes) {
    let (here, control) = (flow.place(step), control_of(&flow.steps[step]));
    // Code with no symbol has no bounds to keep.
    let may_leave = control == Control::Call || !flow.is_short_branch(step) || flow.region.function.is_none();
    let is_function = |place: Place| program.function_at(place).is_some();
    let is_code =
        |place: Place| program.region_index(place).is_some_and(|at| program.regions()[at].content == Content::Code);
    match destination {
        Destination::Step(_) | Destination::Return => {}
        Destination::Within(other) => {
            let (address, text) = (flow.steps[other].address, flow.text(other));
            let cause = format!("`{}` lands inside `{text}` at {address:#x}", flow.text(step));
            notes.error(RULE, here, format_args!("{cause}; use a label in place of a distance"));
        }
        Destination::End if may_leave && is_function((flow.region.section, flow.region.end())) => {}
        Destination::End => {
            let cause = format!("`{}` goes just past the last instruction", flow.text(step));
            notes.warning(RUNS_OFF, here, format_args!("{cause}; put {} there", ending(flow)));
        }
        Destination::Elsewhere { place: Some(place), .. } if may_leave && is_function(place) => {}
        Destination::Elsewhere { place: Some(place), .. } if may_leave && is_code(place) => {
            notes.not_checked(RULE, here, "jumps and calls into the middle of other code");
        }
        Destination::Elsewhere { address, place } => {
            let land = if place.is_some_and(is_code) { "outside its function" } else { "where there is no code" };
            let cause = format!("`{}` goes to {address:#x}, {land}", flow.text(step));
            notes.error(RULE, here, format_args!("{cause}; branch to a label in the function, or correct its .size"));
        }
        Destination::External(_) => notes.not_checked("register-count", here, "functions that another file defines"),
        Destination::Unknown if control == Control::Call => {
            notes.not_checked("register-count", here, "functions that are called through a computed address");
        }
        Destination::Unknown => notes.not_checked(RULE, here, "jumps to a computed address"),
    }
}
