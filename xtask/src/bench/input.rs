//! Source for gfx942 in the manner of a compiler, of any size.

use fastrand::Rng;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Lines with their weights. `V`, `P` and `Q` stand for one, two and four VGPRs, `S` and `D` for one and two SGPRs,
/// `N` for a small number, `O` for an offset and `X` for a literal.
const LINES: [(usize, &str); 26] = [
    (12, "v_mov_b32_e32 V, V"),
    (5, "v_mov_b32_e32 V, N"),
    (6, "v_add_u32_e32 V, S, V"),
    (4, "v_lshlrev_b32_e32 V, N, V"),
    (2, "v_and_b32_e32 V, X, V"),
    (5, "v_cndmask_b32_e32 V, V, V, vcc"),
    (3, "v_cndmask_b32_e64 V, V, V, D"),
    (5, "v_cmp_gt_u32_e32 vcc, S, V"),
    (2, "v_cmp_lt_i32_e64 D, V, V"),
    (3, "v_fma_f32 V, -V, V, 1.0"),
    (3, "v_lshl_add_u64 P, P, 2, P"),
    (2, "v_mul_f64 P, P, P"),
    (1, "v_mov_b32_dpp V, V row_shr:1 row_mask:0xf bank_mask:0xf"),
    (1, "v_or_b32_sdwa V, V, V dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_0 src1_sel:DWORD"),
    (3, "global_load_dwordx2 P, P, off offset:O\n\ts_waitcnt vmcnt(0)"),
    (1, "global_load_dwordx4 Q, V, D\n\ts_waitcnt vmcnt(0)"),
    (2, "global_store_dword P, V, off offset:O"),
    (3, "ds_read_b32 V, V offset:O\n\ts_waitcnt lgkmcnt(0)"),
    (3, "ds_write_b64 V, P offset:O"),
    (1, "s_load_dwordx2 D, s[0:1], O\n\ts_waitcnt lgkmcnt(0)"),
    (4, "s_mov_b32 S, N"),
    (2, "s_add_i32 S, S, N"),
    (4, "s_and_b64 D, D, vcc"),
    (5, "s_or_b64 exec, exec, D"),
    (4, "s_and_saveexec_b64 D, vcc"),
    (5, "s_nop 1"),
];

/// Kernels are instances of a few templates, so they repeat each other. This share of lines is drawn anew, and the
/// rest from the kernel's family, which leaves about a quarter of a megabyte's lines without an earlier copy.
const FRESH_IN_100: usize = 12;
const FAMILY_LINES: usize = 4096;

/// How much of each thing a source has. All but `kernels` count for each kernel.
#[derive(Clone, Copy)]
pub struct Shape {
    pub kernels: usize,
    pub instructions: usize,
    /// Each is the target of a branch.
    pub labels: usize,
    /// Global objects, each with a relocation.
    pub symbols: usize,
    pub macro_calls: usize,
    /// Entries of the metadata.
    pub arguments: usize,
    /// Whether each kernel is in a COMDAT section.
    pub own_sections: bool,
}

impl Shape {
    pub const fn of(kernels: usize, instructions: usize) -> Shape {
        let labels = instructions / 16;
        Shape { kernels, instructions, labels, symbols: 0, macro_calls: 0, arguments: 4, own_sections: false }
    }
}

struct Lines {
    random: Rng,
    family: Vec<String>,
}

