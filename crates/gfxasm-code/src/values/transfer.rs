//! What one instruction does to the known values.

use gfxasm_isa::{Access, Action, Codec, Instruction};

use super::Doubt;
use super::operation::{Input, Operation, Width, is_stored, recognise};
use super::state::{Literals, Location, State, Sum, Term, Value};
use super::sums::Sums;
use crate::{Place, Step};

/// Where an instruction sends execution.
pub(super) enum Transfer {
    /// To where its 16-bit offset says. A call leaves its return address in `link`.
    Branch { link: Option<Location> },
    /// To the address in a pair of registers.
    Through { pair: Input, link: Option<Location> },
    /// To the program counter plus a constant.
    To(Value),
}

/// One instruction at work.
pub(super) struct Effect<'e, 's> {
    pub step: &'e Step<'e>,
    pub accesses: &'e [Access],
    pub state: &'e mut State,
    pub sums: &'e mut Sums<'s>,
    /// The places in the code whose addresses it has made.
    pub made: Vec<Place>,
}

impl Effect<'_, '_> {
    fn doubt(&mut self, doubt: Doubt) {
        self.sums.doubt(self.step.offset, doubt);
    }

    /// The value of an input's register number `index`.
    fn read(&self, input: Input, index: u16) -> Value {
        let number = |value, bias| Value::Number(Term { site: self.step.offset, value, bias, is_absolute: false });
        match (input, index) {
            (Input::Register(location), _) => self.state.get(location.plus(index)),
            (Input::Inline(value), 0) => number(value, None),
            (Input::Literal(value), 0) => number(value, Some(0)),
            _ => Value::Opaque,
        }
    }

    pub fn apply(&mut self, codec: &Codec, instruction: &Instruction) -> Option<Transfer> {
        match recognise(codec, instruction) {
            Operation::GetPc { to } => {
                self.state.set(to, Value::Pc(self.step.end()));
                self.state.set(to.plus(1), Value::Opaque);
            }
            Operation::Choose { to, inputs, count } => {
                self.choose(to, inputs, count);
                // A move of a pair takes a literal of 64 bits whole, and puts zeros above one of 32.
                if let ([Input::Literal(_), Input::Literal(_)], 2, Some(literal)) =
                    (inputs, count, instruction.literal())
                {
                    let high = if literal.size == 8 {
                        Value::HighOf(self.step.offset)
                    } else {
                        self.read(Input::Inline(0), 0)
                    };
                    self.state.set(to.plus(1), high);
                }
            }
            Operation::Sign { to, from } => {
                let value = self.read(from, 0);
                self.consume(Operation::Arithmetic, instruction);
                if let Value::Number(Term { site, bias: Some(0), is_absolute: false, .. }) = value {
                    self.state.set(to, Value::HighOf(site));
                }
            }
            Operation::WriteLane { to, lane, from } => {
                self.state.set(to.lane(lane), self.read(from, 0));
                if !self.state.get(to).must_stay_in_sight() {
                    self.state.set(to, Value::Opaque);
                }
            }
            Operation::ReadLane { to, lane, from } => {
                let spilled = self.state.get(from.lane(lane));
                self.state.set(to, if spilled == Value::Opaque { self.state.get(from) } else { spilled });
            }
            Operation::Add { to, inputs, width, subtracts } => {
                if !self.add(to, inputs, width, subtracts) {
                    self.consume(Operation::Arithmetic, instruction);
                }
            }
            Operation::Absolute { to, from } => {
                let value = self.read(from, 0);
                self.consume(Operation::Arithmetic, instruction);
                if let Value::Number(term) = value {
                    self.state.set(to, Value::Number(Term { is_absolute: true, ..term }));
                }
            }
            // Code that is not optimised takes a pointer apart in this way.
            Operation::ShiftRight { to, inputs: [pair, amount] } => match self.read(amount, 0) {
                Value::Number(Term { value: 32, .. }) => {
                    self.state.set(to, self.read(pair, 1));
                    self.state.set(to.plus(1), Value::Opaque);
                    self.state.set(Location::SCC, Value::Computed);
                }
                _ => self.consume(Operation::Arithmetic, instruction),
            },
            Operation::LoadPointer { to, from } => {
                let address = self.state.get(from);
                self.consume(Operation::Memory, instruction);
                if let Value::Outside { site, is_loaded: false } = address {
                    self.state.set(to, Value::Outside { site, is_loaded: true });
                }
            }
            Operation::Branch { link } => return Some(Transfer::Branch { link }),
            Operation::JumpTo { pair, link } => return Some(Transfer::Through { pair, link }),
            Operation::JumpBy(distance) => match self.read(distance, 0) {
                Value::Number(term) if term.site == self.step.offset => {
                    let sum = Sum { term, base: self.step.end(), is_subtracted: false, is_direct: true };
                    return Some(Transfer::To(self.address(sum)));
                }
                _ => self.doubt(Doubt::Jump),
            },
            other => self.consume(other, instruction),
        }
        None
    }

    fn choose(&mut self, to: Location, inputs: [Input; 2], count: u16) {
        let chosen = |index| self.read(inputs[0], index).join(self.read(inputs[1], index));
        let values = [0, 1].map(chosen);
        for input in inputs {
            if let Input::Register(from) = input
                && (0..count).any(|index| self.state.lanes(from.plus(index)).any(Value::must_stay_in_sight))
            {
                self.doubt(Doubt::Escape);
            }
        }
        (0..count).zip(values).for_each(|(index, value)| self.state.overwrite(to.plus(index), value));
    }

