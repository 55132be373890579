//! Scalar loads, symbolic operands, and the size of an instruction.

use crate::support::*;

#[test]
fn the_same_bits_are_a_register_and_an_offset_only_from_gfx9() {
    both_ways(&strict("gfx900"), "s_load_dword s5, s[2:3], s0 offset:0x12345", "C0024141 00012345");
    assert!(decode(&strict("gfx803"), "C0024141 00012345").starts_with("s_load_dword s5, s[2:3], 0x12345 "));
    refused(&strict("gfx803"), "s_load_dword s5, s[2:3], s0 offset:0x10", "gfx900 to gfx1251");
}

#[test]
fn only_gfx7_has_a_literal_offset() {
    both_ways(&strict("gfx700"), "s_load_dword s3, s[4:5], 0x400", "C00184FF 00000400");
    both_ways(&strict("gfx700"), "s_load_dword s3, s[4:5], lit(0x4)", "C00184FF 00000004");
    assert_eq!(strict("gfx600").decode(&bytes("C00184FF 00000400")).unwrap().size(), 4);
    refused(&strict("gfx600"), "s_load_dword s3, s[4:5], 0x400", "from 0 to 255");
}

#[test]
fn an_offsets_range_depends_on_the_generation() {
    both_ways(&strict("gfx900"), "s_load_dword s1, s[2:3], -0x4", "C0020041 001FFFFC");
    both_ways(&strict("gfx1200"), "s_load_b32 s1, s[2:3], 0x100000", "F4000041 F8100000");
    refused(&strict("gfx803"), "s_load_dword s1, s[2:3], -4", "from 0 to 1048575");
    refused(&strict("gfx900"), "s_buffer_load_dword s1, s[4:7], -4", "from 0 to 1048575");
}

#[test]
fn symbolic_operands_have_each_generations_layout() {
    for (target, text, code) in [
        ("gfx803", "s_waitcnt vmcnt(0) expcnt(1)", "BF8C0F10"),
        ("gfx900", "s_waitcnt vmcnt(33)", "BF8C8F71"),
        ("gfx1100", "s_waitcnt vmcnt(0) expcnt(1)", "BF8903F1"),
        ("gfx1030", "s_waitcnt_depctr depctr_va_vdst(0)", "BFA30F9F"),
        ("gfx1100", "s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)", "BF870091"),
        ("gfx900", "s_getreg_b32 s1, hwreg(HW_REG_MODE, 0, 3)", "B8811001"),
        ("gfx1200", "s_getreg_b32 s1, hwreg(HW_REG_WAVE_MODE)", "B881F801"),
        ("gfx900", "s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)", "BF900122"),
        ("gfx900", "s_set_gpr_idx_on s1, gpr_idx(SRC0,DST)", "BF110901"),
        ("gfx900", "ds_swizzle_b32 v1, v2 offset:swizzle(SWAP,1)", "D87A041F 01000002"),
        ("gfx1100", "tbuffer_load_format_x v1, off, s[4:7], s1 format:[BUF_FMT_32_FLOAT]", "E8B00000 01010100"),
        ("gfx1200", "global_load_b32 v1, v2, s[2:3] th:TH_LOAD_BYPASS scope:SCOPE_SYS", "EE050002 003C0001 00000002"),
    ] {
        both_ways(&strict(target), text, code);
    }
    let pair = "tbuffer_load_format_x v1, off, s[4:7], s1 format:[BUF_NUM_FORMAT_FLOAT,BUF_DATA_FORMAT_32]";
    assert_eq!(encode(&strict("gfx1100"), pair), "E8B00000 01010100");
    refused(&strict("gfx803"), "s_waitcnt vmcnt(33)", "from 0 to 15");
    refused(&strict("gfx1100"), "s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT)", "gfx1100 has no MSG_GS");
}

#[test]
fn a_size_counts_literals_and_extension_words() {
    for (target, text, size, literal) in [
        ("gfx900", "v_mov_b32 v1, 64", 4, None),
        ("gfx900", "v_mov_b32 v1, 65", 8, Some((4, 4, 65))),
        ("gfx900", "s_add_u32 s0, 100, 100", 8, Some((4, 4, 100))),
        ("gfx900", "s_setreg_imm32_b32 hwreg(1), 0", 8, Some((4, 4, 0))),
        ("gfx900", "v_mov_b32 v1, v2 src0_sel:BYTE_0", 8, None),
        ("gfx1100", "v_fma_f32 v1, v2, v3, 100", 12, Some((8, 4, 100))),
        ("gfx1100", "v_fma_f32 v1, v2, v3, v4 row_shl:1", 12, None),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_fmaak_f32 v3, v6, v7, 1", 12, Some((8, 4, 1))),
        ("gfx1200", "global_load_b32 v1, v2, s[2:3]", 12, None),
        ("gfx1250", "s_mov_b64 s[2:3], 0x100000000", 12, Some((4, 8, 1 << 32))),
        ("gfx1250", "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v1, s2", 16, None),
        (
            "gfx1030",
            "image_sample_c_d_cl_o v0, [v1,v2,v3,v4,v5,v6,v7,v8,v9,v11], s[0:7], s[8:11] dmask:1 dim:2D_ARRAY",
            20,
            None,
        ),
    ] {
        let (codec, parsed) = (strict(target), parse(&strict(target), text).unwrap().instruction);
        let decoded = codec.decode(&[bytes(&words(&parsed)), vec![0xff; 20]].concat()).unwrap();
        assert_eq!((decoded, decoded.size()), (parsed, size), "{text}");
        assert_eq!(decoded.literal().map(|it| (it.offset, it.size, it.value)), literal, "{text}");
    }
}

#[test]
fn a_branch_counts_from_the_next_instruction() {
    let distance = |text| parse(&strict("gfx900"), text).unwrap().instruction.branch_distance();
    assert_eq!(
        [distance("s_branch -1"), distance("s_call_b64 s[0:1], 2"), distance("s_nop 2")],
        [Some(0), Some(12), None]
    );
}
