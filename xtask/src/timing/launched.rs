//! The project's own kernels that can be run, compiled by clang.

use std::path::Path;

use gfxasm_analysis::check;
use gfxasm_asm::{Linker, Options, Source};
use gfxasm_code::{Finding, Lines, Program};
use gfxasm_exec::{Launch, Report, Settings};
use gfxasm_isa::Target;
use gfxasm_object::CodeObject;

use crate::Outcome;

const KERNELS: &str = include_str!("../../data/launched.cl");
const LAUNCH: &str = "groups = [2]\ngroup_size = [256]\n[[argument]]\ntype = 'u32'\ncount = 2048\n\
                      [[argument]]\ntype = 'u32'\ncount = 2048\nfill = 'random'\n";

/// Each kernel's name and assembly. `level` is a flag such as `-O2`.
pub fn compile(clang: &Path, target: Target, level: &str) -> Outcome<Vec<(String, String)>> {
    let mut parts = KERNELS.split("// ----\n");
    let common = parts.next().unwrap_or_default();
    let compiled = |kernel: &str| {
        let flags = ["-x", "cl", "-cl-std=CL1.2", "-cl-no-stdinc", level];
        let name = kernel.split(['(', ')']).nth(1).unwrap_or_default();
        Ok((name.to_owned(), super::compile(clang, target, &flags, &format!("{common}{kernel}"))?))
    };
    parts.map(compiled).collect()
}

/// A code object, with the lines of its assembly.
pub struct Built {
    object: Vec<u8>,
    lines: Lines,
}

impl Built {
    pub fn new(source: &str, target: Target) -> Outcome<Built> {
        let mut options = Options::strict(Some(target));
        (options.wave, options.record_instructions) = (Some(target.wave()), true);
        let assembly = gfxasm_asm::assemble(&Source::new("kernel.s", source.as_bytes().to_vec()), &options);
        let errors = || assembly.diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect::<String>();
        let relocatable = assembly.object.as_ref().ok_or_else(errors)?.to_bytes();
        let mut linker = Linker::default();
        linker.add_object("kernel.o", gfxasm_object::write::Object::parse(&relocatable)?);
        let object = linker.link(&options.link_options()).0.ok_or("the kernel cannot be linked")?;
        Ok(Built { lines: Lines::from_assembly(&assembly, &CodeObject::parse(&object)?), object })
    }

    pub fn check(&self) -> Outcome<Vec<Finding>> {
        let mut options = check::Options::default();
        options.lines = Some(&self.lines);
        Ok(check::check(&Program::new(CodeObject::parse(&self.object)?, None, None)?, options).findings)
    }

    /// With the sanitizers on.
    pub fn run(&self, profiles: bool) -> Outcome<Report> {
        let mut settings = Settings::default();
        (settings.sanitizes, settings.profiles, settings.max_steps) = (true, profiles, 1 << 20);
        Ok(Launch::parse(LAUNCH, Path::new(""))?.run(&self.object, Some(&self.lines), &settings)?)
    }
}