impl Lines {
    fn fresh(&mut self) -> String {
        let mut pick = self.random.usize(..LINES.iter().map(|line| line.0).sum::<usize>());
        let line = LINES.iter().find(|line| pick.checked_sub(line.0).map(|rest| pick = rest).is_none());
        // Low numbers are the common ones.
        let mut number = |most: usize| self.random.usize(..most) * self.random.usize(1..=most) / most;
        let operand = |word: &str| match word
            .trim_start_matches(['-'])
            .trim_start_matches("offset:")
            .trim_end_matches(',')
        {
            "V" => word.replace('V', &format!("v{}", number(64))),
            "S" => word.replace('S', &format!("s{}", 2 + number(46))),
            "N" => word.replace('N', &number(64).to_string()),
            "O" => word.replace('O', &(8 + 8 * number(128)).to_string()),
            "X" => word.replace('X', &format!("{:#x}", 0x100 << number(20))),
            kind @ ("P" | "Q" | "D") => {
                let (first, count) = (2 + 2 * number(22), if kind == "Q" { 4 } else { 2 });
                word.replace(kind, &format!("{}[{first}:{}]", if kind == "D" { 's' } else { 'v' }, first + count - 1))
            }
            _ => word.to_owned(),
        };
        let mut operand = operand;
        let parts = line.map_or("", |line| line.1).split('\n');
        parts.map(|part| part.split(' ').map(&mut operand).collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("\n")
    }

    /// Writes one line or two, and says how many.
    fn write(&mut self, out: &mut dyn Write) -> io::Result<usize> {
        let slot = self.random.usize(..FAMILY_LINES);
        if self.family[slot].is_empty() || self.random.usize(..100) < FRESH_IN_100 {
            self.family[slot] = self.fresh();
        }
        writeln!(out, "\t{}", self.family[slot]).map(|()| 1 + usize::from(self.family[slot].contains('\n')))
    }
}

fn lines(seed: u64) -> Lines {
    Lines { random: Rng::with_seed(seed), family: vec![String::new(); FAMILY_LINES] }
}

/// Instructions and nothing else.
pub fn bare(path: &Path, count: usize) -> io::Result<()> {
    let (out, mut lines, mut written) = (&mut BufWriter::new(File::create(path)?), lines(0), 0);
    while written < count {
        written += lines.write(out)?;
    }
    out.flush()
}

/// The same with each line only once, so that no cache can help.
pub fn distinct(path: &Path, count: usize) -> io::Result<()> {
    let (out, mut lines, mut seen) = (&mut BufWriter::new(File::create(path)?), lines(0), HashSet::new());
    while seen.len() < count {
        for line in lines.fresh().lines().filter(|line| seen.insert(line.trim().to_owned())) {
            writeln!(out, "{}", line.trim())?;
        }
    }
    out.flush()
}

/// The symbol of a kernel. Those of different seeds can be linked together.
pub fn kernel_name(seed: u64, number: usize) -> String {
    format!("_ZN5bench13kernel_{number:06}ILi{seed}EEEvPfPKfi")
}

pub fn kernels(path: &Path, shape: Shape, seed: u64) -> io::Result<()> {
    let (out, lines) = (&mut BufWriter::new(File::create(path)?), &mut lines(seed));
    writeln!(out, "\t.amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"")?;
    if shape.macro_calls > 0 {
        writeln!(out, ".macro step n, by\n.if \\n & 1\nv_add_u32 v[\\n], \\by, v[\\n]\n.else\ns_nop 0\n.endif\n.endm")?;
    }
    (0..shape.kernels).try_for_each(|number| kernel(out, shape, &kernel_name(seed, number), number, lines))?;
    writeln!(out, "\t.amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:")?;
    for name in (0..shape.kernels).map(|number| kernel_name(seed, number)) {
        writeln!(
            out,
            "  - .name: {name}\n    .symbol: {name}.kd\n    .kernarg_segment_size: {}\n    .kernarg_segment_align: 8\n    \
             .group_segment_fixed_size: 4096\n    .private_segment_fixed_size: 0\n    .wavefront_size: 64\n    \
             .sgpr_count: 54\n    .vgpr_count: 64\n    .agpr_count: 0\n    .max_flat_workgroup_size: 256\n    .args:",
            8 * shape.arguments
        )?;
        for offset in (0..shape.arguments).map(|number| 8 * number) {
            writeln!(out, "      - .offset: {offset}\n        .size: 8\n        .value_kind: by_value")?;
        }
    }
    writeln!(out, "...\n\t.end_amdgpu_metadata")?;
    out.flush()
}

fn kernel(out: &mut dyn Write, shape: Shape, name: &str, number: usize, lines: &mut Lines) -> io::Result<()> {
    match shape.own_sections {
        true => writeln!(out, "\t.section .text.{name},\"axG\",@progbits,{name},comdat")?,
        false => writeln!(out, "\t.text")?,
    }
    writeln!(out, "\t.protected {name}\n\t.globl {name}\n\t.p2align 8\n\t.type {name},@function\n{name}:")?;
    let mut written = 0;
    for block in 0..=shape.labels {
        writeln!(out, "{:<40}; %bb.{block}", format!(".LBB{number}_{block}:"))?;
        if block % 3 == 0 {
            writeln!(out, "{:40}; implicit-def: $vgpr{}", "", block % 64)?;
        }
        while written < shape.instructions * (block + 1) / (shape.labels + 1) {
            written += lines.write(out)?;
        }
        // Mostly forwards, and now and then a loop.
        let target = if block % 8 == 7 { block - 3 } else { shape.labels.min(block + 1 + block % 2) };
        if block < shape.labels {
            writeln!(out, "\ts_cbranch_execz .LBB{number}_{target}")?;
        }
    }
    (0..shape.macro_calls).try_for_each(|call| writeln!(out, "\tstep {}, {}", call % 64, call % 61))?;
    writeln!(out, "\ts_endpgm\n.Lfunc_end{number}:\n\t.size {name}, .Lfunc_end{number}-{name}")?;
    writeln!(
        out,
        "\t.rodata\n\t.p2align 6\n\t.amdhsa_kernel {name}\n\t\t.amdhsa_kernarg_size {}\n\t\t\
         .amdhsa_group_segment_fixed_size 4096\n\t\t.amdhsa_user_sgpr_kernarg_segment_ptr 1\n\t\t\
         .amdhsa_next_free_vgpr 64\n\t\t.amdhsa_next_free_sgpr 48\n\t\t.amdhsa_accum_offset 64\n\t.end_amdhsa_kernel",
        8 * shape.arguments
    )?;
    for (key, value) in [("num_vgpr", 64), ("num_agpr", 0), ("numbered_sgpr", 48), ("uses_vcc", 1)] {
        writeln!(out, "\t.set {name}.{key}, {value}")?;
    }
    for symbol in (0..shape.symbols).map(|index| format!("table{number}_{index}")) {
        writeln!(
            out,
            "\t.data\n\t.globl {symbol}\n\t.type {symbol},@object\n{symbol}: .quad {name}\n\t.size {symbol}, 8"
        )?;
    }
    Ok(())
}
