//! A little-endian ELF64 file as plain values. Every range has been checked against the file's size.

mod names;

use gfxasm_support::Escaped;
use object::LittleEndian as LE;
use object::elf::{FileHeader64, NoteHeader64, Rel64, Rela64, Sym64};
use object::pod::{self, Pod};
use object::read::elf::FileHeader;

use crate::{ReadError, ReadErrorKind};
pub use names::Names;

/// The numbers that the ELF specification names: `SHT_NOTE`, `STT_FUNC` and so on.
pub use object::elf as consts;

/// The file header's fields, named without their `e_`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Header {
    /// `e_ident`.
    pub ident: [u8; 16],
    /// `EI_OSABI`.
    pub os_abi: u8,
    /// `EI_ABIVERSION`.
    pub abi_version: u8,
    /// `e_type`.
    pub kind: u16,
    /// `e_machine`.
    pub machine: u16,
    /// `e_version`.
    pub version: u32,
    /// `e_entry`.
    pub entry: u64,
    /// `e_phoff`.
    pub phoff: u64,
    /// `e_shoff`.
    pub shoff: u64,
    /// `e_flags`.
    pub flags: u32,
    /// `e_ehsize`.
    pub ehsize: u16,
    /// `e_phentsize`.
    pub phentsize: u16,
    /// `e_phnum`.
    pub phnum: u16,
    /// `e_shentsize`.
    pub shentsize: u16,
    /// `e_shnum`.
    pub shnum: u16,
    /// `e_shstrndx`.
    pub shstrndx: u16,
}

/// A section header with its name and contents.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Section<'a> {
    /// Its place in the section table.
    pub index: usize,
    /// From the table of names.
    pub name: &'a [u8],
    /// `sh_name`.
    pub name_offset: u32,
    /// `sh_type`.
    pub kind: u32,
    /// `sh_flags`.
    pub flags: u64,
    /// `sh_addr`.
    pub address: u64,
    /// `sh_offset`.
    pub offset: u64,
    /// `sh_size`.
    pub size: u64,
    /// `sh_link`.
    pub link: u32,
    /// `sh_info`.
    pub info: u32,
    /// `sh_addralign`.
    pub align: u64,
    /// `sh_entsize`.
    pub entry_size: u64,
    /// Empty for `SHT_NOBITS`.
    pub data: &'a [u8],
}

impl Section<'_> {
    /// Whether it holds instructions.
    pub fn is_code(&self) -> bool {
        self.flags & u64::from(consts::SHF_EXECINSTR) != 0 && self.has_contents()
    }

    /// Whether `data` holds its `size` bytes.
    pub fn has_contents(&self) -> bool {
        !matches!(self.kind, consts::SHT_NOBITS | consts::SHT_NULL)
    }

    /// Whether it is in memory at run time.
    pub fn is_loaded(&self) -> bool {
        self.flags & u64::from(consts::SHF_ALLOC) != 0
    }
}

/// A program header.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Segment {
    /// `p_type`.
    pub kind: u32,
    /// `p_flags`.
    pub flags: u32,
    /// `p_offset`.
    pub offset: u64,
    /// `p_vaddr`.
    pub address: u64,
    /// `p_paddr`.
    pub physical_address: u64,
    /// `p_filesz`.
    pub file_size: u64,
    /// `p_memsz`.
    pub memory_size: u64,
    /// `p_align`.
    pub align: u64,
}

impl Segment {
    /// Whether a section lies in it.
    pub fn holds(&self, section: &Section) -> bool {
        // An empty section at a segment's end belongs to what follows.
        let within = |start: u64, outer: u64, outer_size: u64| {
            start.checked_sub(outer).is_some_and(|at| at.saturating_add(section.size.max(1)) <= outer_size)
        };
        section.kind != consts::SHT_NULL
            && (section.kind == consts::SHT_NOBITS || within(section.offset, self.offset, self.file_size))
            && (!section.is_loaded() || within(section.address, self.address, self.memory_size))
    }
}

