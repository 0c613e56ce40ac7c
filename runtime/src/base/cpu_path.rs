//! The instruction sets that a kernel is compiled for.

use std::fmt;

/// An instruction set for the CPU. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum CpuPath {
    /// The compilation target's baseline, which on AArch64 is NEON.
    Portable,
    /// AVX2 with FMA and F16C.
    Avx2,
    /// AVX-512 F, DQ, VL and BW.
    Avx512,
}

impl CpuPath {
    /// The paths that this processor can run, fastest first.
    pub fn available() -> &'static [CpuPath] {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("f16c") {
                let avx512 = has!("avx512f") && has!("avx512dq") && has!("avx512vl") && has!("avx512bw");
                return if avx512 {
                    &[Self::Avx512, Self::Avx2, Self::Portable]
                } else {
                    &[Self::Avx2, Self::Portable]
                };
            }
        }
        &[Self::Portable]
    }

    /// The fastest path that this processor can run.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// Typical time on one core for one unit of a kernel's cost.
    pub(crate) fn nanoseconds_per_operation(self) -> f64 {
        match self {
            Self::Avx512 => 0.04,
            Self::Avx2 => 0.067,
            Self::Portable if cfg!(target_arch = "aarch64") => 0.1,
            // A fused multiply-add is a function call here, which also stops vectorisation.
            Self::Portable => 0.8,
        }
    }
}

impl fmt::Display for CpuPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Portable if cfg!(target_arch = "aarch64") => "NEON",
            Self::Portable => "portable",
            Self::Avx2 => "AVX2",
            Self::Avx512 => "AVX-512",
        })
    }
}
