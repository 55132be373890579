//! The files that code objects ship in.
//!
//! Host libraries, executables and archives are searched for the magic numbers of packages, so their own format does
//! not matter. A package's contents are skipped, not searched.

pub mod bundle;
mod choice;
pub mod compressed;
mod kpack;
mod misfit;
pub mod offload_binary;
mod replace;
pub mod sections;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use gfxasm_isa::{Setting, Target};
use gfxasm_support::Escaped;
use memchr::memmem::Finder;

use crate::elf::{self, Elf};
use crate::{CodeObject, ReadError, ReadErrorKind};
pub use choice::{Candidate, Choice, Lack, Search, has_same_target, is_for, target_name};
use compressed::Compression;
pub use misfit::{Misfit, misfits, refusal};
pub use replace::{ReplaceError, Replacement, likeness};

const ELF_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01";
const MAGICS: [&[u8]; 4] = [ELF_MAGIC, bundle::MAGIC, compressed::MAGIC, offload_binary::MAGIC];
/// Searching a little at a time leaves the pages of a package's contents unread.
const SEARCH_WINDOW: usize = 16 << 10;

/// A part of a file that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// Where in the file it starts. For a part of a compressed bundle, where the bundle starts.
    pub offset: usize,
    /// What is wrong.
    pub cause: ReadError,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at offset {:#x}: {}", self.offset, self.cause)
    }
}

impl std::error::Error for Damage {}

/// What a [`Package`] is, once any compression is undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One code object with nothing around it.
    Bare,
    /// A clang offload bundle.
    Bundle,
    /// An LLVM offload binary.
    OffloadBinary,
}

/// An item of a package's index. Its range has not been checked.
#[derive(Clone, Debug)]
struct Slot {
    id: Vec<u8>,
    offset: u64,
    size: u64,
    /// Where the index stores the offset, which the size follows.
    field: usize,
}

impl Slot {
    fn whole(size: usize) -> Slot {
        Slot { id: Vec::new(), offset: 0, size: size as u64, field: 0 }
    }
}

/// A bundle, an offload binary or a bare code object, found in a file.
#[derive(Clone, Debug)]
pub struct Package<'a> {
    range: Range<usize>,
    format: Format,
    compression: Option<Compression>,
    data: Cow<'a, [u8]>,
    slots: Vec<Slot>,
    /// Its place in the kpack archive that holds it.
    ordinal: Option<usize>,
}

/// A code object in a [`Package`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Embedded<'p> {
    /// The object.
    pub object: CodeObject<'p>,
    /// Its bundle entry ID, such as `hipv4-amdgcn-amd-amdhsa--gfx942`. Empty for a bare object.
    pub id: &'p [u8],
    /// Where in the file it starts, or where its compressed bundle does.
    pub offset: usize,
    /// Its place among the package's entries.
    pub entry: usize,
}

