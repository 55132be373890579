; d = a * b for 16x16 matrices, on gfx1170. Launch one wave of 32.
; a holds f16 by rows, b holds f16 by columns, and d gets f32 by columns.
;
;   gfxasm asm examples/wmma.s -o wmma.hsaco

.amdgcn_target "amdgcn-amd-amdhsa--gfx1170"

.text
.globl wmma
.p2align 8
.type wmma,@function
wmma:
    s_load_b128 s[4:7], s[0:1], 0       ; a and b
    s_load_b64 s[2:3], s[0:1], 16       ; d

    ; A lane has half of one row or column: 8 elements from (lane % 16) * 16 + (lane / 16) * 8 on.
    v_and_b32 v1, 15, v0
    v_and_b32 v0, 16, v0
    v_lshl_or_b32 v0, v1, 5, v0         ; in bytes of f16
    v_lshlrev_b32 v1, 1, v0             ; in bytes of f32

    s_waitcnt lgkmcnt(0)
    global_load_b128 v[4:7], v0, s[4:5]
    global_load_b128 v[8:11], v0, s[6:7]
    s_waitcnt vmcnt(0)
    v_wmma_f32_16x16x16_f16 v[12:19], v[4:7], v[8:11], 0
    global_store_b128 v1, v[12:15], s[2:3]
    global_store_b128 v1, v[16:19], s[2:3] offset:16
    s_endpgm
.size wmma, . - wmma

; Instruction prefetch reads past the last instruction.
.p2alignl 7, 0xbf9f0000                 ; s_code_end
.fill 96, 4, 0xbf9f0000

.rodata
.p2align 6
.amdhsa_kernel wmma
    .amdhsa_kernarg_size 24
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_wavefront_size32 1
    .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
    .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
.end_amdhsa_kernel

.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx1170
amdhsa.kernels:
  - .name: wmma
    .symbol: wmma.kd
    .args:
      - { .name: a, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: b, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: d, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 32
    .sgpr_count: 10
    .vgpr_count: 20
    .max_flat_workgroup_size: 32
    .reqd_workgroup_size: [32, 1, 1]
.end_amdgpu_metadata
