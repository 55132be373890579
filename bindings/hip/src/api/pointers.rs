//! What a pointer points at.

use crate::device::device;
use crate::error::{Error, Outcome, require};
use crate::foreign::{In, Out, Pointer, is_for_rocm_5};
use crate::heap::Kind;
use crate::report;

/// The block that a pointer is in. A module's variables count as the device's memory.
#[derive(Clone, Copy)]
struct Facts {
    kind: Kind,
    start: Pointer,
    size: u64,
    flags: u32,
    number: u64,
}

/// `hipPointerAttribute_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Attributes {
    memory_type: u32,
    device: i32,
    on_device: Pointer,
    on_host: Pointer,
    is_managed: u32,
    flags: u32,
}

fn facts(pointer: Pointer) -> Outcome<Facts> {
    let heap = &device().heap;
    if let Some(it) = heap.block(pointer) {
        return Ok(Facts { kind: it.kind, start: it.start, size: it.size, flags: it.flags, number: it.number });
    }
    let image = heap.memory.holding(pointer.0).filter(|_| gfxasm_exec::Memory::is_device_address(pointer.0));
    let image = image.ok_or(Error::InvalidValue)?;
    Ok(Facts { kind: Kind::Device, start: Pointer(image.address()), size: image.size(), flags: 0, number: 0 })
}

fn attributes(pointer: Pointer) -> Outcome<Attributes> {
    let Facts { kind, flags, .. } = facts(pointer)?;
    let (memory_type, on_host) = match kind {
        Kind::Pinned | Kind::Registered => (1, pointer),
        Kind::Device => (2, Pointer(0)),
        Kind::Managed | Kind::Variable => (3, pointer),
    };
    let is_managed = (memory_type == 3).into();
    let memory_type = if is_for_rocm_5() { (memory_type == 2).into() } else { memory_type };
    Ok(Attributes { memory_type, device: 0, on_device: pointer, on_host, is_managed, flags })
}

exports!(
    fn hipPointerGetAttributes(out: Out<Attributes>, pointer: Pointer) {
        const NO_DEVICE: i32 = -2;
        let unregistered = Attributes { device: NO_DEVICE, ..Attributes::default() };
        out.put(attributes(pointer).or_else(|error| if is_for_rocm_5() { Err(error) } else { Ok(unregistered) })?)
    }

    fn hipPointerGetAttribute(out: Out<u64>, attribute: u32, pointer: Pointer) {
        let (facts, attributes, word) = (facts(pointer)?, attributes(pointer)?, out.cast::<u32>());
        match attribute {
            2 => word.put(attributes.memory_type),
            3 => out.put(attributes.on_device.0),
            4 => out.put(attributes.on_host.0).and(require(attributes.on_host.0 != 0)),
            7 => word.put(facts.number as u32),
            8 => out.cast().put(attributes.is_managed != 0),
            9 => word.put(0),
            11 => out.put(facts.start.0),
            12 => word.put(facts.size.try_into().unwrap_or(u32::MAX)),
            13 => out.cast().put(true),
            1..=17 => Err(report::lacks(format_args!("attribute {attribute} of a pointer"))),
            _ => Err(Error::InvalidValue),
        }
    }

    fn hipDrvPointerGetAttributes(count: u32, attributes: In<u32>, outs: In<In<u64>>, pointer: Pointer) {
        (0..count as usize)
            .try_for_each(|at| hipPointerGetAttribute(outs.at(at)?.as_out(), attributes.at(at)?, pointer))
    }

    fn hipMemGetAddressRange(start: Out<Pointer>, size: Out<u64>, pointer: Pointer) {
        let facts = facts(pointer).or(Err(Error::NotFound))?;
        start.offer(facts.start);
        size.offer(facts.size);
        Ok(())
    }

    fn hipMemPtrGetInfo(pointer: Pointer, size: Out<u64>) {
        size.put(facts(pointer)?.size)
    }

    fn hipHostGetDevicePointer(out: Out<Pointer>, pointer: Pointer, flags: u32) {
        require(flags == 0 && facts(pointer)?.kind != Kind::Device).and_then(|()| out.put(pointer))
    }

    fn hipHostGetFlags(flags: Out<u32>, pointer: Pointer) {
        let facts = facts(pointer)?;
        require(facts.kind != Kind::Device).and_then(|()| flags.put(facts.flags))
    }
);
