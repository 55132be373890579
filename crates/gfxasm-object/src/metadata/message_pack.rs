//! Metadata as a note holds it.

use rmp::{Marker, decode, encode};

use super::{MAX_DEPTH, Value};
use crate::ReadError;

impl Value {
    /// Reads the first value in `bytes`.
    pub fn from_message_pack(mut bytes: &[u8]) -> Result<Value, ReadError> {
        let size = bytes.len();
        read(&mut bytes, 0).map_err(|cause| {
            ReadError::new(format_args!("the metadata cannot be read at byte {}: {cause}", size - bytes.len()))
        })
    }

    /// The shortest encoding, as LLVM writes it. Floats lose precision as they do there.
    pub fn to_message_pack(&self) -> Vec<u8> {
        let mut out = encode::ByteBuf::new();
        self.write(&mut out);
        out.into_vec()
    }

    fn write(&self, out: &mut encode::ByteBuf) {
        match self {
            Value::Signed(number) => _ = encode::write_sint(out, *number),
            Value::Unsigned(number) => _ = encode::write_uint(out, *number),
            Value::Nil => _ = encode::write_nil(out),
            Value::Boolean(value) => _ = encode::write_bool(out, *value),
            Value::Float(number) if (f32::MIN_POSITIVE.into()..=f32::MAX.into()).contains(&number.abs()) => {
                _ = encode::write_f32(out, *number as f32);
            }
            Value::Float(number) => _ = encode::write_f64(out, *number),
            Value::String(bytes) => {
                _ = encode::write_str_len(out, bytes.len() as u32);
                out.as_mut_vec().extend_from_slice(bytes);
            }
            Value::Binary(bytes) => _ = encode::write_bin(out, bytes),
            Value::Array(elements) => {
                _ = encode::write_array_len(out, elements.len() as u32);
                elements.iter().for_each(|element| element.write(out));
            }
            Value::Map(entries) => {
                _ = encode::write_map_len(out, entries.len() as u32);
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|part| part.write(out));
            }
        }
    }
}

const SHORT: &str = "it ends inside a value";

fn read(input: &mut &[u8], depth: usize) -> Result<Value, &'static str> {
    fn or_short<T, E>(result: Result<T, E>) -> Result<T, &'static str> {
        result.map_err(|_| SHORT)
    }
    if depth > MAX_DEPTH {
        return Err("values nest more than 256 deep");
    }
    Ok(match Marker::from_u8(*input.first().ok_or(SHORT)?) {
        Marker::FixPos(_) | Marker::U8 | Marker::U16 | Marker::U32 | Marker::U64 => {
            Value::Unsigned(or_short(decode::read_int(input))?)
        }
        Marker::FixNeg(_) | Marker::I8 | Marker::I16 | Marker::I32 | Marker::I64 => {
            Value::Signed(or_short(decode::read_int(input))?)
        }
        Marker::Null => or_short(decode::read_nil(input)).map(|()| Value::Nil)?,
        Marker::True | Marker::False => Value::Boolean(or_short(decode::read_bool(input))?),
        Marker::F32 => Value::Float(or_short(decode::read_f32(input))?.into()),
        Marker::F64 => Value::Float(or_short(decode::read_f64(input))?),
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
            let size = or_short(decode::read_str_len(input))? as usize;
            Value::String(input.split_off(..size).ok_or(SHORT)?.to_vec())
        }
        Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
            let size = or_short(decode::read_bin_len(input))? as usize;
            Value::Binary(input.split_off(..size).ok_or(SHORT)?.to_vec())
        }
        Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
            let count = or_short(decode::read_array_len(input))?;
            Value::Array((0..count).map(|_| read(input, depth + 1)).collect::<Result<_, _>>()?)
        }
        Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
            let count = or_short(decode::read_map_len(input))?;
            let entries = (0..count).map(|_| Ok((read(input, depth + 1)?, read(input, depth + 1)?)));
            Value::Map(entries.collect::<Result<_, &str>>()?)
        }
        _ => return Err("metadata has no extension values"),
    })
}
