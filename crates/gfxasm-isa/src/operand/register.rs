//! Registers and their names, whichever field holds them.

use crate::syntax::{Parser, Printer, Step};
use crate::tables::{Name, NameSet};
use crate::{Codec, Feature, Half, OperandValue, RegisterFile, RegisterRange, Wave};
use alloc::format;

pub(crate) const VCC: u16 = 106;
pub(crate) const EXEC: u16 = 126;
const VCC_IS_ZERO: u16 = 251;
const EXEC_IS_ZERO: u16 = 252;
const SCC: u16 = 253;
pub(crate) const LDS_DIRECT: u16 = 254;
pub(crate) const FIRST_VECTOR: u16 = 256;
const TRAP_END: u16 = 124;
const SCALAR_END: u16 = 106;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register {
    /// As in a source field: scalar below 256, and vector from there.
    pub code: u16,
    pub count: u8,
    pub accumulator: bool,
    /// Whether it is the high half, for a 16-bit register.
    pub half: Option<bool>,
}

impl Codec {
    /// How many numbered scalar registers there are.
    #[inline]
    fn scalar_registers(&self) -> u16 {
        102 + 2 * u16::from(!self.has(Feature::Gfx8)) + 4 * u16::from(self.has(Feature::Gfx10))
    }

    #[inline]
    pub(crate) fn first_trap_register(&self) -> u16 {
        if self.has(Feature::Gfx9) { 108 } else { 112 }
    }

    #[inline]
    pub(crate) fn null(&self) -> u16 {
        125 - u16::from(self.has(Feature::Gfx11))
    }

    /// Whether a range of vector registers must start at an even one.
    #[inline]
    pub(crate) fn aligns_vectors(&self) -> bool {
        self.has(Feature::Gfx90a) | self.has(Feature::Gfx1250)
    }

    /// The scalar registers of a mask with a bit for each lane.
    #[inline]
    pub(crate) fn mask_registers(&self) -> u16 {
        1 + u16::from(self.target().wave() == Wave::W64)
    }

    pub(crate) fn m0(&self) -> u16 {
        124 + u16::from(self.has(Feature::Gfx11))
    }

    /// The registers, if they are all of one kind.
    #[inline]
    pub(crate) fn single_range(&self, register: Register) -> Option<RegisterRange> {
        if register.is_vector() || register.is_low_scalar() {
            return register.general(self);
        }
        let mut whole = None;
        register.scalar_ranges(self, |range| whole = whole.or(Some(range)));
        whole.filter(|range| register.code < 128 && range.count == u16::from(register.count))
    }
}

impl Register {
    #[inline]
    pub fn new(code: u16, count: u8) -> Register {
        Register { code, count, accumulator: false, half: None }
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self.code >= FIRST_VECTOR
    }

    #[inline]
    pub fn end(self) -> u16 {
        self.code + u16::from(self.count)
    }

    /// Whether it lies within the numbered scalar registers that every processor has.
    #[inline]
    pub fn is_low_scalar(self) -> bool {
        self.end() <= 102
    }

    #[inline]
    fn is_trap(self, codec: &Codec) -> bool {
        (codec.first_trap_register()..TRAP_END).contains(&self.code)
    }

    #[inline]
    pub fn is_numbered_scalar(self, codec: &Codec) -> bool {
        self.code < codec.scalar_registers() || self.is_trap(codec)
    }

    /// What the number of a scalar range must be a multiple of.
    #[inline]
    pub fn alignment(self) -> u16 {
        if self.count > 2 { 4 } else { self.count.max(1).into() }
    }

    /// The range that LLVM reads in place of a misaligned one.
    #[inline]
    pub fn rounded_down(self, codec: &Codec) -> Register {
        let dropped = if self.is_numbered_scalar(codec) { self.alignment() - 1 } else { 0 };
        Register { code: self.code & !dropped, ..self }
    }

    /// Whether all of a numbered range exists.
    #[inline]
    pub fn exists(self, codec: &Codec) -> bool {
        match self.code {
            FIRST_VECTOR.. => self.end() <= 2 * FIRST_VECTOR,
            _ if self.is_trap(codec) => self.end() <= TRAP_END,
            _ => self.end() <= codec.scalar_registers(),
        }
    }

