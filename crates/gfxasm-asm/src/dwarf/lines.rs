//! `.file`, `.loc` and the line table.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::{Table, WORD};
use crate::assembler::Assembler;
use crate::assembler::sections::Position;
use crate::diagnostic::{Fault, Outcome};
use crate::read::cursor::Cursor;

const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
const OPCODE_BASE: u64 = 13;
/// The words that `DW_LNS_const_add_pc` advances by.
const CONSTANT_ADVANCE: u64 = (255 - OPCODE_BASE) / LINE_RANGE;

#[derive(Default)]
pub(crate) struct Lines {
    files: BTreeMap<u32, File>,
    /// The numbers that `-g` has given to the source's own files.
    own_files: HashMap<std::sync::Arc<str>, u32>,
    rows: Vec<(Position, Row)>,
    /// A `.loc` that waits for the next bytes.
    pub pending: Option<Row>,
    not_a_statement: bool,
    /// The source has `.file` directives of its own, so `-g` adds nothing.
    pub is_given: bool,
}

#[derive(Clone, Default, PartialEq)]
struct File {
    folder: Vec<u8>,
    name: Vec<u8>,
    checksum: Option<u128>,
    text: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Row {
    file: u32,
    line: u32,
    column: u32,
    isa: u8,
    discriminator: u32,
    not_a_statement: bool,
    starts_block: bool,
    ends_prologue: bool,
    starts_epilogue: bool,
}

impl Assembler<'_> {
    pub(super) fn dwarf_version(&self) -> u16 {
        if self.dwarf.lines.files.contains_key(&0) { 5 } else { self.options.dwarf_version }
    }

    fn bounded<T: TryFrom<i64>>(&mut self, cursor: &mut Cursor, what: &str) -> Outcome<T> {
        let (at, value) = (cursor.start(), self.absolute(cursor)?);
        T::try_from(value).map_err(|_| Fault::over(at..cursor.at, format!("{what} is out of range")))
    }

    pub fn file_directive(&mut self, cursor: &mut Cursor) -> Outcome {
        if cursor.peek() == Some(b'"') {
            return cursor.string().map(drop);
        }
        let (at, number) = (cursor.start(), self.bounded(cursor, "the file number")?);
        let mut file = File { name: cursor.string()?, ..File::default() };
        if cursor.peek() == Some(b'"') {
            file.folder = std::mem::replace(&mut file.name, cursor.string()?);
        }
        while !cursor.is_done() {
            match cursor.word() {
                Some(b"md5") => file.checksum = Some(cursor.integer()?),
                Some(b"source") => file.text = Some(cursor.string()?),
                _ => return Err(cursor.fault("unexpected token in '.file' directive")),
            }
        }
        let lines = &mut self.dwarf.lines;
        if !lines.is_given {
            *lines = Lines { is_given: true, ..Lines::default() };
        }
        match *lines.files.entry(number).or_insert_with(|| file.clone()) == file {
            true => Ok(()),
            false => Err(Fault::at(at, "file number already allocated")),
        }
    }

    pub fn line_directive(&mut self, cursor: &mut Cursor) -> Outcome {
        let number = |cursor: &mut Cursor| cursor.peek().filter(u8::is_ascii_digit).map_or(Ok(0), |_| cursor.integer());
        let at = cursor.start();
        let [file, line, column] = [number(cursor)?, number(cursor)?, number(cursor)?];
        let lines = &self.dwarf.lines;
        let file = u32::try_from(file).ok().filter(|file| lines.is_given && lines.files.contains_key(file));
        let mut row = Row {
            file: file.ok_or_else(|| Fault::at(at, "unassigned file number in '.loc' directive"))?,
            line: line.try_into().map_err(|_| Fault::at(at, "the line number is out of range"))?,
            // Compilers do emit larger columns, and LLVM keeps their low bits.
            column: match self.strict {
                true => column.try_into().map_err(|_| Fault::at(at, "the column is out of range"))?,
                false => (column as u16).into(),
            },
            not_a_statement: lines.not_a_statement,
            ..Row::default()
        };
        while !cursor.is_done() {
            match (cursor.start(), cursor.word()) {
                (_, Some(b"basic_block")) => row.starts_block = true,
                (_, Some(b"prologue_end")) => row.ends_prologue = true,
                (_, Some(b"epilogue_begin")) => row.starts_epilogue = true,
                (_, Some(b"isa")) => row.isa = self.bounded(cursor, "the isa number")?,
                (_, Some(b"discriminator")) => row.discriminator = self.bounded(cursor, "the discriminator")?,
                (at, Some(b"is_stmt")) => match self.absolute(cursor)? {
                    value @ (0 | 1) => row.not_a_statement = value == 0,
                    _ => return Err(Fault::at(at, "is_stmt value not 0 or 1")),
                },
                (at, _) => return Err(Fault::at(at, "unknown sub-directive in '.loc' directive")),
            }
        }
        if self.options.listing.is_some() {
            let written = String::from_utf8_lossy(&cursor.text[at..]);
            self.list_line(format_args!("\t.loc\t{written:<31} ; :{}:{}", row.line, row.column));
        }
        self.place_row();
        (self.dwarf.lines.pending, self.dwarf.lines.not_a_statement) = (Some(row), row.not_a_statement);
        Ok(())
    }

