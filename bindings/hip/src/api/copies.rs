//! Copies and fills. Each has a form that waits, and a form for a stream.

use super::target_of;
use crate::device::{Device, device};
use crate::error::{Error, Outcome, require};
use crate::foreign::{In, Out, Pointer, is_for_rocm_5};
use crate::handles::Handle;
use crate::report;
use crate::streams::{perform, submit};
use crate::transfer::{Copy, Extent, Fill, Pitched, Side};
use crate::work::Work;

/// One side of the driver API's copies, from its type of memory on.
#[derive(Clone, Copy)]
#[repr(C)]
struct DriverMemory {
    memory_type: u32,
    on_host: Pointer,
    on_device: Pointer,
    array: Pointer,
    pitch: u64,
}

/// `hip_Memcpy2D`: the source and the destination, each after its x and y.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Driver2D([Side2D; 2], [u64; 2]);

#[derive(Clone, Copy)]
#[repr(C)]
struct Side2D([u64; 2], DriverMemory);

/// `HIP_MEMCPY3D`: each side has x, y, z and a level of detail first, and a height last.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Driver3D([Side3D; 2], [u64; 3]);

#[derive(Clone, Copy)]
#[repr(C)]
struct Side3D([u64; 3], u64, DriverMemory, u64);

impl DriverMemory {
    fn side(self, height: u64, position: [u64; 3]) -> Outcome<Side> {
        match (is_for_rocm_5(), self.memory_type) {
            (_, 0) | (false, 1) => Ok(Side::new(self.on_host, self.pitch, height, position)),
            (true, 1 | 3) | (false, 2 | 3 | 11) => Ok(Side::new(self.on_device, self.pitch, height, position)),
            (true, 2) | (false, 10) => Err(report::lacks("arrays")),
            _ => Err(Error::InvalidValue),
        }
    }
}

fn driver_2d(given: In<Driver2D>) -> Outcome<Work> {
    let Driver2D(sides, [width, height]) = given.get()?;
    let [from, to] = sides.map(|Side2D([x, y], memory)| memory.side(height, [x, y, 0]));
    Ok(Work::Copy(Copy::new(to?, from?, [width, height, 1], Copy::DEFAULT)))
}

fn driver_3d(given: In<Driver3D>) -> Outcome<Work> {
    if is_for_rocm_5() {
        return Err(report::lacks("ROCm 5's layout of HIP_MEMCPY3D"));
    }
    let Driver3D(sides, extent) = given.get()?;
    let [from, to] = sides.map(|Side3D(position, _, memory, height)| memory.side(height, position));
    Ok(Work::Copy(Copy::new(to?, from?, extent, Copy::DEFAULT)))
}

pub(super) fn linear(to: Pointer, from: Pointer, size: u64, kind: u32) -> Work {
    Work::Copy(Copy::linear(to, from, size, kind))
}

fn rows(to: (Pointer, u64), from: (Pointer, u64), width: u64, height: u64, kind: u32) -> Outcome<Work> {
    if width > to.1.min(from.1) {
        return Err(Error::InvalidPitchValue);
    }
    let [to, from] = [to, from].map(|(start, pitch)| Side::new(start, pitch, height, [0; 3]));
    Ok(Work::Copy(Copy::new(to, from, [width, height, 1], kind)))
}

fn variable(symbol: Pointer) -> Outcome<(Pointer, u64)> {
    let Device { code, heap, .. } = &mut *device();
    code.variable(symbol, heap)
}

/// Where some bytes of a variable are.
pub(super) fn within(symbol: Pointer, size: u64, offset: u64) -> Outcome<Pointer> {
    let (start, room) = variable(symbol)?;
    require(offset.checked_add(size).is_some_and(|end| end <= room)).and(start.plus(offset))
}

fn filled(start: Pointer, value: u32, element_size: u32, count: u64) -> Work {
    Work::Fill(Fill::linear(start, value, element_size, count))
}

fn filled_rows(start: Pointer, pitch: u64, value: u32, width: u64, height: u64) -> Work {
    Work::Fill(Fill { pitch, height, ..Fill::linear(start, value, 1, width) })
}

/// Calls `put` for each slice.
fn fill_slices(memory: Pitched, value: u32, extent: Extent, put: impl Fn(Work) -> Outcome) -> Outcome {
    let Extent([width, height, depth]) = extent;
    require(depth <= 1 || height <= memory.height)?;
    (0..if width == 0 || height == 0 { 0 } else { depth }).try_for_each(|slice| {
        let offset = memory.pitch.checked_mul(memory.height).and_then(|size| size.checked_mul(slice));
        put(filled_rows(memory.start.plus(offset.ok_or(Error::InvalidValue)?)?, memory.pitch, value, width, height))
    })
}

fn now(work: Work) -> Outcome {
    perform(Handle::NULL, work)
}

