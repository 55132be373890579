//! The files in `tests/vectors`, each line of which LLVM has confirmed.

use crate::support::*;
use std::{fs, path::Path};

/// Each processor's name, with its text and words.
pub fn all() -> impl Iterator<Item = (String, Vec<(String, String)>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/vectors");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().map(|path| {
        let file = fs::read_to_string(&path).unwrap();
        let lines =
            file.lines().filter_map(|line| line.split_once(" ; ")).map(|(text, code)| (text.into(), code.into()));
        (path.file_stem().unwrap().to_str().unwrap().into(), lines.collect())
    })
}

#[test]
fn each_line_holds_in_both_directions() {
    assert_eq!(all().count(), 12);
    for (name, lines) in all() {
        assert!(lines.len() > 100, "{name}");
        for (text, code) in lines {
            both_ways(&strict(&name), &text, &code);
            assert_eq!(encode(&llvm(&name, "+real-true16"), &text), code, "{name}: {text}");
        }
    }
}
