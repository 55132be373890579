//! `missing-wait` for registers, and `uninitialised`.

use gfxasm_exec::Rule::{MissingWait, Uninitialised};

use crate::support::{instructions, only, sanitized};

const STORE: &str = "global_store_dword v1, v2, s[4:5]";

fn on_gfx942(body: &str) -> Vec<gfxasm_exec::Finding> {
    sanitized("gfx942", 64, body)
}

#[test]
fn a_use_of_a_load_in_flight_names_both_and_the_weakest_wait() {
    let loads = "global_load_dword v2, v1, s[4:5]\nglobal_load_dword v3, v1, s[4:5]";
    let finding = only(on_gfx942(&format!("{loads}\nv_add_u32 v4, v2, v2\nv_add_u32 v5, v2, v2")), MissingWait);
    assert_eq!(instructions(&finding), ["v_add_u32_e32 v4, v2, v2", "global_load_dword v2, v1, s[4:5]"]);
    assert_eq!(finding.fix.unwrap().to_string(), "insert `s_waitcnt vmcnt(1)` before it");
    assert_eq!(on_gfx942(&format!("{loads}\ns_waitcnt vmcnt(1)\nv_add_u32 v4, v2, v2")), []);
    only(on_gfx942(&format!("{loads}\ns_waitcnt vmcnt(1)\nv_mov_b32 v3, 0")), MissingWait);
}

#[test]
fn scalar_loads_end_in_any_order() {
    let loads = "s_load_dword s6, s[4:5], 0\ns_load_dword s7, s[4:5], 4";
    only(on_gfx942(&format!("{loads}\ns_waitcnt lgkmcnt(1)\ns_mov_b32 s8, s6")), MissingWait);
    assert_eq!(on_gfx942(&format!("{loads}\ns_waitcnt lgkmcnt(0)\ns_mov_b32 s8, s6")), []);
}

#[test]
fn each_generation_has_its_own_counters() {
    let cases = [
        ("gfx600", "s_mov_b32 m0, -1\nds_write_b32 v1, v0\nds_read_b32 v2, v1", "s_waitcnt lgkmcnt(0)"),
        ("gfx1100", "global_load_b32 v2, v1, s[4:5]\nglobal_store_b32 v1, v0, s[4:5]", "s_waitcnt vmcnt(0)"),
        ("gfx1200", "ds_store_b32 v1, v0\nds_load_b32 v2, v1\nds_load_b32 v3, v1", "s_wait_dscnt 0x1"),
        ("gfx1250", "global_store_b32 v1, v0, s[4:5]", "s_wait_xcnt 0x0"),
    ];
    for (processor, start, wait) in cases {
        let usage = if processor == "gfx1250" { "v_mov_b32 v1, 0" } else { "v_mov_b32 v4, v2" };
        let finding = only(sanitized(processor, 32, &format!("{start}\n{usage}")), MissingWait);
        assert!(finding.message.contains(wait), "{}", finding.message);
        assert_eq!(sanitized(processor, 32, &format!("{start}\n{wait}\n{usage}")), [], "{processor}");
    }
}

#[test]
fn other_lanes_other_halves_and_later_loads_need_no_wait() {
    let apart = "s_mov_b64 exec, 1\nglobal_load_dword v2, v1, s[4:5]\ns_mov_b64 exec, 2\nv_mov_b32 v2, 0";
    assert_eq!(on_gfx942(apart), []);
    assert_eq!(on_gfx942("global_load_dword v2, v1, s[4:5]\nglobal_load_dword v2, v1, s[4:5] offset:4"), []);
    assert_eq!(sanitized("gfx1100", 32, "global_load_d16_hi_b16 v2, v1, s[4:5]\nv_mov_b16 v2.l, 0"), []);
}

#[test]
fn a_load_over_an_earlier_source_ends_its_hold_and_those_before() {
    let stores = "v_mov_b32 v2, 0\nv_mov_b32 v3, 0\nglobal_store_b32 v1, v2, s[4:5]\nglobal_store_b32 v1, v3, s[4:5]";
    let with =
        |result| sanitized("gfx1250", 32, &format!("{stores}\nglobal_load_b32 {result}, v1, s[4:5]\nv_mov_b32 v2, 1"));
    assert_eq!(with("v3"), []);
    only(with("v4"), MissingWait);
}

#[test]
fn a_fault_in_a_loop_is_one_finding_with_a_count() {
    let body = "s_mov_b32 s6, 0\ntop:\nglobal_load_dword v2, v1, s[4:5]\nv_mov_b32 v3, v2\ns_add_u32 s6, s6, 1\n\
                s_cmp_lt_u32 s6, 5\ns_cbranch_scc1 top";
    assert_eq!(only(sanitized("gfx942", 128, body), MissingWait).count, 10);
}

#[test]
fn an_unset_value_is_traced_to_where_it_was_first_read() {
    let spill =
        "scratch_store_dword off, v3, off offset:4\nscratch_load_dword v4, off, off offset:4\ns_waitcnt vmcnt(0)";
    let through_lds = "ds_write_b32 v1, v4\nds_read_b32 v5, v1\ns_waitcnt lgkmcnt(0)";
    let body = format!("v_add_u32 v3, v9, v0\n{spill}\n{through_lds}\nv_mul_f32 v2, 2.0, v5");
    assert_eq!(on_gfx942(&body), []);
    let finding = only(on_gfx942(&format!("{body}\n{STORE}")), Uninitialised);
    assert_eq!(instructions(&finding), [STORE, "v_add_u32_e32 v3, v9, v0"]);
    assert!(finding.message.contains("from v9, which nothing has set"), "{}", finding.message);
}

