//! The formats of a buffer's elements, and how their components are converted.

use gfxasm_isa::{Feature, Processor, Type};

use super::{Float, Format, Rounding, low_bits, sign_extended};

/// The bits of each component, from the lowest up, for each data format from 1 on.
const SIZES: [&[u32]; 14] = [
    &[8],
    &[16],
    &[8, 8],
    &[32],
    &[16, 16],
    &[11, 11, 10],
    &[10, 11, 11],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8; 4],
    &[32; 2],
    &[16; 4],
    &[32; 3],
    &[32; 4],
];

/// What a component's bits stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A fraction of the largest integer.
    Normalised,
    /// An integer that registers hold as a float.
    Scaled,
    Integer,
    Float,
}

#[derive(Clone, Copy)]
pub(crate) struct ElementFormat {
    pub sizes: &'static [u32],
    kind: Kind,
    is_signed: bool,
}

/// A bit for each number format that goes with a data format. gfx10 and later number these pairs in order.
fn number_formats(sizes: &[u32], is_gfx11: bool) -> u8 {
    match sizes {
        [32, ..] => 0b1011_0000,
        [_, 11, _] if is_gfx11 => 0b1000_0000,
        [2, ..] if is_gfx11 => 0b0011_0011,
        [16, ..] | [_, 11, _] => 0b1011_1111,
        _ => 0b0011_1111,
    }
}

impl ElementFormat {
    /// Before gfx10, the code is a data format, with a number format above its four bits.
    pub fn numbered(code: u32, processor: Processor) -> Option<ElementFormat> {
        let is_defined =
            |&(sizes, number): &(&[u32], u32)| number_formats(sizes, processor.has(Feature::Gfx11)) >> number & 1 != 0;
        let (sizes, number) = if processor.has(Feature::Gfx10) {
            let pairs = SIZES.into_iter().flat_map(|sizes| (0..8).map(move |number| (sizes, number)));
            pairs.filter(is_defined).nth(code.checked_sub(1)? as usize)?
        } else {
            Some((*SIZES.get((code & 15).checked_sub(1)? as usize)?, code >> 4 & 7)).filter(is_defined)?
        };
        let kind = [Kind::Normalised, Kind::Scaled, Kind::Integer, Kind::Float][number as usize / 2];
        Some(ElementFormat { sizes, kind, is_signed: number % 2 == 1 })
    }

    /// Its number format, as gfx9 numbers them.
    pub fn number(self) -> u32 {
        2 * self.kind as u32 + u32::from(self.is_signed)
    }

    pub fn bytes(self) -> u32 {
        self.sizes.iter().sum::<u32>() / 8
    }

    /// The number 1 in a register of `width` bits.
    pub fn one(self, width: u32) -> u64 {
        if self.kind == Kind::Integer { 1 } else { float(width).write(1.0) }
    }

    fn limits(self, size: u32) -> (i64, i64) {
        let most = low_bits(size - u32::from(self.is_signed)) as i64;
        (if self.is_signed { -most - 1 } else { 0 }, most)
    }

    fn integer(self, bits: u64, size: u32) -> i64 {
        if self.is_signed { sign_extended(bits, size) } else { (bits & low_bits(size)) as i64 }
    }

    /// A component of `size` bits as a register of `width` bits gets it.
    pub fn unpacked(self, bits: u64, size: u32, width: u32) -> u64 {
        let (integer, result) = (self.integer(bits, size), float(width));
        match self.kind {
            Kind::Integer => integer as u64 & low_bits(width),
            Kind::Scaled => result.write(integer as f64),
            Kind::Normalised => result.write((integer as f64 / self.limits(size).1 as f64).max(-1.0)),
            Kind::Float => truncating(width).write(float(size).read(bits & low_bits(size))),
        }
    }

    /// The other way round. What does not fit saturates, and a float is rounded towards 0.
    pub fn packed(self, bits: u64, size: u32, width: u32) -> u64 {
        let (number, (least, most)) = (float(width).read(bits), self.limits(size));
        let integer = match self.kind {
            Kind::Integer => self.integer(bits, width),
            Kind::Scaled => number as i64,
            Kind::Normalised => (number.clamp(-1.0, 1.0) * most as f64).round_ties_even() as i64,
            Kind::Float if size < 16 && number < 0.0 => return 0,
            Kind::Float => return truncating(size).write(number) & low_bits(size),
        };
        integer.clamp(least, most) as u64 & low_bits(size)
    }
}

/// Floats of 10 and 11 bits have no sign.
fn float(size: u32) -> Float {
    let narrow = Format { exponent_bits: 5, fraction_bits: size.min(15).saturating_sub(5) };
    Float { quiets: false, ..Format::of(Type::F32).filter(|_| size == 32).unwrap_or(narrow).plain() }
}

fn truncating(size: u32) -> Float {
    Float { rounding: Rounding::TowardsZero, ..float(size) }
}
