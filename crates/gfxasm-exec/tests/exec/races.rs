//! The sanitizers of LDS.

use gfxasm_exec::Rule::{LdsOutOfBounds, LdsRace, MissingWait};
use gfxasm_exec::{Finding, Settings};

use crate::support::{instructions, observed, only, sanitized};

const BARRIER: &str = "s_waitcnt lgkmcnt(0)\ns_barrier";
/// `v3` is the word of the same lane in the other wave.
const OTHER: &str = "v_xor_b32 v3, 256, v1";
/// The first wave goes on, and the second goes to `second`.
const PART: &str = "v_readfirstlane_b32 s6, v0\ns_cmp_eq_u32 s6, 0\ns_cbranch_scc0 second";

/// In two waves of 64, which must find the same rules in whatever order they take their turns.
fn findings(body: &str) -> Vec<Finding> {
    let (first, mut settings) = (sanitized("gfx942", 128, body), Settings::default());
    for seed in 1..6 {
        (settings.sanitizes, settings.seed) = (true, seed);
        let others = observed("gfx942", 128, body, &settings).unwrap().findings;
        assert_eq!(others.is_empty(), first.is_empty(), "seed {seed}: {first:#?} {others:#?}");
    }
    first
}

#[test]
fn a_race_names_both_instructions_once() {
    let (store, load) = ("ds_write_b32 v1, v0", "ds_read_b32 v2, v3");
    let finding = only(findings(&format!("{OTHER}\n{store}\n{load}")), LdsRace);
    assert!([[store, load], [load, store]].contains(&instructions(&finding)), "{finding}");
    assert_ne!(finding.places[0].wave, finding.other.unwrap().wave);
    assert_eq!(findings(&format!("{OTHER}\n{store}\n{BARRIER}\n{load}")), []);
}

#[test]
fn a_store_must_come_after_the_loads_of_other_waves() {
    let start = format!("{OTHER}\nds_write_b32 v1, v0\n{BARRIER}\nds_read_b32 v2, v3");
    only(findings(&format!("{start}\nds_write_b32 v1, v1 offset:0")), LdsRace);
    assert_eq!(findings(&format!("{start}\n{BARRIER}\nds_write_b32 v1, v1")), []);
}

#[test]
fn a_barrier_does_not_wait_for_lds() {
    let finding = only(findings(&format!("{OTHER}\nds_write_b32 v1, v0\ns_barrier\nds_read_b32 v2, v3")), MissingWait);
    assert!(finding.message.contains("insert `s_waitcnt lgkmcnt(0)` before the barrier"), "{finding}");
}

#[test]
fn bytes_of_one_word_are_apart_and_equal_stores_do_not_race() {
    assert_eq!(findings("v_lshrrev_b32 v3, 6, v0\nds_write_b8 v3, v3\nds_read_u8 v2, v3"), []);
    assert_eq!(findings("v_mov_b32 v3, 8\nds_write_b32 v3, v3\nds_read_b32 v2, v3"), []);
    only(findings("v_mov_b32 v3, 8\nds_write_b32 v3, v0"), LdsRace);
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    let (clear, add, read) = ("v_mov_b32 v3, 0\nds_write_b32 v3, v3", "ds_add_u32 v3, v0", "ds_read_b32 v2, v3");
    assert_eq!(findings(&format!("{clear}\n{BARRIER}\n{add}\n{BARRIER}\n{read}")), []);
    let early = findings(&format!("{clear}\n{add}\n{BARRIER}\n{read}"));
    assert!(early.iter().any(|it| it.rule == LdsRace && instructions(it).contains(&add)), "{early:#?}");
    only(findings(&format!("{clear}\n{BARRIER}\n{add}\n{read}")), LdsRace);
}

#[test]
fn a_loop_of_compare_and_swap_is_an_atomic() {
    let body = format!(
        "s_mov_b64 exec, 1\nv_mov_b32 v3, 0\nds_write_b32 v3, v3\n{BARRIER}\nds_read_b32 v2, v3\ns_waitcnt 0\nagain:\n\
         v_add_u32 v4, 3, v2\nds_cmpst_rtn_b32 v5, v3, v2, v4\ns_waitcnt 0\nv_cmp_ne_u32 vcc, v5, v2\nv_mov_b32 v2, v5\n\
         s_cbranch_vccnz again"
    );
    assert_eq!(findings(&body), []);
}

/// One wave stores data and then sets a flag, and the other loads the data after `waiting`.
fn handed_over(set: &str, waiting: &str, first_stores: bool) -> Vec<Finding> {
    let start =
        format!("{OTHER}\nv_mov_b32 v4, 0\nv_mov_b32 v5, 1\nds_write_b32 v4, v4 offset:1020\n{BARRIER}\n{PART}");
    let (giver, taker) = (format!("ds_write_b32 v1, v0\n{set}"), format!("spin:\n{waiting}\nds_read_b32 v2, v3"));
    let (first, second) = if first_stores { (giver, taker) } else { (taker, giver) };
    findings(&format!("{start}\n{first}\ns_endpgm\nsecond:\n{second}"))
}

