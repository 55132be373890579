//! A kernel's launch against its code. Each case has one fault, and none once that is mended.

use std::collections::BTreeMap;

use gfxasm::{File, Options};

const STORE: &str = "s_load_dwordx2 s[4:5], s[0:1], 0; s_waitcnt lgkmcnt(0); global_store_dword";

/// A sound kernel with 16 bytes of arguments at s[0:1]. A part of `case` that starts with `.amdhsa_` is a directive, one
/// with `: ` is metadata, and any other is code.
fn source(processor: &str, case: &str) -> String {
    let wave32 = processor.starts_with("gfx1");
    let mut settings = BTreeMap::from([("next_free_vgpr", "32"), ("next_free_sgpr", "32"), ("kernarg_size", "16")]);
    settings.insert("user_sgpr_kernarg_segment_ptr", "1");
    settings.extend(["gfx90a", "gfx942", "gfx950"].contains(&processor).then_some(("accum_offset", "16")));
    settings.extend((wave32 && processor != "gfx1250").then_some(("wavefront_size32", "1")));
    let mut facts = BTreeMap::from([(".name", "k"), (".symbol", "k.kd"), (".kernarg_segment_size", "16")]);
    facts.extend([(".kernarg_segment_align", "8"), (".sgpr_count", "32"), (".vgpr_count", "32")]);
    facts.extend([(".wavefront_size", if wave32 { "32" } else { "64" }), (".max_flat_workgroup_size", "256")]);
    let mut code = String::new();
    for part in case.split(';').map(str::trim) {
        match (part.strip_prefix(".amdhsa_"), part.split_once(": ").filter(|_| part.starts_with('.'))) {
            (Some(setting), _) => settings.extend(setting.split_once(' ')),
            (None, Some(fact)) => facts.extend([fact]),
            (None, None) => code += &format!("{part}\n"),
        }
    }
    for key in [".group_segment_fixed_size", ".private_segment_fixed_size"] {
        facts.entry(key).or_insert(settings.get(&key[1..]).unwrap_or(&"0"));
    }
    let settings: String = settings.iter().map(|(name, value)| format!(".amdhsa_{name} {value}\n")).collect();
    let facts: Vec<_> = facts.iter().map(|(key, value)| format!("{key}: {value}")).collect();
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"\n.amdhsa_code_object_version 5\n.text\n.globl k\n.p2align 8\n\
         .type k,@function\nk:\n{code}s_endpgm\n.size k, .-k\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{settings}\
         .end_amdhsa_kernel\n.amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.target: amdgcn-amd-amdhsa--{processor}\n\
         amdhsa.kernels: [{{{}}}]\n.end_amdgpu_metadata\n",
        facts.join(", ")
    )
}

/// Each finding as its line of text, waits and hazards aside.
#[track_caller]
fn findings(file: Vec<u8>) -> Vec<String> {
    let text = String::from_utf8_lossy(&file).into_owned();
    let file = File::from_bytes(file, &Options::strict(None)).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let all = file.objects().next().unwrap().unwrap().check().unwrap().findings;
    all.iter().filter(|it| !matches!(it.rule, "missing-wait" | "hazard")).map(ToString::to_string).collect()
}

/// `text` has `<wrong|right>` in one place or more. The one finding has each part of `expected` between `...`.
#[track_caller]
fn finds_in(text: &str, expected: &str, build: impl Fn(&str) -> String) {
    let variant = |side: usize| {
        let parts = text.split(['<', '>']).enumerate();
        build(&String::from_iter(parts.map(|(at, part)| part.split('|').nth(at % 2 * side).unwrap())))
    };
    let found = findings(variant(0).into());
    assert_eq!(found.len(), 1, "{text}: {found:#?}");
    crate::support::assert_has(&found[0], &Vec::from_iter(expected.split("...")));
    assert_eq!(findings(variant(1).into()), [""; 0], "{text}");
}

