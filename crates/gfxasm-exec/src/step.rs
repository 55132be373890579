//! A step: an instruction that is ready to run.

use crate::dispatch::barriers::Barriers;
use crate::fault::Outcome;
use crate::memory::{Lds, Memory};
use crate::observe::Observing;
use crate::wave::Wave;

/// What a wave shares with others.
pub(crate) struct Surroundings<'a> {
    pub memory: &'a Memory,
    pub lds: &'a mut Lds,
    pub barriers: &'a mut Barriers,
    /// Whether other threads use the memory too.
    pub is_shared: bool,
    /// A count that only goes up.
    pub clock: u64,
    /// Set by an atomic operation that changes a value.
    pub has_changed: bool,
    pub observing: Option<Observing<'a>>,
}

impl<'a> Surroundings<'a> {
    pub fn new(memory: &'a Memory, lds: &'a mut Lds, barriers: &'a mut Barriers) -> Surroundings<'a> {
        Surroundings { memory, lds, barriers, is_shared: false, clock: 1, has_changed: false, observing: None }
    }
}

/// It ends by running the steps that it is given, which compiles to a jump. Blocks are short, so the stack is safe where
/// it does not.
pub(crate) struct Step(pub Box<Action>);

type Action = dyn Fn(&mut Wave, &mut Surroundings, &[Step]) -> Outcome + Send;

/// Runs the steps in order, up to the first that fails.
#[inline(always)]
pub(crate) fn run(wave: &mut Wave, around: &mut Surroundings, steps: &[Step]) -> Outcome {
    match steps.split_first() {
        Some((first, rest)) => first.0(wave, around, rest),
        None => Ok(()),
    }
}

/// How a step ends, given its own outcome.
#[inline(always)]
pub(crate) fn go_on(outcome: Outcome, wave: &mut Wave, around: &mut Surroundings, rest: &[Step]) -> Outcome {
    match outcome {
        Ok(()) => run(wave, around, rest),
        Err(mut stop) => {
            stop.steps_left = rest.len();
            Err(stop)
        }
    }
}

pub(crate) fn step(action: impl Fn(&mut Wave, &mut Surroundings) -> Outcome + Send + 'static) -> Step {
    Step(Box::new(move |wave, around, rest| go_on(action(wave, around), wave, around, rest)))
}

/// A step that touches only its wave, and cannot fail.
pub(crate) fn wave_step(action: impl Fn(&mut Wave) + Send + 'static) -> Step {
    Step(Box::new(move |wave, around, rest| {
        action(wave);
        run(wave, around, rest)
    }))
}
