//! `--offloading`: describes a file's offload binaries, and writes out the entries of its bundles.

use std::io::Write;
use std::path::Path;

use gfxasm_object::container::{self, Format, Package, offload_binary};
use gfxasm_object::elf::{Elf, consts};
use gfxasm_support::{Escaped, file};

use crate::{Stop, read_file, write_file};

/// `processor` chooses among the entries of bundles.
pub fn print(path: &Path, processor: Option<&str>) -> Result<(), Stop> {
    let (bytes, out, name) = (read_file(path)?, &mut file::stdout(), Escaped(path.as_os_str().as_encoded_bytes()));
    if let Ok(elf) = Elf::parse(&bytes) {
        let format = match elf.header().machine {
            consts::EM_AMDGPU => "amdgpu",
            consts::EM_X86_64 => "x86-64",
            consts::EM_AARCH64 => "littleaarch64",
            consts::EM_PPC64 => "powerpcle",
            _ => "unknown",
        };
        writeln!(out, "\n{name}:\tfile format elf64-{format}")?;
    } else if container::packages(&bytes).next().is_none() {
        return Err(Stop::in_file(path, "it is no ELF file, and holds no offloading data"));
    }
    let (mut images, mut bundles) = (0.., 0..);
    for package in container::packages(&bytes) {
        let package = package.map_err(|damage| Stop::in_file(path, damage))?;
        match package.format() {
            Format::OffloadBinary => {
                for (image, number) in offload_binary::images(&package).into_iter().zip(&mut images) {
                    writeln!(out, "\nOFFLOADING IMAGE [{number}]:\nkind            {}", image.kind)?;
                    writeln!(
                        out,
                        "arch            {}\ntriple          {}",
                        Escaped(image.processor),
                        Escaped(image.triple)
                    )?;
                    writeln!(out, "producer        {}", image.producer)?;
                }
            }
            Format::Bundle => extract(path, &package, bundles.next().unwrap_or_default(), processor, out)?,
            _ => {}
        }
    }
    Ok(())
}

fn extract(
    path: &Path,
    bundle: &Package,
    number: usize,
    processor: Option<&str>,
    out: &mut dyn Write,
) -> Result<(), Stop> {
    for entry in bundle.entries() {
        let (id, contents) = entry.map_err(|damage| Stop::in_file(path, damage))?;
        // The ID becomes a part of a name beside the input, so it must not lead anywhere else.
        if !id.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:+".contains(byte)) {
            return Err(Stop::in_file(path, format_args!("the bundle's ID '{}' cannot name a file", Escaped(id))));
        }
        let id = String::from_utf8_lossy(id);
        if processor.is_none_or(|processor| id.contains(processor)) {
            let mut name = path.as_os_str().to_owned();
            name.push(format!(".{number}.{id}"));
            writeln!(out, "Extracting offload bundle: {}", Escaped(name.as_encoded_bytes()))?;
            write_file(Path::new(&name), contents)?;
        }
    }
    Ok(())
}
