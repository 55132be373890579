//! Seeded programs with branches and loops.

use std::collections::HashSet;

use fastrand::Rng;

use crate::{fixed, report};

#[derive(Clone, Copy)]
enum Step {
    Load(u8),
    Store,
    Read(u8),
    Wait(usize),
    /// Goes there if the scalar register with this number is 0, or if it is not.
    Branch(usize, u8, bool),
    /// Gives that scalar register any value.
    Change(u8),
}

/// Runs every path with a real queue, and says whether any reads a register that is still in it. If none does, it also
/// says whether a step is never reached.
fn reads_too_early(steps: &[Step]) -> (bool, bool) {
    // With each place, a bit for each scalar register that is 0.
    let (mut pending, mut seen): (Vec<_>, _) =
        ((0..4).map(|zeros| (0, zeros, Vec::<Option<u8>>::new())).collect(), HashSet::new());
    while let Some((at, zeros, mut queue)) = pending.pop() {
        if at == steps.len() || !seen.insert((at, zeros, queue.clone())) {
            continue;
        }
        let mut next = at + 1;
        match steps[at] {
            Step::Load(register) => queue.push(Some(register)),
            Step::Store => queue.push(None),
            Step::Read(register) if queue.contains(&Some(register)) => return (true, false),
            Step::Read(_) => {}
            Step::Wait(count) => drop(queue.drain(..queue.len().saturating_sub(count))),
            Step::Branch(to, register, if_zero) if (zeros >> register & 1 == 1) == if_zero => next = to,
            Step::Branch(..) => {}
            Step::Change(register) => pending.push((next, zeros ^ 1u8 << register, queue.clone())),
        }
        // No wait here leaves more than three, so among older entries neither the order nor a repeat matters.
        let newest = queue.split_off(queue.len().saturating_sub(3));
        queue.sort_unstable();
        queue.dedup();
        pending.push((next, zeros, [queue, newest].concat()));
    }
    (false, (0..steps.len()).any(|at| seen.iter().all(|state| state.0 != at)))
}

#[test]
fn waits_agree_with_running_every_path() {
    let (mut random, mut faulty) = (Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let step = |_| match random.u8(..10) {
            0 | 1 => Step::Load(random.u8(1..4)),
            2 => Step::Store,
            3 => Step::Read(random.u8(1..4)),
            4 | 5 => Step::Wait(random.usize(..3)),
            6 => Step::Change(random.u8(..2)),
            _ => Step::Branch(random.usize(..12), random.u8(..2), random.bool()),
        };
        let steps: Vec<_> = (0..12).map(step).collect();
        let text = |(at, step): (usize, &Step)| match step {
            Step::Load(register) => format!("l{at}: global_load_dword v{register}, v0, s[0:1]"),
            Step::Store => format!("l{at}: global_store_dword v0, v0, s[0:1]"),
            Step::Read(register) => format!("l{at}: v_mov_b32 v9, v{register}"),
            Step::Wait(count) => format!("l{at}: s_waitcnt vmcnt({count})"),
            Step::Change(register) => format!("l{at}: s_mov_b32 s1{register}, s9"),
            Step::Branch(to, register, if_zero) => {
                let (condition, flag) = if at % 2 == 0 { ("eq", *if_zero) } else { ("lg", !if_zero) };
                format!("l{at}: s_cmp_{condition}_u32 s1{register}, 0\ns_cbranch_scc{} l{to}", u8::from(flag))
            }
        };
        let lines: Vec<_> = steps.iter().enumerate().map(text).collect();
        let (is_faulty, has_dead_code) = reads_too_early(&steps);
        // A test that only one branch makes is taken to go either way each time.
        let askers = |wanted| {
            steps
                .iter()
                .enumerate()
                .filter(|(at, it)| matches!(it, Step::Branch(to, own, _) if *own == wanted && *to != at + 1))
                .count()
        };
        let is_found = !report("gfx900:xnack-", &lines).findings.is_empty();
        // Dead code is checked as if something led there.
        let may_be_found = has_dead_code || askers(0) == 1 || askers(1) == 1;
        assert!(is_found == is_faulty || is_found && may_be_found, "{lines:#?}");
        faulty += usize::from(is_faulty);
    }
    assert!((100..800).contains(&faulty), "{faulty}");
}

#[test]
fn the_fixes_leave_nothing_to_find() {
    let common = [
        "global_load_dword v1, v0, s[0:1]",
        "flat_load_dword v0, v[2:3]",
        "ds_read_b32 v2, v1",
        "s_load_dword s0, s[2:3], 0",
        "s_mov_b32 s1, s0",
        "v_readfirstlane_b32 s0, v2",
        "v_rcp_f32 v1, v1",
        "v_add_f32 v2, s1, v1",
        "v_mov_b32_dpp v3, v2 row_shl:1",
        "s_cbranch_scc1 l0",
        "s_cbranch_scc1 l1",
    ];
    let (mut random, mut count) = (Rng::with_seed(2), 0);
    for (target, own) in [
        ("gfx942", "v_mfma_f32_4x4x4_16b_f16 v[0:3], v[0:1], v[2:3], v[0:3]"),
        ("gfx1010", "v_cmpx_eq_u32 v0, v1"),
        ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[0:7], v[8:15], 0"),
        ("gfx1201", "v_add_co_ci_u32 v0, vcc_lo, v0, v1, vcc_lo"),
        ("gfx1250", "v_wmma_f32_16x16x32_f16 v[0:7], v[0:7], v[8:15], 0"),
    ] {
        for _ in 0..200 {
            let mut lines: Vec<_> =
                (0..8).map(|_| *common.get(random.usize(..=common.len())).unwrap_or(&own)).collect();
            ["l0:", "l1:"].into_iter().for_each(|label| lines.insert(random.usize(..=8), label));
            let findings = report(target, &lines).findings;
            let mended = fixed(&lines, &findings);
            let mut left = report(target, &mended).findings;
            left.retain(|finding| !finding.message.contains("by LLVM alone"));
            assert_eq!(left, [], "{target} {mended:#?}");
            count += findings.len();
        }
    }
    assert!(count > 1000, "{count}");
}
