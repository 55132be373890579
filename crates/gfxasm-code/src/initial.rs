//! The registers that the hardware fills in before a kernel's first instruction.

use std::fmt;

use gfxasm_isa::{Feature, RegisterFile, RegisterRange};
use gfxasm_object::descriptor::{Descriptor, Directive, user_sgpr_limit};

use crate::launch::Launch;

/// The names of the three axes.
pub const AXES: [char; 3] = ['x', 'y', 'z'];

/// What a launch puts into some registers. `Display` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Given {
    /// The descriptor of the buffer that holds scratch.
    ScratchBuffer,
    /// The address of the dispatch packet.
    DispatchPointer,
    /// The address of the queue.
    QueuePointer,
    /// The address of the arguments.
    ArgumentPointer,
    /// The number of the dispatch.
    DispatchId,
    /// What `flat_scratch` is made from.
    FlatScratchInit,
    /// The bytes of scratch of one work-item.
    ScratchSize,
    /// Words of the arguments.
    Preloaded,
    /// The group's number on one axis.
    GroupId(u8),
    /// The group's y in the low half, and its z in the high one.
    GroupIdsYZ,
    /// The count of the group's waves, and more.
    GroupInfo,
    /// Where the wave's scratch starts.
    ScratchOffset,
    /// The work-item's number on one axis.
    ItemId(u8),
    /// The work-item's x, y and z, in ten bits each.
    ItemIds,
    /// Anything else.
    Other,
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Given::ScratchBuffer => "the descriptor of scratch",
            Given::DispatchPointer => "the dispatch packet's pointer",
            Given::QueuePointer => "the queue's pointer",
            Given::ArgumentPointer => "the arguments' pointer",
            Given::DispatchId => "the dispatch's number",
            Given::FlatScratchInit => "the first value of flat_scratch",
            Given::ScratchSize => "the size of scratch",
            Given::Preloaded => "the preloaded arguments",
            Given::GroupId(axis) => return write!(f, "the group's {}", AXES[usize::from(axis)]),
            Given::GroupIdsYZ => "the group's y and z",
            Given::GroupInfo => "the group's count of waves",
            Given::ScratchOffset => "the wave's offset in scratch",
            Given::ItemId(axis) => return write!(f, "the work-item's {}", AXES[usize::from(axis)]),
            Given::ItemIds => "the work-item's IDs",
            Given::Other => "facts of the launch",
        })
    }
}

impl Launch<'_> {
    /// Whether v0 holds the work-item's y and z as well.
    pub fn packs_item_ids(&self) -> bool {
        self.processor.has(Feature::Gfx90a) || self.processor.has(Feature::Gfx11)
    }

    /// The SGPRs in order, then the trap registers and the VGPRs. User SGPRs that only pad the count hold nothing.
    pub fn initial_registers(&self) -> Vec<(RegisterRange, Given)> {
        use Directive::*;
        use RegisterFile::{Scalar, Trap, Vector};
        let (has, mut all) = (|feature| self.processor.has(feature), Vec::new());
        let mut lay_out = |mut next: u32, end: u32, parts: &[(u32, Given)]| {
            for &(count, given) in parts {
                let count = count.min(end - next);
                all.extend((count > 0).then(|| (RegisterRange::new(Scalar, next as u16, count as u16), given)));
                next += count;
            }
        };
        let user_count = self.value(UserSgprCount);
        // Version 2 can ask for more than a descriptor can.
        let unnamed = if Descriptor::of(&self.kernel).is_none() { user_count } else { 0 };
        let user = [
            (4 * self.value(SgprPrivateSegmentBuffer), Given::ScratchBuffer),
            (2 * self.value(SgprDispatchPointer), Given::DispatchPointer),
            (2 * self.value(SgprQueuePointer), Given::QueuePointer),
            (2 * self.value(SgprKernargPointer), Given::ArgumentPointer),
            (2 * self.value(SgprDispatchId), Given::DispatchId),
            (2 * self.value(SgprFlatScratchInit), Given::FlatScratchInit),
            (self.value(SgprPrivateSegmentSize), Given::ScratchSize),
            (self.value(PreloadLength), Given::Preloaded),
            (unnamed, Given::Other),
        ];
        lay_out(0, user_count.min(user_sgpr_limit(self.processor)), &user);
        let in_sgpr = |directive| if has(Feature::Gfx12) { 0 } else { self.value(directive) };
        let system = [
            (in_sgpr(WorkgroupIdX), Given::GroupId(0)),
            (in_sgpr(WorkgroupIdY), Given::GroupId(1)),
            (in_sgpr(WorkgroupIdZ), Given::GroupId(2)),
            (self.value(WorkgroupInfo), Given::GroupInfo),
            (self.value(PrivateSegmentOffset), Given::ScratchOffset),
        ];
        lay_out(user_count, u32::MAX, &system);
        let axes = if self.packs_item_ids() { 0 } else { 1 + self.value(WorkitemId).min(2) };
        let has_y_or_z = self.value(WorkgroupIdY) | self.value(WorkgroupIdZ) != 0;
        let others = [
            (has(Feature::Gfx940), Trap, 4, 8, Given::Other),
            (has(Feature::Gfx1250), Trap, 6, 1, Given::Other),
            (has(Feature::Gfx12) && has_y_or_z, Trap, 7, 1, Given::GroupIdsYZ),
            (has(Feature::Gfx12), Trap, 8, 1, Given::Other),
            (has(Feature::Gfx12), Trap, 9, 1, Given::GroupId(0)),
            (axes == 0, Vector, 0, 1, Given::ItemIds),
            (axes > 0, Vector, 0, 1, Given::ItemId(0)),
            (axes > 1, Vector, 1, 1, Given::ItemId(1)),
            (axes > 2, Vector, 2, 1, Given::ItemId(2)),
        ];
        let others = others.into_iter().filter(|row| row.0);
        all.extend(others.map(|(_, file, first, count, given)| (RegisterRange::new(file, first, count), given)));
        all
    }
}
