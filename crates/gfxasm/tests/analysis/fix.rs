//! `fix` and `asm --fix`.

use crate::support::{Desk, assert_has};
use crate::{desk, function, json, kernel};

const MARK: &str = " ; gfxasm fix: ";

/// Runs `fix` twice. Gives the lines between `;`, with `+` before those that it has written or changed.
#[track_caller]
fn fixed(processor: &str, source: &str) -> String {
    let desk = desk(processor, &source.replace("; ", "\n"));
    desk.ok("gfxasm fix k.s -o once.s");
    desk.ok("gfxasm fix once.s -o twice.s");
    assert_eq!(desk.text("once.s"), desk.text("twice.s"));
    let short = |line: &str| line.split_once(MARK).map_or(line.trim().into(), |(code, _)| format!("+{}", code.trim()));
    desk.text("once.s").lines().skip(1).map(short).collect::<Vec<String>>().join("; ")
}

/// Each case is the result. Without its lines that have a `+`, it is the source.
#[track_caller]
fn assert_inserts(cases: &[(&str, &str)]) {
    for (processor, result) in cases {
        let source: Vec<_> = result.split("; ").filter(|line| !line.starts_with('+')).collect();
        assert_eq!(fixed(processor, &source.join("; ")), *result);
    }
}

#[test]
fn it_inserts_the_weakest_waits_and_the_fewest_nops() {
    assert_inserts(&[
        (
            "gfx942",
            "ds_read_b32 v1, v0; ds_read_b32 v2, v0; +s_waitcnt lgkmcnt(1); v_rcp_f32 v1, v1; +s_nop 0; v_not_b32 v1, v1; s_endpgm",
        ),
        ("gfx942", "ds_read_b32 v2, v0; v_rcp_f32 v1, v1; +s_waitcnt lgkmcnt(0); v_add_f32 v1, v1, v2; s_endpgm"),
        ("gfx942", "ds_read_b32 v1, v0; s_waitcnt lgkmcnt(1); +s_waitcnt lgkmcnt(0); v_not_b32 v1, v1; s_endpgm"),
        (
            "gfx1201",
            "ds_load_b32 v1, v0; global_load_b32 v2, v0, s[0:1]; +s_wait_loadcnt_dscnt 0x0; s_delay_alu instid0(VALU_DEP_1); v_or_b32 v1, v1, v2; s_endpgm",
        ),
        (
            "gfx1030",
            "ds_read_b32 v1, v0; +s_waitcnt lgkmcnt(0); s_clause 1; global_load_dword v2, v0, s[0:1]; global_load_dword v3, v1, s[0:1]; s_endpgm",
        ),
        (
            "gfx1030",
            "ds_write_b32 v0, v1; global_store_dword v0, v1, s[0:1]; +s_waitcnt lgkmcnt(0); +s_waitcnt_vscnt null, 0; s_barrier; buffer_gl0_inv; flat_load_dword v1, v[2:3]; s_endpgm",
        ),
        (
            "gfx942",
            "buffer_wbl2 sc1; +s_waitcnt vmcnt(0); global_atomic_add v0, v1, s[0:1]; +s_waitcnt vmcnt(0); buffer_inv sc1; s_endpgm",
        ),
    ]);
}

#[test]
fn it_settles_over_loops() {
    assert_inserts(&[
        (
            "gfx906:xnack-",
            "top:; +s_waitcnt vmcnt(1); v_not_b32 v3, v1; global_load_dword v1, v0, s[0:1]; global_load_dword v2, v0, s[0:1]; s_cbranch_scc1 top; s_endpgm",
        ),
        // The wait that the back edge needs serves the load before the loop too.
        (
            "gfx906",
            "ds_read_b32 v5, v0; top:; +s_waitcnt lgkmcnt(0); v_not_b32 v3, v1; s_cbranch_execz on; on:; v_not_b32 v3, v5; ds_read_b32 v1, v0; s_cbranch_scc1 top; s_endpgm",
        ),
    ]);
}

