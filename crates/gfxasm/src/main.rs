//! The `gfxasm` command.

#[global_allocator]
static ALLOCATOR: gfxasm_object::memory::Allocator = gfxasm_object::memory::Allocator;

fn main() -> std::process::ExitCode {
    gfxasm::cli::run(std::env::args_os().collect(), None).into()
}
