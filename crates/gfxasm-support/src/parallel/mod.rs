//! Work on several cores, with results in the order that one core would give.

mod queue;
mod start;

use std::cell::Cell;
use std::io;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::text::Output;
use queue::{Queue, Ready};
pub use start::start_threads;

/// Input of this many bytes is one turn of a thread. Less is over before another thread would have started.
const BATCH_BYTES: usize = 32 << 10;
/// More threads mostly wait for the writer, and each takes memory.
const MOST_DEFAULT_JOBS: usize = 8;
const MOST_THREADS: usize = 64;

/// Zero until it is set or asked for.
static JOBS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Sets how many threads may work at once, for the whole process. The default is one for each core, up to 8.
pub fn set_jobs(count: NonZeroUsize) {
    JOBS.store(count.get(), Ordering::Relaxed);
}

/// How many threads work that starts here may use. Work that is already spread over threads gets one.
pub fn jobs() -> usize {
    if IS_WORKER.get() {
        return 1;
    }
    if JOBS.load(Ordering::Relaxed) == 0 {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        JOBS.store(cores.min(MOST_DEFAULT_JOBS), Ordering::Relaxed);
    }
    JOBS.load(Ordering::Relaxed)
}

/// How many threads may be at work now, for tables that each of them has.
pub fn threads_at_most() -> usize {
    if IS_WORKER.get() { JOBS.load(Ordering::Relaxed).min(MOST_THREADS) } else { 1 }
}

/// Runs of neighbouring items, each worth a turn of a thread. `size` gives an item's bytes of input.
pub fn batches<T>(mut items: &[T], size: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut batches = Vec::new();
    while !items.is_empty() {
        let mut bytes = 0;
        let last = items.iter().position(|item| {
            bytes += size(item);
            bytes >= BATCH_BYTES
        });
        let batch;
        (batch, items) = items.split_at(last.map_or(items.len(), |last| last + 1));
        batches.push(batch);
    }
    batches
}

/// The result of `work` for each item. `size` gives an item's bytes of input, so that small input starts no thread.
pub fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    size: impl Fn(&T) -> usize,
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    let mut results = Vec::with_capacity(items.len());
    gather(items, size, work, |result| results.push(result));
    results
}

/// As [`map`], but `take` gets each result as soon as those before it are in.
pub fn gather<'a, T: Sync, R: Send>(
    items: &'a [T],
    size: impl Fn(&T) -> usize,
    work: impl Fn(&'a T) -> R + Sync,
    mut take: impl FnMut(R),
) {
    let worker = || |batch: &'a [T], _: &mut Output| batch.iter().map(&work).collect::<Vec<R>>();
    let finish = |batch: Vec<R>| {
        batch.into_iter().for_each(&mut take);
        io::Result::Ok(())
    };
    let (batches, nowhere) = (batches(items, size).into_iter(), &mut io::sink());
    stream(batches, &mut Output::new(nowhere), worker, finish).expect("the sink takes everything");
}

/// As [`map`], for items that are each worth a thread, such as calls of another program.
pub fn map_each<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    map(items, |_| BATCH_BYTES, work)
}

/// Appends what `work` writes for each item. `size` is as for [`map`].
pub fn write<'a, T: Sync>(
    items: &'a [T],
    size: impl Fn(&T) -> usize,
    out: &mut Output,
    work: impl Fn(&'a T, &mut Output) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let worker = || |batch: &'a [T], out: &mut Output| batch.iter().try_for_each(|item| work(item, out));
    stream(batches(items, size).into_iter(), out, worker, |written| written)
}

