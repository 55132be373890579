//! What happens when memory runs out, and hints about it that change no result.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::TryReserveError;
use std::io::Write;
use std::sync::Once;

thread_local!(static MAY_BE_REFUSED: Cell<bool> = const { Cell::new(false) });

/// The system's allocator, for a program. When memory runs out, it ends with an error where Rust would abort.
pub struct Allocator;

#[inline(always)]
fn granted(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        refused(size);
    }
    block
}

#[cold]
fn refused(size: usize) {
    if !MAY_BE_REFUSED.replace(true) {
        _ = writeln!(
            std::io::stderr(),
            "error: there is not enough memory for this input: {size} more bytes were refused"
        );
        std::process::exit(2);
    }
}

// SAFETY: every call goes to `System` as it came, and nothing unwinds.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// Runs a `try_reserve` whose failure the caller reports, since it knows the place.
#[inline]
pub fn fallibly(reserve: impl FnOnce() -> Result<(), TryReserveError>) -> Result<(), TryReserveError> {
    MAY_BE_REFUSED.set(true);
    let outcome = reserve();
    MAY_BE_REFUSED.set(false);
    outcome
}

/// Appends zeros up to a length that input asks for, as an alignment does. The error is a message.
pub fn grow_to(bytes: &mut Vec<u8>, length: u64) -> Result<(), String> {
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    let room = fallibly(|| bytes.try_reserve(length.saturating_sub(bytes.len())));
    room.map(|()| bytes.resize(length, 0))
        .map_err(|_| format!("there is not enough memory for {length} bytes of output"))
}

/// Starts to bring `value` into the CPU's cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(value: &T) {
    // SAFETY: every x86-64 CPU has SSE, and a prefetch reads nothing that a program can see.
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
}

/// Tells the allocator of a program that it is about to analyse one function after another.
///
/// The tables of each are freed before the next. Without this, their pages would go back to the system each time.
pub fn keep_freed_pages() {
    // SAFETY: both settings only choose where later blocks come from.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}

/// Tells the allocator of a program that it is about to assemble this many bytes of source.
///
/// A fresh page costs a microsecond or two, which is an eighth of the time to assemble a compiler's output. So the first
/// megabytes of the heap get huge pages, where the system gives them to those who ask. Disassembling gains nothing by it.
pub fn prepare_for_source(length: usize) {
    static ASKED: Once = Once::new();
    if length >= 1 << 20 {
        ASKED.call_once(ask_for_huge_pages);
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
    let mut block = Vec::<u8>::with_capacity(HEAP);
    let before = block.as_ptr().align_offset(HUGE_PAGE);
    // SAFETY: the range lies within the block, and the advice changes no contents.
    unsafe { libc::madvise(block.as_mut_ptr().add(before).cast(), HEAP - HUGE_PAGE, libc::MADV_HUGEPAGE) };
    // The allocator hands out the rest next. What comes before the first huge page is never touched, so it costs nothing.
    block.shrink_to(before);
    block.leak();
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn ask_for_huge_pages() {}
