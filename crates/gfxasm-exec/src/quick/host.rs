//! The host's floating-point settings, which must not matter.
#![allow(unsafe_code)]

/// Runs `work` with the host rounding to nearest and keeping denormals. A program that was built for fast arithmetic
/// has other settings, and can call this library.
pub(crate) fn with_standard_floats<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            exchange_float_settings(self.0);
        }
    }
    let _restore = Restore(exchange_float_settings(if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 }));
    std::hint::black_box(work)()
}

pub(crate) fn exchange_float_settings(new: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both read and write only the control register and these two variables. Inside the work, the settings are
    // those that Rust assumes.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) new, options(nostack));
    }
    old
}
