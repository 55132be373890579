use std::io::{self, Write};

use gfxasm_analysis::info::{self, Argument, Kernel, NextStep, Object, Reduction, Registers, UnknownObject, Used};
use gfxasm_support::text::{Output, counted};
use serde::Serialize;

use super::escaped;
use crate::cli::failure::Outcome;
use crate::cli::input::{Found, Input, Question};

#[derive(Serialize)]
struct Numbered<'a, T> {
    index: usize,
    offset: usize,
    #[serde(flatten)]
    object: &'a T,
}

pub fn run(Question { file, json, selection }: Question) -> Outcome {
    let end = if json { "\n]}\n" } else { "" };
    Input::read_or_assemble(&file, &selection)?.print_each(&selection, end, |found, number, out| {
        // For a lone object, `--target` says how to read it.
        let unknown = found.object().target().err().filter(|_| found.in_container || selection.target.target.is_none());
        out.put(match (json, number) {
            (true, 0) => "{\"objects\":[\n",
            (true, _) => ",\n",
            (false, 0) => "",
            (false, _) => "\n",
        });
        let damage = if unknown.is_some() {
            let object = UnknownObject::of(found.object(), selection.kernel.as_ref());
            if json { print_json(out, &found, &object) } else { print_unknown(out, &found, &object) }?;
            object.damage
        } else {
            let object = info::describe(&found.program(&selection)?, selection.filter());
            if json { print_json(out, &found, &object) } else { print_object(out, &found, &object) }?;
            object.damage
        };
        out.flush_if_full()?;
        let damage = damage.iter().map(|cause| format!("its metadata cannot be read: {cause}"));
        let unknown = unknown.map(|cause| format!("{cause}; only what its metadata states is shown"));
        Ok(damage.chain(unknown).map(|warning| format!("{}: {warning}", found.describe())).collect())
    })
}

fn print_json(out: &mut Output, found: &Found, object: &impl Serialize) -> io::Result<()> {
    gfxasm_support::json::write(out, &Numbered { index: found.index, offset: found.embedded.offset, object })
}

fn print_heading(out: &mut dyn Write, found: &Found, target: &str, kernels: usize, functions: usize) -> io::Result<()> {
    let (object, heading) = (found.object(), if found.in_container { found.describe() } else { target.to_owned() });
    let kind = if object.is_relocatable() { "relocatable object" } else { "code object" };
    let version = object.version().map_or("outside the HSA ABI".to_owned(), |version| format!("version {version}"));
    let (kernels, functions) = (counted(kernels, "kernel"), counted(functions, "other function"));
    writeln!(out, "{heading}: {kind} {version}, {} bytes, {kernels}, {functions}", object.bytes().len())
}

fn print_object(out: &mut dyn Write, found: &Found, object: &Object) -> io::Result<()> {
    print_heading(out, found, &object.target, object.kernels.len(), object.functions)?;
    object.kernels.iter().try_for_each(|kernel| print_kernel(out, kernel))
}

fn print_unknown(out: &mut dyn Write, found: &Found, object: &UnknownObject) -> io::Result<()> {
    print_heading(out, found, object.target, object.kernels.len(), object.functions)?;
    object.stated_target.iter().try_for_each(|target| writeln!(out, "its metadata names {}", escaped(target)))?;
    for kernel in &object.kernels {
        writeln!(out, "\n{}", escaped(kernel.demangled.as_ref().unwrap_or(&kernel.name)))?;
        let rows = [
            ("VGPRs", kernel.vgprs, ""),
            ("SGPRs", kernel.sgprs, ""),
            ("LDS", kernel.lds_bytes, " bytes a work-group"),
            ("scratch", kernel.scratch_bytes, " bytes a work-item"),
            ("launch", kernel.wave, " lanes a wave"),
            ("arguments", kernel.argument_bytes, " bytes"),
        ];
        for (label, value, unit) in rows {
            value.iter().try_for_each(|value| writeln!(out, "  {label:<11}{value}{unit}"))?;
        }
        kernel.arguments.iter().flatten().try_for_each(|argument| print_argument(out, argument))?;
    }
    Ok(())
}

