//! clang, where it only assembles and links.

mod dependencies;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use gfxasm_asm::{Assembly, Linker, Options, Source};
use gfxasm_isa::Target;
use gfxasm_object::CodeObject;
use gfxasm_support::file::{self, Contents};
use gfxasm_support::parallel;

use crate::flags::{self, Arguments, Flag};
use crate::{Family, LLVM_RELEASE, Stop, Tool, ld, mc, read_file, write_file};

pub(crate) static TOOL: Tool = Tool {
    name: "cc",
    links: &["clang", "clang++", "amdclang", "amdclang++"],
    family: Family::Clang,
    summary: "Stand in for clang: assemble and link",
    usage: "-target TRIPLE -mcpu=ID [OPTIONS] FILE...",
    flags: &[
        Flag::value("x", "The language of the files after it: assembler or none"),
        Flag::value("target", "The target triple, such as amdgcn-amd-amdhsa"),
        Flag::value("mcpu march", "The target ID, such as gfx90a:xnack-"),
        Flag::switch("c", "Assemble, but do not link"),
        Flag::switch("fsyntax-only", "Only look for errors"),
        Flag::value("o", "The output file"),
        Flag::value("mcode-object-version", "4, 5 or 6"),
        Flag::switch("mwavefrontsize64", "Waves of 64 lanes"),
        Flag::switch("mno-wavefrontsize64", "The processor's own wave size"),
        Flag::switch("mcumode", "A work-group runs on one compute unit"),
        Flag::switch("mno-cumode", ""),
        Flag::switch("mtgsplit", "A work-group's waves may run on several compute units"),
        Flag::switch("mno-tgsplit", ""),
        Flag::switch("mxnack", "As xnack+ in the target ID"),
        Flag::switch("mno-xnack", "As xnack- in the target ID"),
        Flag::switch("msram-ecc", "As sramecc+ in the target ID"),
        Flag::switch("mno-sram-ecc", "As sramecc- in the target ID"),
        Flag::value("I", "A folder for .include"),
        Flag::prefix("g", "Describe the source's lines in DWARF; -gdwarf-4 chooses the version"),
        Flag::value("fdebug-compilation-dir ffile-compilation-dir", "The working directory that DWARF names"),
        Flag::value("fdebug-prefix-map ffile-prefix-map", "OLD=NEW: replace the start of paths in DWARF"),
        Flag::value("fdebug-default-version", ""),
        Flag::switch("MD MMD", "Write a dependency file, with what .include and .incbin read"),
        Flag::value("MF", "The dependency file; by default the output with the ending .d"),
        Flag::value("MT", "The target in the dependency file"),
        Flag::value("MQ", "As -MT, with the characters quoted that make treats specially"),
        Flag::switch("MP", "Add an empty rule for each included file"),
        Flag::prefix("Wp,", ""),
        Flag::prefix("Wa,", "Arguments for the assembler, between commas, such as -defsym,A=1"),
        Flag::value("Xassembler", "One argument for the assembler"),
        Flag::value("mllvm", ""),
        Flag::value("Xclang Xclangas", ""),
        Flag::prefix("Wl,", "Arguments for the linker, between commas"),
        Flag::value("Xlinker", "One argument for the linker"),
        Flag::switch("s", "Leave out debug information and .symtab when linking"),
        Flag::value("z", ""),
        Flag::switch("w", "Print no warnings"),
        Flag::switch("v", ""),
        Flag::switch("dumpversion", ""),
        Flag::switch("dumpmachine print-target-triple", ""),
        Flag::value("offload-arch", ""),
        // The rest concern only languages that are compiled, or only what clang prints.
        Flag::switch(
            "fPIC fpic fPIE fpie fno-PIC fno-pic fno-PIE fno-pie shared nogpulib nogpuinc nostdlib nostdinc nostdinc++ \
             nodefaultlibs nostartfiles no-offloadlib no-offload-inc pipe pthread pedantic pedantic-errors integrated-as \
             fintegrated-as Qunused-arguments no-canonical-prefixes no-default-config start-no-unused-arguments \
             end-no-unused-arguments fexceptions fno-exceptions frtti fno-rtti ffunction-sections fdata-sections \
             fno-function-sections fno-data-sections fcommon fno-common ffreestanding fno-builtin ffast-math fno-fast-math \
             fstrict-aliasing fno-strict-aliasing fomit-frame-pointer fno-omit-frame-pointer funwind-tables \
             fno-unwind-tables fasynchronous-unwind-tables fno-asynchronous-unwind-tables fstack-clash-protection \
             fno-stack-protector fvisibility-inlines-hidden fno-plt fwrapv fno-lto fgpu-rdc fno-gpu-rdc fms-extensions \
             fms-compatibility fcolor-diagnostics fno-color-diagnostics fansi-escape-codes munsafe-fp-atomics",
            "",
        ),
        Flag::value(
            "D U L B std stdlib isystem iquote idirafter isysroot sysroot resource-dir gcc-toolchain rocm-path hip-path \
             rocm-device-lib-path fuse-ld fvisibility ffp-contract fmacro-prefix-map ferror-limit fmessage-length",
            "",
        ),
        Flag::prefix("O W fdiagnostics- fno-diagnostics- fstack-protector", ""),
    ],
    run,
};

