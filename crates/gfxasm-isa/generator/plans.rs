//! Makes the texts of common operands, and for each layout a plan that says which of them its bits stand for.

use crate::bits::{Bits, Words};
use crate::output::{Output, emit_array};
use crate::slots::Slot;
use crate::tokens::{ROW, STEPS, TOKEN_BUCKETS, TOKEN_COUNT, VECTOR, sort, token_bucket};
use std::collections::BTreeSet;
use std::fmt::Write;

/// The number of registers in each row. One more row has the words.
const SIZES: [u16; 7] = [1, 2, 3, 4, 8, 16, 32];
const NO_OPERAND: u16 = ROW * SIZES.len() as u16;
const OFF: u16 = NO_OPERAND + 1;
const FIRST_SUFFIX: u16 = NO_OPERAND + 2;
const SUFFIXES: [&str; 6] = ["", "_e32", "_e64", "_sdwa", "_dpp", "_e64_dpp"];
const VCC: u16 = 106;
const ZERO: u16 = 128;
const ACCUMULATOR: u16 = 512;

/// The sorts of `off`, of what stands past the last operand, and of a code that has no token.
const WORD: u16 = 1 << 8;
const NOTHING: u16 = 1 << 9;
const UNKNOWN: u16 = 1 << 10;

/// The text and the sort of a place in a row.
fn source_token(code: u16, count: u16) -> Option<(String, u16)> {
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

pub fn emit_tokens(out: &mut String) {
    let packed = |text: &str, count: u16, sort: u16| {
        little_endian(text) | (text.len() as u128) << 96 | u128::from(count) << 104 | u128::from(sort) << 112
    };
    let (mut tokens, mut numbers) = (vec![packed("", 0, UNKNOWN); TOKEN_COUNT], vec![0; TOKEN_BUCKETS]);
    let sources = (0..NO_OPERAND).filter_map(|number| {
        let count = SIZES[usize::from(number / ROW)];
        source_token(number % ROW, count).map(|(text, sort)| (number, text, count, sort))
    });
    for (number, text, count, sort) in [(OFF, "off".into(), 0, WORD)].into_iter().chain(sources) {
        tokens[usize::from(number)] = packed(&format!("{text}, "), count, sort);
        if !text.is_empty() && (number < ROW || sort & sort::CONSTANT == 0) {
            let mut buckets = (token_bucket(little_endian(&text))..).map(|bucket| bucket % TOKEN_BUCKETS);
            let free = buckets.find(|&bucket| numbers[bucket] == 0).expect("there are more buckets than tokens");
            numbers[free] = number + 1;
        }
    }
    tokens[usize::from(NO_OPERAND)] = packed("", 0, NOTHING);
    for (number, suffix) in (FIRST_SUFFIX..).zip(SUFFIXES) {
        tokens[usize::from(number)] = packed(&format!("{suffix} "), 0, UNKNOWN);
    }
    let bytes: Vec<u8> = tokens.iter().flat_map(|token| token.to_le_bytes()).collect();
    _ = writeln!(out, "static TOKENS: [u8; {}] = *b\"{}\";", bytes.len(), bytes.escape_ascii());
    emit_array(out, "TOKEN_NUMBERS", "u16", &numbers.iter().map(u16::to_string).collect::<Vec<_>>());
}

/// The default takes nothing.
#[derive(Default)]
struct Step {
    field: Bits,
    /// The low bits of a register's number that are not stored.
    shift: u32,
    first: u16,
    takes: u16,
    refuses: u16,
    registers: u32,
    is_source: bool,
}

impl Step {
    fn fixed(first: u16, takes: u16) -> Step {
        Step { first, takes, ..Step::default() }
    }

    fn emit(&self) -> String {
        let Step { field, shift, first, takes, refuses, registers, is_source } = *self;
        format!(
            "Step {{ rotation: {}, mask: {}, first: {first}, leaves: {}, refuses: {refuses}, registers: {registers}, \
             is_source: {is_source} }}",
            u32::from(field.low()).wrapping_sub(shift) % 64,
            field.most() << shift,
            !takes,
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
            let step = self.operands.get(index).map_or(Step::fixed(NO_OPERAND, NOTHING), |slot| self.step(slot, wave));
            if !is_planned || step.field.low() >= 64 || (fields | self.taken).get(step.field) != 0 {
                return Step::default();
            }
            fields.fill(step.field);
            step
        });
        let can_be_all = steps.iter().all(|step| step.takes != 0)
            && self.words <= 2
            && has_any(&["quiet"])
            && !has_any(&["not_in_llvm", "halves_only", "wave32_only", "sparse"]);
        let [low, high, ..] = (!(fields | self.ignored)).0;
        let fixed = u64::from(low) | if self.words > 1 { u64::from(high) << 32 } else { 0 };
        let steps = steps.map(|step| out.steps.constant("STEP", "Step", step.emit())).join(", ");
        let own = SUFFIXES.iter().position(|suffix| suffix.get(1..) == Some(self.encoding)).expect("an encoding");
        let suffixes = [self.suffix == "always", self.suffix != "never"];
        let suffixes = suffixes.map(|is_shown| FIRST_SUFFIX + if is_shown { own as u16 } else { 0 });
        out.plans.add(format!(
            "Plan {{ steps: [{steps}], can_be_all: {can_be_all}, fixed: {fixed}, suffixes: {suffixes:?}, \
             operands: {}, excess: {}, size: {} }}",
            self.operands.len(),
            1 + u8::from(!self.operands.is_empty()),
            4 * self.words,
        ))
    }

    fn step(&self, slot: &Slot, wave: usize) -> Step {
        match slot.kind.as_str() {
            "source" if slot.is_simple() => self.source(slot, wave),
            "vcc" => Step::fixed(VCC + ROW * wave as u16, sort::VCC),
            "keyword" if slot.keyword == "off" => Step { refuses: sort::NUMBERED, ..Step::fixed(OFF, WORD) },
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
        let when = |holds: bool, sorts: u16| if holds { sorts } else { 0 };
        let is_aligned = self.aligns_vectors && (registers > 1 || has("even")) && !has("unaligned");
        let takes_scalars = !has("only_vgpr") && !has("later_scalar");
        let has_registers = takes_scalars && has("sgpr") && !has("only_m0");
        let has_constants = takes_scalars && has("inline") && !has("mixed");
        let types_are = |names: &[&str]| slot.types().all(|ty| names.contains(&ty.as_str()));
        let has_literal = has("literal") && self.sources.contains(&slot.field) && types_are(&["I32", "F32"]);
        Step {
            field: slot.field,
            shift: slot.shift,
            first: ROW * row as u16 + when(has("vector_field"), VECTOR) + when(only_accumulators, ACCUMULATOR),
            takes: when(has("vgpr") || has("agpr"), sort::EVEN | when(!is_aligned, sort::ODD))
                | when(has_registers, sort::SGPR | sort::VCC | when(!has("no_exec") && !has("no_exec_hi"), sort::EXEC))
                | when(has_constants && !slot.types().any(|ty| ty == "Opaque"), sort::INTEGER)
                | when(has_constants && types_are(&["I32", "F32", "F16", "F64"]), sort::FLOAT)
                | when(has_constants && has_literal, sort::LITERAL),
            refuses: when(!has("inline") && !has("early_format"), WORD),
            registers,
            is_source: !has("write"),
        }
    }
}
