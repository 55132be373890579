//! Sums, products and functions of floats.

use std::f64::consts::TAU;

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Cube, Feature, Type};

use super::exact::Exact;
use super::format::or_invalid;
use super::{Conditions, Float, Formula, Rounding, fit, integer, value};

pub(super) fn formula(operation: Operation, conditions: &Conditions) -> Option<Formula> {
    arithmetic(operation, conditions).or_else(|| function(operation, conditions))
}

fn of(float: Float, function: impl Fn(Float, f64, f64, f64) -> u64 + Send + Sync + 'static) -> Formula {
    value(move |x| function(float, float.read(x.a), float.read(x.b), float.read(x.c)))
}

fn twice_rounded(float: Float, a: f64, b: f64, c: f64) -> u64 {
    float.add(float.read(float.multiply(a, b)), c)
}

/// The factors, as both 0 if either is.
fn legacy(a: f64, b: f64) -> (f64, f64) {
    if a == 0.0 || b == 0.0 { (0.0, 0.0) } else { (a, b) }
}

fn arithmetic(operation: Operation, conditions: &Conditions) -> Option<Formula> {
    let float = |ty| conditions.mode.float(ty);
    let single = float(Type::F32)?;
    Some(match operation {
        Add(ty) => of(float(ty)?, |f, a, b, _| f.add(a, b)),
        Subtract(ty) => of(float(ty)?, |f, a, b, _| f.add(a, -b)),
        SubtractReversed(ty) => of(float(ty)?, |f, a, b, _| f.add(b, -a)),
        Multiply(ty) => of(float(ty)?, |f, a, b, _| f.multiply(a, b)),
        Fma(ty) => of(float(ty)?, |f, a, b, c| f.fma(a, b, c, 0)),
        MultiplyAdd(ty) => of(float(ty)?.flushing(true), twice_rounded),
        MultiplyLegacy => of(single, |f, a, b, _| f.multiply(legacy(a, b).0, legacy(a, b).1)),
        MultiplyAddLegacy => {
            of(single.flushing(true), |f, a, b, c| twice_rounded(f, legacy(a, b).0, legacy(a, b).1, c))
        }
        FmaLegacy => of(single, |f, a, b, c| f.fma(legacy(a, b).0, legacy(a, b).1, c, 0)),
        MultiplyLighting => of(single, |f, a, b, c| match b > f32::MIN.into() && c > 0.0 {
            true => f.multiply(legacy(a, b).0, legacy(a, b).1),
            false => f.write(f32::MIN.into()),
        }),
        FmaMixed(ty, _) | MultiplyAddMixed(ty, _) => {
            let is_fused = matches!(operation, FmaMixed(..));
            let inner = if is_fused { single } else { single.flushing(true) };
            let [a, b, c] = conditions.sources.map(|ty| if ty == Type::F32 { Some(inner) } else { float(ty) });
            let (a, b, c, outer) = (a?, b?, c?, float(ty)?);
            value(move |x| {
                let (a, b, c) = (a.read(x.a), b.read(x.b), c.read(x.c));
                let result = if is_fused { inner.fma(a, b, c, 0) } else { twice_rounded(inner, a, b, c) };
                outer.write(inner.format.value(result))
            })
        }
        Scale(ty) => {
            let (f, power) = (float(ty)?, conditions.sources[1]);
            value(move |x| match f.read(x.a) {
                a if a.is_finite() => f.round(Exact::of(a).scaled(integer(power, x.b).clamp(-4096, 4096) as i32)),
                a => f.write(a),
            })
        }
        Exponent(ty) => {
            let (f, result) = (float(ty)?, if ty == Type::F16 { Type::I16 } else { Type::I32 });
            value(move |x| {
                fit(result, Some(f.read(x.a)).filter(|a| a.is_finite()).map_or(0, |a| libm::frexp(a).1).into(), false)
            })
        }
        Fraction(ty) => of(float(ty)?, |f, a, _, _| {
            let (fraction, under_one) = (f.add(a, -a.floor()), f.write(1.0) - 1);
            if a.is_finite() { (fraction & !f.format.sign()).min(under_one) } else { fraction }
        }),
        Operation::Cube(asked) => of(single, move |f, x, y, z| f.write(cube(asked, x, y, z))),
        _ => return None,
    })
}

