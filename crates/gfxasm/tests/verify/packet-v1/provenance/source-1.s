; One 16x16x16 matrix product in a wave of 32, for gfx1201: three tiles in one buffer, C = A * B.
    .amdgcn_target "amdgcn-amd-amdhsa--gfx1201"
    .text
    .globl wmma
    .p2align 8
    .type wmma,@function
wmma:
    s_load_b64 s[0:1], s[0:1], 0x0
    v_lshlrev_b32 v1, 4, v0
    v_lshlrev_b32 v0, 5, v0
    s_wait_kmcnt 0x0
    global_load_b128 v[8:11], v1, s[0:1]
    global_load_b128 v[16:19], v1, s[0:1] offset:512
    s_wait_loadcnt 0x0
    v_wmma_f32_16x16x16_bf16 v[24:31], v[8:11], v[16:19], 0
    global_store_b128 v0, v[24:27], s[0:1] offset:1024
    global_store_b128 v0, v[28:31], s[0:1] offset:1040
    s_endpgm
    .size wmma, . - wmma

    .rodata
    .p2align 6
    .amdhsa_kernel wmma
        .amdhsa_kernarg_size 8
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_wavefront_size32 1
        .amdhsa_next_free_vgpr 32
        .amdhsa_next_free_sgpr 2
    .end_amdhsa_kernel

    .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx1201
amdhsa.kernels:
  - .name: wmma
    .symbol: wmma.kd
    .args:
      - {.offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 32
    .reqd_workgroup_size: [32, 1, 1]
    .max_flat_workgroup_size: 32
    .sgpr_count: 2
    .vgpr_count: 32
    .end_amdgpu_metadata
