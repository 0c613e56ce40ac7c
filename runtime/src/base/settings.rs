//! What a device was asked to do, as the back ends read it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use super::{CpuPath, Error, KernelFormat};

/// The [`Settings::scratch_limit`] of a device that sets none, and of the functions for a single row.
pub(crate) const DEFAULT_SCRATCH_LIMIT: usize = 4 << 30;

/// A device's options, with the defaults filled in.
#[derive(Debug)]
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub(crate) struct Settings {
    pub policy: Policy,
    /// Always one that the processor has.
    pub cpu_path: CpuPath,
    pub threads: usize,
    pub ordinal: usize,
    /// `None` takes CUDA if NVRTC can compile it, and PTX otherwise.
    pub format: Option<KernelFormat>,
    /// `None` takes the user's cache directory.
    pub cache_dir: Option<PathBuf>,
    /// The most bytes that the cache may hold.
    pub cache_limit: u64,
    /// `None` chooses by the size of the batch.
    pub chunk_bytes: Option<usize>,
    /// The most bytes of scratch memory that a row may have, and that a call on the CPU holds at once.
    pub scratch_limit: usize,
    /// Whether a model may use FP64 tensor cores. Only tests turn them off.
    pub tensor_cores: bool,
    /// Whether to use only what an old GPU and driver have.
    pub is_older_gpu: bool,
    /// Whether a warp takes each row wherever a kernel allows that, and not only where it is faster. It is for tests.
    pub prefers_warp_rows: bool,
}

/// Whether calls use a GPU. The choice is made before any work, and a call that fails in its work is never tried elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// Always the CPU. The CUDA driver is never loaded, and resident operands are an error.
    Off,
    /// The GPU for calls with a resident operand; for host data, whichever is expected to finish first.
    #[default]
    Auto,
    /// Always the GPU. Making the device fails if there is none.
    Required,
}

impl Policy {
    pub(crate) const NAMES: &str = "off, auto or required";

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        [Self::Off, Self::Auto, Self::Required].into_iter().find(|policy| name.eq_ignore_ascii_case(policy.name()))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Auto => "auto",
            Self::Required => "required",
        }
    }
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let invalid = || Error::InvalidSetting { name: "the policy", value: name.into(), expected: Self::NAMES };
        Self::from_name(name).ok_or_else(invalid)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
