//! Live registers.

use serde_json::json;

use crate::support::assert_has;
use crate::{desk, function, json, kernel};

/// What is live before each `s_nop`.
#[track_caller]
fn live_at_nops(processor: &str, source: &str) -> Vec<String> {
    let listing = desk(processor, source).ok("gfxasm disasm --live k.s");
    let nops = listing.lines().filter(|line| line.starts_with("\ts_nop") && line.contains(" live "));
    nops.map(|line| line.rsplit_once("s: ").unwrap().1.to_owned()).collect()
}

#[track_caller]
fn vectors_at_nops(processor: &str, code: &str) -> Vec<String> {
    let vectors = |set: String| {
        set.split(' ').filter(|name| name.starts_with('v') && !name.starts_with("vcc")).collect::<Vec<_>>().join(" ")
    };
    live_at_nops(processor, &kernel("k", code, "")).into_iter().map(vectors).collect()
}

const USE: &str = "ds_write_b32 v1, v1";

#[test]
fn a_value_lives_from_its_write_to_its_last_read_and_around_a_loop() {
    let code =
        "s_nop 0; s_mov_b32 s4, 9; v_mov_b32 v1, 0; again: s_nop 0; v_add_u32 v1, s2, v1; s_sub_u32 s4, s4, 1; s_nop 0
                s_cbranch_scc0 again; s_nop 0; ds_write_b32 v0, v1; s_nop 0; s_endpgm";
    assert_eq!(
        live_at_nops("gfx900", &kernel("k", code, "")),
        ["s2 v0", "s2 s4 v[0:1]", "s2 s4 v[0:1] scc", "v[0:1]", "none"]
    );
}

#[test]
fn a_write_under_part_of_exec_keeps_the_old_value_alive() {
    let narrowings = [
        "s_and_saveexec_b64 s[4:5], vcc",
        "s_mov_b64 s[4:5], exec; v_cmpx_lt_u32 vcc, 3, v0",
        "s_mov_b64 s[4:5], exec; s_and_b64 s[6:7], s[4:5], vcc; s_mov_b64 exec, s[6:7]",
    ];
    for narrow in narrowings {
        for restore in ["s_or_b64 exec, exec, s[4:5]", "s_mov_b64 exec, s[4:5]", "s_mov_b64 exec, -1"] {
            let code = format!(
                "v_mov_b32 v1, 7; {USE}; s_nop 0; v_mov_b32 v1, 0; v_cmp_lt_u32 vcc, 3, v0; {narrow}; s_nop 0; v_mov_b32 v1, 1
                 {restore}; {USE}; s_endpgm"
            );
            assert_eq!(vectors_at_nops("gfx900", &code), ["v0", "v1"], "{narrow}; {restore}");
        }
    }
}

#[test]
fn values_end_as_usual_inside_a_divergent_region_at_any_depth() {
    let code = format!(
        "v_cmp_lt_u32 vcc, 3, v0; s_and_saveexec_b64 s[4:5], vcc; v_mov_b32 v1, 7; {USE}; s_nop 0; v_mov_b32 v1, 0
         s_and_saveexec_b64 s[6:7], vcc; s_nop 0; v_mov_b32 v1, 1; s_or_b64 exec, exec, s[6:7]; {USE}; s_endpgm"
    );
    assert_eq!(vectors_at_nops("gfx900", &code), ["", "v1"]);
}

#[test]
fn two_branches_that_both_write_a_register_end_its_old_value() {
    let code = format!(
        "v_mov_b32 v1, 7; {USE}; v_cmp_lt_u32 vcc_lo, 3, v0; s_nop 0; s_and_saveexec_b32 s4, vcc_lo; s_xor_b32 s4, exec_lo, s4
         s_cbranch_execz else; v_mov_b32 v1, 1; else: s_andn2_saveexec_b32 s4, s4; s_cbranch_execz end; s_nop 0; v_mov_b32 v1, 2
         end: s_or_b32 exec_lo, exec_lo, s4; {USE}; s_endpgm"
    );
    assert_eq!(vectors_at_nops("gfx1030", &code), ["", "v1"]);
}

