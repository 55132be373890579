//! `.kernel` blocks: a kernel whose symbol, descriptor and metadata follow from a few lines and from its code.

mod arguments;
mod derive;
mod registers;

use gfxasm_object::descriptor::{Descriptor, Directive, lds_limit};
use gfxasm_object::elf::consts::*;
use gfxasm_support::Escaped;

use super::kernel::Kernel;
use crate::assembler::Assembler;
use crate::assembler::sections::{Pattern, Position};
use crate::assembler::symbols::Size;
use crate::assembler::target::RegisterCounts;
use crate::diagnostic::{Fault, Outcome};
use crate::expressions::expression::Operation;
use crate::expressions::functions::Binary;
use crate::read::cursor::Cursor;
use arguments::Argument;
pub(crate) use derive::Unsettled;

const CODE_ALIGNMENT: u64 = 256;
const LARGEST_GROUP: u64 = 1024;

#[derive(Default)]
pub(crate) struct Blocks {
    open: Option<Block>,
    /// Each with the end of its code, and the place of its descriptor.
    closed: Vec<(Block, Position, Position)>,
    /// The registers that the lines outside every block name.
    named_outside: [u16; 3],
}

struct Block {
    /// The name, and the `.amdhsa_` lines.
    kernel: Kernel,
    start: Position,
    arguments: Vec<Argument>,
    group_size: Option<[u64; 3]>,
    lds: Option<u32>,
    scratch: Option<u32>,
    /// One past the highest scalar, vector and accumulation register that its lines name.
    named: [u16; 3],
}

impl Blocks {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn note_registers(&mut self, used: [u16; 3]) {
        let named = self.open.as_mut().map_or(&mut self.named_outside, |block| &mut block.named);
        *named = std::array::from_fn(|file| named[file].max(used[file]));
    }
}

impl Assembler<'_> {
    pub(super) fn open_block(&mut self, at: usize, cursor: &mut Cursor) -> Outcome {
        let target = self.codec(at)?.target();
        if !self.is_hsa() {
            return Err(self.fatal(Fault::at(at, ".kernel needs the triple amdgcn-amd-amdhsa")));
        }
        self.check_block_closed();
        if self.current_section().flags & u64::from(SHF_EXECINSTR) == 0 {
            self.named_section(b".text", &mut Cursor::new(b""))?;
        }
        self.align(CODE_ALIGNMENT, CODE_ALIGNMENT, Pattern::NOPS)?;
        let name_at = cursor.start();
        let name = cursor.expect_name();
        let mut kernel = Kernel::new(name.as_ref().map_or(&[], |name| name), self.location(name_at), target);
        let defined = name.and_then(|name| self.label(name, name_at));
        // The block opens all the same, so that its lines give no further errors.
        kernel.is_faulty = defined.is_err();
        let (start, arguments) = (self.position(), Vec::new());
        self.blocks.open =
            Some(Block { kernel, start, arguments, group_size: None, lds: None, scratch: None, named: [0; 3] });
        self.register_counts = RegisterCounts::default();
        defined
    }

    pub fn check_block_closed(&mut self) {
        if let Some(Block { kernel, .. }) = self.blocks.open.take() {
            let message = format!("the kernel '{}' has no .end_kernel", Escaped(&kernel.name));
            self.error_at(&kernel.location, Fault::at(0, message));
        }
    }

    /// A directive that only a block can hold.
    pub(super) fn block_statement(&mut self, name: &[u8], at: usize, cursor: &mut Cursor) -> Outcome {
        let span = at..at + name.len();
        let Some(mut block) = self.blocks.open.take() else {
            return Err(Fault::over(span, format!("{} belongs between .kernel and .end_kernel", Escaped(name))));
        };
        let (lds, scratch) = (lds_limit(block.kernel.target.processor()), u32::MAX);
        let is_repeated = match name {
            b".end_kernel" => return self.close_block(block),
            b".argument" => self.declare_argument(&mut block, cursor).map(|()| false),
            b".group_size" => self.group_size(cursor).map(|sizes| block.group_size.replace(sizes).is_some()),
            b".lds" => {
                self.number_within(cursor, "the bytes of LDS", 0, lds).map(|size| block.lds.replace(size).is_some())
            }
            b".scratch" => self
                .number_within(cursor, "the bytes of scratch", 0, scratch)
                .map(|size| block.scratch.replace(size).is_some()),
            _ => self.kernel_directive(&mut block.kernel, name, at, cursor).map(|()| false),
        };
        self.blocks.open = Some(block);
        match is_repeated? {
            true => Err(Fault::over(span, format!("this kernel already has a {} line", Escaped(name)))),
            false => Ok(()),
        }
    }

    fn number_within(&mut self, cursor: &mut Cursor, what: &str, least: u32, most: u32) -> Outcome<u32> {
        let (at, number) = (cursor.start(), self.absolute(cursor)?);
        let fitting = u32::try_from(number).ok().filter(|number| (least..=most).contains(number));
        fitting.ok_or_else(|| Fault::over(at..cursor.at, format!("{what} must be {least} to {most}, not {number}")))
    }

    fn group_size(&mut self, cursor: &mut Cursor) -> Outcome<[u64; 3]> {
        let (at, mut sizes) = (cursor.start(), [1; 3]);
        for (axis, size) in sizes.iter_mut().enumerate() {
            if axis == 0 || cursor.eat(b',') {
                *size = self.number_within(cursor, "a group's size", 1, LARGEST_GROUP as u32)?.into();
            }
        }
        match sizes.iter().product::<u64>() {
            ..=LARGEST_GROUP => Ok(sizes),
            items => {
                Err(Fault::over(at..cursor.at, format!("a group has at most {LARGEST_GROUP} work-items, not {items}")))
            }
        }
    }

    fn close_block(&mut self, mut block: Block) -> Outcome {
        self.part = block.start.part as usize;
        self.register_counts = RegisterCounts::default();
        block.kernel.target = self.codec(0)?.target();
        self.note_wave(&block.kernel);
        if block.kernel.is_faulty {
            return Ok(());
        }
        let (symbol, end) = (self.symbols.named(&block.kernel.name), self.label_here());
        let size = [Operation::Symbol(end, None), Operation::Symbol(symbol, None), Operation::Binary(Binary::Subtract)];
        let size = Size::Computed(self.compose(&size));
        let entry = &mut self.symbols[symbol];
        (entry.kind, entry.size) = (STT_FUNC, Some(size));
        entry.binding.get_or_insert(STB_GLOBAL);

        let constants = self.plain_section(".rodata");
        let descriptor = self.within(constants, |this| {
            this.align(Descriptor::SIZE as u64, Descriptor::SIZE as u64, Pattern::ZERO)?;
            this.place_descriptor(&block.kernel, &[0; Descriptor::SIZE])
        })?;
        // The metadata goes there once the code has its final bytes.
        self.note_section(true);
        let end = self.position();
        self.blocks.closed.extend(descriptor.map(|descriptor| (block, end, descriptor)));
        Ok(())
    }
}

impl Block {
    fn states(&self, directive: Directive) -> bool {
        self.kernel.given.iter().any(|given| given.0 == directive)
    }
}
