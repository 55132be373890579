//! Starts a launch's groups in order, and shares them among threads.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use gfxasm_isa::Instruction;
use gfxasm_support::parallel::start_threads;

use super::group::Group;
use super::hostcalls::{Hostcalls, Printer};
use super::packet::Packet;
use super::start::Start;
use super::stuck::{Census, only_spin};
use super::worker::Worker;
use super::{Grid, GridError, Kernel};
use crate::Trace;
use crate::fault::{Fault, Rule};
use crate::lower::{Machine, Observed};
use crate::memory::Memory;
use crate::observe::{Observers, Requests, Seen};
use crate::quick::host::with_standard_floats;

/// After so many long turns, a group makes way for the others, and one more group may start.
const SLICE: u32 = 256;
/// The groups that have started and not ended are at most this many, and take at most so many bytes.
const MOST_RESIDENT: u64 = 1024;
const RESIDENT_BYTES: u64 = 48 << 20;
/// A thread looks for waves that only spin once it has run so many instructions.
const PATIENCE: u64 = 1 << 22;
/// The other threads start once the first has run so many, since a short launch is over before a thread has started.
const ALONE: u64 = 1 << 11;

/// How a kernel is run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// With 0, a group's waves take turns in order. Any other seed gives its own order and lengths of turns.
    pub seed: u64,
    /// The most wave instructions of the whole launch.
    pub max_steps: u64,
    /// The threads that share the groups. With more than one, groups that race can end in another order each time.
    pub jobs: NonZeroUsize,
    /// The most bytes of a launch's buffers.
    pub max_memory: u64,
    /// Whether to list the instructions that were executed, which slows a run.
    pub lists_executed: bool,
    /// Whether to look for the faults of [`Rule::SANITIZERS`].
    pub sanitizes: bool,
    /// Whether a [`Launch`](crate::Launch) counts what each instruction does.
    pub profiles: bool,
    /// What a [`Launch`](crate::Launch) traces, and where it stops.
    pub trace: Trace,
    /// For another thread to follow the run, and to stop it.
    pub progress: Arc<Progress>,
    /// Takes the text of `printf` and of a failed `assert`.
    pub printer: Printer,
    /// Whether waves that have only spun for so long should wait on, since something outside the launch may release them.
    pub is_patient: fn(Duration) -> bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            seed: 0,
            max_steps: 100_000_000_000,
            jobs: NonZeroUsize::MIN,
            max_memory: 16 << 30,
            lists_executed: false,
            sanitizes: false,
            profiles: false,
            trace: Trace::default(),
            progress: Arc::default(),
            printer: Printer::default(),
            is_patient: |_| false,
        }
    }
}

/// How far a run is.
#[derive(Debug, Default)]
pub struct Progress {
    ended: AtomicU64,
    is_interrupted: AtomicBool,
}

impl Progress {
    /// The groups that have ended.
    pub fn groups(&self) -> u64 {
        self.ended.load(Relaxed)
    }

    /// Has the run end soon, with a fault that says where the waves are.
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Relaxed);
    }

    /// Whether [`Progress::interrupt`] has been called.
    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Relaxed)
    }
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ending {
    /// The wave instructions that ran.
    pub instructions: u64,
    /// What cut the run short, if anything did.
    pub fault: Option<Fault>,
    /// With [`Settings::lists_executed`], each instruction that was executed, by its address on the device. One that
    /// works on lanes counts only if a lane was active.
    pub executed: BTreeMap<u64, Instruction>,
    /// What the sanitizers have found, in the order of the addresses.
    pub noticed: Vec<Fault>,
    pub(crate) seen: Seen,
}

/// One thread's part of an [`Ending`].
struct Share {
    instructions: u64,
    fault: Option<Fault>,
    executed: BTreeMap<u64, Instruction>,
    observers: Option<Box<Observers>>,
}

