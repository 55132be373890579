//! Links the command at a fixed address on Linux, as C compilers often are. Builds start it thousands of times, and to
//! move its pointers would take a sixth of each start.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has = |setting: &str, part: &str| env::var(setting).is_ok_and(|value| value.contains(part));
    let is_usual = has("CARGO_CFG_TARGET_OS", "linux") && has("CARGO_CFG_TARGET_ENV", "gnu");
    let is_chosen = has("CARGO_ENCODED_RUSTFLAGS", "relocation-model") || has("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if is_usual && !is_chosen {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
