//! Turns one operand of a shape, `FIELD=KIND(OPTIONS)`, into a slot.

use crate::bits::{Bits, Words};
use crate::formats::Format;
use crate::output::Strings;
use crate::source::{Line, camel_case, try_number};
use std::collections::BTreeSet;

const TYPES: [(&str, u32); 12] = [
    ("i16", 1),
    ("f16", 1),
    ("bf16", 1),
    ("i32", 1),
    ("f32", 1),
    ("i64", 2),
    ("f64", 2),
    ("pki16", 1),
    ("pkf16", 1),
    ("pkbf16", 1),
    ("pkf32", 2),
    ("splat", 1),
];

/// The single bits that go with a register operand, in the order of `Slot::bits`.
const COMPANIONS: [&str; 6] = ["neg", "abs", "sext", "half", "acc", "scalar"];
const HALF: usize = 3;
const NO_BIT: u8 = 255;
const FORBIDDEN_BIT: u8 = 254;

pub struct Slot {
    pub kind: String,
    pub field: Bits,
    pub used: Words,
    pub default: Words,
    pub flags: BTreeSet<String>,
    pub ty: String,
    /// What LLVM takes the type for, in wave32 and in wave64.
    llvm_types: Option<[String; 2]>,
    pub keyword: String,
    /// Empty for a modifier.
    pub role: String,
    pub high_pair: u8,
    set: String,
    width: String,
    registers: Option<(u32, u32)>,
    high: Bits,
    by: Bits,
    bits: [u8; 6],
    pub shift: u32,
    value: u32,
    default_value: u32,
}

impl Slot {
    pub fn new(line: &Line, format: &Format, name: &str, field: Bits, kind: &str, options: &[String]) -> Slot {
        let accepts: &[&str] = match kind {
            "vgpr" => &["vgpr"],
            "agpr" => &["agpr"],
            "sgpr" => &["sgpr"],
            "ssrc" => &["sgpr", "inline", "literal"],
            "src" => &["vgpr", "sgpr", "inline", "literal"],
            _ => &[],
        };
        let mut slot = Slot {
            kind: if accepts.is_empty() { kind } else { "source" }.into(),
            field,
            used: Words::default(),
            default: Words::default(),
            flags: accepts.iter().map(|&flag| flag.into()).collect(),
            ty: "i32".into(),
            llvm_types: None,
            keyword: name.into(),
            role: String::new(),
            high_pair: 4,
            set: "register".into(),
            width: "fixed".into(),
            registers: None,
            high: Bits::default(),
            by: Bits::default(),
            bits: [NO_BIT; 6],
            shift: 0,
            value: 0,
            default_value: 0,
        };
        if field.width() == 8 && matches!(kind, "vgpr" | "agpr" | "src") {
            slot.flags.insert("vector_field".into());
        }
        options.iter().for_each(|option| slot.apply(line, format, option));
        slot.used.fill(field);
        slot.used.fill(slot.high);
        slot.default.set(field, slot.default_value);
        for (index, &bit) in slot.bits.iter().enumerate().filter(|(_, bit)| **bit < FORBIDDEN_BIT) {
            slot.used.fill(Bits(bit, 1));
            slot.default.set(Bits(bit, 1), slot.default_value >> index);
        }
        slot
    }

    fn apply(&mut self, line: &Line, format: &Format, option: &str) {
        let place = |text: &str| match text.strip_suffix('?') {
            Some(text) => format.place(line, text),
            None => format.place(line, text).or_else(|| line.fail(format!("{} has no field `{text}`", format.name))),
        };
        let Some((key, value)) = option.split_once('=') else { return self.apply_word(option) };
        match key {
            "role" => self.role = camel_case(value),
            "word" => self.keyword = value.into(),
            "llvm" => {
                self.llvm_types = Some(<[_; 2]>::from(value.split_once('/').unwrap_or((value, value))).map(camel_case))
            }
            "set" => self.set = value.into(),
            "width" => self.width = value.into(),
            "shift" => self.shift = line.number(value),
            "value" | "llvm_bits" | "shown" => self.value = line.number(value),
            "default" => self.default_value = line.number(value),
            "high" => self.high = place(value).unwrap_or_default(),
            "by" => self.by = place(value).unwrap_or_default(),
            "vcc_unless" => {
                self.high = place(value).unwrap_or_default();
                self.flags.insert(key.into());
            }
            "uses" => value.split('+').filter_map(place).for_each(|bits| self.used.fill(bits)),
            "items" => {
                for (index, item) in value.split('+').enumerate() {
                    self.value += 1;
                    self.bits[index] = match item {
                        "_" => NO_BIT,
                        "0" => FORBIDDEN_BIT,
                        _ => place(item).map_or(NO_BIT, Bits::low),
                    };
                }
            }
            _ => {
                let index = COMPANIONS.iter().position(|&name| name == key);
                let index = index.unwrap_or_else(|| line.fail(format!("unknown option `{key}`")));
                if let Some(bit) = place(value) {
                    self.bits[index] = bit.low();
                    self.flags.extend((key == "acc").then(|| "agpr".into()));
                }
            }
        }
    }

