//! An operand that is a register or a constant, with its `neg`, `abs` and `sext`.

use super::constant::{self, Number};
use super::register::{self, EXEC, FIRST_VECTOR, LDS_DIRECT, Register, Spelt, VCC};
use super::{Kind, Slot, Width, flag, width};
use crate::encoding::Words;
use crate::legality::Rule;
use crate::syntax::{Parser, Printer, Step, Written};
use crate::tables::{Known, traits};
use crate::{Codec, Feature, Instruction, Operand, OperandValue, RegisterFile, RegisterRange, Role, Wave};
use alloc::format;

pub(crate) const LITERAL: u16 = 255;
pub(crate) const LITERAL64: u16 = 254;

/// Stands for the count of an operand that was given as a code.
pub(super) const ANY_COUNT: u8 = u8::MAX;

/// The bounds of the shared and private address ranges, which have 64 bits.
pub(crate) const APERTURES: core::ops::RangeInclusive<u16> = 235..=238;
pub(crate) const SCRATCH_BASE: core::ops::RangeInclusive<u16> = 230..=231;

pub(crate) const NEG: usize = 0;
pub(crate) const ABS: usize = 1;
pub(crate) const SEXT: usize = 2;
pub(crate) const HALF: usize = 3;
pub(crate) const ACC: usize = 4;
const SCALAR: usize = 5;

#[inline]
pub(crate) fn is_literal(codec: &Codec, code: u16) -> bool {
    code == LITERAL || code == LITERAL64 && codec.has(Feature::Gfx1250)
}

/// The operand as a nine-bit source field would hold it.
#[inline(always)]
pub(crate) fn code(instruction: &Instruction, slot: &Slot) -> u16 {
    let words = &instruction.words;
    let stored = (words.get(slot.field) << slot.shift) as u16;
    if slot.has(flag::Y_RESULT) {
        return FIRST_VECTOR + (stored << 1 | !words.get(instruction.format().field(Known::Vdstx)) as u16 & 1);
    }
    if slot.has(flag::VCC_UNLESS) && words.get(slot.high) == 0 {
        return VCC;
    }
    let is_vector = slot.has(flag::VECTOR_FIELD) && words.get(slot.bit(SCALAR)) == 0;
    stored + FIRST_VECTOR * u16::from(is_vector)
}

/// As [`code`], where the field alone says all that there is to say of the operand.
#[inline(always)]
pub(crate) fn simple_code(words: &Words, slot: &Slot) -> Option<u16> {
    if !slot.has(flag::SIMPLE) | (words.0[1] & slot.signs[1] | words.0[0] & slot.signs[0] != 0) {
        return None;
    }
    Some((words.get(slot.field) << slot.shift) as u16 + if slot.has(flag::VECTOR_FIELD) { FIRST_VECTOR } else { 0 })
}

#[inline]
pub(crate) fn read(codec: &Codec, instruction: &Instruction, slot: &Slot) -> Register {
    let mut register = Register::new(code(instruction, slot), width::count(codec, instruction, slot));
    if register.is_vector() {
        let words = &instruction.words;
        register.accumulator = slot.has(flag::AGPR) && (!slot.has(flag::VGPR) || words.get(slot.bit(ACC)) != 0);
        if slot.has(flag::PACKED_HALF) && codec.dialect.has_halves() {
            (register.half, register.code) = (Some(register.code & 0x80 != 0), register.code & !0x80);
        } else if slot.bit(HALF).exists() && codec.dialect.has_halves() {
            register.half = Some(words.get(slot.bit(HALF)) != 0);
        }
    }
    register
}

pub(crate) fn print(printer: &mut Printer, slot: &Slot) {
    let register = read(printer.codec, printer.instruction, slot);
    let is_set = |index| printer.instruction.words.get(slot.bit(index)) != 0;
    if slot.bits[..=SEXT] == [Slot::NO_BIT; 3] || !(is_set(NEG) | is_set(ABS) | is_set(SEXT)) {
        return print_value(printer, slot, register);
    }
    // A minus before a constant would be read as part of it.
    let is_constant = constant::is_inline(register.code) || is_literal(printer.codec, register.code);
    let (open, close) = match (is_set(NEG), is_set(ABS)) {
        (true, true) => ("-|", "|"),
        (false, true) => ("|", "|"),
        (true, false) if is_constant => ("neg(", ")"),
        (true, false) => ("-", ""),
        (false, false) => ("sext(", ")"),
    };
    printer.word(open);
    print_value(printer, slot, register);
    printer.word(close);
}