    /// The name of a register that has no number.
    pub fn special(self, codec: &Codec) -> Option<&'static Name> {
        let find = |set: NameSet| set.name_of(codec.class, self.code.into());
        match self.count {
            1 => find(NameSet::Register).or_else(|| find(NameSet::RegisterValue)),
            2 => find(NameSet::RegisterPair).or_else(|| find(NameSet::RegisterValue)),
            _ if self.code == codec.null() => find(NameSet::Register),
            _ => None,
        }
    }

    /// Whether LLVM's disassembler can name a scalar range.
    #[inline]
    pub fn has_name(self, codec: &Codec) -> bool {
        match self.is_numbered_scalar(codec) {
            true if self.is_trap(codec) => self.end() <= TRAP_END,
            true => self.end() <= SCALAR_END || self.runs_into_vcc() && !codec.dialect.is_llvm22(),
            false => self.special(codec).is_some(),
        }
    }

    /// `[s104,s105,vcc_lo,vcc_hi]` and its longer kin, which gfx10 and later may use.
    pub fn runs_into_vcc(self) -> bool {
        self.code < SCALAR_END && self.end() == VCC + 2
    }

    #[inline]
    pub fn general(self, codec: &Codec) -> Option<RegisterRange> {
        let (file, first) = match self.code {
            FIRST_VECTOR.. if self.accumulator => (RegisterFile::Accumulator, self.code - FIRST_VECTOR),
            FIRST_VECTOR.. => (RegisterFile::Vector, self.code - FIRST_VECTOR),
            code if code < codec.scalar_registers() => (RegisterFile::Scalar, code),
            _ => return None,
        };
        (self.count > 0).then_some(RegisterRange { file, first, count: self.count.into() })
    }

    /// Visits the registers that a scalar code stands for. A range can run from one file into the next.
    pub fn scalar_ranges(self, codec: &Codec, mut visit: impl FnMut(RegisterRange)) {
        use RegisterFile::*;
        let (numbered, trap) = (codec.scalar_registers(), codec.first_trap_register());
        let lanes = codec.mask_registers();
        let mut code = self.code;
        while code < self.end() {
            let (file, start, size) = match code {
                _ if code < numbered => (Scalar, 0, numbered),
                _ if code < numbered + 2 && code < VCC => (FlatScratch, numbered, 2),
                ..VCC => (XnackMask, VCC - 2, 2),
                _ if code < VCC + 2 => (Vcc, VCC, 2),
                _ if (trap..TRAP_END).contains(&code) => (Trap, trap, TRAP_END - trap),
                108..110 => (TrapBase, 108, 2),
                110..112 => (TrapMemory, 110, 2),
                _ if code == codec.m0() => (M0, code, 1),
                EXEC..128 => (Exec, EXEC, 2),
                _ if code != self.code => return,
                VCC_IS_ZERO => return visit(RegisterRange::new(Vcc, 0, lanes)),
                EXEC_IS_ZERO => return visit(RegisterRange::new(Exec, 0, lanes)),
                SCC => return visit(RegisterRange::new(Scc, 0, 1)),
                LDS_DIRECT if !codec.has(Feature::Gfx11) => return visit(RegisterRange::new(M0, 0, 1)),
                _ => return,
            };
            let end = self.end().min(start + size);
            visit(RegisterRange::new(file, code - start, end - code));
            code = end;
        }
    }
}

#[inline]
pub(crate) fn print(printer: &mut Printer, register: Register) {
    if register.is_vector() {
        let letter = if register.accumulator { b'a' } else { b'v' };
        printer.register_range(letter, register.code - FIRST_VECTOR, register.count);
        if let Some(high) = register.half {
            printer.word(if high { ".h" } else { ".l" });
        }
    } else if register.is_low_scalar() {
        printer.register_range(b's', register.code, register.count);
    } else {
        print_high_scalar(printer, register);
    }
}

