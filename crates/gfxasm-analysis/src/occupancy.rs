//! How many waves of a kernel a SIMD can hold, and what keeps it from holding more.

use gfxasm_code::hardware::Hardware;
use gfxasm_code::launch::Launch;
use gfxasm_isa::Feature;
use gfxasm_object::descriptor::Directive;
use serde::Serialize;

/// What a work-group may hold where the metadata does not say.
pub(crate) const LARGEST_GROUP: u64 = 1024;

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
    /// What it takes to hold more. `None` if every slot is filled, or the work-group's size allows no more.
    pub next: Option<NextStep>,
}

/// The next higher occupancy. Every reduction that is given is needed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NextStep {
    /// The waves that a SIMD holds then.
    pub waves: u32,
    /// From gfx90a on, with the accumulation registers.
    pub vgprs: Option<Reduction>,
    /// With `vcc` and its kin.
    pub sgprs: Option<Reduction>,
    /// For each work-group.
    pub lds_bytes: Option<Reduction>,
}

/// How far one resource must shrink.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reduction {
    /// The most that the kernel may declare.
    pub most: u32,
    /// How many of those that it declares must go.
    pub excess: u32,
}

/// The waves that each resource of one kernel allows.
struct Model {
    hardware: Hardware,
    /// The counts of SGPRs past each of which a wave is lost.
    sgpr_steps: &'static [u32],
    /// The waves of the smallest and of the largest work-group.
    group_waves: [u32; 2],
}

impl Model {
    fn of(launch: &Launch) -> Model {
        let sgpr_steps: &[u32] = match () {
            _ if launch.processor.has(Feature::Gfx10) => &[],
            _ if launch.processor.has(Feature::Gfx8) => &[80, 88, 100],
            _ => &[48, 56, 64, 72, 80],
        };
        let waves_of = |items: u64| (items.clamp(1, LARGEST_GROUP) as u32).div_ceil(launch.wave.lanes());
        Model {
            hardware: Hardware::new(
                launch.processor,
                launch.wave,
                launch.value(Directive::WorkgroupProcessorMode) != 0,
            ),
            sgpr_steps,
            group_waves: <[u64; 2]>::from(group_sizes(launch)).map(waves_of),
        }
    }

    fn by_vgprs(&self, vgprs: u32) -> u32 {
        self.hardware.vgprs / vgprs.max(1).next_multiple_of(self.hardware.vgpr_granule)
    }

    fn by_sgprs(&self, sgprs: u32) -> u32 {
        match self.sgpr_steps.iter().filter(|&&limit| sgprs > limit).count() as u32 {
            0 => u32::MAX,
            lost => 10 - lost,
        }
    }

    fn by_lds(&self, lds: u32) -> u32 {
        // The waves on the fullest SIMD, when as many work-groups run as there is room for.
        let fullest = |waves| (self.hardware.groups(waves, lds) * waves).div_ceil(self.hardware.simds);
        self.group_waves.into_iter().map(fullest).fold(0, u32::max)
    }

    fn waves(&self, [vgprs, sgprs, lds]: [u32; 3]) -> u32 {
        self.by_vgprs(vgprs).min(self.by_sgprs(sgprs)).min(self.by_lds(lds)).min(self.hardware.wave_slots)
    }

    fn next_step(&self, amounts: [u32; 3]) -> Option<NextStep> {
        let now = Some(self.waves(amounts)).filter(|&now| now < self.waves([0; 3]))?;
        let allowed = [Model::by_vgprs, Model::by_sgprs, Model::by_lds];
        let most: [u32; 3] =
            std::array::from_fn(|index| greatest(amounts[index], |amount| allowed[index](self, amount) > now));
        let [vgprs, sgprs, lds_bytes] = std::array::from_fn(|index| {
            Some(Reduction { most: most[index], excess: amounts[index] - most[index] }).filter(|it| it.excess > 0)
        });
        Some(NextStep { waves: self.waves(most), vgprs, sgprs, lds_bytes })
    }
}

/// The greatest number up to `limit` that passes a test, which 0 and all below that number pass too.
fn greatest(limit: u32, passes: impl Fn(u32) -> bool) -> u32 {
    let bits = (0..u32::BITS).rev().map(|bit| 1 << bit);
    bits.fold(0, |found, bit| if found | bit <= limit && passes(found | bit) { found | bit } else { found })
}

impl Occupancy {
    /// `sgprs` includes `vcc` and its kin.
    pub(crate) fn of(launch: &Launch, sgprs: u32) -> Occupancy {
        let (model, lds) = (Model::of(launch), launch.value(Directive::GroupSegmentSize));
        let allocated = launch.descriptor.vgprs(launch.processor, launch.wave);
        // The hardware goes by the descriptor. The metadata is finer, and counts where it agrees.
        let agrees =
            |&stated: &u64| stated <= allocated.into() && model.by_vgprs(stated as u32) == model.by_vgprs(allocated);
        let vgprs = launch.stated(".vgpr_count").filter(agrees).map_or(allocated, |stated| stated as u32);
        let (waves, most, by_size) = (model.waves([vgprs, sgprs, lds]), model.hardware.wave_slots, model.by_lds(0));
        let limits = [
            ("vgprs", model.by_vgprs(vgprs)),
            ("sgprs", model.by_sgprs(sgprs)),
            ("lds", Some(model.by_lds(lds)).filter(|&by_lds| by_lds < by_size).unwrap_or(u32::MAX)),
            ("work-group-size", by_size),
        ];
        let limited_by = limits.iter().filter(|limit| limit.1 == waves && waves < most).map(|limit| limit.0).collect();
        Occupancy { waves, most, limited_by, next: model.next_step([vgprs, sgprs, lds]) }
    }
}

/// The most work-items that one work-group has VGPRs for.
pub(crate) fn room_in_group(launch: &Launch) -> u64 {
    let model = Model::of(launch);
    let waves = model.hardware.simds * model.by_vgprs(launch.descriptor.vgprs(launch.processor, launch.wave));
    // A group that is split is not bound to one unit.
    let is_split = launch.value(Directive::ThreadGroupSplit) != 0;
    if is_split { LARGEST_GROUP } else { LARGEST_GROUP.min((waves * launch.wave.lanes()).into()) }
}

/// The fewest and the most work-items that a work-group may have.
fn group_sizes(launch: &Launch) -> (u64, u64) {
    let product = |sizes: [u64; 3]| sizes.into_iter().try_fold(1, u64::checked_mul);
    match launch.required_group_size().and_then(product).filter(|&size| size > 0) {
        Some(size) => (size, size),
        None => (1, launch.stated(".max_flat_workgroup_size").unwrap_or(LARGEST_GROUP)),
    }
}
