//! The state in which a group's waves start, as the kernel's descriptor asks for it.

use gfxasm_isa::Feature;
use gfxasm_object::descriptor::Directive::{self, *};
use gfxasm_object::descriptor::{has_architected_scratch, lds_granule, user_sgpr_limit};

use super::group::Group;
use super::packet::Packet;
use super::{Grid, Kernel};
use crate::memory::buffer::Descriptor;
use crate::memory::{PRIVATE_APERTURE, SCRATCH_WINDOW};
use crate::semantics::low_bits;
use crate::wave::{State, UNSET, Wave, slot, spare};

/// One group's waves before they know which group they are.
pub(super) struct Start<'a> {
    kernel: &'a Kernel,
    pub grid: Grid,
    /// All of each wave but its vector registers, and the first of those.
    waves: Vec<(Wave, Vec<[u32; 64]>)>,
    /// The registers that get the group's x, y and z.
    group_slots: [u8; 3],
    lds: u32,
    given_scalars: usize,
}

impl<'a> Start<'a> {
    pub fn new(kernel: &'a Kernel, grid: Grid, packet: &Packet) -> Start<'a> {
        let (processor, lanes) = (kernel.processor(), kernel.target().wave().lanes());
        let mut next = kernel.value(UserSgprCount) as u8;
        let mut system = |is_on: bool| if is_on { (next, next += 1).0 } else { slot::SINK };
        // From gfx12 on, the group's number is only in trap registers.
        let group_slots = [WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ]
            .map(|id| system(kernel.value(id) != 0 && !processor.has(Feature::Gfx12)));
        let (info_slot, offset_slot) =
            (system(kernel.value(WorkgroupInfo) != 0), system(kernel.value(PrivateSegmentOffset) != 0));
        let has_scratch = !has_architected_scratch(processor) || kernel.value(PrivateSegment) != 0;
        let (count, scratch) = (grid.items().div_ceil(lanes.into()) as u32, kernel.scratch(&grid) * u64::from(lanes));
        let first = Self::common(kernel, &grid, packet);
        let waves = (0..count).map(|number| {
            let (mut wave, offset) =
                (Wave { number, ..first.clone() }, u64::from(number) * scratch.next_multiple_of(1024));
            wave.set_pair(slot::EXEC, low_bits((grid.items() as u32 - number * lanes).min(lanes)));
            let own_number = if processor.has(Feature::Gfx1030) { number << 20 } else { 0 };
            wave.set_scalar(info_slot, u32::from(number == 0) << 31 | own_number | count);
            wave.set_scalar(offset_slot, offset as u32);
            (wave.scratch.address, wave.scratch.size) =
                (SCRATCH_WINDOW.start + offset, if has_scratch { scratch } else { 0 });
            if has_architected_scratch(processor) {
                wave.set_pair(slot::FLAT_SCRATCH, wave.scratch.address);
                wave.set_pair(slot::SCRATCH_BASE, PRIVATE_APERTURE | wave.scratch.address >> 7 << 2);
            }
            if processor.has(Feature::Gfx12) {
                wave.set_scalar(slot::TRAP + 8, 1 << 30 | number << 25);
            } else if processor.has(Feature::Gfx940) {
                wave.set_scalar(slot::TRAP + 11, number);
            }
            (wave, Self::item_numbers(kernel, &grid, number * lanes))
        });
        let lds = (kernel.fixed_lds() + grid.lds).next_multiple_of(lds_granule(processor));
        let given_scalars = Self::user_words(kernel, &grid, packet).len().min(kernel.value(UserSgprCount) as usize);
        Start { kernel, grid, waves: waves.collect(), group_slots, lds, given_scalars }
    }

    /// What all waves share.
    fn common(kernel: &Kernel, grid: &Grid, packet: &Packet) -> Wave {
        let mut wave =
            Wave { vectors: Vec::new(), state: State::Running, ..Wave::new(kernel.target().wave().lanes(), 0) };
        wave.scalars[..usize::from(slot::SCC)].fill(UNSET);
        let fields: [(Directive, u32); 7] = [
            (RoundMode32, 0),
            (RoundMode16And64, 2),
            (DenormMode32, 4),
            (DenormMode16And64, 6),
            (Dx10Clamp, 8),
            (IeeeMode, 9),
            (Fp16Overflow, 23),
        ];
        wave.mode = fields.into_iter().map(|(field, first)| kernel.value(field) << first).sum();
        wave.pc = kernel.entry + kernel.descriptor.preload_prologue(kernel.processor());
        let count = kernel.value(UserSgprCount).min(user_sgpr_limit(kernel.processor()));
        (0..count as u8)
            .zip(Self::user_words(kernel, grid, packet))
            .for_each(|(slot, word)| wave.set_scalar(slot, word));
        wave
    }

    fn user_words(kernel: &Kernel, grid: &Grid, packet: &Packet) -> Vec<u32> {
        let (processor, scratch) = (kernel.processor(), kernel.scratch(grid));
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        // Before gfx9 it is an offset from a base that the kernel cannot see, and a size.
        let scratch_init = if processor.has(Feature::Gfx9) { SCRATCH_WINDOW.start } else { scratch << 32 };
        let offered = [
            (SgprPrivateSegmentBuffer, Descriptor::of_scratch(processor, kernel.target().wave()).to_vec()),
            (SgprDispatchPointer, pair(packet.dispatch)),
            (SgprQueuePointer, pair(packet.queue)),
            (SgprKernargPointer, pair(packet.arguments.address)),
            (SgprDispatchId, pair(0)),
            (SgprFlatScratchInit, pair(scratch_init)),
            (SgprPrivateSegmentSize, vec![scratch as u32]),
        ];
        let preloaded = (0..kernel.value(PreloadLength)).map(|index| {
            let mut bytes = [0; 4];
            packet.arguments.read(4 * u64::from(kernel.value(PreloadOffset) + index), &mut bytes);
            u32::from_le_bytes(bytes)
        });
        offered
            .into_iter()
            .filter(|&(switch, _)| kernel.value(switch) != 0)
            .flat_map(|(_, words)| words)
            .chain(preloaded)
            .collect()
    }

    /// The first VGPRs of the wave that starts at this work-item.
    fn item_numbers(kernel: &Kernel, grid: &Grid, first: u32) -> Vec<[u32; 64]> {
        let ([x, y, _], axes) = (grid.group_size, 1 + kernel.value(WorkitemId).min(2) as usize);
        let of = |lane: usize| {
            Some(first + lane as u32)
                .filter(|&item| u64::from(item) < grid.items())
                .map(|item| [item % x, item / x % y, item / x / y])
        };
        let register = |value: &dyn Fn([u32; 3]) -> u32| std::array::from_fn(|lane| of(lane).map_or(UNSET, value));
        if kernel.processor().has(Feature::Gfx90a) || kernel.processor().has(Feature::Gfx11) {
            return vec![register(&|numbers| (0..axes).map(|axis| numbers[axis] << (10 * axis)).sum())];
        }
        (0..axes).map(|axis| register(&|numbers| numbers[axis])).collect()
    }

    /// The most bytes that one group can take.
    pub fn footprint(&self) -> u64 {
        let registers = 256 * u64::from(spare::COUNT + self.kernel.machine.registers.total());
        u64::from(self.lds) + self.waves.iter().map(|(wave, _)| registers + wave.scratch.size).sum::<u64>()
    }

    /// The most that the sanitizers add to that, unless many values are set only in part.
    pub fn sanitized_footprint(&self) -> u64 {
        const FOR_A_BYTE_OF_LDS: u64 = 60;
        const FOR_A_WAVE: u64 = 40 << 10;
        self.footprint() + FOR_A_BYTE_OF_LDS * u64::from(self.lds) + FOR_A_WAVE * self.waves.len() as u64
    }

    /// Makes `group` the one with this index. Its storage is used again.
    pub fn prepare(&self, group: &mut Group, index: u64) {
        let ([across, down, _], processor) = (self.grid.groups.map(u64::from), self.kernel.processor());
        let number @ [x, y, z] = [index % across, index / across % down, index / across / down].map(|it| it as u32);
        (group.number, group.given_scalars) = (number, self.given_scalars);
        group.asked_lds = self.kernel.fixed_lds() + self.grid.lds;
        group.lds.reset(self.lds, UNSET);
        group.barriers.reset(self.waves.len() as u32, 4 * self.kernel.value(NamedBarrierCount));
        group.waves.resize_with(self.waves.len(), || Wave::new(32, self.kernel.machine.registers.total()));
        for (wave, (start, items)) in group.waves.iter_mut().zip(&self.waves) {
            let (mut vectors, mut stack) = (std::mem::take(&mut wave.vectors), std::mem::take(&mut wave.scratch.words));
            let own = &mut vectors[spare::COUNT.into()..];
            own.iter_mut().for_each(|register| register.0[..start.rows].fill([UNSET; 32]));
            own.iter_mut().zip(items).for_each(|(register, items)| register.lanes_mut().copy_from_slice(items));
            stack.clear();
            *wave = Wave { vectors, ..start.clone() };
            wave.scratch.words = stack;
            self.group_slots.into_iter().zip(number).for_each(|(slot, number)| wave.set_scalar(slot, number));
            if processor.has(Feature::Gfx12) {
                wave.set_scalar(slot::TRAP + 9, x);
                wave.set_scalar(slot::TRAP + 7, z << 16 | y);
            } else if processor.has(Feature::Gfx940) {
                (slot::TRAP + 8..).zip(number).for_each(|(slot, number)| wave.set_scalar(slot, number));
            }
        }
    }
}
