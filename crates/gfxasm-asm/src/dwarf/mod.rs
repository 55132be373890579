//! Debug information: what `.file`, `.loc` and `.cfi_*` describe, and what `-g` adds. It is written after layout.

mod frames;
mod lines;
mod unit;

use crate::assembler::Assembler;
use crate::assembler::sections::{Field, Position};
use crate::diagnostic::Outcome;
use crate::expressions::expression::Operation;
use crate::expressions::functions::Binary;

/// DWARF counts code in units of the shortest instruction.
const WORD: u64 = 4;

#[derive(Default)]
pub(crate) struct Dwarf {
    pub lines: lines::Lines,
    frames: frames::Frames,
    labels: Vec<unit::Label>,
}

/// The bytes of a debug section, with the places that point into other sections.
#[derive(Default)]
struct Table {
    bytes: Vec<u8>,
    pointers: Vec<Pointer>,
}

struct Pointer {
    at: usize,
    size: u8,
    section: usize,
    offset: u64,
    is_relative: bool,
}

impl Table {
    fn put(&mut self, bytes: &[u8]) -> &mut Table {
        self.bytes.extend_from_slice(bytes);
        self
    }

    fn number(&mut self, value: u64, size: usize) -> &mut Table {
        self.put(&value.to_le_bytes()[..size])
    }

    fn sleb(&mut self, value: i64) {
        leb128::write::signed(&mut self.bytes, value).expect("memory takes everything");
    }

    fn uleb(&mut self, value: u64) -> &mut Table {
        leb128::write::unsigned(&mut self.bytes, value).expect("memory takes everything");
        self
    }

    fn string(&mut self, text: &[u8]) -> &mut Table {
        self.put(text).put(&[0])
    }

    fn pointer(&mut self, (section, offset): (usize, u64), size: u8) -> &mut Table {
        self.pointers.push(Pointer { at: self.bytes.len(), size, section, offset, is_relative: false });
        self.number(0, size.into())
    }

    /// Writes a 32-bit length, then what it measures.
    fn measured(&mut self, write: impl FnOnce(&mut Table)) {
        let start = self.number(0, 4).bytes.len();
        write(self);
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }

    fn pad(&mut self, to: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(to), 0);
    }
}

impl Assembler<'_> {
    /// A section, and the offset at which more will be appended to it.
    fn end_of(&mut self, name: &str) -> (usize, u64) {
        let section = self.plain_section(name);
        (section, self.section_size(section))
    }

    fn append_table(&mut self, section: usize, table: Table) -> Outcome {
        // Only the last part can grow without moving anything.
        self.part = self.sections[section].parts.last().copied().unwrap_or_default();
        let start = self.position();
        for pointer in table.pointers {
            let target = [
                Operation::Symbol(self.sections[pointer.section].symbol, None),
                Operation::Number(pointer.offset as i64),
            ];
            let value = self.compose(&[target[0], target[1], Operation::Binary(Binary::Add)]);
            let field = if pointer.is_relative {
                Field::Literal { size: pointer.size, reading: gfxasm_isa::Reading::Whole }
            } else {
                Field::Data { size: pointer.size }
            };
            self.add_fixup(Position { offset: start.offset + pointer.at as u64, ..start }, field, value, 0);
        }
        self.emit(&table.bytes)
    }

    pub fn write_dwarf(&mut self) -> Outcome {
        self.dwarf.lines.pending = None;
        self.statement_start = 0;
        self.write_unit()?;
        self.write_frames()?;
        self.write_lines()
    }

    /// A path as DWARF is to have it.
    fn mapped(&self, path: &[u8]) -> Vec<u8> {
        let mut prefixes = self.options.path_prefixes.iter().rev();
        let mapped =
            prefixes.find_map(|(old, new)| Some([new.as_bytes(), path.strip_prefix(old.as_bytes())?].concat()));
        mapped.unwrap_or_else(|| path.to_vec())
    }

    fn compilation_folder(&self) -> Vec<u8> {
        match &self.options.compilation_folder {
            Some(folder) => folder.clone().into_bytes(),
            None => std::env::current_dir().unwrap_or_default().into_os_string().into_encoded_bytes(),
        }
    }
}