#[inline]
fn print_value(printer: &mut Printer, slot: &Slot, register: Register) {
    if register.count == 0 {
        printer.word("off");
    } else if register.is_vector() {
        register::print(printer, register);
        if printer.complains && printer.codec.llvm_faults_vector(slot, register) {
            printer.word(&printer.codec.llvm_complaint(slot, register.count));
        }
        if printer.codec.vgpr_msb != 0 {
            print_high_number(printer, slot, register);
        }
    } else {
        print_scalar(printer, slot, register);
    }
}

fn print_scalar(printer: &mut Printer, slot: &Slot, mut register: Register) {
    let codec = printer.codec;
    if register.code >= 128 && (constant::is_inline(register.code) || is_literal(codec, register.code)) {
        if printer.complains && !slot.has(flag::INLINE) {
            return printer.word("/*invalid immediate*/");
        }
        return constant::print_source(printer, slot, register.code);
    }
    if let Some(Written::Number(code)) = printer.echoed(slot) {
        register.code = code as u16;
    }
    let shown = if codec.is_strict() { register } else { register.rounded_down(codec) };
    printer.marked |= shown != register && printer.complains;
    register::print(printer, shown);
    if printer.complains
        && !slot.has(flag::SGPR)
        && !(slot.has(flag::INLINE | flag::DIRECT) && register.code > 128 || register.code == codec.null())
    {
        printer.word(&codec.llvm_complaint(slot, register.count));
    }
}

/// gfx1250 has 1024 VGPRs. A mode gives the two high bits for the result and for each of three sources.
#[inline]
pub(crate) fn high_bits(codec: &Codec, slot: &Slot) -> u16 {
    u16::from(codec.vgpr_msb) >> (2 * slot.high_pair) & 3
}

fn print_high_number(printer: &mut Printer, slot: &Slot, register: Register) {
    let high = high_bits(printer.codec, slot);
    if high != 0 && printer.wants_comment() {
        printer.word(" /*");
        register::print(printer, Register { code: register.code + 256 * high, ..register });
        printer.word("*/");
    }
}

/// The wrappers around a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Signs {
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
}

#[inline(always)]
pub(crate) fn parse(parser: &mut Parser, slot: &Slot) -> Step {
    let start = parser.at;
    match register::parse(parser)? {
        Some(spelt) => place(parser, slot, spelt, start),
        None => parse_wrapped(parser, slot),
    }
}

#[inline(never)]
fn parse_wrapped(parser: &mut Parser, slot: &Slot) -> Step {
    let start = parser.at;
    if slot.width == Width::BufferAddress && parser.eat_word("off") {
        return place_count(parser, slot, 0, start);
    }
    if slot.has(flag::EARLY_FORMAT) && super::parse_early_format(parser)? {
        return parse(parser, slot);
    }
    let (mut signs, mut parentheses) = (Signs::default(), 0);
    let mut wrapper = |parser: &mut Parser, name: &str| {
        let found = parser.peek() == name.as_bytes()[0] && parser.eat_before(name, b'(');
        parentheses += usize::from(found);
        found
    };
    signs.sext = wrapper(parser, "sext");
    signs.neg = eat_minus(parser, slot)? || wrapper(parser, "neg");
    signs.abs = wrapper(parser, "abs");
    if slot.has(flag::FOLDS) | slot.bit(NEG).exists() && matches!(parser.word(), b"neg" | b"abs") {
        return parser.fail(parser.at, |_| "expected neg(abs(...)), each once and in this order".into());
    }
    let bars = !signs.abs && parser.eat(b'|');
    signs.abs |= bars;
    let inner = parser.at;
    let spelt = if inner == start { None } else { register::parse(parser)? };
    let folded = place_signs(parser, slot, signs, spelt.is_none(), start)?;
    match spelt {
        Some(spelt) => place(parser, slot, spelt, inner)?,
        None if parser.codec.is_strict() && parser.eat_before("code", b'(') => parse_code(parser, slot)?,
        None => {
            let number = Number::parse(parser, bars)?;
            let code = constant::place(parser, slot, number, folded, inner)?;
            if matches!(number, Number { value: constant::Given::Symbol(_), .. }) && inner != start {
                return parser.fail(inner, |_| "expected a value that is known at this line".into());
            }
            store_constant(parser, slot, code, inner)?;
        }
    }
    if bars {
        parser.expect(b'|')?;
    }
    (0..parentheses).try_for_each(|_| parser.expect(b')'))
}

