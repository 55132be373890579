//! The target of [`gfxasm_fuzz::metadata`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    gfxasm_fuzz::metadata::check(input);
});