fn print_high_scalar(printer: &mut Printer, register: Register) {
    let codec = printer.codec;
    if !register.is_numbered_scalar(codec) {
        match register.special(codec).or_else(|| NameSet::RegisterValue.name_of(codec.class, register.code.into())) {
            Some(name) => printer.name(name.text),
            None => printer.code(register.code.into()),
        }
    } else if register.is_trap(codec) {
        printer.word("ttm");
        printer.register_range(b'p', register.code - codec.first_trap_register(), register.count);
    } else if register.runs_into_vcc() && codec.has(Feature::Gfx10) {
        for code in register.code..register.end() {
            printer.byte(if code == register.code { b'[' } else { b',' });
            print(printer, Register::new(code, 1));
        }
        printer.byte(b']');
    } else {
        printer.register_range(b's', register.code, register.count);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum File {
    Scalar,
    Trap,
    Vector,
    Accumulator,
}

/// The file that a word starts with, and the length of that prefix.
#[inline]
fn prefix(text: &[u8]) -> Option<(File, usize)> {
    match text {
        [b'v', ..] => Some((File::Vector, 1)),
        [b's', ..] => Some((File::Scalar, 1)),
        [b'a', b'c', b'c', ..] => Some((File::Accumulator, 3)),
        [b'a', ..] => Some((File::Accumulator, 1)),
        [b't', b't', b'm', b'p', ..] => Some((File::Trap, 4)),
        _ => None,
    }
}

const SPECIAL_SETS: [(NameSet, u8); 3] =
    [(NameSet::RegisterPair, 2), (NameSet::Register, 1), (NameSet::RegisterValue, 0)];

pub(crate) fn is_name(word: &[u8]) -> bool {
    let numbered = prefix(word).is_some_and(|(_, length)| {
        let digits =
            word[length..].strip_suffix(b".l").or(word[length..].strip_suffix(b".h")).unwrap_or(&word[length..]);
        !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
    });
    numbered || SPECIAL_SETS.iter().any(|(set, _)| set.knows(word))
}

/// A register as the text gives it.
#[derive(Clone, Copy)]
pub(crate) struct Spelt {
    pub register: Register,
    /// `null` and the apertures are as wide as their operand.
    pub any_count: bool,
    /// Whether the processor has it.
    pub exists: bool,
}

/// The register at the cursor, if there is one.
#[inline(always)]
pub(crate) fn parse(parser: &mut Parser) -> Step<Option<Spelt>> {
    let Some((file, length)) = prefix(&parser.text[parser.at..]) else { return parse_unnumbered(parser) };
    let (start, mut end, mut number) = (parser.at, length, 0u32);
    while let digit @ b'0'..=b'9' = parser.ahead(end) {
        number = (number * 10 + u32::from(digit - b'0')).min(1 << 20);
        end += 1;
    }
    if end > length && parser.ends_word(end) {
        parser.advance(end);
        return numbered(parser, start, file, number, 1).map(Some);
    }
    if end > length {
        return parse_half(parser, file, number, end);
    }
    if let Some((first, last, end)) = plain_range(&parser.text[start + length..]) {
        parser.advance(length + end);
        if parser.peek() != b'.' {
            return numbered(parser, start, file, first, (last - first + 1) as u8).map(Some);
        }
        parser.at = start;
    }
    parse_range(parser, file, length)
}

/// A valid range as compilers write it, such as `[4:7]`, and its length in bytes.
#[inline(always)]
fn plain_range(text: &[u8]) -> Option<(u32, u32, usize)> {
    let number = |at: usize, after: u8| {
        let digit = |byte: u8| u32::from(byte - b'0');
        match *text.get(at..)? {
            [a @ b'0'..=b'9', end, ..] if end == after => Some((digit(a), at + 2)),
            [a @ b'1'..=b'9', b @ b'0'..=b'9', end, ..] if end == after => Some((10 * digit(a) + digit(b), at + 3)),
            [a @ b'1'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', end, ..] if end == after => {
                Some((100 * digit(a) + 10 * digit(b) + digit(c), at + 4))
            }
            _ => None,
        }
    };
    let (first, at) = text.starts_with(b"[").then(|| number(1, b':'))??;
    let (last, end) = number(at, b']')?;
    (last.wrapping_sub(first) < 32).then_some((first, last, end))
}

/// A range with any expressions, after a prefix of `length` bytes.
#[inline(never)]
fn parse_range(parser: &mut Parser, file: File, length: usize) -> Step<Option<Spelt>> {
    let start = parser.at;
    parser.advance(length);
    if !parser.eat(b'[') {
        parser.at = start;
        return parse_unnumbered(parser);
    }
    let first = parser.integer_up_to("a register's number", 1023)?;
    let last = if parser.eat(b':') { parser.integer_up_to("a register's number", 1023)? } else { first };
    parser.expect(b']')?;
    if last < first || last - first >= 32 {
        return parser.fail(start, |_| "a range runs upwards, and has at most 32 registers".into());
    }
    let mut spelt = numbered(parser, start, file, first, (last - first + 1) as u8)?;
    if parser.peek() == b'.' && first == last && file == File::Vector {
        spelt.register.half = [".l", ".h"].iter().position(|half| parser.eat_word(half)).map(|index| index == 1);
    }
    Ok(Some(spelt))
}

fn parse_half(parser: &mut Parser, file: File, number: u32, end: usize) -> Step<Option<Spelt>> {
    let start = parser.at;
    let (b'.', half @ (b'l' | b'h'), true) = (parser.ahead(end), parser.ahead(end + 1), parser.ends_word(end + 2))
    else {
        return Ok(None);
    };
    parser.advance(end + 2);
    if file != File::Vector {
        return parser.fail(start, |_| "only a VGPR has halves".into());
    }
    let spelt = numbered(parser, start, file, number, 1)?;
    Ok(Some(Spelt { register: Register { half: Some(half == b'h'), ..spelt.register }, ..spelt }))
}

#[inline(always)]
fn numbered(parser: &mut Parser, start: usize, file: File, first: u32, count: u8) -> Step<Spelt> {
    let codec = parser.codec;
    let (base, total, counter) = match file {
        File::Scalar => (0, codec.scalar_registers(), 0),
        File::Trap => (codec.first_trap_register(), TRAP_END - codec.first_trap_register(), 3),
        File::Vector => (FIRST_VECTOR, 256, 1),
        File::Accumulator => (FIRST_VECTOR, 256, 2),
    };
    if first >= total.into() {
        let letters = ["s", "v", "a", "ttmp"][counter];
        return parser
            .fail(start, |parser| format!("the last register of {} is {letters}{}", parser.processor(), total - 1));
    }
    let end = first as u16 + u16::from(count);
    if let Some(next_free) = parser.attempt.next_free.get_mut(counter) {
        *next_free = end.max(*next_free);
    }
    let register = Register { accumulator: file == File::Accumulator, ..Register::new(base + first as u16, count) };
    Ok(Spelt { register, any_count: false, exists: end <= total })
}

#[inline]
fn parse_unnumbered(parser: &mut Parser) -> Step<Option<Spelt>> {
    match parser.peek() {
        b'[' => parse_list(parser).map(Some),
        b'a'..=b'z' => parse_special(parser),
        _ => Ok(None),
    }
}

fn parse_special(parser: &mut Parser) -> Step<Option<Spelt>> {
    let (codec, word) = (parser.codec, parser.word());
    // The two that real code is full of, which every processor has.
    if let Some(code) = (word == b"vcc").then_some(VCC).or((word == b"exec").then_some(EXEC)) {
        parser.advance(word.len());
        return Ok(Some(Spelt { register: Register::new(code, 2), any_count: false, exists: true }));
    }
    for (set, count) in SPECIAL_SETS {
        if let Some(name) = set.find(codec.class, word) {
            parser.advance(word.len());
            let any_count = count == 0 || name.value == codec.null();
            let exists = name.is_usable(codec.class);
            return Ok(Some(Spelt { register: Register::new(name.value, count.max(1)), any_count, exists }));
        }
    }
    if SPECIAL_SETS.iter().any(|(set, _)| set.knows(word)) {
        return parser
            .fail(parser.at, |parser| format!("{} has no register {}", parser.processor(), word.escape_ascii()));
    }
    Ok(None)
}

/// `[s0,s1]`
#[inline(never)]
fn parse_list(parser: &mut Parser) -> Step<Spelt> {
    let start = parser.at;
    parser.expect(b'[')?;
    let mut list = parse_list_item(parser)?;
    while parser.eat(b',') {
        let (at, next) = (parser.at, parse_list_item(parser)?);
        list = joined(parser, list, next, at)?;
    }
    parser.expect(b']')?;
    whole_list(parser, list, start)
}

fn joined(parser: &mut Parser, list: Spelt, next: Spelt, at: usize) -> Step<Spelt> {
    let (so_far, codec) = (list.register, parser.codec);
    let same_file = next.register.is_numbered_scalar(codec) == so_far.is_numbered_scalar(codec)
        && next.register.accumulator == so_far.accumulator;
    let into_vcc = next.register.code & !1 == VCC && codec.has(Feature::Gfx10) && !codec.dialect.is_llvm22();
    let count = so_far.count + next.register.count;
    if next.register.code != so_far.end() || !(same_file || into_vcc) || count > 32 {
        return parser.fail(at, |_| "the registers of a list must be consecutive".into());
    }
    Ok(Spelt { register: Register { count, ..so_far }, any_count: false, ..list })
}

fn whole_list(parser: &mut Parser, list: Spelt, start: usize) -> Step<Spelt> {
    let is_named = list.register.is_vector() || list.register.is_numbered_scalar(parser.codec);
    if !is_named && (list.register.count > 2 || list.register.special(parser.codec).is_none()) {
        return parser.fail(start, |_| "these registers do not make a pair".into());
    }
    Ok(list)
}

fn parse_list_item(parser: &mut Parser) -> Step<Spelt> {
    let start = parser.at;
    match if parser.peek() == b'[' { None } else { parse(parser)? } {
        Some(spelt) if spelt.register.count == 1 || spelt.any_count => {
            Ok(Spelt { register: Register { count: 1, ..spelt.register }, ..spelt })
        }
        _ => parser.fail(start, |_| "expected a single register".into()),
    }
}

/// The registers that a value holds, if it holds any.
pub(super) fn of_value(parser: &mut Parser, value: &OperandValue) -> Step<Option<Spelt>> {
    let start = parser.at;
    Ok(Some(match *value {
        OperandValue::Registers(range) => of_range(parser, range)?,
        OperandValue::Half(range, half) if (range.file, range.count) == (RegisterFile::Vector, 1) => {
            let spelt = of_range(parser, range)?;
            Spelt { register: Register { half: Some(half == Half::High), ..spelt.register }, ..spelt }
        }
        OperandValue::Half(..) => return parser.fail(start, |_| "only a VGPR has halves".into()),
        OperandValue::List(ref parts) if !parts.is_empty() => {
            let mut list = of_range(parser, parts[0])?;
            for &part in &parts[1..] {
                let next = of_range(parser, part)?;
                list = joined(parser, list, next, start)?;
            }
            whole_list(parser, list, start)?
        }
        _ => return Ok(None),
    }))
}

fn of_range(parser: &mut Parser, range: RegisterRange) -> Step<Spelt> {
    let (codec, start) = (parser.codec, parser.at);
    let count = parser.within("the number of registers", range.count.into(), 1, 32, start)? as u8;
    let file = match range.file {
        RegisterFile::Scalar => File::Scalar,
        RegisterFile::Trap => File::Trap,
        RegisterFile::Vector => File::Vector,
        RegisterFile::Accumulator => File::Accumulator,
        RegisterFile::Scc => return Ok(Spelt { register: Register::new(SCC, 1), any_count: true, exists: true }),
        _ => {
            let mut all = (0..128).map(|code| Register::new(code, count));
            let register = all.find(|&register| codec.single_range(register) == Some(range));
            return match register.and_then(|register| Some((register, register.special(codec)?))) {
                Some((register, name)) => Ok(Spelt { register, any_count: false, exists: name.is_usable(codec.class) }),
                None => parser.fail(start, |parser| format!("{} has no register {range}", parser.processor())),
            };
        }
    };
    numbered(parser, start, file, range.first.into(), count)
}
