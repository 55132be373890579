//! The sanitizers' state for one group, and the order in which they see an instruction.

use gfxasm_isa::{Operation, Queue, Queues, Wait};

use super::Event;
use super::flight::Flight;
use super::log::{Log, Remark};
use super::order::Order;
use super::races::{Access, Races};
use super::site::{SCALARS, Site};
use super::traffic::{Direction, Route, Run, Traffic};
use super::unset::{LdsShadow, Shadows, Trials};
use super::waits::Holds;
use crate::dispatch::group::Group;
use crate::fault::Rule;
use crate::lower::{Machine, is_barrier};
use crate::memory::address::Space;
use crate::memory::tensor::Descriptor;
use crate::step::{Step, Surroundings};

struct OfWave {
    flight: Flight,
    holds: Holds,
    shadows: Shadows,
}

#[derive(Default)]
pub(crate) struct Sanitizers {
    waves: Vec<OfWave>,
    order: Order,
    races: Races,
    lds: LdsShadow,
    /// The bytes of LDS that the present instruction uses.
    runs: Vec<Run>,
}

/// What the sanitizers of all a thread's groups share.
pub(super) struct Common<'a> {
    pub machine: &'a Machine,
    pub trials: &'a mut Trials,
    pub log: &'a mut Log,
}

impl Sanitizers {
    /// For a group that starts at this time.
    pub(super) fn reset(&mut self, group: &Group, machine: &Machine, time: u64) {
        let registers = SCALARS + group.waves[0].vectors.len();
        self.waves.resize_with(group.waves.len(), || OfWave {
            flight: Flight::new(machine.codec.target().processor()),
            holds: Holds::new(registers),
            shadows: Shadows::new(registers),
        });
        for (own, wave) in self.waves.iter_mut().zip(&group.waves) {
            own.flight.wait(Wait::Everything);
            own.holds.reset();
            own.shadows.reset(wave, group.given_scalars);
        }
        self.order.reset(group.waves.len(), &group.barriers, time);
        self.races.reset(group.asked_lds, group.waves.len());
        self.lds.reset(group.lds.words.len());
    }

    /// Whether an instruction that only computes on these registers is of no concern.
    #[inline(always)]
    pub(super) fn ignores(&self, wave: u32, registers: &[u16]) -> bool {
        let own = &self.waves[wave as usize];
        !(own.holds.may_hold(registers) | own.shadows.any_unset(registers))
    }

    pub(super) fn wait(&mut self, wave: u32, waits: &[Wait]) {
        let OfWave { flight, holds, .. } = &mut self.waves[wave as usize];
        waits.iter().for_each(|&wait| flight.wait(wait));
        holds.release(flight);
    }

    /// `steps` are the instruction's own.
    pub(super) fn before(&mut self, event: &Event, around: &mut Surroundings, steps: &[Step], common: &mut Common) {
        let (site, number) = (event.site, event.wave.number as usize);
        if !site.waits.is_empty() {
            self.wait(event.wave.number, &site.waits);
        }
        let OfWave { flight, holds, shadows } = &mut self.waves[number];
        if site.ends_translations() {
            flight.leave(Queue::VectorAddress, 0);
        }
        holds.check(event, flight, common.log);
        self.runs.clear();
        if let Some(traffic) = &site.traffic {
            traffic.lds_runs(event.wave, around, &mut self.runs);
            shadows.access(event, (traffic, &self.runs), &mut self.lds, (around, steps), common.log);
            self.use_memory(event, traffic, around, common);
            // What was noted before now is not this instruction's.
            drop(around.memory.take_overread());
        } else {
            shadows.compute(event, around, steps, common.trials, common.log);
        }
        let OfWave { flight, holds, .. } = &mut self.waves[number];
        if !site.queues.is_empty() {
            let uses_lds = |queue| !self.runs.is_empty() && (queue == site.lds_queue || queue == Queue::FlatLds);
            site.queues.iter().for_each(|queue| flight.issue(queue, event.time, uses_lds(queue)));
            holds.begin(event, queues_of_results(site, !self.runs.is_empty()));
        }
        if is_barrier(site.operation) || site.operation == Operation::End {
            self.order.note_completions(around.barriers);
            self.order.catch_up(number, around.barriers);
        }
    }

    fn use_memory(&mut self, event: &Event, traffic: &Traffic, around: &Surroundings, common: &mut Common) {
        let number = event.wave.number as usize;
        if !self.runs.is_empty() {
            let (races, mut access) = self.access(event, traffic, around, common);
            races.before(&mut access);
            if let Route::Tensor(groups) = traffic.route
                && let Some(barrier) = Descriptor::read(event.wave, groups).barrier().map(u64::from)
            {
                races.arrive(&mut access, barrier..barrier + 8);
            }
        } else if self.waves.len() > 1
            && around.lds.size() > 0
            && let Some(address) = traffic.only_address(event.wave, around)
        {
            let uses = [!event.uses.writes.is_empty(), traffic.direction != Direction::Load];
            self.order.catch_up(number, around.barriers);
            self.order.use_flag(number, address, uses, &self.waves[number].flight, event.time);
        }
    }

    fn access<'a, 'b>(
        &'a mut self,
        event: &'a Event,
        traffic: &'a Traffic,
        around: &'a Surroundings<'b>,
        Common { machine, log, .. }: &'a mut Common,
    ) -> (&'a mut Races, Access<'a, 'b>) {
        let (flight, order) = (&mut self.waves[event.wave.number as usize].flight, &mut self.order);
        (&mut self.races, Access { event, traffic, runs: &self.runs, around, machine, order, flight, log })
    }

    pub(super) fn after(&mut self, event: &Event, around: &mut Surroundings, common: &mut Common) {
        let (site, number) = (event.site, event.wave.number as usize);
        if let Some(describe) = site.traffic.as_ref().and_then(|_| around.memory.take_overread()) {
            let message = || describe() + ". Only padding lets it go on";
            common.log.note(Rule::OutOfBounds, event, None, || Remark {
                message: message(),
                lane: None,
                lead: "",
                fix: None,
            });
        }
        let stores = |traffic: &&Traffic| !self.runs.is_empty() && traffic.direction_in_lds() == Direction::Store;
        if let Some(traffic) = site.traffic.as_ref().filter(stores) {
            let (races, mut access) = self.access(event, traffic, around, common);
            races.after_store(&mut access);
        } else if site.turns {
            let (flight, [mut signalled, awaited]) = (&mut self.waves[number].flight, around.barriers.take_last_used());
            // A wave ends only when all its work is over, and the group's barrier then counts it as there.
            if site.operation == Operation::End {
                flight.wait(Wait::Everything);
                signalled = Some(0);
                self.order.end(number);
            }
            signalled.into_iter().for_each(|barrier| self.order.signal(number, barrier, flight, event.time));
            awaited.into_iter().for_each(|barrier| self.order.wait(number, barrier));
        }
    }
}

/// A flat access enters the queues of both memories, but only its addresses say which of them its result waits in.
#[inline]
fn queues_of_results(site: &Site, uses_lds: bool) -> Queues {
    let is_flat = site.traffic.as_ref().and_then(Traffic::transfer).is_some_and(|it| it.address.space == Space::Flat);
    let matters = |queue: Queue| !is_flat || matches!(queue, Queue::Lds | Queue::FlatLds) == uses_lds;
    site.queues.iter().fold(Queues::default(), |all, queue| all.with(queue, !queue.holds_sources() && matters(queue)))
}
