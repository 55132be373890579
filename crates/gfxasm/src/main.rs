//! The `gfxasm` command.

#[global_allocator]
static ALLOCATOR: gfxasm_support::memory::Allocator = gfxasm_support::memory::Allocator;

/// Builds start the command thousands of times, and each shared library that it loads adds a tenth to that time.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[allow(unsafe_code)]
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

fn main() -> std::process::ExitCode {
    // SAFETY: the process is the command, and `run` looks for changes to its files before it gives a verdict.
    #[allow(unsafe_code)]
    unsafe {
        gfxasm_support::file::map_large_files()
    };
    gfxasm::cli::run(std::env::args_os().collect(), None).into()
}
