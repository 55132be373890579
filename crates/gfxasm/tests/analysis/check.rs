//! Each rule of `check` finds its planted fault, and says what to change.

use gfxasm_object::CodeObject;
use serde_json::json;

use crate::support::{Desk, assert_has};
use crate::{SAXPY, column, desk, function, json, kernel};

/// The file must have just one finding, though it may lack metadata and leave its registers unset.
#[track_caller]
fn finds(desk: &Desk, file: &str, severity: &str, rule: &str, message: &[&str]) {
    let file = format!("{file} --allow metadata,unset-register");
    let findings = json(desk, &format!("gfxasm check --json {file}"))["findings"].take();
    assert_eq!(
        [column(&findings, "severity"), column(&findings, "rule")],
        [json!([severity]), json!([rule])],
        "{findings}"
    );
    assert_has(findings[0]["message"].as_str().unwrap(), message);
    assert_eq!(desk.run(&format!("gfxasm check {file}")).code, Some((severity == "error").into()));
    assert_eq!(desk.run(&format!("gfxasm check --deny warnings {file}")).code, Some(1));
}

fn saxpy_with(from: &str, to: &str) -> Desk {
    let desk = Desk::new();
    desk.put("k.s", SAXPY).change("k.s", from, to);
    desk
}

#[test]
fn the_examples_are_clean() {
    for source in [SAXPY, include_str!("../../../../examples/wmma.s")] {
        assert_eq!(json(Desk::new().put("k.s", source), "gfxasm check --json k.s")["findings"], json!([]));
    }
}

#[test]
fn metadata_that_contradicts_the_descriptor_is_an_error() {
    for (from, to, rule, message) in [
        (".symbol: saxpy.kd", ".symbol: saxpy", "metadata-symbol", "write saxpy.kd"),
        (".wavefront_size: 64", ".wavefront_size: 32", "wave-size", "write .wavefront_size: 64"),
        (
            ".group_segment_fixed_size: 0",
            ".group_segment_fixed_size: 512",
            "lds-size",
            "is 512, but the descriptor says 0",
        ),
        (".private_segment_fixed_size: 0", ".private_segment_fixed_size: 8", "scratch-size", "is 8, but"),
        (".amdhsa_kernarg_size 24", ".amdhsa_kernarg_size 16", "kernarg-size", "is 24, but the descriptor says 16"),
        (".offset: 4,", ".offset: 2,", "argument-layout", "argument 1 ('a') starts at byte 2, inside argument 0"),
        (".offset: 16,", ".offset: 24,", "argument-layout", "raise that to 32"),
        (".kernarg_segment_align: 8", ".kernarg_segment_align: 12", "argument-layout", "a power of two"),
        (
            "target: amdgcn-amd-amdhsa--gfx942",
            "target: amdgcn-amd-amdhsa--gfx90a",
            "target",
            "the ELF flags say gfx942",
        ),
        (".p2align 8", "s_endpgm", "alignment", "put .p2align 8 before it"),
    ] {
        finds(&saxpy_with(from, to), "k.s", "error", rule, &[message]);
    }
    finds(
        &saxpy_with(".amdhsa_kernarg_size 24", ""),
        "k.s",
        "warning",
        "kernarg-size",
        &["set .amdhsa_kernarg_size 24"],
    );
    finds(&saxpy_with(".vgpr_count: 3", ".vgpr_count: 2"), "k.s", "warning", "register-count", &["write 3"]);
}

#[test]
fn a_damaged_descriptor_or_header_is_an_error() {
    let desk = saxpy_with("", "");
    desk.ok("gfxasm asm k.s -o k.co");
    let file = desk.bytes("k.co");
    let descriptor = CodeObject::parse(&file).unwrap().section_named(b".rodata").unwrap().offset as usize;
    for (at, value, rule, message) in [
        (descriptor + 19, 0x40, "entry", "points at no code"),
        (descriptor + 52, 0x82, "user-sgprs", "set .amdhsa_user_sgpr_count 2"),
        (48, 0x4f, "target", "the ELF flags say gfx950"),
    ] {
        let mut damaged = file.clone();
        damaged[at] = value;
        finds(desk.put("bad.co", damaged), "bad.co", "error", rule, &[message]);
    }
    finds(&desk, "k.co --target gfx950", "error", "target", &["build it for gfx950"]);
    desk.ok("gfxasm bundler --type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx90a --input=k.co --output=k.bundle");
    finds(&desk, "k.bundle", "error", "target", &["the bundle's entry"]);
}

