//! The LDS addresses of a group's first work-item, where the code fixes them.
//!
//! For that work-item, every ID is 0 and each register is one number. An address is a constant, or a constant added
//! to a value that is unknown but never changes.

use std::collections::BTreeMap;

use gfxasm_code::flow::control_of;
use gfxasm_isa::{Action, Control, Modifier, Operation, Place, RegisterFile, RegisterRange, Role, Type, View};

use super::Lds;

/// Some bytes of LDS.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    /// The unknown value that they count from, or 0 for none.
    pub base: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn overlaps(self, other: Span) -> bool {
        self.base == other.base && self.start < other.end && other.start < self.end
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Value {
    base: u32,
    offset: u32,
}

type Register = (RegisterFile, u16);

/// The registers that have been written. `None` is a value that differs between paths or between passes of a loop.
#[derive(Clone, Default, PartialEq)]
struct Values(BTreeMap<Register, Option<Value>>);

/// The bases below this are the registers at the function's entry, and those above it the results of its steps.
const FIRST_RESULT: u32 = 1 << 20;
/// The bits of `ttmp8` that have the wave's number in its group, as `s_bfe` names them.
const WAVE_NUMBER: (Register, u32) = ((RegisterFile::Trap, 8), 5 << 16 | 25);

fn constant(offset: u32) -> Value {
    Value { base: 0, offset }
}

fn at_entry((file, number): Register) -> Value {
    Value { base: 1 + ((file as u32) << 12 | u32::from(number)), offset: 0 }
}

impl Value {
    fn number(self) -> Option<u32> {
        (self.base == 0).then_some(self.offset)
    }

    fn plus(self, other: Value) -> Option<Value> {
        let offset = self.offset.wrapping_add(other.offset);
        (self.base == 0 || other.base == 0).then_some(Value { base: self.base | other.base, offset })
    }
}

impl Values {
    fn get(&self, register: Register) -> Option<Value> {
        self.0.get(&register).copied().unwrap_or(Some(at_entry(register)))
    }

    fn operand(&self, view: View, role: Role) -> Option<Value> {
        let operand = view.operand(role).filter(|it| it.half.is_none() && !it.neg && !it.abs)?;
        match operand.place {
            Place::Registers(range) => self.get((range.file, range.first)),
            place => place.value().map(|bits| constant(bits as u32)),
        }
    }

    /// Keeps what both agree on, and gives whether that changed anything.
    fn join(&mut self, other: &Values) -> bool {
        let registers = self.0.keys().chain(other.0.keys());
        let lost: Vec<_> =
            registers.filter(|&&it| self.get(it).is_some() && self.get(it) != other.get(it)).copied().collect();
        self.0.extend(lost.iter().map(|&register| (register, None)));
        !lost.is_empty()
    }

    /// The 32-bit result of the integer arithmetic that addresses are made with.
    fn result(&self, view: View) -> Option<Value> {
        use Operation::*;
        let value = |index| self.operand(view, Role::Source(index));
        let number = |index| value(index)?.number();
        let whole = |ty: Type| (!ty.is_float() && (24..=32).contains(&ty.bits())).then_some(());
        let logic = |logic, a: u32, b: u32| match logic {
            gfxasm_isa::Logic::And => Some(a & b),
            gfxasm_isa::Logic::Or => Some(a | b),
            gfxasm_isa::Logic::Xor => Some(a ^ b),
            _ => None,
        };
        let field = |from: u32, first: u32, count: u32| from >> (first & 31) & ((1u64 << count.min(32)) - 1) as u32;
        let number = match view.operation() {
            Move(ty) => return whole(ty).and(value(0)),
            ReadFirstLane => return value(0),
            CountLanesBelow(_) => return value(1),
            Add(ty) => return whole(ty).and(value(0)?.plus(value(1)?)),
            AddCarry | AddOverflow => return value(0)?.plus(value(1)?),
            Add3 => return value(0)?.plus(value(1)?)?.plus(value(2)?),
            ShiftLeftAdd(ty) => return whole(ty).and(constant(number(0)?.wrapping_shl(number(1)?)).plus(value(2)?)),
            MultiplyAdd(ty) => return whole(ty).and(constant(number(0)?.wrapping_mul(number(1)?)).plus(value(2)?)),
            ShiftLeftAddCarry(by) => return constant(number(0)? << by).plus(value(1)?),
            Multiply(ty) if number(0) == Some(0) || number(1) == Some(0) => whole(ty).map(|()| 0)?,
            Multiply(ty) => whole(ty).and(Some(number(0)?.wrapping_mul(number(1)?)))?,
            Subtract(ty) => whole(ty).and(Some(number(0)?.wrapping_sub(number(1)?)))?,
            SubtractBorrow | SubtractOverflow => number(0)?.wrapping_sub(number(1)?),
            ShiftLeft(ty) => whole(ty).and(Some(number(0)?.wrapping_shl(number(1)?)))?,
            ShiftLeftReversed(ty) => whole(ty).and(Some(number(1)?.wrapping_shl(number(0)?)))?,
            ShiftRight(ty) if !ty.is_signed() || number(0)? >> 31 == 0 => {
                whole(ty).and(Some(number(0)?.wrapping_shr(number(1)?)))?
            }
            ShiftRightReversed(ty) if !ty.is_signed() || number(1)? >> 31 == 0 => {
                whole(ty).and(Some(number(1)?.wrapping_shr(number(0)?)))?
            }
            ShiftLeftOr => number(0)?.wrapping_shl(number(1)?) | number(2)?,
            AddShiftLeft => number(0)?.wrapping_add(number(1)?).wrapping_shl(number(2)?),
            Logic(op, ty) => whole(ty).and(logic(op, number(0)?, number(1)?))?,
            Logic3(first, second) => logic(second, logic(first, number(0)?, number(1)?)?, number(2)?)?,
            ExtractField(Type::U32) => field(number(0)?, number(1)?, number(2)? & 31),
            ExtractFieldPacked(Type::U32) if value(0)? == at_entry(WAVE_NUMBER.0) && number(1)? == WAVE_NUMBER.1 => 0,
            ExtractFieldPacked(Type::U32) => field(number(0)?, number(1)?, number(1)? >> 16 & 127),
            _ => return None,
        };
        Some(constant(number))
    }

    /// The bytes that an access touches.
    fn span(&self, view: View, lanes: u32) -> Option<Span> {
        use Operation::*;
        let offset = |modifier| view.modifier(modifier).unwrap_or(0) as u32;
        let bytes = |ty: Type| ty.bits().div_ceil(8);
        let (base, offset, size) = match view.operation() {
            LoadToLds(ty) => (self.get((RegisterFile::M0, 0))?, offset(Modifier::Offset), lanes * bytes(ty).max(4)),
            CopyToLds(ty) | CopyMulticastToLds(ty) | CopyFromLds(ty) => {
                (self.operand(view, Role::LdsAddress)?, offset(Modifier::Offset), bytes(ty))
            }
            // The second word of the descriptor has the tile's address. Its size is not followed.
            TensorToLds | TensorFromLds => {
                let RegisterRange { file, first, .. } = view.operands().next()?.place.registers()?;
                (self.get((file, first + 1))?, 0, 1)
            }
            Load(ty) | LoadHalf(ty, _) | LoadTransposed(_, ty) | Store(ty) | StoreHigh(ty) | Atomic(_, ty) => {
                (self.operand(view, Role::Address)?, offset(Modifier::Offset), bytes(ty))
            }
            LoadPair(ty, run) | StorePair(ty, run) => {
                (self.operand(view, Role::Address)?, offset(Modifier::Offset0) * u32::from(run) * bytes(ty), bytes(ty))
            }
            _ => return None,
        };
        let start = base.offset.wrapping_add(offset);
        Some(Span { base: base.base, start, end: start.checked_add(size)? })
    }
}

/// For each of the function's accesses.
pub(super) fn of_accesses(lds: &Lds) -> Vec<Option<Span>> {
    let flow = lds.code.flow;
    let (mut spans, mut entries) = (vec![None; lds.accesses.len()], vec![None::<Values>; flow.blocks.len()]);
    let mut first = Values::default();
    if flow.region.is_kernel {
        first.0.insert((RegisterFile::Vector, 0), Some(constant(0)));
    }
    let mut is_stale = vec![false; entries.len()];
    (entries[0], is_stale[0]) = (Some(first), true);
    while is_stale.contains(&true) {
        for &block in &flow.order {
            let Some(mut values) = std::mem::take(&mut is_stale[block]).then(|| entries[block].clone()).flatten()
            else {
                continue;
            };
            if !lds.may_work(values.0.len() + flow.blocks[block].steps.len()) {
                return vec![None; spans.len()];
            }
            for step in flow.blocks[block].steps.clone() {
                pass(lds, step, lds.loops().of_block[block].is_some(), &mut values, &mut spans);
            }
            for next in flow.blocks[block].successors() {
                is_stale[next] |= match &mut entries[next] {
                    Some(known) => known.join(&values),
                    empty => empty.replace(values.clone()).is_none(),
                };
            }
        }
    }
    spans
}

fn pass(lds: &Lds, step: usize, is_in_loop: bool, values: &mut Values, spans: &mut [Option<Span>]) {
    let (flow, codec) = (lds.code.flow, lds.code.flow.codec(step));
    let instruction = lds.code.instruction(step).filter(|it| !it.indexes_registers());
    let Some(instruction) = instruction.filter(|_| control_of(&flow.steps[step]) != Control::Call) else {
        let numbers = |file, count| (0..count).map(move |number| ((file, number), None));
        let files = [(RegisterFile::Scalar, 128), (RegisterFile::Vector, 1024), (RegisterFile::M0, 1)];
        return values.0.extend(files.into_iter().flat_map(|(file, count)| numbers(file, count)));
    };
    let view = codec.view(instruction);
    if let Some(position) = lds.position(step) {
        spans[position] = values.span(view, codec.target().wave().lanes());
    }
    let mut results = [None; 2];
    for (half, (view, result)) in (0..).zip(view.halves().zip(&mut results)) {
        let written = view.operand(Role::Result).filter(|it| it.write == Some(Action::Write) && it.half.is_none());
        let Some(range) = written.and_then(|it| it.place.registers()).filter(|range| range.count == 1) else {
            continue;
        };
        let own = (!is_in_loop).then_some(Value { base: FIRST_RESULT + 2 * step as u32 + half, offset: 0 });
        let is_plain = instruction.extension().is_none() && !view.is_set(Modifier::Clamp);
        *result = Some(((range.file, range.first), is_plain.then(|| values.result(view)).flatten().or(own)));
    }
    let is_followed = |file| !matches!(file, RegisterFile::Accumulator | RegisterFile::Scc | RegisterFile::Mode);
    for access in flow.accesses(step).iter().filter(|it| it.action != Action::Read && is_followed(it.registers.file)) {
        let RegisterRange { file, first, .. } = access.registers;
        values.0.extend((first..access.registers.end()).map(|number| ((file, number), None)));
    }
    values.0.extend(results.into_iter().flatten());
}
