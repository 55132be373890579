//! Textures over linear memory, which `tex1Dfetch` reads. The others need the image instructions that the model lacks.

use gfxasm_exec::{Component, buffer_descriptor};

use super::memory::hipFree;
use super::target_of;
use crate::device::device;
use crate::error::{Error, require};
use crate::foreign::{In, Out, Pointer};
use crate::heap::Kind;
use crate::report;

const LINEAR: u32 = 2;
/// An image's descriptor and a sampler's.
const OBJECT_SIZE: u64 = 80;

/// `hipChannelFormatDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Channels {
    bits: [u32; 4],
    kind: u32,
}

/// `hipResourceDesc`, as it is for linear memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Resource {
    kind: u32,
    start: Pointer,
    channels: Channels,
    size: u64,
}

#[unsafe(no_mangle)]
extern "C" fn hipCreateChannelDesc(x: u32, y: u32, z: u32, w: u32, kind: u32) -> Channels {
    Channels { bits: [x, y, z, w], kind }
}

exports!(
    fn hipCreateTextureObject(texture: Out<Pointer>, resource: In<Resource>, reading: In<u32>) {
        let (Resource { kind, start, channels, size }, is_normalised) = (resource.get()?, reading.at(4)? == 1);
        if kind != LINEAR {
            return Err(report::lacks("textures over anything but linear memory"));
        }
        let component = match (channels.kind, is_normalised) {
            (0, false) => Component::Signed,
            (0, true) => Component::SignedFraction,
            (1, false) => Component::Unsigned,
            (1, true) => Component::UnsignedFraction,
            (2, _) => Component::Float,
            _ => return Err(Error::InvalidChannelDescriptor),
        };
        let bits: Vec<_> = channels.bits.into_iter().take_while(|&bits| bits != 0).collect();
        let descriptor = buffer_descriptor(target_of(0)?.processor(), start.0, size, &bits, component);
        let (descriptor, heap) = (descriptor.ok_or(Error::InvalidChannelDescriptor)?, &mut device().heap);
        require(heap.memory.holding(start.0).is_some())?;
        texture.put_new(|| {
            let object = heap.allocate(Kind::Device, OBJECT_SIZE, 0)?;
            heap.memory.holding(object.0).inspect(|object| object.write(0, &descriptor));
            Ok(object)
        })
    }

    fn hipDestroyTextureObject(texture: Pointer) {
        hipFree(texture)
    }
);
