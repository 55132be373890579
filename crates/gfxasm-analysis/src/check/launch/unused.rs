//! Global and buffer loads whose result nothing reads.

use gfxasm_code::flow::{Destination, Flow};
use gfxasm_code::outline::Outline;
use gfxasm_code::slots::{self, EXEC, Span};
use gfxasm_isa::{Action, Control, Instruction, Modifier, Operation, RegisterFile, RegisterRange, Space, Unit};

use super::{Notes, warn_at};

const RULE: &str = "unused-load";
/// Past this many unread loads at one point, further ones are not followed.
const MOST_UNREAD: usize = 1024;

/// A load whose result may still be in its registers, and that nothing is known to read.
#[derive(Clone, Copy)]
struct Unread {
    step: usize,
    span: Span,
    /// A bit for each of the registers that has not been overwritten.
    left: u64,
    /// Whether `exec` is still the same, so that a write covers all of the load's lanes.
    has_same_lanes: bool,
}

/// `in_scratch` has the steps that access scratch, from which compilers reload whole tuples for a part.
pub(super) fn check(flow: &Flow, in_scratch: &[usize], notes: &mut Notes) {
    let mut walk = Walk { flow, is_unused: vec![None; flow.steps.len()], has_given_up: false };
    let mut read = Vec::new();
    if read_in_address_order(flow, &mut read) {
        return;
    }
    in_scratch.iter().chain(&read).for_each(|&step| walk.is_unused[step] = Some(false));
    let through = |block: usize, unread: &mut Vec<Unread>| walk.block(block, unread);
    let join = |known: &mut Vec<_>, other: &Vec<_>| other.iter().filter(|&&load| add(known, load)).count() > 0;
    flow.follow(flow.entries.iter().map(|&block| (block, Vec::new())), through, join);
    if walk.has_given_up {
        notes.not_checked(RULE, flow.place(0), "kernels with too many unread loads to follow");
    }
    for step in (0..flow.steps.len()).filter(|&step| walk.is_unused[step] == Some(true)) {
        let Some(registers) = flow.plain(step).and_then(|it| result(flow, step, it)) else { continue };
        if is_plain_load(flow, step) {
            let rest = format_args!(
                "loads {registers}, which nothing reads; use the result, or remove the load unless it is a prefetch"
            );
            warn_at(notes, RULE, flow, step, rest).registers = Some(registers);
        }
    }
}

/// Finds the loads that are read on the path that takes no branch, and gives whether those are all. Most are, and the
/// walk along every path is slow with many loads to carry.
fn read_in_address_order(flow: &Flow, read: &mut Vec<usize>) -> bool {
    // Each load, until it is read, and for each register the position of the load whose result it holds.
    let (mut loads, mut holders) = (Vec::<Option<usize>>::new(), [None; slots::END as usize]);
    // The loads before `first` are on another path.
    let (mut first, mut unread, mut covered) = (0, 0, Outline::default());
    for block in &flow.blocks {
        for step in block.steps.clone() {
            let Some(instruction) = flow.plain(step) else {
                (first, unread, covered) = (loads.len(), 0, Outline::default());
                continue;
            };
            let touched = flow.touched(step);
            let slots_of = |is_read: bool| {
                let chosen = flow.accesses(step).iter().filter(move |it| (it.action == Action::Read) == is_read);
                chosen.flat_map(|access| Span::of(access.registers).slots()).map(usize::from)
            };
            if touched.read.may_meet(covered) {
                let before = read.len();
                let held = slots_of(true).filter_map(|slot| holders[slot]).filter(|&load| load >= first);
                held.for_each(|load: usize| read.extend(loads[load].take()));
                unread -= read.len() - before;
                covered = if unread == 0 { Outline::default() } else { covered };
            }
            if touched.written.may_meet(covered) {
                slots_of(false).for_each(|slot| holders[slot] = None);
            }
            if let Some(registers) = result(flow, step, instruction) {
                Span::of(registers).slots().for_each(|slot| holders[usize::from(slot)] = Some(loads.len()));
                loads.push(Some(step));
                (unread, covered) = (unread + 1, covered | Outline::of(registers));
            }
        }
        if block.next.is_none() {
            (first, unread, covered) = (loads.len(), 0, Outline::default());
        }
    }
    read.len() == loads.len()
}

fn outline(unread: &[Unread]) -> Outline {
    unread.iter().map(|load| Outline::at(load.span.first, load.left)).collect()
}

/// Takes in a load as one path has it, and gives whether that changes anything.
fn add(known: &mut Vec<Unread>, load: Unread) -> bool {
    match known.binary_search_by_key(&load.step, |own| own.step) {
        Ok(index) => {
            let own = &mut known[index];
            let is_news = load.left & !own.left != 0 || own.has_same_lanes && !load.has_same_lanes;
            (own.left, own.has_same_lanes) = (own.left | load.left, own.has_same_lanes && load.has_same_lanes);
            is_news
        }
        Err(index) => {
            known.insert(index, load);
            true
        }
    }
}

