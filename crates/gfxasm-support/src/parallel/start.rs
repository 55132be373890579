//! Starts threads so that they work side by side at once.
//!
//! In a virtual machine, Linux may leave a new thread on its parent's core for 10 or 20 ms while other cores are idle.
//! That is a tenth of many runs. So a thread that finds itself there moves away, and is then free to go anywhere.

use std::io;
use std::ops::Range;
use std::sync::mpsc;
use std::thread::{Builder, Scope, ScopedJoinHandle};

/// That of a main thread, so that input nested to its limit fits in either.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` for each number on a thread of its own. The system may refuse some.
pub fn start_threads<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    numbers: Range<usize>,
    work: impl Fn(usize) -> T + Send + Copy + 'scope,
) -> Vec<io::Result<ScopedJoinHandle<'scope, T>>> {
    let (parent, (unmoved, all_have_moved)) = (cores::current(), mpsc::channel::<()>());
    let start = |number| {
        let unmoved = unmoved.clone();
        Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
            cores::leave(parent);
            drop(unmoved);
            work(number)
        })
    };
    let threads = numbers.map(start).collect();
    drop(unmoved);
    // A thread on this core can only move once this one waits.
    _ = all_have_moved.recv();
    threads
}

#[cfg(target_os = "linux")]
mod cores {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

    pub fn current() -> usize {
        sched_getcpu()
    }

    pub fn leave(core: usize) {
        if core == current()
            && core < CpuSet::MAX_CPU
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(core);
            // With no other core this fails, and the thread stays.
            _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod cores {
    pub fn current() -> usize {
        0
    }

    pub fn leave(_: usize) {}
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::thread::sched_getaffinity;

    #[test]
    fn each_thread_works_with_every_core_of_its_parent() {
        let work = |number| (number, sched_getaffinity(None).unwrap());
        let seen: Vec<_> = std::thread::scope(|scope| {
            super::start_threads(scope, 1..20, work).into_iter().map(|it| it.unwrap().join().unwrap()).collect()
        });
        assert_eq!(seen, Vec::from_iter((1..20).map(work)));
    }
}
