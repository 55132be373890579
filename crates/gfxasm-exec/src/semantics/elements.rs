//! Operations on runs of elements that lie side by side in a lane's registers: conversions of small floats, rounding at
//! random, and tables.

use gfxasm_isa::Operation::{self, *};
use gfxasm_isa::{Feature, Type};

use super::bits::next_random;
use super::integer::differences;
use super::{Conditions, Float, Formula, Mode, Rounding, Small, fit, low_bits, value};

/// Sets the words of a result, which start at 0, from the words of three sources.
pub(crate) type WideFormula = Box<dyn Fn([&[u32]; 3], &mut [u32]) + Send + Sync>;

/// An element of up to 32 bits. Past the end, it is 0.
pub(crate) fn element(words: &[u32], size: u32, index: u32) -> u64 {
    let (first, word) = (size * index, |at: u32| u64::from(words.get(at as usize).copied().unwrap_or(0)));
    (word(first / 32) | word(first / 32 + 1) << 32) >> (first % 32) & low_bits(size)
}

/// The element must have been 0.
pub(crate) fn set_element(words: &mut [u32], size: u32, index: u32, bits: u64) {
    let (first, moved) = (size * index, (bits & low_bits(size)) << (size * index % 32));
    words.iter_mut().skip(first as usize / 32).zip([moved, moved >> 32]).for_each(|(word, part)| *word |= part as u32);
}

pub(crate) fn wide_formula(operation: Operation, conditions: &Conditions) -> Option<WideFormula> {
    let saturates = conditions.saturates;
    Some(match operation {
        LookUp(ty) => Box::new(move |[high, low, indices], result| {
            let size = ty.bits();
            let (split, mut table) = (size.div_ceil(4) as usize, [0; 4]);
            let words = low.iter().take(split).chain(high);
            table.iter_mut().zip(words).for_each(|(entry, &word)| *entry = word);
            (0..16).for_each(|at| set_element(result, size, at, element(&table, size, element(indices, 4, at) as u32)));
        }),
        MaskedQuadDifferenceSum(Type::U32) => Box::new(move |[a, b, c], result| {
            for at in 0..4 {
                let bytes = (element(a, 32, 0) | element(a, 32, 1) << 32) >> (8 * at);
                let sum = differences(Type::U8, bytes, element(b, 32, 0), true) + i128::from(element(c, 32, at));
                set_element(result, 32, at, fit(Type::U32, sum, saturates));
            }
        }),
        _ => Conversion::of(operation)?.formula(conditions)?,
    })
}

/// The formula of a conversion whose operands have at most two words.
pub(super) fn formula(operation: Operation, conditions: &Conditions) -> Option<Formula> {
    let convert = Conversion::of(operation)?.formula(conditions)?;
    Some(value(move |x| {
        let ([a, b, c], mut result) = ([x.a, x.b, x.c].map(|it| [it as u32, (it >> 32) as u32]), [0; 2]);
        convert([&a, &b, &c], &mut result);
        u64::from(result[0]) | u64::from(result[1]) << 32
    }))
}

/// A conversion that has a small float on one side, or that rounds at random.
#[derive(Clone, Copy)]
pub(crate) struct Conversion {
    pub to: Type,
    pub from: Type,
    /// The elements of the result.
    pub count: u32,
    /// With two, they take turns to give an element.
    pub sources: u32,
    /// Random bits come from the next source, and then the scale.
    is_random: bool,
    /// The first bit of its exponent.
    scale: Option<u32>,
}

impl Conversion {
    pub fn of(operation: Operation) -> Option<Conversion> {
        let (to, from, count, sources, is_random, scale) = match operation {
            Convert(to, from) => (to, from, 1, 1, false, None),
            ConvertPair(to, from) => (to, from, 2, 1, false, None),
            PackConverted(to, from) => (to, from, 2, 2, false, None),
            ConvertRandom(to, from) => (to, from, 1, 1, true, None),
            PackRandom(to, from) => (to, from, 2, 2, true, None),
            ConvertScaled(to, from, count) => (to, from, count, 1, false, Some(23)),
            ConvertScaledRandom(to, from, count) => (to, from, count, 1, true, Some(23)),
            PackScaled(to, from, count) => (to, from, 2 * count, 2, false, Some(23)),
            ConvertBlockScaled(to, from, count) => (to, from, count, 1, false, Some(0)),
            _ => return None,
        };
        let is_small = |ty: Type| ty.is_float() && ty.bits() <= 8;
        let conversion = Conversion { to, from, count: count.into(), sources, is_random, scale };
        (is_random || is_small(to) || is_small(from)).then_some(conversion)
    }

