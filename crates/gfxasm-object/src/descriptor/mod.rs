//! The 64-byte kernel descriptor, and the `.amdhsa_*` directives that describe it.

use gfxasm_isa::{Feature, Processor, Setting, Target, Wave};

use crate::Kernel;

mod grants;
mod reserved;
mod settings;

pub use reserved::Reserved;
pub use settings::{Fault, Settings};

/// Which processors have a directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum On {
    All,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx10And11,
    Gfx11,
    Gfx12,
    Gfx1250,
    Gfx90a,
    Preload,
    Architected,
    NotArchitected,
    FlatScratch,
    ModeBits,
    WorkgroupProcessor,
}

macro_rules! directives {
    ($($variant:ident $name:literal $on:ident $bit:literal $width:literal,)*) => {
        /// One `.amdhsa_*` directive. They stand in the order in which llvm-mc lists them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Directive { $(#[doc = concat!("`.amdhsa_", $name, "`")] $variant),* }

        const TABLE: &[(Directive, &str, On, u16, u8)] =
            &[$((Directive::$variant, concat!(".amdhsa_", $name), On::$on, $bit, $width)),*];
    };
}

// A width of 0 marks a directive that is no field, but goes into the register counts.
directives! {
    GroupSegmentSize "group_segment_fixed_size" All 0 32,
    PrivateSegmentSize "private_segment_fixed_size" All 32 32,
    KernargSize "kernarg_size" All 64 32,
    UserSgprCount "user_sgpr_count" All 417 5,
    SgprPrivateSegmentBuffer "user_sgpr_private_segment_buffer" NotArchitected 448 1,
    SgprDispatchPointer "user_sgpr_dispatch_ptr" All 449 1,
    SgprQueuePointer "user_sgpr_queue_ptr" All 450 1,
    SgprKernargPointer "user_sgpr_kernarg_segment_ptr" All 451 1,
    SgprDispatchId "user_sgpr_dispatch_id" All 452 1,
    SgprFlatScratchInit "user_sgpr_flat_scratch_init" NotArchitected 453 1,
    PreloadLength "user_sgpr_kernarg_preload_length" Preload 464 7,
    PreloadOffset "user_sgpr_kernarg_preload_offset" Preload 471 9,
    SgprPrivateSegmentSize "user_sgpr_private_segment_size" All 454 1,
    Wave32 "wavefront_size32" Gfx10 458 1,
    DynamicStack "uses_dynamic_stack" All 459 1,
    PrivateSegment "enable_private_segment" Architected 416 1,
    PrivateSegmentOffset "system_sgpr_private_segment_wavefront_offset" NotArchitected 416 1,
    WorkgroupIdX "system_sgpr_workgroup_id_x" All 423 1,
    WorkgroupIdY "system_sgpr_workgroup_id_y" All 424 1,
    WorkgroupIdZ "system_sgpr_workgroup_id_z" All 425 1,
    WorkgroupInfo "system_sgpr_workgroup_info" All 426 1,
    WorkitemId "system_vgpr_workitem_id" All 427 2,
    NextFreeVgpr "next_free_vgpr" All 0 0,
    NextFreeSgpr "next_free_sgpr" All 0 0,
    AccumOffset "accum_offset" Gfx90a 0 0,
    NamedBarrierCount "named_barrier_count" Gfx1250 366 3,
    ReserveVcc "reserve_vcc" All 0 0,
    ReserveFlatScratch "reserve_flat_scratch" FlatScratch 0 0,
    ReserveXnackMask "reserve_xnack_mask" Gfx8 0 0,
    RoundMode32 "float_round_mode_32" All 396 2,
    RoundMode16And64 "float_round_mode_16_64" All 398 2,
    DenormMode32 "float_denorm_mode_32" All 400 2,
    DenormMode16And64 "float_denorm_mode_16_64" All 402 2,
    Dx10Clamp "dx10_clamp" ModeBits 405 1,
    IeeeMode "ieee_mode" ModeBits 407 1,
    Fp16Overflow "fp16_overflow" Gfx9 410 1,
    ThreadGroupSplit "tg_split" Gfx90a 368 1,
    WorkgroupProcessorMode "workgroup_processor_mode" WorkgroupProcessor 413 1,
    MemoryOrdered "memory_ordered" Gfx10 414 1,
    ForwardProgress "forward_progress" Gfx10 415 1,
    SharedVgprCount "shared_vgpr_count" Gfx10And11 352 4,
    PrefetchSize "inst_pref_size" Gfx11 356 6,
    RoundRobin "round_robin_scheduling" Gfx12 405 1,
    InvalidOperationException "exception_fp_ieee_invalid_op" All 440 1,
    DenormalException "exception_fp_denorm_src" All 441 1,
    DivisionException "exception_fp_ieee_div_zero" All 442 1,
    OverflowException "exception_fp_ieee_overflow" All 443 1,
    UnderflowException "exception_fp_ieee_underflow" All 444 1,
    InexactException "exception_fp_ieee_inexact" All 445 1,
    IntegerDivisionException "exception_int_div_zero" All 446 1,
}

