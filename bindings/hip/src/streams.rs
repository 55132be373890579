//! Streams and events: the order in which work is done.
//!
//! Most work is done before its call returns, by the thread that asks for it. Work that could be waiting for the
//! program's next step goes to the stream's own thread, and the call returns without it if it takes long.

use std::cell::Cell;
use std::sync::{Arc, Once};
use std::time::Duration;

use crate::device::{Device, device};
use crate::error::{Error, Outcome};
use crate::foreign;
use crate::handles::{Handle, Handles};
use crate::queue::{self, Job, Queue, Ticket};
use crate::recording::Frontier;
use crate::work::Work;

pub const NON_BLOCKING: u32 = 1;
const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);

/// How long a call stays with work that has gone to a stream's thread.
const STAY: Duration = Duration::from_millis(100);
/// How long work may wait for memory that the host could change, and that other work could.
const PATIENCE_WITH_HOST: Duration = Duration::from_secs(10);
const PATIENCE_WITH_WORK: Duration = Duration::from_secs(300);

thread_local! {
    static OWN_STREAM: Cell<Handle> = const { Cell::new(Handle::NULL) };
    /// Set during a function whose name ends in `_spt`.
    pub static DEFAULT_IS_PER_THREAD: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub struct Stream {
    pub flags: u32,
    pub priority: i32,
    /// Where its next work goes, while it is captured into a graph.
    pub frontier: Option<Frontier>,
    last: Option<Arc<Ticket>>,
    queue: Arc<Queue>,
    /// It stays until its work is done.
    is_destroyed: bool,
}

#[derive(Default)]
pub struct Event {
    pub flags: u32,
    pub ticket: Option<Arc<Ticket>>,
    /// Set if it was last recorded in a stream that was being captured.
    pub frontier: Option<Frontier>,
}

/// The default stream has the null handle.
pub struct Streams(pub Handles<Stream>);

impl Stream {
    fn unfinished(&self) -> Option<Arc<Ticket>> {
        self.last.clone().filter(|ticket| ticket.end().is_none())
    }
}

impl Streams {
    pub fn new() -> Streams {
        let mut streams = Streams(Handles::new(Error::InvalidHandle));
        streams.reset();
        streams
    }

    pub fn reset(&mut self) {
        self.0.all = [(Handle::NULL, Stream::default())].into();
    }

    pub fn create(&mut self, flags: u32, priority: i32) -> Handle {
        self.0.add(Stream { flags, priority, ..Stream::default() })
    }

    pub fn destroy(&mut self, named: Handle) -> Outcome {
        self.0
            .get(named)
            .ok()
            .filter(|it| named != Handle::NULL && !it.is_destroyed)
            .ok_or(Error::InvalidHandle)?
            .is_destroyed = true;
        self.0.all.retain(|_, stream| !stream.is_destroyed || stream.unfinished().is_some());
        Ok(())
    }

    /// The stream that a program means by a handle.
    pub fn resolve(&mut self, named: Handle) -> Outcome<Handle> {
        if named == PER_THREAD || named == Handle::NULL && DEFAULT_IS_PER_THREAD.get() {
            if self.0.get(OWN_STREAM.get()).is_err() || OWN_STREAM.get() == Handle::NULL {
                OWN_STREAM.set(self.create(0, 0));
            }
            return Ok(OWN_STREAM.get());
        }
        let handle = if named == LEGACY { Handle::NULL } else { named };
        if self.0.get(handle)?.is_destroyed { Err(Error::InvalidHandle) } else { Ok(handle) }
    }

    pub fn named(&mut self, named: Handle) -> Outcome<&mut Stream> {
        let handle = self.resolve(named)?;
        self.0.get(handle)
    }

    /// The default stream waits for every blocking stream, and each of those waits for it.
    pub fn ordered_with(&self, handle: Handle) -> impl Iterator<Item = &Stream> {
        let is_blocking = |stream: &&Stream| stream.flags & NON_BLOCKING == 0;
        let own = self.0.all.get(&handle).filter(|_| handle != Handle::NULL);
        let count = if handle == Handle::NULL { usize::MAX } else { own.filter(is_blocking).iter().len() };
        self.0.all.values().take(count).filter(is_blocking).chain(own)
    }

    fn unfinished(&self, handle: Handle) -> Vec<Arc<Ticket>> {
        self.ordered_with(handle).filter_map(Stream::unfinished).collect()
    }
}

impl Device {
    /// Whether anything but a kernel itself can change its memory while it runs.
    fn is_concurrent(&self) -> bool {
        self.heap.shared > 0 || self.streams.0.all.len() > 1
    }

    /// What can be known of work before it runs.
    pub fn check(&mut self, work: &Work) -> Outcome {
        match *work {
            Work::Record(event) | Work::WaitFor(event) => self.events.get(event).map(drop),
            _ => work.check(&self.heap),
        }
    }

    /// The work that a stream has still to do.
    pub fn pending(&mut self, named: Handle) -> Outcome<Vec<Arc<Ticket>>> {
        let handle = self.streams.resolve(named)?;
        self.refuse_while_captured(handle)?;
        Ok(self.streams.unfinished(handle))
    }

    fn may_wait(&self, work: &Work) -> bool {
        match work {
            Work::Kernel(launch, _) => launch.function.may_wait && self.is_concurrent(),
            Work::Call(_) | Work::Callback(..) | Work::WaitUntil(..) => true,
            _ => false,
        }
    }

    fn job(&mut self, handle: Handle, work: Work) -> Outcome<Job> {
        self.refuse_while_captured(handle)?;
        let (mut after, ticket) = (self.streams.unfinished(handle), Arc::<Ticket>::default());
        match work {
            Work::WaitFor(event) => {
                after.extend(self.events.get(event)?.ticket.clone().filter(|it| it.end().is_none()))
            }
            Work::Record(event) => {
                let event = self.events.get(event)?;
                (event.ticket, event.frontier) = (Some(ticket.clone()), None);
            }
            _ => {}
        }
        self.streams.0.get(handle)?.last = Some(ticket.clone());
        Ok(Job { work, after, ticket })
    }
}

/// Whether work that has waited so long for memory to change should wait on.
pub fn may_still_be_released(waited: Duration) -> bool {
    queue::running() > 1 && waited < PATIENCE_WITH_WORK || waited < PATIENCE_WITH_HOST && device().is_concurrent()
}

/// Puts work in a stream, or in the graph that the stream is captured into.
pub fn submit(named: Handle, work: Work) -> Outcome {
    let mut device = device();
    let handle = device.streams.resolve(named)?;
    device.check(&work)?;
    if device.is_captured(handle, &work)? {
        return device.record(handle, work);
    }
    let must_end = matches!(&work, Work::Copy(copy) if copy.has_pageable_side(&device.heap));
    let job = device.job(handle, work)?;
    let (ticket, is_next) = (job.ticket.clone(), job.after.is_empty());
    let own = match must_end || is_next && !device.may_wait(&job.work) {
        true => Some(job),
        false => device.streams.0.get(handle)?.queue.push(job),
    };
    drop(device);
    match own {
        Some(job) => job.run(),
        None if is_next => ticket.wait_at_most(STAY),
        None => {}
    }
    if ticket.end().is_none() {
        // A finding must not be lost because the program never waits for its kernel.
        static FINISHES: Once = Once::new();
        extern "C" fn finish_at_exit() {
            finish_all();
        }
        FINISHES.call_once(|| foreign::at_exit(finish_at_exit));
    }
    Ok(())
}

/// Does work in its turn, and waits for it.
pub fn perform(named: Handle, work: Work) -> Outcome {
    let job = {
        let mut device = device();
        let handle = device.streams.resolve(named)?;
        device.check(&work)?;
        device.job(handle, work)?
    };
    job.run();
    device().take_fault()
}

pub fn finish_all() {
    if queue::IS_STREAM_THREAD.get() {
        return;
    }
    let tickets: Vec<_> = device().streams.0.all.values().filter_map(Stream::unfinished).collect();
    tickets.iter().for_each(|ticket| ticket.wait());
}
