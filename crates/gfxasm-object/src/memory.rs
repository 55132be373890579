//! Large blocks of memory, and hints about it that change no result.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

/// Appends zeros up to a length that input asks for, as an alignment does. The error is a message.
pub fn grow_to(bytes: &mut Vec<u8>, length: u64) -> Result<(), String> {
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    let room = bytes.try_reserve(length.saturating_sub(bytes.len()));
    room.map(|()| bytes.resize(length, 0))
        .map_err(|_| format!("there is not enough memory for {length} bytes of output"))
}

/// Starts to bring `value` into the processor's cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(value: &T) {
    // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing that a program can see.
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
}

static HAS_LARGE_INPUT: AtomicBool = AtomicBool::new(false);

/// Tells the allocator of a program that it is about to work on this many bytes of input.
///
/// A fresh page costs a microsecond or two, which is a sixth of the time to assemble a large file. So the first
/// megabytes of the heap get huge pages, where the system gives them to those who ask.
pub fn prepare_for(input: usize) {
    if input >= 1 << 20 {
        HAS_LARGE_INPUT.store(true, Ordering::Relaxed);
        prepare_thread();
    }
}

/// Does the same for this thread's own heap, if the program has called [`prepare_for`] with large input.
pub fn prepare_thread() {
    thread_local!(static IS_PREPARED: Cell<bool> = const { Cell::new(false) });
    if HAS_LARGE_INPUT.load(Ordering::Relaxed) && !IS_PREPARED.replace(true) {
        ask_for_huge_pages();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn ask_for_huge_pages() {
    const HEAP: usize = 18 << 20;
    const HUGE_PAGE: usize = 2 << 20;
    // SAFETY: both settings only choose where later blocks come from.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, (HEAP + HUGE_PAGE) as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * HEAP as i32);
    }
    // Once this block is freed, its pages are the ones that the allocator hands out.
    let mut block = Vec::<u8>::with_capacity(HEAP);
    let start = block.as_mut_ptr().map_addr(|address| address.next_multiple_of(HUGE_PAGE));
    // SAFETY: the range lies within the block, and the advice changes no contents.
    unsafe { libc::madvise(start.cast(), HEAP - HUGE_PAGE, libc::MADV_HUGEPAGE) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn ask_for_huge_pages() {}
