//! Everything but instructions and data, as names and values.

use std::fmt;

use gfxasm_code::launch::{Launch, Launches};
use gfxasm_isa::Codec;
use gfxasm_object::CodeObject;
use gfxasm_object::descriptor::Descriptor;
use gfxasm_object::elf::{Symbol, consts};
use gfxasm_object::layout::{comes_from_source, symbols_of};
use gfxasm_object::metadata::Value;
use gfxasm_support::Escaped;
use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use crate::info;

pub(super) type Facts = Vec<(String, Fact)>;

/// The value of something that is compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Fact {
    /// A count or a setting.
    Number(u64),
    /// A number below 0.
    Negative(i64),
    /// A number that reads best in hexadecimal.
    Bits(u32),
    /// A list, such as the sizes of a work-group.
    Numbers(Vec<u64>),
    /// True or false.
    Truth(bool),
    /// A description, which is safe to print.
    Text(String),
}

impl Fact {
    fn signed(number: i64) -> Fact {
        u64::try_from(number).map_or(Fact::Negative(number), Fact::Number)
    }
}

impl From<String> for Fact {
    fn from(text: String) -> Fact {
        Fact::Text(text)
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fact::Number(number) => number.fmt(f),
            Fact::Negative(number) => number.fmt(f),
            Fact::Bits(bits) => write!(f, "{bits:#x}"),
            Fact::Numbers(numbers) => write!(f, "{numbers:?}"),
            Fact::Truth(truth) => truth.fmt(f),
            Fact::Text(text) => text.fmt(f),
        }
    }
}

/// Keys of a kernel's metadata whose values have a plainer name.
const SHOWN_ABOVE: [&str; 4] = [".sgpr_count", ".vgpr_spill_count", ".sgpr_spill_count", ".max_flat_workgroup_size"];

/// A few bytes in full, and more by their digest.
pub(super) fn summary(bytes: &[u8]) -> String {
    match bytes.len() {
        1..=16 => bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" "),
        size => format!("{size} bytes with digest {:032x}", xxh3_128(bytes)),
    }
}

/// Numbers the names that occur again, so that none hides another.
pub(super) fn with_unique_names(mut facts: Facts) -> Facts {
    let (mut counts, mut repeats) = (HashMap::with_capacity(facts.len()), Vec::new());
    for (index, (name, _)) in facts.iter().enumerate() {
        let count = *counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        repeats.extend((count > 1).then_some((index, count)));
    }
    drop(counts);
    repeats.into_iter().for_each(|(index, count)| facts[index].0 += &format!(" ({count})"));
    facts
}

/// Adds each scalar of the metadata under its path.
fn flatten(path: String, value: &Value, facts: &mut Facts) {
    let scalar = |value: &Value| match value {
        Value::String(text) => format!("'{}'", Escaped(text)).into(),
        &Value::Unsigned(number) => Fact::Number(number),
        &Value::Signed(number) => Fact::signed(number),
        &Value::Boolean(truth) => Fact::Truth(truth),
        other => format!("{other:?}").into(),
    };
    match value {
        Value::Array(elements) => {
            elements.iter().enumerate().for_each(|(index, element)| flatten(format!("{path}[{index}]"), element, facts))
        }
        Value::Map(entries) => {
            for (key, value) in entries {
                let key = key.as_bytes().map_or_else(|| format!("[{}]", scalar(key)), |key| Escaped(key).to_string());
                flatten([path.as_str(), &key].concat(), value, facts);
            }
        }
        _ => facts.push((path, scalar(value))),
    }
}

/// How each symbol is linked, by its name. Local labels and constants are left out, since nothing can depend on them.
pub(super) fn symbols<'a>(object: &CodeObject<'a>) -> Vec<(&'a [u8], String)> {
    let matters = |symbol: &Symbol| {
        let is_typed = matches!(symbol.kind, consts::STT_FUNC | consts::STT_OBJECT);
        (is_typed || symbol.binding != consts::STB_LOCAL || symbol.other != 0)
            && symbol.section.is_none_or(|index| comes_from_source(object, &object.sections()[index]))
    };
    let describe = |(symbol, _, dynamic_row): (Symbol<'a>, _, Option<usize>)| {
        let visibility = ["", " internal", " hidden", " protected"][usize::from(symbol.other & 3)];
        let is_hidden = matches!(symbol.other & 3, consts::STV_INTERNAL | consts::STV_HIDDEN);
        let binding = match symbol.binding {
            consts::STB_WEAK => "weak",
            // A linker makes a hidden symbol local.
            consts::STB_LOCAL if !is_hidden => "local",
            _ if is_hidden || object.is_relocatable() || dynamic_row.is_some() => "global",
            _ => "global, not exported,",
        };
        let kind = match symbol.kind {
            consts::STT_NOTYPE => "label".to_owned(),
            consts::STT_OBJECT => "object".to_owned(),
            consts::STT_FUNC => "function".to_owned(),
            other => format!("type {other}"),
        };
        let home = match symbol.shndx {
            _ if symbol.section.is_some() => String::new(),
            consts::SHN_UNDEF => ", undefined".to_owned(),
            _ => format!(" of value {:#x} and size {}", symbol.value, symbol.size),
        };
        (symbol.name, format!("{binding}{visibility} {kind}{home}"))
    };
    symbols_of(object).into_iter().filter(|entry| matters(&entry.0)).map(describe).collect()
}