#[track_caller]
fn finds(cases: &[(&str, &str, &str)]) {
    cases.iter().for_each(|(processor, case, expected)| finds_in(case, expected, |case| source(processor, case)));
}

#[track_caller]
fn is_quiet(cases: &[(&str, &str)]) {
    for (processor, case) in cases {
        assert_eq!(findings(source(processor, case).into()), [""; 0], "{case}");
    }
}

#[test]
fn a_register_that_nothing_has_set() {
    finds(&[
        ("gfx942", &format!("{STORE} <v9|v0>, v0, s[4:5]"), "reads v9, which nothing has set...[unset-register]"),
        ("gfx942", "v_mov_b32 v1, s3; .amdhsa_system_sgpr_workgroup_id_y <0|1>", "reads s3...the group's x in s2"),
        ("gfx1101", "v_mov_b32 v1, <s2|s15>; .amdhsa_user_sgpr_count 15", "reads s2...the group's x in s15"),
        ("gfx1201", "v_lshl_or_b32 v1, <s2|ttmp9>, 8, v0", "x is in ttmp9"),
        ("gfx1101", "v_mov_b32 v1, <ttmp9|s2>", "reads ttmp9"),
        ("gfx1201", "s_and_b32 s4, ttmp7, 0xffff; .amdhsa_system_sgpr_workgroup_id_y <0|1>", "workgroup_id_y 1"),
        ("gfx900", "v_mov_b32 v3, v2; .amdhsa_system_vgpr_workitem_id <1|2>", "workitem_id 2"),
        ("gfx90a", "v_mov_b32 v3, <v1|v0>; .amdhsa_system_vgpr_workitem_id 1", "y is in bits 10 to 19 of v0"),
        ("gfx803", "s_mov_b32 <s9|m0>, -1; ds_write_b32 v0, v0", "reads m0...`s_mov_b32 m0, -1`"),
        (
            "gfx950",
            "s_mov_b32 <s9|m0>, 0; s_load_dwordx4 s[4:7], s[0:1], 0; buffer_load_dword v0, s[4:7], 0 offen lds",
            "reads m0",
        ),
        ("gfx900", "<|s_cmp_eq_u32 s2, 0>; s_cbranch_scc0 a; a:", "reads scc"),
        ("gfx900", "<|v_cmp_eq_u32 vcc, 0, v0>; v_cndmask_b32 v1, 0, v0, vcc", "reads vcc"),
        ("gfx900", "s_load_dword s4, s[0:1], 0; .amdhsa_user_sgpr_kernarg_segment_ptr <0|1>", "reads s1"),
        (
            "gfx900",
            &format!(
                "<|v_mov_b32 v1, 0>; a:; v_add_f32 v1, v1, v0; s_sub_u32 s2, s2, 1; s_cbranch_scc0 a; {STORE} v0, v1, s[4:5]"
            ),
            "`v_add_f32_e32 v1, v1, v0` reads v1",
        ),
    ]);
}

