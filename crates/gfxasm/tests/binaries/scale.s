// A kernel with a loop, a call, a long branch and tables, so that every kind of address occurs.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.amdhsa_code_object_version 5

.text
.p2align 8
.type _Z6helperv,@function
_Z6helperv:
    v_add_u32 v1, 1, v1
    s_setpc_b64 s[30:31]
.size _Z6helperv, .-_Z6helperv

.p2align 8
.globl scale
.protected scale
.type scale,@function
scale:
    s_load_dwordx2 s[0:1], s[0:1], 0x0
    s_getpc_b64 s[4:5]
    s_add_u32 s4, s4, factors@rel32@lo+8
    s_addc_u32 s5, s5, factors@rel32@hi+16
    s_load_dword s2, s[4:5], 0x0
    s_getpc_b64 s[6:7]
    s_add_u32 s6, s6, _Z6helperv@rel32@lo+4
    s_addc_u32 s7, s7, _Z6helperv@rel32@hi+12
    s_waitcnt lgkmcnt(0)
.Lagain:
    s_swappc_b64 s[30:31], s[6:7]
    s_sub_u32 s2, s2, 1
    s_cbranch_scc0 .Lagain
    s_getpc_b64 s[4:5]
.Lhere:
    s_add_u32 s4, s4, (.Lstore-.Lhere)&0xffffffff
    s_addc_u32 s5, s5, (.Lstore-.Lhere)>>32
    s_setpc_b64 s[4:5]
    s_trap 2
.Lstore:
    global_store_dword v0, v1, s[0:1]
    s_endpgm
.size scale, .-scale

.rodata
.p2align 6
.amdhsa_kernel scale
    .amdhsa_kernarg_size 8
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 8
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 4
.end_amdhsa_kernel
.type factors,@object
factors:
    .long 2, 3, 5, 7
.size factors, 16

.data
.p2align 3
.type handlers,@object
handlers:
    .quad _Z6helperv, .Lstore
.size handlers, 16

.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: scale, .symbol: scale.kd, .wavefront_size: 64, .sgpr_count: 38, .vgpr_count: 8,
     .kernarg_segment_size: 8, .kernarg_segment_align: 8, .max_flat_workgroup_size: 256,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0,
     .args: [{.offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}]}
.end_amdgpu_metadata
