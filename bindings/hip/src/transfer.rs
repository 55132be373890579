//! Copies and fills, of one to three dimensions.

use std::sync::Arc;

use gfxasm_exec::{Allocation, Memory};

use crate::error::{Error, Outcome, require};
use crate::foreign::Pointer;
use crate::heap::{Heap, Kind};

/// The bytes that go through the host at a time.
const PIECE: u64 = 64 << 10;

/// `hipPitchedPtr`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Pitched {
    pub start: Pointer,
    pub pitch: u64,
    pub width: u64,
    /// The rows of one slice.
    pub height: u64,
}

/// `hipExtent` or `hipPos`: bytes, rows and slices.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Extent(pub [u64; 3]);

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Side {
    array: Pointer,
    position: Extent,
    memory: Pitched,
}

/// `hipMemcpy3DParms`. As in HIP, the addresses decide the direction, whatever `kind` says.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy {
    from: Side,
    to: Side,
    extent: Extent,
    kind: u32,
}

/// `hipMemsetParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fill {
    pub start: Pointer,
    pub element_size: u32,
    pub height: u64,
    pub pitch: u64,
    pub value: u32,
    /// In elements.
    pub width: u64,
}

/// Where one side's first byte is.
enum Place {
    Known(Arc<Allocation>, u64),
    Pageable(Pointer),
}

impl Place {
    /// `size` bytes from `start` must lie in one allocation, or be the program's own.
    fn of(start: Pointer, size: u64, heap: &Heap) -> Outcome<Place> {
        let end = start.plus(size)?;
        match heap.memory.holding(start.0) {
            // The program may own more than it has registered.
            Some(_)
                if heap.block(start).is_none_or(|it| it.kind == Kind::Registered)
                    && !Memory::is_device_address(start.0) =>
            {
                Ok(Place::Pageable(start))
            }
            Some(allocation) if end.0 <= allocation.address() + allocation.size() => {
                Ok(Place::Known(allocation.clone(), start.0 - allocation.address()))
            }
            None if start.0 != 0 && !Memory::is_device_address(start.0) && end.0 < 1 << 63 => {
                Ok(Place::Pageable(start))
            }
            _ => Err(Error::InvalidValue),
        }
    }
}

#[allow(unsafe_code)]
fn move_bytes((to, to_offset): (&Place, u64), (from, from_offset): (&Place, u64), size: u64) {
    let host = |start: &Pointer, offset: u64| Pointer(start.0 + offset).on_host();
    // SAFETY: the program has given these bytes of its own memory for the copy. No kernel chooses the addresses.
    unsafe {
        match (to, from) {
            (Place::Pageable(to), Place::Pageable(from)) => {
                host(to, to_offset).copy_from(host(from, from_offset), size as usize)
            }
            (Place::Known(to, at), Place::Pageable(from)) => {
                to.write(at + to_offset, std::slice::from_raw_parts(host(from, from_offset), size as usize))
            }
            (Place::Pageable(to), Place::Known(from, at)) => {
                from.read(at + from_offset, std::slice::from_raw_parts_mut(host(to, to_offset), size as usize))
            }
            (Place::Known(to, to_at), Place::Known(from, from_at)) => {
                let mut piece = vec![0; size.min(PIECE) as usize];
                for done in (0..size).step_by(PIECE as usize) {
                    let piece = &mut piece[..(size - done).min(PIECE) as usize];
                    from.read(from_at + from_offset + done, piece);
                    to.write(to_at + to_offset + done, piece);
                }
            }
        }
    }
}

impl Side {
    pub fn new(start: Pointer, pitch: u64, height: u64, position: [u64; 3]) -> Side {
        Side { array: Pointer(0), position: Extent(position), memory: Pitched { start, pitch, width: pitch, height } }
    }

    fn offset(&self, [x, y, z]: [u64; 3]) -> Option<u64> {
        z.checked_mul(self.memory.height)?.checked_add(y)?.checked_mul(self.memory.pitch)?.checked_add(x)
    }

