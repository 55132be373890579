//! Which line of source each instruction comes from.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use gfxasm_asm::Assembly;
use gfxasm_object::elf::consts;
use gfxasm_object::write::Home;
use gfxasm_object::{CodeObject, ReadError, ReadErrorKind, relocation};
use gfxasm_support::Escaped;
use gimli::{EndianSlice, LittleEndian};
use serde::Serialize;

use crate::Place;

/// In a relocatable object every section starts at 0, so each is given an address range of its own.
const SECTION_SHIFT: u32 = 40;

/// A line of a source file. `Display` gives `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// The file's path, as the compiler or the assembler saw it.
    pub file: Arc<str>,
    /// Counted from 1.
    #[serde(rename = "line")]
    pub number: u64,
    #[serde(skip)]
    allowed: Option<Arc<str>>,
}

impl Line {
    /// The rules and hazards that a comment `; gfxasm: allow NAME` waives here.
    pub fn allowed(&self) -> impl Iterator<Item = &str> {
        self.allowed.iter().flat_map(|names| names.split(' '))
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", Escaped(self.file.as_bytes()), self.number)
    }
}

/// The lines of one code object.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    /// In order. Each holds up to the next.
    rows: Vec<(Place, Option<Line>)>,
    /// The labels of assembly source that its object lacks.
    labels: Vec<(Vec<u8>, Place)>,
}

impl Lines {
    /// From the DWARF line tables. Empty if the object has none.
    pub fn from_dwarf(object: &CodeObject) -> Result<Lines, ReadError> {
        let sections = gimli::DwarfSections::load(|id| debug_section(object, id.name()))?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
        let mut lines = Lines::default();
        let damaged = |error| ReadError::new(format_args!("its DWARF line table cannot be read: {error}"));
        lines.read_units(object, &dwarf).map_err(damaged)?;
        Ok(lines.sorted())
    }

    fn read_units(
        &mut self,
        object: &CodeObject,
        dwarf: &gimli::Dwarf<EndianSlice<LittleEndian>>,
    ) -> gimli::Result<()> {
        let (mut headers, mut seen) = (dwarf.units(), Vec::new());
        while let Some(header) = headers.next()? {
            let mut unit = dwarf.unit(header)?;
            let Some(program) = unit.line_program.take() else { continue };
            if let Err(at) = seen.binary_search(&program.header().offset().0) {
                seen.insert(at, program.header().offset().0);
                let text = |value| dwarf.attr_string(&unit, value);
                self.read_table(object, program, unit.comp_dir, &text)?;
            }
        }
        // Source with `.loc` directives alone gives tables that no unit names, one for each object that was linked.
        let (mut offset, size) = (0, gimli::Section::reader(&dwarf.debug_line).len());
        while offset < size {
            let program = dwarf.debug_line.program(gimli::DebugLineOffset(offset), 8, None, None)?;
            let (start, header) = (offset, program.header());
            offset += usize::from(header.format().initial_length_size()) + header.unit_length();
            let text = |value| match value {
                gimli::AttributeValue::DebugLineStrRef(offset) => dwarf.line_string(offset),
                other => other.string_value(&dwarf.debug_str).ok_or(gimli::Error::ExpectedStringAttributeValue),
            };
            if seen.binary_search(&start).is_err() {
                let folder = header.directory(0).map(text).transpose()?;
                self.read_table(object, program, folder, &text)?;
            }
        }
        Ok(())
    }

    fn read_table<'d>(
        &mut self,
        object: &CodeObject,
        program: gimli::IncompleteLineProgram<Slice<'d>>,
        folder: Option<Slice<'d>>,
        text: &dyn Fn(gimli::AttributeValue<Slice<'d>>) -> gimli::Result<Slice<'d>>,
    ) -> gimli::Result<()> {
        let (mut rows, mut files) = (program.rows(), HashMap::<u64, Arc<str>>::new());
        while let Some((header, row)) = rows.next_row()? {
            let place = match object.is_relocatable() {
                true => Some(((row.address() >> SECTION_SHIFT) as usize, row.address() % (1 << SECTION_SHIFT))),
                false => object.section_at(row.address()).map(|home| (home.index, row.address() - home.address)),
            };
            let Some(place) = place else { continue };
            let Some((number, entry)) = row.line().zip(row.file(header)).filter(|_| !row.end_sequence()) else {
                self.rows.push((place, None));
                continue;
            };
            if let Entry::Vacant(vacant) = files.entry(row.file_index()) {
                // Folder 0 is the compilation's own, and the others count from it.
                let folder = folder.filter(|_| entry.directory_index() != 0);
                let parts = [folder, entry.directory(header).map(text).transpose()?, Some(text(entry.path_name())?)];
                let parts = parts.iter().flatten().map(|part| part.to_string_lossy().into_owned());
                vacant.insert(parts.collect::<std::path::PathBuf>().to_string_lossy().into());
            }
            let line = Line { file: files[&row.file_index()].clone(), number: number.get(), allowed: None };
            self.rows.push((place, Some(line)));
        }
        Ok(())
    }

