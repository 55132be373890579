//! The lines that declare sections and symbols. What they cannot say, the layout does.

use std::collections::HashMap;
use std::io::{self, Write};

use gfxasm_object::elf::{Names as ElfNames, Section, consts};
use gfxasm_object::metadata::{Document, Value};
use gfxasm_support::Escaped;
use gfxasm_support::text::Output;

use super::plan::Plan;
use crate::source::names::Names;

/// For each section, the line that selects it.
pub fn directives(plan: &Plan) -> Vec<String> {
    let sections = plan.program.object().sections();
    let mut groups = HashMap::new();
    for table in sections.iter().filter(|section| section.kind == consts::SHT_GROUP) {
        let mut words = table.data.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        let linkage = if words.next().is_some_and(|flags| flags & consts::GRP_COMDAT != 0) { ",comdat" } else { "" };
        let signature = plan.program.object().symbols_for(table).get(table.info as usize);
        let name =
            signature.and_then(|symbol| plan.labels.names.index_of(symbol)).map(|index| plan.labels.names.spelt(index));
        let name = name.unwrap_or_else(|| format!("group.{}", table.index));
        groups.extend(words.map(|member| (member as usize, format!(",{name}{linkage}"))));
    }
    let mut counts = HashMap::new();
    let line = |section: &Section<'_>| {
        let earlier = *counts.entry(section.name.to_vec()).and_modify(|count| *count += 1).or_insert(0);
        match (section.name, earlier, groups.get(&section.index)) {
            (b".text", 0, None) => ".text".to_owned(),
            (b".note", 0, None) => ".section .note,\"a\",@note".to_owned(),
            (_, 0, group) => directive(section, group),
            (_, _, group) => format!("{},unique,{earlier}", directive(section, group)),
        }
    };
    sections.iter().map(line).collect()
}

fn directive(section: &Section, group: Option<&String>) -> String {
    let has = |flag: u32| section.flags & u64::from(flag) != 0;
    let merges = has(consts::SHF_MERGE) && section.entry_size > 0;
    let flags = [
        (has(consts::SHF_ALLOC), "a"),
        (has(consts::SHF_WRITE), "w"),
        (has(consts::SHF_EXECINSTR), "x"),
        (merges, "M"),
        (merges && has(consts::SHF_STRINGS), "S"),
        (group.is_some(), "G"),
    ];
    let flags: String = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
    let kind = ElfNames::SECTIONS.name(section.kind).unwrap_or("progbits").to_lowercase();
    let entry_size = if merges { format!(",{}", section.entry_size) } else { String::new() };
    let is_bare = section.name.starts_with(b".")
        && section.name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte));
    let escaped = |&byte: &u8| {
        if matches!(byte, b' '..=b'~') && !br#""\"#.contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:03o}")
        }
    };
    // Assemblers take a section's name between quotes as it stands, so letters outside ASCII must stay letters.
    let as_it_stands =
        Some(Escaped(section.name).to_string()).filter(|it| it.as_bytes() == section.name && !it.contains('"'));
    let name = as_it_stands.unwrap_or_else(|| section.name.iter().map(escaped).collect());
    let name = if is_bare { name } else { format!("\"{name}\"") };
    format!(".section {name},\"{flags}\",@{kind}{entry_size}{}", group.map_or("", String::as_str))
}

/// Writes a symbol's binding, visibility and type.
pub fn put_attributes(out: &mut Output, names: &Names, index: usize) -> io::Result<()> {
    let (symbol, name) = (&names.symbols[index], names.spelt(index));
    let binding = match symbol.binding {
        consts::STB_LOCAL => "",
        consts::STB_WEAK => ".weak",
        _ => ".globl",
    };
    let visibility = ["", ".internal", ".hidden", ".protected"][usize::from(symbol.other & 3)];
    [binding, visibility].iter().filter(|word| !word.is_empty()).try_for_each(|word| writeln!(out, "{word} {name}"))?;
    match symbol.kind {
        consts::STT_FUNC => writeln!(out, ".type {name},@function"),
        consts::STT_OBJECT => writeln!(out, ".type {name},@object"),
        _ => Ok(()),
    }
}

/// Writes the symbols that are in no section.
pub fn put_homeless_symbols(out: &mut Output, names: &Names) -> io::Result<()> {
    let homeless =
        (0..names.symbols.len()).filter(|&index| names.symbols[index].section.is_none() && names.name(index).is_some());
    for (number, index) in homeless.enumerate() {
        let (symbol, name) = (&names.symbols[index], names.spelt(index));
        if number == 0 {
            out.end_line()?;
        }
        put_attributes(out, names, index)?;
        match symbol.shndx {
            consts::SHN_UNDEF => {}
            consts::SHN_ABS => writeln!(out, ".set {name}, {}", symbol.value as i64)?,
            consts::SHN_COMMON => writeln!(out, ".comm {name}, {}, {}", symbol.size, symbol.value.ilog2())?,
            _ => writeln!(out, ".amdgpu_lds {name}, {}, {}", symbol.size, symbol.value)?,
        }
        if symbol.size > 0 && matches!(symbol.shndx, consts::SHN_UNDEF | consts::SHN_ABS) {
            writeln!(out, ".size {name}, {}", symbol.size)?;
        }
    }
    Ok(())
}

/// The value as YAML, if that reads back the same, and whether its keys are in the order that assemblers give them.
pub fn faithful_yaml(value: &Value) -> Option<(Vec<u8>, bool)> {
    let yaml = value.to_yaml();
    let reread = Document::parse(std::str::from_utf8(&yaml).ok()?).ok()?.value;
    // Values that differ can still give the same bytes, as a signed 1 and an unsigned one do.
    (reread == *value || reread.to_message_pack() == value.to_message_pack()).then(|| (yaml, reread.has_sorted_keys()))
}
