//! The names of the rules.

use gfxasm_isa::hazards::Hazard;
use gfxasm_isa::{Processor, Setting, Target, Wave};

/// Each rule's name, and what it finds.
pub const RULES: &[(&str, &str)] = &[
    ("register-count", "The code uses a register that the descriptor does not give it"),
    ("branch-target", "A branch, jump or call lands where no instruction starts"),
    ("illegal-instruction", "A word is no instruction, or one that the processor forbids"),
    ("alignment", "Code or a descriptor is not aligned"),
    ("entry", "A kernel starts where there is no code for it"),
    ("user-sgprs", "The count of user SGPRs does not fit the kernel or the processor"),
    ("target", "The parts of a file name different targets"),
    ("metadata", "The metadata is missing, or breaks its schema"),
    ("metadata-symbol", "The metadata and the descriptors name different kernels"),
    ("wave-size", "The metadata and the descriptor differ on the wave size"),
    ("lds-size", "The size of LDS does not fit the kernel or the processor"),
    ("scratch-size", "The scratch memory that the kernel uses is not there"),
    ("kernarg-size", "The size of the arguments does not fit the kernel"),
    ("argument-layout", "Arguments overlap, or are misplaced"),
    ("descriptor", "A field of the descriptor has a value that the ABI does not allow"),
    ("group-size", "The size of a work-group or a cluster does not fit the kernel or the processor"),
    ("symbol", "The loader will not find a symbol"),
    ("unset-register", "The code reads a register that neither the launch nor the kernel has set"),
    ("unused-load", "Nothing reads the result of a load"),
    ("barrier", "A barrier cannot complete, or the launch does not provide it"),
    ("runs-off-end", "A path does not end"),
    ("missing-wait", "A result is used before the wait for it"),
    ("hazard", "Two instructions that the hardware does not interlock stand too close"),
];

/// All that `--allow` and `--deny` take: the rules, then the hazards of any processor.
pub fn names() -> Vec<&'static str> {
    let targets = Processor::all().map(|processor| Target::new(processor).with_xnack(Setting::On));
    let targets = targets.flat_map(|target| [Wave::W32, Wave::W64].map(|wave| target.with_wave(wave))).flatten();
    let mut hazards: Vec<_> = targets.flat_map(Hazard::on).map(|hazard| hazard.name).collect();
    hazards.sort_unstable();
    hazards.dedup();
    RULES.iter().map(|rule| rule.0).chain(hazards).collect()
}
