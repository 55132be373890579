//! Makes the texts of common operands, and for each layout a plan that says which of them its bits stand for.

use crate::bits::{Bits, Words};
use crate::hash::SLOTS;
use crate::output::{Output, emit_halves};
use crate::perfect;
use crate::slots::Slot;
use crate::tokens::{ROW, STEPS, TOKEN_BYTES, fact};
use std::collections::BTreeSet;
use std::fmt::Write;

/// The number of registers in each row. One more row has the words.
const SIZES: [u16; 7] = [1, 2, 3, 4, 8, 16, 32];
const NO_OPERAND: u16 = ROW * SIZES.len() as u16;
const TOKEN_COUNT: usize = (NO_OPERAND + ROW) as usize;
const OFF: u16 = NO_OPERAND + 1;
const VCC: u16 = 106;
const ZERO: u16 = 128;
const VECTOR: u16 = 256;
const ACCUMULATOR: u16 = 512;

mod sort {
    pub(super) use crate::tokens::sort::*;

    pub const VCC: u32 = OFF << 1;
    pub const EXEC: u32 = OFF << 2;
    /// What stands past the last operand.
    pub const NOTHING: u32 = OFF << 3;
    /// A code that has no token.
    pub const UNKNOWN: u32 = OFF << 4;
}

/// The text and the sort of a place in a row.
fn source_token(code: u16, count: u16) -> Option<(String, u32)> {
    let (first, is_odd) = (code % VECTOR, code % 2 == 1);
    let range = |letter| match count {
        1 => format!("{letter}{first}"),
        _ => format!("{letter}[{first}:{}]", first + count - 1),
    };
    let pair = |name: &str| match (count, is_odd) {
        (1, _) => Some(format!("{name}_{}", if is_odd { "hi" } else { "lo" })),
        (2, false) => Some(name.into()),
        _ => None,
    };
    let (is_aligned, parity) = (code.is_multiple_of(count.next_power_of_two().min(4)), [sort::EVEN, sort::ODD]);
    Some(match code {
        ..VCC if code + count <= 102 && is_aligned => (range('s'), sort::SGPR),
        VCC..108 => (pair("vcc")?, sort::VCC),
        126..ZERO => (pair("exec")?, sort::EXEC),
        ZERO..=192 => ((code - ZERO).to_string(), sort::INTEGER),
        193..=208 => (format!("-{}", code - 192), sort::INTEGER),
        240..248 => {
            let size = ["0.5", "1.0", "2.0", "4.0"][usize::from(code - 240) / 2];
            (format!("{}{size}", if is_odd { "-" } else { "" }), sort::FLOAT)
        }
        255 => (String::new(), sort::LITERAL),
        _ if first + count > VECTOR => return None,
        VECTOR..ACCUMULATOR => (range('v'), parity[usize::from(is_odd)]),
        768.. => (range('a'), parity[usize::from(is_odd)]),
        _ => return None,
    })
}

fn little_endian(text: &str) -> u128 {
    text.bytes().rev().fold(0, |number, byte| number << 8 | u128::from(byte))
}

fn when(holds: bool, bits: u32) -> u32 {
    if holds { bits } else { 0 }
}

/// The word that describes a token, but for its length.
fn facts(code: u16, count: u16, sort: u32) -> u32 {
    let end = if sort & sort::NUMBERED != 0 { code % VECTOR + count } else { 0 };
    let is_scalar = sort & (sort::SGPR | sort::VCC | sort::EXEC | sort::LITERAL) != 0;
    let registers = u32::from(end) << fact::END | u32::from((code / VECTOR).min(2)) << fact::FILE;
    sort | registers | when(is_scalar, fact::SCALAR) | when(sort == sort::LITERAL, fact::UNFINISHED)
}