/// The flags that switch one of LLVM's features on and off. The last of a pair wins.
const FEATURES: [(&str, &str, &str); 5] = [
    ("wavefrontsize64", "mwavefrontsize64", "mno-wavefrontsize64"),
    ("cumode", "mcumode", "mno-cumode"),
    ("tgsplit", "mtgsplit", "mno-tgsplit"),
    ("xnack", "mxnack", "mno-xnack"),
    ("sramecc", "msram-ecc", "mno-sram-ecc"),
];

/// The words that `-Wa,` and `-Xassembler`, or their kin for the linker, pass on.
fn forwarded(arguments: &Arguments, list: &str, single: &str) -> Vec<OsString> {
    let words = arguments.ordered.iter().flat_map(|(flag, value)| match *flag {
        flag if flag == list => value.to_string_lossy().split(',').map(OsString::from).collect(),
        flag if flag == single => vec![value.clone()],
        _ => Vec::new(),
    });
    words.collect()
}

/// The arguments that llvm-mc would be given.
fn assembler_arguments(arguments: &Arguments) -> Result<Arguments, Stop> {
    let version = arguments.value("fdebug-default-version").unwrap_or("5".as_ref());
    let mut words = vec![OsString::from("-dwarf-version"), version.to_owned()];
    for (flag, value) in &arguments.ordered {
        let text = value.to_string_lossy();
        match (*flag, &*text) {
            ("g", "0" | "gdb0") => words.push("-g=false".into()),
            ("g", "dwarf-2" | "dwarf-3" | "dwarf-4" | "dwarf-5") => {
                words.extend(["-g", "-dwarf-version", &text[6..]].map(OsString::from))
            }
            (
                "g",
                "" | "1" | "2" | "3" | "dwarf" | "gdb" | "gdb1" | "gdb2" | "gdb3" | "lldb" | "line-tables-only" | "mlt"
                | "full",
            ) => words.push("-g".into()),
            (
                "g",
                "column-info"
                | "no-column-info"
                | "dwarf32"
                | "z=none"
                | "no-split-dwarf"
                | "no-record-command-line"
                | "no-record-gcc-switches",
            ) => {}
            ("g", _) => return Err(Stop::Error(format!("unknown argument '-g{}'", text.escape_debug()))),
            ("mcode-object-version", _) => words.extend(["-amdhsa-code-object-version".into(), value.clone()]),
            ("I" | "fdebug-compilation-dir" | "fdebug-prefix-map", _) => {
                words.extend([format!("-{flag}").into(), value.clone()])
            }
            ("w", _) => words.push("-w".into()),
            ("mllvm", _) => words.push(value.clone()),
            _ => {}
        }
    }
    let internal = forwarded(arguments, "Wa,", "Xassembler").into_iter().chain(forwarded(arguments, "-", "Xclang"));
    words.extend(internal.filter(|word| word != "-mllvm").map(|word| match word.to_str() {
        Some("-target-feature") => "-mattr".into(),
        Some("--noexecstack") => "-no-exec-stack".into(),
        _ => word,
    }));
    flags::parse(&mc::TOOL, words).map_err(Stop::Error)
}

fn assembler_options(arguments: &Arguments, passed: &Arguments) -> Result<Options, Stop> {
    let triple = mc::triple(&arguments.text("target").unwrap_or_else(|| "amdgcn-amd-amdhsa".to_owned()))?;
    let target = match passed.text("mcpu").or(arguments.text("mcpu")) {
        Some(id) => Target::parse(&id).map_err(|error| Stop::Error(error.to_string()))?,
        None if arguments.has("offload-arch") => {
            return Err(Stop::Error(
                "--offload-arch does not choose the processor for assembly; give -mcpu".to_owned(),
            ));
        }
        None => Target::new(mc::implied_processor(&triple, true)?),
    };
    mc::refuse_other_architecture(target.processor(), &triple)?;
    let mut attributes = Vec::new();
    for (feature, on, off) in FEATURES {
        match arguments.ordered.iter().map(|(flag, _)| *flag).rfind(|flag| [on, off].contains(flag)) {
            Some(flag) if flag == on => attributes.push(format!("+{feature}")),
            Some(_) if feature != "wavefrontsize64" => attributes.push(format!("-{feature}")),
            _ => {}
        }
    }
    attributes.extend(passed.list("mattr"));
    let (_, mut options) = mc::with_attributes(target, triple, &attributes);
    mc::apply_assembler_flags(passed, &mut options)?;
    Ok(options)
}

