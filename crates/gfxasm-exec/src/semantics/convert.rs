//! Conversions between types.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Feature, Type};

use super::exact::Exact;
use super::{Conditions, Float, Formula, Rounding, fit, integer, limits, sign_extended, value};

type Conversion = Box<dyn Fn(u64) -> u64 + Send + Sync>;

pub(super) fn formula(operation: Operation, conditions: &Conditions) -> Option<Formula> {
    let single = conditions.mode.float(Type::F32)?;
    let of_first = |convert: Conversion| value(move |x| convert(x.a));
    let of_both = |convert: Conversion| value(move |x| convert(x.a) | convert(x.b) << 16);
    Some(match operation {
        Convert(to, from) => of_first(conversion(to, from, conditions)?),
        ConvertHigh => {
            let convert = conversion(Type::F32, Type::F16, conditions)?;
            value(move |x| convert(x.a >> 16))
        }
        ConvertNearest => of_first(to_integer(Type::I32, single, |a| (a + 0.5).floor())),
        ConvertFloor => of_first(to_integer(Type::I32, single, f64::floor)),
        ConvertByte(byte) => value(move |x| single.write((x.a >> (8 * byte) & 0xff) as f64)),
        ConvertSixteenths => value(move |x| single.write(sign_extended(x.a, 4) as f64 / 16.0)),
        ConvertIntoByte => {
            let convert = to_integer(Type::U8, single, f64::round_ties_even);
            value(move |x| {
                let at = 8 * (x.b & 3);
                x.c & 0xffff_ffff & !(0xff << at) | convert(x.a) << at
            })
        }
        Normalise(to, from) => of_first(normalised(to, conditions.mode.float(from)?)),
        PackNormalised(to, from) => of_both(normalised(to, conditions.mode.float(from)?)),
        PackConverted(to, from) => of_both(conversion(to, from, conditions)?),
        PackFloats => of_both(conversion(Type::F16, Type::F16, conditions)?),
        PackTruncated => {
            let half = Float { rounding: Rounding::TowardsZero, ..conditions.mode.float(Type::F16)? };
            of_both(Box::new(move |bits| half.write(single.read(bits))))
        }
        Saturate(to, from) => value(move |x| {
            let narrowed =
                |index: u32| fit(to, integer(from, x.a >> (index * from.bits())), true) << (index * to.bits());
            (0..32 / from.bits()).map(narrowed).sum()
        }),
        _ => return None,
    })
}

fn conversion(to: Type, from: Type, conditions: &Conditions) -> Option<Conversion> {
    // Before gfx8, MODE says nothing of half-precision denormals, and they are kept.
    let float = |ty: Type| {
        let keeps = ty == Type::F16 && !conditions.has(Feature::Gfx8);
        conditions.mode.float(ty).map(|float| if keeps { float.flushing(false) } else { float })
    };
    Some(match (to.is_float(), from.is_float()) {
        (true, true) => {
            let (to, from) = (float(to)?, float(from)?);
            Box::new(move |bits| to.write(from.read(bits)))
        }
        (true, false) => {
            let to = float(to)?;
            Box::new(move |bits| to.round(Exact::of_integer(integer(from, bits))))
        }
        (false, true) => to_integer(to, float(from)?, f64::trunc),
        (false, false) => Box::new(move |bits| fit(to, integer(from, bits), true)),
    })
}

/// It saturates, and a NaN gives 0.
fn to_integer(to: Type, from: Float, round: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Conversion {
    Box::new(move |bits| fit(to, (round(from.read(bits)) as i64).into(), true))
}

/// -1 becomes the opposite of the largest integer, never the smallest.
fn normalised(to: Type, from: Float) -> Conversion {
    to_integer(to, from, move |a| (a.clamp(-1.0, 1.0) * limits(to).1 as f64).round_ties_even())
}