pub(super) fn encode<'a>(parser: &mut Parser<'a>, slot: &Slot, operand: &'a Operand) -> Step {
    let (start, &Operand { neg, abs, sext, ref value }) = (parser.at, operand);
    let number = Number::of_value(slot, value);
    let folded = place_signs(parser, slot, Signs { neg, abs, sext }, number.is_some(), start)?;
    if let Some(number) = number {
        let code = constant::place(parser, slot, number, folded, start)?;
        return store_constant(parser, slot, code, start);
    }
    match (value, register::of_value(parser, value)?) {
        (_, Some(spelt)) => place(parser, slot, spelt, start),
        (OperandValue::Name(name), _) => parser.reading(name, |parser| parse(parser, slot)),
        _ => super::refuse(parser, slot),
    }
}

/// Gives those that have no bits, and change a constant instead.
#[inline]
fn place_signs(parser: &mut Parser, slot: &Slot, signs: Signs, is_constant: bool, start: usize) -> Step<Signs> {
    let folds = is_constant && slot.has(flag::FOLDS) && !slot.bit(NEG).exists();
    for (given, index, name) in [(signs.neg, NEG, "neg"), (signs.abs, ABS, "abs"), (signs.sext, SEXT, "sext")] {
        if given && !slot.bit(index).exists() && !(folds && index != SEXT) {
            return parser.fail(start, |_| format!("this operand does not take {name} in this encoding"));
        }
        if given {
            parser.instruction.words.fill(slot.bit(index));
        }
    }
    Ok(if folds { signs } else { Signs::default() })
}

/// A minus that negates the operand, as opposed to one that starts a number or an expression.
fn eat_minus(parser: &mut Parser, slot: &Slot) -> Step<bool> {
    let start = parser.at;
    if !parser.eat(b'-') {
        return Ok(false);
    }
    if parser.peek() == b'-' && (slot.bit(NEG).exists() || slot.has(flag::FOLDS)) {
        return parser.fail(start, |_| "two minus signs are ambiguous; write neg(-...)".into());
    }
    let word = parser.word();
    let is_range = matches!(word, b"v" | b"s" | b"a" | b"acc" | b"ttmp" | b"") && parser.ahead(word.len()) == b'[';
    let starts_operand = !parser.peek().is_ascii_digit()
        && (parser.peek() == b'|' || matches!(word, b"abs" | b"code") || is_range || register::is_name(word));
    if !starts_operand {
        parser.at = start;
    }
    Ok(starts_operand)
}

/// `code(N)`: a source code that has no other spelling.
fn parse_code(parser: &mut Parser, slot: &Slot) -> Step {
    let code = parser.integer_up_to("a source code", slot.field.most().min(255) << slot.shift)?;
    store(parser, slot, code as u16);
    parser.attempt.counts[parser.attempt.operand] = ANY_COUNT;
    parser.expect(b')')
}

fn store_constant(parser: &mut Parser, slot: &Slot, code: u16, start: usize) -> Step {
    let fits = slot.field.width() > 8
        || slot.field.width() == 8 && (!slot.has(flag::VECTOR_FIELD) || slot.bit(SCALAR).exists());
    let wanted = if constant::is_inline(code) { flag::INLINE } else { flag::LITERAL };
    if !fits || !slot.has(wanted) || slot.has(flag::ONLY_VGPR) {
        refuse(parser, slot, fits, start)?;
    } else if slot.has(flag::LATER_SCALAR) {
        refuse_before_gfx1150(parser, start)?;
    }
    store(parser, slot, code);
    Ok(())
}