impl<'a> Package<'a> {
    /// Reads the package at `offset`. `None` if the bytes there only happen to hold a magic number.
    fn read(file: &'a [u8], offset: usize, must_be_one: bool) -> Option<Result<Package<'a>, ReadError>> {
        let rest = &file[offset..];
        if offset == 0 && CodeObject::has_magic(file) {
            // What follows a lone object's last section is part of it, unless it is another object.
            let end = Elf::parse(file).map_or(file.len(), |elf| elf.extent());
            if memchr::memmem::find(&file[end..], ELF_MAGIC).is_none() && end < file.len() {
                let slots = vec![Slot::whole(file.len())];
                return Some(Ok(Package {
                    range: 0..file.len(),
                    format: Format::Bare,
                    compression: None,
                    data: file.into(),
                    slots,
                    ordinal: None,
                }));
            }
        }
        if !rest.starts_with(compressed::MAGIC) {
            return Some(index(rest, must_be_one)?.map(|(format, slots, size)| Package {
                range: offset..offset + size,
                format,
                compression: None,
                data: Cow::Borrowed(&rest[..size]),
                slots,
                ordinal: None,
            }));
        }
        (must_be_one || compressed::is_plausible(rest)).then(|| {
            let (compression, data, size) = compressed::decompress(rest)?;
            let unknown = || Err(ReadErrorKind::OtherFormat.because("the compressed data is not a bundle"));
            let (format, slots, _) = index(&data, true).unwrap_or_else(unknown)?;
            Ok(Package {
                range: offset..offset + size,
                format,
                compression: Some(compression),
                data: Cow::Owned(data),
                slots,
                ordinal: None,
            })
        })
    }

    /// `None` if the entry is something else, such as bitcode.
    fn in_archive(archive: &kpack::Archive<'a>, ordinal: usize) -> Option<Result<Package<'a>, ReadError>> {
        let contents = match archive.contents(ordinal) {
            Ok(contents) => contents,
            Err(cause) => return Some(Err(cause)),
        };
        Some(Package::read(&contents, 0, true)?.map(|Package { format, compression, data, slots, .. }| {
            let (range, data) = (archive.stored[ordinal].clone(), data.into_owned().into());
            Package { range, format, compression, data, slots, ordinal: Some(ordinal) }
        }))
    }

    /// The package that starts at `offset`.
    pub fn at(file: &'a [u8], offset: usize) -> Result<Package<'a>, Damage> {
        let found = if file.starts_with(kpack::MAGIC) {
            let archive = kpack::Archive::parse(file).map_err(|cause| Damage { offset: 0, cause })?;
            let ordinal = archive.stored.iter().rposition(|stored| stored.start == offset);
            ordinal.and_then(|ordinal| Package::in_archive(&archive, ordinal))
        } else {
            (offset < file.len()).then(|| Package::read(file, offset, true)).flatten()
        };
        found
            .unwrap_or_else(|| Err(ReadErrorKind::OtherFormat.because("no package starts here")))
            .map_err(|cause| Damage { offset, cause })
    }

    /// Its bytes in the file.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// What it is.
    pub fn format(&self) -> Format {
        self.format
    }

    /// How it is compressed, if it is.
    pub fn compression(&self) -> Option<Compression> {
        self.compression
    }

    /// Every entry's ID and bytes, those of the host and of other devices too.
    pub fn entries(&self) -> impl Iterator<Item = Result<(&[u8], &[u8]), Damage>> {
        self.slots.iter().map(|slot| Ok((&slot.id[..], self.contents(slot)?)))
    }

    /// The AMDGPU code objects among the entries.
    pub fn objects(&self) -> impl Iterator<Item = Result<Embedded<'_>, Damage>> {
        self.slots.iter().enumerate().filter_map(|(entry, slot)| self.object(entry, slot).transpose())
    }

    /// The code object that is this [entry](Embedded::entry), if that is one and is sound.
    pub fn object_at(&self, entry: usize) -> Option<Embedded<'_>> {
        self.object(entry, self.slots.get(entry)?).ok()?
    }

    fn object<'p>(&'p self, entry: usize, slot: &'p Slot) -> Result<Option<Embedded<'p>>, Damage> {
        let bytes = self.contents(slot)?;
        let is_other_form =
            [&b"BC\xc0\xde"[..], b"\xde\xc0\x17\x0b", b"\x03\x02\x23\x07"].iter().any(|magic| bytes.starts_with(magic));
        let is_meant = [b"-amdgcn", b"-amdgpu"].iter().any(|name| memchr::memmem::find(&slot.id, *name).is_some())
            && !bytes.is_empty()
            && !is_other_form;
        if !is_meant && !CodeObject::has_magic(bytes) {
            return Ok(None);
        }
        let parse = |bytes| CodeObject::parse(bytes).map_err(|cause| self.damage(slot, cause));
        let mut object = parse(bytes)?;
        let (used, padding) = bytes.split_at(object.extent());
        if self.format != Format::Bare && !padding.is_empty() && padding.iter().all(|&byte| byte == 0) {
            object = parse(used)?;
        }
        Ok(Some(Embedded { object, id: &slot.id, offset: self.offset_of(slot), entry }))
    }

    fn contents(&self, slot: &Slot) -> Result<&[u8], Damage> {
        let cause = || format!("its {} bytes run past the end: truncated or damaged", slot.size);
        elf::slice(&self.data, slot.offset, slot.size).ok_or_else(|| self.damage(slot, ReadError::new(cause())))
    }

    fn offset_of(&self, slot: &Slot) -> usize {
        self.range.start.saturating_add(if self.compression.is_some() || self.ordinal.is_some() {
            0
        } else {
            slot.offset as usize
        })
    }

    fn damage(&self, slot: &Slot, cause: ReadError) -> Damage {
        let named = || cause.kind().because(format_args!("{}: {cause}", Escaped(&slot.id)));
        Damage { offset: self.offset_of(slot), cause: if slot.id.is_empty() { cause } else { named() } }
    }
}

/// A package's format, entries and size.
type Index = (Format, Vec<Slot>, usize);

/// Reads the uncompressed package that `bytes` start with.
fn index(bytes: &[u8], must_be_one: bool) -> Option<Result<Index, ReadError>> {
    if bytes.starts_with(bundle::MAGIC) {
        let read = || bundle::index(bytes).map(|(slots, size)| (Format::Bundle, slots, size));
        (must_be_one || bundle::is_plausible(bytes)).then(read)
    } else if bytes.starts_with(offload_binary::MAGIC) {
        let read = || offload_binary::index(bytes).map(|(slots, size)| (Format::OffloadBinary, slots, size));
        (must_be_one || offload_binary::is_plausible(bytes)).then(read)
    } else {
        // Linkers and loaders hold the first bytes of a header as a template.
        let has_sections = bytes.get(58..62).is_some_and(|fields| fields[..2] == [64, 0] && fields[2..] != [0, 0]);
        (CodeObject::has_magic(bytes) && (must_be_one || has_sections)).then(|| {
            let size = Elf::parse(bytes)?.extent();
            Ok((Format::Bare, vec![Slot::whole(size)], size))
        })
    }
}

/// The packages in a file, in order. After a damaged one, the search goes on.
pub fn packages(file: &[u8]) -> Box<dyn Iterator<Item = Result<Package<'_>, Damage>> + Send + '_> {
    match file.starts_with(kpack::MAGIC).then(|| kpack::Archive::parse(file)) {
        None => Box::new(search(file)),
        Some(Err(cause)) => Box::new(std::iter::once(Err(Damage { offset: 0, cause }))),
        Some(Ok(archive)) => Box::new((0..archive.stored.len()).filter_map(move |ordinal| {
            let offset = archive.stored[ordinal].start;
            Some(Package::in_archive(&archive, ordinal)?.map_err(|cause| Damage { offset, cause }))
        })),
    }
}

fn search(file: &[u8]) -> impl Iterator<Item = Result<Package<'_>, Damage>> {
    let finders = MAGICS.map(Finder::new);
    let reserved = package_sections(file);
    let mut next = 0;
    std::iter::from_fn(move || {
        while next < file.len() {
            let window = &file[next..file.len().min(next + SEARCH_WINDOW + bundle::MAGIC.len())];
            let found = finders.iter().filter_map(|finder| finder.find(window)).min();
            let Some(offset) = found.filter(|&at| at < SEARCH_WINDOW).map(|at| next + at) else {
                next += SEARCH_WINDOW;
                continue;
            };
            let must_be_one = offset == 0 || (offset % 8 == 0 && reserved.iter().any(|range| range.contains(&offset)));
            next = offset + 1;
            if let Some(package) = Package::read(file, offset, must_be_one) {
                next = package.as_ref().map_or(next, |package| package.range.end.max(next));
                return Some(package.map_err(|cause| Damage { offset, cause }));
            }
        }
        None
    })
}