pub fn emit_tokens(out: &mut String) {
    let packed = |text: &str, facts: u32| little_endian(text) | u128::from(facts | text.len() as u32) << 96;
    let (mut tokens, mut sought) = (vec![packed("", sort::UNKNOWN); TOKEN_COUNT], Vec::new());
    let sources = (0..NO_OPERAND).filter_map(|number| {
        let (code, count) = (number % ROW, SIZES[usize::from(number / ROW)]);
        source_token(code, count).map(|(text, sort)| (number, text, facts(code, count, sort)))
    });
    for (number, text, facts) in [(OFF, "off".into(), sort::OFF)].into_iter().chain(sources) {
        tokens[usize::from(number)] = packed(&format!("{text}, "), facts);
        if !text.is_empty() && (number < ROW || facts & sort::CONSTANT == 0) {
            sought.push((text, number));
        }
    }
    tokens[usize::from(NO_OPERAND)] = packed("", sort::NOTHING);
    let bytes: Vec<u8> = tokens.iter().flat_map(|token| token.to_le_bytes()).collect();
    _ = writeln!(out, "static TOKENS: [u8; {}] = *b\"{}\";", bytes.len(), bytes.escape_ascii());
    let slots = perfect::slots(sought.iter().map(|(text, _)| text.as_str()), "TOKEN_FACTORS", out);
    let mut numbers = vec![NO_OPERAND; SLOTS];
    slots.into_iter().zip(sought).for_each(|(slot, (_, number))| numbers[slot] = number);
    emit_halves(out, "TOKEN_NUMBERS", &numbers);
}

/// The default takes nothing.
#[derive(Default)]
struct Step {
    field: Bits,
    /// The low bits of a register's number that are not stored.
    shift: u32,
    first: u16,
    takes: u32,
    has_size: bool,
    refuses_registers: bool,
    refuses_off: bool,
    is_source: bool,
}

impl Step {
    fn fixed(first: u16, takes: u32) -> Step {
        Step { first, takes, ..Step::default() }
    }

    fn emit(&self) -> String {
        let Step { field, shift, first, takes, has_size, refuses_registers, refuses_off, is_source } = *self;
        format!(
            "Step {{ mask: {}, first: {}, keeps: {}, rotation: {}, has_size: {has_size}, \
             refuses_registers: {refuses_registers}, refuses_off: {refuses_off} }}",
            TOKEN_BYTES * (field.most() << shift),
            TOKEN_BYTES * u32::from(first),
            fact::LENGTH | fact::UNFINISHED | when(is_source, fact::SCALAR) | sort::ANY & !takes,
            u32::from(field.low()).wrapping_sub(shift + TOKEN_BYTES.ilog2()) % 64,
        )
    }
}

/// What the plans of a layout depend on.
pub struct Planner<'a> {
    pub operands: &'a [Slot],
    pub traits: &'a BTreeSet<String>,
    /// The fields that can ask for a literal.
    pub sources: &'a [Bits],
    pub words: u8,
    /// The key, and whatever else is not 0 in the base. No step may have such bits.
    pub taken: Words,
    /// The values of the other bits, and the bits that the format and the opcode have decided before a plan is used.
    pub base: Words,
    pub identity: Words,
    /// The bits that may be anything, as far as the text, the length and LLVM are concerned.
    pub ignored: Words,
    pub aligns_vectors: bool,
    pub encoding: &'a str,
    pub suffix: &'a str,
}