/// An entry of a symbol table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// From its string table.
    pub name: &'a [u8],
    /// `st_name`.
    pub name_offset: u32,
    /// An address, or in a relocatable object an offset in the section.
    pub value: u64,
    /// `st_size`.
    pub size: u64,
    /// `STT_*`.
    pub kind: u8,
    /// `STB_*`.
    pub binding: u8,
    /// `st_other`, whose low two bits are the visibility.
    pub other: u8,
    /// `st_shndx` as stored.
    pub shndx: u16,
    /// The index of the section that it is defined in, if there is one.
    pub section: Option<usize>,
}

/// An entry of a relocation section.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Relocation {
    /// An address, or in a relocatable object an offset in the section.
    pub offset: u64,
    /// `R_AMDGPU_*`.
    pub kind: u32,
    /// An index in the symbol table that the section links to.
    pub symbol: usize,
    /// `None` in an `SHT_REL` section, where the relocated bytes hold it.
    pub addend: Option<i64>,
}

/// An entry of a note section.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Note<'a> {
    /// The name, without its final zero.
    pub owner: &'a [u8],
    /// `NT_*`.
    pub kind: u32,
    /// The payload.
    pub data: &'a [u8],
    /// Where the note's header starts in its section.
    pub offset: usize,
}

impl Note<'_> {
    /// Whether the payload is the linker's digest of the file.
    pub fn is_build_id(&self) -> bool {
        self.owner == b"GNU" && self.kind == consts::NT_GNU_BUILD_ID
    }

    /// Whether the payload is the MessagePack that describes the kernels.
    pub fn is_metadata(&self) -> bool {
        self.owner == b"AMDGPU" && self.kind == 32
    }
}

/// A parsed ELF file of any machine.
#[derive(Clone, Debug)]
pub struct Elf<'a> {
    bytes: &'a [u8],
    header: Header,
    sections: Vec<Section<'a>>,
    segments: Vec<Segment>,
}

