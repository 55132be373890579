//! A wave's memory operations that may not be over yet. The model ends each at once, but hardware promises that only
//! after a wait.

use std::collections::VecDeque;

use gfxasm_isa::{Counter, Feature, Processor, Queue, Wait};

#[derive(Clone, Copy)]
struct Open {
    time: u64,
    uses_lds: bool,
}

/// Each queue's operations, from the oldest on. One that has no order keeps only the first of each kind, and every
/// later one is open as long as that is.
pub(super) struct Flight {
    open: [VecDeque<Open>; Queue::ALL.len()],
    counters: [(Counter, u8); Queue::ALL.len()],
    /// A bit for each queue that may not be empty.
    busy: u32,
}

impl Flight {
    pub fn new(processor: Processor) -> Flight {
        Flight { open: Default::default(), counters: Queue::ALL.map(|queue| queue.counter(processor)), busy: 0 }
    }

    #[inline]
    pub fn issue(&mut self, queue: Queue, time: u64, uses_lds: bool) {
        let open = &mut self.open[queue as usize];
        if queue.is_ordered() || open.iter().all(|earlier| earlier.uses_lds != uses_lds) {
            open.push_back(Open { time, uses_lds });
        }
        // A wave stalls while a counter is full.
        if open.len() > self.counters[queue as usize].1.into() {
            open.pop_front();
        }
        self.busy |= 1 << queue as u32;
    }

    pub fn wait(&mut self, wait: Wait) {
        for index in crate::wave::lanes_of(self.busy.into()) {
            match wait {
                Wait::Everything => self.leave(Queue::ALL[index], 0),
                Wait::Until(counter, count) if counter == self.counters[index].0 => {
                    self.leave(Queue::ALL[index], count as usize)
                }
                Wait::Until(..) => {}
            }
        }
    }

    /// Ends all but the last `count` operations of a queue.
    pub fn leave(&mut self, queue: Queue, count: usize) {
        let open = &mut self.open[queue as usize];
        let over = if queue.is_ordered() || count == 0 { open.len().saturating_sub(count) } else { 0 };
        let last = (0..over).fold(None, |_, _| open.pop_front());
        self.busy &= !(u32::from(open.is_empty()) << queue as u32);
        // Addresses are translated in order, before their operations end.
        if let (Some(last), Queue::Load | Queue::Store | Queue::CopyIn | Queue::CopyOut) = (last, queue)
            && self.busy >> Queue::VectorAddress as u32 & 1 != 0
        {
            self.open[Queue::VectorAddress as usize].retain(|open| open.time > last.time);
        }
    }

    /// The time of the oldest operation that is open.
    #[inline]
    pub fn oldest(&self) -> u64 {
        let firsts = crate::wave::lanes_of(self.busy.into()).filter_map(|index| self.open[index].front());
        firsts.fold(u64::MAX, |oldest, first| oldest.min(first.time))
    }

    /// For an operation that entered the queue at this time.
    pub fn is_open(&self, queue: Queue, time: u64) -> bool {
        self.open[queue as usize].front().is_some_and(|first| first.time <= time)
    }

    /// The time up to which a queue's uses of LDS are over, if any is not.
    pub fn lds_done(&self, queue: Queue) -> Option<u64> {
        self.open[queue as usize].iter().find(|open| open.uses_lds).map(|open| open.time - 1)
    }

    /// The weakest wait that ends an operation.
    pub fn needed(&self, queue: Queue, time: u64) -> (Counter, u32) {
        let (counter, most) = self.counters[queue as usize];
        let later = self.open[queue as usize].iter().filter(|open| open.time > time && queue.is_ordered()).count();
        (counter, later.min(usize::from(most) - 1) as u32)
    }
}

pub(super) fn wait_text((counter, count): (Counter, u32), processor: Processor) -> String {
    match processor.has(Feature::Gfx12) {
        true => format!("s_wait_{counter} {count:#x}"),
        false => format!("s_waitcnt {counter}({count})"),
    }
}