fn print_kernel(out: &mut dyn Write, kernel: &Kernel) -> io::Result<()> {
    writeln!(out, "\n{}", escaped(kernel.demangled.as_ref().unwrap_or(&kernel.name)))?;
    let mut row = |label: &str, parts: &[Option<String>]| {
        let text = parts.iter().flatten().map(String::as_str).collect::<Vec<_>>().join(", ");
        if text.is_empty() { Ok(()) } else { writeln!(out, "  {label:<11}{text}") }
    };
    let spilled = |count: Option<u64>| count.filter(|&count| count > 0).map(|count| format!("{count} spilled"));
    let allocated = |count: u32| format!("{count} allocated");
    row("symbol", &[kernel.demangled.as_ref().map(|_| escaped(&kernel.name).to_string())])?;
    row(
        "VGPRs",
        &[Some(kernel.vgprs.to_string()), Some(allocated(kernel.allocated_vgprs)), spilled(kernel.spilled_vgprs)],
    )?;
    row("AGPRs", &[(kernel.agprs > 0).then(|| kernel.agprs.to_string())])?;
    let sgprs = kernel.sgprs.map(|count| count.to_string());
    row("SGPRs", &[sgprs, kernel.allocated_sgprs.map(allocated), spilled(kernel.spilled_sgprs)])?;
    if let Some(used) = &kernel.used {
        row("used", &files(used).map(|(letter, it)| Some(format!("{} up to {letter}{}", it.count, it.highest?))))?;
        row("free", &[Some(free(used))])?;
    }
    row("LDS", &[Some(format!("{} bytes a work-group", kernel.lds_bytes))])?;
    let stack = kernel.dynamic_stack.then(|| "and a dynamic stack".to_owned());
    row("scratch", &[Some(format!("{} bytes a work-item", kernel.scratch_bytes)), stack])?;
    let required = kernel
        .required_workgroup_size
        .as_ref()
        .map(|sizes| sizes.iter().map(u64::to_string).collect::<Vec<_>>().join(" x "));
    let group = required.or(kernel.max_workgroup_size.map(|most| format!("up to {most}")));
    row("launch", &[Some(format!("waves of {}", kernel.wave)), group.map(|size| format!("work-groups of {size}"))])?;
    let occupancy = &kernel.occupancy;
    let limits =
        (!occupancy.limited_by.is_empty()).then(|| format!("limited by {}", occupancy.limited_by.join(" and ")));
    row("occupancy", &[Some(format!("{} of {} waves a SIMD", occupancy.waves, occupancy.most)), limits])?;
    row("next step", &[occupancy.next.as_ref().map(next_step)])?;
    let undescribed = kernel.arguments.is_none().then(|| "which no metadata describes".to_owned());
    row("arguments", &[Some(format!("{} bytes", kernel.argument_bytes)), undescribed])?;
    kernel.arguments.iter().flatten().try_for_each(|argument| print_argument(out, argument))
}

fn files(used: &Used) -> [(char, &Registers); 3] {
    [('v', &used.vgprs), ('a', &used.agprs), ('s', &used.sgprs)]
}

fn free(used: &Used) -> String {
    let runs = files(used).into_iter().flat_map(|(letter, it)| it.free.iter().map(move |run| (letter, *run)));
    let name = |(letter, [first, last]): (char, [u32; 2])| {
        if first == last { format!("{letter}{first}") } else { format!("{letter}[{first}:{last}]") }
    };
    match (used.doubt, runs.map(name).collect::<Vec<_>>()) {
        (Some(cause), _) => format!("not known, since {cause}"),
        (None, names) if names.is_empty() => "none".to_owned(),
        (None, names) => names.join(" "),
    }
}

fn next_step(step: &NextStep) -> String {
    let part = |(reduction, what): (Option<Reduction>, &str)| {
        reduction.map(|Reduction { most, excess, .. }| format!("at most {most} {what} ({excess} fewer)"))
    };
    let parts = [(step.vgprs, "VGPRs"), (step.sgprs, "SGPRs"), (step.lds_bytes, "bytes of LDS")];
    let parts: Vec<_> = parts.into_iter().filter_map(part).collect();
    format!("{} with {}", counted(step.waves as usize, "wave"), parts.join(" and "))
}

fn print_argument(out: &mut dyn Write, argument: &Argument) -> io::Result<()> {
    let [offset, size] =
        [argument.offset, argument.size].map(|number| number.map_or("?".to_owned(), |number| number.to_string()));
    let words = [&argument.kind, &argument.address_space, &argument.type_name, &argument.name];
    let words: Vec<_> = words.into_iter().flatten().map(|word| escaped(word).to_string()).collect();
    writeln!(out, "    at {offset:>4}  size {size:>3}  {}", words.join("  "))
}
