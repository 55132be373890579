//! The library's own entry points, and the help that comes from the argument definitions.

mod support;

use gfxasm::{Emit, Error, File, Options, Source, Target, assemble, build, compare};
use support::{Desk, assert_has};

#[test]
fn one_instruction_gives_what_the_whole_assembler_gives() {
    let vectors =
        include_str!("../../gfxasm-isa/tests/vectors/gfx1100.txt").lines().filter_map(|line| line.split(" ; ").next());
    let odd = [
        "v_add_f32_e64 v0, 1 -2",
        "s_add_u32 s0, 1 -2, 3",
        "s_mov_b32 s0, 010",
        "S_NOP 1 ; c",
        "s_mov_b32 s0,\n1",
        "s_branch 1f",
        "s_nop 1b",
    ];
    let target = Target::parse("gfx1100").unwrap();
    for text in vectors.chain(odd) {
        let whole = build(&Source::new("<source>", text.as_bytes()), &Options::strict(Some(target)), Emit::Code);
        let outcome =
            |result: Result<gfxasm::Built, Error>| result.map(|built| built.bytes).map_err(|error| error.to_string());
        assert_eq!(outcome(assemble(text, target)), outcome(whole), "{text}");
    }
}

#[test]
fn compare_tells_unused_bits_from_those_that_matter() {
    let (target, meant) = (Target::parse("gfx1100").unwrap(), "v_add_f32_e64 v0, v1, v2\ns_endpgm");
    let right = assemble(meant, target).unwrap().bytes;
    let with = |change: &dyn Fn(&mut Vec<u8>)| {
        let mut code = right.clone();
        change(&mut code);
        compare(&code, meant, target).unwrap().map(|mismatch| (mismatch.offset, mismatch.only_unused_bits))
    };
    assert_eq!(with(&|_| ()), None);
    assert_eq!(with(&|code| code[7] |= 2), Some((0, true)));
    assert_eq!(with(&|code| (code[7], code[8]) = (code[7] | 2, 1)), Some((8, false)));
    assert_eq!(with(&|code| code.push(0)), Some((12, false)));
    (0..12).for_each(|length| assert_eq!(with(&|code| code.truncate(length)), Some((length / 8 * 8, false))));
}

#[test]
fn a_file_with_no_code_says_why() {
    let options = Options::strict(None);
    let errors: Vec<_> = File::from_bytes(vec![0; 64], &options)
        .unwrap()
        .objects()
        .map(|object| object.unwrap_err().to_string())
        .collect();
    assert!(errors.len() == 1 && errors[0].ends_with("not source either: byte 0 is zero"), "{errors:?}");
    assert!(matches!(File::from_bytes(b"s_endpgm".into(), &options), Err(Error::NoTarget)));
    assert!(matches!(File::open("no such file", &options), Err(Error::Io(..))));
}

#[test]
fn completions_and_manual_pages_know_the_arguments() {
    let desk = Desk::new();
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&desk.ok(&format!("gfxasm completions {shell}")), &["disasm", "packet"]);
    }
    assert_has(&desk.ok("gfxasm man"), &[".TH gfxasm 1", "gfxasm\\-check(1)", "objdump"]);
    assert_has(&desk.ok("gfxasm man verify"), &[".TH gfxasm-verify 1", "\\-\\-packet"]);
    desk.fails("gfxasm man nothing", 2, "no command 'nothing'");
}
