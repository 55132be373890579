//! One label for a place in every view, and the comments of lifted source.

use serde_json::json;

use crate::support::assert_has;
use crate::{column, desk, json, kernel};

#[test]
fn every_view_calls_a_place_by_the_same_label() {
    let code = "s_sleep 1; NAME: ds_read_b32 v1, v0; v_mov_b32 v2, v1; s_cbranch_scc0 NAME; s_endpgm";
    for (name, emit, label) in [("label_0295", "hsaco", "label_0295"), ("top", "obj", "top"), (".Lx", "obj", ".L2_4")] {
        let desk = desk("gfx900", &kernel("k", &code.replace("NAME", name), ""));
        desk.ok(&format!("gfxasm asm k.s --emit {emit} -o new"));
        desk.change("k.s", "s_cbranch_scc0", "s_cbranch_scc1");
        desk.ok(&format!("gfxasm asm k.s --emit {emit} -o old"));
        let branch = format!("s_cbranch_scc0 {label}");
        for command in ["disasm new", "lift new -o -", "graph new", "graph new --json", "diff old new"] {
            assert_has(&desk.run(&format!("gfxasm {command}")).out, &[&branch]);
        }
        assert_eq!(json(&desk, "gfxasm graph new --json")["functions"][0]["loops"][0]["label"], label);
        assert_has(&desk.ok("gfxasm check new"), &[&format!("({label}+0x8)")]);
        assert_has(&desk.ok("gfxasm check new --json"), &[&format!("\"{label}+0x8\"")]);
    }
}

#[test]
fn a_label_that_looks_like_an_operand_survives_lifting() {
    for name in
        "off abs neg sext lit v s a acc ttmp b e p0 attr0 mrt0 inf nan max or glc clamp vmcnt hwreg \"v1\" \"m0\""
            .split(' ')
    {
        let code = format!(
            "s_nop 0; {name}: .Lx: s_getpc_b64 s[4:5]; .Lpc: s_add_u32 s4, s4, .Lx-.Lpc; s_addc_u32 s5, s5, (.Lx-.Lpc)>>32
             s_cbranch_scc0 .Lx; s_setpc_b64 s[4:5]"
        );
        desk("gfx900", &kernel("k", &code, "")).ok("gfxasm lift k.s -o lifted.s");
    }
}

fn lifted(processor: &str, code: &str) -> String {
    let arguments =
        ".argument n, u32\n.argument lo, u16\n.argument hi, u16\n.argument x, buffer\n.argument s, bytes, 32, 4";
    let source = format!(".kernel _Z4gemmv\n{arguments}\n{}\ns_endpgm\n.end_kernel", code.replace(';', "\n"));
    desk(processor, &source).ok("gfxasm lift k.s -o -")
}

#[test]
fn a_load_of_arguments_names_them_only_where_every_path_agrees() {
    let load = "s_load_dwordx2 s[20:21], s[8:9], 0";
    for (code, remark) in [
        ("s_load_dwordx4 s[4:7], s[0:1], 0", "s4 = n, s5[15:0] = lo, s5[31:16] = hi, s[6:7] = x"),
        ("s_load_dwordx2 s[0:1], s[0:1], 20; s_load_dword s2, s[0:1], 0", "s[0:1] = s (bytes 4 to 11)"),
        ("s_load_dword s4, s[0:1], 64", "bytes 64 to 67 of the arguments"),
        (&format!("s_add_u32 s8, s0, 8; s_addc_u32 s9, s1, 0; s_cbranch_scc0 1f; s_nop 0; 1: {load}"), "s[20:21] = x"),
        (&format!("s_mov_b64 s[8:9], s[0:1]; s_cbranch_scc0 1f; s_add_u32 s8, s8, 8; 1: {load}"), ""),
        (&format!("s_mov_b64 s[8:9], s[0:1]; 1: {load}; v_readfirstlane_b32 s8, v0; s_cbranch_scc0 1b"), ""),
        ("s_load_dword s4, s[0:1], s2", ""),
        ("s_swappc_b64 s[30:31], s[4:5]; s_load_dword s4, s[0:1], 0", ""),
    ] {
        let source = lifted("gfx900", code);
        let remarks: String =
            source.lines().filter_map(|line| Some(line.trim().strip_prefix("s_")?.split_once(" // ")?.1)).collect();
        assert_eq!(remarks, remark, "{code}");
    }
    assert_has(&lifted("gfx700", "s_load_dwordx2 s[4:5], s[0:1], 2"), &["// gemm()\n", "// s[4:5] = x\n"]);
    assert_has(&lifted("gfx1100", "s_load_b32 s2, s[0:1], null"), &["// s2 = n\n"]);
    assert_has(&lifted("gfx1201", "s_add_nc_u64 s[4:5], s[0:1], 4; s_load_u16 s2, s[4:5], 2"), &["// s2[15:0] = hi\n"]);
}

#[test]
fn loops_have_their_depth_and_mix_in_lifted_source_and_in_the_graph() {
    let code =
        "outer: global_load_dword v1, v0, s[0:1]; inner: .rept 2; v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]; .endr
                s_cbranch_scc0 inner; s_cbranch_vccz outer";
    let outer = "\t// loop, depth 1: 5 instructions (2 matrix, 2 branch, 1 vector-memory)\n\tglobal_load";
    assert_has(&lifted("gfx942", code), &[outer, "inner:\n\t// loop, depth 2: 3 instructions (2 matrix, 1 branch)\n"]);
    let desk = desk("gfx942", &kernel("k", &format!("{code}; s_endpgm"), ".amdhsa_accum_offset 4"));
    let found = &json(&desk, "gfxasm graph k.s --json")["functions"][0];
    assert_eq!(column(&column(&found["loops"], "mix"), "vector-memory"), json!([1, null]));
    let waits = |found: &serde_json::Value| {
        let all = found["findings"].as_array().unwrap().iter().filter(|it| it["rule"] == "missing-wait");
        all.map(|it| json!([it["instruction"], it["other"]])).collect::<Vec<_>>()
    };
    assert_eq!(waits(found), [json!([1, 0])]);
    desk.change("k.s", "a[0:3]\n", "a[0:3] ; gfxasm: allow missing-wait\n");
    assert!(waits(&json(&desk, "gfxasm graph k.s --json")["functions"][0]).is_empty());
}
