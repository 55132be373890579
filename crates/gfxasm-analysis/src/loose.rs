//! Bytes as people paste them.

use std::fmt;

use gfxasm_object::Escaped;

/// How to read an unbroken run of more than two digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Bytes in address order, as `xxd -p` prints them.
    Bytes,
    /// 32-bit words, the first at the lowest address.
    Words,
    /// One little-endian number, whose last digits are at the lowest address.
    Number,
}

/// Text that is not bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The cause.
    pub message: String,
    /// Whether an [`Order`] would settle it.
    pub needs_order: bool,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: error: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}

/// Reads bytes (`04 dd`, `[0x04,0xdd]`), little-endian words (`7E0CDD04`) and lines of llvm-mc or llvm-objdump.
///
/// Without an `order`, a run of digits must be one byte or one word.
pub fn parse(text: &str, order: Option<Order>) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let error = |part: &str, message| {
            let before = &line[..part.as_ptr().addr() - line.as_ptr().addr()];
            Error { line: index + 1, column: before.chars().count() + 1, message, needs_order: false }
        };
        if line.trim() == "..." {
            return Err(error(line.trim(), "llvm-objdump left out zeros here: run it with -z".to_owned()));
        }
        let listed = listed_encoding(line);
        let is_ordered_by_caller = listed.is_none() && order.is_none();
        let (part, order) = match listed {
            Some(part) => (part, None),
            None if is_heading(line.trim()) => continue,
            None => (without_comment(line), order),
        };
        for token in tokens(part) {
            read_token(token, order, &mut bytes).map_err(|message| {
                let needs_order = read_token(token, Some(Order::Bytes), &mut Vec::new()).is_ok();
                Error { needs_order: needs_order && is_ordered_by_caller, ..error(token, message) }
            })?;
        }
    }
    Ok(bytes)
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || ",[]{}".contains(c)).filter(|token| !token.is_empty())
}

fn without_comment(line: &str) -> &str {
    let line = line.split("//").next().unwrap_or(line);
    line.split(['#', ';']).next().unwrap_or(line)
}

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The bytes of a line that also has the instruction's text.
fn listed_encoding(line: &str) -> Option<&str> {
    if let Some((_, rest)) = line.split_once("encoding:") {
        return rest.split(']').next();
    }
    if let Some((address, rest)) = line.split_once("//").and_then(|(_, comment)| comment.split_once(':'))
        && address.trim().len() >= 8
        && is_hex(address.trim())
    {
        return rest.split(['<', ';']).next();
    }
    let (text, words) = line.split_once(';')?;
    let is_instruction = text.contains('_') || text.trim_start().starts_with("exp");
    (is_instruction && tokens(words).next().is_some() && tokens(words).all(|word| word.len() == 8 && is_hex(word)))
        .then_some(words)
}

/// Lines that listings have between their instructions.
fn is_heading(line: &str) -> bool {
    let line = without_comment(line).trim_end();
    line.ends_with(':') || line == ".text" || line.contains("file format elf")
}

fn read_token(token: &str, order: Option<Order>, bytes: &mut Vec<u8>) -> Result<(), String> {
    let prefixed = token.strip_prefix("0x").or_else(|| token.strip_prefix("0X"));
    let digits = prefixed.unwrap_or(token);
    let shown = || Escaped(&token.as_bytes()[..token.floor_char_boundary(40)]);
    if !is_hex(digits) {
        return Err(format!("'{}' is not a hexadecimal byte or word", shown()));
    }
    let group = match (digits.len(), order) {
        (1, _) if prefixed.is_some() => 1,
        (1, _) if token == "A" => {
            return Err("'A' is half a byte, or an address that llvm-mc has not filled in".to_owned());
        }
        (count, _) if count % 2 == 1 => return Err(format!("'{}' has an odd number of digits", shown())),
        (2, _) | (_, Some(Order::Bytes)) => 2,
        (8, None) => 8,
        (count, Some(Order::Words)) if count % 8 == 0 => 8,
        (_, Some(Order::Words)) => return Err(format!("'{}' is not a whole number of 32-bit words", shown())),
        (count, Some(Order::Number)) => count,
        (count, None) => {
            return Err(format!(
                "the order of the {count} digits in '{}' is ambiguous: put blanks between bytes or words",
                shown()
            ));
        }
    };
    let value = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or(0) as u8;
    for number in digits.as_bytes().chunks(group) {
        bytes.extend(number.rchunks(2).map(|pair| pair.iter().fold(0, |byte, digit| byte << 4 | value(digit))));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_the_same_bytes() {
        for text in [
            "0x04,0xdd,0x0c,0x7e",
            "[0x4,0xdd,0xc,0x7e] # a note",
            "04\u{a0}dd\r\n0c 7e\r\n",
            "7E0CDD04",
            "0x7e0cdd04 // a word",
            "\t.text\n\tv_x v[6:7], v4 ; encoding: [0x04,0xdd,0x0c,0x7e]",
            "a.co:\tfile format elf64-amdgpu\n\n0000000000001000 <k>:\n\tv_x v6// 000000001000: 7E0CDD04 <k+0x4>",
            "v_x v6, v4 ; 7E0CDD04",
        ] {
            assert_eq!(parse(text, None), Ok(vec![0x04, 0xdd, 0x0c, 0x7e]), "{text}");
        }
    }

    #[test]
    fn a_long_run_needs_its_order() {
        let run = "0102030405060708";
        assert!(parse(run, None).unwrap_err().needs_order);
        assert!(!parse("0g", None).unwrap_err().needs_order);
        assert_eq!(parse(run, Some(Order::Bytes)).unwrap(), [1, 2, 3, 4, 5, 6, 7, 8]);
        assert_eq!(parse(run, Some(Order::Words)).unwrap(), [4, 3, 2, 1, 8, 7, 6, 5]);
        assert_eq!(parse(run, Some(Order::Number)).unwrap(), [8, 7, 6, 5, 4, 3, 2, 1]);
    }

    #[test]
    fn an_error_has_its_place() {
        assert_eq!(
            parse("00\n01 0g", None).unwrap_err().to_string(),
            "2:4: error: '0g' is not a hexadecimal byte or word"
        );
    }
}
