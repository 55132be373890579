//! Inputs on which other tools lose bits or mislead.

use crate::support::*;
use gfxasm_isa::{DecodeError, Filler};

#[test]
fn unused_bits_are_shown_and_kept() {
    for (target, code, text) in [
        ("gfx803", "C0024141 00012345", "s_load_dword s5, s[2:3], 0x12345 raw(bit14=1)"),
        ("gfx1030", "D5030007 02021308", "v_add_f32_e64 v7, v8, v9 raw(src2=0x80)"),
        ("gfx1030", "CC100004 18020D05", "v_pk_mul_f16 v4, v5, v6 raw(opsel_hi2=0)"),
        ("gfx942", "BF8C3F70", "s_waitcnt vmcnt(0) raw(simm16=0x3f70)"),
        ("gfx900", "D1FF8001 04120702", "v_add3_u32 v1, v2, v3, v4 raw(clmp=1)"),
        (
            "gfx1250",
            "D0310000 00000000 7C7C1410",
            "tensor_load_to_lds s[16:19], s[20:27] raw(dim=0, dmask=0, vaddr4=0)",
        ),
        ("gfx900", "7E0216FF 00011234", "v_cvt_f32_f16_e32 v1, 0x1234 raw(literal=0x11234)"),
    ] {
        both_ways(&strict(target), text, code);
    }
}

#[test]
fn a_newer_compilers_filler_reads_cleanly_when_chosen() {
    let codec = strict("gfx1030");
    let newer = gfxasm_isa::Codec::new(codec.target(), codec.dialect().with_filler(Filler::Inline));
    both_ways(&newer, "v_add_f32_e64 v7, v8, v9", "D5030007 02021308");
}

#[test]
fn constants_keep_their_encoding() {
    for (target, code, text) in [
        ("gfx900", "4C0204F4", "v_add_u16_e32 v1, 2.0, v2"),
        ("gfx900", "BE8500FF 00000007", "s_mov_b32 s5, lit(0x7)"),
        ("gfx1030", "7E045EFF 40000000", "v_rcp_f64_e32 v[2:3], lit(0x40000000)"),
        ("gfx1030", "CC200001 0411FF02 40490FDB", "v_fma_mix_f32 v1, v2, 0x40490fdb, v4"),
        ("gfx1250", "7E045EFE 00000000 3FF80000", "v_rcp_f64_e32 v[2:3], lit64(0x3ff8000000000000)"),
        ("gfx1250", "BE8201FF FFFFFF9C", "s_mov_b64 s[2:3], lit(0xffffff9c)"),
        ("gfx900", "7E0272FF FFFFFFEF", "v_cvt_f16_u16_e32 v1, -17"),
    ] {
        both_ways(&strict(target), text, code);
    }
}

#[test]
fn a_spelling_never_stands_for_other_bits() {
    for (target, code, text) in [
        ("gfx900", "BE840103", "s_mov_b64 s[4:5], s[3:4] illegal(register-alignment)"),
        ("gfx900", "D87A0C21 01000002", "ds_swizzle_b32 v1, v2 offset:0xc21"),
        ("gfx900", "BF900081", "s_sendmsg 129"),
        ("gfx1100", "BF87000C", "s_delay_alu 0xc"),
        ("gfx1100", "D5800000 00000000", "v_nop_e64"),
        ("gfx900", "7E0202D1", "v_mov_b32_e32 v1, code(0xd1)"),
        ("gfx1030", "F4281A04 FA000010", "s_buffer_load_dwordx4 [s104,s105,vcc_lo,vcc_hi], s[8:11], 0x10"),
    ] {
        both_ways(&strict(target), text, code);
    }
}

#[test]
fn forbidden_forms_are_marked_and_their_plain_text_is_an_error() {
    for (target, code, plain, rule) in [
        ("gfx1250", "CC280002 18000D04", "v_pk_mul_f32 v[2:3], v[4:5], s[6:7] raw(opsel_hi2=0)", "packed-scalar"),
        ("gfx900", "00000000", "v_cndmask_b32_e32 v0, s0, v0, vcc", "constant-bus"),
        (
            "gfx1100",
            "D6100003 021110FA FF011204",
            "v_bfe_u32_e64_dpp v3, v4, 8, 4 row_shr:2 row_mask:0xf bank_mask:0xf",
            "needs-gfx1150",
        ),
    ] {
        let (codec, marker) = (strict(target), format!(" illegal({rule})"));
        let marked = decode(&codec, code);
        assert!(marked.contains(&marker) && marked.replace(&marker, "") == plain, "{marked}");
        assert_eq!(encode(&codec, &marked), code);
        assert_eq!(refused(&codec, plain, "").rule(), Some(rule));
    }
    assert!(!decode(&strict("gfx1150"), "D6100003 021110FA FF011204").contains("illegal"));
}

