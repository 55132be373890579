//! Where gfx1170 differs from gfx1150.

use crate::support::*;

#[test]
fn it_has_gfx12s_conversions_and_matrices_in_gfx11s_encodings() {
    let codec = strict("gfx1170");
    both_ways(&codec, "v_cvt_pk_f32_fp8_e32 v[6:7], v4.l", "7E0CDD04");
    both_ways(&codec, "v_wmma_f32_16x16x16_bf16 v[24:31], v[8:11], v[16:19], 0", "CC414018 1A022108");
    both_ways(&strict("gfx1170/64"), "v_wmma_f32_16x16x16_bf16 v[24:27], v[8:9], v[16:17], 0", "CC414018 1A022108");
    both_ways(&codec, "v_cvt_f32_fp8_e64 v1, v2 byte_sel:1", "D5EC1001 02010102");
    both_ways(&codec, "v_cvt_sr_fp8_f32 v1, v2, v3 byte_sel:2", "D76B4001 02020702");
    both_ways(&codec, "v_cvt_pk_fp8_f32 v1.h, v2, v3 op_sel:[0,0,1]", "D7694001 02020702");
}

#[test]
fn old_names_assemble_and_new_ones_are_printed() {
    let (old, new) = (strict("gfx1150"), strict("gfx1170"));
    assert_eq!(encode(&new, "v_min_f32 v1, v2, v3"), encode(&old, "v_min_f32 v1, v2, v3"));
    assert_eq!(decode(&new, "1E020702"), "v_min_num_f32_e32 v1, v2, v3");
    assert_eq!(encode(&old, "v_med3_f32 v1, v2, v3, v4"), "D61F0001 04120702");
    assert_eq!(encode(&new, "v_med3_f32 v1, v2, v3, v4"), "D6310001 04120702");
}

#[test]
fn what_it_lacks_is_refused() {
    for codec in [strict("gfx1170"), llvm("gfx1170", "")] {
        for text in [
            "v_dot2acc_f32_f16 v1, v2, v3",
            "v_dot2c_f32_f16 v1, v2, v3",
            "v_dual_min_f32 v0, v1, v2 :: v_dual_mov_b32 v3, v6",
            "v_dual_max_f32 v0, v1, v2 :: v_dual_mov_b32 v3, v6",
            "s_minimum_f32 s0, s1, s2",
            "s_min_num_f32 s0, s1, s2",
            "ds_max_num_f32 v1, v2",
            "v_pk_minimum3_f16 v1, v2, v3, v4",
            "v_s_exp_f32 s0, s1",
            "v_permlane16_var_b32 v1, v2, v3",
        ] {
            refused(&codec, text, "not supported on this GPU");
        }
        for (name, sum, factor) in [("f32_16x16x16_f16", 7, 7), ("f32_16x16x16_bf16", 7, 7), ("f16_16x16x16_f16", 7, 7)]
            .into_iter()
            .chain([("bf16_16x16x16_bf16", 7, 7), ("i32_16x16x16_iu8", 7, 3), ("i32_16x16x16_iu4", 7, 1)])
        {
            let text = format!("v_wmma_{name} v[0:{sum}], v[0:{factor}], v[0:{factor}], v[0:{sum}]");
            encode(&strict("gfx1150"), &text);
            refused(&codec, &text, "register");
        }
        encode(&codec, "v_dual_dot2acc_f32_f16 v0, v1, v2 :: v_dual_mov_b32 v3, v6");
    }
}

#[test]
fn two_moves_may_read_one_bank() {
    let text = "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v5";
    both_ways(&strict("gfx1170"), text, "CA100101 00020105");
    refused(&strict("gfx1150"), text, "different VGPR banks");
}
