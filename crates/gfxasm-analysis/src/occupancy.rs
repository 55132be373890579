//! How many waves of a kernel a SIMD can hold, and what keeps it from holding more.

use gfxasm_code::hardware::Hardware;
use gfxasm_code::launch::Launch;
use gfxasm_isa::Feature;
use gfxasm_object::descriptor::Directive;
use serde::Serialize;

/// What a work-group may hold where the metadata does not say.
const LARGEST_GROUP: u64 = 1024;

/// A model's figure, not a measurement. It knows nothing of LDS that is added at launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// The waves of this kernel that one SIMD can hold.
    pub waves: u32,
    /// The waves that a SIMD has slots for.
    pub most: u32,
    /// What allows no more: `vgprs`, `sgprs`, `lds` and `work-group-size`. Empty if every slot can be filled.
    pub limited_by: Vec<&'static str>,
}

impl Occupancy {
    /// `sgprs` includes `vcc` and its kin.
    pub(crate) fn of(launch: &Launch, sgprs: u32) -> Occupancy {
        let processor = launch.processor;
        let hardware = Hardware::new(processor, launch.wave, launch.value(Directive::WorkgroupProcessorMode) != 0);
        let vgprs = launch.descriptor.vgprs(processor, launch.wave).next_multiple_of(hardware.vgpr_granule);
        let lost_after: &[u32] = match () {
            _ if processor.has(Feature::Gfx10) => &[],
            _ if processor.has(Feature::Gfx8) => &[80, 88, 100],
            _ => &[48, 56, 64, 72, 80],
        };
        let lost = lost_after.iter().filter(|&&limit| sgprs > limit).count() as u32;
        let (smallest, largest) = group_sizes(launch);
        let waves_of = |items: u64| (items.clamp(1, LARGEST_GROUP) as u32).div_ceil(launch.wave.lanes());
        // The waves on the fullest SIMD, when as many work-groups run as there is room for.
        let fullest = |waves, lds| (hardware.groups(waves, lds) * waves).div_ceil(hardware.simds);
        let best = |lds| [smallest, largest].map(|size| fullest(waves_of(size), lds)).into_iter().max();
        let (by_size, by_lds) = (best(0), best(launch.value(Directive::GroupSegmentSize)));
        let limits = [
            ("vgprs", Some(hardware.vgprs / vgprs)),
            ("sgprs", (lost > 0).then(|| 10 - lost)),
            ("lds", by_lds.filter(|_| by_lds < by_size)),
            ("work-group-size", by_size),
        ];
        let waves = limits.iter().filter_map(|limit| limit.1).fold(hardware.wave_slots, u32::min);
        let limiting = limits.iter().filter(|limit| limit.1 == Some(waves) && waves < hardware.wave_slots);
        Occupancy { waves, most: hardware.wave_slots, limited_by: limiting.map(|limit| limit.0).collect() }
    }
}

/// The fewest and the most work-items that a work-group may have.
fn group_sizes(launch: &Launch) -> (u64, u64) {
    let required = launch.metadata.as_ref().and_then(|entry| entry.get(".reqd_workgroup_size"));
    let product = |sizes: &[gfxasm_object::metadata::Value]| {
        sizes.iter().try_fold(1u64, |product, size| product.checked_mul(size.as_u64()?))
    };
    match required.and_then(|sizes| product(sizes.elements())).filter(|&size| size > 0) {
        Some(size) => (size, size),
        None => (1, launch.stated(".max_flat_workgroup_size").unwrap_or(LARGEST_GROUP)),
    }
}
