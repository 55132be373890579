//! The rules `lds-race` and `lds-out-of-bounds`, and `missing-wait` for the bytes of LDS.

use std::ops::Range;

use gfxasm_code::finding::Fix;
use gfxasm_isa::{Atomic, Operation, Queue, Wait};
use hashbrown::HashMap;

use super::Event;
use super::flight::{Flight, wait_text};
use super::log::{Log, Remark};
use super::order::{Order, Standing};
use super::polling::polls;
use super::traffic::{Direction, Route, Run, Traffic};
use crate::fault::Rule;
use crate::lower::Machine;
use crate::memory::Lds;
use crate::step::Surroundings;
use crate::wave::lanes_of;

/// How often a load that races is tried for being a wait.
const TRIALS: u8 = 4;
/// The loads that may wait to be put in the cells.
const MOST_LOADS: usize = 1 << 12;
const SITE_BITS: u32 = 24;
/// The latest time that a stamp can hold.
pub(super) const LAST_TIME: u64 = u64::MAX >> (SITE_BITS + 5);

/// An access: its time, its site and its wave. 0 is none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Stamp(u64);

impl Stamp {
    fn of(event: &Event) -> Stamp {
        let site = u64::from(event.id) % (1 << SITE_BITS);
        Stamp((event.time << SITE_BITS | site) << 5 | u64::from(event.wave.number))
    }

    fn wave(self) -> usize {
        self.0 as usize % 32
    }

    fn site(self) -> u32 {
        (self.0 >> 5) as u32 % (1 << SITE_BITS)
    }

    fn time(self) -> u64 {
        self.0 >> (SITE_BITS + 5)
    }

    #[inline(always)]
    fn is_past(self, horizons: &[u64; 32]) -> bool {
        self.time() > horizons[self.wave()]
    }

    /// Keeps the last access, and the last of another wave. If any is unordered with a later one, one of those is.
    #[inline(always)]
    fn add_to(self, last: &mut [Stamp; 2]) {
        let is_same_wave = last[0].wave() == self.wave();
        if self.0 > last[0].0 {
            *last = [self, if is_same_wave { last[1] } else { last[0] }];
        } else if self.0 > last[1].0 && !is_same_wave {
            last[1] = self;
        }
    }
}

/// The last accesses to a word of LDS, or to a smaller part in a group that has used one.
#[derive(Clone, Copy, Default)]
struct Cell {
    store: Stamp,
    /// A store that changes nothing counts among these.
    loads: [Stamp; 2],
    /// A bit for each wave that has stored the present value.
    storers: u32,
    /// The word before its last change.
    older: u32,
}

#[derive(Clone, Copy, Default)]
struct Atomics {
    last: [Stamp; 2],
    /// A bit for each wave that has made one since the last store.
    waves: u32,
}

/// One group's LDS. Times only go up, so a new group need not clear it.
#[derive(Default)]
pub(super) struct Races {
    cells: Vec<Cell>,
    /// Empty until there is one.
    atomics: Vec<Atomics>,
    /// A cell has 4 bytes, less this power of 2.
    splits: u32,
    /// The bytes that the kernel and its launch ask for.
    size: u64,
    /// For each wave, the times of its last access and of its last atomic.
    last_access: [u64; 32],
    last_atomic: [u64; 32],
    /// For each wave, the times of its last load and of its last store or atomic. Between barriers, most kernels only
    /// load or only store, and these then show that no cell can have a fault.
    last_load: Vec<u64>,
    last_change: Vec<u64>,
    /// The loads that the cells do not have yet. A barrier makes most of them needless before any store asks.
    loads: Vec<(Stamp, Run)>,
    /// A bit for each wave that has started a copy.
    copiers: u32,
    /// The words under a store's cells, before it.
    before: Vec<u32>,
    /// The accesses that may not be over, each with its cell.
    doubts: Vec<(Stamp, usize)>,
    trials: HashMap<u32, u8>,
}

/// One instruction's use of LDS.
pub(super) struct Access<'a, 'b> {
    pub event: &'a Event<'a>,
    pub traffic: &'a Traffic,
    pub runs: &'a [Run],
    pub around: &'a Surroundings<'b>,
    pub machine: &'a Machine,
    pub order: &'a mut Order,
    pub flight: &'a mut Flight,
    pub log: &'a mut Log,
}

impl Access<'_, '_> {
    fn wave(&self) -> usize {
        self.event.wave.number as usize
    }

    fn is_copy(&self) -> bool {
        matches!(self.traffic.route, Route::Copy(_) | Route::Tensor(_))
    }

