//! The rule `missing-wait` for registers: one is used while a memory operation still holds it.

use gfxasm_code::finding::Fix;
use gfxasm_isa::{Pipe, Queue, Queues, Role, Wait};

use super::Event;
use super::flight::{Flight, wait_text};
use super::log::{Log, Remark};
use super::site::{BOTH, Use};
use crate::fault::Rule;

/// The kind of hold that an operation has on a register that it has yet to read. The halves of a result come before.
const SOURCE: usize = 2;

#[derive(Clone, Copy, Default)]
struct Hold {
    time: u64,
    lanes: u64,
    site: u32,
    queues: Queues,
}

/// One wave's registers.
pub(super) struct Holds {
    /// A bit for each kind of hold that may not be over.
    marks: Vec<u8>,
    holds: Vec<[Hold; 3]>,
}

impl Holds {
    pub fn new(registers: usize) -> Holds {
        Holds { marks: vec![0; registers], holds: vec![Default::default(); registers] }
    }

    pub fn reset(&mut self) {
        self.marks.fill(0);
    }

    #[inline(always)]
    pub fn may_hold(&self, numbers: &[u16]) -> bool {
        numbers.iter().fold(0, |any, &number| any | self.marks[usize::from(number)]) != 0
    }

    pub fn check(&mut self, event: &Event, flight: &mut Flight, log: &mut Log) {
        for used in &event.uses.reads {
            self.check_use(used, used.halves, false, event, flight, log);
        }
        for used in &event.uses.writes {
            self.check_use(used, used.halves | 1 << SOURCE, true, event, flight, log);
        }
    }

    #[inline]
    fn check_use(&mut self, used: &Use, kinds: u8, writes: bool, event: &Event, flight: &mut Flight, log: &mut Log) {
        let number = usize::from(used.number);
        for kind in crate::wave::lanes_of(self.marks[number].into()) {
            let hold = &self.holds[number][kind];
            let mut open = hold.queues.iter().filter(|&queue| flight.is_open(queue, hold.time)).peekable();
            let Some(&first) = open.peek() else {
                self.marks[number] &= !(1 << kind);
                continue;
            };
            let (site, lanes) = (event.site, hold.lanes & used.among(event.lanes));
            let is_in_order = || {
                let is_alike = Pipe::of(&site.instruction) == Pipe::of(&log.site(hold.site).instruction);
                site.queues.has(first) && (kind == SOURCE || first.is_ordered() && is_alike && !site.overtakes)
            };
            if kinds >> kind & 1 == 0 || lanes == 0 || writes && is_in_order() {
                continue;
            }
            let needed: Vec<_> = open.map(|queue| flight.needed(queue, hold.time)).collect();
            log.note(Rule::MissingWait, event, Some((hold.site, event.wave.number)), || {
                let fix = Fix::Insert(needed.iter().map(|&wait| wait_text(wait, event.processor())).collect());
                let (lead, state) = match kind {
                    SOURCE => ("The store or load is", "an earlier instruction may not have read it"),
                    _ => ("The load is", "its load may still be in flight"),
                };
                let action = if writes { "overwrites" } else { "reads" };
                Remark {
                    message: format!("{action} {} while {state}; {fix}", used.name),
                    lane: used.is_vector().then(|| lanes.trailing_zeros()),
                    lead,
                    fix: Some(fix),
                }
            });
            // The run goes on as if the wait were there, so that one that is missing gives one finding.
            needed.iter().for_each(|&(counter, count)| flight.wait(Wait::Until(counter, count)));
        }
    }

    /// `queues` are those that the instruction's own accesses wait in.
    pub fn begin(&mut self, event: &Event, queues: Queues) {
        let of =
            |wanted: &dyn Fn(Queue) -> bool| queues.iter().fold(Queues::default(), |all, it| all.with(it, wanted(it)));
        let mut hold = |used: &Use, kinds: u8, queues: Queues| {
            let hold = Hold { time: event.time, lanes: used.among(event.wave.exec()), site: event.id, queues };
            let number = usize::from(used.number);
            if hold.lanes != 0 && !queues.is_empty() {
                crate::wave::lanes_of(kinds.into()).for_each(|kind| self.holds[number][kind] = hold);
                self.marks[number] |= kinds;
            }
        };
        let results = of(&|queue| !queue.holds_sources());
        event.uses.writes.iter().for_each(|used| hold(used, used.halves & BOTH, results));
        if queues != results {
            for used in event.uses.reads.iter().filter(|used| used.is_vector()) {
                let is_data = used.role == Some(Role::Data);
                hold(used, 1 << SOURCE, of(&|it| it == Queue::VectorAddress || it == Queue::StoreData && is_data));
            }
        }
    }
}
