//! What the stand-in says on standard error, and how it makes a run fail.
//!
//! A program may start others, and ignore error codes. So each process appends a line of JSON to the command's journal
//! for whatever decides the exit code.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use gfxasm_exec::{Finding, Rule, Stream};
use serde_json::{Value, json};

use crate::device::locked;
use crate::error::Error;
use crate::{foreign, options};

/// Gives whether the command has heard it.
fn tell_command(entry: &Value) -> bool {
    static JOURNAL: LazyLock<Option<PathBuf>> = LazyLock::new(|| options::path("GFXASM_JOURNAL"));
    let append = |path| OpenOptions::new().append(true).open(path)?.write_all(format!("{entry}\n").as_bytes());
    JOURNAL.as_ref().is_some_and(|path| append(path).is_ok())
}

fn fail_with(code: u8, entry: &Value) {
    static CODES: Mutex<BTreeSet<u8>> = Mutex::new(BTreeSet::new());
    if !tell_command(entry) && locked(&CODES).insert(code) {
        foreign::replace_success(code);
    }
}

fn say(line: impl Display) {
    foreign::print(Stream::Error, format!("{line}\n").as_bytes());
}

fn say_once(line: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if locked(&SAID).insert(line.clone()) {
        say(line);
    }
}

pub fn start() {
    tell_command(&json!({ "started": std::process::id() }));
}

/// The program gets an error code, and may know what to do.
pub fn warning(cause: impl Display) {
    say_once(format!("gfxasm: warning: {cause}"));
}

pub fn lacks(what: impl Display) -> Error {
    warning(format_args!("the stand-in for HIP lacks {what}"));
    Error::NotSupported
}

/// The run is not what was asked for, whatever the program makes of it.
pub fn failure(cause: impl Display) {
    static TOLD: std::sync::Once = std::sync::Once::new();
    say_once(format!("gfxasm: error: {cause}"));
    TOLD.call_once(|| fail_with(2, &json!({ "error": cause.to_string() })));
}

/// `launch` completes "in".
pub fn finding(finding: &Finding, number: u64, launch: impl Display) {
    let place = finding.line().map_or("gfxasm".to_owned(), ToString::to_string);
    say(format_args!("{place}: {finding}\n  in {launch}"));
    let mut entry = json!(finding);
    (entry["launch"], entry["process"]) = (number.into(), std::process::id().into());
    fail_with(if finding.rule == Rule::Unsupported { 3 } else { 1 }, &json!({ "finding": entry }));
}