/// What the header and the notes say of the whole file.
pub(super) fn of_file(object: &CodeObject, launches: &Launches) -> Facts {
    let header = object.header();
    let mut facts = vec![
        ("ELF flags".to_owned(), Fact::Bits(header.flags)),
        (
            "ABI".to_owned(),
            object
                .version()
                .map_or(format!("{}.{}", header.os_abi, header.abi_version), |version| {
                    format!("code object version {version}")
                })
                .into(),
        ),
    ];
    for (note, bytes) in launches.notes.iter().zip(object.metadata_notes()) {
        match note {
            Ok(document) => flatten("metadata ".into(), document, &mut facts),
            Err(_) => facts.push(("metadata".to_owned(), summary(bytes).into())),
        }
    }
    // Each object that went into the file repeats the version and the target.
    let mut seen = HashSet::new();
    facts.retain(|fact| seen.insert(fact.clone()));
    launches.strays.iter().for_each(|entry| flatten("metadata of no kernel ".into(), entry, &mut facts));
    for note in object.notes().flatten().filter(|note| !note.is_metadata() && !note.is_build_id()) {
        facts.push((format!("note {} of {}", note.kind, Escaped(note.owner)), summary(note.data).into()));
    }
    facts
}

/// Everything about a kernel but its code, as names and values.
pub(super) fn of_kernel(launch: &Launch, kernel: &info::Kernel, codec: Codec) -> Facts {
    use gfxasm_object::descriptor::Directive::*;
    let numbers = [
        ("vgprs", Some(kernel.vgprs)),
        ("agprs", Some(kernel.agprs)),
        ("sgprs", kernel.sgprs),
        ("allocated_vgprs", Some(kernel.allocated_vgprs.into())),
        ("allocated_sgprs", kernel.allocated_sgprs.map(u64::from)),
        ("spilled_vgprs", kernel.spilled_vgprs),
        ("spilled_sgprs", kernel.spilled_sgprs),
        ("lds_bytes", Some(kernel.lds_bytes.into())),
        ("scratch_bytes", Some(kernel.scratch_bytes.into())),
        ("occupancy", Some(kernel.occupancy.waves.into())),
        ("max_workgroup_size", kernel.max_workgroup_size),
        ("argument_bytes", Some(kernel.argument_bytes)),
    ];
    let mut all: Vec<_> =
        numbers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), Fact::Number(value?)))).collect();
    all.extend(
        kernel
            .required_workgroup_size
            .clone()
            .map(|sizes| ("required_workgroup_size".to_owned(), Fact::Numbers(sizes))),
    );
    for (index, argument) in kernel.arguments.iter().flatten().enumerate() {
        let kind = Escaped(argument.kind.as_deref().unwrap_or("unknown").as_bytes());
        let [size, offset] = [argument.size, argument.offset].map(Option::unwrap_or_default);
        all.push((format!("argument {index}"), format!("{kind} of {size} bytes at {offset}").into()));
    }
    let (directives, other_bits) = launch.descriptor.directives(codec.target());
    let is_new = |directive| match directive {
        NextFreeSgpr => kernel.allocated_sgprs.is_none(),
        Wave32 => launch.wave != launch.kernel.wave,
        _ => !matches!(directive, GroupSegmentSize | PrivateSegmentSize | NextFreeVgpr),
    };
    let directives = directives.into_iter().filter(|&(directive, _)| is_new(directive));
    all.extend(directives.map(|(directive, value)| (directive.name().to_owned(), Fact::signed(value))));
    all.extend(
        other_bits
            .into_iter()
            .map(|(bits, value)| (format!("descriptor bit {}", bits.first), Fact::Number(value.into()))),
    );
    // The header of version 2 has more fields than a descriptor. Its entry, in words 4 and 5, is an address.
    if Descriptor::of(&launch.kernel).is_none() {
        let words =
            launch.kernel.descriptor.as_chunks().0.iter().enumerate().filter(|(index, _)| !matches!(index, 4 | 5));
        all.extend(words.map(|(index, word)| (format!("header word {index}"), Fact::Bits(u32::from_le_bytes(*word)))));
    }
    launch.metadata.iter().for_each(|entry| flatten(String::new(), entry, &mut all));
    // The kernel's own name is compared once, and not at all under `--pair`.
    let own_name = |suffix| Fact::Text(format!("'{}{suffix}'", Escaped(launch.kernel.name)));
    let implied = [(".name".to_owned(), own_name("")), (".symbol".to_owned(), own_name(".kd"))];
    all.retain(|fact| !SHOWN_ABOVE.contains(&&fact.0[..]) && !implied.contains(fact));
    all
}
