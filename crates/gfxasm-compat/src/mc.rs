//! llvm-mc.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gfxasm_asm::{Diagnostic, Listing, Options, Severity, Source, System, Triple};
use gfxasm_isa::{Codec, Processor, Target, TargetError};
use gfxasm_support::file;

use crate::flags::{Arguments, Flag};
use crate::{Family, Stop, Tool, mc_bytes, read_file};

pub(crate) static TOOL: Tool = Tool {
    name: "mc",
    links: &["llvm-mc"],
    family: Family::Llvm,
    summary: "Stand in for llvm-mc: assemble source, or disassemble bytes",
    usage: "[OPTIONS] [FILE]",
    flags: &[
        Flag::value("triple", "The target triple, such as amdgcn-amd-amdhsa"),
        Flag::value("arch", "The architecture: amdgcn"),
        Flag::value("mcpu", "The processor; 'help' lists them"),
        Flag::value("mattr", "Features, such as +wavefrontsize64,-xnack; 'help' lists them"),
        Flag::value("o", "The output file"),
        Flag::value("filetype", "asm (the default), obj or null"),
        Flag::switch("show-encoding", "List each instruction's bytes"),
        Flag::switch("assemble", "Assemble source (the default)"),
        Flag::switch("disassemble", "Disassemble bytes such as 0x00,0x00,0x81,0xbf"),
        Flag::switch("hex", "Bytes to disassemble are bare hexadecimal digits"),
        Flag::value("I", "A folder for .include"),
        Flag::value("defsym", "Define a symbol: NAME=VALUE"),
        Flag::value("amdhsa-code-object-version", "4, 5 or 6"),
        Flag::switch("g", "Describe the source's lines in DWARF"),
        Flag::value("dwarf-version", "2 to 5"),
        Flag::value("fdebug-compilation-dir", "The working directory that DWARF names"),
        Flag::value("fdebug-prefix-map", "OLD=NEW: replace the start of paths in DWARF"),
        Flag::switch("no-exec-stack", "Add .note.GNU-stack"),
        Flag::switch("no-warn W w", "Print no warnings"),
        Flag::switch("fatal-warnings", "Treat warnings as errors"),
        Flag::switch("old-altmacro", "Under .altmacro, replace only names after a backslash, as LLVM 14 did"),
        Flag::value("max-statements", "How many statements macros and repetitions may produce"),
        Flag::value("asm-macro-max-nesting-depth", ""),
        Flag::value("comment-column", ""),
        Flag::value("output-asm-variant", ""),
        Flag::value("main-file-name", ""),
        Flag::optional("color", ""),
        Flag::switch("preserve-comments", ""),
        Flag::switch("print-imm-hex", ""),
        Flag::switch("position-independent", ""),
        Flag::switch("large-code-model", ""),
        Flag::switch("mc-relax-all", ""),
        Flag::switch("no-deprecated-warn", ""),
        Flag::switch("n", ""),
    ],
    run,
};

