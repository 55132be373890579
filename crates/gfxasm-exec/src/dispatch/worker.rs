//! One thread's share of a launch: it gives the waves of its groups their turns.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::group::Group;
use crate::fault::{Fault, Outcome, Rule, Stop, stop};
use crate::lower::Machine;
use crate::lower::block::{Blocks, code_at};
use crate::memory::Memory;
use crate::observe::{Observers, Observing};
use crate::step::{self, Surroundings};
use crate::wave::{State, Wave};

/// The instructions after which the next wave has its turn.
const TURN: u64 = 1024;
/// A thread takes this many steps at a time from those that the launch may take.
const RATION: u64 = 1 << 16;

pub(crate) struct Worker<'a> {
    pub memory: &'a Memory,
    pub blocks: Blocks,
    pub is_shared: bool,
    pub instructions: u64,
    pub observers: Option<Box<Observers>>,
    /// The steps that no thread has taken yet, and the count at which this one must take more.
    unclaimed: &'a AtomicU64,
    allowed: u64,
    clock: u64,
    /// With a seed, turns come in random orders and lengths.
    random: Option<fastrand::Rng>,
}

impl<'a> Worker<'a> {
    pub fn new(machine: Machine, memory: &'a Memory, unclaimed: &'a AtomicU64, seed: u64) -> Worker<'a> {
        let (blocks, random) = (Blocks::new(machine), (seed != 0).then(|| fastrand::Rng::with_seed(seed)));
        Worker {
            memory,
            blocks,
            is_shared: false,
            instructions: 0,
            observers: None,
            unclaimed,
            allowed: 0,
            clock: 1,
            random,
        }
    }

    /// Gives each wave that can go on one turn, and says how many turns were cut short or slept away.
    pub fn round(&mut self, group: &mut Group) -> Result<u32, Fault> {
        let (count, mut has_run, mut long_turns) = (group.waves.len(), false, 0);
        let (first, is_backwards) =
            self.random.as_mut().map_or((0, false), |random| (random.usize(..count), random.bool()));
        for place in 0..count {
            let index = (first + if is_backwards { count - place } else { place }) % count;
            group.barriers.release(&mut group.waves[index]);
            if group.waves[index].state == State::Running {
                let length = self.random.as_mut().map_or(TURN, |random| random.u64(1..2 * TURN));
                self.turn(group, index, length)?;
                has_run = true;
                long_turns += u32::from(group.waves[index].state == State::Running);
            }
        }
        match has_run || group.has_ended() {
            true => Ok(long_turns),
            false => Err(self.of_all(
                Rule::Deadlock,
                "no wave can go on: each waits at a barrier that cannot complete",
                [&*group],
            )),
        }
    }

    /// Runs one wave for about `length` instructions. Gives whether an atomic operation changed anything.
    pub fn turn(&mut self, group: &mut Group, index: usize, length: u64) -> Result<bool, Fault> {
        let (Group { waves, lds, barriers, sanitizers, number, .. }, start) = (&mut *group, self.instructions);
        let (wave, memory) = (&mut waves[index], self.memory);
        let mut observers = self.observers.take();
        let mut around = Surroundings {
            is_shared: self.is_shared,
            clock: self.clock,
            observing: observers.as_deref_mut().map(|observers| Observing { observers, sanitizers, group: *number }),
            ..Surroundings::new(memory, lds, barriers)
        };
        let outcome = self.run_blocks(wave, &mut around, start + length);
        let has_changed = around.has_changed;
        self.clock = around.clock + (self.instructions - start);
        self.observers = observers;
        match wave.state {
            State::Sleeping => wave.state = State::Running,
            State::Ended => barriers.end(wave),
            _ => {}
        }
        outcome.map(|()| has_changed).map_err(|stop| self.located(*stop, group, index))
    }

    /// After a fault, the wave's PC is the address of the instruction at fault.
    fn run_blocks(&mut self, wave: &mut Wave, around: &mut Surroundings, until: u64) -> Outcome {
        let mut index = self.blocks.at(self.memory, wave.pc, wave.mode);
        loop {
            let count = self.blocks.all[index].instructions.len() as u64;
            if self.instructions + count > self.allowed && !self.claim(count) {
                return self.run_last_steps(index, wave, around);
            }
            let (block, last_start) = (&mut self.blocks.all[index], until.saturating_sub(1).min(self.allowed - count));
            // A block that is a whole loop goes round here, with the fewest tests.
            loop {
                wave.pc = block.end;
                if let Err(stop) = step::run(wave, around, &block.steps) {
                    let done = block.owners[block.steps.len() - 1 - stop.steps_left].into();
                    self.stop_before(index, done, wave);
                    return Err(stop);
                }
                (block.reached, wave.last) = (count as usize, block.last);
                self.instructions += count;
                let is_again = wave.pc == block.address && wave.mode == block.mode && wave.state == State::Running;
                if !is_again || self.instructions > last_start {
                    break;
                }
            }
            if wave.state != State::Running || self.instructions >= until {
                return Ok(());
            }
            index = self.blocks.after(index, self.memory, wave.pc, wave.mode);
        }
    }

    /// Takes more steps from those that are left. Gives whether there is now room for `count`.
    #[cold]
    fn claim(&mut self, count: u64) -> bool {
        let (Ok(left) | Err(left)) =
            self.unclaimed.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(RATION)));
        self.allowed += left.min(RATION);
        self.instructions + count <= self.allowed
    }

    #[cold]
    fn run_last_steps(&mut self, index: usize, wave: &mut Wave, around: &mut Surroundings) -> Outcome {
        let (block, room) = (&self.blocks.all[index], (self.allowed - self.instructions) as usize);
        let count = block.owners.partition_point(|&owner| usize::from(owner) < room);
        let (done, outcome) = match step::run(wave, around, &block.steps[..count]) {
            Ok(()) => (room, stop(Rule::StepLimit, "the run has taken all its steps")),
            Err(stop) => (block.owners[count - 1 - stop.steps_left].into(), Err(stop)),
        };
        self.stop_before(index, done, wave);
        outcome
    }

    #[cold]
    fn stop_before(&mut self, index: usize, done: usize, wave: &mut Wave) {
        let block = &mut self.blocks.all[index];
        (wave.pc, block.reached) = (block.instructions[done].0, block.reached.max(done));
        wave.last = done.checked_sub(1).map_or(wave.last, |before| block.instructions[before].0);
        self.instructions += done as u64;
    }

    fn located(&self, Stop { rule, lane, message, .. }: Stop, group: &Group, index: usize) -> Fault {
        // What led out of the code is the instruction before.
        let wave = &group.waves[index];
        let address = if code_at(self.memory, wave.pc).is_none() && wave.last != 0 { wave.last } else { wave.pc };
        Fault {
            lane,
            ..Fault::new(rule, message, vec![group.position(wave, address, &self.blocks.machine, self.memory)])
        }
    }

    /// A fault of every wave that has not ended.
    pub fn of_all<'g>(&self, rule: Rule, message: &str, groups: impl IntoIterator<Item = &'g Group>) -> Fault {
        let waves = groups.into_iter().flat_map(|group| group.positions(&self.blocks.machine, self.memory)).collect();
        Fault::new(rule, message.into(), waves)
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.unclaimed.fetch_add(self.allowed - self.instructions, Relaxed);
    }
}
