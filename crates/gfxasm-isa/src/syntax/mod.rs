//! Text: printing, parsing, and the markers that make any bits printable.

mod advice;
mod cursor;
mod digits;
mod elsewhere;
mod entry;
mod error;
mod explain;
mod expressions;
mod fault;
mod markers;
pub(crate) mod mnemonic;
mod output;
mod parser;
mod plain;
mod printer;
mod synopsis;

pub(crate) use crate::legality::{Step, Stop};
pub use digits::{hex_digits, hex_word, long_hex_digits};
pub use error::{ErrorKind, ParseError};
pub use expressions::{Expressions, Fixup, FixupKind, IntegersOnly, Reading, Value};
pub use markers::Spelling;
pub(crate) use parser::{Echo, Parser, Written};
pub use plain::{Plain, PlainLine, PlainPrinter, PlainSize, Planned};
pub(crate) use printer::Printer;
pub use synopsis::{ModifierSynopsis, OperandSynopsis, Synopsis};

use crate::{Codec, Instruction};
use alloc::vec::Vec;

/// An instruction that was read from text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parsed {
    /// The bits of a fixup are zero.
    pub instruction: Instruction,
    /// The operand whose value is not known yet.
    pub fixup: Option<Fixup>,
    /// Values that LLVM truncates silently, and errors that were allowed.
    pub warnings: Vec<ParseError>,
    /// One past the highest scalar, vector and accumulation register that the text names.
    pub next_free: [u16; 3],
    pub(crate) echo: Echo,
}

fn parse(codec: &Codec, text: &[u8], expressions: &mut dyn Expressions) -> Result<Parsed, ParseError> {
    match plain::parse(codec, text, expressions) {
        Some(parsed) => Ok(parsed),
        None => parse_any(codec, text, expressions),
    }
}

#[inline(never)]
fn parse_any(codec: &Codec, text: &[u8], expressions: &mut dyn Expressions) -> Result<Parsed, ParseError> {
    let mut parser = Parser::new(codec, text, expressions);
    match parser.statement() {
        Ok(()) => Ok(parser.finish()),
        Err(Stop) => match markers::find(text).filter(|_| codec.is_strict()) {
            Some(start) => markers::parse(codec, text, start, expressions),
            None if codec.dialect.either_wave => {
                let mut parsed = parse(&codec.in_other_wave(), text, expressions)?;
                parsed.echo.in_other_wave = parsed.instruction.format().words > 1;
                Ok(parsed)
            }
            None => Err(parser.explain()),
        },
    }
}
