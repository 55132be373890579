//! How each form of a mnemonic is written.

use super::mnemonic;
use crate::operand::source::{ABS, NEG, SEXT};
use crate::operand::{Kind, Purpose, Slot, Width, cache, dpp, flag, immediate, modifier};
use crate::tables::{Form, Suffix, traits};
use crate::{Codec, Feature, Instruction, Operation, Processor, Role, Type, Wave};
use alloc::{format, string::String, vec, vec::Vec};

/// One way to write a mnemonic.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Synopsis {
    /// With the suffix of its encoding, if it has one.
    pub mnemonic: String,
    /// What it computes.
    pub operation: Operation,
    /// An instruction of this form, as [`Codec::samples`] gives it.
    pub sample: Instruction,
    /// In the order of the text.
    pub operands: Vec<OperandSynopsis>,
    /// In the order in which they are printed.
    pub modifiers: Vec<ModifierSynopsis>,
    form: u16,
}

impl Synopsis {
    /// What a processor calls the instruction, if it has it.
    pub fn mnemonic_on(&self, processor: Processor) -> Option<&'static str> {
        Instruction { form: self.form, second: None, ..self.sample }.mnemonic_on(processor)
    }
}

/// One operand of a [`Synopsis`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperandSynopsis {
    /// The name of its field, or the word that must stand there.
    pub name: &'static str,
    /// The part that it plays. `None` for a word such as `off`.
    pub role: Option<Role>,
    /// The type of its value, if registers or a constant hold it.
    pub ty: Option<Type>,
    /// How many registers it takes, unless modifiers decide that.
    pub registers: Option<u8>,
    /// What may stand there, in words.
    pub takes: String,
    /// Whether it is written.
    pub is_written: bool,
}

/// One modifier of a [`Synopsis`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModifierSynopsis {
    /// Its name in the typed view.
    pub name: &'static str,
    /// Each way to write it, such as `offset:0..4095`.
    pub spellings: Vec<String>,
    /// What it does.
    pub meaning: &'static str,
}

impl Codec {
    /// The forms that a mnemonic has on the processor. A suffix such as `_e64` chooses among them.
    pub fn synopses(&self, name: &str) -> Vec<Synopsis> {
        let Some((name, suffix)) = mnemonic::find(name.as_bytes()) else { return Vec::new() };
        let samples = if name.forms(self.class).next().is_some() { self.samples() } else { Vec::new() };
        let mut all = Vec::<Synopsis>::new();
        for index in name.forms(self.class) {
            let (form, layout) = (Form::at(index), Form::at(index).layout());
            let has_form =
                |it: &&Instruction| if layout.has(traits::DUAL_Y) { it.second } else { Some(it.form) } == Some(index);
            let Some(&sample) = samples.iter().find(has_form) else { continue };
            let shown_suffix = if layout.suffix == Suffix::Never { "" } else { layout.encoding.suffix() };
            let new = Synopsis {
                mnemonic: format!("{}{shown_suffix}", form.name().as_str()),
                operation: form.meaning().operation,
                sample,
                form: index,
                operands: layout.operands().iter().map(|slot| self.operand_synopsis(form, slot)).collect(),
                modifiers: layout.modifiers().iter().filter_map(|slot| self.modifier_synopsis(slot)).collect(),
            };
            let is_same = |it: &Synopsis| {
                (&it.mnemonic, &it.operands, &it.modifiers) == (&new.mnemonic, &new.operands, &new.modifiers)
            };
            if suffix.is_none_or(|suffix| suffix == layout.encoding) && !all.iter().any(is_same) {
                all.push(new);
            }
        }
        all
    }

    fn operand_synopsis(&self, form: &Form, slot: &Slot) -> OperandSynopsis {
        let (wave, is_source) = (self.target().wave(), slot.kind == Kind::Source);
        let name = match slot.kind {
            Kind::Vcc if wave == Wave::W32 => "vcc_lo",
            Kind::Vcc => "vcc",
            Kind::Constant => "constant",
            _ => slot.keyword.as_str().split('.').next().unwrap_or_default(),
        };
        let signs = [(NEG, "-x"), (ABS, "|x|"), (SEXT, "sext(x)")].into_iter();
        let signs: Vec<_> = signs.filter(|sign| is_source && slot.bit(sign.0).exists()).map(|sign| sign.1).collect();
        // Before gfx10, only an instruction of one word has room for a literal.
        let has_no_literal = is_source && form.layout().format().words > 1 && !self.has(Feature::Gfx10);
        let described =
            slot.description().replace("a constant", if has_no_literal { "an inline constant" } else { "a constant" });
        let takes = match slot.kind {
            Kind::Vcc | Kind::Keyword => format!("only {name}"),
            Kind::Immediate => format!("a number from {} to {}", immediate::range(slot).0, immediate::range(slot).1),
            _ if signs.is_empty() => described,
            _ => format!("{described}, also as {}", signs.join(" or ")),
        };
        OperandSynopsis {
            name,
            role: if let (Purpose::Operand(role), false) = (slot.purpose, slot.kind == Kind::Keyword) {
                Some(role)
            } else {
                None
            },
            ty: matches!(slot.kind, Kind::Source | Kind::Vcc | Kind::Constant)
                .then(|| slot.typing.with(form.meaning())),
            registers: (is_source && slot.width == Width::Fixed).then(|| slot.registers[wave as usize]),
            takes,
            is_written: slot.has(flag::WRITE),
        }
    }

    /// `None` for one that only LLVM's syntax has, and no bit holds.
    fn modifier_synopsis(&self, slot: &Slot) -> Option<ModifierSynopsis> {
        let (Purpose::Modifier(modifier), word) = (slot.purpose, slot.keyword.as_str()) else { return None };
        let with = |value: &str| format!("{word}:{value}");
        let spellings = match slot.kind {
            _ if slot.has(flag::IMPLIED) => vec![with("0..1")],
            Kind::Flag | Kind::Number if !slot.field.exists() => return None,
            Kind::Flag => vec![word.into()],
            Kind::Number | Kind::TruthTable => {
                let (least, most) = if slot.kind == Kind::Number { immediate::range(slot) } else { (0, 255) };
                let in_wave = modifier::most_in_this_wave(self, slot);
                vec![with(&format!("{least}..{}", if in_wave < slot.most() { in_wave.into() } else { most }))]
            }
            Kind::Named | Kind::Dimension => slot.set.names(self.class).map(|name| with(name.text.as_str())).collect(),
            Kind::TemporalHint => cache::hints(self, slot).map(with).collect(),
            Kind::List => vec![with("[0|1,...]")],
            Kind::OutputModifier => ["mul:2", "mul:4", "div:2"].map(String::from).into(),
            Kind::LaneControl => dpp::spellings(self, slot).collect(),
            Kind::Lanes => vec![with("[0..7,...]")],
            Kind::BoundControl => vec![with("1")],
            Kind::Swizzle => vec![with("swizzle(...)")],
            _ => vec![with("[...]")],
        };
        Some(ModifierSynopsis { name: modifier.name(), spellings, meaning: modifier.meaning() })
    }
}
