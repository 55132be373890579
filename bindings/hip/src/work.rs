//! What a stream or a graph's node does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::device::device;
use crate::error::{Error, Outcome, require};
use crate::foreign::Pointer;
use crate::handles::Handle;
use crate::heap::{Heap, Kind};
use crate::launch::Launch;
use crate::transfer::{Copy, Fill};
use crate::{report, streams};

/// `hipHostNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostCall {
    pub function: Option<extern "C" fn(Pointer)>,
    pub data: Pointer,
}

pub type Callback = extern "C" fn(Handle, Error, Pointer);

/// A word in memory, and what a stream writes there or waits for.
#[derive(Clone, Copy)]
pub struct Word {
    pub at: Pointer,
    pub size: usize,
    pub value: u64,
}

#[derive(Clone)]
pub enum Work {
    Nothing,
    /// With the kernel as the program named it.
    Kernel(Arc<Launch>, Pointer),
    Copy(Copy),
    Fill(Fill),
    Call(HostCall),
    /// With the stream as the program named it.
    Callback(Callback, Handle, Pointer),
    Record(Handle),
    WaitFor(Handle),
    /// Only a graph has this: elsewhere memory is allocated at once.
    Allocate(Pointer, u64, #[expect(dead_code, reason = "it keeps the address")] Arc<()>),
    Free(Pointer),
    Write(Word),
    /// With the test of `hipStreamWaitValue32`, and its mask.
    WaitUntil(Word, u32, u64),
    /// A graph inside a graph.
    Child(Handle),
    /// The same, once it is instantiated.
    Sequence(Vec<Work>),
}

impl Word {
    fn place(&self, heap: &Heap) -> Outcome<(Arc<gfxasm_exec::Allocation>, u64)> {
        let allocation = heap.memory.holding(self.at.0).ok_or(Error::InvalidValue)?;
        let offset = self.at.0 - allocation.address();
        require(offset + self.size as u64 <= allocation.size()).map(|()| (allocation.clone(), offset))
    }

    fn wait(&self, test: u32, mask: u64) -> Outcome {
        let ((allocation, offset), start) = (self.place(&device().heap)?, Instant::now());
        loop {
            let mut bytes = [0; 8];
            allocation.read(offset, &mut bytes[..self.size]);
            let seen = u64::from_le_bytes(bytes) & mask;
            if [seen >= self.value, seen == self.value, seen & self.value != 0, !(seen | self.value) & mask != 0]
                [test as usize]
            {
                return Ok(());
            }
            if !streams::may_still_be_released(start.elapsed()) {
                report::failure(format_args!(
                    "a stream waits for the word at {:#x}, and nothing changes it",
                    self.at.0
                ));
                return Err(Error::LaunchTimeOut);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Work {
    pub fn check(&self, heap: &Heap) -> Outcome {
        match self {
            Work::Copy(copy) => copy.check(heap),
            Work::Fill(fill) => fill.prepare(heap).map(drop),
            Work::Call(call) => require(call.function.is_some()),
            Work::Free(start) => heap.can_free(*start, &[Kind::Device]),
            Work::Write(word) => word.place(heap).map(drop),
            Work::WaitUntil(word, test, _) => word.place(heap).and(require(*test < 4)),
            _ => Ok(()),
        }
    }

    /// `hipGraphNodeType`.
    pub fn node_type(&self) -> u32 {
        match self {
            Work::Kernel(..) => 0,
            Work::Copy(_) => 1,
            Work::Fill(_) => 2,
            Work::Call(_) | Work::Callback(..) => 3,
            Work::Child(_) | Work::Sequence(_) => 4,
            Work::Nothing => 5,
            Work::WaitFor(_) => 6,
            Work::Record(_) => 7,
            Work::Allocate(..) => 10,
            Work::Free(_) => 11,
            Work::Write(_) | Work::WaitUntil(..) => 14,
        }
    }

    pub fn run(&self) -> Outcome {
        match self {
            Work::Kernel(launch, _) => launch.run()?,
            Work::Copy(copy) => {
                let copy = copy.prepare(&device().heap)?;
                copy();
            }
            Work::Fill(fill) => {
                let fill = fill.prepare(&device().heap)?;
                fill();
            }
            Work::Call(call) => call.function.iter().for_each(|function| function(call.data)),
            Work::Callback(function, stream, data) => {
                let status = device().fault.unwrap_or(Error::Success);
                function(*stream, status, *data);
            }
            Work::Allocate(start, ..) => device().heap.revive(*start),
            Work::Free(start) => device().heap.free(*start, &[Kind::Device])?,
            Work::Write(word) => {
                let (allocation, offset) = word.place(&device().heap)?;
                allocation.write(offset, &word.value.to_le_bytes()[..word.size]);
            }
            Work::WaitUntil(word, test, mask) => word.wait(*test, *mask)?,
            // A stream orders these, and a graph is launched one node at a time.
            Work::Nothing | Work::Record(_) | Work::WaitFor(_) | Work::Child(_) | Work::Sequence(_) => {}
        }
        Ok(())
    }
}
