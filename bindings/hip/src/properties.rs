//! What the device says of itself: one table for both layouts of `hipDeviceProp_t`, and for the attributes.

use gfxasm_code::hardware::Hardware;
use gfxasm_isa::{Feature, Target};

use crate::heap::CAPACITY;

/// Libraries size their grids by it, so a small number keeps their launches short.
pub const MULTIPROCESSORS: u32 = 8;
pub const UUID: [u8; 16] = *b"gfxasm-model-000";
pub const PCI_BUS_ID: &str = "0000:01:00.0";
/// Of a row of pitched memory, and of a texture.
pub const ALIGNMENT: u64 = 256;
/// In kHz. The model keeps no time, but programs divide by these.
const CLOCK: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub enum Layout {
    /// `hipDeviceProp_tR0600`.
    Current,
    /// `hipDeviceProp_tR0000`, from before ROCm 6.
    Old,
}

/// For a property that is no attribute, or is not in a layout.
const NONE: usize = usize::MAX;

/// The number of its attribute, its offset in each layout, its bytes, and its value. Whatever is not listed is 0.
type Row = (usize, [usize; 2], usize, u64);

pub fn name(target: Target) -> String {
    format!("gfxasm model of {}", target.processor())
}

#[rustfmt::skip]
fn rows(target: Target) -> Vec<Row> {
    let (processor, lanes) = (target.processor(), u64::from(target.wave().lanes()));
    let unit = Hardware::new(processor, target.wave(), processor.has(Feature::Gfx10) && !processor.has(Feature::Gfx1250));
    let (major, minor, _) = processor.version();
    let (lds, most) = (u64::from(unit.lds_of_group), i32::MAX as u64);
    let registers = u64::from(unit.simds * unit.vgprs) * lanes;
    vec![
        (2,     [600, NONE],  4, 1),                           // asyncEngineCount
        (3,     [400, 388],   4, 1),                           // canMapHostMemory
        (4,     [684, NONE],  4, 1),                           // canUseHostPointerForRegisteredMem
        (5,     [348, 308],   4, CLOCK),                       // clockRate
        (8,     [576, 360],   4, 1),                           // concurrentKernels
        (9,     [676, 780],   4, 1),                           // concurrentManagedAccess
        (12,    [384, NONE],  4, 1),                           // deviceOverlap
        (13,    [708, 776],   4, 1),                           // directManagedMemAccessFromHost
        (14,    [632, NONE],  4, 1),                           // globalL1CacheSupported
        (15,    [664, NONE],  4, 1),                           // hostNativeAtomicSupported
        (19,    [616, 340],   4, 4 << 20),                     // l2CacheSize
        (20,    [636, NONE],  4, 1),                           // localL1CacheSupported
        (23,    [360, 328],   4, major.into()),
        (24,    [652, 772],   4, 1),                           // managedMemory
        (25,    [712, NONE],  4, unit.groups(1, 0).into()),    // maxBlocksPerMultiProcessor
        (26,    [324, 284],   4, 1024),                        // maxThreadsDim
        (27,    [328, 288],   4, 1024),
        (28,    [332, 292],   4, 1024),
        (29,    [336, 296],   4, most),                        // maxGridSize
        (30,    [340, 300],   4, 1 << 16),
        (31,    [344, 304],   4, 1 << 16),
        (41,    [416, 664],   4, most),                        // maxTexture1DLinear
        (55,    [NONE, NONE], 4, 1024),                        // MaxThreadsDim
        (56,    [320, 280],   4, 1024),                        // maxThreadsPerBlock
        (57,    [624, 344],   4, u64::from(unit.simds * unit.wave_slots) * lanes), // maxThreadsPerMultiProcessor
        (58,    [312, 712],   8, most),                        // memPitch
        (59,    [612, 316],   4, 256),                         // memoryBusWidth
        (60,    [608, 312],   4, CLOCK),                       // memoryClockRate
        (61,    [364, 332],   4, minor.into()),
        (63,    [388, 336],   4, MULTIPROCESSORS.into()),
        (67,    [584, 368],   4, 1),                           // pciBusID
        (71,    [304, 272],   4, registers),                   // regsPerBlock
        (72,    [648, NONE],  4, registers),                   // regsPerMultiprocessor
        (74,    [296, 264],   8, lds),                         // sharedMemPerBlock
        (75,    [696, NONE],  8, lds),                         // sharedMemPerBlockOptin
        (76,    [640, NONE],  8, unit.lds.into()),             // sharedMemPerMultiprocessor
        (78,    [628, NONE],  4, 1),                           // streamPrioritiesSupported
        (81,    [368, 720],   8, ALIGNMENT),                   // textureAlignment
        (82,    [376, 728],   8, ALIGNMENT),                   // texturePitchAlignment
        (83,    [352, 320],   8, most),                        // totalConstMem
        (84,    [288, 256],   8, CAPACITY),                    // totalGlobalMem
        (85,    [604, NONE],  4, 1),                           // unifiedAddressing
        (87,    [308, 276],   4, lanes),                       // warpSize
        (88,    [744, NONE],  4, 1),                           // memoryPoolsSupported
        (90,    [728, NONE],  4, 1),                           // hostRegisterSupported
        (10000, [1424, 352],  4, CLOCK),                       // clockInstructionRate
        (10002, [1416, 376],  8, unit.lds.into()),             // maxSharedMemoryPerMultiProcessor
        (10013, [NONE, NONE], 4, 1),                           // CanUseStreamWaitValue
        (10015, [NONE, NONE], 4, MULTIPROCESSORS.into()),      // PhysicalMultiProcessorCount
        (10016, [NONE, NONE], 4, 1),                           // FineGrainSupport
        (10017, [NONE, NONE], 4, CLOCK),                       // WallClockRate
        (NONE,  [1428, 356],  4, 0b1011_0111_1111_1111),       // arch: no funnel shifts, surfaces or nested launches
        (NONE,  [NONE, 392],  4, number(target)),              // gcnArch
    ]
}

/// 1030 for gfx1030, and 910 for gfx90a.
fn number(target: Target) -> u64 {
    let (major, minor, stepping) = target.processor().version();
    100 * u64::from(major) + 10 * u64::from(minor) + u64::from(stepping)
}

pub fn attribute(target: Target, number: usize) -> Option<i32> {
    let value = rows(target).into_iter().find(|row| row.0 == number).map(|row| row.3.try_into().unwrap_or(i32::MAX));
    matches!(number, 0..=91 | 10000..=10017).then(|| value.unwrap_or(0))
}

pub fn bytes(target: Target, layout: Layout) -> Vec<u8> {
    let mut bytes = vec![0; [1472, 792][layout as usize]];
    let mut put = |offsets: [usize; 2], value: &[u8]| {
        if let Some(field) = bytes.get_mut(offsets[layout as usize]..) {
            field[..value.len()].copy_from_slice(value);
        }
    };
    rows(target).into_iter().for_each(|(_, offsets, size, value)| put(offsets, &value.to_le_bytes()[..size]));
    put([0, 0], name(target).as_bytes());
    put([256, NONE], &UUID);
    put([1160, 396], target.to_string().as_bytes());
    bytes
}