#[test]
fn it_waits_around_code_that_it_cannot_see() {
    assert_inserts(&[
        (
            "gfx803",
            "s_mov_b32 m0, -1; flat_load_dword v2, v[0:1]; +s_waitcnt vmcnt(0) lgkmcnt(0); v_not_b32 v2, v2; s_endpgm",
        ),
        ("gfx803", "flat_load_dword v2, v[0:1]; +s_waitcnt vmcnt(0); v_not_b32 v2, v2; s_endpgm"),
        (
            "gfx1250",
            "global_load_async_to_lds_b32 v1, v0, s[0:1]; +s_wait_asynccnt 0x0; s_swap_pc_i64 s[30:31], s[4:5]; s_endpgm",
        ),
        (
            "gfx1250",
            "global_store_b32 v0, v1, s[0:1]; +s_wait_xcnt 0x0; global_atomic_add_u32 v0, v1, s[2:3]; s_endpgm",
        ),
        (
            "gfx942",
            "+s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0); ds_read_b32 v0, v0; +s_waitcnt lgkmcnt(0); s_setpc_b64 s[30:31]",
        ),
        (
            "gfx942",
            "ds_read_b32 v0, v0; +s_waitcnt lgkmcnt(0); s_swappc_b64 s[30:31], s[4:5]; v_not_b32 v0, v0; s_endpgm",
        ),
        ("gfx942", "global_load_dword v0, v0, s[0:1]; +s_waitcnt vmcnt(0); s_setpc_b64 s[4:5]"),
        (
            "gfx1201",
            "v_mov_b32 v0, s2; s_mov_b32 s2, 0; +s_wait_alu depctr_sa_sdst(0); s_swappc_b64 s[30:31], s[4:5]; s_endpgm",
        ),
    ]);
}

#[test]
fn a_macro_is_mended_once_or_at_its_calls() {
    assert_inserts(&[
        (
            "gfx942",
            ".macro get to; ds_read_b32 \\to, v0; +s_waitcnt lgkmcnt(0); v_not_b32 \\to, \\to; .endm; get v1; get v2; s_endpgm",
        ),
        ("gfx942", ".irp to, v1, v2; v_rcp_f32 \\to, v0; +s_nop 0; v_not_b32 \\to, \\to; .endr; s_endpgm"),
        (
            "gfx942",
            ".macro use it; v_not_b32 v9, \\it; .endm; ds_read_b32 v1, v0; ds_read_b32 v2, v0; use v3; +s_waitcnt lgkmcnt(1); use v1; +s_waitcnt lgkmcnt(0); use v2; s_endpgm",
        ),
        ("gfx942", "ds_read_b32 v1, v0; +s_waitcnt lgkmcnt(0); .rept 3; v_not_b32 v1, v1; .endr; s_endpgm"),
    ]);
    let source = ".macro use it\ns_mov_b32 s0, 0\nv_not_b32 v9, \\it\n.endm\nds_read_b32 v1, v0\nds_read_b32 v2, v0\nuse v1\nuse v2\ns_endpgm\n";
    let desk = desk("gfx942", source);
    assert_has(
        &desk.run("gfxasm fix k.s -o out.s").errors,
        &["k.s:4: note: some uses of this line need less", "inserted 1 instruction"],
    );
    assert_has(&desk.text("out.s"), &["s_mov_b32 s0, 0\ns_waitcnt lgkmcnt(0) ; gfxasm fix: for v1, v2\n"]);
}

#[test]
fn what_it_cannot_mend_is_named_and_the_rest_is_mended() {
    let desk = desk(
        "gfx1100",
        ".include \"part.s\"\nds_load_b32 v3, v0\nv_mad_u64_u32 v[2:3], null, v2, v5, 0\nget\ns_endpgm\n",
    );
    desk.put("part.s", ".macro get\nds_load_b32 v1, v0\nv_not_b32 v1, v1\n.endm\n");
    let done = desk.fails("gfxasm fix k.s -o out.s", 1, "k.s:5: error: `v_not_b32_e32 v1, v1`: cannot insert `s_waitcnt lgkmcnt(0)` before it, since its line is in another file");
    assert_has(&done.errors, &["k.s:4: warning", "mad-overlap"]);
    assert_eq!(desk.text("out.s").matches(MARK).count(), 1);
    desk.fails("gfxasm asm k.s --fix -o k.co", 1, "another file");
    assert!(!desk.path("k.co").exists());
}

#[test]
fn nothing_is_inserted_where_it_would_move_a_target() {
    let desk = desk(
        "gfx942",
        "s_cbranch_scc1 3\nds_read_b32 v1, v0\nv_not_b32 v1, v1\nv_rcp_f32 v2, v0\nv_not_b32 v2, v2\ns_endpgm\n",
    );
    desk.fails("gfxasm fix k.s -o out.s", 1, "that would change where `s_cbranch_scc1 3` at k.s:2 leads");
    assert_eq!(
        desk.text("out.s"),
        desk.text("k.s").replace("v_not_b32 v2", "s_nop 0 ; gfxasm fix: for trans-use\nv_not_b32 v2")
    );
}