    /// The first lane that uses a byte that fits.
    fn lane_at(&self, fits: impl Fn(&Run) -> bool) -> Option<u32> {
        let mut first = None;
        self.traffic.visit_lds(self.event.wave, self.around, &mut |lane, run| {
            first = first.or(fits(&run).then_some(lane as u32));
        });
        first
    }
}

impl Races {
    pub fn reset(&mut self, size: u32, waves: usize) {
        self.last_load.resize(waves, 0);
        self.last_change.resize(waves, 0);
        self.loads.clear();
        (self.size, self.copiers) = (size.into(), 0);
        self.cells.resize((size as usize).div_ceil(4) << self.splits, Cell::default());
    }

    #[inline(always)]
    fn cells_of(&self, run: &Run) -> Range<usize> {
        let cell = |byte: u64| (byte >> (2 - self.splits)).min(self.cells.len() as u64) as usize;
        cell(run.start)..cell(run.end)
    }

    fn split_for(&mut self, runs: &[Run]) {
        let splits = 2 - runs.iter().fold(4, |bits, run| bits | run.start | run.end).trailing_zeros();
        if splits > self.splits {
            let parts = 1 << (splits - std::mem::replace(&mut self.splits, splits));
            self.cells = self.cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
            self.atomics = self.atomics.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
        }
    }

    /// Checks a load or an atomic. A store is checked after it has run, when its values are known.
    pub fn before(&mut self, access: &mut Access) {
        self.split_for(access.runs);
        access.order.catch_up(access.wave(), access.around.barriers);
        self.copiers |= u32::from(access.event.site.lds_queue != Queue::Lds) << access.wave();
        let direction = access.traffic.direction_in_lds();
        // Compilers turn off a lane of a copy by an address past the end.
        if direction != Direction::Load && !access.is_copy() && access.runs.iter().any(|run| run.end > self.size) {
            self.report_excess(access);
        }
        match direction {
            Direction::Load => self.load(access),
            Direction::Atomic => self.atomic(access),
            Direction::Store => {
                self.before.clear();
                for run in access.runs {
                    let (words, cells) = (&access.around.lds.words, self.cells_of(run));
                    self.before.extend(cells.map(|cell| words[cell >> self.splits]));
                }
            }
        }
        let last = if direction == Direction::Load { &mut self.last_load } else { &mut self.last_change };
        (last[access.wave()], self.last_access[access.wave()]) = (access.event.time, access.event.time);
    }