    /// From an assembly that recorded its instructions, and the code object that was made of it.
    pub fn from_assembly(assembly: &Assembly, object: &CodeObject) -> Lines {
        let mut lines = Lines::default();
        let symbols: HashMap<_, _> = object.symbols().iter().map(|symbol| (symbol.name, symbol)).collect();
        let starts = section_starts(assembly, object);
        for instruction in &assembly.instructions {
            let Some((section, start)) = starts.get(instruction.section).copied().flatten() else { continue };
            let offset = start.wrapping_add(instruction.offset);
            let allowed = instruction.allowed.clone();
            let line = Line { file: instruction.file.clone(), number: instruction.line as u64, allowed };
            lines.rows.push(((section, offset), Some(line)));
            lines.rows.push(((section, offset.wrapping_add(instruction.size as u64)), None));
        }
        lines.labels.extend(assembly.labels.iter().filter_map(|(name, section, offset)| {
            starts[*section].map(|(section, start)| (name.clone(), (section, start.wrapping_add(*offset))))
        }));
        for block in &assembly.descriptors {
            let Some((home, offset)) = symbols.get(&block.symbol[..]).and_then(|it| object.place(it)) else { continue };
            let line = Line { file: block.file.clone(), number: block.line as u64, allowed: block.allowed.clone() };
            lines.rows.extend([((home.index, offset), Some(line)), ((home.index, offset + 1), None)]);
        }
        lines.sorted()
    }

    /// Of several rows at one place, the last that has a line counts.
    fn sorted(mut self) -> Lines {
        self.rows.sort_by_key(|(place, line)| (*place, line.is_some()));
        self
    }

    /// Whether no instruction has a line.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The files that the lines name.
    pub fn files(&self) -> BTreeSet<&str> {
        self.rows.iter().filter_map(|row| Some(&*row.1.as_ref()?.file)).collect()
    }

    /// Where a label of the source is that starts with `.L`.
    pub fn label(&self, name: &str) -> Option<Place> {
        self.labels.iter().find(|label| label.0 == name.as_bytes()).map(|label| label.1)
    }

    /// The place and the size of the first run of instructions from a line of a file whose path ends so.
    pub fn first_run(&self, file: &str, number: u64) -> Option<(Place, u64)> {
        let fits = |line: &Line| line.number == number && std::path::Path::new(&*line.file).ends_with(file);
        let is_from_it = |place: Place| self.at(place).is_some_and(fits);
        let mut places = self.rows.iter().map(|row| row.0).skip_while(|&place| !is_from_it(place));
        let first = places.next()?;
        let end = places.find(|&place| !is_from_it(place)).filter(|end| end.0 == first.0);
        Some((first, end.map_or(1, |end| end.1 - first.1)))
    }

    /// The line of the instruction at this place.
    pub fn at(&self, place: Place) -> Option<&Line> {
        let (start, line) = self.rows[..self.rows.partition_point(|row| row.0 <= place)].last()?;
        line.as_ref().filter(|_| start.0 == place.0)
    }
}

/// Where each section of an assembly starts in the code object that was made of it.
pub fn section_starts(assembly: &Assembly, object: &CodeObject) -> Vec<Option<Place>> {
    let Some(written) = &assembly.object else { return Vec::new() };
    let symbols: HashMap<_, _> = object.symbols().iter().map(|symbol| (symbol.name, symbol)).collect();
    let named = |name: &[u8]| object.section_named(name).map(|section| (section.index, 0));
    let mut starts: Vec<_> = written.sections.iter().map(|section| named(&section.name)).collect();
    // The linker joins sections, and a symbol shows where each went.
    for symbol in written.symbols.iter().filter(|symbol| !symbol.name.is_empty()) {
        let now = symbols.get(&symbol.name[..]).and_then(|symbol| object.place(symbol));
        if let (Home::Section(section), Some((home, offset))) = (symbol.home, now) {
            starts[section] = Some((home.index, offset.wrapping_sub(symbol.value)));
        }
    }
    starts
}

type Slice<'d> = EndianSlice<'d, LittleEndian>;

/// A section's bytes with its relocations applied.
fn debug_section<'a>(object: &CodeObject<'a>, name: &str) -> Result<Cow<'a, [u8]>, ReadError> {
    let Some(section) = object.section_named(name.as_bytes()) else { return Ok(Cow::default()) };
    if section.flags & u64::from(consts::SHF_COMPRESSED) != 0 {
        let cure = "`llvm-objcopy --decompress-debug-sections` unpacks it";
        return Err(ReadErrorKind::Unsupported.because(format_args!("its {name} is compressed; {cure}")));
    }
    let mut bytes = Cow::Borrowed(section.data);
    for (entry, symbol) in object.relocations_of(section)? {
        let Some((home, offset)) = symbol.and_then(|symbol| object.place(symbol)) else { continue };
        let base = if home.is_code() { (home.index as u64) << SECTION_SHIFT } else { 0 };
        let addend = entry.addend.unwrap_or_else(|| relocation::stored(entry.kind, section.data, entry.offset));
        let value = base.wrapping_add(offset).wrapping_add_signed(addend).to_le_bytes();
        let (start, size) = (entry.offset as usize, relocation::size(entry.kind).unwrap_or(0));
        if let Some(field) = bytes.to_mut().get_mut(start..start + size) {
            field.copy_from_slice(&value[..size]);
        }
    }
    Ok(bytes)
}