struct Schedule<'a> {
    kernel: &'a Kernel,
    start: Start<'a>,
    memory: &'a Memory,
    settings: &'a Settings,
    requests: &'a Requests,
    hostcalls: Option<&'a Hostcalls>,
    threads: usize,
    next_group: AtomicU64,
    unclaimed: AtomicU64,
    has_failed: AtomicBool,
    census: Census,
}

impl Kernel {
    /// Runs every group of a grid. `arguments` has the bytes of those that are not hidden.
    pub fn dispatch(
        &self,
        memory: &Memory,
        grid: &Grid,
        arguments: &[u8],
        settings: &Settings,
    ) -> Result<Ending, GridError> {
        self.dispatch_with(memory, grid, arguments, settings, &Requests::default())
    }

    pub(crate) fn dispatch_with(
        &self,
        memory: &Memory,
        grid: &Grid,
        arguments: &[u8],
        settings: &Settings,
        requests: &Requests,
    ) -> Result<Ending, GridError> {
        self.check(grid)?;
        let mut memory = memory.clone();
        let packet = Packet::new(self, grid, arguments, &mut memory)?;
        let threads = (settings.jobs.get() as u64).min(grid.group_count()).min(256) as usize;
        let schedule = Schedule {
            kernel: self,
            start: Start::new(self, *grid, &packet),
            memory: &memory,
            settings,
            requests,
            hostcalls: packet.hostcalls.as_ref(),
            threads,
            next_group: AtomicU64::new(0),
            unclaimed: AtomicU64::new(settings.max_steps),
            has_failed: AtomicBool::new(false),
            census: Census::new(threads),
        };
        let mut endings = std::thread::scope(|scope| {
            let (mut others, mut unstarted) = (Vec::new(), 1..threads);
            let own = schedule.work(&mut || {
                if !unstarted.is_empty() {
                    for started in start_threads(scope, std::mem::take(&mut unstarted), |_| schedule.work(&mut || {})) {
                        match started {
                            Ok(other) => others.push(other),
                            Err(_) => schedule.census.progress(true),
                        }
                    }
                }
            });
            let others =
                others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            others.chain([own]).collect::<Vec<_>>()
        });
        let instructions = endings.iter().map(|ending| ending.instructions).sum();
        let executed = endings.iter().flat_map(|ending| ending.executed.clone()).collect();
        let (noticed, seen) =
            Observers::results(endings.iter_mut().filter_map(|it| Some(*it.observers.take()?)).collect());
        let faults = endings.into_iter().filter_map(|ending| ending.fault);
        Ok(Ending {
            instructions,
            executed,
            noticed,
            seen,
            fault: faults.min_by_key(|fault| fault.waves.first().map(|wave| [2, 1, 0].map(|axis| wave.group[axis]))),
        })
    }
}

