//! `explain MNEMONIC`, and what to write in place of another generation's text or bytes.

use serde_json::json;

use crate::support::{Desk, assert_has};
use crate::{column, json};

#[test]
fn a_mnemonic_alone_shows_its_forms_operands_modifiers_and_meaning() {
    let desk = Desk::new();
    let expected = [
        "add(f32): a + b.",
        "v_add_f32_e32 vdst, src0, vsrc1    (VOP2, 4 bytes)",
        "v_add_f32_e64",
        "also as -x or |x|",
        "\nmodifiers\n",
        "mul:2 mul:4 div:2",
        "row_shr:1..15",
        "v_add_f32: gfx600 to gfx1251",
    ];
    assert_has(&desk.ok("gfxasm explain V_ADD_F32 --target gfx942"), &expected);
    let found = json(&desk, "gfxasm explain global_load_dwordx2 --target gfx1201 --json");
    let syntaxes = ["global_load_b64 vdst, addr, saddr", "global_load_b64 vdst, addr, off"];
    assert_eq!(column(&found["forms"], "syntax"), json!(syntaxes));
    assert_eq!(column(&found["forms"][0]["operands"], "registers"), json!([2, 1, 2]));
    assert_eq!(found["forms"][0]["modifiers"][0]["spellings"], json!(["offset:-8388608..8388607"]));
    assert_eq!(column(&found["names"], "mnemonic"), json!(["global_load_dwordx2", "global_load_b64"]));
    assert_eq!(json(&desk, "gfxasm explain v_mac_f32_e64 --json")["target"], "gfx1013");
    assert_has(&desk.ok("gfxasm explain s_endpgm"), &["word 0", "(SOPP, 4 bytes)"]);
}

#[test]
fn text_of_another_generation_gets_what_to_write() {
    for (target, text, hint) in [
        ("gfx1201", "s_barrier", "`s_barrier_signal -1` and then `s_barrier_wait -1`"),
        ("gfx942", "s_barrier_wait -1", "one `s_barrier`"),
        ("gfx1250", "s_waitcnt vmcnt(0)", "`s_wait_loadcnt`"),
        ("gfx1100", "s_wait_storecnt 0", "`s_waitcnt_vscnt null, N`"),
        ("gfx1100", "v_mac_f32 v0, v1, v2", "`v_fmac_f32`, which rounds once"),
        ("gfx1201", "s_cmpk_eq_u32 s0, 1", "`s_cmp_eq_u32` has the same operation"),
        ("gfx803", "global_load_dword v0, v[0:1], off", "`flat_load_dword`"),
        ("gfx1100", "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], 0", "v_wmma_f32_16x16x16_f16"),
        ("gfx1201", "global_load_b32 v0, v[0:1], off glc", "scope:SCOPE_DEV"),
        ("gfx1201", "global_store_b32 v[0:1], v0, off slc", "th:TH_STORE_NT"),
        ("gfx1201", "global_atomic_add_u32 v0, v[0:1], v2, off glc", "th:TH_ATOMIC_RETURN"),
        ("gfx942", "global_load_dword v0, v[0:1], off glc", "sc1 for the device"),
        ("gfx1030", "v_mov_b32 v0, v1 row_bcast:15", "v_permlanex16_b32"),
        ("gfx1100", "v_mov_b32_sdwa v0, v1 src0_sel:BYTE_1", "v_perm_b32"),
        ("gfx900", "v_add_u32 v0, vcc, v1, v2", "write `v_add_co_u32 v0, vcc, v1, v2`"),
        ("gfx1030", "v_cmp_eq_u32 vcc, 0, v0", "waves of 64; here, write `v_cmp_eq_u32 vcc_lo, 0, v0`"),
        ("gfx1201", "buffer_load_b32 v0, off, s[0:3], 0", "write `buffer_load_b32 v0, off, s[0:3], null`"),
        ("gfx942", "v_fma_f32 v0, v1, v2, 0x1234", "this form exists on gfx1010 to gfx1251"),
    ] {
        let desk = Desk::new();
        desk.put("k.s", text).fails(&format!("gfxasm asm k.s --target {target}"), 1, hint);
        desk.fails(&format!("gfxasm explain {text} --target {target}"), 1, hint);
    }
}

#[test]
fn a_word_of_another_generation_says_where_it_decodes() {
    let desk = Desk::new();
    desk.fails(
        "gfxasm explain --target gfx1030 3E020702",
        1,
        "it is v_mac_f32 on gfx600 to gfx705, gfx1010 to gfx1013",
    );
    assert_has(&desk.run("gfxasm disasm --target gfx1030 --hex 3E020702").out, &[".long", "<it is v_mac_f32 on"]);
}
