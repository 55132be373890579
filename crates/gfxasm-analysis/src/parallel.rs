//! Work on several cores, with results in the order that one core would give.

use std::cell::Cell;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;

use crate::text::Output;

/// Input of this many bytes is one turn of a thread. Less is over before another thread would have started.
const BATCH_BYTES: usize = 64 << 10;
/// A thread hands its text over in pieces of this size, each of which wakes the writer.
const PIECE_BYTES: usize = 256 << 10;
/// How many pieces may wait for their turn, over all threads.
const WAITING_PIECES: usize = 64;
/// More threads mostly wait for the writer, and each takes memory.
const MOST_DEFAULT_JOBS: usize = 16;
/// That of a main thread, so that input nested to its limit fits in either.
const STACK_BYTES: usize = 8 << 20;

/// Zero until it is set or asked for.
static JOBS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Sets how many threads may work at once, for the whole process. The default is one for each core, up to 16.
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
    let worker = || |batch: &'a [T], _: &mut dyn Write| batch.iter().map(&work).collect::<Vec<R>>();
    let keep = |batch: Vec<R>, _: &mut dyn Write| {
        results.extend(batch);
        io::Result::Ok(())
    };
    stream(batches(items, size).into_iter(), &mut io::sink(), worker, keep).expect("the sink takes everything");
    results
}

/// Appends what `work` writes for each item. `size` is as for [`map`].
pub fn write<'a, T: Sync>(
    items: &'a [T],
    size: impl Fn(&T) -> usize,
    out: &mut Output,
    work: impl Fn(&'a T, &mut Output) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let batches = batches(items, size);
    if batches.len() < 2 || jobs() == 1 {
        return items.iter().try_for_each(|item| work(item, out));
    }
    let worker = || {
        |batch: &'a [T], sink: &mut dyn Write| {
            let mut out = Output::new(sink);
            batch.iter().try_for_each(|item| work(item, &mut out))?;
            out.flush()
        }
    };
    stream(batches.into_iter(), out.sink()?, worker, |written, _| written)
}

/// Gives each item to a worker, of which `worker` makes one for each thread.
///
/// The calling thread copies an item's text to `sink` and then passes its result to `finish`, item after item, up to
/// the first error. A worker that is far ahead waits, so the text in memory is bounded.
pub fn stream<T, R: Send, W: FnMut(T, &mut dyn Write) -> R, E: From<io::Error>>(
    items: impl Iterator<Item = T> + Send,
    sink: &mut dyn Write,
    worker: impl Fn() -> W + Sync,
    mut finish: impl FnMut(R, &mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    let threads = match items.size_hint().1.unwrap_or(usize::MAX) {
        0 | 1 => 1,
        most => most.min(jobs()).min(WAITING_PIECES),
    };
    // Whoever takes an item notes its own number, which tells the writer whom to listen to next.
    let (takers, order) = mpsc::channel();
    let (queue, spare) = (Mutex::new(Some((items, takers))), Mutex::new(Vec::new()));
    let take = |taker: usize| {
        let mut queue = queue.lock().ok()?;
        let (mut items, takers) = queue.take()?;
        let item = items.next()?;
        takers.send(taker).ok()?;
        *queue = Some((items, takers));
        Some(item)
    };
    thread::scope(|scope| {
        let mut receivers = Vec::new();
        for number in 0..if threads > 1 { threads } else { 0 } {
            let (sender, receiver) = mpsc::sync_channel(WAITING_PIECES / threads);
            let (take, worker, spare) = (&take, &worker, &spare);
            let run = move || {
                IS_WORKER.set(true);
                let (mut work, mut relay) = (worker(), Relay { piece: Vec::new(), sender, spare });
                while let Some(item) = take(number) {
                    let result = work(item, &mut relay);
                    if relay.send(Some(result)).is_err() {
                        break;
                    }
                }
            };
            // Where the system refuses a thread, those that it gave do the work.
            match thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run) {
                Ok(_) => receivers.push(receiver),
                Err(_) => break,
            }
        }
        if receivers.is_empty() {
            let mut work = worker();
            return std::iter::from_fn(|| take(0)).try_for_each(|item| finish(work(item, sink), sink));
        }
        for taker in order {
            loop {
                // The worker has panicked, which the scope passes on.
                let Ok((mut piece, result)) = receivers[taker].recv() else { return Ok(()) };
                sink.write_all(&piece)?;
                piece.clear();
                if let Ok(mut spare) = spare.lock() {
                    spare.push(piece);
                }
                if let Some(result) = result {
                    finish(result, sink)?;
                    break;
                }
            }
        }
        Ok(())
    })
}

/// A worker's way to the writer. An item's last piece carries its result.
struct Relay<'a, R> {
    piece: Vec<u8>,
    sender: mpsc::SyncSender<(Vec<u8>, Option<R>)>,
    /// Pieces that have been written. Fresh memory costs ten times as much to fill.
    spare: &'a Mutex<Vec<Vec<u8>>>,
}

impl<R> Relay<'_, R> {
    fn send(&mut self, result: Option<R>) -> io::Result<()> {
        self.sender.send((std::mem::take(&mut self.piece), result)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        self.piece = self.spare.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default();
        Ok(())
    }
}

impl<R> Write for Relay<'_, R> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() == PIECE_BYTES {
            self.send(None)?;
        }
        let room = PIECE_BYTES - self.piece.len();
        self.piece.reserve_exact(room);
        self.piece.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let text = |item: usize| vec![item as u8; if item % 16 == 1 { 30 * PIECE_BYTES + 1 } else { item }];
        let mut written = Vec::new();
        let mut out = Output::new(&mut written);
        out.put("head");
        write(&items, |_| BATCH_BYTES, &mut out, |&item, out| out.write_all(&text(item))).unwrap();
        assert!(written == [b"head".to_vec(), items.into_iter().map(text).collect::<Vec<_>>().concat()].concat());
    }

    #[test]
    fn a_failed_write_ends_endless_work() {
        with_three_jobs();
        let worker = || |_, out: &mut dyn Write| io::copy(&mut io::repeat(0), out).map(drop);
        let failure = stream(0.., &mut &mut [0; 10][..], worker, |written, _| written).unwrap_err();
        assert_eq!(failure.kind(), io::ErrorKind::WriteZero);
    }
}
