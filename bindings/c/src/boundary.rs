//! What crosses between C and Rust: statuses, buffers and pointers.

use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, slice};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    Ok,
    Different,
    UnusedBitsDiffer,
    SourceError,
    UnknownInstruction,
    Truncated,
    NoRoom,
    InvalidArgument,
    InternalError,
    FormatError,
    Finding,
    Unsupported,
    Interrupted,
}

/// A status, and what to say of it.
pub struct Answer(pub Status, pub String);

impl From<Status> for Answer {
    fn from(status: Status) -> Answer {
        Answer(status, String::new())
    }
}

pub fn invalid(cause: impl ToString) -> Answer {
    Answer(Status::InvalidArgument, cause.to_string())
}

pub fn null_pointer() -> Answer {
    invalid("a pointer is null")
}

/// A name as a C string.
pub fn padded<const SIZE: usize>(name: impl Display) -> [u8; SIZE] {
    let mut array = [0; SIZE];
    write!(&mut array[..SIZE - 1], "{name}").expect("the tables' names are shorter than the header's arrays");
    array
}

#[repr(C)]
pub struct Buffer {
    data: *mut u8,
    size: usize,
}

impl Buffer {
    pub const EMPTY: Buffer = Buffer { data: ptr::null_mut(), size: 0 };

    pub fn new(mut bytes: Vec<u8>) -> Buffer {
        let size = bytes.len();
        bytes.push(0);
        Buffer { data: Box::into_raw(bytes.into_boxed_slice()).cast(), size }
    }

    /// # Safety
    /// It must be empty, or as [`Buffer::new`] made it.
    pub unsafe fn release(&mut self) {
        let Buffer { data, size } = std::mem::replace(self, Buffer::EMPTY);
        if !data.is_null() {
            // SAFETY: these are the parts of the box that `new` gave up.
            drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(data, size + 1)) });
        }
    }
}

/// Stores a value without reading what was there, which C may have left unset.
///
/// # Safety
/// `place` must be null, or writable.
pub unsafe fn store<T>(place: *mut T, value: impl FnOnce() -> T) {
    if !place.is_null() {
        // SAFETY: the caller's promise.
        unsafe { place.write(value()) }
    }
}

/// Runs the body of a function. A panic becomes a status, since it must not unwind into C.
///
/// # Safety
/// `message` must be null, or writable.
pub unsafe fn guarded(message: *mut Buffer, body: impl FnOnce() -> Result<String, Answer>) -> Status {
    let Answer(status, text) = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(result) => result.map_or_else(|answer| answer, |text| Answer(Status::Ok, text)),
        Err(_) => Answer(Status::InternalError, "gfxasm has a fault here; please report the input".into()),
    };
    // SAFETY: the caller's promise.
    unsafe { store(message, || if text.is_empty() { Buffer::EMPTY } else { Buffer::new(text.into_bytes()) }) };
    status
}

/// # Safety
/// `data` must be null, or have `size` readable elements that outlive the result.
pub unsafe fn elements<'a, T>(data: *const T, size: usize) -> Result<&'a [T], Answer> {
    match (data.is_null(), size) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(null_pointer()),
        // SAFETY: the caller's promise.
        (false, _) => Ok(unsafe { slice::from_raw_parts(data, size) }),
    }
}

/// # Safety
/// `text` must be null, or a C string that outlives the result.
pub unsafe fn string<'a>(text: *const c_char) -> Result<&'a CStr, Answer> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }).ok_or_else(null_pointer)
}
