//! Devices: where calls may run, and the choice of where each one does.

#[cfg(feature = "cuda")]
mod auto;
mod builder;
mod dispatch;
mod job;
mod report;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, OnceLock};

pub use builder::DeviceBuilder;
pub(crate) use dispatch::Task;
#[cfg(feature = "cuda")]
pub(crate) use dispatch::{GpuTask, Workload};
pub use report::{DeviceReport, add_nvrtc_folder, devices};

use crate::base::{Cancel, CpuPath, Error, NoGpu, Policy, Settings};
use crate::cuda::{Gpu, Queue, expect_not_forked};

/// The processor and, if the [`Policy`] allows, one GPU.
///
/// It is cheap to clone, and any number of threads may use one at once. Calls return when their results are ready,
/// except within [`deferred`](Self::deferred).
///
/// ```
/// use rowjet_runtime::{Device, Policy};
///
/// let device = Device::new(Policy::Auto)?;
/// println!("{} on {} threads", device.cpu_path(), device.threads());
/// # Ok::<(), rowjet_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    shared: Arc<Shared>,
    /// Within [`deferred`](Self::deferred), its launches.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    queue: Option<Arc<Queue>>,
    /// Whether [`Policy::Auto`] may send host data to the GPU.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    may_stream: bool,
    cancel: Option<Cancel>,
}

struct Shared {
    settings: Settings,
    /// Opened when first needed, since that takes a large part of a second.
    gpu: OnceLock<Gpu>,
    #[cfg(feature = "cuda")]
    history: auto::History,
}

impl Device {
    /// A device with this policy, whatever `ROWJET_DEVICE` says, and otherwise the defaults of [`DeviceBuilder`].
    pub fn new(policy: Policy) -> Result<Self, Error> {
        Self::builder().policy(policy).build()
    }

    /// A device with the policy in `ROWJET_DEVICE` (`off`, `auto` or `required`), or [`Policy::Auto`] if it is unset.
    pub fn from_env() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Starts a device with other options.
    pub fn builder() -> DeviceBuilder {
        DeviceBuilder::default()
    }

    /// Whether this device uses a GPU.
    pub fn policy(&self) -> Policy {
        self.settings().policy
    }

    /// The instruction set of calls that run on the CPU.
    pub fn cpu_path(&self) -> CpuPath {
        self.settings().cpu_path
    }

    /// The most threads that a call uses.
    pub fn threads(&self) -> usize {
        self.settings().threads
    }

    /// Checks that reductions, block programs and models can run on the GPU, which this opens: they need NVRTC.
    ///
    /// The error is [`Error::NoGpu`], [`Error::NoNvrtc`] or [`Error::NoPtx`] if they cannot, so code that keeps its
    /// data resident can choose its location before it uploads anything.
    pub fn check_gpu_compiler(&self) -> Result<(), Error> {
        self.gpu()?.check_compiler("a reduction or block program", self.settings())
    }

    /// Runs `work` with a device that does not wait for the GPU in each call, and then waits once.
    ///
    /// A call returns right after its launch if all its arrays and results are resident and belong to this device's
    /// stream. Its refusal, if any, is reported at the end: the first in order of the calls, ahead of any error from
    /// `work`. The calls after a refused one still run, on unspecified numbers. Anything else, such as a download or a
    /// call with a host result, waits as usual and sees all that came before it. On the CPU this only runs `work`.
    ///
    /// cudarc does not track these launches, so nothing is left running on memory that it can reach. A call waits if an
    /// operand is one of cudarc's own slices, and so does lending a [`DeviceArray`](crate::DeviceArray) to cudarc.
    ///
    /// ```
    /// use rowjet_runtime::{Device, Error, Policy};
    ///
    /// let threads = Device::new(Policy::Auto)?.deferred(|device| Ok::<_, Error>(device.threads()))?;
    /// assert!(threads >= 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn deferred<R, E: From<Error>>(&self, work: impl FnOnce(&Device) -> Result<R, E>) -> Result<R, E> {
        if self.policy() == Policy::Off {
            return work(self);
        }
        let queue = Arc::<Queue>::default();
        let device = Self { queue: Some(Arc::clone(&queue)), ..self.clone() };
        // Nothing may be left running even after a panic, since the arrays are then free for any use.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&device)));
        let ended = queue.end(&self.shared.gpu);
        let result = outcome.unwrap_or_else(|panic| resume_unwind(panic));
        ended?;
        result
    }

    /// The same device, whose calls and passes stop with [`Error::Cancelled`] once `cancel` is cancelled.
    ///
    /// They look before they start, and then every few milliseconds. A row that has started is always finished.
    #[must_use]
    pub fn with_cancel(&self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self.clone() }
    }

    /// The same device, on which every call waits even within [`deferred`](Self::deferred).
    pub(crate) fn waiting(self) -> Self {
        Self { queue: None, ..self }
    }

    fn assemble(settings: Settings, gpu: Option<Gpu>) -> Self {
        let gpu = gpu.map_or_else(OnceLock::new, OnceLock::from);
        let shared = Shared {
            settings,
            gpu,
            #[cfg(feature = "cuda")]
            history: auto::History::default(),
        };
        Self { shared: Arc::new(shared), queue: None, may_stream: true, cancel: None }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// The GPU, which is opened if need be.
    pub(crate) fn gpu(&self) -> Result<&Gpu, Error> {
        match self.shared.gpu.get() {
            Some(gpu) => expect_not_forked().map(|()| gpu).map_err(Error::from),
            None if self.policy() == Policy::Off => Err(NoGpu::PolicyOff.into()),
            None => Gpu::open(self.settings().ordinal).map(|gpu| self.shared.gpu.get_or_init(|| gpu)),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(self.settings()).finish()
    }
}
