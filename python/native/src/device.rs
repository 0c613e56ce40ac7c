//! A device, and running work on it with the interpreter released.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use rowjet_runtime::Cancel;

use crate::raise;

/// The native part of the Python class `Device`.
#[pyclass(frozen)]
#[derive(Debug)]
pub struct Device {
    pub(crate) device: rowjet_runtime::Device,
    /// The GPU that it would use.
    pub(crate) ordinal: usize,
}

#[pymethods]
impl Device {
    #[new]
    fn new(
        py: Python<'_>,
        policy: Option<&str>,
        gpu: usize,
        threads: Option<usize>,
        cache_dir: Option<PathBuf>,
        scratch_limit: Option<usize>,
    ) -> PyResult<Self> {
        let mut builder = rowjet_runtime::Device::builder().gpu(gpu);
        if let Some(policy) = policy {
            builder = builder.policy(policy.parse().map_err(raise)?);
        }
        if let Some(threads) = threads {
            builder = builder.threads(threads);
        }
        if let Some(directory) = cache_dir {
            builder = builder.cache_dir(directory);
        }
        if let Some(bytes) = scratch_limit {
            builder = builder.scratch_limit(bytes);
        }
        Ok(Self { device: py.detach(|| builder.build()).map_err(raise)?, ordinal: gpu })
    }

    /// Whether models can run on its GPU. It opens that.
    fn has_gpu_compiler(&self, py: Python<'_>) -> bool {
        py.detach(|| self.device.check_gpu_compiler().is_ok())
    }
}

impl Device {
    /// Runs `work` while other Python threads go on. If a signal handler raises meanwhile, as that of Ctrl-C does, the
    /// work is cancelled and this gives the handler's exception.
    pub fn run<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&rowjet_runtime::Device) -> T + Send) -> PyResult<T> {
        let interruption = Arc::new(OnceLock::new());
        let raised = Arc::clone(&interruption);
        let cancel = Cancel::asking(move || {
            let exception = Python::try_attach(|py| py.check_signals()).and_then(Result::err);
            exception.map(|exception| raised.set(exception)).is_some()
        });
        let device = self.device.with_cancel(&cancel);
        let outcome = py.detach(|| work(&device));
        interruption.get().map_or(Ok(outcome), |exception: &PyErr| Err(exception.clone_ref(py)))
    }
}

/// What this machine has to run kernels on, as text, and the number of its GPUs.
#[pyfunction]
pub(crate) fn devices(py: Python<'_>) -> (String, usize) {
    let report = py.detach(rowjet_runtime::devices);
    (report.to_string(), report.gpus.len())
}

#[pyfunction]
pub(crate) fn add_nvrtc_folder(folder: PathBuf) {
    rowjet_runtime::add_nvrtc_folder(folder);
}
