//! Lets the caller's thread stop a run, for callers that learn of an interrupt only by asking.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use super::Progress;

const INTERVAL: Duration = Duration::from_millis(20);

impl Progress {
    /// Does `work` on another thread. Meanwhile this one asks `should_stop` every 20 ms, until that says yes and so
    /// interrupts the runs that have this progress.
    pub fn watch<T: Send>(&self, work: impl FnOnce() -> T + Send, mut should_stop: impl FnMut() -> bool) -> T {
        let (is_running, has_ended) = channel::<()>();
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || (work(), drop(is_running)).0);
            while has_ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if should_stop() {
                    self.interrupt();
                    break;
                }
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
