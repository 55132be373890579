//! Takes the known values along every path of a function, also through the jumps that they show.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gfxasm_isa::Control;

use super::Doubt;
use super::operation::Input;
use super::state::{Location, State, Value};
use super::sums::Sums;
use super::transfer::{Effect, Transfer, place_of};
use crate::flow::{Destination, Flow};
use crate::{Content, Place, Program};

pub(super) struct Solution<'s> {
    pub sums: Sums<'s>,
    /// By step: the address that a jump or a call with no 16-bit offset goes to, over all paths.
    pub jumps: BTreeMap<usize, Value>,
}

/// Each path is followed until it meets another, so what is noted on the way holds for at least one of them.
struct Solver<'s> {
    program: Option<&'s Program<'s>>,
    flow: &'s Flow<'s>,
    sums: Sums<'s>,
    jumps: BTreeMap<usize, Value>,
    /// By step: whether paths can meet there.
    is_start: Vec<bool>,
    entering: HashMap<usize, State>,
    pending: BTreeSet<usize>,
    /// The steps whose addresses the function makes.
    labels: BTreeSet<usize>,
    /// The state at the jumps that may go to any of them.
    at_any_label: Option<State>,
}

/// `entries` has the offsets at which the function is called, each with the register of the return address.
pub(super) fn solve<'s>(
    flow: &'s Flow<'s>,
    program: Option<&'s Program<'s>>,
    entries: &[(u64, Location)],
) -> Solution<'s> {
    let mut solver = Solver {
        program,
        flow,
        sums: Sums::new(program, &flow.region),
        jumps: BTreeMap::new(),
        is_start: vec![false; flow.steps.len()],
        entering: HashMap::new(),
        pending: BTreeSet::new(),
        labels: BTreeSet::new(),
        at_any_label: None,
    };
    flow.blocks.iter().for_each(|block| solver.is_start[block.steps.start] = true);
    let mut called = BTreeMap::<usize, State>::new();
    for &(offset, link) in entries {
        if let Some(step) = solver.step_at((flow.region.section, offset)) {
            called.entry(step).or_default().set(link, Value::Return { is_local: false });
        }
    }
    called.iter().for_each(|(&step, state)| solver.enter(step, state));
    // A pointer can lead to code that no known path reaches.
    for block in &flow.blocks {
        if !solver.entering.contains_key(&block.steps.start) {
            solver.enter(block.steps.start, &State::default());
        }
        while let Some(start) = solver.pending.pop_first() {
            solver.run_from(start);
        }
    }
    Solution { sums: solver.sums, jumps: solver.jumps }
}

