//! The same files, read and written by LLVM's tools.

use crate::lift::{destinations, grow, round_trip};
use crate::support::{Desk, assert_has};
use crate::{DEVICE, HOST, bundling, desk, section};

/// As `desk`, with llvm.o from llvm-mc, and llvm.co, which lld links from it and from a second object with notes.
fn llvm_desk() -> Desk {
    let desk = desk();
    let second = crate::SCALE.replace("scale", "second");
    desk.put("second.s", second);
    for (source, object) in [("scale.s", "llvm.o"), ("second.s", "second.o")] {
        desk.ok(&format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj {source} -o {object}"));
    }
    desk.ok("ld.lld-22 -shared --build-id llvm.o second.o -o llvm.co");
    desk
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_readers_print_what_llvm_prints() {
    let desk = llvm_desk();
    let lines = [
        "objdump -d",
        "objdump -dr",
        "objdump -D -j .rodata",
        "objdump -d -j .data",
        "objdump -dC --symbolize-operands",
        "objdump -fphtTr",
        "objdump -s -j .data",
        "objdump --disassemble-symbols=scale",
        "readobj -h -S -l -d -r -s --dyn-syms -n",
        "readelf -hlrd",
        "readelf -sW",
        "readelf -SW",
        "readelf --notes",
        "readelf -x .data -p .strtab",
    ];
    for (line, file) in lines.iter().flat_map(|line| [(line, "llvm.o"), (line, "llvm.co")]) {
        let theirs = desk.ok(&format!("llvm-{} {file}", line.replacen(' ', "-22 ", 1)));
        assert_eq!(desk.ok(&format!("gfxasm {line} {file}")), theirs, "{line} {file}");
    }
    for flags in ["-j .text", "-j .rodata -j .data", ""] {
        desk.ok(&format!("llvm-objcopy-22 -O binary {flags} llvm.co theirs"));
        desk.ok(&format!("gfxasm objcopy -O binary {flags} llvm.co ours"));
        assert!(desk.bytes("ours") == desk.bytes("theirs"), "{flags}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_llvm_writes_is_rebuilt_by_rules_alone() {
    let desk = llvm_desk();
    desk.ok("llvm-objcopy-22 --strip-all llvm.co stripped.co");
    desk.ok("ld.lld-22 -shared --hash-style=sysv -z separate-loadable-segments -z now -soname s llvm.o -o pages.co");
    desk.ok("ld.lld-22 -r llvm.o second.o -o joined.o");
    for name in ["llvm.o", "joined.o", "llvm.co", "stripped.co", "pages.co"] {
        let source = round_trip(&desk, name);
        assert!(!source.contains("\tpatch") && !source.contains("\tcontents"), "{name}:\n{source}");
        if name.ends_with(".co") {
            grow(&desk);
            assert_eq!(destinations(&desk.bytes("grown.co")), destinations(&desk.bytes(name)), "{name}");
            assert_eq!(desk.run("llvm-readelf-22 --all --hash-symbols grown.co").errors, "");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_sees_a_raised_register_count_and_a_new_argument() {
    let desk = llvm_desk();
    round_trip(&desk, "llvm.co");
    desk.change("lifted.s", ".amdhsa_next_free_vgpr 8", ".amdhsa_next_free_vgpr 64");
    desk.change("lifted.s", ".vgpr_count:     8", ".vgpr_count: 64");
    desk.change(
        "lifted.s",
        "global_buffer\n",
        "global_buffer\n      - {.name: count, .offset: 8, .size: 4, .value_kind: by_value}\n",
    );
    desk.ok("gfxasm asm lifted.s -o edited.co");
    assert_has(
        &desk.ok("llvm-readobj-22 --notes edited.co"),
        &[".name:           count", ".vgpr_count:     64", "second.kd"],
    );
    assert_has(&desk.ok("llvm-objdump-22 -D -j .rodata edited.co"), &["kernel scale", ".amdhsa_next_free_vgpr 64"]);
    let id = |name| section(&desk.bytes(name), ".note.gnu.build-id");
    assert_ne!(id("edited.co"), id("llvm.co"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn portable_source_goes_through_llvm_mc() {
    let desk = desk();
    desk.change("scale.s", "s_trap 2", ".long 0xbf8c3f70");
    desk.ok("gfxasm asm scale.s -o odd.co");
    desk.ok("gfxasm lift odd.co --portable -o portable.s");
    let source = desk.text("portable.s");
    assert_has(&source, &[".long 0xbf8c3f70 // s_waitcnt"]);
    let flags = source.lines().next().unwrap().strip_prefix("// llvm-mc").unwrap();
    desk.ok(&format!("llvm-mc-22 {flags} portable.s -o portable.o"));
    desk.ok("ld.lld-22 -shared portable.o -o portable.co");
    for name in [".text", ".rodata", ".note"] {
        assert_eq!(section(&desk.bytes("portable.co"), name), section(&desk.bytes("odd.co"), name), "{name}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn both_bundlers_read_each_other() {
    let desk = llvm_desk();
    let unbundle = |tool: &str, input: &str| {
        desk.ok(&format!(
            "{tool} --unbundle --type=o --input={input} --targets={HOST},{DEVICE}-gfx942 --output=host --output=back"
        ));
        desk.bytes("back")
    };
    for compress in ["--compress", ""] {
        desk.ok(&format!("clang-offload-bundler-22 {compress} {}", bundling("theirs")));
        desk.ok(&format!("gfxasm bundler {compress} {}", bundling("ours")));
        desk.ok("gfxasm replace theirs llvm.co -o replaced");
        assert!(unbundle("gfxasm bundler", "theirs") == desk.bytes("scale.co"));
        assert!(unbundle("clang-offload-bundler-22", "ours") == desk.bytes("scale.co"));
        assert!(unbundle("clang-offload-bundler-22", "replaced") == desk.bytes("llvm.co"));
    }
    assert!(desk.bytes("ours") == desk.bytes("theirs"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_offload_binary_is_read_and_rewritten() {
    let desk = llvm_desk();
    let image = |file, arch| format!("--image=file={file},triple=amdgcn-amd-amdhsa,arch={arch},kind=hip");
    desk.ok(&format!(
        "llvm-offload-binary-22 -o images {} {}",
        image("scale.co", "gfx942"),
        image("other.co", "gfx90a")
    ));
    desk.ok("gfxasm replace images llvm.co -o replaced");
    desk.ok("llvm-offload-binary-22 replaced --image=file=a,arch=gfx942 --image=file=b,arch=gfx90a");
    assert!(desk.bytes("a") == desk.bytes("llvm.co") && desk.bytes("b") == desk.bytes("other.co"));
}
