//! What an ELF file means to an AMD GPU: its target, kernels and functions.

use std::ops::Deref;

use gfxasm_isa::{Feature, Processor, Setting, Target, Wave};
use hashbrown::{HashMap, HashSet};

use crate::elf::{self, Elf, Note, Relocation, Section, Symbol, consts};
use crate::{ReadError, ReadErrorKind};

const OS_ABI_HSA: u8 = 64;
const NT_AMD_HSA_ISA_VERSION: u32 = 3;
const DESCRIPTOR_SIZE: u64 = 64;
/// The `amd_kernel_code_t` that starts a kernel of version 2.
const KERNEL_CODE_SIZE: u64 = 256;

/// A linked or relocatable AMDGPU ELF file, of code object version 2 to 6. It derefs to its [`Elf`].
#[derive(Clone, Debug)]
pub struct CodeObject<'a> {
    elf: Elf<'a>,
    symbols: Vec<Symbol<'a>>,
    dynamic_symbols: Vec<Symbol<'a>>,
    /// The relocation sections' indices, each after that of the section that it names, in order.
    relocation_tables: Vec<(usize, usize)>,
    /// The indices of the loaded sections, in the order of their addresses and then their sizes.
    by_address: Vec<usize>,
}

/// Relocations, each with its symbol.
type Relocations<'s, 'a> = Vec<(Relocation, Option<&'s Symbol<'a>>)>;

/// An entry point that the runtime can launch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// The symbol, without `.kd`.
    pub name: &'a [u8],
    /// The 64 bytes of the kernel descriptor, or in version 2 the 256 of `amd_kernel_code_t`.
    pub descriptor: &'a [u8],
    /// The descriptor's section index and its offset there.
    pub descriptor_place: (usize, u64),
    /// The first instruction's section index and its offset there. `None` if the descriptor points at no code.
    pub entry: Option<(usize, u64)>,
    /// The wave size that the descriptor asks for.
    pub wave: Wave,
}

/// A range of code that a function symbol or a kernel descriptor names.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Function<'a> {
    /// The raw symbol.
    pub name: &'a [u8],
    /// The index of its section.
    pub section: usize,
    /// Where its first instruction is in the section.
    pub offset: u64,
    /// The section's address plus `offset`.
    pub address: u64,
    /// Its bytes. Where the symbol has no size, they run to the next function or the section's end, padding included.
    pub code: &'a [u8],
    /// Whether the size is known.
    pub sized: bool,
    /// The kernel's wave size. `None` if it is not a kernel.
    pub wave: Option<Wave>,
}

impl<'a> Deref for CodeObject<'a> {
    type Target = Elf<'a>;

    fn deref(&self) -> &Elf<'a> {
        &self.elf
    }
}

impl<'a> CodeObject<'a> {
    /// The symbol type of a kernel in version 2.
    pub const STT_HSA_KERNEL: u8 = 10;

    /// Whether the bytes start as an AMDGPU ELF file does.
    pub fn has_magic(bytes: &[u8]) -> bool {
        bytes.starts_with(b"\x7fELF\x02\x01\x01") && bytes.get(18..20) == Some(&consts::EM_AMDGPU.to_le_bytes())
    }

    /// Reads the headers and symbol tables.
    pub fn parse(bytes: &'a [u8]) -> Result<CodeObject<'a>, ReadError> {
        let elf = Elf::parse(bytes)?;
        let machine = elf.header().machine;
        if machine != consts::EM_AMDGPU {
            return Err(ReadErrorKind::OtherFormat
                .because(format_args!("not an AMDGPU code object: its ELF machine is {machine}")));
        }
        let table = |kind| {
            let section = elf.sections().iter().find(|section| section.kind == kind);
            section.map_or(Ok(Vec::new()), |section| elf.symbols_in(section))
        };
        let (symbols, dynamic_symbols) = (table(consts::SHT_SYMTAB)?, table(consts::SHT_DYNSYM)?);
        let tables = elf.sections().iter().filter(|table| matches!(table.kind, consts::SHT_REL | consts::SHT_RELA));
        let mut relocation_tables: Vec<_> = tables.map(|table| (table.info as usize, table.index)).collect();
        relocation_tables.sort_unstable();
        let mut by_address: Vec<_> = elf.sections().iter().filter(|it| it.is_loaded()).map(|it| it.index).collect();
        by_address.sort_by_key(|&index| (elf.sections()[index].address, elf.sections()[index].size));
        Ok(CodeObject { elf, symbols, dynamic_symbols, relocation_tables, by_address })
    }

    /// The loaded sections of a linked file that hold an address or end at it, the one that holds it first.
    pub fn sections_reaching(&self, address: u64) -> impl Iterator<Item = &Section<'a>> {
        let end = self.by_address.partition_point(|&index| self.sections()[index].address <= address);
        let earlier = self.by_address[..end].iter().rev().map(|&index| &self.sections()[index]);
        earlier.take_while(move |section| address - section.address <= section.size)
    }

