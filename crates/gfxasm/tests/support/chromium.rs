//! Pages as Chromium runs them.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

/// The JSON that a page's script leaves between two words `RESULT`.
pub fn result_of(page: &Path) -> serde_json::Value {
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--allow-file-access-from-files", "--dump-dom"]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
        "--virtual-time-budget=60000",
        "--window-size=1400,900",
    ]);
    if page.metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    let profile = format!("--user-data-dir={}", page.with_extension("profile").display());
    let output = chromium.arg(profile).arg(page).output().expect("chromium is on PATH");
    let page = String::from_utf8(output.stdout).unwrap();
    serde_json::from_str(page.split("RESULT").nth(1).expect(&page)).expect(&page)
}
