//! A kernel's code against the state that its launch gives it.

mod addresses;
mod barriers;
mod garbage;
mod preload;
mod scratch;
mod unset;
mod unused;

use gfxasm_code::flow::{Destination, Flow, control_of};
use gfxasm_code::initial::Given;
use gfxasm_code::launch::Launch;
use gfxasm_code::{Finding, Severity, known};
use gfxasm_isa::{Control, RegisterRange};

use super::Notes;
pub(super) use scratch::check_callees;

/// A kernel, from one of its entries on.
struct Start<'a> {
    flow: &'a Flow<'a>,
    launch: &'a Launch<'a>,
    block: usize,
    registers: Vec<(RegisterRange, Given)>,
}

pub(super) fn check(flow: &Flow, launch: &Launch, notes: &mut Notes) {
    if flow.blocks.is_empty() {
        return;
    }
    let mut starts = vec![Start { flow, launch, block: 0, registers: launch.initial_registers() }];
    if let Some(step) = preload::check(flow, launch, notes) {
        starts.insert(0, Start { block: flow.block_of(step), registers: launch.initial_registers(), ..starts[0] });
        starts[1].registers.retain(|(_, given)| *given != Given::Preloaded);
    }
    let (first, mut reloads) = (notes.report.findings.len(), Vec::new());
    for start in &starts {
        let seen = known::follow(flow, launch, start.block, &start.registers, start.side_doors());
        unset::check(start, &seen, notes);
        addresses::check(start, &seen.accesses, notes);
        scratch::check(start, &seen.accesses, notes);
        preload::check_loads(start, &seen.at_second_entry, notes);
        reloads.extend(seen.accesses.iter().filter(|access| access.base.is_none()).map(|access| access.step));
    }
    // Most faults show from both entries.
    let mut own = notes.report.findings.split_off(first);
    own.sort_by_key(|finding| (finding.address, finding.rule));
    own.dedup_by_key(|finding| (finding.address, finding.rule));
    notes.report.findings.append(&mut own);
    unused::check(flow, &reloads, notes);
    barriers::check(flow, launch, notes);
}

impl Start<'_> {
    /// The blocks that code which is not followed can enter: subroutines, and what a computed jump may reach.
    fn side_doors(&self) -> impl Iterator<Item = usize> {
        let flow = self.flow;
        let is_open = flow.transfers.iter().any(|&(step, to)| {
            matches!(to, Destination::Unknown | Destination::Within(_))
                && control_of(&flow.steps[step]) != Control::Call
        });
        let second = flow.second_entry().map(|step| flow.block_of(step));
        let called = flow.entries.iter().copied().filter(move |&block| block != 0 && Some(block) != second);
        called.chain((0..if is_open { flow.blocks.len() } else { 0 }).filter(|&block| !flow.blocks[block].is_reachable))
    }

    /// Where the launch puts something, if it does.
    fn home_of(&self, wanted: Given) -> Option<RegisterRange> {
        self.registers.iter().find(|(_, given)| *given == wanted).map(|(registers, _)| *registers)
    }
}

/// Adds a warning that starts with the text of its instruction.
fn warn_at<'n>(
    notes: &'n mut Notes,
    rule: &'static str,
    flow: &Flow,
    step: usize,
    rest: impl std::fmt::Display,
) -> &'n mut Finding {
    notes.add(Severity::Warning, rule, flow.place(step), format!("`{}` {rest}", flow.text(step)))
}
