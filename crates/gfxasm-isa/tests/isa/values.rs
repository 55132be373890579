//! Operands as values, read and built.

use crate::support::*;
use crate::vectors;
use gfxasm_isa::{Builder, Operand, OperandValue};

#[test]
fn the_operands_of_every_vector_give_its_bits_back() {
    let (mut rebuilt, mut wrong) = (0, Vec::new());
    for (name, lines) in vectors::all() {
        let codec = strict(&name);
        for (text, _) in lines.iter().filter(|line| !line.0.contains("::")) {
            let instruction = parse(&codec, text).unwrap().instruction;
            let (mnemonic, operands) = (text.split(' ').next().unwrap(), codec.operands(&instruction));
            let head = format!("{mnemonic} {}", operands.iter().map(Operand::to_string).collect::<Vec<_>>().join(", "));
            // The modifiers are some tail of the text.
            let mut tails = text.match_indices(' ').map(|(at, _)| &text[at..]).chain([""]);
            let gives_it = |text: String| parse(&codec, &text).is_ok_and(|it| it.instruction == instruction);
            match tails.rfind(|tail| gives_it(head.clone() + tail)) {
                Some("") => {
                    rebuilt += usize::from(Builder::new(mnemonic).operands(operands).build(&codec) == Ok(instruction))
                }
                Some(_) => {}
                None => wrong.push(format!("{name}: {text} reads as {head}\n")),
            }
        }
    }
    assert!(wrong.is_empty() && rebuilt > 1000, "{rebuilt}\n{}", wrong.concat());
}

#[test]
fn modifiers_and_dual_halves_are_built() {
    let (codec, v) = (strict("gfx1200"), |number| Operand::vgprs(number, 1));
    let builds = |builder: Builder, text: &str| {
        assert_eq!(builder.build(&codec), parse(&codec, text).map(|parsed| parsed.instruction));
        assert!(builder.build(&codec).is_ok(), "{text}");
    };
    builds(
        Builder::new("v_pk_add_f16").operands([v(0), v(1), 0.25.into()]).list("op_sel", &[1, 0]),
        "v_pk_add_f16 v0, v1, 0.25 op_sel:[1,0]",
    );
    builds(Builder::new("v_mov_b32").operands([v(0), 1e-7.into()]), "v_mov_b32 v0, 0x33d6bf95");
    builds(Builder::new("global_wb").named("scope", "SCOPE_SYS"), "global_wb scope:SCOPE_SYS");
    let half = |to, from| Builder::new("v_dual_mov_b32").operands([v(to), v(from)]);
    builds(half(0, 2).paired_with(half(1, 3)), "v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v3");
    assert!(half(0, 2).paired_with(half(2, 3)).build(&codec).unwrap_err().message().contains("an even register"));
}

#[test]
fn a_name_cannot_smuggle_in_other_text() {
    let smuggled = OperandValue::Name("v1, v2".into()).into();
    let error =
        Builder::new("v_add_f32").operands([Operand::vgprs(0, 1), smuggled]).build(&strict("gfx900")).unwrap_err();
    assert_eq!(error.message(), "'v1, v2' is not a name");
}
