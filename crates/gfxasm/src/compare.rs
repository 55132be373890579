//! An encoder's bytes against the text that it meant.

use std::fmt;

use gfxasm_isa::{Codec, Instruction, Target};

use crate::Error;

/// The first instruction whose bytes are not those that were meant. `Display` names each field that differs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Where it starts.
    pub offset: usize,
    /// Whether all the code differs only in bits that its instructions do not use.
    pub only_unused_bits: bool,
    message: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at offset {:#x}, {}", self.offset, self.message)
    }
}

/// Compares machine code with what `meant` assembles to. A difference that matters comes before any in unused bits.
///
/// ```
/// let target = "gfx942".parse()?;
/// assert_eq!(gfxasm::compare(&[0x02, 0x07, 0x02, 0x02], "v_add_f32 v1, v2, v3", target)?, None);
///
/// let mismatch = gfxasm::compare(&[0x02, 0x09, 0x02, 0x02], "v_add_f32 v1, v2, v3", target)?.unwrap();
/// assert!(mismatch.to_string().ends_with("vsrc1 is 0x4 where 0x3 was meant"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compare(code: &[u8], meant: &str, target: Target) -> Result<Option<Mismatch>, Error> {
    let (wanted, codec) = (crate::assemble(meant, target)?.bytes, Codec::strict(target));
    let (mut harmless, mut offsets) = (None, codec.instructions(&wanted).peekable());
    while let Some((offset, expected)) = offsets.next() {
        let span = offset..offsets.peek().map_or(wanted.len(), |next| next.0);
        if code.get(span.clone()) == Some(&wanted[span]) {
            continue;
        }
        let (only_unused_bits, message) = match (codec.decode(&code[offset..]), expected) {
            (Ok(found), Ok(expected)) => describe(&codec, &found, &expected),
            (Err(error), Ok(expected)) => (false, format!("{error}, where `{}` was meant", text(&codec, &expected))),
            (_, Err(_)) => (false, "the bytes are not the data that was meant".to_owned()),
        };
        let mismatch = Mismatch { offset, only_unused_bits, message };
        if !only_unused_bits {
            return Ok(Some(mismatch));
        }
        harmless.get_or_insert(mismatch);
    }
    let surplus = (code.len() > wanted.len()).then(|| {
        let message = format!("the code goes on for {} bytes after what was meant", code.len() - wanted.len());
        Mismatch { offset: wanted.len(), only_unused_bits: false, message }
    });
    Ok(surplus.or(harmless))
}

fn text(codec: &Codec, instruction: &Instruction) -> String {
    let mut text = Vec::new();
    codec.print(instruction, &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

fn describe(codec: &Codec, found: &Instruction, expected: &Instruction) -> (bool, String) {
    let head = format!("the code is `{}`, not `{}`", text(codec, found), text(codec, expected));
    if found.format_name() != expected.format_name() {
        return (
            false,
            format!("{head}: its format is {}, where {} was meant", found.format_name(), expected.format_name()),
        );
    }
    let pairs = codec.fields(found).into_iter().zip(codec.fields(expected));
    let differing: Vec<_> = pairs.filter(|(has, wants)| has.value != wants.value).collect();
    let is_unused = differing.iter().all(|(has, wants)| (has.value ^ wants.value) & !(has.unused & wants.unused) == 0);
    let named = differing
        .iter()
        .map(|(has, wants)| format!("{} is {:#x} where {:#x} was meant", has.name, has.value, wants.value));
    (is_unused && found.size() == expected.size(), format!("{head}: {}", named.collect::<Vec<_>>().join(", ")))
}
