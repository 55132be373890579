//! What instructions read and write. The expectations follow AMD's ISA guides.

use gfxasm_isa::{Action, Codec, Control, Half, IntegersOnly, Target, Unit};

fn codec(target: &str) -> Codec {
    Codec::strict(Target::parse(target).unwrap())
}

/// `READS -> WRITES`, with `~` after a write that can keep some of the old value.
fn described(codec: Codec, text: &str) -> String {
    let instruction = codec.parse(text.as_bytes(), &mut IntegersOnly).unwrap().instruction;
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    codec.accesses(&instruction, &mut |access| {
        let half = access.half.map_or("", Half::suffix);
        let name = format!("{}{half}{}", access.registers, if access.action == Action::Merge { "~" } else { "" });
        if access.action == Action::Read { &mut reads } else { &mut writes }.push(name);
    });
    format!("{} -> {}", reads.join(" "), writes.join(" ")).trim().to_owned()
}

#[test]
fn implicit_registers_and_partial_writes_are_reported() {
    let cases = include_str!("accesses.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let wrong: Vec<_> = cases
        .filter_map(|case| {
            let [target, text, expected] = case.split(" | ").map(str::trim).collect::<Vec<_>>()[..] else { panic!() };
            let found = described(codec(target), text);
            (found != expected).then(|| format!("{case}\n  found {found}\n"))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.concat());
}

#[test]
fn high_vgpr_bits_give_full_numbers() {
    let codec = codec("gfx1250").with_vgpr_msb(0b01_11_10_00);
    assert_eq!(described(codec, "v_fma_f32 v1, v2, v3, v4"), "v2 v515 v772 exec_lo mode -> v257");
    assert_eq!(described(codec, "v_fmamk_f32 v1, v2, 0x123, v3"), "v2 v771 exec_lo mode -> v257");
}

#[test]
fn units_and_control_come_from_the_rows() {
    for (target, text, unit, control) in [
        ("gfx942", "v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v1, a[0:3]", Unit::Matrix, Control::Next),
        ("gfx942", "v_accvgpr_read_b32 v0, a0", Unit::Vector, Control::Next),
        ("gfx1200", "s_wait_loadcnt 0", Unit::Wait, Control::Next),
        ("gfx1250", "s_swap_pc_i64 s[30:31], s[0:1]", Unit::Branch, Control::Call),
        ("gfx600", "s_cbranch_vccz 1", Unit::Branch, Control::Branch),
        ("gfx900", "s_trap 2", Unit::Control, Control::Stop),
    ] {
        let instruction = codec(target).parse(text.as_bytes(), &mut IntegersOnly).unwrap().instruction;
        assert_eq!((Unit::of(&instruction), Control::of(&instruction)), (unit, control), "{text}");
    }
}
