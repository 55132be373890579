//! Allocating and freeing.

use super::target_of;
use crate::device::device;
use crate::error::{Error, Outcome, require};
use crate::foreign::{Out, Pointer};
use crate::handles::Handle;
use crate::heap::{CAPACITY, Kind};
use crate::properties::ALIGNMENT;
use crate::streams::{finish_all, submit};
use crate::transfer::{Extent, Pitched};
use crate::work::Work;

fn allocate(out: Out<Pointer>, kind: Kind, size: u64, flags: u32) -> Outcome {
    out.put(Pointer(0)).and(target_of(0))?;
    out.put(device().heap.allocate(kind, size, flags)?)
}

/// As in HIP, it first waits for all work.
fn free(start: Pointer, kinds: &[Kind]) -> Outcome {
    if start.0 == 0 {
        return Ok(());
    }
    finish_all();
    device().heap.free(start, kinds)
}

fn allocate_rows(width: u64, rows: Option<u64>) -> Outcome<(Pointer, u64)> {
    target_of(0)?;
    let pitch = width.checked_next_multiple_of(ALIGNMENT).ok_or(Error::OutOfMemory)?;
    let size = rows.and_then(|rows| rows.checked_mul(pitch)).ok_or(Error::OutOfMemory)?;
    Ok((device().heap.allocate(Kind::Device, size, 0)?, pitch))
}

exports!(
    fn hipMalloc(out: Out<Pointer>, size: u64) {
        allocate(out, Kind::Device, size, 0)
    }

    fn hipExtMallocWithFlags(out: Out<Pointer>, size: u64, flags: u32) {
        /// The host reads and writes such memory, for `hipStreamWaitValue32`.
        const SIGNAL: u32 = 2;
        require(flags <= 4)?;
        allocate(out, if flags == SIGNAL { Kind::Pinned } else { Kind::Device }, size, flags)
    }

    #[also("hipMemAllocPitch")]
    fn hipMallocPitch(out: Out<Pointer>, pitch: Out<u64>, width: u64, height: u64) {
        require(!pitch.is_null())?;
        out.put_new(|| allocate_rows(width, Some(height)).inspect(|made| pitch.offer(made.1)).map(|made| made.0))
    }

    fn hipMalloc3D(out: Out<Pitched>, extent: Extent) {
        let Extent([width, height, depth]) = extent;
        out.put_new(|| {
            allocate_rows(width, height.checked_mul(depth)).map(|(start, pitch)| Pitched {
                start,
                pitch,
                width,
                height,
            })
        })
    }

    #[also("hipHostAlloc")]
    fn hipHostMalloc(out: Out<Pointer>, size: u64, flags: u32) {
        allocate(out, Kind::Pinned, size, flags)
    }

    #[also("hipMemAllocHost")]
    fn hipMallocHost(out: Out<Pointer>, size: u64) {
        allocate(out, Kind::Pinned, size, 0)
    }

    fn hipMallocManaged(out: Out<Pointer>, size: u64, flags: u32) {
        require(matches!(flags, 1 | 2)).and_then(|()| allocate(out, Kind::Managed, size, flags))
    }

    fn hipFree(start: Pointer) {
        free(start, &[Kind::Device, Kind::Managed, Kind::Pinned])
    }

    #[also("hipFreeHost")]
    fn hipHostFree(start: Pointer) {
        free(start, &[Kind::Pinned, Kind::Managed])
    }

    fn hipHostRegister(start: Pointer, size: u64, flags: u32) {
        device().heap.register(start, size, flags)
    }

    fn hipHostUnregister(start: Pointer) {
        require(start.0 != 0)?;
        free(start, &[Kind::Registered]).or(Err(Error::HostMemoryNotRegistered))?;
        // A kernel that another thread has launched meanwhile can still reach the memory.
        finish_all();
        Ok(())
    }

    fn hipMemGetInfo(free: Out<u64>, total: Out<u64>) {
        free.offer(CAPACITY - device().heap.used);
        total.offer(CAPACITY);
        target_of(0).map(drop)
    }

    /// Managed memory never moves, so advice changes nothing.
    #[also("hipMemAdvise_v2")]
    fn hipMemAdvise(start: Pointer, size: u64) {
        require(start.0 != 0 && size != 0)
    }

    fn hipMemPrefetchAsync(start: Pointer, size: u64, number: i32, stream: Handle) {
        const HOST: i32 = -1;
        hipMemAdvise(start, size).and(target_of(if number == HOST { 0 } else { number }))?;
        submit(stream, Work::Nothing)
    }

    fn hipStreamAttachMemAsync(stream: Handle, start: Pointer) {
        require(start.0 != 0).and_then(|()| submit(stream, Work::Nothing))
    }
);
