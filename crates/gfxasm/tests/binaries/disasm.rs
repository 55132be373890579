use std::io::Read;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Desk, Done, assert_has};
use crate::{build, desk, kernel, version_2};

fn listing(target: &str, hex: &str) -> Done {
    Done::of(Desk::new().command(&format!("gfxasm disasm --target {target} --hex")).arg(hex))
}

#[test]
fn every_way_to_write_bytes_gives_one_line() {
    for hex in ["0x02,0x03,0x02,0x7e", "[0x02,0x03,0x02,0x7e]", "02 03 02 7e", "7E020302", "0x7e020302"] {
        assert_eq!(listing("GFX942", hex).out, format!("{:<60}// 000000000000: 7E020302\n", "\tv_mov_b32_e32 v1, v2"));
    }
    let ambiguous = listing("gfx942", "0203027e0203027e");
    assert_eq!(ambiguous.code, Some(2));
    assert_has(&ambiguous.errors, &["--hex:1:1: error:", "--order"]);
    Desk::new().fails("gfxasm disasm --hex 7E020302", 2, "--target");
}

#[test]
fn random_bytes_come_back_from_their_listing() {
    let desk = Desk::new();
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let next = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    };
    desk.put("code", (0..8003).map(next).collect::<Vec<_>>());
    for target in ["gfx600", "gfx803", "gfx942", "gfx1010", "gfx1100", "gfx1250"] {
        desk.put("code.s", desk.ok(&format!("gfxasm disasm --raw code --target {target}")));
        desk.ok(&format!("gfxasm asm code.s --target {target} --emit bin -o again"));
        assert!(desk.bytes("again") == desk.bytes("code"), "{target}");
    }
}

#[test]
fn a_cut_instruction_is_kept_as_bytes_with_a_warning() {
    let done = listing("gfx900", "BE8000FF");
    assert_has(&done.out, &[".byte 0xff, 0x00, 0x80, 0xbe"]);
    assert_has(&done.errors, &["warning", "needs 8 bytes"]);
}

#[test]
fn a_listing_has_names_labels_targets_padding_and_descriptors() {
    let text = desk().ok("gfxasm disasm scale.co");
    let parts = [
        "// helper()\n_Z6helperv:",
        "padding",
        "scale:",
        "<factors+0x4>",
        "<_Z6helperv>",
        "s_cbranch_scc0 .L",
        ".amdhsa_kernel scale",
    ];
    assert_has(&text, &parts);
    assert!(!text.contains("s_nop"), "{text}");
}

#[test]
fn source_and_relocatable_objects_are_listed_too() {
    let desk = desk();
    assert_eq!(desk.ok("gfxasm disasm scale.s"), desk.ok("gfxasm disasm scale.co"));
    desk.ok("gfxasm asm scale.s --emit obj -o scale.o");
    assert_has(&desk.ok("gfxasm disasm scale.o"), &["<R_AMDGPU_REL32_LO .rodata+0x48>", ".amdhsa_kernel scale"]);
}

#[test]
fn each_kernel_has_its_own_wave_size_and_gives_it_to_what_it_calls() {
    let desk = Desk::new();
    let call = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, callee@rel32@lo+4\ns_addc_u32 s1, s1, callee@rel32@hi+12\n";
    let source = [
        kernel("narrow", "v_cmp_gt_u32 s4, v0, v1\ns_endpgm", ".amdhsa_wavefront_size32 1"),
        ".gfxasm_wave 64\n.text\n.type callee,@function\ncallee: v_cmp_gt_u32 s[6:7], v0, v1\ns_setpc_b64 s[30:31]\n"
            .to_owned(),
        kernel("wide", &format!("{call}v_cmp_gt_u32 s[4:5], v0, v1\ns_endpgm"), ".amdhsa_wavefront_size32 0"),
    ];
    build(&desk, "waves", "gfx1100", &source.concat());
    assert_has(&desk.ok("gfxasm disasm waves.co"), &["_e64 s4, v0", "_e64 s[6:7], v0", "_e64 s[4:5], v0"]);
    crate::lift::round_trip(&desk, "waves.co");
}

#[test]
fn high_register_bits_follow_the_control_flow() {
    let desk = Desk::new();
    let code = "s_set_vgpr_msb 0x41\ns_cbranch_scc1 .Lfar\nv_mov_b32 v1, v2\ns_set_vgpr_msb 0x4100\ns_branch .Ljoin\n\
                .Lfar: v_mov_b32 v3, v4\n.Ljoin: v_mov_b32 v5, v6\ns_endpgm";
    build(&desk, "high", "gfx1250", &kernel("high", code, ""));
    let parts = ["v1 /*v257*/, v2 /*v258*/", "v3 /*v259*/, v4 /*v260*/", "v5, v6", "high VGPR bits differ by path"];
    assert_has(&desk.ok("gfxasm disasm high.co"), &parts);
}

