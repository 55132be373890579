use std::io::{self, Write};
use std::path::Path;

use gfxasm_analysis::explain::{self, Encoding, Explanation, Field, Form, Meaning, Overview, Use};
use gfxasm_analysis::loose;
use gfxasm_asm::Source;
use gfxasm_code::Region;
use gfxasm_isa::{Codec, Processor, Target};

use crate::cli::arguments::TargetArguments;
use crate::cli::failure::{Exit, Failure, Outcome, to_stderr};
use crate::cli::files;

const ARGUMENT: &str = "<argument>";

#[derive(clap::Args)]
pub struct Arguments {
    /// A mnemonic, or an instruction as text or as bytes or words such as `7E0CDD04`; - reads it from standard input
    #[arg(value_name = "TEXT OR BYTES", required = true, allow_negative_numbers = true)]
    words: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetArguments,
}

pub fn run(Arguments { words, json, target }: Arguments) -> Outcome {
    let text = match &words[..] {
        [dash] if dash == "-" => files::read_text(Path::new(dash))?,
        _ => words.join(" "),
    };
    let (overview, out) = (Overview::of(text.trim(), target.given()?, target.wave), &mut files::stdout());
    if let Some(overview) = overview.as_ref().filter(|it| it.needs_operands) {
        return Ok(if json { super::print_json(out, overview) } else { print_overview(out, overview) }?);
    }
    let (bytes, target) = match loose::parse(&text, None) {
        Ok(bytes) => (bytes, target.required()?),
        // Every mnemonic but `exp` has an underscore.
        Err(error) if !text.contains('_') && !text.to_ascii_lowercase().contains("exp") => {
            to_stderr(format_args!("{ARGUMENT}:{error}"));
            return Err(Failure::reported(Exit::BadInput));
        }
        Err(_) => assemble(&text, target)?,
    };
    let codec = Codec::strict(target);
    let mut steps = Region::loose(&bytes, codec).steps();
    let step = steps.next().ok_or_else(|| Failure::usage("there is no instruction to explain"))?;
    let instruction = step.decoded.map_err(|error| {
        let elsewhere = explain::elsewhere(&bytes, &codec, usize::MAX).map(|readings| format!("\nhint: {readings}"));
        Failure::new(Exit::No, format_args!("on {target}, {error}{}", elsewhere.unwrap_or_default()))
    })?;
    if steps.next().is_some() {
        let (size, all) = (instruction.size(), bytes.len());
        return Err(Failure::usage(format_args!(
            "the instruction ends after {size} of these {all} bytes; `disasm --hex` lists several"
        )));
    }
    let mut explanation = Explanation::of(&instruction, codec);
    explanation.forms = overview.map_or(Vec::new(), |overview| overview.forms);
    Ok(if json { super::print_json(out, &explanation) } else { print(out, &explanation) }?)
}

fn assemble(text: &str, given: TargetArguments) -> Outcome<(Vec<u8>, Target)> {
    let source = Source::new(ARGUMENT, text.as_bytes().to_vec());
    let (made, diagnostics) = explain::assemble(&source, given.given()?, given.wave);
    super::report(&diagnostics)?;
    made.ok_or(Failure::reported(Exit::No))
}

fn print_meanings(out: &mut dyn Write, meanings: &[Meaning]) -> io::Result<()> {
    meanings.iter().try_for_each(|it| {
        let grade = it.grading.as_ref().map(ToString::to_string);
        let grade = grade.unwrap_or_else(|| format!("none, since {}", it.lacking.as_deref().unwrap_or_default()));
        writeln!(out, "{}: {}\n  grade: {grade}", it.operation, it.meaning)
    })
}

fn print_overview(out: &mut dyn Write, it: &Overview) -> io::Result<()> {
    writeln!(out, "{}\n{}, wave{}: {}", it.mnemonic, it.target, it.wave, it.unit)?;
    print_meanings(out, &it.operations)?;
    print_forms(out, &it.forms)?;
    writeln!(out, "\non each processor")?;
    it.names.iter().try_for_each(|name| {
        writeln!(out, "  {}: {}", name.mnemonic, Processor::runs(|it| name.processors.contains(&it.name())))
    })
}

