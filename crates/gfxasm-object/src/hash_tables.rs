//! The two hash tables over `.dynsym`. Both take the names of its rows, without the null row.

use crate::elf::consts::{gnu_hash, hash};
use crate::write::put;

/// The contents of `.hash`.
pub(crate) fn hash_table(names: &[&[u8]], buckets: usize) -> Vec<u8> {
    let (mut buckets, mut chains) = (vec![0; buckets.max(1)], vec![0; names.len() + 1]);
    for (name, row) in names.iter().zip(1..) {
        let bucket = hash(name) as usize % buckets.len();
        chains[row] = std::mem::replace(&mut buckets[bucket], row as u32);
    }
    [buckets.len() as u32, chains.len() as u32]
        .iter()
        .chain(&buckets)
        .chain(&chains)
        .flat_map(|word| word.to_le_bytes())
        .collect()
}

/// The shape of a `.gnu.hash` table.
pub(crate) struct GnuHash {
    pub buckets: u32,
    pub mask_words: u32,
    pub shift: u32,
}

impl GnuHash {
    /// What lld chooses for this many symbols.
    pub fn for_count(count: usize) -> GnuHash {
        let count = count as u32;
        GnuHash { buckets: (count / 4).max(1), mask_words: (count * 12 / 64 + 1).next_power_of_two(), shift: 26 }
    }

    /// The contents of `.gnu.hash`. The names after the first `unhashed` must be in the order of their buckets.
    pub fn table(&self, names: &[&[u8]], unhashed: usize) -> Vec<u8> {
        let &GnuHash { buckets, mask_words, shift } = self;
        let hashes: Vec<u32> = names[unhashed..].iter().map(|name| gnu_hash(name)).collect();
        let first = unhashed as u32 + 1;
        let (mut filter, mut starts, mut chains) =
            (vec![0u64; mask_words as usize], vec![0; buckets as usize], Vec::new());
        for (position, &hash) in hashes.iter().enumerate() {
            filter[(hash / 64 % mask_words) as usize] |= 1 << (hash % 64) | 1 << (hash.wrapping_shr(shift) % 64);
            let start = &mut starts[(hash % buckets) as usize];
            *start = if *start == 0 { first + position as u32 } else { *start };
            let is_last = hashes.get(position + 1).is_none_or(|next| next % buckets != hash % buckets);
            chains.push(hash & !1 | u32::from(is_last));
        }
        let mut bytes = Vec::new();
        put!(bytes, buckets, first, mask_words, shift);
        bytes.extend(filter.iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend(starts.iter().chain(&chains).flat_map(|word| word.to_le_bytes()));
        bytes
    }
}
