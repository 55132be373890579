//! The typed view against `accesses`, and its write side.

use crate::lossless::mutated;
use crate::support::*;
use crate::vectors;
use gfxasm_isa::{
    Action, Codec, ErrorKind, Half, Instruction, Modifier, Operation, Place, Processor, RegisterFile, RegisterRange,
    Role, Rule, Target, TypedOperand,
};

/// For every processor: vectors, vectors with some bits flipped, and random words.
fn for_each_sample(each: usize, mut check: impl FnMut(&Codec, &Instruction, &mut fastrand::Rng)) {
    let mut random = fastrand::Rng::with_seed(4);
    let seeds: Vec<_> = vectors::all().flat_map(|(_, lines)| lines).map(|(_, code)| bytes(&code)).collect();
    for codec in Processor::all().map(|processor| Codec::strict(Target::new(processor))) {
        for round in 0..each {
            let seed = &seeds[random.usize(..seeds.len())];
            let code = match round % 3 {
                0 => seed.clone(),
                1 => mutated(&mut random, seed),
                _ => (0..20).map(|_| random.u8(..)).collect(),
            };
            if let Ok(instruction) = codec.decode(&code) {
                check(&codec, &instruction, &mut random);
            }
        }
    }
}

#[test]
fn the_view_reads_and_writes_what_accesses_gives() {
    for_each_sample(3000, |codec, instruction, _| {
        let (mut listed, mut viewed) = (Vec::new(), Vec::new());
        codec.accesses(instruction, &mut |access| {
            // `vccz` and its kin read a register without being one.
            let operand = access.operand.and_then(|position| codec.view(instruction).operand_at(position));
            if let Some(operand) = operand.filter(|it| matches!(it.place, Place::Registers(_) | Place::Scattered)) {
                let is_vector = matches!(access.registers.file, RegisterFile::Vector | RegisterFile::Accumulator);
                // The operation of a store can name the half in place of its operand.
                let stores_high = operand.role == Role::Data
                    && matches!(instruction.operation(), Operation::StoreHigh(_) | Operation::StoreFormattedHigh);
                let is_high = operand.half.map_or(stores_high, |half| half == Half::High);
                assert!(!is_vector || (access.half == Some(Half::High)) == is_high);
                listed.push((operand.position, access.action, access.registers));
            }
        });
        for view in codec.view(instruction).halves() {
            for operand in view.operands() {
                for action in operand.is_read.then_some(Action::Read).into_iter().chain(operand.write) {
                    view.ranges(&operand, &mut |mut range| {
                        // A compare-and-swap returns into the first half of its data.
                        let written =
                            listed.get(viewed.len()).map_or(0, |(.., range): &(_, _, RegisterRange)| range.count);
                        if action == Action::Write && operand.is_read && written == range.count.div_ceil(2) {
                            range.count = written;
                        }
                        viewed.push((operand.position, action, range));
                    });
                }
            }
        }
        assert_eq!(viewed, listed, "{}: {}", codec.target(), text(codec, instruction));
    });
}

#[test]
fn writing_each_part_back_gives_the_same_bits() {
    for_each_sample(300, |codec, instruction, _| {
        let line = format!("{}: {}", codec.target(), text(codec, instruction));
        for view in codec.view(instruction).halves() {
            view.operands().for_each(|it| assert_eq!(view.with_operand(&it), Ok(*instruction), "{line}"));
            for (name, value) in view.modifiers() {
                assert_eq!(view.with_modifier(name, value), Ok(*instruction), "{line}: {name}");
            }
        }
    });
}

#[test]
fn a_change_and_its_reverse_give_the_same_bits() {
    let mut changes = 0;
    for_each_sample(300, |codec, instruction, random| {
        let (view, line) = (codec.view(instruction), format!("{}: {}", codec.target(), text(codec, instruction)));
        let mut check = |changed: Instruction, back: Result<Instruction, gfxasm_isa::ParseError>| {
            assert_eq!(codec.decode(&bytes(&words(&changed))), Ok(changed), "{line}");
            let is_legal = |it| codec.fault(it, &mut Vec::new()).is_none();
            assert!(is_legal(&changed) || !is_legal(instruction), "{line} became {}", text(codec, &changed));
            // Going back is refused where that would break a rule again.
            if !line.contains("illegal(")
                && !line.contains("code(")
                && !line.contains("raw(")
                && !line.contains("encoded(")
            {
                assert_eq!(back, Ok(*instruction), "{line} became {}", text(codec, &changed));
                changes += usize::from(changed != *instruction);
            }
        };
        for operand in view.operands() {
            let mut other = operand;
            other.place = match operand.place {
                Place::Registers(range) => {
                    Place::Registers(RegisterRange::new(range.file, random.u16(..128), range.count))
                }
                Place::Inline(_) => Place::Inline(random.u64(..64)),
                Place::Literal(bits) => Place::Literal(bits ^ 0x100),
                Place::Number(number) => Place::Number(number ^ 2),
                _ => continue,
            };
            if let Ok(changed) = view.with_operand(&other) {
                check(changed, codec.view(&changed).with_operand(&operand));
            }
        }
        for (name, value) in view.modifiers() {
            let changed = view.with_modifier(name, value ^ 1 << random.u8(..3)).ok();
            if let Some(changed) = changed.filter(|changed| codec.view(changed).modifier(name).is_some()) {
                check(changed, codec.view(&changed).with_modifier(name, value));
            }
        }
    });
    assert!(changes > 3000, "{changes}");
}