/// The sections of a host ELF file that hold only packages and the zeros between them.
fn package_sections(file: &[u8]) -> Vec<Range<usize>> {
    let Ok(host) = Elf::parse(file) else { return Vec::new() };
    let sections =
        host.sections().iter().filter(|section| matches!(section.name, b".hip_fatbin" | b".llvm.offloading"));
    sections.map(|section| section.offset as usize..section.offset as usize + section.data.len()).collect()
}

/// A member of a static archive: its name and its bytes.
pub type Member<'a> = (&'a [u8], &'a [u8]);

/// The members of a static archive. `None` if the file is no archive.
pub fn archive_members(file: &[u8]) -> Result<Option<Vec<Member<'_>>>, ReadError> {
    if file.starts_with(&object::archive::THIN_MAGIC) {
        return Err(
            ReadErrorKind::Unsupported.because("a thin archive only names its members: give those files instead")
        );
    }
    if !file.starts_with(&object::archive::MAGIC) {
        return Ok(None);
    }
    let members = object::read::archive::ArchiveFile::parse(file).and_then(|archive| {
        archive.members().map(|member| member.and_then(|member| Ok((member.name(), member.data(file)?)))).collect()
    });
    members.map(Some).map_err(|cause| ReadError::new(format_args!("the archive is truncated or damaged: {cause}")))
}

/// Whether code built for `built` is what a request for `wanted` means. A mode that either leaves open fits any.
pub fn fits(built: Target, wanted: Target) -> bool {
    let agree = |a, b| a == b || a == Setting::Any || b == Setting::Any;
    built.processor() == wanted.processor()
        && agree(built.xnack(), wanted.xnack())
        && agree(built.sramecc(), wanted.sramecc())
}

fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    bytes.get(offset..)?.first_chunk().copied().map(u64::from_le_bytes)
}

fn set_u64(bytes: &mut [u8], offset: usize, value: usize) {
    bytes[offset..offset + 8].copy_from_slice(&(value as u64).to_le_bytes());
}
