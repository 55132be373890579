//! A buffer's descriptor: where its records are, and which accesses are in range.

use gfxasm_isa::{Feature, Processor, Wave as Width};

use super::SCRATCH_WINDOW;
use super::spot::Spot;
use crate::semantics::low_bits;
use crate::wave::Wave;

/// What must hold for an access to be in range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Range {
    Always,
    Never,
    /// The access ends within `records` bytes.
    Bytes {
        counts_index: bool,
        counts_scalar_offset: bool,
        within_stride: bool,
    },
    /// The index is below `records`.
    Records {
        within_stride: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Descriptor {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    /// The bytes of an element, and how many records' elements lie side by side.
    pub swizzle: Option<(u64, u64)>,
    pub adds_lane: bool,
    pub range: Range,
    /// gfx125x swizzles the scalar offset too.
    swizzles_all: bool,
}

/// The format in a descriptor's last word, as a typed instruction would give it.
pub(crate) fn format_code(word: u32, processor: Processor) -> u32 {
    match processor.has(Feature::Gfx10) {
        true => word >> 12 & 127 >> u32::from(processor.has(Feature::Gfx11)),
        false => word >> 15 & 15 | (word >> 12 & 7) << 4,
    }
}

/// A buffer with no format is unbound.
pub(crate) fn is_bound(format: u32, processor: Processor) -> bool {
    format & if processor.has(Feature::Gfx10) { 127 } else { 15 } != 0
}

impl Descriptor {
    pub fn read(wave: &Wave, first: u8, processor: Processor, has_index: bool) -> Descriptor {
        let bits = u128::from(wave.pair(first)) | u128::from(wave.pair(first.wrapping_add(2))) << 64;
        let (field, has) = (|first: u32, count| (bits >> first) as u64 & low_bits(count), |it| processor.has(it));
        if has(Feature::Gfx1250) {
            let swizzle = (field(124, 1) != 0).then_some((16, 32));
            let checked =
                Range::Bytes { counts_index: true, counts_scalar_offset: true, within_stride: field(125, 1) != 0 };
            return Descriptor {
                base: field(0, 57),
                stride: field(108, 14) * [1, 4, 8, 32][field(122, 2) as usize],
                records: field(57, 45),
                swizzle,
                adds_lane: false,
                range: if swizzle.is_some() { Range::Always } else { checked },
                swizzles_all: true,
            };
        }
        let element = match field(62, 2) {
            code if has(Feature::Gfx11) => [None, Some(4), Some(8), Some(16)][code as usize],
            0 | 1 => None,
            _ if has(Feature::Gfx9) => Some(4),
            _ => Some(2 << field(115, 2)),
        };
        let (stride, records, adds_lane) = (field(48, 14), field(64, 32), field(119, 1) != 0);
        let raw =
            |counts_scalar_offset| Range::Bytes { counts_index: false, counts_scalar_offset, within_stride: false };
        let range = match field(124, 2) {
            _ if !is_bound(format_code(field(96, 32) as u32, processor), processor) && !adds_lane => Range::Never,
            0 if has(Feature::Gfx10) => Range::Records { within_stride: true },
            1 if has(Feature::Gfx10) => Range::Records { within_stride: false },
            2 if has(Feature::Gfx10) && records == 0 => Range::Never,
            2 if has(Feature::Gfx10) => Range::Always,
            _ if has(Feature::Gfx10) && element.is_some() && stride != 0 => Range::Records { within_stride: true },
            _ if has(Feature::Gfx10) => raw(true),
            _ if adds_lane && !has_index => Range::Always,
            _ if has_index && stride != 0 => Range::Records { within_stride: false },
            _ => raw(!has(Feature::Gfx9)),
        };
        let swizzle = element.map(|element| (element, 8 << field(117, 2)));
        Descriptor { base: field(0, 48), stride, records, swizzle, adds_lane, range, swizzles_all: false }
    }

    /// The words of the descriptor through which a kernel reaches scratch, before it adds its wave's offset.
    pub fn of_scratch(processor: Processor, width: Width) -> [u32; 4] {
        let layout = match () {
            _ if processor.has(Feature::Gfx10) => 2 << 28 | 1 << 24,
            _ if processor.has(Feature::Gfx9) => 0,
            _ => 1 << 19,
        };
        let (base, side_by_side) = (SCRATCH_WINDOW.start, width.lanes().ilog2() - 3);
        [base as u32, (base >> 32) as u32 | 1 << 31, u32::MAX, layout | 1 << 23 | side_by_side << 21]
    }

    pub fn locate(&self, index: u64, offset: u64, scalar_offset: u64, size: u32) -> Spot {
        // On gfx125x an offset can be negative, and is then far past any range.
        let (end, counted) =
            (offset.min(1 << 62) + u64::from(size), |counts: bool, amount: u64| u64::from(counts) * amount);
        let is_in_range = match self.range {
            Range::Always => true,
            Range::Never => false,
            Range::Bytes { counts_index, counts_scalar_offset, within_stride } => {
                let end = end + counted(counts_scalar_offset, scalar_offset);
                end + counted(counts_index, index * self.stride) <= self.records
                    && (!within_stride || end <= self.stride)
            }
            Range::Records { within_stride } => index < self.records && (!within_stride || end <= self.stride),
        };
        let (offset, apart) =
            if self.swizzles_all { (offset.wrapping_add(scalar_offset), 0) } else { (offset, scalar_offset) };
        let within = match self.swizzle {
            None => offset.wrapping_add(index * self.stride),
            Some((element, count)) => {
                let record = (offset / element * element).wrapping_add(index / count * self.stride);
                record.wrapping_mul(count).wrapping_add(index % count * element + offset % element)
            }
        };
        if is_in_range { Spot::Global(self.base.wrapping_add(apart).wrapping_add(within)) } else { Spot::Nowhere }
    }
}