    fn formula(self, conditions: &Conditions) -> Option<WideFormula> {
        let Conversion { to, from, count, sources, is_random, scale } = self;
        let (mode, is_gfx1250) = (conditions.mode, conditions.has(Feature::Gfx1250));
        // On gfx125x, `clamp` asks for E5M3 in place of `fp8`.
        let small = |ty| match ty {
            Type::Fp8 if is_gfx1250 && conditions.saturates => Some(Small::E5M3),
            _ => Small::of(ty, mode.processor),
        };
        let coding = |ty| small(ty).map(Coding::Small).or_else(|| mode.float(ty).map(Coding::Ordinary));
        let (reader, writer) = (coding(from)?, coding(to)?);
        let writer = match writer {
            Coding::Ordinary(float) => Coding::Ordinary(Float {
                rounding: Rounding::Nearest,
                flushes_results: float.flushes_results && is_random,
                ..float
            }),
            small => small,
        };
        let saturates = mode.bits & Mode::FP16_OVERFLOW != 0;
        let refuses_infinity = saturates && is_gfx1250 && scale.is_some() && to.bits() == 8;
        // gfx125x gives each of several elements half a word of random bits.
        let shares_word = is_gfx1250 && count > 1;
        Some(Box::new(move |operands, result| {
            let further = |index: u32| element(operands[(sources + index) as usize], 32, 0);
            let power = scale.map_or(1.0, |first| Small::E8M0.value(further(is_random.into()) >> first));
            let factor = if to.bits() < from.bits() { power.recip() } else { power };
            let mut state = if is_random { further(0) as u32 } else { 0 };
            for index in 0..count {
                let number =
                    match reader.read(element(operands[(index % sources) as usize], from.bits(), index / sources)) {
                        number if number.is_nan() => number,
                        _ if power.is_nan() => power,
                        number if number.is_infinite() && refuses_infinity => f64::NAN.copysign(number),
                        number => number * factor,
                    };
                let random = match (shares_word, index % 2) {
                    (true, 0) => state << 16,
                    (true, _) => state & !0xffff,
                    (false, _) => state,
                };
                if !shares_word || index % 2 == 1 {
                    state = next_random(state);
                }
                set_element(result, to.bits(), index, writer.write(number, is_random.then_some(random), saturates));
            }
        }))
    }
}

#[derive(Clone, Copy)]
enum Coding {
    Small(Small),
    Ordinary(Float),
}

impl Coding {
    fn read(self, bits: u64) -> f64 {
        match self {
            Coding::Small(format) => format.value(bits),
            Coding::Ordinary(float) => float.read(bits),
        }
    }

    /// `random` is a fraction of the last place, which is added to the magnitude before the rest is cut off.
    fn write(self, number: f64, random: Option<u32>, saturates: bool) -> u64 {
        let needed = 1.0 - libm::scalbn(random.unwrap_or(0).into(), -32);
        let at_random = |steps: f64| steps.floor() + f64::from(steps.fract() >= needed);
        match self {
            Coding::Small(format) if random.is_some() => format.rounded(number, saturates, at_random),
            Coding::Small(format) => format.write(number, saturates),
            Coding::Ordinary(float) if random.is_some() && number.is_finite() => {
                let place = libm::ilogb(number).max(1 - float.format.bias()) - float.format.fraction_bits as i32;
                float.write(libm::scalbn(at_random(libm::scalbn(number.abs(), -place)), place).copysign(number))
            }
            Coding::Ordinary(float) => float.write(number),
        }
    }
}
