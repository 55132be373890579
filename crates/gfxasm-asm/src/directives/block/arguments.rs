//! `.argument` lines, laid out as a C struct would be.

use gfxasm_isa::Type::{self, *};
use gfxasm_object::metadata::Value;
use gfxasm_support::Escaped;

use super::Block;
use super::derive::{map, text};
use crate::assembler::Assembler;
use crate::assembler::symbols::Definition;
use crate::diagnostic::{Fault, Outcome};
use crate::read::cursor::Cursor;

const TYPES: [Type; 12] = [U8, U16, U32, U64, I8, I16, I32, I64, F16, Bf16, F32, F64];
const LARGEST_VALUE: u32 = 1 << 20;
const LARGEST_ALIGNMENT: u32 = 256;

pub(super) struct Argument {
    name: Vec<u8>,
    offset: u64,
    shape: Shape,
}

struct Shape {
    is_buffer: bool,
    /// Of the value, or of a buffer's elements.
    ty: Option<Type>,
    size: u32,
    align: u32,
}

fn type_named(cursor: &mut Cursor, others: &str) -> Outcome<Type> {
    let (at, name) = (cursor.start(), cursor.word().unwrap_or_default());
    TYPES.into_iter().find(|ty| ty.name().as_bytes().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let hint = format!("the types are {}{others}", TYPES.map(Type::name).join(", "));
        Fault::over(at..cursor.at, "expected a type").hint(hint)
    })
}

impl Assembler<'_> {
    pub(super) fn declare_argument(&mut self, block: &mut Block, cursor: &mut Cursor) -> Outcome {
        let (at, name) = (cursor.start(), cursor.expect_name()?);
        let span = at..cursor.at;
        let shape = cursor.comma().and_then(|()| self.argument_shape(cursor));
        let offset = block.argument_end().next_multiple_of(shape.as_ref().map_or(4, |shape| shape.align.into()));
        let symbol = [&block.kernel.name[..], b".", name].concat();
        let id = self.symbols.named(&symbol);
        if name == b"kd" {
            return Err(Fault::over(span, format!("'{}' is the name of the kernel's descriptor", Escaped(&symbol))));
        } else if self.symbols[id].is_defined() && !block.kernel.is_faulty {
            let message = format!("symbol '{}' is already defined", Escaped(&symbol));
            return Err(Fault::over(span, message).earlier(self.location_of(id)));
        }
        // Even a faulty argument gets its symbol, so that its uses are not reported too.
        self.define(id, Definition::Constant(offset as i64), at);
        self.symbols[id].is_temporary = true;
        block.arguments.push(Argument { name: name.to_vec(), offset, shape: shape? });
        Ok(())
    }

    fn argument_shape(&mut self, cursor: &mut Cursor) -> Outcome<Shape> {
        let at = cursor.start();
        match &cursor.word().unwrap_or_default().to_ascii_lowercase()[..] {
            b"buffer" => {
                let ty = cursor.eat(b',').then(|| type_named(cursor, "")).transpose()?;
                Ok(Shape { is_buffer: true, ty, size: 8, align: 8 })
            }
            b"bytes" => {
                let size = cursor.comma().and_then(|()| self.number_within(cursor, "the size", 1, LARGEST_VALUE))?;
                cursor.comma().map_err(|fault| fault.hint("write bytes, SIZE, ALIGN".to_owned()))?;
                let (at, align) = (cursor.start(), self.number_within(cursor, "the alignment", 1, LARGEST_ALIGNMENT)?);
                match align.is_power_of_two() {
                    true => Ok(Shape { is_buffer: false, ty: None, size, align }),
                    false => Err(Fault::over(at..cursor.at, "alignment must be a power of 2")),
                }
            }
            _ => {
                cursor.at = at;
                let ty = type_named(cursor, ", buffer and bytes")?;
                Ok(Shape { is_buffer: false, ty: Some(ty), size: ty.bits() / 8, align: ty.bits() / 8 })
            }
        }
    }
}

impl Block {
    pub(super) fn argument_end(&self) -> u64 {
        self.arguments.last().map_or(0, |last| last.offset + u64::from(last.shape.size))
    }

    /// Scalar loads read whole words, so it is at least 4.
    pub(super) fn argument_alignment(&self) -> u64 {
        self.arguments.iter().map(|argument| argument.shape.align).fold(4, u32::max).into()
    }
}

impl Argument {
    pub(super) fn metadata(&self) -> Value {
        let Shape { is_buffer, ty, size, .. } = self.shape;
        map([
            (".name", Some(text(&self.name))),
            (".offset", Some(Value::Unsigned(self.offset))),
            (".size", Some(Value::Unsigned(size.into()))),
            (".value_kind", Some(text(if is_buffer { "global_buffer" } else { "by_value" }))),
            (".address_space", is_buffer.then(|| text("global"))),
            (".type_name", ty.map(|ty| text(format!("{}{}", ty.name(), if is_buffer { "*" } else { "" })))),
        ])
    }
}