use Directive::*;

const VGPR_BLOCKS: Bits = Bits { first: 384, width: 6 };
const SGPR_BLOCKS: Bits = Bits { first: 390, width: 4 };
const ACCUM_BLOCKS: Bits = Bits { first: 352, width: 6 };
/// The user SGPRs that each switch asks for.
const USER_SGPRS: [(Directive, i64); 8] = [
    (SgprPrivateSegmentBuffer, 4),
    (SgprDispatchPointer, 2),
    (SgprQueuePointer, 2),
    (SgprKernargPointer, 2),
    (SgprDispatchId, 2),
    (SgprFlatScratchInit, 2),
    (SgprPrivateSegmentSize, 1),
    (PreloadLength, 1),
];

/// A run of bits in a descriptor, counted from its first byte. At most 32 wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// The lowest bit.
    pub first: u16,
    /// How many.
    pub width: u8,
}

impl Directive {
    /// Every directive of any processor.
    pub fn all() -> impl Iterator<Item = Directive> {
        TABLE.iter().map(|row| row.0)
    }

    /// From the name with its `.amdhsa_`.
    pub fn from_name(name: &[u8]) -> Option<Directive> {
        Directive::all().find(|directive| directive.name().as_bytes() == name)
    }

    /// The name with its `.amdhsa_`.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// Why the processor lacks this directive, if it does.
    pub fn refusal(self, processor: Processor) -> Option<&'static str> {
        let has = |feature| processor.has(feature);
        let architected = has_architected_scratch(processor);
        let no_setup = "directive is not supported with architected flat scratch";
        let (present, reason) = match TABLE[self as usize].2 {
            On::All => return None,
            On::Gfx8 => (has(Feature::Gfx8), "directive requires gfx8+"),
            On::Gfx9 => (has(Feature::Gfx9), "directive requires gfx9+"),
            On::Gfx10 => (has(Feature::Gfx10), "directive requires gfx10+"),
            On::Gfx10And11 => (has(Feature::Gfx10) && !has(Feature::Gfx12), "directive requires gfx10 or gfx11"),
            On::Gfx11 => (has(Feature::Gfx11), "directive requires gfx11+"),
            On::Gfx12 => (has(Feature::Gfx12), "directive requires gfx12+"),
            On::Gfx1250 => (has(Feature::Gfx1250), "directive requires gfx1250+"),
            On::Gfx90a => (has(Feature::Gfx90a), "directive requires gfx90a+"),
            On::Preload => (has(Feature::Gfx90a) || has(Feature::Gfx1250), "directive requires gfx90a+"),
            On::Architected => (architected, "directive is not supported without architected flat scratch"),
            On::NotArchitected => (!architected, no_setup),
            On::FlatScratch if architected => (false, no_setup),
            On::FlatScratch => (processor.version().0 >= 7, "directive requires gfx7+"),
            On::ModeBits if has(Feature::Gfx1170) => (false, "directive unsupported on gfx1170+"),
            On::ModeBits => (!has(Feature::Gfx12), "directive unsupported on gfx12+"),
            On::WorkgroupProcessor if has(Feature::Gfx1250) => (false, "directive unsupported on gfx1250+"),
            On::WorkgroupProcessor => (has(Feature::Gfx10), "directive requires gfx10+"),
        };
        (!present).then_some(reason)
    }

    /// The field that holds the value as it is given. Register counts are stored in other terms, and have none.
    pub fn bits(self, processor: Processor) -> Option<Bits> {
        let (_, _, _, first, width) = TABLE[self as usize];
        let width = match self {
            UserSgprCount if processor.has(Feature::Gfx1250) => 6,
            PrefetchSize if processor.has(Feature::Gfx12) => 8,
            _ => width,
        };
        (width > 0).then_some(Bits { first, width })
    }
}

/// Whether the hardware sets up scratch addressing by itself.
pub fn has_architected_scratch(processor: Processor) -> bool {
    processor.has(Feature::Gfx940) || processor.has(Feature::Gfx11)
}

