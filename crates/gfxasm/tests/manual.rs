//! The commands that the README and the manual show, run as a reader would run them.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Desk, Done, GFXASM, assert_has};

/// A block with one of these needs Loom, or builds the project as `.ci/run` and the benchmarks do.
const ELSEWHERE: [&str; 4] = ["loom-compile", "cargo ", "pip install", "make -C"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths =
        docs.chain([root().join("README.md")]).filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// The blocks are shell text, so here alone a shell reads them.
fn typed(desk: &Desk, script: &str) -> Done {
    let folders = [Path::new(GFXASM).parent().unwrap().to_owned()];
    let path =
        std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())));
    Done::of(Command::new("sh").args(["-ec", script]).env("PATH", path.unwrap()).current_dir(desk.path("")))
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_command_works_and_prints_what_is_shown() {
    let mut count = 0;
    // The test of containers follows editing.md, with its edits.
    for (path, page) in pages().filter(|(path, _)| !path.ends_with("editing.md")) {
        let desk = Desk::new();
        assert!(
            Command::new("cp").arg("-R").arg(root().join("examples")).arg(desk.path("")).status().unwrap().success()
        );
        let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        for (language, block) in blocks.filter(|(_, block)| !ELSEWHERE.iter().any(|word| block.contains(word))) {
            if language == "sh" {
                let done = typed(&desk, block);
                assert_eq!(done.code, Some(0), "{}:\n{block}{}{}", path.display(), done.out, done.errors);
                count += 1;
            }
            for exchange in format!("\n{block}").split("\n$ ").skip(1).filter(|_| language == "console") {
                let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
                let done = typed(&desk, &format!("exec 2>&1; {command}"));
                assert!(matches!(done.code, Some(0 | 1)), "{command}\n{}", done.out);
                assert_has(&done.out, &shown.split("...").map(|part| part.trim_matches('\n')).collect::<Vec<_>>());
                count += 1;
            }
        }
    }
    assert!(count >= 15, "{count}");
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading.trim().to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", path.display());
            if !heading.is_empty() {
                let text = fs::read_to_string(target).unwrap();
                let mut headings =
                    text.lines().filter(|line| line.starts_with('#')).map(|line| anchor(line.trim_start_matches('#')));
                assert!(headings.any(|found| found == heading), "{}: {link}", path.display());
            }
        }
    }
}