    /// Gives a waiting `.loc` the current position.
    #[inline]
    pub fn place_row(&mut self) {
        if let Some(row) = self.dwarf.lines.pending {
            let position = self.position();
            self.dwarf.lines.pending = None;
            self.dwarf.lines.rows.push((position, row));
        }
    }

    /// For `-g`: the file's number and the line of the current statement, or of the macro call that produced it.
    pub(super) fn own_line(&mut self) -> Option<(u32, u32)> {
        if self.dwarf.lines.is_given {
            return None;
        }
        let (name, line) = self.location(0).outermost_call().file_and_line();
        let Lines { files, own_files, .. } = &mut self.dwarf.lines;
        let number = *own_files.entry(name.clone()).or_insert(files.len() as u32 + 1);
        files.entry(number).or_insert_with(|| File { name: name.as_bytes().to_vec(), ..File::default() });
        Some((number, line as u32))
    }

    pub fn note_own_line(&mut self) {
        if let Some((file, line)) = self.own_line() {
            self.dwarf.lines.pending = Some(Row { file, line, ..Row::default() });
        }
    }

    /// The sections that have rows, in the order of their first.
    pub(super) fn sections_with_rows(&self) -> Vec<usize> {
        let mut seen = vec![false; self.sections.len()];
        let sections = self.dwarf.lines.rows.iter().map(|(position, _)| self.section_of(*position));
        sections.filter(|&section| !std::mem::replace(&mut seen[section], true)).collect()
    }

    pub(super) fn write_lines(&mut self) -> Outcome {
        let files = &self.dwarf.lines.files;
        if files.is_empty() {
            return Ok(());
        } else if let Some((missing, _)) =
            (1..).zip(files.range(1..)).find(|(expected, (number, _))| expected != *number)
        {
            self.error_nowhere(format!("unassigned file number: {missing} for .file directives"));
            return Ok(());
        }
        let (version, (section, _)) = (self.dwarf_version(), self.end_of(".debug_line"));
        let strings_at = (version >= 5).then(|| self.end_of(".debug_line_str"));
        let mut sequences: HashMap<usize, Vec<(u64, Row)>> = HashMap::new();
        for &(position, row) in &self.dwarf.lines.rows {
            sequences.entry(self.section_of(position)).or_default().push((self.address(position), row));
        }
        let (mut table, mut strings) = (Table::default(), Table::default());
        table.measured(|table| {
            table.number(version.into(), 2).put(if version >= 5 { &[8, 0] } else { &[] });
            table.measured(|table| {
                table.number(WORD, 1).put(if version >= 4 { &[1] } else { &[] });
                table.put(&[
                    1,
                    LINE_BASE as u8,
                    LINE_RANGE as u8,
                    OPCODE_BASE as u8,
                    0,
                    1,
                    1,
                    1,
                    1,
                    0,
                    0,
                    0,
                    1,
                    0,
                    0,
                    1,
                ]);
                self.write_files(table, strings_at, &mut strings);
            });
            for section in self.sections_with_rows() {
                let mut rows = sequences.remove(&section).unwrap_or_default();
                rows.sort_by_key(|row| row.0);
                write_sequence(table, section, &rows, self.section_size(section), version);
            }
        });
        self.append_table(section, table)?;
        strings_at.map_or(Ok(()), |(section, _)| self.append_table(section, strings))
    }

