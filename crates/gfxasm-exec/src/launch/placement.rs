//! Buffers at stated addresses, so that pointers to them can be stored in memory and in structures.

use std::sync::Arc;

use crate::{Allocation, Memory, Module};

/// Where a buffer lies, and how the kernel reaches it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// The run chooses its address, and passes that as the argument.
    Anywhere,
    /// The argument points `offset` bytes into it.
    Passed {
        /// Of its first byte.
        address: u64,
        /// It may be negative.
        offset: i64,
    },
    /// It is no argument, and lies at this address.
    At(u64),
    /// It is no argument, but the code object's variable with this symbol.
    Variable(String),
}

impl Placement {
    pub(super) fn is_passed(&self) -> bool {
        matches!(self, Placement::Anywhere | Placement::Passed { .. })
    }

    /// What the kernel gets for the buffer, if it is an argument.
    pub(super) fn pointer(&self, buffer: &Allocation) -> Option<u64> {
        let offset = if let Placement::Passed { offset, .. } = *self { offset } else { 0 };
        self.is_passed().then(|| buffer.address.wrapping_add_signed(offset))
    }

    /// A part of the code object gets a copy, which is not in `memory`.
    pub(super) fn allocate(
        &self,
        name: String,
        size: u64,
        module: &Module,
        memory: &mut Memory,
    ) -> Result<Arc<Allocation>, String> {
        let address = match self {
            Placement::Anywhere => return memory.allocate(name, size).map_err(|error| error.to_string()),
            Placement::Passed { address, .. } | Placement::At(address) => *address,
            Placement::Variable(symbol) => match module.variables().iter().find(|it| it.name == *symbol) {
                Some(variable) if variable.size == size => variable.address,
                Some(variable) => return Err(format!("it has {size} bytes, and the variable has {}", variable.size)),
                None => return Err(format!("the code object has no variable '{}'", symbol.escape_debug())),
            },
        };
        let allocation = Allocation::zeroed(name, address, size).map_err(|error| error.to_string())?;
        match module.offset_of(&allocation).map(|start| start..start + size) {
            // `verify` must judge the code that ran.
            Some(own) if module.image.code.iter().any(|code| code.start < own.end && own.start < code.end) => {
                Err(format!("at {address:#x} it would replace code"))
            }
            Some(_) => Ok(Arc::new(allocation)),
            None if !address.is_multiple_of(8) => Err(format!("its address, {address:#x}, is no multiple of 8")),
            None => memory.insert(allocation).ok_or_else(|| format!("at {address:#x} it would overlap other memory")),
        }
    }
}

impl Module {
    fn offset_of(&self, buffer: &Allocation) -> Option<u64> {
        buffer.address.checked_sub(self.image.address).filter(|_| buffer.end() <= self.image.end())
    }

    /// If the buffer stands for a part of the module, gives that part its bytes.
    pub(super) fn copy_in(&self, buffer: &Allocation) {
        self.offset_of(buffer).inspect(|&offset| self.image.write(offset, &buffer.contents(0, buffer.size)));
    }

    pub(super) fn copy_out(&self, buffer: &Allocation) {
        self.offset_of(buffer).inspect(|&offset| buffer.write(0, &self.image.contents(offset, buffer.size)));
    }
}
