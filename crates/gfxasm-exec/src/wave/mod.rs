//! One wave's registers, and the stages that all operations on them share.

pub(crate) mod arithmetic;
pub(crate) mod hardware;
pub(crate) mod operand;

use crate::memory::Scratch;

/// What a register, LDS or scratch holds until something sets it. As a float it is an ordinary number.
pub(crate) const UNSET: u32 = 0xdead_beef;

/// The places of the scalar registers that have names. Numbered ones come first.
pub(crate) mod slot {
    pub const VCC: u8 = 106;
    pub const TRAP: u8 = 108;
    pub const M0: u8 = 124;
    pub const EXEC: u8 = 126;
    pub const FLAT_SCRATCH: u8 = 128;
    pub const XNACK_MASK: u8 = 130;
    /// gfx125x's flat address of the wave's scratch.
    pub const SCRATCH_BASE: u8 = 132;
    pub const SCC: u8 = 134;
    /// Two, for a mask that must wait until all lanes have been computed.
    pub const HELD: u8 = 136;
    /// Sixteen that stay 0, for `null` as a source.
    pub const ZERO: u8 = 160;
    /// Sixteen that nothing reads, for `null` as a result.
    pub const SINK: u8 = 192;
}

/// Vector registers of the model's own, which come before v0.
pub(crate) mod spare {
    /// Two, for a result that must wait until another has been computed.
    pub const RESULT: u16 = 0;
    /// Six, for sources as an operation is to see them.
    pub const SOURCES: u16 = 2;
    pub const COUNT: u16 = 8;
}

/// 32 lanes of a register: a wave of 32, or half a wave of 64.
pub(crate) type Row = [u32; 32];

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Register(pub [Row; 2]);

// SAFETY: it is 256 bytes of words, which its alignment divides, so it has no padding.
#[allow(unsafe_code)]
unsafe impl bytemuck::Zeroable for Register {}
#[allow(unsafe_code)]
unsafe impl bytemuck::Pod for Register {}

impl Register {
    #[inline]
    pub fn lanes(&self) -> &[u32] {
        self.0.as_flattened()
    }

    #[inline]
    pub fn lanes_mut(&mut self) -> &mut [u32] {
        self.0.as_flattened_mut()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Running,
    /// It has given up the rest of its turn.
    Sleeping,
    /// At the barrier with this number. 0 is the group's own.
    Waiting(u8),
    Ended,
}

#[derive(Clone)]
pub(crate) struct Wave {
    pub scalars: [u32; 256],
    /// The spare registers, then the VGPRs, with the accumulation registers where the kernel's allocation has them.
    pub vectors: Vec<Register>,
    /// While a block runs, the address after it.
    pub pc: u64,
    /// The address of the last instruction of the last block that ran, or 0.
    pub last: u64,
    pub mode: u32,
    pub state: State,
    /// 1 for a wave of 32 lanes, and 2 for one of 64.
    pub rows: usize,
    /// Its number in its group.
    pub number: u32,
    pub scratch: Scratch,
    pub scheduling: u32,
}

impl Wave {
    pub fn new(lanes: u32, vectors: u16) -> Wave {
        Wave {
            scalars: [0; 256],
            vectors: vec![Register([[0; 32]; 2]); usize::from(spare::COUNT + vectors)],
            pc: 0,
            last: 0,
            mode: 0,
            state: State::Ended,
            rows: lanes as usize / 32,
            number: 0,
            scratch: Scratch::default(),
            scheduling: 0,
        }
    }

    #[inline]
    pub fn lanes(&self) -> usize {
        32 * self.rows
    }

    /// The rows of all registers, so that a step finds one with a single index.
    #[inline(always)]
    pub fn all_rows(&self) -> &[Row] {
        bytemuck::cast_slice(&self.vectors)
    }

    #[inline(always)]
    pub fn all_rows_mut(&mut self) -> &mut [Row] {
        bytemuck::cast_slice_mut(&mut self.vectors)
    }

    #[inline(always)]
    pub fn scalar(&self, slot: u8) -> u32 {
        self.scalars[usize::from(slot)]
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, slot: u8, value: u32) {
        self.scalars[usize::from(slot)] = value;
    }

    #[inline(always)]
    pub fn pair(&self, slot: u8) -> u64 {
        u64::from(self.scalar(slot)) | u64::from(self.scalar(slot.wrapping_add(1))) << 32
    }

    #[inline(always)]
    pub fn set_pair(&mut self, slot: u8, value: u64) {
        self.set_scalar(slot, value as u32);
        self.set_scalar(slot.wrapping_add(1), (value >> 32) as u32);
    }

    /// A bit for each lane. In a wave of 32, the next register is no part of it.
    #[inline(always)]
    pub fn mask(&self, slot: u8) -> u64 {
        // Masks are written a word at a time, and the host stalls if it then reads two words at once.
        let last = self.rows as u8 - 1;
        u64::from(self.scalar(slot)) | u64::from(self.scalar(slot.wrapping_add(last))) << (32 * last)
    }

    pub fn set_mask(&mut self, slot: u8, mask: u64) {
        if self.rows == 2 { self.set_pair(slot, mask) } else { self.set_scalar(slot, mask as u32) }
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.mask(slot::EXEC)
    }

    #[inline]
    pub fn lane(&self, register: u16, lane: usize) -> u32 {
        self.vectors[usize::from(register)].lanes()[lane]
    }

    #[inline]
    pub fn lane_pair(&self, register: u16, lane: usize) -> u64 {
        u64::from(self.lane(register, lane)) | u64::from(self.lane(register + 1, lane)) << 32
    }

    #[inline]
    pub fn set_lane(&mut self, register: u16, lane: usize, value: u32) {
        self.vectors[usize::from(register)].lanes_mut()[lane] = value;
    }
}

/// The lanes of a mask, from the lowest up.
#[inline]
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