impl<'a> Elf<'a> {
    /// Reads the headers. `bytes` may run past the end of the file.
    pub fn parse(bytes: &'a [u8]) -> Result<Elf<'a>, ReadError> {
        if !bytes.starts_with(&consts::ELFMAG) {
            return Err(ReadErrorKind::OtherFormat.because(if bytes.is_empty() {
                "the file is empty"
            } else {
                "not an ELF file"
            }));
        }
        let damaged = |part: &str| {
            ReadError::new(format_args!(
                "the {part} does not fit in the file's {} bytes: truncated or damaged",
                bytes.len()
            ))
        };
        let (raw, _) = pod::from_bytes::<FileHeader64<LE>>(bytes).map_err(|()| damaged("ELF header"))?;
        if !raw.is_class_64() || !raw.is_little_endian() {
            return Err(ReadErrorKind::OtherFormat.because("not a 64-bit little-endian ELF file"));
        }
        let segments = raw.program_headers(LE, bytes).map_err(|_| damaged("program header table"))?;
        let segments = segments.iter().map(|raw| Segment {
            kind: raw.p_type.get(LE),
            flags: raw.p_flags.get(LE),
            offset: raw.p_offset.get(LE),
            address: raw.p_vaddr.get(LE),
            physical_address: raw.p_paddr.get(LE),
            file_size: raw.p_filesz.get(LE),
            memory_size: raw.p_memsz.get(LE),
            align: raw.p_align.get(LE),
        });
        let mut sections = Vec::new();
        for (index, raw) in raw.section_headers(LE, bytes).map_err(|_| damaged("section table"))?.iter().enumerate() {
            let (kind, offset, size) = (raw.sh_type.get(LE), raw.sh_offset.get(LE), raw.sh_size.get(LE));
            let data = match kind {
                consts::SHT_NOBITS | consts::SHT_NULL => &[],
                _ => slice(bytes, offset, size).ok_or_else(|| damaged(&format!("section with index {index}")))?,
            };
            if raw.sh_addr.get(LE).checked_add(size).is_none() {
                return Err(ReadError::new(format_args!("section {index} ends past the last address")));
            }
            sections.push(Section {
                index,
                name: &[],
                name_offset: raw.sh_name.get(LE),
                kind,
                flags: raw.sh_flags.get(LE),
                address: raw.sh_addr.get(LE),
                offset,
                size,
                link: raw.sh_link.get(LE),
                info: raw.sh_info.get(LE),
                align: raw.sh_addralign.get(LE),
                entry_size: raw.sh_entsize.get(LE),
                data,
            });
        }
        if let (Ok(index), false) = (raw.shstrndx(LE, bytes), sections.is_empty()) {
            let names = sections.get(index as usize).ok_or_else(|| damaged("table of section names"))?.data;
            for section in &mut sections {
                section.name = string_at(names, section.name_offset).ok_or_else(|| {
                    ReadError::new(format_args!("the name of section {} is outside its string table", section.index))
                })?;
            }
        }
        Ok(Elf { bytes, header: header(raw), sections, segments: segments.collect() })
    }

    /// The bytes that were parsed.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The file header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Every section, the null one at index 0 included.
    pub fn sections(&self) -> &[Section<'a>] {
        &self.sections
    }

    /// The first section with this name.
    pub fn section_named(&self, name: &[u8]) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The program headers.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Whether it is an object that has not been linked.
    pub fn is_relocatable(&self) -> bool {
        self.header.kind == consts::ET_REL
    }

    /// Where the last thing that the headers describe ends: the file's size, if it is embedded in other data.
    pub fn extent(&self) -> usize {
        let tables = [(self.header.shoff, 64 * self.sections.len()), (self.header.phoff, 56 * self.segments.len())];
        let sections = self.sections.iter().map(|section| (section.offset, section.data.len()));
        let segments = self.segments.iter().map(|segment| (segment.offset, segment.file_size as usize));
        let parts = tables.into_iter().chain(sections).chain(segments).filter(|&(_, size)| size > 0);
        parts.map(|(offset, size)| (offset as usize).saturating_add(size)).fold(64, usize::max).min(self.bytes.len())
    }

    /// The entries of an `SHT_SYMTAB` or `SHT_DYNSYM` section, the null one included.
    pub(crate) fn symbols_in(&self, table: &Section<'a>) -> Result<Vec<Symbol<'a>>, ReadError> {
        let names = self.sections.get(table.link as usize).map_or(&[][..], |section| section.data);
        let is_overflow = |s: &&Section| s.kind == consts::SHT_SYMTAB_SHNDX && s.link as usize == table.index;
        let overflow = self.sections.iter().find(is_overflow).map_or(&[][..], |section| section.data.as_chunks().0);
        let read = |(index, raw): (usize, &Sym64<LE>)| {
            let (name_offset, shndx) = (raw.st_name.get(LE), raw.st_shndx.get(LE));
            let name = string_at(names, name_offset).ok_or_else(|| {
                let table = Escaped(table.name);
                ReadError::new(format_args!("the name of symbol {index} in {table} is outside its string table"))
            })?;
            let section = match shndx {
                consts::SHN_XINDEX => overflow.get(index).map(|bytes| u32::from_le_bytes(*bytes) as usize),
                consts::SHN_UNDEF | consts::SHN_LORESERVE.. => None,
                _ => Some(usize::from(shndx)),
            };
            Ok(Symbol {
                name,
                name_offset,
                value: raw.st_value.get(LE),
                size: raw.st_size.get(LE),
                kind: raw.st_type(),
                binding: raw.st_bind(),
                other: raw.st_other,
                shndx,
                section: section.filter(|&index| index < self.sections.len()),
            })
        };
        entries(table)?.iter().enumerate().map(read).collect()
    }

    /// The entries of an `SHT_RELA` or `SHT_REL` section; none for any other.
    pub fn relocations_in(&self, table: &Section<'a>) -> Result<Vec<Relocation>, ReadError> {
        let entry =
            |offset, info: u64, addend| Relocation { offset, kind: info as u32, symbol: (info >> 32) as usize, addend };
        Ok(match table.kind {
            consts::SHT_RELA => entries::<Rela64<LE>>(table)?
                .iter()
                .map(|raw| entry(raw.r_offset.get(LE), raw.r_info.get(LE), Some(raw.r_addend.get(LE))))
                .collect(),
            consts::SHT_REL => entries::<Rel64<LE>>(table)?
                .iter()
                .map(|raw| entry(raw.r_offset.get(LE), raw.r_info.get(LE), None))
                .collect(),
            _ => Vec::new(),
        })
    }

    /// Where a symbol stands in its section, if it is inside or at the end of one.
    pub fn place(&self, symbol: &Symbol) -> Option<(&Section<'a>, u64)> {
        let section = self.sections.get(symbol.section?)?;
        let offset = if self.is_relocatable() { symbol.value } else { symbol.value.checked_sub(section.address)? };
        (offset <= section.size).then_some((section, offset))
    }

    /// The loaded section that holds an address of a linked file.
    pub fn section_at(&self, address: u64) -> Option<&Section<'a>> {
        self.sections.iter().find(|s| s.is_loaded() && (s.address..s.address + s.size).contains(&address))
    }
}

/// The notes in `data`, each padded to `align` bytes. A note that does not fit is the last item, as an error.
pub fn notes(data: &[u8], align: usize) -> impl Iterator<Item = Result<Note<'_>, ReadError>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let offset = next;
        let rest = data.get(offset..).filter(|rest| !rest.is_empty())?;
        next = usize::MAX;
        let note = pod::from_bytes::<NoteHeader64<LE>>(rest).ok().and_then(|(raw, after)| {
            let owner = after.get(..raw.n_namesz.get(LE) as usize)?;
            let start = (12 + owner.len()).next_multiple_of(align);
            let data = slice(rest, start as u64, raw.n_descsz.get(LE).into())?;
            next = offset + (start + data.len()).next_multiple_of(align);
            Some(Note { owner: owner.strip_suffix(b"\0").unwrap_or(owner), kind: raw.n_type.get(LE), data, offset })
        });
        Some(note.ok_or_else(|| ReadError::new(format_args!("the note at offset {offset:#x} overflows its section"))))
    })
}

