//! The last error, and errors' names.

use std::ffi::{CStr, c_char};

use super::{LAST_ERROR, LAST_RESULT};
use crate::error::Error;
use crate::foreign::Out;

fn text(code: i32, of: fn(Error) -> &'static CStr) -> *const c_char {
    of(Error::numbered(code).unwrap_or(Error::Unknown)).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> Error {
    LAST_ERROR.replace(Error::Success)
}

#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> Error {
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
extern "C" fn hipExtGetLastError() -> Error {
    LAST_RESULT.replace(Error::Success)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(code: i32) -> *const c_char {
    text(code, Error::name)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(code: i32) -> *const c_char {
    text(code, Error::meaning)
}

exports!(
    fn hipDrvGetErrorName(code: i32, name: Out<*const c_char>) {
        name.put(Error::numbered(code).ok_or(Error::InvalidValue)?.name().as_ptr())
    }

    fn hipDrvGetErrorString(code: i32, meaning: Out<*const c_char>) {
        meaning.put(Error::numbered(code).ok_or(Error::InvalidValue)?.meaning().as_ptr())
    }
);
