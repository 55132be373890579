//! Text for the lines that are printed once an instruction, without `core::fmt`.

use std::io::{self, Write};

pub use gfxasm_isa::hex_word;
use gfxasm_isa::{Codec, Instruction, long_hex_digits};

use crate::printed::Printed;

/// Small enough to stay in the cache, large enough that system calls do not count.
const FLUSH_AT: usize = 120 << 10;

/// One reused buffer in front of a writer.
pub struct Output<'a> {
    /// The text that has not been written yet.
    pub text: Vec<u8>,
    sink: Sink<'a>,
    printed: Printed,
}

enum Sink<'a> {
    Writer(&'a mut dyn Write),
    /// Takes the whole buffer, and leaves an empty one.
    Taker(&'a mut dyn FnMut(&mut Vec<u8>) -> io::Result<()>),
}

impl<'a> Output<'a> {
    /// An empty buffer for `sink`.
    pub fn new(sink: &'a mut dyn Write) -> Output<'a> {
        Output { text: Vec::new(), sink: Sink::Writer(sink), printed: Printed::default() }
    }

    pub(crate) fn handing_over(taker: &'a mut dyn FnMut(&mut Vec<u8>) -> io::Result<()>) -> Output<'a> {
        Output { text: Vec::new(), sink: Sink::Taker(taker), printed: Printed::default() }
    }

    /// Empties the buffer.
    pub(crate) fn hand_over(&mut self) -> io::Result<()> {
        match &mut self.sink {
            Sink::Writer(writer) => writer.write_all(&self.text).map(|()| self.text.clear()),
            Sink::Taker(taker) => taker(&mut self.text),
        }
    }

    /// Appends a large piece, without a copy where that can be.
    pub fn pass_on(&mut self, piece: &[u8]) -> io::Result<()> {
        self.hand_over()?;
        match &mut self.sink {
            Sink::Writer(writer) => writer.write_all(piece),
            Sink::Taker(_) => self.write_all(piece),
        }
    }

    /// Appends what [`Codec::print_with_symbol`] does, and is quicker for an instruction that it has met before.
    #[inline]
    pub fn put_instruction(&mut self, codec: &Codec, instruction: &Instruction, symbol: &[u8]) {
        self.printed.print(codec, instruction, symbol, &mut self.text);
    }

    /// Says that [`Output::put_instruction`] will soon get this one, so that it need not wait for memory then.
    #[inline]
    pub fn expect_instruction(&self, instruction: &Instruction) {
        self.printed.prefetch(instruction);
    }

    /// Ends a line, and writes the buffer out if it is full.
    #[inline]
    pub fn end_line(&mut self) -> io::Result<()> {
        self.text.push(b'\n');
        self.flush_if_full()
    }

    /// Whether a buffer is full with so much text.
    #[inline]
    pub fn is_full_at(length: usize) -> bool {
        length >= FLUSH_AT
    }

    /// Writes the buffer out if it is full.
    #[inline]
    pub fn flush_if_full(&mut self) -> io::Result<()> {
        if Output::is_full_at(self.text.len()) { self.flush() } else { Ok(()) }
    }

    /// Appends bytes.
    #[inline]
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) {
        self.text.extend_from_slice(bytes.as_ref());
    }

    /// Appends blanks until the text from `start` is 60 bytes long, then `// ADDRESS:` and the words or bytes.
    #[inline]
    pub fn put_encoding(&mut self, start: usize, address: u64, bytes: &[u8]) {
        // A copy of a fixed size and a cut are quicker than a copy of the right size.
        let end = self.text.len().max(start + 60);
        self.text.extend_from_slice(&[b' '; 60]);
        self.text.truncate(end);
        let (Ok(address), ([first, more @ ..], [])) = (u32::try_from(address), bytes.as_chunks()) else {
            return self.put_rare_encoding(address, bytes);
        };
        let mut head = *b"// 000000000000: 00000000";
        head[7..15].copy_from_slice(&hex_word(address));
        head[17..].copy_from_slice(&hex_word(u32::from_le_bytes(*first)));
        self.text.extend_from_slice(&head);
        for word in more {
            let mut spaced = [b' '; 9];
            spaced[1..].copy_from_slice(&hex_word(u32::from_le_bytes(*word)));
            self.text.extend_from_slice(&spaced);
        }
    }

    #[cold]
    fn put_rare_encoding(&mut self, address: u64, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        self.put(format!("// {address:012X}:"));
        words.iter().for_each(|word| self.put(format!(" {:08X}", u32::from_le_bytes(*word))));
        rest.iter().for_each(|byte| self.put(format!(" {byte:02X}")));
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.text.len() >= FLUSH_AT && self.text.ends_with(b"\n") {
            self.flush()?;
        }
        self.put(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.hand_over()?;
        if let Sink::Writer(writer) = &mut self.sink { writer.flush() } else { Ok(()) }
    }
}

/// Appends lower-case digits, with no prefix and no leading zeros.
#[inline]
pub fn put_hex(text: &mut Vec<u8>, value: u64) {
    let (digits, count) = long_hex_digits(value);
    text.extend_from_slice(&digits);
    text.truncate(text.len() - digits.len() + count);
}

/// `1 error`, `2 errors`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A symbol for JSON, which holds only Unicode.
pub fn name_as_text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

/// The C++ name behind a symbol, if it is a mangled one.
pub fn demangle(symbol: &[u8]) -> Option<String> {
    let (mangled, suffix) = symbol.split_at(symbol.iter().position(|&byte| byte == b'.').unwrap_or(symbol.len()));
    let name = mangled.starts_with(b"_Z").then(|| cpp_demangle::Symbol::new(mangled).ok()?.demangle().ok())??;
    // LLVM's spelling. One pass would leave every other blank in `> > >`.
    let name = name.replace("> >", ">>").replace("> >", ">>");
    Some(if suffix.is_empty() { name } else { format!("{name} ({})", String::from_utf8_lossy(suffix)) })
}

/// A function's heading, safe for a terminal: its C++ name if it has one.
pub fn title(name: Option<&str>) -> String {
    let readable = |name: &str| {
        crate::Escaped(demangle(name.as_bytes()).unwrap_or_else(|| name.to_owned()).as_bytes()).to_string()
    };
    name.map_or("(code with no symbol)".to_owned(), readable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_demangled_as_llvm_spells_them() {
        assert_eq!(demangle(b"_Z1fI1AI1BIiEEEvv.kd").as_deref(), Some("void f<A<B<int>>>() (.kd)"));
        assert_eq!(demangle(b"f"), None);
    }

    #[test]
    fn digits_agree_with_the_standard_library() {
        for value in (0..64).map(|shift| 0xfedc_ba98_7654_3210_u64 >> shift).chain([0]) {
            let mut text = Vec::new();
            put_hex(&mut text, value);
            assert_eq!(text, format!("{value:x}").as_bytes());
        }
    }
}