    /// The code object version, 2 to 6. `None` outside the HSA ABI, as for PAL and Mesa.
    pub fn version(&self) -> Option<u8> {
        (self.header().os_abi == OS_ABI_HSA).then(|| self.header().abi_version.saturating_add(2))
    }

    /// The processor with its `xnack` and `sramecc` modes. The wave size is the processor's default: see [`Kernel`].
    pub fn target(&self) -> Result<Target, ReadError> {
        let flags = self.header().flags;
        let machine = flags as u8;
        let processor = match (machine, self.isa_note()) {
            (0, Some(name)) => {
                Processor::from_name(&name).map_err(|cause| ReadErrorKind::UnknownTarget.because(cause))?
            }
            (0, None) => return Err(ReadErrorKind::UnknownTarget.because("the file does not name its processor")),
            _ => Processor::from_elf_machine(machine).ok_or_else(|| {
                ReadErrorKind::UnknownTarget
                    .because(format_args!("unknown processor: its ELF number is {machine:#04x}"))
            })?,
        };
        let two_bits = |shift: u32| match flags >> shift & 3 {
            2 => Setting::Off,
            3 => Setting::On,
            _ => Setting::Any,
        };
        let one_bit = |shift: u32| if flags >> shift & 1 == 1 { Setting::On } else { Setting::Off };
        let (xnack, sramecc) = match self.version() {
            Some(4..) => (two_bits(8), two_bits(10)),
            Some(2) if machine == 0 => (Setting::Any, Setting::Any),
            _ => (one_bit(8), one_bit(9)),
        };
        Ok(Target::new(processor).with_xnack(xnack).with_sramecc(sramecc))
    }

    /// The processor's name from the note that version 2 has in place of `e_flags`.
    fn isa_note(&self) -> Option<String> {
        let note = self.notes().flatten().find(|note| note.owner == b"AMD" && note.kind == NT_AMD_HSA_ISA_VERSION)?;
        let [major, minor, stepping, ..] = note.data.get(4..)?.as_chunks().0 else { return None };
        let [major, minor, stepping] = [major, minor, stepping].map(|bytes| u32::from_le_bytes(*bytes));
        // These numbers stood for a processor with another `xnack` mode, or were renamed.
        let (minor, stepping) = match (major, minor, stepping) {
            (8, 0, 0) => (0, 2),
            (8, 0, 4) => (0, 3),
            (9, 0, 1 | 3 | 5 | 7) => (0, stepping - 1),
            _ => (minor, stepping),
        };
        Some(format!("gfx{major}{minor}{stepping:x}"))
    }

    /// The entries of `.symtab`, or of `.dynsym` in a stripped file.
    pub fn symbols(&self) -> &[Symbol<'a>] {
        if self.symbols.is_empty() { &self.dynamic_symbols } else { &self.symbols }
    }

    /// The entries of `.symtab`.
    pub fn static_symbols(&self) -> &[Symbol<'a>] {
        &self.symbols
    }

    /// The entries of `.dynsym`.
    pub fn dynamic_symbols(&self) -> &[Symbol<'a>] {
        &self.dynamic_symbols
    }

    /// The symbols that the entries of a relocation section refer to.
    pub fn symbols_for(&self, relocations: &Section) -> &[Symbol<'a>] {
        match self.sections().get(relocations.link as usize).map(|table| table.kind) {
            Some(consts::SHT_DYNSYM) => &self.dynamic_symbols,
            Some(consts::SHT_SYMTAB) => &self.symbols,
            _ => &[],
        }
    }

