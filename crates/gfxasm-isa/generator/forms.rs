//! Expands the rows into the forms of one class.

use crate::bits::Words;
use crate::effects;
use crate::layouts::{Context, Layout};
use crate::meanings::Meanings;
use crate::output::Output;
use crate::rows::{Operation, Row};
use crate::source::Line;
use crate::valu;
use std::collections::HashMap;

pub struct Form<'a> {
    pub index: usize,
    pub line: &'a Line,
    pub names: Vec<&'a str>,
    pub layout: Layout,
    /// The layout's base with the opcode.
    pub base: Words,
}

/// In the order in which the parser tries them.
pub fn expand<'a>(context: &Context, rows: &'a [Row], meanings: &Meanings, out: &mut Output) -> Vec<Form<'a>> {
    let (mut known, mut known_effects, mut known_meanings) = (HashMap::new(), HashMap::new(), HashMap::new());
    let mut forms = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        let (line, Some(operation)) = (&row.line, row.resolve(context.class)) else { continue };
        let alike = (operation.shape, operation.format, operation.flags.clone());
        for layout in known.entry(alike).or_insert_with(|| layouts(context, line, &operation, out)).iter() {
            let ([low, high], opcode) = (layout.opcode, operation.opcode + layout.opcode_offset);
            if opcode >> (low.width() + high.width()) != 0 {
                line.fail(format!("opcode {opcode:#x} does not fit on {}", context.class.first.name));
            }
            let mut base = layout.base;
            base.set(low, opcode);
            base.set(high, opcode >> low.width());
            let name = out.strings.add_with_suffix(operation.names[operation.names.len() - 1], &layout.suffix);
            let [shared, own] = operation.effects.each_ref().map(|words| words.iter().copied());
            let words: Vec<_> = shared.chain(layout.effects.iter().map(String::as_str)).chain(own).collect();
            let emit = || out.effects.add(effects::emit(line, words.iter().copied()));
            let effects = *known_effects.entry(words.concat()).or_insert_with(emit);
            let emit = || out.meanings.add(meanings.meaning(line, operation.meaning, layout.ending));
            let meaning = *known_meanings.entry((operation.meaning, layout.ending)).or_insert_with(emit);
            let Layout { index, plans, .. } = layout;
            let row = format!("Form({name}, {number}, {index}, {base:?}, {effects}, {meaning}, {plans:?})");
            let index = out.forms.add(row);
            forms.push(Form { index, line, names: operation.names.clone(), layout: layout.clone(), base });
        }
    }
    forms
}

fn layouts(context: &Context, line: &Line, operation: &Operation, out: &mut Output) -> Vec<Layout> {
    let missing = || line.fail(format!("{} has no format {}", context.class.first.name, operation.format));
    let format = context.formats.with_role(operation.format).unwrap_or_else(missing);
    let text = match operation.shape.starts_with("valu(") {
        true => valu::forms(context.class, line, operation),
        false => format!("@{}", operation.shape),
    };
    let mut words = Vec::new();
    context.shapes.expand(context.class, line, &text, &mut words);
    let mut forms: Vec<_> = words.split(|word| word == "|").filter(|form| !form.is_empty()).collect();
    if forms.is_empty() {
        forms.push(&[]);
    }
    let sides: &[&str] = if format.field("opy").is_some() { &["x", "y"] } else { &[""] };
    let traits = operation.flags.iter().filter(|flag| flag.starts_with('+')).map(|&flag| flag.to_owned());
    let mut layouts = Vec::new();
    for side in sides.iter().filter(|side| !operation.flags.contains(&format!("-{side}").as_str())) {
        for form in &forms {
            let words: Vec<_> = form.iter().map(|word| word.replace("$side", side)).chain(traits.clone()).collect();
            layouts.push(context.layout(line, format, side, &words, out));
        }
    }
    layouts
}
