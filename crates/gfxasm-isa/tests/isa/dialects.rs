//! What LLVM's dialects refuse, drop and list, where ours does otherwise.

use crate::support::*;
use gfxasm_isa::{Codec, DecodeError, Expressions, FixupKind, ParseError, Value};

#[test]
fn llvm_refuses_some_unused_bits_and_drops_others() {
    assert_eq!(llvm("gfx900", "").decode(&bytes("D1FF8001 04120702")), Err(DecodeError::Unknown { size: 4 }));
    let codec = llvm("gfx1030", "");
    let filled = codec.decode(&bytes("D5030007 02021308")).unwrap();
    assert_eq!(text(&codec, &filled), "v_add_f32_e64 v7, v8, v9");
    assert_eq!(words(&codec.canonical(&filled)), "D5030007 00021308");
}

#[test]
fn a_bit_that_llvm_leaves_clear_gets_a_warning_there_and_is_set_here() {
    let text = "buffer_atomic_umax v70, off, s[0:3], s17 dlc";
    let parsed = parse(&llvm("gfx1030", ""), text).unwrap();
    assert_eq!((words(&parsed.instruction).as_str(), parsed.warnings.len()), ("E0E00000 11004600", 1));
    both_ways(&strict("gfx1030"), text, "E0E08000 11004600");
}

#[test]
fn llvm_remarks_on_registers_that_it_rounds_down() {
    let codec = llvm("gfx900", "");
    let instruction = codec.decode(&bytes("BE840103")).unwrap();
    assert_eq!(text(&codec, &instruction), "s_mov_b64 s[4:5], s[2:3]");
    assert_eq!(codec.llvm_remarks(&instruction), "Warning: SGPR_64: scalar reg isn't aligned 3");
}

#[test]
fn a_legal_form_that_only_a_later_llvm_takes_is_plain() {
    let text = "v_dual_add_f32 v3, v5, v3 :: v_dual_sub_f32 v4, v5, v1";
    both_ways(&strict("gfx1200"), text, "C90A0705 03040305");
    refused(&llvm("gfx1200", ""), text, "different VGPR banks");
    refused(&strict("gfx1170"), text, "different VGPR banks");
}

#[test]
fn only_we_take_modifiers_in_any_order() {
    let text = "v_fma_f32 v1, v2, v3, v4 mul:2 clamp";
    assert_eq!(encode(&strict("gfx900"), text), "D1CB8001 0C120702");
    refused(&llvm("gfx900", ""), text, "clamp must come before");
}

#[test]
fn llvm_lists_what_was_written() {
    let listed = |codec: &Codec, text| {
        let mut line = Vec::new();
        codec.print_parsed(&parse(codec, text).unwrap(), b"", &mut line);
        String::from_utf8(line).unwrap()
    };
    assert_eq!(listed(&llvm("gfx900", ""), "s_nop 0x10003"), "s_nop 0x10003");
    assert_eq!(listed(&llvm("gfx1100", ""), "v_add_f16 v5, v1, v2"), "v_add_f16_e32 v5, v1, v2");
    assert_eq!(listed(&llvm("gfx1100", ""), "exp mrt0 v1, off, off, off"), "exp mrt0 v1, off, off, off");
    assert_eq!(listed(&llvm("gfx1170", ""), "exp mrt0 v1, off, off, off"), "exp mrt0, v1, off, off, off");
}

#[test]
fn opcodes_that_only_amd_documents_are_ours_alone() {
    for (target, text, code) in [
        ("gfx950", "s_set_valu_coexec_mode 1", "BF9F0001"),
        ("gfx1150", "global_load_lds_b32 v1, s[2:3]", "DCC60000 00020001"),
        ("gfx1030", "image_load_by2 v0, v4, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D", "F1080100 00000004"),
    ] {
        both_ways(&strict(target), text, code);
        assert!(llvm(target, "").decode(&bytes(code)).is_err());
        refused(&llvm(target, ""), text, "LLVM does not know it");
    }
}

/// Every word is a symbol.
struct Symbols;

impl Expressions for Symbols {
    fn evaluate(&mut self, text: &[u8], start: usize, _: bool) -> Result<(Value, usize), ParseError> {
        Ok((Value::Symbolic(7), start + text[start..].iter().take_while(|byte| byte.is_ascii_alphabetic()).count()))
    }
}

#[test]
fn a_symbol_becomes_a_fixup_that_prints_back() {
    for (target, text, kind, offset) in [
        ("gfx900", "s_cbranch_scc1 there", FixupKind::Branch, 0),
        ("gfx900", "s_add_u32 s0, s0, there", FixupKind::Literal32, 4),
        ("gfx1100", "v_add3_u32 v0, v1, there, v2", FixupKind::Literal32, 8),
        ("gfx1250", "s_mov_b64 s[0:1], there", FixupKind::Literal64, 4),
        ("gfx1250", "s_mov_b64 s[0:1], lit(there)", FixupKind::Literal32, 4),
    ] {
        let codec = strict(target);
        let (parsed, mut printed) = (codec.parse(text.as_bytes(), &mut Symbols).unwrap(), Vec::new());
        assert_eq!(parsed.fixup.map(|fixup| (fixup.kind, fixup.offset, fixup.expression)), Some((kind, offset, 7)));
        codec.print_with_symbol(&parsed.instruction, b"there", &mut printed);
        assert_eq!(printed, text.as_bytes());
    }
}

#[test]
fn high_registers_are_named_in_comments() {
    let codec = strict("gfx1250").with_vgpr_msb(0x41);
    assert_eq!(decode(&codec, "7E020302"), "v_mov_b32_e32 v1 /*v257*/, v2 /*v258*/");
}