impl Solver<'_> {
    fn step_at(&self, place: Place) -> Option<usize> {
        let found = self.flow.steps.binary_search_by_key(&place.1, |step| step.offset);
        found.ok().filter(|_| place.0 == self.flow.region.section)
    }

    fn enter(&mut self, step: usize, state: &State) {
        self.is_start[step] = true;
        let is_new = match self.entering.get_mut(&step) {
            Some(known) => known.join(state),
            None => self.entering.insert(step, state.clone()).is_none(),
        };
        if is_new {
            self.pending.insert(step);
        }
    }

    fn add_label(&mut self, step: usize) {
        if self.labels.insert(step)
            && let Some(state) = self.at_any_label.clone()
        {
            self.enter(step, &state);
        }
    }

    fn enter_any_label(&mut self, state: &State) {
        let is_first = self.at_any_label.is_none();
        let known = self.at_any_label.get_or_insert_with(|| state.clone());
        if known.join(state) || is_first {
            let known = known.clone();
            self.labels.clone().into_iter().for_each(|step| self.enter(step, &known));
        }
    }

    fn run_from(&mut self, start: usize) {
        let (mut state, mut step) = (self.entering[&start].clone(), start);
        while self.apply(step, &mut state) {
            match self.is_start.get(step + 1) {
                Some(false) => step += 1,
                Some(true) => return self.enter(step + 1, &state),
                None => return self.leave(step, &state),
            }
        }
    }

    fn doubt(&mut self, step: usize, doubt: Doubt) {
        self.sums.doubt(self.flow.steps[step].offset, doubt);
    }

    /// Gives whether execution goes on with the next step.
    fn apply(&mut self, step: usize, state: &mut State) -> bool {
        let (flow, here) = (self.flow, &self.flow.steps[step]);
        let Ok(instruction) = &here.decoded else {
            self.leave(step, state);
            return true;
        };
        // A scalar instruction can index either kind of register, and a vector one only its own.
        if instruction.indexes_registers() && (instruction.is_scalar() || state.vectors_hold(Value::must_stay_in_sight))
        {
            self.leave(step, state);
        }
        let mut effect =
            Effect { step: here, accesses: flow.accesses(step), state, sums: &mut self.sums, made: Vec::new() };
        let transfer = effect.apply(&flow.codec(step), instruction);
        for place in effect.made {
            self.step_at(place).into_iter().for_each(|label| self.add_label(label));
        }
        match transfer {
            None => {}
            Some(Transfer::Branch { link }) => {
                let place = match flow.destination(step) {
                    Some(Destination::Step(to)) => Some((flow.region.section, flow.steps[to].offset)),
                    Some(Destination::Within(to)) => Some((flow.region.section, flow.steps[to].offset + 1)),
                    other => other.and_then(|destination| flow.place_of(destination)),
                };
                self.go(step, state, place, link);
            }
            Some(Transfer::Through { pair, link }) => self.jump(step, state, pair, link),
            Some(Transfer::To(address)) => {
                self.note_jump(step, address);
                self.go(step, state, place_of(address), None);
            }
        }
        Control::of(instruction).continues()
    }

    fn note_jump(&mut self, step: usize, address: Value) {
        self.jumps.entry(step).and_modify(|known| *known = known.join(address)).or_insert(address);
    }

    fn jump(&mut self, step: usize, state: &mut State, pair: Input, link: Option<Location>) {
        let [low, high] = [0, 1].map(|index| match pair {
            Input::Register(location) => state.get(location.plus(index)),
            _ => Value::Opaque,
        });
        self.note_jump(step, low);
        if low.is_computed() || low == Value::Mixed || high.is_computed() || high.is_code_address() {
            self.doubt(step, Doubt::Jump);
        }
        if let (Value::Label { place, .. }, Input::Register(location)) = (low, pair) {
            state.set(location, Value::Label { place, is_spent: true });
        }
        match low {
            Value::Pc(base) => self.go(step, state, Some((self.flow.region.section, base)), link),
            Value::Label { place: None, .. } => {
                link.inspect(|&link| set_return(state, link, true));
                self.enter_any_label(state);
                self.sums.found.calls.extend(link.map(|link| (None, link)));
            }
            // The caller goes on with the values that it had, so new ones would be missed.
            Value::Return { is_local: true } if link.is_none() => {
                if state.holds(|value| matches!(value, Value::Pc(_))) {
                    self.doubt(step, Doubt::Escape);
                }
            }
            _ => self.go(step, state, place_of(low), link),
        }
    }

    /// Takes the values to a place, or with `None` to code that is not known.
    fn go(&mut self, step: usize, state: &mut State, place: Option<Place>, link: Option<Location>) {
        let local = place.and_then(|place| self.step_at(place));
        // A function that calls itself starts afresh.
        let local = local.filter(|&to| to > 0 || link.is_none());
        link.inspect(|&link| set_return(state, link, local.is_some()));
        if let Some(to) = local {
            return self.enter(to, state);
        }
        if let Some((place, program)) = place.zip(self.program)
            && let Some(index) = program.region_index(place)
        {
            let (region, own) = (&program.regions()[index], &self.flow.region);
            let is_own = (region.section, region.offset) == (own.section, own.offset);
            if region.content == Content::Data || is_own && place.1 != own.offset {
                self.doubt(step, Doubt::HiddenCode);
            }
        }
        self.leave(step, state);
        if let Some(link) = link {
            self.sums.found.calls.insert((place, link));
            state.forget_vectors();
        }
    }

    /// Code that is not followed gets to see the registers.
    fn leave(&mut self, step: usize, state: &State) {
        if state.holds(Value::must_stay_in_sight) {
            self.doubt(step, Doubt::Escape);
        }
    }
}

fn set_return(state: &mut State, link: Location, is_local: bool) {
    state.set(link, Value::Return { is_local });
    state.set(link.plus(1), Value::Opaque);
}
