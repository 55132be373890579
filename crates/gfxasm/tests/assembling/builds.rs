//! What build systems pass to the stand-ins, and source for other assemblers.

use crate::support::{Desk, assert_has};

const CC: &str = "gfxasm cc -target amdgcn-amd-amdhsa -mcpu=gfx942";
const SECTIONS: &str = ".section .text.unused,\"ax\"\n.globl unused\n.hidden unused\nunused: s_nop 1\n\
                        .section .text.used,\"ax\"\n.globl used\n.hidden used\nused: s_nop 2\n\
                        .section .text.k,\"ax\"\n.globl k\nk: s_add_u32 s0, s0, used@rel32@lo\n";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.put("k.s", ".include \"a b#$.inc\"\n.incbin \"word\"\n").put("a b#$.inc", "s_endpgm\n").put("word", [0; 4]);
    desk
}

#[test]
fn each_version_has_three_numbers_and_says_that_it_is_ours() {
    let desk = Desk::new();
    for (tool, words) in [("cc", "clang version 22.1.8"), ("bundler", "LLVM version 22.1.8"), ("ld", "LLD 22.1.8")] {
        assert_has(&desk.ok(&format!("gfxasm {tool} --version")), &["gfxasm", words]);
    }
    desk.fails("gfxasm cc -v", 0, "clang version");
    assert_eq!(desk.ok("gfxasm cc -dumpversion"), "22.1.8\n");
}

#[test]
fn dependency_files_name_what_was_included() {
    let (desk, files) = (desk(), "k.s \\\n  a\\ b\\#$$.inc \\\n  word\n");
    let empty_rules = "a\\ b\\#$$.inc:\nword:\n";
    for (command, rule) in [
        (format!("{CC} -MD -MT $(O) -MF k.d -c k.s"), format!("$(O): {files}")),
        (format!("{CC} -MMD -MP -c k.s"), format!("k.o: {files}{empty_rules}")),
        (format!("{CC} -Wp,-MD,k.d k.s -o k.co"), format!("k.co: {files}")),
        ("gfxasm asm k.s --target gfx942 --depfile k.d".into(), format!("k.hsaco: {files}{empty_rules}")),
        ("gfxasm ld -shared k.o --dependency-file=k.d".into(), "a.out: k.o\n".into()),
    ] {
        desk.ok(&command);
        assert_eq!(desk.text("k.d"), rule, "{command}");
    }
    desk.fails(&format!("{CC} -MD -MF word -c k.s"), 1, "word");
    assert_eq!(desk.bytes("word"), [0; 4]);
}

#[test]
fn a_flag_changes_nothing_or_is_honoured_or_is_refused() {
    let desk = desk();
    desk.ok(&format!("{CC} -c k.s -o plain.o"));
    let harmless = "-O3 -DNDEBUG -UX -std=c++17 -isystem /x -fPIC -fno-exceptions -fvisibility=hidden -Wall -fdiagnostics-color=always";
    assert!(desk.command(&format!("{CC} {harmless} -c k.s")).arg("").status().unwrap().success());
    assert_eq!(desk.bytes("k.o"), desk.bytes("plain.o"));
    for flag in
        ["-coverage", "-fbogus", "-gsplit-dwarf", "-static", "-Wl,-z,max-page-size=65536", "-Wl,--hash-style=gnu"]
    {
        desk.fails(&format!("{CC} {flag} k.s"), 1, "error");
    }
    desk.fails("gfxasm cc --offload-arch=gfx942 -c k.s", 1, "give -mcpu");
    let folder = desk.path("").canonicalize().unwrap().display().to_string();
    desk.ok(&format!("{CC} -g -ffile-prefix-map={folder}=src -c k.s"));
    assert!(!String::from_utf8_lossy(&desk.bytes("k.o")).contains(&folder));
    assert_has(&desk.ok("gfxasm objdump -l k.o"), &["; src/a b#$.inc:1\n"]);
}

