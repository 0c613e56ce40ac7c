//! Why there is no GPU to use, and how to get one.

use super::{Error, Version};

/// Why no GPU can be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum NoGpu {
    /// The device's policy is [`Off`](crate::Policy::Off).
    #[error("the policy is `Off`, and resident arrays need `Auto` or `Required`")]
    PolicyOff,
    /// The crate was built without its GPU path.
    #[error("rowjet-runtime was built without its `cuda` feature; turn that on")]
    NotBuilt,
    /// The CUDA driver's library was not found.
    #[error("the CUDA driver (libcuda) was not found; install NVIDIA's driver from https://www.nvidia.com/drivers")]
    NoDriver,
    /// The driver lacks functions that the runtime calls.
    #[error("the driver supports CUDA {found} and {needed} is needed; update it from https://www.nvidia.com/drivers")]
    #[non_exhaustive]
    OldDriver {
        /// The newest CUDA that the driver supports.
        found: Version,
        /// The oldest that will do.
        needed: Version,
    },
    /// The driver is installed but did not start, or could not open the GPU.
    #[error("the CUDA driver did not start: {message}")]
    #[non_exhaustive]
    DriverFailed {
        /// The driver's account.
        message: String,
    },
    /// The process is a fork of one that had started CUDA, which the driver does not allow for.
    #[error(
        "this process was forked after CUDA had started; use the CPU, or start it afresh, as Python's `spawn` and \
         `forkserver` methods do"
    )]
    Forked,
    /// There is no GPU with the ordinal asked for.
    #[error("there is no GPU {ordinal}: the driver sees {count}; check `nvidia-smi` and CUDA_VISIBLE_DEVICES")]
    #[non_exhaustive]
    NoSuchGpu {
        /// The ordinal asked for.
        ordinal: usize,
        /// How many GPUs there are.
        count: usize,
    },
}

impl From<NoGpu> for Error {
    fn from(cause: NoGpu) -> Self {
        Error::NoGpu { cause }
    }
}