/// Each form names its modifiers, and each modifier is described once, after them all.
fn print_forms(out: &mut dyn Write, forms: &[Form]) -> io::Result<()> {
    let mut modifiers = Vec::new();
    for form in forms {
        writeln!(out, "\n{}    ({}, {} bytes)", form.syntax, form.format, form.size)?;
        for operand in &form.operands {
            let registers = operand.registers.filter(|&count| count > 1).map(|count| format!("{count} registers"));
            let parts = [operand.role, operand.ty, registers.as_deref()].into_iter().flatten().collect::<Vec<_>>();
            writeln!(out, "  {:<10} {:<34} {}", operand.name, parts.join(", "), operand.takes)?;
        }
        let names: Vec<_> = form.modifiers.iter().map(|modifier| modifier.name).collect();
        (!names.is_empty()).then(|| writeln!(out, "  {:<10} {}", "modifiers", names.join(" "))).transpose()?;
        form.example.iter().try_for_each(|example| writeln!(out, "  {:<10} {example}", "example"))?;
        modifiers.extend(form.modifiers.iter().filter(|it| !modifiers.contains(it)).collect::<Vec<_>>());
    }
    (!modifiers.is_empty()).then(|| writeln!(out, "\nmodifiers")).transpose()?;
    modifiers.iter().try_for_each(|it| {
        let spellings = Some(it.spellings.join(" ")).filter(|spellings| spellings != it.name);
        writeln!(out, "  {:<10} {}", it.name, it.meaning)?;
        spellings.iter().try_for_each(|spellings| writeln!(out, "  {:<10} {spellings}", ""))
    })
}

fn print(out: &mut dyn Write, it: &Explanation) -> io::Result<()> {
    writeln!(out, "{}\n{}, wave{}: {}, {} bytes, {}", it.text, it.target, it.wave, it.format, it.size, it.unit)?;
    print_meanings(out, &it.operations)?;
    for (index, word) in it.words.iter().enumerate() {
        writeln!(out, "\nword {index}: {word:08X}")?;
        let fields: Vec<_> = it.fields.iter().rev().filter(|field| usize::from(field.low_bit / 32) == index).collect();
        print_word(out, &fields)?;
    }
    writeln!(out, "\nreads   {}\nwrites  {}", uses(&it.reads), uses(&it.writes))?;
    if it.indexed {
        writeln!(out, "        An index that is set at run time picks the registers.")?;
    }
    it.fault.iter().try_for_each(|fault| writeln!(out, "\n{} forbids it: {fault}", it.target))?;
    print_forms(out, &it.forms)?;
    writeln!(out, "\non each processor")?;
    it.encodings.iter().try_for_each(|encoding| print_encoding(out, encoding))
}

/// A box for each field, from the highest bit down.
fn print_word(out: &mut dyn Write, fields: &[&Field]) -> io::Result<()> {
    let cells = |field: &&Field| {
        let (low, high) = (field.low_bit, field.low_bit + field.width - 1);
        let place = if low == high { low.to_string() } else { format!("{high}:{low}") };
        let value = match field.value {
            _ if field.unused => "unused".to_owned(),
            small @ ..10 => small.to_string(),
            value => format!("{value:#x}"),
        };
        [place, field.name.to_owned(), format!("{:01$b}", field.value, field.width.into()), value]
    };
    let columns: Vec<_> = fields.iter().map(cells).collect();
    let widths: Vec<_> = columns.iter().map(|cells| cells.iter().map(String::len).max().unwrap_or(0)).collect();
    let rule = |joint| widths.iter().map(|&width| "─".repeat(width + 2)).collect::<Vec<_>>().join(joint);
    let row = |index: usize, wall| {
        columns
            .iter()
            .zip(&widths)
            .map(|(cells, width)| format!(" {:^width$} ", cells[index]))
            .collect::<Vec<_>>()
            .join(wall)
    };
    writeln!(out, " {}\n┌{}┐", row(0, " ").trim_end(), rule("┬"))?;
    (1..4).try_for_each(|index| writeln!(out, "│{}│", row(index, "│")))?;
    writeln!(out, "└{}┘", rule("┴"))
}

fn uses(all: &[Use]) -> String {
    let one = |it: &Use| {
        format!("{} ({}{})", it.register, it.field.unwrap_or("implicit"), if it.partial { ", in part" } else { "" })
    };
    if all.is_empty() { "no register".to_owned() } else { all.iter().map(one).collect::<Vec<_>>().join(", ") }
}

fn print_encoding(out: &mut dyn Write, encoding: &Encoding) -> io::Result<()> {
    let words: Vec<_> = encoding.words.iter().map(|word| format!("{word:08X}")).collect();
    match &encoding.refusal {
        None => writeln!(out, "  {}  {}", words.join(" "), encoding.mnemonic)?,
        Some(cause) => writeln!(out, "  {} takes other operands: {cause}", encoding.mnemonic)?,
    }
    encoding.processors.chunks(10).try_for_each(|names| writeln!(out, "      {}", names.join(" ")))
}
