//! The handles that a program holds. Each is a number that is given once, so a stale or made-up one is an error.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Outcome};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(pub u64);

impl Handle {
    pub const NULL: Handle = Handle(0);

    /// It lies above the host's addresses, since some functions take either.
    pub fn new() -> Handle {
        static NEXT: AtomicU64 = AtomicU64::new(1 << 48);
        Handle(NEXT.fetch_add(16, Ordering::Relaxed))
    }
}

/// Objects of one kind, in the order in which they were made.
pub struct Handles<T> {
    pub all: BTreeMap<Handle, T>,
    /// What an unknown handle gives.
    error: Error,
}

impl<T> Handles<T> {
    pub fn new(error: Error) -> Handles<T> {
        Handles { all: BTreeMap::new(), error }
    }

    pub fn add(&mut self, value: T) -> Handle {
        let handle = Handle::new();
        self.all.insert(handle, value);
        handle
    }

    pub fn get(&mut self, handle: Handle) -> Outcome<&mut T> {
        self.all.get_mut(&handle).ok_or(self.error)
    }

    pub fn remove(&mut self, handle: Handle) -> Outcome<T> {
        self.all.remove(&handle).ok_or(self.error)
    }
}
