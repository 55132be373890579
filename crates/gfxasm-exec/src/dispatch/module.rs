//! Loads a code object into the device's memory, and relocates it.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gfxasm_code::triage::Site;
use gfxasm_code::{Lines, Program};
use gfxasm_isa::Target;
use gfxasm_object::elf::consts;
use gfxasm_object::link::{LinkOptions, link};
use gfxasm_object::metadata::Value;
use gfxasm_object::{CodeObject, ReadError, relocation, write};
use gfxasm_support::Escaped;

use crate::locator::Locator;
use crate::memory::{Allocation, Memory, NoMemory};
use crate::{Fault, Finding, Kernel, Rule};

/// What the segments of one code object may claim.
const LARGEST: u64 = 16 << 30;

/// Why a code object or one of its kernels cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file is not what it should be.
    #[error(transparent)]
    Format(#[from] ReadError),
    /// It needs a symbol that it does not define.
    #[error("the code object cannot be loaded: it needs the symbol '{0}', and does not define it")]
    Undefined(String),
    /// It has no such kernel, or the kernel was not named and there is not just one. It holds what to say.
    #[error("{0}")]
    Kernel(String),
    /// The host has no room for it.
    #[error(transparent)]
    Memory(#[from] NoMemory),
}

/// A code object in a device's memory.
#[derive(Clone, Debug)]
pub struct Module {
    /// The linked file.
    pub(crate) bytes: Arc<[u8]>,
    /// Its metadata, which is read once for all its kernels.
    notes: Arc<OnceLock<Result<Vec<Value>, ReadError>>>,
    pub(crate) image: Arc<Allocation>,
    /// What the device's addresses exceed the file's by.
    pub(super) bias: u64,
    pub(super) target: Target,
}

/// A variable of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its symbol.
    pub name: String,
    /// On the device.
    pub address: u64,
    /// In bytes.
    pub size: u64,
}

impl Module {
    /// Loads a code object. A relocatable one is linked first.
    pub fn load(bytes: &[u8], memory: &mut Memory) -> Result<Module, LoadError> {
        Module::load_at(bytes, None, memory)
    }

    pub(crate) fn load_at(bytes: &[u8], address: Option<u64>, memory: &mut Memory) -> Result<Module, LoadError> {
        let bytes: Arc<[u8]> =
            if CodeObject::parse(bytes)?.is_relocatable() { linked(bytes)?.into() } else { bytes.into() };
        let object = CodeObject::parse(&bytes)?;
        let segments = || object.segments().iter().filter(|segment| segment.kind == consts::PT_LOAD);
        let extent = |segment: &gfxasm_object::elf::Segment| {
            segment.address..segment.address.saturating_add(segment.memory_size)
        };
        let whole = hull(segments().map(extent));
        let start = whole.start & !0xfff;
        if whole.end - start > LARGEST {
            return Err(ReadError::new("its segments claim over 16 GiB").into());
        }
        let within =
            |range: Range<u64>| range.start.clamp(start, whole.end) - start..range.end.clamp(start, whole.end) - start;
        let address = address.map_or_else(|| memory.next_address(whole.end - start), Ok)?;
        let mut image = Allocation::zeroed("the code object".into(), address, whole.end - start)?;
        image.writable = within(hull(segments().filter(|segment| segment.flags & consts::PF_W != 0).map(extent)));
        let code = object.sections().iter().filter(|section| section.is_code() && section.is_loaded());
        image.code =
            code.map(|section| within(section.address..section.address.saturating_add(section.size))).collect();
        image.slack = 64;
        let image =
            memory.insert(image).ok_or_else(|| ReadError::new(format_args!("it cannot be loaded at {address:#x}")))?;
        for segment in segments() {
            let end = segment
                .offset
                .checked_add(segment.file_size)
                .filter(|_| segment.file_size <= extent(segment).end - segment.address);
            let contents = end.and_then(|end| bytes.get(segment.offset as usize..end as usize));
            image.write(
                segment.address - start,
                contents.ok_or_else(|| ReadError::new("a segment lies outside the file"))?,
            );
        }
        let module = Module {
            bias: image.address.wrapping_sub(start),
            image,
            target: object.target()?,
            bytes: bytes.clone(),
            notes: Arc::default(),
        };
        module.relocate(&object)?;
        Ok(module)
    }

