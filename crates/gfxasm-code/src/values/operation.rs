//! The one place where this analysis tells instructions apart.

use gfxasm_isa::{
    Access, Codec, Condition, Control, Family, Instruction, Literal, Logic, Modifier, Place, RegisterFile, Role, Type,
    Unit, View,
};

use super::state::Location;

#[derive(Clone, Copy, Debug)]
pub(super) enum Input {
    Register(Location),
    Inline(i64),
    Literal(i64),
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Width {
    /// Gives no carry.
    Word,
    Low,
    /// With the carry of the low half.
    High,
    Both,
}

/// What an instruction does to values. `count` is in registers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    GetPc {
        to: Location,
    },
    /// Gives one of its inputs. A plain copy has the same one twice.
    Choose {
        to: Location,
        inputs: [Input; 2],
        count: u16,
    },
    WriteLane {
        to: Location,
        lane: u32,
        from: Input,
    },
    ReadLane {
        to: Location,
        lane: u32,
        from: Location,
    },
    Add {
        to: Location,
        inputs: [Input; 2],
        width: Width,
        subtracts: bool,
    },
    Absolute {
        to: Location,
        from: Input,
    },
    /// The sign of a word, in every bit.
    Sign {
        to: Location,
        from: Input,
    },
    /// Of a pair of registers.
    ShiftRight {
        to: Location,
        inputs: [Input; 2],
    },
    /// A branch, jump or call whose 16-bit offset says where it goes.
    Branch {
        link: Option<Location>,
    },
    /// One that goes to the address in a pair of registers.
    JumpTo {
        pair: Input,
        link: Option<Location>,
    },
    JumpBy(Input),
    /// Its result is the same wherever the code lies: a prefetch, or a test for equality.
    Indifferent,
    /// Moves values in a way that is not followed.
    Shuffle,
    /// A scalar load of the 64 bits at an address, as from a global offset table.
    LoadPointer {
        to: Location,
        from: Location,
    },
    /// Any other load or store.
    Memory,
    /// Keeps the bits of the active lanes, or those of the others.
    Mask,
    Arithmetic,
}

/// Whether an operand of a memory instruction is what it stores, and no part of the address.
pub(super) fn is_stored(instruction: &Instruction, access: &Access) -> bool {
    matches!(access.operand.and_then(|operand| instruction.operand_role(operand)), Some(Role::Data | Role::SecondData))
}

fn extended(bits: u64) -> i64 {
    u32::try_from(bits).map_or(bits as i64, |short| (short as i32).into())
}

pub(super) fn literal_value(literal: Literal) -> i64 {
    if literal.size == 8 { literal.value as i64 } else { extended(literal.value) }
}

/// Only the constants of scalar instructions can go into an address, and only integers.
fn input(view: View, instruction: &Instruction, source: u8) -> Input {
    match (view.operand(Role::Source(source)).map(|operand| operand.place), instruction.literal()) {
        (Some(Place::Registers(registers)), _) => Input::Register(Location::of(registers)),
        _ if !instruction.is_scalar() => Input::Other,
        (Some(Place::Inline(bits)), _) if (-16..=64).contains(&extended(bits)) => Input::Inline(extended(bits)),
        (Some(Place::Literal(_)), Some(literal)) => Input::Literal(literal_value(literal)),
        (Some(Place::Number(number)), _) if instruction.family() == Family::Sopk => {
            Input::Inline((number as i16).into())
        }
        _ => Input::Other,
    }
}

pub(super) fn recognise(codec: &Codec, instruction: &Instruction) -> Operation {
    use gfxasm_isa::Operation as Is;
    let view = codec.view(instruction);
    let source = |index| input(view, instruction, index);
    let link = || (Control::of(instruction) == Control::Call).then(|| register(view, Role::Result))?;
    match view.operation() {
        _ if instruction.branch_distance().is_some() => Operation::Branch { link: link() },
        _ if view.second().is_some() => Operation::Shuffle,
        Is::JumpTo | Is::CallTo | Is::ReturnFromTrap => Operation::JumpTo { pair: source(0), link: link() },
        Is::Fork => Operation::JumpTo { pair: source(1), link: None },
        Is::JumpBy => Operation::JumpBy(source(0)),
        // From gfx12 on, this completes the high half of what `s_getpc` gave.
        Is::Convert(Type::I32, Type::I16) if instruction.is_scalar() && matches!(source(0), Input::Register(_)) => {
            Operation::Shuffle
        }
        Is::MovePair => Operation::Shuffle,
        Is::Logic(Logic::And | Logic::AndNot, _) if instruction.is_scalar() && takes_exec(view) => Operation::Mask,
        Is::Prefetch(_) | Is::PrefetchHere(_) | Is::Compare(Condition::Eq | Condition::Lg, _) => Operation::Indifferent,
        _ => with_result(view, instruction).unwrap_or(match Unit::of(instruction) {
            Unit::ScalarMemory | Unit::VectorMemory | Unit::DataShare => Operation::Memory,
            _ => Operation::Arithmetic,
        }),
    }
}