    fn start(&self) -> Outcome<Pointer> {
        require(self.memory.start.0 != 0)?;
        self.memory.start.plus(self.offset(self.position.0).ok_or(Error::InvalidValue)?)
    }

    fn place(&self, Extent([width, height, depth]): Extent, heap: &Heap) -> Outcome<Place> {
        if self.array.0 != 0 {
            return Err(crate::report::lacks("arrays"));
        }
        if width > self.memory.pitch && (height > 1 || depth > 1) {
            return Err(Error::InvalidPitchValue);
        }
        require(depth == 1 || height <= self.memory.height)?;
        Place::of(self.start()?, self.offset([width, height - 1, depth - 1]).ok_or(Error::InvalidValue)?, heap)
    }
}

impl Copy {
    pub const DEFAULT: u32 = 4;

    pub fn new(to: Side, from: Side, extent: [u64; 3], kind: u32) -> Copy {
        Copy { from, to, extent: Extent(extent), kind }
    }

    pub fn linear(to: Pointer, from: Pointer, size: u64, kind: u32) -> Copy {
        Copy::new(Side::new(to, size, 1, [0; 3]), Side::new(from, size, 1, [0; 3]), [size, 1, 1], kind)
    }

    fn places(&self, heap: &Heap) -> Outcome<Option<[Place; 2]>> {
        const WITHOUT_KERNELS: u32 = 1024;
        if self.kind > Copy::DEFAULT && self.kind != WITHOUT_KERNELS {
            return Err(Error::InvalidMemcpyDirection);
        }
        if self.extent.0.contains(&0) {
            return Ok(None);
        }
        Ok(Some([self.to.place(self.extent, heap)?, self.from.place(self.extent, heap)?]))
    }

    pub fn check(&self, heap: &Heap) -> Outcome {
        self.places(heap).map(drop)
    }

    /// The program may use memory that is not pinned again as soon as the call returns.
    pub fn has_pageable_side(&self, heap: &Heap) -> bool {
        [self.to, self.from].iter().any(|side| side.start().is_ok_and(|start| heap.memory.holding(start.0).is_none()))
    }

    /// Gives the work, which needs no lock.
    pub fn prepare(self, heap: &Heap) -> Outcome<impl FnOnce() + use<>> {
        let (places, [width, height, depth]) = (self.places(heap)?, self.extent.0);
        Ok(move || {
            let Some([to, from]) = places else { return };
            for row in (0..depth).flat_map(|z| (0..height).map(move |y| [0, y, z])) {
                let [to_offset, from_offset] = [self.to, self.from].map(|side| side.offset(row).unwrap_or(0));
                move_bytes((&to, to_offset), (&from, from_offset), width);
            }
        })
    }
}

impl Fill {
    pub fn linear(start: Pointer, value: u32, element_size: u32, width: u64) -> Fill {
        Fill { start, element_size, height: 1, pitch: 0, value, width }
    }

    /// Gives the work, which needs no lock.
    pub fn prepare(self, heap: &Heap) -> Outcome<impl FnOnce() + use<>> {
        require(matches!(self.element_size, 1 | 2 | 4))?;
        let width = self.width.checked_mul(self.element_size.into()).ok_or(Error::InvalidValue)?;
        let place = if width == 0 || self.height == 0 {
            None
        } else {
            require(self.height == 1 || width <= self.pitch)?;
            let size = (self.height - 1).checked_mul(self.pitch).and_then(|size| size.checked_add(width));
            let allocation = heap.memory.holding(self.start.0).ok_or(Error::InvalidValue)?;
            let offset = self.start.0 - allocation.address();
            require(size.is_some_and(|size| size <= allocation.size() - offset))?;
            Some((allocation.clone(), offset))
        };
        Ok(move || {
            let Some((allocation, offset)) = place else { return };
            let element = &self.value.to_le_bytes()[..self.element_size as usize];
            let piece = element.repeat(width.min(PIECE) as usize / element.len());
            for row in (0..self.height).map(|row| offset + row * self.pitch) {
                for done in (0..width).step_by(PIECE as usize) {
                    allocation.write(row + done, &piece[..(width - done).min(PIECE) as usize]);
                }
            }
        })
    }
}
