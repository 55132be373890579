//! The directives of one kernel, checked and turned into a descriptor.

use gfxasm_isa::{Feature, Target, Wave};

use super::Directive::{self, *};
use super::{ACCUM_BLOCKS, Descriptor, SGPR_BLOCKS, TABLE, USER_SGPRS, VGPR_BLOCKS};
use super::{extra_sgprs, fixed_sgprs, may_replay, user_sgpr_limit, vgpr_granule};

/// A value, or a combination of values, that no descriptor can hold.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The directive to change.
    pub directive: Directive,
    /// The cause, in the words that scripts know from llvm-mc.
    pub message: &'static str,
    /// What would be right.
    pub hint: Option<String>,
    /// Whether the descriptor can be written all the same, but the hardware cannot honour it.
    pub encodable: bool,
}

/// The directives of one `.amdhsa_kernel` block.
#[derive(Clone, Debug)]
pub struct Settings {
    target: Target,
    pub(super) values: [Option<i64>; TABLE.len()],
}

impl Settings {
    /// No directive given.
    pub fn new(target: Target) -> Settings {
        Settings { target, values: [None; TABLE.len()] }
    }

    /// Gives a directive. The processor must have it.
    pub fn set(&mut self, directive: Directive, value: i64) {
        self.values[directive as usize] = Some(value);
    }

    /// The value, if the directive was given.
    pub fn given(&self, directive: Directive) -> Option<i64> {
        self.values[directive as usize]
    }

    /// The value that was given, or else the default.
    pub fn value(&self, directive: Directive) -> i64 {
        self.given(directive).unwrap_or_else(|| match directive {
            ReserveFlatScratch => 1,
            _ if directive.refusal(self.target.processor()).is_some() => 0,
            UserSgprCount => self.implied_user_sgprs(),
            Wave32 => (self.target.wave() == Wave::W32).into(),
            ReserveXnackMask => may_replay(self.target).into(),
            DenormMode16And64 => 3,
            WorkgroupIdX
            | ReserveVcc
            | Dx10Clamp
            | IeeeMode
            | WorkgroupProcessorMode
            | MemoryOrdered
            | ForwardProgress => 1,
            _ => 0,
        })
    }

    fn implied_user_sgprs(&self) -> i64 {
        USER_SGPRS.iter().map(|&(directive, count)| self.value(directive).clamp(0, 0xffff) * count).sum()
    }

    /// The fault that this value has whatever the other directives say.
    pub fn check(&self, directive: Directive, value: i64) -> Option<Fault> {
        let processor = self.target.processor();
        let limit = match directive {
            ReserveVcc | ReserveFlatScratch | ReserveXnackMask => 1,
            PreloadLength => user_sgpr_limit(processor).into(),
            UserSgprCount => i64::MAX,
            _ => directive.bits(processor).map_or(i64::MAX, |bits| (1 << bits.width) - 1),
        };
        if !(0..=limit).contains(&value) {
            let range = if limit == i64::MAX { "no negative value".to_owned() } else { format!("0 to {limit}") };
            return Some(fault(
                directive,
                "value out of range",
                format!("{} takes {range}, not {value}", directive.name()),
            ));
        }
        (directive == ReserveXnackMask && value != i64::from(may_replay(self.target))).then(|| {
            let hint = format!("{} needs {}; the target ID's xnack mode decides", self.target, 1 - value);
            fault(directive, ".amdhsa_reserve_xnack_mask does not match target id", hint)
        })
    }

