//! Bytes as people paste them.

mod listings;

use std::fmt;

use gfxasm_code::{Region, Step};
use gfxasm_isa::{Codec, Target};
use gfxasm_support::Escaped;
use listings::Line;

/// The most bytes that a line may stand for by repeating what came before it.
const LONGEST_REPEAT: u64 = 256 << 20;

/// How to read digits whose order or width is ambiguous.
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
    /// What the caller can do about it.
    pub kind: ErrorKind,
}

/// The sort of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An [`Order`] would settle it.
    Ambiguous,
    /// The text must be changed.
    Malformed,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: error: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}

/// Upper-case words, an instruction a line. Bytes that fill no word stand alone.
pub fn words(code: &[u8], target: Target) -> String {
    let line = |step: Step| {
        let (whole, bytes) = step.bytes.as_chunks();
        let whole = whole.iter().map(|word| format!("{:08X}", u32::from_le_bytes(*word)));
        whole.chain(bytes.iter().map(|byte| format!("{byte:02X}"))).collect::<Vec<_>>().join(" ") + "\n"
    };
    Region::loose(code, Codec::strict(target)).steps().map(line).collect()
}

/// Reads bytes (`04 dd`, `[0x04,0xdd]`), little-endian words (`7E0CDD04`) and listings: those of llvm-mc,
/// llvm-objdump, AMD's drivers, ACO, umr, `hexdump -C` and `xxd`.
///
/// Without an `order`, the numbers must be all bytes or all words. Words need no leading zeros: `0xc0060100, 0x8`.
pub fn parse(text: &str, order: Option<Order>) -> Result<Vec<u8>, Error> {
    let lines: Vec<_> = text.lines().flat_map(|line| line.split('\r')).map(|text| (text, Line::of(text))).collect();
    let is_listing = lines.iter().any(|line| matches!(line.1, Line::Encoding(_) | Line::Row(..)));
    let is_bare = |&(text, line): &(&str, Line)| line == Line::Other && !(is_listing && listings::is_remark(text));
    let has_words =
        lines.iter().filter(|line| is_bare(line)).flat_map(|line| tokens(without_comment(line.0))).any(is_surely_word);
    // The bytes of the last line that had some, and the address after the last row of a dump.
    let (mut bytes, mut last, mut row_end, mut open_star, mut is_data) = (Vec::new(), 0..0, None, None, false);
    for (index, &(text, line)) in lines.iter().enumerate() {
        let error = |part: &str, message| {
            let before = &text[..part.as_ptr().addr() - text.as_ptr().addr()];
            Error { line: index + 1, column: before.chars().count() + 1, message, kind: ErrorKind::Malformed }
        };
        let refuse = |message: &str| error(text.trim(), message.to_owned());
        // A dump ends with its last address alone.
        let end_of_dump =
            u64::from_str_radix(text.trim(), 16).ok().filter(|_| row_end.is_some() && text.trim().len() >= 7);
        let line = end_of_dump.map_or(line, |address| Line::Row(address, ""));
        let (part, order) = match line {
            _ if text.trim() == "..." => return Err(refuse("llvm-objdump left out zeros here: run it with -z")),
            Line::Encoding(part) => (part, None),
            Line::Row(address, part) => {
                let gap = row_end.map_or(Some(0), |end| address.checked_sub(end));
                let is_filled = |gap: &u64| *gap == 0 || open_star.is_some() && gap.is_multiple_of(last.len() as u64);
                let gap =
                    gap.filter(is_filled).ok_or_else(|| refuse("this address does not follow the row before it"))?;
                repeat(&mut bytes, &last, gap).map_err(refuse)?;
                open_star = None;
                (part, Some(Order::Bytes))
            }
            Line::Repeats(times) if !last.is_empty() => {
                repeat(&mut bytes, &last, times.saturating_mul(last.len() as u64)).map_err(refuse)?;
                continue;
            }
            Line::SameRows if row_end.is_some() => {
                open_star =
                    Some(refuse("no address follows to say how often the row is repeated: run hexdump with -v"));
                continue;
            }
            Line::Repeats(_) | Line::SameRows => return Err(refuse("there is no line before this one to repeat")),
            Line::Other if is_bare(&(text, line)) && !is_data => (without_comment(text), order),
            _ => {
                is_data |= line == Line::StartOfData;
                continue;
            }
        };
        let (start, is_ordered_by_caller) = (bytes.len(), line == Line::Other && order.is_none());
        for token in tokens(part) {
            let order = if has_words && is_ordered_by_caller { among_words(token) } else { Ok(order) };
            order.and_then(|order| read_token(token, order, &mut bytes)).map_err(|message| {
                let settles = |order| read_token(token, Some(order), &mut Vec::new()).is_ok();
                let needs_order = settles(Order::Bytes) || settles(Order::Words);
                let kind =
                    if needs_order && is_ordered_by_caller { ErrorKind::Ambiguous } else { ErrorKind::Malformed };
                Error { kind, ..error(token, message) }
            })?;
        }
        if let Line::Row(address, _) = line {
            row_end = Some(address.saturating_add((bytes.len() - start) as u64));
        }
        last = if bytes.len() > start { start..bytes.len() } else { last };
    }
    open_star.map_or(Ok(bytes), Err)
}

