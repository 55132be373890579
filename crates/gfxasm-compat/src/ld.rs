//! ld.lld, for `-shared`.

use std::io::{self, Write};
use std::path::Path;

use gfxasm_asm::{Dependencies, Linker, Severity, parse_definition};
use gfxasm_object::elf::consts::STB_GLOBAL;
use gfxasm_object::link::{BuildId, LinkOptions, Undefined};
use gfxasm_object::write::{Home, Object, Symbol};

use crate::flags::{Arguments, Flag};
use crate::{Family, Stop, Tool, read_file, write_file};

pub(crate) static TOOL: Tool = Tool {
    name: "ld",
    links: &["ld.lld", "lld"],
    family: Family::Lld,
    summary: "Stand in for ld.lld: link objects into a code object",
    usage: "-shared [OPTIONS] OBJECT...",
    flags: &[
        Flag::switch("shared Bshareable", "Make a shared object, as every code object is"),
        Flag::value("o output", "The output file; a.out by default"),
        Flag::optional("build-id", "Add a note that identifies the contents: sha1, md5, fast, none or 0x and digits"),
        Flag::switch("no-undefined", "Refuse references to undefined symbols"),
        Flag::value("z", "defs is --no-undefined, undefs undoes it, and now asks the loader to bind at once"),
        Flag::value("unresolved-symbols", "report-all is --no-undefined, and ignore-all undoes it"),
        Flag::value("defsym", "Define a symbol as a number: NAME=VALUE"),
        Flag::switch("gc-sections", "Leave out the sections that nothing exported can reach"),
        Flag::switch("no-gc-sections", ""),
        Flag::switch("fatal-warnings", "Treat warnings as errors"),
        Flag::value("dependency-file", "Write the inputs as a rule for make"),
        Flag::switch("version v V", ""),
        Flag::switch("Bsymbolic", "Bind references to defined symbols now"),
        Flag::value("soname h", "The name that the file gives itself"),
        Flag::switch("strip-debug S", "Leave out debug information"),
        Flag::switch("strip-all s", "Leave out debug information and .symtab"),
        Flag::value("flavor", "gnu"),
        Flag::value("m", ""),
        Flag::value("hash-style", ""),
        // The rest concern only bitcode, archives, shared libraries, or what lld prints.
        Flag::value("L library-path", ""),
        Flag::value("O", ""),
        Flag::value("plugin-opt", ""),
        Flag::value("mllvm", ""),
        Flag::value("threads", ""),
        Flag::value("error-limit", ""),
        Flag::optional("color-diagnostics", ""),
        Flag::prefix("lto- thinlto-", ""),
        Flag::switch(
            "whole-archive no-whole-archive start-group end-group as-needed no-as-needed allow-shlib-undefined \
             no-allow-shlib-undefined Bstatic Bdynamic no-color-diagnostics demangle no-demangle",
            "",
        ),
    ],
    run,
};

fn run(arguments: &Arguments) -> Result<(), Stop> {
    if let Some(flavor) = arguments.text("flavor").filter(|flavor| !matches!(flavor.as_str(), "gnu" | "ld" | "ld.lld"))
    {
        return Err(Stop::Error(format!("unknown flavor '{}'; only gnu is supported", flavor.escape_debug())));
    } else if !arguments.has("shared") {
        return Err(Stop::Error("a code object is a shared object; give -shared".to_owned()));
    }
    link(Linker::default(), arguments, Path::new(arguments.value("o").unwrap_or("a.out".as_ref())))
}

pub(crate) fn add_object(linker: &mut Linker, path: &Path, bytes: &[u8]) -> Result<(), Stop> {
    if bytes.starts_with(b"BC\xc0\xde") {
        return Err(Stop::in_file(path, "this is LLVM bitcode, which only a compiler can make code of"));
    }
    linker.add_object(&path.to_string_lossy(), Object::parse(bytes).map_err(|error| Stop::in_file(path, error))?);
    Ok(())
}

