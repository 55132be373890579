//! The forward half of liveness: which registers can hold a value at each point.

use std::collections::{BTreeSet, HashMap};

use gfxasm_isa::{Action, Control, RegisterFile, Unit};

use super::masks::{self, EXEC, Holder};
use super::{Effect, RegisterSet};
use crate::flow::{Destination, Flow, control_of};

const EXEC_BITS: u128 = 3 << 126;

/// What holds before a step.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Past {
    /// Written on some path, or set at the entry.
    pub written: RegisterSet,
    /// Written on some path and not read since, so perhaps meant for a callee or for the caller.
    pub unread: RegisterSet,
    /// By code, the scalar registers that on every path hold all the lanes that the function started with.
    whole_masks: u128,
}

impl Past {
    pub fn at_entry(set: RegisterSet) -> Past {
        Past { written: set, unread: RegisterSet::EMPTY, whole_masks: EXEC_BITS }
    }

    /// Whether every lane is on, so that a write ends the old value for good.
    pub fn has_all_lanes(&self) -> bool {
        self.whole_masks & EXEC_BITS == EXEC_BITS
    }

    fn joined(self, other: &Past) -> Past {
        let whole_masks = self.whole_masks & other.whole_masks;
        Past { written: self.written | other.written, unread: self.unread | other.unread, whole_masks }
    }

    /// What a return hands over: vector results, and the scalar registers that the function has restored.
    pub fn results(&self) -> RegisterSet {
        self.unread.vectors() | self.unread & RegisterSet::of(&[(RegisterFile::Scalar, 30..106)])
    }

    /// `call` is the effect of the step's callee, if it has one.
    pub fn advance(&mut self, flow: &Flow, step: usize, call: Option<&Effect>) {
        let (accesses, masks_before) = (flow.accesses(step), self.whole_masks);
        accesses.iter().filter(|access| access.action == Action::Read).for_each(|access| self.unread.remove(access));
        for access in accesses.iter().filter(|access| access.action != Action::Read) {
            self.written.insert(access);
            self.unread.insert(access);
            let codes = masks::scalar_codes(access.registers);
            if let (false, Ok(instruction)) = (codes.is_empty(), &flow.steps[step].decoded) {
                let is_whole = Unit::of(instruction) == Unit::Scalar && {
                    let low = if codes.start == 127 { EXEC } else { Holder::Scalar(codes.start) };
                    let origin = masks::origin(flow, step, instruction, low);
                    let needed = (1 << codes.len().min(2)) - 1;
                    let is_whole = |holder: &Holder| match holder {
                        Holder::Scalar(code) => masks_before >> code & needed == needed,
                        other => *other == Holder::Wave,
                    };
                    origin.is_union && origin.within.iter().flatten().any(is_whole)
                };
                codes
                    .for_each(|code| self.whole_masks = self.whole_masks & !(1 << code) | u128::from(is_whole) << code);
            }
        }
        if let Some(call) = call {
            self.written |= call.writes;
            self.unread = (self.unread - call.reads) | call.results;
        }
    }
}

/// What holds at the start of each block. `anything` is for code that starts where nothing is known.
pub(super) fn at_blocks(
    flow: &Flow,
    entry: RegisterSet,
    anything: RegisterSet,
    calls: &HashMap<usize, Effect>,
) -> Vec<Past> {
    let positions = flow.positions();
    let mut states: Vec<Option<Past>> = vec![None; flow.blocks.len()];
    for &root in &flow.order {
        if states[root].is_some() {
            continue;
        }
        let unknown = Past { whole_masks: 0, ..Past::at_entry(anything) };
        states[root] = Some(if root == 0 { Past::at_entry(entry) } else { unknown });
        let mut pending = BTreeSet::from([positions[root]]);
        while let Some(position) = pending.pop_first() {
            let block = &flow.blocks[flow.order[position]];
            let Some(mut past) = states[flow.order[position]] else { continue };
            for step in block.steps.clone() {
                let is_call = control_of(&flow.steps[step]) == Control::Call;
                past.advance(flow, step, if is_call { calls.get(&step) } else { None });
                if is_call && matches!(flow.destination(step), Some(Destination::Step(_))) {
                    past.whole_masks = 0;
                }
            }
            // Dead code must not make a value seem to exist in live code.
            for next in block.successors().filter(|&next| block.is_reachable || !flow.blocks[next].is_reachable) {
                let joined = states[next].map_or(past, |known| known.joined(&past));
                if states[next].replace(joined) != Some(joined) {
                    pending.insert(positions[next]);
                }
            }
        }
    }
    states.into_iter().flatten().collect()
}
