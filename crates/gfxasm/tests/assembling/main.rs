//! `asm`, `mc`, `cc` and `ld`, run as users run them.

mod against_llvm;
mod commands;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

const GFXASM: &str = env!("CARGO_BIN_EXE_gfxasm");

/// A folder in which commands run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Runs a line of words between spaces. `gfxasm` is the binary under test.
    fn run(&self, line: &str, input: &str) -> Output {
        let mut words = line.split_whitespace();
        let program = words.next().map(|name| if name == "gfxasm" { GFXASM } else { name }).unwrap();
        let mut command = Command::new(program);
        command.args(words).current_dir(self.0.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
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
