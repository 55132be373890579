//! Streams.

use super::target_of;
use crate::device::device;
use crate::error::{Error, require};
use crate::foreign::{Out, Pointer};
use crate::handles::Handle;
use crate::streams::{NON_BLOCKING, submit};
use crate::work::{Callback, HostCall, Word, Work};

/// A lower number comes first on hardware. Here it is only remembered.
const GREATEST_PRIORITY: i32 = -1;
const LEAST_PRIORITY: i32 = 1;

exports!(
    /// A mask of compute units changes no result.
    #[also("hipExtStreamCreateWithCUMask")]
    fn hipStreamCreate(stream: Out<Handle>) {
        hipStreamCreateWithPriority(stream, 0, 0)
    }

    fn hipStreamCreateWithFlags(stream: Out<Handle>, flags: u32) {
        hipStreamCreateWithPriority(stream, flags, 0)
    }

    fn hipStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32) {
        target_of(0).and(require(flags <= NON_BLOCKING))?;
        stream.put_new(|| Ok(device().streams.create(flags, priority.clamp(GREATEST_PRIORITY, LEAST_PRIORITY))))
    }

    fn hipDeviceGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) {
        least.offer(LEAST_PRIORITY);
        greatest.offer(GREATEST_PRIORITY);
        Ok(())
    }

    fn hipStreamDestroy(stream: Handle) {
        let mut device = device();
        if device.streams.named(stream)?.frontier.is_some() {
            _ = device.end_recording(stream).and_then(|graph| device.graphs.destroy(graph));
        }
        device.streams.destroy(stream)
    }

    #[also("hipStreamGetFlags_spt")]
    fn hipStreamGetFlags(stream: Handle, flags: Out<u32>) {
        flags.put(device().streams.named(stream)?.flags)
    }

    #[also("hipStreamGetPriority_spt")]
    fn hipStreamGetPriority(stream: Handle, priority: Out<i32>) {
        priority.put(device().streams.named(stream)?.priority)
    }

    fn hipStreamGetDevice(stream: Handle, number: Out<i32>) {
        device().streams.named(stream).and_then(|_| number.put(0))
    }

    fn hipStreamGetId(stream: Handle, id: Out<Handle>) {
        id.put(device().streams.resolve(stream)?)
    }

    #[also("hipStreamQuery_spt")]
    fn hipStreamQuery(stream: Handle) {
        let mut device = device();
        if device.pending(stream)?.is_empty() { device.take_fault() } else { Err(Error::NotReady) }
    }

    #[also("hipStreamSynchronize_spt")]
    fn hipStreamSynchronize(stream: Handle) {
        let pending = device().pending(stream)?;
        pending.iter().for_each(|ticket| ticket.wait());
        device().take_fault()
    }

    #[also("hipStreamWaitEvent_spt")]
    fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32) {
        require(flags <= 1).and_then(|()| submit(stream, Work::WaitFor(event)))
    }

    #[also("hipStreamAddCallback_spt")]
    fn hipStreamAddCallback(stream: Handle, callback: Option<Callback>, data: Pointer, flags: u32) {
        submit(stream, Work::Callback(callback.filter(|_| flags == 0).ok_or(Error::InvalidValue)?, stream, data))
    }

    #[also("hipLaunchHostFunc_spt")]
    fn hipLaunchHostFunc(stream: Handle, function: Option<extern "C" fn(Pointer)>, data: Pointer) {
        submit(stream, Work::Call(HostCall { function, data }))
    }

    fn hipStreamWriteValue32(stream: Handle, at: Pointer, value: u32) {
        submit(stream, Work::Write(Word { at, size: 4, value: value.into() }))
    }

    fn hipStreamWriteValue64(stream: Handle, at: Pointer, value: u64) {
        submit(stream, Work::Write(Word { at, size: 8, value }))
    }

    fn hipStreamWaitValue32(stream: Handle, at: Pointer, value: u32, test: u32, mask: u32) {
        submit(stream, Work::WaitUntil(Word { at, size: 4, value: value.into() }, test, mask.into()))
    }

    fn hipStreamWaitValue64(stream: Handle, at: Pointer, value: u64, test: u32, mask: u64) {
        submit(stream, Work::WaitUntil(Word { at, size: 8, value }, test, mask))
    }
);

/// The device's number, or -1.
#[unsafe(no_mangle)]
extern "C" fn hipGetStreamDeviceId(stream: Handle) -> i32 {
    crate::device::guarded(|| device().streams.resolve(stream)).map_or(-1, |_| 0)
}