/// An operand of the wrong class, which a marker can waive if the field can hold it.
#[cold]
fn refuse(parser: &mut Parser, slot: &Slot, fits: bool, start: usize) -> Step {
    let message = |_: &Parser| format!("invalid operand for instruction: expected {}", slot.description());
    if fits { parser.violate(Rule::OperandClass, start, message) } else { parser.fail(start, message) }
}

fn refuse_before_gfx1150(parser: &mut Parser, start: usize) -> Step {
    parser.violate(Rule::NeedsGfx1150, start, |_| "with DPP, the second source must be a VGPR before gfx1150".into())
}

#[inline]
fn store(parser: &mut Parser, slot: &Slot, code: u16) {
    let words = &mut parser.instruction.words;
    if slot.has(flag::VCC_UNLESS) {
        if code == VCC {
            return;
        }
        words.fill(slot.high);
    }
    if code < FIRST_VECTOR {
        words.fill(slot.bit(SCALAR));
    }
    words.set(slot.field, u32::from(code >> slot.shift));
}

/// The reverse of [`code`], over whatever the bits held.
pub(crate) fn overwrite(words: &mut Words, slot: &Slot, code: u16) {
    if slot.has(flag::VCC_UNLESS) {
        words.set(slot.high, (code != VCC).into());
    }
    words.set(slot.bit(SCALAR), (code < FIRST_VECTOR).into());
    let is_implied = slot.has(flag::VCC_UNLESS) && code == VCC;
    words.set(
        slot.field,
        if is_implied { 0 } else { u32::from(code >> slot.shift) >> u8::from(slot.has(flag::Y_RESULT)) },
    );
}

#[inline]
fn place_count(parser: &mut Parser, slot: &Slot, count: u8, start: usize) -> Step {
    if slot.width != Width::Fixed {
        parser.attempt.counts[parser.attempt.operand] = count;
        parser.attempt.has_open_counts = true;
        return Ok(());
    }
    let wanted = slot.registers[parser.codec.target().wave() as usize];
    if count == wanted {
        return Ok(());
    }
    parser.fail(start, |parser| {
        let lanes = parser.codec.target().wave().lanes();
        let mode = if slot.registers[0] == slot.registers[1] { "".into() } else { format!(" in wave{lanes}") };
        format!("invalid operand for instruction: expected {}{mode}, not {count}", width::registers(wanted))
    })
}

#[inline]
fn place(parser: &mut Parser, slot: &Slot, spelt: Spelt, start: usize) -> Step {
    if spelt.register.is_vector() {
        place_vector(parser, slot, spelt.register, start)
    } else {
        place_scalar(parser, slot, spelt, start)
    }
}

#[inline]
fn place_vector(parser: &mut Parser, slot: &Slot, register: Register, start: usize) -> Step {
    let class = if register.accumulator { flag::AGPR } else { flag::VGPR };
    if !slot.has(class) {
        refuse(parser, slot, slot.field.width() == 9 && !register.accumulator && !slot.has(flag::AGPR), start)?;
    }
    place_count(parser, slot, register.count, start)?;
    if slot.bit(ACC).exists() && !parser.share(slot.bit(ACC), register.accumulator.into()) {
        return parser.fail(start, |_| "the data and the result must both be VGPRs, or both AGPRs".into());
    }
    if register.count > 1 || slot.has(flag::EVEN) {
        check_vector_range(parser, register, !slot.has(flag::UNALIGNED), start)?;
    }
    let mut code = register.code;
    if register.half.is_some() || slot.has(flag::PACKED_HALF | flag::Y_RESULT) || slot.bit(HALF).exists() {
        code = place_half(parser, slot, register, start)?;
    }
    parser.instruction.words.set(slot.field, code.into());
    Ok(())
}

