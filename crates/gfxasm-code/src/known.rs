//! Follows the values that a launch gives through copies and sums, with the constants that are added to them.
//!
//! A pointer is known by its low word. Constants are too many to follow, and are looked for when one is needed.

use std::ops::Range;

use gfxasm_isa::{Action, Family, Feature, Instruction, Modifier, Operation, Place, RegisterRange};
use gfxasm_isa::{Role, Space, Type, Unit, View};
use gfxasm_object::descriptor::Directive;

use crate::flow::Flow;
use crate::initial::Given;
use crate::launch::Launch;
use crate::outline::Outline;
use crate::slots::{Holdings, Slot, Span};

/// How many instructions back the move of a constant is looked for.
const REACH: usize = 64;

/// What a register holds on every path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// A number.
    Constant(u32),
    /// A pointer that the launch gave, plus some bytes.
    Pointer(Given, i32),
    /// The high word of a pointer, for a caller who starts with one.
    HighWord,
    /// One of the words of something else that it gave.
    Word(Given, u8),
    /// For each axis, the bits that come from its field in a register with several IDs.
    Ids {
        /// Whether they are the group's, and not the work-item's.
        of_group: bool,
        /// For x, y and z.
        fields: [u32; 3],
    },
    /// The word at this byte of the arguments. It is followed only in a prologue.
    Argument(i32),
}

pub(crate) type Known = Holdings<Value>;

/// An instruction whose result has only the bits of an ID that is not enabled.
#[derive(Clone, Copy)]
pub struct AbsentId {
    /// An index in [`Flow::steps`].
    pub step: usize,
    /// Of a dual instruction.
    pub half: u8,
    /// Whether it is the group's, and not the work-item's.
    pub of_group: bool,
    /// 0 for x.
    pub axis: u8,
    /// Whether the metadata requires a group with more than one work-item on that axis.
    pub is_required: bool,
}

/// An access to scratch, or through something that the launch gave.
#[derive(Clone, Copy)]
pub struct Access {
    /// An index in [`Flow::steps`].
    pub step: usize,
    /// `None` for scratch.
    pub base: Option<Value>,
    /// Whether the register after the base holds [`Value::HighWord`].
    pub(crate) has_high_word: bool,
    /// The sum of the parts of the address that are known, besides the base.
    pub offset: i64,
    /// Whether those are all.
    pub is_exact: bool,
    /// Whether a part that is not known is in a VGPR.
    pub varies_by_lane: bool,
    /// Of each lane. 1 where that is not known.
    pub bytes: u32,
}

/// What [`follow`] finds.
#[derive(Clone, Default)]
pub struct Seen {
    /// In the order of their steps.
    pub accesses: Vec<Access>,
    /// In the order of their steps.
    pub absent_ids: Vec<AbsentId>,
    /// What a prologue leaves for the code after it.
    pub at_second_entry: Vec<(u16, Value)>,
}

impl Seen {
    /// Whether the step accesses scratch.
    pub fn is_in_scratch(&self, step: usize) -> bool {
        self.accesses.binary_search_by_key(&step, |access| access.step).is_ok_and(|at| self.accesses[at].base.is_none())
    }
}

/// A launch enters the block `start` with `registers`. Other code may enter the `side_doors`, with anything.
pub fn follow(
    flow: &Flow,
    launch: &Launch,
    start: usize,
    registers: &[(RegisterRange, Given)],
    side_doors: impl Iterator<Item = usize>,
) -> Seen {
    let mut given = Known::NONE;
    for &(registers, what) in registers {
        for (word, slot) in (0..).zip(Span::of(registers).slots()) {
            let value = match what {
                Given::ArgumentPointer | Given::DispatchPointer | Given::QueuePointer if word == 0 => {
                    Value::Pointer(what, 0)
                }
                Given::ItemIds => Value::Ids { of_group: false, fields: [0x3ff, 0x3ff << 10, 0x3ff << 20] },
                Given::GroupIdsYZ => Value::Ids { of_group: true, fields: [0, 0xffff, 0xffff << 16] },
                Given::Preloaded | Given::Other | Given::ItemId(_) => continue,
                _ => Value::Word(what, word),
            };
            given.set(slot, value);
        }
    }
    let roots = side_doors.map(|block| (block, Known::NONE)).chain([(start, given)]).collect();
    follow_from(
        flow,
        launch,
        roots,
        |block, _| flow.blocks[block].steps.clone(),
        |step, held| flow.touched(step).may_meet(held),
    )
}

