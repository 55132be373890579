//! `asm`, `mc`, `cc` and `ld`, run as users run them.

mod against_llvm;
mod builds;
mod commands;
#[path = "../support/mod.rs"]
mod support;

use std::io::Write;
use std::path::Path;
use std::process::{Output, Stdio};

/// A desk whose commands read standard input and may print bytes.
struct Folder(support::Desk);

impl std::ops::Deref for Folder {
    type Target = support::Desk;

    fn deref(&self) -> &support::Desk {
        &self.0
    }
}

impl Folder {
    fn new() -> Folder {
        Folder(support::Desk::new())
    }

    fn run(&self, line: &str, input: &str) -> Output {
        let child = self.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| panic!("{line}: {error}"));
        // A command that fails early closes the pipe.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap()
    }

    /// Runs a command that must succeed in silence, and gives its output.
    fn ok(&self, line: &str, input: &str) -> String {
        let output = self.run(line, input);
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    /// Runs a command that must end with this code, and gives its diagnostics.
    fn fails(&self, code: i32, line: &str, input: &str) -> String {
        let output = self.run(line, input);
        assert_eq!(output.status.code(), Some(code), "{line}: {}", text(&output.stderr));
        text(&output.stderr)
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn example(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)).unwrap()
}
