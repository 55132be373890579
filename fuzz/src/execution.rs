//! Machine code that is run as a kernel. It ends within its steps, and gives the same result with the observers on.

use std::path::Path;
use std::sync::OnceLock;

use gfxasm_asm::{Linker, Options, Source};
use gfxasm_exec::{Launch, Report, Rule, Settings};
use gfxasm_isa::{Codec, Feature, Target};

const STEPS: u64 = 400;
const CODE_SIZE: usize = 512;
const LAUNCH: &str =
    "groups = [2]\ngroup_size = [70]\nlds = 1024\n[[argument]]\ntype = 'u32'\ncount = 1024\nfill = 'iota'";

/// A byte for the target, and then a few instructions. Together they have each instruction of five processors.
pub fn seeds() -> Vec<Vec<u8>> {
    let of = |name| {
        let samples = Codec::strict(crate::target(crate::byte_for(name))).samples();
        let bytes = |sample: &gfxasm_isa::Instruction| {
            Vec::from_iter(sample.words().iter().flat_map(|word| word.to_le_bytes()))
        };
        let seed = |some: &[_]| [vec![crate::byte_for(name)], some.iter().flat_map(bytes).collect()].concat();
        samples.chunks(4).map(seed).collect::<Vec<_>>()
    };
    ["gfx600", "gfx803", "gfx950", "gfx1100", "gfx1250"].into_iter().flat_map(of).collect()
}

/// Gives whether the code got past its first instruction.
pub fn check(input: &[u8]) -> bool {
    static KERNELS: [OnceLock<Option<Kernel>>; 256] = [const { OnceLock::new() }; 256];
    let Some((&byte, code)) = input.split_first() else { return false };
    let Some((object, at)) = KERNELS[usize::from(byte)].get_or_init(|| kernel(crate::target(byte))) else {
        return false;
    };
    let (mut object, code) = (object.clone(), &code[..code.len().min(CODE_SIZE)]);
    object[*at..][..code.len()].copy_from_slice(code);
    let mut settings = Settings::default();
    (settings.max_steps, settings.seed) = (STEPS, code.len() as u64 % 2);
    let run = |settings: &Settings| Launch::parse(LAUNCH, Path::new("")).unwrap().run(&object, None, settings).unwrap();
    let first = run(&settings);
    assert!(first.instructions <= STEPS);
    (settings.sanitizes, settings.profiles) = (true, code.len() % 8 < 4);
    let mut second = run(&settings);
    second.findings.retain(|finding| !Rule::SANITIZERS.contains(&finding.rule));
    if second.findings.iter().all(|finding| !finding.message.contains("sanitizers")) {
        assert_eq!((&first.findings, contents(&first)), (&second.findings, contents(&second)));
    }
    first.findings.iter().all(|finding| finding.rule != Rule::IllegalInstruction) || first.instructions > 5
}

fn contents(report: &Report) -> [u8; 4096] {
    let mut bytes = [0; 4096];
    report.arguments[0].buffer.as_ref().unwrap().read(0, &mut bytes);
    bytes
}

/// A code object, and the offset of its room for code.
type Kernel = (Vec<u8>, usize);

/// It starts with addresses in its first registers.
pub(crate) fn kernel(target: Target) -> Option<Kernel> {
    let accumulators = if target.processor().has(Feature::Gfx90a) { ".amdhsa_accum_offset 128" } else { "" };
    let source = format!(
        ".globl k\n.p2align 8\n.type k,@function\nk:\ns_load_dwordx2 s[0:1], s[0:1], 0\ns_mov_b32 s2, 4096\n\
         v_lshlrev_b32 v2, 2, v0\nv_or_b32 v0, s0, v2\nv_mov_b32 v1, s1\n.ascii \"room\"\n.rept {CODE_SIZE} / 4\ns_endpgm\n.endr\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_kernarg_size 64\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n\
         .amdhsa_private_segment_fixed_size 64\n.amdhsa_next_free_vgpr 256\n.amdhsa_next_free_sgpr 90\n{accumulators}\n\
         .end_amdhsa_kernel\n"
    );
    let mut options = Options::strict(Some(target));
    options.wave = Some(target.wave());
    let assembly = gfxasm_asm::assemble(&Source::new("k.s", source.into_bytes()), &options);
    let mut linker = Linker::default();
    (!assembly.failed()).then(|| linker.add_assembly("k.s", assembly))?;
    let object = linker.link(&options.link_options()).0?;
    let at = object.windows(4).position(|word| word == b"room")?;
    Some((object, at))
}