    /// The tables of folders and files. Version 5 keeps their names in `strings`, which will stand at `strings_at`.
    fn write_files(&self, table: &mut Table, strings_at: Option<(usize, u64)>, strings: &mut Table) {
        let files = &self.dwarf.lines.files;
        let home = files.get(&0).map(|root| root.folder.clone()).filter(|folder| !folder.is_empty());
        let home = home.unwrap_or_else(|| self.compilation_folder());
        let (mut folders, mut entries) = (vec![&home[..]], Vec::new());
        let mut folder_numbers = HashMap::new();
        for (&number, file) in files {
            let folder = if file.folder == home { &[] } else { &file.folder[..] };
            let slash = memchr::memrchr(b'/', &file.name).filter(|&slash| slash + 1 < file.name.len());
            let (folder, name) = match slash.filter(|_| folder.is_empty() && number > 0) {
                Some(slash) => (&file.name[..slash.max(1)], &file.name[slash + 1..]),
                None => (folder, &file.name[..]),
            };
            let index = if folder.is_empty() { 0 } else { *folder_numbers.entry(folder).or_insert(folders.len()) };
            entries.push((name, index as u64, file));
            folders.extend((index == folders.len()).then_some(folder));
        }
        let Some((section, start)) = strings_at else {
            folders[1..].iter().for_each(|folder| _ = table.string(&self.mapped(folder)));
            table.put(&[0]);
            entries
                .iter()
                .for_each(|(name, folder, _)| _ = table.string(&self.mapped(name)).uleb(*folder).put(&[0, 0]));
            table.put(&[0]);
            return;
        };
        if !files.contains_key(&0) {
            entries.insert(0, entries[0]);
        }
        let mut offsets: HashMap<Vec<u8>, u64> = HashMap::new();
        let mut name = |table: &mut Table, text: &[u8]| {
            let offset = *offsets
                .entry(text.to_vec())
                .or_insert_with(|| (strings.string(text).bytes.len() - text.len() - 1) as u64);
            table.pointer((section, start + offset), 4);
        };
        // Each list starts with its columns, as pairs of a meaning and a form.
        table.put(&[1, 0x01, 0x1f]).uleb(folders.len() as u64);
        folders.iter().for_each(|folder| name(table, &self.mapped(folder)));
        let has_checksums = files.values().all(|file| file.checksum.is_some());
        let has_text = files.values().any(|file| file.text.is_some());
        table.put(&[2 + u8::from(has_checksums) + u8::from(has_text), 0x01, 0x1f, 0x02, 0x0f]);
        table.put(if has_checksums { &[0x05, 0x1e] } else { &[] }).put(if has_text {
            &[0x81, 0x40, 0x1f]
        } else {
            &[]
        });
        table.uleb(entries.len() as u64);
        for (base, folder, file) in entries {
            name(table, &self.mapped(base));
            table.uleb(folder);
            if let Some(checksum) = file.checksum.filter(|_| has_checksums) {
                table.put(&checksum.to_be_bytes());
            }
            if has_text {
                name(table, file.text.as_deref().filter(|text| !text.is_empty()).unwrap_or(b"\n"));
            }
        }
    }
}

/// The line program of one section. The numbers are DWARF's standard and extended opcodes.
fn write_sequence(table: &mut Table, section: usize, rows: &[(u64, Row)], end: u64, version: u16) {
    let (mut state, mut address) = (Row { file: 1, line: 1, ..Row::default() }, None);
    for &(offset, row) in rows {
        if row.file != state.file {
            table.put(&[4]).uleb(row.file.into());
        }
        if row.column != state.column {
            table.put(&[5]).uleb(row.column.into());
        }
        if row.discriminator != 0 && version >= 4 {
            table.put(&[0, 2 + row.discriminator.ilog2() as u8 / 7, 4]).uleb(row.discriminator.into());
        }
        if row.isa != state.isa {
            table.put(&[12]).uleb(row.isa.into());
        }
        let switches = [
            (row.not_a_statement != state.not_a_statement, 6),
            (row.starts_block, 7),
            (row.ends_prologue, 10),
            (row.starts_epilogue, 11),
        ];
        table.bytes.extend(switches.iter().filter(|switch| switch.0).map(|switch| switch.1));
        if address.is_none() {
            table.put(&[0, 9, 2]).pointer((section, offset), 8);
        }
        advance(table, i64::from(row.line) - i64::from(state.line), (offset - address.unwrap_or(offset)) / WORD);
        (state, address) = (row, Some(offset));
    }
    match (end - address.unwrap_or(end)) / WORD {
        0 => table,
        CONSTANT_ADVANCE => table.put(&[8]),
        words => table.put(&[2]).uleb(words),
    }
    .put(&[0, 1, 1]);
}

/// Moves the line and the address, and appends a row, in as few bytes as possible.
fn advance(table: &mut Table, mut lines: i64, words: u64) {
    let is_far = !(LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines);
    if is_far {
        table.put(&[3]).sleb(std::mem::take(&mut lines));
    }
    let special = |words: u64| u8::try_from((lines - LINE_BASE) as u64 + OPCODE_BASE + words * LINE_RANGE).ok();
    match (special(words), words.checked_sub(CONSTANT_ADVANCE).and_then(special)) {
        _ if (lines, words) == (0, 0) => table.put(&[1]),
        (Some(opcode), _) => table.put(&[opcode]),
        (_, Some(opcode)) => table.put(&[8, opcode]),
        _ => table.put(&[2]).uleb(words).put(&[special(0).filter(|_| !is_far).unwrap_or(1)]),
    };
}
