//! Each rule that is always on, and the state in which a wave starts.

use gfxasm_exec::{Finding, Rule, Settings};

use crate::support::{kernel, run, words};

const ONE_BUFFER: &str = "groups = [2]\ngroup_size = [128]\n[[argument]]\ntype = 'u32'\ncount = 256\n";
/// Leaves the buffer in `s[4:5]`, the item's number in the grid in `v1`, and its offset in `v2`.
const START: &str = "s_load_dwordx2 s[4:5], s[0:1], 0\nv_lshl_add_u32 v1, s2, 7, v0\nv_lshlrev_b32 v2, 2, v1\n";

#[track_caller]
fn finding(body: &str, rule: Rule) -> Finding {
    let mut settings = Settings::default();
    settings.max_steps = 100_000;
    let report = run(&kernel("gfx942", &format!("{START}{body}"), ""), ONE_BUFFER, &settings).unwrap();
    assert_eq!(Vec::from_iter(report.findings.iter().map(|it| it.rule)), [rule], "{:?}", report.findings);
    report.findings[0].clone()
}

#[test]
fn one_byte_past_a_buffer_names_the_lane_the_buffer_and_the_distance() {
    let found = finding("global_load_dword v3, v2, s[4:5] offset:1\ns_endpgm", Rule::OutOfBounds);
    let place = &found.places[0];
    assert_eq!((place.group, place.wave, found.lane), ([1, 0, 0], 1, Some(63)));
    assert!(place.instruction.as_ref().unwrap().starts_with("global_load_dword v3"));
    assert!(found.message.contains("1 byte") && found.message.contains("argument 1"), "{found}");
    assert_eq!(finding("global_store_byte v2, v1, s[4:5] offset:-1\ns_endpgm", Rule::OutOfBounds).lane, Some(0));
}

#[test]
fn constant_memory_takes_no_store_and_a_scalar_load_may_pass_it_a_little() {
    finding("global_store_dword v2, v1, s[0:1]\ns_endpgm", Rule::OutOfBounds);
    finding("s_load_dword s6, s[0:1], 96\ns_endpgm", Rule::OutOfBounds);
    finding("s_load_dword s6, s[0:1], 92\ns_trap 2", Rule::Trap);
}

#[test]
fn what_is_no_instruction_or_no_register_is_illegal() {
    assert!(finding(".long 0xffffffff", Rule::IllegalInstruction).message.contains("FFFFFFFF"));
    assert!(finding("v_mov_b32 v16, 0\ns_endpgm", Rule::IllegalInstruction).message.contains("v16"));
    let jump = finding("s_setpc_b64 s[4:5]", Rule::IllegalInstruction);
    assert_eq!(jump.places[0].instruction.as_deref(), Some("s_setpc_b64 s[4:5]"));
}

#[test]
fn what_the_model_lacks_is_named_only_when_it_is_reached() {
    let body = |skip| format!("{skip}\nexp mrt0 v0, v0, v0, v0\nend: s_endpgm");
    let rules = |skip| run(&kernel("gfx900", &body(skip), ""), ONE_BUFFER, &Settings::default()).unwrap().findings;
    assert_eq!(rules("s_nop 0")[0].rule, Rule::Unsupported);
    assert_eq!(rules("s_branch end"), []);
}

#[test]
fn the_step_limit_is_exact() {
    let object = kernel("gfx942", "s_nop 0\ns_nop 0\ns_endpgm", "");
    for (limit, rules) in [(12, vec![]), (11, vec![Rule::StepLimit]), (0, vec![Rule::StepLimit])] {
        let mut settings = Settings::default();
        settings.max_steps = limit;
        let report = run(&object, ONE_BUFFER, &settings).unwrap();
        assert_eq!((Vec::from_iter(report.findings.iter().map(|it| it.rule)), report.instructions), (rules, limit));
    }
    finding("top: s_add_u32 s6, s6, 1\ns_branch top", Rule::StepLimit);
}

