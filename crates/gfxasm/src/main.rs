//! The `gfxasm` command.
#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]

#[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
mod start;

#[global_allocator]
static ALLOCATOR: gfxasm_support::memory::Allocator = gfxasm_support::memory::Allocator;

fn main() {
    // SAFETY: the process is the command, and `run` looks for changes to its files before it gives a verdict.
    #[allow(unsafe_code)]
    unsafe {
        gfxasm_support::file::map_large_files()
    };
    std::process::exit(gfxasm::cli::run(std::env::args_os().collect(), None).into())
}
