//! Observers of a run: the sanitizers, the trace and the profile.
//!
//! With any of them on, each instruction's steps come after one more, which shows the instruction to the observers.
//! With none, that step is not there.

pub(crate) mod counts;
mod flight;
mod log;
mod order;
mod polling;
mod races;
mod sanitizers;
pub(crate) mod site;
pub(crate) mod snapshot;
pub(crate) mod trace;
pub(crate) mod traffic;
mod unset;
mod waits;

use std::collections::BTreeMap;
use std::sync::Arc;

use gfxasm_isa::Processor;

use crate::Settings;
use crate::dispatch::group::Group;
use crate::fault::{Fault, Outcome, Position, lacks};
use crate::lower::{Machine, Observed};
use crate::memory::spot::Spot;
use crate::step::{self, Step, Surroundings, go_on};
use crate::wave::Wave;
use counts::{Counter, Counts};
use log::Log;
use sanitizers::Common;
pub(crate) use sanitizers::Sanitizers;
use site::{Site, Uses};
use snapshot::{Snapshot, Stopper};
use trace::Tracer;
use traffic::Direction;

/// One wave is about to run one instruction, or has just run it.
struct Event<'a> {
    site: &'a Site,
    id: u32,
    /// The site's, with any index added.
    uses: &'a Uses,
    wave: &'a Wave,
    /// The lanes that it uses.
    lanes: u64,
    group: [u32; 3],
    /// Each event of a thread has a later one.
    time: u64,
}

impl Event<'_> {
    fn processor(&self) -> Processor {
        self.site.codec.target().processor()
    }

    /// This wave at a site.
    fn position(&self, site: &Site) -> Position {
        let (group, wave, instruction) = (self.group, self.wave.number, Some(site.text()));
        Position { group, wave, address: site.address, instruction, is_waiting: false }
    }
}

/// What only a [`Launch`](crate::Launch) can ask for, since it takes the launch's files and symbols.
#[derive(Clone, Default)]
pub(crate) struct Requests {
    pub trace: Option<Arc<trace::Plan>>,
    pub stop: Option<Arc<Stopper>>,
    /// The address of a byte whose last store is wanted.
    pub watched: Option<u64>,
}

/// One thread's observers.
pub(crate) struct Observers {
    machine: Machine,
    sanitizes: bool,
    counter: Option<Counter>,
    tracer: Option<Tracer>,
    requests: Requests,
    last_store: Option<(Position, u32)>,
    snapshot: Option<Snapshot>,
    trials: unset::Trials,
    log: Log,
    time: u64,
}

/// What a step reaches the observers by.
pub(crate) struct Observing<'a> {
    pub observers: &'a mut Observers,
    pub sanitizers: &'a mut Sanitizers,
    pub group: [u32; 3],
}

/// What the observers of all threads have seen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seen {
    /// By the address on the device, with the instruction's text.
    pub counts: BTreeMap<u64, (String, Counts)>,
    /// With its lane.
    pub last_store: Option<(Position, u32)>,
    pub snapshot: Option<Snapshot>,
}

impl Observers {
    /// `None` if nothing is to be observed.
    pub fn new(machine: Machine, settings: &Settings, requests: &Requests) -> Option<Observers> {
        let Requests { trace, stop, watched } = requests;
        let is_wanted =
            settings.sanitizes || settings.profiles || trace.is_some() || stop.is_some() || watched.is_some();
        is_wanted.then(|| Observers {
            machine,
            sanitizes: settings.sanitizes,
            counter: settings.profiles.then(Counter::default),
            tracer: trace.clone().map(Tracer::new),
            requests: requests.clone(),
            last_store: None,
            snapshot: None,
            trials: Default::default(),
            log: Log::default(),
            time: 0,
        })
    }

    pub fn scope(&self) -> Observed {
        let has_others = self.counter.is_some() || self.tracer.is_some() || self.requests.stop.is_some();
        if has_others || !self.sanitizes { Observed::Always } else { Observed::InDoubt }
    }

    pub fn start(&mut self, group: &mut Group) {
        if self.sanitizes {
            let mut sanitizers = std::mem::take(&mut group.sanitizers);
            sanitizers.reset(group, &self.machine, self.time);
            group.sanitizers = sanitizers;
        }
    }

    /// The sanitizers' faults, and what the others have seen.
    pub fn results(all: Vec<Observers>) -> (Vec<Fault>, Seen) {
        let (faults, mut seen) = (Log::faults(all.iter().map(|observers| &observers.log)), Seen::default());
        for Observers { counter, log, last_store, snapshot, .. } in all {
            for (id, counts) in (0..).zip(counter.unwrap_or_default().all) {
                let site = log.site(id);
                seen.counts.entry(site.address).or_insert_with(|| (site.text(), Counts::default())).1 += counts;
            }
            (seen.last_store, seen.snapshot) = (seen.last_store.or(last_store), seen.snapshot.or(snapshot));
        }
        (faults, seen)
    }

