//! The scalar operations that have a short way.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::Type::{B32, B64, I32, U32, U64};
use gfxasm_isa::{Condition, Logic};

use crate::semantics::logic;
use crate::step::{Step, wave_step};
use crate::wave::arithmetic::Wiring;
use crate::wave::operand::{Origin, Source};
use crate::wave::{Wave, slot};

/// A source that is read with no branch: two registers, either of which can be the one that is 0, and a constant.
#[derive(Clone, Copy)]
struct Input {
    slots: [u8; 2],
    constant: u64,
}

impl Input {
    fn new(origin: Origin, is_wide: bool) -> Option<Input> {
        match origin {
            Origin::Scalar(low) => {
                Some(Input { slots: [low, if is_wide { low + 1 } else { slot::ZERO }], constant: 0 })
            }
            Origin::Constant(bits) => {
                Some(Input { slots: [slot::ZERO; 2], constant: if is_wide { bits } else { bits & 0xffff_ffff } })
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn read(&self, wave: &Wave) -> u64 {
        u64::from(wave.scalar(self.slots[0])) | u64::from(wave.scalar(self.slots[1])) << 32 | self.constant
    }
}

struct Plan {
    inputs: [Input; 2],
    result: u8,
    flag: u8,
}

impl Plan {
    /// The function is given both sources and SCC. `WIDE` says whether its result has 64 bits.
    fn step<const WIDE: bool>(self, function: impl Fn(u64, u64, bool) -> (u64, bool) + Send + 'static) -> Step {
        wave_step(move |wave| {
            let (value, flag) =
                function(self.inputs[0].read(wave), self.inputs[1].read(wave), wave.scalar(slot::SCC) != 0);
            if WIDE {
                wave.set_pair(self.result, value)
            } else {
                wave.set_scalar(self.result, value as u32)
            }
            wave.set_scalar(self.flag, flag.into());
        })
    }

    fn word(self, function: impl Fn(u32, u32, bool) -> (u32, bool) + Send + 'static) -> Step {
        self.step::<false>(move |a, b, scc| {
            let (value, flag) = function(a as u32, b as u32, scc);
            (value.into(), flag)
        })
    }

    /// A function for both widths. SCC says that the result is not 0.
    fn bits(self, is_wide: bool, function: impl Fn(u64, u64, bool) -> u64 + Send + 'static) -> Step {
        match is_wide {
            true => self.step::<true>(move |a, b, scc| (function(a, b, scc), function(a, b, scc) != 0)),
            false => self.step::<false>(move |a, b, scc| (function(a, b, scc), function(a, b, scc) as u32 != 0)),
        }
    }
}

pub(crate) fn lower(operation: Operation, wiring: &Wiring) -> Option<Step> {
    let input = |source: &Source| Input::new(source.origin, source.is_wide);
    let result = match wiring.result.map(|result| result.origin) {
        Some(Origin::Scalar(slot)) => slot,
        _ => slot::SINK,
    };
    let inputs = [input(&wiring.sources[0])?, input(&wiring.sources[1])?];
    let plan = Plan { inputs, result, flag: wiring.flag_results[0].unwrap_or(slot::SINK) };
    let signed = |(value, overflows): (i32, bool)| (value as u32, overflows);
    Some(match operation {
        Move(ty @ (B32 | B64)) => plan.bits(ty == B64, |a, _, _| a),
        SelectReversed(ty) => plan.bits(ty == B64, |a, b, scc| if scc { a } else { b }),
        Operation::Logic(Logic::And, ty) => plan.bits(ty == B64, |a, b, _| a & b),
        Operation::Logic(Logic::Or, ty) => plan.bits(ty == B64, |a, b, _| a | b),
        Operation::Logic(Logic::Xor, ty) => plan.bits(ty == B64, |a, b, _| a ^ b),
        Operation::Logic(Logic::AndNot, ty) => plan.bits(ty == B64, |a, b, _| a & !b),
        Operation::Logic(Logic::OrNot, ty) => plan.bits(ty == B64, |a, b, _| a | !b),
        Add(U64) => plan.bits(true, |a, b, _| a.wrapping_add(b)),
        Multiply(ty @ (U32 | U64)) => plan.bits(ty == U64, |a, b, _| a.wrapping_mul(b)),
        MultiplyHigh(U32) => plan.bits(false, |a, b, _| a.wrapping_mul(b) >> 32),
        ShiftLeft(B32) => plan.bits(false, |a, b, _| a << (b & 31)),
        ShiftLeft(B64) => plan.bits(true, |a, b, _| a << (b & 63)),
        ShiftRight(U32) => plan.bits(false, |a, b, _| a >> (b & 31)),
        ShiftRight(I32) => plan.bits(false, |a, b, _| (a as i32 >> (b & 31)) as u64),
        AddCarry => plan.word(|a, b, _| a.overflowing_add(b)),
        AddCarryIn => plan.word(u32::carrying_add),
        SubtractBorrow => plan.word(|a, b, _| a.overflowing_sub(b)),
        SubtractBorrowIn => plan.word(u32::borrowing_sub),
        AddOverflow => plan.word(move |a, b, _| signed((a as i32).overflowing_add(b as i32))),
        SubtractOverflow => plan.word(move |a, b, _| signed((a as i32).overflowing_sub(b as i32))),
        Compare(condition, ty @ (I32 | U32 | U64)) => {
            // The conditions count through the sets of less, equal and greater.
            let outcomes = Condition::ALL.iter().position(|&known| known == condition)?;
            let sign = if ty == I32 { 1 << 31 } else { 0 };
            plan.step::<false>(move |a, b, _| (0, outcomes >> ((a ^ sign).cmp(&(b ^ sign)) as i32 + 1) & 1 != 0))
        }
        _ => return None,
    })
}

/// `s_and_saveexec` and its kin. The result is the old EXEC if `saves`, and else the new one.
pub(crate) fn on_exec(function: Logic, source: Origin, result: u8, is_wide: bool, saves: bool) -> Step {
    let slots = |low: u8, none: u8| [low, if is_wide { low.wrapping_add(1) } else { none }];
    let exec = Input { slots: slots(slot::EXEC, slot::ZERO), constant: 0 };
    let (results, execs) = (slots(result, slot::SINK), slots(slot::EXEC, slot::SINK));
    let (input, all) = (Input::new(source, is_wide), if is_wide { u64::MAX } else { 0xffff_ffff });
    let rows = [(0, 0), (0, all), (all, 0), (all, all)].map(|(a, b)| logic(function, a, b) & all);
    wave_step(move |wave| {
        let (a, old) = (input.map_or_else(|| source.read(wave, 0, is_wide), |input| input.read(wave)), exec.read(wave));
        let new = !a & (!old & rows[0] | old & rows[1]) | a & (!old & rows[2] | old & rows[3]);
        for (slots, value) in [(results, if saves { old } else { new }), (execs, new)] {
            wave.set_scalar(slots[0], value as u32);
            wave.set_scalar(slots[1], (value >> 32) as u32);
        }
        wave.set_scalar(slot::SCC, (new != 0).into());
    })
}
