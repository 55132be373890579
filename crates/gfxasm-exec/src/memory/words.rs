//! Where an allocation's bytes are kept: on the heap, in pages of their own, or in memory that the host has lent.
// A host program and its kernels use the same pointer to memory that they share.
#![allow(unsafe_code)]

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

use memmap2::MmapMut;

/// Unused bytes after a mapping, so that an access just past one never lies in the next.
const MARGIN: usize = 4096;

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

impl Deref for Words {
    type Target = [AtomicU64];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the owner keeps the words where they are, or the caller of `lent` has promised to.
        unsafe { self.words.as_ref() }
    }
}