fn changed(target: &str, line: &str, position: u8, change: impl Fn(&mut TypedOperand)) -> Result<String, ErrorKind> {
    let codec = strict(target);
    let original = instruction(&codec, line);
    let mut operand = codec.view(&original).operand_at(position).unwrap();
    change(&mut operand);
    codec.view(&original).with_operand(&operand).map(|it| text(&codec, &it)).map_err(|error| error.kind())
}

#[test]
fn an_operand_changes_alone() {
    let place = |file, first, count| Place::Registers(RegisterRange::new(file, first, count));
    let (v, s) = (|first| place(RegisterFile::Vector, first, 1), |first| place(RegisterFile::Scalar, first, 1));
    let dual = "v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v3";
    for (target, line, position, place, expected) in [
        ("gfx900", "v_and_b32_e64 v1, v2, v3 raw(clmp=1)", 2, s(7), Ok("v_and_b32_e64 v1, v2, s7 raw(clmp=1)")),
        ("gfx900", "v_mov_b32 v1, v2", 1, Place::Literal(0x1234), Ok("v_mov_b32_e32 v1, 0x1234")),
        ("gfx900", "v_mov_b32 v1, 0x1234", 1, Place::Inline(7), Ok("v_mov_b32_e32 v1, 7")),
        ("gfx900", "v_mov_b32 v1, 7", 1, Place::Inline(65), Err(ErrorKind::DoesNotFit)),
        ("gfx900", "v_add_f32 v1, v2, v3", 2, s(3), Err(ErrorKind::DoesNotFit)),
        ("gfx900", "v_add_f32_e64 v1, s2, v3", 2, s(3), Err(ErrorKind::Rule(Rule::ConstantBus))),
        (
            "gfx900",
            "v_fma_f32 v1, s2, s3, v4 illegal(constant-bus)",
            0,
            v(9),
            Ok("v_fma_f32 v9, s2, s3, v4 illegal(constant-bus)"),
        ),
        (
            "gfx900",
            "s_mov_b64 s[0:1], 0",
            0,
            place(RegisterFile::Scalar, 3, 2),
            Err(ErrorKind::Rule(Rule::RegisterAlignment)),
        ),
        ("gfx900", "s_add_u32 s0, 0x1234, 0x1234", 1, Place::Literal(0x99), Err(ErrorKind::DoesNotFit)),
        ("gfx900", "s_branch 1", 0, Place::Number(0x8000), Err(ErrorKind::DoesNotFit)),
        ("gfx1100", dual, 2, v(9), Ok("v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v9, v3")),
        ("gfx1100", dual, 0, v(9), Err(ErrorKind::DoesNotFit)),
    ] {
        assert_eq!(changed(target, line, position, |it| it.place = place), expected.map(String::from), "{line}");
    }
    let high = |it: &mut TypedOperand| it.half = Some(Half::High);
    assert_eq!(changed("gfx1100", "v_mov_b16 v1.l, v2.l", 1, high).unwrap(), "v_mov_b16_e32 v1.l, v2.h");
    assert_eq!(changed("gfx900", "v_mov_b32 v1, v2", 1, |it| it.neg = true), Err(ErrorKind::DoesNotFit));
}

#[test]
fn a_modifier_changes_alone() {
    let (codec, load) = (strict("gfx900"), "global_load_dword v1, v[2:3], off offset:16 slc");
    for (line, name, value, expected) in [
        (load, Modifier::Offset, -4096, Ok("global_load_dword v1, v[2:3], off offset:-4096 slc")),
        (load, Modifier::Offset, 4096, Err(ErrorKind::DoesNotFit)),
        (load, Modifier::Clamp, 1, Err(ErrorKind::DoesNotFit)),
        ("global_atomic_add v[2:3], v1, off", Modifier::Glc, 1, Err(ErrorKind::DoesNotFit)),
        ("flat_load_dword v1, v[2:3]", Modifier::Offset, 4096, Err(ErrorKind::Rule(Rule::OffsetRange))),
    ] {
        let found = codec.view(&instruction(&codec, line)).with_modifier(name, value);
        assert_eq!(found.map(|it| text(&codec, &it)).map_err(|it| it.kind()), expected.map(String::from), "{name}");
    }
}
