//! What an instruction means: its operation, operands, modifiers and registers.

use std::ffi::c_uint;
use std::ptr::null_mut;

use toolkit::Codec;
use toolkit::analysis::operands::{operand_value, place_name};
use toolkit::exec::Number;
use toolkit::isa::{Action, Half, Place, RegisterRange, Role, TypedOperand, View};

use crate::boundary::{self, Answer, Status, guarded, invalid, null_pointer, padded, store};
use crate::undecoded;

/// These are in the header too. A test holds every instruction within them.
const MOST_OPERANDS: usize = 12;
const MOST_MODIFIERS: usize = 24;

const READ: c_uint = 1;
const WRITTEN: c_uint = 2;
const PARTIAL: c_uint = 4;
const NEG: c_uint = 8;
const ABS: c_uint = 16;
const SEXT: c_uint = 32;
const LOW_HALF: c_uint = 64;
const HIGH_HALF: c_uint = 128;
const HAS_INTEGER: c_uint = 256;
const HAS_REAL: c_uint = 512;

#[derive(Clone, Copy)]
#[repr(C)]
enum Kind {
    Off,
    Registers,
    Scattered,
    Inline,
    Literal,
    Number,
    Special,
    Reserved,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Registers {
    file: [u8; 16],
    first: c_uint,
    count: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Operand {
    role: [u8; 16],
    index: c_uint,
    ty: [u8; 16],
    kind: Kind,
    place: [u8; 128],
    registers: Registers,
    flags: c_uint,
    bits: u64,
    integer: i64,
    real: f64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Modifier {
    name: [u8; 24],
    value: i64,
}

#[repr(C)]
pub struct Meaning {
    mnemonic: [u8; 64],
    operation: [u8; 64],
    halves: c_uint,
    operand_count: c_uint,
    modifier_count: c_uint,
    operands: [Operand; MOST_OPERANDS],
    modifiers: [Modifier; MOST_MODIFIERS],
}

#[repr(C)]
pub struct Access {
    registers: Registers,
    flags: c_uint,
    operand: i32,
}

impl Registers {
    const NONE: Registers = Registers { file: [0; 16], first: 0, count: 0 };

    fn of(range: RegisterRange) -> Registers {
        Registers { file: padded(range.file.name()), first: range.first.into(), count: range.count.into() }
    }
}

fn flags_of(action: Option<Action>, half: Option<Half>) -> c_uint {
    let of_action = action.map_or(0, |action| match action {
        Action::Read => READ,
        Action::Merge => WRITTEN | PARTIAL,
        _ => WRITTEN,
    });
    of_action | half.map_or(0, |half| if half == Half::High { HIGH_HALF } else { LOW_HALF })
}

impl Operand {
    const NONE: Operand = Operand {
        role: [0; 16],
        index: 0,
        ty: [0; 16],
        kind: Kind::Off,
        place: [0; 128],
        registers: Registers::NONE,
        flags: 0,
        bits: 0,
        integer: 0,
        real: 0.0,
    };

    fn of(view: &View, typed: TypedOperand) -> Operand {
        let (has_value, integer, real) = match operand_value(&typed) {
            Some(Number::Integer(whole)) => (HAS_INTEGER, whole as i64, 0.0),
            Some(Number::Float(real)) => (HAS_REAL, 0, real),
            None => (0, 0, 0.0),
        };
        let marks = [(typed.is_read, READ), (typed.neg, NEG), (typed.abs, ABS), (typed.sext, SEXT)];
        let marks: c_uint = marks.iter().filter(|mark| mark.0).map(|mark| mark.1).sum();
        Operand {
            role: padded(typed.role.name()),
            index: if let Role::Source(index) = typed.role { index.into() } else { 0 },
            ty: padded(typed.ty.name()),
            kind: match typed.place {
                Place::Off => Kind::Off,
                Place::Registers(_) => Kind::Registers,
                Place::Scattered => Kind::Scattered,
                Place::Inline(_) => Kind::Inline,
                Place::Literal(_) => Kind::Literal,
                Place::Number(_) => Kind::Number,
                Place::Special(_) => Kind::Special,
                Place::Reserved(_) => Kind::Reserved,
            },
            place: padded(place_name(view, &typed)),
            registers: typed.place.registers().map_or(Registers::NONE, Registers::of),
            flags: marks | has_value | flags_of(typed.write, typed.half),
            bits: typed.place.value().unwrap_or(0),
            integer,
            real,
        }
    }
}

impl Meaning {
    fn of(view: &View, halves: c_uint) -> Meaning {
        let mut meaning = Meaning {
            mnemonic: padded(view.mnemonic()),
            operation: padded(view.operation()),
            halves,
            operand_count: 0,
            modifier_count: 0,
            operands: [Operand::NONE; MOST_OPERANDS],
            modifiers: [Modifier { name: [0; 24], value: 0 }; MOST_MODIFIERS],
        };
        for typed in view.operands() {
            meaning.operands[meaning.operand_count as usize] = Operand::of(view, typed);
            meaning.operand_count += 1;
        }
        for (modifier, value) in view.shown_modifiers() {
            meaning.modifiers[meaning.modifier_count as usize] = Modifier { name: padded(modifier), value };
            meaning.modifier_count += 1;
        }
        meaning
    }
}

/// # Safety
/// `code` must be null, or have `size` readable bytes.
unsafe fn decoded(
    codec: Option<&Codec>,
    code: *const u8,
    size: usize,
) -> Result<(&Codec, toolkit::Instruction), Answer> {
    let codec = codec.ok_or_else(null_pointer)?;
    // SAFETY: the caller's promise.
    Ok((codec, codec.decode(unsafe { boundary::elements(code, size) }?).map_err(undecoded)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_describe(
    codec: Option<&Codec>,
    code: *const u8,
    size: usize,
    half: c_uint,
    meaning: *mut Meaning,
) -> Status {
    // SAFETY: the header asks for `size` readable bytes and for a writable place.
    unsafe {
        guarded(null_mut(), || {
            let (codec, instruction) = decoded(codec.filter(|_| !meaning.is_null()), code, size)?;
            let whole = codec.view(&instruction);
            let view = whole.halves().nth(half as usize).ok_or_else(|| invalid("it has no such half"))?;
            store(meaning, || Meaning::of(&view, whole.halves().count() as c_uint));
            Ok(String::new())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_accesses(
    codec: Option<&Codec>,
    code: *const u8,
    size: usize,
    accesses: *mut Access,
    capacity: usize,
    count: *mut usize,
) -> Status {
    // SAFETY: the header asks for `size` readable bytes, `capacity` writable elements and a writable place.
    unsafe {
        store(count, || 0);
        guarded(null_mut(), || {
            let has_places = !count.is_null() && (capacity == 0 || !accesses.is_null());
            let ((codec, instruction), mut found) = (decoded(codec.filter(|_| has_places), code, size)?, 0);
            codec.accesses(&instruction, &mut |access| {
                if found < capacity {
                    store(accesses.add(found), || Access {
                        registers: Registers::of(access.registers),
                        flags: flags_of(Some(access.action), access.half),
                        operand: access.operand.map_or(-1, i32::from),
                    });
                }
                found += 1;
            });
            store(count, || found);
            if found > capacity { Err(Status::NoRoom.into()) } else { Ok(String::new()) }
        })
    }
}

#[cfg(test)]
mod tests {
    use toolkit::isa::Processor;
    use toolkit::{Codec, Target};

    use super::Meaning;

    #[test]
    fn every_instruction_fits_the_headers_arrays() {
        for codec in Processor::all().map(|processor| Codec::strict(Target::new(processor))) {
            for instruction in codec.samples() {
                for view in codec.view(&instruction).halves() {
                    assert_eq!(Meaning::of(&view, 1).operand_count as usize, view.operands().count());
                    assert!(view.modifiers().count() <= super::MOST_MODIFIERS, "{}", view.mnemonic());
                    assert!(view.modifiers().all(|(modifier, _)| modifier.name().len() < 24));
                }
            }
        }
    }
}
