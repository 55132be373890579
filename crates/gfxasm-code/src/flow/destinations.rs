//! Where each branch, jump and call of a function goes, also through a sum after `s_getpc`.

use std::ops::Range;

use gfxasm_isa::{Control, RegisterFile, RegisterRange, Role};
use gfxasm_object::relocation;

use super::{Destination, Flow, control_of};
use crate::values::{self, Aim};
use crate::{Place, Program, Reference, Region, Relocated, Step};

/// The calling convention has the return address in this scalar register and the next.
const RETURN_ADDRESS: u16 = 30;

struct Search<'s, 'a> {
    region: &'s Region<'a>,
    steps: &'s [Step<'a>],
    program: Option<&'s Program<'a>>,
}

/// Those with no 16-bit offset are left unknown.
pub(super) fn direct<'a>(
    region: &Region<'a>,
    steps: &[Step<'a>],
    turns: &[usize],
    program: Option<&Program<'a>>,
) -> Vec<(usize, Destination<'a>)> {
    let search = Search { region, steps, program };
    let is_transfer = |step: &Step| matches!(control_of(step), Control::Branch | Control::Jump | Control::Call);
    let sites = turns.iter().filter(|&&index| is_transfer(&steps[index]));
    sites.map(|&index| (index, search.direct(index))).collect()
}

/// The destinations of the jumps and calls that `flow` leaves unknown, each with its position in the transfers.
pub(super) fn through_registers<'a>(flow: &Flow<'a>, program: Option<&Program<'a>>) -> Vec<(usize, Destination<'a>)> {
    let open = flow.transfers.iter().enumerate().filter(|(_, transfer)| transfer.1 == Destination::Unknown);
    if open.clone().next().is_none() {
        return Vec::new();
    }
    let (search, aims) = (Search { region: &flow.region, steps: &flow.steps, program }, values::aims(flow, program));
    let is_call = |step: usize| control_of(&flow.steps[step]) == Control::Call;
    let pair = |step: usize, role| {
        flow.region.codec.view(flow.steps[step].decoded.as_ref().ok()?).operand(role)?.place.registers()
    };
    let calls = flow.transfers.iter().filter(|transfer| is_call(transfer.0));
    let mut links: Vec<_> = calls.filter_map(|transfer| pair(transfer.0, Role::Result)).collect();
    links.extend((!flow.region.is_kernel).then(|| RegisterRange::new(RegisterFile::Scalar, RETURN_ADDRESS, 2)));
    links.sort_unstable_by_key(|link| (link.file, link.first));
    links.dedup();
    let destination = |step| match aims.get(&step) {
        Some(&Aim::Code(place)) => search.at_place(place),
        Some(&Aim::Outside { sum, is_loaded }) => search.outside(sum, is_loaded),
        None if !is_call(step) && pair(step, Role::Source(0)).is_some_and(|it| links.contains(&it)) => {
            Destination::Return
        }
        _ => Destination::Unknown,
    };
    open.map(|(at, transfer)| (at, destination(transfer.0))).collect()
}

impl<'a> Search<'_, 'a> {
    fn at_address(&self, address: u64) -> Destination<'a> {
        self.among(0..self.steps.len(), address)
    }

    /// If the address is in the function, it is in one of these steps.
    fn among(&self, steps: Range<usize>, address: u64) -> Destination<'a> {
        let distance = address.wrapping_sub(self.region.address);
        match distance.cmp(&(self.region.bytes.len() as u64)) {
            std::cmp::Ordering::Less => {
                let offset = self.region.offset + distance;
                let index = steps.start + self.steps[steps].partition_point(|step| step.end() <= offset);
                if self.steps[index].offset == offset { Destination::Step(index) } else { Destination::Within(index) }
            }
            std::cmp::Ordering::Equal => Destination::End,
            std::cmp::Ordering::Greater => Destination::Elsewhere { address, place: self.locate(address) },
        }
    }

    fn locate(&self, address: u64) -> Option<Place> {
        self.program?.locate(self.region.section, address)
    }

    fn relocation(&self, section: usize, start: u64, end: u64) -> Option<&Relocated<'a>> {
        self.program?.relocations_in(section, start, end).first()
    }

    /// The relocation's symbol, plus `excess` bytes.
    fn at_symbol(&self, (_, symbol): &Relocated<'a>, excess: i64) -> Destination<'a> {
        let (Some(symbol), Some(program)) = (symbol, self.program) else { return Destination::Unknown };
        let Some((section, offset)) = program.object().place(symbol) else { return Destination::External(symbol.name) };
        self.at_place((section.index, offset.wrapping_add_signed(excess)))
    }

    fn at_place(&self, place: Place) -> Destination<'a> {
        match self.program.filter(|_| place.0 != self.region.section) {
            None => self.at_address((self.region.address - self.region.offset).wrapping_add(place.1)),
            Some(program) => {
                let address = program.object().sections()[place.0].address.wrapping_add(place.1);
                Destination::Elsewhere { address, place: Some(place) }
            }
        }
    }

    fn is_settled(&self, reference: &Reference) -> bool {
        self.program.is_none_or(|program| program.is_settled(self.region, reference))
    }

    fn direct(&self, index: usize) -> Destination<'a> {
        let step = &self.steps[index];
        let branch = step.branch().filter(|branch| self.is_settled(branch));
        match (branch, self.relocation(self.region.section, step.offset, step.end())) {
            (Some(branch), _) => {
                // Most branches are short, and only the last step can have less than a word.
                let words = (branch.target.wrapping_sub(step.address) as i64 / 4) as isize;
                let farthest = index.saturating_add_signed(words).min(self.steps.len() - 1);
                self.among(index.min(farthest)..index.max(farthest) + 1, branch.target)
            }
            (None, Some(entry)) if entry.0.kind == relocation::REL16 => {
                self.at_symbol(entry, entry.0.addend.unwrap_or(0))
            }
            _ => Destination::Unknown,
        }
    }

    /// The target of a sum, or with `is_loaded` the pointer that the loader puts there.
    fn outside(&self, sum: Reference, is_loaded: bool) -> Destination<'a> {
        if self.is_settled(&sum) {
            if !is_loaded {
                return self.at_address(sum.target);
            }
            let entry = self.locate(sum.target).and_then(|(section, at)| self.relocation(section, at, at + 8));
            return entry.map_or(Destination::Unknown, |entry| match (entry.1, entry.0.addend.unwrap_or(0)) {
                (None, address) => self.at_address(address as u64),
                (_, excess) => self.at_symbol(entry, excess),
            });
        }
        let Some(entry) = self.relocation(self.region.section, sum.site + 4, sum.site + 8) else {
            return Destination::Unknown;
        };
        let is_in_table = relocation::name(entry.0.kind).is_some_and(|name| name.contains("GOTPCREL"));
        let excess = entry.0.addend.unwrap_or(0).wrapping_sub(entry.0.offset.wrapping_sub(sum.base) as i64);
        match (is_in_table, is_loaded) {
            (true, true) => self.at_symbol(entry, 0),
            (false, false) => self.at_symbol(entry, excess),
            _ => Destination::Unknown,
        }
    }
}