#[test]
fn faults_in_code_are_found_at_their_lines() {
    let accum = ".amdhsa_accum_offset 8";
    for (processor, code, directives, rule, message) in [
        (
            "gfx900",
            "v_mov_b32 v40, 0",
            "",
            "register-count",
            "uses v40, but the descriptor gives only v0 to v15; set .amdhsa_next_free_vgpr to 41",
        ),
        ("gfx900", "s_mov_b64 s[40:41], 0", "", "register-count", "set .amdhsa_next_free_sgpr to 42"),
        ("gfx908", "v_accvgpr_write_b32 a16, 0", "", "register-count", "to 17 or more"),
        (
            "gfx942",
            "v_accvgpr_write_b32 a8, 0",
            accum,
            "register-count",
            "only a0 to a7; set .amdhsa_next_free_vgpr to 17",
        ),
        ("gfx942", "v_accvgpr_write_b32 a0, v9", accum, "register-count", "set .amdhsa_accum_offset to 12"),
        ("gfx1250", "s_set_vgpr_msb 0x40; v_mov_b32 v1, 0", "", "register-count", "uses v257"),
        (
            "gfx900",
            "s_cbranch_scc0 1; s_mov_b32 s0, 0x12345",
            "",
            "branch-target",
            "lands inside `s_mov_b32 s0, 0x12345`",
        ),
        ("gfx900", "s_cbranch_scc0 f", "", "branch-target", "outside its function"),
        ("gfx900", "s_cbranch_scc0 20000", "", "branch-target", "where there is no code"),
        ("gfx900", ".long 0xffffffff, 0xffffffff", "", "illegal-instruction", "is no instruction on gfx900"),
        ("gfx900", "v_add_f32_e64 v0, s0, s1 illegal(constant-bus)", "", "illegal-instruction", "constant bus"),
        ("gfx942", ".long 0xf0001f00, 0x00010402", accum, "illegal-instruction", "is no instruction on gfx942"),
    ] {
        let desk = desk(
            processor,
            &(function("f", "s_setpc_b64 s[30:31]") + &kernel("k", &format!("{code}; s_endpgm"), directives)),
        );
        finds(&desk, "k.s", "error", rule, &[message]);
        let line = if code.starts_with("s_set_vgpr") {
            "k.s:14"
        } else if code.starts_with('.') {
            "k.s"
        } else {
            "k.s:13"
        };
        assert_has(
            &desk.run("gfxasm check k.s --allow metadata,unset-register").out,
            &[&format!("{line}: error: k at 0x"), rule, "1 error, 0 warnings"],
        );
    }
    let large = kernel("k", "s_endpgm", ".amdhsa_group_segment_fixed_size 70000");
    finds(&desk("gfx900", &large), "k.s", "error", "lds-size", &["at most 65536"]);
}

#[test]
fn a_callee_counts_against_its_kernel() {
    let call = |name| {
        format!("s_getpc_b64 s[4:5]; s_add_u32 s4, s4, {name}@rel32@lo+4; s_addc_u32 s5, s5, {name}@rel32@hi+12")
    };
    let source = function("leaf", "v_mov_b32 v20, 0; s_setpc_b64 s[8:9]")
        + &function("middle", &(call("leaf") + "; s_setpc_b64 s[4:5]"))
        + &kernel("k", &(call("middle") + "; s_swappc_b64 s[8:9], s[4:5]; s_endpgm"), "");
    finds(&desk("gfx1030", &source), "k.s", "error", "register-count", &["its callee leaf uses v20"]);
}

#[test]
fn oddities_of_kernels_that_ship_are_warnings() {
    for code in ["", "v_mov_b32 v0, 0", "s_cbranch_scc0 end; s_endpgm; end:"] {
        finds(&desk("gfx900", &kernel("k", code, "")), "k.s", "warning", "runs-off-end", &["s_endpgm"]);
    }
    desk("gfx900", &kernel("k", "s_trap 2", "")).ok("gfxasm check k.s --allow metadata --deny warnings");
    let past_offset = kernel("k", "v_mov_b32 v9, 0; s_endpgm", ".amdhsa_accum_offset 8");
    finds(&desk("gfx942", &past_offset), "k.s", "warning", "register-count", &["set .amdhsa_accum_offset to 12"]);
    let image = function("load", ".long 0xf0001f00, 0x00010402; s_setpc_b64 s[30:31]");
    finds(&desk("gfx942", &image), "k.s", "warning", "illegal-instruction", &["no image instructions"]);
}

#[test]
fn what_cannot_be_judged_is_listed() {
    let code = "s_mov_b32 m0, 0; s_nop 0; v_movrels_b32 v0, v1; s_swappc_b64 s[4:5], s[0:1]; s_setpc_b64 s[0:1]; v_mov_b32 v0, 0";
    let report = json(&desk("gfx803", &kernel("k", code, "")), "gfxasm check --json k.s");
    let reasons = column(&report["not_checked"], "reason").to_string();
    for reason in
        ["no metadata", "an index picks", "called through a computed address", "jumps to a computed", "no known path"]
    {
        assert!(reasons.contains(reason), "{reason}: {reasons}");
    }
}
