//! A short start on Linux, since builds start the command thousands of times.
//!
//! Each shared library adds a tenth to that time. So does Rust's own start, which reads `/proc/self/maps` only so that
//! it can name a stack overflow.
#![allow(unsafe_code)]

use std::ffi::c_int;

/// The exit code that Rust gives a panic.
const PANICKED: c_int = 101;

// SAFETY: the crate has no other function that C would call by this name.
#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // SAFETY: the calls take plain numbers and a terminated string, and no other thread runs yet.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // Otherwise an output file could get the number of a closed stream, and messages would be written into it.
        for stream in 0..3 {
            if libc::fcntl(stream, libc::F_GETFD) < 0 && libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) < 0 {
                libc::abort();
            }
        }
    }
    std::panic::catch_unwind(crate::main).map_or(PANICKED, |()| 0)
}

#[cfg(not(target_feature = "crt-static"))]
mod fewer_libraries {
    // The unwinder of libgcc_s, as GCC's `-static-libgcc` links it.
    #[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
    unsafe extern "C" {}

    /// The only function that would come from libm. The parser of `.npy` headers calls it.
    // SAFETY: this has the signature and the meaning of C's function.
    #[unsafe(no_mangle)]
    extern "C" fn log2(number: f64) -> f64 {
        libm::log2(number)
    }
}
