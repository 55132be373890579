//! Sums and products of integers.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::Type::{self, I24, I32, U8, U24, U32};

use super::{Conditions, Formula, Inputs, fit, integer, low_bits, value};

pub(super) fn formula(operation: Operation, conditions: &Conditions) -> Option<Formula> {
    let saturates = conditions.saturates;
    let of = |ty: Type, function: fn(i128, i128, i128) -> i128| {
        let whole = widened(ty);
        value(move |x| fit(whole, function(integer(ty, x.a), integer(ty, x.b), integer(whole, x.c)), saturates))
    };
    // The flag says that the result does not fit.
    let checked = |ty: Type, function: fn(i128, i128, i128) -> i128| -> Formula {
        Box::new(move |x| {
            let result = function(integer(ty, x.a), integer(ty, x.b), x.flag.into());
            (fit(ty, result, saturates), integer(ty, result as u64) != result)
        })
    };
    Some(match operation {
        Add(ty) => of(ty, |a, b, _| a + b),
        Subtract(ty) => of(ty, |a, b, _| a - b),
        SubtractReversed(ty) => of(ty, |a, b, _| b - a),
        Add3 => of(U32, |a, b, c| a + b + c),
        XorAdd => of(U32, |a, b, c| (a ^ b) + c),
        AddCarry => checked(U32, |a, b, _| a + b),
        AddCarryIn => checked(U32, |a, b, carry| a + b + carry),
        SubtractBorrow => checked(U32, |a, b, _| a - b),
        SubtractBorrowIn => checked(U32, |a, b, borrow| a - b - borrow),
        SubtractBorrowReversed => checked(U32, |a, b, _| b - a),
        SubtractBorrowInReversed => checked(U32, |a, b, borrow| b - a - borrow),
        AddOverflow => checked(I32, |a, b, _| a + b),
        SubtractOverflow => checked(I32, |a, b, _| a - b),
        ShiftLeftAddCarry(count) => Box::new(move |x| {
            let sum = (u64::from(x.a as u32) << count) + u64::from(x.b as u32);
            (sum & low_bits(32), sum >> 32 != 0)
        }),
        Absolute => of(I32, |a, _, _| a.abs()),
        // The difference wraps first.
        AbsoluteDifference => of(I32, |a, b, _| ((a - b) as i32).unsigned_abs().into()),
        Multiply(ty) => of(ty, |a, b, _| a.wrapping_mul(b)),
        MultiplyHigh(ty) => of(ty, |a, b, _| (a * b) >> 32),
        MultiplyAdd(ty) => of(ty, |a, b, c| a * b + c),
        MultiplyAddWide(wide, narrow) => Box::new(move |x| {
            let result = integer(narrow, x.a) * integer(narrow, x.b) + integer(wide, x.c);
            (fit(wide, result, saturates), result >> 64 & 1 != 0)
        }),
        AverageBytes => value(|x| {
            let byte = |bits: u64, at: u32| bits >> at & 0xff;
            [0, 8, 16, 24].map(|at| ((byte(x.a, at) + byte(x.b, at) + (byte(x.c, at) & 1)) / 2) << at).into_iter().sum()
        }),
        DifferenceSum(ty) => accumulated(saturates, move |x| differences(ty, x.a, x.b, false)),
        DifferenceSumHigh => accumulated(saturates, |x| differences(U8, x.a, x.b, false) << 16),
        MaskedDifferenceSum => accumulated(saturates, |x| differences(U8, x.a, x.b, true)),
        QuadDifferenceSum | MaskedQuadDifferenceSum(Type::U16) => value(move |x| {
            let sum = |at: u32| differences(U8, x.a >> (8 * at), x.b, operation != QuadDifferenceSum);
            (0..4)
                .map(|at| fit(Type::U16, sum(at) + integer(Type::U16, x.c >> (16 * at)), saturates) << (16 * at))
                .sum()
        }),
        _ => return None,
    })
}

/// The type of a product and of its addend.
fn widened(ty: Type) -> Type {
    match ty {
        I24 => I32,
        U24 => U32,
        _ => ty,
    }
}

fn accumulated(saturates: bool, term: impl Fn(Inputs) -> i128 + Send + Sync + 'static) -> Formula {
    value(move |x| fit(U32, term(x) + integer(U32, x.c), saturates))
}

/// The sum of the absolute differences of the elements in two words.
pub(super) fn differences(ty: Type, a: u64, b: u64, skips_zeros: bool) -> i128 {
    let pairs = (0..32).step_by(ty.bits() as usize).map(|at| (integer(ty, a >> at), integer(ty, b >> at)));
    pairs.filter(|&(_, b)| b != 0 || !skips_zeros).map(|(a, b)| (a - b).abs()).sum()
}
