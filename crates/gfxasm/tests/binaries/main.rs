//! Reading, lifting and repacking code objects, through the command line.

mod asm_check;
mod containers;
mod disasm;
mod edits;
mod formats;
mod lift;
mod llvm;
mod operands;
#[path = "../support/mod.rs"]
mod support;

use gfxasm_object::CodeObject;

use support::Desk;

const SCALE: &str = include_str!("scale.s");
const HOST: &str = "host-x86_64-unknown-linux-gnu";
const DEVICE: &str = "hipv4-amdgcn-amd-amdhsa-";

/// A desk with scale.s, and with scale.co and other.co, which are built from it for gfx942 and gfx90a.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.put("scale.s", SCALE).put("other.s", SCALE.replace("gfx942", "gfx90a")).put("empty", "");
    desk.ok("gfxasm asm scale.s -o scale.co");
    desk.ok("gfxasm asm other.s -o other.co");
    desk
}

/// The arguments with which a bundler packs scale.co and other.co.
fn bundling(output: &str) -> String {
    format!(
        "--type=o --bundle-align=4096 --targets={HOST},{DEVICE}-gfx942,{DEVICE}-gfx90a \
         --input=empty --input=scale.co --input=other.co --output={output}"
    )
}

/// Builds NAME.co from instructions and directives.
fn build(desk: &Desk, name: &str, processor: &str, source: &str) {
    desk.put(&format!("{name}.s"), source);
    desk.ok(&format!("gfxasm asm {name}.s --target {processor} -o {name}.co"));
}

/// Source for a kernel with this code.
fn kernel(name: &str, code: &str, directives: &str) -> String {
    format!(
        ".text\n.p2align 8\n.globl {name}\n.type {name},@function\n{name}:\n{code}\n.size {name}, .-{name}\n.rodata\n.p2align 6\n\
         .amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n{directives}\n.end_amdhsa_kernel\n"
    )
}

fn section(file: &[u8], name: &str) -> Vec<u8> {
    CodeObject::parse(file).unwrap().section_named(name.as_bytes()).unwrap_or_else(|| panic!("no {name}")).data.to_vec()
}

/// An x86-64 file with these bytes as its `.hip_fatbin` section, and other data on both sides.
fn host_library(desk: &Desk, fat_binary: &[u8]) -> Vec<u8> {
    let source = ".rodata\n.asciz \"CCOB __CLANG_OFFLOAD_BUNDLE__\"\n.section .hip_fatbin,\"a\"\n.p2align 12\n\
                  .incbin \"fat\"\n.p2align 12\n.data\n.ascii \"after\"\n";
    desk.put("fat", fat_binary).put("host.s", source).ok("gfxasm asm host.s --target gfx900 --emit obj -o host.o");
    let mut host = desk.bytes("host.o");
    (host[7], host[18]) = (0, 62);
    host
}

/// A code object of version 2 for gfx803: an ISA note, and a kernel that starts with its 256-byte header.
fn version_2(desk: &Desk) -> Vec<u8> {
    let source = ".section .note,\"a\",@note\n.long 4, 27, 3\n.asciz \"AMD\"\n.short 4, 7\n.long 8, 0, 3\n\
                  .asciz \"AMD\", \"AMDGPU\"\n.p2align 2\n.text\n.p2align 8\n.globl \"&old\"\n\"&old\":\n.long 1, 1, 1, 0, 256\n\
                  .p2align 8, 0\ns_cbranch_scc0 1\nv_mov_b32 v1, v2\ns_endpgm\n.size \"&old\", .-\"&old\"\n";
    desk.put("old.s", source).ok("gfxasm asm old.s --target gfx803 --emit obj -o old.o");
    let mut file = desk.bytes("old.o");
    let table = *CodeObject::parse(&file).unwrap().section_named(b".symtab").unwrap();
    let last_symbol = (table.offset + table.size) as usize - 24;
    file[last_symbol + 4] |= CodeObject::STT_HSA_KERNEL;
    file[8] = 0;
    file[48..52].fill(0);
    file
}