#[test]
fn a_barrier_that_nothing_signals_is_a_deadlock() {
    let object = kernel("gfx1201", "s_barrier_wait -1\ns_endpgm", "");
    let found = &run(&object, ONE_BUFFER, &Settings::default()).unwrap().findings[0];
    assert_eq!((found.rule, found.places[0].count), (Rule::Deadlock, 4));
    assert_eq!(found.places[0].instruction.as_deref(), Some("s_barrier_wait 0xffff"));
}

#[test]
fn a_mismatch_counts_the_wrong_elements() {
    let object = kernel("gfx942", &format!("{START}global_store_dword v2, v1, s[4:5]\ns_endpgm"), "");
    let launch = |wanted| format!("groups = [1]\ngroup_size = [4]\n[[argument]]\ntype = 'u32'\ncount = 4\n{wanted}");
    let findings = |wanted| run(&object, &launch(wanted), &Settings::default()).unwrap().findings;
    assert_eq!(findings("expect = [0, 1, 2, 3]"), []);
    assert_eq!(findings("expect = [0, 1, 4, 3]\nabsolute = 2"), []);
    let found = &findings("expect = [0, 1, 4, 3]\nabsolute = 1")[0];
    assert!(found.rule == Rule::Mismatch && found.message.contains("1 of 4"), "{found}");
}

#[test]
fn work_items_are_numbered_as_each_generation_does_it() {
    let store = "s_load_dwordx2 s[4:5], s[0:1], 0\nv_mbcnt_lo_u32_b32 v3, -1, 0\nv_lshlrev_b32 v3, 2, v3\n\
                 global_store_dword v3, v0, s[4:5]\ns_endpgm";
    let launch = "groups = [1]\ngroup_size = [2, 2, 2]\n[[argument]]\ntype = 'u32'\ncount = 9\nfill = 7";
    let first = |processor| {
        let object = kernel(processor, store, ".amdhsa_system_vgpr_workitem_id 2");
        words(&run(&object, launch, &Settings::default()).unwrap())
    };
    assert_eq!(first("gfx900"), [0, 1, 0, 1, 0, 1, 0, 1, 7]);
    assert_eq!(first("gfx942"), [0, 1, 0x400, 0x401, 0x10_0000, 0x10_0001, 0x10_0400, 0x10_0401, 7]);
}

#[test]
fn what_nothing_set_is_not_zero() {
    let object = kernel("gfx942", &format!("{START}global_store_dword v2, v9, s[4:5]\ns_endpgm"), "");
    assert_eq!(words(&run(&object, ONE_BUFFER, &Settings::default()).unwrap()), [0xdead_beef; 256]);
}

/// Stores `v2` in the first word of the buffer, whose address is in `s[4:5]`.
fn first_word_on_gfx1250(body: &str, directives: &str) -> u32 {
    let body = format!("{body}\nv_mov_b32 v3, 0\nglobal_store_b32 v3, v2, s[4:5]\ns_endpgm");
    let report = run(&kernel("gfx1250", &body, directives), ONE_BUFFER, &Settings::default()).unwrap();
    assert_eq!(report.findings, []);
    words(&report)[0]
}

#[test]
fn a_negative_offset_is_outside_a_buffers_range() {
    let descriptor = "s_load_b64 s[4:5], s[0:1], 0\ns_mov_b64 s[6:7], 8\nv_mov_b32 v1, -4\nv_mov_b32 v2, 7";
    assert_eq!(first_word_on_gfx1250(&format!("{descriptor}\nbuffer_load_b32 v2, v1, s[4:7], null offen"), ""), 0);
}

#[test]
fn gfx1250_has_no_prologue_before_preloaded_arguments() {
    let body = "s_mov_b64 s[4:5], s[2:3]\nv_mov_b32 v2, 7";
    assert_eq!(first_word_on_gfx1250(body, ".amdhsa_user_sgpr_kernarg_preload_length 2"), 7);
}
