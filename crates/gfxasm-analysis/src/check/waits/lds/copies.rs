//! Copies between memory and LDS, which finish in no order with the LDS instructions of their own wave.

use std::collections::{BTreeMap, HashMap};

use gfxasm_isa::{Control, Counter, Family, LdsAccess, Queue};

use super::addresses::Span;
use super::{Lds, each_wait, waited_by};
use crate::check::waits::{Held, outlasts_calls};

/// An operation that a later access of another queue may have to wait for.
struct Copy {
    /// In [`Lds::accesses`].
    position: usize,
    counter: Counter,
    /// No path has a wait for it and then an access that could depend on it.
    is_unclaimed: bool,
    /// The outermost loop around it in which nothing waits for its counter.
    unwaited_loop: Option<usize>,
}

pub(super) struct Copies {
    all: Vec<Copy>,
    /// The bytes that copies read, and those that anything writes: the end of each by its base and its start.
    targets: [BTreeMap<(u32, u32), u32>; 2],
    /// Each block's place in the order of the blocks.
    ranks: Vec<usize>,
    /// The first block and step, in that order, by which LDS can hold something.
    first_supply: Option<(usize, usize)>,
}

fn could_depend(earlier: LdsAccess, later: LdsAccess) -> bool {
    earlier.queue != later.queue && (earlier.writes && later.reads || earlier.reads && later.writes)
}

impl Copies {
    /// `None` for a function without copies.
    pub fn of(lds: &Lds) -> Option<Copies> {
        let (code, flow) = (lds.code, lds.code.flow);
        let is_copy = |access: &LdsAccess| access.queue != Queue::Lds && !(access.reads && access.writes);
        lds.accesses.iter().find(|it| is_copy(&it.1))?;
        let copies_out = lds.accesses.iter().any(|it| is_copy(&it.1) && it.1.reads);
        let mut ranks = vec![0; flow.blocks.len()];
        flow.order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        let mut copies = Copies { all: Vec::new(), targets: Default::default(), ranks, first_supply: None };
        let waited = waited_in_loops(lds);
        for (position, &(step, access)) in lds.accesses.iter().enumerate() {
            if let Some(span) = lds.span(position).filter(|_| access.writes || is_copy(&access)) {
                let end = copies.targets[usize::from(access.writes)].entry((span.base, span.start)).or_default();
                *end = span.end.max(*end);
            }
            let is_followed = is_copy(&access) || copies_out && access.queue == Queue::Lds && access.writes;
            if is_followed && (copies.all.len() < Held::MOST_COPIES || lds.may_work(usize::MAX)) {
                let counter = access.queue.counter(code.processor()).0;
                let unwaited =
                    loops_around(lds, flow.block_of(step)).take_while(|&it| waited[it] >> counter as u8 & 1 == 0);
                let is_unclaimed = !is_claimed(lds, step, access);
                copies.all.push(Copy { position, counter, is_unclaimed, unwaited_loop: unwaited.last() });
            }
        }
        copies.first_supply = if code.is_called() { Some((0, 0)) } else { find_first_supply(lds) };
        Some(copies)
    }

    pub fn number(&self, position: usize) -> Option<u16> {
        self.all.binary_search_by_key(&position, |copy| copy.position).ok().map(|number| number as u16)
    }

    pub fn is_neglected(&self, number: u16) -> bool {
        let copy = &self.all[usize::from(number)];
        copy.is_unclaimed || copy.unwaited_loop.is_some()
    }

    /// Whether the access at `later` needs the copy to be over by the step `now`. `waited` has the counters that are
    /// waited for between those two.
    pub fn depends(&self, lds: &Lds, number: u16, later: usize, now: usize, waited: u32) -> bool {
        let (copy, flow) = (&self.all[usize::from(number)], lds.code.flow);
        let [(start, own), (step, other)] = [copy.position, later].map(|position| lds.accesses[position]);
        if !could_depend(own, other) {
            return false;
        }
        let is_same = lds.span(copy.position).zip(lds.span(later)).is_some_and(|(one, other)| one.overlaps(other));
        if is_same && waited >> copy.counter as u8 & 1 == 0 {
            return true;
        } else if !is_same
            && lds.span(later).is_some_and(|span| self.is_target(span, own.writes))
            && lds.span(copy.position).is_some()
        {
            return false;
        }
        let (block, now_block) = (flow.block_of(step), flow.block_of(now));
        // In a loop, a read that a branch can skip may be of what the pass before has supplied.
        let is_certain = lds.loops().of_block[block].is_none() || block == flow.block_of(start);
        let is_first =
            own.writes && is_certain && self.first_supply.is_none_or(|first| (self.ranks[now_block], now) < first);
        let is_in_loop = |outer| loops_around(lds, block).any(|it| it == outer);
        is_first || copy.is_unclaimed || copy.unwaited_loop.is_some_and(is_in_loop)
    }

