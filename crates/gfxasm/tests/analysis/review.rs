//! `check` on several files, and the forms of its output.

use serde_json::json;

use crate::support::{Desk, assert_has};
use crate::{SAXPY, column, json};

const HAZARD: &str = "v_rcp_f32 v4, v4\nv_mul_f32 v5, v4, v4\n";

/// A function, whose first instruction is on line 4.
fn code(processor: &str, lines: &str) -> String {
    format!(".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"\n.type f,@function\nf:\n{lines}s_endpgm\n")
}

fn tree() -> Desk {
    let desk = Desk::new();
    ["lib/deep", "lib/.git", "empty"].iter().for_each(|name| std::fs::create_dir_all(desk.path(name)).unwrap());
    desk.put("lib/b.s", code("gfx942", HAZARD)).put("lib/deep/c.S", code("gfx950", HAZARD)).put("lib/sound.s", SAXPY);
    desk.put("lib/.git/d.s", code("gfx942", HAZARD)).put("lib/notes.txt", code("gfx942", HAZARD));
    desk.put("lib/host.s", "movl %eax, %ebx\n").put("lib/picture.png", b"\x89PNG\0\0").put("lib/nothing.co", "");
    desk.ok("gfxasm asm lib/b.s -o lib/a.co");
    desk
}

#[test]
fn a_folder_gives_its_objects_and_sources_in_order() {
    let desk = tree();
    let inputs = |rest: &str| column(&json(&desk, &format!("gfxasm check --json {rest}"))["findings"], "input");
    assert_eq!(inputs("lib"), json!(["lib/a.co", "lib/b.s", "lib/deep/c.S"]));
    assert_eq!(inputs("lib/deep lib/notes.txt"), json!(["lib/deep/c.S", "lib/notes.txt"]));
    assert_has(&desk.ok("gfxasm check lib"), &["0 errors, 3 warnings in 4 files\n"]);
    desk.ok("gfxasm check lib --write-baseline lib/known.json");
    assert_has(&desk.ok("gfxasm check lib --baseline lib/known.json --deny warnings"), &["; 3 in the baseline\n"]);
    std::fs::remove_file(desk.path("lib/host.s")).unwrap();
    assert_eq!(inputs("lib --target gfx950"), json!(["lib/deep/c.S"]));
    desk.fails("gfxasm check empty", 2, "empty: error: this folder has no code object");
    desk.fails("gfxasm check lib --target gfx900", 2, "for --target gfx900");
}

#[test]
fn a_bad_file_stops_no_other_and_decides_the_exit_code() {
    let desk = tree();
    desk.put("lib/cut.co", &desk.bytes("lib/a.co")[..200]).put("typo.s", code("gfx942", "v_mvo_b32 v0, 0\n"));
    assert_has(&desk.fails("gfxasm check typo.s lib/b.s", 1, "typo.s:4").out, &["1 warning"]);
    assert_has(&desk.fails("gfxasm check gone.s typo.s lib/b.s", 2, "gone.s: error").out, &["1 warning"]);
    assert_has(&desk.fails("gfxasm check lib", 2, "lib/cut.co: error").out, &["3 warnings"]);
    desk.fails("gfxasm check lib --write-baseline known.json", 2, "lib/cut.co");
    assert!(!desk.path("known.json").exists());
    assert_eq!(json(&desk, "gfxasm check lib --sarif")["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn text_groups_repeats_and_starts_with_what_is_most_likely_real() {
    let rare = "v_exp_f32 v4, v4\nv_add_f32 v5, v4, v4\n";
    let lines = HAZARD.repeat(9) + rare + "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\ns_cbranch_scc0 1000\n";
    let desk = Desk::new();
    desk.put("k.s", code("gfx942", &lines));
    let summary = "      1  error    branch-target\n     10  warning  hazard trans-use\n      1  warning  missing-wait\n\
                   1 error, 11 warnings\n";
    let others = "\n    and 8 more like it: k.s:7, k.s:9, k.s:11, k.s:13, k.s:15, k.s:17, ... (--all shows each)\n";
    let order = ["k.s:26: error", "k.s:25: warning", "k.s:23: warning", "k.s:5: warning", others, summary];
    assert_has(&desk.run("gfxasm check k.s").out, &order);
    assert_has(&desk.run("gfxasm check k.s --deny hazard").out, &["k.s:26: ", "k.s:23: ", "k.s:5: ", "k.s:25: "]);
    assert_eq!(desk.run("gfxasm check k.s --all").out.matches(": warning: ").count(), 11);
    assert_eq!(desk.run("gfxasm check k.s --summary").out, summary);
    let report = json(&desk, "gfxasm check k.s --json --allow missing-wait");
    assert_eq!(
        report["summary"][1],
        json!({"rule": "hazard", "hazard": "trans-use", "severity": "warning", "count": 10})
    );
    assert_eq!(report["waived"], json!({"allowed": 1, "known": 0}));
    desk.fails("gfxasm check k.s --json --sarif", 2, "cannot be used with");
}

#[test]
fn sarif_has_each_finding_with_its_rule_and_its_places() {
    let desk = Desk::new();
    desk.put("größe#1.s", code("gfx942", HAZARD)).ok("gfxasm asm größe#1.s -o k.co");
    let log = json(&desk, "gfxasm check ./größe#1.s k.co --sarif");
    let (run, results) = (&log["runs"][0], &log["runs"][0]["results"]);
    assert_eq!(log["version"], "2.1.0");
    assert_eq!(column(results, "level"), json!(["warning", "warning"]));
    assert_eq!(run["tool"]["driver"]["rules"][results[0]["ruleIndex"].as_u64().unwrap() as usize]["id"], "hazard");
    let [source, other, binary] = [&results[0]["locations"], &results[0]["relatedLocations"], &results[1]["locations"]]
        .map(|places| &places[0]["physicalLocation"]);
    assert_eq!(source["artifactLocation"]["uri"], "gr%C3%B6%C3%9Fe%231.s");
    assert_eq!([&source["region"]["startLine"], &other["region"]["startLine"]], [5, 4]);
    assert_eq!(binary["artifactLocation"]["uri"], "k.co");
    assert_eq!(binary["address"]["absoluteAddress"], results[1]["properties"]["address"]);
    assert_eq!(json(&desk, "gfxasm check k.co --sarif --deny hazard")["runs"][0]["results"][0]["level"], "error");
}