    /// The descriptor, with a zero entry offset, and everything that is wrong with the values.
    pub fn build(&self) -> (Descriptor, Vec<Fault>) {
        let processor = self.target.processor();
        let mut descriptor = Descriptor([0; Descriptor::SIZE]);
        let mut faults: Vec<Fault> = Directive::all().filter_map(|each| self.check(each, self.given(each)?)).collect();
        for directive in Directive::all().filter(|directive| directive.refusal(processor).is_none()) {
            if let Some(bits) = directive.bits(processor) {
                descriptor.set(bits, self.value(directive) as u32);
            }
        }
        let count = |directive| self.value(directive).clamp(0, 1 << 40);

        let wave = if self.value(Wave32) & 1 == 1 { Wave::W32 } else { Wave::W64 };
        let (vgprs, granule) = (count(NextFreeVgpr).max(1), i64::from(vgpr_granule(processor, wave)));
        let vgpr_blocks = (vgprs - 1) / granule;
        descriptor.set(VGPR_BLOCKS, vgpr_blocks as u32);
        if vgpr_blocks > 63 {
            let hint = format!("a descriptor for {processor} holds at most {} VGPRs, not {vgprs}", 64 * granule);
            faults.push(fault(NextFreeVgpr, "value out of range", hint));
        }
        if !processor.has(Feature::Gfx10) {
            let on = |directive| self.value(directive) != 0;
            let extra =
                i64::from(extra_sgprs(processor, on(ReserveVcc), on(ReserveFlatScratch), may_replay(self.target)));
            // Preloaded arguments need their registers, whether or not the code names them.
            let named = count(NextFreeSgpr).max(if on(PreloadLength) { count(UserSgprCount) } else { 0 });
            let (sgprs, limit) = match (fixed_sgprs(processor).map(i64::from), processor.has(Feature::Gfx8)) {
                (Some(fixed), _) => (fixed, fixed - extra),
                (_, later) => (named + extra, if later { 102 } else { 104 - extra }),
            };
            descriptor.set(SGPR_BLOCKS, ((sgprs.max(1) - 1) / 8) as u32);
            if count(NextFreeSgpr) > limit {
                let hint = format!("this kernel can have {limit} SGPRs on {processor}, not {}", count(NextFreeSgpr));
                faults.push(fault(NextFreeSgpr, "value out of range", hint));
            }
        }
        self.check_user_sgprs(&mut faults);
        if processor.has(Feature::Gfx90a) {
            let offset = self.value(AccumOffset);
            descriptor.set(ACCUM_BLOCKS, ((count(AccumOffset).max(1) - 1) / 4) as u32);
            if !(4..=256).contains(&offset) || offset % 4 != 0 {
                let message = "accum_offset should be in range [4..256] in increments of 4";
                faults.push(fault(AccumOffset, message, format!("it is {offset}")));
            } else if offset > (vgprs + 3) / 4 * 4 {
                let hint = format!(".amdhsa_next_free_vgpr counts accumulation registers too, and is only {vgprs}");
                faults.push(fault(AccumOffset, "accum_offset exceeds total VGPR allocation", hint));
            }
        }
        let shared = count(SharedVgprCount);
        if shared > 0 && self.given(Wave32) == Some(1) {
            let message = "shared_vgpr_count directive not valid on wavefront size 32";
            faults.push(fault(SharedVgprCount, message, "only waves of 64 share VGPRs".to_owned()));
        } else if shared > 0 && 2 * shared + vgpr_blocks > 63 {
            let message = "shared_vgpr_count*2 + compute_pgm_rsrc1.GRANULATED_WORKITEM_VGPR_COUNT cannot exceed 63";
            faults.push(fault(SharedVgprCount, message, format!("it is {}", 2 * shared + vgpr_blocks)));
        }
        (descriptor, faults)
    }

    fn check_user_sgprs(&self, faults: &mut Vec<Fault>) {
        let processor = self.target.processor();
        let (count, implied, limit) =
            (self.value(UserSgprCount), self.implied_user_sgprs(), user_sgpr_limit(processor));
        if count < implied {
            let message = "amdgpu_user_sgpr_count smaller than than implied by enabled user SGPRs";
            faults.push(fault(UserSgprCount, message, format!("the enabled user SGPRs need {implied}")));
        } else if count > limit.into() {
            let hint = format!("{processor} loads at most {limit} user SGPRs, not {count}");
            let encodable = count < 2 * i64::from(limit);
            faults.push(Fault { encodable, ..fault(UserSgprCount, "too many user SGPRs enabled", hint) });
        }
        let (length, size) = (self.value(PreloadLength), self.value(KernargSize));
        let end = length.saturating_add(self.value(PreloadOffset)).saturating_mul(4);
        if length > 0 && size > 0 && end > size {
            let message = "Kernarg preload length + offset is larger than the kernarg segment size";
            faults.push(fault(PreloadLength, message, format!("the preload ends at byte {end} of {size}")));
        }
    }
}

fn fault(directive: Directive, message: &'static str, hint: String) -> Fault {
    Fault { directive, message, hint: Some(hint), encodable: false }
}
