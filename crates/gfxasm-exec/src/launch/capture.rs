//! Saves a launch on a device's memory as a folder that runs by itself.
//!
//! Each buffer keeps its address, so no byte that looks like a pointer has to be changed. Such bytes only decide which
//! buffers are saved.

use std::collections::HashSet;
use std::fmt::Write;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gfxasm_support::file;
use xxhash_rust::xxh3::Xxh3;

use super::data::{PIECE, pieces};
use super::template::quoted;
use crate::memory::little_endian;
use crate::{Allocation, Grid, Kernel, Memory, Module, Parameter, ParameterKind};

/// An argument may point this far before its buffer, as when indices start above 0.
const REACH: u64 = 1 << 24;

/// A launch whose start has been saved. [`Capture::finish`] adds what its buffers should hold.
pub struct Capture {
    folder: PathBuf,
    head: String,
    entries: Vec<Entry>,
    module: Module,
    /// The loaded code object, as it was before any change and as it was at the launch.
    fresh: Vec<u8>,
    before: Vec<u8>,
}

/// One table of the launch file.
struct Entry {
    text: String,
    buffer: Option<Saved>,
}

struct Saved {
    allocation: Arc<Allocation>,
    range: Range<u64>,
    /// What its files' names start with.
    stem: String,
    hash: u128,
}

impl Saved {
    fn each_piece(&self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut piece = vec![0; PIECE as usize];
        pieces(self.range.end - self.range.start).try_for_each(|(offset, length)| {
            self.allocation.read(self.range.start + offset, &mut piece[..length]);
            take(&piece[..length])
        })
    }

    fn hash_now(&self) -> io::Result<u128> {
        let mut hasher = Xxh3::new();
        self.each_piece(|piece| {
            hasher.update(piece);
            Ok(())
        })?;
        Ok(hasher.digest128())
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        file::write_with(path, |out| self.each_piece(|piece| out.write_all(piece)))
    }
}

impl Capture {
    /// Writes `code.hsaco`, `launch.toml` and the buffers into a folder that exists. The rest is as for
    /// [`Kernel::dispatch`].
    pub fn begin(
        folder: &Path,
        (module, kernel): (&Module, &Kernel),
        memory: &Memory,
        grid: &Grid,
        arguments: &[u8],
    ) -> io::Result<Capture> {
        let fresh = Module::load_at(&module.bytes, Some(module.address()), &mut Memory::default());
        let [fresh, before] = [&fresh.map_err(io::Error::other)?, module].map(|it| it.image.contents(0, it.image.size));
        let head = head(module, kernel, grid, memory);
        let mut capture =
            Capture { folder: folder.into(), head, entries: Vec::new(), module: module.clone(), fresh, before };
        file::write(&folder.join("code.hsaco"), &module.bytes)?;
        let mut reached = Reached { memory, seen: HashSet::from([module.address()]), waiting: Vec::new() };
        for (number, parameter) in (1..).zip(kernel.explicit_parameters()) {
            let bytes = arguments.get(parameter.offset..parameter.offset + parameter.size);
            let bytes = bytes.ok_or_else(|| io::Error::other("the launch has too few bytes of arguments"))?;
            capture.add_argument(number, parameter, bytes, &mut reached)?;
        }
        if kernel.parameters.is_empty() && !arguments.is_empty() {
            capture.entries.push(Entry { text: format!("[[argument]]\n{}", value(arguments)), buffer: None });
        }
        reached.follow(arguments, REACH);
        changes(module, &capture.fresh, &capture.before).into_iter().for_each(|(_, range)| {
            reached.follow(&capture.before[range.start as usize..range.end as usize], 0);
        });
        capture.add_reached(reached)?;
        capture.write_launch(false)?;
        Ok(capture)
    }

    fn add_argument(
        &mut self,
        number: usize,
        parameter: &Parameter,
        bytes: &[u8],
        reached: &mut Reached,
    ) -> io::Result<()> {
        let name = parameter.name.as_ref().map(|name| format!("name = {}\n", quoted(name))).unwrap_or_default();
        let pointer = (parameter.kind == ParameterKind::Buffer && bytes.len() == 8).then(|| little_endian(bytes));
        let target = pointer.and_then(|pointer| Some((pointer, reached.memory.near(pointer, REACH)?)));
        let Some((pointer, buffer)) = target.filter(|(_, buffer)| reached.seen.insert(buffer.address)) else {
            self.entries.push(Entry { text: format!("[[argument]]\n{name}{}", value(bytes)), buffer: None });
            return Ok(());
        };
        let mut text = format!("[[argument]]\n{name}address = {:#x}\n", buffer.address);
        if pointer != buffer.address {
            _ = writeln!(text, "offset = {}", pointer.wrapping_sub(buffer.address) as i64);
        }
        self.add_buffer(text, format!("argument-{number}"), buffer, reached)
    }

    fn add_reached(&mut self, mut reached: Reached) -> io::Result<()> {
        for number in 1.. {
            let Some(buffer) = reached.waiting.pop() else { break };
            let text = format!("[[buffer]]\naddress = {:#x}\n", buffer.address);
            self.add_buffer(text, format!("buffer-{number}"), &buffer, &mut reached)?;
        }
        Ok(())
    }

