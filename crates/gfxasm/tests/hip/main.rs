//! `gfxasm hip`, and the stand-in for the HIP runtime that it holds.
#![cfg(target_os = "linux")]

mod compiled;
mod modules;
#[path = "../support/mod.rs"]
mod support;

use support::{Desk, Done};

fn shell(desk: &Desk, script: &str) -> Done {
    Done::of(desk.command("gfxasm hip --target gfx942 -- sh -c").arg(script).env("LD_LIBRARY_PATH", "/given"))
}

#[test]
fn the_program_keeps_its_exit_code_and_its_library_path() {
    let desk = Desk::new();
    let done = shell(&desk, "echo $LD_LIBRARY_PATH; ls ${LD_LIBRARY_PATH%:*}; exit 42");
    let (folder, rest) = done.out.split_once(":/given\n").unwrap();
    assert!(rest.ends_with("libamdhip64.so\nlibamdhip64.so.5\nlibamdhip64.so.6\nlibamdhip64.so.7\n"), "{rest}");
    assert!(done.code == Some(42) && done.errors.contains("never called the stand-in"), "{}", done.errors);
    assert!(!std::path::Path::new(folder).exists());
    assert_eq!(shell(&desk, "kill -TERM $$").code, Some(143));
}

#[test]
fn wrong_usage_names_its_cause() {
    let desk = Desk::new();
    desk.put("file", "");
    desk.fails("gfxasm hip --target gfx1100 -- ./absent", 2, "./absent: error");
    desk.fails("gfxasm hip --target gfx11-generic -- true", 2, "that is a family");
    desk.fails("gfxasm hip --target gfx1100 --kernel k -- true", 2, "--capture");
    desk.fails("gfxasm hip --target gfx1100 --capture file/in -- true", 2, "file/in: error");
    let done = Done::of(desk.command("gfxasm hip --target gfx1100 true").env("TMPDIR", desk.path("absent")));
    assert!(done.code == Some(2) && done.errors.contains("set TMPDIR"), "{}", done.errors);
}
