//! The pointers that a program passes in, and its C library.
//!
//! Only a caller of an exported function can make one of these pointers. As with the real library, it promises that each
//! is null or leads to what HIP's headers say, for as long as they say.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::error::{Error, Outcome, require};

/// A pointer to be read.
#[repr(transparent)]
pub struct In<T>(*const T);

/// A pointer to be written.
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

/// Memory of the device or of the host. It is the host's own only if the heap does not know it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Pointer(pub u64);

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

// SAFETY: the program's memory is the same for all its threads.
unsafe impl<T> Send for In<T> {}
unsafe impl<T> Sync for In<T> {}
unsafe impl Send for Text {}

impl<T: Copy> In<T> {
    pub const NULL: In<T> = In(std::ptr::null());

    /// For handing the runtime's own memory to the program, which must outlive the program's use of it.
    pub fn to(values: &[T]) -> In<T> {
        In(values.as_ptr())
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> u64 {
        self.0.addr() as u64
    }

    pub fn skipping(self, bytes: usize) -> In<T> {
        In(self.0.wrapping_byte_add(bytes))
    }

    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    /// For a pointer in a list, where the header says that it is to be written.
    pub fn as_out(self) -> Out<T> {
        Out(self.0.cast_mut())
    }

    pub fn get(self) -> Outcome<T> {
        self.at(0)
    }

    pub fn at(self, index: usize) -> Outcome<T> {
        // SAFETY: the caller's promise.
        require(!self.is_null()).map(|()| unsafe { self.0.add(index).read_unaligned() })
    }

    pub fn list(self, count: usize) -> Outcome<Vec<T>> {
        (0..count).map(|index| self.at(index)).collect()
    }
}

impl In<u8> {
    pub fn bytes<'a>(self, size: usize) -> Outcome<&'a [u8]> {
        if size == 0 {
            return Ok(&[]);
        }
        // SAFETY: the caller's promise.
        require(!self.is_null() && isize::try_from(size).is_ok())
            .map(|()| unsafe { std::slice::from_raw_parts(self.0, size) })
    }
}

impl<T: Copy> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn cast<U>(&self) -> Out<U> {
        Out(self.0.cast())
    }

    pub fn as_in(&self) -> In<T> {
        In(self.0)
    }

    pub fn put(&self, value: T) -> Outcome {
        self.put_all(&[value])
    }

    /// Makes the value only if there is a place for it.
    pub fn put_new(&self, make: impl FnOnce() -> Outcome<T>) -> Outcome {
        require(!self.is_null())?;
        self.put(make()?)
    }

    /// For a result that the caller may do without.
    pub fn offer(&self, value: T) {
        _ = self.put(value);
    }

    pub fn put_all(&self, values: &[T]) -> Outcome {
        // SAFETY: the caller's promise.
        let copy = || unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) };
        require(!self.is_null()).map(|()| copy())
    }
}

impl Out<u8> {
    /// As much as fits in `room` bytes, with a NUL.
    pub fn put_text(&self, text: &str, room: i32) -> Outcome {
        require(room > 0)?;
        self.put_all(&[&text.as_bytes()[..text.len().min(room as usize - 1)], &[0]].concat())
    }
}

impl Text {
    pub fn get<'a>(self) -> Outcome<&'a CStr> {
        // SAFETY: the caller's promise.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }).ok_or(Error::InvalidValue)
    }

    pub fn string(self) -> Outcome<String> {
        Ok(self.get()?.to_string_lossy().into_owned())
    }
}

impl Pointer {
    pub fn plus(self, offset: u64) -> Outcome<Pointer> {
        self.0.checked_add(offset).map(Pointer).ok_or(Error::InvalidValue)
    }

    pub fn on_host(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0 as usize)
    }
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static stderr: *mut libc::FILE;
    #[cfg(target_env = "gnu")]
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Writes through the program's own buffer, so that the text comes after what it has printed.
pub fn print(stream: gfxasm_exec::Stream, text: &[u8]) {
    // SAFETY: the C library locks its streams.
    unsafe {
        let file = if stream == gfxasm_exec::Stream::Output { stdout } else { stderr };
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), file);
        libc::fflush(file);
    }
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(handler) };
}

/// From now on, a program that would exit with 0 exits with this code. Only glibc allows that.
pub fn replace_success(code: u8) {
    #[cfg(target_env = "gnu")]
    {
        extern "C" fn handler(status: c_int, code: *mut c_void) {
            if status == 0 {
                // SAFETY: glibc goes on with the remaining handlers when one of them exits.
                unsafe { libc::exit(code.addr() as c_int) }
            }
        }
        // SAFETY: the library is never unloaded.
        unsafe { on_exit(handler, std::ptr::without_provenance_mut(code.into())) };
    }
}

/// The address of one of this library's functions.
pub fn own_function(name: &CStr) -> Option<Pointer> {
    // SAFETY: both names are C strings, and the first is the `soname` of this library, which is loaded.
    let found = unsafe {
        let library = libc::dlopen(c"libamdhip64.so".as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        if library.is_null() { library } else { libc::dlsym(library, name.as_ptr()) }
    };
    (!found.is_null() && name.to_bytes().starts_with(b"hip")).then(|| Pointer(found.expose_provenance() as u64))
}

/// Whether the program has asked for the library by ROCm 5's name. That release numbers the types of memory otherwise.
pub fn is_for_rocm_5() -> bool {
    // SAFETY: zeros are a valid `Dl_info`, and the loader keeps the name for as long as the library.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(is_for_rocm_5 as *const c_void, &mut info) != 0
            && CStr::from_ptr(info.dli_fname).to_bytes().ends_with(b".so.5")
    }
}
