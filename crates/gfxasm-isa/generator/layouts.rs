//! Turns the expanded words of one form into a layout: everything about a form but its name and opcode.

use crate::bits::{Bits, Words};
use crate::class::Class;
use crate::effects;
use crate::formats::{Format, Formats};
use crate::llvm::Tolerance;
use crate::output::Output;
use crate::plans::Planner;
use crate::roles;
use crate::shapes::Shapes;
use crate::slots::{Slot, flag_set};
use crate::source::{self, Line, camel_case};
use std::collections::BTreeSet;

pub struct Context<'a> {
    pub class: Class<'a>,
    pub formats: &'a Formats,
    pub shapes: &'a Shapes,
    pub tolerance: &'a Tolerance,
}

#[derive(Clone)]
pub struct Layout {
    pub index: usize,
    /// For wave32 and for wave64.
    pub plans: [usize; 2],
    /// That of its encoding, such as `_e64`.
    pub suffix: String,
    /// The bits that choose this form, the opcode's among them.
    pub key: Words,
    /// The bits of the format and the opcode alone.
    pub identity: Words,
    /// The values of the key and of the unused bits, and the operands' defaults.
    pub base: Words,
    /// The opcode's low part and high part.
    pub opcode: [Bits; 2],
    pub opcode_offset: u32,
    pub is_extended: bool,
    pub is_exact: bool,
    /// Another row is what these words decode to.
    pub is_spelling: bool,
    pub is_second_half: bool,
    /// The words of `effects` that the shape gives or implies.
    pub effects: Vec<String>,
    /// The words of its format, and of a constant that it always has.
    pub words: [u8; 2],
    /// The fields that can ask for a literal.
    pub sources: Vec<Bits>,
    pub is_first_half: bool,
    /// What this form adds to the name of its row's operation.
    pub ending: &'static str,
}

/// What the words of a form say, sorted by what they are.
#[derive(Default)]
struct Parts {
    operands: Vec<Slot>,
    modifiers: Vec<Slot>,
    key: Words,
    base: Words,
    traits: BTreeSet<String>,
    effects: Vec<String>,
}