/// Appends `size` bytes, in copies of those that are at `last`.
fn repeat(bytes: &mut Vec<u8>, last: &std::ops::Range<usize>, size: u64) -> Result<(), &'static str> {
    if size > 0 && size.saturating_add(bytes.len() as u64) > LONGEST_REPEAT {
        return Err("the repeated lines pass the limit of 256 MiB");
    }
    (0..size as usize / last.len().max(1)).for_each(|_| bytes.extend_from_within(last.clone()));
    Ok(())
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

/// The digits, and whether `0x` is before them.
fn digits_of(token: &str) -> (&str, bool) {
    token.strip_prefix("0x").or_else(|| token.strip_prefix("0X")).map_or((token, false), |digits| (digits, true))
}

/// Four digits may be half a word, and six without `0x` may be three bytes.
fn is_surely_word(token: &str) -> bool {
    let (digits, is_prefixed) = digits_of(token);
    is_hex(digits) && (if is_prefixed { 5 } else { 8 }..=8).contains(&digits.len())
}

/// A short number beside words is a word without its leading zeros, unless it is written as bytes are.
fn among_words(token: &str) -> Result<Option<Order>, String> {
    let (digits, is_prefixed) = digits_of(token);
    match digits.len() {
        _ if !is_hex(digits) => Ok(None),
        8.. => Ok(None),
        2 | 4 | 6 if !is_prefixed || digits.starts_with('0') => {
            Err(format!("'{token}' stands among words, and could be bytes or a word: write all 8 digits of each word"))
        }
        _ => Ok(Some(Order::Words)),
    }
}

fn read_token(token: &str, order: Option<Order>, bytes: &mut Vec<u8>) -> Result<(), String> {
    let (digits, is_prefixed) = digits_of(token);
    let shown = || Escaped(&token.as_bytes()[..token.floor_char_boundary(40)]);
    if !is_hex(digits) {
        return Err(format!("'{}' is not a hexadecimal byte or word", shown()));
    }
    let start = bytes.len();
    let group = match (digits.len(), order) {
        (..8, Some(Order::Words)) => 8,
        (1, _) if is_prefixed => 1,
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
    if order == Some(Order::Words) {
        bytes.resize(bytes.len().max(start + 4), 0);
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
    fn listings_of_other_tools_give_their_code_and_nothing_else() {
        for (text, nops) in [
            ("shader main\n  asic(VI)\n  type(CS)\n  v_nop // 000000000000: 7E000000\nlabel_0001:\nend\n", 1),
            ("BB0:\n\tv_nop ; 7e000000\n\t(then repeated 2 times)\n/* constant data */\n[000000] 3f800000", 3),
            ("\t(invalid instruction) ; 7e000000\n v_nop ; 7E000000 [PC=0x8000, off=4, size=4]", 2),
            ("PGM_MEM:\n pgm[6@0x8000 + 0x58c ] = 0x7e000000\t\tv_nop\n *  pgm[6@0x8000 + 0x590 ] = 0x7e000000\t;;", 2),
            ("$ hexdump -C k.bin\n00000010  00 00 00 7e 00 00 00 7e  |;//~.|.~|\n00000018\n", 2),
            ("00000000  00 00 00 7e 00 00 00 7e  |...~...~|\n*\n00000018  00 00 00 7e  |...~|\n0000001c", 7),
            ("v_nop // 000000001000: 7E000000 <k>\rv_nop // 000000001004: 7E000000\r", 2),
            ("00000000: 0000 007e 0000 007e                      abcd ab~", 2),
        ] {
            assert_eq!(parse(text, None), Ok([0, 0, 0, 0x7e].repeat(nops)), "{text}");
        }
        let row = "00000000  00 00 00 7e  |...~|";
        for (text, cause) in [
            ("v_nop ; 7e000000\ns_endpgm", "'s_endpgm' is not"),
            ("v_nop ; 7e000000\nBF81000O", "'BF81000O' is not"),
            ("v_nop ; 7e000000\n(then repeated 9999999999999999999 times)", "limit"),
            ("v_nop ; 7e000000\n\x1b[1mv_nop ; 7e000000\x1b[0m", "is not"),
            ("(then repeated 1 times)", "no line before"),
            (&format!("{row}\n*"), "with -v"),
            (&format!("{row}\n{row}"), "does not follow"),
        ] {
            assert!(parse(text, None).is_err_and(|error| error.message.contains(cause)), "{text}");
        }
    }

    #[test]
    fn words_need_no_leading_zeros() {
        let words = |words: &[u32]| Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect());
        assert_eq!(
            parse("[0x0, 0xc0020041, 0x24,\n0x100, 0x2020702]", None),
            words(&[0, 0xc0020041, 0x24, 0x100, 0x2020702])
        );
        assert_eq!(parse("0x20702", None), words(&[0x20702]));
        assert_eq!(parse("c0020041 8", None), words(&[0xc0020041, 8]));
        assert_eq!(parse("0x8 10", Some(Order::Words)), words(&[8, 0x10]));
        for mixed in ["c0020041 10", "0x7e0cdd04, 0x04, 0xdd", "00000010 00 00 00 7e", "0xdd04 0x7e0c", "0x100"] {
            assert_eq!(parse(mixed, None).unwrap_err().kind, ErrorKind::Ambiguous, "{mixed}");
        }
    }

    #[test]
    fn a_long_run_needs_its_order() {
        let run = "0102030405060708";
        assert_eq!(parse(run, None).unwrap_err().kind, ErrorKind::Ambiguous);
        assert_eq!(parse("0g", None).unwrap_err().kind, ErrorKind::Malformed);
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
