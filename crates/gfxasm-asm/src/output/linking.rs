//! Links assembled sources and objects, and puts the linker's errors at their source lines.

use gfxasm_isa::Codec;
use gfxasm_object::elf::Elf;
use gfxasm_object::elf::consts::{SHF_EXECINSTR, STB_LOCAL};
use gfxasm_object::link::{self, LinkOptions, Problem, Site};
use gfxasm_object::relocation;
use gfxasm_object::write::{Home, Object, Relocation, Section, Symbol};
use gfxasm_support::Escaped;
use hashbrown::HashSet;

use crate::assembler::ERRORS_WITH_HINTS;
use crate::diagnostic::Fault;
use crate::options::rule;
use crate::output::finish::Origins;
use crate::read::source::Location;
use crate::{Assembly, Diagnostic, Severity};

/// The inputs of one link.
#[derive(Debug, Default)]
pub struct Linker {
    objects: Vec<Object>,
    names: Vec<(String, Origins)>,
    /// Whether an object lacks instructions that were refused.
    has_partial: bool,
    /// Whether a source gave nothing, so that its symbols are unknown.
    has_missing: bool,
}

impl Linker {
    /// Adds an object that was read from the file `name`.
    pub fn add_object(&mut self, name: &str, object: Object) {
        self.objects.push(object);
        self.names.push((Escaped(name.as_bytes()).to_string(), Origins::default()));
    }

    /// Adds what a source gave, if that is an object.
    pub fn add_assembly(&mut self, name: &str, assembly: Assembly) {
        self.has_partial |= assembly.partial.is_some();
        self.has_missing |= assembly.object.is_none() && assembly.partial.is_none();
        if let Some(object) = assembly.object.or(assembly.partial) {
            self.objects.push(object);
            self.names.push((name.to_owned(), assembly.origins));
        }
    }

    /// What has been added.
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// The code object, unless a diagnostic is an error.
    pub fn link(&self, options: &LinkOptions) -> (Option<Vec<u8>>, Vec<Diagnostic>) {
        let (file, problems) = link::link(&self.objects, options);
        let diagnostic = |(number, problem)| self.diagnostic(problem, number < ERRORS_WITH_HINTS);
        (file.filter(|_| !self.has_partial), problems.iter().enumerate().map(diagnostic).collect())
    }

    /// The symbols that no input defines, for a run that has failed already. It gives none where an earlier error may
    /// be their cause.
    pub fn undefined_symbols(&self, options: &LinkOptions) -> Vec<Diagnostic> {
        let mut diagnostics = if self.has_missing { Vec::new() } else { self.link(options).1 };
        diagnostics.retain(|diagnostic| diagnostic.rule == Some(rule::UNDEFINED_SYMBOL));
        diagnostics
    }

    /// As [`link`](Self::link), but gives only the bytes of the code sections, which must not refer to others.
    pub fn code(&self, options: &LinkOptions) -> (Option<Vec<u8>>, Vec<Diagnostic>) {
        let sections = self.objects.iter().flat_map(|object| &object.sections);
        let code: Vec<_> =
            sections.filter(|section| section.flags & u64::from(SHF_EXECINSTR) != 0 && section.size() > 0).collect();
        if let [only] = code[..]
            && only.relocations.is_empty()
            && !self.has_partial
        {
            return (Some(only.data.clone()), Vec::new());
        }
        let (mut file, mut diagnostics) = self.link(options);
        if let Some(site) = file.as_ref().and_then(|_| self.reference_to_data()) {
            let severity = if options.allows_missing_data { Severity::Warning } else { Severity::Error };
            let message = "this refers to data outside the code, and the code alone would lack it";
            let hint = Some("make a code object, or put the data in .text".to_owned());
            diagnostics.push(Diagnostic {
                hint,
                rule: Some(rule::MISSING_DATA),
                ..self.at_site(severity, site, message, None)
            });
            file = file.filter(|_| options.allows_missing_data);
        }
        let code = file.and_then(|file| {
            let (elf, mut code) = (Elf::parse(&file).ok()?, Vec::new());
            let sections = || elf.sections().iter().filter(|section| section.is_code());
            let start = sections().next().map_or(0, |first| first.address);
            for section in sections() {
                code.resize((section.address - start) as usize, 0);
                code.extend_from_slice(section.data);
            }
            Some(code)
        });
        (code, diagnostics)
    }

