//! Pipes, passes and waits.

use crate::support::strict;
use gfxasm_isa::{Instruction, IntegersOnly, Pipe, Wait};

fn parsed(target: &str, text: &str) -> Instruction {
    strict(target).parse(text.as_bytes(), &mut IntegersOnly).unwrap().instruction
}

#[test]
fn pipes_and_passes_depend_on_the_processor_and_the_element_format() {
    for (target, text, pipe, passes) in [
        ("gfx942", "v_rcp_f32_e64 v0, v1", Pipe::Transcendental, 0),
        ("gfx90a", "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], 0", Pipe::Xdl, 16),
        ("gfx942", "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], 0", Pipe::Xdl, 8),
        ("gfx942", "v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, 0", Pipe::Sgemm, 8),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:11], 0 blgp:4", Pipe::Xdl, 8),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:5], v[8:11], 0 cbsz:2 blgp:4", Pipe::Xdl, 4),
        ("gfx1200", "image_sample v0, v1, s[0:7], s[8:11] dmask:1 dim:1D", Pipe::Sampler, 0),
    ] {
        let instruction = parsed(target, text);
        assert_eq!((Pipe::of(&instruction), strict(target).passes(&instruction)), (pipe, passes), "{target} {text}");
    }
}

#[test]
fn waits_name_their_counters() {
    for (target, text, expected) in [
        ("gfx900", "s_waitcnt vmcnt(33)", "vmcnt=33 expcnt=7 lgkmcnt=15"),
        ("gfx1100", "s_waitcnt lgkmcnt(2)", "vmcnt=63 expcnt=7 lgkmcnt=2"),
        ("gfx1030", "s_waitcnt_vscnt null, 3", "vscnt=3"),
        ("gfx1200", "s_wait_loadcnt_dscnt 0x201", "loadcnt=2 dscnt=1"),
        ("gfx1200", "s_wait_idle", "everything"),
        ("gfx1200", "s_waitcnt vmcnt(3)", "everything"),
        ("gfx1100", "v_interp_p10_f32 v0, v1, v2, v3 wait_exp:5", "expcnt=5"),
        ("gfx1200", "ds_direct_load v0 wait_va_vdst:3 wait_vm_vsrc:0", "depctr_va_vdst=3 depctr_vm_vsrc=0"),
        ("gfx1250", "s_cbranch_scc1 4", "xcnt=0"),
        ("gfx1200", "s_nop 1", ""),
    ] {
        let mut found = Vec::new();
        strict(target).waits(&parsed(target, text), &mut |wait| match wait {
            Wait::Until(counter, count) => found.push(format!("{counter}={count}")),
            Wait::Everything => found.push("everything".into()),
        });
        assert_eq!(found.join(" "), expected, "{text}");
    }
}

#[test]
fn memory_instructions_enter_their_queues() {
    for (target, text, expected) in [
        ("gfx600", "buffer_store_dword v1, off, s[0:3], 0", "vmcnt expcnt"),
        ("gfx900", "flat_load_dword v0, v[0:1]", "vmcnt lgkmcnt"),
        ("gfx950", "buffer_load_dword v0, s[8:11], 0 offen lds", "vmcnt, vmcnt writes"),
        ("gfx1030", "global_store_dword v0, v1, s[0:1]", "vscnt"),
        ("gfx1030", "global_atomic_add v0, v0, v1, s[0:1] glc", "vmcnt"),
        ("gfx1030", "buffer_gl0_inv", ""),
        ("gfx1100", "ds_add_u32 v0, v1", "lgkmcnt, lgkmcnt reads writes"),
        ("gfx1100", "ds_bpermute_b32 v0, v1, v2", "lgkmcnt"),
        ("gfx1201", "global_wb", "storecnt"),
        ("gfx1201", "s_barrier_signal_isfirst -1", "kmcnt"),
        ("gfx1250", "global_load_async_to_lds_b32 v1, v0, s[0:1]", "asynccnt, asynccnt writes"),
        ("gfx1250", "ds_load_b32 v1, v0", "dscnt, dscnt reads"),
    ] {
        let (codec, instruction) = (strict(target), parsed(target, text));
        let name = |queue: gfxasm_isa::Queue| queue.counter(codec.target().processor()).0.name();
        let mut found = codec.queues(&instruction).iter().map(name).collect::<Vec<_>>().join(" ");
        if let Some(access) = codec.lds_access(&instruction) {
            found += &format!(", {}", name(access.queue));
            found.extend(
                [(access.reads, " reads"), (access.writes, " writes")].map(|(is, it)| if is { it } else { "" }),
            );
        }
        assert_eq!(found, expected, "{target} {text}");
    }
}
