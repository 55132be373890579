//! A launch file to start from.

use std::fmt::Write;

use super::arguments::explicit;
use crate::{Kernel, Parameter, ParameterKind};

/// A launch file for a kernel, with an entry for each of its arguments. It runs one group.
pub fn template(kernel: &Kernel) -> String {
    let size = kernel.required_group_size.unwrap_or([kernel.most_items.min(256), 1, 1]);
    let sizes = if size[1..] == [1, 1] { &size[..1] } else { &size[..] };
    let mut text = format!("kernel = {}\ngroups = [1]\ngroup_size = {sizes:?}\n", quoted(&kernel.name));
    text += "lds = 0                     # bytes of LDS after the kernel's own\n";
    if kernel.parameters.is_empty() && kernel.argument_size > 0 {
        _ = writeln!(
            text,
            "\n# The kernel has {} bytes of arguments, and its metadata does not list them.",
            kernel.argument_size
        );
        text += "# Add an [[argument]] for each, in order. They are laid out in their natural alignment.\n";
    }
    for parameter in explicit(kernel) {
        text += "\n[[argument]]\n";
        parameter.name.iter().for_each(|name| _ = writeln!(text, "name = {}", quoted(name)));
        text += &keys(parameter, size.iter().map(|&size| u64::from(size)).fold(1, u64::saturating_mul));
    }
    text
}

fn keys(parameter: &Parameter, items: u64) -> String {
    let stated = parameter.type_name.as_deref().and_then(|name| type_of(name.trim_end_matches('*')));
    let typed = |guess: &str| match stated {
        Some(ty) => format!("type = \"{ty}\"\n"),
        None => format!("{:<28}# a guess: the metadata does not say\n", format!("type = \"{guess}\"")),
    };
    match (&parameter.kind, parameter.size) {
        (ParameterKind::Buffer, _) => {
            format!(
                "{}{:<28}# or `file`, or `values`\nfill = 0\n# save = \"out.npy\"\n# expect = \"want.npy\"\n",
                typed("f32"),
                format!("count = {items}")
            )
        }
        (ParameterKind::Lds, _) => "lds = 1024\n".into(),
        (_, size @ (1 | 2 | 4 | 8)) => format!("{}value = 0\n", typed(&format!("u{}", 8 * size))),
        (_, size) => format!("hex = \"{}\"\n", "00".repeat(size)),
    }
}

/// A type by OpenCL's name or by ours.
fn type_of(name: &str) -> Option<&'static str> {
    let (c, ours) =
        ("char uchar short ushort int uint long ulong half float double", "i8 u8 i16 u16 i32 u32 i64 u64 f16 f32 f64");
    c.split(' ')
        .zip(ours.split(' '))
        .chain([("bf16", "bf16")])
        .find_map(|(known, ty)| (known == name || ty == name).then_some(ty))
}

/// A string of TOML, with everything that a terminal could act on escaped.
pub(super) fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|character| match character.escape_debug().len() {
        1 => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
