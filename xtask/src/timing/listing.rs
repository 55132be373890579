//! A compiler's assembly as functions whose lines can be changed and checked again.

use gfxasm_analysis::check;
use gfxasm_asm::{Options, Source};
use gfxasm_code::{Finding, Program};
use gfxasm_isa::Target;
use gfxasm_object::CodeObject;

use crate::Outcome;

/// The assembler cannot count the registers of code that picks them by an index.
const COUNTS: &str = ".amdhsa_next_free_vgpr 256\n.amdhsa_next_free_sgpr 96";

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// Labels and instructions, without comments.
    pub lines: Vec<String>,
}

pub fn mnemonic(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

pub fn is_label(line: &str) -> bool {
    line.ends_with(':')
}

/// Everything from a function's label to its `.Lfunc_end`, as LLVM prints them.
pub fn functions(source: &str) -> Vec<Function> {
    let (mut functions, mut declared, mut current) = (Vec::new(), None, None::<Function>);
    for line in source.lines().map(|line| line.split(';').next().unwrap_or_default().trim()) {
        if let Some(name) = line.strip_prefix(".type").and_then(|rest| rest.trim().strip_suffix(",@function")) {
            declared = Some(name);
        } else if line.strip_suffix(':').is_some_and(|label| Some(label) == declared) {
            current = declared.take().map(|name| Function { name: name.into(), is_kernel: false, lines: Vec::new() });
        } else if let Some(function) = current.as_mut().filter(|_| line.starts_with(".amdhsa_kernel")) {
            function.is_kernel = true;
        } else if line.starts_with(".Lfunc_end") {
            functions.extend(current.take());
        } else if let Some(function) = &mut current
            && (is_label(line) || line.starts_with(|first: char| first.is_ascii_alphabetic()))
        {
            function.lines.push(line.replace('\t', " "));
        }
    }
    functions
}

impl Function {
    /// A copy with one line replaced or left out.
    pub fn with(&self, index: usize, line: Option<String>) -> Function {
        let mut changed = self.clone();
        changed.lines.splice(index..=index, line);
        changed
    }

    /// What the rules `missing-wait` and `hazard` find in it.
    pub fn check(&self, target: Target) -> Outcome<Vec<Finding>> {
        let (name, body) = (&self.name, self.lines.join("\n"));
        let source = match self.is_kernel {
            true => format!(".kernel {name}\n{COUNTS}\n{body}\n.end_kernel\n"),
            false => format!(".type {name},@function\n{name}:\n{body}\n.size {name}, .-{name}\n"),
        };
        let mut options = Options::strict(Some(target));
        options.wave = Some(target.wave());
        let assembly = gfxasm_asm::assemble(&Source::new(name, source.into_bytes()), &options);
        let errors = || assembly.diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect::<String>();
        let bytes = assembly.object.as_ref().ok_or_else(errors)?.to_bytes();
        let program = Program::new(CodeObject::parse(&bytes)?, None, Some(target.wave()))?;
        let mut findings = check::check(&program, check::Options::default()).findings;
        findings.retain(|finding| ["missing-wait", "hazard"].contains(&finding.rule));
        Ok(findings)
    }
}
