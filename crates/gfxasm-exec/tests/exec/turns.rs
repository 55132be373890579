//! Waves and groups that wait for each other, with seeds and threads.

use gfxasm_exec::{Rule, Settings};

use crate::support::{kernel, run, words};

fn settings(seed: u64, jobs: usize) -> Settings {
    let mut settings = Settings::default();
    (settings.seed, settings.jobs) = (seed, jobs.try_into().unwrap());
    settings
}

fn launch(groups: u32, size: u32, words: u32) -> String {
    format!("groups = [{groups}]\ngroup_size = [{size}]\n[[argument]]\ntype = 'u32'\ncount = {words}")
}

#[test]
fn a_barrier_orders_the_waves_of_a_group() {
    let body = "s_load_dwordx2 s[4:5], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\nds_write_b32 v1, v0\ns_barrier\n\
                v_sub_u32 v2, 1020, v1\nds_read_b32 v2, v2\nglobal_store_dword v1, v2, s[4:5]\ns_endpgm";
    let object = kernel("gfx942", body, ".amdhsa_group_segment_fixed_size 1024");
    for seed in 0..4 {
        let report = run(&object, &launch(1, 256, 256), &settings(seed, 1)).unwrap();
        assert_eq!(words(&report), Vec::from_iter((0..256).rev()));
    }
}

/// Each group spins until the word holds `turn`, and then adds 1 to it.
fn relay(turn: &str) -> Vec<u8> {
    let body = format!(
        "s_load_dwordx2 s[4:5], s[0:1], 0\n{turn}\nv_mov_b32 v2, 1\n\
         spin: global_load_dword v1, v0, s[4:5] sc1\nv_cmp_ne_u32 vcc, s6, v1\ns_cbranch_vccnz spin\n\
         global_atomic_add v0, v2, s[4:5]\ns_endpgm"
    );
    kernel("gfx942", &body, "")
}

#[test]
fn groups_may_spin_on_earlier_and_later_ones() {
    for (turn, seed, jobs) in [("s_mov_b32 s6, s2", 0, 1), ("s_mov_b32 s6, s2", 3, 2), ("s_sub_u32 s6, 2, s2", 0, 1)] {
        let report = run(&relay(turn), &launch(3, 1, 1), &settings(seed, jobs)).unwrap();
        assert_eq!((words(&report), report.findings), (vec![3], vec![]));
    }
}

#[test]
fn spinning_on_what_nothing_will_change_is_a_deadlock() {
    let report = run(&relay("s_mov_b32 s6, 5"), &launch(1, 1, 1), &Settings::default()).unwrap();
    assert_eq!(report.findings[0].rule, Rule::Deadlock);
}

#[test]
fn a_seed_gives_one_order_and_threads_lose_no_update() {
    let body = "s_load_dwordx2 s[4:5], s[0:1], 0\nv_mov_b32 v1, 0\nv_mov_b32 v2, 4\n\
                global_atomic_add v3, v1, v2, s[4:5] sc0\nglobal_store_dword v3, v0, s[4:5] offset:4\ns_endpgm";
    let order =
        |seed, jobs| words(&run(&kernel("gfx942", body, ""), &launch(40, 256, 10241), &settings(seed, jobs)).unwrap());
    assert_eq!(order(1, 1), order(1, 1));
    assert_ne!(order(1, 1), order(2, 1));
    assert_eq!(order(0, 2)[0], 4 * 40 * 256);
}

#[test]
fn an_interrupted_run_says_where_its_waves_are() {
    let settings = Settings::default();
    settings.progress.interrupt();
    let report = run(&kernel("gfx942", "top: s_branch top", ""), &launch(1, 64, 1), &settings).unwrap();
    assert_eq!(report.findings[0].rule, Rule::Interrupted);
}

#[test]
fn a_patient_run_lets_the_host_release_a_wave() {
    static FLAG: std::sync::OnceLock<std::sync::Arc<gfxasm_exec::Allocation>> = std::sync::OnceLock::new();
    let (mut memory, mut settings) = (gfxasm_exec::Memory::of_a_program(), Settings::default());
    let flag = FLAG.get_or_init(|| memory.allocate("flag", 4).unwrap());
    settings.is_patient = |_| FLAG.get().inspect(|flag| flag.write(0, &[5])).is_some();
    let kernel = gfxasm_exec::Module::load(&relay("s_mov_b32 s6, 5"), &mut memory).unwrap().kernel(None).unwrap();
    let ending =
        kernel.dispatch(&memory, &gfxasm_exec::Grid::new(&[1], &[1]), &flag.address().to_le_bytes(), &settings);
    let mut last = [0];
    flag.read(0, &mut last);
    assert_eq!((ending.unwrap().fault, last), (None, [6]));
}

/// rocPRIM's scans publish a sum together with its flag so. Group 0 stores four equal words again and again, and group 1
/// notes whether it ever sees two that differ.
#[test]
fn another_thread_never_sees_half_of_16_bytes() {
    let body = "s_load_dwordx2 s[4:5], s[0:1], 0\ns_mov_b32 s6, 30000\nv_mov_b32 v0, 0\nv_mov_b32 v8, 0\n\
                s_cmp_eq_u32 s2, 0\ns_cbranch_scc0 watch\n\
                write: v_mbcnt_lo_u32_b32 v4, -1, s6\nv_mov_b32 v5, v4\nv_mov_b32 v6, v4\nv_mov_b32 v7, v4\n\
                global_store_dwordx4 v0, v[4:7], s[4:5]\ns_sub_u32 s6, s6, 1\ns_cbranch_scc0 write\ns_endpgm\n\
                watch: global_load_dwordx4 v[4:7], v0, s[4:5] sc1\nv_xor_b32 v4, v4, v7\nv_or_b32 v8, v8, v4\n\
                s_sub_u32 s6, s6, 1\ns_cbranch_scc0 watch\nglobal_atomic_or v0, v8, s[4:5] offset:16\ns_endpgm";
    let report = run(&kernel("gfx942", body, ""), &launch(2, 32, 5), &settings(0, 2)).unwrap();
    assert_eq!(words(&report), [31, 31, 31, 31, 0]);
}
