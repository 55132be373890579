//! llvm-readelf's layout: tables with fixed columns.

use std::fmt::LowerHex;
use std::io::{self, Write};

use gfxasm_object::elf::{Names, Section, Symbol, consts};

use super::values::{self, Table};
use super::{Dump, notes};
use crate::Stop;
use crate::elf_input::{dynamic_tag_name, lookup, relocation_name};

pub fn print(dump: &mut Dump) -> Result<(), Stop> {
    let object = &dump.input.object;
    dump.headers([header, sections, segments, dynamic])?;
    if dump.wants("relocations") {
        relocations(dump)?;
    }
    if dump.wants("symbols") || dump.wants("dyn-symbols") {
        symbols(dump, consts::SHT_DYNSYM, object.dynamic_symbols())?;
    }
    if dump.wants("symbols") {
        symbols(dump, consts::SHT_SYMTAB, object.static_symbols())?;
    }
    dump.section_contents()?;
    if dump.wants("notes") {
        note_sections(dump)?;
    }
    Ok(())
}

/// Starts each cell in its column, or after one blank where the cell before it is too wide.
fn row(dump: &mut Dump, cells: &[(usize, &str)]) -> io::Result<()> {
    let start = dump.out.text.len();
    for &(column, text) in cells {
        let end = if column == 0 { start } else { (start + column).max(dump.out.text.len() + 1) };
        dump.out.text.resize(end, b' ');
        dump.out.put(text);
    }
    dump.out.end_line()
}

fn named<N: PartialEq + Copy + LowerHex>(table: Table<N>, number: N) -> String {
    lookup(table, number).map_or(format!("{number:x}"), |names| names.1.to_owned())
}

fn header(dump: &mut Dump) -> io::Result<()> {
    let header = *dump.input.object.header();
    let magic: String = header.ident.iter().map(|byte| format!(" {byte:02x}")).collect();
    writeln!(dump.out, "ELF Header:\n  Magic:  {magic}")?;
    let flags: String = values::machine_flags(&header).iter().flatten().map(|part| format!(", {}", part.1)).collect();
    for (title, value) in [
        ("Class:", "ELF64".to_owned()),
        ("Data:", "2's complement, little endian".to_owned()),
        ("Version:", format!("{:x}{}", header.ident[6], if header.ident[6] == 1 { " (current)" } else { "" })),
        ("OS/ABI:", named(values::OS_ABIS, header.os_abi)),
        ("ABI Version:", header.abi_version.to_string()),
        ("Type:", named(values::FILE_KINDS, header.kind)),
        ("Machine:", "EM_AMDGPU".to_owned()),
        ("Version:", format!("{:#X}", header.version)),
        ("Entry point address:", format!("{:#X}", header.entry)),
        ("Start of program headers:", format!("{} (bytes into file)", header.phoff)),
        ("Start of section headers:", format!("{} (bytes into file)", header.shoff)),
        ("Flags:", format!("{:#x}{flags}", header.flags)),
        ("Size of this header:", format!("{} (bytes)", header.ehsize)),
        ("Size of program headers:", format!("{} (bytes)", header.phentsize)),
        ("Number of program headers:", header.phnum.to_string()),
        ("Size of section headers:", format!("{} (bytes)", header.shentsize)),
        ("Number of section headers:", header.shnum.to_string()),
        ("Section header string table index:", header.shstrndx.to_string()),
    ] {
        row(dump, &[(2, title), (37, &value)])?;
    }
    Ok(())
}

fn section_kind(kind: u32) -> String {
    match (Names::SECTIONS.name(kind), kind) {
        (_, consts::SHT_SYMTAB_SHNDX) => "SYMTAB SECTION INDICES".to_owned(),
        (Some(name), consts::SHT_GNU_VERDEF..) => name.trim_start_matches("GNU_").to_uppercase(),
        (Some(name), _) => name.to_owned(),
        (None, 0x8000_0000..) => format!("LOUSER+{:#X}", kind - 0x8000_0000),
        (None, 0x7000_0000..) => format!("LOPROC+{:#X}", kind - 0x7000_0000),
        (None, 0x6000_0000..) => format!("LOOS+{:#X}", kind - 0x6000_0000),
        (None, _) => format!("{kind:#X}: <unknown>"),
    }
}

fn section_flags(flags: u64) -> String {
    let set = values::SECTION_FLAGS.iter().filter(|(bit, _)| flags & bit != 0);
    let rest = set.clone().fold(flags, |rest, (bit, _)| rest & !bit);
    let others =
        [(0x0ff0_0000, "o"), (0xf000_0000, "p"), (!0xfff0_0000, "x")].into_iter().filter(|(mask, _)| rest & mask != 0);
    let mut known: Vec<_> = set.collect();
    known.sort_by_key(|(bit, _)| *bit);
    known.iter().map(|(_, names)| names.1).chain(others.map(|(_, letter)| letter)).collect()
}