    /// An instruction whose results are not followed.
    fn consume(&mut self, operation: Operation, instruction: &Instruction) {
        let accesses = self.accesses;
        for access in accesses.iter().filter(|access| access.action == Action::Read && access.operand.is_some()) {
            for location in Location::each(access.registers) {
                let value = self.state.get(location);
                let is_spill = location.is_vector() && self.state.lanes(location).any(Value::must_stay_in_sight);
                match operation {
                    _ if !value.is_code_address() && !is_spill => {}
                    Operation::Indifferent => {}
                    // Compilers start a mask of lanes from whatever a free register holds.
                    Operation::Mask if matches!(value, Value::Return { .. }) => {}
                    Operation::Arithmetic | Operation::Mask => self.doubt(Doubt::Sum),
                    Operation::Memory if !is_stored(instruction, access) => self.doubt(Doubt::Load),
                    _ if value.must_stay_in_sight() || is_spill => self.doubt(Doubt::Escape),
                    _ => {}
                }
            }
        }
        let result =
            if matches!(operation, Operation::Memory | Operation::Shuffle) { Value::Opaque } else { Value::Computed };
        for access in accesses.iter().filter(|access| access.action != Action::Read) {
            for location in Location::each(access.registers) {
                match access.action == Action::Merge || access.half.is_some() {
                    true => self.state.set(location, self.state.get(location).join(result)),
                    false => self.state.overwrite(location, result),
                }
            }
        }
    }

    fn address(&mut self, sum: Sum) -> Value {
        let value = self.sums.low(sum);
        self.made.extend(place_of(value));
        value
    }

    /// The sum of a program counter with each of several literals.
    fn sums_of(&self, base: u64, literals: Literals) -> Vec<Sum> {
        let terms = literals.each().filter_map(|literal| self.sums.literal_at(literal));
        terms.map(|term| Sum { term, base, is_subtracted: false, is_direct: false }).collect()
    }

    /// Completes a sum with its high word, and gives whether that is understood.
    fn complete(&mut self, sum: Sum, high: Value, subtracts: bool) -> bool {
        match high {
            Value::Number(term) => self.sums.high(sum, term, subtracts),
            Value::HighOf(site) if site == sum.term.site && sum.term.bias == Some(0) && !sum.term.is_absolute => {
                return subtracts == sum.is_subtracted;
            }
            _ => return false,
        }
        true
    }

    /// Gives whether it is a sum that can be followed.
    fn add(&mut self, to: Location, mut inputs: [Input; 2], width: Width, subtracts: bool) -> bool {
        use Value::{Carries, Carry, HighOf, Number, OneOf, Opaque, Pc};
        let here = self.step;
        // The constant goes second.
        if matches!(self.read(inputs[0], 0), Number(_) | OneOf(_) | HighOf(_)) && !subtracts {
            inputs.reverse();
        }
        let (result, carry) = match (width, inputs.map(|input| self.read(input, 0)), self.state.get(Location::SCC)) {
            (Width::Low, [Pc(base), Number(term)], _) => {
                let sum = Sum { term, base, is_subtracted: subtracts, is_direct: term.site == here.offset };
                (self.address(sum), Carry(sum))
            }
            (Width::Low, [Pc(base), OneOf(literals)], _) if !subtracts => {
                let addresses = self.sums_of(base, literals).into_iter().map(|sum| self.address(sum));
                let Some(address) = addresses.reduce(Value::join) else { return false };
                (address, Carries(base, literals))
            }
            (Width::Both, [Pc(base), Number(term)], carry) => {
                let sum = Sum { term, base, is_subtracted: false, is_direct: term.site == here.offset };
                let address = self.address(sum);
                if !sum.is_direct && !self.complete(sum, self.read(inputs[1], 1), false) {
                    return false;
                } else if sum.is_direct && here.bytes.len() < 12 {
                    self.sums.limit(sum, term.value < 0);
                }
                self.state.set(to.plus(1), Opaque);
                (address, carry)
            }
            (Width::High, [high, constant], carry @ (Carry(_) | Carries(..) | Value::Mixed)) => {
                let sums = match carry {
                    Carry(sum) => vec![sum],
                    Carries(base, literals) => self.sums_of(base, literals),
                    _ => Vec::new(),
                };
                let is_sound = !sums.is_empty() && !high.is_code_address();
                if !is_sound || !sums.into_iter().all(|sum| self.complete(sum, constant, subtracts)) {
                    self.doubt(Doubt::Sum);
                    return false;
                }
                (high, Value::Computed)
            }
            (Width::Low | Width::Word, [Number(a), Number(b)], _) => {
                let Some(term) = biased(a, b, subtracts, here.offset) else { return false };
                (Number(term), Value::Computed)
            }
            _ => return false,
        };
        self.state.set(to, result);
        self.state.set(Location::SCC, carry);
        true
    }
}

/// The sum or the difference of two constants, of which one at most is a literal. One must stand in the instruction
/// at `site`, and the other may come from a register.
fn biased(a: Term, b: Term, subtracts: bool, site: u64) -> Option<Term> {
    let (literal, inline) = if a.bias.is_some() || subtracts { (a, b) } else { (b, a) };
    let change = if subtracts { inline.value.wrapping_neg() } else { inline.value };
    let bias = literal.bias.map(|bias| bias.wrapping_add(change));
    let is_plain = inline.bias.is_none() && !a.is_absolute && !b.is_absolute && (a.site == site || b.site == site);
    let is_whole = literal.bias.is_some() || a.site == b.site;
    (is_plain && is_whole).then_some(Term { value: literal.value.wrapping_add(change), bias, ..literal })
}

pub(super) fn place_of(value: Value) -> Option<Place> {
    match value {
        Value::Function(place) => Some(place),
        Value::Label { place, .. } => place,
        _ => None,
    }
}
