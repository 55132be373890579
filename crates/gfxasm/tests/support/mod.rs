//! A scratch folder in which tests run commands as users do.
#![allow(dead_code, reason = "each test program uses a part")]

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub const GFXASM: &str = env!("CARGO_BIN_EXE_gfxasm");

pub struct Desk(tempfile::TempDir);

/// A finished command.
pub struct Done {
    pub code: Option<i32>,
    pub out: String,
    pub errors: String,
}

impl Desk {
    pub fn new() -> Desk {
        Desk(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, contents: impl AsRef<[u8]>) -> &Desk {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// Replaces the first `from` in a text file.
    #[track_caller]
    pub fn change(&self, name: &str, from: &str, to: &str) {
        let before = self.text(name);
        assert!(before.contains(from), "no `{from}` in:\n{before}");
        self.put(name, before.replacen(from, to, 1));
    }

    /// A program with its arguments, which are split at blanks. `gfxasm` is the one under test.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().map(|name| if name == "gfxasm" { GFXASM } else { name }).unwrap());
        command.args(words).current_dir(&self.0).stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Done {
        Done::of(&mut self.command(line))
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let done = self.run(line);
        assert_eq!(done.code, Some(0), "{line}\n{}", done.errors);
        done.out
    }

    /// The command must end with this code and name this cause.
    #[track_caller]
    pub fn fails(&self, line: &str, code: i32, cause: &str) -> Done {
        let done = self.run(line);
        assert!(done.code == Some(code) && done.errors.contains(cause), "{line}: {:?}\n{}", done.code, done.errors);
        done
    }
}

impl Done {
    pub fn of(command: &mut Command) -> Done {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Done { code: output.status.code(), out, errors }
    }
}

/// Each of `parts` must be in `text`, in this order.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in:\n{text}")).1
    });
}
