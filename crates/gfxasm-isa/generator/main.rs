//! Checks the tables in `tables/` and turns them into static data. docs/tables.md describes their syntax.

#[path = "../src/encoding/bits.rs"]
mod bits;
mod class;
mod condition;
mod dispatch;
mod effects;
mod formats;
mod forms;
#[path = "../src/tables/hash.rs"]
mod hash;
mod hazards;
mod layouts;
mod llvm;
mod meanings;
mod mnemonics;
mod names;
mod output;
mod perfect;
mod plans;
mod processors;
mod roles;
mod rows;
mod shapes;
mod slots;
mod source;
#[path = "../src/tables/tokens.rs"]
mod tokens;
mod valu;
mod vocabulary;

use meanings::Meanings;
use processors::Processors;
use std::{error::Error, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tables");
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    let processors = Processors::read();
    std::fs::write(folder.join("processors.rs"), processors.emit()?)?;
    let meanings = Meanings::read();
    std::fs::write(folder.join("operations.rs"), meanings.emit()?)?;
    std::fs::write(folder.join("hazards.rs"), hazards::emit(&processors, &meanings))?;
    std::fs::write(folder.join("tables.rs"), instruction_tables(&processors, &meanings))?;
    Ok(())
}

fn instruction_tables(processors: &Processors, meanings: &Meanings) -> String {
    let (format_table, rows) = (source::read("formats.tbl"), rows::read());
    let (shapes, tolerance) = (shapes::Shapes::read(), llvm::Tolerance::read());
    let mut output = output::Output::default();
    let mut dispatch = dispatch::Dispatch::default();
    let mut mnemonics = mnemonics::Mnemonics::default();
    for class in processors.classes() {
        let formats = formats::Formats::new(class, &format_table);
        let context = layouts::Context { class, formats: &formats, shapes: &shapes, tolerance: &tolerance };
        let forms = forms::expand(&context, &rows, meanings, &mut output);
        dispatch.add_class(&formats, &forms);
        mnemonics.add_class(class.index, &forms);
    }
    let mut text = String::new();
    output::emit_enum(&mut text, "Known", layouts::KNOWN_FIELDS.into_iter());
    text += &format!("const KNOWN_FIELDS: usize = {};\n", layouts::KNOWN_FIELDS.len());
    names::emit(processors, &mut output.strings, &mut text);
    mnemonics.emit(&mut output.strings, &mut text);
    dispatch.emit(&mut text);
    output.fields.emit(&mut text, "FIELDS", "(Text, Bits)");
    output.formats.emit(&mut text, "FORMATS", "Format");
    output.slots.emit(&mut text, "SLOTS", "Slot");
    plans::emit_tokens(&mut text);
    text += &output.steps.declarations;
    output.plans.emit(&mut text, "PLANS", "Plan");
    output.layouts.emit(&mut text, "LAYOUTS", "Layout");
    output.effects.emit(&mut text, "EFFECTS", "Effects");
    output.meanings.emit(&mut text, "OPERATIONS", "Meaning");
    output.forms.emit(&mut text, "FORMS", "Form");
    output.strings.emit(&mut text);
    text
}
