//! A report as one HTML page, which loads nothing and runs no script.

use std::fmt::{self, Write};

use gfxasm_support::HtmlText;

use crate::report::text::{abi_summary, also_at, groups};
use crate::report::{Answer, Check, Difference, Execution, Field, ObjectReport, SelectedInstruction, Status};
use crate::{Report, Verdict, counted};

/// A browser takes seconds to lay out more pictures than this.
const MOST_PICTURES: usize = 500;

pub(crate) fn page(report: &Report) -> String {
    let mut page = String::new();
    write_page(&mut page, report).expect("a string takes any text");
    page
}

/// Each row's first cell heads it. A cell that is a status gets that status's colour.
fn table<const N: usize>(
    out: &mut String,
    id: &str,
    heads: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    write!(out, "<div class=scroll><table class='grid {id}'><tr>")?;
    heads.iter().try_for_each(|head| write!(out, "<th scope=col>{head}"))?;
    for row in rows {
        write!(out, "\n<tr>")?;
        for cell in row {
            match &*cell {
                "passed" | "failed" | "unavailable" => write!(out, "<td class={cell}><b>{cell}</b>")?,
                _ => write!(out, "<td>{}", HtmlText(cell))?,
            }
        }
    }
    writeln!(out, "</table></div>")
}

fn write_page(out: &mut String, report: &Report) -> fmt::Result {
    let (statement, name) = (HtmlText(&report.statement), HtmlText(&report.artifact.name));
    let tone = match report.verdict {
        Verdict::Qualified => Status::Passed,
        Verdict::Failed => Status::Failed,
        Verdict::Unconfirmed | Verdict::Unjudged => Status::Unavailable,
    };
    writeln!(out, "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>")?;
    writeln!(out, "<meta name=viewport content='width=device-width, initial-scale=1'>")?;
    writeln!(
        out,
        "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    )?;
    writeln!(out, "<title>{statement}: {name}</title>\n<style>\n{}</style>", include_str!("report.css"))?;
    writeln!(out, "<h1 class={}>{statement}</h1>", tone.name())?;
    writeln!(out, "<p><code>{name}</code>: {}, {}.", counted(report.counts.total(), "instruction"), report.counts)?;
    if !report.selection.is_empty() {
        writeln!(out, "Selected by {}.", HtmlText(report.selection.join(", ")))?;
    }
    writeln!(out, "<h2>Evidence</h2>")?;
    table(out, "classes", ["Class", "Status", "Reason", "What a pass supports"], report.evidence_rows())?;
    if let Some(class) = report.first_unavailable_row() {
        writeln!(out, "<p>The first unavailable class is: <b>{class}</b>.")?;
    }
    writeln!(out, "<h2>Unproven</h2><ul>")?;
    report.unproven.iter().try_for_each(|limit| writeln!(out, "<li>{}", HtmlText(limit)))?;
    writeln!(out, "</ul>")?;
    let faults: Vec<_> = report.expectation.iter().flat_map(|expectation| expectation.faults()).collect();
    if !faults.is_empty() {
        writeln!(out, "<h2>Not as expected</h2><ul>")?;
        faults.iter().try_for_each(|fault| writeln!(out, "<li>{}", HtmlText(fault)))?;
        writeln!(out, "</ul>")?;
    }
    report.execution.iter().try_for_each(|execution| write_execution(out, execution))?;
    let mut pictures = MOST_PICTURES;
    report.objects.iter().try_for_each(|object| write_object(out, report, object, &mut pictures))?;
    write_provenance(out, report)?;
    writeln!(
        out,
        "<p>Made by gfxasm {}. <code>gfxasm replay</code> checks the packet.",
        HtmlText(&report.gfxasm_version)
    )
}

fn write_execution(out: &mut String, execution: &Execution) -> fmt::Result {
    const MOST_ROWS: usize = 500;
    writeln!(out, "<h2>Run on the model of {}</h2>", HtmlText(&execution.target))?;
    writeln!(out, "<p>gfxasm's model, version {}, ran these on the CPU.", HtmlText(&execution.model_version))?;
    let launches = execution.launches.iter().map(|it| {
        let (steps, result) = (it.wave_instructions.to_string(), it.lines().collect::<Vec<_>>().join("; "));
        [it.launch.name.clone(), it.kernel.clone(), it.status.name().into(), steps, result]
    });
    table(out, "launches", ["Launch", "Kernel", "Status", "Wave instructions", "Result"], launches)?;
    writeln!(out, "<h3>Executed by the model</h3>")?;
    let rows =
        execution.instructions.iter().map(|it| [it.mnemonic.clone(), it.operation.clone(), it.grading.to_string()]);
    table(out, "executed", ["Instruction", "Operation", "Grade"], rows)?;
    if !execution.not_executed.is_empty() {
        writeln!(out, "<h3>Selected, and never executed</h3>")?;
        let rows = execution.not_executed.iter().map(|it| [format!("{:#x}", it.address), it.text.clone()]);
        table(out, "missed", ["Address", "Instruction"], rows.take(MOST_ROWS))?;
    }
    execution.unshown(MOST_ROWS).iter().try_for_each(|rest| writeln!(out, "<p>… {}.", HtmlText(rest)))
}

fn write_checks<'a>(out: &mut String, checks: impl Iterator<Item = &'a Check>) -> fmt::Result {
    let status = |check: &Check| if check.status == Status::Unavailable { "not judged" } else { check.status.name() };
    let rows: Vec<_> =
        checks.map(|c| [&*c.subject, &c.by, &c.claimed, &c.found, status(c)].map(String::from)).collect();
    if rows.is_empty() {
        Ok(())
    } else {
        table(out, "checks", ["About", "Who", "Says", "gfxasm reads", "Status"], rows)
    }
}

