//! Which of a group's accesses to LDS are sure to come before which: a vector clock for each wave.

use gfxasm_isa::Queue;
use hashbrown::HashMap;

use super::flight::Flight;
use crate::dispatch::barriers::Barriers;

/// The queues that accesses to LDS wait in. The first keeps a wave's own accesses in order.
const QUEUES: [Queue; 5] = [Queue::Lds, Queue::Load, Queue::CopyIn, Queue::CopyOut, Queue::Tensor];
/// The flags in global memory that a group remembers.
const MOST_FLAGS: usize = 1 << 12;

/// What is known of one wave: up to which time it has started its accesses, and up to which they are over.
#[derive(Clone, Copy, Default)]
struct Known {
    started: u64,
    over: [u64; QUEUES.len()],
}

impl Known {
    fn all(time: u64) -> Known {
        Known { started: time, over: [time; QUEUES.len()] }
    }

    fn of(flight: &Flight, time: u64) -> Known {
        let mut over = QUEUES.map(|queue| flight.lds_done(queue).unwrap_or(time));
        over[0] = over[0].min(flight.lds_done(Queue::FlatLds).unwrap_or(time));
        Known { started: time, over }
    }

    fn join(&mut self, other: &Known) {
        self.started = self.started.max(other.started);
        self.over.iter_mut().zip(other.over).for_each(|(own, other)| *own = other.max(*own));
    }
}

fn join(clock: &mut [Known], other: &[Known]) {
    clock.iter_mut().zip(other).for_each(|(own, other)| own.join(other));
}

/// How an earlier access stands to a wave's next one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Over,
    /// It is known to have started, but nothing has waited for it.
    InFlight,
    Unordered,
}

#[derive(Clone, Default)]
struct Viewpoint {
    clock: Vec<Known>,
    /// For each wave, the time up to which all its accesses are over.
    horizons: [u64; 32],
    /// What was true of this wave at its last store or atomic.
    published: Known,
    /// The barrier that it has last waited at, until it has taken that barrier's clock.
    awaited: Option<usize>,
    has_ended: bool,
}

#[derive(Clone, Default)]
struct Meeting {
    /// What the waves that have signalled know, and what they knew when the barrier was last complete.
    gathering: Vec<Known>,
    complete: Vec<Known>,
    completions: u32,
}

#[derive(Default)]
pub(super) struct Order {
    waves: Vec<Viewpoint>,
    barriers: Vec<Meeting>,
    /// The wave and the time of the last store to an address of global memory that could be a flag.
    flags: HashMap<u64, (usize, u64)>,
}

impl Order {
    /// Everything up to this time is over.
    pub fn reset(&mut self, waves: usize, barriers: &Barriers, time: u64) {
        let clock = vec![Known::all(time); waves];
        let meeting = Meeting { gathering: clock.clone(), complete: clock.clone(), completions: 0 };
        self.barriers = vec![meeting; barriers.count()];
        self.waves =
            vec![Viewpoint { clock, horizons: [time; 32], published: Known::all(time), ..Default::default() }; waves];
        self.flags.clear();
    }

    /// Call it before a wave uses LDS or a barrier.
    #[inline]
    pub fn catch_up(&mut self, wave: usize, barriers: &Barriers) {
        if let Some(barrier) = self.waves[wave].awaited.take() {
            self.note_completions(barriers);
            join(&mut self.waves[wave].clock, &self.barriers[barrier].complete);
            self.waves[wave].find_horizons();
        }
    }

    /// Call it before a barrier changes.
    pub fn note_completions(&mut self, barriers: &Barriers) {
        for (index, meeting) in self.barriers.iter_mut().enumerate() {
            if std::mem::replace(&mut meeting.completions, barriers.completions(index)) != meeting.completions {
                meeting.complete.copy_from_slice(&meeting.gathering);
            }
        }
    }

    pub fn signal(&mut self, wave: usize, barrier: usize, flight: &Flight, time: u64) {
        let gathering = &mut self.barriers[barrier].gathering;
        join(gathering, &self.waves[wave].clock);
        gathering[wave].join(&Known::of(flight, time));
    }

