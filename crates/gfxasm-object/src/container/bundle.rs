//! Clang offload bundles: a list of IDs, each with the offset and size of its bytes.

use super::{Slot, set_u64, u64_at};
use crate::ReadError;
use crate::elf::slice;

/// The first bytes of a bundle.
pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const FIRST_SLOT: usize = MAGIC.len() + 8;

fn slot_at(bytes: &[u8], field: usize) -> Option<Slot> {
    let id = slice(bytes, field as u64 + 24, u64_at(bytes, field + 16)?)?;
    let is_text = (1..=1024).contains(&id.len()) && id.iter().all(u8::is_ascii_graphic);
    is_text.then_some(())?;
    Some(Slot { id: id.to_vec(), offset: u64_at(bytes, field)?, size: u64_at(bytes, field + 8)?, field })
}

/// Programs that read bundles hold the magic as a string.
pub(super) fn is_plausible(bytes: &[u8]) -> bool {
    u64_at(bytes, MAGIC.len()).is_some_and(|count| (1..1 << 16).contains(&count))
        && slot_at(bytes, FIRST_SLOT).is_some()
}

/// The entries, and where the last one that is inside `bytes` ends.
pub(super) fn index(bytes: &[u8]) -> Result<(Vec<Slot>, usize), ReadError> {
    let count = u64_at(bytes, MAGIC.len()).ok_or_else(|| ReadError::new("the bundle's header is truncated"))?;
    let (mut slots, mut field) = (Vec::new(), FIRST_SLOT);
    for number in 1..=count {
        let slot = slot_at(bytes, field).ok_or_else(|| {
            ReadError::new(format_args!("entry {number} of the bundle's {count} is truncated or damaged"))
        })?;
        field += 24 + slot.id.len();
        slots.push(slot);
    }
    let inside = slots.iter().filter(|slot| slice(bytes, slot.offset, slot.size).is_some());
    let size = inside.map(|slot| (slot.offset + slot.size) as usize).fold(field, usize::max);
    Ok((slots, size))
}

/// A bundle of these IDs and contents, each of which starts at a multiple of `align`.
pub fn write(entries: &[(&[u8], &[u8])], align: usize) -> Vec<u8> {
    let mut bundle = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut fields = Vec::new();
    for (id, contents) in entries {
        fields.push(bundle.len());
        bundle.extend([0, contents.len(), id.len()].iter().flat_map(|&value| (value as u64).to_le_bytes()));
        bundle.extend_from_slice(id);
    }
    for (field, (_, contents)) in fields.into_iter().zip(entries) {
        let offset = bundle.len().next_multiple_of(align.max(1));
        bundle.resize(offset, 0);
        set_u64(&mut bundle, field, offset);
        bundle.extend_from_slice(contents);
    }
    bundle
}