#[test]
fn an_unknown_opcode_takes_its_formats_whole_length() {
    let unknown = |target, code| strict(target).decode(&bytes(code));
    assert_eq!(unknown("gfx900", "D2FF0001 04120702"), Err(DecodeError::Unknown { size: 8 }));
    assert_eq!(unknown("gfx1200", "EE3FC000 00000000 00000000"), Err(DecodeError::Unknown { size: 12 }));
    assert_eq!(unknown("gfx900", "FC000000 00000000"), Err(DecodeError::Unknown { size: 4 }));
    assert_eq!(unknown("gfx900", "D1FF0001"), Err(DecodeError::Truncated { needed: 8 }));
}

#[test]
fn the_wave_size_decides_the_width_of_a_mask() {
    both_ways(&strict("gfx1100"), "v_add_co_ci_u32_e32 v5, vcc_lo, v1, v2, vcc_lo", "400A0501");
    both_ways(&strict("gfx1100/64"), "v_add_co_ci_u32_e32 v5, vcc, v1, v2, vcc", "400A0501");
    both_ways(&strict("gfx1100/64"), "v_cmp_gt_u32_e64 s[4:5], v0, v1", "D44C0004 00020300");
    refused(&strict("gfx1100"), "v_cmp_gt_u32_e64 s[4:5], v0, v1", "one register in wave32");
}

#[test]
fn a_value_that_does_not_fit_is_an_error_and_llvm_only_warns() {
    for (target, text, cause) in [
        ("gfx942", "buffer_load_dword v1, v2, s[4:7], 0 offen offset:4100", "from 0 to 4095"),
        ("gfx900", "s_nop 0x10003", "to 65535"),
        ("gfx900", "v_mov_b32_dpp v1, v2 row_shl:1 row_mask:0x1f", "from 0 to 15"),
        ("gfx1250", "v_add_nc_u64 v[2:3], lit(0x500000007), v[4:5]", "keeps 32 bits"),
        ("gfx900", "v_rcp_f64 v[2:3], 1.1", "high half"),
        ("gfx900", "image_load v[0:3], v4, s[0:7] dmask:0x1f", "from 0 to 15"),
        ("gfx900", "s_mov_b32 src_scc, 1", "cannot hold"),
        ("gfx1200", "s_prefetch_inst_pc_rel 100, null, 70", "from 0 to 31"),
        ("gfx900", "v_pk_add_f16 v1, v2, v3 op_sel:[0,0,1]", "has no bit"),
        ("gfx900", "exp mrt0 v1, v2, v3, v4 compr", "must repeat"),
        ("gfx900", "s_setreg_imm32_b32 hwreg(1), 0x100000001", "32 bits"),
    ] {
        assert_eq!(refused(&strict(target), text, cause).rule(), Some("truncated-value"), "{text}");
        assert_eq!(parse(&llvm(target, ""), text).unwrap().warnings.len(), 1, "{text}");
    }
    refused(&strict("gfx1250"), "v_add_f64_e64 v[2:3], lit64(2.0), v[4:5]", "only in 32-bit encodings");
}

#[test]
fn a_negative_literal_in_a_wide_operand_warns() {
    let parsed = parse(&strict("gfx900"), "s_mov_b64 s[2:3], -100").unwrap();
    assert_eq!(words(&parsed.instruction), "BE8201FF FFFFFF9C");
    assert!(parsed.warnings[0].message().contains("not sign-extended"));
}

#[test]
fn errors_say_what_would_be_right() {
    for (target, text, cause) in [
        ("gfx942", "v_lshlrev_b64 v[3:4], 2, v[6:7]", "a pair must start at an even register"),
        ("gfx1010", "v_addc_co_u32 v1, vcc_lo, v2, v3, vcc_lo", "v_add_co_ci_u32"),
        ("gfx1100", "v_mov_b32_dpp v1, v2 row_bcast:15", "gfx801 to gfx950"),
        ("gfx1100", "v_mov_b32 v1, v2 row_bcast:15", "gfx801 to gfx950"),
        ("gfx900", "v_mfma_f32_4x4x1f32 a[0:3], v1, v2, a[0:3]", "gfx908, gfx90a"),
        ("gfx900", "v_ad_f32 v1, v2, v3", "v_add_f32"),
        ("gfx900", "v_add_f32 v1, v2", "too few operands"),
        ("gfx1100", "v_add_f32 v1, v2, 1.5 foo", "unexpected 'foo'"),
        ("gfx900", "s_mov_b32 s102, 0", "s101"),
        ("gfx900", "v_fma_f32_e32 v1, v2, v3, v4", "it has _e64"),
    ] {
        refused(&strict(target), text, cause);
    }
    assert_eq!(refused(&strict("gfx942"), "v_lshlrev_b64 v[3:4], 2, v[6:7]", "").span(), 14..20);
}

#[test]
fn the_oldest_processors_decode() {
    both_ways(&strict("gfx700"), "v_add_f32_e32 v1, v2, v3", "06020702");
    both_ways(&llvm("tahiti", ""), "v_add_f32_e32 v1, v2, v3", "06020702");
}
