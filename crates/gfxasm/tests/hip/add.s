; Each work-item adds 1 to its word.
.kernel add
.argument data, buffer
    s_load_b64 s[0:1], s[0:1], add.data
    v_lshlrev_b32 v0, 2, v0
    v_mov_b32 v1, 1
    s_waitcnt lgkmcnt(0)
    global_atomic_add_u32 v0, v1, s[0:1]
    s_endpgm
.end_kernel
