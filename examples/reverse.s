; Reverses 128 numbers through LDS. It has a race on purpose, which docs/debugging.md finds and mends.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.kernel reverse
.argument data, buffer
.group_size 128
.lds 512
    s_load_dwordx2 s[4:5], s[0:1], reverse.data
    v_and_b32 v0, 0x3ff, v0             ; the work-item's number
    v_lshlrev_b32 v1, 2, v0
    s_waitcnt lgkmcnt(0)
    global_load_dword v2, v1, s[4:5]
    s_waitcnt vmcnt(0)
    ds_write_b32 v1, v2
    v_sub_u32 v3, 4 * 127, v1           ; the place of the work-item at the other end

    ds_read_b32 v2, v3
    s_waitcnt lgkmcnt(0)
    global_store_dword v1, v2, s[4:5]
    s_endpgm
.end_kernel
