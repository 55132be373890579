//! Collects the rows of the static arrays, each distinct row once.

use std::collections::HashMap;
use std::fmt::Write;

/// Rows as Rust expressions. Runs of rows are shared between those that ask for the same run.
#[derive(Default)]
pub struct Array {
    rows: Vec<String>,
    runs: HashMap<Vec<String>, usize>,
}

impl Array {
    /// The index of the run's first row.
    pub fn add_run(&mut self, run: Vec<String>) -> usize {
        *self.runs.entry(run).or_insert_with_key(|run| {
            self.rows.extend_from_slice(run);
            self.rows.len() - run.len()
        })
    }

    pub fn add(&mut self, row: String) -> usize {
        self.add_run(vec![row])
    }

    pub fn emit(&self, out: &mut String, name: &str, ty: &str) {
        emit_array(out, name, ty, &self.rows);
    }
}

/// Values that many rows share, each declared once.
#[derive(Default)]
pub struct Constants {
    pub declarations: String,
    names: HashMap<String, String>,
}

impl Constants {
    /// The name of the constant with this value.
    pub fn constant(&mut self, prefix: &str, ty: &str, value: String) -> String {
        let next = format!("{prefix}{}", self.names.len());
        let declare = |value: &String| {
            _ = writeln!(self.declarations, "const {next}: {ty} = {value};");
            next
        };
        self.names.entry(value).or_insert_with_key(declare).clone()
    }
}

/// A long row that repeats becomes a constant, which leaves the compiler much less to read.
pub fn emit_array(out: &mut String, name: &str, ty: &str, rows: &[String]) {
    let mut counts = HashMap::new();
    rows.iter().for_each(|row| *counts.entry(row).or_insert(0) += 1);
    let mut constants = Constants::default();
    let shortened = |row: &String| match row.len() < 64 || counts[row] == 1 {
        true => row.clone(),
        false => constants.constant(name, ty, row.clone()),
    };
    let rows: Vec<_> = rows.iter().map(shortened).collect();
    *out += &constants.declarations;
    _ = writeln!(out, "pub(crate) static {name}: [{ty}; {}] = [\n{}\n];", rows.len(), rows.join(",\n"));
}

/// The compiler reads a string many times as fast as a list of numbers.
pub fn emit_halves(out: &mut String, name: &str, numbers: &[u16]) {
    let bytes: Vec<_> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    _ = writeln!(out, "static {name}: Halves<{}> = Halves(*b\"{}\");", bytes.len(), bytes.escape_ascii());
}

pub fn emit_enum<'a>(out: &mut String, name: &str, variants: impl Iterator<Item = &'a str>) {
    let variants: Vec<_> = variants.map(crate::source::camel_case).collect();
    _ = writeln!(out, "#[derive(Clone, Copy, PartialEq, Eq)]\npub(crate) enum {name} {{ {} }}", variants.join(", "));
}

/// All names in one string, so that the arrays hold no pointers.
#[derive(Default)]
pub struct Strings {
    all: String,
    known: HashMap<String, usize>,
}

impl Strings {
    /// A `Text` expression.
    pub fn add(&mut self, text: &str) -> String {
        self.add_with_suffix(text, "")
    }

    /// The suffix is no part of the `Text`, but comes next in the string.
    pub fn add_with_suffix(&mut self, text: &str, suffix: &str) -> String {
        let start = *self.known.entry(format!("{text}{suffix}")).or_insert_with_key(|whole| {
            self.all += whole;
            self.all.len() - whole.len()
        });
        format!("Text({})", start << 8 | text.len())
    }

    /// The padding lets the printer copy a fixed number of bytes from any name.
    pub fn emit(&self, out: &mut String) {
        _ = writeln!(out, "static STRING_BYTES: [u8; {}] = *b\"{}{:64}\";", self.all.len() + 64, self.all, "");
    }
}

#[derive(Default)]
pub struct Output {
    pub strings: Strings,
    pub fields: Array,
    pub formats: Array,
    pub slots: Array,
    pub steps: Constants,
    pub plans: Array,
    pub layouts: Array,
    pub effects: Array,
    pub meanings: Array,
    pub forms: Array,
}
