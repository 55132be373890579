//! Source to code, and a kernel around a few lines.

use std::path::Path;

use gfxasm_asm::{Linker, Options, Source};
use gfxasm_exec::{Finding, Launch, LaunchError, Report, Rule, Settings};
use gfxasm_isa::Target;

/// `gfx1100`, or `gfx1100/64` for waves of 64 lanes.
pub fn target(name: &str) -> Target {
    match name.strip_suffix("/64") {
        Some(name) => Target::parse(name).unwrap().with_wave(gfxasm_isa::Wave::W64).unwrap(),
        None => Target::parse(name).unwrap(),
    }
}

fn linker(source: &str, target: Target) -> (Linker, Options) {
    let mut options = Options::strict(Some(target));
    options.wave = Some(target.wave());
    let assembly = gfxasm_asm::assemble(&Source::new("test.s", source.as_bytes().to_vec()), &options);
    assert!(!assembly.failed(), "{target}: {source}\n{:?}", assembly.diagnostics);
    let mut linker = Linker::default();
    linker.add_assembly("test.s", assembly);
    (linker, options)
}

/// Loose machine code.
pub fn code(source: &str, target: Target) -> Vec<u8> {
    let (linker, options) = linker(source, target);
    linker.code(&options.link_options()).0.unwrap()
}

/// A code object with the kernel `k`, which has no metadata. `s[0:1]` point at 32 bytes of arguments, and `s2` is the
/// group's number before gfx12. `directives` are added to its descriptor.
pub fn kernel(processor: &str, body: &str, directives: &str) -> Vec<u8> {
    let accumulators = if matches!(processor, "gfx942" | "gfx950") { ".amdhsa_accum_offset 16" } else { "" };
    let source = format!(
        ".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{body}\n.rodata\n.p2align 6\n.amdhsa_kernel k\n\
         .amdhsa_kernarg_size 32\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_next_free_vgpr 16\n\
         .amdhsa_next_free_sgpr 16\n{accumulators}\n{directives}\n.end_amdhsa_kernel\n"
    );
    let (linker, options) = linker(&source, target(processor));
    linker.link(&options.link_options()).0.unwrap()
}

pub fn run(object: &[u8], launch: &str, settings: &Settings) -> Result<Report, LaunchError> {
    Launch::parse(launch, Path::new(""))?.run(object, None, settings)
}

/// The words of the buffer that is the first argument.
pub fn words(report: &Report) -> Vec<u32> {
    let buffer = report.arguments[0].buffer.as_ref().unwrap();
    let mut bytes = vec![0; buffer.size() as usize];
    buffer.read(0, &mut bytes);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Runs one group of `items` with the sanitizers on. The kernel has 1 KiB of LDS and 64 bytes of scratch. `s[4:5]` point
/// at a buffer of 1,024 words that count up, and `v1` is 4 times the work-item's number.
pub fn sanitized(processor: &str, items: u32, body: &str) -> Vec<Finding> {
    let mut settings = Settings::default();
    (settings.sanitizes, settings.max_steps) = (true, 1 << 20);
    observed(processor, items, body, &settings).unwrap().findings
}

pub fn observed(processor: &str, items: u32, body: &str, settings: &Settings) -> Result<Report, LaunchError> {
    let launch =
        format!("groups = [1]\ngroup_size = [{items}]\n[[argument]]\ntype = 'u32'\ncount = 1024\nfill = 'iota'");
    run(&wrapped(processor, body), &launch, settings)
}

pub fn wrapped(processor: &str, body: &str) -> Vec<u8> {
    let (load, wait) = match processor {
        "gfx1100" => ("s_load_b64", "s_waitcnt lgkmcnt(0)"),
        "gfx1200" | "gfx1250" => ("s_load_b64", "s_wait_kmcnt 0"),
        _ => ("s_load_dwordx2", "s_waitcnt lgkmcnt(0)"),
    };
    let scratch = match processor {
        "gfx942" | "gfx950" | "gfx1100" => ".amdhsa_private_segment_fixed_size 64\n.amdhsa_enable_private_segment 1",
        _ => "",
    };
    let body = format!("{load} s[4:5], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\n{wait}\n{body}\ns_endpgm");
    kernel(processor, &body, &format!(".amdhsa_group_segment_fixed_size 1024\n{scratch}"))
}

/// The one finding, which must be of this rule.
#[track_caller]
pub fn only(mut findings: Vec<Finding>, rule: Rule) -> Finding {
    assert_eq!(findings.iter().map(|finding| finding.rule).collect::<Vec<_>>(), [rule], "{findings:#?}");
    findings.remove(0)
}

/// The text of the instruction at fault, and of the other one.
pub fn instructions(finding: &Finding) -> [&str; 2] {
    [finding.places.first(), finding.other.as_ref()].map(|it| it.and_then(|it| it.instruction.as_deref()).unwrap_or(""))
}
