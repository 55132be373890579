//! The input of `llvm-mc -disassemble`: numbers, with `[` and `]` around those that must decode together.

use std::sync::Arc;

use gfxasm_asm::{Assembly, Diagnostic, Listing, Place, Severity, Source, list_instruction};
use gfxasm_isa::Codec;

/// Where a token stands: its line's number and text, and its offset there.
type Spot<'a> = (usize, &'a [u8], usize);

struct Reader<'a> {
    codec: &'a Codec,
    listing: Listing,
    name: Arc<str>,
    result: &'a mut Assembly,
    bytes: Vec<u8>,
    spots: Vec<Spot<'a>>,
    in_block: bool,
    failed: bool,
}

/// Fills the result's output and diagnostics, and gives whether the run succeeded.
pub(crate) fn disassemble(source: &Source, codec: &Codec, listing: Listing, hex: bool, result: &mut Assembly) -> bool {
    let (name, bytes, spots) = (source.name().into(), Vec::new(), Vec::new());
    let mut reader = Reader { codec, listing, name, result, bytes, spots, in_block: false, failed: false };
    let mut last = (1, &[][..], 0);
    for (number, line) in (1..).zip(source.text().split(|&byte| byte == b'\n')) {
        reader.line(number, line, hex);
        last = (number, line, line.len());
    }
    reader.decode();
    if reader.in_block {
        reader.report(Severity::Error, last, "unclosed atomic block");
    }
    !reader.failed
}

impl<'a> Reader<'a> {
    fn line(&mut self, number: usize, line: &'a [u8], hex: bool) {
        let mut at = 0;
        while let Some(&first) = line.get(at) {
            let spot = (number, line, at);
            at += 1;
            match first {
                b' ' | b'\t' | b'\r' | b',' => {}
                b'#' => return,
                b'[' | b']' => {
                    self.decode();
                    match (first == b'[', std::mem::replace(&mut self.in_block, first == b'[')) {
                        (true, true) => self.report(Severity::Error, spot, "nested atomic blocks make no sense"),
                        (false, false) => {
                            self.report(Severity::Error, spot, "attempt to close atomic block without opening")
                        }
                        _ => {}
                    }
                }
                _ => {
                    let length = line[spot.2..].iter().take_while(|byte| !b" \t\r,#[]".contains(byte)).count();
                    at = spot.2 + if hex { length.min(2) } else { length };
                    let Some(byte) = byte(&line[spot.2..at], hex) else {
                        self.bytes.clear();
                        self.spots.clear();
                        return self.report(Severity::Error, spot, "invalid input token");
                    };
                    self.bytes.push(byte);
                    self.spots.push(spot);
                }
            }
        }
    }

    /// Lists the bytes that have been gathered. In a block, the first that do not decode end it.
    fn decode(&mut self) {
        let mut at = 0;
        while at < self.bytes.len() {
            if let Ok(instruction) = self.codec.decode(&self.bytes[at..]) {
                list_instruction(self.codec, &instruction, self.listing, &mut self.result.output);
                at += instruction.size();
                continue;
            }
            self.report(Severity::Warning, self.spots[at], "invalid instruction encoding");
            self.failed |= self.in_block;
            at = if self.in_block { self.bytes.len() } else { at + 4 };
        }
        self.bytes.clear();
        self.spots.clear();
    }

    fn report(&mut self, severity: Severity, (number, line, at): Spot, message: &str) {
        self.failed |= severity == Severity::Error;
        let place = Place::in_line(self.name.clone(), number, line, at, 1);
        self.result.diagnostics.push(Diagnostic::new(severity, message, Some(place)));
    }
}

fn byte(token: &[u8], hex: bool) -> Option<u8> {
    let (radix, digits) = match token {
        [_, _] if hex => (16, token),
        _ if hex => return None,
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', b'o', digits @ ..] => (8, digits),
        [b'0', ..] => (8, token),
        _ => (10, token),
    };
    u8::from_str_radix(std::str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?, radix).ok()
}
