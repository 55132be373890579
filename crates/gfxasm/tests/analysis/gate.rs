//! `diff` as a gate: pairs, verdicts, loops and `--fail-if`.

use serde_json::json;

use crate::support::{Desk, assert_has};
use crate::{column, desk, json};

const MEASURES: [&str; 6] = ["scratch", "spills", "vgprs", "occupancy", "size", "loops"];
const CODE: &str = "v_mov_b32 v99, 0; top: v_add_u32 v1, v0, v1; s_cbranch_scc0 top; s_sleep 1; s_endpgm";

fn block(name: &str, code: &str) -> String {
    format!(".kernel {name}\n{}\n.end_kernel\n", code.replace(';', "\n"))
}

fn builds(before: &str, after: &str) -> Desk {
    let desk = desk("gfx900", before);
    desk.put("old.s", desk.text("k.s")).change("k.s", before, after);
    desk
}

fn failing(desk: &Desk, files: &str) -> Vec<&'static str> {
    let fails = |measure: &&str| {
        let done = desk.run(&format!("gfxasm diff {files} --fail-if {measure}"));
        assert_eq!(done.code, Some(done.errors.contains(&format!("worse in {measure}")).into()), "{}", done.errors);
        done.code == Some(1)
    };
    MEASURES.into_iter().filter(fails).collect()
}

#[test]
fn each_measure_fails_only_for_its_own_figure_and_only_one_way() {
    let cases: [(&str, &str, &[&str]); 6] = [
        ("v99", "v100", &["vgprs"]),
        ("v99", "v200", &["vgprs", "occupancy"]),
        ("s_endpgm", "s_endpgm; .amdhsa_uses_dynamic_stack 1", &["scratch"]),
        ("s_sleep 1", "s_sleep 1; s_sleep 1", &["size"]),
        ("s_cbranch_scc0 top; s_sleep 1", "s_sleep 1; s_cbranch_scc0 top", &["loops"]),
        ("s_sleep 1", "s_sleep 2", &[]),
    ];
    for (from, to, worse) in cases {
        let desk = builds(&block("k", CODE), &block("k", &CODE.replace(from, to)));
        assert_eq!((failing(&desk, "old.s k.s"), failing(&desk, "k.s old.s")), (worse.to_vec(), vec![]), "{to}");
        assert_eq!(desk.run("gfxasm diff old.s k.s").code, Some(1));
    }
    builds(&block("k", CODE), "").fails("gfxasm diff old.s old.s --fail-if size,speed", 2, "the measures are scratch");
}

#[test]
fn a_build_that_saves_registers_by_spilling_is_worse() {
    let desk = builds(&block("k", CODE), &block("k", &CODE.replace("v99, 0", "v9, 0; .scratch 360")));
    desk.ok("gfxasm lift k.s -o k.s.lifted");
    desk.change("k.s.lifted", "    .vgpr_count:", "    .vgpr_spill_count: 90\n    .vgpr_count:");
    assert_eq!(failing(&desk, "old.s k.s.lifted"), ["scratch", "spills"]);
    assert_has(&desk.run("gfxasm diff old.s k.s.lifted").out, &["worse (worse in scratch, spills)\n", "100 -> 10"]);
    let found = &json(&desk, "gfxasm diff old.s k.s.lifted --json")["functions"][0];
    assert_eq!([&found["verdict"], &found["better"]], [&json!("worse"), &json!([])]);
    assert_eq!(found["worse"][0], json!({"measure": "scratch", "name": "scratch_bytes", "before": 0, "after": 360}));
    assert_eq!(found["resources"][0], json!({"name": "vgprs", "before": 100, "after": 10}));
    assert_eq!(json(&desk, "gfxasm diff k.s old.s --json")["functions"][0]["verdict"], "mixed");
}

#[test]
fn lone_kernels_and_named_pairs_are_compared_whatever_their_names() {
    let desk = builds(&block("first", CODE), &block("_Z6secondv", CODE));
    let found = json(&desk, "gfxasm diff old.s k.s --json");
    assert_eq!(found["functions"][0]["resources"], json!([{"name": "name", "before": "first", "after": "_Z6secondv"}]));
    desk.ok("gfxasm diff old.s k.s --pair first=second");
    desk.ok("gfxasm diff old.s k.s --fail-if size");

    let short = block("b", "s_endpgm");
    let desk = builds(&(block("a", CODE) + &short), &(block("c", "s_endpgm") + &block("d", CODE)));
    desk.fails("gfxasm diff old.s k.s --fail-if size", 2, "no function in common");
    desk.ok("gfxasm diff old.s k.s --pair a=d --pair b=c");
    desk.fails("gfxasm diff old.s k.s --pair a=c --fail-if size", 0, "d is not judged");
    desk.fails("gfxasm diff old.s k.s --pair b=d --fail-if size", 1, "d: code_bytes 4 -> 20");
    let found = json(&desk, "gfxasm diff old.s k.s --pair b=d --json")["functions"].take();
    assert_eq!(
        [column(&found, "name_before"), column(&found, "name")],
        [json!([null, "b", null]), json!(["a", "d", "c"])]
    );
    for (pairs, cause) in
        [("x=c", "first build is called 'x'"), ("a=?", "2 functions"), ("a=c --pair b=c", "twice"), ("a", "=")]
    {
        desk.fails(&format!("gfxasm diff old.s k.s --pair {pairs}"), 2, cause);
    }
}

#[test]
fn each_loop_finds_its_partner_though_another_is_added() {
    let [read, add] =
        ["ds_read_b32 v1, v0", "v_add_u32 v1, v0, v1"].map(|body| format!("1: {body}; s_cbranch_scc0 1b"));
    let longer = add.replace("1:", "1: s_sleep 1;");
    let desk = builds(
        &block("k", &format!("{read}; {add}; s_endpgm")),
        &block("k", &format!("1: s_cbranch_vccz 1b; {read}; {longer}; s_endpgm")),
    );
    let loops = json(&desk, "gfxasm diff old.s k.s --json")["functions"][0]["loops"].take();
    let sizes = ["before", "after"].map(|side| column(&column(&loops, side), "instructions"));
    assert_eq!(sizes, [json!([null, 2, 2]), json!([1, 2, 3])]);
    assert_eq!(loops[1]["after"]["mix"], json!({"data-share": 1, "branch": 1}));
    let expected =
        ["loop_instructions  4 -> 6", "added, 1 instruction (1 branch)", "instructions 2 -> 3, control 0 -> 1"];
    assert_has(&desk.run("gfxasm diff old.s k.s").out, &expected);
}