/// An object that has the symbols of `--defsym`, and the header of the first input.
fn definitions(arguments: &Arguments, first: &Object) -> Result<Object, Stop> {
    let mut object = Object::default();
    (object.os_abi, object.abi_version, object.flags) = (first.os_abi, first.abi_version, first.flags);
    for text in arguments.values("defsym") {
        let (name, value) = parse_definition(&text.to_string_lossy()).map_err(Stop::Error)?;
        let (name, value) = (name.into_bytes(), value as u64);
        object.symbols.retain(|earlier| earlier.name != name);
        object.symbols.push_mut(Symbol::new(name, Home::Absolute, value)).binding = STB_GLOBAL;
    }
    Ok(object)
}

/// The flags that take a keyword or have an opposite. The last one wins.
fn apply_choices(arguments: &Arguments, options: &mut LinkOptions) -> Result<(), Stop> {
    options.undefined = Undefined::Allowed;
    for (flag, value) in &arguments.ordered {
        match (*flag, &*value.to_string_lossy()) {
            ("no-undefined", _) | ("z", "defs") | ("unresolved-symbols", "report-all") => {
                options.undefined = Undefined::Error
            }
            ("z", "undefs") | ("unresolved-symbols", "ignore-all") => options.undefined = Undefined::Allowed,
            ("z", keyword @ ("now" | "lazy")) => options.binds_at_load = keyword == "now",
            ("gc-sections" | "no-gc-sections", _) => options.drops_unreached_sections = *flag == "gc-sections",
            // These ask for what is done anyway.
            ("z", "relro" | "noexecstack" | "text" | "combreloc" | "noseparate-code") => {}
            ("hash-style", "both") | ("m", "elf64_amdgpu") => {}
            ("z" | "m" | "hash-style" | "unresolved-symbols", other) => {
                return Err(Stop::Error(format!("-{flag} {} is not supported", other.escape_debug())));
            }
            _ => {}
        }
    }
    Ok(())
}

fn write_dependencies(arguments: &Arguments, output: &Path) -> Result<(), Stop> {
    let Some(path) = arguments.value("dependency-file") else { return Ok(()) };
    let mut rule = Dependencies::default();
    (rule.targets, rule.inputs) = (vec![Dependencies::quoted(output).map_err(Stop::Error)?], arguments.inputs());
    write_file(Path::new(path), &rule.text().map_err(Stop::Error)?)
}

/// Links what `linker` holds with the objects among the arguments.
pub(crate) fn link(mut linker: Linker, arguments: &Arguments, output: &Path) -> Result<(), Stop> {
    for path in arguments.inputs() {
        add_object(&mut linker, &path, &read_file(&path)?)?;
    }
    if let Some(first) = linker.objects().first().filter(|_| arguments.has("defsym")) {
        linker.add_object("--defsym", definitions(arguments, first)?);
    }
    let mut options = LinkOptions::default();
    options.build_id =
        arguments.text("build-id").map_or(Ok(None), |style| BuildId::parse(&style)).map_err(Stop::Error)?;
    apply_choices(arguments, &mut options)?;
    options.binds_all_references = arguments.has("Bsymbolic");
    options.soname = arguments.value("soname").map(|name| name.as_encoded_bytes().to_vec());
    options.strips_symbols = arguments.has("strip-all");
    options.strips_debug = options.strips_symbols || arguments.has("strip-debug");
    let (linked, diagnostics) = linker.link(&options);
    let linked = linked.filter(|_| diagnostics.is_empty() || !arguments.has("fatal-warnings"));
    for diagnostic in diagnostics {
        let severity = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
        match (&diagnostic.place, &diagnostic.hint) {
            (Some(_), _) => drop(io::stderr().write_all(diagnostic.render_as_llvm().as_bytes())),
            (None, Some(hint)) => TOOL.report(severity, &format!("{}\n>>> {hint}", diagnostic.message)),
            (None, None) => TOOL.report(severity, &diagnostic.message),
        }
    }
    write_file(output, &linked.ok_or(Stop::Reported)?)?;
    write_dependencies(arguments, output)
}