#[inline]
pub(super) fn check_vector_range(parser: &mut Parser, register: Register, aligned: bool, start: usize) -> Step {
    // On gfx125x a range may run on into the high registers, and LLVM lets it.
    if !register.exists(parser.codec) && !parser.codec.has(Feature::Gfx1250) {
        parser.violate(Rule::RegisterRange, start, |_| "the range runs past register 255".into())?;
    }
    if aligned && parser.codec.aligns_vectors() && register.code % 2 == 1 {
        parser.violate(Rule::RegisterAlignment, start, |parser| {
            let what = ["this operand", "a pair", "a range"][usize::from(register.count.clamp(1, 3) - 1)];
            format!("on {}, {what} must start at an even register", parser.processor())
        })?;
    }
    Ok(())
}

/// Gives what the field must hold.
fn place_half(parser: &mut Parser, slot: &Slot, register: Register, start: usize) -> Step<u16> {
    if slot.has(flag::PACKED_HALF) || slot.bit(HALF).exists() {
        if let Some(fault) = parser.llvm_refuses_half(register.half.is_some()) {
            return parser.fail(start, |_| fault.into());
        }
        if let Some(high) = register.half {
            parser.share(slot.bit(HALF), high.into());
        }
    } else if register.half.is_some() {
        return parser.fail(start, |_| "this operand takes a whole register".into());
    }
    if slot.has(flag::Y_RESULT) {
        let first = parser.instruction.words.get(parser.instruction.format().field(Known::Vdstx));
        if first % 2 == u32::from(register.code % 2) {
            return parser.fail(start, |_| "one result must be an even register, and the other odd".into());
        }
        return Ok(register.code >> 1);
    }
    if slot.has(flag::PACKED_HALF) && register.code & 0x80 != 0 {
        return parser
            .fail(start, |_| "a 16-bit operand of this encoding must be in v0 to v127; _e64 has no limit".into());
    }
    Ok(register.code | u16::from(slot.has(flag::PACKED_HALF) && register.half == Some(true)) << 7)
}

fn place_scalar(parser: &mut Parser, slot: &Slot, spelt: Spelt, start: usize) -> Step {
    let (codec, mut register) = (parser.codec, spelt.register);
    if slot.has(flag::VECTOR_FIELD | flag::Y_RESULT) && !slot.bit(SCALAR).exists() {
        return refuse(parser, slot, false, start);
    }
    let wanted = slot.registers[codec.target().wave() as usize];
    // Registers that only give a value go wherever an inline constant does.
    let is_value = spelt.any_count && slot.has(flag::INLINE | flag::MASK) && !slot.has(flag::NO_VALUE);
    if is_value || register.code == codec.null() {
        register.count = wanted;
    } else if SCRATCH_BASE.contains(&register.code) {
        register.count = wanted.min(2);
    } else if APERTURES.contains(&register.code) {
        register.count = 2;
    }
    let is_numbered = register.is_numbered_scalar(codec);
    let accepted = match is_numbered {
        true => slot.has(flag::SGPR) && !slot.has(flag::ONLY_M0),
        false => is_value || takes_special(codec, slot, register),
    };
    if !is_numbered {
        check_other_meaning(parser, slot, register, start)?;
    }
    if !accepted || slot.has(flag::ONLY_VGPR) || !is_numbered && parser.llvm_refuses_special(slot, register) {
        refuse(parser, slot, true, start)?;
    } else if slot.has(flag::LATER_SCALAR) {
        refuse_before_gfx1150(parser, start)?;
    }
    if spelt.any_count && register.count != wanted {
        refuse(parser, slot, true, start)?;
        register.count = wanted;
    }
    place_count(parser, slot, register.count, start)?;
    if !spelt.exists {
        parser.violate(Rule::RegisterRange, start, |parser| format!("{} has no such register", parser.processor()))?;
    }
    if is_numbered && register.code % register.alignment() != 0 {
        let message = |_: &Parser| format!("these registers must start at a multiple of {}", register.alignment());
        parser.violate(Rule::RegisterAlignment, start, message)?;
    }
    if u32::from(register.code >> slot.shift) > slot.field.most() || register.code % (1 << slot.shift) != 0 {
        parser.truncate(start, |_| "this field cannot hold that register, and would name another".into())?;
        parser.echo(slot, Written::Number(register.code.into()));
    }
    store(parser, slot, register.code);
    Ok(())
}

