//! The target of [`gfxasm_fuzz::decoder`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    gfxasm_fuzz::decoder::check(input);
});
