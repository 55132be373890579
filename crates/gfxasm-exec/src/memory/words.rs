//! Where an allocation's bytes are kept: on the heap, in pages of their own, or in memory that the host has lent.
// A host program and its kernels use the same pointer to memory that they share.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::asm;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use memmap2::MmapMut;

/// Unused bytes after a mapping, so that an access just past one never lies in the next.
const MARGIN: usize = 4096;

/// Keeps pairs of words whole on a host that has no instruction for it.
static PAIRS: Mutex<()> = Mutex::new(());

pub(crate) struct Words {
    words: NonNull<[AtomicU64]>,
    _owner: Owner,
}

#[expect(dead_code, reason = "it is only dropped")]
enum Owner {
    Heap(Vec<AtomicU64>),
    Pages(MmapMut),
    Host,
}

// SAFETY: it stands for a shared slice of atomics.
unsafe impl Send for Words {}
unsafe impl Sync for Words {}

impl Words {
    pub fn zeroed(size: u64) -> Option<Words> {
        let words: Vec<_> = bytemuck::try_zeroed_vec(usize::try_from(size.div_ceil(8)).ok()?).ok()?;
        Some(Words { words: NonNull::from(&words[..]), _owner: Owner::Heap(words) })
    }

    /// Zeros that start at a page, and cost nothing until they are touched.
    pub fn mapped(size: u64) -> Option<Words> {
        let size = usize::try_from(size).ok()?;
        let mut pages = MmapMut::map_anon(size.checked_add(MARGIN)?).ok()?;
        let words = NonNull::slice_from_raw_parts(NonNull::new(pages.as_mut_ptr())?.cast(), size.div_ceil(8));
        Some(Words { words, _owner: Owner::Pages(pages) })
    }

    /// # Safety
    /// `start` is a multiple of 8, and the words that hold these bytes outlive the result.
    pub unsafe fn lent(start: NonNull<u8>, size: usize) -> Words {
        Words { words: NonNull::slice_from_raw_parts(start.cast(), size.div_ceil(8)), _owner: Owner::Host }
    }

    pub fn host_address(&self) -> u64 {
        self.words.as_ptr().expose_provenance() as u64
    }
}

/// Hardware moves 16 aligned bytes at once, and libraries publish a value together with its flag so.
impl Words {
    #[inline(always)]
    fn pair(&self, offset: u64) -> &[AtomicU64] {
        &self[(offset / 8) as usize..][..2]
    }

    #[inline(always)]
    pub fn load_pair(&self, offset: u64) -> [u64; 2] {
        let pair = self.pair(offset);
        #[cfg(target_arch = "x86_64")]
        if pair.as_ptr().addr().is_multiple_of(16) {
            let value: std::arch::x86_64::__m128i;
            // SAFETY: the two words are aligned, and Intel and AMD promise that this load is atomic.
            unsafe {
                asm!("movdqa {}, [{}]", out(xmm_reg) value, in(reg) pair.as_ptr(), options(nostack, preserves_flags))
            };
            return bytemuck::cast(value);
        }
        let _turn = PAIRS.lock();
        [pair[0].load(Acquire), pair[1].load(Acquire)]
    }

    #[inline(always)]
    pub fn store_pair(&self, offset: u64, value: [u64; 2]) {
        let pair = self.pair(offset);
        #[cfg(target_arch = "x86_64")]
        if pair.as_ptr().addr().is_multiple_of(16) {
            let value: std::arch::x86_64::__m128i = bytemuck::cast(value);
            // SAFETY: as for the load. Atomics may be written through a shared reference.
            unsafe {
                asm!("movdqa [{}], {}", in(reg) pair.as_ptr(), in(xmm_reg) value, options(nostack, preserves_flags))
            };
            return;
        }
        let _turn = PAIRS.lock();
        pair.iter().zip(value).for_each(|(word, value)| word.store(value, Release));
    }
}

impl Deref for Words {
    type Target = [AtomicU64];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the owner keeps the words where they are, or the caller of `lent` has promised to.
        unsafe { self.words.as_ref() }
    }
}
