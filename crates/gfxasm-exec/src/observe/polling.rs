//! Whether a load of LDS is one by which a wave waits for another. It is, if the wave would have spun on an older value.

use gfxasm_isa::Space;

use crate::dispatch::barriers::Barriers;
use crate::lower::block::fetch;
use crate::lower::{Machine, is_barrier};
use crate::memory::{Lds, Memory};
use crate::step::{self, Surroundings};
use crate::wave::{State, Wave, spare};

/// A loop that has not ended after so many passes is taken to go on for ever.
const PASSES: usize = 48;
/// The instructions that one pass may have.
const LONGEST_PASS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Course {
    Leaves,
    /// It keeps coming back, though its registers change, as those of a counted loop do.
    Returns,
    /// It comes back to the very same state.
    Spins,
}

/// `wave` is about to run the load at `address`, and `older` is LDS with other values where that reads.
pub(super) fn polls(machine: &Machine, memory: &Memory, wave: &Wave, address: u64, lds: &Lds, older: Lds) -> bool {
    let course = |lds| course(machine, memory, Wave { pc: address, ..wave.clone() }, lds);
    match course(older) {
        Course::Returns => course(lds.clone()) == Course::Leaves,
        course => course == Course::Spins,
    }
}

/// Runs a copy of the wave, which can change nothing but its own registers, scratch and LDS.
fn course(machine: &Machine, memory: &Memory, mut wave: Wave, mut lds: Lds) -> Course {
    let (start, mut last) = (wave.pc, wave.clone());
    for _ in 0..PASSES {
        let mut pass = (0..LONGEST_PASS).map_while(|_| advance(machine, memory, &mut wave, &mut lds));
        if !pass.any(|next| next == start) {
            return Course::Leaves;
        }
        let own = usize::from(spare::COUNT)..;
        if (&wave.scalars, &wave.vectors[own.clone()], &wave.scratch.words)
            == (&last.scalars, &last.vectors[own], &last.scratch.words)
        {
            return Course::Spins;
        }
        last = wave.clone();
    }
    Course::Returns
}

/// Runs one instruction, and gives the address of the next. A barrier or a store to global memory ends the trial.
fn advance(machine: &Machine, memory: &Memory, wave: &mut Wave, lds: &mut Lds) -> Option<u64> {
    let instruction = fetch(machine, memory, wave.pc).ok().filter(|it| !is_barrier(it.operation()))?;
    let (mut steps, nothing, barriers) = (Vec::new(), Memory::default(), &mut Barriers::default());
    wave.pc += instruction.size() as u64;
    machine.lower(&instruction, wave.pc, wave.mode, &mut steps).ok()?;
    let is_harmless = matches!(machine.codec.view(&instruction).space(), Some(Space::Lds))
        || matches!(instruction.operation(), gfxasm_isa::Operation::Load(_) | gfxasm_isa::Operation::LoadHalf(..));
    let around = &mut Surroundings::new(if is_harmless { memory } else { &nothing }, lds, barriers);
    step::run(wave, around, &steps).ok()?;
    (wave.state != State::Ended).then_some(wave.pc)
}
