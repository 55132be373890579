//! llvm-objcopy: sections out of an ELF file of any machine.

use std::io;
use std::path::Path;

use gfxasm_object::elf::{Elf, Section, consts};
use gfxasm_support::{Escaped, Pattern, file};

use crate::flags::{Arguments, Flag};
use crate::{Family, Stop, Tool, read_file, write_file};

const IMAGE_LIMIT: u64 = 2 << 30;

pub(crate) static TOOL: Tool = Tool {
    name: "objcopy",
    links: &["llvm-objcopy"],
    family: Family::Llvm,
    summary: "Stand in for llvm-objcopy",
    usage: "[OPTIONS] INPUT [OUTPUT]",
    flags: &[
        Flag::value("dump-section", "Write a section to a file: SECTION=FILE"),
        Flag::value("output-target O", "`binary` writes the loaded sections as they lie in memory"),
        Flag::value("only-section j", "With -O binary, take only the sections that match"),
        Flag::value("remove-section R", "With -O binary, leave out the sections that match"),
        Flag::switch("version V", ""),
    ],
    run,
};

fn run(arguments: &Arguments) -> Result<(), Stop> {
    let paths = arguments.inputs();
    let (input, output) = match &paths[..] {
        [] => return Err(Stop::Error("no input file specified".to_owned())),
        [input] => (input, input),
        [input, output] => (input, output),
        _ => return Err(Stop::Error("too many positional arguments".to_owned())),
    };
    let patterns = |flag| arguments.values(flag).map(|name| Pattern::new(&name.to_string_lossy())).collect::<Vec<_>>();
    let (kept, removed) = (patterns("only-section"), patterns("remove-section"));
    let is_binary = match arguments.text("output-target").as_deref() {
        Some("binary") => true,
        None if kept.is_empty() && removed.is_empty() => false,
        None => return Err(Stop::Error("-j and -R are supported only with -O binary".to_owned())),
        Some(other) => return Err(Stop::Error(format!("unsupported output format {other:?}: only `binary` is"))),
    };
    let bytes = read_file(input)?;
    let elf = Elf::parse(&bytes).map_err(|cause| Stop::in_file(input, cause))?;
    let dumps = arguments.values("dump-section").map(|request| {
        let (name, path) = request
            .to_str()
            .and_then(|request| request.split_once('='))
            .filter(|(_, path)| !path.is_empty())
            .ok_or_else(|| Stop::Error("bad format for --dump-section, expected section=file".to_owned()))?;
        let shown = Escaped(name.as_bytes());
        match elf.section_named(name.as_bytes()) {
            None => Err(Stop::in_file(input, format_args!("section '{shown}' not found"))),
            Some(section) if section.kind == consts::SHT_NOBITS => {
                Err(Stop::in_file(input, format_args!("cannot dump section '{shown}': it has no contents")))
            }
            Some(section) => Ok((Path::new(path), section.data)),
        }
    });
    for (path, data) in dumps.collect::<Result<Vec<_>, Stop>>()? {
        write_file(path, data)?;
    }
    if is_binary {
        let fits =
            |patterns: &[Pattern], section: &Section| patterns.iter().any(|pattern| pattern.matches(section.name));
        let chosen = elf
            .sections()
            .iter()
            .filter(|section| (kept.is_empty() || fits(&kept, section)) && !fits(&removed, section));
        write_file(output, &memory_image(&elf, chosen).map_err(|cause| Stop::in_file(input, cause))?)
    } else if file::is_standard_stream(output) || !file::is_input(output) {
        write_file(output, &bytes)
    } else {
        Ok(())
    }
}

/// The loaded sections at their physical addresses, from the lowest on.
fn memory_image<'a>(elf: &Elf, sections: impl Iterator<Item = &'a Section<'a>>) -> io::Result<Vec<u8>> {
    let address = |section: &Section| {
        let mut loaded = elf.segments().iter().filter(|segment| segment.kind == consts::PT_LOAD);
        let parent =
            loaded.find(|segment| section.offset.checked_sub(segment.offset).is_some_and(|at| at < segment.file_size));
        parent.map_or(section.address, |segment| segment.physical_address.wrapping_add(section.offset - segment.offset))
    };
    let parts: Vec<_> = sections
        .filter(|section| section.is_loaded() && !section.data.is_empty())
        .map(|s| (address(s), s.data))
        .collect();
    let start = parts.iter().map(|part| part.0).min().unwrap_or(0);
    let size = parts.iter().map(|(at, data)| (at - start).saturating_add(data.len() as u64)).max().unwrap_or(0);
    if size > IMAGE_LIMIT {
        return Err(io::Error::other(format!("the sections span {size} bytes, and the limit is 2 GiB")));
    }
    let mut image = Vec::new();
    gfxasm_support::memory::grow_to(&mut image, size).map_err(io::Error::other)?;
    for (at, data) in parts {
        image[(at - start) as usize..][..data.len()].copy_from_slice(data);
    }
    Ok(image)
}
