//! `asm --check`.

use crate::support::{Desk, assert_has};

#[test]
fn asm_check_names_the_line_and_writes_only_what_may_run() {
    let desk = Desk::new();
    desk.put("load.inc", "global_load_dword v1, v0, s[0:1]\n");
    desk.put("k.s", ".include \"load.inc\"\nv_rcp_f32 v2, v1\nv_mul_f32 v3, v2, v2\ns_endpgm\n");
    desk.put("far.s", "s_branch 100\n");
    assert_eq!(desk.run("gfxasm asm k.s --target gfx942").errors, "");

    let done = desk.run("gfxasm asm k.s --target gfx942 --check --emit hex");
    assert_eq!((done.code, done.out.lines().count()), (Some(0), 4));
    let wait = ["k.s:2: warning", "load.inc:1", "`s_waitcnt vmcnt(0)`", "[missing-wait]"];
    assert_has(&done.errors, &[&wait[..], &["k.s:3: warning", "`s_nop 0`", "[hazard]", "not checked"]].concat());

    desk.ok("gfxasm asm k.s --target gfx942 --emit obj");
    desk.fails("gfxasm asm k.o --check --deny warnings -o out", 1, "[missing-wait]");
    desk.fails("gfxasm asm k.s far.s --target gfx942 --check -o out", 1, "far.s:1: error");
    desk.fails("gfxasm asm k.s --target gfx942 --deny warnings -o out", 2, "--check");
    assert!(!desk.path("out").exists());
}