/// How many user SGPRs the hardware can load.
pub fn user_sgpr_limit(processor: Processor) -> u32 {
    if processor.has(Feature::Gfx1250) { 32 } else { 16 }
}

/// How many user and system SGPRs a wave must start with at least, to avoid a fault of the hardware.
pub fn least_initial_sgprs(processor: Processor, wave: Wave) -> u32 {
    let is_affected = match processor.version() {
        (11, 0, stepping) => matches!(stepping, 0 | 2) || processor.is_generic(),
        _ => false,
    };
    if is_affected && wave == Wave::W32 { 16 } else { 0 }
}

/// The SGPRs that a wave must have, on the processors that start waves correctly only with so many.
pub fn fixed_sgprs(processor: Processor) -> Option<u32> {
    matches!(processor.version(), (8, 0, 2 | 5)).then_some(96)
}

/// The most VGPRs that a lane can have. From gfx90a on, that includes the accumulation registers.
pub fn vgpr_limit(processor: Processor) -> u32 {
    match () {
        _ if processor.has(Feature::Gfx1250) => 1024,
        _ if processor.has(Feature::Gfx90a) => 512,
        _ => 256,
    }
}

/// The most bytes of scratch that one work-item can have.
pub fn scratch_limit(processor: Processor, wave: Wave) -> u32 {
    let (bits, unit) = match () {
        _ if processor.has(Feature::Gfx12) => (18, 256),
        _ if processor.has(Feature::Gfx11) => (15, 256),
        _ => (13, 1024),
    };
    ((1 << bits) - 1) * unit / wave.lanes()
}

/// The most bytes of LDS that one group can have.
pub fn lds_limit(processor: Processor) -> u32 {
    match () {
        _ if processor.has(Feature::Gfx1250) => 320 << 10,
        _ if processor.has(Feature::Gfx950) => 160 << 10,
        _ if processor.has(Feature::Gfx7) => 64 << 10,
        _ => 32 << 10,
    }
}

/// The unit in which a group is given LDS, in bytes.
pub fn lds_granule(processor: Processor) -> u32 {
    match () {
        _ if processor.has(Feature::Gfx1250) => 2048,
        _ if processor.has(Feature::Gfx950) => 1280,
        _ if processor.has(Feature::Gfx7) => 512,
        _ => 256,
    }
}

/// The unit in which a descriptor counts VGPRs.
pub fn vgpr_granule(processor: Processor, wave: Wave) -> u32 {
    let base = if processor.has(Feature::Gfx1250) { 8 } else { 4 };
    if processor.has(Feature::Gfx90a) || wave == Wave::W32 { 2 * base } else { base }
}

/// The SGPRs that `vcc`, `flat_scratch` and `xnack_mask` take beyond the numbered ones.
pub fn extra_sgprs(processor: Processor, vcc: bool, flat_scratch: bool, xnack: bool) -> u32 {
    match processor.version().0 {
        ..=7 if flat_scratch => 4,
        8 | 9 if flat_scratch || has_architected_scratch(processor) => 6,
        8 | 9 if xnack => 4,
        _ => 2 * u32::from(vcc),
    }
}

fn may_replay(target: Target) -> bool {
    matches!(target.xnack(), Setting::On | Setting::Any)
}

/// Runs of bits with their values.
pub type PlainBits = Vec<(Bits, u32)>;

/// A kernel descriptor's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub [u8; Descriptor::SIZE]);

impl Descriptor {
    /// In bytes. It is also the alignment.
    pub const SIZE: usize = 64;
    /// Where the 64-bit distance from the descriptor to the kernel's code is.
    pub const ENTRY_OFFSET: usize = 16;

    /// A kernel's, unless it is of version 2.
    pub fn of(kernel: &Kernel) -> Option<Descriptor> {
        kernel.descriptor.try_into().ok().map(Descriptor)
    }

