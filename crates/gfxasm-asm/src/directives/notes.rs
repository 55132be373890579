//! Metadata, and the other directives that write notes and comments.

use std::collections::BTreeMap;

use gfxasm_object::elf::consts::*;
use gfxasm_object::metadata::{Document, Value, hsa_problems};
use gfxasm_object::write::Section;

use crate::System;
use crate::assembler::Assembler;
use crate::assembler::sections::Pattern;
use crate::diagnostic::{Fault, Outcome};
use crate::output::listing::{list, quoted};
use crate::read::cursor::Cursor;
use crate::read::reader::{is_blank, string_length};
use crate::read::source::Location;

const NT_VERSION: u32 = 1;
const NT_AMD_ISA_NAME: u32 = 11;
const NT_AMD_PAL_METADATA: u32 = 12;
const NT_AMDGPU_METADATA: u32 = 32;

/// PAL's metadata, which is written once, at the end.
#[derive(Default)]
pub(crate) struct Notes {
    pal_registers: BTreeMap<u32, u32>,
    pal_document: Option<Value>,
}

/// The lines of a block that is not assembly, without comments.
pub(super) struct RawBlock {
    pub text: String,
    /// Where each line starts in the buffer, and last where the closing directive does.
    starts: Vec<usize>,
}

impl Assembler<'_> {
    /// Takes the lines up to the directive `end`.
    pub(super) fn raw_block(&mut self, at: usize, end: &str) -> Outcome<RawBlock> {
        let buffer = self.frame.buffer.clone();
        let (source, mut offset) = (buffer.text(), self.frame.at);
        let (mut text, mut starts, mut in_comment) = (Vec::new(), Vec::new(), false);
        while offset < source.len() {
            let line = &source
                [offset..memchr::memchr2(b'\n', b'\r', &source[offset..]).map_or(source.len(), |end| offset + end)];
            let before = text.len();
            strip_comments(line, &mut in_comment, &mut text);
            starts.push(offset);
            offset += line.len();
            if Cursor::new(&text[before..]).word() == Some(end.as_bytes()) {
                self.frame.at = offset;
                let text = String::from_utf8_lossy(&text[..before]);
                return Ok(RawBlock {
                    text: if self.strict { text.replace('\u{a0}', " ") } else { text.into() },
                    starts,
                });
            }
            offset += if source[offset..].starts_with(b"\r\n") { 2 } else { 1 };
            text.push(b'\n');
        }
        self.frame.at = source.len();
        Err(Fault::at(at, format!("expected directive {end} not found")))
    }

    /// Where a YAML error is reported: LLVM has no better place than the block's end.
    pub(super) fn place_in_block(&self, block: &RawBlock, (line, column): (usize, usize)) -> Location {
        let last = block.starts.len() - 1;
        let offset = match self.strict && line < last {
            true => (block.starts[line] + column).min(block.starts[line + 1] - 1),
            false => block.starts[last],
        };
        Location { buffer: self.frame.buffer.clone(), offset }
    }

    /// `None` after an error.
    fn yaml_block(&mut self, at: usize, end: &str, kind: &str) -> Outcome<Option<(RawBlock, Document)>> {
        let block = self.raw_block(at, end)?;
        Ok(match Document::parse(&block.text) {
            Ok(document) => Some((block, document)),
            Err(error) => {
                let fault = Fault::at(0, format!("invalid {kind} metadata: {}", error.message));
                self.error_at(&self.place_in_block(&block, error.place), fault);
                None
            }
        })
    }

    pub(super) fn hsa_metadata(&mut self, at: usize, cursor: &mut Cursor) -> Outcome {
        let keeps_order = self.strict && cursor.rest() == b"unsorted";
        let Some((block, document)) = self.yaml_block(at, ".end_amdgpu_metadata", "HSA")? else { return Ok(()) };
        if !keeps_order {
            cursor.end()?;
        }
        for problem in hsa_problems(&document.value) {
            let location = self.place_in_block(&block, document.place(&problem.path));
            let fault = Fault::at(0, format!("invalid HSA metadata: {}", problem.message));
            if self.strict {
                self.breach(crate::options::rule::METADATA, &location, fault)
            } else {
                self.error_at(&location, fault)
            }
        }
        let mut value = document.value;
        if !keeps_order {
            value.sort_keys();
        }
        list!(self, "\t.amdgpu_metadata\n{}\n\t.end_amdgpu_metadata", String::from_utf8_lossy(&value.to_yaml()));
        self.note("AMDGPU", NT_AMDGPU_METADATA, &value.to_message_pack())
    }

    pub(super) fn pal_metadata(&mut self, at: usize, cursor: &mut Cursor) -> Outcome {
        let is_verbatim = self.strict && cursor.rest() == b"unsorted";
        let Some((block, mut document)) = self.yaml_block(at, ".end_amdgpu_pal_metadata", "PAL")? else {
            return Ok(());
        };
        if is_verbatim {
            return self.note("AMDGPU", NT_AMDGPU_METADATA, &document.value.to_message_pack());
        }
        let mut shown = document.value.clone();
        if let Err(cause) = number_registers(&mut document.value) {
            self.error_at(&self.place_in_block(&block, (0, 0)), Fault::at(0, format!("invalid PAL metadata: {cause}")));
        }
        shown.sort_keys();
        list!(
            self,
            "\t.amdgpu_pal_metadata\n{}\t.end_amdgpu_pal_metadata",
            String::from_utf8_lossy(&shown.to_yaml_in_hex())
        );
        document.value.sort_keys();
        self.notes.pal_document = Some(document.value);
        cursor.end()
    }

    pub(super) fn pal_registers(&mut self, cursor: &mut Cursor) -> Outcome {
        if self.triple.system() != System::Pal {
            return Err(cursor.fault(".amd_amdgpu_pal_metadata directive is not available on non-amdpal OSes"));
        }
        loop {
            let register = self.pattern(cursor, 4)?.value as u32;
            if !cursor.eat(b',') {
                return Err(cursor.fault("expected an even number of values in .amd_amdgpu_pal_metadata"));
            }
            *self.notes.pal_registers.entry(register).or_default() |= self.pattern(cursor, 4)?.value as u32;
            if !cursor.eat(b',') {
                return cursor.end();
            }
        }
    }

    pub(super) fn isa_note(&mut self, cursor: &mut Cursor) -> Outcome {
        let (at, id) = (cursor.start(), self.target_id());
        if cursor.string()? != id.as_bytes() {
            return Err(Fault::over(at..cursor.at, "target id must match options").hint(format!("they give {id}")));
        }
        self.note("AMD", NT_AMD_ISA_NAME, id.as_bytes())
    }

    pub(super) fn version_note(&mut self, cursor: &mut Cursor) -> Outcome {
        self.note(&String::from_utf8_lossy(&cursor.string()?), NT_VERSION, &[])
    }

    pub(super) fn identify(&mut self, cursor: &mut Cursor) -> Outcome {
        let text = cursor.string()?;
        cursor.end()?;
        list!(self, "\t.ident\t{}", quoted(&text));
        let section = self.find_section((b".comment".into(), None, None, None), |name| {
            let mut header = Section::new(name, SHT_PROGBITS, (SHF_MERGE | SHF_STRINGS).into());
            header.entry_size = 1;
            header
        });
        self.within(section, |this| {
            let lead: &[u8] = if this.out().is_empty() { b"\0" } else { b"" };
            this.emit(&[lead, &text, b"\0"].concat())
        })
    }

    pub(super) fn note_section(&mut self, is_loaded: bool) -> usize {
        let flags = if is_loaded { SHF_ALLOC.into() } else { 0 };
        self.find_section((b".note".into(), None, None, None), |name| Section::new(name, SHT_NOTE, flags))
    }

    fn note(&mut self, owner: &str, kind: u32, contents: &[u8]) -> Outcome {
        let section = self.note_section(self.is_hsa() && kind != NT_VERSION);
        self.within(section, |this| {
            this.emit([owner.len() as u32 + 1, contents.len() as u32, kind].map(u32::to_le_bytes).as_flattened())?;
            this.emit(&[owner.as_bytes(), b"\0"].concat())?;
            this.align(4, 4, Pattern::ZERO)?;
            this.emit(contents)?;
            this.align(4, 4, Pattern::ZERO)
        })
    }

    pub fn finish_notes(&mut self) {
        let words: Vec<u32> =
            self.notes.pal_registers.iter().flat_map(|(&register, &value)| [register, value]).collect();
        let written = match self.notes.pal_document.take() {
            Some(document) => self.note("AMDGPU", NT_AMDGPU_METADATA, &document.to_message_pack()),
            None if words.is_empty() => Ok(()),
            None => {
                let shown = || words.iter().map(|word| format!("{word:#x}")).collect::<Vec<_>>().join(",");
                list!(self, "\t.amd_amdgpu_pal_metadata {}", shown());
                self.note(
                    "AMD",
                    NT_AMD_PAL_METADATA,
                    &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(),
                )
            }
        };
        written.unwrap_or_else(|fault| self.error(fault));
        if self.options.mark_stack {
            self.find_section((b".note.GNU-stack".into(), None, None, None), |name| {
                Section::new(name, SHT_PROGBITS, 0)
            });
        }
    }
}

