//! llvm-readobj's layout: nested blocks with one field a line.

use std::io::{self, Write};

use gfxasm_object::elf::{Names, Symbol, consts};

use super::values::{self, Table};
use super::{Dump, notes};
use crate::Stop;
use crate::elf_input::{dynamic_tag_name, hex_and_text, lookup, relocation_name};

/// Writes each line with its arguments, after an indent.
macro_rules! lines {
    ($dump:expr, $indent:literal, $($format:literal $(, $argument:expr)*);+ $(;)?) => {{
        $(writeln!($dump.out, "{}{}", $indent, format_args!($format $(, $argument)*))?;)+
    }};
}

pub fn print(dump: &mut Dump) -> Result<(), Stop> {
    let input = dump.input;
    let soname = input.dynamic_entries().and_then(|(entries, _)| lookup(&entries, consts::DT_SONAME.into()));
    let soname = soname.map_or("<Not found>".to_owned(), |offset| input.dynamic_string(offset));
    lines!(dump, "", "Format: elf64-amdgpu"; "Arch: {}", input.architecture(); "AddressSize: 64bit"; "LoadName: {}", soname);
    dump.headers([header, sections, segments, dynamic])?;
    if dump.wants("relocations") {
        relocations(dump)?;
    }
    if dump.wants("symbols") {
        symbols(dump, "Symbols", input.object.static_symbols())?;
    }
    if dump.arguments.has("dyn-symbols") {
        symbols(dump, "DynamicSymbols", input.object.dynamic_symbols())?;
    }
    dump.section_contents()?;
    if dump.wants("notes") {
        note_sections(dump)?;
    }
    Ok(())
}

fn named<N: PartialEq + Copy + std::fmt::UpperHex>(table: Table<N>, number: N) -> String {
    lookup(table, number).map_or(format!("{number:#X}"), |names| format!("{} ({number:#X})", names.0))
}

/// A set of bits, its names in the order of the alphabet.
fn flags(dump: &mut Dump, indent: &str, title: &str, value: u64, mut names: Vec<(String, u64)>) -> io::Result<()> {
    names.sort();
    writeln!(dump.out, "{indent}{title} [ ({value:#X})")?;
    names.iter().try_for_each(|(name, bits)| writeln!(dump.out, "{indent}  {name} ({bits:#X})"))?;
    writeln!(dump.out, "{indent}]")
}

fn header(dump: &mut Dump) -> io::Result<()> {
    let header = *dump.input.object.header();
    let unused: Vec<_> = header.ident[9..].iter().map(|byte| format!("{byte:02X}")).collect();
    lines!(dump, "", "ElfHeader {{"; "  Ident {{");
    lines!(dump, "    ",
        "Magic: (7F 45 4C 46)"; "Class: 64-bit (0x2)"; "DataEncoding: LittleEndian (0x1)";
        "FileVersion: {}", header.ident[6];
        "OS/ABI: {}", named(values::OS_ABIS, header.os_abi);
        "ABIVersion: {}", header.abi_version;
        "Unused: ({})", unused.join(" ");
    );
    lines!(dump, "  ",
        "}}";
        "Type: {}", named(values::FILE_KINDS, header.kind);
        "Machine: EM_AMDGPU (0xE0)";
        "Version: {}", header.version;
        "Entry: {:#X}", header.entry;
        "ProgramHeaderOffset: {:#X}", header.phoff;
        "SectionHeaderOffset: {:#X}", header.shoff;
    );
    match values::machine_flags(&header) {
        Some(parts) => {
            let names = parts.into_iter().map(|(name, _, bits)| (format!("EF_AMDGPU_{name}"), bits.into())).collect();
            flags(dump, "  ", "Flags", header.flags.into(), names)?;
        }
        None => lines!(dump, "  ", "Flags: {:#X}", header.flags),
    }
    lines!(dump, "  ",
        "HeaderSize: {}", header.ehsize;
        "ProgramHeaderEntrySize: {}", header.phentsize;
        "ProgramHeaderCount: {}", header.phnum;
        "SectionHeaderEntrySize: {}", header.shentsize;
        "SectionHeaderCount: {}", header.shnum;
        "StringTableSectionIndex: {}", header.shstrndx;
    );
    writeln!(dump.out, "}}")
}

