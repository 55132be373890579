//! Work that waits for other work, and the thread that does it for a stream.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::device::{device, guarded, locked};
use crate::work::Work;

/// A stream's thread ends once it has had nothing to do for so long.
const IDLE: Duration = Duration::from_secs(1);

/// Says whether one piece of work is done, and since when.
#[derive(Default)]
pub struct Ticket {
    end: Mutex<Option<Instant>>,
    ended: Condvar,
}

impl Ticket {
    pub fn end(&self) -> Option<Instant> {
        *locked(&self.end)
    }

    pub fn wait(&self) {
        drop(self.ended.wait_while(locked(&self.end), |end| end.is_none()));
    }

    pub fn wait_at_most(&self, time: Duration) {
        drop(self.ended.wait_timeout_while(locked(&self.end), time, |end| end.is_none()));
    }
}

pub struct Job {
    pub work: Work,
    pub after: Vec<Arc<Ticket>>,
    pub ticket: Arc<Ticket>,
}

static RUNNING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// A host function that exits the program must not wait for itself.
    pub static IS_STREAM_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// How many jobs have started and not ended.
pub fn running() -> usize {
    RUNNING.load(Ordering::Relaxed)
}

impl Job {
    pub fn run(self) {
        self.after.iter().for_each(|ticket| ticket.wait());
        RUNNING.fetch_add(1, Ordering::Relaxed);
        if let Err(error) = guarded(|| self.work.run()) {
            device().fault.get_or_insert(error);
        }
        RUNNING.fetch_sub(1, Ordering::Relaxed);
        *locked(&self.ticket.end) = Some(Instant::now());
        self.ticket.ended.notify_all();
    }
}

#[derive(Default)]
pub struct Queue {
    /// There is a list while a thread serves it.
    jobs: Mutex<Option<VecDeque<Job>>>,
    added: Condvar,
}

impl Queue {
    /// Gives the job back if no thread can be started.
    pub fn push(self: &Arc<Queue>, job: Job) -> Option<Job> {
        let (mut jobs, queue) = (locked(&self.jobs), self.clone());
        if jobs.is_none() && thread::Builder::new().name("gfxasm stream".into()).spawn(move || queue.serve()).is_err() {
            return Some(job);
        }
        jobs.get_or_insert_default().push_back(job);
        self.added.notify_one();
        None
    }

    fn serve(&self) {
        IS_STREAM_THREAD.set(true);
        while let Some(job) = self.next() {
            job.run();
        }
    }

    fn next(&self) -> Option<Job> {
        let is_empty = |jobs: &mut Option<VecDeque<Job>>| jobs.as_ref().is_some_and(VecDeque::is_empty);
        let waited = self.added.wait_timeout_while(locked(&self.jobs), IDLE, is_empty);
        let (mut jobs, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let job = jobs.as_mut()?.pop_front();
        jobs.take_if(|_| job.is_none());
        job
    }
}
