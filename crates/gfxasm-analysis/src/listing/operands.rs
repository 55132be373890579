//! The typed view of an instruction as JSON: its operation, its operands and its modifiers.

use std::fmt::{self, Display};
use std::io::{self, Write};

use gfxasm_exec::Number;
use gfxasm_isa::{Action, Codec, Half, Instruction, Place, RegisterRange, Role, TypedOperand, View};
use gfxasm_support::text::Output;

/// Writes members of an object that is open, each after a comma. Our own names have nothing that JSON escapes.
pub(super) fn put_members(out: &mut Output, codec: &Codec, instruction: &Instruction) -> io::Result<()> {
    let view = codec.view(instruction);
    put_half(out, &view)?;
    if let Some(second) = view.second() {
        write!(out, ",\"second\":{{\"mnemonic\":\"{}\"", second.mnemonic())?;
        put_half(out, &second)?;
        out.put("}");
    }
    Ok(())
}

fn put_half(out: &mut Output, view: &View) -> io::Result<()> {
    write!(out, ",\"operation\":\"{}\",\"operands\":[", view.operation())?;
    for (index, operand) in view.operands().enumerate() {
        out.put(if index == 0 { "{" } else { ",{" });
        put_operand(out, view, &operand)?;
        out.put("}");
    }
    out.put("],\"modifiers\":{");
    for (index, (name, value)) in view.shown_modifiers().enumerate() {
        write!(out, "{}\"{name}\":{value}", if index == 0 { "" } else { "," })?;
    }
    write!(out, "}}")
}

fn put_operand(out: &mut Output, view: &View, operand: &TypedOperand) -> io::Result<()> {
    write!(out, "\"role\":\"{}\",\"type\":\"{}\"", operand.role.name(), operand.ty)?;
    if let Role::Source(index) = operand.role {
        write!(out, ",\"index\":{index}")?;
    }
    write!(out, ",\"place\":\"{}\"", place_name(view, operand))?;
    match operand.place {
        Place::Registers(RegisterRange { file, first, count, .. }) => {
            write!(out, ",\"file\":\"{}\",\"first\":{first},\"count\":{count}", file.name())?;
        }
        Place::Scattered => write!(out, ",\"parts\":[\"{}\"]", parts(view, operand).join("\",\""))?,
        Place::Inline(bits) | Place::Literal(bits) => write!(out, ",\"bits\":\"{bits:#x}\"")?,
        Place::Reserved(code) => write!(out, ",\"code\":{code}")?,
        Place::Number(_) | Place::Special(_) | Place::Off => {}
    }
    operand_value(operand).map_or(Ok(()), |value| write!(out, ",\"value\":{value}"))?;
    operand.half.map_or(Ok(()), |half| write!(out, ",\"half\":\"{half}\""))?;
    let TypedOperand { neg, abs, sext, is_read, write, .. } = *operand;
    let uses = [("read", is_read), ("written", write.is_some()), ("partial", write == Some(Action::Merge))];
    let mut flags = [("neg", neg), ("abs", abs), ("sext", sext)].into_iter().chain(uses).filter(|flag| flag.1);
    flags.try_for_each(|(name, _)| write!(out, ",\"{name}\":true"))
}

/// The name of each range of registers that an operand has.
pub fn parts(view: &View, operand: &TypedOperand) -> Vec<String> {
    let mut parts = Vec::new();
    view.ranges(operand, &mut |range| parts.push(range.to_string()));
    parts
}

/// An operand's registers or special source as in source, or else `inline`, `literal`, `number`, `off` or `reserved`.
pub fn place_name(view: &View, operand: &TypedOperand) -> impl Display {
    fmt::from_fn(|f| match operand.place {
        Place::Registers(range) => range.fmt(f),
        Place::Scattered => write!(f, "[{}]", parts(view, operand).join(", ")),
        Place::Inline(_) => f.write_str("inline"),
        Place::Literal(_) => f.write_str("literal"),
        Place::Number(_) => f.write_str("number"),
        Place::Special(special) => f.write_str(special.name()),
        Place::Reserved(_) => f.write_str("reserved"),
        Place::Off => f.write_str("off"),
    })
}

/// What a constant or a number is in its operand's type, before `neg` and `abs`, if that is one finite number.
pub fn operand_value(operand: &TypedOperand) -> Option<Number> {
    let bits = match operand.place {
        Place::Literal(bits) if operand.half == Some(Half::High) => bits >> 16,
        Place::Inline(bits) | Place::Literal(bits) => bits,
        Place::Number(number) => return Some(Number::Integer(number.into())),
        _ => return None,
    };
    let (ty, spare) = (operand.ty, 64u32.saturating_sub(operand.ty.bits()));
    match ty.float_value(bits) {
        Some(float) if float.is_finite() => Some(Number::Float(float)),
        _ if ty.is_float() || ty.element() != ty || !(16..=64).contains(&ty.bits()) => None,
        _ if ty.is_signed() => Some(Number::Integer(((bits as i64) << spare >> spare).into())),
        _ => Some(Number::Integer((bits << spare >> spare).into())),
    }
}
