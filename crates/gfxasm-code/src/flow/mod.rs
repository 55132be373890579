//! One function's control flow: its instructions in basic blocks, and the registers that each reads and writes.

mod accesses;
mod destinations;
mod forward;
mod high_registers;
mod loops;

use std::cell::OnceCell;
use std::ops::Range;

use gfxasm_isa::{Codec, Control};

use crate::{Place, Program, Region, Step};
pub use accesses::Touched;
use accesses::{PAGE, Page, hides_registers};
pub use high_registers::HighBits;
pub use high_registers::vgpr_msb_set_by;
pub use loops::Loops;

/// Where a branch, a jump or a call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination<'a> {
    /// To this step of the same function.
    Step(usize),
    /// Into the middle of this step.
    Within(usize),
    /// To the address just after the function.
    End,
    /// To another part of the file, or with no place to nowhere in it.
    Elsewhere {
        /// The address that it goes to.
        address: u64,
        /// Where that is, if it is in a section of this file.
        place: Option<Place>,
    },
    /// To a symbol that another file defines.
    External(&'a [u8]),
    /// Back to the caller.
    Return,
    /// To an address that is computed at run time.
    Unknown,
}

/// Instructions that run one after another. A call does not end a block.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Indices in [`Flow::steps`]. Never empty.
    pub steps: Range<usize>,
    /// The block that execution falls into.
    pub next: Option<usize>,
    /// The block that the last instruction branches or jumps to.
    pub taken: Option<usize>,
    /// Whether a known path leads here from one of [`Flow::entries`].
    pub is_reachable: bool,
    predecessors: Range<usize>,
}

impl Block {
    /// The blocks that can run next, each once.
    #[inline]
    pub fn successors(&self) -> impl Iterator<Item = usize> + use<> {
        self.next.into_iter().chain(self.taken.filter(|_| self.taken != self.next))
    }
}

/// One function's instructions, cut into blocks.
pub struct Flow<'a> {
    /// Its code.
    pub region: Region<'a>,
    /// Its instructions, in address order.
    pub steps: Vec<Step<'a>>,
    /// In the order of their addresses.
    pub blocks: Vec<Block>,
    /// The first block, that of the [second entry](Flow::second_entry), and those that the function calls as subroutines of its own.
    pub entries: Vec<usize>,
    /// Every block, each before its successors except along a loop's back edge. The reachable ones come first.
    pub order: Vec<usize>,
    /// The step and the destination of each branch, jump and call, in order.
    pub transfers: Vec<(usize, Destination<'a>)>,
    /// The steps that transfer control or stop.
    turns: Vec<usize>,
    /// Whether any step calls or indexes registers.
    may_hide_registers: bool,
    predecessors: Vec<usize>,
    /// For each step. Empty where there are none.
    high_bits: Vec<HighBits>,
    pages: Vec<OnceCell<Box<Page>>>,
}

/// What a step does to control flow. Bytes that are no instruction go on to the next.
#[inline]
pub fn control_of(step: &Step) -> Control {
    step.decoded.as_ref().map_or(Control::Next, Control::of)
}

