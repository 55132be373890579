//! The target of [`gfxasm_fuzz::source`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    gfxasm_fuzz::source::check(input);
});
