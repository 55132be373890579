//! What a launch is asked to trace, and where it is asked to stop.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::sync_channel;

use gfxasm_support::file;

use super::LaunchError;
use super::data::named;
use crate::locator::Locator;
use crate::lower::block::code_at;
use crate::observe::Requests;
use crate::observe::snapshot::Stopper;
use crate::observe::trace::Plan;
use crate::{Choice, Grid, Kernel, Memory, Progress};

/// The pieces of a trace that may wait to be written.
const WAITING: usize = 16;

/// A closer look at a launch. A place is a label, a label plus a number, an address such as `0x1610`, or a line of
/// source such as `:12` or `kernel.s:12`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trace {
    /// Gets each chosen instruction, with the values that it wrote.
    pub file: Option<PathBuf>,
    /// Whether that has a JSON object on each line, and not text.
    pub is_json: bool,
    /// The trace stops before it has more.
    pub most_bytes: u64,
    /// The waves and lanes that are traced, and that can stop.
    pub choice: Choice,
    /// The instructions that are traced: places, or ranges `FIRST..LAST`. An empty list chooses all.
    pub places: Vec<String>,
    /// The run stops when a chosen wave comes to this place.
    pub stop: Option<String>,
    /// It stops at this arrival, counted over all chosen waves.
    pub arrival: NonZeroU64,
}

impl Default for Trace {
    fn default() -> Trace {
        let (file, choice, places, stop) = Default::default();
        Trace { file, is_json: false, most_bytes: 1 << 30, choice, places, stop, arrival: NonZeroU64::MIN }
    }
}

fn refusal(entry: &str, cause: String) -> LaunchError {
    LaunchError::Request(format!("{entry}: {cause}"))
}

impl Trace {
    pub(super) fn check(&self, kernel: &Kernel, grid: &Grid) -> Result<(), LaunchError> {
        let lanes = kernel.target().wave().lanes();
        let (waves, choice) = (grid.items().div_ceil(lanes.into()), &self.choice);
        let is_outside = |group: &&[u32; 3]| group.iter().zip(grid.groups).any(|(&at, count)| at >= count);
        let cause = if let Some([x, y, z]) = choice.groups.iter().find(is_outside) {
            format!("the launch has no group ({x}, {y}, {z})")
        } else if let Some(wave) = choice.waves.iter().find(|&&wave| u64::from(wave) >= waves) {
            format!("a group has no wave {wave}; its last is {}", waves - 1)
        } else if let Some(lane) = choice.lanes.iter().find(|&&lane| lane >= lanes) {
            format!("a wave has no lane {lane}; its last is {}", lanes - 1)
        } else {
            return Ok(());
        };
        Err(refusal("the trace", cause))
    }

    /// Has `run` run the launch, and writes its trace meanwhile. Also gives whether that was cut short.
    pub(super) fn around<T: Send>(
        &self,
        (locator, memory, progress): (&Arc<Locator>, &Memory, &Progress),
        watched: Option<u64>,
        run: impl FnOnce(Requests) -> T + Send,
    ) -> Result<(T, bool), LaunchError> {
        let find = |place: &str| {
            let found =
                locator.find(place.trim()).map_err(|cause| refusal(&format!("'{}'", place.escape_debug()), cause))?;
            match code_at(memory, *found.start()) {
                Some(_) => Ok(found),
                None => Err(refusal(&format!("'{}'", place.escape_debug()), "there is no instruction there".into())),
            }
        };
        let (choice, locator) = (|| self.choice.clone(), || locator.clone());
        let stop = self.stop.as_deref().map(find).transpose()?.map(|found| {
            let arrivals = AtomicU64::new(self.arrival.get());
            Arc::new(Stopper { choice: choice(), address: *found.start(), arrivals, locator: locator() })
        });
        let range = |text: &String| match text.split_once("..") {
            Some((first, last)) => match *find(first)?.start()..=*find(last)?.end() {
                range if range.is_empty() => {
                    Err(refusal(&format!("'{}'", text.escape_debug()), "it ends before it starts".into()))
                }
                range => Ok(range),
            },
            None => find(text),
        };
        let addresses = self.places.iter().map(range).collect::<Result<_, _>>()?;
        let Some(path) = &self.file else { return Ok((run(Requests { trace: None, stop, watched }), false)) };
        let ((out, pieces), bytes, mut ran) = (sync_channel(WAITING), Arc::<AtomicU64>::default(), None);
        let (is_json, most_bytes) = (self.is_json, self.most_bytes);
        let plan =
            Plan { choice: choice(), addresses, is_json, locator: locator(), most_bytes, bytes: bytes.clone(), out };
        let requests = Requests { trace: Some(Arc::new(plan)), stop, watched };
        let written = file::write_with(path, |out| {
            std::thread::scope(|scope| {
                let runner = std::thread::Builder::new().spawn_scoped(scope, || run(requests))?;
                let written = pieces.into_iter().try_for_each(|piece: Vec<u8>| out.write_all(&piece));
                written.as_ref().err().into_iter().for_each(|_| progress.interrupt());
                ran = Some(runner.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
                written
            })?;
            match (bytes.load(Relaxed) > most_bytes, is_json) {
                (false, _) => Ok(()),
                (true, false) => writeln!(out, "the trace stops here, at its limit of {most_bytes} bytes"),
                (true, true) => writeln!(out, "{{\"cut_at_bytes\": {most_bytes}}}"),
            }
        });
        match (written, ran) {
            (Ok(()), Some(ran)) => Ok((ran, bytes.load(Relaxed) > most_bytes)),
            (written, _) => {
                let cause = written.err().map(|error| file::describe(&error)).unwrap_or_default();
                Err(LaunchError::Request(named(path, cause)))
            }
        }
    }
}
