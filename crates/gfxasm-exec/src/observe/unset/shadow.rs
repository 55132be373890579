//! Which bits of a register, or of a word of each lane's scratch, nothing has set, and where they came from.

use crate::observe::site::BOTH;
use crate::wave::lanes_of;

/// Where a value that nothing set has lain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Register(u16),
    Lds(u32),
    Scratch,
}

/// The instruction that first read a value that nothing set, and where from. `None` until one has.
pub(super) type Cause = Option<(u32, Home)>;

/// One word.
#[derive(Clone, Copy, Default)]
pub(super) struct Unset {
    pub bits: u32,
    pub cause: Cause,
}

impl Unset {
    /// As an instruction reads it.
    pub fn read(self, site: u32, home: Home) -> Unset {
        Unset { cause: self.cause.or(Some((site, home))), ..self }
    }

    /// With the bits of `mask` taken from another.
    pub fn merged(self, new: Unset, mask: u32) -> Unset {
        let cause = if new.bits & mask != 0 { new.cause } else { self.cause };
        Unset { bits: self.bits & !mask | new.bits & mask, cause }
    }
}

pub(super) fn bits_of(halves: u8) -> u32 {
    [0, 0xffff, 0xffff_0000, u32::MAX][usize::from(halves & BOTH)]
}

/// Most words are wholly set or wholly unset, so masks of lanes say all. Only the other lanes have details.
#[derive(Clone, Default)]
pub(super) struct Shadow {
    /// The lanes whose low half has a bit that is unset, and those whose high half has.
    halves: [u64; 2],
    cause: Cause,
    detailed: u64,
    details: Option<Box<[Unset; 64]>>,
}

impl Shadow {
    /// Nothing has set these lanes, or read them.
    pub fn reset(&mut self, lanes: u64) {
        (self.halves, self.cause, self.detailed) = ([lanes; 2], None, 0);
    }

    /// The lanes with a bit that is unset in one of these halves.
    #[inline(always)]
    pub fn lanes(&self, halves: u8) -> u64 {
        (if halves & 1 != 0 { self.halves[0] } else { 0 }) | if halves & 2 != 0 { self.halves[1] } else { 0 }
    }

    #[inline]
    pub fn get(&self, lane: usize) -> Unset {
        let bits = bits_of((self.halves[0] >> lane & 1 | (self.halves[1] >> lane & 1) << 1) as u8);
        match &self.details {
            Some(details) if self.detailed >> lane & 1 != 0 => {
                Unset { bits: details[lane].bits & bits, ..details[lane] }
            }
            _ => Unset { bits, cause: self.cause },
        }
    }

    pub fn put(&mut self, lane: usize, unset: Unset) {
        self.clear(1 << lane, BOTH);
        if unset.bits != 0 {
            self.halves[0] |= u64::from(unset.bits & 0xffff != 0) << lane;
            self.halves[1] |= u64::from(unset.bits >> 16 != 0) << lane;
            self.detailed |= 1 << lane;
            self.details.get_or_insert_with(|| Box::new([Unset::default(); 64]))[lane] = unset;
        }
    }

    /// Something has set these halves.
    #[inline(always)]
    pub fn clear(&mut self, lanes: u64, halves: u8) {
        self.halves[0] &= if halves & 1 != 0 { !lanes } else { u64::MAX };
        self.halves[1] &= if halves & 2 != 0 { !lanes } else { u64::MAX };
    }

    /// Makes halves wholly unset, in lanes that are set.
    pub fn spoil(&mut self, halves: [u64; 2], cause: Cause) {
        let lanes = halves[0] | halves[1];
        if lanes != 0 && cause != self.cause {
            lanes_of(self.lanes(BOTH) & !self.detailed).for_each(|lane| self.put(lane, self.get(lane)));
            self.cause = cause;
        }
        self.halves = [self.halves[0] | halves[0], self.halves[1] | halves[1]];
        self.detailed &= !lanes;
    }

    /// Takes some lanes of another, which the instruction `site` reads from `home`.
    #[inline]
    pub fn copy(&mut self, from: &Shadow, lanes: u64, site: u32, home: Home) {
        self.clear(lanes, BOTH);
        let unset = from.lanes(BOTH) & lanes;
        if unset != 0 {
            self.spoil(from.halves.map(|half| half & lanes & !from.detailed), from.cause.or(Some((site, home))));
            lanes_of(unset & from.detailed).for_each(|lane| self.put(lane, from.get(lane).read(site, home)));
        }
    }
}