#[test]
fn a_value_that_does_not_matter_may_be_unset() {
    is_quiet(&[
        ("gfx900", "ds_write_b32 v0, v0"),
        ("gfx900", "s_movk_i32 s9, 0xff; v_bfi_b32 v3, s9, v0, v3; ds_write_b8 v0, v3"),
        ("gfx900", "s_mov_b32 s9, 0x04040404; v_perm_b32 v3, v0, v3, s9; ds_write_b32 v0, v3"),
        (
            "gfx900",
            "a:; s_cmp_eq_u32 s2, 0; s_cbranch_scc0 b; ds_write_b32 v0, v1; b:; v_mov_b32 v1, 0; s_cbranch_scc0 a",
        ),
        (
            "gfx942",
            &format!("v_mov_b32 v1, 0; v_pk_mul_f32 v[2:3], v[0:1], s[2:3] op_sel_hi:[1,0]; {STORE} v0, v2, s[4:5]"),
        ),
        ("gfx900", "v_cmp_eq_u32 vcc, 0, v0; s_andn2_b64 s[4:5], s[4:5], exec; s_or_b64 s[4:5], s[4:5], vcc"),
        ("gfx900", &format!("s_cmp_eq_u32 s2, 0; s_cbranch_scc0 a; v_mov_b32 v1, 0; a:; {STORE} v0, v1, s[4:5]")),
        (
            "gfx900",
            &format!(
                "v_mov_b32 v1, v9; s_cmp_eq_u32 s2, 0; s_cbranch_scc0 a; v_mov_b32 v1, 0; a:; {STORE} v0, v1, s[4:5]"
            ),
        ),
        ("gfx900", "s_call_b64 s[8:9], a; v_mov_b32 v2, v1; s_endpgm; a:; v_mov_b32 v1, 0; s_setpc_b64 s[8:9]"),
        ("gfx942", "v_lshrrev_b32 v1, 10, v0; v_lshrrev_b32 v2, 10, v1; v_and_b32 v1, 0x3ff, v1"),
        ("gfx942", &format!("v_bfe_u32 v1, v0, 10, 10; {STORE} v1, v1, s[4:5]; .reqd_workgroup_size: [64, 1, 1]")),
    ]);
}

#[test]
fn an_id_that_is_not_enabled_or_no_address() {
    let takes = |code: &str| format!("{code}; {STORE} v1, v1, s[4:5]; .amdhsa_system_vgpr_workitem_id <1|2>");
    finds(&[
        ("gfx950", &takes("v_bfe_u32 v1, v0, 20, 10"), "takes the work-item's z...workitem_id 2"),
        ("gfx942", &takes("v_lshrrev_b32 v2, 10, v0; v_lshrrev_b32 v1, 10, v2"), "`v_lshrrev_b32_e32 v1, 10, v2`"),
        ("gfx90a", &takes("v_mov_b32 v2, v0; v_and_b32 v1, 0x3ff00000, v2"), "work-item's z"),
        (
            "gfx1101",
            "v_bfe_u32 v1, v0, 10, 10; .reqd_workgroup_size: [8, 8, 1]; .amdhsa_system_vgpr_workitem_id <0|1>",
            "y",
        ),
        (
            "gfx1201",
            "s_lshr_b32 s4, ttmp7, 16; s_load_b32 s5, s[0:1], s4; .amdhsa_system_sgpr_workgroup_id_y 1; \
             .amdhsa_system_sgpr_workgroup_id_z <0|1>",
            "the group's z",
        ),
        (
            "gfx900",
            "s_load_dword s8, <s[0:1]|s[4:5]>, 0; .amdhsa_user_sgpr_private_segment_buffer 1",
            "takes the descriptor of scratch for an address...the arguments' pointer in s[4:5]",
        ),
        (
            "gfx900",
            "s_load_dword s8, s[0:1], 0; .amdhsa_system_sgpr_workgroup_id_y 1; .amdhsa_user_sgpr_kernarg_segment_ptr <0|1>",
            "takes the group's x for an address",
        ),
        ("gfx900", "s_load_dword s8, s[0:1], <64|4>; .amdhsa_user_sgpr_dispatch_ptr 1", "dispatch packet"),
    ]);
}