/// `steps_of` gives the part of a block that is of interest, and may forget what is not. `may_touch` is a quick test
/// of a step against the registers that hold a value, and a step that fails it leaves them as they are.
pub(crate) fn follow_from(
    flow: &Flow,
    launch: &Launch,
    roots: Vec<(usize, Known)>,
    steps_of: impl Fn(usize, &mut Known) -> Range<usize>,
    may_touch: impl Fn(usize, Outline) -> bool,
) -> Seen {
    let (mut by_block, mut accesses) = (vec![Seen::default(); flow.blocks.len()], Vec::new());
    let through = |block: usize, known: &mut Known| {
        let steps = steps_of(block, known);
        let mut held = outline(known);
        let mut walk = Walk { flow, launch, known, step: 0, accesses: &mut accesses, seen: Seen::default() };
        for step in steps {
            let must_be_seen = flow.plain(step).is_none_or(|instruction| is_in_scratch(flow, instruction));
            if (must_be_seen || !walk.known.all().is_empty() && may_touch(step, held))
                && (walk.go_to(step) | must_be_seen)
            {
                walk.apply();
                held = outline(walk.known);
            }
        }
        by_block[block] = walk.seen;
        // One that is taken for a pointer is so at once.
        known.retain(|_, value| !matches!(value, Value::Word(given, _) if given != Given::ScratchBuffer));
    };
    let entering = flow.follow(roots, through, Known::meet);
    let second = flow.second_entry().and_then(|step| entering[flow.block_of(step)].as_ref());
    let mut all = Seen { at_second_entry: second.map_or(Vec::new(), |known| known.all().to_vec()), ..Seen::default() };
    for seen in by_block {
        all.accesses.extend(seen.accesses);
        all.absent_ids.extend(seen.absent_ids);
    }
    all
}

#[inline]
fn is_in_scratch(flow: &Flow, instruction: &Instruction) -> bool {
    // Most accesses to memory are global, and their family says so quickly.
    (Unit::of(instruction) == Unit::VectorMemory) & (instruction.family() != Family::Global)
        && flow.region.codec.view(instruction).space() == Some(Space::Scratch)
}

fn outline(known: &Known) -> Outline {
    known.all().iter().map(|entry| Outline::at(entry.0, 1)).collect()
}

fn is_worth_following(value: Value) -> bool {
    !matches!(value, Value::Constant(_) | Value::Ids { fields: [_, 0, 0], .. })
}

struct Walk<'a> {
    flow: &'a Flow<'a>,
    launch: &'a Launch<'a>,
    known: &'a mut Known,
    step: usize,
    /// Those of the step. Few steps get this far, so the flow is not asked for all.
    accesses: &'a mut Vec<gfxasm_isa::Access>,
    seen: Seen,
}

