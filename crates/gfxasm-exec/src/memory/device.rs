//! The device's global memory: allocations, with nothing between them.

use std::cell::Cell;
use std::sync::Arc;

use super::words::Words;
use super::{Allocation, NoMemory, SCRATCH_WINDOW, SHARED_APERTURE};
use crate::fault::{Outcome, Rule, lacks, stop};

/// Allocations lie this far apart, so that no 32-bit offset leads from one into another.
const SPACING: u64 = 1 << 33;
/// Neither word of an address is 0, so code that drops one shows.
const ADDRESSES: std::ops::Range<u64> = (1 << 40) + (1 << 28)..1 << 44;
/// Once there are so many allocations, new ones have only a narrow gap on each side.
const MOST_SPACED: usize = 1024;
const NARROW_GAP: u64 = 1 << 20;

thread_local! {
    /// A load that only padding has allowed. The sanitizers look here, which spares them a search for each lane.
    static OVERREAD: Cell<Option<(u64, u32, Purpose)>> = const { Cell::new(None) };
}

/// The global memory of one device. A kernel can reach its allocations and nothing else.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// In the order of their addresses.
    allocations: Vec<Arc<Allocation>>,
    /// Where the allocation that was placed last ends, or 0.
    last_end: u64,
    /// A load may go so far past an allocation, and reads zeros there.
    pub(crate) padding: u64,
    /// Whether threads other than a run's own use it.
    pub(crate) is_shared: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Load,
    ScalarLoad,
    Store,
}

impl Memory {
    /// Zeroed bytes. Findings call them by `name`. The same calls give the same addresses.
    pub fn allocate(&mut self, name: impl Into<String>, size: u64) -> Result<Arc<Allocation>, NoMemory> {
        self.allocate_with(name.into(), size, |_| {})
    }

    pub(crate) fn allocate_with(
        &mut self,
        name: String,
        size: u64,
        prepare: impl FnOnce(&mut Allocation),
    ) -> Result<Arc<Allocation>, NoMemory> {
        let mut allocation = Allocation::zeroed(name, self.next_address(size)?, size)?;
        prepare(&mut allocation);
        self.insert(allocation).ok_or(NoMemory(size))
    }

    /// For bytes of which few will be touched.
    pub(crate) fn allocate_sparse(&mut self, name: String, size: u64) -> Result<Arc<Allocation>, NoMemory> {
        let allocation =
            Allocation::new(name, self.next_address(size)?, size, Words::mapped(size).ok_or(NoMemory(size))?);
        self.insert(allocation).ok_or(NoMemory(size))
    }

    /// Addresses go up and then start again, so one that was freed stays wrong for long.
    pub(crate) fn next_address(&mut self, size: u64) -> Result<u64, NoMemory> {
        let gaps = [SPACING / 2, NARROW_GAP].into_iter().skip(usize::from(self.allocations.len() >= MOST_SPACED));
        let mut tries = gaps.flat_map(|gap| [(self.last_end, gap), (0, gap)]);
        let address = tries.find_map(|(from, gap)| self.room(from, size, gap)).ok_or(NoMemory(size))?;
        self.last_end = address + size;
        Ok(address)
    }

    /// The first place after `from` that has `gap` free bytes on both sides.
    fn room(&self, from: u64, size: u64, gap: u64) -> Option<u64> {
        let after = |end: u64| ADDRESSES.start + (end + gap).saturating_sub(ADDRESSES.start).next_multiple_of(2 * gap);
        let (mut address, needed) = (if from == 0 { ADDRESSES.start } else { after(from) }, size.checked_add(gap)?);
        let first = self.allocations.partition_point(|it| it.end() + gap <= address);
        for neighbour in &self.allocations[first..] {
            if neighbour.address.saturating_sub(address) >= needed {
                break;
            }
            address = address.max(after(neighbour.end()));
        }
        (ADDRESSES.end.saturating_sub(address) >= needed).then_some(address)
    }

    /// Gives none if the place is taken, or is no place for memory.
    pub(crate) fn insert(&mut self, allocation: Allocation) -> Option<Arc<Allocation>> {
        let (start, end) = (allocation.address, allocation.address.checked_add(allocation.size.max(1))?);
        let index = self.allocations.partition_point(|other| other.address < end);
        let is_taken = self.allocations[..index].last().is_some_and(|it| it.end().max(it.address + 1) > start);
        let is_reserved = start < SCRATCH_WINDOW.end && end > SCRATCH_WINDOW.start || end > SHARED_APERTURE;
        (!is_taken && !is_reserved && start.is_multiple_of(8))
            .then(|| self.allocations.insert_mut(index, Arc::new(allocation)).clone())
    }

    /// Takes away the allocation that starts here. A run that has begun keeps it.
    pub fn free(&mut self, address: u64) -> Option<Arc<Allocation>> {
        let index = self.allocations.binary_search_by_key(&address, |allocation| allocation.address).ok()?;
        Some(self.allocations.remove(index))
    }

