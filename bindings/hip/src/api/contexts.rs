//! Contexts, which HIP keeps for programs that were ported from CUDA's driver API. All stand for the one device.

use std::cell::Cell;

use super::device::{hipDeviceReset, hipSetDeviceFlags};
use super::target_of;
use crate::device::device;
use crate::error::{Error, Outcome};
use crate::foreign::Out;
use crate::handles::Handle;

const CONTEXT: Handle = Handle(0x10);

thread_local! {
    /// How often the thread has pushed it.
    static DEPTH: Cell<u64> = const { Cell::new(0) };
}

fn check(context: Handle) -> Outcome {
    if context == CONTEXT { Ok(()) } else { Err(Error::InvalidContext) }
}

exports!(
    fn hipDevicePrimaryCtxRetain(context: Out<Handle>, number: i32) {
        target_of(number).and_then(|_| context.put(CONTEXT))
    }

    fn hipDevicePrimaryCtxGetState(number: i32, flags: Out<u32>, is_active: Out<i32>) {
        target_of(number)?;
        flags.put(device().flags).and(is_active.put(1))
    }

    fn hipDevicePrimaryCtxSetFlags(number: i32, flags: u32) {
        target_of(number).and_then(|_| hipSetDeviceFlags(flags))
    }

    fn hipDevicePrimaryCtxReset(number: i32) {
        target_of(number).and_then(|_| hipDeviceReset())
    }

    fn hipCtxCreate(context: Out<Handle>, _flags: u32, number: i32) {
        hipDevicePrimaryCtxRetain(context, number).and_then(|()| hipCtxPushCurrent(CONTEXT))
    }

    fn hipCtxDestroy(context: Handle) {
        check(context).map(|()| DEPTH.set(DEPTH.get().saturating_sub(1)))
    }

    fn hipCtxPushCurrent(context: Handle) {
        check(context).map(|()| DEPTH.set(DEPTH.get() + 1))
    }

    fn hipCtxPopCurrent(context: Out<Handle>) {
        DEPTH.set(DEPTH.get().checked_sub(1).ok_or(Error::InvalidContext)?);
        context.offer(CONTEXT);
        Ok(())
    }

    fn hipCtxSetCurrent(context: Handle) {
        match context {
            Handle::NULL => hipCtxDestroy(CONTEXT),
            _ => check(context).map(|()| DEPTH.set(DEPTH.get().max(1))),
        }
    }

    fn hipCtxGetCurrent(context: Out<Handle>) {
        hipDevicePrimaryCtxRetain(context, 0)
    }
);
