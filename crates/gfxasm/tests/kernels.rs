//! `.kernel` blocks, and the kernel that `new` writes.

mod support;

use gfxasm::isa::{Feature, Processor};
use serde_json::{Value, json};
use support::{Desk, assert_has};

fn desk(processor: &str, source: &str) -> Desk {
    let desk = Desk::new();
    desk.put("k.s", format!(".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"\n{}\n", source.replace(';', "\n")));
    desk
}

fn kernels(desk: &Desk) -> Value {
    serde_json::from_str::<Value>(&desk.ok("gfxasm info k.s --json")).unwrap()["objects"][0]["kernels"].take()
}

fn members<const N: usize>(kernel: &Value, keys: [&str; N]) -> Value {
    keys.iter().map(|key| kernel[key].clone()).collect()
}

fn targets() -> impl Iterator<Item = String> {
    Processor::all().flat_map(|processor| {
        let has_both = processor.has(Feature::Wave32) && processor.has(Feature::Wave64);
        [Some(processor.to_string()), has_both.then(|| format!("{processor} --wave 64"))].into_iter().flatten()
    })
}

#[test]
fn the_new_kernel_is_clean_and_right_on_every_processor() {
    for target in targets() {
        let desk = Desk::new();
        desk.ok(&format!("gfxasm new . --target {target}"));
        let checked = desk.run("gfxasm check kernel.s --deny warnings");
        assert_eq!(checked.code, Some(0), "{target}: {}{}", checked.out, checked.errors);
        let ran = desk.run("gfxasm run kernel.s --launch launch.toml --sanitize");
        assert_eq!(ran.code, Some(0), "{target}: {}{}", ran.out, ran.errors);
        assert_has(&ran.out, &["argument 4 (y)", "1.0, 3.0, 5.0", "100"]);
    }
}

#[test]
fn new_replaces_nothing_and_needs_a_target() {
    let desk = Desk::new();
    desk.fails("gfxasm new first", 2, "--target");
    desk.put("launch.toml", "mine").fails("gfxasm new . --target gfx942", 2, "launch.toml: error: it exists");
    assert_eq!((desk.text("launch.toml"), desk.path("kernel.s").exists()), ("mine".into(), false));
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_takes_the_lifted_kernel() {
    for target in ["gfx700", "gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        let desk = Desk::new();
        desk.ok(&format!("gfxasm new . --target {target}"));
        desk.ok("gfxasm lift kernel.s -o lifted.s");
        desk.ok(&format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={target} -filetype=obj lifted.s -o llvm.o"));
        desk.ok("gfxasm asm llvm.o -o llvm.hsaco");
        desk.ok("gfxasm diff kernel.s llvm.hsaco");
        desk.ok("gfxasm verify kernel.s --launch launch.toml");
    }
}

#[test]
fn arguments_are_laid_out_as_in_c() {
    let lines = ".argument c, u8;.argument h, BF16;.argument p, buffer;.argument s, bytes, 12, 16;.argument t, i8";
    let desk = desk(
        "gfx942",
        &format!(".kernel k;{lines};.group_size 8, 4;.lds 96;.scratch 8;s_mov_b32 s0, k.s;s_endpgm;.end_kernel"),
    );
    let kernel = &kernels(&desk)[0];
    let places: Value =
        kernel["arguments"].as_array().unwrap().iter().map(|it| members(it, ["offset", "size"])).collect();
    assert_eq!(places, json!([[0, 1], [2, 2], [8, 8], [16, 12], [28, 1]]));
    let keys = ["argument_bytes", "required_workgroup_size", "max_workgroup_size", "lds_bytes", "scratch_bytes"];
    assert_eq!(members(kernel, keys), json!([32, [8, 4, 1], 32, 96, 8]));
    assert_has(&desk.ok("gfxasm disasm k.s"), &["s_mov_b32 s0, 16", "enable_private_segment 1"]);
    assert_has(&desk.ok("gfxasm run k.s --template"), &["\"u8\"\n", "\"bf16\"\n"]);
    desk.ok("gfxasm check k.s --deny warnings");
}

#[test]
fn registers_are_counted_for_each_kernel_alone() {
    let helper = ".type f,@function;f:;v_mov_b32 v40, 0;s_setpc_b64 s[30:31]";
    let call = "s_getpc_b64 s[4:5];s_add_u32 s4, s4, f@rel32@lo+4;s_addc_u32 s5, s5, f@rel32@hi+12;s_swappc_b64 s[30:31], s[4:5]";
    let cases = [
        ("gfx900", "s_nop 0", [3, 0]),
        ("gfx900", ".long 0x7e280280", [21, 0]),
        ("gfx900", "image_sample_c_d v0, v[8:15], s[8:15], s[16:19] dmask:1", [16, 0]),
        ("gfx900", call, [41, 0]),
        ("gfx908", "v_accvgpr_write_b32 a9, v4", [10, 10]),
        ("gfx942", "v_accvgpr_write_b32 a9, v4", [18, 10]),
        ("gfx942", ".amdhsa_accum_offset 32;v_accvgpr_write_b32 a9, v4", [42, 10]),
        ("gfx942", ".amdhsa_next_free_vgpr LATER;v_mov_b32 v4, 0", [64, 0]),
        ("gfx1250", "v_mov_b32 v99, 0;s_set_vgpr_msb 0x40;1:;v_mov_b32 v3, 0;s_cbranch_execz 1b", [260, 0]),
    ];
    for (processor, code, wanted) in cases {
        let other = ".kernel other;v_mov_b32 v200, 0;s_endpgm;.end_kernel";
        let helper = if code == call { helper } else { "" };
        let desk = desk(processor, &format!("{other};.kernel k;{code};s_endpgm;.end_kernel;{helper};LATER = 64"));
        assert_eq!(members(&kernels(&desk)[1], ["vgprs", "agprs"]), json!(wanted), "{code}");
        desk.ok("gfxasm check k.s");
    }
}

#[test]
fn a_line_chooses_the_wave_size_of_one_kernel() {
    let wide = ".kernel wide;v_cmp_eq_u32 vcc, 0, v0;s_endpgm;.amdhsa_wavefront_size32 0;.end_kernel";
    let desk = desk("gfx1100", &format!("{wide};.kernel narrow;v_cmp_eq_u32 vcc_lo, 0, v0;s_endpgm;.end_kernel"));
    assert_eq!([0, 1].map(|index| kernels(&desk)[index]["wave"].clone()), [64, 32]);
    desk.ok("gfxasm check k.s --deny warnings");
}

#[test]
fn blocks_share_a_file_with_kernels_that_are_written_out() {
    let desk = Desk::new();
    desk.put(
        "k.s",
        format!("{}.kernel k\ns_endpgm\n.rodata\n.long 1\n.end_kernel\n", include_str!("../../../examples/saxpy.s")),
    );
    desk.ok("gfxasm check k.s --deny warnings");
    desk.ok("gfxasm asm k.s -o k.hsaco");
    desk.ok("gfxasm lift k.hsaco -o lifted.s");
    assert_has(&desk.ok("gfxasm size k.hsaco --json"), &["\"k\"", "\"code_bytes\":4,"]);
}

#[test]
fn a_macro_wins_and_the_stand_ins_know_no_blocks() {
    let desk = desk("gfx942", ".macro .kernel name;\\name:;.endm;.kernel k;s_endpgm");
    assert_eq!(kernels(&desk), json!([]));
    desk.put("k.s", ".kernel k\n.end_kernel\n");
    desk.fails("gfxasm mc -triple=amdgcn-amd-amdhsa -mcpu=gfx942 k.s", 1, "unknown directive");
}

#[test]
fn each_fault_gives_one_error() {
    let cases = [
        (".kernel k;s_endpgm", "2:9: error: the kernel 'k' has no .end_kernel"),
        (".kernel k;.kernel m;.end_kernel", "'k' has no .end_kernel"),
        (".kernel;.argument n, u32;.end_kernel", "2:8: error"),
        (".kernel k;.argument n, u32;.end_kernel;.kernel k;.argument n, u32;.end_kernel", "'k' is already defined"),
        (".lds 4", "belongs between .kernel and .end_kernel"),
        (".kernel k;.argument n, int;s_load_dword s2, s[0:1], k.n;.end_kernel", "the types are u8"),
        (".kernel k;.argument n, u8;.argument n, u8;.end_kernel", "'k.n' is already defined"),
        (".kernel k;.argument kd, u8;.end_kernel", "descriptor"),
        (".kernel k;.argument s, bytes, 8, 3;.end_kernel", "power of 2"),
        (".kernel k;.group_size 64, 32;.end_kernel", "not 2048"),
        (".kernel k;.lds 65537;.end_kernel", "0 to 65536"),
        (".kernel k;.lds 4;.lds 8;.end_kernel", "already has a .lds line"),
        (".kernel k;.amdhsa_ieee_mod 1;.end_kernel", "did you mean '.amdhsa_ieee_mode'"),
        (".kernel k;v_movreld_b32 v1, v0;.end_kernel", "picks registers by an index"),
        (".kernel k;s_mov_b32 s0, f@abs32@lo;s_setpc_b64 s[0:1];.end_kernel", "may call 'f'"),
    ];
    for (source, cause) in cases {
        let done = desk("gfx803", source).fails("gfxasm asm k.s --emit obj", 1, cause);
        assert_eq!(done.errors.matches("error:").count(), 1, "{}", done.errors);
    }
}
