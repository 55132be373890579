//! ROCm's `.kpack` archives: a header, the code objects with or without zstd, and a table of contents in MessagePack.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::ops::Range;

use super::{compressed, set_u64, u64_at};
use crate::elf::slice;
use crate::metadata::Value;
use crate::{ReadError, ReadErrorKind};

pub const MAGIC: &[u8] = b"KPAK";
const TABLE_FIELD: usize = 8;
const HEADER_SIZE: usize = 64;
const LEVEL: i32 = 3;

pub(super) struct Archive<'a> {
    file: &'a [u8],
    table: Value,
    is_compressed: bool,
    /// Where each entry is stored, by its ordinal.
    pub stored: Vec<Range<usize>>,
    /// Each entry's size once it is unpacked, by its ordinal.
    sizes: HashMap<u64, u64>,
}

fn damaged() -> ReadError {
    ReadError::new("the kpack archive is truncated or damaged")
}

fn values(map: &Value) -> impl Iterator<Item = &Value> {
    if let Value::Map(entries) = map { &entries[..] } else { &[] }.iter().map(|entry| &entry.1)
}

fn values_mut(map: &mut Value) -> impl Iterator<Item = &mut Value> {
    if let Value::Map(entries) = map { &mut entries[..] } else { &mut [] }.iter_mut().map(|entry| &mut entry.1)
}

fn number(map: &Value, key: &str) -> Option<u64> {
    map.get(key)?.as_u64()
}

fn set(map: &mut Value, key: &str, number: usize) {
    map.get_mut(key).into_iter().for_each(|value| *value = Value::Unsigned(number as u64));
}

/// A count, and then each frame after its size.
fn frames(file: &[u8], table: &Value) -> Option<Vec<Range<usize>>> {
    let mut at = number(table, "zstd_offset")?;
    let file = file.get(..usize::try_from(at.checked_add(number(table, "zstd_size")?)?).ok()?)?;
    let word = |at: u64| Some(u64::from(u32::from_le_bytes(*slice(file, at, 4)?.first_chunk()?)));
    let count = word(at)?;
    at += 4;
    let mut next = || {
        let (start, size) = (at + 4, word(at)?);
        at = start + size;
        slice(file, start, size).map(|_| start as usize..at as usize)
    };
    (0..count).map(|_| next()).collect()
}

fn blobs(file: &[u8], table: &Value) -> Option<Vec<Range<usize>>> {
    let range = |blob| {
        let (offset, size) = number(blob, "offset").zip(number(blob, "size"))?;
        slice(file, offset, size).map(|_| offset as usize..(offset + size) as usize)
    };
    let all: Vec<_> = table.get("blobs")?.elements().iter().map(range).collect::<Option<_>>()?;
    all.is_sorted_by(|earlier, later| earlier.end <= later.start).then_some(all)
}

impl<'a> Archive<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Archive<'a>, ReadError> {
        let unknown = |what: String| ReadErrorKind::Unsupported.because(format_args!("{what} is not known"));
        match u32::from_le_bytes(*file.get(4..).and_then(<[u8]>::first_chunk).ok_or_else(damaged)?) {
            1 => {}
            version => return Err(unknown(format!("kpack version {version}"))),
        }
        let packed = u64_at(file, TABLE_FIELD).and_then(|offset| file.get(usize::try_from(offset).ok()?..));
        let table = packed.and_then(|packed| Value::from_message_pack(packed).ok()).ok_or_else(damaged)?;
        let (is_compressed, stored) = match table.get("compression_scheme").and_then(Value::as_bytes) {
            Some(b"zstd-per-kernel") => (true, frames(file, &table)),
            Some(b"none") | None => (false, blobs(file, &table)),
            Some(other) => return Err(unknown(format!("the kpack compression '{}'", gfxasm_support::Escaped(other)))),
        };
        let entries = values(table.get("toc").ok_or_else(damaged)?).flat_map(values);
        let sizes = entries.filter_map(|entry| number(entry, "ordinal").zip(number(entry, "original_size"))).collect();
        Ok(Archive { file, is_compressed, stored: stored.ok_or_else(damaged)?, sizes, table })
    }

    pub fn contents(&self, ordinal: usize) -> Result<Cow<'a, [u8]>, ReadError> {
        let mut stored = &self.file[self.stored[ordinal].clone()];
        if !self.is_compressed {
            return Ok(stored.into());
        }
        let size = self.sizes.get(&(ordinal as u64));
        let size = *size.ok_or_else(|| ReadError::new("the kpack archive's table of contents lacks this entry"))?;
        compressed::unpack(compressed::Method::Zstd, &mut stored, size, "entry").map(Cow::Owned)
    }

    /// The whole archive with one entry changed. The others keep their stored bytes.
    pub fn with_entry(mut self, ordinal: usize, contents: &[u8]) -> io::Result<Vec<u8>> {
        let new = if self.is_compressed { zstd::bulk::compress(contents, LEVEL)? } else { contents.to_vec() };
        let word = |number: usize| u32::try_from(number).map(u32::to_le_bytes).map_err(io::Error::other);
        let mut file = self.file[..TABLE_FIELD].to_vec();
        file.resize(HEADER_SIZE, 0);
        file.extend(self.is_compressed.then(|| word(self.stored.len())).transpose()?.iter().flatten());
        for (index, range) in self.stored.iter().enumerate() {
            let stored = if index == ordinal { &new } else { &self.file[range.clone()] };
            if self.is_compressed {
                file.extend(word(stored.len())?);
            } else if let Some(Value::Array(blobs)) = self.table.get_mut("blobs") {
                set(&mut blobs[index], "offset", file.len());
                set(&mut blobs[index], "size", stored.len());
            }
            file.extend_from_slice(stored);
        }
        set(&mut self.table, "zstd_offset", HEADER_SIZE);
        set(&mut self.table, "zstd_size", file.len() - HEADER_SIZE);
        let entries = self.table.get_mut("toc").into_iter().flat_map(values_mut).flat_map(values_mut);
        let changed = entries.filter(|entry| number(entry, "ordinal") == Some(ordinal as u64));
        changed.for_each(|entry| set(entry, "original_size", contents.len()));
        let end = file.len();
        set_u64(&mut file, TABLE_FIELD, end);
        file.extend(self.table.to_message_pack());
        Ok(file)
    }
}
