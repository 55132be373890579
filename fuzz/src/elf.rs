//! An ELF file. Every reader takes it or refuses it, its JSON is JSON, and what is lifted rebuilds it.

use std::sync::LazyLock;

use gfxasm_analysis::diff::{self, Build};
use gfxasm_analysis::graph::{self, Format};
use gfxasm_analysis::listing::{Filter, Listing};
use gfxasm_analysis::{check, info, lift, size};
use gfxasm_asm::{Linker, Options, Source, assemble};
use gfxasm_code::{Lines, Program};
use gfxasm_compat::Tool;
use gfxasm_object::CodeObject;
use gfxasm_object::link::LinkOptions;
use gfxasm_object::write::Object;
use tempfile::NamedTempFile;

/// The example kernels, linked and not, with and without debug sections.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for ((processor, text), debug_lines) in crate::source::KERNELS.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let mut options = Options::strict((!text.contains(".amdgcn_target")).then(|| processor.parse().unwrap()));
        options.debug_lines = debug_lines;
        let mut linker = Linker::default();
        linker.add_assembly("seed.s", assemble(&Source::new("seed.s", text.as_bytes()), &options));
        seeds.extend(linker.objects().iter().map(Object::to_bytes).chain(linker.link(&LinkOptions::strict()).0));
    }
    seeds
}

/// Gives whether the file could be listed.
pub fn check(input: &[u8]) -> bool {
    // An alignment or a run of zeros is rightly as large in the output, which would only slow the search down.
    let is_small = |object: &Object| object.sections.iter().all(|section| section.align.max(section.size()) <= 1 << 20);
    if let Some(object) = Object::parse(input).ok().filter(is_small) {
        let mut linker = Linker::default();
        linker.add_object("fuzzed.o", object);
        linker.link(&LinkOptions::strict());
    }
    let Ok(program) = CodeObject::parse(input).and_then(|object| Program::new(object, None, None)) else {
        return false;
    };
    let (mut text, mut json) = (Vec::new(), Vec::new());
    Listing::new(&program, Filter::default()).write(&mut text).unwrap();
    assert!(!text.contains(&0x1b), "an escape code in the listing");
    Listing::new(&program, Filter::default()).write_json(0, &mut json).unwrap();
    serde_json::from_slice::<serde_json::Value>(&json).expect("the listing is JSON");
    analyse(&program);
    _ = lift::portable(&program);
    if let Ok(lifted) = lift::exact(&program) {
        assert!(!lifted.source.contains(&0x1b), "an escape code in lifted source");
        assert!(rebuilt(lifted.source).as_deref() == Some(input), "lifted source gives another file");
    }
    true
}

/// A file does not differ from itself, and its graph is JSON.
fn analyse(program: &Program) {
    let (all, lines) = (Filter::default(), Lines::from_dwarf(program.object()).unwrap_or_default());
    info::describe(program, all);
    size::of(program, all);
    let mut options = check::Options::default();
    options.lines = Some(&lines);
    check::check(program, options);
    let builds = [Build::new(program, all)];
    assert!(diff::compare(&builds, &builds, &[]).unwrap().is_empty());
    Listing::new(program, all).with_live_registers().write(&mut std::io::sink()).unwrap();
    for format in [Format::Json, Format::Dot, Format::Html] {
        let mut drawn = Vec::new();
        let mut writer = graph::Writer::new(format, &mut drawn);
        writer.add(program, all, 0, graph::Evidence::default()).unwrap();
        let is_json = writer.finish().unwrap() > 0 && matches!(format, Format::Json);
        assert!(!drawn.contains(&0x1b), "an escape code in a graph");
        assert!(!is_json || serde_json::from_slice::<serde_json::Value>(&drawn).is_ok(), "the graph is no JSON");
    }
}

/// What `gfxasm asm` makes of one source.
fn rebuilt(source: Vec<u8>) -> Option<Vec<u8>> {
    let mut assembly = assemble(&Source::new("lifted.s", source), &Options::strict(None));
    if assembly.layout_is_relocatable().is_some() {
        return assembly.write_with_layout();
    }
    let mut linker = Linker::default();
    linker.add_assembly("lifted.s", assembly);
    linker.link(&LinkOptions::strict()).0
}

/// Runs the commands that take a file by its path. They print, so the seeded tests leave them out.
pub fn run_stand_ins(input: &[u8]) {
    static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
    std::fs::write(FILE.path(), input).unwrap();
    for line in ["objdump -xDTRs", "objdump -dr --symbolize-operands -C", "readobj --all", "readelf --all"] {
        let (tool, flags) = line.split_once(' ').unwrap();
        let arguments = flags.split(' ').map(Into::into).chain([FILE.path().into()]);
        Tool::from_command(tool.as_ref()).unwrap().run(arguments.collect());
    }
    let mut request = gfxasm_verify::Request::new(FILE.path());
    request.search.skip = true;
    _ = gfxasm_verify::verify(&request).map(|report| report.to_string());
}