impl Context<'_> {
    /// `side` is `x` or `y` for a half of a dual instruction, and empty otherwise.
    pub fn layout(&self, line: &Line, home: &Format, side: &str, words: &[String], out: &mut Output) -> Layout {
        let setting = |name: &str| words.iter().rev().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        let format =
            self.format(line, home, setting("format").filter(|name| name.starts_with('V')), setting("extension"));
        let mut parts = self.parts(line, &format, words);
        roles::assign(&mut parts.operands);
        roles::assign_high_bits(&mut parts.operands);
        let ending = if parts.traits.remove("to_lds") { "_to_lds" } else { "" };
        let opcode = [if side == "y" { "opy" } else { "op" }, "opm"].map(|name| format.field(name).unwrap_or_default());
        let (mut chooses, fixed) = format.key();
        opcode.iter().for_each(|&bits| chooses.fill(bits));
        parts.traits.extend((!side.is_empty()).then(|| format!("dual_{side}")));
        let (key, mut base) = (parts.key | chooses, parts.base | fixed);
        let slots: Vec<_> = parts.operands.iter().chain(&parts.modifiers).collect();
        let used = slots.iter().fold(Words::default(), |used, slot| used | slot.used);
        base = slots.iter().fold(base, |base, slot| base | slot.default);
        let used = used | self.address_words(&format, &slots);
        let unused = !(used | key);
        let mut filler = Words::default();
        if self.class.meets(line, "gfx10")
            && format.name.starts_with("VOP3")
            && (format.words == 2 || parts.traits.contains("llvm_exec"))
        {
            let sources = ["src0", "src1", "src2"].map(|name| format.field(name).unwrap_or_default());
            sources.iter().filter(|&&bits| unused.get(bits) == bits.most()).for_each(|&bits| filler.set(bits, 0x80));
        }
        let literal_fields = slots.iter().filter(|slot| slot.kind == "source" && !slot.flags.contains("vector_field"));
        let mut sources: Vec<_> =
            literal_fields.filter(|slot| !slot.flags.contains("write")).map(|slot| slot.field).collect();
        sources.retain(|bits| bits.width() >= 8 && format.words < 4 && !format.name.starts_with("VOPD3"));
        let has_literals = format.words == 1 && format.source.exists()
            || self.class.meets(line, "gfx10") && format.name.starts_with("VOP");
        sources.retain(|_| has_literals && setting("extension").is_none());
        sources.resize(3, Bits::default());
        let constant =
            slots.iter().find(|slot| slot.kind == "constant").map_or(0, |slot| 1 + u8::from(slot.ty == "f64"));
        let ignored = self.tolerance.ignored(self.class, &format, &parts.traits, unused);
        let own = Words(std::array::from_fn(|index| if index < format.words.into() { !0 } else { 0 }));
        let checked = (unused & !ignored | key) & own;
        parts.traits.retain(|name| !name.starts_with("llvm_"));
        let quiet = parts.modifiers.iter().all(Slot::is_silent_at_default);
        let modifier_bits = parts.modifiers.iter().fold(Words::default(), |bits, slot| bits | slot.used);
        parts.traits.extend((quiet && (modifier_bits & key).is_zero()).then(|| "quiet".into()));
        let run = slots.iter().map(|slot| slot.emit(&mut out.strings)).collect();
        let (encoding, suffix) = (setting("encoding").unwrap_or("e32"), setting("suffix").unwrap_or("never"));
        let mut tolerated = unused & !checked;
        tolerated.set(format.source, 0);
        let planner = Planner {
            operands: &parts.operands,
            traits: &parts.traits,
            sources: &sources,
            words: format.words,
            taken: key | base,
            base,
            identity: chooses,
            ignored: tolerated,
            aligns_vectors: self.class.meets(line, "gfx90a|gfx1250"),
            encoding,
            suffix,
        };
        let plans = [0, 1].map(|wave| planner.emit(wave, out));
        let row = format!(
            "Layout {{ format: {}, first_slot: {}, operands: {}, slots: {}, encoding: Encoding::{}, \
             suffix: Suffix::{}, traits: {}, constant_words: {constant}, sources: {sources:?}, key: {key:?}, \
             used: {used:?}, modifier_bits: {modifier_bits:?}, filler: {filler:?}, llvm_checks: {checked:?} }}",
            emit_format(&format, out),
            out.slots.add_run(run),
            parts.operands.len(),
            slots.len(),
            camel_case(encoding),
            camel_case(suffix),
            flag_set("traits", &parts.traits),
        );
        let has_floats = parts.operands.iter().any(|slot| slot.ty.contains('f') || slot.ty == "splat");
        parts.effects.extend(has_floats.then(|| "reads=mode".into()));
        if sources.iter().any(|bits| bits.low() >= 64) {
            line.fail("has a source past its second word that can ask for a literal");
        }
        Layout {
            index: out.layouts.add(row),
            plans,
            suffix: format!("_{encoding}"),
            key,
            identity: chooses,
            base,
            opcode,
            opcode_offset: if format.role.starts_with("VOP3") { home.vop3_offset } else { 0 },
            is_extended: setting("extension").is_some(),
            is_exact: parts.traits.contains("exact"),
            is_spelling: parts.traits.contains("spelling"),
            is_second_half: side == "y",
            effects: parts.effects,
            words: [format.words, constant],
            sources,
            is_first_half: side == "x",
            ending,
        }
    }

    /// Every byte of an image's extra words can name an address register.
    fn address_words(&self, format: &Format, slots: &[&Slot]) -> Words {
        let listed = format.more.exists() && slots.iter().any(|slot| slot.kind == "image_address");
        if listed { Words([0, 0, !0, !0, !0]) } else { Words::default() }
    }

    fn format(&self, line: &Line, home: &Format, other: Option<&str>, extension: Option<&str>) -> Format {
        let missing = |name: &str| -> ! { line.fail(format!("{} has no {name}", self.class.first.name)) };
        let format = other.map_or(home, |name| self.formats.with_role(name).unwrap_or_else(|| missing(name)));
        extension.map_or(format.clone(), |name| {
            format.extended(
                self.formats.extensions.iter().find(|known| known.name == name).unwrap_or_else(|| missing(name)),
            )
        })
    }

    fn parts(&self, line: &Line, format: &Format, words: &[String]) -> Parts {
        let (mut parts, mut in_modifiers) = (Parts::default(), false);
        let place = |name: &str| {
            let missing = || line.fail(format!("{} of {} has no field `{name}`", format.name, self.class.first.name));
            format.place(line, name).unwrap_or_else(missing)
        };
        let value = |text: &str| match text {
            "null" => 125 - u32::from(self.class.meets(line, "gfx11")),
            _ => line.number(text),
        };
        for word in words {
            if word == ";" {
                in_modifiers = true;
            } else if effects::is_word(word) {
                parts.effects.push(word.clone());
            } else if let Some(name) = word.strip_prefix('+') {
                parts.traits.insert(name.into());
            } else if let Some((name, fixed)) = word.split_once("==") {
                parts.key.fill(place(name));
                parts.base.set(place(name), value(fixed));
            } else if let Some((name, default)) = word.split_once(":=") {
                parts.base.set(place(name), value(default));
            } else {
                let (name, call) = word.split_once('=').unwrap_or_else(|| line.fail(format!("unexpected `{word}`")));
                let (name, optional) = name.strip_suffix('?').map_or((name, false), |name| (name, true));
                let is_setting = matches!(name, "encoding" | "suffix" | "extension") || call.starts_with('V');
                if is_setting || optional && format.place(line, name).is_none() {
                    continue;
                }
                let (kind, written) = source::call(call);
                let mut options = Vec::new();
                self.shapes.expand_options(self.class, line, &written, &mut options);
                let slot = Slot::new(line, format, name, place(name), kind, &options);
                if in_modifiers { &mut parts.modifiers } else { &mut parts.operands }.push(slot);
            }
        }
        parts
    }
}

