//! What this machine has to run kernels on.

use std::fmt;
use std::path::PathBuf;

use crate::base::{CpuPath, GpuInfo, NoGpu, Version, threads};
use crate::cuda;

/// Looks for the processor's paths, the CUDA driver, GPUs and NVRTC. It opens no GPU, and cannot fail.
///
/// ```
/// println!("{}", rowjet_runtime::devices());
/// ```
pub fn devices() -> DeviceReport {
    let driver = cuda::driver_version();
    let gpus = cuda::list();
    let nvrtc_for = |gpu: Option<&GpuInfo>| cuda::nvrtc_version(gpu.map(|gpu| gpu.capability), driver.clone().ok());
    let nvrtc = gpus.iter().try_for_each(|gpu| nvrtc_for(Some(gpu)).map(drop)).and_then(|()| nvrtc_for(gpus.first()));
    DeviceReport { cpu_paths: CpuPath::available(), threads: threads::default_count(), driver, gpus, nvrtc }
}

/// Has NVRTC looked for in a folder, ahead of the usual places. Call it before any GPU is used.
///
/// The folder may hold the library itself, or be a CUDA toolkit or Python's `site-packages`. It must be absolute.
pub fn add_nvrtc_folder(folder: impl Into<PathBuf>) {
    cuda::add_nvrtc_folder(folder.into());
}

/// What [`devices`] found. It displays as a few lines that also say how to get what is missing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceReport {
    /// The paths that the processor can run, fastest first.
    pub cpu_paths: &'static [CpuPath],
    /// The threads that a device uses by default.
    pub threads: usize,
    /// The newest CUDA that the driver supports, or why there is no usable driver.
    pub driver: Result<Version, NoGpu>,
    /// The GPUs, by ordinal.
    pub gpus: Vec<GpuInfo>,
    /// The version of the NVRTC that the first GPU would use, or why some GPU has none and how to get one.
    pub nvrtc: Result<Version, String>,
}

impl fmt::Display for DeviceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths: Vec<String> = self.cpu_paths.iter().map(CpuPath::to_string).collect();
        let plural = if self.threads == 1 { "" } else { "s" };
        writeln!(f, "CPU:    {}, {} thread{plural} (paths: {})", CpuPath::best(), self.threads, paths.join(", "))?;
        for GpuInfo { ordinal, name, capability, multiprocessors, memory } in &self.gpus {
            let memory = memory >> 20;
            writeln!(
                f,
                "GPU {ordinal}:  {name}, compute capability {capability}, {multiprocessors} SMs, {memory} MiB"
            )?;
        }
        match &self.driver {
            Ok(version) if self.gpus.is_empty() => {
                writeln!(f, "GPU:    none; check `nvidia-smi` and CUDA_VISIBLE_DEVICES\nDriver: CUDA {version}")?
            }
            Ok(version) => writeln!(f, "Driver: CUDA {version}")?,
            Err(cause) => writeln!(f, "GPU:    none\nDriver: {cause}")?,
        }
        match &self.nvrtc {
            Ok(version) => write!(f, "NVRTC:  {version}"),
            Err(cause) if self.gpus.is_empty() => write!(f, "NVRTC:  {cause}"),
            Err(cause) => write!(f, "NVRTC:  {cause}\n        Row-wise programs run without it, from PTX."),
        }
    }
}
