; A counted loop for gfx942, with a literal, a matrix instruction, a DPP word and a branch.
    s_mov_b32 s4, 0x1000
loop:
    v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[4:5], a[0:3]
    v_add_f32_dpp v1, v6, v6 row_shr:1 row_mask:0xf bank_mask:0xf
    s_sub_u32 s4, s4, 1
    s_cmp_lg_u32 s4, 0
    s_cbranch_scc1 loop
    global_store_dword v0, v1, s[2:3] offset:16
    s_endpgm
