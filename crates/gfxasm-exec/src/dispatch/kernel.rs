//! One kernel of a module: what it takes, and which launches it allows.

use gfxasm_isa::{Codec, Feature, Processor, Target};
use gfxasm_object::ReadError;
use gfxasm_object::descriptor::{Descriptor, Directive};
use gfxasm_object::metadata::Value;
use gfxasm_support::Escaped;

use super::{LoadError, Module};
use crate::lower::Machine;
use crate::lower::registers::Allotment;
use crate::memory::NoMemory;

/// A kernel with a dynamic stack gets so many bytes for each lane, unless the launch says otherwise.
const STACK: u32 = 16 << 10;
const MOST_SCRATCH: u32 = 256 << 10;
const MOST_ARGUMENT_BYTES: u64 = 1 << 24;

/// What a kernel's argument is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A number or a structure.
    Value,
    /// The address of global memory.
    Buffer,
    /// The address of LDS that the launch adds.
    Lds,
    /// The runtime fills it in. It holds the metadata's name for it, such as `hidden_block_count_x`.
    Hidden(String),
}

/// One argument, as the metadata describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the source, if the metadata has that.
    pub name: Option<String>,
    /// Its type in the source, if the metadata has that.
    pub type_name: Option<String>,
    /// What it is.
    pub kind: ParameterKind,
    /// Its place among the arguments, in bytes.
    pub offset: usize,
    /// In bytes.
    pub size: usize,
}

/// A kernel that can be launched.
#[derive(Clone)]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// Its arguments, the hidden ones too. It is empty if the metadata lists none.
    pub parameters: Vec<Parameter>,
    /// The size that its groups must have, if it states one.
    pub required_group_size: Option<[u32; 3]>,
    /// The most work-items that a group may have.
    pub most_items: u32,
    /// The bytes of its arguments, by its descriptor or its metadata.
    pub(crate) argument_size: usize,
    pub(crate) has_metadata: bool,
    pub(super) descriptor: Descriptor,
    pub(super) descriptor_address: u64,
    pub(super) entry: u64,
    pub(super) version: Option<u8>,
    pub(crate) machine: Machine,
}

/// What a kernel takes of the hardware, by its descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Of each lane, in whole granules.
    pub vgprs: u32,
    /// The bytes of scratch of each lane, without a dynamic stack.
    pub scratch: u32,
    /// The bytes of stack that each lane gets unless the launch says otherwise. It is 0 with no dynamic stack.
    pub stack: u32,
    /// Whether a group runs on a pair of compute units.
    pub is_paired: bool,
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grid {
    /// How many groups there are in x, y and z.
    pub groups: [u32; 3],
    /// The work-items of each in x, y and z.
    pub group_size: [u32; 3],
    /// How many of the three dimensions were given.
    pub dimensions: u16,
    /// Bytes of LDS after the kernel's own.
    pub lds: u32,
    /// Bytes of scratch for each lane after the kernel's own. The default is 16 KiB if it has a dynamic stack.
    pub stack: Option<u32>,
}

impl Grid {
    /// Dimensions that are left out are 1, and any after the third are ignored.
    pub fn new(groups: &[u32], group_size: &[u32]) -> Grid {
        let whole = |given: &[u32]| std::array::from_fn(|index| given.get(index).copied().unwrap_or(1));
        let dimensions = groups.len().max(group_size.len()).clamp(1, 3) as u16;
        Grid { groups: whole(groups), group_size: whole(group_size), dimensions, lds: 0, stack: None }
    }

    /// All its groups.
    pub fn group_count(&self) -> u64 {
        self.groups.iter().fold(1, |count, &groups| count.saturating_mul(groups.into()))
    }

    pub(crate) fn items(&self) -> u64 {
        self.group_size.iter().fold(1, |count, &size| count.saturating_mul(size.into()))
    }
}

