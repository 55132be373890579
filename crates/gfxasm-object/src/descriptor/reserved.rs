//! The bits of a descriptor that the ABI wants to be zero.

use gfxasm_isa::{Feature, Processor};

use super::{Bits, Descriptor, has_architected_scratch};

const RSRC3: u16 = 352;
const RSRC1: u16 = 384;
const RSRC2: u16 = 416;

/// A run of bits that is not zero, though it must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reserved {
    /// Where it is.
    pub bits: Bits,
    /// The ABI's name for the field, if it has a meaning for the runtime or on another processor.
    pub name: Option<&'static str>,
    /// What it holds.
    pub value: u32,
}

impl Descriptor {
    /// The fields that must be zero on this processor and are not, in order. The count of SGPRs is not among them,
    /// since compilers have long filled it in where the hardware ignores it.
    pub fn reserved_in_use(&self, processor: Processor) -> Vec<Reserved> {
        use Feature::*;
        let has = |feature| processor.has(feature);
        let architected = has_architected_scratch(processor);
        let (before_rsrc3, preloads) = (!has(Gfx90a) && !has(Gfx10), has(Gfx90a) || has(Gfx1250));
        let (gfx10_or_11, gfx120x) = (has(Gfx10) && !has(Gfx12), has(Gfx12) && !has(Gfx1250));
        let fields = [
            (96, 32, "", true),
            (192, 32, "", true),
            (224, 32, "", true),
            (256, 32, "", true),
            (288, 32, "", true),
            (320, 32, "", true),
            (RSRC3, 32, "COMPUTE_PGM_RSRC3", before_rsrc3),
            (RSRC3, 4, "SHARED_VGPR_COUNT", has(Gfx12)),
            (RSRC3 + 4, 6, "INST_PREF_SIZE", has(Gfx10) && !has(Gfx11)),
            (RSRC3 + 6, 10, "", has(Gfx90a)),
            (RSRC3 + 10, 1, "TRAP_ON_START", gfx10_or_11),
            (RSRC3 + 11, 1, "TRAP_ON_END", gfx10_or_11),
            (RSRC3 + 12, 19, "", gfx10_or_11),
            (RSRC3 + 12, 1, "", has(Gfx12)),
            (RSRC3 + 14, 8, "", gfx120x),
            (RSRC3 + 17, 15, "", has(Gfx90a)),
            (RSRC3 + 22, 9, "", has(Gfx12)),
            (RSRC3 + 31, 1, "IMAGE_OP", has(Gfx10)),
            (RSRC1 + 10, 2, "PRIORITY", true),
            (RSRC1 + 20, 1, "PRIV", true),
            (RSRC1 + 22, 1, "DEBUG_MODE", true),
            (RSRC1 + 23, 1, "DISABLE_PERF", has(Gfx12)),
            (RSRC1 + 24, 1, "BULKY", true),
            (RSRC1 + 25, 1, "CDBG_USER", true),
            (RSRC1 + 26, 1, "FP16_OVFL", !has(Gfx9)),
            (RSRC1 + 27, 1, "FLAT_SCRATCH_IS_NV", !has(Gfx1250)),
            (RSRC1 + 28, 1, "", true),
            (RSRC1 + 29, 1, "WGP_MODE", !has(Gfx10)),
            (RSRC1 + 30, 1, "MEM_ORDERED", !has(Gfx10)),
            (RSRC1 + 31, 1, "FWD_PROGRESS", !has(Gfx10)),
            (RSRC2 + 6, 1, "ENABLE_TRAP_HANDLER", !has(Gfx12)),
            (RSRC2 + 13, 1, "ENABLE_EXCEPTION_ADDRESS_WATCH", true),
            (RSRC2 + 14, 1, "ENABLE_EXCEPTION_MEMORY", true),
            (RSRC2 + 15, 9, "GRANULATED_LDS_SIZE", true),
            (RSRC2 + 31, 1, "", true),
            (448, 1, "ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER", architected),
            (453, 1, "ENABLE_SGPR_FLAT_SCRATCH_INIT", architected),
            (455, 3, "", true),
            (458, 1, "ENABLE_WAVEFRONT_SIZE32", !has(Gfx10)),
            (460, 4, "", true),
            (464, 7, "KERNARG_PRELOAD_SPEC_LENGTH", !preloads),
            (471, 9, "KERNARG_PRELOAD_SPEC_OFFSET", !preloads),
            (480, 32, "", true),
        ];
        let read = |(first, width, name, _): (u16, u8, &'static str, bool)| {
            let bits = Bits { first, width };
            Reserved { bits, name: Some(name).filter(|name| !name.is_empty()), value: self.get(bits) }
        };
        fields.into_iter().filter(|field| field.3).map(read).filter(|field| field.value != 0).collect()
    }

    /// Whether waves start with one block of VGPRs, and ask for more with `s_alloc_vgpr`.
    pub fn has_dynamic_vgprs(&self, processor: Processor) -> bool {
        let first = if processor.has(Feature::Gfx1250) { RSRC3 + 17 } else { RSRC2 + 6 };
        processor.has(Feature::Gfx12) && self.get(Bits { first, width: 1 }) == 1
    }
}

#[cfg(test)]
mod tests {
    use super::super::Directive;
    use super::*;

    #[test]
    fn no_directive_sets_a_reserved_bit() {
        for processor in Processor::all() {
            let mut descriptor = Descriptor([0; Descriptor::SIZE]);
            for directive in Directive::all().filter(|directive| directive.refusal(processor).is_none()) {
                directive.bits(processor).into_iter().for_each(|bits| descriptor.set(bits, u32::MAX));
            }
            assert_eq!(descriptor.reserved_in_use(processor), [], "{processor}");
        }
    }

    #[test]
    fn each_bit_is_a_field_or_reserved() {
        for processor in Processor::all() {
            let has = |feature| processor.has(feature);
            let directives = Directive::all().filter(|directive| directive.refusal(processor).is_none());
            let named = directives.filter_map(|directive| directive.bits(processor));
            let reserved = Descriptor([0xff; Descriptor::SIZE]).reserved_in_use(processor);
            let mut uses = [0; 512];
            for bits in named.chain(reserved.iter().map(|field| field.bits)) {
                uses[bits.first.into()..][..bits.width.into()].iter_mut().for_each(|count| *count += 1);
            }
            let has_no_directive = |bit: u16| match bit {
                128..192 | 384..394 => true,
                352..358 => has(Feature::Gfx90a),
                365 => has(Feature::Gfx12),
                369..374 | 411 | 413 => has(Feature::Gfx1250),
                405 | 407 => has(Feature::Gfx1170),
                422 => has(Feature::Gfx12) && !has(Feature::Gfx1250),
                _ => false,
            };
            for bit in 0..512 {
                assert_eq!(uses[usize::from(bit)], i32::from(!has_no_directive(bit)), "{processor}, bit {bit}");
            }
        }
    }
}