#[test]
fn the_linker_takes_a_hip_link_line_and_honours_its_flags() {
    let desk = Desk::new();
    desk.put("k.s", format!("{SECTIONS}s_mov_b32 s0, table@abs32@lo")).ok(&format!("{CC} -c k.s"));
    let hip = "gfxasm ld -flavor gnu -m elf64_amdgpu --no-undefined -shared -plugin-opt=-amdgpu-internalize-symbols \
               --lto-partitions=8 -plugin-opt=mcpu=gfx942 --lto-CGO2 --whole-archive -o k.co k.o --no-whole-archive";
    desk.fails(hip, 1, "table");
    desk.ok(&format!("{hip} --defsym table=1 --defsym=table=0x1234"));
    assert_has(&desk.ok("gfxasm objdump -d k.co"), &["s_nop 1", "s_nop 2", "s_mov_b32 s0, 0x1234"]);
    desk.ok(&format!("{hip} --defsym table=1 --gc-sections -z now"));
    let listing = desk.ok("gfxasm objdump -d -t -p k.co");
    assert!(listing.contains("s_nop 2") && listing.contains("FLAGS_1") && !listing.contains("unused"), "{listing}");
    desk.put("k.o", b"BC\xc0\xde").fails(hip, 1, "bitcode");
}

#[test]
fn the_newer_triples_name_a_processor_in_flags_and_directives() {
    let desk = Desk::new();
    desk.put("k.s", "s_endpgm");
    for (triple, processor) in [("9.42", "gfx942"), ("9.0a", "gfx90a"), ("11.70", "gfx1170"), ("9.4", "gfx9-4-generic")]
    {
        let triple = format!("amdgpu{triple}-amd-amdhsa");
        desk.ok(&format!("gfxasm cc -mcpu={processor} -c k.s -o old.o"));
        desk.put("new.s", format!(".amdgcn_target \"{triple}-unknown-{processor}\"\ns_endpgm"));
        for command in [
            format!("cc -target {triple} -c new.s"),
            format!("cc -mcpu={processor} -c new.s"),
            format!("mc -triple={triple} -filetype=obj new.s"),
            format!("asm --target {triple} --emit obj k.s"),
            "asm --emit obj new.s".into(),
        ] {
            desk.ok(&format!("gfxasm {command} -o new.o"));
            assert_eq!(desk.bytes("new.o"), desk.bytes("old.o"), "{command}");
        }
    }
    desk.ok("gfxasm cc -target amdgpu11-amd-amdhsa -mcpu=gfx1100 -c k.s");
    desk.fails("gfxasm cc -target amdgpu9.42-amd-amdhsa -mcpu=gfx950 -c k.s", 1, "no processor of the architecture");
    desk.fails("gfxasm asm --target amdgpu9.42-amd-amdhsa--gfx950 k.s", 2, "no processor of the architecture");
    desk.ok("gfxasm asm --target gfx1250-strict k.s -o k.co");
    assert_eq!(desk.bytes("k.co")[0x30], 0xeb);
}

#[test]
fn source_for_another_assembler_gets_one_error() {
    let desk = Desk::new();
    let code = "s_load_dword s0, s[2:3], 0x0 glc:1\nv_add_f32 v0, v1, v2 row_sr:1\n".repeat(50);
    for (source, dialect) in [
        (format!("shader main\n  asic(GFX9)\n  type(CS)\n{code}end\n"), "1:1: error: this is sp3"),
        (format!("L_START:\n{code}var SIZE = 4\n"), "102:1: error: this is sp3"),
        (format!(".amdcl2\n.gpu Fiji\n.kernel k\n.config\n.dims x\n.text\n{code}"), "CLRX"),
    ] {
        for (target, code) in [("--target gfx900", 1), ("", 2)] {
            let done = desk.put("k.s", &source).fails(&format!("gfxasm asm k.s {target}"), code, dialect);
            assert_eq!(done.errors.matches("error:").count(), 1, "{}", done.errors);
        }
    }
    desk.put("k.s", ".macro shader name\n.endm\nshader main\ns_typo\n").fails(
        "gfxasm asm k.s --target gfx900",
        1,
        "s_typo",
    );
}
