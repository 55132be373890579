//! Events. Their times are the host's, and say nothing of a GPU.

use std::sync::Arc;

use crate::device::device;
use crate::error::{Error, Outcome, require};
use crate::foreign::Out;
use crate::handles::Handle;
use crate::queue::Ticket;
use crate::report;
use crate::streams::{Event, submit};
use crate::work::Work;

const WITHOUT_TIMING: u32 = 2;
const KNOWN_FLAGS: u32 = 0xe000_0007;

/// There is none if the event was never recorded.
fn ticket(event: Handle) -> Outcome<Option<Arc<Ticket>>> {
    match device().events.get(event)? {
        Event { frontier: Some(_), .. } => Err(Error::CapturedEvent),
        event => Ok(event.ticket.clone()),
    }
}

exports!(
    fn hipEventCreate(event: Out<Handle>) {
        hipEventCreateWithFlags(event, 0)
    }

    fn hipEventCreateWithFlags(event: Out<Handle>, flags: u32) {
        require(flags & !KNOWN_FLAGS == 0)?;
        event.put_new(|| Ok(device().events.add(Event { flags, ..Event::default() })))
    }

    fn hipEventDestroy(event: Handle) {
        device().events.remove(event).map(drop)
    }

    #[also("hipEventRecord_spt")]
    fn hipEventRecord(event: Handle, stream: Handle) {
        submit(stream, Work::Record(event))
    }

    fn hipEventRecordWithFlags(event: Handle, stream: Handle, flags: u32) {
        require(flags <= 1)?;
        if flags != 0 && device().streams.named(stream)?.frontier.is_some() {
            return Err(report::lacks("hipEventRecordExternal in a stream that is being captured"));
        }
        hipEventRecord(event, stream)
    }

    fn hipEventQuery(event: Handle) {
        if ticket(event)?.is_some_and(|it| it.end().is_none()) { Err(Error::NotReady) } else { device().take_fault() }
    }

    fn hipEventSynchronize(event: Handle) {
        ticket(event)?.inspect(|ticket| ticket.wait());
        device().take_fault()
    }

    fn hipEventElapsedTime(milliseconds: Out<f32>, start: Handle, stop: Handle) {
        let time = |event| {
            let is_timed = device().events.get(event)?.flags & WITHOUT_TIMING == 0;
            ticket(event)?.filter(|_| is_timed).ok_or(Error::InvalidHandle)?.end().ok_or(Error::NotReady)
        };
        let (start, stop) = (time(start)?, time(stop)?);
        milliseconds.put(1000.0 * (stop.duration_since(start).as_secs_f32() - start.duration_since(stop).as_secs_f32()))
    }
);
