//! ld.lld, for `-shared`.

use std::io::{self, Write};
use std::path::Path;

use gfxasm_asm::{Linker, Severity};
use gfxasm_object::link::{BuildId, LinkOptions, Undefined};
use gfxasm_object::write::Object;

use crate::flags::{Arguments, Flag};
use crate::{Stop, Tool, read_file, write_file};

pub(crate) static TOOL: Tool = Tool {
    name: "ld",
    links: &["ld.lld", "lld"],
    summary: "Stand in for ld.lld: link objects into a code object",
    usage: "-shared [OPTIONS] OBJECT...",
    flags: &[
        Flag::switch("shared Bshareable", "Make a shared object, as every code object is"),
        Flag::value("o output", "The output file; a.out by default"),
        Flag::optional("build-id", "Add a note that identifies the contents: sha1, md5, fast, none or 0x and digits"),
        Flag::switch("no-undefined", "Refuse references to undefined symbols"),
        Flag::value("z", "defs is --no-undefined"),
        Flag::switch("Bsymbolic", "Bind references to defined symbols now"),
        Flag::value("soname h", "The name that the file gives itself"),
        Flag::switch("strip-debug S", "Leave out debug information"),
        Flag::switch("strip-all s", "Leave out debug information and .symtab"),
        Flag::value("flavor", "gnu"),
        Flag::value("m", ""),
        Flag::value("L library-path", ""),
        Flag::value("O", ""),
        Flag::value("plugin-opt", ""),
        Flag::value("mllvm", ""),
        Flag::value("threads", ""),
        Flag::value("error-limit", ""),
        Flag::switch("gc-sections no-gc-sections whole-archive no-whole-archive fatal-warnings", ""),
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
    linker.add_object(&path.to_string_lossy(), Object::parse(bytes).map_err(|error| Stop::in_file(path, error))?);
    Ok(())
}

/// Links what `linker` holds with the objects among the arguments.
pub(crate) fn link(mut linker: Linker, arguments: &Arguments, output: &Path) -> Result<(), Stop> {
    for path in arguments.inputs() {
        add_object(&mut linker, &path, &read_file(&path)?)?;
    }
    let mut options = LinkOptions::default();
    options.build_id =
        arguments.text("build-id").map_or(Ok(None), |style| BuildId::parse(&style)).map_err(Stop::Error)?;
    let refuses = arguments.has("no-undefined") || arguments.values("z").any(|keyword| keyword == "defs");
    options.undefined = if refuses { Undefined::Error } else { Undefined::Allowed };
    options.binds_all_references = arguments.has("Bsymbolic");
    options.soname = arguments.value("soname").map(|name| name.as_encoded_bytes().to_vec());
    options.strips_symbols = arguments.has("strip-all");
    options.strips_debug = options.strips_symbols || arguments.has("strip-debug");
    let (linked, diagnostics) = linker.link(&options);
    for diagnostic in diagnostics {
        let severity = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
        match (&diagnostic.place, &diagnostic.hint) {
            (Some(_), _) => drop(io::stderr().write_all(diagnostic.render_as_llvm().as_bytes())),
            (None, Some(hint)) => TOOL.report(severity, &format!("{}\n>>> {hint}", diagnostic.message)),
            (None, None) => TOOL.report(severity, &diagnostic.message),
        }
    }
    write_file(output, &linked.ok_or(Stop::Reported)?)
}
