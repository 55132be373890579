//! Puts the stand-in for the HIP runtime inside the command, since `cargo install` installs nothing but programs.
//!
//! Stable Cargo does not tell a crate where a dependency's shared library is. It does tell the compiler where that
//! dependency's `rlib` is, and one run of the compiler writes the two side by side. A macro runs inside the compiler, so
//! it can read that argument.

use std::path::PathBuf;
use std::{env, fs};

use proc_macro::TokenStream;

/// The bytes of the shared library, as an `Option<&[u8]>`, in a crate that depends on `gfxasm-hip`.
///
/// There are none under `cargo check`, or for a target that has no shared libraries.
#[proc_macro]
pub fn library(_: TokenStream) -> TokenStream {
    let code = match shared_library().as_ref().and_then(|path| path.to_str()) {
        Some(path) => format!("Some(include_bytes!({path:?}))"),
        None => "None".into(),
    };
    code.parse().expect("both forms are Rust")
}

fn shared_library() -> Option<PathBuf> {
    let words = env::args_os().filter_map(|word| word.into_string().ok());
    // A long command line is passed in a file, with an argument on each line.
    let mut words =
        words.flat_map(|word| match word.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok()) {
            Some(text) => text.lines().map(String::from).collect(),
            None => vec![word],
        });
    let stem = words.find_map(|word| Some(word.strip_prefix("amdhip64=")?.strip_suffix(".rlib")?.to_owned()))?;
    fs::canonicalize(stem + ".so").ok()
}