#[test]
fn a_load_past_the_arguments() {
    let twelve = ".amdhsa_kernarg_size 12; .kernarg_segment_size: 12";
    finds(&[
        (
            "gfx942",
            "s_load_dword s4, s[0:1], <16|12>",
            "bytes 16 to 19 of the arguments, which have 16...[kernarg-size]",
        ),
        ("gfx700", "s_load_dword s4, s[0:1], <4|3>", "bytes 16 to 19"),
        ("gfx942", "s_load_dwordx4 s[4:7], s[0:1], <8|0>", "bytes 8 to 23"),
        ("gfx942", &format!("s_load_dwordx4 s[4:7], s[0:1], 0; v_mov_b32 v1, <s7|s6>; {twelve}"), "which have 12"),
        ("gfx942", "s_mov_b64 s[8:9], s[0:1]; s_mov_b32 s0, 0; s_load_dword s4, s[8:9], <16|0>", "bytes 16"),
        ("gfx942", "s_add_u32 s8, s0, <12|8>; s_addc_u32 s9, s1, 0; s_load_dword s4, s[8:9], 4", "bytes 16"),
        ("gfx942", "s_sub_u32 s0, s0, 8; s_subb_u32 s1, s1, 0; s_load_dword s4, s[0:1], <4|8>", "bytes -4"),
        ("gfx1201", "s_add_nc_u64 s[8:9], s[0:1], <32|8>; s_load_b32 s4, s[8:9], 0", "bytes 32"),
        ("gfx942", "s_movk_i32 s8, <0x40|4>; s_load_dword s4, s[0:1], s8", "bytes 64"),
        ("gfx942", "v_mov_b32 v1, 0; global_load_ushort v1, v1, s[0:1] offset:<16|14> sc0 sc1", "bytes 16 to 17"),
        (
            "gfx803",
            "s_add_u32 s0, s0, <16|0>; v_mov_b32 v2, s0; v_mov_b32 v3, s1; flat_load_dword v1, v[2:3]",
            "bytes 16",
        ),
        (
            "gfx1101",
            "v_dual_mov_b32 v2, s0 :: v_dual_mov_b32 v3, s1; flat_load_b32 v1, v[2:3] offset:<16|0>",
            "bytes 16",
        ),
    ]);
    is_quiet(&[
        ("gfx942", "s_load_dwordx2 s[0:1], s[0:1], 0; s_load_dword s4, s[0:1], 64"),
        (
            "gfx942",
            "s_cmp_eq_u32 s2, 0; s_cbranch_scc0 a; s_load_dwordx2 s[0:1], s[0:1], 0; a:; s_load_dword s4, s[0:1], 64",
        ),
    ]);
}

#[test]
fn scratch_that_is_not_there() {
    let (size, on) = (".amdhsa_private_segment_fixed_size", ".amdhsa_enable_private_segment 1");
    let offset = ".amdhsa_system_sgpr_private_segment_wavefront_offset";
    let buffer = ".amdhsa_user_sgpr_private_segment_buffer 1; buffer_store_dword v0, off, s[0:3], 0 offset:4";
    let flat = format!("{size} 8; {offset} 1; .amdhsa_user_sgpr_flat_scratch_init 1; s_mov_b32 s8, 0");
    finds(&[
        ("gfx942", &format!("scratch_store_dword v0, v0, off; {on}; {size} <0|8>"), "error...asks for none"),
        ("gfx942", &format!("scratch_store_dword off, v0, off; {size} 8; <|{on}>"), "does not turn scratch on"),
        ("gfx1101", &format!("scratch_store_b64 off, v[0:1], off offset:4; {on}; {size} <8|12>"), "byte 11"),
        ("gfx900", &format!("{buffer}; {offset} 1; {size} <0|8>"), "asks for none"),
        ("gfx900", &format!("{buffer}; {offset} 1; {size} <4|8>"), "byte 7"),
        ("gfx900", &format!("{buffer}; {offset} <0|1>; {size} 8"), "not turned on"),
        (
            "gfx900",
            &format!("{flat}; <|s_add_u32 flat_scratch_lo, s2, s5>; scratch_store_dword off, v0, s8"),
            "to s[2:3]",
        ),
        ("gfx942", &format!("{on}; {size} <131060|131056>"), "at most 131056"),
        (
            "gfx942",
            &format!(
                "{on}; {size} <0|8>; s_call_b64 s[30:31], f; .pushsection .text.f,\"ax\"; .type f,@function; f:; \
                 scratch_store_dword off, v0, s0; s_setpc_b64 s[30:31]; .popsection"
            ),
            "a function that the kernel calls uses scratch",
        ),
    ]);
    // Compilers spill and reload whole tuples.
    let spill = "buffer_store_dword v9, off, s[0:3], 0; buffer_load_dword v8, off, s[0:3], 0";
    is_quiet(&[("gfx900", &format!("{buffer}; {offset} 1; {size} 8; {spill}"))]);
    is_quiet(&[("gfx942", "s_mov_b64 s[4:5], src_private_base; scratch_store_dword v0, v0, off")]);
}