fn write_object(out: &mut String, report: &Report, object: &ObjectReport, pictures: &mut usize) -> fmt::Result {
    writeln!(out, "<h2><code>{}</code> for {}</h2>", HtmlText(&object.name), HtmlText(&object.target))?;
    let crossed = object.boundaries;
    let parts =
        [(crossed.sequences, "ordered sequence"), (crossed.literals, "literal"), (crossed.labels, "label reference")];
    let parts = parts.map(|(count, noun)| counted(count, noun)).join(", ");
    writeln!(out, "<p>The selection has {parts} and {}.", counted(crossed.relocations, "relocation"))?;
    let witnesses = object.witnesses.iter().map(|witness| {
        let result = witness.invalid.as_ref().map(|reason| format!("invalid: {reason}"));
        let mut features = Vec::new();
        for answers in &witness.answers {
            let own = format!("{} {} {}", answers.triple, answers.processor, answers.features);
            features.extend((!features.contains(&own)).then_some(own));
        }
        let result = result.unwrap_or(format!("{}{}", witness.counts, abi_summary(witness)));
        [witness.name.clone(), report.title_of(witness), features.join("; "), result]
    });
    table(out, "witnesses", ["Witness", "Identity", "Target and features", "Result"], witnesses)?;
    write_checks(out, object.abi_checks().filter(|c| c.status != Status::Passed || c.is_a_difference()))?;
    let (groups, mut hidden) = (groups(&object.differences), object.differences_omitted);
    if object.differences.iter().flat_map(|difference| &difference.answers).any(|answer| !answer.layout.is_empty()) {
        writeln!(
            out,
            "<p>Each picture is one 32-bit word, highest bit first. Bits that differ are underlined in red,"
        )?;
        writeln!(out, "and bits that the instruction does not use are hatched.")?;
    }
    for group in groups {
        match pictures.checked_sub(1) {
            Some(left) => (*pictures, _) = (left, write_difference(out, &group)?),
            None => hidden += group.len(),
        }
    }
    if hidden > 0 {
        let (more, file) = (counted(hidden, "more instruction"), HtmlText(&object.comparison));
        writeln!(out, "<p>{more} not identical either; <code>{file}</code> names them all.")?;
    }
    writeln!(out, "<h3>The selected instructions</h3>")?;
    let rows = object.instructions.iter().map(|SelectedInstruction { address, text, artifact, agreement }| {
        [&format!("{address:#x}"), text, &artifact.bytes, &artifact.words, agreement.name()].map(String::from)
    });
    table(
        out,
        "selected",
        ["Address", "Instruction", "Bytes, in address order", "Little-endian words", "Result"],
        rows,
    )?;
    object.unshown().iter().try_for_each(|rest| writeln!(out, "<p>… {}.", HtmlText(rest)))
}

