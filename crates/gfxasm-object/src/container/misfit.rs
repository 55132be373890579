//! What a host program expects of a code object, and a new one does not give.

use std::collections::{HashMap, HashSet};

use gfxasm_isa::{Setting, Target};
use gfxasm_support::Escaped;

use crate::CodeObject;
use crate::elf::Symbol;
use crate::elf::consts::{SHN_UNDEF, STB_LOCAL, STT_OBJECT};
use crate::metadata::Value;

const NARROWER_TARGET: &str = "narrower-target";
const MISSING_KERNEL: &str = "missing-kernel";
const ARGUMENTS: &str = "arguments";
const GROUP_SIZE: &str = "group-size";
const MISSING_VARIABLE: &str = "missing-variable";
const VARIABLE_SIZE: &str = "variable-size";

/// One reason why a program that was built with one object cannot use another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Misfit {
    /// One of [`Misfit::RULES`].
    pub rule: &'static str,
    /// The cause, with names escaped.
    pub message: String,
}

impl Misfit {
    /// The name of each kind.
    pub const RULES: [&str; 6] =
        [NARROWER_TARGET, MISSING_KERNEL, ARGUMENTS, GROUP_SIZE, MISSING_VARIABLE, VARIABLE_SIZE];
}

/// Why `new` cannot take the place of `old`, whose ID in its bundle is `entry`.
pub fn misfits(old: &CodeObject, entry: &[u8], new: &CodeObject) -> Vec<Misfit> {
    let mut found = Vec::new();
    let mut report = |rule, message| found.push(Misfit { rule, message });
    // The runtime chooses by the entry's ID, and only then looks at the object.
    let labelled = str::from_utf8(entry).ok().and_then(|id| Target::parse(&id[id.find("-gfx")? + 1..]).ok());
    if let (Ok(was), Ok(is)) = (old.target(), new.target()) {
        let serves = |mode: fn(Target) -> Setting| {
            mode(is) == Setting::Any || mode(is) == mode(was) || labelled.is_some_and(|label| mode(label) == mode(is))
        };
        if !serves(Target::xnack) || !serves(Target::sramecc) {
            report(NARROWER_TARGET, format!("it is for {is}, so it would not load everywhere that {was} does"));
        }
    }
    compare_kernels(old, new, &mut report);
    compare_variables(old, new, &mut report);
    found
}

