//! Where a call ran.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::CpuPath;

/// Where a call ran. It displays as `CPU (AVX2, 2 threads)` or `GPU 0 (NVIDIA H100 80GB HBM3, CUDA)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// On the processor.
    #[non_exhaustive]
    Cpu {
        /// The instruction set.
        path: CpuPath,
        /// The threads that the batch was divided between, which for a small batch are fewer than the device's.
        threads: usize,
    },
    /// On a GPU.
    #[non_exhaustive]
    Gpu {
        /// Its number, as CUDA counts.
        ordinal: usize,
        /// Its product name.
        name: &'static str,
        /// The source that the kernel was compiled from.
        format: KernelFormat,
    },
}

impl Placement {
    /// Whether the call ran on a GPU.
    pub fn is_gpu(&self) -> bool {
        matches!(self, Self::Gpu { .. })
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Cpu { path, threads: 1 } => format!("CPU ({path}, 1 thread)"),
            Self::Cpu { path, threads } => format!("CPU ({path}, {threads} threads)"),
            Self::Gpu { ordinal, name, format } => format!("GPU {ordinal} ({name}, {format})"),
        })
    }
}

/// Where an array's elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// In the process's own memory.
    Host,
    /// In the memory of a device's GPU. Such an array is *resident*.
    Device,
}

/// The source that a GPU kernel is compiled from. Both give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KernelFormat {
    /// CUDA C++, compiled by NVRTC.
    Cuda,
    /// PTX, compiled by the driver alone.
    Ptx,
}

impl fmt::Display for KernelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "CUDA",
            Self::Ptx => "PTX",
        })
    }
}

/// A result, and where it was computed. It dereferences to the result.
#[derive(Clone, Copy, Debug)]
pub struct Evaluated<T> {
    result: T,
    placement: Placement,
}

impl<T> Evaluated<T> {
    /// Where the result was computed.
    pub fn placement(&self) -> Placement {
        self.placement
    }

    /// The result alone.
    pub fn into_inner(self) -> T {
        self.result
    }

    /// Transforms the result, keeping its placement.
    pub fn map<U>(self, transform: impl FnOnce(T) -> U) -> Evaluated<U> {
        evaluated(transform(self.result), self.placement)
    }
}

impl<T> Deref for Evaluated<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.result
    }
}

impl<T> DerefMut for Evaluated<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.result
    }
}

/// Pairs a result with its placement.
pub fn evaluated<T>(result: T, placement: Placement) -> Evaluated<T> {
    Evaluated { result, placement }
}