    /// Whether something writes these bytes, or else whether a copy reads them.
    fn is_target(&self, span: Span, is_written: bool) -> bool {
        let before = self.targets[usize::from(is_written)].range((span.base, 0)..(span.base, span.end)).next_back();
        before.is_some_and(|(_, &end)| end > span.start)
    }
}

fn loops_around<'l>(lds: &'l Lds, block: usize) -> impl Iterator<Item = usize> + use<'l> {
    let loops = lds.loops();
    std::iter::successors(loops.of_block[block], |&inner| loops.all[inner].parent)
}

/// For each loop, a bit for each counter that it waits for anywhere.
fn waited_in_loops(lds: &Lds) -> Vec<u32> {
    let (code, mut waited) = (lds.code, vec![0u32; lds.loops().all.len()]);
    for (block, inner) in code.flow.blocks.iter().zip(&lds.loops().of_block) {
        let Some(inner) = *inner else { continue };
        for instruction in block.steps.clone().filter_map(|step| code.instruction(step)) {
            waited[inner] |= if Control::of(instruction) == Control::Call { !0 } else { waited_by(code, instruction) };
        }
    }
    for (inner, own) in lds.loops().all.iter().enumerate().rev() {
        own.parent.into_iter().for_each(|outer| waited[outer] |= waited[inner]);
    }
    waited
}

/// The first store to LDS, or the first wait that may be for a copy into it.
fn find_first_supply(lds: &Lds) -> Option<(usize, usize)> {
    let (code, flow, mut copying) = (lds.code, lds.code.flow, 0u32);
    for (rank, &block) in flow.order.iter().enumerate() {
        for step in flow.blocks[block].steps.clone() {
            let Some(instruction) = code.instruction(step) else { return Some((rank, step)) };
            let mut supplies = instruction.family() == Family::Flat || Control::of(instruction) == Control::Call;
            supplies |= waited_by(code, instruction) & copying != 0;
            match lds.access_at(step).filter(|access| access.writes) {
                Some(access) if access.queue == Queue::Lds => supplies = true,
                Some(access) => copying |= 1 << access.queue.counter(code.processor()).0 as u8,
                None => {}
            }
            if supplies {
                return Some((rank, step));
            }
        }
    }
    None
}

/// Whether some path waits for the access at this step, and then has one that could depend on it.
fn is_claimed(lds: &Lds, start: usize, access: LdsAccess) -> bool {
    let (code, flow) = (lds.code, lds.code.flow);
    let (own, most) = access.queue.counter(code.processor());
    // A second copy of the same bytes shows that the buffer has been used again.
    let is_alike = |&position: &usize| lds.accesses[position].1 == access && access.queue != Queue::Lds;
    let span_at = |step| lds.span(lds.position(step).filter(is_alike)?);
    // With each block, the most later operations of its queue with which the search has come there.
    let (mut pending, mut seen) = (vec![(flow.block_of(start), start + 1, 0u8)], HashMap::new());
    'paths: while let Some((block, from, mut later)) = pending.pop() {
        for step in from..flow.blocks[block].steps.end {
            let Some(instruction) = code.instruction(step).filter(|_| lds.may_work(1)) else { return true };
            let mut is_over = Control::of(instruction) == Control::Call && !outlasts_calls(access.queue);
            each_wait(code, instruction, |counter, count| {
                is_over |= counter.is_none_or(|counter| counter == own && count < most.into() && count <= later.into());
            });
            if is_over && lds.can_follow(step, !access.writes) {
                return true;
            } else if is_over || step != start && span_at(step).is_some_and(|span| Some(span) == span_at(start)) {
                continue 'paths;
            }
            later = most.min(later + u8::from(code.codec().queues(instruction).has(access.queue)));
        }
        for next in flow.blocks[block].successors() {
            if seen.get(&next).is_none_or(|&known| known < later) {
                seen.insert(next, later);
                pending.push((next, flow.blocks[next].steps.start, later));
            }
        }
    }
    false
}
