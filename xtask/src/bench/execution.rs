//! The executor beside the same work in native scalar code, and its time and memory as the grid grows.

use std::fs;
use std::hint::black_box;
use std::time::Instant;

use super::Bench;
use super::process::on_one_core;
use crate::Outcome;

const ITEMS: u32 = 1 << 16;
const RUN: &str = "gfxasm run job.s --launch job.toml";

/// A loop that each work-item runs.
struct Job {
    name: &'static str,
    rounds: u32,
    /// `v2` is the item's value, `v1` its offset, `s8` the round, and `s[6:7]` a table of `ITEMS` words.
    body: &'static str,
    /// The value after one round.
    native: fn(value: u32, item: u32, round: u32, table: &[u32]) -> u32,
}

const JOBS: [Job; 3] = [
    Job {
        name: "integer arithmetic",
        rounds: 4000,
        body: "v_lshrrev_b32 v3, 13, v2\nv_xor_b32 v2, v2, v3\nv_mul_lo_u32 v2, v2, s9\nv_add_u32 v2, s8, v2",
        native: |value, _, round, _| (value ^ value >> 13).wrapping_mul(0x9e37_79b1).wrapping_add(round),
    },
    Job {
        name: "floating-point arithmetic",
        rounds: 2000,
        body: "v_cvt_f32_u32 v3, v2\nv_mul_f32 v4, 0.5, v3\nv_add_f32 v4, 4.0, v4\nv_max_f32 v3, v3, v4\nv_cvt_u32_f32 v2, v3",
        native: |value, _, _, _| (value as f32).max(4.0 + 0.5 * value as f32) as u32,
    },
    Job {
        name: "loads from global memory",
        rounds: 2000,
        body: "s_mul_i32 s10, s8, 4 * 77\nv_add_u32 v3, s10, v1\nv_and_b32 v3, 0x3fffc, v3\n\
               global_load_dword v3, v3, s[6:7]\ns_waitcnt vmcnt(0)\nv_xad_u32 v2, v2, s8, v3",
        native: |value, item, round, table| (value ^ round).wrapping_add(table[((item + 77 * round) % ITEMS) as usize]),
    },
];

/// As in a tiled product: each item stores a word of a square of 16, and combines a row of that with a column.
const TILES: &str = "v_lshlrev_b32 v3, 2, v0\nds_write_b32 v3, v2\nv_and_b32 v4, 0x3c0, v3\nv_and_b32 v5, 60, v3\n\
    s_waitcnt lgkmcnt(0)\ns_barrier\n.irp at, 0, 1, 2, 3\nds_read_b128 v[8:11], v4 offset:16 * \\at\n\
    ds_read2_b32 v[12:13], v5 offset0:64 * \\at offset1:64 * \\at + 16\n\
    ds_read2_b32 v[14:15], v5 offset0:64 * \\at + 32 offset1:64 * \\at + 48\ns_waitcnt lgkmcnt(0)\n\
    v_xad_u32 v2, v8, v12, v2\nv_xad_u32 v2, v9, v13, v2\nv_xad_u32 v2, v10, v14, v2\nv_xad_u32 v2, v11, v15, v2\n\
    .endr\ns_barrier";

fn source(body: &str, rounds: u32) -> String {
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n.globl k\n.p2align 8\n.type k,@function\nk:\n\
         s_load_dwordx4 s[4:7], s[0:1], 0\ns_mov_b32 s8, 0\ns_mov_b32 s9, 0x9e3779b1\nv_lshl_add_u32 v2, s2, 8, v0\n\
         v_lshlrev_b32 v1, 2, v2\ns_waitcnt lgkmcnt(0)\ntop:\n{body}\ns_add_u32 s8, s8, 1\ns_cmp_lt_u32 s8, {rounds}\n\
         s_cbranch_scc1 top\nv_and_b32 v1, 0x3fffc, v1\nglobal_store_dword v1, v2, s[4:5]\ns_endpgm\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_kernarg_size 16\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n\
         .amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 16\n.amdhsa_accum_offset 16\n.amdhsa_float_denorm_mode_32 3\n\
         .amdhsa_group_segment_fixed_size {}\n.end_amdhsa_kernel\n",
        if body == TILES { 1024 } else { 0 }
    )
}

