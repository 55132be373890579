//! What `diff` takes for a difference, and what not.

use serde_json::json;

use crate::support::{Desk, assert_has};
use crate::{column, desk, function, json, kernel};

const CODE: &str = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, f@rel32@lo+4; s_addc_u32 s5, s5, f@rel32@hi+12
    s_getpc_b64 s[6:7]; s_add_u32 s6, s6, table@rel32@lo+8; s_addc_u32 s7, s7, table@rel32@hi+16
    top: s_cbranch_scc0 end; v_mov_b32 v1, 1; middle: v_mov_b32 v2, 2; s_branch top; end: s_swappc_b64 s[30:31], s[4:5]; s_endpgm";
const TABLE: &str = ".rodata\n.type table,@object\ntable: .long 1, 2, 3\n.size table, 12\n";

/// A desk with k.s, and a copy of it in old.s.
fn pair() -> Desk {
    let desk = desk("gfx900", &(function("f", "s_setpc_b64 s[30:31]") + &kernel("k", CODE, "") + TABLE));
    desk.put("old.s", desk.text("k.s"));
    desk
}

#[test]
fn code_that_only_moved_is_the_same() {
    let desk = pair();
    let moved =
        format!(".rodata\n.zero 4096\n{TABLE}{}{}", kernel("k", CODE, ""), function("f", "s_setpc_b64 s[30:31]"));
    desk.put("k.s", moved).ok("gfxasm asm k.s --target gfx900 -o k.co");
    desk.ok("gfxasm asm k.s --target gfx900 --emit obj -o k.o");
    for file in ["k.co", "k.o"] {
        assert_eq!(
            desk.ok(&format!("gfxasm diff old.s {file}")),
            "2 functions the same, 0 changed, 0 removed, 0 added\n"
        );
    }
}

/// The instructions that differ after one edit, each behind its sign.
fn changed_by(from: &str, to: &str) -> Vec<String> {
    let desk = pair();
    desk.change("k.s", from, to);
    let done = desk.run("gfxasm diff old.s k.s");
    assert_eq!(done.code, Some(1), "{}", done.errors);
    let rows = done.out.lines().filter(|line| line.starts_with(['-', '+']));
    rows.map(|row| format!("{}{}", &row[..1], &row[12..])).collect()
}

#[test]
fn an_insertion_does_not_show_the_branches_across_it_but_a_new_target_does() {
    assert_eq!(changed_by("v_mov_b32 v1, 1", "v_mov_b32 v1, 1\ns_sleep 1"), ["+s_sleep 1"]);
    assert_eq!(changed_by("end:", "end: s_sleep 1\n"), ["+s_sleep 1"]);
    assert_eq!(changed_by("s_branch top", "s_branch middle"), ["-s_branch top", "+s_branch middle"]);
    assert_eq!(changed_by("@lo+8", "@lo+12")[1..3], ["-s_addc_u32 s7, s7, table+0x4", "+s_add_u32 s6, s6, table+0x8"]);
}

#[test]
fn resources_size_and_mix_are_compared_and_functions_come_and_go() {
    let desk = pair();
    desk.change("k.s", "next_free_vgpr 16", "next_free_vgpr 65\n.amdhsa_ieee_mode 0");
    desk.change("k.s", "v_mov_b32 v2, 2", "s_mov_b32 s2, 0x1234");
    desk.put("k.s", desk.text("k.s") + &function("new", "s_endpgm"));
    let expected = [
        "changed (gfx900): k",
        "16 -> 68",
        "occupancy          10 -> 3",
        ".amdhsa_ieee_mode  1 -> 0",
        "literal_bytes",
        "(+4)",
    ];
    assert_has(&desk.run("gfxasm diff old.s k.s").out, &expected);
    let found = json(&desk, "gfxasm diff --json k.s old.s");
    assert_eq!((&found["same"], column(&found["functions"], "status")), (&json!(1), json!(["changed", "removed"])));
    assert_eq!(found["functions"][0]["mix"][1], json!({"name": "vector", "before": 1, "after": 2}));
    assert_eq!(desk.run("gfxasm diff old.s k.s --kernel new").code, Some(1));
    desk.ok("gfxasm diff old.s k.s --kernel f");
    desk.fails("gfxasm diff old.s k.s --kernel none", 2, "nothing in either file matches");
}

#[test]
fn data_symbols_relocations_and_metadata_are_compared() {
    let more = ".data\n.globl hook\nhook: .quad f\n.bss\nroom: .zero 64\n.size room, 64\n\
                .section .rodata.more,\"a\"\n.La: .long 7, 8\n.Lb: .long 7, 9\n\
                .amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.printf: ['1:0:a']\namdhsa.kernels: []\n.end_amdgpu_metadata\n";
    let reader =
        function("g", "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, .La@rel32@lo+4; s_addc_u32 s5, s5, .La@rel32@hi+12");
    let desk = pair();
    let source = desk.text("k.s") + &reader + more;
    desk.put("old.s", &source);
    for (from, to, shown) in [
        ("1, 2, 3", "1, 2, 4", "data table"),
        ("7, 9", "7, 10", "data .rodata#1"),
        (".La@", ".Lb@", "refers to"),
        (".quad f", ".quad g", "relocation hook+0x0"),
        (".zero 64\n.size room, 64", ".zero 96\n.size room, 96", "data room"),
        (".globl hook", ".weak hook", "global label -> weak label"),
        (".type f,", ".hidden f\n.type f,", "hidden function"),
        ("1:0:a", "1:0:b", "metadata amdhsa.printf[0]"),
        ("gfx900", "gfx900:xnack-", "target"),
    ] {
        let done = desk.put("k.s", source.replace(from, to)).run("gfxasm diff old.s k.s");
        assert!(done.code == Some(1) && done.out.contains(shown), "{to}: {}{}", done.out, done.errors);
    }
    desk.put("k.s", source.replace("1, 2, 3", "1, 2, 4"));
    assert_eq!(
        ["k", "g"].map(|name| desk.run(&format!("gfxasm diff old.s k.s --kernel {name}")).code),
        [Some(1), Some(0)]
    );
}
