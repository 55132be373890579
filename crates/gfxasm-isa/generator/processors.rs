//! `processors.tbl`: features, and processors as sets of them.

use crate::class::Class;
use crate::source::{self, Line, camel_case};
use std::fmt::Write;

/// Features that change no instruction.
const MODES: [&str; 5] = ["large_file", "wave32", "wave64", "sramecc", "llvm22"];

pub struct Processor {
    pub name: String,
    aliases: String,
    elf_machine: u32,
    version: Vec<u32>,
    derived_from: Option<usize>,
    pub features: u64,
    /// Processors of one class have the same instructions.
    class: usize,
}

pub struct Processors {
    /// Name and description.
    features: Vec<(String, String)>,
    all: Vec<Processor>,
    /// The first processor of each class.
    classes: Vec<usize>,
}

impl Processors {
    pub fn read() -> Self {
        let mut table = Self { features: Vec::new(), all: Vec::new(), classes: Vec::new() };
        for line in source::read("processors.tbl") {
            match line.word(0) {
                "feature" => table.features.push((line.word(1).into(), line.words[2..].join(" "))),
                "processor" => table.all.push(table.processor(&line)),
                other => line.fail(format!("expected `feature` or `processor`, found `{other}`")),
            }
        }
        table.classify();
        table
    }

    fn classify(&mut self) {
        let modes = self.features.iter().enumerate().filter(|(_, (name, _))| MODES.contains(&name.as_str()));
        let modes: u64 = modes.map(|(index, _)| 1 << index).sum();
        for index in 0..self.all.len() {
            let alike = |&other: &usize| (self.all[other].features ^ self.all[index].features) & !modes == 0;
            self.all[index].class = self.classes.iter().position(alike).unwrap_or_else(|| {
                self.classes.push(index);
                self.classes.len() - 1
            });
        }
        assert!(self.classes.len() <= 64, "a set of classes is a u64");
    }

    pub fn classes(&self) -> impl Iterator<Item = Class<'_>> {
        self.classes.iter().enumerate().map(|(index, &first)| Class::new(self, index, &self.all[first]))
    }

    pub fn feature(&self, line: &Line, name: &str) -> u64 {
        let index = self.features.iter().position(|(known, _)| known == name);
        1 << index.unwrap_or_else(|| line.fail(format!("unknown feature `{name}`")))
    }

    fn processor(&self, line: &Line) -> Processor {
        let name = line.word(1).to_owned();
        let mut new = Processor {
            name,
            aliases: String::new(),
            elf_machine: 0,
            version: vec![],
            derived_from: None,
            features: 0,
            class: 0,
        };
        let mut relative = None;
        for word in &line.words[2..] {
            match (word.split_once('='), word.split_at(1)) {
                (Some(("elf", number)), _) => new.elf_machine = line.number(number),
                (Some(("version", parts)), _) => new.version = parts.split('.').map(|n| line.number(n)).collect(),
                (Some(("aka", names)), _) => new.aliases = names.replace(',', " "),
                (Some(("like", name)), _) => {
                    let index = self.all.iter().position(|known| known.name == name);
                    let index = index.unwrap_or_else(|| line.fail(format!("`{name}` is not defined above")));
                    new.features |= self.all[index].features;
                    relative = Some(index);
                }
                (_, ("+", feature)) => new.features |= self.feature(line, feature),
                (_, ("-", feature)) => new.features &= !self.feature(line, feature),
                _ if word == "derived" => new.derived_from = relative,
                _ => line.fail(format!("unexpected `{word}`")),
            }
        }
        if new.version.len() != 3 {
            line.fail("a processor needs version=MAJOR.MINOR.STEPPING");
        }
        if new.elf_machine != 0 && self.all.iter().any(|known| known.elf_machine == new.elf_machine) {
            line.fail("another processor has this ELF number");
        }
        new
    }

    pub fn emit(&self) -> Result<String, std::fmt::Error> {
        let mut out = String::from(
            "/// Something that some processors have.\n#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n\
             #[non_exhaustive]\npub enum Feature {\n",
        );
        for (name, description) in &self.features {
            writeln!(out, "/// {description}.\n{},", camel_case(name))?;
        }
        writeln!(out, "}}\nstatic FEATURES: [(Feature, &str); {}] = [", self.features.len())?;
        for (name, _) in &self.features {
            writeln!(out, "(Feature::{}, {name:?}),", camel_case(name))?;
        }
        writeln!(out, "];\nstatic PROCESSORS: [Row; {}] = [", self.all.len())?;
        for Processor { name, aliases, elf_machine, version, derived_from, features, class } in &self.all {
            writeln!(
                out,
                "Row {{ name: {name:?}, aliases: {aliases:?}, elf_machine: {elf_machine}, version: {version:?}, \
                 derived_from: {derived_from:?}, features: {features}, class: {class} }},"
            )?;
        }
        Ok(out + "];\n")
    }
}