/// The tags and values of an `SHT_DYNAMIC` section, its end markers included.
pub fn dynamic_entries(section: &Section) -> Vec<(u64, u64)> {
    let words = section.data.as_chunks().0.as_chunks().0;
    words.iter().map(|&[tag, value]| (u64::from_le_bytes(tag), u64::from_le_bytes(value))).collect()
}

/// Whether the value of a dynamic entry is an offset in the string table.
pub fn is_string_tag(tag: u64) -> bool {
    matches!(u32::try_from(tag), Ok(consts::DT_NEEDED | consts::DT_SONAME | consts::DT_RPATH | consts::DT_RUNPATH))
}

/// The text at `offset` in a string table.
pub fn string_at(table: &[u8], offset: u32) -> Option<&[u8]> {
    let rest = table.get(offset as usize..)?;
    memchr::memchr(0, rest).or((offset == 0).then_some(0)).map(|end| &rest[..end])
}

pub(crate) fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}

fn entries<'a, T: Pod>(table: &Section<'a>) -> Result<&'a [T], ReadError> {
    pod::slice_from_all_bytes(table.data)
        .map_err(|()| ReadError::new(format_args!("{} ends in the middle of an entry", Escaped(table.name))))
}

fn header(raw: &FileHeader64<LE>) -> Header {
    let mut ident = [0; 16];
    ident.copy_from_slice(&pod::bytes_of(raw)[..16]);
    Header {
        ident,
        os_abi: raw.e_ident.os_abi,
        abi_version: raw.e_ident.abi_version,
        kind: raw.e_type.get(LE),
        machine: raw.e_machine.get(LE),
        version: raw.e_version.get(LE),
        entry: raw.e_entry.get(LE),
        phoff: raw.e_phoff.get(LE),
        shoff: raw.e_shoff.get(LE),
        flags: raw.e_flags.get(LE),
        ehsize: raw.e_ehsize.get(LE),
        phentsize: raw.e_phentsize.get(LE),
        phnum: raw.e_phnum.get(LE),
        shentsize: raw.e_shentsize.get(LE),
        shnum: raw.e_shnum.get(LE),
        shstrndx: raw.e_shstrndx.get(LE),
    }
}