exports!(
    #[also("hipMemcpy_spt")]
    fn hipMemcpy(to: Pointer, from: Pointer, size: u64, kind: u32) {
        now(linear(to, from, size, kind))
    }

    fn hipMemcpyWithStream(to: Pointer, from: Pointer, size: u64, kind: u32, stream: Handle) {
        perform(stream, linear(to, from, size, kind))
    }

    #[also("hipMemcpyAsync_spt")]
    fn hipMemcpyAsync(to: Pointer, from: Pointer, size: u64, kind: u32, stream: Handle) {
        submit(stream, linear(to, from, size, kind))
    }

    #[also("hipMemcpyDtoH", "hipMemcpyDtoD")]
    fn hipMemcpyHtoD(to: Pointer, from: Pointer, size: u64) {
        hipMemcpy(to, from, size, Copy::DEFAULT)
    }

    #[also("hipMemcpyDtoHAsync", "hipMemcpyDtoDAsync")]
    fn hipMemcpyHtoDAsync(to: Pointer, from: Pointer, size: u64, stream: Handle) {
        hipMemcpyAsync(to, from, size, Copy::DEFAULT, stream)
    }

    fn hipMemcpyPeer(to: Pointer, to_device: i32, from: Pointer, from_device: i32, size: u64) {
        target_of(to_device).and(target_of(from_device)).and_then(|_| hipMemcpyHtoD(to, from, size))
    }

    fn hipMemcpyPeerAsync(to: Pointer, to_device: i32, from: Pointer, from_device: i32, size: u64, stream: Handle) {
        target_of(to_device).and(target_of(from_device)).and_then(|_| hipMemcpyHtoDAsync(to, from, size, stream))
    }

    #[also("hipMemcpy2D_spt")]
    fn hipMemcpy2D(to: Pointer, to_pitch: u64, from: Pointer, from_pitch: u64, width: u64, height: u64, kind: u32) {
        now(rows((to, to_pitch), (from, from_pitch), width, height, kind)?)
    }

    #[also("hipMemcpy2DAsync_spt")]
    fn hipMemcpy2DAsync(
        to: Pointer,
        to_pitch: u64,
        from: Pointer,
        from_pitch: u64,
        width: u64,
        height: u64,
        kind: u32,
        stream: Handle,
    ) {
        submit(stream, rows((to, to_pitch), (from, from_pitch), width, height, kind)?)
    }

    #[also("hipMemcpy3D_spt")]
    fn hipMemcpy3D(copy: In<Copy>) {
        now(Work::Copy(copy.get()?))
    }

    #[also("hipMemcpy3DAsync_spt")]
    fn hipMemcpy3DAsync(copy: In<Copy>, stream: Handle) {
        submit(stream, Work::Copy(copy.get()?))
    }

    #[also("hipDrvMemcpy2DUnaligned")]
    fn hipMemcpyParam2D(copy: In<Driver2D>) {
        now(driver_2d(copy)?)
    }

    fn hipMemcpyParam2DAsync(copy: In<Driver2D>, stream: Handle) {
        submit(stream, driver_2d(copy)?)
    }

    fn hipDrvMemcpy3D(copy: In<Driver3D>) {
        now(driver_3d(copy)?)
    }

    fn hipDrvMemcpy3DAsync(copy: In<Driver3D>, stream: Handle) {
        submit(stream, driver_3d(copy)?)
    }

    fn hipGetSymbolAddress(address: Out<Pointer>, symbol: Pointer) {
        address.put(variable(symbol)?.0)
    }

    fn hipGetSymbolSize(size: Out<u64>, symbol: Pointer) {
        size.put(variable(symbol)?.1)
    }

    #[also("hipMemcpyToSymbol_spt")]
    fn hipMemcpyToSymbol(symbol: Pointer, from: Pointer, size: u64, offset: u64, kind: u32) {
        hipMemcpy(within(symbol, size, offset)?, from, size, kind)
    }

    #[also("hipMemcpyToSymbolAsync_spt")]
    fn hipMemcpyToSymbolAsync(symbol: Pointer, from: Pointer, size: u64, offset: u64, kind: u32, stream: Handle) {
        hipMemcpyAsync(within(symbol, size, offset)?, from, size, kind, stream)
    }

    #[also("hipMemcpyFromSymbol_spt")]
    fn hipMemcpyFromSymbol(to: Pointer, symbol: Pointer, size: u64, offset: u64, kind: u32) {
        hipMemcpy(to, within(symbol, size, offset)?, size, kind)
    }

    #[also("hipMemcpyFromSymbolAsync_spt")]
    fn hipMemcpyFromSymbolAsync(to: Pointer, symbol: Pointer, size: u64, offset: u64, kind: u32, stream: Handle) {
        hipMemcpyAsync(to, within(symbol, size, offset)?, size, kind, stream)
    }

    #[also("hipMemset_spt", "hipMemsetD8")]
    fn hipMemset(start: Pointer, value: u32, count: u64) {
        now(filled(start, value, 1, count))
    }

    #[also("hipMemsetAsync_spt", "hipMemsetD8Async")]
    fn hipMemsetAsync(start: Pointer, value: u32, count: u64, stream: Handle) {
        submit(stream, filled(start, value, 1, count))
    }

    fn hipMemsetD16(start: Pointer, value: u16, count: u64) {
        now(filled(start, value.into(), 2, count))
    }

    fn hipMemsetD16Async(start: Pointer, value: u16, count: u64, stream: Handle) {
        submit(stream, filled(start, value.into(), 2, count))
    }

    fn hipMemsetD32(start: Pointer, value: u32, count: u64) {
        now(filled(start, value, 4, count))
    }

    fn hipMemsetD32Async(start: Pointer, value: u32, count: u64, stream: Handle) {
        submit(stream, filled(start, value, 4, count))
    }

    #[also("hipMemset2D_spt")]
    fn hipMemset2D(start: Pointer, pitch: u64, value: u32, width: u64, height: u64) {
        now(filled_rows(start, pitch, value, width, height))
    }

    #[also("hipMemset2DAsync_spt")]
    fn hipMemset2DAsync(start: Pointer, pitch: u64, value: u32, width: u64, height: u64, stream: Handle) {
        submit(stream, filled_rows(start, pitch, value, width, height))
    }

    #[also("hipMemset3D_spt")]
    fn hipMemset3D(memory: Pitched, value: u32, extent: Extent) {
        fill_slices(memory, value, extent, now)
    }

    #[also("hipMemset3DAsync_spt")]
    fn hipMemset3DAsync(memory: Pitched, value: u32, extent: Extent, stream: Handle) {
        fill_slices(memory, value, extent, |work| submit(stream, work))
    }
);
