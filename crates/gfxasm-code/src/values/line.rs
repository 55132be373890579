//! Follows values in address order, and only from each read of the program counter to the end of its sums. Listings
//! need no more, and so need no flow.

use gfxasm_isa::{Access, Control};

use super::reads_pc;
use super::state::State;
use super::sums::Sums;
use super::transfer::Effect;
use crate::{Reference, Region, Step};

/// How far after an `s_getpc` its sums are looked for, in instructions.
const REACH: usize = 256;

pub(crate) struct Line<'s> {
    region: &'s Region<'s>,
    sums: Sums<'s>,
    state: State,
    /// How many more steps are followed.
    left: usize,
    accesses: Vec<Access>,
}

impl<'s> Line<'s> {
    pub fn new(region: &'s Region<'s>) -> Line<'s> {
        Line { region, sums: Sums::new(None, region), state: State::default(), left: 0, accesses: Vec::new() }
    }

    /// Takes each step of the region in turn.
    #[inline]
    pub fn pass(&mut self, step: &Step) {
        if reads_pc(step) {
            self.left = REACH + 1;
        }
        if self.left > 0 {
            self.left = if self.follow(step) { self.left - 1 } else { 0 };
            if self.left == 0 {
                self.state = State::default();
            }
        }
    }

    /// Gives whether a sum can still follow.
    fn follow(&mut self, step: &Step) -> bool {
        let Line { region, sums, state, accesses, .. } = self;
        let Ok(instruction) = &step.decoded else { return false };
        accesses.clear();
        region.codec.accesses(instruction, &mut |access| accesses.push(access));
        Effect { step, accesses, state, sums, made: Vec::new() }.apply(&region.codec, instruction);
        Control::of(instruction).continues() && state.is_in_sum()
    }

    /// In the order of their sites.
    pub fn finish(self) -> impl Iterator<Item = Reference> + use<> {
        self.sums.into_references().into_values()
    }
}