#[test]
fn both_entries_of_a_kernel_with_preloaded_arguments() {
    let with = |prologue: &str, body: &str| {
        format!(".amdhsa_user_sgpr_kernarg_preload_length 2; {prologue}; s_branch a; .p2align 8; {body}")
    };
    let load = "s_load_dwordx2 s[2:3], s[0:1], 0";
    finds(&[
        ("gfx942", ".amdhsa_user_sgpr_kernarg_preload_length <2|0>", "error...past its end...[entry]"),
        ("gfx942", &with(load, "<s_nop 0; .p2align 8|>; a:"), "ends the prologue at byte 512"),
        ("gfx942", &with(&format!("{load}; <v_mov_b32 v1, 0|>"), "a:"), "`v_mov_b32_e32 v1, 0` is skipped"),
        ("gfx942", &with(&format!("<|{load}>"), "a:; v_mov_b32 v1, s3"), "load it in the prologue"),
        ("gfx942", &with("s_load_dwordx2 s[2:3], s[0:1], <8|0>", "a:"), "loads byte 8...s2...preloads byte 0"),
        ("gfx942", &with(&format!("{load}; s_mov_b32 s9, 0"), "a:; v_mov_b32 v1, <s9|s3>"), "reads s9"),
        ("gfx942", &with("s_endpgm", "a:; v_mov_b32 <v40|v1>, 0"), "uses v40"),
    ]);
    is_quiet(&[
        ("gfx942", &with("s_load_dword s8, s[0:1], 0", "s_mov_b32 s8, s2; a:; v_mov_b32 v1, s8")),
        ("gfx1250", ".amdhsa_user_sgpr_kernarg_preload_length 2; v_mov_b32 v1, s3"),
    ]);
}

#[test]
fn a_load_that_nothing_reads() {
    let with = |rest: &str| format!("s_load_dwordx2 s[4:5], s[0:1], 0; global_load_dword v1, v0, s[4:5] {rest}");
    let (used, branch) = ("ds_write_b32 v0, v1", "s_cmp_eq_u32 s2, 0; s_cbranch_scc0 a");
    finds(&[
        ("gfx942", &with(&format!("; <|{used}>")), "loads v1, which nothing reads...[unused-load]"),
        ("gfx942", &with("<nt|sc0 sc1>"), "loads v1"),
        ("gfx900", &with("<slc|glc>"), "loads v1"),
        ("gfx1201", &with("<|scope:SCOPE_SYS>"), "loads v1"),
        ("gfx900", &with(&format!("; <|s_mov_b32 exec_lo, 1>; v_mov_b32 v1, 0; {used}")), "loads v1"),
        ("gfx900", &with(&format!("; <|{branch}>; v_mov_b32 v1, 0; a:; {used}")), "loads v1"),
        (
            "gfx900",
            "s_load_dwordx4 s[4:7], s[0:1], 0; buffer_load_dwordx2 v[1:2], off, s[4:7], 0; v_mov_b32 v3, <v0|v2>",
            "v[1:2]",
        ),
    ]);
    is_quiet(&[("gfx900", &format!("v_mov_b32 v1, 0; a:; {used}; {}; {branch}", with("")))]);
}