#[test]
fn lds_and_scratch_start_unset() {
    for (load, home) in [
        ("s_mov_b64 exec, 15\nds_write_b32 v1, v0\ns_mov_b64 exec, -1\nds_read_b32 v2, v1", "byte 16 of LDS"),
        ("scratch_store_short off, v0, off\nscratch_load_dword v2, off, off", "from scratch"),
        ("v_and_b32 v3, 12, v1\nscratch_store_dword off, v0, off\nscratch_load_dword v2, v3, off", "from scratch"),
    ] {
        let finding = only(on_gfx942(&format!("{load}\ns_waitcnt 0\n{STORE}")), Uninitialised);
        assert!(finding.message.contains(home), "{}", finding.message);
    }
}

#[test]
fn branches_lanes_and_addresses_must_be_set() {
    for (body, action) in [
        ("s_cmp_eq_u32 s9, 5\ns_cbranch_scc1 next\nnext:", "to decide where to go"),
        ("v_cmp_lt_f32 vcc, 0x7e000000, v9\ns_cbranch_vccz next\nnext:", "to decide where to go"),
        ("v_cmp_eq_u32 vcc, v9, v0\ns_and_saveexec_b64 s[6:7], vcc", "decides which lanes run"),
        ("v_and_b32 v3, 4, v9\nglobal_load_dword v2, v3, s[4:5]", "uses v3 as an address"),
        ("v_readfirstlane_b32 s6, v9\ns_and_b32 s6, s6, 4\ns_load_dword s7, s[4:5], s6", "uses s6 as an address"),
        ("global_atomic_add v1, v9, s[4:5]", "stores v9 to global memory"),
    ] {
        let finding = only(on_gfx942(body), Uninitialised);
        assert!(finding.message.contains(action), "{body}: {}", finding.message);
    }
}

#[test]
fn bits_that_do_not_matter_may_be_unset() {
    for body in [
        "v_and_b32 v2, 0, v9",
        "v_xor_b32 v2, v9, v9",
        "v_mov_b32 v4, v0\nv_mad_u64_u32 v[2:3], s[6:7], v0, v0, v[4:5]",
        "v_mov_b32 v4, v0\nv_lshlrev_b64 v[2:3], 3, v[4:5]",
        "v_lshl_or_b32 v3, v9, 16, v0\nv_add_u32 v3, 7, v3\nv_and_b32 v2, 0xffff, v3",
        "s_mov_b64 vcc, -1\nv_cndmask_b32 v2, v9, v0, vcc",
        "v_writelane_b32 v9, s4, 3\nv_writelane_b32 v9, s10, 4\nv_readlane_b32 s6, v9, 3\nv_mov_b32 v2, s6",
        "s_mov_b64 exec, 15\nv_mov_b32 v3, v0\nv_mov_b32_dpp v2, v3 quad_perm:[1,0,3,2]",
        "s_mov_b64 exec, 15\ns_andn2_b64 s[8:9], s[8:9], exec\nv_cndmask_b32 v2, 0, 1, s[8:9]",
        "ds_write_b8 v1, v0 offset:1\nds_read_b32 v3, v1\ns_waitcnt 0\nv_bfe_u32 v2, v3, 8, 8",
        "v_mov_b32 v2, v0\ns_or_b64 vcc, s[8:9], 1\ns_cbranch_vccz next\nnext:",
    ] {
        assert_eq!(on_gfx942(&format!("{body}\n{STORE}")), [], "{body}");
    }
    assert_eq!(on_gfx942("v_lshl_or_b32 v2, v9, 8, v0\nglobal_store_byte v1, v2, s[4:5]"), []);
}

#[test]
fn bits_that_matter_stay_unset() {
    for body in [
        "v_and_b32 v2, 1, v9",
        "v_xor_b32 v2, v9, v10",
        "v_mov_b32 v4, v0\nv_mad_u64_u32 v[6:7], s[6:7], v0, v0, v[4:5]\nv_mov_b32 v2, v7",
        "s_mov_b64 vcc, -2\nv_cndmask_b32 v2, v9, v0, vcc",
        "v_cndmask_b32 v2, 0, 1, s[8:9]",
        "v_writelane_b32 v9, s4, 3\nv_readlane_b32 s6, v9, 4\nv_mov_b32 v2, s6",
        "s_mov_b64 exec, 1\nv_mov_b32 v2, 0\ns_mov_b64 exec, 3",
        "v_mov_b32_dpp v2, v0 row_shr:1",
        "v_mov_b32_sdwa v2, v0 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE",
        "v_mov_b32 v6, 1.0\nv_mfma_f32_16x16x4_f32 v[8:11], v6, v7, 0\nv_mov_b32 v2, v8",
    ] {
        only(on_gfx942(&format!("{body}\n{STORE}")), Uninitialised);
    }
}

#[test]
fn an_index_in_m0_is_followed() {
    let body = |index| {
        format!("v_mov_b32 v6, 0\ns_mov_b32 m0, {index}\nv_movrels_b32 v2, v5\nglobal_store_b32 v1, v2, s[4:5]")
    };
    assert_eq!(sanitized("gfx1100", 32, &body(1)), []);
    only(sanitized("gfx1100", 32, &body(2)), Uninitialised);
}
