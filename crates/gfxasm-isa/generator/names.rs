//! `names.tbl`: names for the values of fields.

use crate::hash;
use crate::output::{Strings, emit_array, emit_enum};
use crate::processors::Processors;
use crate::source;

pub fn emit(processors: &Processors, strings: &mut Strings, out: &mut String) {
    let table = source::read("names.tbl");
    let (mut names, mut sets) = (Vec::new(), Vec::new());
    for block in source::blocks(&table) {
        let (first, mut outline) = (names.len(), [0; 4]);
        for line in &block[1..] {
            for word in line.words.iter().filter(|word| word.contains('=')) {
                let entry = word.rsplit(']').next().unwrap_or(word);
                let (definition, condition) = entry.split_once('?').unwrap_or((entry, "gfx6"));
                let (name, value) = definition.split_once('=').unwrap_or_else(|| line.fail("expected NAME=VALUE"));
                let (mut named, mut usable) = (0u64, 0u64);
                for class in processors.classes().filter(|class| class.words(line).contains(&entry)) {
                    named |= 1 << class.index;
                    usable |= u64::from(class.meets(line, condition)) << class.index;
                }
                let (part, bit) = hash::outline(name.as_bytes());
                outline[part] |= bit;
                let (text, value) = (strings.add(name), line.number(value));
                names.push(format!("Name {{ text: {text}, value: {value}, named: {named}, usable: {usable} }}"));
            }
        }
        sets.push(format!("({first}, {}, {outline:?})", names.len()));
    }
    emit_enum(out, "NameSet", source::blocks(&table).map(|block| block[0].word(1)));
    emit_array(out, "NAME_SETS", "(u16, u16, [u64; 4])", &sets);
    emit_array(out, "NAMES", "Name", &names);
}
