//! llvm-objdump.

mod block;
mod descriptor;
mod disassembly;
mod lines;
mod offloading;
mod source;
mod tables;
mod texts;

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use gfxasm_isa::{Codec, Processor, Target};
use gfxasm_object::elf::Section;

use crate::elf_input::{self, Input};
use crate::flags::{Arguments, Flag};
use crate::{Family, Stop, Tool};

pub(crate) static TOOL: Tool = Tool {
    name: "objdump",
    links: &["llvm-objdump"],
    family: Family::Llvm,
    summary: "Stand in for llvm-objdump",
    usage: "[OPTIONS] FILE...",
    flags: &[
        Flag::switch("disassemble d", "Disassemble the executable sections"),
        Flag::switch("disassemble-all D", "Disassemble every section"),
        Flag::value("disassemble-symbols", "Disassemble these symbols only"),
        Flag::switch("disassemble-zeroes z", "Do not skip runs of zeros"),
        Flag::switch("source S", "Disassemble, with the lines of source that DWARF names"),
        Flag::switch("line-numbers l", "Disassemble, with files and line numbers"),
        Flag::switch("offloading", "Describe offload binaries, and write the entries of bundles beside the file"),
        Flag::value("section j", "Look at this section only"),
        Flag::value("start-address", "Disassemble from this address"),
        Flag::value("stop-address", "Disassemble up to this address"),
        Flag::switch("symbolize-operands", "Give every branch target a label"),
        Flag::switch("show-all-symbols", "Print every symbol at an address"),
        Flag::switch("no-leading-addr no-addresses", "Leave out the addresses of symbols and relocations"),
        Flag::switch("demangle C", "Demangle C++ names"),
        Flag::value("mcpu", "The processor, in place of the file's"),
        Flag::value("mattr", "Features to turn on or off, such as +wavefrontsize64"),
        Flag::switch("file-headers f", "Print the file header"),
        Flag::switch("private-headers p", "Print the program headers and the dynamic section"),
        Flag::switch("section-headers headers h", "Print the section headers"),
        Flag::switch("all-headers x", "The same as -f -p -h -t -r"),
        Flag::switch("syms t", "Print the symbols"),
        Flag::switch("dynamic-syms T", "Print the dynamic symbols"),
        Flag::switch("reloc r", "Print the relocations"),
        Flag::switch("dynamic-reloc R", "Print the dynamic relocations"),
        Flag::switch("full-contents s", "Print each section's bytes"),
        Flag::switch("version v", ""),
        Flag::value("arch-name arch", "With --offloading, only this processor's entries"),
        // These change nothing in LLVM's output for AMDGPU.
        Flag::value("triple", ""),
        Flag::switch("no-show-raw-insn print-imm-hex no-print-imm-hex wide no-debuginfod archive-headers a", ""),
    ],
    run,
};

/// What the flags ask of the disassembly.
struct Options {
    all_sections: bool,
    sections: Vec<Vec<u8>>,
    symbols: Vec<String>,
    addresses: Range<u64>,
    zeros: bool,
    relocations: bool,
    labels: bool,
    all_symbols: bool,
    leading_addresses: bool,
    source_text: bool,
    line_numbers: bool,
}

impl Options {
    fn selects(&self, section: &Section) -> bool {
        self.sections.is_empty() || self.sections.iter().any(|name| name == section.name)
    }
}

fn address(arguments: &Arguments, flag: &str, default: u64) -> Result<u64, Stop> {
    let Some(text) = arguments.text(flag) else { return Ok(default) };
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    parsed.map_err(|_| Stop::Error(format!("--{flag}: expected a non-negative integer, but got {text:?}")))
}