#[test]
fn a_barrier_that_cannot_complete() {
    let (signal, wait, again) = ("s_barrier_signal -1", "s_barrier_wait -1", "s_cmp_eq_u32 ttmp9, 0; s_cbranch_scc0 a");
    let named = ".amdhsa_named_barrier_count";
    finds(&[
        ("gfx1201", &format!("<|{signal}>; {wait}"), "waits for ever...[barrier]"),
        ("gfx1201", &format!("{signal}; {wait}; <|{signal}>; {wait}"), "waits for ever"),
        ("gfx1201", &format!("<|{signal}>; a:; {wait}; {signal}; {again}; {wait}"), "waits for ever"),
        ("gfx1201", &format!("{signal}; <|{wait}>"), "has no wait"),
        ("gfx1250", "<|s_barrier_signal -3>; s_barrier_wait -3", "the cluster's barrier"),
        ("gfx1250", &format!("{named} <1|2>; s_barrier_join 5; s_barrier_signal 5; s_barrier_wait 5"), "count 2"),
        (
            "gfx1250",
            &format!("{named} 1; s_barrier_join 1; <|s_barrier_signal 1>; s_barrier_wait 1"),
            "nothing signals",
        ),
        ("gfx1250", &format!("{named} 1; <|s_barrier_join 1>; s_barrier_signal 1; s_barrier_wait 1"), "no wave joins"),
        ("gfx942", "s_barrier; .amdhsa_tg_split <1|0>", "several compute units"),
    ]);
    is_quiet(&[("gfx1201", &format!("{wait}; .max_flat_workgroup_size: 32"))]);
}

#[test]
fn the_fields_of_a_descriptor() {
    finds(&[
        ("gfx942", ".amdhsa_bits 96, 32, <7|0>", "0x7 in reserved bits 96 to 127...[descriptor]"),
        ("gfx900", ".amdhsa_bits 404, 1, <1|0>", "PRIV (bit 404)"),
        ("gfx900", ".amdhsa_bits 458, 1, <1|0>", "ENABLE_WAVEFRONT_SIZE32"),
        ("gfx900", ".amdhsa_bits 390, 4, <14|13>", "error...120 SGPRs"),
        ("gfx802", ".amdhsa_bits 390, 4, <4|11>", "only with 96 SGPRs"),
        ("gfx942", ".amdhsa_bits 352, 6, <8|7>", "error...start at v36"),
        ("gfx1030", ".amdhsa_bits 352, 4, <1|0>", "error...only waves of 64"),
        ("gfx1030", ".amdhsa_next_free_vgpr <264|256>", "error...at most 256"),
        ("gfx900", ".amdhsa_system_vgpr_workitem_id <3|2>", "error...means nothing"),
        ("gfx1250", ".amdhsa_named_barrier_count <5|4>", "error...5 blocks"),
        ("gfx1100", ".amdhsa_user_sgpr_count <14|15>", "fewer than 16 SGPRs, and has 15...from s15 on"),
        ("gfx942", ".amdhsa_group_segment_fixed_size 4; .amdhsa_tg_split <1|0>", "error...tg_split 0"),
        ("gfx1201", "s_alloc_vgpr 32; .amdhsa_bits 422, 1, <0|1>", "dynamic VGPRs"),
        ("gfx942", "s_mov_b32 <s26|s25>, 0; .amdhsa_next_free_sgpr 18", "error...only s0 to s25"),
    ]);
}

