//! The blocks of memory that a program has asked for.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use gfxasm_exec::{Allocation, Memory};

use crate::error::{Error, Outcome, require};
use crate::foreign::Pointer;

/// The bytes of the device. Pages that are never touched cost the host nothing.
pub const CAPACITY: u64 = 16 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    Pinned,
    Managed,
    /// A `__managed__` variable, which the program cannot free.
    Variable,
    /// The program's own memory.
    Registered,
}

pub struct Block {
    pub start: Pointer,
    pub size: u64,
    pub kind: Kind,
    pub flags: u32,
    /// It counts from 1, and names the block in findings.
    pub number: u64,
    /// Where its allocation starts, which for registered memory can be a little earlier.
    address: u64,
    /// A graph allocates the same address at each launch. So the block stays, though it was freed, while a node has it.
    node: Weak<()>,
    is_freed: bool,
}

pub struct Heap {
    /// A kernel that runs keeps the allocations that there were at its start.
    pub memory: Arc<Memory>,
    blocks: BTreeMap<u64, Block>,
    /// The bytes of device memory.
    pub used: u64,
    count: u64,
    /// How many blocks the host can write while a kernel runs.
    pub shared: usize,
}

impl Heap {
    pub fn new() -> Heap {
        Heap { memory: Arc::new(Memory::of_a_program()), blocks: BTreeMap::new(), used: 0, count: 0, shared: 0 }
    }

    pub fn memory_mut(&mut self) -> &mut Memory {
        Arc::make_mut(&mut self.memory)
    }

    fn next_name(&self, kind: Kind) -> String {
        let kind = match kind {
            Kind::Device => "device",
            Kind::Pinned => "pinned",
            Kind::Managed | Kind::Variable => "managed",
            Kind::Registered => "registered",
        };
        format!("allocation {} ({kind} memory)", self.count + 1)
    }

    fn add(&mut self, allocation: &Allocation, start: Pointer, size: u64, kind: Kind, flags: u32) -> Pointer {
        self.count += 1;
        self.used += if kind == Kind::Device { size } else { 0 };
        self.shared += usize::from(kind != Kind::Device);
        let (number, address) = (self.count, allocation.address());
        let block = Block { start, size, kind, flags, number, address, node: Weak::new(), is_freed: false };
        self.blocks.insert(start.0, block);
        start
    }

    /// No bytes give a null pointer.
    pub fn allocate(&mut self, kind: Kind, size: u64, flags: u32) -> Outcome<Pointer> {
        let name = self.next_name(kind);
        let allocation = match kind {
            _ if size == 0 => return Ok(Pointer(0)),
            Kind::Device if size > CAPACITY - self.used => return Err(Error::OutOfMemory),
            Kind::Device => self.memory_mut().allocate(name, size),
            _ => self.memory_mut().allocate_on_host(name, size),
        };
        let allocation = allocation.map_err(|_| Error::OutOfMemory)?;
        Ok(self.add(&allocation, Pointer(allocation.address()), size, kind, flags))
    }

    /// The storage of a `__managed__` variable.
    pub fn allocate_variable(&mut self, value: &[u8]) -> Outcome<Pointer> {
        let start = self.allocate(Kind::Variable, value.len() as u64, 0)?;
        self.memory.holding(start.0).inspect(|allocation| allocation.write(0, value));
        Ok(start)
    }

    /// Gives what the graph's node must hold, too.
    pub fn reserve(&mut self, size: u64) -> Outcome<(Pointer, Arc<()>)> {
        let (start, node) = (self.allocate(Kind::Device, size, 0)?, Arc::new(()));
        if let Some(block) = self.blocks.get_mut(&start.0) {
            (block.node, block.is_freed) = (Arc::downgrade(&node), true);
        }
        Ok((start, node))
    }

    pub fn revive(&mut self, start: Pointer) {
        self.blocks.entry(start.0).and_modify(|block| block.is_freed = false);
    }

    pub fn register(&mut self, start: Pointer, size: u64, flags: u32) -> Outcome {
        const READ_ONLY: u32 = 8;
        require(start.0 != 0 && size != 0 && start.plus(size).is_ok() && !Memory::is_device_address(start.0))?;
        let name = self.next_name(Kind::Registered);
        // HIP gives the bit for "read only" a second meaning, so it is believed only of pages that cannot be written.
        let is_writable = flags & READ_ONLY == 0 || crate::image::mapping(start.0).is_some_and(|it| it.is_writable);
        // SAFETY: the program keeps its memory until it has unregistered it, and that waits for every kernel.
        #[allow(unsafe_code)]
        let allocation =
            unsafe { self.memory_mut().borrow_from_host(name, start.on_host(), size as usize, is_writable) };
        let allocation = allocation.ok_or(Error::HostMemoryAlreadyRegistered)?;
        self.add(&allocation, start, size, Kind::Registered, flags);
        Ok(())
    }

    /// The block that has this byte.
    pub fn block(&self, pointer: Pointer) -> Option<&Block> {
        let (_, block) = self.blocks.range(..=pointer.0).next_back()?;
        (pointer.0 - block.start.0 < block.size).then_some(block)
    }

    pub fn can_free(&self, start: Pointer, kinds: &[Kind]) -> Outcome {
        let is_there =
            |block: &Block| kinds.contains(&block.kind) && (!block.is_freed || block.node.strong_count() > 0);
        require(self.blocks.get(&start.0).is_some_and(is_there))
    }

    pub fn free(&mut self, start: Pointer, kinds: &[Kind]) -> Outcome {
        self.can_free(start, kinds)?;
        match self.blocks.get_mut(&start.0) {
            Some(block) if block.node.strong_count() > 0 => block.is_freed = true,
            _ => self.remove(start.0),
        }
        Ok(())
    }

    fn remove(&mut self, start: u64) {
        let Some(block) = self.blocks.remove(&start) else { return };
        self.used -= if block.kind == Kind::Device { block.size } else { 0 };
        self.shared -= usize::from(block.kind != Kind::Device);
        self.memory_mut().free(block.address);
    }

    fn remove_each(&mut self, is_chosen: impl Fn(&Block) -> bool) {
        let chosen: Vec<_> = self.blocks.values().filter(|block| is_chosen(block)).map(|block| block.start).collect();
        chosen.into_iter().for_each(|start| self.remove(start.0));
    }

    /// Drops the blocks that only graphs had.
    pub fn sweep(&mut self) {
        self.remove_each(|block| block.is_freed && block.node.strong_count() == 0);
    }

    pub fn reset(&mut self) {
        self.remove_each(|block| block.kind != Kind::Variable);
    }
}