impl Slot {
    fn is_silent_at_default(&self) -> bool {
        !["always", "required", "implied"].iter().any(|&flag| self.flags.contains(flag)) && self.kind != "dimension"
    }
}

/// The fields that the rules and the operands read by name, in the order of `Format::known`.
pub const KNOWN_FIELDS: [&str; 30] = [
    "offen",
    "idxen",
    "addr64",
    "tfe",
    "dmask",
    "dim",
    "a16",
    "d16",
    "nsa",
    "vaddr1",
    "vaddr4",
    "scope",
    "en",
    "compr",
    "abs",
    "omod",
    "vdstx",
    "dst_sel",
    "dst_unused",
    "src0_sel",
    "src1_sel",
    "opsel",
    "row_mask",
    "bank_mask",
    "bc",
    "gds",
    "glc",
    "sc0",
    "th",
    "src0",
];

fn emit_format(format: &Format, out: &mut Output) -> usize {
    let fields = format.fields.iter().map(|field| format!("({}, {:?})", out.strings.add(&field.names[0]), field.bits));
    let first = out.fields.add_run(fields.collect());
    let known = KNOWN_FIELDS.map(|name| format.field(name).unwrap_or_default());
    let Format { words, more, .. } = format;
    let family = camel_case(&format.family);
    let extension = format.extension.as_ref().map(|name| format!("Some(Extension::{})", camel_case(name)));
    let extension = extension.unwrap_or("None".into());
    out.formats.add(format!(
        "Format {{ name: {}, family: Family::{family}, extension: {extension}, words: {words}, more: {more:?}, \
         first_field: {first}, fields: {}, known: {known:?} }}",
        out.strings.add(&format.name),
        format.fields.len()
    ))
}