    /// The symbol that an entry of a relocation section names, if it names one.
    pub fn symbol_of(&self, table: &Section, entry: &Relocation) -> Option<&Symbol<'a>> {
        self.symbols_for(table).get(entry.symbol).filter(|_| entry.symbol != 0)
    }

    /// The relocations that a linker or loader has yet to apply to a section, each with its symbol.
    ///
    /// They are in order, with offsets from the section's start.
    pub fn relocations_of(&self, section: &Section) -> Result<Vec<(Relocation, Option<&Symbol<'a>>)>, ReadError> {
        if self.is_relocatable() {
            return self.relocations_from(self.tables_naming(section), section);
        }
        Ok(self.relocations_by_section()?.into_iter().nth(section.index).unwrap_or_default())
    }

    /// As `relocations_of`, for every section at once, which reads each table only once.
    pub fn relocations_by_section(&self) -> Result<Vec<Relocations<'_, 'a>>, ReadError> {
        if self.is_relocatable() {
            return self.sections().iter().map(|section| self.relocations_of(section)).collect();
        }
        let mut all = Vec::new();
        for table in self.relocation_tables.iter().map(|table| &self.sections()[table.1]).filter(|it| it.is_loaded()) {
            all.extend(self.relocations_in(table)?.into_iter().map(|entry| (entry, self.symbol_of(table, &entry))));
        }
        all.sort_by_key(|(entry, _)| entry.offset);
        let of_section = |section: &Section| {
            let rest = &all[all.partition_point(|(entry, _)| entry.offset < section.address)..];
            let own = rest.iter().map(|&(mut entry, symbol)| {
                entry.offset -= section.address;
                (entry, symbol)
            });
            own.take_while(|(entry, _)| section.is_loaded() && entry.offset < section.size).collect()
        };
        Ok(self.sections().iter().map(of_section).collect())
    }

    /// The relocation sections whose `sh_info` names this one.
    pub fn tables_naming(&self, section: &Section) -> impl Iterator<Item = &Section<'a>> {
        let (tables, index) = (&self.relocation_tables, section.index);
        let own = tables[tables.partition_point(|table| table.0 < index)..].iter();
        own.take_while(move |table| table.0 == index).map(|table| &self.sections()[table.1])
    }

    /// As `relocations_of`, from these tables.
    pub fn relocations_from<'t>(
        &self,
        tables: impl Iterator<Item = &'t Section<'a>>,
        section: &Section,
    ) -> Result<Vec<(Relocation, Option<&Symbol<'a>>)>, ReadError>
    where
        'a: 't,
    {
        let mut found = Vec::new();
        let base = if self.is_relocatable() { 0 } else { section.address };
        for table in tables {
            for mut relocation in self.relocations_in(table)? {
                relocation.offset = relocation.offset.wrapping_sub(base);
                if relocation.offset < section.size {
                    found.push((relocation, self.symbol_of(table, &relocation)));
                }
            }
        }
        found.sort_by_key(|(relocation, _)| relocation.offset);
        Ok(found)
    }

    /// The notes of every note section. AMDGPU pads them to four bytes, whatever the section's alignment.
    pub fn notes(&self) -> impl Iterator<Item = Result<Note<'a>, ReadError>> {
        let sections = self.sections().iter().filter(|section| section.kind == consts::SHT_NOTE);
        sections.flat_map(|section| elf::notes(section.data, 4))
    }

    /// The MessagePack of each metadata note. A file linked from several objects has one for each.
    pub fn metadata_notes(&self) -> impl Iterator<Item = &'a [u8]> {
        self.notes().flatten().filter(Note::is_metadata).map(|note| note.data)
    }

    /// The kernels, in the order of their descriptors.
    pub fn kernels(&self) -> Vec<Kernel<'a>> {
        let has_wave32 = self.target().map_or(true, |target| target.processor().has(Feature::Wave32));
        let mut entries = HashMap::new();
        let mut kernels: Vec<_> =
            self.symbols().iter().filter_map(|symbol| self.kernel(symbol, has_wave32, &mut entries)).collect();
        kernels.sort_by_key(|kernel| kernel.descriptor_place);
        kernels
    }

    /// `relocated` caches, for each section, the place that each of its relocations names.
    fn kernel(
        &self,
        symbol: &Symbol<'a>,
        has_wave32: bool,
        relocated: &mut HashMap<usize, HashMap<u64, (usize, u64)>>,
    ) -> Option<Kernel<'a>> {
        let is_version_2 = symbol.kind == Self::STT_HSA_KERNEL;
        let name = if is_version_2 { symbol.name } else { symbol.name.strip_suffix(b".kd")? };
        let (section, offset) = self.place(symbol)?;
        let descriptor =
            elf::slice(section.data, offset, if is_version_2 { KERNEL_CODE_SIZE } else { DESCRIPTOR_SIZE })?;
        let distance = u64::from_le_bytes(*descriptor[16..].first_chunk()?);
        let entry = if !self.is_relocatable() {
            let address = (section.address + offset).wrapping_add(distance);
            // An empty kernel can stand at the very end of its section.
            let home = self.sections_reaching(address).find(|section| section.is_code());
            home.map(|code| (code.index, address.wrapping_sub(code.address)))
        } else if let Some(&(code, at)) =
            relocated.entry(section.index).or_insert_with(|| self.relocated_places(section)).get(&(offset + 16))
        {
            // The relocation counts from the field, and the distance from the descriptor's start.
            Some((code, at.wrapping_sub(16)))
        } else {
            Some((section.index, offset.wrapping_add(distance)))
        };
        let entry = entry.filter(|&(code, at)| self.sections()[code].is_code() && at <= self.sections()[code].size);
        let is_wave32 = has_wave32 && descriptor[57] & 4 != 0;
        let wave = if is_wave32 { Wave::W32 } else { Wave::W64 };
        Some(Kernel { name, descriptor, descriptor_place: (section.index, offset), entry, wave })
    }

    fn relocated_places(&self, section: &Section) -> HashMap<u64, (usize, u64)> {
        let place = |(relocation, symbol): (Relocation, Option<&Symbol>)| {
            let (home, offset) = self.place(symbol?)?;
            Some((relocation.offset, (home.index, offset.wrapping_add_signed(relocation.addend.unwrap_or(16)))))
        };
        self.relocations_of(section).unwrap_or_default().into_iter().filter_map(place).collect()
    }

    /// The functions in the order of their code. Of several symbols at one place, the kernel's or the largest counts.
    ///
    /// A kernel of size 0 at the start of a function that has a size is empty, and comes before that function.
    pub fn functions(&self) -> Vec<Function<'a>> {
        let mut starts = HashMap::new();
        let (mut version_2_ends, mut sizeless) = (HashMap::new(), HashSet::new());
        for symbol in self.symbols() {
            let Some((section, offset)) = self.place(symbol).filter(|(section, _)| section.is_code()) else { continue };
            if symbol.kind == consts::STT_FUNC {
                sizeless.extend((symbol.size == 0).then_some(((section.index, offset), symbol.name)));
                let known = starts.entry((section.index, offset)).or_insert((symbol.name, symbol.size, None));
                if symbol.size > known.1 {
                    *known = (symbol.name, symbol.size, None);
                }
            } else if symbol.kind == Self::STT_HSA_KERNEL {
                version_2_ends.insert((section.index, offset), offset.saturating_add(symbol.size));
            }
        }
        let (kernels, mut functions) = (self.kernels(), Vec::new());
        for kernel in &kernels {
            let Some(entry) = kernel.entry else { continue };
            let size = version_2_ends.get(&kernel.descriptor_place).map_or(0, |end| end.saturating_sub(entry.1));
            let known = starts.entry(entry).or_insert((kernel.name, size, None));
            if known.1 > 0 && sizeless.contains(&(entry, kernel.name)) {
                let (section, offset, wave) = (entry.0, entry.1, Some(kernel.wave));
                let address = self.sections()[section].address + offset;
                functions.push(Function { name: kernel.name, section, offset, address, code: &[], sized: true, wave });
            } else if known.2.is_none() {
                *known = (kernel.name, known.1, Some(kernel.wave));
            }
        }
        let mut limits: Vec<_> = starts.keys().copied().chain(kernels.iter().map(|k| k.descriptor_place)).collect();
        limits.sort_unstable();
        let function = |(&(index, offset), &(name, size, wave)): (&(usize, u64), &(_, u64, _))| {
            let section = &self.sections()[index];
            let next = limits.get(limits.partition_point(|&place| place <= (index, offset)));
            let limit = next.filter(|place| place.0 == index).map_or(section.size, |place| place.1);
            let end = if size == 0 { limit } else { offset.saturating_add(size).min(limit) };
            let code = &section.data[offset as usize..end as usize];
            Function { name, section: index, offset, address: section.address + offset, code, sized: size != 0, wave }
        };
        functions.extend(starts.iter().map(function));
        functions.sort_by_key(|function| (function.section, function.offset));
        functions
    }
}
