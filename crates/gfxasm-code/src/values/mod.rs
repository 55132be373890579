//! The values that registers are known to hold, found by following a function's control flow forward.
//!
//! Flow asks where jumps through registers go, listings ask which constants are added to the program counter, and
//! `lift` asks whether code can move. That is so if every address of code is made by the hardware or by one constant
//! that is added to the program counter, and is then only copied or jumped to. Two rules guard that from both ends: an
//! address of code goes into no arithmetic and no load, and no jump goes through a result of arithmetic.

mod line;
mod operation;
mod prefetches;
mod solver;
mod state;
mod sums;
mod transfer;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use gfxasm_isa::{Control, Operation};
use gfxasm_object::layout::comes_from_source;
use gfxasm_support::parallel;

use crate::flow::{Destination, Flow, control_of};
use crate::{Content, Form, Place, Program, Reference, Region, Step};
pub(crate) use line::Line;
use state::{Location, Value};

/// A use of an address that cannot be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The code computes with an address of code.
    Sum,
    /// It jumps to the result of other arithmetic.
    Jump,
    /// It loads through an address of code.
    Load,
    /// It stores an address of code, or lets another function see it.
    Escape,
    /// It jumps into data or into the middle of an instruction.
    HiddenCode,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Doubt::Sum => "computes with an address of code",
            Doubt::Jump => "jumps to a computed address",
            Doubt::Load => "uses its code as data",
            Doubt::Escape => "stores or passes on an address of code",
            Doubt::HiddenCode => "jumps into data or into the middle of an instruction",
        })
    }
}

/// How one function uses addresses of code. Instructions are known by their offsets in the section.
#[derive(Clone, Debug, Default)]
pub struct Addresses {
    /// The constants that are added to the program counter, in order. A relocation may have yet to fill one in.
    pub sums: Vec<Reference>,
    /// The sums whose high half cannot change, each with whether it reaches backward.
    pub one_sided: BTreeMap<u64, bool>,
    /// The doubts, by the offset of their instruction.
    pub doubts: BTreeMap<u64, Doubt>,
    /// The calls that leave the function: where to, if that is known, and the register of the return address.
    calls: BTreeSet<(Option<Place>, Location)>,
}

/// Analyses each of the program's regions.
pub fn addresses(program: &Program) -> Vec<Addresses> {
    addresses_and(program, |_| ()).0
}

/// As [`addresses`], with what `look` makes of each function's flow, which saves decoding it again. That flow lacks the
/// jumps through registers.
pub fn addresses_and<T: Default + Send>(
    program: &Program,
    look: impl Fn(&Flow) -> T + Sync,
) -> (Vec<Addresses>, Vec<T>) {
    let regions = program.regions();
    let first = |region: &Region| {
        let mut seen = T::default();
        (solve(program, region, &[], &mut |flow| seen = look(flow)), seen)
    };
    let (mut all, seen): (Vec<_>, _) = parallel::map(regions, |region| region.bytes.len(), first).into_iter().unzip();
    // Only its callers tell in which registers a function gets its return address.
    let (mut entries, mut anywhere) = (BTreeMap::<usize, Vec<_>>::new(), BTreeSet::new());
    for &(place, link) in all.iter().flat_map(|found| &found.calls) {
        match place {
            Some(place) => program.region_index(place).into_iter().for_each(|callee| {
                entries.entry(callee).or_default().push((place.1, link));
            }),
            None => drop(anywhere.insert(link)),
        }
    }
    for (index, region) in regions.iter().enumerate().filter(|(_, region)| !region.is_kernel && !anywhere.is_empty()) {
        entries.entry(index).or_default().extend(anywhere.iter().map(|&link| (region.offset, link)));
    }
    let callees: Vec<_> = entries.into_iter().collect();
    let again = |(index, entries): &(usize, Vec<_>)| (*index, solve(program, &regions[*index], entries, &mut |_| ()));
    for (index, found) in parallel::map(&callees, |callee| regions[callee.0].bytes.len(), again) {
        all[index] = found;
    }
    (all, seen)
}

/// `entries` has the offsets at which the region is called, each with the register of the return address.
fn solve(program: &Program, region: &Region, entries: &[(u64, Location)], look: &mut dyn FnMut(&Flow)) -> Addresses {
    if region.content != Content::Code {
        return Addresses::default();
    }
    let flow = Flow::direct(region, Some(program));
    look(&flow);
    // Most kernels only branch within themselves, and have no address to follow.
    let is_plain = |&(step, destination): &(usize, Destination)| {
        control_of(&flow.steps[step]) != Control::Call && matches!(destination, Destination::Step(_))
    };
    if flow.transfers.iter().all(is_plain) && !flow.steps.iter().any(reads_pc) {
        return Addresses::default();
    }
    let mut found = solver::solve(&flow, Some(program), entries).sums.finish();
    let is_stuck = |sum: &Reference| {
        let (object, place) = (program.object(), program.locate(region.section, sum.target));
        let has_label = place.is_some_and(|place| comes_from_source(object, &object.sections()[place.0]));
        program.is_settled(region, sum) && (sum.form == Form::Fixed || !has_label)
    };
    if !found.doubts.is_empty() || found.sums.iter().any(is_stuck) {
        // A distance that only a prefetch uses may stay a number.
        let idle = prefetches::find(&Flow::new(region, Some(program)));
        found.doubts.retain(|site, _| !idle.contains(site));
        found.sums.retain(|sum| !(idle.contains(&sum.site) && is_stuck(sum)));
    }
    found
}

#[inline]
fn reads_pc(step: &Step) -> bool {
    step.decoded.as_ref().is_ok_and(|it| matches!(it.operation(), Operation::GetPc | Operation::JumpBy))
}

/// What is known of the address that a jump or a call goes to.
#[derive(Clone, Copy)]
pub(crate) enum Aim {
    Code(Place),
    /// The target of a sum that is not in this file's code, or the pointer that is stored there.
    Outside {
        sum: Reference,
        is_loaded: bool,
    },
    /// The function has made it, in a way that leads to no one place.
    Computed,
}

/// The aim of each jump and call, by step, unless the function was given the address or loaded it.
pub(crate) fn aims(flow: &Flow, program: Option<&Program>) -> BTreeMap<usize, Aim> {
    if !flow.steps.iter().any(reads_pc) {
        return BTreeMap::new();
    }
    let solution = solver::solve(flow, program, &[]);
    let sums = solution.sums.into_references();
    let aim = |value| match value {
        Value::Function(place) | Value::Label { place: Some(place), .. } => Some(Aim::Code(place)),
        Value::Outside { site, is_loaded } => Some(Aim::Outside { sum: sums[&site], is_loaded }),
        Value::Opaque | Value::Return { .. } => None,
        Value::OneOf(_) if !value.is_computed() => None,
        _ => Some(Aim::Computed),
    };
    solution.jumps.into_iter().filter_map(|(step, value)| Some((step, aim(value)?))).collect()
}
