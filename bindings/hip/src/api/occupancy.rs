//! How many groups a multiprocessor would hold.

use super::modules::function;
use crate::error::require;
use crate::foreign::{Out, Pointer};
use crate::properties::MULTIPROCESSORS;

exports!(
    #[also(
        "hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
        "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor",
        "hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"
    )]
    fn hipOccupancyMaxActiveBlocksPerMultiprocessor(groups: Out<u32>, kernel: Pointer, items: i32, lds: u64) {
        let function = function(kernel)?;
        require(items > 0).and_then(|()| groups.put(function.resident_groups(items as u32, lds)))
    }

    /// The largest size of group that fills the device best, and how many such groups fill it.
    #[also("hipModuleOccupancyMaxPotentialBlockSize", "hipModuleOccupancyMaxPotentialBlockSizeWithFlags")]
    fn hipOccupancyMaxPotentialBlockSize(groups: Out<u32>, items: Out<u32>, kernel: Pointer, lds: u64, limit: i32) {
        let function = function(kernel)?;
        let most = function.kernel.most_items.min(if limit > 0 { limit as u32 } else { u32::MAX });
        let sizes = (0..most).step_by(function.kernel.target().wave().lanes() as usize).skip(1).chain([most]);
        let best = sizes.max_by_key(|&size| size * function.resident_groups(size, lds)).unwrap_or(most);
        groups.put(MULTIPROCESSORS * function.resident_groups(best, lds)).and(items.put(best))
    }
);