    /// The first place in code that needs another section, or the table of addresses that the linker makes.
    fn reference_to_data(&self) -> Option<Site> {
        let is_code = |section: &Section| section.flags & u64::from(SHF_EXECINSTR) != 0;
        let is_data = |object: &Object, symbol: &Symbol| match symbol.home {
            Home::Section(section) => !is_code(&object.sections[section]),
            home => home == Home::Common,
        };
        let shared = self.objects.iter().flat_map(|object| {
            object.symbols.iter().filter(move |symbol| symbol.binding != STB_LOCAL && is_data(object, symbol))
        });
        let shared: HashSet<&[u8]> = shared.map(|symbol| &symbol.name[..]).collect();
        self.objects.iter().enumerate().find_map(|(number, object)| {
            let needs_data = |entry: &Relocation| {
                let symbol = entry.symbol.map(|symbol| &object.symbols[symbol]);
                relocation::specifier(entry.kind).is_some_and(|name| name.starts_with("got"))
                    || symbol.is_some_and(|it| {
                        is_data(object, it) || it.binding != STB_LOCAL && shared.contains(&it.name[..])
                    })
            };
            object.sections.iter().enumerate().filter(|(_, section)| is_code(section)).find_map(|(section, code)| {
                Some(Site::Relocation { object: number, section, index: code.relocations.iter().position(needs_data)? })
            })
        })
    }

    fn at_site(&self, severity: Severity, site: Site, message: &str, earlier: Option<Location>) -> Diagnostic {
        match (self.location(site), self.describe(site)) {
            (Some(location), _) => Diagnostic::at(severity, &location, Fault::at(0, message).earlier(earlier)),
            (None, Some(place)) => Diagnostic::new(severity, format!("{place}: {message}"), None),
            (None, None) => Diagnostic::new(severity, message, None),
        }
    }

    fn location(&self, site: Site) -> Option<Location> {
        match site {
            Site::Symbol { object, symbol } => self.names[object].1.of_symbol(symbol),
            Site::Relocation { object, section, index } => {
                self.names[object].1.relocations.get(section)?.get(index).cloned()
            }
            _ => None,
        }
    }

    /// A site in a file that has no source.
    fn describe(&self, site: Site) -> Option<String> {
        Some(match site {
            Site::Object(object) | Site::Symbol { object, .. } => self.names[object].0.clone(),
            Site::Relocation { object, section, index } => {
                let section = &self.objects[object].sections[section];
                format!(
                    "{}:({}+{:#x})",
                    self.names[object].0,
                    Escaped(&section.name),
                    section.relocations[index].offset
                )
            }
            _ => return None,
        })
    }

    fn diagnostic(&self, problem: &Problem, gives_hint: bool) -> Diagnostic {
        let severity = if problem.is_fatal { Severity::Error } else { Severity::Warning };
        let earlier = problem.earlier.and_then(|site| self.location(site));
        let hint = match (&problem.undefined, problem.earlier) {
            (Some(name), _) => gives_hint.then(|| self.nearest(name)).flatten(),
            (_, Some(site)) if earlier.is_none() => self.describe(site).map(|place| format!("the other is in {place}")),
            _ => problem.hint.clone(),
        };
        let mut diagnostic = self.at_site(severity, problem.site, &problem.message, earlier);
        diagnostic.hint = diagnostic.hint.or(hint);
        diagnostic.rule = problem.undefined.as_ref().map(|_| rule::UNDEFINED_SYMBOL);
        diagnostic
    }

    /// The register or symbol that an undefined name most likely meant.
    fn nearest(&self, name: &[u8]) -> Option<String> {
        let digit = |&byte: &u8| match byte {
            b'O' | b'o' => b'0',
            b'l' | b'I' => b'1',
            other => other,
        };
        let (letter, rest) = name.split_first()?;
        let digits: Vec<u8> = [letter.to_ascii_lowercase()].into_iter().chain(rest.iter().map(digit)).collect();
        let mut registers = [name.to_ascii_lowercase(), digits, name[..name.len() - 1].to_vec()].into_iter();
        if let Some(register) = registers.find(|each| each.len() > 1 && Codec::is_register_name(each)) {
            return Some(format!("did you mean the register {}?", Escaped(&register)));
        }
        let symbols =
            self.objects.iter().flat_map(|object| &object.symbols).filter(|symbol| symbol.home != Home::Undefined);
        if symbols.clone().any(|symbol| symbol.name == name) {
            return Some("another file defines it, but does not export it with .globl".to_owned());
        }
        crate::diagnostic::suggestion(name, symbols.map(|symbol| &symbol.name[..]))
    }
}
