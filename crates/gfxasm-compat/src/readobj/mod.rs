//! llvm-readobj and llvm-readelf: the same parts of a file, in two layouts.

mod gnu;
mod llvm;
mod notes;
mod values;

use std::io::{self, Write};

use gfxasm_object::elf::{Relocation, Section, Symbol, consts};
use gfxasm_support::text::Output;

use crate::elf_input::{self, Input, hex_and_text, printable};
use crate::flags::{Arguments, Flag};
use crate::{Family, Stop, Tool};

const FLAGS: &[Flag] = &[
    Flag::switch("file-header file-headers h", "Print the file header"),
    Flag::switch("section-headers sections S", "Print the section headers"),
    Flag::switch("program-headers segments l", "Print the program headers"),
    Flag::switch("headers e", "The same as -h -S -l"),
    Flag::switch("dynamic-table dynamic d", "Print the dynamic section"),
    Flag::switch("relocations relocs r", "Print the relocations"),
    Flag::switch("expand-relocs", "Give each relocation a block of its own"),
    Flag::switch("symbols syms s", "Print the symbols"),
    Flag::switch("dyn-symbols dyn-syms dt", "Print the dynamic symbols"),
    Flag::switch("notes n", "Print the notes, with the kernels' metadata"),
    Flag::switch("all a", "Print all of the above"),
    Flag::value("hex-dump x", "Print a section's bytes"),
    Flag::value("string-dump p", "Print a section's strings"),
    Flag::switch("demangle C", "Demangle C++ names"),
    Flag::value("elf-output-style", "LLVM or GNU"),
    Flag::switch("wide W no-demangle", ""),
];

pub(crate) static READOBJ: Tool = Tool {
    name: "readobj",
    links: &["llvm-readobj"],
    family: Family::Llvm,
    summary: "Stand in for llvm-readobj",
    usage: "[OPTIONS] FILE...",
    flags: FLAGS,
    run: |arguments| run(&READOBJ, arguments, false),
};

pub(crate) static READELF: Tool = Tool {
    name: "readelf",
    links: &["llvm-readelf"],
    family: Family::Llvm,
    summary: "Stand in for llvm-readelf",
    usage: "[OPTIONS] FILE...",
    flags: FLAGS,
    run: |arguments| run(&READELF, arguments, true),
};

/// One file that is being printed.
struct Dump<'a, 'o> {
    tool: &'a Tool,
    arguments: &'a Arguments,
    input: &'a Input<'a>,
    out: &'a mut Output<'o>,
}

/// A relocation section with its entries, each with its symbol.
type RelocationTable<'a> = (&'a Section<'a>, Vec<(Relocation, Option<&'a Symbol<'a>>)>);

fn run(tool: &Tool, arguments: &Arguments, is_gnu: bool) -> Result<(), Stop> {
    let is_gnu = match arguments.text("elf-output-style").as_deref() {
        None => is_gnu,
        Some("GNU") => true,
        Some("LLVM") => false,
        Some(other) => return Err(Stop::Error(format!("--elf-output-style should be 'LLVM' or 'GNU', not {other:?}"))),
    };
    let paths = arguments.inputs();
    if paths.is_empty() {
        return Err(Stop::Error("no input files specified".to_owned()));
    }
    elf_input::for_each(&paths, arguments.has("demangle"), |input, several, out| {
        let mut dump = Dump { tool, arguments, input, out };
        if several || !is_gnu {
            writeln!(dump.out, "\nFile: {}", input.name)?;
        }
        if is_gnu { gnu::print(&mut dump) } else { llvm::print(&mut dump) }
    })
}

impl<'a> Dump<'a, '_> {
    fn wants(&self, flag: &str) -> bool {
        let is_header = matches!(flag, "file-header" | "section-headers" | "program-headers");
        self.arguments.has(flag) || self.arguments.has("all") || (is_header && self.arguments.has("headers"))
    }

    /// Prints the file header, the section table, the segments and the dynamic section, as far as they are asked for.
    fn headers(&mut self, printers: [fn(&mut Dump) -> io::Result<()>; 4]) -> io::Result<()> {
        let mut parts =
            ["file-header", "section-headers", "program-headers", "dynamic-table"].into_iter().zip(printers);
        parts.try_for_each(|(flag, print)| if self.wants(flag) { print(self) } else { Ok(()) })
    }

    fn warn(&self, message: impl std::fmt::Display) {
        self.tool.report("warning", &format!("'{}': {message}", self.input.name));
    }

    fn sections_of(&self, kind: u32) -> impl Iterator<Item = &'a Section<'a>> + use<'a> {
        self.input.object.sections().iter().filter(move |section| section.kind == kind)
    }

    fn relocation_tables(&self) -> Result<Vec<RelocationTable<'a>>, Stop> {
        let object = &self.input.object;
        let tables = object.sections().iter().filter(|table| matches!(table.kind, consts::SHT_REL | consts::SHT_RELA));
        let read = |table| {
            let with_symbol = |entry: Relocation| (entry, object.symbol_of(table, &entry));
            Ok((
                table,
                object
                    .relocations_in(table)
                    .map_err(|cause| self.input.error(cause))?
                    .into_iter()
                    .map(with_symbol)
                    .collect(),
            ))
        };
        tables.map(read).collect()
    }

    /// The sections that a flag names, by name or by index.
    fn requested(&self, flag: &str) -> Vec<&'a Section<'a>> {
        let names: Vec<_> = self.arguments.values(flag).map(|name| name.as_encoded_bytes()).collect();
        let is_named =
            |section: &Section, name: &[u8]| section.name == name || section.index.to_string().as_bytes() == name;
        let sections = self.input.object.sections();
        for name in names.iter().filter(|name| !sections.iter().any(|section| is_named(section, name))) {
            self.warn(format_args!("could not find section '{}'", gfxasm_support::Escaped(name)));
        }
        sections.iter().filter(|section| names.iter().any(|name| is_named(section, name))).collect()
    }

    /// `-p` and `-x`, which look the same in both layouts.
    fn section_contents(&mut self) -> io::Result<()> {
        for section in self.requested("string-dump") {
            writeln!(self.out, "\nString dump of section '{}':", self.input.text(section.name))?;
            let mut offset = 0;
            for text in section.data.split(|&byte| byte == 0) {
                if !text.is_empty() {
                    writeln!(self.out, "[{offset:6x}] {}", printable(text))?;
                }
                offset += text.len() + 1;
            }
        }
        for section in self.requested("hex-dump") {
            writeln!(self.out, "\nHex dump of section '{}':", self.input.text(section.name))?;
            for (row, bytes) in section.data.chunks(16).enumerate() {
                let (hex, text) = hex_and_text(bytes);
                writeln!(self.out, "{:#010x} {hex:<35} {text}", section.address + 16 * row as u64)?;
            }
        }
        Ok(())
    }
}