    /// The allocation that has the byte at this address.
    pub fn holding(&self, address: u64) -> Option<&Arc<Allocation>> {
        self.near(address, 0).filter(|allocation| address < allocation.end())
    }

    /// The first allocation that this address is in, is just after, or is at most `reach` bytes before.
    pub(crate) fn near(&self, address: u64, reach: u64) -> Option<&Arc<Allocation>> {
        let count = self.allocations.partition_point(|allocation| allocation.address <= address);
        let own = self.allocations[..count].last().filter(|allocation| address <= allocation.end());
        own.or_else(|| self.allocations.get(count).filter(|next| next.address - address <= reach))
    }

    /// Whether it is of the addresses that only the device has. A host's own memory never lies there.
    pub fn is_device_address(address: u64) -> bool {
        (SCRATCH_WINDOW.end..ADDRESSES.end).contains(&address)
    }

    /// The last allocation that starts at or before this address.
    #[inline]
    pub(crate) fn before(&self, address: u64) -> Option<&Allocation> {
        let count = self.allocations.partition_point(|allocation| allocation.address <= address);
        Some(&self.allocations[count.checked_sub(1)?])
    }

    /// The allocation that has the byte at this address. `hint` is the index of the one that the caller found last.
    #[inline(always)]
    pub(crate) fn hinted(&self, address: u64, hint: &Cell<usize>) -> Option<&Allocation> {
        let hinted = || self.allocations.get(hint.get()).filter(|it| address.wrapping_sub(it.address) < it.size);
        if hinted().is_none() {
            hint.set(self.allocations.partition_point(|it| it.address <= address).wrapping_sub(1));
        }
        Some(hinted()?)
    }

    /// The allocation that holds an access, and its offset there.
    #[inline]
    pub(crate) fn find(&self, address: u64, size: u32, purpose: Purpose) -> Outcome<(&Allocation, u64)> {
        if let Some(allocation) = self.before(address) {
            let offset = address - allocation.address;
            let allowed = match purpose {
                Purpose::Load => 0..allocation.size,
                Purpose::ScalarLoad => 0..allocation.size + allocation.slack,
                Purpose::Store => allocation.writable.clone(),
            };
            if allowed.contains(&offset) && offset + u64::from(size) <= allowed.end {
                return Ok((allocation, offset));
            }
        }
        self.padded(address, size, purpose)
    }

    #[cold]
    fn padded(&self, address: u64, size: u32, purpose: Purpose) -> Outcome<(&Allocation, u64)> {
        let reaches = |it: &&Allocation| address.saturating_add(size.into()) <= it.end().saturating_add(self.padding);
        match self.before(address).filter(|it| purpose != Purpose::Store && !it.is_lacking).filter(reaches) {
            Some(allocation) => {
                OVERREAD.set(OVERREAD.get().or(Some((address, size, purpose))));
                Ok((allocation, address - allocation.address))
            }
            None => self.refusal(address, size, purpose),
        }
    }

    /// Describes this thread's first load from padding since the last call.
    pub(crate) fn take_overread(&self) -> Option<impl FnOnce() -> String> {
        let (address, size, purpose) = OVERREAD.take()?;
        Some(move || self.refusal::<()>(address, size, purpose).err().map(|stop| stop.message).unwrap_or_default())
    }

    #[cold]
    fn refusal<T>(&self, address: u64, size: u32, purpose: Purpose) -> Outcome<T> {
        let access = describe(purpose, size, address);
        let last = address.saturating_add(u64::from(size) - 1);
        let distance = |it: &&Arc<Allocation>| match address < it.address {
            true => it.address - address,
            false => last.saturating_add(1).saturating_sub(it.address + it.size),
        };
        let Some(nearest) = self.allocations.iter().min_by_key(distance) else {
            return stop(Rule::OutOfBounds, format_args!("{access} is outside memory, which has no allocation"));
        };
        let Allocation { name, size, address: start, .. } = &**nearest;
        let place = match distance(&nearest) {
            distance if nearest.is_lacking && distance < SPACING / 2 => return lacks(name),
            0 => return stop(Rule::OutOfBounds, format_args!("{access} writes to a read-only part of {name}")),
            distance if address < *start => format!("starts {} before the start", bytes(distance)),
            distance => format!("ends {} past the end", bytes(distance)),
        };
        stop(Rule::OutOfBounds, format_args!("{access} {place} of {name}, which has {} at {start:#x}", bytes(*size)))
    }
}

/// `a load of 4 bytes at 0x1000`.
pub(crate) fn describe(purpose: Purpose, size: u32, address: u64) -> String {
    format!("a {} of {} at {address:#x}", if purpose == Purpose::Store { "store" } else { "load" }, bytes(size.into()))
}

pub(crate) fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}
