; Every kind of section and reference that the linker lays out.
.globl first, second, hidden, protected, datum, number
.hidden hidden
.protected protected
.weak soft, absent
.set number, 5
.set private_number, 6

.text
first:
    s_mov_b32 s0, outside@gotpcrel32@lo+4
    s_mov_b32 s0, datum@gotpcrel32@hi+12
    s_mov_b32 s0, hidden@gotpcrel32@lo+4
    s_mov_b32 s0, absent@gotpcrel
    s_mov_b32 s0, protected@rel32@lo+4
    s_mov_b32 s0, .Lgreeting@rel32@lo+4
    s_mov_b32 s0, .Lgreeting@rel32@hi+12
    s_branch cold
hidden: s_nop 0
protected: s_nop 0
soft: s_nop 0

.section .text.cold,"ax"
.p2align 6
second:
cold: s_endpgm

.section .text.once,"axG",@progbits,once,comdat
.weak once
once: s_nop 7

.data
datum: .quad first, protected, cold+4, outside+8, .Lgreeting
.section .data.rel.ro,"aw"
.quad hidden
.section .init_array.9,"aw"
.quad cold
.section .init_array.3,"aw"
.quad hidden
.bss
.zero 100
.comm shared, 8, 4

.rodata
.long 1
.section .rodata.str1.1,"aMS",@progbits,1
.asciz "twice", "alpha"
.Lgreeting: .asciz "hello"
.asciz "twice", "beta", "gamma"

.section .unloaded
.quad first, once