    fn add_buffer(
        &mut self,
        text: String,
        stem: String,
        allocation: &Arc<Allocation>,
        reached: &mut Reached,
    ) -> io::Result<()> {
        let mut saved = Saved { allocation: allocation.clone(), range: 0..allocation.size, stem, hash: 0 };
        saved.write(&self.folder.join(format!("{}.before.bin", saved.stem)))?;
        saved.hash = saved.hash_now()?;
        // Pieces overlap, since a packed pointer can lie across two.
        for (offset, length) in pieces(allocation.size) {
            reached.follow(&allocation.contents(offset, (length as u64 + 7).min(allocation.size - offset)), 0);
        }
        self.entries.push(Entry { text, buffer: Some(saved) });
        Ok(())
    }

    /// Call it once the kernel has run to its end.
    pub fn finish(self) -> io::Result<()> {
        self.write_launch(true)
    }

    /// A variable is saved if it differs from the file's, at the launch or now.
    fn variables(&self) -> io::Result<Vec<Entry>> {
        let (module, now) = (&self.module, self.module.image.contents(0, self.module.image.size));
        let is_changed = |(at, &byte): (usize, &u8)| u8::from(byte != self.before[at] || byte != now[at]);
        let marks: Vec<u8> = self.fresh.iter().enumerate().map(is_changed).collect();
        let entry = |(number, (symbol, range)): (usize, (Option<String>, Range<u64>))| {
            let (stem, before) = (format!("variable-{number}"), &self.before[range.start as usize..range.end as usize]);
            file::write(&self.folder.join(format!("{stem}.before.bin")), before)?;
            let text = match symbol {
                Some(symbol) => format!("[[buffer]]\nsymbol = {}\n", quoted(&symbol)),
                None => format!("[[buffer]]\naddress = {:#x}\n", module.address() + range.start),
            };
            let hash = xxhash_rust::xxh3::xxh3_128(before);
            Ok(Entry { text, buffer: Some(Saved { allocation: module.image.clone(), range, stem, hash }) })
        };
        (1..).zip(changes(module, &vec![0; marks.len()], &marks)).map(entry).collect()
    }

    fn write_launch(&self, has_ended: bool) -> io::Result<()> {
        let mut text = self.head.clone();
        for entry in self.entries.iter().chain(&self.variables()?) {
            _ = write!(text, "\n{}", entry.text);
            let Some(saved @ Saved { stem, .. }) = &entry.buffer else { continue };
            _ = writeln!(text, "file = \"{stem}.before.bin\"");
            if has_ended && saved.hash_now()? == saved.hash {
                _ = writeln!(text, "expect = \"{stem}.before.bin\"");
            } else if has_ended {
                saved.write(&self.folder.join(format!("{stem}.after.bin")))?;
                _ = writeln!(text, "expect = \"{stem}.after.bin\"");
            }
        }
        file::write(&self.folder.join("launch.toml"), text.as_bytes())
    }
}

fn head(module: &Module, kernel: &Kernel, grid: &Grid, memory: &Memory) -> String {
    let [groups, size] = [&grid.groups, &grid.group_size].map(|sizes| &sizes[..grid.dimensions.into()]);
    let stack = grid.stack.map(|stack| format!("stack = {stack}\n")).unwrap_or_default();
    format!(
        "kernel = {}\ngroups = {groups:?}\ngroup_size = {size:?}\nlds = {}\n{stack}code_address = {:#x}\npadding = {}\n",
        quoted(&kernel.name),
        grid.lds,
        module.address(),
        memory.padding
    )
}

/// The metadata does not say what type an argument has, so a number is given by its bits.
fn value(bytes: &[u8]) -> String {
    match (bytes.len(), little_endian(bytes)) {
        (size @ (1 | 2 | 4 | 8), small @ ..0x100_0000) => format!("type = \"u{}\"\nvalue = {small}\n", 8 * size),
        // TOML's integers have a sign.
        (size @ (4 | 8), bits @ ..0x8000_0000_0000_0000) => format!("type = \"u{}\"\nvalue = {bits:#x}\n", 8 * size),
        _ => {
            let word = |word: &[u8]| word.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
            format!("hex = \"{}\"\n", bytes.chunks(4).map(word).collect::<Vec<_>>().join(" "))
        }
    }
}

/// The parts of a module in which two images of it differ: whole variables with their symbols, or else plain bytes.
fn changes(module: &Module, old: &[u8], new: &[u8]) -> Vec<(Option<String>, Range<u64>)> {
    let (variables, mut found) = (module.variables(), Vec::<(Option<String>, Range<u64>)>::new());
    for at in (0..old.len()).filter(|&at| old[at] != new[at]).map(|at| at as u64) {
        if found.last().is_some_and(|(_, range)| range.contains(&at)) {
            continue;
        }
        let owner = variables.iter().find(|it| (it.address..it.address + it.size).contains(&(module.address() + at)));
        match (owner, found.last_mut()) {
            (Some(owner), _) => {
                let is_unique = variables.iter().filter(|other| other.name == owner.name).count() == 1;
                let start = owner.address - module.address();
                found.push((is_unique.then(|| owner.name.clone()), start..start + owner.size));
            }
            (None, Some((None, range))) if at - range.end < 4096 => range.end = at + 1,
            (None, _) => found.push((None, at..at + 1)),
        }
    }
    found
}

/// The allocations that pointers lead to.
struct Reached<'a> {
    memory: &'a Memory,
    seen: HashSet<u64>,
    /// Those that are not saved yet.
    waiting: Vec<Arc<Allocation>>,
}

impl Reached<'_> {
    fn follow(&mut self, bytes: &[u8], reach: u64) {
        let pointers = bytes.windows(8).map(little_endian).filter(|pointer| (1..1 << 56).contains(pointer));
        let targets = pointers.filter_map(|pointer| self.memory.near(pointer, reach));
        self.waiting.extend(targets.filter(|target| self.seen.insert(target.address)).cloned());
    }
}
