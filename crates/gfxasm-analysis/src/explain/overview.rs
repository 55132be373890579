//! A mnemonic with no operands: what it means, and each way to write it.

use gfxasm_isa::{Codec, IntegersOnly, Processor, Spelling, Synopsis, Target, Unit, Wave};
use gfxasm_support::text::name_as_text;
use serde::Serialize;

use super::{Meaning, newest_first};

/// What there is to say of one mnemonic.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// What the processor calls it.
    pub mnemonic: &'static str,
    /// The processor that is described.
    pub target: String,
    /// The wave size, which the size of a mask depends on.
    pub wave: u32,
    /// The name of its [`Unit`].
    pub unit: &'static str,
    /// What it computes.
    pub operations: Vec<Meaning>,
    /// In the order in which the assembler tries them.
    pub forms: Vec<Form>,
    /// Its name on the processors that have it.
    pub names: Vec<Name>,
    /// Whether the mnemonic alone is no instruction.
    #[serde(skip)]
    pub needs_operands: bool,
}

/// One way to write a mnemonic.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Form {
    /// The mnemonic with its suffix, and the names of its operands.
    pub syntax: String,
    /// AMD's name of the format.
    pub format: &'static str,
    /// In bytes, without a literal that a source asks for.
    pub size: usize,
    /// A legal instruction of this form, where zeros in its fields give one.
    pub example: Option<String>,
    /// In the order of the text.
    pub operands: Vec<Operand>,
    /// In the order in which they are printed.
    pub modifiers: Vec<Modifier>,
}

/// One operand of a [`Form`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Operand {
    /// As in the form's syntax.
    pub name: &'static str,
    /// As `disasm --operands` gives it.
    pub role: Option<&'static str>,
    /// The type of its value.
    #[serde(rename = "type")]
    pub ty: Option<&'static str>,
    /// How many registers it takes, unless modifiers decide that.
    pub registers: Option<u8>,
    /// What may stand there, in words.
    pub takes: String,
    /// Whether it is written.
    pub written: bool,
}

/// One modifier of a [`Form`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Modifier {
    /// As `disasm --operands` gives it.
    pub name: &'static str,
    /// Each way to write it.
    pub spellings: Vec<String>,
    /// What it does.
    pub meaning: &'static str,
}

/// What some processors call an instruction.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Name {
    /// The name.
    pub mnemonic: &'static str,
    /// From oldest to newest.
    pub processors: Vec<&'static str>,
}

impl Overview {
    /// Without a `target`, the newest processor that has the mnemonic is described. `None` if there is no such one.
    pub fn of(mnemonic: &str, target: Option<Target>, wave: Option<Wave>) -> Option<Overview> {
        let mut codecs = newest_first(target, wave).into_iter().map(Codec::strict);
        let (codec, synopses) =
            codecs.find_map(|it| Some((it, it.synopses(mnemonic))).filter(|it| !it.1.is_empty()))?;
        let first = &synopses[0];
        let mut names: Vec<Name> = Vec::new();
        for processor in Processor::all() {
            let Some(mnemonic) = first.mnemonic_on(processor) else { continue };
            match names.iter_mut().find(|name| name.mnemonic == mnemonic) {
                Some(name) => name.processors.push(processor.name()),
                None => names.push(Name { mnemonic, processors: vec![processor.name()] }),
            }
        }
        Some(Overview {
            mnemonic: first.mnemonic_on(codec.target().processor())?,
            target: codec.target().to_string(),
            wave: codec.target().wave().lanes(),
            unit: Unit::of(&first.sample).name(),
            operations: vec![Meaning::of(first.operation, &first.sample, codec.target())],
            forms: synopses.into_iter().map(|synopsis| Form::of(synopsis, &codec)).collect(),
            names,
            needs_operands: codec.parse(mnemonic.as_bytes(), &mut IntegersOnly).is_err(),
        })
    }
}

impl Form {
    fn of(synopsis: Synopsis, codec: &Codec) -> Form {
        let (names, mut text): (Vec<_>, _) = (synopsis.operands.iter().map(|it| it.name).collect(), Vec::new());
        let is_legal = codec.print(&synopsis.sample, &mut text) == Spelling::Plain;
        let operands = synopsis.operands.into_iter().map(|it| Operand {
            name: it.name,
            role: it.role.map(|role| role.name()),
            ty: it.ty.map(|ty| ty.name()),
            registers: it.registers,
            takes: it.takes,
            written: it.is_written,
        });
        let modifiers = synopsis.modifiers.into_iter();
        Form {
            syntax: format!("{} {}", synopsis.mnemonic, names.join(", ")).trim_end().to_owned(),
            format: synopsis.sample.format_name(),
            size: synopsis.sample.size(),
            example: is_legal.then(|| name_as_text(&text)),
            operands: operands.collect(),
            modifiers: modifiers
                .map(|it| Modifier { name: it.name, spellings: it.spellings, meaning: it.meaning })
                .collect(),
        }
    }
}
