//! The memory of a device that a running host program uses too.

use std::ptr::NonNull;
use std::sync::Arc;

use super::words::Words;
use super::{Allocation, Memory, NoMemory};

/// Hardware pads allocations, and libraries rely on that to read this far past one.
const PADDING: u64 = 256;

impl Memory {
    /// Memory that the host's threads may use while a kernel runs, and whose allocations are padded as on hardware.
    pub fn of_a_program() -> Memory {
        let mut memory = Memory::default();
        (memory.padding, memory.is_shared) = (PADDING, true);
        memory
    }

    /// Zeroed bytes that start at a page, and have the same address for the host and for kernels.
    pub fn allocate_on_host(&mut self, name: String, size: u64) -> Result<Arc<Allocation>, NoMemory> {
        let words = Words::mapped(size).ok_or(NoMemory(size))?;
        self.insert(Allocation::new(name, words.host_address(), size, words)).ok_or(NoMemory(size))
    }

    /// Lets kernels reach the host's own bytes. The allocation starts at the multiple of 8 at or before `start`. There is
    /// none if it would overlap another.
    ///
    /// # Safety
    /// The bytes must be readable, and writable if `is_writable`, until the last copy of the allocation is dropped.
    #[allow(unsafe_code)]
    pub unsafe fn borrow_from_host(
        &mut self,
        name: String,
        start: *mut u8,
        size: usize,
        is_writable: bool,
    ) -> Option<Arc<Allocation>> {
        let skipped = start.addr() % 8;
        let size = size.checked_add(skipped)?;
        // SAFETY: the rest of the first and of the last word lie in the same pages as the caller's bytes.
        let words = unsafe { Words::lent(NonNull::new(start.wrapping_sub(skipped))?, size) };
        let mut allocation = Allocation::new(name, words.host_address(), size as u64, words);
        allocation.writable = if is_writable { skipped as u64..size as u64 } else { 0..0 };
        // A store of part of a word must not undo the host's store beside it.
        self.is_shared = true;
        self.insert(allocation)
    }
}