#[test]
fn a_shipped_instruction_that_llvm_refuses_is_shown_as_what_it_is() {
    assert!(listing("gfx1250", "D0310000 00000000 7C7C1410").out.starts_with("\ttensor_load_to_lds "));
}

#[test]
fn data_in_code_is_not_decoded() {
    let desk = Desk::new();
    build(
        &desk,
        "mixed",
        "gfx900",
        "s_endpgm\n.type table,@object\ntable: .long 0x7e020302\n.size table, 4\n.long 0xffffffff",
    );
    assert_has(&desk.ok("gfxasm disasm mixed.co"), &["s_endpgm", "table:", ".4byte 0x7e020302", ".long 0xffffffff"]);
}

#[test]
fn json_has_the_chosen_function() {
    let json: Value = serde_json::from_str(&desk().ok("gfxasm disasm scale.co --json --kernel sc*")).unwrap();
    let [function] = &json["objects"][0]["functions"].as_array().unwrap()[..] else { panic!("{json}") };
    assert_eq!(
        (&function["name"], &function["wave"], &function["descriptor"]["kernarg_size"]),
        (&"scale".into(), &64.into(), &8.into())
    );
    let (call, branch) = (&function["instructions"][9], &function["instructions"][11]);
    assert_eq!((&branch["bytes"], &branch["target"]), (&"fdff84bf".into(), &call["address"]));
}

#[test]
fn a_version_2_object_is_listed() {
    let desk = Desk::new();
    desk.put("old.co", version_2(&desk));
    assert_has(
        &desk.ok("gfxasm disasm old.co"),
        &["--gfx803", "\"&old\":", "256", "kernel_code_entry_byte_offset", "s_cbranch_scc0 .L"],
    );
}

#[test]
fn a_file_that_is_not_what_it_should_be_gets_its_cause() {
    let desk = desk();
    let mut unknown = desk.bytes("scale.co");
    unknown[48] = 0xee;
    desk.put("cut.co", &desk.bytes("scale.co")[..900])
        .put("unknown.co", unknown)
        .put("picture", b"\x89PNG\r\n\x1a\n\0\0\0\r");
    desk.fails("gfxasm disasm cut.co", 2, "truncated");
    desk.fails("gfxasm disasm unknown.co", 2, "0xee");
    desk.fails("gfxasm disasm picture", 2, "not a code object");
    desk.fails("gfxasm disasm empty", 2, "empty");
    desk.fails("gfxasm disasm missing", 2, "No such file");
    desk.fails("gfxasm disasm scale.co --kernel absent", 2, "nothing matches --kernel 'absent'");
    desk.fails("gfxasm objdump -d cut.co", 1, "truncated");
    desk.fails("gfxasm objdump -d --mcpu=gfx943 scale.co", 1, "gfx943");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let desk = Desk::new();
    build(&desk, "long", "gfx900", ".rept 20000\ns_sleep 1\n.endr");
    for line in ["gfxasm disasm long.co", "gfxasm objdump -d long.co"] {
        let mut child = desk.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    }
}

#[test]
fn objdump_tells_apart_instructions_that_start_alike() {
    let desk = Desk::new();
    let alike =
        "v_mov_b32 v1, 0x1234\nv_mov_b32 v1, 0x5678\nv_madmk_f32 v1, v2, 0x41, v3\nv_madmk_f32 v1, v2, 0x42, v3\n";
    build(&desk, "alike", "gfx900", &alike.repeat(200));
    let text = desk.ok("gfxasm objdump -d alike.co");
    for operand in ["v1, 0x1234 ", "v1, 0x5678 ", "0x41, v3 ", "0x42, v3 "] {
        assert_eq!(text.matches(operand).count(), 200, "{operand}");
    }
}

#[test]
#[cfg(unix)]
fn a_link_selects_a_stand_in() {
    let desk = desk();
    std::os::unix::fs::symlink(crate::support::GFXASM, desk.path("llvm-objdump-22")).unwrap();
    let text = desk.ok(&format!("{} -d scale.co", desk.path("llvm-objdump-22").display()));
    assert_has(&text, &["file format elf64-amdgpu", " <scale>:\n", "s_cbranch_scc0 65533", " <scale+0x3c>\n"]);
}
