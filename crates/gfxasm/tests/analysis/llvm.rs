//! The models against what LLVM 22's compiler says of its own output.

use std::fmt::Write;

use gfxasm::isa::{Feature, Processor};
use serde_json::json;

use crate::support::Desk;
use crate::{column, json};

/// The numbers that follow each `label`.
fn comments(source: &str, label: &str) -> Vec<u64> {
    source.lines().filter_map(|line| line.strip_prefix(label)?.parse().ok()).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn occupancy_equals_the_compilers_on_every_processor() {
    let (desk, mut random, mut module) = (Desk::new(), fastrand::Rng::with_seed(7), String::new());
    for index in 0..60 {
        let lds = [1, random.u32(1..64) * 512][index % 2];
        let (vgpr, sgpr) = if index % 3 == 0 { (random.u32(..64), random.u32(..90)) } else { (0, 0) };
        let size = if index % 3 == 0 { 256 } else { random.u32(1..=1024) };
        let (smallest, required) =
            if index % 4 < 2 { (1, String::new()) } else { (size, format!("!reqd_work_group_size !{index}")) };
        let clobbers = format!("~{{v{}}},~{{s{sgpr}}}", vgpr * 4);
        writeln!(
            module,
            "@lds{index} = addrspace(3) global [{lds} x i8] poison
             define amdgpu_kernel void @k{index}() \"amdgpu-flat-work-group-size\"=\"{smallest},{size}\" {required} {{
               store volatile i8 0, ptr addrspace(3) @lds{index}
               call void asm sideeffect \"\", \"{clobbers}\"()
               ret void
             }}
             !{index} = !{{i32 {size}, i32 1, i32 1}}"
        )
        .unwrap();
    }
    desk.put("k.ll", module);
    for processor in Processor::all().filter(|processor| processor.has(Feature::Llvm22)) {
        let has_modes = processor.has(Feature::Wave32) && processor.has(Feature::Wave64) && processor.version().2 == 0;
        for attributes in ["", "+wavefrontsize64", "+cumode"].into_iter().take(if has_modes { 3 } else { 1 }) {
            let llc = format!("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={processor} -mattr={attributes} k.ll");
            desk.ok(&format!("{llc} -o k.s"));
            desk.ok(&format!("{llc} -filetype=obj -o k.o"));
            let kernels = json(&desk, "gfxasm info --json k.o")["objects"][0]["kernels"].take();
            let modelled = column(&column(&kernels, "occupancy"), "waves");
            assert_eq!(modelled, json!(comments(&desk.text("k.s"), "; Occupancy: ")), "{processor} {attributes}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn compiler_output_is_clean_and_its_sizes_pressure_and_lines_agree() {
    let desk = Desk::new();
    desk.put("k.cl", include_str!("../assembling/kernel.cl"));
    for (processor, comment_is_exact) in
        [("gfx803", true), ("gfx90a", true), ("gfx942", true), ("gfx1100", false), ("gfx1201", false)]
    {
        let clang = format!("clang-22 -target amdgcn-amd-amdhsa -mcpu={processor} -nogpulib -cl-std=CL2.0 -O2 -g k.cl");
        desk.ok(&format!("{clang} -S -o k.s"));
        desk.ok(&format!("{clang} -c -o k.o"));
        assert_eq!(json(&desk, "gfxasm check --json k.o")["findings"], json!([]), "{processor}");
        let sizes = column(&json(&desk, "gfxasm size --json k.o")["functions"], "code_bytes");
        // From gfx10 on, the comment only estimates the alignment of loops and the length of branches.
        if comment_is_exact {
            assert_eq!(sizes, json!(comments(&desk.text("k.s"), "; codeLenInByte = ")), "{processor}");
        }
        for function in json(&desk, "gfxasm graph --json k.o")["functions"].as_array().unwrap() {
            let (peak, allocated) = (function["peak"]["vgprs"].as_u64(), function["allocated_vgprs"].as_u64());
            assert!(peak > Some(0) && (allocated.is_none() || peak <= allocated), "{processor} {}", function["name"]);
        }
        assert!(desk.ok("gfxasm disasm --source k.o").contains("k.cl:"));
        desk.ok("gfxasm diff k.s k.o");
    }
}