fn codec(input: &Input, arguments: &Arguments) -> Result<Codec, Stop> {
    let processor = match arguments.text("mcpu") {
        Some(name) => Processor::from_name(&name).map_err(|error| Stop::Error(error.to_string()))?,
        None => input.object.target().map_err(|cause| input.error(format_args!("{cause}; give --mcpu")))?.processor(),
    };
    let attributes = arguments.list("mattr").join(",");
    let (codec, unknown) = Codec::llvm(Target::new(processor)).with_llvm_attributes(&attributes);
    unknown.first().map_or(Ok(codec), |name| Err(Stop::Error(format!("{name:?} is not a recognized feature"))))
}

fn run(arguments: &Arguments) -> Result<(), Stop> {
    let wants = |flag| arguments.has(flag);
    let wants_header = |flag| wants(flag) || wants("all-headers");
    let options = Options {
        all_sections: wants("disassemble-all"),
        sections: arguments.values("section").map(|name| name.as_encoded_bytes().to_vec()).collect(),
        symbols: arguments.list("disassemble-symbols"),
        addresses: address(arguments, "start-address", 0)?..address(arguments, "stop-address", u64::MAX)?,
        zeros: wants("disassemble-zeroes"),
        relocations: wants_header("reloc"),
        labels: wants("symbolize-operands"),
        all_symbols: wants("show-all-symbols"),
        leading_addresses: !wants("no-leading-addr"),
        source_text: wants("source"),
        line_numbers: wants("line-numbers"),
    };
    if options.addresses.is_empty() {
        return Err(Stop::Error("start address should be less than stop address".to_owned()));
    }
    let disassembles = wants("disassemble")
        || options.source_text
        || options.line_numbers
        || options.all_sections
        || !options.symbols.is_empty();
    let headers = ["file-headers", "private-headers", "section-headers", "syms", "reloc"];
    let prints = disassembles
        || headers.into_iter().any(wants_header)
        || ["dynamic-syms", "dynamic-reloc", "full-contents"].into_iter().any(wants);
    let mut paths = arguments.inputs();
    if paths.is_empty() {
        paths.push(PathBuf::from("a.out"));
    }
    match (wants("offloading"), prints) {
        (true, true) => return Err(Stop::Error("--offloading cannot be combined with other output".to_owned())),
        (true, false) => {
            return paths.iter().try_for_each(|path| offloading::print(path, arguments.text("arch-name").as_deref()));
        }
        (false, false) => return Err(Stop::Error("nothing to print: give -d, or see --help".to_owned())),
        (false, true) => {}
    }
    let mut missing: BTreeSet<_> = options.sections.iter().collect();
    let asked = missing.len();
    elf_input::for_each(&paths, wants("demangle"), |input, _, out| {
        missing.retain(|name| input.object.section_named(name).is_none());
        writeln!(out, "\n{}:\tfile format elf64-amdgpu", input.name)?;
        if wants_header("file-headers") {
            writeln!(
                out,
                "architecture: {}\nstart address: {:#018x}",
                input.architecture(),
                input.object.header().entry
            )?;
        }
        if wants_header("private-headers") {
            tables::private_headers(input, out)?;
        }
        if wants_header("section-headers") {
            tables::section_headers(input, &options, out)?;
        }
        if wants_header("syms") {
            tables::symbols(input, false, out)?;
        }
        if wants("dynamic-syms") {
            tables::symbols(input, true, out)?;
        }
        if options.relocations && !disassembles {
            tables::relocations(input, &options, out)?;
        }
        if wants("dynamic-reloc") {
            tables::dynamic_relocations(input, out)?;
        }
        if wants("full-contents") {
            tables::contents(input, &options, out)?;
        }
        if disassembles {
            disassembly::print(input, codec(input, arguments)?, &options, out)?;
        }
        Ok(())
    })?;
    for name in missing.iter().filter(|_| missing.len() == asked) {
        let name = gfxasm_support::Escaped(name);
        TOOL.report(
            "warning",
            &format!("section '{name}' mentioned in a -j/--section option, but not found in any input file"),
        );
    }
    Ok(())
}