/// Why a kernel cannot be launched so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GridError {
    /// A part of the grid is out of range.
    #[error("{key}: {cause}")]
    OutOfRange {
        /// The part: `groups`, `group_size`, `lds` or `stack`.
        key: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// The host has no room for the arguments.
    #[error(transparent)]
    Memory(#[from] NoMemory),
}

impl Module {
    /// The symbols of its kernels.
    pub fn kernel_names(&self) -> Vec<String> {
        let kernels = self.object().map(|object| object.kernels()).unwrap_or_default();
        kernels.iter().map(|kernel| String::from_utf8_lossy(kernel.name).into_owned()).collect()
    }

    /// The kernel with this symbol, or else the only one.
    pub fn kernel(&self, name: Option<&str>) -> Result<Kernel, LoadError> {
        let object = self.object()?;
        let kernels = object.kernels();
        let found = match (name, &kernels[..]) {
            (Some(name), _) => kernels.iter().find(|kernel| kernel.name == name.as_bytes()),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        let kernel = found.ok_or_else(|| no_kernel(name, &kernels))?;
        let address = |(section, offset): (usize, u64)| {
            self.bias.wrapping_add(object.sections()[section].address).wrapping_add(offset)
        };
        let entry = kernel.entry.ok_or_else(|| ReadError::new("the kernel's descriptor points at no code"))?;
        let notes = self.notes(&object)?;
        let mut entries = notes.iter().filter_map(|note| note.get("amdhsa.kernels")).flat_map(Value::elements);
        let metadata = entries
            .find(|entry| entry.get(".symbol").and_then(|it| it.as_bytes()?.strip_suffix(b".kd")) == Some(kernel.name));
        let stated = |key: &str| metadata.and_then(|entry| entry.get(key));
        let parameters =
            stated(".args").map_or(&[][..], Value::elements).iter().map(parameter).collect::<Result<Vec<_>, _>>()?;
        let (descriptor, processor) = (Descriptor::equivalent(kernel), self.target.processor());
        let sizes = [
            stated(".kernarg_segment_size").and_then(Value::as_u64),
            Some(descriptor.value(Directive::KernargSize, processor).into()),
        ];
        let argument_size = sizes.into_iter().flatten().max().filter(|&size| size <= MOST_ARGUMENT_BYTES);
        let required = stated(".reqd_workgroup_size")
            .map(|sizes| sizes.elements().iter().filter_map(|size| u32::try_from(size.as_u64()?).ok()));
        let target = self.target.with_wave(kernel.wave).map_err(ReadError::new)?;
        Ok(Kernel {
            name: String::from_utf8_lossy(kernel.name).into_owned(),
            parameters,
            required_group_size: required
                .and_then(|sizes| sizes.collect::<Vec<_>>().try_into().ok())
                .filter(|&it| it != [0; 3]),
            most_items: stated(".max_flat_workgroup_size")
                .and_then(Value::as_u64)
                .map_or(1024, |most| most.min(1024) as u32),
            argument_size: argument_size.ok_or_else(|| ReadError::new("the kernel claims over 16 MiB of arguments"))?
                as usize,
            has_metadata: metadata.is_some(),
            descriptor,
            descriptor_address: address(kernel.descriptor_place),
            entry: address(entry),
            version: object.version(),
            machine: Machine::new(Codec::strict(target), allotment(&descriptor, target)),
        })
    }
}

fn no_kernel(name: Option<&str>, kernels: &[gfxasm_object::Kernel]) -> LoadError {
    let listed: Vec<_> =
        kernels.iter().take(20).map(|kernel| format!("{:.150}", Escaped(kernel.name).to_string())).collect();
    let more = if kernels.len() > listed.len() { ", and more" } else { "" };
    LoadError::Kernel(match name {
        _ if kernels.is_empty() => "the code object has no kernel; `gfxasm eval` runs loose instructions".into(),
        Some(name) => format!(
            "there is no kernel '{}'; the code object has {}{more}",
            Escaped(name.as_bytes()),
            listed.join(", ")
        ),
        None => format!(
            "the code object has {} kernels, so name one with `kernel`: {}{more}",
            kernels.len(),
            listed.join(", ")
        ),
    })
}

fn text(entry: &Value, key: &str) -> Option<String> {
    Some(String::from_utf8_lossy(entry.get(key)?.as_bytes()?).into_owned())
}

fn parameter(entry: &Value) -> Result<Parameter, ReadError> {
    let number = |key: &str| {
        let found = entry.get(key).and_then(Value::as_u64).filter(|&number| number <= MOST_ARGUMENT_BYTES);
        found
            .map(|number| number as usize)
            .ok_or_else(|| ReadError::new(format_args!("an argument in the metadata has no usable {key}")))
    };
    let kind = match text(entry, ".value_kind").unwrap_or_default() {
        kind if kind.starts_with("hidden_") => ParameterKind::Hidden(kind),
        kind if kind == "by_value" => ParameterKind::Value,
        kind if kind == "dynamic_shared_pointer" => ParameterKind::Lds,
        _ => ParameterKind::Buffer,
    };
    Ok(Parameter {
        name: text(entry, ".name"),
        type_name: text(entry, ".type_name"),
        kind,
        offset: number(".offset")?,
        size: number(".size")?,
    })
}

fn allotment(descriptor: &Descriptor, target: Target) -> Allotment {
    let processor = target.processor();
    let (most, granted) = (Allotment::whole(processor), descriptor.vgprs(processor, target.wave()) as u16);
    // gfx8 and gfx9 give SGPRs in sixteens.
    let granule = if processor.has(Feature::Gfx8) { 16 } else { 8 };
    let scalars = descriptor.sgprs(processor).map_or(most.scalars, |count| count.next_multiple_of(granule) as u16);
    let (first_accumulator, accumulators) = match descriptor.accum_offset(processor) {
        Some(offset) => (offset as u16, granted.saturating_sub(offset as u16)),
        None if processor.has(Feature::Mai) => (granted, granted),
        None => (0, 0),
    };
    Allotment {
        scalars: scalars.min(most.scalars),
        vectors: granted.min(most.vectors),
        first_accumulator,
        accumulators,
    }
}

impl Kernel {
    /// Its processor and wave size.
    pub fn target(&self) -> Target {
        self.machine.codec.target()
    }

    pub(super) fn processor(&self) -> Processor {
        self.target().processor()
    }

    pub(super) fn value(&self, directive: Directive) -> u32 {
        self.descriptor.value(directive, self.processor())
    }

    /// The bytes of LDS that it has before the launch adds any.
    pub fn fixed_lds(&self) -> u32 {
        self.value(Directive::GroupSegmentSize)
    }

    /// What it takes besides LDS.
    pub fn resources(&self) -> Resources {
        Resources {
            vgprs: self.descriptor.vgprs(self.processor(), self.target().wave()),
            scratch: self.value(Directive::PrivateSegmentSize),
            stack: STACK * self.value(Directive::DynamicStack),
            is_paired: self.value(Directive::WorkgroupProcessorMode) != 0,
        }
    }

    /// Its arguments that are not hidden.
    pub fn explicit_parameters(&self) -> impl Iterator<Item = &Parameter> + Clone {
        self.parameters.iter().filter(|parameter| !matches!(parameter.kind, ParameterKind::Hidden(_)))
    }

    /// The bytes of scratch of each lane.
    pub(super) fn scratch(&self, grid: &Grid) -> u64 {
        let stack = grid.stack.unwrap_or(STACK * self.value(Directive::DynamicStack));
        (u64::from(self.value(Directive::PrivateSegmentSize)) + u64::from(stack)).next_multiple_of(4)
    }

    /// Whether it can be launched so.
    pub fn check(&self, grid: &Grid) -> Result<(), GridError> {
        let (processor, lds) = (self.processor(), u64::from(self.fixed_lds()) + u64::from(grid.lds));
        let (most_lds, wrong) =
            (gfxasm_object::descriptor::lds_limit(processor), |key, cause| Err(GridError::OutOfRange { key, cause }));
        let is_too_long = |axis: usize| grid.groups[axis].checked_mul(grid.group_size[axis]).is_none();
        match self.required_group_size {
            _ if grid.groups.contains(&0) => wrong("groups", "each number must be at least 1".into()),
            _ if grid.group_size.contains(&0) => wrong("group_size", "each number must be at least 1".into()),
            _ if grid.items() > self.most_items.into() => wrong(
                "group_size",
                format!("{} work-items are more than the {} that the kernel allows", grid.items(), self.most_items),
            ),
            Some(required) if required != grid.group_size => {
                wrong("group_size", format!("the kernel requires {required:?}"))
            }
            _ if (0..3).any(is_too_long) => {
                wrong("groups", "each dimension of a grid has under 2^32 work-items".into())
            }
            _ if processor.has(Feature::Gfx12) && grid.groups[1].max(grid.groups[2]) > 1 << 16 => {
                wrong("groups", format!("{processor} has at most 65536 groups in y and in z"))
            }
            _ if lds > most_lds.into() => wrong(
                "lds",
                format!(
                    "with the kernel's own {} bytes, a group needs {lds}, and {processor} has {most_lds}",
                    self.fixed_lds()
                ),
            ),
            _ if self.scratch(grid) > MOST_SCRATCH.into() => wrong(
                "stack",
                format!(
                    "each lane would have {} bytes of scratch, and the limit is {MOST_SCRATCH}",
                    self.scratch(grid)
                ),
            ),
            _ => Ok(()),
        }
    }
}
