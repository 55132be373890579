//! `hazards.tbl`: each class becomes an expression, and each row a value. docs/hazards.md describes the syntax.

use crate::condition;
use crate::meanings::Meanings;
use crate::processors::Processors;
use crate::source::{self, Line, camel_case};

struct Table<'a> {
    processors: &'a Processors,
    meanings: &'a Meanings,
    /// Each `define` so far: its name, and what it stands for.
    defined: Vec<(String, String)>,
    /// The expression of each distinct class.
    classes: Vec<String>,
}

pub fn emit(processors: &Processors, meanings: &Meanings) -> String {
    let mut table = Table { processors, meanings, defined: Vec::new(), classes: Vec::new() };
    let (mut rows, mut gaps) = (String::new(), String::new());
    for line in source::blocks(&source::read("hazards.tbl")).map(source::joined) {
        match line.word(0) {
            "define" => table.defined.push((line.word(1).into(), line.words[2..].concat())),
            "unchecked" => {
                gaps += &format!("if {} {{ all.push({:?}); }}\n", table.applies(&line), line.words[2..].join(" "));
            }
            _ => rows += &format!("if {} {{ all.push({}); }}\n", table.applies(&line), table.hazard(&line)),
        }
    }
    let arms: String = table.classes.iter().enumerate().map(|(index, test)| format!("{index} => {test},\n")).collect();
    format!(
        "pub fn add_rows(target: Target, all: &mut Vec<Hazard>) {{\n{rows}}}\n\
         pub fn add_gaps(target: Target, all: &mut Vec<&'static str>) {{\n{gaps}}}\n\
         pub fn holds(class: u8, kind: Kind) -> bool {{\nlet form = Form::at(kind.form);\nmatch class {{\n{arms}_ => false }} }}\n"
    )
}

impl Table<'_> {
    /// The condition on the target in a line's second column.
    fn applies(&self, line: &Line) -> String {
        condition::emit(line.word(1), &|name| match name {
            "replays" | "in_wave64" => format!("{name}(target)"),
            _ => {
                self.processors.feature(line, name);
                format!("target.processor().has(Feature::{})", camel_case(name))
            }
        })
    }

    /// A `define` can use only those above it, so `known` says how many count.
    fn expression(&self, line: &Line, class: &str, known: usize) -> String {
        let vocabulary = &self.meanings.vocabulary;
        condition::emit(class, &|name| {
            if let Some(at) = self.defined[..known].iter().position(|(defined, _)| defined == name) {
                return self.expression(line, &self.defined[at].1, at);
            }
            // The compiler checks the names of effects, as it does those of the rows.
            match name.split_once('=') {
                Some((key @ ("unit" | "pipe" | "control"), value)) => {
                    format!("form.effects().{key} == crate::{}::{}", camel_case(key), camel_case(value))
                }
                Some(("space", value)) => format!("form.effects().space == Some(crate::Space::{})", camel_case(value)),
                Some((key @ "family", value)) => {
                    format!("form.layout().format().family == {}", vocabulary.value(line, key, value))
                }
                Some((key @ "extension", value)) => {
                    format!("form.layout().format().extension == Some({})", vocabulary.value(line, key, value))
                }
                Some((key, _)) => line.fail(format!("a class cannot ask for `{key}=`")),
                None if vocabulary.has(line, "property", name) => format!("kind.has(Property::{})", camel_case(name)),
                None => format!("matches!(form.meaning().operation, {})", self.meanings.pattern(line, name)),
            }
        })
    }

    fn class(&mut self, line: &Line, text: &str) -> String {
        let expression = self.expression(line, text, self.defined.len());
        let index = self.classes.iter().position(|known| *known == expression).unwrap_or_else(|| {
            self.classes.push(expression);
            self.classes.len() - 1
        });
        format!("Class({index})")
    }

    fn side(&mut self, line: &Line, text: &str) -> String {
        let (class, roles) = text.split_once(':').unwrap_or((text, ""));
        let roles: Vec<_> = roles.split_terminator(',').map(|name| format!("role::{}", name.to_uppercase())).collect();
        let roles = if roles.is_empty() { "0".into() } else { roles.join(" | ") };
        format!("Side {{ class: {}, roles: {roles} }}", self.class(line, class))
    }

    fn files(&self, line: &Line, text: &str) -> String {
        let text = self.defined.iter().find(|(name, _)| name == text).map_or(text, |(_, list)| list);
        let files = text.split(',').map(|name| match name {
            "-" => "",
            "sgpr" => "RegisterFile::Scalar, RegisterFile::Trap",
            "vgpr" => "RegisterFile::Vector",
            "agpr" => "RegisterFile::Accumulator",
            "vcc" => "RegisterFile::Vcc",
            "exec" => "RegisterFile::Exec",
            "m0" => "RegisterFile::M0",
            _ => line.fail(format!("`{name}` is no kind of register")),
        });
        format!("file_bits(&[{}])", files.collect::<Vec<_>>().join(", "))
    }

    fn hazard(&mut self, line: &Line) -> String {
        let options = line.words.iter().skip(6).map(|option| self.option(line, option) + ", ").collect::<String>();
        let [first, second] = [2, 3].map(|column| self.side(line, line.word(column)));
        let (name, files, distance) = (line.word(0), self.files(line, line.word(4)), distance(line, line.word(5)));
        format!("Hazard {{ name: {name:?}, {options}..Hazard::plain({first}, {second}, {files}, {distance}) }}")
    }

    /// The field of `Hazard` that an option sets, with its value.
    fn option(&mut self, line: &Line, option: &str) -> String {
        match option.split_once('=').unwrap_or_default() {
            // The compiler checks these names.
            ("when", relation) => format!("relation: Relation::{}", camel_case(relation)),
            ("counts", what) => format!("counts: Counts::{}", camel_case(what)),
            ("source", source) => format!("source: Source::{}", camel_case(source)),
            (key @ ("ends" | "ends_twice" | "after_ends" | "via" | "rewrite_ends"), text) => {
                format!("{key}: Some({})", self.class(line, text))
            }
            (key @ ("use_ends" | "after"), text) => format!("{key}: Some({})", self.side(line, text)),
            ("within", count) => format!("within: Some({})", line.number(count)),
            ("fix", fix @ ("vector_nops" | "vector_move" | "scalar_move" | "vcc_move" | "other_registers")) => {
                format!("fix: Fix::{}", camel_case(fix))
            }
            ("fix", counters) => {
                let values = counters.split(',').map(|name| self.meanings.vocabulary.value(line, "counter", name));
                format!("fix: Fix::Wait(&[{}])", values.collect::<Vec<_>>().join(", "))
            }
            _ => line.fail(format!("`{option}` is no option")),
        }
    }
}

fn distance(line: &Line, text: &str) -> String {
    match text.strip_prefix("passes") {
        Some("") => "Distance::Passes(0)".into(),
        Some(more) => {
            let more: i8 = more.parse().unwrap_or_else(|_| line.fail(format!("`{text}` is no distance")));
            format!("Distance::Passes({more})")
        }
        None if text == "any" => "Distance::Any".into(),
        None => format!("Distance::Fixed({})", line.number(text)),
    }
}
