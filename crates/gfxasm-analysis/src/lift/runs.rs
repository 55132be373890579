//! The short way for instructions that need nothing but their own text, as nine in ten do.
//!
//! It does not read a plain instruction's text back, since the whole source is assembled afterwards. Where a marker is
//! missing for that, the source does not give the file, and is written again without the short way.

use std::io;

use gfxasm_isa::{Codec, Planned};
use gfxasm_support::text::Output;

/// Writes the instructions that lie wholly in the first `length` bytes of `code`, up to any bytes that are none. Gives
/// how many bytes they have.
pub fn put_run(out: &mut Output, codec: &Codec, code: &[u8], length: usize) -> io::Result<usize> {
    let mut at = 0;
    while at < length {
        let start = out.text.len();
        match put_plain(&mut out.text, codec, &code[at..]).or_else(|| put_any(out, codec, &code[at..])) {
            Some(size) if at + size <= length => at += size,
            _ => {
                out.text.truncate(start);
                break;
            }
        }
        out.end_line()?;
    }
    Ok(at)
}

#[inline(always)]
fn put_plain(text: &mut Vec<u8>, codec: &Codec, code: &[u8]) -> Option<usize> {
    let planned = Some(codec.plan(u64::from_le_bytes(*code.first_chunk()?))).filter(Planned::seems_plain)?;
    let start = text.len();
    text.extend_from_slice(&[b'\t'; 1 + Planned::ROOM]);
    let written = planned.write_unread(codec, text.last_chunk_mut()?);
    text.truncate(written.map_or(start, |(_, length)| start + 1 + length));
    written.map(|(size, _)| size)
}

#[inline(never)]
fn put_any(out: &mut Output, codec: &Codec, code: &[u8]) -> Option<usize> {
    let instruction = codec.decode(code).ok()?;
    out.put("\t");
    out.put_instruction(codec, &instruction, &[]);
    Some(instruction.size())
}

#[cfg(test)]
mod tests {
    use gfxasm_isa::{IntegersOnly, Processor, Target};

    use super::*;

    #[test]
    fn a_plain_line_is_the_strict_printers_or_does_not_give_its_bytes() {
        let (random, mut alike, mut refused) = (&mut fastrand::Rng::with_seed(1), 0, 0);
        for codec in Processor::all().map(|processor| Codec::strict(Target::new(processor))) {
            for _ in 0..10_000 {
                let bits = random.u64(..) & (random.u64(..) & random.u64(..) | 0xffff_0000);
                let (code, mut line, mut strict) = (u128::from(bits).to_le_bytes(), Vec::new(), Vec::new());
                let Some(size) = put_plain(&mut line, &codec, &code) else { continue };
                let instruction = codec.decode(&code).unwrap();
                assert_eq!(size, instruction.size(), "{bits:#x}");
                codec.print(&instruction, &mut strict);
                let reread = codec.parse(&line[1..], &mut IntegersOnly);
                let gives_its_bytes = reread.is_ok_and(|parsed| parsed.instruction.words() == instruction.words());
                assert_eq!(line[1..] == strict, gives_its_bytes, "{bits:#x} on {}", codec.target());
                *if gives_its_bytes { &mut alike } else { &mut refused } += 1;
            }
        }
        assert!(alike > 10_000 && refused > 100, "{alike} and {refused}");
    }
}