impl Schedule<'_> {
    fn work(&self, start_others: &mut dyn FnMut()) -> Share {
        let observers = Observers::new(self.kernel.machine, self.settings, self.requests).map(Box::new);
        let observed = observers.as_ref().map_or(Observed::Not, |observers| observers.scope());
        let machine = Machine { lists_executed: self.settings.lists_executed, observed, ..self.kernel.machine };
        let (mut worker, mut groups) =
            (Worker::new(machine, self.memory, &self.unclaimed, self.settings.seed), VecDeque::new());
        worker.observers = observers;
        worker.is_shared = self.threads > 1 || self.memory.is_shared;
        let fault =
            with_standard_floats(|| self.run_groups(&mut worker, &mut groups, start_others)).err().map(|fault| {
                match fault.rule {
                    Rule::StepLimit => worker.of_all(fault.rule, &step_limit(self.settings), &groups),
                    _ => fault,
                }
            });
        self.has_failed.fetch_or(fault.is_some(), Relaxed);
        self.census.progress(true);
        Share {
            instructions: worker.instructions,
            fault,
            executed: worker.blocks.executed(),
            observers: worker.observers.take(),
        }
    }

    /// Makes `group` the next that has not started, if there is one.
    fn start_next(&self, group: &mut Group) -> bool {
        let index = self.next_group.fetch_add(1, Relaxed);
        if index >= self.start.grid.group_count() {
            return false;
        }
        let known_waves = group.waves.len();
        self.start.prepare(group, index);
        if let Some(hostcalls) = self.hostcalls.filter(|_| known_waves == 0) {
            hostcalls.stock(group.waves.len());
        }
        true
    }

    /// One group runs at a time, and more start only while those that have started take long. So a wave can wait for
    /// any group, though most launches never have two at once.
    fn run_groups(
        &self,
        worker: &mut Worker,
        groups: &mut VecDeque<Group>,
        start_others: &mut dyn FnMut(),
    ) -> Result<(), Fault> {
        let room = match self.settings.sanitizes {
            true => 3 * RESIDENT_BYTES / self.start.sanitized_footprint(),
            false => RESIDENT_BYTES / self.start.footprint(),
        };
        let room = room.min(MOST_RESIDENT).div_ceil(self.threads as u64).max(1) as usize;
        let (mut spare, mut is_slow) = (Group::default(), false);
        loop {
            if (groups.is_empty() || is_slow && groups.len() < room) && self.start_next(&mut spare) {
                worker.observers.iter_mut().for_each(|observers| observers.start(&mut spare));
                groups.push_back(std::mem::take(&mut spare));
            } else if groups.is_empty() {
                return Ok(());
            } else if is_slow && worker.instructions > PATIENCE {
                self.wait_while_stuck(worker, groups)?;
            }
            let mut long_turns = 0;
            while long_turns < SLICE && !groups[0].has_ended() {
                if self.should_end(worker, groups)? {
                    return Ok(());
                }
                long_turns += worker.round(&mut groups[0])?.max(1);
                if let Some(Err(lack)) = self.hostcalls.map(|hostcalls| hostcalls.serve(&self.settings.printer)) {
                    return Err(worker.of_all(Rule::Unsupported, &format!("the model lacks {lack}"), [&groups[0]]));
                }
                if worker.instructions > ALONE {
                    start_others();
                }
            }
            is_slow = !groups[0].has_ended();
            if is_slow {
                groups.rotate_left(1);
            } else {
                spare = groups.pop_front().unwrap_or_default();
                self.settings.progress.ended.fetch_add(1, Relaxed);
            }
        }
    }

    /// Whether another thread has met a fault.
    fn should_end(&self, worker: &Worker, groups: &VecDeque<Group>) -> Result<bool, Fault> {
        match self.settings.progress.is_interrupted() {
            true => Err(worker.of_all(Rule::Interrupted, "the run was interrupted", groups)),
            false => Ok(self.has_failed.load(Relaxed)),
        }
    }

    fn wait_while_stuck(&self, worker: &mut Worker, groups: &mut VecDeque<Group>) -> Result<(), Fault> {
        if !only_spin(worker, groups.iter_mut())? {
            return Ok(());
        }
        self.census.progress(false);
        let (mut reported, since) = (None, Instant::now());
        loop {
            let epoch = self.census.epoch();
            if self.should_end(worker, groups)? || !only_spin(worker, groups.iter_mut())? {
                self.census.progress(false);
                return Ok(());
            }
            if reported.replace(epoch) != Some(epoch) && self.census.spun(epoch) {
                if (self.settings.is_patient)(since.elapsed()) {
                    std::thread::sleep(Duration::from_millis(1));
                    self.census.progress(false);
                    continue;
                }
                let unstarted = self.start.grid.group_count().saturating_sub(self.next_group.load(Relaxed));
                let note = if unstarted > 0 {
                    format!(", and {unstarted} groups have no room to start")
                } else {
                    String::new()
                };
                let message = format!("no wave can go on: they wait for memory that nothing is left to change{note}");
                return Err(worker.of_all(Rule::Deadlock, &message, &*groups));
            }
            std::thread::yield_now();
        }
    }
}

pub(crate) fn step_limit(settings: &Settings) -> String {
    format!("the run has not ended after {} wave instructions; --max-steps raises the limit", settings.max_steps)
}
