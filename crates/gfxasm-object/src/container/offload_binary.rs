//! LLVM offload binaries, as in a `.llvm.offloading` section.

use super::{Package, Slot, u64_at};
use crate::elf::{slice, string_at};
use crate::{ReadError, ReadErrorKind};

pub(super) const MAGIC: &[u8] = b"\x10\xff\x10\xad";
/// Where the header has the size of the whole.
pub(super) const SIZE_FIELD: usize = 8;
const ENTRY_SIZE: usize = 40;

/// Where an entry has the offset of its image, which the size follows.
const IMAGE_FIELD: usize = 24;

pub(super) fn is_plausible(bytes: &[u8]) -> bool {
    matches!(bytes.get(4..8), Some([1 | 2, 0, 0, 0])) && u64_at(bytes, 16) == Some(32)
}

/// The images, and the size of the whole.
pub(super) fn index(bytes: &[u8]) -> Result<(Vec<Slot>, usize), ReadError> {
    let damaged = || ReadError::new("the offload binary is truncated or damaged");
    let bytes = u64_at(bytes, SIZE_FIELD).and_then(|size| slice(bytes, 0, size)).ok_or_else(damaged)?;
    let (first, listed) = u64_at(bytes, 16).zip(u64_at(bytes, 24)).ok_or_else(damaged)?;
    // Version 1 has one entry, and states its size where version 2 states a count.
    let count = match bytes[4] {
        1 => 1,
        2 => listed,
        version => {
            return Err(
                ReadErrorKind::Unsupported.because(format_args!("offload binary version {version} is not known"))
            );
        }
    };
    slice(bytes, first, count.saturating_mul(ENTRY_SIZE as u64)).ok_or_else(damaged)?;
    let entries = (0..count as usize).map(|number| slot_at(bytes, first as usize + number * ENTRY_SIZE));
    Ok((entries.collect::<Option<_>>().ok_or_else(damaged)?, bytes.len()))
}

fn slot_at(bytes: &[u8], entry: usize) -> Option<Slot> {
    let Image { triple, processor, .. } = image_at(bytes, entry)?;
    let (id, field) = ([b"image-", triple, b"--", processor].concat(), entry + IMAGE_FIELD);
    Some(Slot { id, offset: u64_at(bytes, field)?, size: u64_at(bytes, field + 8)?, field })
}

/// What an offload binary says of one image.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Image<'a> {
    /// Such as `elf` or `llvm ir`.
    pub kind: &'static str,
    /// Such as `hip` or `openmp`.
    pub producer: &'static str,
    /// The target triple.
    pub triple: &'a [u8],
    /// The target ID.
    pub processor: &'a [u8],
}

/// The images of a package that is an offload binary.
pub fn images<'p>(package: &'p Package) -> Vec<Image<'p>> {
    package.slots.iter().filter_map(|slot| image_at(&package.data, slot.field.checked_sub(IMAGE_FIELD)?)).collect()
}

fn image_at(bytes: &[u8], entry: usize) -> Option<Image<'_>> {
    // A string's entry has the offsets of its key and its value, and in version 2 the value's size too.
    let size = if bytes[4] == 1 { 16 } else { 24 };
    let strings = slice(bytes, u64_at(bytes, entry + 8)?, u64_at(bytes, entry + 16)?.checked_mul(size)?)?;
    let text = |string: &[u8], at| string_at(bytes, u32::try_from(u64_at(string, at)?).ok()?);
    let value = |key: &[u8]| {
        let string = strings.chunks(size as usize).find(|string| text(string, 0) == Some(key))?;
        let sized = |size| slice(bytes, u64_at(string, 8)?, size)?.split(|&byte| byte == 0).next();
        u64_at(string, 16).map_or_else(|| text(string, 8), sized)
    };
    let kinds = u64_at(bytes, entry)?;
    let kind = ["elf", "llvm ir", "cubin", "fatbinary", "ptx"].get(usize::from(kinds as u16).wrapping_sub(1));
    let producer = match (kinds >> 16) as u16 {
        1 => "openmp",
        2 => "cuda",
        3 | 4 => "hip",
        8 => "sycl",
        _ => "none",
    };
    let [triple, processor] = [&b"triple"[..], b"arch"].map(|key| value(key).unwrap_or_default());
    Some(Image { kind: kind.unwrap_or(&"<none>"), producer, triple, processor })
}
