//! The `gfxasm` command.

fn main() -> std::process::ExitCode {
    gfxasm::cli::run(std::env::args_os().collect(), None).into()
}
