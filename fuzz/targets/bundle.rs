//! The target of [`gfxasm_fuzz::bundle`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    gfxasm_fuzz::bundle::check(input);
});