/// Each input, with whether `-x` calls it source.
fn inputs(arguments: &Arguments) -> Result<Vec<(PathBuf, bool)>, Stop> {
    let (mut inputs, mut is_source) = (Vec::new(), false);
    for (flag, value) in &arguments.ordered {
        match (*flag, value.to_str()) {
            ("", Some("")) => {}
            ("", _) => inputs.push((PathBuf::from(value), is_source)),
            ("x", Some(language @ ("assembler" | "none"))) => is_source = language == "assembler",
            ("x", _) => return Err(Stop::Error(format!("cannot compile {value:?}; only -x assembler is supported"))),
            _ => {}
        }
    }
    if inputs.is_empty() { Err(Stop::Error("no input files".to_owned())) } else { Ok(inputs) }
}

/// What an input holds.
enum Read {
    Object(Contents),
    /// With the name that diagnostics give it.
    Source(String, Box<Assembly>),
}

fn read(path: &Path, is_source: bool, options: &Options) -> Result<Read, Stop> {
    let contents = read_file(path)?;
    if CodeObject::has_magic(&contents) && !is_source {
        return Ok(Read::Object(contents));
    } else if !is_source && path.extension().is_none_or(|extension| extension != "s" && extension != "asm") {
        return Err(Stop::in_file(
            path,
            "this is no object; if it is assembly that needs no preprocessor, give -x assembler",
        ));
    }
    gfxasm_support::memory::prepare_for_source(contents.len());
    let source = Source::from_file(path, contents);
    Ok(Read::Source(source.name().to_owned(), gfxasm_asm::assemble(&source, options).into()))
}

/// Answers what a build system asks before it gives any file. Gives whether nothing is left to do.
fn answer_queries(arguments: &Arguments) -> Result<bool, Stop> {
    if arguments.has("v") {
        _ = std::io::stderr().write_all(TOOL.version().as_bytes());
    }
    let triple = arguments.text("target").unwrap_or_else(|| "amdgcn-amd-amdhsa".to_owned());
    let answer = [("dumpversion", LLVM_RELEASE), ("dumpmachine", &triple)].into_iter().find(|it| arguments.has(it.0));
    answer.iter().try_for_each(|(_, answer)| writeln!(file::stdout(), "{answer}"))?;
    Ok(answer.is_some() || arguments.has("v") && arguments.inputs().is_empty())
}

/// The arguments that ld.lld would be given, but for the files.
fn linker_arguments(arguments: &Arguments) -> Result<Arguments, Stop> {
    let mut words = vec![OsString::from("--no-undefined")];
    words.extend(arguments.has("s").then(|| "-s".into()));
    words.extend(arguments.values("z").flat_map(|keyword| ["-z".into(), keyword.to_owned()]));
    words.extend(forwarded(arguments, "Wl,", "Xlinker"));
    flags::parse(&ld::TOOL, words).map_err(Stop::Error)
}

fn run(arguments: &Arguments) -> Result<(), Stop> {
    if answer_queries(arguments)? {
        return Ok(());
    }
    let (passed, inputs) = (assembler_arguments(arguments)?, inputs(arguments)?);
    let options = assembler_options(arguments, &passed)?;
    let (output, only_objects) = (arguments.value("o").map(Path::new), arguments.has("c"));
    if only_objects && output.is_some() && inputs.len() > 1 {
        return Err(Stop::Error("cannot specify -o when generating multiple output files".to_owned()));
    }
    let (mut linker, mut failed, mut included) = (Linker::default(), false, Vec::new());
    let size = |input: &(PathBuf, bool)| input.0.metadata().map_or(0, |metadata| metadata.len() as usize);
    let read = parallel::map(&inputs, size, |(path, is_source)| read(path, *is_source, &options));
    for ((path, _), read) in inputs.iter().zip(read) {
        let (name, assembly) = match read? {
            Read::Object(contents) => {
                ld::add_object(&mut linker, path, &contents)?;
                continue;
            }
            Read::Source(name, assembly) => (name, *assembly),
        };
        file::stdout().write_all(&assembly.output)?;
        failed |= mc::report(&assembly.diagnostics, &passed);
        match &assembly.object {
            Some(object) if only_objects && !failed && !arguments.has("fsyntax-only") => {
                let named = Path::new(path.file_name().unwrap_or_default()).with_extension("o");
                let output = output.unwrap_or(&named);
                dependencies::write(arguments, output, vec![path.clone()], assembly.included.clone())?;
                write_file(output, &object.to_bytes())?;
            }
            _ => {
                included.extend(assembly.included.iter().cloned());
                linker.add_assembly(&name, assembly);
            }
        }
    }
    if failed {
        return Err(Stop::Reported);
    } else if only_objects || arguments.has("fsyntax-only") {
        return Ok(());
    }
    let output = output.unwrap_or(Path::new("a.out"));
    ld::link(linker, &linker_arguments(arguments)?, output)?;
    dependencies::write(arguments, output, inputs.into_iter().map(|input| input.0).collect(), included)
}
