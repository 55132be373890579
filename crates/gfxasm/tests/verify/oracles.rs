//! Finding and qualifying oracles, with a test double in LLVM's place.

use std::fs;
use std::os::unix::fs::symlink;

use crate::{Bench, GFXASM};

const WITH_THE_FAKE: &str = "verify instructions.s --target gfx942 --llvm ./fake";

#[test]
fn without_llvm_the_verdict_says_what_is_missing_and_how_to_get_it() {
    let ran = Bench::new().run("verify instructions.s --target gfx942 --no-llvm").exits(0);
    ran.says("8 identical").says("LLVM's evidence is missing").says("apt install llvm-22").omits("Encoding qualified");
}

#[test]
fn an_oracle_that_changes_one_byte_gives_a_mismatch() {
    Bench::new().run(WITH_THE_FAKE).exits(0).says("Encoding qualified; hardware unavailable");
    let ran = Bench::new().with("FAULT", "change-a-byte").run(WITH_THE_FAKE).exits(1);
    ran.says("0x18 (line 6): differs")
        .says("s_sub_u32 s4, s4, 1")
        .says("ssrc0 is 0x4")
        .says("[0x05,0x81,0x84,0x80]  80848105");
}

#[test]
fn a_release_without_halves_is_not_asked_for_them() {
    let ran = Bench::new().with("FAULT", "old").run("oracle --target gfx1100 --llvm ./fake").exits(0);
    ran.says("16.0.6").omits("invalid");
}

#[test]
fn an_oracle_that_misbehaves_is_invalid() {
    for (fault, reason) in [
        ("warn", "not a recognized processor"),
        ("fall-back", "asked for gfx942, it wrote an object for ELF machine 0x3f"),
        ("crash", "crashed"),
        ("fail", "failed without saying why"),
        ("flood", "printed more than"),
        ("garble", "not a list of bytes"),
        ("drop-a-line", "fewer encodings"),
        ("repeat-a-line", "more encodings"),
        ("no-object", "its object cannot be read"),
    ] {
        Bench::new().with("FAULT", fault).run(WITH_THE_FAKE).exits(3).says("invalid: ").says(reason);
    }
    Bench::new().with("FAULT", "hang").run(&format!("{WITH_THE_FAKE} --timeout 3")).exits(3).says("no answer in 3 s");
}

#[test]
fn an_oracle_that_does_not_list_the_processor_is_invalid() {
    let bench = Bench::new();
    bench.write("one.s", "s_endpgm\n");
    bench.run("verify one.s --target gfx1170 --llvm ./fake").exits(3).says("does not know gfx1170");
    bench.run("oracle --target gfx1170 --llvm ./fake").exits(3).says("cannot judge gfx1170");
    bench.run("oracle --target gfx942 --llvm ./fake").exits(0).says("can judge gfx942");
    bench.run("oracle --llvm ./absent").exits(2).says("./absent: error: No such file");
}

#[test]
fn gfxasm_is_never_its_own_oracle() {
    let bench = Bench::new();
    symlink(GFXASM, bench.path("llvm-mc")).unwrap();
    fs::create_dir(bench.path("copy")).unwrap();
    assert!(std::process::Command::new("cp").arg(GFXASM).arg(bench.path("copy/llvm-mc")).status().unwrap().success());
    for oracle in ["./llvm-mc", "copy"] {
        bench.run(&format!("verify instructions.s --target gfx942 --llvm {oracle}")).exits(3).says("is gfxasm");
    }
}

#[test]
fn installations_are_found_where_installers_put_them() {
    let bench = Bench::new();
    let python = "venv/lib/python3.12/site-packages";
    let (sdk, library) =
        (format!("{python}/_rocm_sdk_core/lib/llvm/bin/llvm-mc"), format!("{python}/rocm/bindings/llvm/libLLVM.so"));
    let places = ["bin/llvm-mc", "bin/llvm-mc-21", "rocm/lib/llvm/bin/llvm-mc", &sdk, &library];
    for place in places.iter().chain(&["bin/llvm-mca-21"]) {
        fs::create_dir_all(bench.path(place).parent().unwrap()).unwrap();
        bench.write(place, "not a program");
    }
    let root = bench.path("").display().to_string();
    let bench = bench.with("PATH", &format!("{root}bin")).with("ROCM_PATH", &format!("{root}rocm"));
    let ran = bench.with("VIRTUAL_ENV", &format!("{root}venv")).run("oracle --json").exits(0);
    let oracles = ran.json["oracles"].as_array().unwrap().iter();
    let mut found: Vec<_> =
        oracles.filter_map(|oracle| oracle["identity"]["path"].as_str()?.strip_prefix(&root)).collect();
    found.sort();
    assert_eq!(found, places);
}