    /// Reads a field.
    pub fn get(&self, bits: Bits) -> u32 {
        let (first, end) = (usize::from(bits.first), usize::from(bits.first) + usize::from(bits.width));
        let bytes = self.0[first / 8..end.div_ceil(8)].iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte));
        (bytes >> (first % 8) & ((1 << bits.width) - 1)) as u32
    }

    /// Writes as many of the value's low bits as the field has.
    pub fn set(&mut self, bits: Bits, value: u32) {
        for index in 0..bits.width {
            let at = usize::from(bits.first) + usize::from(index);
            self.0[at / 8] = self.0[at / 8] & !(1 << (at % 8)) | ((value >> index & 1) as u8) << (at % 8);
        }
    }

    /// The directives that give this descriptor, and the bits that they cannot express, as `.amdhsa_bits` takes them.
    /// The entry offset is left out.
    pub fn directives(&self, target: Target) -> (Vec<(Directive, i64)>, PlainBits) {
        let processor = target.processor();
        let field = |directive: Directive| directive.bits(processor).map(|bits| i64::from(self.get(bits)));
        let wave = if processor.has(Feature::Gfx10) && field(Wave32) == Some(1) { Wave::W32 } else { Wave::W64 };
        let mut settings = Settings::new(target);
        for directive in Directive::all().filter(|directive| directive.refusal(processor).is_none()) {
            let value = match directive {
                NextFreeVgpr => i64::from((self.get(VGPR_BLOCKS) + 1) * vgpr_granule(processor, wave)),
                NextFreeSgpr if processor.has(Feature::Gfx10) => 106,
                NextFreeSgpr => {
                    let extra = extra_sgprs(processor, true, true, may_replay(target));
                    let limit = if processor.has(Feature::Gfx8) { 102 } else { 104 - extra };
                    i64::from(((self.get(SGPR_BLOCKS) + 1) * 8 - extra).min(limit))
                }
                AccumOffset => i64::from(self.get(ACCUM_BLOCKS) + 1) * 4,
                ReserveVcc | ReserveFlatScratch => 1,
                ReserveXnackMask => continue,
                _ => field(directive).unwrap_or_default(),
            };
            settings.set(directive, value);
        }
        // What no assembler would take is left to its default, and comes back as plain bits.
        let built = loop {
            let (built, faults) = settings.build();
            let Some(fault) = faults.first() else { break built };
            match fault.directive {
                NextFreeVgpr | NextFreeSgpr => settings.set(fault.directive, 0),
                AccumOffset => settings.set(AccumOffset, 4),
                UserSgprCount if settings.given(UserSgprCount).is_none() => settings.set(PreloadLength, 0),
                other => settings.values[other as usize] = None,
            }
        };
        let mut rest = Vec::new();
        let differs = |at: u16| {
            !(128..192).contains(&at) && (self.0[at as usize / 8] ^ built.0[at as usize / 8]) >> (at % 8) & 1 == 1
        };
        let known = Directive::all().filter(|directive| directive.refusal(processor).is_none());
        let known: Vec<Bits> =
            known.filter_map(|directive| directive.bits(processor)).chain([VGPR_BLOCKS, SGPR_BLOCKS]).collect();
        let mut at = 0;
        while at < 512 {
            if !differs(at) {
                at += 1;
                continue;
            }
            let bits =
                known.iter().copied().find(|bits| (bits.first..bits.first + u16::from(bits.width)).contains(&at));
            let run = (at..(at | 31) + 1).take_while(|&at| differs(at)).count() as u8;
            let bits = bits.unwrap_or(Bits { first: at, width: run });
            rest.push((bits, self.get(bits)));
            at = bits.first + u16::from(bits.width);
        }
        (Directive::all().filter_map(|directive| Some((directive, settings.given(directive)?))).collect(), rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_from_their_directives() {
        let mut state = 0x9e37_79b9_7f4a_7c15_u64;
        for processor in Processor::all() {
            for round in 0..40 {
                let mut original = Descriptor([0; 64]);
                for (at, byte) in original.0.iter_mut().enumerate().filter(|(at, _)| !(16..24).contains(at)) {
                    state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(at as u64);
                    *byte = (state >> 56) as u8 & if round % 2 == 0 { 0xff } else { (state >> 48) as u8 };
                }
                let target = Target::new(processor);
                let (directives, rest) = original.directives(target);
                let mut settings = Settings::new(target);
                directives.iter().for_each(|&(directive, value)| settings.set(directive, value));
                let (mut built, faults) = settings.build();
                rest.iter().for_each(|&(bits, value)| built.set(bits, value));
                assert_eq!((built, faults), (original, Vec::new()), "{processor}");
            }
        }
    }

    #[test]
    fn the_limit_of_user_sgprs_is_named() {
        let mut settings = Settings::new(Target::parse("gfx1100").unwrap());
        settings.set(UserSgprCount, 20);
        let faults = settings.build().1;
        assert_eq!(faults[0].hint.as_deref(), Some("gfx1100 loads at most 16 user SGPRs, not 20"));
        assert!(faults[0].encodable);
    }
}
