; y[i] = a * x[i] + y[i] for each i below n, on gfx942. Launch it in work-groups of 256.
;
;   gfxasm asm examples/saxpy.s -o saxpy.hsaco

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.set GROUP_SIZE_LOG2, 8

; The hardware fills these in.
.set arguments, 0                       ; s[0:1]
.set group, 2                           ; s2
.set item, 0                            ; v0

.set n, 4
.set a, 5
.set x, 8                               ; s[8:9]
.set y, 10                              ; s[10:11]

.text
.globl saxpy
.p2align 8
.type saxpy,@function
saxpy:
    s_load_dwordx2 s[n:a], s[arguments:arguments+1], 0
    s_load_dwordx4 s[x:y+1], s[arguments:arguments+1], 8
    v_and_b32 v0, 0x3ff, v[item]        ; the upper bits hold the other dimensions
    v_lshl_add_u32 v0, s[group], GROUP_SIZE_LOG2, v0
    s_waitcnt lgkmcnt(0)
    v_cmp_gt_u32 vcc, s[n], v0
    s_and_saveexec_b64 s[6:7], vcc
    s_cbranch_execz .Ldone

    v_lshlrev_b32 v0, 2, v0             ; a byte offset, so n is at most 2^30
    global_load_dword v1, v0, s[x:x+1]
    global_load_dword v2, v0, s[y:y+1]
    s_waitcnt vmcnt(0)
    v_fmac_f32 v2, s[a], v1
    global_store_dword v0, v2, s[y:y+1]
.Ldone:
    s_endpgm
.size saxpy, . - saxpy

.rodata
.p2align 6
.amdhsa_kernel saxpy
    .amdhsa_kernarg_size 24
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
    .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
    .amdhsa_accum_offset 4
    .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx942
amdhsa.kernels:
  - .name: saxpy
    .symbol: saxpy.kd
    .args:
      - { .name: count, .offset: 0, .size: 4, .value_kind: by_value }
      - { .name: a, .offset: 4, .size: 4, .value_kind: by_value }
      - { .name: x, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: y, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 18
    .vgpr_count: 3
    .agpr_count: 0
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [256, 1, 1]
.end_amdgpu_metadata