    pub fn wait(&mut self, wave: usize, barrier: usize) {
        self.waves[wave].awaited = Some(barrier);
    }

    /// Notes a store that another wave could take for a flag. An arrival at a barrier in LDS comes after the earlier
    /// operations of its queue.
    pub fn publish(&mut self, wave: usize, flight: &Flight, time: u64, arrival: Option<Queue>) {
        let mut known = Known::of(flight, time);
        arrival.iter().for_each(|&queue| known.over[kind_of(queue)] = time);
        self.waves[wave].published.join(&known);
    }

    /// A wave has seen what another stored at this time, so it comes after what that one did before.
    pub fn acquire(&mut self, wave: usize, from: usize, time: u64) {
        if let Ok([own, other]) = self.waves.get_disjoint_mut([wave, from]) {
            join(&mut own.clock, &other.clock);
        }
        let mut over = self.waves[from].published.over.map(|over| over.min(time));
        over[0] = time;
        self.waves[wave].clock[from].join(&Known { started: time, over });
        self.waves[wave].find_horizons();
    }

    /// A wave loads, stores or does both at one address of global memory.
    pub fn use_flag(&mut self, wave: usize, address: u64, [loads, stores]: [bool; 2], flight: &Flight, time: u64) {
        if let Some(&(from, time)) = self.flags.get(&address).filter(|_| loads) {
            self.acquire(wave, from, time);
        }
        if stores {
            if self.flags.len() >= MOST_FLAGS {
                let mut times: Vec<_> = self.flags.values().map(|flag| flag.1).collect();
                let middle = *times.select_nth_unstable(MOST_FLAGS / 2).1;
                self.flags.retain(|_, flag| flag.1 > middle);
            }
            self.publish(wave, flight, time, None);
            self.flags.insert(address, (wave, time));
        }
    }

    /// For each wave, a time up to which this one need not ask for the standing of its accesses.
    #[inline]
    pub fn horizons(&mut self, wave: usize, flight: Option<&Flight>) -> &[u64; 32] {
        let copies = flight.into_iter().flat_map(|flight| QUEUES[1..].iter().filter_map(|&it| flight.lds_done(it)));
        self.waves[wave].horizons[wave] = copies.min().unwrap_or(u64::MAX);
        &self.waves[wave].horizons
    }

    /// For each wave, a time up to which every wave knows that its accesses are over.
    pub fn common_horizons(&self) -> [u64; 32] {
        let over =
            |by: usize, own: &Viewpoint| own.clock.get(by).map_or(0, |it| it.over.into_iter().fold(u64::MAX, u64::min));
        let running = || self.waves.iter().filter(|wave| !wave.has_ended);
        let mut horizons = [0; 32];
        (0..self.waves.len()).for_each(|by| horizons[by] = running().map(|own| over(by, own)).min().unwrap_or(0));
        horizons
    }

    pub fn end(&mut self, wave: usize) {
        self.waves[wave].has_ended = true;
    }

    /// Of the access that the wave `by` started in a queue at a time.
    pub fn standing(&self, wave: usize, flight: &Flight, (by, queue, time): (usize, Queue, u64)) -> Standing {
        let (known, kind) = (&self.waves[wave].clock[by], kind_of(queue));
        if time <= known.over[kind] || by == wave && (kind == 0 || !flight.is_open(queue, time)) {
            Standing::Over
        } else if time <= known.started || by == wave {
            Standing::InFlight
        } else {
            Standing::Unordered
        }
    }
}

impl Viewpoint {
    fn find_horizons(&mut self) {
        for (horizon, known) in self.horizons.iter_mut().zip(&self.clock) {
            *horizon = known.over.into_iter().fold(u64::MAX, u64::min);
        }
    }
}

fn kind_of(queue: Queue) -> usize {
    QUEUES.iter().position(|&known| known == queue).unwrap_or(0)
}