fn run(arguments: &Arguments) -> Result<(), Stop> {
    let (processor, attributes) = (arguments.text("mcpu").unwrap_or_default(), arguments.list("mattr"));
    if processor == "help" || attributes.iter().any(|name| name == "help") {
        let _ = io::stderr().write_all(help().as_bytes());
        return Ok(());
    }
    if let Some(arch) = arguments.text("arch").filter(|arch| Triple::parse(arch).is_none()) {
        return Err(Stop::Error(format!("invalid target '{}'; only amdgcn is supported", arch.escape_debug())));
    }
    let triple = triple(&arguments.text("triple").or(arguments.text("arch")).unwrap_or_else(|| "amdgcn".to_owned()))?;
    let processor = match processor.as_str() {
        "" => implied_processor(&triple, triple.system() == System::Hsa)?,
        "generic" | "generic-hsa" => Processor::unspecified(processor == "generic-hsa"),
        name => Processor::from_name(name).map_err(|error| Stop::Error(error.to_string()))?,
    };
    refuse_other_architecture(processor, &triple)?;
    let (codec, mut options) = with_attributes(Target::new(processor), triple, &attributes);
    apply_assembler_flags(arguments, &mut options)?;

    let input = match arguments.inputs().as_slice() {
        [] => PathBuf::from("-"),
        [one] => one.clone(),
        _ => return Err(Stop::Error("only one input file can be given".to_owned())),
    };
    let output = Path::new(arguments.value("o").unwrap_or("-".as_ref()));
    let contents = read_file(&input)?;
    gfxasm_support::memory::prepare_for_source(contents.len());
    let source = Source::from_file(&input, contents);
    let listing = if arguments.has("show-encoding") { Listing::Encodings } else { Listing::Plain };
    let kind = arguments.text("filetype");
    match kind.as_deref() {
        None | Some("asm" | "null") => options.listing = Some(listing),
        Some("obj") => {}
        Some(other) => {
            return Err(Stop::Error(format!("unknown file type '{}'; use asm, obj or null", other.escape_debug())));
        }
    }
    let mut failed = false;
    if options.listing.is_none() && !arguments.has("disassemble") {
        let assembly = gfxasm_asm::assemble(&source, &options);
        failed = report(&assembly.diagnostics, arguments);
        if let Some(object) = assembly.object.as_ref().filter(|_| !failed) {
            file::stdout().write_all(&assembly.output)?;
            file::write_with(output, |out| object.write_to(out)).map_err(|error| Stop::unwritten(output, error))?;
        } else if file::is_standard_stream(output) {
            file::stdout().write_all(&assembly.output)?;
        }
        // The process ends here, and freeing a large file's tables one by one would only take time.
        std::mem::forget(assembly);
        return if failed { Err(Stop::Reported) } else { Ok(()) };
    }
    let mut list = |out: &mut dyn Write| {
        let (diagnostics, is_whole) = match arguments.has("disassemble") {
            true => mc_bytes::disassemble(&source, &codec, listing, arguments.has("hex"), out)?,
            false => (gfxasm_asm::list(&source, &options, out)?.diagnostics, true),
        };
        failed = report(&diagnostics, arguments) | !is_whole;
        // An error keeps a file from being replaced.
        if failed { Err(io::ErrorKind::InvalidData.into()) } else { Ok(()) }
    };
    let written = if kind.as_deref() == Some("null") { list(&mut io::sink()) } else { file::write_with(output, list) };
    written.map_err(|error| if failed { Stop::Reported } else { Stop::unwritten(output, error) })
}

pub(crate) fn triple(text: &str) -> Result<Triple, Stop> {
    Triple::parse(text).ok_or_else(|| {
        Stop::Error(format!(
            "unable to get target for '{}'; only amdgcn and the amdgpu architectures are supported",
            text.escape_debug()
        ))
    })
}

/// The processor where no flag names one.
pub(crate) fn implied_processor(triple: &Triple, is_hsa: bool) -> Result<Processor, Stop> {
    match (Processor::from_architecture(triple.architecture()), triple.architecture()) {
        (Some(processor), _) => Ok(processor),
        (None, "amdgcn" | "amdgpu") => Ok(Processor::unspecified(is_hsa)),
        (None, other) => Err(Stop::Error(format!("{} names no one processor; give -mcpu", other.escape_debug()))),
    }
}

pub(crate) fn refuse_other_architecture(processor: Processor, triple: &Triple) -> Result<(), Stop> {
    match processor.fits_architecture(triple.architecture()) {
        true => Ok(()),
        false => Err(Stop::Error(TargetError::OtherArchitecture(processor, triple.architecture().into()).to_string())),
    }
}

