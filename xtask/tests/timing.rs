//! The studies of waits and hazards, at a size that suits every run. Each fails when it misses its bound.

use std::process::Command;

fn study(arguments: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_xtask")).args(arguments.split(' ')).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{out}{errors}");
    out
}

#[test]
#[ignore = "needs llc-22"]
fn the_rules_agree_with_llc_on_other_programs() {
    let out = study("hazards gfx700 gfx908 gfx942 gfx1010 gfx1100 gfx1201 gfx1250 --programs 500 --seed 2");
    for row in out.lines().skip(1) {
        let counts: Vec<usize> = row.split_whitespace().skip(2).map(|count| count.parse().unwrap()).collect();
        assert!(counts[0] >= 400 && counts[2] >= 20 && 10 * counts[3] >= 8 * counts[2], "{row}");
    }
    assert_eq!(out.lines().count(), 15, "{out}");
}

#[test]
#[ignore = "needs clang-22"]
fn deleted_waits_and_nops_are_found() {
    let out = study("mutations --targets gfx942,gfx1100,gfx1201 --one-in 4");
    assert!(out.starts_with("0 findings before any deletion"), "{out}");
}

#[test]
#[ignore = "needs clang-22"]
fn fix_restores_what_a_compiler_had() {
    let out = study("fixes --targets gfx803,gfx950,gfx1010,gfx1100/64,gfx1201,gfx1250");
    assert_eq!(out.lines().count(), 13, "{out}");
}

#[test]
#[ignore = "needs clang-22"]
fn the_sanitizers_find_deleted_waits_and_barriers() {
    let out = study("deletions --targets gfx803,gfx942,gfx1250 --levels 2");
    for row in out.lines().filter(|row| row.contains("Barriers")) {
        let counts: Vec<usize> = row.split_whitespace().skip(2).map(|count| count.parse().unwrap()).collect();
        assert!(counts[0] + counts[2] >= 10, "{row}");
    }
    assert_eq!(out.lines().count(), 8, "{out}");
}
