//! Blocks, loops, long branches and calls.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::{column, desk, function, json, kernel};

const NESTED: &str = "s_mov_b32 s4, 0; outer: s_mov_b32 s5, 0; inner: s_add_u32 s5, s5, 1; s_cbranch_scc0 inner
                      s_add_u32 s4, s4, 1; s_cbranch_scc0 outer; s_endpgm; s_sleep 1";

fn graph(processor: &str, source: &str) -> Value {
    json(&desk(processor, source), "gfxasm graph --format json k.s --kernel k")["functions"][0].take()
}

#[test]
fn loops_nest_and_dead_code_is_marked() {
    let found = graph("gfx900", &kernel("k", NESTED, ""));
    let (blocks, loops) = (&found["blocks"], &found["loops"]);
    assert_eq!(column(blocks, "taken"), json!([null, null, 2, 1, null, null]));
    assert_eq!(column(blocks, "loop"), json!([null, 0, 1, 0, null, null]));
    assert_eq!(column(blocks, "exit"), json!([null, null, null, null, "end", "runs-off-end"]));
    assert_eq!(column(blocks, "reachable"), json!([true, true, true, true, true, false]));
    assert_eq!([column(loops, "depth"), column(loops, "instructions")], [json!([1, 2]), json!([5, 2])]);
    assert_eq!(column(loops, "irreducible"), json!([false, false]));
}

#[test]
fn a_loop_with_two_entries_is_one_loop() {
    let found = graph("gfx900", &kernel("k", "s_cbranch_scc0 b; a: s_sleep 1; b: s_cbranch_vccz a; s_endpgm", ""));
    assert_eq!(
        [column(&found["loops"], "irreducible"), column(&found["loops"], "blocks")],
        [json!([true]), json!([2])]
    );
}

#[test]
fn a_side_entry_belongs_to_the_loop_around() {
    let code =
        "top: s_cbranch_scc0 side; a: s_sleep 1; b: s_cbranch_vccz a; s_cbranch_scc1 top; s_endpgm; side: s_branch b";
    assert_eq!(column(&graph("gfx900", &kernel("k", code, ""))["loops"], "blocks"), json!([5, 2]));
}

#[test]
fn a_long_branch_is_an_edge_and_a_jump_table_is_not_guessed_at() {
    let long = "top: s_cbranch_scc0 done; s_getpc_b64 s[4:5]; base: s_add_u32 s4, s4, (top-base)&0xffffffff
                s_addc_u32 s5, s5, (top-base)>>32; MORE; s_setpc_b64 s[4:5]; done: s_endpgm";
    let found = graph("gfx900", &kernel("k", &long.replace("MORE", "s_nop 0"), ""));
    assert_eq!((column(&found["blocks"], "taken"), &found["loops"][0]["blocks"]), (json!([2, 0, null]), &json!(2)));
    let found = graph("gfx900", &kernel("k", &long.replace("MORE", "s_add_u32 s4, s4, s2"), ""));
    assert_eq!(column(&found["blocks"], "exit"), json!([null, "computed-jump", "end"]));
    let found = graph("gfx1250", &kernel("k", "top: s_sleep 1; s_add_pc_i64 lit(-12)", ""));
    assert_eq!(column(&found["blocks"], "taken"), json!([0]));
}

