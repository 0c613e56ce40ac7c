//! Making a device from options and the environment.

use std::path::PathBuf;

use super::Device;
use crate::base::{CpuPath, DEFAULT_SCRATCH_LIMIT, Error, KernelFormat, Policy, Settings, threads};
use crate::cuda::Gpu;

/// Enough for thousands of kernels.
const DEFAULT_CACHE_LIMIT: u64 = 256 << 20;

/// Options for a [`Device`]. What is not set here comes from the environment, or has a default.
///
/// ```
/// use rowjet_runtime::{CpuPath, Device, Policy};
///
/// let reference = Device::builder().policy(Policy::Off).cpu_path(CpuPath::Portable).threads(1).build()?;
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceBuilder {
    policy: Option<Policy>,
    cpu_path: Option<CpuPath>,
    threads: Option<usize>,
    ordinal: usize,
    format: Option<KernelFormat>,
    cache_dir: Option<PathBuf>,
    cache_limit: Option<u64>,
    chunk_bytes: Option<usize>,
    scratch_limit: Option<usize>,
    without_tensor_cores: bool,
    is_older_gpu: bool,
    prefers_warp_rows: bool,
    stream: Option<std::sync::Arc<crate::array::Stream>>,
}

impl DeviceBuilder {
    /// Whether to use a GPU. The default is `ROWJET_DEVICE`, or else [`Policy::Auto`].
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy: Some(policy), ..self }
    }

    /// The instruction set, which must be among [`CpuPath::available`]. The default is the fastest.
    pub fn cpu_path(self, path: CpuPath) -> Self {
        Self { cpu_path: Some(path), ..self }
    }

    /// The most threads that a call uses, the caller's included. The default is `RAYON_NUM_THREADS`, or else one for
    /// each processor.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Which GPU to use, as CUDA counts them. The default is 0.
    pub fn gpu(self, ordinal: usize) -> Self {
        Self { ordinal, ..self }
    }

    /// Insists on one source for GPU kernels. The default is `ROWJET_KERNEL_FORMAT`, or else CUDA where NVRTC is
    /// installed and PTX where it is not.
    pub fn kernel_format(self, format: KernelFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Where compiled kernels are kept. The default is `ROWJET_CACHE_DIR`, or else `rowjet` in the user's cache
    /// directory.
    pub fn cache_dir(self, directory: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(directory.into()), ..self }
    }

    /// The most bytes that the cache may hold. Those kernels are deleted that were used longest ago. The default is
    /// 256 MiB.
    pub fn cache_limit(self, bytes: u64) -> Self {
        Self { cache_limit: Some(bytes), ..self }
    }

    /// The bytes of host operands that go to and from the GPU at a time; a chunk always holds at least one row. The
    /// default follows the size of the batch.
    pub fn chunk_bytes(self, bytes: usize) -> Self {
        Self { chunk_bytes: Some(bytes), ..self }
    }

    /// The most bytes that one row may have for its tapes and long arrays. The default is 4 GiB.
    ///
    /// A row that needs more gives [`Error::ScratchLimit`]. Rows that need nearly as much are computed a few at a time.
    pub fn scratch_limit(self, bytes: usize) -> Self {
        Self { scratch_limit: Some(bytes), ..self }
    }

    /// For tests: runs models as a GPU without suitable tensor cores does.
    #[doc(hidden)]
    pub fn __without_tensor_cores(self) -> Self {
        Self { without_tensor_cores: true, ..self }
    }

    /// For tests: also does without asynchronous copies, large parameters, and shared memory beyond 48 KiB.
    #[doc(hidden)]
    pub fn __as_an_older_gpu(self) -> Self {
        Self { is_older_gpu: true, ..self.__without_tensor_cores() }
    }

    /// For tests: gives each row a whole warp wherever a kernel allows that, however many rows there are.
    #[doc(hidden)]
    pub fn __preferring_warp_rows(self) -> Self {
        Self { prefers_warp_rows: true, ..self }
    }

    /// Runs on the GPU and context of this stream, after the work already in it. This overrides [`gpu`](Self::gpu).
    #[cfg(feature = "cuda")]
    pub fn stream(self, stream: std::sync::Arc<crate::array::Stream>) -> Self {
        Self { stream: Some(stream), ..self }
    }

    /// Makes the device. Under [`Policy::Required`] this opens the GPU, and fails if there is none.
    pub fn build(self) -> Result<Device, Error> {
        let policy = match self.policy {
            Some(policy) => policy,
            None => variable("ROWJET_DEVICE", Policy::NAMES, Policy::from_name)?.unwrap_or_default(),
        };
        let format = match self.format {
            Some(format) => Some(format),
            None => variable("ROWJET_KERNEL_FORMAT", "auto, cuda or ptx", format_from_name)?.flatten(),
        };
        let cpu_path = self.cpu_path.unwrap_or_else(CpuPath::best);
        if !CpuPath::available().contains(&cpu_path) {
            return Err(Error::UnsupportedCpuPath { path: cpu_path });
        }
        let threads = self.threads.unwrap_or_else(threads::default_count);
        if threads == 0 {
            return Err(Error::InvalidSetting { name: "threads", value: "0".into(), expected: "at least 1" });
        }
        let cache_variable = || std::env::var_os("ROWJET_CACHE_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
        let cache_dir = self.cache_dir.or_else(cache_variable);
        let gpu = match (policy, self.stream) {
            (Policy::Off, _) | (Policy::Auto, None) => None,
            (_, Some(stream)) => Some(Gpu::on_stream(stream)?),
            (Policy::Required, None) => Some(Gpu::open(self.ordinal)?),
        };
        let settings = Settings {
            policy,
            cpu_path,
            threads,
            ordinal: self.ordinal,
            format,
            cache_dir,
            cache_limit: self.cache_limit.unwrap_or(DEFAULT_CACHE_LIMIT),
            chunk_bytes: self.chunk_bytes,
            scratch_limit: self.scratch_limit.unwrap_or(DEFAULT_SCRATCH_LIMIT),
            tensor_cores: !self.without_tensor_cores,
            is_older_gpu: self.is_older_gpu,
            prefers_warp_rows: self.prefers_warp_rows,
        };
        Ok(Device::assemble(settings, gpu))
    }
}

/// `None` for a name that is not known, and `Some(None)` for the one that leaves the choice to the runtime.
fn format_from_name(name: &str) -> Option<Option<KernelFormat>> {
    match name.to_ascii_lowercase().as_str() {
        "auto" => Some(None),
        "cuda" => Some(Some(KernelFormat::Cuda)),
        "ptx" => Some(Some(KernelFormat::Ptx)),
        _ => None,
    }
}

/// Reads an environment variable. An empty one counts as unset.
fn variable<T>(name: &'static str, expected: &'static str, parse: fn(&str) -> Option<T>) -> Result<Option<T>, Error> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let value = value.to_string_lossy();
    parse(&value).map(Some).ok_or_else(|| Error::InvalidSetting { name, value: value.into_owned(), expected })
}