fn write_difference(out: &mut String, group: &[&Difference]) -> fmt::Result {
    let difference = group[0];
    writeln!(out, "<article><h3><code>{}</code></h3>", HtmlText(difference.title()))?;
    writeln!(out, "<p>At {}: <b>{}</b>.", HtmlText(difference.place()), difference.agreement.phrase())?;
    if let Some(instead) = difference.instead() {
        writeln!(out, "The artifact has <code>{}</code>.", HtmlText(instead))?;
    }
    writeln!(
        out,
        "<div class=scroll><table><tr><td><th scope=col>Bytes, in address order<th scope=col>Little-endian words"
    )?;
    let answers =
        difference.answers.iter().map(|answer| (&*answer.witness, answer.encoding.as_ref(), answer.note.as_deref()));
    for (name, encoding, note) in std::iter::once(("artifact", Some(&difference.artifact), None)).chain(answers) {
        write!(out, "<tr><th scope=row>{}", HtmlText(name))?;
        match encoding {
            Some(encoding) => writeln!(out, "<td><code>{}</code><td><code>{}</code>", encoding.bytes, encoding.words)?,
            None => writeln!(out, "<td colspan=2>{}", HtmlText(note.unwrap_or_default()))?,
        }
    }
    writeln!(out, "</table></div>")?;
    for answer in difference.distinct_answers() {
        writeln!(out, "<ul>")?;
        difference.sentences(answer).iter().try_for_each(|sentence| writeln!(out, "<li>{}", HtmlText(sentence)))?;
        writeln!(out, "</ul>")?;
        write_picture(out, answer)?;
    }
    also_at(&group[1..], 200).iter().try_for_each(|rest| writeln!(out, "<p>And {rest}."))?;
    writeln!(out, "</article>")
}

fn write_picture(out: &mut String, answer: &Answer) -> fmt::Result {
    // Each bit of the instruction: its field, and its place in that field.
    let bits: Vec<(&Field, u8)> =
        answer.layout.iter().flat_map(|field| (0..field.width).map(move |bit| (field, bit))).collect();
    let value = |value: Option<u32>, bit: u8| value.map(|value| value >> bit & 1);
    let is_changed = |&(field, bit): &(&Field, u8)| value(field.artifact, bit) != value(field.witness, bit);
    for (number, word) in bits.chunks(32).enumerate() {
        let word: Vec<_> = word.iter().rev().copied().collect();
        let fields = || word.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
        write!(
            out,
            "<div class=scroll><table class=word><col><col span=32><tr class=numbers><th scope=row>word {number}"
        )?;
        (0..word.len()).rev().try_for_each(|bit| write!(out, "<td>{}", 32 * number + bit))?;
        write!(out, "\n<tr><td>")?;
        for part in fields() {
            let name = &part[0].0.name;
            let narrow = if name.len() > 3 * part.len() { " narrow" } else { "" };
            let changed = if part.iter().any(is_changed) { "changed" } else { "" };
            write!(
                out,
                "<th scope=col colspan={} class='{changed}{narrow}'><span>{}</span>",
                part.len(),
                HtmlText(name)
            )?;
        }
        for (name, is_artifact) in [("artifact", true), (&*answer.witness, false)] {
            write!(out, "\n<tr class=bits><th scope=row>{}", HtmlText(name))?;
            for (index, place @ &(field, bit)) in fields().flat_map(|part| part.iter().enumerate()) {
                let classes =
                    [(index == 0, "start"), (field.unused >> bit & 1 == 1, "unused"), (is_changed(place), "changed")];
                let classes: Vec<_> = classes.iter().filter(|class| class.0).map(|class| class.1).collect();
                let digit = value(if is_artifact { field.artifact } else { field.witness }, bit);
                write!(
                    out,
                    "<td class='{}'>{}",
                    classes.join(" "),
                    digit.map_or("-", |digit| ["0", "1"][digit as usize])
                )?;
            }
        }
        writeln!(out, "</table></div>")?;
    }
    Ok(())
}

fn write_provenance(out: &mut String, report: &Report) -> fmt::Result {
    let given = &report.provenance;
    writeln!(out, "<h2>Provenance</h2>")?;
    for (what, text) in
        [("Compiler", &given.compiler), ("Its SHA-256", &given.compiler_sha256), ("Command", &given.compile_command)]
    {
        text.iter().try_for_each(|text| writeln!(out, "<p>{what}: <code>{}</code>", HtmlText(text)))?;
    }
    write_checks(out, given.checks.iter())?;
    let logs = [&given.execution, &given.timing].into_iter().flatten().filter_map(|claim| claim.log.as_ref());
    let expected = report.expectation.iter().map(|expectation| &expectation.listing);
    let files = std::iter::once(&report.artifact).chain(expected).chain(&given.witness_sources);
    let launches = report.execution.iter().flat_map(|execution| &execution.launches);
    let launches = launches.flat_map(|it| std::iter::once(&it.launch).chain(&it.files));
    let files = files.chain(&given.manifest).chain(&given.report).chain(logs).chain(launches);
    let files = files.map(|file| [file.file.clone(), file.name.clone(), file.sha256.clone()]);
    let parts = report.oracles.iter().enumerate().flat_map(|(index, oracle)| {
        let name = crate::compare::oracle_name(index);
        oracle.parts.iter().map(move |part| [format!("{name}: {}", part.role), part.path.clone(), part.sha256.clone()])
    });
    table(out, "files", ["File", "From", "SHA-256"], files.chain(parts))
}