/// Refuses a register whose code means something else in this field.
fn check_other_meaning(parser: &mut Parser, slot: &Slot, register: Register, start: usize) -> Step {
    let (codec, layout) = (parser.codec, parser.instruction.layout());
    if is_literal(codec, register.code) && (codec.is_strict() || !layout.has(traits::DUAL_X)) {
        return parser.fail(start, |parser| format!("{} has no lds_direct", parser.processor()));
    }
    let has_offset = || layout.operands().iter().any(|it| it.kind == Kind::Source && it.plays(Role::Address));
    if register.code == codec.null() && register.count == 2 && slot.plays(Role::Base) && has_offset() {
        let message = "null here is encoded as off, which takes a whole 64-bit address from a pair of VGPRs";
        parser.truncate(start, |_| message.into())?;
    }
    Ok(())
}

fn takes_special(codec: &Codec, slot: &Slot, register: Register) -> bool {
    let excluded = match register.code {
        LDS_DIRECT => return slot.has(flag::VGPR) && slot.has(flag::SGPR) || slot.has(flag::DIRECT),
        code if code == codec.m0() => flag::NO_M0,
        code if code == codec.null() => flag::NO_NULL | flag::ONLY_M0,
        EXEC => flag::NO_EXEC | flag::ONLY_M0,
        code if code == EXEC + 1 => flag::NO_EXEC | flag::NO_EXEC_HI | flag::ONLY_M0,
        _ => flag::ONLY_M0,
    };
    slot.has(flag::SGPR) && !slot.has(excluded)
}

pub(crate) fn print_vcc(printer: &mut Printer, _: &Slot) {
    printer.word(vcc_name(printer.codec));
}

/// Whether the commas show that a `vcc` at the cursor is the first source, and the implied one was left out.
fn is_one_operand_short(parser: &Parser) -> bool {
    let slots = &parser.instruction.layout().operands()[parser.attempt.operand..];
    let rest = &parser.text[parser.at..];
    let mut depth = 0;
    let separates = |&&byte: &&u8| {
        depth += i32::from(matches!(byte, b'[' | b'(')) - i32::from(matches!(byte, b']' | b')'));
        byte == b',' && depth == 0
    };
    slots.len() > 2 && rest.iter().filter(separates).count() == 1
}

pub(crate) fn parse_vcc(parser: &mut Parser, slot: &Slot) -> Step {
    let (start, wave) = (parser.at, parser.codec.target().wave());
    if slot.has(flag::OPTIONAL) && is_one_operand_short(parser) {
        return Ok(());
    }
    if parser.eat_word(vcc_name(parser.codec)) {
        return Ok(());
    }
    if parser.peek() == b'['
        && register::parse(parser)?.is_some_and(|it| it.register == Register::new(VCC, 1 + wave as u8))
    {
        return Ok(());
    }
    parser.at = start;
    if slot.has(flag::OPTIONAL) && !matches!(parser.word(), b"vcc" | b"vcc_lo") {
        return Ok(());
    }
    refuse_as_vcc(parser)
}

/// Whether it is `vcc` or `vcc_lo`.
pub(crate) fn is_vcc(operand: &Operand) -> bool {
    match &operand.value {
        OperandValue::Registers(range) => (range.file, range.first) == (RegisterFile::Vcc, 0),
        OperandValue::Name(name) => name == "vcc" || name == "vcc_lo",
        _ => false,
    }
}

pub(super) fn encode_vcc(parser: &mut Parser, value: &OperandValue) -> Step {
    let vcc = RegisterRange::new(RegisterFile::Vcc, 0, parser.codec.mask_registers());
    if *value == OperandValue::Registers(vcc) { Ok(()) } else { refuse_as_vcc(parser) }
}

fn refuse_as_vcc(parser: &mut Parser) -> Step {
    parser.fail(parser.at, |parser| {
        let (name, lanes) = (vcc_name(parser.codec), parser.codec.target().wave().lanes());
        format!("invalid operand for instruction: expected {name} in this encoding in wave{lanes}")
    })
}

#[inline]
fn vcc_name(codec: &Codec) -> &'static str {
    if codec.target().wave() == Wave::W32 { "vcc_lo" } else { "vcc" }
}
