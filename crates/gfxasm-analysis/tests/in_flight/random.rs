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
    Branch(usize),
}

/// Runs every path with a real queue, and says whether any reads a register that is still in it.
fn reads_too_early(steps: &[Step]) -> bool {
    let (mut pending, mut seen) = (vec![(0, Vec::<Option<u8>>::new())], HashSet::new());
    while let Some((at, mut queue)) = pending.pop() {
        if at == steps.len() || !seen.insert((at, queue.clone())) {
            continue;
        }
        match steps[at] {
            Step::Load(register) => queue.push(Some(register)),
            Step::Store => queue.push(None),
            Step::Read(register) if queue.contains(&Some(register)) => return true,
            Step::Read(_) => {}
            Step::Wait(count) => drop(queue.drain(..queue.len().saturating_sub(count))),
            Step::Branch(to) => pending.push((to, queue.clone())),
        }
        // No wait here leaves more than three, so among older entries neither the order nor a repeat matters.
        let newest = queue.split_off(queue.len().saturating_sub(3));
        queue.sort_unstable();
        queue.dedup();
        pending.push((at + 1, [queue, newest].concat()));
    }
    false
}

#[test]
fn waits_agree_with_running_every_path() {
    let (mut random, mut faulty) = (Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let step = |_| match random.u8(..8) {
            0 | 1 => Step::Load(random.u8(1..4)),
            2 => Step::Store,
            3 => Step::Read(random.u8(1..4)),
            4 | 5 => Step::Wait(random.usize(..3)),
            _ => Step::Branch(random.usize(..12)),
        };
        let steps: Vec<_> = (0..12).map(step).collect();
        let text = |(at, step): (usize, &Step)| match step {
            Step::Load(register) => format!("l{at}: global_load_dword v{register}, v0, s[0:1]"),
            Step::Store => format!("l{at}: global_store_dword v0, v0, s[0:1]"),
            Step::Read(register) => format!("l{at}: v_mov_b32 v9, v{register}"),
            Step::Wait(count) => format!("l{at}: s_waitcnt vmcnt({count})"),
            Step::Branch(to) => format!("l{at}: s_cbranch_scc1 l{to}"),
        };
        let lines: Vec<_> = steps.iter().enumerate().map(text).collect();
        let is_faulty = reads_too_early(&steps);
        assert_eq!(!report("gfx900:xnack-", &lines).findings.is_empty(), is_faulty, "{lines:#?}");
        faulty += usize::from(is_faulty);
    }
    assert!((200..800).contains(&faulty), "{faulty}");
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