    #[inline]
    fn horizons<'a>(&self, access: &'a mut Access) -> &'a [u64; 32] {
        let wave = access.wave();
        access.order.horizons(wave, (self.copiers >> wave & 1 != 0).then_some(access.flight))
    }

    /// Puts the loads in the cells, but where there are many, not those that every wave knows to be over.
    fn enter_loads(&mut self, order: &Order) {
        let horizons = if self.loads.len() > MOST_LOADS { order.common_horizons() } else { [0; 32] };
        let mut loads = std::mem::take(&mut self.loads);
        for (stamp, run) in loads.drain(..).filter(|load| load.0.is_past(&horizons)) {
            let cells = self.cells_of(&run);
            self.cells[cells].iter_mut().for_each(|cell| stamp.add_to(&mut cell.loads));
        }
        self.loads = loads;
    }

    #[inline]
    fn load(&mut self, access: &mut Access) {
        if self.loads.len() > MOST_LOADS {
            self.enter_loads(access.order);
        }
        let stamp = Stamp::of(access.event);
        self.loads.extend(access.runs.iter().map(|run| (stamp, run.clone())));
        if is_any_past(&self.last_change, self.horizons(access)) {
            self.check_load(access);
        }
    }

    fn check_load(&mut self, access: &mut Access) {
        let (horizons, stamp) = (*self.horizons(access), Stamp::of(access.event));
        for run in access.runs {
            let cells = self.cells_of(run);
            for (at, cell) in cells.clone().zip(&self.cells[cells.clone()]) {
                // A wave that has stored the same value reads that, whatever the others do.
                if cell.store.is_past(&horizons) && cell.storers >> stamp.wave() & 1 == 0 {
                    self.doubts.push((cell.store, at));
                }
            }
            for (at, atomics) in cells.clone().zip(self.atomics.get(cells).unwrap_or_default()) {
                self.doubts.extend(atomics.last.iter().filter(|it| it.is_past(&horizons)).map(|&it| (it, at)));
            }
        }
        self.judge(access);
    }

    fn atomic(&mut self, access: &mut Access) {
        let (site, wave, stamp) = (access.event.site, access.wave(), Stamp::of(access.event));
        let (horizons, mut earlier) = (*self.horizons(access), 0);
        self.enter_loads(access.order);
        let compares =
            matches!(site.operation, Operation::Atomic(Atomic::CompareSwap | Atomic::CompareSwapReversed, _));
        self.atomics.resize(self.cells.len(), Atomics::default());
        for at in access.runs.iter().flat_map(|run| self.cells_of(run)).collect::<Vec<_>>() {
            let Cell { store, loads, .. } = self.cells[at];
            // A loop of compare-and-swap starts with a plain load.
            if compares && loads[0].wave() == wave && loads[0].time() == self.last_access[wave] {
                access.log.synchronisers.insert(access.log.site(loads[0].site()).address);
            }
            let plain = [store, loads[0], loads[1]].into_iter().filter(|it| it.is_past(&horizons));
            self.doubts.extend(plain.map(|it| (it, at)));
            earlier |= self.atomics[at].waves;
        }
        // What it returns can tell the wave that the others have come this far.
        if !site.uses.writes.is_empty() {
            self.acquire_atomics(access, earlier);
        }
        self.judge(access);
        access.runs.iter().for_each(|run| self.stamp_atomic(run, stamp, access.around.lds));
        let arrival = (site.operation == Operation::BarrierArriveAsync).then_some(Queue::CopyIn);
        access.order.publish(wave, access.flight, stamp.time(), arrival);
    }

    fn stamp_atomic(&mut self, run: &Run, stamp: Stamp, lds: &Lds) {
        self.atomics.resize(self.cells.len(), Atomics::default());
        self.last_atomic[stamp.wave()] = stamp.time();
        for at in self.cells_of(run) {
            stamp.add_to(&mut self.atomics[at].last);
            self.atomics[at].waves |= 1 << stamp.wave();
            self.cells[at].older = lds.words[at >> self.splits];
        }
    }

    /// A tensor copy is about to end with an arrival at the barrier that lies here.
    pub fn arrive(&mut self, access: &mut Access, barrier: Run) {
        let stamp = Stamp::of(access.event);
        self.stamp_atomic(&barrier, stamp, access.around.lds);
        access.order.publish(stamp.wave(), access.flight, stamp.time(), Some(Queue::Tensor));
    }

    fn acquire_atomics(&self, access: &mut Access, waves: u32) {
        let wave = access.wave();
        lanes_of(waves.into()).for_each(|from| access.order.acquire(wave, from, self.last_atomic[from]));
    }

    pub fn after_store(&mut self, access: &mut Access) {
        let (horizons, stamp, is_copy) = (*self.horizons(access), Stamp::of(access.event), access.is_copy());
        if is_any_past(&self.last_load, &horizons) {
            self.enter_loads(access.order);
        }
        let (splits, mut before) = (self.splits, self.before.iter());
        for run in access.runs {
            let cells = self.cells_of(run);
            for ((at, cell), &old) in cells.clone().zip(&mut self.cells[cells]).zip(&mut before) {
                let part = (u32::MAX >> (32 - (32 >> splits))) << (((at as u32) << (5 - splits)) % 32);
                let changes = (old ^ access.around.lds.words[at >> splits]) & part != 0;
                if changes {
                    let atomics = self.atomics.get_mut(at).map(std::mem::take).unwrap_or_default().last;
                    for earlier in [cell.store, cell.loads[0], cell.loads[1], atomics[0], atomics[1]] {
                        if earlier.is_past(&horizons) {
                            self.doubts.push((earlier, at));
                        }
                    }
                    cell.older = old;
                }
                if changes || is_copy {
                    // Even its own wave must wait for a copy.
                    (cell.store, cell.storers) = (stamp, u32::from(!is_copy) << stamp.wave());
                } else {
                    cell.storers |= 1 << stamp.wave();
                    stamp.add_to(&mut cell.loads);
                }
            }
        }
        self.judge(access);
        access.order.publish(stamp.wave(), access.flight, stamp.time(), None);
    }

    /// Reports those of the doubts that are faults.
    #[inline]
    fn judge(&mut self, access: &mut Access) {
        if self.doubts.is_empty() {
            return;
        }
        let mut doubts = std::mem::take(&mut self.doubts);
        doubts.dedup_by_key(|doubt| doubt.0);
        doubts.retain(|doubt| standing(access, doubt.0) != Standing::Over);
        if !doubts.is_empty() && self.waits_for_a_flag(access) {
            let wave = access.wave();
            for at in access.runs.iter().flat_map(|run| self.cells_of(run)) {
                let store = self.cells[at].store;
                access.order.acquire(wave, store.wave(), store.time());
                self.acquire_atomics(access, self.atomics.get(at).map_or(0, |atomics| atomics.waves));
            }
            doubts.clear();
        }
        doubts.drain(..).for_each(|(earlier, cell)| report(access, earlier, (cell << (2 - self.splits)) as u64));
        self.doubts = doubts;
    }

    fn waits_for_a_flag(&mut self, access: &mut Access) -> bool {
        let (site, lds) = (access.event.site, &*access.around.lds);
        if site.uses.writes.is_empty() || access.log.synchronisers.contains(&site.address) {
            return !site.uses.writes.is_empty();
        }
        let trials = self.trials.entry(access.event.id).or_default();
        *trials = trials.saturating_add(1);
        // The older value can have ended the wait too, where a flag counts.
        let is_wait = *trials <= TRIALS
            && [u32::MAX, 0].into_iter().any(|kept| {
                let mut older = lds.clone();
                for at in access.runs.iter().flat_map(|run| self.cells_of(run)) {
                    older.words[at >> self.splits] = self.cells[at].older & kept;
                }
                polls(access.machine, access.around.memory, access.event.wave, site.address, lds, older)
            });
        if is_wait {
            access.log.synchronisers.insert(site.address);
        }
        is_wait
    }

    #[cold]
    fn report_excess(&self, access: &mut Access) {
        let end = access.runs.iter().map(|run| run.end).max().unwrap_or(0);
        let remark = Remark {
            message: format!(
                "a store to LDS ends at byte {end}, and the group has {}; check its address, or ask for more LDS",
                self.size
            ),
            lane: access.lane_at(|run| run.end == end),
            lead: "",
            fix: None,
        };
        access.log.note(Rule::LdsOutOfBounds, access.event, None, || remark);
    }
}

