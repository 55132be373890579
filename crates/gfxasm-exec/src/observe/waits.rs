//! The rule `missing-wait` for registers: one is used while a memory operation still holds it.

use gfxasm_code::finding::Fix;
use gfxasm_isa::{Pipe, Queue, Queues, Role, Unit, Wait};

use super::Event;
use super::flight::{Flight, wait_text};
use super::log::{Log, Remark};
use super::site::Use;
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
    /// The registers that have a mark.
    marked: Vec<u16>,
}

impl Holds {
    pub fn new(registers: usize) -> Holds {
        Holds { marks: vec![0; registers], holds: vec![Default::default(); registers], marked: Vec::new() }
    }

    pub fn reset(&mut self) {
        self.marked.drain(..).for_each(|number| self.marks[usize::from(number)] = 0);
    }

    /// Call it after a wait, so that the instructions which use the registers pass quickly.
    #[inline]
    pub fn release(&mut self, flight: &Flight) {
        let oldest = flight.oldest();
        self.marked.retain(|&number| {
            let (marks, holds) = (&mut self.marks[usize::from(number)], &self.holds[usize::from(number)]);
            (0..3).for_each(|kind| *marks &= !(u8::from(holds[kind].time < oldest) << kind));
            *marks != 0
        });
    }

    #[inline(always)]
    pub fn may_hold(&self, numbers: &[u16]) -> bool {
        numbers.iter().fold(0, |any, &number| any | self.marks[usize::from(number)]) != 0
    }

    #[inline]
    pub fn check(&self, event: &Event, flight: &mut Flight, log: &mut Log) {
        if event.uses.all().any(|used| self.marks[usize::from(used.number)] != 0) {
            self.check_each(event, flight, log);
        }
    }

    fn check_each(&self, event: &Event, flight: &mut Flight, log: &mut Log) {
        for used in &event.uses.reads {
            self.check_use(used, used.halves, false, event, flight, log);
        }
        for used in &event.uses.writes {
            self.check_use(used, used.halves | 1 << SOURCE, true, event, flight, log);
        }
    }

    #[inline]
    fn check_use(&self, used: &Use, kinds: u8, writes: bool, event: &Event, flight: &mut Flight, log: &mut Log) {
        let number = usize::from(used.number);
        for kind in crate::wave::lanes_of(self.marks[number].into()) {
            let hold = &self.holds[number][kind];
            let mut open = hold.queues.iter().filter(|&queue| flight.is_open(queue, hold.time)).peekable();
            let Some(&first) = open.peek() else { continue };
            let (site, lanes) = (event.site, hold.lanes & used.among(event.lanes));
            let is_in_order = || {
                let is_alike = Pipe::of(&site.instruction) == Pipe::of(&log.site(hold.site).instruction);
                kind != SOURCE && site.queues.has(first) && first.is_ordered() && is_alike && !site.overtakes
            };
            if kinds >> kind & 1 == 0 || lanes == 0 || writes && is_in_order() {
                continue;
            }
            let needed: Vec<_> = open.map(|queue| flight.needed(queue, hold.time)).collect();
            // Addresses are translated in order, so a load writes its result after the earlier ones have been read.
            if first == Queue::VectorAddress && Unit::of(&site.instruction) == Unit::VectorMemory {
                flight.leave(first, needed[0].1 as usize);
                continue;
            }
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

    /// `queues` are those that the instruction's results wait in.
    #[inline]
    pub fn begin(&mut self, event: &Event, queues: Queues) {
        let exec = event.wave.exec();
        let hold = |used: &Use, queues| Hold { time: event.time, lanes: used.among(exec), site: event.id, queues };
        event.uses.writes.iter().for_each(|used| self.hold(used, used.halves, hold(used, queues)));
        let [addresses, data] = [Queue::VectorAddress, Queue::StoreData].map(|queue| event.site.queues.has(queue));
        // Compilers do not wait before they overwrite the addresses of an asynchronous copy.
        let addresses = addresses && event.site.lds_queue == Queue::Lds;
        for used in event.uses.reads.iter().filter(|used| (addresses || data) && used.is_vector()) {
            let queues = Queues::default().with(Queue::VectorAddress, addresses);
            self.hold(
                used,
                1 << SOURCE,
                hold(used, queues.with(Queue::StoreData, data && used.role == Some(Role::Data))),
            );
        }
    }

    #[inline(always)]
    fn hold(&mut self, used: &Use, kinds: u8, hold: Hold) {
        let (marks, holds) = (&mut self.marks[usize::from(used.number)], &mut self.holds[usize::from(used.number)]);
        if hold.lanes != 0 && !hold.queues.is_empty() {
            (0..3).filter(|kind| kinds >> kind & 1 != 0).for_each(|kind| holds[kind] = hold);
            if std::mem::replace(marks, *marks | kinds) == 0 {
                self.marked.push(used.number);
            }
        }
    }
}