impl<'a> Flow<'a> {
    /// `program` is the one that holds the region, unless that is loose bytes.
    pub fn new(region: &Region<'a>, program: Option<&Program<'a>>) -> Flow<'a> {
        let mut flow = Flow::direct(region, program);
        let found = destinations::through_registers(&flow, program);
        found.iter().for_each(|&(at, destination)| flow.transfers[at].1 = destination);
        if found.iter().any(|transfer| matches!(transfer.1, Destination::Step(_))) {
            flow.connect();
        }
        flow
    }

    /// With only the branches that have a 16-bit offset. The known values, which give the others, start from this.
    pub(crate) fn direct(region: &Region<'a>, program: Option<&Program<'a>>) -> Flow<'a> {
        let mut steps = Vec::with_capacity(region.bytes.len() / 5);
        steps.extend(region.steps());
        let (mut turns, mut may_hide_registers) = (Vec::new(), false);
        for (index, step) in steps.iter().enumerate() {
            may_hide_registers |= step.decoded.as_ref().is_ok_and(hides_registers);
            if control_of(step) != Control::Next {
                turns.push(index);
            }
        }
        let transfers = destinations::direct(region, &steps, &turns, program);
        let mut flow = Flow {
            region: *region,
            steps,
            blocks: Vec::new(),
            entries: Vec::new(),
            order: Vec::new(),
            transfers,
            turns,
            may_hide_registers,
            predecessors: Vec::new(),
            high_bits: Vec::new(),
            pages: Vec::new(),
        };
        flow.connect();
        flow
    }

    /// Works out all that follows from the transfers.
    fn connect(&mut self) {
        [&mut self.entries, &mut self.order, &mut self.predecessors].into_iter().for_each(Vec::clear);
        self.cut_blocks();
        self.link_blocks();
        self.order_blocks();
        self.high_bits = high_registers::follow(self);
        if !self.high_bits.is_empty() {
            self.pages.clear();
        }
        self.pages.resize_with(self.steps.len().div_ceil(PAGE), OnceCell::new);
    }

    fn cut_blocks(&mut self) {
        let ends = self.turns.iter().filter(|&&step| control_of(&self.steps[step]) != Control::Call);
        let mut starts: Vec<usize> = ends.map(|step| step + 1).chain([0, self.steps.len()]).collect();
        starts.extend(self.local_transfers().map(|(_, to)| to).chain(self.second_entry()));
        starts.sort_unstable();
        starts.dedup();
        self.blocks = starts.windows(2).map(|pair| Block { steps: pair[0]..pair[1], ..Block::default() }).collect();
    }

    fn local_transfers(&self) -> impl Iterator<Item = (usize, usize)> {
        self.transfers
            .iter()
            .filter_map(|&(from, to)| if let Destination::Step(to) = to { Some((from, to)) } else { None })
    }

    fn link_blocks(&mut self) {
        let count = self.blocks.len();
        for (index, block) in self.blocks.iter_mut().enumerate() {
            let continues = control_of(&self.steps[block.steps.end - 1]).continues();
            block.next = (continues && index + 1 < count).then_some(index + 1);
        }
        self.entries.extend((count > 0).then_some(0));
        self.entries.extend(self.second_entry().map(|step| self.block_of(step)));
        for (from, to) in self.local_transfers().collect::<Vec<_>>() {
            let (source, target) = (self.block_of(from), self.block_of(to));
            match control_of(&self.steps[from]) {
                Control::Call => self.entries.push(target),
                _ => self.blocks[source].taken = Some(target),
            }
        }
        self.entries.sort_unstable();
        self.entries.dedup();
        self.find_predecessors();
    }

    fn find_predecessors(&mut self) {
        let mut counts = vec![0; self.blocks.len()];
        self.blocks.iter().flat_map(Block::successors).for_each(|to| counts[to] += 1);
        let mut start = 0;
        for (block, count) in self.blocks.iter_mut().zip(counts) {
            block.predecessors = start..start;
            start += count;
        }
        self.predecessors.resize(start, 0);
        for from in 0..self.blocks.len() {
            for to in self.blocks[from].successors() {
                self.predecessors[self.blocks[to].predecessors.end] = from;
                self.blocks[to].predecessors.end += 1;
            }
        }
    }

    fn order_blocks(&mut self) {
        let (mut seen, mut path) = (vec![false; self.blocks.len()], Vec::new());
        let entries = self.entries.iter().map(|&entry| (entry, true));
        for (root, is_reachable) in entries.chain((0..self.blocks.len()).map(|block| (block, false))) {
            let start = self.order.len();
            path.push((root, false));
            while let Some((block, is_finished)) = path.pop() {
                if is_finished {
                    self.order.push(block);
                } else if !std::mem::replace(&mut seen[block], true) {
                    self.blocks[block].is_reachable = is_reachable;
                    path.push((block, true));
                    path.extend(self.blocks[block].successors().map(|next| (next, false)));
                }
            }
            self.order[start..].reverse();
        }
    }

    /// Each block's place in [`Flow::order`].
    pub fn positions(&self) -> Vec<usize> {
        let mut positions = vec![0; self.blocks.len()];
        self.order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
        positions
    }

    /// The step at which a kernel starts if the firmware has preloaded its arguments, unless that is the first.
    pub fn second_entry(&self) -> Option<usize> {
        let offset = self.region.offset + self.region.prologue;
        self.steps.binary_search_by_key(&offset, |step| step.offset).ok().filter(|&step| step > 0)
    }

    /// The block that holds a step.
    pub fn block_of(&self, step: usize) -> usize {
        self.blocks.partition_point(|block| block.steps.end <= step)
    }

    /// The blocks that can run just before this one.
    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.predecessors[self.blocks[block].predecessors.clone()]
    }

    /// Where a step leads, if it is a branch, a jump or a call.
    pub fn destination(&self, step: usize) -> Option<Destination<'a>> {
        self.transfers.binary_search_by_key(&step, |transfer| transfer.0).ok().map(|index| self.transfers[index].1)
    }

    /// Whether a step has a 16-bit offset. Compilers leave a function only through registers.
    pub fn is_short_branch(&self, step: usize) -> bool {
        self.steps[step].decoded.is_ok_and(|instruction| instruction.branch_distance().is_some())
    }

    /// The place of a destination outside the function.
    pub fn place_of(&self, destination: Destination) -> Option<Place> {
        match destination {
            Destination::Elsewhere { place, .. } => place,
            Destination::End => Some((self.region.section, self.region.end())),
            _ => None,
        }
    }

    /// The high bits of VGPR numbers that hold at a step.
    #[inline]
    pub fn high_bits(&self, step: usize) -> HighBits {
        self.high_bits.get(step).copied().unwrap_or(HighBits::Known(0))
    }

    /// The codec that gives this step's registers their full numbers.
    #[inline]
    pub fn codec(&self, step: usize) -> Codec {
        self.high_bits(step).apply(self.region.codec)
    }

    /// A step as `disasm` prints it.
    pub fn text(&self, step: usize) -> String {
        crate::spelling::text_of(&self.steps[step], &self.codec(step))
    }

    /// Where a step is.
    pub fn place(&self, step: usize) -> Option<Place> {
        Some((self.region.section, self.steps[step].offset))
    }

    /// The steps that a known path reaches.
    pub fn reachable_steps(&self) -> impl Iterator<Item = usize> {
        self.blocks.iter().filter(|block| block.is_reachable).flat_map(|block| block.steps.clone())
    }
}
