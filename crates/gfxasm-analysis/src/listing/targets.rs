//! Where branches go, in a bit for each word, so that a listing needs little memory however long it is.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Offsets in one section. Several threads can add to it.
#[derive(Default)]
pub(super) struct Targets {
    words: Vec<AtomicU64>,
    /// Those that are no multiples of four, which only damaged code has.
    odd: Mutex<BTreeSet<u64>>,
    odd_count: AtomicU64,
}

impl Targets {
    pub fn within(size: usize) -> Targets {
        Targets { words: (0..size.div_ceil(256)).map(|_| AtomicU64::new(0)).collect(), ..Targets::default() }
    }

    fn odd(&self) -> std::sync::MutexGuard<'_, BTreeSet<u64>> {
        self.odd.lock().expect("nothing panics with the lock")
    }

    /// The offset must be below the size.
    pub fn add(&self, offset: u64) {
        if offset.is_multiple_of(4) {
            self.words[(offset / 256) as usize].fetch_or(1 << (offset / 4 % 64), Relaxed);
        } else {
            self.odd().insert(offset);
            self.odd_count.fetch_add(1, Relaxed);
        }
    }

    pub fn has(&self, offset: u64) -> bool {
        self.first(offset, offset.saturating_add(1)).is_some()
    }

    /// The first from `start` up to `end`.
    pub fn first(&self, start: u64, end: u64) -> Option<u64> {
        let from = start.div_ceil(4);
        let first = (from / 64..end.div_ceil(256)).find_map(|index| {
            let skipped = from.saturating_sub(64 * index);
            let bits = self.words.get(index as usize)?.load(Relaxed) >> skipped << skipped;
            (bits != 0).then(|| 256 * index + 4 * u64::from(bits.trailing_zeros()))
        });
        let odd = (self.odd_count.load(Relaxed) > 0).then(|| self.odd().range(start..).next().copied()).flatten();
        first.into_iter().chain(odd).min().filter(|&offset| offset < end)
    }
}