#[test]
fn a_flag_that_a_wave_spins_on_orders_the_data() {
    let until_set = "s_waitcnt 0\nv_cmp_eq_u32 vcc, 0, v2\ns_cbranch_vccnz spin";
    let (in_lds, load) = ("ds_write_b32 v4, v5 offset:1020", "ds_read_b32 v2, v4 offset:1020");
    for first_stores in [true, false] {
        assert_eq!(handed_over(in_lds, &format!("{load}\n{until_set}"), first_stores), []);
        assert_eq!(handed_over("ds_add_u32 v4, v5 offset:1020", &format!("{load}\n{until_set}"), first_stores), []);
        let (set, load_flag) = ("s_waitcnt 0\nglobal_store_dword v4, v5, s[4:5]", "global_load_dword v2, v4, s[4:5]");
        assert_eq!(handed_over(set, &format!("{load_flag}\n{until_set}"), first_stores), []);
        // A wave that only looks at the flag does not wait for it.
        assert_eq!(handed_over(in_lds, &format!("{load}\ns_waitcnt 0"), first_stores).len(), 2);
    }
}

#[test]
fn a_wave_that_has_ended_is_at_the_barrier() {
    let body = format!("{OTHER}\n{PART}\nds_write_b32 v1, v0\ns_endpgm\nsecond:\ns_barrier\nds_read_b32 v2, v3");
    assert_eq!(findings(&body), []);
}

#[test]
fn a_split_barrier_orders_what_came_before_its_signal() {
    let (store, signal) = ("ds_store_b32 v1, v0\ns_wait_dscnt 0", "s_barrier_signal -1");
    let with = |first, second| {
        sanitized(
            "gfx1200",
            64,
            &format!("v_xor_b32 v3, 128, v1\n{first}\n{second}\ns_barrier_wait -1\nds_load_b32 v2, v3"),
        )
    };
    assert_eq!(with(store, signal), []);
    only(with(signal, store), LdsRace);
}

#[test]
fn a_copy_into_lds_needs_its_own_wait() {
    let cases = [
        ("gfx942", "s_mov_b32 m0, 0\nglobal_load_lds_dword v1, s[4:5]", "s_waitcnt vmcnt(0)", "ds_read_b32 v2, v1"),
        ("gfx1250", "global_load_async_to_lds_b32 v1, v1, s[4:5]", "s_wait_asynccnt 0x0", "ds_load_b32 v2, v1"),
    ];
    for (processor, copy, wait, load) in cases {
        let finding = only(sanitized(processor, 32, &format!("{copy}\n{load}")), MissingWait);
        assert_eq!(finding.fix.unwrap().to_string(), format!("insert `{wait}` before it"));
        assert_eq!(sanitized(processor, 32, &format!("{copy}\n{wait}\n{load}")), []);
    }
    let copy = format!("{OTHER}\nv_readfirstlane_b32 s6, v1\ns_mov_b32 m0, s6\nglobal_load_lds_dword v1, s[4:5]");
    only(findings(&format!("{copy}\n{BARRIER}\nds_read_b32 v2, v3")), MissingWait);
    assert_eq!(findings(&format!("{copy}\ns_waitcnt vmcnt(0)\ns_barrier\nds_read_b32 v2, v3")), []);
}

#[test]
fn a_tensor_copy_needs_its_own_wait() {
    // One row of 32 words, from the buffer to the start of LDS.
    let copy = "s_mov_b32 s0, 1\ns_mov_b32 s1, 0\ns_mov_b32 s2, s4\ns_or_b32 s3, s5, 0x80000000\ns_mov_b32 s8, 2 << 16\n\
                s_mov_b32 s9, 32 << 16\ns_mov_b32 s10, 1 << 16\ns_mov_b32 s11, 32 << 16\ns_mov_b64 s[12:13], 0\n\
                s_mov_b64 s[14:15], 0\ntensor_load_to_lds s[0:3], s[8:15]";
    let usage = "ds_load_b32 v2, v1\ns_wait_dscnt 0\nglobal_store_b32 v1, v2, s[4:5]";
    only(sanitized("gfx1250", 32, &format!("{copy}\n{usage}")), MissingWait);
    assert_eq!(sanitized("gfx1250", 32, &format!("{copy}\ns_wait_tensorcnt 0\n{usage}")), []);
}

#[test]
fn a_store_past_the_lds_that_was_asked_for_is_found() {
    assert_eq!(findings("ds_write_b32 v1, v0 offset:512"), []);
    let finding = only(findings("ds_write_b32 v1, v0 offset:516"), LdsOutOfBounds);
    assert_eq!((finding.places[0].wave, finding.lane), (1, Some(63)));
}