#[test]
fn the_numbers_in_the_metadata() {
    let argument = |facts: &str| format!(".args: [{{{facts}}}]");
    finds(&[
        ("gfx942", ".max_flat_workgroup_size: <0|1>", "error...write 1 to 1024 [group-size]"),
        ("gfx942", ".max_flat_workgroup_size: <1025|1024>", "error...is 1025"),
        ("gfx942", ".reqd_workgroup_size: [64, <0|1>, 1]", "error...has a 0"),
        ("gfx942", ".reqd_workgroup_size: [64, <5|4>, 1]", "error...320 work-items"),
        ("gfx942", ".amdhsa_next_free_vgpr 256; .max_flat_workgroup_size: <513|512>", "warning...room for 512"),
        (
            "gfx900",
            ".amdhsa_next_free_vgpr <132|128>; .max_flat_workgroup_size: 512; .reqd_workgroup_size: [512, 1, 1]",
            "error...room for 256",
        ),
        ("gfx1250", ".cluster_dims: [4, <5|4>, 1]", "error...at most 16"),
        ("gfx900", ".vgpr_count: <257|256>", "at most 256"),
        ("gfx900", "s_mov_b32 s9, 0; .sgpr_count: <9|10>", "write 10"),
        ("gfx942", "v_accvgpr_write_b32 a3, 0; .agpr_count: <3|4>", "write 4"),
        ("gfx900", ".sgpr_spill_count: <-1|0>", "must not be negative"),
        ("gfx900", ".max_num_work_groups_y: <0|1>", "1 or more"),
        ("gfx900", ".kind: <first|init>", "normal, init, fini"),
        ("gfx900", ".uniform_work_group_size: <2|1>", "0 or 1"),
        ("gfx900", ".uses_dynamic_stack: <true|false>", "contradicts .amdhsa_uses_dynamic_stack 0"),
        ("gfx1030", ".workgroup_processor_mode: <0|1>", "contradicts"),
        ("gfx900", &argument(".offset: 0, .size: <4|8>, .value_kind: global_buffer"), "a .size of 8"),
        ("gfx900", &argument(".offset: <4|8>, .size: 8, .value_kind: global_buffer"), "error...a multiple of 8"),
        ("gfx900", &argument(".offset: <1|2>, .size: 2, .value_kind: hidden_grid_dims"), "a multiple of 2"),
        (
            "gfx900",
            &argument(".offset: 0, .size: 8, .value_kind: global_buffer, .address_space: <local|global>"),
            "local",
        ),
        (
            "gfx900",
            &argument(".offset: 0, .size: 4, .value_kind: dynamic_shared_pointer, .pointee_align: <3|4>"),
            "power",
        ),
    ]);
}

#[test]
fn what_the_loader_needs_of_a_file() {
    let sound = source("gfx900", ".args: [{.offset: 0, .size: 4, .value_kind: hidden_block_count_x}]");
    let note = &sound[sound.find(".amdgpu_metadata").unwrap()..];
    let target = "amdhsa.target: amdgcn-amd-amdhsa--gfx900\n";
    for (from, to, expected) in [
        (".globl k", "<.local|.globl> k", "error...k.kd is local...write .globl k [symbol]"),
        (".globl k", ".globl k\n<.hidden|.protected> k", "error...write .protected k"),
        (note, &format!("<|{note}>"), "no metadata, so HIP"),
        ("[1, 2]", "[1, <3|2>]", "write [1, 2]"),
        (target, &format!("<|{target}>"), "no amdhsa.target"),
        (target, &format!("{target}amdhsa.printf: ['1:<2|1>:4:%d']\n"), "N sizes"),
    ] {
        finds_in(&sound.replace(from, to), expected, str::to_owned);
    }
    finds_in("<4|5>", "needs code object version 5", |version| {
        sound.replace("[1, 2]", "[1, 1]").replace("object_version 5", &format!("object_version {version}"))
    });

    let desk = crate::support::Desk::new();
    desk.put("k.s", format!("{sound}.data\n.quad missing\n")).ok("gfxasm asm k.s --emit obj -o k.o");
    desk.ok("gfxasm ld -shared k.o -o k.co");
    assert_eq!(findings(desk.bytes("k.o")), [""; 0]);
    crate::support::assert_has(&findings(desk.bytes("k.co")).concat(), &["defines 'missing'", "[symbol]"]);

    let mut file =
        File::from_bytes(sound.into(), &Options::strict(None)).unwrap().objects().next().unwrap().unwrap().bytes;
    let object = gfxasm_object::CodeObject::parse(&file).unwrap();
    let kind = object.header().shoff as usize + 64 * object.section_named(b".symtab").unwrap().index + 4;
    file[kind] = 0;
    crate::support::assert_has(&findings(file).concat(), &["no .symtab", "[symbol]"]);
}
