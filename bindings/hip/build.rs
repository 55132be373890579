//! Gives the shared library the name and the symbol versions that HIP programs ask the loader for.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system != "linux") {
        return Ok(());
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    // A symbol with no version serves for any, so long as the library names that version.
    let versions = (4..=10).flat_map(|major| (0..=20).map(move |minor| format!("hip_{major}.{minor} {{}};\n")));
    fs::write(folder.join("versions"), versions.collect::<String>())?;
    let script = format!("-Wl,--version-script={}", folder.join("versions").display());
    // `rustc-link-arg-cdylib` would reach the shared libraries that depend on this crate too.
    if linker_takes(&script, &folder)? {
        println!("cargo::rustc-link-arg={script}");
    }
    // Its threads and exit handlers outlive a `dlclose`. The command holds a copy, which debug sections would swell.
    println!("cargo::rustc-link-arg=-Wl,-soname,libamdhip64.so,-z,nodelete,--strip-debug");
    Ok(())
}

/// GNU ld refuses named versions beside rustc's own script. Without them the loader only warns.
fn linker_takes(argument: &str, folder: &Path) -> std::io::Result<bool> {
    fs::write(folder.join("probe.rs"), "")?;
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.current_dir(folder).args(["probe.rs", "--crate-type=cdylib", &format!("-Clink-arg={argument}")]);
    rustc.args(env::var("TARGET").map(|target| format!("--target={target}")));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split('\x1f').filter(|flag| !flag.is_empty()));
    Ok(rustc.output()?.status.success())
}