fn takes_exec(view: View) -> bool {
    let file = |source| Some(view.operand(Role::Source(source))?.place.registers()?.file);
    [0, 1].map(file).contains(&Some(RegisterFile::Exec))
}

fn register(view: View, role: Role) -> Option<Location> {
    view.operand(role)?.place.registers().map(Location::of)
}

/// The instructions whose result is followed.
fn with_result(view: View, instruction: &Instruction) -> Option<Operation> {
    use Operation::*;
    use gfxasm_isa::Operation as Is;
    let (to, source) = (|| register(view, Role::Result), |index| input(view, instruction, index));
    let both = || [source(0), source(1)];
    let add = |width, subtracts| Some(Add { to: to()?, inputs: both(), width, subtracts });
    let choose = |ty, inputs| Some(Choose { to: to()?, inputs, count: if ty == Type::B64 { 2 } else { 1 } });
    let lane = || view.value(Role::Source(1)).filter(|&lane| lane < 64).map(|lane| lane as u32);
    let has_no_offset = || {
        let places = [Role::Offset, Role::ScalarOffset].map(|role| view.operand(role).map(|operand| operand.place));
        places.iter().flatten().all(|place| place.value() == Some(0)) && !view.is_set(Modifier::Offset)
    };
    match (view.operation(), instruction.family()) {
        (Is::GetPc, _) => Some(GetPc { to: to()? }),
        (Is::AddCarry | Is::AddOverflow, Family::Sop2) => add(Width::Low, false),
        (Is::SubtractBorrow, Family::Sop2) => add(Width::Low, true),
        (Is::SubtractOverflow, Family::Sop2) => add(Width::Word, true),
        (Is::AddCarryIn, Family::Sop2) => add(Width::High, false),
        (Is::SubtractBorrowIn, Family::Sop2) => add(Width::High, true),
        (Is::Add(Type::U64), Family::Sop2) => add(Width::Both, false),
        (Is::ShiftRight(Type::U64), Family::Sop2) => Some(ShiftRight { to: to()?, inputs: both() }),
        (Is::Absolute, Family::Sop1) => Some(Absolute { to: to()?, from: source(0) }),
        (Is::ShiftRight(Type::I32), Family::Sop2) if matches!(source(1), Input::Inline(31)) => {
            Some(Sign { to: to()?, from: source(0) })
        }
        (Is::AddOverflow, Family::Sopk) => {
            let constant = view
                .operands()
                .find_map(|it| if let Place::Number(number) = it.place { Some(number) } else { None })?;
            let inputs = [Input::Register(to()?), Input::Inline((constant as i16).into())];
            Some(Add { to: to()?, inputs, width: Width::Word, subtracts: false })
        }
        (Is::Move(ty), Family::Sopk) => choose(ty, [source(0); 2]),
        (_, Family::Sopk) => None,
        (Is::SelectReversed(ty) | Is::Select(ty @ Type::B32), _) => choose(ty, both()),
        (Is::MoveIf(ty), _) => choose(ty, [source(0), Input::Register(to()?)]),
        (Is::Move(ty @ (Type::B32 | Type::B64)), _) => choose(ty, [source(0); 2]),
        (Is::ReadFirstLane, _) => choose(Type::B32, [source(0); 2]),
        (Is::WriteLane, _) => to().map(|to| lane().map_or(Shuffle, |lane| WriteLane { to, lane, from: source(0) })),
        (Is::ReadLane, _) => {
            let spilled = lane().zip(register(view, Role::Source(0)));
            to().map(|to| spilled.map_or(Shuffle, |(lane, from)| ReadLane { to, lane, from }))
        }
        (Is::Load(Type::B64), Family::Smem) if has_no_offset() => {
            Some(LoadPointer { to: to()?, from: register(view, Role::Base)? })
        }
        _ => None,
    }
}
