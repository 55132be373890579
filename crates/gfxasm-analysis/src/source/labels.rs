//! The places in a file that lines refer to.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use gfxasm_code::{Place, Region};
use gfxasm_isa::Codec;
use gfxasm_object::CodeObject;
use gfxasm_object::elf::consts;
use gfxasm_support::Escaped;
use gfxasm_support::text::{Output, demangle, put_hex};
use hashbrown::HashMap;

use super::names::Names;

/// What stands at one place.
#[derive(Clone, Debug, Default)]
pub struct Mark {
    /// The symbols that start here.
    pub starts: Vec<usize>,
    /// The symbols that end here.
    pub ends: Vec<usize>,
    /// Whether something refers to the place.
    pub is_target: bool,
    /// The power of two that the place must stay a multiple of.
    pub align: u32,
    /// Whether the place must not move.
    pub is_pinned: bool,
}

/// What a place is called. `Display` gives the name.
#[derive(Clone, Debug)]
pub enum Label {
    Symbol(Box<str>),
    Address(u64),
    Place(Place),
}

impl Label {
    /// Appends the name. Each branch and each target needs one, so this does without `core::fmt`.
    fn put(&self, text: &mut Vec<u8>) {
        match *self {
            Label::Symbol(ref name) => text.extend_from_slice(name.as_bytes()),
            Label::Address(address) => {
                text.extend_from_slice(b".L");
                put_hex(text, address);
            }
            Label::Place((section, offset)) => {
                _ = write!(text, ".L{section}_");
                put_hex(text, offset);
            }
        }
    }

    fn spelt(&self) -> String {
        let mut text = Vec::with_capacity(32);
        self.put(&mut text);
        String::from_utf8(text).expect("its parts are text")
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelt())
    }
}

pub struct Labels<'a> {
    pub names: Names<'a>,
    pub marks: BTreeMap<Place, Mark>,
    /// Each section's address, in a linked file.
    addresses: Option<Vec<u64>>,
    /// The last section that starts at each address.
    last_at: HashMap<u64, usize>,
}

impl<'a> Labels<'a> {
    /// Marks where the symbols start.
    pub fn new(object: &CodeObject<'a>) -> Labels<'a> {
        let addresses =
            (!object.is_relocatable()).then(|| object.sections().iter().map(|section| section.address).collect());
        let last_at = object.sections().iter().map(|section| (section.address, section.index)).collect();
        let mut labels = Labels { names: Names::new(object), marks: BTreeMap::new(), addresses, last_at };
        for (index, symbol) in
            labels.names.symbols.iter().enumerate().filter(|(index, _)| labels.names.name(*index).is_some())
        {
            if let Some((section, offset)) = object.place(symbol) {
                labels.marks.entry((section.index, offset)).or_default().starts.push(index);
            }
        }
        labels
    }

    pub fn at(&mut self, place: Place) -> &mut Mark {
        self.marks.entry(place).or_default()
    }

    /// Takes the symbol of a kernel with no code away from its place, which the next function may share.
    pub fn detach_empty(&mut self, region: &Region) -> Option<usize> {
        let name = region.function.filter(|_| region.is_kernel && region.bytes.is_empty())?;
        let index = self.names.index_of_name(name)?;
        let starts = &mut self.marks.get_mut(&(region.section, region.offset))?.starts;
        Some(starts.remove(starts.iter().position(|&start| start == index)?))
    }

    /// A symbol of the file that can serve as the place's label: one that no linker would redirect.
    pub fn own_label(&self, mark: &Mark) -> Option<usize> {
        mark.starts.iter().copied().find(|&index| {
            let symbol = &self.names.symbols[index];
            symbol.binding == consts::STB_LOCAL && !may_be_misread(symbol.name)
        })
    }

    /// What every view calls a place.
    pub fn name(&self, place: Place) -> String {
        self.label(place).spelt()
    }

    /// As [`Labels::name`], not yet spelt.
    pub fn label(&self, place: Place) -> Label {
        let own = self.marks.get(&place).and_then(|mark| self.own_label(mark));
        own.map_or_else(|| self.made_up(place), |index| Label::Symbol(self.names.spelt(index).into()))
    }

    fn made_up(&self, place: Place) -> Label {
        match &self.addresses {
            // The end of one section can be the start of the next, and sections that are not loaded have no address.
            Some(addresses)
                if addresses[place.0] != 0
                    && self.last_at.get(&(addresses[place.0] + place.1)).is_none_or(|&last| last <= place.0) =>
            {
                Label::Address(addresses[place.0] + place.1)
            }
            _ => Label::Place(place),
        }
    }

    /// Defines a symbol `ahead` bytes from here.
    pub fn put_symbol(&self, out: &mut Output, index: usize, ahead: u64) -> io::Result<()> {
        put_definition(out, self.names.spelt(index), ahead)
    }

    /// The comment that goes above a symbol whose name in source is not the one to read.
    pub fn put_comment(&self, out: &mut Output, index: usize) -> io::Result<()> {
        let raw = self.names.symbols[index].name;
        match demangle(raw) {
            Some(readable) => writeln!(out, "// {}", Escaped(readable.as_bytes())),
            None if self.names.name(index) != Some(raw) => writeln!(out, "// {}", Escaped(raw)),
            None => Ok(()),
        }
    }

    /// Defines the place's own label, if it needs one.
    pub fn put_label(&self, out: &mut Output, place: Place, mark: &Mark, ahead: u64) -> io::Result<()> {
        if mark.is_target { self.put_target(out, place, mark, ahead) } else { Ok(()) }
    }

    /// As `put_label`, for a place that is known to be a target.
    pub fn put_target(&self, out: &mut Output, place: Place, mark: &Mark, ahead: u64) -> io::Result<()> {
        if self.own_label(mark).is_none() { self.put_made_up(out, place, ahead) } else { Ok(()) }
    }

    /// As `put_target`, for a place at which no symbol starts.
    pub fn put_made_up(&self, out: &mut Output, place: Place, ahead: u64) -> io::Result<()> {
        if ahead > 0 {
            return put_definition(out, self.made_up(place), ahead);
        }
        self.made_up(place).put(&mut out.text);
        out.put(":");
        out.end_line()
    }
}

/// Whether an operand could take the name for something else, such as a register or a modifier.
fn may_be_misread(name: &[u8]) -> bool {
    const WORDS: &str = "a acc s v ttmp off abs neg sext lit lit64 code raw inf nan";
    name.len() <= 6 && (Codec::is_register_name(name) || WORDS.split(' ').any(|word| word.as_bytes() == name))
}

pub fn put_definition(out: &mut Output, name: impl fmt::Display, ahead: u64) -> io::Result<()> {
    if ahead == 0 { writeln!(out, "{name}:") } else { writeln!(out, ".set {name}, .+{ahead}") }
}
