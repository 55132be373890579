//! A group's barriers: its own, and the named ones of gfx12 and later.

use crate::wave::{State, Wave};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Barrier {
    Group,
    /// 1 to 16, or 0 for none.
    Named(u8),
    /// One of a trap handler or of a cluster. A launch has neither, so the hardware ignores it.
    Absent,
}

impl Barrier {
    pub fn numbered(number: i32) -> Barrier {
        match number {
            -1 => Barrier::Group,
            0..=16 => Barrier::Named(number as u8),
            _ => Barrier::Absent,
        }
    }
}

/// Each has a bit for each wave.
#[derive(Clone, Copy, Default)]
struct Counts {
    members: u32,
    signals: u32,
    /// The waves that hear of its completion, and those that have not yet waited for the last one.
    listeners: u32,
    complete: u32,
    completions: u32,
}

#[derive(Default)]
pub(crate) struct Barriers {
    /// The group's own, and then the named ones that the kernel has.
    all: Vec<Counts>,
    /// A group of one wave ignores its own barrier.
    is_alone: bool,
    /// The barriers that were last signalled and waited for, until a sanitizer takes note.
    last_used: [Option<usize>; 2],
}

impl Barriers {
    pub fn reset(&mut self, waves: u32, named: u32) {
        self.is_alone = waves == 1;
        self.all.clear();
        self.all.push(Counts { members: waves, listeners: u32::MAX, ..Counts::default() });
        self.all.resize(1 + named.min(16) as usize, Counts::default());
    }

    fn index(&self, barrier: Barrier) -> Option<usize> {
        match barrier {
            Barrier::Group => Some(0),
            Barrier::Named(number) => Some(number.into()).filter(|&index| index > 0 && index < self.all.len()),
            Barrier::Absent => None,
        }
    }

    fn complete_if_full(counts: &mut Counts) {
        if counts.signals > 0 && counts.signals >= counts.members {
            (counts.signals, counts.complete) = (0, counts.complete | counts.listeners);
            counts.completions = counts.completions.wrapping_add(1);
        }
    }

    /// Gives whether it is the first signal. A count of members that is not 0 replaces a named barrier's.
    pub fn signal(&mut self, barrier: Barrier, members: u32) -> bool {
        self.last_used[0] = self.index(barrier);
        let Some(counts) = self.last_used[0].map(|index| &mut self.all[index]) else { return false };
        counts.members = if members > 0 { members } else { counts.members };
        counts.signals += 1;
        let is_first = counts.signals == 1;
        Self::complete_if_full(counts);
        is_first
    }

    /// Any named barrier stands for the one that the wave has joined.
    pub fn wait(&mut self, wave: &mut Wave, barrier: Barrier) {
        let index = if matches!(barrier, Barrier::Named(_)) { self.joined(wave) } else { self.index(barrier) };
        if let Some(index) = index.filter(|&index| index > 0 || !self.is_alone) {
            (wave.state, self.last_used[1]) = (State::Waiting(index as u8), Some(index));
            self.release(wave);
        }
    }

    /// Lets a waiting wave go on if its barrier is complete.
    pub fn release(&mut self, wave: &mut Wave) {
        if let State::Waiting(index) = wave.state
            && let counts = &mut self.all[usize::from(index)]
            && counts.complete >> wave.number & 1 != 0
        {
            counts.complete &= !(1 << wave.number);
            wave.state = State::Running;
        }
    }

    fn joined(&self, wave: &Wave) -> Option<usize> {
        (1..self.all.len()).find(|&index| self.all[index].listeners >> wave.number & 1 != 0)
    }

    pub fn initialise(&mut self, barrier: Barrier, members: u32) {
        if let Some(counts) = self.index(barrier).filter(|&index| index > 0).map(|index| &mut self.all[index]) {
            (counts.members, counts.signals) = (if members > 0 { members } else { counts.members }, 0);
        }
    }

    pub fn join(&mut self, wave: &Wave, barrier: Barrier) {
        if let Some(index) = self.index(barrier).filter(|&index| index > 0) {
            self.all[1..].iter_mut().for_each(|counts| counts.listeners &= !(1 << wave.number));
            self.all[index].listeners |= 1 << wave.number;
        }
    }

    /// Gives whether the wave was the last member of its named barrier.
    pub fn leave(&mut self, wave: &Wave) -> bool {
        self.joined(wave).is_some_and(|index| self.remove(index, wave))
    }

    fn remove(&mut self, index: usize, wave: &Wave) -> bool {
        let counts = &mut self.all[index];
        (counts.members, counts.listeners) = (counts.members.saturating_sub(1), counts.listeners & !(1 << wave.number));
        Self::complete_if_full(counts);
        counts.members == 0
    }

    /// The others no longer wait for a wave that has ended.
    pub fn end(&mut self, wave: &Wave) {
        self.remove(0, wave);
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn completions(&self, index: usize) -> u32 {
        self.all[index].completions
    }

    pub fn take_last_used(&mut self) -> [Option<usize>; 2] {
        std::mem::take(&mut self.last_used)
    }

    /// As `s_get_barrier_state` gives it.
    pub fn state(&self, barrier: Barrier) -> u32 {
        let own =
            self.index(barrier).map_or(0, |index| self.all[index].signals << 16 | self.all[index].members << 4 | 1);
        ((self.all.len() as u32 - 1) / 4) << 24 | own
    }
}