#[test]
fn a_sum_after_getpc_keeps_its_target() {
    let source = |low: u32, high: u32| {
        format!(
            "v_mov_b32 v0, s0; s_getpc_b64 s[0:1]; s_add_co_u32 s0, s0, t@rel32@lo+{low}; s_add_co_ci_u32 s1, s1, t@rel32@hi+{high}; s_endpgm; .rodata; t: .long 1, 2"
        )
    };
    let wait = "+s_wait_alu depctr_sa_sdst(0)";
    for (low, high, wanted) in [(4, 12, (8, 16)), (8, 16, (12, 20))] {
        let sums = format!(
            "{wait}; +s_add_co_u32 s0, s0, t@rel32@lo+{}; +s_add_co_ci_u32 s1, s1, t@rel32@hi+{};",
            wanted.0, wanted.1
        );
        assert_has(&fixed("gfx1201", &source(low, high)), &[&sums]);
    }
    // A compiler's numbers for `t` and for `t+8`, from which its two waits have been deleted.
    for (low, high) in [(12, 24), (20, 32)] {
        let stale = source(low, high).replace("s_add_co_u32", "s_sext_i32_i16 s1, s1; s_add_co_u32");
        let sums =
            format!("s1; s_add_co_u32 s0, s0, t@rel32@lo+{low}; {wait}; s_add_co_ci_u32 s1, s1, t@rel32@hi+{high};");
        assert_has(&fixed("gfx1201", &stale), &[&sums]);
    }
}

#[test]
fn every_other_byte_stays() {
    let text = "\u{feff}  ds_read_b32 v1, v0 // größe\r\n\t v_not_b32 v1, v1\r\n  v_rcp_f32 v1, v1\r\nend:  v_not_b32 v1, v1 ; it\r\n  s_endpgm";
    let wanted = text
        .replace("\t v_not", "\t s_waitcnt lgkmcnt(0) ; gfxasm fix: for v1\r\n\t v_not")
        .replace("end:  ", "end:\r\n\ts_nop 0 ; gfxasm fix: for trans-use\r\n\t");
    let (desk, utf16) = (Desk::new(), |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    desk.put("k.s", text).put("wide.s", utf16(text));
    desk.ok("gfxasm fix k.s --target gfx942 -o k.s");
    desk.ok("gfxasm fix wide.s --target gfx942 -o wide.s");
    assert_eq!((desk.text("k.s"), desk.bytes("wide.s")), (wanted.clone(), utf16(&wanted)));
}

#[test]
fn waived_findings_are_left_alone() {
    let code = "ds_read_b32 v2, v0\nv_readfirstlane_b32 s0, v0\n; gfxasm: allow valu-sgpr\nv_add_f32 v1, s0, v2\nv_rcp_f32 v1, v1\nv_not_b32 v1, v1\ns_endpgm\n";
    let desk = desk("gfx942", code);
    let wanted =
        desk.text("k.s").replace("; gfxasm: allow", "s_waitcnt lgkmcnt(0) ; gfxasm fix: for v2\n; gfxasm: allow");
    assert_eq!(desk.ok("gfxasm fix k.s --allow trans-use"), wanted);
    desk.fails("gfxasm fix k.s --allow typo", 2, "is called 'typo'");
}

#[test]
fn asm_fixes_without_writing_and_keeps_the_lines() {
    let desk =
        desk("gfx906", &kernel("k", "s_load_dword s2, s[0:1], 0;s_not_b32 s2, s2;s_endpgm", ".amdhsa_kernarg_size 4"));
    let before = desk.text("k.s");
    desk.ok("gfxasm fix k.s -o fixed.s");
    desk.ok("gfxasm asm k.s --fix -o k.co");
    desk.ok("gfxasm asm fixed.s -o fixed.co");
    assert_eq!((desk.bytes("k.co"), desk.text("k.s")), (desk.bytes("fixed.co"), before));
    desk.ok("gfxasm asm k.s --fix -g -o lines.co");
    assert_has(&desk.ok("gfxasm disasm lines.co --source"), &["k.s:8: s_not_b32", "s_waitcnt", "k.s:9: s_endpgm"]);
}

#[test]
fn lifted_source_is_fixed_and_json_has_each_change() {
    let desk = desk("gfx942", &function("f", "top: ds_read_b32 v1, v0;v_not_b32 v1, v1;s_cbranch_scc1 top;s_endpgm"));
    desk.ok("gfxasm lift k.s -o lifted.s");
    let report = json(&desk, "gfxasm fix lifted.s -o fixed.s --json");
    assert_eq!(report["inserted"][0]["fix"], json(&desk, "gfxasm check lifted.s --json")["findings"][0]["fix"]);
    assert_eq!(report["inserted"][0]["subjects"][0], "v1");
    desk.ok("gfxasm check fixed.s --deny warnings");
}

#[test]
fn bad_input_leaves_the_output_alone() {
    let desk = desk("gfx942", "v_typo v0\n");
    desk.put("out.s", "kept").put("bare.s", "; nothing\n").put("k.co", b"\x7fELF\0\0");
    desk.fails("gfxasm fix k.s -o out.s", 1, "k.s:2:1: error");
    desk.fails("gfxasm fix bare.s -o out.s", 2, "names no processor");
    desk.fails("gfxasm fix k.co -o out.s", 2, "it is not source");
    assert_eq!(desk.text("out.s"), "kept");
}
