//! What a descriptor gives each wave of its kernel.

use gfxasm_isa::{Feature, Processor, Wave};

use super::{ACCUM_BLOCKS, Descriptor, Directive, SGPR_BLOCKS, USER_SGPRS, VGPR_BLOCKS, vgpr_granule};
use crate::Kernel;

impl Descriptor {
    /// A kernel's descriptor. For version 2, the one that says the same as its `amd_kernel_code_t`.
    pub fn equivalent(kernel: &Kernel) -> Descriptor {
        Descriptor::of(kernel).unwrap_or_else(|| {
            let mut bytes = [0; Descriptor::SIZE];
            for (to, from, size) in [(0, 64, 4), (4, 60, 4), (8, 72, 4), (48, 48, 10)] {
                bytes[to..to + size].copy_from_slice(&kernel.descriptor[from..from + size]);
            }
            // The other properties have no counterpart, or lie elsewhere.
            (bytes[56], bytes[57]) = (bytes[56] & 0x7f, bytes[57] & 4);
            Descriptor(bytes)
        })
    }

    /// The field of a directive. Zero where the processor has none.
    pub fn value(&self, directive: Directive, processor: Processor) -> u32 {
        directive.bits(processor).filter(|_| directive.refusal(processor).is_none()).map_or(0, |bits| self.get(bits))
    }

    /// The VGPRs of each lane, in whole granules. From gfx90a on, that includes the accumulation registers.
    pub fn vgprs(&self, processor: Processor, wave: Wave) -> u32 {
        (self.get(VGPR_BLOCKS) + 1) * vgpr_granule(processor, wave)
    }

    /// The SGPRs in whole granules, with those for `vcc` and its kin. From gfx10 on, every wave has all.
    pub fn sgprs(&self, processor: Processor) -> Option<u32> {
        (!processor.has(Feature::Gfx10)).then(|| (self.get(SGPR_BLOCKS) + 1) * 8)
    }

    /// Where the accumulation registers start among the VGPRs, on processors where they share a file.
    pub fn accum_offset(&self, processor: Processor) -> Option<u32> {
        processor.has(Feature::Gfx90a).then(|| (self.get(ACCUM_BLOCKS) + 1) * 4)
    }

    /// How many bytes after the entry a kernel starts if the firmware has preloaded its arguments. The code before
    /// that loads them under older firmware, which gfx125x never had.
    pub fn preload_prologue(&self, processor: Processor) -> u64 {
        if self.value(Directive::PreloadLength, processor) > 0 && !processor.has(Feature::Gfx1250) { 256 } else { 0 }
    }

    /// How many user SGPRs the enabled ones and the preloaded arguments need.
    pub fn needed_user_sgprs(&self, processor: Processor) -> u32 {
        USER_SGPRS.iter().map(|&(directive, count)| self.value(directive, processor) * count as u32).sum()
    }
}
