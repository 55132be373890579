//! Symbols that the loader will not find.

use std::collections::BTreeSet;

use gfxasm_code::Program;
use gfxasm_code::launch::{Launch, Launches};
use gfxasm_object::descriptor::Descriptor;
use gfxasm_object::elf::{Symbol, consts};
use gfxasm_support::Escaped;
use hashbrown::HashMap;

use super::Notes;

const RULE: &str = "symbol";

pub(super) fn check_file(program: &Program, launches: &Launches, notes: &mut Notes) {
    let object = program.object();
    if object.is_relocatable() || object.version().is_none() {
        return;
    }
    if object.static_symbols().is_empty() && !launches.all.is_empty() {
        let cause = "the file has no .symtab, where ROCm's loader looks for kernels unless LOADER_USE_DYNSYM is set";
        notes.warning(RULE, None, format_args!("{cause}; do not strip it, or strip only its debug sections"));
    }
    let mut undefined = BTreeSet::new();
    for section in object.sections() {
        for (entry, symbol) in program.relocations_in(section.index, 0, u64::MAX) {
            let is_missing = |symbol: &Symbol| symbol.shndx == consts::SHN_UNDEF && symbol.binding != consts::STB_WEAK;
            if let Some(symbol) = symbol.filter(|symbol| is_missing(symbol) && undefined.insert(symbol.name)) {
                let cause = format!("nothing in the file defines '{}'", Escaped(symbol.name));
                let effect = "so it loads only if the host or another code object does";
                notes.warning(RULE, Some((section.index, entry.offset)), format_args!("{cause}, {effect}; link it in"));
            }
        }
    }
}

/// The symbol of each descriptor, by the kernel's name.
pub(super) struct Descriptors<'a>(HashMap<&'a [u8], &'a Symbol<'a>>);

impl<'a> Descriptors<'a> {
    pub fn of(program: &'a Program<'a>) -> Descriptors<'a> {
        let defined = program.object().symbols().iter().filter(|symbol| symbol.section.is_some());
        Descriptors(defined.filter_map(|symbol| Some((symbol.name.strip_suffix(b".kd")?, symbol))).collect())
    }

    pub fn check(&self, launch: &Launch, notes: &mut Notes) {
        let Some(symbol) = self.0.get(launch.kernel.name).filter(|_| Descriptor::of(&launch.kernel).is_some()) else {
            return;
        };
        let (name, here) = (Escaped(launch.kernel.name), Some(launch.kernel.descriptor_place));
        let (what, fix) = match (symbol.other & 3, symbol.binding, symbol.kind) {
            (consts::STV_HIDDEN | consts::STV_INTERNAL, ..) => ("is hidden", format!(".protected {name}")),
            (_, consts::STB_LOCAL, _) => ("is local", format!(".globl {name}")),
            (_, _, consts::STT_OBJECT) => return,
            _ => ("is no object", format!(".type {name}.kd,@object")),
        };
        notes.error(
            RULE,
            here,
            format_args!("the symbol {name}.kd {what}, so the loader skips the kernel; write {fix}"),
        );
    }
}