/// A NaN passes through.
fn unary(float: Float, function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Formula {
    value(move |x| {
        let a = float.read(x.a);
        float.write(if a.is_nan() { a } else { or_invalid(function(a)) })
    })
}

fn function(operation: Operation, conditions: &Conditions) -> Option<Formula> {
    let float = |ty| conditions.mode.float(ty);
    // The hardware's result is within one unit in the last place of these.
    let approximate = |ty: Type, function: fn(f64) -> f64| {
        let f = Float { rounding: Rounding::Nearest, ..float(ty)? };
        let largest = if f.saturates { f.format.value(f.format.infinity() - 1) } else { f64::INFINITY };
        let limited = move |a: f64| if a.is_finite() { function(a).clamp(-largest, largest) } else { function(a) };
        Some(unary(if ty == Type::F32 { f.flushing(true) } else { f }, limited))
    };
    let turned = |ty: Type, quarters: f64| {
        // Before gfx9, an angle of over 256 turns counts as 0.
        let most = if conditions.has(Feature::Gfx9) { f64::MAX } else { 256.0 };
        let sine = move |a: f64| sine(if a.is_finite() && a.abs() > most { 0.0 } else { a }, quarters);
        Some(unary(Float { rounding: Rounding::Nearest, ..float(ty)? }, sine))
    };
    match operation {
        Floor(ty) => Some(unary(float(ty)?, f64::floor)),
        Ceiling(ty) => Some(unary(float(ty)?, f64::ceil)),
        Truncate(ty) => Some(unary(float(ty)?, f64::trunc)),
        RoundEven(ty) => Some(unary(float(ty)?, f64::round_ties_even)),
        Mantissa(ty) => Some(unary(float(ty)?, |a| libm::frexp(a).0)),
        Reciprocal(ty) => approximate(ty, f64::recip),
        SquareRoot(ty) => approximate(ty, f64::sqrt),
        ReciprocalRoot(ty) => approximate(ty, |a| a.sqrt().recip()),
        Exp2(ty) => approximate(ty, libm::exp2),
        Log2(ty) => approximate(ty, libm::log2),
        Tanh(ty) => Some(unary(Float { rounding: Rounding::Nearest, ..float(ty)? }, libm::tanh)),
        Sin(ty) => turned(ty, 0.0),
        Cos(ty) => turned(ty, 1.0),
        ReciprocalClamped(ty) => without_infinity(Reciprocal(ty), ty, true, conditions),
        ReciprocalRootClamped(ty) => without_infinity(ReciprocalRoot(ty), ty, true, conditions),
        Log2Clamped => without_infinity(Log2(Type::F32), Type::F32, true, conditions),
        ReciprocalLegacy => without_infinity(Reciprocal(Type::F32), Type::F32, false, conditions),
        ReciprocalRootLegacy => without_infinity(ReciprocalRoot(Type::F32), Type::F32, false, conditions),
        _ => None,
    }
}

/// Another operation, with the largest finite number or 0 in place of an infinite result.
fn without_infinity(operation: Operation, ty: Type, is_largest: bool, conditions: &Conditions) -> Option<Formula> {
    let (inner, format) = (function(operation, conditions)?, conditions.mode.float(ty)?.format);
    Some(value(move |x| match inner(x).0 {
        result if !format.value(result).is_infinite() => result,
        result if is_largest => result - 1,
        result => result & format.sign(),
    }))
}

/// The sine of so many turns and quarter turns. Whole quarters are taken off exactly, so zeros and ones are exact.
fn sine(turns: f64, quarters: f64) -> f64 {
    if turns == 0.0 && quarters == 0.0 {
        return turns;
    }
    let within = turns - turns.round();
    let nearest = (4.0 * within).round();
    let angle = TAU * (within - nearest / 4.0);
    match (nearest + quarters) as i32 & 3 {
        0 => libm::sin(angle),
        1 => libm::cos(angle),
        2 => 0.0 - libm::sin(angle),
        _ => -libm::cos(angle),
    }
}

fn cube(asked: Cube, x: f64, y: f64, z: f64) -> f64 {
    let towards = |major: f64, along: f64| if major < 0.0 { -along } else { along };
    let (axis, major, s, t) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (2.0, z, towards(z, x), -y)
    } else if y.abs() >= x.abs() {
        (1.0, y, x, towards(y, z))
    } else {
        (0.0, x, towards(x, -z), -y)
    };
    match asked {
        Cube::Face => 2.0 * axis + f64::from(major < 0.0),
        Cube::S => s,
        Cube::T => t,
        Cube::Major if major.is_nan() => major,
        Cube::Major => 2.0 * major,
    }
}
