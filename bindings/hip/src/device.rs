//! The state of the one device, behind one lock. Nobody holds the lock while work runs, or while it waits.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::code::Code;
use crate::error::{Error, Outcome};
use crate::graphs::Graphs;
use crate::handles::Handles;
use crate::heap::Heap;
use crate::recording::Recording;
use crate::report;
use crate::streams::{Event, Streams};

pub struct Device {
    pub heap: Heap,
    pub code: Code,
    pub streams: Streams,
    pub events: Handles<Event>,
    pub graphs: Graphs,
    pub recordings: Handles<Recording>,
    /// The first failure of work that no call has reported yet.
    pub fault: Option<Error>,
    pub flags: u32,
    /// The bytes of stack for each lane, of `printf`'s buffer and of the heap, by `hipLimit_t`.
    pub limits: [u64; 3],
}

/// A panic is reported where it is caught, and must not fail every later call.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn device() -> MutexGuard<'static, Device> {
    static DEVICE: LazyLock<Mutex<Device>> = LazyLock::new(|| {
        report::start();
        Mutex::new(Device {
            heap: Heap::new(),
            code: Code::new(),
            streams: Streams::new(),
            events: Handles::new(Error::InvalidHandle),
            graphs: Graphs::new(),
            recordings: Handles::new(Error::IllegalState),
            fault: None,
            flags: 0,
            limits: [16 << 10, 1 << 20, 8 << 20],
        })
    });
    locked(&DEVICE)
}

/// Runs what must not unwind into the program.
pub fn guarded<T>(action: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(action)).unwrap_or_else(|_| {
        report::failure("the stand-in for HIP has a bug, and a call has failed");
        Err(Error::Unknown)
    })
}

impl Device {
    pub fn take_fault(&mut self) -> Outcome {
        self.fault.take().map_or(Ok(()), Err)
    }

    /// The program's own code stays registered, and is loaded afresh when it is next used.
    pub fn reset(&mut self) {
        self.code.reset(&mut self.heap);
        self.heap.reset();
        self.streams.reset();
        self.events.all.clear();
        self.recordings.all.clear();
        (self.graphs, self.fault) = (Graphs::new(), None);
    }
}