/// Options for a target with LLVM's feature names applied.
pub(crate) fn with_attributes(target: Target, triple: Triple, attributes: &[String]) -> (Codec, Options) {
    let list = attributes.join(",");
    let (codec, unknown) = Codec::llvm(target).with_llvm_attributes(&list);
    for name in unknown {
        let _ = writeln!(
            io::stderr(),
            "'{}' is not a recognized feature for this target (ignoring feature)",
            name.escape_debug()
        );
    }
    let is_on = |name: &str| {
        let last = attributes.iter().rfind(|each| each.trim_start_matches(['+', '-']).eq_ignore_ascii_case(name));
        last.is_some_and(|each| !each.starts_with('-'))
    };
    let mut options = Options::llvm(codec, triple);
    (options.compute_unit_mode, options.thread_group_split) = (is_on("cumode"), is_on("tgsplit"));
    (codec, options)
}

/// The flags that clang hands to its assembler too.
pub(crate) fn apply_assembler_flags(arguments: &Arguments, options: &mut Options) -> Result<(), Stop> {
    let number = |flag: &str, range: std::ops::RangeInclusive<u64>| match arguments.text(flag) {
        None => Ok(None),
        Some(text) => text.parse().ok().filter(|number| range.contains(number)).map(Some).ok_or_else(|| {
            Stop::Error(format!(
                "'{}' is no value for -{flag}; use {} to {}",
                text.escape_debug(),
                range.start(),
                range.end()
            ))
        }),
    };
    options.code_object_version =
        number("amdhsa-code-object-version", 4..=6)?.map_or(options.code_object_version, |n| n as u8);
    options.dwarf_version = number("dwarf-version", 2..=5)?.map_or(options.dwarf_version, |number| number as u16);
    options.statement_limit = number("max-statements", 0..=u64::MAX)?.unwrap_or(options.statement_limit);
    options.include_folders.extend(arguments.values("I").map(PathBuf::from));
    for definition in arguments.values("defsym") {
        options.definitions.push(gfxasm_asm::parse_definition(&definition.to_string_lossy()).map_err(Stop::Error)?);
    }
    options.compilation_folder = arguments.text("fdebug-compilation-dir");
    for map in arguments.values("fdebug-prefix-map").map(|map| map.to_string_lossy()) {
        let (old, new) =
            map.split_once('=').ok_or_else(|| Stop::Error(format!("{map:?} is no prefix map; write OLD=NEW")))?;
        options.path_prefixes.push((old.to_owned(), new.to_owned()));
    }
    options.debug_lines = arguments.has("g");
    options.mark_stack = arguments.has("no-exec-stack");
    options.old_altmacro = arguments.has("old-altmacro");
    Ok(())
}

/// Prints diagnostics, and gives whether they fail the run.
pub(crate) fn report(diagnostics: &[Diagnostic], arguments: &Arguments) -> bool {
    let (quiet, fatal) = (arguments.has("no-warn"), arguments.has("fatal-warnings"));
    let (mut text, mut failed) = (String::new(), false);
    for diagnostic in diagnostics.iter().filter(|diagnostic| !quiet || diagnostic.severity == Severity::Error) {
        let mut diagnostic = diagnostic.clone();
        diagnostic.severity = if fatal { Severity::Error } else { diagnostic.severity };
        failed |= diagnostic.severity == Severity::Error;
        text += &diagnostic.render_as_llvm();
    }
    let _ = io::stderr().write_all(text.as_bytes());
    failed
}

fn help() -> String {
    let names = Processor::all().flat_map(|processor| processor.aliases().chain([processor.name()]));
    let mut names: Vec<&str> = names.chain(["generic", "generic-hsa"]).collect();
    names.sort_unstable();
    let processors: String =
        names.iter().map(|name| format!("  {name:<15} - Select the {name} processor.\n")).collect();
    let mut names: Vec<&str> = Codec::llvm_attribute_names().collect();
    names.sort_unstable();
    let features: String = names.iter().map(|name| format!("  {name:<46} - Select the {name} feature.\n")).collect();
    format!(
        "Available CPUs for this target:\n\n{processors}\nAvailable features for this target:\n\n{features}\n\
         Use +feature to enable a feature, or -feature to disable it.\n\
         For example, gfxasm mc -mcpu=gfx1100 -mattr=+wavefrontsize64,-real-true16\n"
    )
}