fn prefixed(prefix: &str, names: Names, number: u32) -> String {
    names.name(number).map_or(format!("Unknown ({number:#X})"), |name| format!("{prefix}{name} ({number:#X})"))
}

fn sections(dump: &mut Dump) -> io::Result<()> {
    writeln!(dump.out, "Sections [")?;
    for section in dump.input.object.sections() {
        writeln!(dump.out, "  Section {{")?;
        lines!(dump, "    ",
            "Index: {}", section.index;
            "Name: {} ({})", dump.input.text(section.name), section.name_offset;
            "Type: {}", prefixed("SHT_", Names::SECTIONS, section.kind);
        );
        let set = values::SECTION_FLAGS.iter().filter(|(bit, _)| section.flags & bit != 0);
        flags(dump, "    ", "Flags", section.flags, set.map(|&(bit, names)| (names.0.to_owned(), bit)).collect())?;
        lines!(dump, "    ",
            "Address: {:#X}", section.address;
            "Offset: {:#X}", section.offset;
            "Size: {}", section.size;
            "Link: {}", section.link;
            "Info: {}", section.info;
            "AddressAlignment: {}", section.align;
            "EntrySize: {}", section.entry_size;
        );
        writeln!(dump.out, "  }}")?;
    }
    writeln!(dump.out, "]")
}

fn segments(dump: &mut Dump) -> io::Result<()> {
    writeln!(dump.out, "ProgramHeaders [")?;
    for segment in dump.input.object.segments() {
        writeln!(dump.out, "  ProgramHeader {{")?;
        lines!(dump, "    ",
            "Type: {}", prefixed("PT_", Names::SEGMENTS, segment.kind);
            "Offset: {:#X}", segment.offset;
            "VirtualAddress: {:#X}", segment.address;
            "PhysicalAddress: {:#X}", segment.physical_address;
            "FileSize: {}", segment.file_size;
            "MemSize: {}", segment.memory_size;
        );
        let set =
            [("PF_X", 1), ("PF_W", 2), ("PF_R", 4)].into_iter().filter(|&(_, bit)| u64::from(segment.flags) & bit != 0);
        flags(dump, "    ", "Flags", segment.flags.into(), set.map(|(name, bit)| (name.to_owned(), bit)).collect())?;
        lines!(dump, "  ", "  Alignment: {}", segment.align; "}}");
    }
    writeln!(dump.out, "]")
}

fn dynamic(dump: &mut Dump) -> io::Result<()> {
    let Some((entries, _)) = dump.input.dynamic_entries() else { return Ok(()) };
    let width = entries.iter().map(|entry| dynamic_tag_name(entry.0).len()).max().unwrap_or(0);
    lines!(dump, "", "DynamicSection [ ({} entries)", entries.len(); "  Tag                {:<1$} Name/Value", "Type", width);
    for (tag, value) in entries {
        let value = values::dynamic_value(dump.input, tag, value, |value| format!("{value:#X}"));
        writeln!(dump.out, "  {tag:#018X} {:<width$} {value}", dynamic_tag_name(tag))?;
    }
    writeln!(dump.out, "]")
}