#[test]
fn callees_are_named_before_and_after_linking() {
    let direct = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, f@rel32@lo+4; s_addc_u32 s5, s5, f@rel32@hi+12";
    let by_table = direct.replace("rel32", "gotpcrel32") + "; s_load_dwordx2 s[4:5], s[4:5], 0; s_waitcnt 0";
    for (address, visibility) in [(direct, ".hidden f"), (&by_table, "")] {
        let code = format!(
            "{address}; again: s_swappc_b64 s[30:31], s[4:5]; s_cbranch_scc0 again; s_swappc_b64 s[30:31], s[0:1]; s_endpgm"
        );
        let source =
            format!(".globl f\n{visibility}\n{}{}", function("f", "s_setpc_b64 s[30:31]"), kernel("k", &code, ""));
        let desk = desk("gfx900", &source);
        desk.ok("gfxasm asm k.s --emit obj -o k.o");
        for file in ["k.s", "k.o"] {
            let functions = json(&desk, &format!("gfxasm graph --json {file}"))["functions"].take();
            assert_eq!(functions[0]["blocks"][0]["exit"], "return");
            let callee = |block: usize| &functions[1]["blocks"][block]["calls"][0]["name"];
            assert_eq!((callee(1), callee(2)), (&json!("f"), &Value::Null), "{file} {visibility}");
        }
    }
}

#[test]
fn dot_has_a_cluster_for_each_loop_and_keeps_names_as_text() {
    let desk = desk("gfx900", &kernel("\"a&b\\\"c\"", NESTED, ""));
    let dot = desk.ok("gfxasm graph k.s");
    assert_has(
        &dot,
        &[
            "digraph",
            "a&amp;b",
            "\\\"c",
            "cluster_0_0",
            "f0b1 [",
            "cluster_0_1",
            "f0b2 [",
            "f0b2 -> f0b2",
            "f0b3 -> f0b1",
        ],
    );
    assert_eq!(dot.matches('{').count(), dot.matches('}').count());
    desk.put("old.html", "old").fails("gfxasm graph k.s --kernel none -o old.html", 2, "nothing matches");
    assert_eq!(desk.text("old.html"), "old");
}

/// Two waves go three times through a loop whose lanes all use one bank, and then race for it.
pub(crate) fn racing() -> crate::support::Desk {
    let code = "v_and_b32 v1, 63, v0; v_lshlrev_b32 v1, 7, v1; s_mov_b32 s8, 3
                again: ds_write_b32 v1, v0; s_add_i32 s8, s8, -1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 again
                s_cbranch_execnz done; never: s_cbranch_scc1 never; done: s_endpgm";
    let idle = ".kernel idle;s_endpgm;.end_kernel";
    let desk = desk(
        "gfx942",
        &format!("{idle};.kernel k;.argument y, buffer;.lds 8192;{code};.end_kernel").replace(';', "\n"),
    );
    let argument = "type = 'u32'\ncount = 1\nfill = 0\nexpect = [1]\nsave = 'y.npy'";
    desk.put("launch.toml", format!("kernel = 'k'\ngroups = [1]\ngroup_size = [128]\n[[argument]]\n{argument}"));
    desk
}

#[test]
fn a_launch_adds_its_counts_and_findings_and_saves_nothing() {
    let desk = racing();
    desk.ok("gfxasm asm k.s --emit obj -o k.o");
    for file in ["k.s", "k.o"] {
        let functions = json(&desk, &format!("gfxasm graph {file} --launch launch.toml --json"))["functions"].take();
        let (found, store) = (&functions[0], &functions[0]["instructions"][3]["counts"]);
        assert_eq!([column(&functions, "name"), column(&found["loops"], "passes")], [json!(["k"]), json!([6, null])]);
        assert_eq!([&store["executed"], &store["active_lanes"], &store["bank_conflicts"]], [6, 6 * 64, 6 * 62]);
        let of_run = found["findings"].as_array().unwrap().iter().filter(|it| it["by"] == "run");
        let of_run: Value = of_run.map(|it| json!([it["rule"], it["instruction"], it["other"]])).collect();
        assert_eq!(of_run, json!([["lds-race", 3, 3], ["mismatch", null, null]]));
    }
    assert!(!desk.path("y.npy").exists());
    desk.fails("gfxasm graph k.s --launch launch.toml --max-steps 5 -o g.html", 0, "counts are partial [step-limit]");
    desk.fails("gfxasm graph k.s --launch launch.toml -o g.dot", 2, "--format html");
}
