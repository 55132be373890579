//! The codec's ways to text and back.

use super::{Expressions, ParseError, Parsed, Printer, Spelling, markers, mnemonic, plain};
use crate::{Codec, Instruction};
use alloc::vec::Vec;

impl Codec {
    /// Appends the text, with no tab or newline. Strict text always parses back to the same bytes: where LLVM's
    /// syntax cannot say it, it has markers such as `raw(clmp=1)`, `illegal(constant-bus)` and `code(0xd1)`.
    #[inline]
    pub fn print(&self, instruction: &Instruction, out: &mut Vec<u8>) -> Spelling {
        self.print_with_symbol(instruction, &[], out)
    }

    /// As [`Self::print`], with `symbol` in place of the branch offset or the literal.
    pub fn print_with_symbol(&self, instruction: &Instruction, symbol: &[u8], out: &mut Vec<u8>) -> Spelling {
        if self.is_strict() {
            return markers::print_lossless(self, instruction, symbol, out);
        }
        if symbol.is_empty() && plain::print(self, instruction, out) {
            return Spelling::Plain;
        }
        let mut printer = Printer::new(self, instruction, out);
        printer.with_symbol(symbol).with_comments().print();
        if printer.marked { Spelling::Marked } else { Spelling::Plain }
    }

    /// Reads one statement from its mnemonic to its end, without a label, comment or newline. Offsets in errors count
    /// from the start of `text`.
    #[inline]
    pub fn parse(&self, text: &[u8], expressions: &mut dyn Expressions) -> Result<Parsed, ParseError> {
        super::parse(self, text, expressions)
    }

    /// The line that `llvm-mc -show-encoding` lists for parsed text. `symbol` is the text of the fixup's expression.
    pub fn print_parsed(&self, parsed: &Parsed, symbol: &[u8], out: &mut Vec<u8>) {
        let symbol = if parsed.fixup.is_some() { symbol } else { &[] };
        let dialect = parsed.echo.halves.map_or(self.dialect, |halves| self.dialect.with_halves(halves));
        let mut codec = if parsed.echo.in_other_wave { self.in_other_wave() } else { *self };
        codec.dialect = dialect;
        Printer::new(&codec, &parsed.instruction, out).with_symbol(symbol).with_echo(&parsed.echo).print();
    }

    /// Whether any processor has this mnemonic, in any letter case, with or without an encoding suffix.
    pub fn is_mnemonic(name: &[u8]) -> bool {
        mnemonic::find(name).is_some()
    }

    /// Whether this word would be read as a register, so that a symbol of that name cannot be an operand.
    pub fn is_register_name(name: &[u8]) -> bool {
        crate::operand::register::is_name(name)
    }
}
