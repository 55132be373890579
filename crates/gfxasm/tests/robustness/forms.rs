//! Source, bytes and targets in the forms that people save, paste and type.

use crate::support::{Desk, Done, assert_has};
use crate::{SAXPY, desk};

#[test]
fn source_gives_one_object_however_it_was_saved() {
    let desk = desk();
    let commented = SAXPY.replace("; The hardware", "; Caf\u{e9}. The hardware");
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{commented}").encode_utf16().flat_map(order).collect();
    let upper_case = |line: &str| match line.strip_prefix("    ").and_then(|rest| rest.split(' ').next()) {
        Some(word) if !word.starts_with('.') => line.replacen(word, &word.to_uppercase(), 1) + "\n",
        _ => format!("{line}\n"),
    };
    let forms: [(&str, Vec<u8>); 8] = [
        ("CRLF", SAXPY.replace('\n', "\r\n").into()),
        ("a byte order mark", format!("\u{feff}{commented}").into()),
        ("UTF-16", utf16(u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(u16::to_be_bytes)),
        ("Latin-1", commented.chars().map(|letter| letter as u8).collect()),
        ("no final newline", SAXPY.trim_end().into()),
        ("no-break spaces", SAXPY.replace(' ', "\u{a0}").into()),
        ("upper case", SAXPY.lines().map(upper_case).collect::<String>().into()),
    ];
    for (form, source) in forms {
        assert_ne!(source, SAXPY.as_bytes(), "{form}");
        desk.put("saved.s", source).ok("gfxasm asm saved.s -o saved.co");
        assert!(desk.bytes("saved.co") == desk.bytes("saxpy.co"), "{form}");
        assert_eq!(desk.ok("gfxasm size saved.s"), desk.ok("gfxasm size saxpy.co"), "{form}");
    }
}

fn run(line: &str, last: &str) -> Done {
    Done::of(Desk::new().command(line).arg(last))
}

#[test]
fn bytes_are_one_instruction_however_they_are_written() {
    for bytes in [
        "0x04,0xdd,0x0c,0x7e",
        "[0x04,0xdd,0x0c,0x7e]",
        "04 dd 0c 7e",
        "7E0CDD04",
        "0x7e0cdd04",
        "\tv_cvt_pk_f32_fp8_e32 v[6:7], v4.l       ; encoding: [0x04,0xdd,0x0c,0x7e]",
        "\tv_cvt_pk_f32_fp8_e32 v[6:7], v4.l      // 000000001900: 7E0CDD04",
    ] {
        for command in ["gfxasm disasm --target gfx1170 --hex", "gfxasm explain --target gfx1170"] {
            assert_has(&run(command, bytes).out, &["v_cvt_pk_f32_fp8_e32 v[6:7], v4.l"]);
        }
    }
}

#[test]
fn a_long_run_of_digits_needs_its_order() {
    let asked = run("gfxasm disasm --target gfx942 --hex", "0203027e000081bf");
    assert_eq!(asked.code, Some(2));
    assert_has(&asked.errors, &["--order"]);
    for (order, digits) in
        [("bytes", "0203027e000081bf"), ("words", "7e020302bf810000"), ("number", "bf8100007e020302")]
    {
        let listed = run(&format!("gfxasm disasm --target gfx942 --order {order} --hex"), digits);
        assert_has(&listed.out, &["v_mov_b32_e32 v1, v2", "s_endpgm"]);
    }
}

#[test]
fn a_target_has_several_spellings() {
    let desk = Desk::new();
    desk.put("end.s", "s_endpgm");
    for (spelling, flags) in [
        ("gfx942", 0x54c),
        ("GFX942", 0x54c),
        ("gfx942:sramecc+:xnack-", 0xe4c),
        ("amdgcn-amd-amdhsa--gfx942", 0x54c),
        ("tahiti", 0x20),
    ] {
        desk.ok(&format!("gfxasm asm end.s --target {spelling} -o end.co"));
        assert_eq!(desk.bytes("end.co")[48..52], u32::to_le_bytes(flags), "{spelling}");
    }
}
