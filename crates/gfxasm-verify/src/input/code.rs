//! The instructions in question, each with its original bytes and the text that an oracle is asked to assemble.

use std::borrow::Cow;
use std::ops::Range;

use gfxasm_isa::{Codec, Instruction, Target, Wave};

use crate::oracle::Configuration;
use crate::report::unproven::Unproven;

/// The selected instructions of one code object or listing, in order.
pub(crate) struct Code<'a> {
    pub target: Target,
    /// The unmodified code object, or a listing's words.
    pub image: Cow<'a, [u8]>,
    /// Escaped names. The first is empty, for code outside any function.
    pub functions: Vec<String>,
    pub items: Vec<Item>,
    /// What was skipped or assumed while it was gathered.
    pub unproven: Unproven,
    texts: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub address: u64,
    /// Where its bytes are in the image.
    pub offset: usize,
    pub size: u8,
    /// The index of its section, in a code object.
    pub section: u32,
    /// Whether only the flow of control shows that it is code, or a part of its function.
    pub is_found_by_flow: bool,
    pub wave: Wave,
    pub halves: bool,
    pub function: u32,
    /// The bytes that a label or a symbol decides. Labels are spelt `.L` and their address in hexadecimal.
    pub hole: Range<u8>,
    pub relocation: Option<Box<Relocation>>,
    /// The line of the source or listing that says what was meant, or 0.
    pub expected_line: u32,
    text: Range<usize>,
}

/// A relocation record at the start of an item's hole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Relocation {
    pub kind: u32,
    /// As spelt in the item's text.
    pub symbol: String,
    pub addend: i64,
}

impl Item {
    pub fn new(address: u64, offset: usize, size: u8, wave: Wave, function: u32) -> Item {
        Item {
            address,
            offset,
            size,
            section: 0,
            is_found_by_flow: false,
            wave,
            halves: true,
            function,
            hole: 0..0,
            relocation: None,
            expected_line: 0,
            text: 0..0,
        }
    }

    pub fn hole(&self) -> Range<usize> {
        self.hole.start.into()..self.hole.end.into()
    }

    /// Whether `next` follows it directly.
    pub fn touches(&self, next: &Item) -> bool {
        self.offset + usize::from(self.size) == next.offset && self.end() == next.address
    }

    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.size.into())
    }
}

impl<'a> Code<'a> {
    pub fn new(target: Target, image: Cow<'a, [u8]>) -> Code<'a> {
        let (functions, unproven) = (vec![String::new()], Unproven::default());
        Code { target, image, functions, items: Vec::new(), unproven, texts: String::new() }
    }

    /// An item with no text is one that no oracle can be asked about.
    pub fn push(&mut self, item: Item, text: &str) {
        self.items.push(item);
        self.set_text(self.items.len() - 1, text);
    }

    /// Adds the instructions that were gathered from a later part of the same image.
    pub fn append(&mut self, later: Code) {
        let (functions, texts) = (self.functions.len() as u32 - 1, self.texts.len());
        self.items.extend(later.items.into_iter().map(|item| Item {
            function: if item.function == 0 { 0 } else { functions + item.function },
            text: texts + item.text.start..texts + item.text.end,
            ..item
        }));
        self.functions.extend(later.functions.into_iter().skip(1));
        self.texts.push_str(&later.texts);
        self.unproven.append(later.unproven);
    }

    pub fn set_text(&mut self, index: usize, text: &str) {
        self.items[index].text = self.texts.len()..self.texts.len() + text.len();
        self.texts.push_str(text);
    }

    pub fn text(&self, item: &Item) -> &str {
        &self.texts[item.text.clone()]
    }

    pub fn bytes(&self, item: &Item) -> &[u8] {
        &self.image[item.offset..][..item.size.into()]
    }

    pub fn configuration(&self, item: &Item) -> Configuration {
        Configuration { target: self.target.with_wave(item.wave).unwrap_or(self.target), halves: item.halves }
    }

    pub fn codec(&self, item: &Item) -> Codec {
        Codec::strict(self.configuration(item).target)
    }

    pub fn instruction(&self, item: &Item) -> Option<Instruction> {
        decode_whole(&self.codec(item), self.bytes(item))
    }
}

/// The instruction that is exactly these bytes.
pub(crate) fn decode_whole(codec: &Codec, bytes: &[u8]) -> Option<Instruction> {
    codec.decode(bytes).ok().filter(|instruction| instruction.size() == bytes.len())
}

pub(crate) fn mnemonic_of(text: &str) -> &str {
    text.split_ascii_whitespace().next().unwrap_or_default()
}

/// The words of a statement that could be symbols.
pub(crate) fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).filter(|word| !word.is_empty())
}

/// The bytes of a name that `Escaped` has shown.
pub(crate) fn unescaped(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((before, after)) = text.split_once('\\') {
        let code = after.strip_prefix('x').and_then(|digits| u8::from_str_radix(digits.get(..2)?, 16).ok());
        bytes.extend(before.bytes().chain([code.unwrap_or(b'\\')]));
        text = if code.is_some() { &after[3..] } else { after.strip_prefix('\\').unwrap_or(after) };
    }
    [&bytes, text.as_bytes()].concat()
}

/// Whether an assembler can read this only as one instruction. Text from a user or a packet must pass before an
/// oracle sees it, since a directive such as `.include` would make the oracle open a file.
pub(crate) fn is_one_instruction(text: &str) -> bool {
    let operands = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && (operands.is_empty() || operands.starts_with(' '))
        && !operands.trim_start().starts_with([':', '='])
        && text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !b"\"';#\\".contains(&byte))
        && !text.contains("/*")
        && !text.contains("//")
}

/// Whether the name can stand in assembly without quotes.
pub(crate) fn is_plain_symbol(name: &[u8]) -> bool {
    name.first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'_')
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte))
}

#[cfg(test)]
mod tests {
    use super::is_one_instruction;

    #[test]
    fn nothing_but_an_instruction_reaches_an_oracle() {
        for text in ["s_endpgm", "v_dual_mov_b32 v1, v2 :: v_dual_mov_b32 v4, v3", "s_add_u32 s0, s0, f@rel32@lo+4"] {
            assert!(is_one_instruction(text), "{text}");
        }
        for text in
            ["", ".incbin x", "a: .incbin x", "a : .incbin x", "a = 1", "a /**/: .incbin x", "s_nop 0\n.incbin x"]
        {
            assert!(!is_one_instruction(text), "{text}");
        }
    }
}
