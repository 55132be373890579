//! How each kernel is launched: its descriptor, joined with its entry in the metadata.

use gfxasm_isa::{Processor, Wave};
use gfxasm_object::descriptor::{Descriptor, Directive};
use gfxasm_object::metadata::Value;
use gfxasm_object::{Kernel, ReadError};
use hashbrown::HashMap;

use crate::{Place, Program, Region};

/// One kernel.
pub struct Launch<'a> {
    /// Its name and its places in the file.
    pub kernel: Kernel<'a>,
    /// What the hardware is told.
    pub descriptor: Descriptor,
    /// The processor that the descriptor is read for.
    pub processor: Processor,
    /// The wave size that its code is read with.
    pub wave: Wave,
    /// The index of its code among the program's regions.
    pub region: Option<usize>,
    /// Its entry in `amdhsa.kernels`, if it has one.
    pub metadata: Option<Value>,
}

impl Launch<'_> {
    /// What the descriptor holds for a directive.
    pub fn value(&self, directive: Directive) -> u32 {
        self.descriptor.value(directive, self.processor)
    }

    /// A number in the metadata.
    pub fn stated(&self, key: &str) -> Option<u64> {
        self.metadata.as_ref()?.get(key)?.as_u64()
    }

    /// The bytes of the arguments, if the metadata or the descriptor says. A descriptor's 0 leaves that open.
    pub fn argument_bytes(&self) -> Option<u64> {
        let described = Some(self.value(Directive::KernargSize).into()).filter(|&size| size > 0);
        self.stated(".kernarg_segment_size").max(described)
    }

    /// The x, y and z that a group must have, if the metadata requires a size.
    pub fn required_group_size(&self) -> Option<[u64; 3]> {
        let [x, y, z] = self.metadata.as_ref()?.get(".reqd_workgroup_size")?.elements() else { return None };
        Some([x.as_u64()?, y.as_u64()?, z.as_u64()?]).filter(|sizes| *sizes != [0; 3])
    }

    /// The arguments that the metadata lists.
    pub fn arguments(&self) -> &[Value] {
        self.metadata.as_ref().and_then(|entry| entry.get(".args")).map_or(&[], Value::elements)
    }
}

/// A program's kernels, and what its metadata says besides.
pub struct Launches<'a> {
    /// In the order of their descriptors.
    pub all: Vec<Launch<'a>>,
    /// Each metadata note without its kernels, or why it cannot be read.
    pub notes: Vec<Result<Value, ReadError>>,
    /// Entries of the metadata that belong to no descriptor.
    pub strays: Vec<Value>,
    by_entry: HashMap<Key<'a>, usize>,
}

/// A kernel's entry and name. The entry alone does not tell an empty kernel from its neighbour.
pub type Key<'a> = (Option<Place>, Option<&'a [u8]>);

/// What tells the kernel of this code from all others.
pub fn key_of<'a>(region: &Region<'a>) -> Key<'a> {
    (Some((region.section, region.offset)), region.function)
}

/// The string that a map of the metadata has under `key`.
pub fn text<'v>(entry: &'v Value, key: &str) -> Option<&'v [u8]> {
    entry.get(key)?.as_bytes()
}

impl<'a> Launches<'a> {
    /// Reads every descriptor and every metadata note.
    pub fn new(program: &Program<'a>) -> Launches<'a> {
        let regions = program.regions().iter().enumerate().filter(|(_, region)| region.is_kernel);
        let own_code: HashMap<_, _> = regions.map(|(index, region)| (key_of(region), index)).collect();
        let launch = |kernel: Kernel<'a>| {
            // Kernels can share their code, and an empty one its address.
            let own = own_code.get(&(kernel.entry, Some(kernel.name))).copied();
            let region = own.or_else(|| program.function_at(kernel.entry?));
            Launch {
                descriptor: Descriptor::equivalent(&kernel),
                processor: program.target().processor(),
                wave: region.map_or(kernel.wave, |region| program.regions()[region].codec.target().wave()),
                region,
                kernel,
                metadata: None,
            }
        };
        let mut all: Vec<_> = program.object().kernels().into_iter().map(launch).collect();
        let by_name: HashMap<_, _> =
            all.iter().enumerate().map(|(index, launch)| (launch.kernel.name, index)).collect();
        let mut notes: Vec<_> = program.object().metadata_notes().map(Value::from_message_pack).collect();
        let mut strays = Vec::new();
        for note in notes.iter_mut().flatten() {
            if let Some(Value::Array(entries)) = note.get_mut("amdhsa.kernels") {
                strays.append(entries);
            }
        }
        // An entry with a wrong `.symbol` is still found by its name, so that the one fault hides no others.
        for (key, suffix) in [(".symbol", &b".kd"[..]), (".name", b"")] {
            for entry in std::mem::take(&mut strays) {
                match text(&entry, key).and_then(|name| by_name.get(name.strip_suffix(suffix)?)) {
                    Some(&index) if all[index].metadata.is_none() => all[index].metadata = Some(entry),
                    _ => strays.push(entry),
                }
            }
        }
        let entries = all
            .iter()
            .enumerate()
            .rev()
            .map(|(index, launch)| ((launch.kernel.entry, Some(launch.kernel.name)), index));
        Launches { by_entry: entries.collect(), all, notes, strays }
    }

    /// The kernel that a region is named after.
    pub fn of(&self, region: &Region<'a>) -> Option<&Launch<'a>> {
        self.by_entry.get(&key_of(region)).map(|&index| &self.all[index])
    }
}