#[inline]
fn is_any_past(times: &[u64], horizons: &[u64; 32]) -> bool {
    times.iter().zip(horizons).any(|(time, horizon)| time > horizon)
}

fn standing(access: &Access, earlier: Stamp) -> Standing {
    let queue = access.log.site(earlier.site()).lds_queue;
    let is_same_queue = earlier.wave() == access.wave() && queue == access.event.site.lds_queue;
    match is_same_queue {
        true => Standing::Over,
        false => access.order.standing(access.wave(), access.flight, (earlier.wave(), queue, earlier.time())),
    }
}

#[cold]
fn report(access: &mut Access, earlier: Stamp, byte: u64) {
    let (event, other, wave) = (access.event, access.log.site(earlier.site()), earlier.wave() as u32);
    let verb = |traffic: Option<&Traffic>| match traffic.map(Traffic::direction_in_lds) {
        Some(Direction::Load) => "reads",
        _ => "writes",
    };
    let (own, theirs, queue) = (verb(Some(access.traffic)), verb(other.traffic.as_ref()), other.lds_queue);
    let text = |wait| wait_text(wait, event.processor());
    let (rule, cause, fix) = match standing(access, earlier) {
        Standing::Over => return,
        Standing::InFlight if access.log.synchronisers.contains(&other.address) => return,
        Standing::Unordered => {
            let cause = format!("which wave {wave} {theirs} with nothing to order the two; put a barrier between them");
            (Rule::LdsRace, cause, None)
        }
        Standing::InFlight if wave == event.wave.number => {
            let needed = access.flight.needed(queue, earlier.time());
            access.flight.wait(Wait::Until(needed.0, needed.1));
            let fix = Fix::Insert(vec![text(needed)]);
            (Rule::MissingWait, format!("while a copy that {theirs} it may still be in flight; {fix}"), Some(fix))
        }
        Standing::InFlight => {
            let wait = text((queue.counter(event.processor()).0, 0));
            let cause =
                format!("which wave {wave} {theirs} without waiting for that; insert `{wait}` before the barrier");
            (Rule::MissingWait, cause, None)
        }
    };
    let lane =
        if access.log.has(rule, event.id, earlier.site()) { None } else { access.lane_at(|it| it.contains(&byte)) };
    access.log.note(rule, event, Some((earlier.site(), wave)), || Remark {
        message: format!("{own} byte {byte} of LDS, {cause}"),
        lane,
        lead: "The other access is",
        fix,
    });
}
