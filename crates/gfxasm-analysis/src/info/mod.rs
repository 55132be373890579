//! What a code object declares of its kernels, and which registers their code uses.

mod unknown;
mod used;

use gfxasm_code::Program;
use gfxasm_code::launch::{Launch, Launches, text};
use gfxasm_object::descriptor::Directive;
use gfxasm_object::metadata::Value;
use serde::Serialize;

use crate::listing::Filter;
pub use crate::occupancy::{NextStep, Occupancy, Reduction};
use gfxasm_support::text::{demangle, name_as_text};
pub use unknown::{StatedKernel, UnknownObject};
pub use used::{Registers, Used};

/// One code object.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Object {
    /// The target ID.
    pub target: String,
    /// 2 to 6. `None` outside the HSA ABI.
    pub code_object_version: Option<u8>,
    /// Whether it still has to be linked.
    pub relocatable: bool,
    /// The file's size.
    pub bytes: usize,
    /// How many functions it has that are no kernels.
    pub functions: usize,
    /// Why each unreadable metadata note is so.
    pub damage: Vec<String>,
    /// In the order of their descriptors.
    pub kernels: Vec<Kernel>,
}

/// One kernel. A count of registers is the metadata's, or where there is none the descriptor's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Kernel {
    /// The raw symbol.
    pub name: String,
    /// The C++ name behind it.
    pub demangled: Option<String>,
    /// The lanes of a wave.
    pub wave: u32,
    /// Vector registers. From gfx90a on, that includes the accumulation registers.
    pub vgprs: u64,
    /// Accumulation registers.
    pub agprs: u64,
    /// Scalar registers, with `vcc` and its kin. From gfx10 on, only metadata can say.
    pub sgprs: Option<u64>,
    /// The VGPRs that the descriptor asks for, in whole granules.
    pub allocated_vgprs: u32,
    /// The same for SGPRs, before gfx10.
    pub allocated_sgprs: Option<u32>,
    /// What its code uses of them. `None` if it has no code.
    pub used: Option<Used>,
    /// How many VGPRs the compiler spilled.
    pub spilled_vgprs: Option<u64>,
    /// How many SGPRs the compiler spilled.
    pub spilled_sgprs: Option<u64>,
    /// For each work-group, without what is added at launch.
    pub lds_bytes: u32,
    /// For each work-item.
    pub scratch_bytes: u32,
    /// Whether recursion or indirect calls may need more scratch.
    pub dynamic_stack: bool,
    /// The most work-items of a work-group.
    pub max_workgroup_size: Option<u64>,
    /// The only dimensions that a work-group may have.
    pub required_workgroup_size: Option<Vec<u64>>,
    /// How many waves fit on a SIMD.
    pub occupancy: Occupancy,
    /// The size of the argument segment.
    pub argument_bytes: u64,
    /// `None` without metadata.
    pub arguments: Option<Vec<Argument>>,
}

/// One argument, as the metadata describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Argument {
    /// Its name in source.
    pub name: Option<String>,
    /// Its type in source.
    pub type_name: Option<String>,
    /// In the argument segment.
    pub offset: Option<u64>,
    /// In bytes.
    pub size: Option<u64>,
    /// Such as `by_value`, `global_buffer` or `hidden_block_count_x`.
    pub kind: Option<String>,
    /// What a pointer points into.
    pub address_space: Option<String>,
}

/// Describes the kernels that the filter chooses.
pub fn describe(program: &Program, filter: Filter) -> Object {
    let (object, launches) = (program.object(), Launches::new(program));
    let chosen: Vec<_> = launches.all.iter().filter(|launch| filter.chooses_kernel(launch)).collect();
    let reader = used::Reader::new(program);
    let size = |launch: &&Launch| launch.region.map_or(0, |region| program.regions()[region].bytes.len());
    Object {
        target: program.target().to_string(),
        code_object_version: object.version(),
        relocatable: object.is_relocatable(),
        bytes: object.bytes().len(),
        functions: program.code().filter(|region| region.function.is_some() && !region.is_kernel).count(),
        damage: launches.notes.iter().filter_map(|note| Some(note.as_ref().err()?.to_string())).collect(),
        kernels: gfxasm_support::parallel::map(&chosen, size, |launch| Kernel {
            demangled: demangle(launch.kernel.name),
            used: reader.used(launch),
            ..Kernel::of(launch)
        }),
    }
}

impl Kernel {
    /// What is declared, with no look at the code, and without demangling.
    pub(crate) fn of(launch: &Launch) -> Kernel {
        let (descriptor, processor) = (&launch.descriptor, launch.processor);
        let (allocated_vgprs, allocated_sgprs) =
            (descriptor.vgprs(processor, launch.wave), descriptor.sgprs(processor));
        let sgprs = launch.stated(".sgpr_count").or(allocated_sgprs.map(u64::from));
        // The hardware goes by the descriptor, but counts more finely than its granule shows.
        let held_sgprs = allocated_sgprs.map_or(0, |most| match sgprs {
            Some(count) if count.div_ceil(8) * 8 == u64::from(most) => count as u32,
            _ => most,
        });
        let past_offset = descriptor.accum_offset(processor).map(|offset| allocated_vgprs.saturating_sub(offset));
        let required = launch.metadata.as_ref().and_then(|entry| entry.get(".reqd_workgroup_size"));
        Kernel {
            name: name_as_text(launch.kernel.name),
            demangled: None,
            wave: launch.wave.lanes(),
            vgprs: launch.stated(".vgpr_count").unwrap_or(allocated_vgprs.into()),
            agprs: launch.stated(".agpr_count").unwrap_or(past_offset.unwrap_or(0).into()),
            sgprs,
            allocated_vgprs,
            allocated_sgprs,
            used: None,
            spilled_vgprs: launch.stated(".vgpr_spill_count"),
            spilled_sgprs: launch.stated(".sgpr_spill_count"),
            lds_bytes: launch.value(Directive::GroupSegmentSize),
            scratch_bytes: launch.value(Directive::PrivateSegmentSize),
            dynamic_stack: launch.value(Directive::DynamicStack) != 0,
            max_workgroup_size: launch.stated(".max_flat_workgroup_size"),
            required_workgroup_size: required.map(|sizes| sizes.elements().iter().filter_map(Value::as_u64).collect()),
            occupancy: Occupancy::of(launch, held_sgprs),
            argument_bytes: launch
                .stated(".kernarg_segment_size")
                .unwrap_or(launch.value(Directive::KernargSize).into()),
            arguments: launch.metadata.as_ref().map(|_| launch.arguments().iter().map(Argument::of).collect()),
        }
    }
}

impl Argument {
    fn of(entry: &Value) -> Argument {
        let (text, number) = (|key| text(entry, key).map(name_as_text), |key| entry.get(key).and_then(Value::as_u64));
        Argument {
            name: text(".name"),
            type_name: text(".type_name"),
            offset: number(".offset"),
            size: number(".size"),
            kind: text(".value_kind"),
            address_space: text(".address_space"),
        }
    }
}