fn launch(groups: u32, expect: &str) -> String {
    let buffer = format!("[[argument]]\ntype = 'u32'\ncount = {ITEMS}");
    format!("groups = [{groups}]\ngroup_size = [256]\n{buffer}\n{expect}\n{buffer}\nfill = 'iota'\n")
}

/// Each item's last value, and the seconds that all took. `black_box` keeps the items from being vectorised.
#[inline(always)]
fn natively(job: &Job) -> (Vec<u8>, f64) {
    let (table, start) = (black_box(Vec::from_iter(0..ITEMS)), Instant::now());
    let last = |item| (0..job.rounds).fold(black_box(item), |value, round| (job.native)(value, item, round, &table));
    ((0..ITEMS).flat_map(|item| last(item).to_le_bytes()).collect(), start.elapsed().as_secs_f64())
}

impl Bench {
    /// The job in `job.s` with the sanitizers, beside the same without them.
    pub(super) fn sanitizers(&mut self) -> Outcome {
        let [plain, sanitized] = on_one_core(|| self.runner.turns([RUN, &format!("{RUN} --sanitize")], 3))?.medians();
        let (ratio, most) = (sanitized.cpu_seconds / plain.cpu_seconds, 3.0 * plain.megabytes + 100.0);
        let figures = format!("{ratio:4.1}x the time, in {:.0} MB against {:.0}", sanitized.megabytes, plain.megabytes);
        let passes = ratio <= 10.0 && sanitized.megabytes <= most;
        self.report("  with --sanitize", &figures, passes, "10x, in 3x the memory and 100 MB");
        Ok(())
    }

    pub(super) fn executor(&mut self) -> Outcome {
        println!("\nThe executor, as a share of native scalar speed");
        // Each job's function is a constant here, so it is inlined.
        let natives = on_one_core(|| Ok([natively(&JOBS[0]), natively(&JOBS[1]), natively(&JOBS[2])]))?;
        for (job, (wanted, native)) in JOBS.iter().zip(natives) {
            fs::write(self.path("wanted.bin"), wanted)?;
            fs::write(self.path("job.s"), source(job.body, job.rounds))?;
            fs::write(self.path("job.toml"), launch(ITEMS / 256, "expect = 'wanted.bin'"))?;
            let [one] = on_one_core(|| self.runner.turns([RUN], 5))?.medians();
            let [two] = self.runner.turns([&format!("{RUN} --jobs 2")], 5)?.medians();
            let (share, gain) = (native / one.seconds, one.seconds / two.seconds);
            let figures = format!("{share:4.2}x: {:.0} ms; {gain:.2}x with two jobs", one.seconds * 1e3);
            self.report(job.name, &figures, share >= 0.125, "0.125x");
            self.sanitizers()?;
        }
        println!("Loads from LDS between barriers");
        fs::write(self.path("job.s"), source(TILES, 200))?;
        fs::write(self.path("job.toml"), launch(ITEMS / 256, ""))?;
        self.sanitizers()?;
        self.matrix_product()?;
        fs::write(self.path("job.s"), source("", 1))?;
        let mut costs = Vec::new();
        for groups in [100_000, 1_000_000] {
            fs::write(self.path("job.toml"), launch(groups, ""))?;
            costs.extend(self.runner.turns([RUN], 3)?.medians());
        }
        let (ratio, megabytes) = (costs[1].cpu_seconds / costs[0].cpu_seconds, costs[1].megabytes);
        let figures = format!("{ratio:4.1}x the time, in {megabytes:.0} MB");
        self.report(
            "a million groups, against a tenth of them",
            &figures,
            ratio <= 12.0 && megabytes < 100.0,
            "12x in 100 MB",
        );
        Ok(())
    }
}
