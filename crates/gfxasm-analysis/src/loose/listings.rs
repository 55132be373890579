//! The lines of listings and dumps, as other tools print them.

use gfxasm_isa::Codec;

use super::{digits_of, is_hex, tokens, without_comment};

/// What one pasted line is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Line<'t> {
    /// An instruction with its bytes or words.
    Encoding(&'t str),
    /// A row of `hexdump -C` or `xxd`: its address, and digits in address order.
    Row(u64, &'t str),
    /// `*`: the row before it is repeated up to the next address.
    SameRows,
    /// ACO's `(then repeated N times)`.
    Repeats(u64),
    /// ACO's `/* constant data */`. No code follows.
    StartOfData,
    /// A label, or another line that any listing may have between its instructions.
    Heading,
    /// Bare digits, or text that means nothing here.
    Other,
}

impl Line<'_> {
    pub fn of(text: &str) -> Line<'_> {
        let trimmed = text.trim();
        let repeats = || trimmed.strip_prefix("(then repeated ")?.split(' ').next()?.parse().ok();
        let known =
            row(trimmed).or_else(|| encoding(text).map(Line::Encoding)).or_else(|| repeats().map(Line::Repeats));
        known.unwrap_or_else(|| match without_comment(trimmed).trim_end() {
            "*" => Line::SameRows,
            "/* constant data */" => Line::StartOfData,
            rest if rest.ends_with(':') || rest == ".text" || rest.contains("file format elf") => Line::Heading,
            _ => Line::Other,
        })
    }
}

/// `hexdump -C` ends a row with its text between bars. `xxd` has a colon, and two blanks before the text.
fn row(line: &str) -> Option<Line<'_>> {
    let (address, rest) = line.split_once(char::is_whitespace)?;
    let (address, digits) = match address.strip_suffix(':') {
        Some(address) => (address, rest.trim_start().split("  ").next()?),
        None => (address, rest.split_once('|').filter(|_| rest.ends_with('|'))?.0),
    };
    let is_bytes = |token: &str| matches!(token.len(), 2 | 4) && is_hex(token);
    let is_row =
        address.len() >= 7 && is_hex(address) && tokens(digits).next().is_some() && tokens(digits).all(is_bytes);
    Some(Line::Row(u64::from_str_radix(address, 16).ok().filter(|_| is_row)?, digits))
}

/// The bytes of a line that also has the instruction's text.
fn encoding(line: &str) -> Option<&str> {
    if let Some((_, rest)) = line.split_once("encoding:") {
        return rest.split(']').next();
    }
    // umr has a line for each word: `pgm[6@0x8000 + 0x584 ] = 0xbf8c3f70  s_waitcnt vmcnt(0)`.
    if let Some((_, rest)) = line.split_once("pgm[").and_then(|(_, rest)| rest.split_once('=')) {
        return rest.split_whitespace().next();
    }
    if let Some((address, rest)) = line.split_once("//").and_then(|(_, comment)| comment.split_once(':'))
        && address.trim().len() >= 8
        && is_hex(address.trim())
    {
        return rest.split(['<', ';']).next();
    }
    // Mesa's crash reports add `[PC=0x8000, off=0, size=4]`.
    let (text, words) = line.split_once(';')?;
    let words = words.split("[PC=").next()?;
    let is_instruction = tokens(text).next().is_some_and(|first| !is_hex(digits_of(first).0));
    (is_instruction && tokens(words).next().is_some() && tokens(words).all(|word| word.len() == 8 && is_hex(word)))
        .then_some(words)
}

/// Whether a line of a listing can be left out, as `asic(GFX9)` can. An instruction without its bytes cannot, and nor
/// can what may be mistyped digits, or be hidden by colour codes.
pub(super) fn is_remark(line: &str) -> bool {
    tokens(without_comment(line)).next().is_some_and(|first| {
        let others = first.chars().filter(|letter| !letter.is_ascii_hexdigit()).count();
        let may_be_digits = first.starts_with(|letter: char| letter.is_ascii_digit())
            || others == 0
            || others == 1 && matches!(first.len(), 2 | 8);
        let is_code =
            Codec::is_mnemonic(first.as_bytes()) || matches!(first, ".long" | ".byte" | ".4byte" | ".fill" | ".zero");
        !may_be_digits && !is_code && !line.contains('\x1b')
    })
}
