//! `llvm.tbl`: which unused bits LLVM's disassembler passes over.

use crate::bits::{Bits, Words};
use crate::class::Class;
use crate::formats::Format;
use crate::source::{self, Line};
use std::collections::BTreeSet;

pub struct Tolerance(Vec<Line>);

impl Tolerance {
    pub fn read() -> Self {
        Self(source::read("llvm.tbl"))
    }

    pub fn ignored(&self, class: Class, format: &Format, traits: &BTreeSet<String>, unused: Words) -> Words {
        let mut named = Words::default();
        format.fields.iter().for_each(|field| named.fill(field.bits));
        let mut ignored = !named;
        let applies = |name: &str| match name.strip_prefix('+') {
            Some(name) => traits.contains(name),
            None => format.name == name || format.name.split('_').any(|part| part == name) || format.role == name,
        };
        for line in self.0.iter().filter(|line| line.word(0).split(',').any(|all| all.split('&').all(applies))) {
            for word in class.words(line).into_iter().skip(1) {
                let (name, passed_over) = word.strip_prefix('-').map_or((word, true), |name| (name, false));
                let mut bits = Words::default();
                let by_number = source::try_number(name).map(|bit| Bits(bit as u8, 1));
                bits.fill(by_number.or_else(|| format.place(line, name)).unwrap_or_default());
                ignored = if passed_over { ignored | bits } else { ignored & !bits };
            }
        }
        // The signs of a source that is not there must be clear.
        for (index, source) in ["src0", "src1", "src2"].into_iter().enumerate().filter(|_| format.role == "VOP3") {
            let is_absent = format.field(source).is_some_and(|bits| unused.get(bits) == bits.most());
            for signs in ["abs", "neg"].into_iter().filter_map(|name| format.field(name)).filter(|_| is_absent) {
                ignored.set(Bits(signs.low() + index as u8, 1), 0);
            }
        }
        ignored & unused
    }
}
