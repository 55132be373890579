//! `run` and `eval`, as users type them.

mod support;

use serde_json::{Value, json};
use support::{Desk, Done, assert_has};

fn desk() -> Desk {
    let desk = Desk::new();
    desk.put("saxpy.s", include_str!("../../../examples/saxpy.s"));
    desk.put("saxpy.toml", include_str!("../../../examples/saxpy.toml"));
    desk
}

#[test]
fn the_example_passes_and_an_edit_names_the_wrong_element() {
    let desk = desk();
    assert_has(&desk.ok("gfxasm run saxpy.s --launch saxpy.toml"), &["argument 4 (y)", "12.0", "0 findings"]);
    desk.change("saxpy.s", "v_fmac_f32", "v_mul_f32");
    let done = desk.run("gfxasm run saxpy.s --launch saxpy.toml");
    assert_eq!(done.code, Some(1));
    assert_has(&done.out, &["argument 4 (y)", "5 of 6", "element 0 is 0.0, not 0.5", "[mismatch]"]);
}

#[test]
fn a_fault_has_its_wave_lane_and_line() {
    let desk = desk();
    desk.change("saxpy.toml", "value = 5", "value = 7");
    let done = desk.run("gfxasm run saxpy.s --launch saxpy.toml --json");
    let finding = &serde_json::from_str::<Value>(&done.out).unwrap()["findings"][0];
    let line = 1 + desk.text("saxpy.s").lines().position(|line| line.contains("global_load_dword v1")).unwrap();
    let got = ["rule", "group", "wave", "lane", "file", "line"].map(|key| &finding[key]);
    assert_eq!((done.code, json!(got)), (Some(1), json!(["out-of-bounds", [0, 0, 0], 0, 6, "saxpy.s", line])));
}

#[test]
fn flags_and_a_template_are_launches_too() {
    let desk = desk();
    let flags = "--group-size 256 --arg u32=2 --arg f32=3 --arg f32[]=1,2 --arg f32[2]=0.5";
    assert_has(&desk.ok(&format!("gfxasm run saxpy.s {flags}")), &["argument 4 (y)", "3.5, 6.5"]);
    desk.put("template.toml", desk.ok("gfxasm run saxpy.s --template"));
    desk.ok("gfxasm run saxpy.s --launch template.toml");
    desk.fails("gfxasm run saxpy.s --group-size 256 --arg u32=2", 2, "the kernel takes 4");
    desk.change("saxpy.toml", "\"u32\"", "\"u64\"");
    desk.fails("gfxasm run saxpy.s --launch saxpy.toml", 2, "saxpy.toml:9: error: argument 1");
}

#[test]
fn eval_shows_results_and_exits_3_on_what_the_model_lacks() {
    let desk = Desk::new();
    let eval =
        |flags: &str, source| Done::of(desk.command(&format!("gfxasm eval --target gfx900 {flags}")).arg(source));
    assert_has(
        &eval("--set v0=1.5,2.5", "v_add_f32 v1, v0, v0").out,
        &["lane 0", "0x40400000", "f32 3.0", "lanes 2-63"],
    );
    let registers =
        &serde_json::from_str::<Value>(&eval("--json --set s1=-1", "s_add_u32 s0, s1, 3").out).unwrap()["registers"];
    assert_eq!(registers, &json!({"s0": 2, "s1": u32::MAX, "scc": 1}));
    assert_has(&desk.ok("gfxasm eval --target gfx900 --hex 7E000287"), &["v0", "0x00000007"]);
    assert_eq!(eval("", "exp mrt0 v0, v0, v0, v0").code, Some(3));
    assert_eq!(eval("", "v_mov_b32 v0, 1; v_mov_b32 v1, 2").code, Some(2));
    assert_eq!(eval("--set v256=1", "s_nop 0").code, Some(2));
}

fn racing() -> Desk {
    let desk = Desk::new();
    desk.put("reverse.s", include_str!("../../../examples/reverse.s"));
    desk.put("reverse.toml", include_str!("../../../examples/reverse.toml"));
    desk
}

const SANITIZE: &str = "gfxasm run reverse.s --launch reverse.toml --sanitize";

fn rules(desk: &Desk, flags: &str) -> (Option<i32>, Vec<Value>) {
    let done = desk.run(&format!("{SANITIZE} --json {flags}"));
    let report: Value = serde_json::from_str(&done.out).unwrap();
    (done.code, report["findings"].as_array().unwrap().iter().map(|finding| finding["rule"].clone()).collect())
}