fn sections(dump: &mut Dump) -> io::Result<()> {
    let object = &dump.input.object;
    if object.sections().is_empty() {
        return writeln!(dump.out, "\nThere are no sections in this file.");
    }
    writeln!(
        dump.out,
        "There are {} section headers, starting at offset {:#x}:",
        object.sections().len(),
        object.header().shoff
    )?;
    writeln!(dump.out, "\nSection Headers:")?;
    writeln!(dump.out, "  [Nr] Name              Type            Address          Off    Size   ES Flg Lk Inf Al")?;
    for section in object.sections() {
        let cells = [
            (2, format!("[{:2}]", section.index)),
            (7, dump.input.text(section.name)),
            (25, section_kind(section.kind)),
            (41, format!("{:016x}", section.address)),
            (58, format!("{:06x}", section.offset)),
            (65, format!("{:06x}", section.size)),
            (72, format!("{:02x}", section.entry_size)),
            (75, format!("{:>3}", section_flags(section.flags))),
            (79, format!("{:2}", section.link)),
            (82, format!("{:3}", section.info)),
            (86, format!("{:2}", section.align)),
        ];
        row(dump, &cells.each_ref().map(|(column, text)| (*column, text.as_str())))?;
    }
    dump.out.write_all(
        b"Key to Flags:\n  W (write), A (alloc), X (execute), M (merge), S (strings), I (info),\n  \
          L (link order), O (extra OS processing required), G (group), T (TLS),\n  \
          C (compressed), x (unknown), o (OS specific), E (exclude),\n  R (retain), p (processor specific)\n",
    )
}

fn segments(dump: &mut Dump) -> io::Result<()> {
    let object = &dump.input.object;
    let (header, segments) = (object.header(), object.segments());
    if segments.is_empty() {
        writeln!(dump.out, "\nThere are no program headers in this file.")?;
    } else {
        writeln!(
            dump.out,
            "\nElf file type is {}\nEntry point {:#x}",
            named(values::FILE_KINDS, header.kind),
            header.entry
        )?;
        writeln!(
            dump.out,
            "There are {} program headers, starting at offset {}\n\nProgram Headers:",
            segments.len(),
            header.phoff
        )?;
        writeln!(
            dump.out,
            "  Type           Offset   VirtAddr           PhysAddr           FileSiz  MemSiz   Flg Align"
        )?;
    }
    for segment in segments {
        let kind = Names::SEGMENTS.name(segment.kind).map_or(format!("<unknown>: {:#x}", segment.kind), str::to_owned);
        let cells = [
            (2, kind),
            (17, format!("{:#08x}", segment.offset)),
            (26, format!("{:#018x}", segment.address)),
            (45, format!("{:#018x}", segment.physical_address)),
            (64, format!("{:#08x}", segment.file_size)),
            (73, format!("{:#08x}", segment.memory_size)),
            (
                82,
                [(4, 'R'), (2, 'W'), (1, 'E')]
                    .iter()
                    .map(|&(bit, letter)| if segment.flags & bit != 0 { letter } else { ' ' })
                    .collect(),
            ),
            (86, format!("{:#x}", segment.align)),
        ];
        row(dump, &cells.each_ref().map(|(column, text)| (*column, text.as_str())))?;
    }
    let input = dump.input;
    let names = |keep: &dyn Fn(&Section) -> bool| -> String {
        object
            .sections()
            .iter()
            .skip(1)
            .filter(|section| keep(section))
            .map(|section| input.text(section.name) + " ")
            .collect()
    };
    writeln!(dump.out, "\n Section to Segment mapping:\n  Segment Sections...")?;
    for (index, segment) in segments.iter().enumerate() {
        writeln!(dump.out, "   {index:02}     {}", names(&|section| segment.holds(section)))?;
    }
    let others = names(&|section| !segments.iter().any(|segment| segment.holds(section)));
    if others.is_empty() { Ok(()) } else { writeln!(dump.out, "   None   {others}") }
}

