//! Each operation as a pure function of one lane's values. Nothing here knows encodings, registers or other lanes.

pub(crate) mod atomic;
mod bits;
mod compare;
mod component;
mod convert;
mod division;
mod dot;
mod elements;
mod exact;
mod float;
mod format;
mod integer;
mod mode;
mod small;

use gfxasm_isa::{Feature, Operation, Type};

pub(crate) use bits::logic;
pub(crate) use component::ElementFormat;
pub(crate) use elements::{Conversion, element, set_element, wide_formula};
pub(crate) use exact::Exact;
pub(crate) use format::{Float, Format, Rounding, or_invalid};
pub(crate) use mode::Mode;
pub(crate) use small::Small;

/// What one lane gives an operation. The bits above each source's type are ignored.
#[derive(Clone, Copy, Default)]
pub(crate) struct Inputs {
    pub a: u64,
    pub b: u64,
    pub c: u64,
    /// The lane's bit of the mask that is read, or SCC.
    pub flag: bool,
    pub lane: u32,
}

/// Gives the result, with zeros above its type, and the bit for a mask or SCC.
pub(crate) type Formula = Box<dyn Fn(Inputs) -> (u64, bool) + Send + Sync>;

/// What a formula depends on besides its operation. It is all known before the instruction runs.
#[derive(Clone, Copy)]
pub(crate) struct Conditions {
    pub mode: Mode,
    /// Whether an integer result saturates.
    pub saturates: bool,
    pub truth_table: u8,
    /// The types of the sources, which differ from one to the next in mixed arithmetic.
    pub sources: [Type; 3],
}

impl Conditions {
    fn has(&self, feature: Feature) -> bool {
        self.mode.processor.has(feature)
    }
}

/// The formula of an operation on one value or on each element of a pair, if it is a function of one lane.
pub(crate) fn formula(operation: Operation, conditions: &Conditions) -> Option<Formula> {
    let families = [
        elements::formula,
        float::formula,
        integer::formula,
        bits::formula,
        compare::formula,
        convert::formula,
        division::formula,
        dot::formula,
    ];
    families.into_iter().find_map(|family| family(operation, conditions))
}

/// A formula whose flag says that its result is not 0.
fn value(function: impl Fn(Inputs) -> u64 + Send + Sync + 'static) -> Formula {
    Box::new(move |inputs| {
        let result = function(inputs);
        (result, result != 0)
    })
}

/// The low `count` bits.
#[inline]
pub(crate) fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The low `count` bits of a value, extended by their sign.
#[inline]
pub(crate) fn sign_extended(bits: u64, count: u32) -> i64 {
    (bits << (64 - count)) as i64 >> (64 - count)
}

/// The integer that these bits are, as this type or its element.
pub(crate) fn integer(ty: Type, bits: u64) -> i128 {
    let count = ty.element().bits();
    if ty.is_signed() { sign_extended(bits, count).into() } else { (bits & low_bits(count)).into() }
}

/// The smallest and the largest integer of a type.
pub(crate) fn limits(ty: Type) -> (i128, i128) {
    let count = ty.element().bits();
    if ty.is_signed() { (-1 << (count - 1), (1 << (count - 1)) - 1) } else { (0, (1 << count) - 1) }
}

/// The bits of an integer in this type. One that does not fit saturates or wraps.
pub(crate) fn fit(ty: Type, number: i128, saturates: bool) -> u64 {
    let (least, most) = limits(ty);
    (if saturates { number.clamp(least, most) } else { number }) as u64 & low_bits(ty.element().bits())
}
