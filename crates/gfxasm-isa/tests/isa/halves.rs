//! 16-bit operands on gfx11 and gfx12, as halves and as whole registers.

use crate::support::*;

const LANES: &str = "row_shl:1 row_mask:0xf bank_mask:0xf";

fn in_every_encoding() -> Vec<(String, &'static str)> {
    vec![
        ("v_add_f16_e32 v1.l, v2.h, v3.l".into(), "64020782"),
        ("v_rcp_f16_e32 v1.h, v2.h".into(), "7F02A982"),
        ("v_add_f16_e64 v1.l, v2.h, v3.l op_sel:[1,0,0]".into(), "D5320801 00020702"),
        ("v_fma_f16 v200.h, v2.l, v3.l, v4.h op_sel:[0,0,1,1]".into(), "D64860C8 04120702"),
        (format!("v_add_f16_dpp v1.h, v2.h, v3.l {LANES}"), "650206FA FF010182"),
        ("v_add_f16_dpp v1.l, v2.l, v3.h dpp8:[1,0,0,0,0,0,0,0]".into(), "640306E9 00000102"),
        (format!("v_add_f16_e64_dpp v1.h, v2.l, v3.l op_sel:[0,0,1] {LANES}"), "D5324001 000206FA FF010102"),
        ("v_fmaak_f16 v1.h, v2.l, v3.h, 0x3c00".into(), "71030702 00003C00"),
        ("v_interp_p2_f16_f32 v0.h, v1.l, v2, v3 op_sel:[0,0,0,1] wait_exp:0".into(), "CD034000 040E0501"),
    ]
}

#[test]
fn halves_are_always_shown_in_every_encoding_and_wave_size() {
    for target in ["gfx1100", "gfx1100/64", "gfx1200", "gfx1200/64"] {
        in_every_encoding().iter().for_each(|(text, code)| both_ways(&strict(target), text, code));
    }
    both_ways(&strict("gfx1100"), "v_cmp_eq_f16_e32 vcc_lo, v1.h, v2.l", "7C040581");
    both_ways(&strict("gfx1200/64"), "v_cmp_eq_f16_e32 vcc, v1.h, v2.l", "7C040581");
    both_ways(&strict("gfx1200/64"), "v_cmp_eq_f16_e64 s[2:3], v1.l, v2.h op_sel:[0,1,0]", "D4021002 00020501");
}

#[test]
fn both_spellings_are_accepted() {
    let codec = strict("gfx1200");
    assert_eq!(encode(&codec, "v_add_f16 v5, v1, v2"), "640A0501");
    assert_eq!(encode(&codec, "v_add_f16 v5, v1.h, v2"), "640A0581");
    assert_eq!(encode(&codec, "v_add_f16 v1, v2, v3 op_sel:[1,0,0]"), "D5320801 00020702");
    assert_eq!(encode(&codec, "v_add_f16 v200.l, v2.l, v3.l"), "D53200C8 00020702");
    refused(&codec, "v_add_f16_e32 v200.l, v2.l, v3.l", "v0 to v127");
    refused(&codec, "v_add_f16 v1.l, v2.l, v3.l op_sel:[1,0,0]", "contradicts");
    refused(&codec, "v_add_f32 v1.l, v2, v3", "whole register");
}

#[test]
fn llvm_has_halves_on_gfx11_and_whole_registers_on_gfx12() {
    both_ways(&llvm("gfx1100", ""), "v_add_f16_e32 v5.l, v1.l, v2.l", "640A0501");
    for codec in [llvm("gfx1100", "-real-true16"), llvm("gfx1200", ""), llvm("gfx1200", "+wavefrontsize64")] {
        both_ways(&codec, "v_add_f16_e32 v5, v1, v2", "640A0501");
        both_ways(&codec, "v_fma_f16 v200, v2, v3, v4 op_sel:[0,0,1,1]", "D64860C8 04120702");
        refused(&codec, "v_add_f16 v1.l, v2.h, v3.l", "real-true16");
        assert!(codec.decode(&bytes("650A0501")).is_err());
    }
    for attributes in ["+real-true16", "+Real-True16,+WavefrontSize64"] {
        let codec = llvm("gfx1200", attributes);
        in_every_encoding().iter().for_each(|(text, code)| both_ways(&codec, text, code));
        refused(&codec, "v_add_f16 v1.l, v2, v3.l", "or none has");
    }
}

/// AMD types these sources as plain bits, for which an inline 1.0 need not be the half's pattern.
#[test]
fn a_bit_pattern_stays_a_literal_where_an_inline_float_is_in_doubt() {
    let codec = gfxasm_isa::Codec::strict("gfx1150".parse().unwrap());
    let size = |text: &str| codec.parse(text.as_bytes(), &mut gfxasm_isa::IntegersOnly).unwrap().instruction.size();
    assert_eq!(size("v_cndmask_b16 v1.l, 0, 0x3c00, vcc_lo"), 12);
    assert_eq!(size("s_cmp_lt_f16 s1, 0x3c00"), 8);
    assert_eq!(size("v_cndmask_b16 v1.l, 0, 64, vcc_lo"), 8);
    assert_eq!(size("v_add_f16_e32 v1.l, 0x3c00, v1.l"), 4);
}
