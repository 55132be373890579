; llvm-mc --triple=amdgcn-amd-amdhsa --mcpu=gfx1201 --mattr=+wavefrontsize32,-wavefrontsize64,+real-true16 --show-encoding oracle.s
	.text
; wmma
	s_load_b64 s[0:1], s[0:1], 0x0
	v_lshlrev_b32_e32 v1, 4, v0
	v_lshlrev_b32_e32 v0, 5, v0
	s_wait_kmcnt 0x0
	global_load_b128 v[8:11], v1, s[0:1]
	global_load_b128 v[16:19], v1, s[0:1] offset:512
	s_wait_loadcnt 0x0
	v_wmma_f32_16x16x16_bf16 v[24:31], v[8:11], v[16:19], 0
	global_store_b128 v0, v[24:27], s[0:1] offset:1024
	global_store_b128 v0, v[28:31], s[0:1] offset:1040
	s_endpgm
