//! The registers that each function's code uses, alone and with the functions that it calls.

use gfxasm_isa::{Control, Operation, RegisterFile, Role, Space, Unit};

use crate::flow::{Destination, Flow, HighBits, control_of};
use crate::{Place, Program};

/// The highest register of a file that some code uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Highest {
    /// One past its number. Zero if the code uses none.
    pub count: u32,
    /// An instruction that uses it.
    pub place: Place,
}

/// The registers that a function uses.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The highest SGPR.
    pub sgprs: Highest,
    /// The highest VGPR.
    pub vgprs: Highest,
    /// The highest AGPR.
    pub agprs: Highest,
    /// Whether it uses `vcc`.
    pub vcc: bool,
    /// Whether an operand names it. Flat instructions read it only for a private address.
    pub flat_scratch: bool,
    /// Whether it asks for its VGPRs at run time.
    pub allocates: bool,
    /// An access to scratch with a scalar address, in a function that is no kernel.
    pub stack: Option<Place>,
    /// Indices of regions.
    callees: Vec<usize>,
}

impl Usage {
    /// Code that no known path reaches counts only where a jump may lead to it.
    pub fn of(flow: &Flow, program: &Program) -> Usage {
        // For each file, how far the accesses reach that can add nothing more.
        let (mut usage, mut counted) = (Usage::default(), [None; 16]);
        let is_open = flow.transfers.iter().any(|transfer| transfer.1 == Destination::Unknown);
        for index in
            flow.blocks.iter().filter(|block| block.is_reachable || is_open).flat_map(|block| block.steps.clone())
        {
            let step = &flow.steps[index];
            for access in flow.accesses(index) {
                let (counted, end) = (&mut counted[access.registers.file as usize], Some(access.registers.end()));
                if end <= *counted {
                    continue;
                }
                if access.registers.file != RegisterFile::FlatScratch && flow.high_bits(index) != HighBits::Mixed {
                    *counted = end;
                }
                let highest = match access.registers.file {
                    RegisterFile::Scalar => &mut usage.sgprs,
                    RegisterFile::Vector if flow.high_bits(index) != HighBits::Mixed => &mut usage.vgprs,
                    RegisterFile::Accumulator => &mut usage.agprs,
                    other => {
                        usage.vcc |= other == RegisterFile::Vcc;
                        usage.flat_scratch |= other == RegisterFile::FlatScratch && access.operand.is_some();
                        continue;
                    }
                };
                highest
                    .raise(Highest { count: access.registers.end().into(), place: (flow.region.section, step.offset) });
            }
            usage.allocates |=
                step.decoded.is_ok_and(|instruction| matches!(instruction.operation(), Operation::AllocateRegisters));
            if !flow.region.is_kernel && usage.stack.is_none() && uses_stack(flow, index) {
                usage.stack = flow.place(index);
            }
        }
        for &(step, destination) in &flow.transfers {
            let leaves = control_of(&flow.steps[step]) == Control::Call || !flow.is_short_branch(step);
            let place = flow.place_of(destination).filter(|_| leaves);
            usage.callees.extend(place.and_then(|place| program.function_at(place)));
        }
        usage.callees.sort_unstable();
        usage.callees.dedup();
        usage
    }

    /// Returns whether anything grew.
    fn include(&mut self, callee: &Usage) -> bool {
        let flags = |usage: &Usage| [usage.vcc, usage.flat_scratch, usage.allocates, usage.stack.is_some()];
        let before = flags(self);
        self.vcc |= callee.vcc;
        self.flat_scratch |= callee.flat_scratch;
        self.allocates |= callee.allocates;
        self.stack = self.stack.or(callee.stack);
        self.sgprs.raise(callee.sgprs)
            | self.vgprs.raise(callee.vgprs)
            | self.agprs.raise(callee.agprs)
            | (before != flags(self))
    }

    /// Adds to each region's usage that of everything that it calls.
    pub fn spread_to_callers(usages: &mut [Usage]) {
        let mut callers = vec![Vec::new(); usages.len()];
        for (caller, usage) in usages.iter_mut().enumerate() {
            std::mem::take(&mut usage.callees).into_iter().for_each(|callee| callers[callee].push(caller));
        }
        let mut pending: Vec<_> = (0..usages.len()).collect();
        while let Some(index) = pending.pop() {
            let callee = usages[index].clone();
            pending.extend(callers[index].iter().filter(|&&caller| usages[caller].include(&callee)));
        }
    }
}

/// An address in a VGPR may come from a flat pointer, on a path that is taken only if that points into scratch.
fn uses_stack(flow: &Flow, step: usize) -> bool {
    flow.steps[step].decoded.as_ref().is_ok_and(|instruction| {
        let view = || flow.region.codec.view(instruction);
        Unit::of(instruction) == Unit::VectorMemory
            && view().space() == Some(Space::Scratch)
            && view().operand(Role::Address).is_none_or(|address| address.place.registers().is_none())
    })
}

impl Highest {
    fn raise(&mut self, other: Highest) -> bool {
        let is_higher = other.count > self.count;
        *self = if is_higher { other } else { *self };
        is_higher
    }
}
