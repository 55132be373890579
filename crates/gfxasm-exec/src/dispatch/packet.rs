//! What the runtime puts in memory for a launch: the arguments with the hidden ones, the dispatch packet and the queue.

use super::hostcalls::Hostcalls;
use super::{Grid, Kernel, ParameterKind};
use crate::memory::{Allocation, Memory, NoMemory, PRIVATE_APERTURE, SHARED_APERTURE};

/// The hidden arguments of code object version 5 that have a value, each with its offset and size.
const HIDDEN: [(&str, usize, usize); 11] = [
    ("hidden_block_count_x", 0, 4),
    ("hidden_block_count_y", 4, 4),
    ("hidden_block_count_z", 8, 4),
    ("hidden_group_size_x", 12, 2),
    ("hidden_group_size_y", 14, 2),
    ("hidden_group_size_z", 16, 2),
    ("hidden_grid_dims", 64, 2),
    ("hidden_dynamic_lds_size", 120, 4),
    ("hidden_private_base", 192, 4),
    ("hidden_shared_base", 196, 4),
    ("hidden_queue_ptr", 200, 8),
];

/// Where the launch's parts are in memory.
pub(super) struct Packet {
    pub arguments: std::sync::Arc<Allocation>,
    pub dispatch: u64,
    pub queue: u64,
    pub hostcalls: Option<Hostcalls>,
}

impl Packet {
    pub fn new(kernel: &Kernel, grid: &Grid, given: &[u8], memory: &mut Memory) -> Result<Packet, NoMemory> {
        let listed_end = kernel.parameters.iter().map(|parameter| parameter.offset + parameter.size).max();
        let size = kernel.argument_size.max(given.len()).max(listed_end.unwrap_or(0));
        let mut constant = |name: &str, size: usize| {
            memory.allocate_with(name.into(), size as u64, |allocation| {
                (allocation.writable, allocation.slack) = (0..0, 64)
            })
        };
        let (arguments, dispatch, queue) =
            (constant("the arguments", size)?, constant("the dispatch packet", 64)?, constant("the queue", 256)?);
        arguments.write(0, given);
        queue.write(0x40, &(SHARED_APERTURE >> 32 | PRIVATE_APERTURE).to_le_bytes());
        let mut packet = Packet { arguments, dispatch: dispatch.address, queue: queue.address, hostcalls: None };
        dispatch.write(0, &packet.dispatch_packet(kernel, grid));
        for (name, offset, size) in hidden_places(kernel, given.len(), size) {
            let value = packet.hidden(name, kernel, grid, memory)?;
            packet.arguments.write(offset as u64, &value.to_le_bytes()[..size.min(8)]);
        }
        Ok(packet)
    }

    /// HSA's `hsa_kernel_dispatch_packet_t`.
    fn dispatch_packet(&self, kernel: &Kernel, grid: &Grid) -> Vec<u8> {
        const KERNEL_DISPATCH: u16 = 2;
        let [x, y, z] = grid.group_size.map(|size| size as u16);
        let mut bytes: Vec<u8> =
            [KERNEL_DISPATCH, grid.dimensions, x, y, z, 0].into_iter().flat_map(u16::to_le_bytes).collect();
        let items = (0..3).map(|axis| grid.groups[axis] * grid.group_size[axis]);
        bytes.extend(
            items.chain([kernel.scratch(grid) as u32, kernel.fixed_lds() + grid.lds]).flat_map(u32::to_le_bytes),
        );
        bytes.extend([kernel.descriptor_address, self.arguments.address].into_iter().flat_map(u64::to_le_bytes));
        bytes
    }

    fn hidden(&mut self, name: &str, kernel: &Kernel, grid: &Grid, memory: &mut Memory) -> Result<u64, NoMemory> {
        let axis = usize::from(name.ends_with("_y")) + 2 * usize::from(name.ends_with("_z"));
        let service = match name {
            "hidden_block_count_x" | "hidden_block_count_y" | "hidden_block_count_z" => {
                return Ok(grid.groups[axis].into());
            }
            "hidden_group_size_x" | "hidden_group_size_y" | "hidden_group_size_z" => {
                return Ok(grid.group_size[axis].into());
            }
            "hidden_grid_dims" => return Ok(grid.dimensions.into()),
            "hidden_dynamic_lds_size" => return Ok(grid.lds.into()),
            "hidden_private_base" => return Ok(PRIVATE_APERTURE >> 32),
            "hidden_shared_base" => return Ok(SHARED_APERTURE >> 32),
            "hidden_queue_ptr" => return Ok(self.queue),
            "hidden_hostcall_buffer" => {
                let waves = grid.items().div_ceil(kernel.target().wave().lanes().into());
                let hostcalls = match self.hostcalls.take() {
                    Some(hostcalls) => hostcalls,
                    None => Hostcalls::new(waves.saturating_mul(grid.group_count()), memory)?,
                };
                return Ok(self.hostcalls.insert(hostcalls).buffer.address);
            }
            "hidden_printf_buffer" => "the buffer of OpenCL's printf, and of -mprintf-kind=buffered",
            "hidden_heap_v1" => "the runtime's heap, which malloc uses",
            "hidden_multigrid_sync_arg" => "the runtime's barrier of a whole grid",
            "hidden_default_queue" | "hidden_completion_action" => "the launching of kernels by kernels",
            // Offsets and remainders.
            _ => return Ok(0),
        };
        Ok(memory.allocate_with(service.into(), 0, |allocation| allocation.is_lacking = true)?.address)
    }
}

/// Without metadata, they are where version 5 puts them, if the descriptor leaves room for all.
fn hidden_places(kernel: &Kernel, given: usize, size: usize) -> Vec<(&str, usize, usize)> {
    let first = given.next_multiple_of(8);
    if !kernel.has_metadata && kernel.version >= Some(5) && size >= first + 256 {
        return HIDDEN.iter().map(|&(name, offset, size)| (name, first + offset, size)).collect();
    }
    let listed = kernel.parameters.iter().filter_map(|parameter| match &parameter.kind {
        ParameterKind::Hidden(name) => Some((name.as_str(), parameter.offset, parameter.size)),
        _ => None,
    });
    listed.collect()
}