impl Walk<'_> {
    /// Gives whether the step touches a register that holds a value.
    fn go_to(&mut self, step: usize) -> bool {
        self.step = step;
        self.accesses.clear();
        if let Ok(instruction) = &self.flow.steps[step].decoded {
            self.flow.codec(step).each_access(instruction, |access| self.accesses.push(access));
        }
        self.accesses.iter().any(|access| !self.known.within(Span::of(access.registers)).is_empty())
    }

    fn apply(&mut self) {
        let (flow, step) = (self.flow, self.step);
        let Some(instruction) = flow.plain(step) else {
            // Callees leave the descriptor of scratch where it is.
            return self.known.retain(|_, value| matches!(value, Value::Word(Given::ScratchBuffer, _)));
        };
        let (codec, mut results, mut loaded) = (flow.codec(step), [None; 4], None);
        match Unit::of(instruction) {
            Unit::Scalar | Unit::Vector if self.may_give_value(instruction) => {
                for (half, view) in (0..).zip(codec.view(instruction).halves()) {
                    let Some(to) = view.operand(Role::Result).and_then(|it| it.place.registers()) else { continue };
                    let [low, high] = self.compute(view);
                    let low = low.filter(|&value| !self.note_if_absent(step, half, value));
                    let (first, at) = (Span::of(to), 2 * usize::from(half));
                    for (word, (slot, value)) in first.slots().zip([low, high]).enumerate() {
                        results[at + word] = value.filter(|&it| is_worth_following(it)).map(|value| (slot, value));
                    }
                }
            }
            Unit::ScalarMemory | Unit::VectorMemory => loaded = self.access(step, codec.view(instruction)),
            _ => {}
        }
        for access in self.accesses.iter().filter(|access| access.action != Action::Read) {
            self.known.remove(Span::of(access.registers));
            if access.action == Action::Merge || access.half.is_some() {
                results = [None; 4];
            }
        }
        results.into_iter().flatten().for_each(|(slot, value)| self.known.set(slot, value));
        if let Some((span, offset)) = loaded {
            (0..).zip(span.slots()).for_each(|(word, slot)| self.known.set(slot, Value::Argument(offset + 4 * word)));
        }
    }

    fn may_give_value(&self, instruction: &Instruction) -> bool {
        use Operation::*;
        let is_followed = matches!(
            instruction.operation(),
            Move(_)
                | MovePair
                | ReadFirstLane
                | Add(_)
                | AddCarry
                | AddCarryIn
                | AddOverflow
                | Subtract(_)
                | SubtractBorrow
                | SubtractOverflow
                | ShiftRight(_)
                | ShiftRightReversed(_)
                | ExtractField(_)
                | ExtractFieldPacked(_)
                | Logic(gfxasm_isa::Logic::And, _)
        );
        let is_read = |access: &gfxasm_isa::Access| {
            access.action == Action::Read && !self.known.within(Span::of(access.registers)).is_empty()
        };
        (is_followed || instruction.family() == Family::Vopd) && self.accesses.iter().any(is_read)
    }

    /// The constant that a move has put into a register, on the one path that leads here.
    fn constant_in(&self, slot: Slot) -> Option<Value> {
        let (flow, mut step) = (self.flow, self.step);
        let mut block = flow.block_of(step);
        for _ in 0..REACH {
            if step == flow.blocks[block].steps.start {
                let (&[earlier], false) = (flow.predecessors(block), flow.entries.contains(&block)) else {
                    return None;
                };
                (block, step) = (earlier, flow.blocks[earlier].steps.end);
            }
            step -= 1;
            let instruction = flow.plain(step)?;
            let writes =
                |it: &&gfxasm_isa::Access| it.action != Action::Read && Span::of(it.registers).slots().contains(&slot);
            let Some(write) = flow.accesses(step).iter().find(writes) else { continue };
            let owns = |half: &View| half.operand(Role::Result).map(|result| result.position) == write.operand;
            let view = flow.region.codec.view(instruction).halves().find(owns)?;
            let is_move =
                view.operation() == Operation::Move(Type::B32) && write.action == Action::Write && write.half.is_none();
            return view.value(Role::Source(0)).filter(|_| is_move).map(|bits| Value::Constant(bits as u32));
        }
        None
    }

    /// The value of an operand's register number `word`.
    fn read(&self, place: Place, word: u16) -> Option<Value> {
        match place {
            Place::Registers(registers) => {
                let slot = Span::of(registers).slots().nth(word.into())?;
                self.known.get(slot).or_else(|| if registers.count == 1 { self.constant_in(slot) } else { None })
            }
            Place::Off | Place::Special(gfxasm_isa::Special::Null) => Some(Value::Constant(0)),
            other => other.value().filter(|_| word == 0).map(|bits| Value::Constant(bits as u32)),
        }
    }

    /// The first two words of a result.
    fn compute(&self, view: View) -> [Option<Value>; 2] {
        use Operation::*;
        use Value::{Constant, HighWord, Ids, Pointer};
        let is_altered = |(modifier, _)| matches!(modifier, Modifier::Dpp | Modifier::Dpp8 | Modifier::Src0Sel);
        if view.modifiers().any(is_altered) {
            return [None; 2];
        }
        let place = |index| view.operand(Role::Source(index)).filter(|it| !it.neg && !it.abs).map(|it| it.place);
        let source = |index| self.read(place(index)?, 0);
        let sum = |a, b| match (a?, b?) {
            (Pointer(to, at), Constant(more)) | (Constant(more), Pointer(to, at)) => {
                Some(Pointer(to, at.wrapping_add(more as i32)))
            }
            _ => None,
        };
        let number = |index| if let Some(Constant(number)) = source(index) { Some(number) } else { None };
        let field = |value: Option<Value>, first: Option<u32>, mask: Option<u32>| {
            let (first, mask) = (first? % 32, mask?);
            match value? {
                Ids { of_group, fields } => Some(Ids { of_group, fields: fields.map(|bits| bits >> first & mask) }),
                _ => None,
            }
        };
        let high_word = |index, word| self.read(place(index)?, word).filter(|&value| value == HighWord);
        let ones = |count: u32| ((1u64 << count.min(32)) - 1) as u32;
        let low = match view.operation() {
            Move(Type::B64) => return [source(0), place(0).and_then(|place| self.read(place, 1))],
            MovePair => {
                let selected = view.modifier(Modifier::OpSel).unwrap_or(0) as u16;
                return [0, 1].map(|index| self.read(place(index)?, selected >> index & 1));
            }
            Move(Type::B32) | ReadFirstLane => source(0),
            Add(Type::U64) => return [sum(source(0), source(1)), high_word(0, 1).or(high_word(1, 1))],
            Add(Type::U32 | Type::I32) | AddCarry | AddOverflow => sum(source(0), source(1)),
            AddCarryIn => [0, 1].into_iter().find_map(|it| high_word(it, 0).filter(|_| number(1 - it) == Some(0))),
            Subtract(Type::U32 | Type::I32 | Type::U64) | SubtractBorrow | SubtractOverflow => {
                sum(source(0), number(1).map(|number| Constant(number.wrapping_neg())))
            }
            ShiftRight(Type::U32) => field(source(0), number(1), Some(u32::MAX)),
            ShiftRightReversed(Type::U32) => field(source(1), number(0), Some(u32::MAX)),
            ExtractField(Type::U32) => field(source(0), number(1), number(2).map(|count| ones(count % 32))),
            ExtractFieldPacked(Type::U32) => field(source(0), number(1), number(1).map(|both| ones(both >> 16 & 0x7f))),
            Logic(gfxasm_isa::Logic::And, Type::B32) => {
                field(source(0), Some(0), number(1)).or(field(source(1), Some(0), number(0)))
            }
            _ => None,
        };
        [low, None]
    }

    fn note_if_absent(&mut self, step: usize, half: u8, value: Value) -> bool {
        let (Value::Ids { of_group, fields }, launch) = (value, self.launch) else { return false };
        let is_enabled = |axis: u8| match of_group {
            // One switch loads both, but z stays 0 without its own.
            true => axis == 1 || launch.value(Directive::WorkgroupIdZ) != 0,
            false => u32::from(axis) <= launch.value(Directive::WorkitemId),
        };
        let mut taken = (0..3).filter(|&axis| fields[usize::from(axis)] != 0);
        let Some(axis) = taken.clone().next().filter(|_| !taken.any(is_enabled)) else { return false };
        let size = launch.required_group_size().filter(|_| !of_group).map(|sizes| sizes[usize::from(axis)]);
        if size != Some(1) {
            self.seen.absent_ids.push(AbsentId { step, half, of_group, axis, is_required: size.is_some() });
        }
        true
    }

    /// Notes an access. In a prologue, gives the registers that it loads arguments into, and from which byte.
    fn access(&mut self, step: usize, view: View) -> Option<(Span, i32)> {
        let place = |role| view.operand(role).map_or(Place::Off, |operand| operand.place);
        let is_pair = |role| place(role).registers().is_some_and(|registers| registers.count == 2);
        let base_role = match view.space()? {
            Space::Scratch => None,
            Space::Buffer => {
                // Code adds to the address in the first two words, and leaves the size in the third alone.
                let home = if view.operand(Role::Resource).is_some() { Role::Resource } else { Role::Base };
                (self.read(place(home), 2)? == Value::Word(Given::ScratchBuffer, 2)).then_some(None)?
            }
            Space::Global | Space::Flat => Some([Role::Base, Role::Address].into_iter().find(|&role| is_pair(role))?),
            _ => return None,
        };
        let base = match base_role {
            Some(role) => {
                Some(self.read(place(role), 0).filter(|it| matches!(it, Value::Pointer(..) | Value::Word(..)))?)
            }
            None => None,
        };
        let bytes = match view.operation() {
            Operation::Load(ty) | Operation::LoadHalf(ty, _) | Operation::Store(ty) | Operation::StoreHigh(ty) => {
                ty.bits() / 8
            }
            Operation::Atomic(_, ty) => ty.bits() / 8,
            Operation::Prefetch(_) | Operation::Probe | Operation::Invalidate(_) | Operation::WriteBack(_) => {
                return None;
            }
            _ => 1,
        };
        let has_high_word = base_role.is_some_and(|role| self.read(place(role), 1) == Some(Value::HighWord));
        let mut access = Access { step, base, has_high_word, offset: 0, is_exact: true, varies_by_lane: false, bytes };
        let processor = self.launch.processor;
        for role in [Role::Base, Role::Address, Role::ScalarOffset, Role::Offset] {
            let place = place(role);
            // Before gfx8, the constant of a scalar access counts words.
            let counts_words =
                place.registers().is_none() && !processor.has(Feature::Gfx8) && base_role == Some(Role::Base);
            let is_scaled = view.is_set(Modifier::ScaleOffset) && matches!(role, Role::Address | Role::ScalarOffset);
            let unit = if counts_words {
                4
            } else if is_scaled {
                bytes
            } else {
                1
            };
            match self.read(place, 0) {
                _ if Some(role) == base_role => {}
                Some(Value::Constant(number)) => access.offset += i64::from(number as i32) * i64::from(unit),
                _ => (access.is_exact, access.varies_by_lane) = (false, access.varies_by_lane || role == Role::Address),
            }
        }
        access.offset += view.modifier(Modifier::Offset).unwrap_or(0);
        self.seen.accesses.push(access);
        let flow = self.flow;
        let is_in_prologue = flow.steps[step].offset - flow.region.offset < flow.region.prologue;
        let Some(Value::Pointer(Given::ArgumentPointer, at)) = base.filter(|_| is_in_prologue && access.is_exact)
        else {
            return None;
        };
        let offset = i16::try_from(i64::from(at) + access.offset).ok()?;
        Some((Span::of(place(Role::Result).registers()?), offset.into()))
    }
}