fn relocations(dump: &mut Dump) -> Result<(), Stop> {
    writeln!(dump.out, "Relocations [")?;
    for (table, entries) in dump.relocation_tables()? {
        writeln!(dump.out, "  Section ({}) {} {{", table.index, dump.input.text(table.name))?;
        for (relocation, symbol) in entries {
            let name = symbol.map(|symbol| dump.input.symbol_name(symbol)).filter(|name| !name.is_empty());
            let (name, kind) = (name.as_deref().unwrap_or("-"), relocation_name(relocation.kind));
            if dump.arguments.has("expand-relocs") {
                lines!(dump, "    ",
                    "Relocation {{";
                    "  Offset: {:#X}", relocation.offset;
                    "  Type: {} ({})", kind, relocation.kind;
                    "  Symbol: {} ({})", name, relocation.symbol;
                );
                relocation.addend.map_or(Ok(()), |addend| writeln!(dump.out, "      Addend: {addend:#X}"))?;
                writeln!(dump.out, "    }}")?;
            } else {
                let addend = relocation.addend.map_or(String::new(), |addend| format!(" {addend:#X}"));
                writeln!(dump.out, "    {:#X} {kind} {name}{addend}", relocation.offset)?;
            }
        }
        writeln!(dump.out, "  }}")?;
    }
    Ok(writeln!(dump.out, "]")?)
}

fn symbols(dump: &mut Dump, title: &str, symbols: &[Symbol]) -> io::Result<()> {
    writeln!(dump.out, "{title} [")?;
    for symbol in symbols {
        writeln!(dump.out, "  Symbol {{")?;
        lines!(dump, "    ",
            "Name: {} ({})", dump.input.symbol_name(symbol), symbol.name_offset;
            "Value: {:#X}", symbol.value;
            "Size: {}", symbol.size;
            "Binding: {}", named(values::BINDINGS, symbol.binding);
            "Type: {}", named(values::SYMBOL_KINDS, symbol.kind);
        );
        if symbol.other == 0 {
            writeln!(dump.out, "    Other: 0")?;
        } else {
            // LLVM treats the visibility as one field.
            let visibility = Some(symbol.other & 3).filter(|&visibility| visibility != 0);
            let names =
                visibility.map(|number| (format!("STV_{}", values::VISIBILITIES[usize::from(number)]), number.into()));
            flags(dump, "    ", "Other", symbol.other.into(), names.into_iter().collect())?;
        }
        let (home, index) = match (symbol.section, symbol.shndx) {
            (Some(index), _) => (dump.input.text(dump.input.object.sections()[index].name), index),
            (None, index) => {
                let names =
                    [(consts::SHN_UNDEF, "Undefined"), (consts::SHN_ABS, "Absolute"), (consts::SHN_COMMON, "Common")];
                let name = lookup(&names, index).or((0xff00..=0xff1f).contains(&index).then_some("Processor Specific"));
                (name.unwrap_or("Reserved").to_owned(), index.into())
            }
        };
        lines!(dump, "  ", "  Section: {} ({:#X})", home, index; "}}");
    }
    writeln!(dump.out, "]")
}

fn note_sections(dump: &mut Dump) -> io::Result<()> {
    writeln!(dump.out, "NoteSections [")?;
    for section in dump.sections_of(consts::SHT_NOTE) {
        writeln!(dump.out, "  NoteSection {{")?;
        lines!(dump, "    ", "Name: {}", dump.input.text(section.name); "Offset: {:#X}", section.offset; "Size: {:#X}", section.size; "Notes [");
        for note in dump.notes_in(section) {
            writeln!(dump.out, "      {{")?;
            let kind = notes::kind_name(&note).map_or(format!("Unknown ({:#010x})", note.kind), str::to_owned);
            lines!(dump, "        ", "Owner: {}", dump.input.text(note.owner); "Data size: {:#X}", note.data.len(); "Type: {}", kind);
            if let Some((title, text)) = notes::describe(&note) {
                write!(dump.out, "        {title}: ")?;
                dump.out.put(text);
                dump.out.end_line()?;
            } else if !note.data.is_empty() {
                writeln!(dump.out, "        Description data (")?;
                for (row, bytes) in note.data.chunks(16).enumerate() {
                    let (hex, text) = hex_and_text(bytes);
                    writeln!(dump.out, "          {:04X}: {:<35}  |{text}|", 16 * row, hex.to_uppercase())?;
                }
                writeln!(dump.out, "        )")?;
            }
            writeln!(dump.out, "      }}")?;
        }
        lines!(dump, "  ", "  ]"; "}}");
    }
    writeln!(dump.out, "]")
}
