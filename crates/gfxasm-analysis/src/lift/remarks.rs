//! The comments that explain lifted code: what a load of arguments gets, and what a loop is made of.

use gfxasm_code::arguments::{self, ArgumentLoad};
use gfxasm_code::flow::{Destination, Flow, control_of};
use gfxasm_code::launch::{Launch, text};
use gfxasm_code::{Program, Step};
use gfxasm_isa::{Control, Operation, RegisterRange};
use gfxasm_support::Escaped;
use gfxasm_support::text::counted;

use crate::mix::LoopSize;

/// One function's comments, each with the offset of its instruction, in order.
#[derive(Default)]
pub struct Remarks {
    /// On a line of their own, after the instruction's labels.
    pub above: Vec<(u64, String)>,
    /// At the end of the instruction's line.
    pub beside: Vec<(u64, String)>,
}

impl Remarks {
    /// `direct` lacks the jumps through registers.
    pub fn of(direct: &Flow, launch: Option<&Launch>, program: &Program) -> Remarks {
        let is_open = |&(step, to): &(usize, Destination)| {
            to == Destination::Unknown && control_of(&direct.steps[step]) != Control::Call
        };
        let reads_pc =
            |step: &Step| step.decoded.is_ok_and(|it| matches!(it.operation(), Operation::GetPc | Operation::JumpBy));
        let has_long_branches = direct.transfers.iter().any(is_open) && direct.steps.iter().any(reads_pc);
        let whole = has_long_branches.then(|| Flow::new(&direct.region, Some(program)));
        let flow = whole.as_ref().unwrap_or(direct);
        let may_loop = flow.transfers.iter().any(|&(from, to)| matches!(to, Destination::Step(to) if to <= from));
        let beside = launch.map_or(Vec::new(), |launch| {
            let loads = arguments::loads(flow, launch).into_iter();
            loads.map(|load| (flow.steps[load.step].offset, loaded(load, launch))).collect()
        });
        Remarks { above: if may_loop { loops(flow) } else { Vec::new() }, beside }
    }
}

fn loops(flow: &Flow) -> Vec<(u64, String)> {
    let nest = flow.loops();
    let remarks = nest.all.iter().zip(LoopSize::of_each(flow, &nest)).map(|(found, size)| {
        let text = format!("loop, depth {}: {} ({})", found.depth, counted(size.instructions, "instruction"), size.mix);
        (flow.steps[flow.blocks[found.header].steps.start].offset, text)
    });
    let mut remarks: Vec<_> = remarks.collect();
    remarks.sort_unstable_by_key(|remark| remark.0);
    remarks
}

/// `s6 = n, s[8:9] = x`. Arguments with no name are counted from 1, as in a launch.
fn loaded(load: ArgumentLoad, launch: &Launch) -> String {
    let part = |(number, argument): (usize, &gfxasm_object::metadata::Value)| {
        let [offset, size] = [".offset", ".size"].map(|key| argument.get(key)?.as_u64());
        let (offset, size) = offset.zip(size)?;
        let (start, end) = (offset.max(load.offset), offset.saturating_add(size).min(load.offset + load.size));
        let hidden = || text(argument, ".value_kind").filter(|kind| kind.starts_with(b"hidden_"));
        (start < end).then(|| {
            let name = text(argument, ".name").or_else(hidden);
            let name = name.map_or_else(|| format!("argument {number}"), |name| Escaped(name).to_string());
            let bytes = match (start - offset, end - offset) {
                (0, end) if end == size => String::new(),
                (start, end) => format!(" (bytes {start} to {})", end - 1),
            };
            format!("{} = {name}{bytes}", holder(load.registers, start - load.offset, end - load.offset))
        })
    };
    let parts: Vec<_> = (1..).zip(launch.arguments()).filter_map(part).collect();
    match parts.is_empty() {
        true => format!("bytes {} to {} of the arguments", load.offset, load.offset + load.size - 1),
        false => parts.join(", "),
    }
}

/// The registers with the bytes from `start` up to `end` of a load, and the bits if that is a part of one.
fn holder(all: RegisterRange, start: u64, end: u64) -> String {
    let registers = RegisterRange::new(all.file, all.first + (start / 4) as u16, (end.div_ceil(4) - start / 4) as u16);
    match registers.count == 1 && end - start < 4 {
        true => format!("{registers}[{}:{}]", 8 * ((end - 1) % 4) + 7, 8 * (start % 4)),
        false => registers.to_string(),
    }
}