    fn relocate(&self, object: &CodeObject) -> Result<(), LoadError> {
        let tables = object
            .sections()
            .iter()
            .filter(|it| matches!(it.kind, consts::SHT_REL | consts::SHT_RELA) && it.is_loaded());
        for table in tables {
            for entry in object.relocations_in(table)? {
                let place = self.bias.wrapping_add(entry.offset);
                let offset = place.wrapping_sub(self.image.address);
                let size =
                    relocation::size(entry.kind).filter(|&size| offset.saturating_add(size as u64) <= self.image.size);
                let Some(size) = size else {
                    return Err(ReadError::new(format_args!(
                        "the relocation at {:#x} cannot be applied",
                        entry.offset
                    ))
                    .into());
                };
                let symbol = match object.symbol_of(table, &entry) {
                    None if entry.kind == relocation::RELATIVE64 => self.bias,
                    None => 0,
                    Some(symbol) if symbol.shndx == consts::SHN_ABS => symbol.value,
                    Some(symbol) if symbol.shndx != consts::SHN_UNDEF => self.bias.wrapping_add(symbol.value),
                    Some(symbol) if symbol.binding == consts::STB_WEAK => 0,
                    Some(symbol) => return Err(LoadError::Undefined(Escaped(symbol.name).to_string())),
                };
                let mut stored = [0; 8];
                self.image.read(offset, &mut stored[..size]);
                let target = symbol
                    .wrapping_add_signed(entry.addend.unwrap_or_else(|| relocation::stored(entry.kind, &stored, 0)));
                let value = if entry.kind == relocation::RELATIVE64 {
                    target as i64
                } else {
                    relocation::value(entry.kind, target, place).0
                };
                self.image.write(offset, &value.to_le_bytes()[..size]);
            }
        }
        Ok(())
    }

    /// The linked file.
    pub fn object(&self) -> Result<CodeObject<'_>, ReadError> {
        CodeObject::parse(&self.bytes)
    }

    pub(super) fn notes(&self, object: &CodeObject) -> Result<&[Value], ReadError> {
        let notes = self.notes.get_or_init(|| object.metadata_notes().map(Value::from_message_pack).collect());
        notes.as_deref().map_err(Clone::clone)
    }

    /// Its first address on the device, by which [`Memory::free`] unloads it.
    pub fn address(&self) -> u64 {
        self.image.address
    }

    /// Its variables, the constant ones too.
    pub fn variables(&self) -> Vec<Variable> {
        let Ok(object) = self.object() else { return Vec::new() };
        let data = object.symbols().iter().filter(|it| it.kind == consts::STT_OBJECT && it.section.is_some());
        let variables = data.filter(|symbol| !symbol.name.ends_with(b".kd")).map(|symbol| Variable {
            name: String::from_utf8_lossy(symbol.name).into_owned(),
            address: self.bias.wrapping_add(symbol.value),
            size: symbol.size,
        });
        let room = |address: u64| self.image.size.checked_sub(address.wrapping_sub(self.image.address));
        variables.filter(|it| room(it.address).is_some_and(|room| it.size <= room)).collect()
    }

    /// A fault of one of its kernels, at an address of the file. Lines come from `lines`, or else from its DWARF.
    pub fn finding(&self, fault: Fault, kernel: &Kernel, lines: Option<&Lines>) -> Finding {
        self.findings([fault], kernel, lines).swap_remove(0)
    }

    /// As [`Module::finding`], for several faults at once.
    pub fn findings(
        &self,
        faults: impl IntoIterator<Item = Fault>,
        kernel: &Kernel,
        lines: Option<&Lines>,
    ) -> Vec<Finding> {
        let locator = LazyCell::new(|| Locator::new(self, lines));
        let program = LazyCell::new(|| Program::new(self.object().ok()?, None, None).ok());
        let finding = |fault| {
            let mut finding = Finding::new(fault, Some(&kernel.name), |address| locator.locate(address));
            if Rule::SANITIZERS.contains(&finding.rule) {
                finding.site = program.as_ref().zip(finding.places[0].address).and_then(|(it, at)| Site::at(it, at));
            }
            finding
        };
        faults.into_iter().map(finding).collect()
    }

    pub(crate) fn device_address(&self, in_file: u64) -> u64 {
        self.bias.wrapping_add(in_file)
    }

    /// The address in the file that an address on the device stands for, if it is in this module.
    pub fn file_address(&self, address: u64) -> Option<u64> {
        (address.wrapping_sub(self.image.address) <= self.image.size).then(|| address.wrapping_sub(self.bias))
    }
}

fn hull(ranges: impl Iterator<Item = Range<u64>>) -> Range<u64> {
    ranges.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end)).unwrap_or(0..0)
}

fn linked(bytes: &[u8]) -> Result<Vec<u8>, LoadError> {
    let (linked, problems) = link(&[write::Object::parse(bytes)?], &LinkOptions::strict());
    linked.ok_or_else(|| match problems.iter().find(|problem| problem.is_fatal) {
        Some(problem) => match &problem.undefined {
            Some(name) => LoadError::Undefined(Escaped(name).to_string()),
            None => ReadError::new(&problem.message).into(),
        },
        None => ReadError::new("it cannot be linked").into(),
    })
}