/// Gives each item to a worker, of which `worker` makes one for each thread.
///
/// The calling thread appends an item's text to `out` and then passes its result to `finish`, item after item, up to
/// the first error. A worker that is far ahead waits, so the text in memory is bounded.
pub fn stream<T, R: Send, W: FnMut(T, &mut Output) -> R, E: From<io::Error>>(
    mut items: impl Iterator<Item = T> + Send,
    out: &mut Output,
    worker: impl Fn() -> W + Sync,
    mut finish: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let most = items.size_hint().1.unwrap_or(usize::MAX);
    let threads = if most < 2 { 1 } else { jobs().min(most).min(MOST_THREADS) };
    if threads == 1 {
        let mut work = worker();
        return items.try_for_each(|item| finish(work(item, out)));
    }
    let (queue, items, results) = (Queue::new(threads), Mutex::new(items.fuse()), Mutex::new(Vec::new()));
    let run = |thread: usize, mut writer: Option<&mut dyn FnMut(Ready) -> bool>| {
        let (mut work, turn) = (worker(), Cell::new(0));
        let mut hand_over = |text: &mut Vec<u8>| queue.add(thread, turn.get(), text, &mut writer);
        let mut out = Output::handing_over(&mut hand_over);
        let next = || items.lock().ok().and_then(|mut items| Some((items.next()?, queue.begin()?)));
        while let Some((item, number)) = next() {
            turn.set(number);
            let result = work(item, &mut out);
            results.lock().expect("nothing panics with the lock").push((number, result));
            queue.end(thread, number, &mut out.text);
            if out.hand_over().is_err() {
                break;
            }
        }
    };
    let mut outcome = Ok(());
    let mut writer = |ready: Ready| {
        outcome = match ready {
            Ready::Text(text) => out.pass_on(text).map_err(E::from),
            Ready::End(number) => {
                let mut results = results.lock().expect("nothing panics with the lock");
                let index = results.iter().position(|result| result.0 == number).expect("a result precedes its end");
                let result = results.swap_remove(index).1;
                drop(results);
                finish(result)
            }
        };
        outcome.is_ok()
    };
    on_threads(&queue, threads, &|thread| run(thread, None), &mut || {
        run(0, Some(&mut writer));
        queue.write_the_rest(&mut writer);
    });
    outcome
}

/// Runs `own` on this thread, and `other` with each further number on a thread of its own.
fn on_threads(queue: &Queue, threads: usize, other: &(dyn Fn(usize) + Sync), own: &mut dyn FnMut()) {
    /// Frees the others, who may be waiting for a thread that has panicked.
    struct Working<'a>(&'a Queue);
    impl Drop for Working<'_> {
        fn drop(&mut self) {
            IS_WORKER.set(false);
            if thread::panicking() {
                self.0.stop();
            }
        }
    }
    let start = || {
        IS_WORKER.set(true);
        Working(queue)
    };
    thread::scope(|scope| {
        // Where the system refuses a thread, those that it gave do the work.
        start_threads(scope, 1..threads, |number| {
            let _working = start();
            other(number);
        });
        let _working = start();
        own();
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    fn with_three_jobs() -> Vec<usize> {
        set_jobs(NonZeroUsize::new(3).unwrap());
        (0..40).collect()
    }

    #[test]
    fn results_keep_their_order_and_nested_work_starts_no_threads() {
        let items = with_three_jobs();
        let expected: Vec<_> = items.iter().map(|item| (item * item, 1)).collect();
        assert_eq!(map(&items, |_| BATCH_BYTES / 3, |item| (item * item, jobs())), expected);
        assert_eq!(map(&items, |_| 1, |_| thread::current().id()), [thread::current().id(); 40]);
    }

    #[test]
    fn text_keeps_its_order_when_items_are_larger_than_what_may_wait() {
        let items = with_three_jobs();
        let text = |item: usize| vec![item as u8; if item % 16 == 1 { 9 << 20 } else { item }];
        let mut written = Vec::new();
        let mut out = Output::new(&mut written);
        out.put("head");
        write(
            &items,
            |_| BATCH_BYTES,
            &mut out,
            |&item, out| {
                text(item).chunks(1000).try_for_each(|part| {
                    out.put(part);
                    out.flush_if_full()
                })
            },
        )
        .unwrap();
        out.flush().unwrap();
        assert!(written == [b"head".to_vec(), items.into_iter().map(text).collect::<Vec<_>>().concat()].concat());
    }

    #[test]
    fn a_failed_write_ends_endless_work() {
        with_three_jobs();
        let worker = || |_, out: &mut Output| (0..).try_for_each(|_| out.end_line());
        let failure = stream(0.., &mut Output::new(&mut &mut [0; 10][..]), worker, |written| written).unwrap_err();
        assert_eq!(failure.kind(), io::ErrorKind::WriteZero);
    }
}
