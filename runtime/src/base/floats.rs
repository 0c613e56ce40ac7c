//! The processor's floating-point mode, which another library in the process may have changed.
//!
//! The contract needs the mode that a thread starts in: rounding to nearest, subnormal numbers kept, and no traps. Code
//! that was linked with `-ffast-math` turns on flush-to-zero as it is loaded, and new threads inherit that.

use std::hint::black_box;

/// Runs `work` with rounding to nearest and without flush-to-zero, and then puts this thread's own mode back.
///
/// Every call and pass does this itself. Use it around host arithmetic of your own that must have the same bits in any
/// process. It does nothing on processors other than x86-64 and AArch64.
///
/// ```
/// let half_of_least_normal = rowjet_runtime::with_standard_floats(|| f64::MIN_POSITIVE / 2.0);
/// assert!(half_of_least_normal > 0.0);
/// ```
#[inline(always)]
pub fn with_standard_floats<R>(mut work: impl FnOnce() -> R) -> R {
    let callers_mode = CallersMode::replace();
    // The compiler takes arithmetic to be independent of the mode. Hiding its operands and its result from the compiler
    // keeps it between the two changes.
    if callers_mode.is_some() {
        black_box(&mut work);
    }
    let mut result = work();
    if callers_mode.is_some() {
        black_box(&mut result);
    }
    result
}

/// A control register that was not standard. Dropping this puts it back.
struct CallersMode(register::Bits);

impl CallersMode {
    /// Makes the mode standard, unless it is.
    #[inline(always)]
    fn replace() -> Option<Self> {
        let bits = register::read();
        if bits & register::MODE == register::STANDARD {
            return None;
        }
        register::write(bits & !register::MODE | register::STANDARD);
        Some(Self(bits))
    }
}

impl Drop for CallersMode {
    fn drop(&mut self) {
        register::write(self.0);
    }
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub type Bits = u32;

    /// Denormals-are-zero, the exception masks, the rounding and flush-to-zero. The bits below are exception flags.
    pub const MODE: Bits = 0xffc0;
    /// Every exception is masked.
    pub const STANDARD: Bits = 0x1f80;

    #[inline(always)]
    pub fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: it writes only those four bytes.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    #[cold]
    pub fn write(bits: Bits) {
        // SAFETY: the mode is the standard one or the caller's own, and no reserved bit is changed.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Bits = u64;

    pub const MODE: Bits = Bits::MAX;
    pub const STANDARD: Bits = 0;

    #[inline(always)]
    pub fn read() -> Bits {
        let bits;
        // SAFETY: it only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits
    }

    #[cold]
    pub fn write(bits: Bits) {
        // SAFETY: the mode is the standard one or the caller's own.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Bits = u32;

    pub const MODE: Bits = 0;
    pub const STANDARD: Bits = 0;

    pub fn read() -> Bits {
        STANDARD
    }

    pub fn write(_: Bits) {}
}