    fn watch_stores(&mut self, event: &Event, around: &Surroundings, byte: u64) {
        for traffic in event.site.traffic.iter().filter(|traffic| traffic.direction != Direction::Load) {
            traffic.visit(event.wave, around, &mut |touch| {
                if matches!(touch.spot, Spot::Global(start) if byte.wrapping_sub(start) < touch.piece.size.into()) {
                    self.last_store = Some((event.position(event.site), touch.lane as u32));
                }
            });
        }
    }
}

impl Observing<'_> {
    /// Runs an instruction's own steps, and shows it to the observers before and after.
    fn run(&mut self, site: &Arc<Site>, wave: &mut Wave, around: &mut Surroundings, steps: &[Step]) -> Outcome {
        let Observing { observers, sanitizers, group } = self;
        observers.time += 1;
        if observers.time > races::LAST_TIME && observers.sanitizes {
            return lacks("sanitizers for a run as long as this");
        }
        let indexed = site.is_indexed.then(|| site.uses.indexed(wave)).transpose()?;
        let (id, uses, lanes) = (observers.log.id(site), indexed.as_ref().unwrap_or(&site.uses), site.lanes(wave));
        let (group, time) = (*group, observers.time);
        let event = &Event { site, id, uses, wave, lanes, group, time };
        let stopper = observers.requests.stop.as_ref();
        if let Some(snapshot) = stopper.and_then(|stopper| stopper.snapshot(event, around, &observers.machine)) {
            observers.snapshot = Some(snapshot);
            return snapshot::stopped();
        }
        observers.counter.iter_mut().for_each(|counter| counter.count(event, around));
        observers.requests.watched.into_iter().for_each(|byte| observers.watch_stores(event, around, byte));
        let Observers { machine, sanitizes, tracer, trials, log, .. } = &mut **observers;
        let (record, common) =
            (tracer.as_ref().and_then(|it| it.begin(event, around)), &mut Common { machine, trials, log });
        if *sanitizes {
            sanitizers.before(event, around, steps, common);
        }
        let outcome = step::run(wave, around, steps);
        let event = &Event { site, id, uses, wave, lanes, group, time };
        if *sanitizes && outcome.is_ok() {
            sanitizers.after(event, around, common);
        }
        if let (Some(tracer), Some(record)) = (tracer, record) {
            tracer.end(record, event, outcome.is_ok());
        }
        outcome
    }
}

/// The step that goes before an instruction's own `count` steps, if the observers need one.
pub(crate) fn watcher(site: Site, count: usize, observed: Observed) -> Option<Step> {
    let mut registers: Vec<_> = site.uses.all().map(|used| used.number).collect();
    registers.sort_unstable();
    registers.dedup();
    let (may_pass, site) = (observed == Observed::InDoubt && site.only_computes(), Arc::new(site));
    match (may_pass, site.waits.is_empty(), &registers[..]) {
        (true, true, []) => None,
        (true, true, &[a]) => Some(glancing(site, count, [a])),
        (true, true, &[a, b]) => Some(glancing(site, count, [a, b])),
        (true, true, &[a, b, c]) => Some(glancing(site, count, [a, b, c])),
        (true, true, _) => Some(glancing(site, count, registers)),
        (true, false, []) => Some(step::step(move |wave, around| {
            around.observing.iter_mut().for_each(|observing| observing.sanitizers.wait(wave.number, &site.waits));
            Ok(())
        })),
        _ => Some(Step(Box::new(move |wave, around, rest| observe(wave, around, rest, &site, count)))),
    }
}

/// Lets the instruction pass if the sanitizers have no doubt about its registers.
fn glancing(site: Arc<Site>, count: usize, registers: impl AsRef<[u16]> + Send + 'static) -> Step {
    Step(Box::new(move |wave, around, rest| match &around.observing {
        Some(observing) if observing.sanitizers.ignores(wave.number, registers.as_ref()) => {
            step::run(wave, around, rest)
        }
        _ => observe(wave, around, rest, &site, count),
    }))
}

#[inline(never)]
fn observe(wave: &mut Wave, around: &mut Surroundings, rest: &[Step], site: &Arc<Site>, count: usize) -> Outcome {
    let (own, rest) = rest.split_at(count);
    go_on(observe_own(site, wave, around, own), wave, around, rest)
}

#[inline(never)]
fn observe_own(site: &Arc<Site>, wave: &mut Wave, around: &mut Surroundings, steps: &[Step]) -> Outcome {
    let Some(mut observing) = around.observing.take() else { return step::run(wave, around, steps) };
    let outcome = observing.run(site, wave, around, steps);
    around.observing = Some(observing);
    outcome
}
