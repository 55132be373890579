//! `info`, `size`, `explain`, `graph`, `diff` and `check`, through the command line.

mod browser;
mod check;
#[path = "../support/chromium.rs"]
mod chromium;
mod describe;
mod diff;
mod explain;
mod fix;
mod gate;
mod graph;
mod labels;
mod launch;
mod live;
mod llvm;
mod review;
#[path = "../support/mod.rs"]
mod support;
mod triage;
mod used;

use serde_json::Value;
use support::Desk;

const SAXPY: &str = include_str!("../../../../examples/saxpy.s");

/// Source for a function. `;` separates its instructions.
fn function(name: &str, code: &str) -> String {
    format!(".text\n.p2align 8\n.type {name},@function\n{name}:\n{}\n.size {name}, .-{name}\n", code.replace(';', "\n"))
}

/// Source for a kernel with 16 VGPRs and 16 SGPRs, whose arguments s[0:1] points at.
fn kernel(name: &str, code: &str, directives: &str) -> String {
    format!(
        ".globl {name}\n{}.rodata\n.p2align 6\n.amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 16\n\
         .amdhsa_user_sgpr_kernarg_segment_ptr 1\n{directives}\n.end_amdhsa_kernel\n",
        function(name, code)
    )
}

/// A desk with this source as k.s.
fn desk(processor: &str, source: &str) -> Desk {
    let desk = Desk::new();
    desk.put("k.s", format!(".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"\n{source}"));
    desk
}

/// What a command prints, which may be the answer no.
#[track_caller]
fn json(desk: &Desk, line: &str) -> Value {
    let done = desk.run(line);
    serde_json::from_str(&done.out).unwrap_or_else(|error| panic!("{line}: {error}\n{}{}", done.out, done.errors))
}

/// One member of each element.
fn column(array: &Value, member: &str) -> Value {
    array.as_array().unwrap().iter().map(|element| element[member].clone()).collect()
}
