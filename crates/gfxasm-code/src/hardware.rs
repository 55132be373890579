//! The registers, LDS and wave slots that the work-groups on one unit share.

use gfxasm_isa::{Feature, Processor, Wave};

/// The unit that a work-group runs on: a compute unit, or a work-group processor.
pub struct Hardware {
    /// How many SIMDs it has.
    pub simds: u32,
    /// Of each SIMD.
    pub wave_slots: u32,
    /// Of each SIMD's lane, at the kernel's wave size.
    pub vgprs: u32,
    /// A wave takes a multiple of this.
    pub vgpr_granule: u32,
    /// In bytes.
    pub lds: u32,
    /// The most that one work-group may have.
    pub lds_of_group: u32,
    /// A work-group of several waves takes one.
    barriers: u32,
}

impl Hardware {
    /// `is_paired` is the descriptor's `workgroup_processor_mode`, in which two compute units work as one.
    pub fn new(processor: Processor, wave: Wave, is_paired: bool) -> Hardware {
        let has = |feature| processor.has(feature);
        let (wave_slots, vgprs, vgpr_granule) = match () {
            _ if has(Feature::LargeFile) => (16, 1536, 24),
            _ if has(Feature::Gfx1030) => (16, 1024, 16),
            _ if has(Feature::Gfx10) => (20, 1024, 8),
            _ if has(Feature::Gfx90a) => (8, 512, 8),
            _ => (10, 256, 4),
        };
        let halved = u32::from(has(Feature::Gfx10) && wave == Wave::W64);
        let lds_of_group = gfxasm_object::descriptor::lds_limit(processor);
        let units = 1 + u32::from(is_paired);
        Hardware {
            simds: if has(Feature::Gfx10) && !has(Feature::Gfx1250) { 2 * units } else { 4 },
            wave_slots,
            vgprs: vgprs >> halved,
            vgpr_granule: vgpr_granule >> halved,
            lds: lds_of_group * units,
            lds_of_group,
            barriers: 16 * units,
        }
    }

    /// How many work-groups its wave slots, barriers and LDS have room for.
    pub fn groups(&self, group_waves: u32, lds: u32) -> u32 {
        let by_barriers = if group_waves > 1 { self.barriers } else { u32::MAX };
        let by_lds = self.lds.checked_div(lds).unwrap_or(u32::MAX);
        (self.simds * self.wave_slots / group_waves).min(by_barriers).min(by_lds)
    }
}
