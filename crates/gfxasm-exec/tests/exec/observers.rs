//! Traces, stops, profiles and the comparison of two builds.

use std::path::Path;

use gfxasm_exec::{Launch, Number, Rival, Settings};

use crate::support::{observed, words, wrapped};

const LOOP: &str = "v_mov_b32 v2, 0\ns_mov_b32 s6, 0\ntop:\nv_add_u32 v2, v2, v0\ns_add_u32 s6, s6, 1\n\
                    s_cmp_lt_u32 s6, 3\ns_cbranch_scc1 top\nlast:\nglobal_store_dword v1, v2, s[4:5]";

fn traced(change: impl FnOnce(&mut gfxasm_exec::Trace)) -> (String, bool) {
    let (folder, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
    settings.trace.file = Some(folder.path().join("trace"));
    change(&mut settings.trace);
    let report = observed("gfx942", 128, LOOP, &settings).unwrap();
    assert_eq!(words(&report)[127], 3 * 127);
    (std::fs::read_to_string(folder.path().join("trace")).unwrap(), report.trace_is_cut)
}

#[test]
fn a_trace_has_only_what_was_chosen() {
    let (text, _) = traced(|trace| {
        (trace.choice.waves, trace.choice.lanes, trace.places) = (vec![1], vec![0, 2], vec!["top".into()]);
    });
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    assert_eq!((lines.len(), lines[0]), (7, "group (0, 0, 0), wave 1:"), "{text}");
    assert!(lines[5].ends_with("v_add_u32_e32 v2, v2, v0"), "{text}");
    assert_eq!(lines[6], "v2 = [0] 0x000000c0  [2] 0x000000c6");
}

#[test]
fn a_trace_in_json_has_what_a_store_stored() {
    let (text, _) = traced(|trace| {
        (trace.is_json, trace.choice.lanes, trace.places) = (true, vec![5], vec!["last..last+8".into()]);
    });
    assert_eq!(text.lines().count(), 4, "{text}");
    assert!(text.lines().next().unwrap().contains(r#""stored":{"v2":[15]}"#), "{text}");
}

#[test]
fn a_trace_stops_at_its_limit_and_says_so() {
    let (text, is_cut) = traced(|trace| trace.most_bytes = 300);
    assert!(is_cut && text.len() < 400 && text.ends_with("at its limit of 300 bytes\n"), "{text}");
}

#[test]
fn a_run_stops_at_a_label_with_its_registers() {
    let mut settings = Settings::default();
    (settings.trace.stop, settings.trace.arrival) = (Some("top".into()), 3.try_into().unwrap());
    settings.trace.choice.waves = vec![1];
    let report = observed("gfx942", 128, &format!("ds_write_b32 v1, v0\n{LOOP}"), &settings).unwrap();
    let stopped = report.stopped.unwrap();
    let register = |name| &stopped.registers.iter().find(|register| register.0.to_string() == name).unwrap().1;
    assert_eq!((report.findings, register("s6")[0], register("v2")[1], stopped.lds[100]), (vec![], 2, 130, 100));
    for (place, cause) in
        [("nowhere", "no such label"), ("top+2", "no instruction there"), (":3", "no instruction comes")]
    {
        settings.trace.stop = Some(place.into());
        let error = observed("gfx942", 128, LOOP, &settings).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_profile_counts_lanes_conflicts_segments_and_loops() {
    let mut settings = Settings::default();
    settings.profiles = true;
    let body = format!(
        "{LOOP}\nds_read_b32 v3, v1\nv_lshlrev_b32 v4, 2, v1\nds_read_b32 v3, v4\nds_read_b128 v[8:11], v4\n\
         global_load_dword v3, v4, s[4:5]\ns_mov_b64 exec, 7\nv_mov_b32 v5, 0\nds_read_b32 v6, v5"
    );
    let report = observed("gfx942", 64, &body, &settings).unwrap();
    let profile = report.profile.unwrap();
    let of = |text: &str| profile.instructions.iter().find(|it| it.instruction == text).unwrap().counts;
    // With a stride of four words, each half of the wave uses 8 banks, four times each.
    let loads = ["ds_read_b32 v3, v1", "ds_read_b32 v3, v4", "ds_read_b128 v[8:11], v4", "ds_read_b32 v6, v5"];
    assert_eq!(loads.map(|text| of(text).bank_conflicts), [0, 6, 0, 0]);
    let accesses = ["global_store_dword v1, v2, s[4:5]", "global_load_dword v3, v4, s[4:5]"];
    assert_eq!(accesses.map(|text| of(text).segments), [2, 8]);
    assert_eq!((of(loads[3]).active_lanes, of(loads[3]).lanes), (3, 64));
    assert_eq!(profile.loops.iter().map(|it| (it.passes, it.counts.executed)).collect::<Vec<_>>(), [(3, 12)]);
    assert_eq!(profile.total.executed, report.instructions);
}

#[test]
fn two_builds_differ_at_an_element_that_a_named_store_wrote() {
    let text = "groups = [1]\ngroup_size = [128]\n[[argument]]\ntype = 'u32'\ncount = 128";
    let launch = Launch::parse(text, Path::new("")).unwrap();
    let compare = |edited: &str| {
        let objects = [LOOP, edited].map(|body| wrapped("gfx942", body));
        let rivals = objects.each_ref().map(|object| Rival { object, lines: None, kernel: None });
        launch.compare(rivals, &Settings::default()).unwrap()
    };
    assert!(compare("v_mul_u32_u24 v2, 3, v0\nglobal_store_dword v1, v2, s[4:5]").same);
    let differences = compare(&format!("{LOOP}\nv_cmpx_lt_u32 vcc, 0x45, v0\nglobal_store_byte v1, v0, s[4:5]"));
    let buffer = &differences.buffers[0];
    assert_eq!((differences.same, buffer.index, buffer.values), (false, 70, [210, 70].map(Number::Integer)));
    let stores = buffer.stores.clone().unwrap().map(Option::unwrap).map(|it| (it.place.instruction.unwrap(), it.lane));
    let wanted = ["global_store_dword v1, v2, s[4:5]", "global_store_byte v1, v0, s[4:5]"];
    assert_eq!(stores, wanted.map(|text| (text.to_owned(), 6)));
    let faulty = compare("s_trap 2");
    assert_eq!((faulty.same, faulty.buffers.len(), faulty.findings[1].len()), (false, 0, 1));
}