#[test]
fn lanes_that_have_left_a_loop_keep_their_values_and_a_spilled_mask_is_followed() {
    let code = format!(
        "s_mov_b32 s4, 0; again: s_nop 0; v_mov_b32 v1, v0; v_cmp_lt_u32 vcc_lo, 3, v0; s_or_b32 s4, vcc_lo, s4
         s_andn2_b32 exec_lo, exec_lo, s4; s_cbranch_execnz again; s_or_b32 exec_lo, exec_lo, s4; {USE}; s_endpgm"
    );
    assert_eq!(vectors_at_nops("gfx1030", &code), ["v[0:1]"]);
    let code = format!(
        "v_cmpx_lt_u32 1, v0; v_mov_b32 v1, 7; {USE}; s_nop 0; v_mov_b32 v1, 0; s_and_saveexec_b32 s4, s2; v_writelane_b32 v9, s4, 3
         s_nop 0; v_mov_b32 v1, 1; v_readlane_b32 s5, v9, 3; s_or_b32 exec_lo, exec_lo, s5; {USE}; s_endpgm"
    );
    assert_eq!(vectors_at_nops("gfx1030", &code), ["", "v1 v9"]);
}

#[test]
fn one_half_leaves_a_value_alive_and_both_end_it() {
    let live =
        |writes: &str| vectors_at_nops("gfx1100", &format!("v_mov_b32 v1, 7; s_nop 0; {writes}; {USE}; s_endpgm"));
    assert_eq!(live("v_mov_b16 v1.l, 0"), ["v1"]);
    assert_eq!(live("ds_load_u16_d16_hi v1, v0"), ["v[0:1]"]);
    assert_eq!(live("v_mov_b16 v1.l, 0; v_mov_b16 v1.h, 0"), [""]);
    assert_eq!(live("v_mov_b32_dpp v1, v0 row_shr:1"), ["v[0:1]"]);
}

#[test]
fn a_call_reads_and_writes_what_its_callee_does() {
    let callee = function("callee", "s_nop 0; v_add_u32 v1, v2, v3; s_nop 0; s_setpc_b64 s[30:31]");
    let code = format!(
        "v_mov_b32 v1, 1; v_mov_b32 v2, 2; v_mov_b32 v3, 3; v_mov_b32 v4, 4; s_getpc_b64 s[4:5]; s_add_u32 s4, s4, callee@rel32@lo+4
         s_addc_u32 s5, s5, callee@rel32@hi+12; s_nop 0; s_swappc_b64 s[30:31], s[4:5]; s_nop 0; {USE}; s_endpgm"
    );
    let live = live_at_nops("gfx900", &(callee + &kernel("k", &code, "")));
    assert_eq!(live, ["s[30:31] v[2:3]", "s[30:31] v1", "s[4:5] v[2:3]", "v1"]);
}

#[test]
fn a_subroutine_inside_a_kernel_keeps_its_inputs_alive() {
    let code = "v_mov_b32 v2, 2; s_nop 0; s_call_b64 s[8:9], helper; s_endpgm; helper: ds_write_b32 v2, v2; s_setpc_b64 s[8:9]";
    assert_eq!(vectors_at_nops("gfx900", code), ["v2"]);
}

#[test]
fn what_a_kernel_reads_without_the_abi_setting_it_is_named() {
    let code = "s_cmp_eq_u32 s2, s3; s_cbranch_scc0 skip; v_mov_b32 v2, 0; skip: ds_write2_b32 v0, v1, v2; s_endpgm";
    let desk = desk("gfx900", &kernel("k", code, ""));
    let function = &json(&desk, "gfxasm graph --json k.s")["functions"][0];
    assert_eq!(
        (&function["unset_at_entry"], &function["maybe_unset_at_entry"]),
        (&json!(["s3", "v1"]), &json!(["v2"]))
    );
    assert_has(
        &desk.ok("gfxasm disasm --live k.s"),
        &["set by neither the ABI nor the code: s3 v1", "live 2v 2s: s[2:3] v[0:1]"],
    );
    let first = &json(&desk, "gfxasm disasm --live --json k.s")["objects"][0]["functions"][0]["instructions"][0];
    assert_eq!((&first["live"], &first["pressure"]["vgprs"]), (&json!(["s[2:3]", "v[0:1]"]), &json!(2)));
    assert_has(&desk.ok("gfxasm disasm --live --target gfx900 --hex 7E020302"), &["live 1v 0s: v2"]);
}

#[test]
fn high_vgprs_count_under_their_full_numbers() {
    let code = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 0x1001; v_mov_b32 v1, 0; s_set_vgpr_msb 0x01; s_nop 0; v_mov_b32 v2, v1; s_endpgm";
    assert_eq!(vectors_at_nops("gfx1250", code), ["v257"]);
}