fn dynamic(dump: &mut Dump) -> io::Result<()> {
    let Some((entries, offset)) = dump.input.dynamic_entries() else { return Ok(()) };
    let width = entries.iter().map(|entry| dynamic_tag_name(entry.0).len() + 2).max().unwrap_or(0);
    writeln!(dump.out, "Dynamic section at offset {offset:#x} contains {} entries:", entries.len())?;
    writeln!(dump.out, "  Tag                {:<width$} Name/Value", "Type")?;
    entries.into_iter().try_for_each(|(tag, value)| {
        let value = values::dynamic_value(dump.input, tag, value, |value| format!("{value:#x}"));
        writeln!(dump.out, "  {tag:#018x} {:<width$} {value}", format!("({})", dynamic_tag_name(tag)))
    })
}

fn relocations(dump: &mut Dump) -> Result<(), Stop> {
    let tables = dump.relocation_tables()?;
    if tables.is_empty() {
        writeln!(dump.out, "\nThere are no relocations in this file.")?;
    }
    for (table, entries) in tables {
        let (name, addends) =
            (dump.input.text(table.name), if table.kind == consts::SHT_RELA { " + Addend" } else { "" });
        writeln!(
            dump.out,
            "\nRelocation section '{name}' at offset {:#x} contains {} entries:",
            table.offset,
            entries.len()
        )?;
        writeln!(
            dump.out,
            "    Offset             Info             Type               Symbol's Value  Symbol's Name{addends}"
        )?;
        for (relocation, symbol) in entries {
            let name = symbol.map_or(String::new(), |symbol| dump.input.symbol_name(symbol));
            let addend = match relocation.addend {
                None => String::new(),
                Some(addend) if name.is_empty() => format!("{addend:x}"),
                Some(addend) => format!(" {} {:x}", if addend < 0 { '-' } else { '+' }, addend.unsigned_abs()),
            };
            let numbers = format!("{:016x}  {:08x}{:08x}", relocation.offset, relocation.symbol, relocation.kind);
            let value = symbol.map_or(String::new(), |symbol| format!("{:016x}", symbol.value));
            row(dump, &[(0, &numbers), (35, relocation_name(relocation.kind)), (58, &value), (69, &(name + &addend))])?;
        }
    }
    Ok(())
}

fn symbols(dump: &mut Dump, kind: u32, symbols: &[Symbol]) -> io::Result<()> {
    let Some(table) = dump.sections_of(kind).next() else { return Ok(()) };
    writeln!(dump.out, "\nSymbol table '{}' contains {} entries:", dump.input.text(table.name), symbols.len())?;
    writeln!(dump.out, "   Num:    Value          Size Type    Bind   Vis       Ndx Name")?;
    for (index, symbol) in symbols.iter().enumerate() {
        let home = match (symbol.section, symbol.shndx) {
            (Some(index), _) => format!("{index:3}"),
            (None, consts::SHN_UNDEF) => "UND".to_owned(),
            (None, consts::SHN_ABS) => "ABS".to_owned(),
            (None, consts::SHN_COMMON) => "COM".to_owned(),
            (None, index @ 0xff00..=0xff1f) => format!("PRC[{index:#06x}]"),
            (None, index) => format!("RSV[{index:#06x}]"),
        };
        let cells = [
            (0, &format!("{index:6}: {:016x} {:5}", symbol.value, symbol.size)[..]),
            (31, &named(values::SYMBOL_KINDS, symbol.kind)),
            (39, &named(values::BINDINGS, symbol.binding)),
            (46, values::VISIBILITIES[usize::from(symbol.other & 3)]),
            (56, &home),
            (60, &dump.input.symbol_name(symbol)),
        ];
        row(dump, &cells)?;
    }
    Ok(())
}

fn note_sections(dump: &mut Dump) -> io::Result<()> {
    for (number, section) in dump.sections_of(consts::SHT_NOTE).enumerate() {
        let gap = if number == 0 { "" } else { "\n" };
        writeln!(dump.out, "{gap}Displaying notes found in: {}", dump.input.text(section.name))?;
        writeln!(dump.out, "  Owner                Data size \tDescription")?;
        for note in dump.notes_in(section) {
            let kind =
                notes::kind_name(&note).map_or(format!("Unknown note type: ({:#010x})", note.kind), str::to_owned);
            writeln!(dump.out, "  {:<20} {:#010x}\t{kind}", dump.input.text(note.owner), note.data.len())?;
            if let Some((title, text)) = notes::describe(&note) {
                write!(dump.out, "    {title}:{}", if note.owner == b"GNU" { " " } else { "\n        " })?;
                dump.out.put(text);
                dump.out.end_line()?;
            } else if !note.data.is_empty() {
                let bytes: String = note.data.iter().map(|byte| format!(" {byte:02x}")).collect();
                writeln!(dump.out, "   description data:{bytes}")?;
            }
        }
    }
    Ok(())
}