/// A whole note with this metadata, for a section that has been laid out.
pub(super) fn metadata_note(document: &Value) -> Vec<u8> {
    let contents = document.to_message_pack();
    let header = [b"AMDGPU\0".len() as u32, contents.len() as u32, NT_AMDGPU_METADATA].map(u32::to_le_bytes);
    let mut note = [header.as_flattened(), b"AMDGPU\0\0", &contents].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// Copies a line without assembly's comments. YAML's own stay.
fn strip_comments(mut line: &[u8], in_comment: &mut bool, out: &mut Vec<u8>) {
    while !line.is_empty() {
        let opens_scalar = out.last().is_none_or(|&byte| is_blank(byte) || b"\n[{,".contains(&byte));
        let (length, kept) = match line {
            [b'*', b'/', ..] if *in_comment => {
                *in_comment = false;
                (2, false)
            }
            _ if *in_comment => (1, false),
            [b';', ..] | [b'/', b'/', ..] => return,
            [b'/', b'*', ..] => {
                *in_comment = true;
                (2, false)
            }
            [b'"', ..] => (string_length(line), true),
            [b'\'', rest @ ..] if opens_scalar || out.ends_with(b"'") => {
                (memchr::memchr(b'\'', rest).map_or(1, |end| end + 2), true)
            }
            _ => (1, true),
        };
        if kept {
            out.extend_from_slice(&line[..length]);
        }
        line = &line[length..];
    }
}

/// Turns keys such as `0x2c0a (SPI_SHADER_PGM_RSRC1_PS)` into their numbers. The first pipeline always has registers.
fn number_registers(root: &mut Value) -> Result<(), &'static str> {
    fn child<'a>(parent: &'a mut Value, key: &str, empty: Value) -> Result<&'a mut Value, &'static str> {
        let is_missing = parent.get(key).is_none();
        if let (Value::Map(entries), true) = (&mut *parent, is_missing) {
            entries.push((Value::String(key.into()), empty));
        }
        parent.get_mut(key).ok_or("expected a map")
    }
    let empty = Value::Map(Vec::new());
    let Value::Array(pipelines) = child(root, "amdpal.pipelines", Value::Array(Vec::new()))? else {
        return Err("amdpal.pipelines must be a sequence");
    };
    pipelines.resize(pipelines.len().max(1), empty.clone());
    let Value::Map(registers) = child(&mut pipelines[0], ".registers", empty)? else { return Ok(()) };
    for (key, _) in registers {
        if let Some(text) = key.as_bytes() {
            let number = Cursor::new(text).integer().ok().and_then(|number| number.try_into().ok());
            *key = Value::Unsigned(number.ok_or("a register's key must start with its number")?);
        }
    }
    Ok(())
}
