//! The target of [`gfxasm_fuzz::elf`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if gfxasm_fuzz::elf::check(input) {
        gfxasm_fuzz::elf::run_stand_ins(input);
    }
});