/// The registers that a vector memory instruction loads.
#[inline]
fn result(flow: &Flow, step: usize, instruction: &Instruction) -> Option<RegisterRange> {
    use Operation::*;
    let is_load = Unit::of(instruction) == Unit::VectorMemory
        && matches!(
            instruction.operation(),
            Load(_)
                | LoadHalf(..)
                | LoadFormatted(..)
                | LoadFormattedHigh
                | LoadTransposed(..)
                | LoadByLane
                | LoadBlock
        );
    is_load.then(|| flow.accesses(step).iter().find(|access| access.action != Action::Read))?.map(|it| it.registers)
}

/// A volatile or atomic load is there for its effect, and has a wider scope than its own compute unit.
fn is_plain_load(flow: &Flow, step: usize) -> bool {
    use Modifier::*;
    flow.steps[step].decoded.as_ref().is_ok_and(|instruction| {
        let view = flow.region.codec.view(instruction);
        matches!(view.space(), Some(Space::Global | Space::Buffer))
            && ![Glc, Scc, Sc0, Sc1, Scope].into_iter().any(|modifier| view.is_set(modifier))
    })
}

struct Walk<'a> {
    flow: &'a Flow<'a>,
    /// For each load that a path has reached.
    is_unused: Vec<Option<bool>>,
    has_given_up: bool,
}

impl Walk<'_> {
    fn read_all(&mut self, unread: &mut Vec<Unread>) {
        unread.drain(..).for_each(|load| self.is_unused[load.step] = Some(false));
    }

    fn block(&mut self, index: usize, unread: &mut Vec<Unread>) {
        let (flow, block) = (self.flow, &self.flow.blocks[index]);
        unread.retain(|load| self.is_unused[load.step] == Some(true));
        let mut covered = outline(unread);
        for step in block.steps.clone() {
            let Some(instruction) = flow.plain(step) else {
                self.read_all(unread);
                continue;
            };
            let touched = flow.touched(step);
            if touched.may_meet(covered) || !unread.is_empty() && touched.written.may_meet(Outline::at(EXEC, 0b11)) {
                self.touch(step, covered, unread);
                covered = outline(unread);
            }
            let Some(span) = result(flow, step, instruction).map(Span::of) else { continue };
            self.has_given_up |= unread.len() >= MOST_UNREAD;
            if *self.is_unused[step].get_or_insert(unread.len() < MOST_UNREAD) {
                add(unread, Unread { step, span, left: span.all(), has_same_lanes: true });
                covered |= Outline::at(span.first, span.all());
            }
        }
        let last = block.steps.end - 1;
        let control = gfxasm_code::flow::control_of(&flow.steps[last]);
        let leaves = match control {
            Control::Branch | Control::Jump => !matches!(flow.destination(last), Some(Destination::Step(_))),
            _ => false,
        };
        if leaves || control.continues() && block.next.is_none() {
            self.read_all(unread);
        }
    }

    /// Applies a step's reads, and then its writes. `covered` has at least the registers of the unread loads.
    #[inline]
    fn touch(&mut self, step: usize, covered: Outline, unread: &mut Vec<Unread>) {
        let (accesses, mut writes_exec, mut overwrites) = (self.flow.accesses(step), false, false);
        for access in accesses {
            let (span, is_read) = (Span::of(access.registers), access.action == Action::Read);
            writes_exec |= !is_read & (access.registers.file == RegisterFile::Exec);
            if !covered.may_meet(Outline::of(access.registers)) {
                continue;
            }
            overwrites |= !is_read;
            if is_read {
                for load in unread.extract_if(.., |load| load.span.shared_with(span) & load.left != 0) {
                    self.is_unused[load.step] = Some(false);
                }
            }
        }
        for access in accesses.iter().filter(|it| overwrites && it.action == Action::Write && it.half.is_none()) {
            unread.retain_mut(|load| {
                load.left &= if load.has_same_lanes { !load.span.shared_with(Span::of(access.registers)) } else { !0 };
                load.left != 0
            });
        }
        if writes_exec {
            unread.iter_mut().for_each(|load| load.has_same_lanes = false);
        }
    }
}

/// Whether an instruction on some path after a step reads one of these registers, before anything writes that one.
pub(super) fn is_read_after(flow: &Flow, step: usize, span: Span) -> bool {
    let mut followed = vec![0; flow.blocks.len()];
    let mut pending = vec![(flow.block_of(step), step + 1, span.all())];
    while let Some((block, first, mut left)) = pending.pop() {
        for step in first..flow.blocks[block].steps.end {
            let shared = |is_read: bool| {
                let chosen = flow.accesses(step).iter().filter(|access| (access.action == Action::Read) == is_read);
                chosen.fold(0, |all, access| all | span.shared_with(Span::of(access.registers)))
            };
            if shared(true) & left != 0 {
                return true;
            }
            left &= if flow.plain(step).is_some() { !shared(false) } else { 0 };
            if left == 0 {
                break;
            }
        }
        for next in flow.blocks[block].successors() {
            let new = left & !followed[next];
            followed[next] |= new;
            pending.extend((new != 0).then(|| (next, flow.blocks[next].steps.start, new)));
        }
    }
    false
}