    /// A type, a register count or a flag. The compiler checks the names of flags.
    fn apply_word(&mut self, word: &str) {
        let (narrow, wide) = word.split_once('/').unwrap_or((word, word));
        if let Some(counts) = try_number(narrow).zip(try_number(wide)) {
            self.registers = Some(counts);
        } else if TYPES.iter().any(|(name, _)| *name == word) {
            self.ty = word.into();
        } else if let Some(flag) = word.strip_prefix('-') {
            self.flags.remove(flag);
        } else {
            self.flags.insert(word.into());
        }
    }

    pub fn is_simple(&self) -> bool {
        let is_indirect = ["packed_half", "vcc_unless", "y_result"].iter().any(|&flag| self.flags.contains(flag));
        self.kind == "source" && self.width == "fixed" && self.bits[HALF] == NO_BIT && !is_indirect
    }

    /// In wave32 and in wave64.
    pub fn register_counts(&self) -> [u32; 2] {
        let natural = TYPES.iter().find(|(name, _)| *name == self.ty).map_or(1, |&(_, registers)| registers);
        self.registers.unwrap_or((natural, natural)).into()
    }

    pub fn companions(&self) -> [Bits; 6] {
        self.bits.map(|bit| if bit < FORBIDDEN_BIT { Bits(bit, 1) } else { Bits::default() })
    }

    /// Its type in every dialect, as a variant of `Stored`.
    pub fn types(&self) -> impl Iterator<Item = String> {
        self.llvm_types.clone().into_iter().flatten().chain([camel_case(&self.ty)])
    }

    pub fn emit(&self, strings: &mut Strings) -> String {
        let [narrow, wide] = self.register_counts();
        let Slot { field, high, by, bits, shift, value, default_value, high_pair, .. } = self;
        let [kind, ty, set, width] = [&self.kind, &self.ty, &self.set, &self.width].map(|name| camel_case(name));
        let mut signs = Words::default();
        self.companions().into_iter().for_each(|bit| signs.fill(bit));
        let mut flags = self.flags.clone();
        flags.extend((self.is_simple() && signs.0[2..] == [0; 3]).then(|| "simple".into()));
        let (keyword, flags, signs) = (strings.add(&self.keyword), flag_set("flag", &flags), &signs.0[..2]);
        let [llvm32, llvm64] = self.llvm_types.clone().unwrap_or([ty.clone(), ty.clone()]);
        let purpose = match self.role.as_str() {
            "" => format!("Modifier(Modifier::{})", camel_case(&self.keyword)),
            role => format!("Operand(Role::{role})"),
        };
        format!(
            "Slot {{ purpose: Purpose::{purpose}, typing: Typing::of(Purpose::{purpose}, {narrow}), \
             signs: {signs:?}, llvm_types: [Stored::{llvm32}, Stored::{llvm64}], \
             kind: Kind::{kind}, ty: Stored::{ty}, set: NameSet::{set}, width: Width::{width}, \
             field: {field:?}, high: {high:?}, by: {by:?}, bits: {bits:?}, registers: [{narrow}, {wide}], \
             high_pair: {high_pair}, shift: {shift}, \
             value: {value}, default: {default_value}, keyword: {keyword}, flags: {flags} }}"
        )
    }
}

/// The union of the constants of `module` that have these names.
pub fn flag_set(module: &str, names: &BTreeSet<String>) -> String {
    let constants: Vec<_> = names.iter().map(|name| format!("{module}::{}", name.to_uppercase())).collect();
    if constants.is_empty() { "0".into() } else { constants.join(" | ") }
}