#[test]
fn the_manuals_race_goes_from_its_symptom_to_its_fix() {
    let desk = racing();
    assert_eq!(json!(rules(&desk, "")), json!([1, ["lds-race", "uninitialised", "mismatch"]]));
    desk.change("reverse.s", "    ds_read_b32", "    s_barrier\n    ds_read_b32");
    desk.ok("gfxasm run reverse.s --launch reverse.toml");
    let done = desk.run(SANITIZE);
    assert_has(&done.out, &["reverse.s:18: error", "`s_waitcnt lgkmcnt(0)` before the barrier", "(reverse.s:14)"]);
    desk.change("reverse.s", "    s_barrier", "    s_waitcnt lgkmcnt(0)\n    s_barrier");
    assert_eq!(json!(rules(&desk, "")), json!([0, []]));
}

#[test]
fn text_counts_the_later_findings_of_a_rule() {
    let desk = racing();
    desk.change("reverse.s", "    ds_read_b32 v2, v3", ".rept 8\nds_read_b32 v2, v3\n.endr");
    let out = desk.run(SANITIZE).out;
    assert_eq!(out.matches("[lds-race]").count(), 5, "{out}");
    assert_has(&out, &["[mismatch]", "and 3 more of lds-race", "10 findings"]);
}

#[test]
fn only_the_sanitizers_findings_can_be_waived() {
    let desk = racing();
    assert_eq!(json!(rules(&desk, "--allow lds-race,uninitialised")), json!([1, ["mismatch"]]));
    desk.fails(&format!("{SANITIZE} --allow mismatch"), 2, "no rule or hazard is called 'mismatch'");
    desk.change("reverse.s", "    ds_read_b32 v2, v3", "    s_barrier\n    ds_read_b32 v2, v3");
    desk.ok(&format!("{SANITIZE} --write-baseline known.json"));
    // The known finding has moved, and the new one is still reported.
    desk.change("reverse.s", "    s_waitcnt vmcnt(0)\n", "    s_nop 0\n    s_nop 0\n");
    assert_eq!(json!(rules(&desk, "--baseline known.json")), json!([1, ["missing-wait"]]));
    desk.change("reverse.s", "ds_write_b32 v1, v2", "ds_write_b32 v1, v2 ; gfxasm: allow missing-wait");
    assert_eq!(json!(rules(&desk, "--baseline known.json")), json!([0, []]));
}

#[test]
fn a_trace_never_replaces_an_input_and_a_stop_knows_the_sources_labels() {
    let desk = racing();
    desk.change("reverse.s", "    ds_read_b32", ".Lload:\n    ds_read_b32");
    let run = "gfxasm run reverse.s --launch reverse.toml";
    for input in ["reverse.s", "reverse.toml"] {
        desk.fails(&format!("{run} --trace {input}"), 2, "it is an input of this run");
    }
    desk.fails(&format!("{run} --trace t --trace-waves 2"), 2, "a group has no wave 2");
    let stopped = desk.ok(&format!("{run} --stop-at .Lload --trace-lanes 3 --trace t.jsonl --trace-at :14"));
    assert_has(&stopped, &["(reverse.s:18)", "v3 = [3] 0x000001f0", "lds at 0x0020 = 0x00000008", "it was stopped"]);
    let record: Value = serde_json::from_str(&desk.text("t.jsonl")).unwrap();
    assert_eq!(json!([record["line"], record["addresses"], record["stored"]]), json!([14, [12], {"v2": [3]}]));
}

#[test]
fn diff_runs_both_builds_and_saves_nothing() {
    let desk = desk();
    desk.change("saxpy.toml", "expect", "save = \"y.npy\"\nexpect");
    desk.put("renamed.s", desk.text("saxpy.s").replace("saxpy", "other"));
    assert_has(&desk.ok("gfxasm diff saxpy.s renamed.s --run saxpy.toml"), &["every buffer is the same"]);
    desk.change("renamed.s", "v_fmac_f32", "v_mul_f32");
    let done = desk.run("gfxasm diff saxpy.s renamed.s --run saxpy.toml --json");
    let buffer = &serde_json::from_str::<Value>(&done.out).unwrap()["buffers"][0];
    let got = json!([done.code, buffer["index"], buffer["values"], buffer["stores"][1]["file"]]);
    assert_eq!((got, desk.path("y.npy").exists()), (json!([1, 0, [0.5, 0.0], "renamed.s"]), false));
}
