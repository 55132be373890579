//! The registers that each step reads and writes, found when they are first asked for.

use std::hint::select_unpredictable;

use gfxasm_isa::{Access, Action, Control, Instruction};

use super::{Flow, HighBits};
use crate::outline::Outline;

/// The accesses of so many steps are found together. Some analyses look only at the start of a function.
pub(super) const PAGE: usize = 128;

/// What one step reads and writes, roughly.
#[derive(Clone, Copy, Debug, Default)]
pub struct Touched {
    /// The registers that it reads.
    pub read: Outline,
    /// Those that it writes, whole or in part.
    pub written: Outline,
}

impl Touched {
    #[inline(always)]
    fn add(&mut self, access: &Access) {
        let (registers, is_read) = (Outline::of(access.registers), access.action == Action::Read);
        self.read |= select_unpredictable(is_read, registers, Outline::default());
        self.written |= select_unpredictable(is_read, Outline::default(), registers);
    }

    /// False only if the step has none of these registers.
    #[inline]
    pub fn may_meet(self, registers: Outline) -> bool {
        (self.read | self.written).may_meet(registers)
    }
}

pub(super) struct Page {
    accesses: Vec<Access>,
    /// Where each step's accesses start, and where the last end.
    starts: [u32; PAGE + 1],
    touched: [Touched; PAGE],
    /// [`Instruction::only_computes`], so that a walk can pass such a step without a look at it.
    only_computes: [bool; PAGE],
}

impl Page {
    #[inline(never)]
    fn new(flow: &Flow, first: usize) -> Box<Page> {
        let mut accesses = Vec::with_capacity(6 * PAGE.min(flow.steps.len() - first));
        let mut page = Box::new(Page {
            accesses: Vec::new(),
            starts: [0; _],
            touched: [Touched::default(); _],
            only_computes: [false; _],
        });
        for (index, step) in flow.steps[first..].iter().take(PAGE).enumerate() {
            let touched = &mut page.touched[index];
            if let Ok(instruction) = &step.decoded {
                page.only_computes[index] = instruction.only_computes();
                flow.codec(first + index).each_access(
                    instruction,
                    #[inline(always)]
                    |access| {
                        touched.add(&access);
                        accesses.push(access);
                    },
                );
            }
            page.starts[index + 1] = accesses.len() as u32;
        }
        page.accesses = accesses;
        page
    }
}

#[inline]
pub(super) fn hides_registers(instruction: &Instruction) -> bool {
    (Control::of(instruction) == Control::Call) | instruction.indexes_registers()
}

impl Flow<'_> {
    #[inline]
    fn page(&self, step: usize) -> &Page {
        self.pages[step / PAGE].get_or_init(|| Page::new(self, step - step % PAGE))
    }

    /// What a step reads and writes.
    #[inline]
    pub fn accesses(&self, step: usize) -> &[Access] {
        let (page, index) = (self.page(step), step % PAGE);
        &page.accesses[page.starts[index] as usize..page.starts[index + 1] as usize]
    }

    /// The outlines of its [accesses](Flow::accesses).
    #[inline]
    pub fn touched(&self, step: usize) -> Touched {
        self.page(step).touched[step % PAGE]
    }

    /// Whether a step is arithmetic and no more, and has none of these registers.
    #[inline]
    pub fn computes_without(&self, step: usize, registers: Outline) -> bool {
        let (page, index) = (self.page(step), step % PAGE);
        page.only_computes[index] & !page.touched[index].may_meet(registers)
    }

    /// A step's instruction, unless the step may read and write any register.
    #[inline]
    pub fn plain(&self, step: usize) -> Option<&Instruction> {
        let instruction = self.steps[step].decoded.as_ref().ok()?;
        let is_opaque =
            self.may_hide_registers && hides_registers(instruction) || self.high_bits(step) == HighBits::Mixed;
        (!is_opaque).then_some(instruction)
    }
}
