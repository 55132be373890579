//! What findings say, and what is said of the places where the rules are blind.

use gfxasm_code::finding::{Fix, Source};
use gfxasm_isa::{Feature, Processor};

use crate::report;

fn gaps(target: &str, lines: &[&str]) -> Vec<String> {
    report(target, lines).not_checked.iter().map(|gap| format!("{}: {}", gap.rule, gap.reason)).collect()
}

#[test]
fn a_finding_names_both_instructions_the_register_the_path_and_the_fix() {
    let lines = [
        "again: v_add_f32 v4, v3, v4",
        "global_load_dwordx2 v[2:3], v0, s[0:1]",
        "s_cbranch_execz skip",
        "s_waitcnt vmcnt(0)",
        "skip: v_rcp_f32 v4, v4",
        "v_mul_f32 v5, v4, v4",
        "s_cbranch_scc1 again",
    ];
    let found: Vec<_> = report("gfx942", &lines).findings.iter().map(ToString::to_string).collect();
    let expected = [
        "warning: at 0x0: `v_add_f32_e32 v4, v3, v4` reads v3, which is still being loaded by `global_load_dwordx2 \
         v[2:3], v0, s[0:1]` at 0x4 (k.s:2), through the branch at 0xc (k.s:3), then 0x1c (k.s:7); insert `s_waitcnt \
         vmcnt(0)` before it [missing-wait]",
        "warning: at 0x18: `v_mul_f32_e32 v5, v4, v4` reads v4 with 0 of 1 wait states (trans-use) after \
         `v_rcp_f32_e32 v4, v4` at 0x14 (k.s:5), with no branch taken; insert `s_nop 0` before it [hazard]",
    ];
    assert_eq!(found, expected);
}

#[test]
fn no_finding_is_left_out_and_each_has_its_facts() {
    let findings = report("gfx942", &["v_cmp_eq_u32 vcc, v0, v1", "v_cndmask_b32 v2, v0, v1, vcc"].repeat(10)).findings;
    assert_eq!(findings.len(), 10);
    let (last, other) = (&findings[9], findings[9].other.as_ref().unwrap());
    assert!(last.message.contains(&format!("({}, by LLVM alone)", last.hazard.unwrap())));
    assert_eq!((last.source, last.registers.unwrap().to_string()), (Some(Source::Llvm), "vcc".into()));
    assert_eq!((other.address, &*other.instruction), (72, "v_cmp_eq_u32_e32 vcc, v0, v1"));
    assert_eq!(last.fix, Some(Fix::Insert(vec!["s_nop 1".into()])));
}

#[test]
fn findings_on_lds_clauses_and_one_instruction_say_what_is_wrong() {
    for (target, program, expected) in [
        (
            "gfx942",
            "ds_write_b32 v0, v1; s_barrier; ds_read_b32 v1, v2",
            "`s_barrier` lets other waves read LDS that is still being written by `ds_write_b32 v0, v1` at 0x0",
        ),
        (
            "gfx942",
            "ds_read_b32 v1, v0; s_barrier; ds_write_b32 v2, v2",
            "`s_barrier` lets other waves overwrite LDS that is still being read by",
        ),
        (
            "gfx942",
            "global_load_lds_dword v0, s[0:1]; ds_read_b32 v1, v2",
            "`ds_read_b32 v1, v2` may read LDS that is still being written by",
        ),
        (
            "gfx1100",
            "ds_load_b32 v1, v0; s_clause 1; global_load_b32 v2, v0, s[0:1]; global_load_b32 v3, v1, s[0:1]",
            "`s_clause 0x1` starts a clause in which `global_load_b32 v3, v1, s[0:1]` reads v1",
        ),
        (
            "gfx1100",
            "v_mad_u64_u32 v[2:3], null, v4, v3, 0",
            "reads v3, which it also writes (mad-overlap); give the result other registers",
        ),
        ("gfx1103", "v_mad_i64_i32 v[2:3], null, v2, v4, 0", "(mad-overlap)"),
    ] {
        let findings = report(target, &program.split("; ").collect::<Vec<_>>()).findings;
        assert!(findings.len() == 1 && findings[0].message.contains(expected), "{program}\n{findings:?}");
    }
}

#[test]
fn a_loop_does_not_pile_up_effects_that_have_passed_a_third_instruction() {
    let lines =
        ["top: v_mov_b32 v0, 0", "s_mov_b64 exec, -1", "s_cbranch_execz top", "v_mov_b32 v1, v2", "s_mov_b64 exec, -1"];
    let looped = [&lines[..], &["v_add_f32 v9, v0, v1", "s_cbranch_scc1 top"]].concat();
    assert!(!gaps("gfx1100/64", &looped).iter().any(|gap| gap.contains("too much in flight")));
}

#[test]
fn blind_spots_are_listed() {
    for (target, line, reason) in [
        ("gfx942", "s_setpc_b64 s[4:5]; s_endpgm", "in flight across a"),
        ("gfx942", "s_swappc_b64 s[30:31], s[4:5]", "missing-wait: what is in flight across a call"),
        ("gfx942", "s_movrels_b32 s0, s1", "hazard: registers that an index picks"),
        ("gfx942", ".long 0xffffffff", "missing-wait: what is in flight across a word"),
        ("gfx942", "buffer_inv sc1", "missing-wait: order through global memory"),
        ("gfx942", "global_load_lds_dword v0, s[0:1]", "waits for the right copy"),
        ("gfx1201", "s_setreg_b32 hwreg(26, 0, 2), s0", "a scheduling mode that comes from a register"),
        ("gfx803", "flat_load_dword v0, v[0:1]", "missing-wait: lgkmcnt for flat"),
        ("gfx1170", "s_nop 0", "hazard: hazards of gfx117x"),
    ] {
        let has_it = |target, lines: &[&str]| gaps(target, lines).iter().any(|gap| gap.contains(reason));
        assert!(has_it(target, &line.split("; ").collect::<Vec<_>>()), "{line}");
        assert!(!has_it("gfx942", &["s_endpgm"]), "{reason}");
    }
}

#[test]
fn the_table_is_sound_for_every_target_and_never_claims_to_be_whole() {
    for processor in Processor::all() {
        let wide = processor.has(Feature::Wave64).then(|| format!("{processor}/64"));
        for target in wide.into_iter().chain([processor.to_string()]) {
            assert!(gaps(&target, &["s_endpgm"]).iter().any(|gap| gap.contains("have no row")), "{target}");
        }
    }
}

#[test]
fn a_function_with_too_much_in_flight_keeps_its_findings_and_says_so() {
    let loads = (1..250).map(|register| format!("s_cbranch_cdbgsys 2\nglobal_load_dword v{register}, v0, s[0:1]\n"));
    let loads = loads.collect::<String>();
    let report = report("gfx900:xnack-", &["ds_read_b32 v1, v0", "v_mov_b32 v2, v1", ".rept 300", &loads, ".endr"]);
    assert_eq!(report.findings.len(), 1);
    assert!(report.not_checked.iter().any(|gap| gap.reason.contains("too much in flight")));
}
