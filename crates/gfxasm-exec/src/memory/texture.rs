//! The descriptor through which a kernel reads linear memory as a texture.

use gfxasm_isa::{Feature, Processor};

use crate::semantics::ElementFormat;

/// What the bits of an element's components stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    /// A float from 0 to 1.
    UnsignedFraction = 0,
    /// A float from -1 to 1.
    SignedFraction = 1,
    /// An integer.
    Unsigned = 4,
    /// An integer with a sign.
    Signed = 5,
    /// A float.
    Float = 7,
}

/// Describes `size` bytes of elements whose components have these `bits`, if the processor has such a format.
///
/// An index past the end reads zeros. So does a component that the format lacks, but the fourth reads 1.
pub fn buffer_descriptor(
    processor: Processor,
    address: u64,
    size: u64,
    bits: &[u32],
    component: Component,
) -> Option<[u8; 16]> {
    let mut formats = (0..128).filter_map(|code| Some((code, ElementFormat::numbered(code, processor)?)));
    let (code, format) = formats.find(|(_, format)| format.sizes == bits && format.number() == component as u32)?;
    let selector = |index: u32| if (index as usize) < bits.len() { 4 + index } else { index / 3 } << (3 * index);
    let layout = match () {
        _ if processor.has(Feature::Gfx1250) => return None,
        _ if processor.has(Feature::Gfx11) => code << 12,
        _ if processor.has(Feature::Gfx10) => code << 12 | 1 << 24,
        _ => (code & 15) << 15 | code >> 4 << 12,
    };
    let (stride, last) = (u64::from(format.bytes()), layout | (0..4).map(selector).sum::<u32>());
    let records = u32::try_from(size / stride).ok().filter(|_| address < 1 << 48)?;
    Some((u128::from(address | stride << 48) | u128::from(records) << 64 | u128::from(last) << 96).to_le_bytes())
}
