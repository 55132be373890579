//! Putting a code object back into its file.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, Write};

use super::{Damage, Format, MAGICS, Package, bundle, kpack, offload_binary, package_sections, set_u64};
use crate::CodeObject;

/// The alignment that clang gives to bundles and their entries.
const PAGE: usize = 4096;

/// Why an object cannot be put back.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReplaceError {
    /// A host file cannot grow, and the package would.
    TooLarge {
        /// The size of the package with the new object in it.
        needed: usize,
        /// The bytes that the file has for it.
        room: usize,
    },
    /// Another entry of the package cannot be read, so it cannot be kept.
    Damaged(Damage),
    /// The compressor failed.
    Compression(io::Error),
}

impl fmt::Display for ReplaceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ReplaceError::TooLarge { needed, room } => {
                write!(
                    f,
                    "the new object does not fit, by {} bytes: it needs {needed}, and there is room for {room}",
                    needed - room
                )
            }
            ReplaceError::Damaged(damage) => damage.fmt(f),
            ReplaceError::Compression(error) => write!(f, "cannot compress the bundle: {error}"),
        }
    }
}

impl std::error::Error for ReplaceError {}

/// A file with one package rewritten.
#[derive(Debug)]
pub struct Replacement<'a> {
    before: &'a [u8],
    package: Vec<u8>,
    after: &'a [u8],
}

impl Replacement<'_> {
    /// Writes the whole new file.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        [self.before, &self.package, self.after].iter().try_for_each(|part| out.write_all(part))
    }
}

impl Package<'_> {
    /// `file`, which this package was found in, with `object` as the entry with this number.
    ///
    /// A file of packages can grow. In any other, every byte outside the package and its padding stays in its place.
    ///
    /// # Panics
    /// If the package has no such entry.
    pub fn replace<'f>(&self, file: &'f [u8], entry: usize, object: &[u8]) -> Result<Replacement<'f>, ReplaceError> {
        if let Some(ordinal) = self.ordinal {
            return Ok(Replacement {
                before: &[],
                package: self.archive_with(file, ordinal, entry, object)?,
                after: &[],
            });
        }
        let start = self.range.start;
        let can_grow =
            MAGICS[1..].iter().any(|magic| file.starts_with(magic)) || (start == 0 && self.format == Format::Bare);
        let section = package_sections(file).into_iter().find(|section| section.contains(&start));
        let limit = if can_grow { file.len() } else { section.map_or(0, |section| section.end).max(self.range.end) };
        let room = self.range.len() + file[self.range.end..limit].iter().take_while(|&&byte| byte == 0).count();
        let (before, after) = (&file[..start], &file[start + room..]);

        let mut package = self.with_entry(entry, object)?;
        if let Some(compression) = self.compression {
            let plain = std::mem::take(&mut package);
            for &level in compression.levels() {
                package = compression.compress(&plain, Some(level)).map_err(ReplaceError::Compression)?;
                if can_grow || package.len() <= room {
                    break;
                }
            }
        }
        let excess = package.len().saturating_sub(room);
        if excess > 0 && !can_grow {
            return Err(ReplaceError::TooLarge { needed: package.len(), room });
        }
        if !(can_grow && after.is_empty()) {
            // What follows keeps its alignment.
            package.resize(room + excess.next_multiple_of(PAGE), 0);
            if self.format == Format::OffloadBinary && self.compression.is_none() && excess > 0 {
                let size = package.len();
                set_u64(&mut package, offload_binary::SIZE_FIELD, size);
            }
        }
        Ok(Replacement { before, package, after })
    }

    /// The kpack archive that holds this package, with one entry of that changed.
    fn archive_with(&self, file: &[u8], ordinal: usize, entry: usize, object: &[u8]) -> Result<Vec<u8>, ReplaceError> {
        let archive =
            kpack::Archive::parse(file).map_err(|cause| ReplaceError::Damaged(Damage { offset: 0, cause }))?;
        let plain = self.with_entry(entry, object)?;
        let packed = self.compression.map(|compression| compression.compress(&plain, None)).unwrap_or(Ok(plain));
        packed.and_then(|packed| archive.with_entry(ordinal, &packed)).map_err(ReplaceError::Compression)
    }

    /// The uncompressed package with one entry changed.
    fn with_entry(&self, entry: usize, object: &[u8]) -> Result<Vec<u8>, ReplaceError> {
        let mut entries: Vec<_> = self.entries().collect::<Result<_, _>>().map_err(ReplaceError::Damaged)?;
        entries[entry].1 = object;
        let slot = &self.slots[entry];
        match self.format {
            Format::Bare => Ok(object.to_vec()),
            Format::Bundle => {
                let offsets = self.slots.iter().fold(PAGE as u64, |bits, slot| bits | slot.offset);
                Ok(bundle::write(&entries, 1 << offsets.trailing_zeros()))
            }
            Format::OffloadBinary => {
                let (mut data, mut offset) = (self.data.to_vec(), slot.offset as usize);
                let end = offset + slot.size as usize;
                data[offset..end].fill(0);
                if object.len() > end - offset && data[end..].iter().any(|&byte| byte != 0) {
                    offset = data.len().next_multiple_of(8);
                }
                let size = data.len().max((offset + object.len()).next_multiple_of(8));
                data.resize(size, 0);
                data[offset..offset + object.len()].copy_from_slice(object);
                set_u64(&mut data, slot.field, offset);
                set_u64(&mut data, slot.field + 8, object.len());
                set_u64(&mut data, offload_binary::SIZE_FIELD, size);
                Ok(data)
            }
        }
    }
}

/// How much `new` looks like an edit of `old`: by the symbols that they share, and then by their exact targets.
pub fn likeness(old: &CodeObject, new: &CodeObject) -> (usize, bool) {
    let names: HashSet<_> = new.symbols().iter().map(|symbol| symbol.name).collect();
    (old.symbols().iter().filter(|symbol| names.contains(symbol.name)).count(), old.target() == new.target())
}
