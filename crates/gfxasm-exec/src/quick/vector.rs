//! The vector operations on integers, and the comparisons, that have a short way.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::Type::{B32, B64, F32, I24, I32, I64, U24, U32, U64};
use gfxasm_isa::{Condition, Logic, Pick};

use super::loops::all_if;
use super::plan::{Lowered, Plan};
use super::rows::flag::{MASK, UNUSED};
use super::words::{Host, Job, Words};
use super::{division, floats, functions, narrow, staged};
use crate::semantics::{Conditions, formula};
use crate::wave::arithmetic::Arithmetic;

/// A closure on words. One that is not inlined would call each vector instruction as a function.
macro_rules! inlined {
    ($($closure:tt)*) => {
        std::convert::identity(#[inline(always)] move $($closure)*)
    };
}

/// The steps of a function of so many words that gives one.
macro_rules! word {
    ($general:expr, |[$($name:ident),*]| $body:expr) => {
        Plan::new($general, [$(stringify!($name)),*].len())?
            .step::<W, UNUSED, _, 1>(#[inline(always)] move |[$($name),*], mask| ([$body], mask))
    };
}

/// The steps of a function of `count` sources that gives 64 bits.
macro_rules! pair {
    ($general:expr, $count:expr, |[$($name:ident),*]| $body:expr) => {
        Plan::new($general, $count)?.step::<W, UNUSED, _, 2>(#[inline(always)] move |[$($name),*], mask| ($body, mask))
    };
}

pub(super) use {inlined, word};

pub(crate) fn lower(host: Host, operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    let plain = |general| {
        host.run((operation, conditions, general))
            .or_else(|general| division::lower(operation, conditions, general))
            .or_else(|general| functions::lower(operation, conditions, general))
            .or_else(|general| narrow::lower(operation, conditions, general))
    };
    plain(general).or_else(|general| {
        let rewired = |wiring| plain(Arithmetic { formula: formula(operation, conditions)?, wiring }).ok();
        staged::lower(host, &general.wiring, rewired).ok_or(general)
    })
}

impl Job for (Operation, &Conditions, Arithmetic) {
    type Output = Lowered;

    fn with<W: Words>(self) -> Lowered {
        let (operation, conditions, general) = self;
        words::<W>(operation, conditions, general)
            .or_else(|general| pairs::<W>(operation, general))
            .or_else(|general| with_masks::<W>(operation, general))
            .or_else(|general| floats::lower::<W>(operation, conditions, general))
            .or_else(|general| comparison::<W>(operation, conditions, general))
    }
}

#[inline(always)]
fn low24<W: Words>(word: W) -> W {
    word & W::all(0xff_ffff)
}

#[inline(always)]
fn signed24<W: Words>(word: W) -> W {
    word.left_by(8).shift_right_signed(W::all(8))
}

/// Each bit from `set` or from `clear`.
#[inline(always)]
fn by_bits<W: Words>(by: W, set: W, clear: W) -> W {
    by & set | !by & clear
}

fn words<W: Words>(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    let mut g = general;
    match operation {
        Move(B32) => word!(g, |[a]| a),
        Not(B32) => word!(g, |[a]| !a),
        Add(U32 | I32) => word!(g, |[a, b]| a + b),
        Subtract(U32 | I32) => word!(g, |[a, b]| a - b),
        SubtractReversed(U32) => word!(g, |[a, b]| b - a),
        Add3 => word!(g, |[a, b, c]| a + b + c),
        XorAdd => word!(g, |[a, b, c]| (a ^ b) + c),
        Multiply(U32) => word!(g, |[a, b]| a * b),
        Multiply(U24) => word!(g, |[a, b]| low24(a) * low24(b)),
        Multiply(I24) => word!(g, |[a, b]| signed24(a) * signed24(b)),
        MultiplyHigh(U32) => word!(g, |[a, b]| a.high_product(b)),
        MultiplyHigh(I32) => word!(g, |[a, b]| a.high_product(b) - (a.is_negative() & b) - (b.is_negative() & a)),
        MultiplyAdd(U32) => word!(g, |[a, b, c]| a * b + c),
        MultiplyAdd(U24) => word!(g, |[a, b, c]| low24(a) * low24(b) + c),
        MultiplyAdd(I24) => word!(g, |[a, b, c]| signed24(a) * signed24(b) + c),
        Operation::Pick(Pick::Min, U32) => word!(g, |[a, b]| a.less(b).choose(a, b)),
        Operation::Pick(Pick::Max, U32) => word!(g, |[a, b]| a.less(b).choose(b, a)),
        Operation::Pick(Pick::Min, I32) => word!(g, |[a, b]| a.less_signed(b).choose(a, b)),
        Operation::Pick(Pick::Max, I32) => word!(g, |[a, b]| a.less_signed(b).choose(b, a)),
        Operation::Logic(Logic::And, B32) => word!(g, |[a, b]| a & b),
        Operation::Logic(Logic::Or, B32) => word!(g, |[a, b]| a | b),
        Operation::Logic(Logic::Xor, B32) => word!(g, |[a, b]| a ^ b),
        Logic3(Logic::And, Logic::Or) => word!(g, |[a, b, c]| a & b | c),
        Logic3(Logic::Or, Logic::Or) => word!(g, |[a, b, c]| a | b | c),
        Logic3(Logic::Xor, Logic::Xor) => word!(g, |[a, b, c]| a ^ b ^ c),
        TruthTable(B32) => {
            let rows: [u32; 8] = std::array::from_fn(|row| all_if(conditions.truth_table >> row & 1 != 0));
            let by_c = inlined!(|c: W, row: usize| by_bits(c, W::all(rows[row + 1]), W::all(rows[row])));
            word!(g, |[a, b, c]| by_bits(a, by_bits(b, by_c(c, 6), by_c(c, 4)), by_bits(b, by_c(c, 2), by_c(c, 0))))
        }
        ShiftLeftReversed(B32) => word!(g, |[a, b]| b.shift_left(a)),
        ShiftRightReversed(U32) => word!(g, |[a, b]| b.shift_right(a)),
        ShiftRightReversed(I32) => word!(g, |[a, b]| b.shift_right_signed(a)),
        ShiftLeftAdd(U32) => word!(g, |[a, b, c]| a.shift_left(b) + c),
        ShiftLeftOr => word!(g, |[a, b, c]| a.shift_left(b) | c),
        AddShiftLeft => word!(g, |[a, b, c]| (a + b).shift_left(c)),
        AlignBits => {
            // From gfx11 on the count is half a register, and only its low bits matter.
            g.wiring.sources[2].field.take_if(|field| field.first == 0);
            word!(g, |[a, b, c]| shifted_right([b, a], c))
        }
        ExtractField(U32) => word!(g, |[a, b, c]| a.shift_right(b) & !W::all(u32::MAX).shift_left(c)),
        ExtractField(I32) => word!(g, |[a, b, c]| {
            let (spare, is_empty) = (W::all(0) - c, (c & W::all(31)).equal(W::all(0)));
            a.shift_right_signed(b).shift_left(spare).shift_right_signed(spare) & !is_empty
        }),
        InsertField => word!(g, |[a, b, c]| by_bits(a, b, c)),
        _ => Err(g),
    }
}

#[inline(always)]
fn sum<W: Words>([a, a_high]: [W; 2], [b, b_high]: [W; 2]) -> [W; 2] {
    // A mask is -1.
    [a + b, a_high + b_high - (a + b).less(a)]
}

/// By the low five bits of the count.
#[inline(always)]
fn shifted_left<W: Words>([low, high]: [W; 2], count: W) -> [W; 2] {
    [low.shift_left(count), high.shift_left(count) | low.right_by(1).shift_right(!count)]
}

/// The low word, by the low five bits of the count.
#[inline(always)]
fn shifted_right<W: Words>([low, high]: [W; 2], count: W) -> W {
    low.shift_right(count) | high.left_by(1).shift_left(!count)
}

/// The first pair where a count is under 32, and else the second.
#[inline(always)]
fn by_count<W: Words>(count: W, small: [W; 2], large: [W; 2]) -> [W; 2] {
    let is_large = count.left_by(26).is_negative();
    [is_large.choose(large[0], small[0]), is_large.choose(large[1], small[1])]
}

fn pairs<W: Words>(operation: Operation, general: Arithmetic) -> Lowered {
    let g = general;
    match operation {
        Move(B64) => pair!(g, 1, |[low, high]| [low, high]),
        MovePair => pair!(g, 2, |[low, high]| [low, high]),
        Add(U64) => pair!(g, 2, |[a, a_high, b, b_high]| sum([a, a_high], [b, b_high])),
        ShiftLeftAdd(U64) => pair!(g, 3, |[a, a_high, b, c, c_high]| {
            let count = b & W::all(7);
            sum(shifted_left([a, a_high], count & count.less_signed(W::all(5))), [c, c_high])
        }),
        ShiftLeftReversed(B64) => {
            pair!(g, 2, |[a, b, b_high]| { by_count(a, shifted_left([b, b_high], a), [W::all(0), b.shift_left(a)]) })
        }
        ShiftRightReversed(U64) => pair!(g, 2, |[a, b, b_high]| {
            let high = b_high.shift_right(a);
            by_count(a, [shifted_right([b, b_high], a), high], [high, W::all(0)])
        }),
        ShiftRightReversed(I64) => pair!(g, 2, |[a, b, b_high]| {
            let high = b_high.shift_right_signed(a);
            by_count(a, [shifted_right([b, b_high], a), high], [high, b_high.is_negative()])
        }),
        MultiplyAddWide(U64, U32) => carrying::<W, 4, 2>(
            Plan::new(g, 3)?,
            #[inline(always)]
            |[a, b, c, c_high], _| {
                // A product's high word is never all ones, so a carry into it cannot overflow.
                let result = sum([a * b, a.high_product(b)], [c, c_high]);
                (result, result[1].less(c_high))
            },
        ),
        _ => Err(g),
    }
}

/// Compilers often send the carry to `null`, and it costs more than the sum.
fn carrying<W: Words, const I: usize, const O: usize>(
    plan: Plan,
    function: impl Fn([W; I], W) -> ([W; O], W) + Copy + Send + 'static,
) -> Lowered {
    if plan.keeps_mask() { plan.step::<W, MASK, I, O>(function) } else { plan.step::<W, UNUSED, I, O>(function) }
}

#[inline(always)]
fn carried<W: Words>([a, b]: [W; 2], carry: W) -> ([W; 1], W) {
    let sum = a + b - carry;
    ([sum], sum.less(a) | carry & sum.equal(a))
}

#[inline(always)]
fn borrowed<W: Words>([a, b]: [W; 2], borrow: W) -> ([W; 1], W) {
    ([a - b + borrow], a.less(b) | borrow & a.equal(b))
}

fn with_masks<W: Words>(operation: Operation, general: Arithmetic) -> Lowered {
    let plan = |general| Plan::new(general, 2);
    match operation {
        AddCarry => plan(general)?.step::<W, MASK, 2, 1>(inlined!(|[a, b]: [W; 2], _| ([a + b], (a + b).less(a)))),
        AddCarryIn => carrying::<W, 2, 1>(plan(general)?, inlined!(|words, carry| carried(words, carry))),
        SubtractBorrow | SubtractBorrowIn => {
            plan(general)?.step::<W, MASK, 2, 1>(inlined!(|words, borrow| borrowed(words, borrow)))
        }
        SubtractBorrowReversed | SubtractBorrowInReversed => {
            plan(general)?.step::<W, MASK, 2, 1>(inlined!(|[a, b]: [W; 2], borrow| borrowed([b, a], borrow)))
        }
        Select(B32) => {
            let mut plan = plan(general)?;
            let [first, second] = plan.signs();
            plan.step::<W, UNUSED, 2, 1>(inlined!(|[a, b]: [W; 2], by: W| ([by.choose(second.on(b), first.on(a))], by)))
        }
        _ => Err(general),
    }
}

/// Whether it holds for less, equal, greater and unordered. The conditions count through the sets of those.
pub(super) fn outcomes(condition: Condition) -> [bool; 4] {
    let number = Condition::ALL.iter().position(|&known| known == condition).unwrap_or(0);
    [1, 2, 4, 8].map(|bit| number & bit != 0)
}

/// Every condition is a choice among four outcomes, so one step serves all those of a type.
fn comparison<W: Words>(operation: Operation, conditions: &Conditions, general: Arithmetic) -> Lowered {
    let (Compare(condition, ty) | CompareToExec(condition, ty)) = operation else { return Err(general) };
    let [less, equal, greater, unordered] = outcomes(condition).map(all_if);
    let holds = inlined!(|is_less: W, is_equal: W, otherwise: W| {
        ([], is_less.choose(W::all(less), is_equal.choose(W::all(equal), otherwise)))
    });
    let sign = if ty.is_signed() { 0 } else { 1 << 31 };
    let is_less = inlined!(|a: W, b: W| (a ^ W::all(sign)).less_signed(b ^ W::all(sign)));
    match ty {
        I32 | U32 => Plan::new(general, 2)?.step::<W, MASK, 2, 0>(inlined!(|[a, b]: [W; 2], _| holds(
            is_less(a, b),
            a.equal(b),
            W::all(greater)
        ))),
        I64 | U64 => Plan::new(general, 2)?.step::<W, MASK, 4, 0>(inlined!(|[a, a_high, b, b_high]: [W; 4], _| {
            let is_tied = a_high.equal(b_high);
            holds(is_less(a_high, b_high) | is_tied & a.less(b), is_tied & a.equal(b), W::all(greater))
        })),
        F32 => {
            let flushes = conditions.mode.float(F32).is_some_and(|float| float.flushes_sources);
            let (mut plan, smallest) = (Plan::new(general, 2)?, if flushes { 0x80_0000 } else { 0 });
            let flushed = inlined!(|word: W| word & !(word & W::all(0x7fff_ffff)).less_signed(W::all(smallest)));
            let compared = inlined!(|a: W, b: W| {
                let unlike = inlined!(|is_so: W, outcome: u32| is_so & W::all(outcome ^ unordered));
                let ordered =
                    unlike(a.float_less(b), less) | unlike(a.float_equal(b), equal) | unlike(b.float_less(a), greater);
                ([], ordered ^ W::all(unordered))
            });
            if !flushes && !plan.has_signs() {
                return plan.step::<W, MASK, 2, 0>(inlined!(|[a, b]: [W; 2], _| compared(a, b)));
            }
            let [first, second] = plan.signs();
            plan.step::<W, MASK, 2, 0>(inlined!(|[a, b]: [W; 2], _| compared(
                flushed(first.on(a)),
                flushed(second.on(b))
            )))
        }
        _ => Err(general),
    }
}
