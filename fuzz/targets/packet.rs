//! The target of [`gfxasm_fuzz::packet`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    gfxasm_fuzz::packet::check(input);
});
