//! The registers that a kernel's code really names, against those that its descriptor gives it.

use std::collections::HashSet;
use std::sync::OnceLock;

use gfxasm_code::flow::{Destination, Flow, HighBits, control_of};
use gfxasm_code::launch::Launch;
use gfxasm_code::{Program, Region};
use gfxasm_isa::{Control, Family, Feature, Instruction, Operation, RegisterFile};
use gfxasm_object::descriptor::extra_sgprs;
use serde::Serialize;

const FILES: [RegisterFile; 3] = [RegisterFile::Vector, RegisterFile::Accumulator, RegisterFile::Scalar];
/// A range that starts at the last VGPR of gfx125x still fits.
const WORDS: usize = 1024 / 64 + 1;

/// The registers of a kernel and of all that it calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Used {
    /// Without the accumulation registers.
    pub vgprs: Registers,
    /// Accumulation registers.
    pub agprs: Registers,
    /// Without `vcc` and its kin.
    pub sgprs: Registers,
    /// Why the code may use more than it names. Then no register is called free.
    pub doubt: Option<&'static str>,
}

/// One kind of register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Registers {
    /// The highest number that an instruction names.
    pub highest: Option<u32>,
    /// How many are named.
    pub count: u32,
    /// The first and the last of each run that the descriptor gives and no instruction names.
    pub free: Vec<[u32; 2]>,
}

/// What one function names.
#[derive(Clone, Default)]
struct Named {
    bits: [[u64; WORDS]; 3],
    doubt: Option<&'static str>,
    /// Indices of regions.
    callees: Vec<usize>,
}

/// Reads each function of a program once, however many kernels call it.
pub(super) struct Reader<'p> {
    program: &'p Program<'p>,
    by_region: Vec<OnceLock<Box<Named>>>,
}

impl<'p> Reader<'p> {
    pub fn new(program: &'p Program<'p>) -> Reader<'p> {
        Reader { program, by_region: vec![OnceLock::new(); program.regions().len()] }
    }

    /// `None` if the kernel has no code.
    pub fn used(&self, launch: &Launch) -> Option<Used> {
        let (mut all, mut pending, mut seen) = (Named::default(), vec![launch.region?], HashSet::new());
        while let Some(index) = pending.pop() {
            if seen.insert(index) {
                let region = &self.program.regions()[index];
                let named = self.by_region[index].get_or_init(|| Box::new(Named::by(region, self.program)));
                let words = all.bits.as_flattened_mut().iter_mut().zip(named.bits.as_flattened());
                words.for_each(|(word, more)| *word |= more);
                all.doubt = all.doubt.or(named.doubt);
                pending.extend(&named.callees);
            }
        }
        let given = if all.doubt.is_some() { [0; 3] } else { given(launch) };
        let [vgprs, agprs, sgprs] = std::array::from_fn(|file| Registers::of(&all.bits[file], given[file]));
        Some(Used { vgprs, agprs, sgprs, doubt: all.doubt })
    }
}

/// How many registers of each of [`FILES`] the code may name.
fn given(launch: &Launch) -> [u32; 3] {
    let (descriptor, processor) = (&launch.descriptor, launch.processor);
    let all = descriptor.vgprs(processor, launch.wave);
    let (vgprs, agprs) = match descriptor.accum_offset(processor) {
        Some(offset) => (offset.min(all), all.saturating_sub(offset)),
        None => (all, if processor.has(Feature::Mai) { all } else { 0 }),
    };
    // Before gfx10, `vcc` and its kin are the last of the allocation.
    let below_extras = |all: u32| all.saturating_sub(extra_sgprs(processor, true, true, true)).min(102);
    let most_vgprs = if processor.has(Feature::Gfx1250) { 1024 } else { 256 };
    [vgprs.min(most_vgprs), agprs.min(256), descriptor.sgprs(processor).map_or(106, below_extras)]
}

impl Registers {
    fn of(bits: &[u64; WORDS], given: u32) -> Registers {
        let last = bits.iter().rposition(|&word| word != 0);
        let mut free: Vec<[u32; 2]> = Vec::new();
        for number in (0..given).filter(|&number| bits[number as usize / 64] >> (number % 64) & 1 == 0) {
            match free.last_mut().filter(|run| run[1] + 1 == number) {
                Some(run) => run[1] = number,
                None => free.push([number; 2]),
            }
        }
        Registers {
            highest: last.map(|index| 64 * index as u32 + bits[index].ilog2()),
            count: bits.iter().map(|word| word.count_ones()).sum(),
            free,
        }
    }
}

impl Named {
    /// Code that no known path reaches counts too, since a register that is wrongly called free does harm.
    fn by(region: &Region, program: &Program) -> Named {
        let (mut named, mut may_leave, high_bits) = (Named::default(), false, HighBits::of_steps(region));
        for (index, step) in region.steps().enumerate() {
            let Ok(instruction) = &step.decoded else {
                named.doubt = Some("it has words that are no instructions");
                continue;
            };
            let bits = high_bits.get(index).copied().unwrap_or(HighBits::Known(0));
            let codec = if bits == HighBits::Known(0) { &region.codec } else { &bits.apply(region.codec) };
            codec.accesses(instruction, &mut |access| {
                if let Some(file) = FILES.iter().position(|&file| file == access.registers.file) {
                    let numbers = usize::from(access.registers.first)..usize::from(access.registers.end());
                    numbers.for_each(|number| named.bits[file][number / 64] |= 1 << (number % 64));
                }
            });
            named.doubt = named.doubt.or_else(|| doubt(instruction, region, bits));
            may_leave |= match step.branch().filter(|branch| program.is_settled(region, branch)) {
                Some(branch) => branch.target.wrapping_sub(region.address) >= region.bytes.len() as u64,
                None => !matches!(Control::of(instruction), Control::Next | Control::Stop),
            };
        }
        if may_leave {
            named.find_callees(&Flow::new(region, Some(program)), program);
        }
        named
    }

    fn find_callees(&mut self, flow: &Flow, program: &Program) {
        for &(step, destination) in &flow.transfers {
            match flow.place_of(destination).and_then(|place| program.region_index(place)) {
                // Compilers let a branch that is never taken go just past the end.
                _ if destination == Destination::End && control_of(&flow.steps[step]) != Control::Call => {}
                Some(callee) => self.callees.push(callee),
                None if matches!(destination, Destination::Step(_) | Destination::Return) => {}
                None => self.doubt = Some("it calls or jumps to code that is not known"),
            }
        }
        self.callees.sort_unstable();
        self.callees.dedup();
    }
}

fn doubt(instruction: &Instruction, region: &Region, bits: HighBits) -> Option<&'static str> {
    let is_old_image = instruction.family() == Family::Image && !region.codec.target().processor().has(Feature::Gfx10);
    match instruction.operation() {
        Operation::AllocateRegisters => Some("it asks for its VGPRs at run time"),
        _ if instruction.indexes_registers() => Some("it picks registers by an index"),
        _ if bits == HighBits::Mixed && !instruction.is_scalar() => Some("its high VGPR bits differ by path"),
        _ => is_old_image.then_some("its image instructions do not say how long their addresses are"),
    }
}
