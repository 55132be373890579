//! A HIP program that clang has built with ROCm's headers and device libraries.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use crate::support::{Desk, Done, assert_has};

/// The folders of ROCm's headers and of its libraries. `.ci/run` unpacks Debian's.
fn rocm() -> (PathBuf, PathBuf) {
    let root = PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/usr".into()));
    let libraries = [format!("lib/{}-linux-gnu", env::consts::ARCH), "lib".into()].map(|folder| root.join(folder));
    let found = libraries.into_iter().find(|folder| folder.join("libamdhip64.so").exists());
    (root, found.expect("ROCM_PATH names a folder with HIP's headers, runtime and device libraries"))
}

/// Builds `runtime` for two processors, and links it with the real library as any program is.
fn desk(flags: &str) -> Desk {
    let (desk, (root, libraries)) = (Desk::new(), rocm());
    desk.put("runtime.hip", include_str!("runtime.hip"));
    let mut clang = desk.command(&format!(
        "clang-22 -O2 -g {flags} --offload-arch=gfx90a --offload-arch=gfx1030 -mcode-object-version=5 runtime.hip \
         -o runtime -no-hip-rt -lamdhip64 -lstdc++ -Wl,--allow-shlib-undefined"
    ));
    clang.arg(format!("--rocm-path={}", root.display())).arg("-idirafter").arg(root.join("include"));
    if env::var_os("HIP_DEVICE_LIB_PATH").is_none() {
        clang.env("HIP_DEVICE_LIB_PATH", libraries.join("amdgcn/bitcode"));
    }
    let done = Done::of(clang.arg("-L").arg(libraries));
    assert_eq!(done.code, Some(0), "{}", done.errors);
    desk
}

#[test]
#[ignore = "needs ROCm's library"]
fn each_function_of_the_real_library_exists() {
    let desk = Desk::new();
    let list = "nm -D --defined-only --format=just-symbols \"${0:-$LD_LIBRARY_PATH}\"/libamdhip64.so";
    let names = |folder: PathBuf| {
        let mut command = desk.command("gfxasm hip --target gfx90a -- sh -c");
        let done = Done::of(command.arg(list).arg(folder).env_remove("LD_LIBRARY_PATH"));
        BTreeSet::from_iter(done.out.lines().filter_map(|line| line.split('@').next()).map(String::from))
    };
    let (real, own) = (names(rocm().1), names(PathBuf::new()));
    let missing: Vec<_> = real.difference(&own).filter(|name| !name.starts_with("hip_")).collect();
    assert!(real.len() > 300 && missing.is_empty(), "{missing:?} of {}", real.len());
}

#[test]
#[ignore = "needs clang 22, and ROCm's headers and device libraries"]
fn a_program_runs_and_its_launches_run_again() {
    let desk = desk("");
    for target in ["gfx90a", "gfx1030"] {
        let done = desk.run(&format!(
            "gfxasm hip --target {target} --capture {target} --kernel add_rows --capture-limit 1 ./runtime"
        ));
        assert_eq!((done.code, &*done.out, &*done.errors), (Some(0), "before\nlane 0 0.5\nlane 1 0.5\nafter\n", ""));
        let folders: Vec<_> = fs::read_dir(desk.path(target)).unwrap().map(|it| it.unwrap().file_name()).collect();
        let [name] = &folders[..] else { panic!("{folders:?}") };
        let folder = format!("{target}/{}", name.display());
        assert!(folder.ends_with("-add_rows"), "{folder}");
        desk.ok(&format!("gfxasm lift {folder}/code.hsaco -o lifted.s"));
        assert_has(&desk.ok(&format!("gfxasm run lifted.s --launch {folder}/launch.toml")), &["0 findings"]);
        let files = fs::read_dir(desk.path(&folder)).unwrap().map(|it| it.unwrap().path());
        let after = files.filter(|path| path.to_string_lossy().ends_with(".after.bin"));
        assert_eq!(after.map(|path| fs::read(path).unwrap()).collect::<Vec<_>>(), [[121, 0, 0, 0, 142, 0, 0, 0]]);
        desk.ok(&format!("gfxasm verify {folder}/code.hsaco --kernel add_rows --launch {folder}/launch.toml"));
    }
}

#[test]
#[ignore = "needs clang 22, and ROCm's headers and device libraries"]
fn what_a_program_does_wrong_is_found() {
    let desk = desk("--offload-compress");
    let assertion = "assertion `count > 0' failed.\n";
    for (what, error, parts) in [
        ("host", "IllegalAddress", &["runtime.hip:", "affine at", "[out-of-bounds]", "in launch 1"][..]),
        ("store", "IllegalAddress", &["lane 1: a store", "4 bytes past the end of allocation 2 (device memory)"]),
        ("assert", "Assert", &[assertion, assertion, "[trap]", "of insist(int)"]),
        ("spin", "LaunchTimeOut", &["[deadlock]"]),
    ] {
        let done = desk.run(&format!("gfxasm hip --target gfx1030 ./runtime {what}"));
        assert_eq!(
            (done.code, done.out),
            (Some(1), format!("hipError{error}, then hipSuccess, with 1\n")),
            "{}",
            done.errors
        );
        assert_has(&done.errors, parts);
    }
    for (what, rule) in [("load", "out-of-bounds"), ("race", "lds-race")] {
        desk.ok(&format!("gfxasm hip --target gfx90a ./runtime {what}"));
        desk.ok(&format!("gfxasm hip --target gfx90a --sanitize --allow {rule} ./runtime {what}"));
        let done = desk.fails(&format!("gfxasm hip --target gfx90a --sanitize ./runtime {what}"), 1, rule);
        assert!(done.errors.contains("in launch 1, of") && done.out.starts_with("hipSuccess"), "{}", done.errors);
    }
    assert_eq!(desk.run("gfxasm hip --target gfx90a --sanitize ./runtime").errors, "");
    desk.fails(
        "gfxasm hip --target gfx942 ./runtime store",
        2,
        "runtime has no code for gfx942; it has code for gfx1030, gfx90a",
    );
}
