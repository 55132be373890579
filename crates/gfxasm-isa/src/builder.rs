//! Instructions from values.

use crate::{Codec, Instruction, IntegersOnly, Operand, OperandValue, ParseError};
use alloc::{format, string::String};
use core::fmt::{Display, Write};

/// An instruction in the making. It obeys the same rules as source does, and gets the same choice of encoding.
///
/// ```
/// use gfxasm_isa::{Builder, Codec, Operand};
///
/// let codec = Codec::strict("gfx1100".parse()?);
/// let load = Builder::new("global_load_b32")
///     .operands([Operand::vgprs(1, 1), Operand::vgprs(0, 1), Operand::sgprs(4, 2)])
///     .number("offset", -16)
///     .flag("glc");
/// assert_eq!(load.build(&codec)?.words(), [0xDC525FF0, 0x01040000]);
///
/// let misaligned = Builder::new("s_mov_b64").operands([Operand::sgprs(1, 2), 0.into()]);
/// assert_eq!(misaligned.build(&codec).unwrap_err().rule(), Some("register-alignment"));
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Builder {
    // The values are written out and parsed, so that no second encoder can disagree with the first.
    head: String,
    modifiers: String,
    has_operands: bool,
    /// The first name that is not one word.
    fault: Option<ParseError>,
}

impl Builder {
    /// A suffix such as `_e64` asks for an encoding.
    pub fn new(mnemonic: &str) -> Builder {
        Builder { head: mnemonic.into(), modifiers: String::new(), has_operands: false, fault: None }.checking(mnemonic)
    }

    fn checking(mut self, name: &str) -> Builder {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte)) {
            self.fault.get_or_insert_with(|| ParseError::new(0..0, format!("'{}' is not a name", name.escape_debug())));
        }
        self
    }

    /// Appends operands, in the order of the text.
    pub fn operands(self, operands: impl IntoIterator<Item = Operand>) -> Builder {
        operands.into_iter().fold(self, |mut builder, operand| {
            // An export's target has no comma after it, but the parser takes one anywhere.
            let separator = if core::mem::replace(&mut builder.has_operands, true) { "," } else { "" };
            _ = write!(builder.head, "{separator} {operand}");
            match &operand.value {
                OperandValue::Name(name) => builder.checking(name),
                OperandValue::Registers(range) if range.count == 0 => builder.checking(""),
                _ => builder,
            }
        })
    }

    /// A modifier with no value, such as `clamp`.
    pub fn flag(mut self, name: &str) -> Builder {
        _ = write!(self.modifiers, " {name}");
        self.checking(name)
    }

    fn with_value(self, name: &str, value: &dyn Display) -> Builder {
        let mut builder = self.flag(name);
        _ = write!(builder.modifiers, ":{value}");
        builder
    }

    /// A modifier such as `offset:16`.
    pub fn number(self, name: &str, value: i64) -> Builder {
        self.with_value(name, &value)
    }

    /// A modifier such as `op_sel:[0,1,0]`.
    pub fn list(self, name: &str, values: &[u8]) -> Builder {
        self.with_value(name, &format_args!("{values:?}"))
    }

    /// A modifier such as `scope:SCOPE_SYS`.
    pub fn named(self, name: &str, value: &str) -> Builder {
        self.with_value(name, &value).checking(value)
    }

    /// The dual instruction of this half and another.
    pub fn paired_with(self, second: Builder) -> Builder {
        let head = format!("{}{} :: {}", self.head, self.modifiers, second.head);
        Builder { head, fault: self.fault.or(second.fault), ..second }
    }

    /// Encodes it. An error names the rule that it breaks.
    pub fn build(&self, codec: &Codec) -> Result<Instruction, ParseError> {
        self.fault.clone().map_or(Ok(()), Err)?;
        let text = format!("{}{}", self.head, self.modifiers);
        codec.parse(text.as_bytes(), &mut IntegersOnly).map(|parsed| parsed.instruction)
    }
}
