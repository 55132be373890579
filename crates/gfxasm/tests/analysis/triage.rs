//! Choosing among the findings of `check`: by name, by a comment, and by a baseline.

use serde_json::{Value, json};

use crate::support::Desk;
use crate::{column, desk, json};

const HAZARD: &str = "v_rcp_f32 v4, v4\nv_mul_f32 v5, v4, v4";
const UNWAITED: &str = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1";

/// A function, whose first instruction is on line 4.
fn code(lines: &str) -> Desk {
    desk("gfx942", &format!(".type f,@function\nf:\n{lines}\ns_endpgm\n"))
}

fn found(desk: &Desk, flags: &str, field: &str) -> Value {
    column(&json(desk, &format!("gfxasm check --json k.s {flags}"))["findings"], field)
}

#[test]
fn a_finding_has_its_facts_as_fields() {
    let mut finding = json(&code(HAZARD), "gfxasm check --json k.s")["findings"][0].take();
    let other = finding["other"].take();
    assert_eq!([&other["instruction"], &other["line"]], [&json!("v_rcp_f32_e32 v4, v4"), &json!(4)]);
    assert_eq!(other["address"].as_u64().unwrap() + 4, finding["address"]);
    let facts = ["instruction", "hazard", "source", "registers", "fix"].map(|key| finding[key].take());
    assert_eq!(
        json!(facts),
        json!(["v_mul_f32_e32 v5, v4, v4", "trans-use", "undisputed", "v4", {"insert": ["s_nop 0"]}])
    );
}

#[test]
fn the_narrowest_name_decides() {
    let desk = code(&format!("{HAZARD}\n{UNWAITED}"));
    for (flags, rules, exit) in [
        ("", json!(["missing-wait", "hazard"]), 0),
        ("--allow hazard", json!(["missing-wait"]), 0),
        ("--allow trans-use,missing-wait --deny warnings", json!([]), 0),
        ("--allow warnings --deny trans-use", json!(["hazard"]), 1),
        ("--deny hazard --allow trans-use", json!(["missing-wait"]), 0),
        ("--deny missing-wait", json!(["missing-wait", "hazard"]), 1),
        ("--deny alignment", json!(["missing-wait", "hazard"]), 0),
    ] {
        assert_eq!(found(&desk, flags, "rule"), rules, "{flags}");
        assert_eq!(desk.run(&format!("gfxasm check k.s {flags}")).code, Some(exit), "{flags}");
    }
    desk.fails("gfxasm check k.s --allow hazzard", 2, "no rule or hazard is called 'hazzard'");
}

#[test]
fn a_comment_waives_its_own_instruction() {
    let pair = format!(".macro pair\n{HAZARD}\n.endm");
    for (source, left) in [
        (format!("{HAZARD} ; gfxasm: allow trans-use\n{HAZARD}"), json!([7])),
        (format!("{HAZARD} // gfxasm:allow missing-wait , hazard because of X\r\n{HAZARD}"), json!([7])),
        (format!("{HAZARD} ; gfxasm: allow missing-wait hazard"), json!([5])),
        (HAZARD.replace('\n', "\n; gfxasm: allow hazard\r\n; since\n"), json!([])),
        (HAZARD.replace('\n', " ; gfxasm: allow hazard\n"), json!([5])),
        (format!("{pair}\npair ; gfxasm: allow hazard\npair"), json!([9])),
        (pair.replace("\n.endm", " ; gfxasm: allow hazard\n.endm\npair\npair"), json!([])),
    ] {
        let desk = code(&source);
        assert_eq!(found(&desk, "", "line"), left, "{source}");
        let exit = desk.run("gfxasm asm k.s --check --deny warnings").code;
        assert_eq!(exit, Some((left != json!([])).into()), "{source}");
    }
}

#[test]
fn a_comment_in_a_descriptor_waives_its_findings() {
    let desk = Desk::new();
    desk.put("k.s", crate::SAXPY).change("k.s", ".amdhsa_kernarg_size 24", ".amdhsa_kernarg_size 0");
    let line = crate::SAXPY.lines().position(|line| line.contains(".amdhsa_kernel")).unwrap() + 1;
    assert_eq!(found(&desk, "", "line"), json!([line]));
    desk.change("k.s", "_size 0", "_size 0 ; gfxasm: allow kernarg-size");
    assert_eq!(found(&desk, "", "line"), json!([]));
}

#[test]
fn a_baseline_leaves_just_the_new_finding_among_many_that_look_the_same() {
    let (sound, long) = (HAZARD.replace('\n', "\ns_nop 0\n"), "s_nop 3\n".repeat(5));
    let rounds = |fourth: &str| [HAZARD, HAZARD, HAZARD, fourth, HAZARD, HAZARD].join(&format!("\n{long}"));
    let desk = code(&rounds(&sound));
    desk.ok("gfxasm asm k.s -o k.co");
    desk.ok("gfxasm check k.co --write-baseline known.json --deny warnings");
    let against =
        |lines: &str| found(code(lines).put("known.json", desk.bytes("known.json")), "--baseline known.json", "line");
    assert_eq!(against(&rounds(&sound)), json!([]));
    assert_eq!(against(&format!("{long}{}\n{long}", rounds(&sound))), json!([]));
    assert_eq!(against(&rounds(HAZARD)), json!([26]));
    assert_eq!(against(&format!("{long}{}", rounds(HAZARD))), json!([31]));
    assert_eq!(against(&format!("{UNWAITED}\n{}", rounds(&sound))), json!([5]));
}

#[test]
fn a_baseline_of_version_1_is_read_and_any_other_file_is_refused() {
    let stored = r#"{"gfxasm_baseline": 1, "findings": [
        {"rule":"hazard","hazard":"trans-use","kernel":"f","at":"v_mul_f32_e32 v5, v4, v4",
         "other":"v_rcp_f32_e32 v4, v4","site":{"from_start":1,"from_end":1,"around":7}}]}"#;
    let desk = code(HAZARD);
    desk.put("known.json", format!("\u{feff}{stored}")).ok("gfxasm check k.s --baseline known.json --deny warnings");
    for (from, to, cause) in [(": 1,", ": 2,", "version 2"), ("gfxasm_", "", "not a baseline"), ("rule", "", "damaged")]
    {
        desk.put("known.json", stored.replacen(from, to, 1)).fails("gfxasm check k.s --baseline known.json", 2, cause);
    }
    desk.fails("gfxasm check k.s --write-baseline k.s", 2, "k.s");
}
