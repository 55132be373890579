//! `operations/*.tbl`: one row for each operation, across all generations.

use crate::class::Class;
use crate::source::{self, Line};

pub struct Row {
    /// The format of the section that the row stands in.
    format: String,
    pub line: Line,
}

/// What a row says of one class of processors.
pub struct Operation<'a> {
    /// The printed name comes last.
    pub names: Vec<&'a str>,
    pub shape: &'a str,
    pub format: &'a str,
    pub opcode: u32,
    pub flags: Vec<&'a str>,
}

pub fn read() -> Vec<Row> {
    let mut format = String::new();
    let mut rows = Vec::new();
    for block in source::blocks(&source::read_folder("operations")) {
        let mut line = block[0].clone();
        line.words.extend(block[1..].iter().flat_map(|more| more.words.clone()));
        match line.word(0) {
            "format" => format = line.word(1).into(),
            _ => rows.push(Row { format: format.clone(), line }),
        }
    }
    rows
}

impl Row {
    /// Later words override earlier ones, so a row reads from the oldest generation to the newest.
    pub fn resolve(&self, class: Class) -> Option<Operation<'_>> {
        let line = &self.line;
        let (mut names, mut aliases) = (vec![line.word(0)], Vec::new());
        let (mut shape, mut place, mut flags) = (line.word(1), "-", Vec::new());
        for word in line.words[2..].iter().filter_map(|word| class.admit(line, word)) {
            match word.split_once('=') {
                Some(("needs", condition)) if !class.meets(line, condition) => return None,
                Some(("needs", _)) => {}
                Some(("name", name)) => names.push(name),
                Some(("only", name)) => names = vec![name],
                Some(("alias", name)) => aliases.push(name),
                Some(("shape", other)) => shape = other,
                Some((condition, opcode)) if class.meets(line, condition) => place = opcode,
                Some(_) => {}
                None => flags.push(word),
            }
        }
        let (format, opcode) = place.split_once(':').unwrap_or((&self.format, place));
        aliases.extend(names);
        (opcode != "-").then(|| Operation { names: aliases, shape, format, opcode: line.number(opcode), flags })
    }
}