type Report<'a> = &'a mut dyn FnMut(&'static str, String);

fn compare_kernels(old: &CodeObject, new: &CodeObject, report: Report) {
    let notes = |object: &CodeObject| object.metadata_notes().flat_map(Value::from_message_pack).collect::<Vec<_>>();
    let (old_notes, new_notes) = (notes(old), notes(new));
    let (described_before, described) = (descriptions(&old_notes), descriptions(&new_notes));
    let hidden = |object: &CodeObject| -> HashSet<Vec<u8>> {
        let local = object.symbols().iter().filter(|symbol| symbol.binding == STB_LOCAL);
        local.filter_map(|symbol| Some(symbol.name.strip_suffix(b".kd")?.to_vec())).collect()
    };
    let (was_hidden, is_hidden) = (hidden(old), hidden(new));
    let kept: HashSet<_> = new.kernels().iter().map(|kernel| kernel.name).collect();
    for name in old.kernels().iter().map(|kernel| kernel.name) {
        let shown = Escaped(name);
        match (described_before.get(name), described.get(name)) {
            _ if !kept.contains(name) => report(MISSING_KERNEL, format!("it lacks the kernel {shown}")),
            _ if is_hidden.contains(name) && !was_hidden.contains(name) => {
                report(MISSING_KERNEL, format!("it does not export the kernel {shown}"));
            }
            (Some(_), None) => report(MISSING_KERNEL, format!("its metadata lacks the kernel {shown}")),
            (Some(before), Some(after)) => compare_launches(shown, before, after, report),
            (None, _) => {}
        }
    }
}

/// Each kernel's metadata, by its symbol without `.kd`.
fn descriptions(notes: &[Value]) -> HashMap<&[u8], &Value> {
    let kernels = notes.iter().filter_map(|note| note.get("amdhsa.kernels")).flat_map(Value::elements);
    kernels.filter_map(|kernel| Some((kernel.get(".symbol")?.as_bytes()?.strip_suffix(b".kd")?, kernel))).collect()
}

fn compare_launches(name: Escaped, before: &Value, after: &Value, report: Report) {
    let (given, taken) = (arguments(before), arguments(after));
    if given != taken {
        let at = given.iter().zip(&taken).take_while(|(given, taken)| given == taken).count();
        let [given, taken] = [given, taken].map(|all| all.into_iter().nth(at).unwrap_or("nothing".to_owned()));
        report(ARGUMENTS, format!("as argument {} of {name}, the host passes {given}, and it takes {taken}", at + 1));
    }
    let largest = |kernel: &Value| kernel.get(".max_flat_workgroup_size")?.as_u64();
    let shape = |kernel: &Value| -> Option<Vec<u64>> {
        let sizes: Vec<u64> = kernel.get(".reqd_workgroup_size")?.elements().iter().filter_map(Value::as_u64).collect();
        sizes.iter().any(|&size| size != 0).then_some(sizes)
    };
    let launched = shape(before).map(|sizes| sizes.into_iter().fold(1, u64::saturating_mul)).or(largest(before));
    if let Some(needed) = shape(after).filter(|needed| Some(needed) != shape(before).as_ref()) {
        report(GROUP_SIZE, format!("{name} needs groups of {needed:?}, which the old kernel did not"));
    } else if let Some((was, is)) = launched.zip(largest(after)).filter(|(was, is)| is < was) {
        report(GROUP_SIZE, format!("{name} takes groups of at most {is}, and the host may launch {was}"));
    }
}

/// Those that the host passes, in words. The runtime fills in the hidden ones, wherever the metadata puts them.
fn arguments(kernel: &Value) -> Vec<String> {
    let described = |argument: &Value| {
        let kind = argument.get(".value_kind").and_then(Value::as_bytes).unwrap_or_default();
        let [size, offset] = [".size", ".offset"].map(|key| argument.get(key).and_then(Value::as_u64).unwrap_or(0));
        (!kind.starts_with(b"hidden_")).then(|| format!("{size} bytes at offset {offset} ({})", Escaped(kind)))
    };
    kernel.get(".args").map_or(&[][..], Value::elements).iter().filter_map(described).collect()
}

fn compare_variables(old: &CodeObject, new: &CodeObject, report: Report) {
    let is_variable = |symbol: &&Symbol| {
        // The compiler makes up a marker for each file that it reads, and no host asks for it.
        let is_own = symbol.name.ends_with(b".kd") || symbol.name.starts_with(b"__hip_cuid_");
        symbol.kind == STT_OBJECT && symbol.binding != STB_LOCAL && symbol.shndx != SHN_UNDEF && !is_own
    };
    let sizes: HashMap<_, _> =
        new.symbols().iter().filter(is_variable).map(|symbol| (symbol.name, symbol.size)).collect();
    for symbol in old.symbols().iter().filter(is_variable) {
        let (name, was) = (Escaped(symbol.name), symbol.size);
        match sizes.get(symbol.name) {
            None => report(MISSING_VARIABLE, format!("it lacks the variable {name}")),
            Some(&is) if is != was => {
                report(VARIABLE_SIZE, format!("{name} has {is} bytes, and the host expects {was}"))
            }
            Some(_) => {}
        }
    }
}

/// Why an object can never take another's place. `place` says where the old one is.
pub fn refusal(old: &CodeObject, place: &str, new: &CodeObject) -> Option<String> {
    if !super::has_same_target(old, new) {
        let unknown = format!("an unknown processor, with the ELF flags {:#x}", new.header().flags);
        let target = new.target().map_or(unknown, |target| target.to_string());
        return Some(format!("it is for {target}, so it cannot replace {place}"));
    }
    (new.is_relocatable() && !old.is_relocatable())
        .then(|| "it is not linked, so it would not load: assemble it with --emit hsaco".into())
}