impl Planner<'_> {
    /// The index of the plan for wave32 (0) or wave64 (1).
    pub fn emit(&self, wave: usize, out: &mut Output) -> usize {
        let has_any = |names: &[&str]| names.iter().any(|&name| self.traits.contains(name));
        let is_planned = !has_any(&["dual_x", "dual_y"]) && self.operands.len() <= STEPS;
        let mut fields = Words::default();
        let steps: [Step; STEPS] = std::array::from_fn(|index| {
            let step =
                self.operands.get(index).map_or(Step::fixed(NO_OPERAND, sort::NOTHING), |slot| self.step(slot, wave));
            if !is_planned || step.field.low() >= 64 || (fields | self.taken).get(step.field) != 0 {
                return Step::default();
            }
            fields.fill(step.field);
            step
        });
        let is_usual = has_any(&["quiet"]) && !has_any(&["not_in_llvm", "halves_only", "wave32_only", "sparse"]);
        let can_be_all = is_usual && self.words <= 2 && steps.iter().all(|step| step.takes != 0);
        let is_distance = |slot: &Slot| slot.kind == "branch" && slot.field == Bits(0, 16) && slot.flags.is_empty();
        let is_branch = is_usual && self.words == 1 && matches!(self.operands, [slot] if is_distance(slot));
        let early = |Words([low, high, ..]): Words| u64::from(low) | u64::from(high) << 32;
        let fixed = early(!(fields | self.ignored | self.identity)) & if self.words > 1 { !0 } else { 0xffff_ffff };
        let [fixed, expected] = if can_be_all { [fixed, early(self.base) & fixed] } else { [0, !0] };
        let steps = steps.map(|step| out.steps.constant("STEP", "Step", step.emit())).join(", ");
        let suffixes = [self.suffix == "always", self.suffix != "never"];
        let suffixes = suffixes.map(|is_shown| if is_shown { 1 + self.encoding.len() } else { 0 });
        out.plans.add(format!(
            "Plan {{ steps: [{steps}], fixed: {fixed}, expected: {expected}, can_be_all: {can_be_all}, \
             suffixes: {suffixes:?}, operands: {}, excess: {}, words: {}, is_branch: {is_branch} }}",
            self.operands.len(),
            1 + u8::from(!self.operands.is_empty()),
            self.words,
        ))
    }

    fn step(&self, slot: &Slot, wave: usize) -> Step {
        match slot.kind.as_str() {
            "source" if slot.is_simple() => self.source(slot, wave),
            "vcc" => Step::fixed(VCC + ROW * wave as u16, sort::VCC),
            "keyword" if slot.keyword == "off" => Step { refuses_registers: true, ..Step::fixed(OFF, sort::OFF) },
            // A small count, as `s_nop` has.
            "immediate" if slot.field.width() == 16 && slot.flags.iter().eq(["either_sign"]) => {
                Step { field: Bits(slot.field.low(), 6), ..Step::fixed(ZERO, sort::INTEGER) }
            }
            _ => Step::default(),
        }
    }

    /// The step is right while the operand's other bits, such as `neg` and `acc`, are clear.
    fn source(&self, slot: &Slot, wave: usize) -> Step {
        let (has, registers) = (|flag: &str| slot.flags.contains(flag), slot.register_counts()[wave]);
        let has_bits_set = slot.companions().iter().any(|&bit| self.taken.get(bit) != 0);
        let [.., acc, scalar] = slot.companions();
        let only_accumulators = has("agpr") && !has("vgpr");
        let is_indirect = has_bits_set || only_accumulators && acc.exists() || scalar.exists() && !has("vector_field");
        let row = SIZES.iter().position(|&size| u32::from(size) == registers).filter(|_| !is_indirect);
        let Some(row) = row else { return Step::default() };
        let is_aligned = self.aligns_vectors && (registers > 1 || has("even")) && !has("unaligned");
        let takes_scalars = !has("only_vgpr") && !has("later_scalar");
        let has_registers = takes_scalars && has("sgpr") && !has("only_m0");
        let has_constants = takes_scalars && has("inline") && !has("mixed");
        let types_are = |names: &[&str]| slot.types().all(|ty| names.contains(&ty.as_str()));
        let has_literal = has("literal") && self.sources.contains(&slot.field) && types_are(&["I32", "F32"]);
        Step {
            field: slot.field,
            shift: slot.shift,
            first: ROW * row as u16
                + VECTOR * u16::from(has("vector_field"))
                + ACCUMULATOR * u16::from(only_accumulators),
            takes: when(has("vgpr") || has("agpr"), sort::EVEN | when(!is_aligned, sort::ODD))
                | when(has_registers, sort::SGPR | sort::VCC | when(!has("no_exec") && !has("no_exec_hi"), sort::EXEC))
                | when(has_constants && !slot.types().any(|ty| ty == "Opaque"), sort::INTEGER)
                | when(has_constants && types_are(&["I32", "F32", "F16", "F64"]), sort::FLOAT)
                | when(has_constants && has_literal, sort::LITERAL),
            has_size: true,
            refuses_registers: false,
            refuses_off: !has("inline") && !has("early_format"),
            is_source: !has("write"),
        }
    }
}
