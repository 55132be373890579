//! `verify`, `oracle` and `replay`, run as users run them.
#![cfg(unix)]

mod browser;
#[path = "../support/chromium.rs"]
mod chromium;
mod comparison;
mod coverage;
mod expectations;
mod llvm;
mod oracles;
mod packets;
mod provenance;
mod repeats;
mod witness;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gfxasm_object::CodeObject;
use serde_json::Value;

const GFXASM: &str = env!("CARGO_BIN_EXE_gfxasm");
const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/verify");
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/verify");

/// A folder to run in, which starts with a copy of the examples.
struct Bench {
    folder: tempfile::TempDir,
    variables: Vec<(&'static str, String)>,
}

struct Ran {
    code: i32,
    /// Standard output, then standard error.
    text: String,
    json: Value,
}

impl Bench {
    fn new() -> Bench {
        let bench = Bench { folder: tempfile::tempdir().unwrap(), variables: Vec::new() };
        copy_folder(Path::new(EXAMPLES), bench.folder.path());
        std::os::unix::fs::symlink(format!("{TESTS}/fake-llvm-mc"), bench.path("fake")).unwrap();
        bench.with("REAL", GFXASM).with("REAL_COMMAND", "mc")
    }

    /// With the example kernel built as `wmma.hsaco`.
    fn with_kernel() -> Bench {
        let bench = Bench::new();
        bench.run("asm wmma.s -o wmma.hsaco").exits(0);
        bench
    }

    fn with(mut self, variable: &'static str, value: &str) -> Bench {
        self.variables.push((variable, value.to_owned()));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} lacks {from}");
        self.write(name, text.replace(from, to));
    }

    /// Copies a code object with one bit of its `.text` flipped.
    fn flip(&self, from: &str, bit: usize, to: &str) {
        let mut bytes = fs::read(self.path(from)).unwrap();
        let start = CodeObject::parse(&bytes).unwrap().section_named(b".text").unwrap().offset as usize;
        bytes[start + bit / 8] ^= 1 << (bit % 8);
        self.write(to, bytes);
    }

    fn run(&self, words: &str) -> Ran {
        self.run_words(&words.split_whitespace().collect::<Vec<_>>())
    }

    fn run_words(&self, words: &[&str]) -> Ran {
        let mut command = Command::new(GFXASM);
        let output = command.args(words).current_dir(&self.folder).envs(self.variables.clone()).output().unwrap();
        Ran {
            code: output.status.code().unwrap(),
            json: serde_json::from_slice(&output.stdout).unwrap_or_default(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, code, "{}", self.text);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Ran {
        assert!(self.text.contains(words), "no `{words}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    fn omits(self, words: &str) -> Ran {
        assert!(!self.text.contains(words), "`{words}` in:\n{}", self.text);
        self
    }

    /// The states of the five classes, by their first letters.
    fn classes(&self) -> String {
        self.json["evidence"].as_array().unwrap().iter().map(|class| &class["status"].as_str().unwrap()[..1]).collect()
    }
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to) } else { fs::write(to, fs::read(from).unwrap()).unwrap() }
    }
}
