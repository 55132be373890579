//! The functions of `include/gfxasm.h`, which documents them.
#![allow(clippy::missing_safety_doc, reason = "the header states what each pointer must be")]

mod boundary;
mod meaning;
mod run;

use std::ffi::{c_char, c_uint};

use boundary::{Answer, Buffer, Status, guarded, invalid, null_pointer, padded, store};
use toolkit::isa::DecodeError;
use toolkit::{Codec, Emit, Error, Options, Source, Target, Wave};

#[repr(C)]
pub struct Instruction {
    size: usize,
    mnemonic: [u8; 64],
    format: [u8; 32],
}

fn in_source(error: Error) -> Answer {
    Answer(Status::SourceError, error.to_string())
}

fn undecoded(error: DecodeError) -> Answer {
    if matches!(error, DecodeError::Truncated { .. }) { Status::Truncated } else { Status::UnknownInstruction }.into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_buffer_free(buffer: Option<&mut Buffer>) {
    // SAFETY: the header asks for a buffer that this library set.
    buffer.into_iter().for_each(|buffer| unsafe { buffer.release() });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_target_new(
    id: *const c_char,
    wave: c_uint,
    target: *mut Option<Box<Codec>>,
    message: *mut Buffer,
) -> Status {
    // SAFETY: the header asks for a C string and for writable places.
    unsafe {
        store(target, || None);
        guarded(message, || {
            let parsed = Target::parse(&boundary::string(id)?.to_string_lossy()).map_err(invalid)?;
            let wave = match wave {
                _ if target.is_null() => return Err(null_pointer()),
                0 => parsed.wave(),
                32 => Wave::W32,
                64 => Wave::W64,
                _ => return Err(invalid("a wave has 32 or 64 lanes")),
            };
            let codec = Codec::strict(parsed.with_wave(wave).map_err(invalid)?);
            store(target, || Some(Box::new(codec)));
            Ok(String::new())
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_target_free(target: Option<Box<Codec>>) {
    drop(target);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_decode(
    codec: Option<&Codec>,
    code: *const u8,
    size: usize,
    instruction: *mut Instruction,
) -> Status {
    // SAFETY: the header asks for `size` readable bytes and for a writable place.
    unsafe {
        guarded(std::ptr::null_mut(), || {
            let decoded = codec
                .filter(|_| !instruction.is_null())
                .ok_or_else(null_pointer)?
                .decode(boundary::elements(code, size)?);
            let (size, mnemonic, format) = match decoded {
                Ok(found) => (found.size(), found.mnemonic(), found.format_name()),
                Err(DecodeError::Truncated { needed: size } | DecodeError::Unknown { size }) => (size, "", ""),
                Err(_) => (4, "", ""),
            };
            store(instruction, || Instruction { size, mnemonic: padded(mnemonic), format: padded(format) });
            decoded.map(|_| String::new()).map_err(undecoded)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_print(
    codec: Option<&Codec>,
    code: *const u8,
    size: usize,
    text: *mut u8,
    capacity: usize,
    length: *mut usize,
) -> Status {
    // SAFETY: the header asks for `size` readable bytes, and for `capacity` writable ones.
    unsafe {
        store(length, || 0);
        store(if capacity > 0 { text } else { std::ptr::null_mut() }, || 0);
        guarded(std::ptr::null_mut(), || {
            let codec = codec.filter(|_| capacity == 0 || !text.is_null()).ok_or_else(null_pointer)?;
            let mut printed = Vec::new();
            codec.print(&codec.decode(boundary::elements(code, size)?).map_err(undecoded)?, &mut printed);
            store(length, || printed.len());
            printed.push(0);
            if printed.len() > capacity {
                return Err(Status::NoRoom.into());
            }
            text.copy_from_nonoverlapping(printed.as_ptr(), printed.len());
            Ok(String::new())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_assemble(
    codec: Option<&Codec>,
    source: *const c_char,
    emit: c_uint,
    output: *mut Buffer,
    messages: *mut Buffer,
) -> Status {
    // SAFETY: the header asks for a C string and for writable places.
    unsafe {
        store(output, || Buffer::EMPTY);
        guarded(messages, || {
            let target = codec.filter(|_| !output.is_null()).ok_or_else(null_pointer)?.target();
            let emit = [Emit::Code, Emit::Object, Emit::Hsaco]
                .get(emit as usize)
                .ok_or_else(|| invalid("unknown gfxasm_emit"))?;
            let source = boundary::string(source)?;
            let built = match (emit, source.to_str()) {
                (Emit::Code, Ok(text)) => toolkit::assemble(text, target),
                _ => toolkit::build(
                    &Source::new("<source>", source.to_bytes().to_vec()),
                    &Options::strict(Some(target)),
                    *emit,
                ),
            };
            let built = built.map_err(in_source)?;
            let warnings: String = built.warnings.iter().map(|warning| warning.render(false)).collect();
            store(output, || Buffer::new(built.bytes));
            Ok(String::from_utf8_lossy(&built.printed).into_owned() + &warnings)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_compare(
    codec: Option<&Codec>,
    code: *const u8,
    size: usize,
    meant: *const c_char,
    message: *mut Buffer,
) -> Status {
    // SAFETY: the header asks for `size` readable bytes, a C string and a writable place.
    unsafe {
        guarded(message, || {
            let (target, meant) =
                (codec.ok_or_else(null_pointer)?.target(), boundary::string(meant)?.to_string_lossy());
            match toolkit::compare(boundary::elements(code, size)?, &meant, target).map_err(in_source)? {
                Some(mismatch) if mismatch.only_unused_bits => {
                    Err(Answer(Status::UnusedBitsDiffer, mismatch.to_string()))
                }
                Some(mismatch) => Err(Answer(Status::Different, mismatch.to_string())),
                None => Ok(String::new()),
            }
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
