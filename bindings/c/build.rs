//! Names the shared library's ABI, so that programs load it by that name wherever it is installed.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libgfxasm.so.0");
    }
}
